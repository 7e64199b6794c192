/* PageRank on the GPU. The links are laid out once, as slices or as segments (gpu/), whichever
 * suits the graph. Steps are then queued in bursts, and the host only looks in between, for
 * progress. */
#include "graph/pagerank/pagerank.h"

#include "graph/pagerank/gpu/layout.cuh"

enum {
    MIN_BURST = 4, /* a look costs 12 us, and a step that is not needed 5 */
    MAX_BURST = 32 /* keeps cancelling prompt */
};

/* Fills `step.next` with the start, and `jump` if there is one, in the layout's order. */
template <typename Real>
static __global__ void start_ranks(kh_layout links, kh_pagerank_job job, kh_step<Real> step,
                                   Real *jump) {
    bool uniform = !job.start && !jump; /* then the order does not matter */
    kh_totals totals = {0, 0};
    KH_FOR_EACH (vertex, step.vertex_count) {
        uint64_t position = links.positions && !uniform ? links.positions[vertex] : vertex;
        uint32_t degree = links.degrees[position];
        double rank = job.start ? job.start[vertex] : 1.0 / step.vertex_count;
        step.next[position] = (Real)(rank / max(degree, 1u));
        totals.linked += degree > 0 ? rank : 0;
        if (jump)
            jump[position] = (Real)job.jump[vertex];
    }
    if (kh_sum_over_grid(step, totals))
        kh_control_begin(step.control, totals.linked);
}

template <typename Real>
static __global__ void restore_ranks(kh_layout links, uint32_t vertex_count, const Real *divided,
                                     Real *ranks, kh_control *control) {
    unsigned long long cut = 0;
    KH_FOR_EACH (vertex, vertex_count) {
        uint64_t position = kh_position_of(links, vertex);
        Real rank = divided[position] * (Real)max(links.degrees[position], 1u);
        ranks[vertex] = rank <= 0 ? 0 : rank;
        cut += kh_units_below_zero(rank);
    }
    if (cut > 0)
        atomicAdd(&control->cut, cut);
}

template <typename Real>
static __global__ void rescale_ranks(const kh_control *control, uint32_t vertex_count,
                                     Real *ranks) {
    double scale = kh_scale_after_cut((double)control->cut);
    if (scale == 1)
        return;
    KH_FOR_EACH (vertex, vertex_count)
        ranks[vertex] = (Real)(scale * ranks[vertex]);
}

template <typename Real>
static kinhop_status iterate(kinhop_context *context, kh_pool *scratch, const kh_layout *links,
                             const kh_pagerank_job *job, kh_control *control) {
    uint32_t vertex_count = job->graph->rows.vertex_count;
    kh_grid grid = kh_grid_for(context, vertex_count);
    kh_workspace<Real> space = {};
    KH_TRY(kh_make_workspace(context, scratch, links, vertex_count, job->jump, &space));
    space.step.next = space.vectors[0];
    KH_TRY(kh_upload(context, space.step.control, control));
    KH_TRY(kh_launch(context, start_ranks<Real>, grid, *links, *job, space.step, space.jump));
    while (control->outcome == KH_RUNNING) {
        uint32_t expected = kh_control_expected_steps(control);
        KH_TRY(kh_progress(context, control->steps, expected));
        uint64_t end = kh_max(expected, (uint64_t)control->steps + MIN_BURST);
        end = kh_min(kh_min(end, (uint64_t)control->steps + MAX_BURST), control->limit);
        for (uint32_t steps = control->steps; steps < end; steps++)
            KH_TRY(kh_queue_step(context, links, &space, steps));
        KH_TRY(kh_download(context, control, space.step.control));
    }
    if (control->outcome == KH_EXHAUSTED)
        return KINHOP_OK;
    KH_TRY(kh_launch(context, restore_ranks<Real>, grid, *links, vertex_count,
                     space.vectors[control->steps % 2], (Real *)job->ranks, space.step.control));
    if (!kh_may_need_scaling(control))
        return KINHOP_OK;
    return kh_launch(context, rescale_ranks<Real>, grid, space.step.control, vertex_count,
                     (Real *)job->ranks);
}

kinhop_status kh_pagerank_gpu(kinhop_context *context, kh_pool *scratch, const kh_pagerank_job *job,
                              kh_control *control) {
    const kh_layout *links = NULL;
    KH_TRY(kh_find_layout(context, job->graph, job->weighted, &links));
    kh_begin_phase(context, "rank", KINHOP_GPU);
    if (job->precision == KINHOP_FLOAT32)
        return iterate<float>(context, scratch, links, job, control);
    return iterate<double>(context, scratch, links, job, control);
}
