/* The portable inner loops. The product uses the compiler's vectors of four, which SSE2 and NEON
 * both have. */
#include "vector/exact/cpu/tiles.h"

typedef float quad __attribute__((vector_size(4 * sizeof(float))));

enum {
    STRIP_QUADS = KH_STRIP / 4
};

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
    const quad *low = (const quad *)tiles->queries;
    const quad *high = low + tiles->depth * STRIP_QUADS;
    quad sums[2 * STRIP_QUADS] = {0};
    for (size_t i = 0; i < tiles->depth; i++, low += STRIP_QUADS, high += STRIP_QUADS) {
        float value = code[kh_row_code_place(i)];
#pragma GCC unroll 4
        for (int part = 0; part < STRIP_QUADS; part++) {
            sums[part] += value * low[part];
            sums[STRIP_QUADS + part] += value * high[part];
        }
    }
    uint32_t passes = 0;
#pragma GCC unroll 32
    for (int query = 0; query < KH_TILE_QUERIES; query++) {
        float score = sums[query / 4][query % 4] - tiles->biases[row];
        passes |= (uint32_t)(score >= tiles->floors[query]) << query;
    }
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
