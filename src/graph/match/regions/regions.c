/* Matching by regions: cut out what lies within the pattern's radius of the vertices that could
 * play its centre, and run VF2 there. A match is found in the batch that has its centre's image. */
#include "graph/match/regions/cutter.h"
#include "graph/match/regions/vf2.h"
#include "graph/match/walk/rounds.h"

typedef struct regions_state {
    kh_region_cutter cutter;
    kh_vf2 vf2;
    kh_space region;
} regions_state;

static kinhop_status search_batch(kinhop_context *context, kh_pool *pool, kh_match_job *job,
                                  regions_state *state, uint32_t batch) {
    KH_TRY(kh_cut_region(context, pool, &state->cutter, batch, &state->region));
    if (state->region.empty)
        return KINHOP_OK;
    kh_plan plan = kh_plan_vf2(&state->vf2, &state->region);
    kh_begin_phase(context, "search", job->location);
    return kh_walk_plan(context, job, &state->region, &plan);
}

static kinhop_status search_batches(kinhop_context *context, kh_pool *scratch, kh_match_job *job,
                                    regions_state *state) {
    kh_region_cutter *cutter = &state->cutter;
    KH_TRY(kh_open_cutter(context, scratch, job->graph, job->pattern, cutter));
    if (cutter->whole.empty)
        return KINHOP_OK;
    kh_order_vf2(job->pattern, &cutter->whole, cutter->centre.vertex, &state->vf2);
    for (uint32_t batch = 0; batch < cutter->batch_count && kh_sink_appetite(job->sink) > 0;
         batch++) {
        kh_pool pool = {0};
        kinhop_status status = search_batch(context, &pool, job, state, batch);
        kh_pool_release(&pool);
        KH_TRY(status);
        KH_TRY(kh_sink_poll(context, job->sink));
    }
    return KINHOP_OK;
}

kinhop_status kh_match_by_regions(kinhop_context *context, kh_pool *scratch, kh_match_job *job) {
    regions_state *state = KH_NEW_ZEROED(context, scratch, regions_state, 1);
    if (!state)
        return KINHOP_NO_MEMORY;
    kinhop_status status = search_batches(context, scratch, job, state);
    kinhop_graph_free(state->cutter.graph);
    return status;
}
