/* From a row's products to the keys of its buckets, alike on both devices.
 *
 * A table's hashes are folded into a sum, each times a random multiplier, so the sum of a bucket
 * next door is an addition away. A key is the table's number and the top 32 bits of that sum. Two
 * buckets that happen to share one are merged, which only adds candidates. */
#ifndef KH_VECTOR_LSH_KEYS_H
#define KH_VECTOR_LSH_KEYS_H

#include "core/cpu.h"
#include "vector/lsh/lsh.h"
#include "vector/lsh/planes.h"
#include "vector/lsh/templates.h"

#include <string.h>

KH_BEGIN_C

#define KH_FOLD_BITS 32

typedef struct kh_lsh_functions {
    kh_planes planes; /* by table, then hash */
    uint32_t tables, hashes;
    uint64_t multipliers[KH_MAX_LSH_HASHES];
} kh_lsh_functions;

struct kh_lsh_parts {
    kh_lsh_functions functions;
    struct kh_store *spans; /* by key */
};

KH_SHARED kh_plane_hash kh_hash_at(const kh_planes *planes, const float *products, uint32_t plane) {
    return planes->metric == KINHOP_METRIC_COSINE
               ? kh_sign_hash(products[plane])
               : kh_slot_hash(products[plane], planes->offsets[plane]);
}

KH_SHARED uint64_t kh_bucket_key(uint64_t table, uint64_t sum) {
    return table << KH_FOLD_BITS | sum >> (64 - KH_FOLD_BITS);
}

/* Ranks by `margins`, of which there are KH_MAX_LSH_HASHES. `falling` has a bit for each step down.
 */
KH_SHARED void kh_rank_crossings(const kh_lsh_functions *functions, const int32_t *margins,
                                 uint32_t falling, uint64_t *crossings) {
    for (uint32_t i = 0; i < functions->hashes; i++) {
        uint32_t rank = 0;
        for (uint32_t other = 0; other < KH_MAX_LSH_HASHES; other++)
            rank += margins[other] < margins[i];
        uint64_t multiplier = functions->multipliers[i];
        crossings[rank] = falling >> i & 1 ? 0 - multiplier : multiplier;
    }
}

/* Returns the sum of a row's own bucket. Unless they are NULL, `crossings` get what crossing each
 * hash's nearest boundary adds to that, from the least margin up. */
KH_SHARED uint64_t kh_fold_hashes(const kh_lsh_functions *functions, const float *products,
                                  uint32_t table, uint64_t *crossings) {
    /* A margin's bits order as it does. The lowest give way to the hash's number, to break ties. */
    int32_t margins[KH_MAX_LSH_HASHES];
    uint32_t falling = 0;
    uint64_t sum = 0;
    for (uint32_t i = 0; i < functions->hashes; i++) {
        kh_plane_hash hash =
            kh_hash_at(&functions->planes, products, table * functions->hashes + i);
        sum += functions->multipliers[i] * (uint64_t)(int64_t)hash.value;
        int32_t bits;
        memcpy(&bits, &hash.margin, sizeof bits);
        margins[i] = (bits & -KH_MAX_LSH_HASHES) | (int32_t)i;
        falling |= (uint32_t)(hash.step < 0) << i;
    }
    if (!crossings)
        return sum;
    for (uint32_t i = functions->hashes; i < KH_MAX_LSH_HASHES; i++)
        margins[i] = INT32_MAX;
    kh_rank_crossings(functions, margins, falling, crossings);
    return sum;
}

typedef uint64_t kh_fold_loop(const kh_lsh_functions *functions, const float *products,
                              uint32_t table, uint64_t *crossings);
kh_fold_loop kh_fold_hashes_avx2;

static inline kh_fold_loop *kh_pick_fold_loop(kh_instructions instructions) {
#if KH_X86
    if (instructions >= KH_AVX2)
        return kh_fold_hashes_avx2;
#endif
    (void)instructions;
    return kh_fold_hashes;
}

/* The keys that some queries probe. */
typedef struct kh_probe_keys {
    const kh_probe_template *templates; /* as many as the first table has probes */
    uint64_t *keys;                     /* a row a query */
    uint32_t probes;
} kh_probe_keys;

KH_SHARED uint64_t kh_sum_crossings(const uint64_t *crossings, uint32_t ranks) {
    uint64_t sum = 0;
    for (; ranks != 0; ranks &= ranks - 1)
        sum += crossings[kh_lowest_rank(ranks)];
    return sum;
}

/* Writes one query's keys in one table. */
KH_SHARED void kh_write_probe_keys(kh_fold_loop *fold, const kh_lsh_functions *functions,
                                   const kh_projected *chunk, const kh_probe_keys *out,
                                   uint64_t query, uint32_t table) {
    uint32_t tables = functions->tables;
    uint32_t probes = out->probes;
    if (table >= probes)
        return;
    uint64_t crossings[KH_MAX_LSH_HASHES];
    uint64_t own = fold(functions, chunk->products + query * functions->planes.stride, table,
                        table + tables < probes ? crossings : NULL);
    uint64_t *keys = out->keys + query * probes;
    const kh_probe_template *next = out->templates;
    for (uint32_t probe = table; probe < probes; probe += tables, next++)
        keys[probe] = kh_bucket_key(table, own + kh_sum_crossings(crossings, next->near) -
                                               kh_sum_crossings(crossings, next->far));
}

kinhop_status kh_write_probe_keys_gpu(kinhop_context *context, const kh_lsh_functions *functions,
                                      const kh_projected *chunk, const kh_probe_keys *out);

KH_END_C
#endif
