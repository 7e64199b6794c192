/* Shortest paths with no atomics, by pulling over rows of one degree.
 *
 * A sweep visits the blocks that are awake, and gives each to one worker: a warp, or a CPU thread.
 * That loads the block once, relaxes it until it is stable, and is the only writer of its lengths.
 * Others may read a length just before it falls. That does no harm, since a row that improves wakes
 * the blocks that read it for the next sweep, by plain stores to their flags. So a sweep costs
 * what has changed, however deep the graph is. The first visits every block, and the search ends
 * with one that changes nothing. */
#ifndef KH_GRAPH_PATHS_BLOCKS_BLOCKS_H
#define KH_GRAPH_PATHS_BLOCKS_BLOCKS_H

#include "graph/paths/blocks/layout.h"
#include "graph/paths/search.h"

KH_BEGIN_C

/* With so many flags set for each block, few are still asleep. */
#define KH_WAKES_A_BLOCK 16

/* How many flags a worker may set in a sweep. Past that, as behind a hub or when most rows change,
 * it wakes all blocks at once, since its share of the visits is then in proportion. */
KH_SHARED uint64_t kh_wake_budget(const kh_blocks *blocks, unsigned workers) {
    return KH_WAKES_A_BLOCK * kh_divide_up(blocks->block_count, workers);
}

/* The rest takes lengths as they are stored: narrow ones are not widened. */

KH_SHARED int64_t kh_stored_unreached(kh_scale scale) {
    return scale == KH_NARROW ? KH_NARROW_UNREACHED : KH_UNREACHED;
}

KH_SHARED int64_t kh_stored_bound(kh_scale scale, int64_t bound) {
    return scale == KH_NARROW ? kh_narrow_bound(bound) : bound;
}

/* The weight of a slot that reads row `source`, as a length. */
KH_SHARED int64_t kh_slot_weight(const kh_blocks *blocks, kh_scale scale, uint64_t slot,
                                 uint32_t source) {
    if (!blocks->weights)
        return source < blocks->vertex_count;
    if (scale == KH_REAL)
        return kh_length_of_real(kh_double_at(blocks->weights, blocks->weight_type, slot));
    return kh_integer_at(blocks->weights, scale == KH_NARROW ? KINHOP_INT32 : blocks->weight_type,
                         slot);
}

/* A row's length after a slot's offer. Lengths past `limit` offer nothing. */
KH_SHARED int64_t kh_pull(kh_scale scale, int64_t own, int64_t length, int64_t weight,
                          int64_t limit) {
    int64_t offer = scale == KH_NARROW  ? kh_add_narrow((int32_t)length, (int32_t)weight)
                    : scale == KH_WHOLE ? kh_add_whole(length, weight)
                                        : kh_add_real(length, kh_real_of_length(weight));
    offer = length <= limit ? offer : own;
    return offer < own ? offer : own;
}

/* These set `search->lengths`, to one a row. They report the sweeps so far as their progress. */
kinhop_status kh_sweep_blocks_cpu(kinhop_context *context, kh_pool *scratch,
                                  const kh_blocks *blocks, kh_search *search);
kinhop_status kh_sweep_blocks_gpu(kinhop_context *context, kh_pool *scratch,
                                  const kh_blocks *blocks, kh_search *search);

KH_END_C
#endif
