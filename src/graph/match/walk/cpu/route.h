/* What the CPU's workers derive from a plan, once for all of them. */
#ifndef KH_GRAPH_MATCH_WALK_CPU_ROUTE_H
#define KH_GRAPH_MATCH_WALK_CPU_ROUTE_H

#include "graph/match/walk/blame.h"

/* How the last level takes a tally for many images at once. Most of its choice is the same for them
 * all; that part is the tally's anchor. */
typedef enum kh_leaf_kind {
    KH_LEAF_PREVIOUS,    /* a previous tally, less the image */
    KH_LEAF_WHOLE_ROW,   /* the image's row, less the earlier images */
    KH_LEAF_INSIDE_ROW,  /* the anchor's members in the image's row */
    KH_LEAF_OUTSIDE_ROW, /* and those that it lacks */
    KH_LEAF_ANCHOR,      /* no row, but the image bounds the anchor */
    KH_LEAF_OTHER        /* one image at a time */
} kh_leaf_kind;

typedef struct kh_leaf_tally {
    kh_leaf_kind kind;
    kh_choice still; /* the choice, without all that the last level has to do with it */
    uint32_t rows;   /* the first of the relation in which the image has its row */
    bool below_image;
    bool distinct_from_image;
    uint64_t reads; /* the levels that the anchor depends on */
} kh_leaf_tally;

typedef struct kh_route {
    const kh_ground *ground;
    const kh_plan *plan;
    uint32_t last;               /* level */
    const kh_leaf_tally *leaves; /* for its tallies */
    uint32_t leaf_count;
    kh_plan_reads reads;
} kh_route;

kinhop_status kh_make_route(kinhop_context *context, kh_pool *pool, const kh_space *space,
                            const kh_plan *plan, kh_route *route);

#endif
