/* The vertex of a pattern around whose images regions are cut. */
#ifndef KH_GRAPH_MATCH_REGIONS_CENTRE_H
#define KH_GRAPH_MATCH_REGIONS_CENTRE_H

#include "graph/match/space.h"

typedef struct kh_pattern_centre {
    uint32_t vertex;
    uint32_t radius; /* of its piece, ignoring direction */
    /* By distance from its image, up to one past the radius: the roles that could be played there.
     * Those of other pieces could be anywhere. */
    uint64_t roles_at[KH_MAX_QUERY + 1];
} kh_pattern_centre;

/* In the largest piece, a vertex of least eccentricity, and then of the fewest candidates for its
 * degree. */
kh_pattern_centre kh_find_centre(const kh_pattern *pattern, const kh_space *space);

#endif
