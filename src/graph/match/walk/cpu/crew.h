/* What the CPU's crew does beside rounds. */
#ifndef KH_GRAPH_MATCH_WALK_CPU_CREW_H
#define KH_GRAPH_MATCH_WALK_CPU_CREW_H

#include "graph/match/walk/plan.h"

/* Walks the start of a plan on the calling thread, and tells whether it came to the end or to the
 * matches `wanted`. The seconds are reckoned from its steps, so the answer is always the same. */
kinhop_status kh_rehearse_plan(kinhop_context *context, kh_pool *pool, const kh_space *space,
                               const kh_plan *plan, double seconds, uint64_t wanted, bool *ends);

#endif
