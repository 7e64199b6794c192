/* Products with AVX2. Lanes are planes, so each sum keeps the order of the coordinates. */
#include "vector/lsh/planes.h"

#include <immintrin.h>

void kh_multiply_panel_avx2(const kh_planes *planes, const float *inputs, const float *panel,
                            float *products) {
    size_t depth = planes->depth;
    size_t stride = planes->stride;
    __m256 low[KH_PRODUCT_ROWS] = {0};
    __m256 high[KH_PRODUCT_ROWS] = {0};
    for (size_t i = 0; i < depth; i++, panel += KH_PANEL_PLANES) {
        __m256 low_entries = _mm256_loadu_ps(panel);
        __m256 high_entries = _mm256_loadu_ps(panel + 8);
#pragma GCC unroll 6
        for (size_t row = 0; row < KH_PRODUCT_ROWS; row++) {
            __m256 input = _mm256_set1_ps(inputs[row * depth + i]);
            low[row] = _mm256_fmadd_ps(input, low_entries, low[row]);
            high[row] = _mm256_fmadd_ps(input, high_entries, high[row]);
        }
    }
#pragma GCC unroll 6
    for (size_t row = 0; row < KH_PRODUCT_ROWS; row++) {
        _mm256_storeu_ps(products + row * stride, low[row]);
        _mm256_storeu_ps(products + row * stride + 8, high[row]);
    }
}
