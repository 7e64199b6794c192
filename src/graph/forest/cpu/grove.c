/* A spanning forest on the CPU: Boruvka's method, in stages that filter heavy edges early.
 *
 * A stage lists the best edges that still run between trees, about one for each vertex, and joins
 * the trees by them. Most of the remaining edges then lie within one giant tree and are never
 * listed; in an undirected graph they are not even read. */
#include "graph/forest/cpu/grove.h"

#include "graph/buckets.h"

#include <omp.h>

enum {
    PARTS_A_REPORT = 64 /* a part takes under a millisecond */
};

kinhop_status kh_share_parts(kinhop_context *context, uint64_t parts, uint64_t items,
                             kh_part_work *work, void *shared) {
    /* OpenMP ends the threads that a smaller team leaves out, so it is all or one. */
    bool worth_threads = kh_threads_for(context, items) > 1;
    kinhop_status status = KINHOP_OK;
    uint64_t next = 0;
#pragma omp parallel num_threads(context->threads) if (worth_threads)
    for (uint64_t done = 1;; done++) {
        uint64_t part = __atomic_fetch_add(&next, 1, __ATOMIC_RELAXED);
        if (part >= parts)
            break;
        work(shared, part);
        if (done % PARTS_A_REPORT == 0 && omp_get_thread_num() == 0)
            status = kh_progress(context, 0, 0);
        if (omp_get_thread_num() == 0 && status != KINHOP_OK)
            __atomic_store_n(&next, parts, __ATOMIC_RELAXED);
    }
    return status;
}

static kinhop_status run_stages(const kh_grove *grove) {
    kh_stage stage = {0};
    /* Doubling bounds the number of stages, wherever the best edges lie. */
    for (uint64_t budget = grove->rows.vertex_count; stage.limit != KH_NO_LIMIT; budget *= 2) {
        kh_links links = {0};
        KH_TRY(kh_progress(grove->context, 0, 0));
        KH_TRY(kh_plan_stage(grove, budget, &stage));
        KH_TRY(kh_draw_links(grove, &stage, &links));
        KH_TRY(kh_join_trees(grove, &links));
        kh_free(grove->scratch, links.trees);
        kh_free(grove->scratch, links.keys);
    }
    return KINHOP_OK;
}

kinhop_status kh_span_forest_cpu(kinhop_context *context, kh_pool *scratch, kh_forest *job) {
    uint64_t count = job->rows.vertex_count;
    bool wide = !kh_edges_fit_a_word(&job->order);
    kh_grove grove = {.context = context,
                      .scratch = scratch,
                      .rows = job->rows,
                      .order = job->order,
                      .directed = job->graph->directed,
                      .wide = wide,
                      .parents = KH_NEW(context, scratch, uint32_t, count),
                      .best = KH_NEW(context, scratch, uint64_t, count * kh_key_words(wide))};
    if (!grove.parents || !grove.best)
        return context->status;
    KH_TRY(kh_plant_trees(&grove));
    KH_TRY(run_stages(&grove));
    return kh_write_forest(&grove, job);
}
