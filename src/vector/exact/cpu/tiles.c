/* The portable inner loops, shaped so that a compiler can keep the sums in vector registers. */
#include "vector/exact/cpu/tiles.h"

double kh_encode_row(const kh_screen *screen, double gain, const float *values, uint32_t first,
                     uint32_t dimensions, float *code) {
    double squares = 0;
    for (uint32_t i = first; i < dimensions; i++) {
        double value = kh_code_at(screen, gain, values[i], i);
        code[kh_row_code_place(i)] = (float)value;
        squares += value * value;
    }
    return squares;
}

static uint32_t screen_row(const kh_tile_pair *tiles, size_t row) {
    const float *code = tiles->rows + row * KH_CHUNK;
    const float *low = tiles->queries;
    const float *high = low + tiles->depth * KH_STRIP;
    float sums[KH_TILE_QUERIES] = {0};
    for (size_t i = 0; i < tiles->depth; i++, low += KH_STRIP, high += KH_STRIP) {
        float value = code[kh_row_code_place(i)];
#pragma omp simd
        for (int query = 0; query < KH_STRIP; query++) {
            sums[query] += value * low[query];
            sums[KH_STRIP + query] += value * high[query];
        }
    }
    uint32_t passes = 0;
    for (int query = 0; query < KH_TILE_QUERIES; query++)
        passes |= (uint32_t)(sums[query] - tiles->biases[row] >= tiles->floors[query]) << query;
    return passes;
}

bool kh_screen_tiles(const kh_tile_pair *tiles, uint32_t passes[KH_TILE_ROWS]) {
    uint32_t any = 0;
    for (size_t row = 0; row < KH_TILE_ROWS; row++) {
        passes[row] = screen_row(tiles, row);
        any |= passes[row];
    }
    return any != 0;
}
