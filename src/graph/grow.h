/* Adds vertices without edges to a graph that is still being made. */
#ifndef KH_GRAPH_GROW_H
#define KH_GRAPH_GROW_H

#include "graph/graph.h"

/* `added` are `count` text names that the graph lacks. They follow its own, unless all are whole
 * numbers, which stay in order. `new_ids` gets the number of each old vertex and then of each added
 * one. Vertex labels are the caller's to replace. */
kinhop_status kh_grow_graph(kinhop_context *context, kh_pool *scratch, kinhop_graph *graph,
                            const kh_names *added, uint32_t count, uint32_t *new_ids);

#endif
