/* Strong components on the CPU: threads take what they can, and Tarjan's method the rest. */
#include "graph/components/cpu/strong.h"

enum {
    SEARCHED_ARCS = 1 << 15 /* a walk through fewer is over before a search has been set up */
};

static kinhop_status close_all(kh_strong *strong, kh_pool *scratch, const kinhop_graph *graph) {
    kh_sweeper *sweeper = strong->sweeper;
    strong->open = KH_NEW(sweeper->context, scratch, uint64_t, kh_words_for(sweeper->count));
    if (!strong->open)
        return KINHOP_NO_MEMORY;
    bool large = strong->rows.arc_count >= SEARCHED_ARCS;
    bool closed = false;
    if (large)
        KH_TRY(kh_close_by_ranges(strong, &closed));
    if (closed)
        return KINHOP_OK;
    kh_sweep(sweeper, kh_open_all, strong);
    KH_TRY(sweeper->status);
    if (large)
        KH_TRY(kh_close_giant(strong, scratch, graph));
    return kh_walk(strong, scratch, strong->open, NULL);
}

static uint64_t count_components(void *labels, kh_range vertices) {
    uint32_t count = 0;
    for (uint64_t vertex = vertices.begin; vertex < vertices.end; vertex++)
        count += ((const uint32_t *)labels)[vertex] == (uint32_t)vertex;
    return count;
}

kinhop_status kh_strong_components_cpu(kinhop_context *context, kh_pool *scratch,
                                       kh_components *job) {
    kh_sweeper sweeper = kh_sweeper_for(context, &job->rows);
    kh_strong strong = {.sweeper = &sweeper, .rows = job->rows, .labels = job->labels};
    KH_TRY(job->method == KINHOP_COMPONENTS_FB ? kh_forward_backward(&strong, scratch, job->graph)
                                               : close_all(&strong, scratch, job->graph));
    job->count = (uint32_t)kh_sweep(&sweeper, count_components, job->labels);
    return sweeper.status;
}
