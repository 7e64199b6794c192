/* kh_fold_hashes with AVX2, eight hashes at a time. */
#include "vector/lsh/keys.h"

#include <immintrin.h>

enum {
    LANES = 8
};

typedef struct eight_hashes {
    __m256i values;
    __m256 falling; /* all ones where the step is down */
    __m256 margins;
} eight_hashes;

static eight_hashes sign_hashes(__m256 products) {
    __m256 is_set = _mm256_cmp_ps(products, _mm256_setzero_ps(), _CMP_GE_OQ);
    return (eight_hashes){_mm256_srli_epi32(_mm256_castps_si256(is_set), 31), is_set,
                          _mm256_andnot_ps(_mm256_set1_ps(-0.0F), products)};
}

static eight_hashes slot_hashes(__m256 products, __m256 offsets) {
    __m256 bound = _mm256_set1_ps(KH_LAST_SLOT);
    __m256 places = _mm256_min_ps(_mm256_max_ps(products + offsets, -bound), bound);
    __m256 slots = _mm256_floor_ps(places);
    __m256 below = places - slots;
    __m256 above = 1 - below;
    return (eight_hashes){_mm256_cvttps_epi32(slots), _mm256_cmp_ps(above, below, _CMP_GE_OQ),
                          _mm256_min_ps(above, below)};
}

/* Hashes in the order of their numbers, padded to whole registers. */
typedef struct table_hashes {
    _Alignas(32) int32_t values[KH_MAX_LSH_HASHES];
    _Alignas(32) int32_t falling[KH_MAX_LSH_HASHES];
    _Alignas(32) int32_t margins[KH_MAX_LSH_HASHES];
} table_hashes;

static void hash_eight(const kh_lsh_functions *functions, const float *products,
                       const float *offsets, int first, table_hashes *all) {
    __m256i numbers =
        _mm256_add_epi32(_mm256_set1_epi32(first), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
    __m256i wanted = _mm256_cmpgt_epi32(_mm256_set1_epi32((int)functions->hashes), numbers);
    __m256 some = _mm256_maskload_ps(products + first, wanted);
    eight_hashes hashes = functions->planes.metric == KINHOP_METRIC_COSINE
                              ? sign_hashes(some)
                              : slot_hashes(some, _mm256_maskload_ps(offsets + first, wanted));
    __m256i margins = _mm256_castps_si256(hashes.margins) & _mm256_set1_epi32(-KH_MAX_LSH_HASHES);
    _mm256_store_si256((void *)(all->values + first), hashes.values);
    _mm256_store_si256((void *)(all->falling + first), _mm256_castps_si256(hashes.falling));
    _mm256_store_si256((void *)(all->margins + first), margins | numbers);
}

static void rank_eight(const kh_lsh_functions *functions, const table_hashes *all, size_t first,
                       uint64_t *crossings) {
    size_t count = functions->hashes;
    __m256i own = _mm256_load_si256((const void *)(all->margins + first));
    __m256i less = _mm256_setzero_si256();
    for (size_t other = 0; other < count; other++)
        less =
            _mm256_sub_epi32(less, _mm256_cmpgt_epi32(own, _mm256_set1_epi32(all->margins[other])));
    uint32_t ranks[LANES];
    _mm256_storeu_si256((void *)ranks, less);
    for (size_t i = first; i < kh_min(first + LANES, count); i++) {
        uint64_t negation = (uint64_t)(int64_t)all->falling[i];
        crossings[ranks[i - first]] = (functions->multipliers[i] ^ negation) - negation;
    }
}

uint64_t kh_fold_hashes_avx2(const kh_lsh_functions *functions, const float *products,
                             uint32_t table, uint64_t *crossings) {
    size_t count = functions->hashes;
    table_hashes all;
    for (size_t first = 0; first < count; first += LANES)
        hash_eight(functions, products + table * count, functions->planes.offsets + table * count,
                   (int)first, &all);
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += functions->multipliers[i] * (uint64_t)(int64_t)all.values[i];
    for (size_t first = 0; crossings && first < count; first += LANES)
        rank_eight(functions, &all, first, crossings);
    return sum;
}
