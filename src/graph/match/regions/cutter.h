/* Cuts out the regions around the candidates of a pattern's centre, a batch of them at a time.
 *
 * A match uses only candidates, so distances are measured in the graph that those induce. A search
 * takes time in that whole graph, so there are only a few batches, however many centres. */
#ifndef KH_GRAPH_MATCH_REGIONS_CUTTER_H
#define KH_GRAPH_MATCH_REGIONS_CUTTER_H

#include "graph/match/regions/centre.h"
#include "graph/match/space/candidates.h"
#include "graph/paths/search.h"

typedef struct kh_region_cutter {
    kh_candidates candidates;
    kh_space whole; /* of all the candidates; if it is empty, so is the rest */
    kh_pattern_centre centre;
    uint32_t batch_count;

    /* These go by the ids of `whole`. */
    kinhop_graph *graph;
    kh_search search;
    uint32_t *ranks;
    uint32_t *centres;

    uint64_t *region_roles; /* by rank */
} kh_region_cutter;

/* The cutter must be zeroed. Whatever happens, its graph is for the caller to free. */
kinhop_status kh_open_cutter(kinhop_context *context, kh_pool *pool, const kinhop_graph *graph,
                             const kh_pattern *pattern, kh_region_cutter *cutter);

/* Lays out, in `pool`, the space in which each role is no farther from the batch's centres than it
 * is from the pattern's. Ids keep the order that they have in `whole`. */
kinhop_status kh_cut_region(kinhop_context *context, kh_pool *pool, const kh_region_cutter *cutter,
                            uint32_t batch, kh_space *region);

#endif
