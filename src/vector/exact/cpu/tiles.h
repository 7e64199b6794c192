/* The inner loops of the screen on the CPU, over tiles of float32 codes.
 *
 * Codes are padded with zeros to a depth of whole chunks. A tile of rows is laid out as
 * [chunk][row][coordinate], so that a row is encoded with no transposing and every offset in the
 * product is a constant. A tile of queries is two strips of [coordinate][query].
 *
 * Instruction sets round differently, within the screen's error. That changes which rows are
 * compared exactly, and never the answer. */
#ifndef KH_VECTOR_EXACT_CPU_TILES_H
#define KH_VECTOR_EXACT_CPU_TILES_H

#include "vector/exact/screen.h"

enum {
    KH_CHUNK = 8,
    KH_STRIP = 16,     /* a cache line, and an AVX-512 register */
    KH_TILE_ROWS = 12, /* by two strips, the sums fill 24 of AVX-512's 32 registers */
    KH_TILE_QUERIES = 2 * KH_STRIP
};

/* Where a coordinate lies, from the start of its row's code. */
static inline size_t kh_row_code_place(size_t index) {
    return index / KH_CHUNK * KH_CHUNK * KH_TILE_ROWS + index % KH_CHUNK;
}

/* Writes a row's code from coordinate `first` on, and returns the sum of those squares. */
typedef double kh_encode_loop(const kh_screen *screen, double gain, const float *values,
                              uint32_t first, uint32_t dimensions, float *code);
kh_encode_loop kh_encode_row, kh_encode_row_avx2;

/* A bias or floor of NaN lets nothing pass, which is how a tile is padded. */
typedef struct kh_tile_pair {
    const float *rows;
    const float *biases;
    const float *queries;
    const float *floors;
    size_t depth;
} kh_tile_pair;

/* Sets bit q of passes[r] if row r passes for query q, and returns whether any did. */
typedef bool kh_screen_loop(const kh_tile_pair *tiles, uint32_t passes[KH_TILE_ROWS]);
kh_screen_loop kh_screen_tiles, kh_screen_tiles_avx2, kh_screen_tiles_avx512;

#endif
