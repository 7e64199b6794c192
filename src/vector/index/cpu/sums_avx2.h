/* Sums across a vector's lanes, for the files that are compiled with AVX2 or more. */
#ifndef KH_VECTOR_INDEX_CPU_SUMS_AVX2_H
#define KH_VECTOR_INDEX_CPU_SUMS_AVX2_H

#include <immintrin.h>

static inline int kh_total_of_wholes(__m256i lanes) {
    __m128i four = _mm_add_epi32(_mm256_castsi256_si128(lanes), _mm256_extracti128_si256(lanes, 1));
    __m128i two = _mm_add_epi32(four, _mm_unpackhi_epi64(four, four));
    return _mm_cvtsi128_si32(_mm_add_epi32(two, _mm_srli_epi64(two, 32)));
}

static inline float kh_total_of_floats(__m256 lanes) {
    __m128 four = _mm_add_ps(_mm256_castps256_ps128(lanes), _mm256_extractf128_ps(lanes, 1));
    __m128 two = _mm_add_ps(four, _mm_movehl_ps(four, four));
    return _mm_cvtss_f32(_mm_add_ss(two, _mm_movehdup_ps(two)));
}

#endif
