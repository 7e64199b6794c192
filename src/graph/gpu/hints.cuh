/* What a search that pulls asks first: for each vertex, the two with the most arcs out among those
 * with an arc to it. Hubs are reached early, so most vertices need read no more. */
#ifndef KH_GRAPH_GPU_HINTS_CUH
#define KH_GRAPH_GPU_HINTS_CUH

#include "graph/gpu/frontier.cuh"
#include "graph/graph.h"

struct alignas(8) kh_hint {
    uint32_t first;
    uint32_t second; /* the first again, if there is no other */
};

struct kh_hints {
    const uint64_t *offsets; /* of the arcs in */
    const uint32_t *sources;
    kh_hint *of_vertices;
    uint32_t *with_arcs; /* a bitmap of the vertices that have any in */
    uint32_t *with_more; /* and of those that have more than their hints */
};

enum kh_direction {
    KH_ALONG_ARCS,
    KH_AGAINST_ARCS
};

/* A form of the graph, for a search in that direction. */
kinhop_status kh_graph_hints(kinhop_context *context, const kinhop_graph *graph,
                             kh_direction direction, const kh_hints **hints);

#endif
