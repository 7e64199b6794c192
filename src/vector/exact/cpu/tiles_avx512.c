/* The product with AVX-512, whose registers hold the sums of a whole pair of tiles. */
#include "vector/exact/cpu/tiles.h"

#include <immintrin.h>

static inline uint32_t passing(__m512 sums, float bias, const float *floors) {
    __m512 scores = _mm512_sub_ps(sums, _mm512_set1_ps(bias));
    return _mm512_cmp_ps_mask(scores, _mm512_loadu_ps(floors), _CMP_GE_OQ);
}

bool kh_screen_tiles_avx512(const kh_tile_pair *tiles, uint32_t passes[KH_TILE_ROWS]) {
    const float *rows = tiles->rows;
    const float *queries = tiles->queries;
    __m512 sums[KH_TILE_ROWS][2] = {0};
    for (size_t at = 0; at < tiles->depth; at += KH_CHUNK, rows += KH_CHUNK * KH_TILE_ROWS)
#pragma GCC unroll 1 /* unrolled, it spills sums */
        for (int i = 0; i < KH_CHUNK; i++, queries += KH_STRIP) {
            __m512 low = _mm512_load_ps(queries);
            __m512 high = _mm512_load_ps(queries + tiles->depth * KH_STRIP);
#pragma GCC unroll 12
            for (int row = 0; row < KH_TILE_ROWS; row++) {
                __m512 value = _mm512_set1_ps(rows[row * KH_CHUNK + i]);
                sums[row][0] = _mm512_fmadd_ps(value, low, sums[row][0]);
                sums[row][1] = _mm512_fmadd_ps(value, high, sums[row][1]);
            }
        }
    uint32_t any = 0;
#pragma GCC unroll 12
    for (int row = 0; row < KH_TILE_ROWS; row++) {
        float bias = tiles->biases[row];
        passes[row] = passing(sums[row][0], bias, tiles->floors) |
                      passing(sums[row][1], bias, tiles->floors + KH_STRIP) << KH_STRIP;
        any |= passes[row];
    }
    return any != 0;
}
