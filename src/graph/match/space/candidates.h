/* The vertices that could play each of a pattern's, and the steps from them to a space. */
#ifndef KH_GRAPH_MATCH_SPACE_CANDIDATES_H
#define KH_GRAPH_MATCH_SPACE_CANDIDATES_H

#include "graph/match/space.h"
#include "graph/match/space/ranking.h"
#include "graph/sweep.h"

/* Some ranks, and the roles of the class that draws its members from them. */
typedef struct kh_cast {
    kh_range ranks;
    uint64_t roles;
} kh_cast;

typedef struct kh_candidates {
    const kh_ranking *ranking;
    const kh_pattern *pattern;
    uint64_t *roles_of; /* by rank: those that it could play */

    uint32_t class_count; /* 1 unless the ranking is by label */
    uint8_t class_of[KH_MAX_QUERY];
    kh_cast classes[KH_MAX_QUERY];

    /* The classes in order, cut up for threads in a way that does not depend on them. */
    const kh_cast *parts;
    uint32_t part_count;
    uint64_t work; /* their ranks and links */
} kh_candidates;

static inline uint32_t kh_class_of_roles(const kh_candidates *candidates, uint64_t roles) {
    return candidates->class_of[kh_lowest_bit(roles)];
}

static inline kinhop_status kh_share_candidates(kinhop_context *context,
                                                const kh_candidates *candidates, kh_part_work *work,
                                                void *shared) {
    return kh_share_parts(context, candidates->part_count, candidates->work, work, shared);
}

/* Filters and refines, in `pool`. For a ranking by label, every role must have one. */
kinhop_status kh_find_candidates(kinhop_context *context, kh_pool *pool, const kh_ranking *ranking,
                                 const kh_pattern *pattern, kh_candidates *candidates);

/* Takes roles away until each candidate has the neighbours that its roles need. */
kinhop_status kh_refine_candidates(kinhop_context *context, kh_pool *pool,
                                   kh_candidates *candidates);

/* Those of some roles whose label and loops a rank has. */
uint64_t kh_roles_that_fit(const kh_candidates *candidates, uint32_t rank, uint64_t roles);

/* Lays a space out in `pool`, with ids in the order of the ranks. `with_neighbours` is for a single
 * class, and makes the first relation that of KH_ANY_BOND, whether or not the pattern has it. */
kinhop_status kh_lay_out_space(kinhop_context *context, kh_pool *pool,
                               const kh_candidates *candidates, bool with_neighbours,
                               kh_space *space);

#endif
