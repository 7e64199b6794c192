/* Finds the least rank among the keys of a batch that met in one slot of a table.
 *
 * It is a small table of its own, with linear probing, whose entries are a slot above a rank. They
 * lie in about the order of their slots, so it is visited in the same order as the large one. But
 * the slots may be crowded, as those of a slice of exported keys are, so a long walk leaps. */
#ifndef KH_HASH_GPU_CONTESTS_CUH
#define KH_HASH_GPU_CONTESTS_CUH

#include "gpu/warp.cuh"
#include "hash/mix.h"

#define KH_NO_CONTEST (~0ull)

enum {
    KH_STEPS_A_LEAP = 8 /* few walks are so long if the slots are spread evenly */
};

struct kh_contests {
    unsigned long long *entries; /* filled with KH_NO_CONTEST */
    uint32_t size;
    uint64_t scale; /* from slots to entries, in 32.32 bits */
};

/* Lays out room for `most` contested slots, which are below `slots`. */
static inline kh_contests kh_plan_contests(uint64_t most, uint64_t slots) {
    uint64_t size = 2 * most + 1;
    return {NULL, (uint32_t)size, (size << 32) / slots};
}

static __device__ inline uint32_t kh_next_contest(const kh_contests &contests, uint32_t slot,
                                                  uint32_t at, uint32_t steps) {
    if (steps % KH_STEPS_A_LEAP == 0)
        return kh_scale((uint32_t)(kh_mix((uint64_t)steps << 32 | slot) >> 32), contests.size);
    return at + 1 < contests.size ? at + 1 : 0;
}

/* A stale read only costs an atomic, since an entry keeps its slot and its rank only falls. */
static __device__ inline void kh_enter_contest(const kh_contests &contests, uint32_t slot,
                                               uint32_t rank) {
    unsigned long long offer = (unsigned long long)slot << 32 | rank;
    for (uint32_t at = (uint32_t)(slot * contests.scale >> 32), steps = 0;;
         at = kh_next_contest(contests, slot, at, ++steps)) {
        unsigned long long entry = contests.entries[at];
        if (entry == KH_NO_CONTEST)
            entry = atomicCAS(&contests.entries[at], KH_NO_CONTEST, offer);
        if (entry == KH_NO_CONTEST)
            return;
        if (entry >> 32 == slot) {
            if (offer < entry)
                atomicMin(&contests.entries[at], offer);
            return;
        }
    }
}

/* For a later kernel: the least rank that was entered, or KINHOP_NONE. */
static __device__ inline uint32_t kh_winning_rank(const kh_contests &contests, uint32_t slot) {
    for (uint32_t at = (uint32_t)(slot * contests.scale >> 32), steps = 0;;
         at = kh_next_contest(contests, slot, at, ++steps)) {
        unsigned long long entry = contests.entries[at];
        if (entry == KH_NO_CONTEST || entry >> 32 == slot)
            return (uint32_t)entry;
    }
}

#endif
