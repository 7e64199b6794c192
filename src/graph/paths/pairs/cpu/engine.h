/* What the methods for all pairs share on the CPU. None holds a batch of lengths: each piece of a
 * row is finished while it is in the cache of the thread that made it. */
#ifndef KH_GRAPH_PATHS_PAIRS_CPU_ENGINE_H
#define KH_GRAPH_PATHS_PAIRS_CPU_ENGINE_H

#include "graph/paths/pairs/cpu/loops.h"
#include "graph/paths/pairs/pairs.h"

const kh_pair_loops *kh_pick_pair_loops(void);

/* Gives the lengths of `count` vertices from `first` in a batch's row: where they are, or in
 * `room`. */
typedef const void *kh_piece_reader(const void *state, const kh_row_batch *batch, uint32_t row,
                                    uint32_t first, uint32_t count, void *room);

/* All threads finish the batch together. */
void kh_finish_rows_cpu(kinhop_context *context, const kh_pair_loops *loops,
                        const kh_row_batch *batch, kh_piece_reader *read, const void *state);

/* This thread finishes one row. */
void kh_finish_row_cpu(const kh_pair_loops *loops, const kh_row_batch *batch, uint32_t row,
                       const void *lengths);

/* Opening may change `engine->batch_rows`, which starts at what memory and progress allow. */
kinhop_status kh_open_searches_cpu(kinhop_context *context, kh_engine *engine);
kinhop_status kh_open_bits_cpu(kinhop_context *context, kh_engine *engine);
kinhop_status kh_open_floyd_cpu(kinhop_context *context, kh_engine *engine);
kinhop_status kh_fill_searches_cpu(kinhop_context *context, kh_engine *engine,
                                   const kh_row_batch *batch);
kinhop_status kh_fill_bits_cpu(kinhop_context *context, kh_engine *engine,
                               const kh_row_batch *batch);
void kh_fill_floyd_cpu(kinhop_context *context, kh_engine *engine, const kh_row_batch *batch);

#endif
