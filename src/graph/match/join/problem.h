/* What the planning of a join knows about a pattern and its space. */
#ifndef KH_GRAPH_MATCH_JOIN_PROBLEM_H
#define KH_GRAPH_MATCH_JOIN_PROBLEM_H

#include "graph/match/walk/plan.h"

typedef struct kh_join_problem {
    const kh_pattern *pattern;
    const kh_space *space;
    bool counts;       /* so it may have a tail */
    uint64_t appetite; /* the most matches that are wanted */

    /* Sets of the pattern's vertices. */
    uint64_t all;
    uint64_t core;                 /* those on a cycle, or between two */
    uint64_t bound_to_row;         /* those that are wrong without their role's row */
    uint64_t narrowed;             /* and those that it prunes enough, if they are walked */
    uint64_t rivals[KH_MAX_QUERY]; /* the others that could have the same image */
    uint64_t twins[KH_MAX_QUERY];  /* itself, and those apart from it that it can swap with */

    /* For an edge, how many of the second vertex's candidates a candidate of the first has for
     * neighbours: on average, and for one that was itself reached by such an edge. */
    float mean_fans[KH_MAX_QUERY][KH_MAX_QUERY];
    float reached_fans[KH_MAX_QUERY][KH_MAX_QUERY];
} kh_join_problem;

void kh_pose_join(const kh_pattern *pattern, const kh_space *space, bool counts, uint64_t appetite,
                  kh_join_problem *problem);

/* One of a role's candidates, and how many it stands for. */
typedef struct kh_delegate {
    uint32_t id;
    uint32_t weight;
} kh_delegate;

/* Picks up to `most`, and more thickly among the hubs. Returns how many. */
uint32_t kh_pick_delegates(const kh_space *space, uint32_t vertex, uint32_t most, uint64_t seed,
                           kh_delegate *delegates);

static inline const kh_relation *kh_relation_between(const kh_space *space, uint64_t from,
                                                     uint64_t to) {
    return &space->relations[space->relation_of[from][to]];
}

#endif
