/* VF2 (Cordella, Foggia, Sansone and Vento, 2004), as a plan for the walk.
 *
 * A level's candidate pairs come from the row of a neighbour that is mapped. Its tests are the
 * rules of feasibility, and its outlook those of look-ahead. Nothing is cut ahead or counted. */
#ifndef KH_GRAPH_MATCH_REGIONS_VF2_H
#define KH_GRAPH_MATCH_REGIONS_VF2_H

#include "graph/match/join/guards.h"

/* All regions share the order, so that they break symmetries alike. */
typedef struct kh_vf2 {
    kh_join_problem problem; /* in the space of all candidates */
    kh_join_order order;
    kh_match_level levels[KH_MAX_QUERY + 1];
    kh_set_name tests[KH_MAX_QUERY * (KH_MAX_QUERY + 1) / 2];
    kh_count_step guards[KH_MOST_GUARDS];
} kh_vf2;

/* Starts from the centre, and finishes its piece first. */
void kh_order_vf2(const kh_pattern *pattern, const kh_space *whole, uint32_t centre, kh_vf2 *vf2);

/* For a space that was laid out with neighbours. The plan lies in `vf2`, until the next. */
kh_plan kh_plan_vf2(kh_vf2 *vf2, const kh_space *region);

#endif
