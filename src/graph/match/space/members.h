/* The first half of laying a space out: the classes' members, and which could play each role. */
#ifndef KH_GRAPH_MATCH_SPACE_MEMBERS_H
#define KH_GRAPH_MATCH_SPACE_MEMBERS_H

#include "graph/match/space/candidates.h"

typedef struct kh_members {
    uint32_t *ids;   /* by rank, within the classes' ranges; KINHOP_NONE for no member */
    uint32_t *ranks; /* of all the members, class after class */
    uint32_t class_starts[KH_MAX_QUERY]; /* places in `ranks` */
    uint32_t *part_starts;               /* likewise, and then the end */

    /* The different sets of candidates, which are to be the ground's first rows. */
    uint32_t bitmap_count;
    const uint64_t *bitmaps[KH_MAX_QUERY];
    uint32_t bitmap_words[KH_MAX_QUERY];
} kh_members;

/* Sets the space's classes, in `pool`, and its roles; or else `empty`. */
kinhop_status kh_number_members(kinhop_context *context, kh_pool *scratch, kh_pool *pool,
                                const kh_candidates *candidates, kh_members *members,
                                kh_space *space);

#endif
