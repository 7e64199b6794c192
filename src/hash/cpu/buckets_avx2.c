/* The walks through buckets, with all of a bucket's keys compared at once. */
#include "hash/cpu/bucket_walks.h"

#include <immintrin.h>

KH_INLINED uint32_t match(const kh_bucket *bucket, bool narrow, uint64_t key) {
    __m256i keys = _mm256_loadu_si256((const __m256i *)bucket);
    if (narrow)
        return (uint32_t)_mm256_movemask_ps(
            _mm256_castsi256_ps(_mm256_cmpeq_epi32(keys, _mm256_set1_epi32((int)key))));
    return (uint32_t)_mm256_movemask_pd(
        _mm256_castsi256_pd(_mm256_cmpeq_epi64(keys, _mm256_set1_epi64x((long long)key))));
}

void kh_apply_to_buckets_avx2(const kh_map *map, kh_task *task) {
    apply_to_buckets(map, task);
}

void kh_find_in_buckets_avx2(const kh_map *map, const kh_lookup *lookup) {
    find_in_buckets(map, lookup);
}
