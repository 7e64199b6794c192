/* The GPU's passes that build the blocks: a thread an arc, a vertex, and then a row. */
#include "gpu/sort.cuh"
#include "gpu/warp.cuh"
#include "graph/paths/blocks/layout.h"

static __global__ void number_arcs(uint64_t *numbers, uint64_t count) {
    KH_FOR_EACH (arc, count)
        numbers[arc] = arc;
}

kinhop_status kh_number_arcs_gpu(kinhop_context *context, uint64_t *numbers, uint64_t count) {
    return kh_launch(context, number_arcs, kh_grid_for(context, count), numbers, count);
}

static __global__ void count_extra_rows(kh_block_plan plan, uint64_t count) {
    KH_FOR_EACH (vertex, count)
        plan.extras[vertex] = kh_extra_rows_of(&plan.in, vertex);
}

kinhop_status kh_count_extra_rows_gpu(kinhop_context *context, kh_pool *scratch,
                                      const kh_block_plan *plan) {
    uint64_t count = (uint64_t)plan->in.vertex_count + 1;
    KH_TRY(kh_launch(context, count_extra_rows, kh_grid_for(context, count), *plan, count));
    return kh_gpu_scan(context, scratch, plan->extras, count);
}

static __global__ void fill_rows(kh_block_plan plan, kh_blocks blocks, uint64_t count) {
    KH_FOR_EACH (row, count)
        kh_fill_row(&plan, &blocks, (uint32_t)row);
}

kinhop_status kh_fill_blocks_gpu(kinhop_context *context, const kh_block_plan *plan,
                                 const kh_blocks *blocks) {
    uint64_t count = (uint64_t)blocks->block_count * KH_BLOCK_ROWS;
    return kh_launch(context, fill_rows, kh_grid_for(context, count), *plan, *blocks, count);
}
