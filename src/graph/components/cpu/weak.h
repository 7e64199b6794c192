/* Weak components of any rows, for the methods that make rows of their own. */
#ifndef KH_GRAPH_COMPONENTS_CPU_WEAK_H
#define KH_GRAPH_COMPONENTS_CPU_WEAK_H

#include "graph/components/components.h"

/* It ignores the job's graph. `rows_in` is the job's own `rows` if they are symmetric, and else
 * their transpose or NULL. */
kinhop_status kh_join_rows(kinhop_context *context, kh_pool *scratch, kh_components *job,
                           const kh_rows *rows_in);

#endif
