/* What the two stages of strong components share. Whatever is found to lie on a cycle together is
 * joined in the labels, which are disjoint sets. */
#ifndef KH_GRAPH_COMPONENTS_GPU_STRONG_CUH
#define KH_GRAPH_COMPONENTS_GPU_STRONG_CUH

#include "graph/components/components.h"
#include "graph/gpu/edge_list.cuh"
#include "graph/gpu/relax.cuh"

/* The arcs that may still lie on a cycle, between roots of the sets. */
struct kh_remainder {
    kh_edge_list<kh_arc> list;
    kh_grid_team team;
    kh_course *course; /* pinned */
    uint32_t *bitmaps; /* room for two over the graph's vertices */
};

kinhop_status kh_split_remainder(kinhop_context *context, kh_pool *scratch, kh_components *job,
                                 kh_remainder *rest);

#endif
