/* The arcs into each vertex, as rows that all have the same degree.
 *
 * A row has a length of its own, and slots that each offer it another row's length plus a weight.
 * Row v is vertex v. Where that has too few slots, the vertex gets *extra rows*, which lie together
 * after all the vertices and form a heap under it: its first slots read the extra rows, at no cost,
 * and the later ones hold its arcs. A slot that is left over reads its own row.
 *
 * Rows come in blocks, which are stored transposed: every row's first slot, then every row's
 * second, and so on. */
#ifndef KH_GRAPH_PATHS_BLOCKS_LAYOUT_H
#define KH_GRAPH_PATHS_BLOCKS_LAYOUT_H

#include "graph/graph.h"

#include <string.h>

KH_BEGIN_C

enum {
    KH_ROW_SLOTS = 4,   /* all that a crossroads needs; a hub spends one in four on its heap */
    KH_BLOCK_ROWS = 32, /* a warp */
    KH_BLOCK_SLOTS = KH_BLOCK_ROWS * KH_ROW_SLOTS
};

typedef struct kh_blocks {
    uint32_t vertex_count;
    uint32_t row_count; /* without those that fill the last block */
    uint32_t block_count;
    uint64_t arc_count;

    uint32_t *sources;       /* a slot: the row that it reads */
    void *weights;           /* a slot, or NULL */
    kinhop_type weight_type; /* the graph's */

    /* The block that holds each of the graph's arcs, and then the one that reads each extra row. */
    uint32_t *readers;
    const uint64_t *offsets; /* the graph's */
} kh_blocks;

/* Lays the graph out at `location`, on first use. */
kinhop_status kh_graph_blocks(kinhop_context *context, const kinhop_graph *graph,
                              kinhop_location location, const kh_blocks **blocks);

KH_SHARED uint64_t kh_slot_of(uint32_t row, unsigned column) {
    return (uint64_t)(row / KH_BLOCK_ROWS) * KH_BLOCK_SLOTS + column * KH_BLOCK_ROWS +
           row % KH_BLOCK_ROWS;
}

/* A row's readers end where the next row's begin. */
KH_SHARED uint64_t kh_first_reader(const kh_blocks *blocks, uint32_t row) {
    return row < blocks->vertex_count ? blocks->offsets[row]
                                      : blocks->arc_count + (row - blocks->vertex_count);
}

/* ---- Building, the same on both devices ---- */

typedef struct kh_block_plan {
    kh_rows out;
    kh_rows in;       /* in place of its weight, each arc has its number in `out` */
    uint64_t *extras; /* how many extra rows come before each vertex's, and then all of them */
} kh_block_plan;

/* Each takes up one slot and brings KH_ROW_SLOTS. The vertex after the last has none. */
KH_SHARED uint64_t kh_extra_rows_of(const kh_rows *in, uint64_t vertex) {
    uint64_t degree = vertex < in->vertex_count ? in->offsets[vertex + 1] - in->offsets[vertex] : 0;
    return degree <= KH_ROW_SLOTS ? 0 : kh_divide_up(degree - KH_ROW_SLOTS, KH_ROW_SLOTS - 1);
}

KH_SHARED void kh_copy_weight(const kh_rows *out, uint64_t arc, const kh_blocks *blocks,
                              uint64_t slot) {
    if (kh_type_size(out->weight_type) == sizeof(uint32_t))
        memcpy((uint32_t *)blocks->weights + slot, (const uint32_t *)out->weights + arc, 4);
    else
        memcpy((uint64_t *)blocks->weights + slot, (const uint64_t *)out->weights + arc, 8);
}

/* Fills a row's slots, whose weights start at zero, and makes its block the reader of each. */
KH_SHARED void kh_fill_row(const kh_block_plan *plan, const kh_blocks *blocks, uint32_t row) {
    for (unsigned column = 0; column < KH_ROW_SLOTS; column++)
        blocks->sources[kh_slot_of(row, column)] = row;
    if (row >= blocks->row_count)
        return;

    uint32_t count = blocks->vertex_count;
    uint32_t vertex =
        row < count ? row : (uint32_t)kh_last_at_most(plan->extras, count, row - count);
    uint64_t first_extra = plan->extras[vertex];
    uint64_t extra_count = plan->extras[vertex + 1] - first_extra;
    uint64_t heap_row = row < count ? 0 : row - count - first_extra + 1;
    for (unsigned column = 0; column < KH_ROW_SLOTS; column++) {
        uint64_t slot = kh_slot_of(row, column);
        uint64_t heap_slot = heap_row * KH_ROW_SLOTS + column;
        uint64_t arc_in = plan->in.offsets[vertex] + heap_slot - extra_count;
        if (heap_slot < extra_count) {
            blocks->sources[slot] = (uint32_t)(count + first_extra + heap_slot);
            blocks->readers[blocks->arc_count + first_extra + heap_slot] = row / KH_BLOCK_ROWS;
        } else if (arc_in < plan->in.offsets[vertex + 1]) {
            uint64_t arc = ((const uint64_t *)plan->in.weights)[arc_in];
            blocks->sources[slot] = plan->in.targets[arc_in];
            blocks->readers[arc] = row / KH_BLOCK_ROWS;
            if (blocks->weights)
                kh_copy_weight(&plan->out, arc, blocks, slot);
        }
    }
}

kinhop_status kh_number_arcs_gpu(kinhop_context *context, uint64_t *numbers, uint64_t count);
kinhop_status kh_count_extra_rows_gpu(kinhop_context *context, kh_pool *scratch,
                                      const kh_block_plan *plan);
kinhop_status kh_fill_blocks_gpu(kinhop_context *context, const kh_block_plan *plan,
                                 const kh_blocks *blocks);

KH_END_C
#endif
