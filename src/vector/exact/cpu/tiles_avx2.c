/* The inner loops with AVX2. Its 16 registers hold the sums of a quarter of a pair of tiles. */
#include "vector/exact/cpu/tiles.h"

#include <immintrin.h>

enum {
    WIDTH = 8,
    ROWS = KH_TILE_ROWS / 2
};

double kh_encode_row_avx2(const kh_screen *screen, double gain, const float *values, uint32_t first,
                          uint32_t dimensions, float *code) {
    const double *centre = screen->centre;
    const __m256d gains = _mm256_set1_pd(gain);
    const __m256d scales = _mm256_set1_pd(screen->scale);
    __m256d squares[2] = {0};
    size_t at = first;
    while (at + KH_CHUNK <= dimensions) {
        float *chunk = code + kh_row_code_place(at);
        for (int half = 0; half < 2; half++, at += KH_CHUNK / 2) {
            __m256d four = _mm256_cvtps_pd(_mm_loadu_ps(values + at));
            four = _mm256_fmsub_pd(four, gains, _mm256_loadu_pd(centre + at));
            four = _mm256_mul_pd(four, scales);
            _mm_store_ps(chunk + half * KH_CHUNK / 2, _mm256_cvtpd_ps(four));
            squares[half] = _mm256_fmadd_pd(four, four, squares[half]);
        }
    }
    __m256d sums = _mm256_add_pd(squares[0], squares[1]);
    double sum = sums[0] + sums[1] + sums[2] + sums[3];
    return sum + kh_encode_row(screen, gain, values, at, dimensions, code);
}

static inline uint32_t passing(__m256 sums, float bias, const float *floors) {
    __m256 scores = _mm256_sub_ps(sums, _mm256_set1_ps(bias));
    return _mm256_movemask_ps(_mm256_cmp_ps(scores, _mm256_loadu_ps(floors), _CMP_GE_OQ));
}

static inline uint32_t screen_quarter(const kh_tile_pair *tiles, size_t first_row,
                                      size_t first_query, uint32_t *passes) {
    const float *rows = tiles->rows + first_row * KH_CHUNK;
    const float *queries = tiles->queries + first_query * tiles->depth;
    __m256 sums[ROWS][2] = {0};
    for (size_t at = 0; at < tiles->depth; at += KH_CHUNK, rows += KH_CHUNK * KH_TILE_ROWS)
#pragma GCC unroll 1 /* unrolled, it spills sums */
        for (int i = 0; i < KH_CHUNK; i++, queries += KH_STRIP) {
            __m256 low = _mm256_load_ps(queries);
            __m256 high = _mm256_load_ps(queries + WIDTH);
#pragma GCC unroll 6
            for (int row = 0; row < ROWS; row++) {
                __m256 value = _mm256_set1_ps(rows[row * KH_CHUNK + i]);
                sums[row][0] = _mm256_fmadd_ps(value, low, sums[row][0]);
                sums[row][1] = _mm256_fmadd_ps(value, high, sums[row][1]);
            }
        }
    const float *floors = tiles->floors + first_query;
    uint32_t any = 0;
#pragma GCC unroll 6
    for (int row = 0; row < ROWS; row++) {
        float bias = tiles->biases[first_row + row];
        uint32_t bits = passing(sums[row][0], bias, floors) |
                        passing(sums[row][1], bias, floors + WIDTH) << WIDTH;
        passes[first_row + row] = first_query ? passes[first_row + row] | bits << KH_STRIP : bits;
        any |= bits;
    }
    return any;
}

bool kh_screen_tiles_avx2(const kh_tile_pair *tiles, uint32_t passes[KH_TILE_ROWS]) {
    uint32_t any = 0;
    for (size_t query = 0; query < KH_TILE_QUERIES; query += KH_STRIP)
        for (size_t row = 0; row < KH_TILE_ROWS; row += ROWS)
            any |= screen_quarter(tiles, row, query, passes);
    return any != 0;
}
