/* Open addressing as one thread sees it.
 *
 * A bucket is 64 bytes of slots, what one miss fetches, and a key looks first in one half of it,
 * what one read of the cache brings. An empty slot is all zeros, so the real key 0 is kept as a 1,
 * in a bucket of its own past the rest. A key that passes a full bucket sets one of that bucket's
 * eight marks, chosen by its hash. A search goes on only past its own mark, which ends most misses
 * at once and lets an erase leave no tombstone. */
#ifndef KH_HASH_GPU_OPEN_BUCKETS_CUH
#define KH_HASH_GPU_OPEN_BUCKETS_CUH

#include "gpu/warp.cuh"
#include "hash/mix.h"

typedef uint32_t kh_narrow;
typedef unsigned long long kh_wide; /* as the atomics spell it */

enum {
    KH_BUCKET_BYTES = 64,
    KH_STRIDED_PROBES = 64, /* then a walk goes bucket by bucket, and so reaches them all */
    KH_MOST_STRIDE = 256    /* of double hashing: it stays in the part that is in the cache */
};

template <typename Word>
struct alignas(2 * sizeof(Word)) kh_slot {
    Word key, value;
};

template <typename Word>
constexpr unsigned kh_bucket_slots = KH_BUCKET_BYTES / sizeof(kh_slot<Word>);

struct kh_buckets {
    void *memory;
    uint8_t *marks;
    uint32_t count; /* without the bucket of key 0 */
    kh_hasher hasher;
    uint64_t hashed_bits; /* of a key */
    uint32_t stride_bits; /* of a hash, that are added to the first stride */
    uint32_t stride_growth;
    bool has_holes; /* from erasing, so that a bucket with room may have been passed */
};

template <typename Word>
static __device__ kh_slot<Word> *kh_slot_at(const kh_buckets &buckets, uint32_t slot) {
    return (kh_slot<Word> *)buckets.memory + slot;
}

static __device__ inline uint64_t kh_hash_key(const kh_buckets &buckets, uint64_t key) {
    return kh_hash_integer(buckets.hasher, key & buckets.hashed_bits);
}

/* How integers are compared. Other keys are words that stand for them: a cheap test of resemblance,
 * which an empty slot fails, and then a proof. */
struct kh_same_integer {
    static constexpr bool READS_ONLY_WORDS = true;

    __device__ bool resembles(uint64_t held, uint64_t key) const {
        return held == key;
    }
    __device__ bool proves(uint64_t, uint64_t) const {
        return true;
    }
};

/* ---- A key's walk over the buckets ---- */

template <typename Word>
struct kh_walk {
    Word key; /* as a slot holds it */
    uint32_t bucket;
    uint32_t stride;
    uint32_t steps;
    uint32_t spice; /* bits of the hash that did not choose the first bucket */
};

template <typename Word>
static __device__ kh_walk<Word> kh_begin_walk(const kh_buckets &buckets, Word key) {
    uint64_t hash = kh_hash_key(buckets, key);
    uint32_t spice = (uint32_t)hash;
    return {key ? key : 1, key ? kh_scale((uint32_t)(hash >> 32), buckets.count) : buckets.count,
            1 + (spice >> 8 & buckets.stride_bits), 0, spice};
}

/* Returns false once every bucket has been tried. */
template <typename Word>
static __device__ bool kh_step(const kh_buckets &buckets, kh_walk<Word> *walk) {
    walk->bucket += walk->steps < KH_STRIDED_PROBES ? walk->stride : 1;
    walk->stride += buckets.stride_growth;
    while (walk->bucket >= buckets.count)
        walk->bucket -= buckets.count;
    return ++walk->steps < KH_STRIDED_PROBES + buckets.count;
}

template <typename Word>
static __device__ unsigned kh_mark_of(const kh_walk<Word> &walk) {
    return 1u << walk.spice % 8;
}

/* The first slot of the half of its bucket that the key tries first (0) or second (1). */
template <typename Word>
static __device__ uint32_t kh_half_of(const kh_walk<Word> &walk, unsigned turn) {
    return (2 * walk.bucket + (walk.spice / 8 + turn) % 2) * (kh_bucket_slots<Word> / 2);
}

/* What a look at one or both halves of a bucket shows. */
template <typename Word>
struct kh_glance {
    uint32_t slot; /* of the key, or KINHOP_NONE */
    Word key, value;
    unsigned empty; /* a bit for each empty slot */
};

template <typename Word, unsigned HALVES = 1, typename Same>
static __device__ kh_glance<Word> kh_look(const kh_buckets &buckets, uint32_t first, Word key,
                                          const Same &same) {
    uint4 read[2 * HALVES];
#pragma unroll
    for (unsigned i = 0; i < KH_COUNT_OF(read); i++)
        read[i] = ((const uint4 *)kh_slot_at<Word>(buckets, first))[i];
    kh_slot<Word> slots[2 * HALVES * sizeof(uint4) / sizeof(kh_slot<Word>)];
    memcpy(slots, read, sizeof slots);
    kh_glance<Word> glance = {KINHOP_NONE, 0, 0, 0};
#pragma unroll
    for (unsigned i = 0; i < KH_COUNT_OF(slots); i++) {
        if (same.resembles(slots[i].key, key) && same.proves(slots[i].key, key)) {
            glance.slot = first + i;
            glance.key = slots[i].key;
            glance.value = slots[i].value;
        }
        glance.empty |= (unsigned)(slots[i].key == 0) << i;
    }
    return glance;
}

template <typename Word>
static __device__ bool kh_ends_search(const kh_buckets &buckets, const kh_glance<Word> &glance) {
    return glance.slot != KINHOP_NONE || (glance.empty && !buckets.has_holes);
}

