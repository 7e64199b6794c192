/* The plans that a join writes. */
#ifndef KH_GRAPH_MATCH_JOIN_PLANS_H
#define KH_GRAPH_MATCH_JOIN_PLANS_H

#include "graph/match/join/order.h"

/* The plan lies in `pool`. Its `least_seconds` are left to the caller. */
kinhop_status kh_write_join_plan(kinhop_context *context, kh_pool *pool,
                                 const kh_join_problem *problem, const kh_join_order *order,
                                 kh_plan *plan);

typedef struct kh_wedge_plan {
    kh_plan plan;
    kh_match_level levels[2];
    double seconds; /* an estimate for one thread */
    bool unbeaten;  /* by any order */
} kh_wedge_plan;

/* Returns whether wedges can count the pattern. */
bool kh_plan_wedges(const kh_join_problem *problem, kh_wedge_plan *wedges);

#endif
