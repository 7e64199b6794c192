/* Numbers 32-bit ids in numeric order with a bitmap, for ids that are dense enough: an id's number
 * is the count of set bits below its own. */
#ifndef KH_HASH_RANKS_H
#define KH_HASH_RANKS_H

#include "core/memory.h"

typedef struct kh_id_run {
    uint32_t *ids;
    uint64_t count;
} kh_id_run;

/* Whether `count` ids below `bound` need no more than a few bytes each. */
bool kh_ids_are_dense(uint64_t count, uint64_t bound);

/* Replaces each id, which is below `bound`, by its number. `*values` gets the `*distinct` ids in
 * order, in `pool`. */
kinhop_status kh_rank_ids(kinhop_context *context, kh_pool *pool, const kh_id_run *runs,
                          size_t run_count, uint64_t bound, uint64_t **values, uint64_t *distinct);

/* 32 ids, side by side with the number of the first, so that a look-up reads one word. */
typedef struct kh_rank_word {
    uint32_t bits;
    uint32_t before;
} kh_rank_word;

static inline void kh_rank_run(const kh_rank_word *words, kh_id_run run) {
    for (uint64_t i = 0; i < run.count; i++) {
        kh_rank_word word = words[run.ids[i] / 32];
        uint32_t below = word.bits & ((1U << run.ids[i] % 32) - 1);
        run.ids[i] = word.before + (uint32_t)__builtin_popcount(below);
    }
}

void kh_rank_run_avx2(const kh_rank_word *words, kh_id_run run);

#endif
