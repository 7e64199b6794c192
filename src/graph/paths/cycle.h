/* Telling the user about a negative cycle. */
#ifndef KH_GRAPH_PATHS_CYCLE_H
#define KH_GRAPH_PATHS_CYCLE_H

#include "graph/paths/search.h"

/* Fails with KINHOP_NEGATIVE_CYCLE, having set `*length` and written to `out` unless that is NULL.
 * The cycle is shown from its smallest vertex; in an undirected graph, its lightest edge is. */
kinhop_status kh_refuse_cycle(kinhop_context *context, const kinhop_graph *graph, kh_cycle cycle,
                              const kinhop_array *out, uint32_t *length);

#endif
