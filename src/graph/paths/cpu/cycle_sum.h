/* Whether a cycle is really negative, however its sum would round or overflow. */
#ifndef KH_GRAPH_PATHS_CPU_CYCLE_SUM_H
#define KH_GRAPH_PATHS_CPU_CYCLE_SUM_H

#include "graph/paths/search.h"

/* By the exact sum of the lightest arc from each vertex to the next, which must be finite. */
bool kh_cycle_is_negative(const kh_rows *rows, kh_cycle cycle);

#endif
