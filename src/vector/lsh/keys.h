/* From a row's products to the keys of its buckets, alike on both devices.
 *
 * A table's hashes are folded into a sum, each times a random multiplier, so the sum of a bucket
 * next door is an addition away. A key is the table's number and the top 32 bits of that sum. Two
 * buckets that happen to share one are merged, which only adds candidates. */
#ifndef KH_VECTOR_LSH_KEYS_H
#define KH_VECTOR_LSH_KEYS_H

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

/* The sum of a row's own bucket. */
KH_SHARED uint64_t kh_fold_hashes(const kh_lsh_functions *functions, const float *products,
                                  uint32_t table) {
    uint64_t sum = 0;
    for (uint32_t i = 0; i < functions->hashes; i++) {
        kh_plane_hash hash =
            kh_hash_at(&functions->planes, products, table * functions->hashes + i);
        sum += functions->multipliers[i] * (uint64_t)(int64_t)hash.value;
    }
    return sum;
}

/* What crossing each hash's nearest boundary adds to the sum, from the least margin up. */
KH_SHARED void kh_rank_crossings(const kh_lsh_functions *functions, const float *products,
                                 uint32_t table, uint64_t crossings[KH_MAX_LSH_HASHES]) {
    /* A margin's bits order as it does. The lowest give way to the hash's number, to break ties. */
    int32_t margins[KH_MAX_LSH_HASHES];
    uint32_t falling = 0;
    for (uint32_t i = 0; i < KH_MAX_LSH_HASHES; i++) {
        margins[i] = INT32_MAX;
        if (i >= functions->hashes)
            continue;
        kh_plane_hash hash =
            kh_hash_at(&functions->planes, products, table * functions->hashes + i);
        int32_t bits;
        memcpy(&bits, &hash.margin, sizeof bits);
        margins[i] = (bits & -KH_MAX_LSH_HASHES) | (int32_t)i;
        falling |= (uint32_t)(hash.step < 0) << i;
    }
    for (uint32_t i = 0; i < functions->hashes; i++) {
        uint32_t rank = 0;
        for (uint32_t other = 0; other < KH_MAX_LSH_HASHES; other++)
            rank += margins[other] < margins[i];
        uint64_t multiplier = functions->multipliers[i];
        crossings[rank] = falling >> i & 1 ? 0 - multiplier : multiplier;
    }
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
KH_SHARED void kh_write_probe_keys(const kh_lsh_functions *functions, const kh_projected *chunk,
                                   const kh_probe_keys *out, uint64_t query, uint32_t table) {
    const float *products = chunk->products + query * functions->planes.stride;
    uint64_t *keys = out->keys + query * out->probes;
    uint64_t own = kh_fold_hashes(functions, products, table);
    if (table < out->probes)
        keys[table] = kh_bucket_key(table, own);
    if (table + functions->tables >= out->probes)
        return;
    uint64_t crossings[KH_MAX_LSH_HASHES];
    kh_rank_crossings(functions, products, table, crossings);
    const kh_probe_template *next = out->templates + 1;
    for (uint32_t probe = table + functions->tables; probe < out->probes;
         probe += functions->tables, next++)
        keys[probe] = kh_bucket_key(table, own + kh_sum_crossings(crossings, next->near) -
                                               kh_sum_crossings(crossings, next->far));
}

kinhop_status kh_write_probe_keys_gpu(kinhop_context *context, const kh_lsh_functions *functions,
                                      const kh_projected *chunk, const kh_probe_keys *out);

KH_END_C
#endif
