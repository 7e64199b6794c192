/* The arcs into each vertex, in the forms that pulling reads. */
#ifndef KH_GRAPH_PATHS_CPU_INWARD_H
#define KH_GRAPH_PATHS_CPU_INWARD_H

#include "graph/graph.h"

enum {
    KH_LEADS = 4 /* which settle most vertices, for a quarter of the cache line that a row costs */
};

typedef struct kh_inward {
    const kh_rows *rows; /* or NULL */
    /* The first KH_LEADS of each row, made up with the vertex itself; or NULL. */
    const uint32_t *leads;
} kh_inward;

/* Turning a directed graph around costs several pushed searches, and copying the leads a pulled
 * one. So a graph's first search gets only what is at hand, and says if it wished to pull. */
kinhop_status kh_get_inward(kinhop_context *context, const kinhop_graph *graph, kh_inward *inward);
kinhop_status kh_wish_to_pull(kinhop_context *context, const kinhop_graph *graph);

#endif
