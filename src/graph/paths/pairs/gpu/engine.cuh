/* What the methods for all pairs share on the GPU. Each fills packed rows of lengths for a batch
 * whose sources are on the GPU. */
#ifndef KH_GRAPH_PATHS_PAIRS_GPU_ENGINE_CUH
#define KH_GRAPH_PATHS_PAIRS_GPU_ENGINE_CUH

#include "gpu/warp.cuh"
#include "graph/paths/pairs/floyd.h"
#include "graph/paths/pairs/pairs.h"

/* Arrays of sets of sources: a set a vertex, of a word for every 32 rows of the batch. */
struct kh_bits {
    uint32_t *seen;     /* the sources that came before this level */
    uint32_t *frontier; /* those that came in the last */
    uint32_t *reached;  /* those that have come so far */
    uint32_t *planes;   /* array p has bit p of one more than the hops, or 0 if there is no path */
    uint32_t *depth;    /* the last level in which any came */
};

void kh_carve_bits(kh_carver *carver, const kh_pairs *pairs, uint32_t rows, kh_bits *bits);
kinhop_status kh_fill_bits_gpu(kinhop_context *context, kh_engine *engine, const kh_bits *bits,
                               const kh_row_batch *batch, int32_t *lengths);

kinhop_status kh_solve_floyd_gpu(kinhop_context *context, const kh_rows *rows, kh_floyd floyd);
kinhop_status kh_fill_floyd_gpu(kinhop_context *context, kh_floyd floyd, const kh_row_batch *batch,
                                void *lengths);

#endif