/* Most searches end in the first bucket, which is read no further than need be. The rest are what
 * a warp waits for, so their reads of a bucket and its marks are made at once. */
template <typename Word, typename Same>
static __device__ kh_glance<Word> kh_walk_to(const kh_buckets &buckets, Word key,
                                             const Same &same) {
    kh_walk<Word> walk = kh_begin_walk(buckets, key);
    kh_glance<Word> glance = kh_look(buckets, kh_half_of(walk, 0), walk.key, same);
    if (!kh_ends_search(buckets, glance))
        glance = kh_look(buckets, kh_half_of(walk, 1), walk.key, same);
    unsigned marks = kh_ends_search(buckets, glance) ? 0 : buckets.marks[walk.bucket];
    while (marks & kh_mark_of(walk) && kh_step(buckets, &walk)) {
        marks = buckets.marks[walk.bucket];
        glance = kh_look<Word, 2>(buckets, walk.bucket * kh_bucket_slots<Word>, walk.key, same);
        marks = glance.slot == KINHOP_NONE ? marks : 0;
    }
    return glance;
}

template <typename Same>
struct kh_without_proof : Same {
    __device__ bool proves(uint64_t, uint64_t) const {
        return true;
    }
};

/* A warp's lanes meet their keys at different slots, where they would take turns at their proofs.
 * So each trusts what resembles its key, and all prove it afterwards, which seldom fails. */
template <typename Word, typename Same>
static __device__ kh_glance<Word> kh_locate(const kh_buckets &buckets, Word key, const Same &same) {
    kh_glance<Word> glance = kh_walk_to(buckets, key, kh_without_proof<Same>{same});
    if (glance.slot == KINHOP_NONE || same.proves(glance.key, key))
        return glance;
    return kh_walk_to(buckets, key, same);
}

/* ---- Claiming a slot ---- */

struct kh_claim {
    uint32_t slot; /* KINHOP_NONE if the walk gave up */
    bool is_new;
};

/* Lets walks give up on a table that may be overfull: one that grows long tells all the others. */
struct kh_patience {
    uint32_t steps;
    volatile unsigned *has_run_out; /* NULL if there is surely room */
};

static __device__ inline bool kh_gives_up(const kh_patience &patience, uint32_t steps) {
    if (steps % 16 != 0 || !patience.has_run_out)
        return false;
    return steps >= patience.steps || *patience.has_run_out;
}

template <typename Word>
static __device__ void kh_mark_passed(const kh_buckets &buckets, kh_walk<Word> walk,
                                      uint32_t steps) {
    for (; walk.steps < steps; kh_step(buckets, &walk))
        atomicOr((unsigned *)buckets.marks + walk.bucket / 4, kh_mark_of(walk)
                                                                  << walk.bucket % 4 * 8);
}

/* Fills a slot if it is empty, and returns the key that was there. */
static __device__ inline kh_narrow kh_fill_slot(kh_slot<kh_narrow> *slot, kh_slot<kh_narrow> with) {
    return (kh_narrow)atomicCAS((kh_wide *)slot, 0ull, (kh_wide)with.value << 32 | with.key);
}

/* No thread reads a value while slots are claimed, so older cards can write it after the key. */
static __device__ inline kh_wide kh_fill_slot(kh_slot<kh_wide> *slot, kh_slot<kh_wide> with) {
#if __CUDA_ARCH__ >= 900
    return atomicCAS(slot, kh_slot<kh_wide>{}, with).key;
#else
    kh_wide held = atomicCAS(&slot->key, 0ull, with.key);
    if (held == 0)
        slot->value = with.value;
    return held;
#endif
}

/* Finds the key's slot, or fills an empty one. Slots only fill while this runs, and equal keys try
 * them in the same order, so they end in the same one, however stale their reads. */
template <typename Word, typename Same>
static __device__ kh_claim kh_claim_slot(const kh_buckets &buckets, kh_slot<Word> given,
                                         const Same &same, const kh_patience &patience) {
    const unsigned half_slots = kh_bucket_slots<Word> / 2;
    kh_claim claim = {buckets.has_holes ? kh_locate(buckets, given.key, same).slot : KINHOP_NONE,
                      false};
    const kh_walk<Word> start = kh_begin_walk(buckets, given.key);
    kh_walk<Word> walk = start;
    unsigned skew = walk.spice / 16 % half_slots; /* so that rivals seldom pick one slot */
    unsigned turn = 0, untried = 0;
    uint32_t half = 0;
    while (claim.slot == KINHOP_NONE) {
        if (!untried) {
            if (turn == 2 && (!kh_step(buckets, &walk) || kh_gives_up(patience, walk.steps)))
                break;
            turn %= 2;
            half = kh_half_of(walk, turn++);
            kh_glance<Word> glance = kh_look(buckets, half, walk.key, same);
            claim.slot = glance.slot;
            untried =
                (glance.empty | glance.empty << half_slots) >> skew & ((1u << half_slots) - 1);
        }
        if (untried && claim.slot == KINHOP_NONE) {
            uint32_t slot = half + (__ffs(untried) - 1 + skew) % half_slots;
            untried &= untried - 1;
            Word held = kh_fill_slot(kh_slot_at<Word>(buckets, slot), {walk.key, given.value});
            if (held == 0 || (same.resembles(held, walk.key) && same.proves(held, walk.key)))
                claim = {slot, held == 0};
        }
    }
    if (claim.is_new)
        kh_mark_passed(buckets, start, walk.steps);
    return claim;
}

#endif
