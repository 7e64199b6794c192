/* Blocked Floyd-Warshall (Venkataraman, Sahni and Mukhopadhyaya), as both devices define it.
 *
 * The matrix is cut into square tiles, each of which lies in one piece. A round lets paths pass
 * through the vertices of one tile on the diagonal, the pivot, in three phases:
 *   1. the pivot is closed, by the plain algorithm;
 *   2. each other tile in its row or column takes its min-plus product with the pivot;
 *   3. each other tile takes the product of those in its own row and column.
 * A product reads its factors as they were when the phase began, and a minimum has no order, so
 * floats round alike however the work is divided.
 *
 * No cell is negative. Narrow cells are uint32, in which two lengths add without wrapping. Others
 * are float64, also for whole numbers, since both devices are quicker with that than with int64. */
#ifndef KH_GRAPH_PATHS_PAIRS_FLOYD_H
#define KH_GRAPH_PATHS_PAIRS_FLOYD_H

#include "graph/paths/lengths.h"

KH_BEGIN_C

enum {
    KH_FLOYD_TILE = 64, /* two factors fit a core's first cache, or a block's shared memory */
    KH_FLOYD_TILE_CELLS = KH_FLOYD_TILE * KH_FLOYD_TILE
};

typedef struct kh_floyd {
    void *cells;
    uint32_t tiles; /* along a side */
    kh_scale scale;
} kh_floyd;

KH_SHARED uint32_t kh_floyd_tiles(uint32_t vertex_count) {
    return (uint32_t)kh_divide_up(vertex_count, KH_FLOYD_TILE);
}

KH_SHARED double kh_floyd_bytes(uint32_t vertex_count, kh_scale scale) {
    double tiles = kh_floyd_tiles(vertex_count);
    return tiles * tiles * KH_FLOYD_TILE_CELLS * (double)kh_length_size(scale);
}

KH_SHARED uint64_t kh_floyd_cell(const kh_floyd *floyd, uint64_t row, uint64_t column) {
    uint64_t tile = row / KH_FLOYD_TILE * floyd->tiles + column / KH_FLOYD_TILE;
    return (tile * KH_FLOYD_TILE + row % KH_FLOYD_TILE) * KH_FLOYD_TILE + column % KH_FLOYD_TILE;
}

/* A row whose lengths are all below this has none that was rounded, and lost no vertex because one
 * more arc took a sum past the range. */
KH_SHARED int64_t kh_floyd_ceiling(kh_scale scale) {
    if (scale == KH_REAL)
        return kh_length_of_real(0x1p969);
    return scale == KH_NARROW ? (1 << 30) - 1 : (int64_t)1 << 53;
}

/* Sets a cell to what it is without any arcs. */
KH_SHARED void kh_floyd_clear(const kh_floyd *floyd, uint64_t row, uint64_t column) {
    uint64_t cell = kh_floyd_cell(floyd, row, column);
    if (floyd->scale == KH_NARROW)
        ((uint32_t *)floyd->cells)[cell] = row == column ? 0 : KH_NARROW_UNREACHED;
    else
        ((double *)floyd->cells)[cell] = row == column ? 0 : INFINITY;
}

/* The first of an arc's repeats writes the lightest of them. One past the ceiling is cut to it. */
KH_SHARED void kh_floyd_load(const kh_floyd *floyd, const kh_rows *rows, uint32_t row,
                             uint64_t arc) {
    uint32_t column = rows->targets[arc];
    if (column == row || (arc > rows->offsets[row] && rows->targets[arc - 1] == column))
        return;
    int64_t length = KH_UNREACHED;
    for (; arc < rows->offsets[row + 1] && rows->targets[arc] == column; arc++)
        length = (int64_t)kh_min(length, kh_add_arc(rows, 0, arc));
    if (length == KH_UNREACHED)
        return;
    length = (int64_t)kh_min(length, kh_floyd_ceiling(floyd->scale));
    uint64_t cell = kh_floyd_cell(floyd, row, column);
    if (floyd->scale == KH_NARROW)
        ((uint32_t *)floyd->cells)[cell] = (uint32_t)length;
    else
        ((double *)floyd->cells)[cell] =
            floyd->scale == KH_REAL ? kh_real_of_length(length) : (double)length;
}

/* Writes a cell as length `index` of an array. */
KH_SHARED void kh_floyd_read(const kh_floyd *floyd, uint64_t cell, void *lengths, uint64_t index) {
    if (floyd->scale == KH_NARROW) {
        ((uint32_t *)lengths)[index] = ((const uint32_t *)floyd->cells)[cell];
        return;
    }
    double value = ((const double *)floyd->cells)[cell];
    int64_t length = KH_UNREACHED;
    if (!isinf(value))
        length = floyd->scale == KH_REAL ? kh_length_of_real(value)
                                         : (int64_t)(value < 0x1p53 ? value : 0x1p53);
    ((int64_t *)lengths)[index] = length;
}

KH_END_C
#endif
