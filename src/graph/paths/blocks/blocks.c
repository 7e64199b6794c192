#include "graph/paths/blocks/blocks.h"

kinhop_status kh_search_blocks(kinhop_context *context, kh_pool *scratch, kh_search *search) {
    const kh_blocks *form = NULL;
    KH_TRY(kh_graph_blocks(context, search->graph, search->location, &form));
    kh_blocks blocks = *form;
    if (!search->rows.weights)
        blocks.weights = NULL;
    return search->location == KINHOP_GPU
               ? KH_ON_GPU(kh_sweep_blocks_gpu(context, scratch, &blocks, search))
               : kh_sweep_blocks_cpu(context, scratch, &blocks, search);
}
