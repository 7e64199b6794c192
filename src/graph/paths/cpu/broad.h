/* The broad levels of a breadth-first search, whose frontier is the wave's marks.
 *
 * They look vertices up only in bitmaps, which fit a core's own cache where the lengths do not, and
 * write the lengths in order. To *pull*, each unreached vertex looks for one arc from the frontier,
 * and stops there. To *flood*, each thread marks the ends of some of the frontier's arcs on a sheet
 * of its own, with no atomics, and the sheets are then merged. */
#ifndef KH_GRAPH_PATHS_CPU_BROAD_H
#define KH_GRAPH_PATHS_CPU_BROAD_H

#include "graph/paths/cpu/inward.h"
#include "graph/paths/cpu/wave.h"

typedef struct kh_broad {
    kh_wave wave;
    kh_inward inward;
    int32_t level; /* of the frontier */

    uint64_t *closed; /* reached, or seen to have no arc that leads there */
    uint64_t *found;
    uint64_t *sheets;
} kh_broad;

/* Sets up all but `inward`, at level 0. */
kinhop_status kh_broad_create(kinhop_context *context, kh_pool *pool, kh_search *search,
                              kh_broad *run);

/* The rest is for the team's leader. */

/* Fills the bitmaps from the lengths, for the sweeps that follow. */
void kh_broad_begin(kh_broad *run);

/* Each goes on a level, and tallies its vertices. A pull, which needs the inward rows, also tallies
 * the arcs into those that are still unreached. */
kh_tally kh_broad_pull(kh_broad *run);
kh_tally kh_broad_flood(kh_broad *run);

/* The number of arcs out of the frontier. */
uint64_t kh_broad_weigh(kh_broad *run);

#endif
