/* The layout for graphs such as roads and meshes, whose links are few and join nearby ids. Their
 * gathers hit the cache as they are, so a step is one pass that moves as few bytes as it can.
 *
 * A slice is the links into 32 consecutive vertices, transposed and without padding: first each
 * vertex's first link, then the second link of those that have one, and so on. A warp's reads are
 * then adjacent, and a vote tells each lane which of them is its own. */
#ifndef KH_GRAPH_PAGERANK_GPU_SLICES_CUH
#define KH_GRAPH_PAGERANK_GPU_SLICES_CUH

#include "graph/pagerank/gpu/links.cuh"
#include "graph/pagerank/gpu/step.cuh"

struct kh_slices {
    uint32_t count;
    uint64_t *starts;  /* a slice */
    uint16_t *shapes;  /* a vertex: its links in, and above them its degree, a byte each */
    uint32_t *sources; /* a link */
    double *shares;    /* a link, if weighted */
};

kinhop_status kh_suits_slices(kinhop_context *context, kh_pool *scratch, const kh_links *links,
                              bool *suits);

/* It uses up `links`, but for their degrees. */
kinhop_status kh_build_slices(kinhop_context *context, kh_pool *scratch, kh_links *links,
                              kh_pool *home, kh_slices *slices);

/* Queues one step, on no more blocks than kh_grid_for gives. */
template <typename Real>
kinhop_status kh_step_slices(kinhop_context *context, const kh_slices *slices, kh_step<Real> step);

#endif
