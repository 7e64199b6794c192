/* The order in which a join maps a pattern's vertices. */
#ifndef KH_GRAPH_MATCH_JOIN_ORDER_H
#define KH_GRAPH_MATCH_JOIN_ORDER_H

#include "graph/match/join/problem.h"

typedef struct kh_join_order {
    uint8_t vertices[KH_MAX_QUERY]; /* by level, and then the tail */
    uint32_t level_count;
    /* No two of its vertices are adjacent, and a group of twins in it has at most one for a rival.
     */
    uint64_t tail;

    /* By vertex, sets of the levels before its own. */
    uint64_t adjacent[KH_MAX_QUERY];
    uint64_t below[KH_MAX_QUERY];    /* symmetry: its id is less than theirs */
    uint64_t distinct[KH_MAX_QUERY]; /* rivals that neither of those keeps it apart from */

    /* By level, the later places in `vertices` of the rest of its orbit, which is below it. */
    uint64_t followers[KH_MAX_QUERY];
} kh_join_order;

/* Departures from the order that the fans suggest. Zeroed, there is none. */
typedef struct kh_order_bias {
    float delays[KH_MAX_QUERY];  /* a vertex seems to multiply the paths by 2 to this power more */
    float tailing[KH_MAX_QUERY]; /* likewise in the choice of the tail */
    uint64_t roots;              /* those to start from, if any is walked */
} kh_order_bias;

/* Greedy, and takes a few microseconds. It sets the vertices and the tail. */
void kh_propose_order(const kh_join_problem *problem, const kh_order_bias *bias,
                      kh_join_order *order);

/* Sets the rest. */
void kh_constrain_order(const kh_join_problem *problem, kh_join_order *order);

/* The best order that it finds in a small part of the time that the walk will take. `seconds` is
 * an estimate of that time on one thread. */
kinhop_status kh_choose_order(kinhop_context *context, kh_pool *pool,
                              const kh_join_problem *problem, kh_join_order *order,
                              double *seconds);

#endif
