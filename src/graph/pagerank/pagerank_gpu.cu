/* PageRank on the GPU. The links are laid out once, as slices or as segments (gpu/), whichever
 * suits the graph. Steps are then queued in bursts, and the host only looks in between, for
 * progress. */
#include "graph/pagerank/pagerank.h"

#include "graph/pagerank/gpu/segments.cuh"
#include "graph/pagerank/gpu/slices.cuh"

enum {
    MIN_BURST = 4, /* a look costs 12 us, and a step that is not needed 5 */
    MAX_BURST = 32 /* keeps cancelling prompt */
};

struct layout {
    kh_slices slices; /* used if it has any */
    kh_segments segments;
    uint32_t *positions; /* each vertex's number in the layout, or NULL if it is its own */
    uint32_t *degrees;   /* by position */
};

template <bool weighted>
static kinhop_status build_layout(kinhop_context *context, const kinhop_graph *graph,
                                  kh_pool *scratch, kh_pool *home, void *form) {
    layout *built = (layout *)form;
    const kh_rows *rows = NULL;
    kh_links links;
    kh_begin_phase(context, "prepare", KINHOP_GPU);
    KH_TRY(kh_graph_rows(context, graph, KINHOP_GPU, &rows));
    KH_TRY(kh_find_links(context, scratch, rows, weighted, &links));
    bool sliced = false;
    KH_TRY(kh_suits_slices(context, scratch, &links, &sliced));
    if (!sliced)
        return kh_build_segments(context, scratch, &links, home, &built->segments,
                                 &built->positions, &built->degrees);
    built->degrees = links.degrees;
    kh_move(scratch, home, links.degrees);
    return kh_build_slices(context, scratch, &links, home, &built->slices);
}

static const kh_form_kind layout_kinds[] = {{sizeof(layout), KINHOP_GPU, build_layout<false>},
                                            {sizeof(layout), KINHOP_GPU, build_layout<true>}};

bool kh_pagerank_gpu_is_prepared(kinhop_context *context, const kinhop_graph *graph,
                                 bool weighted) {
    return kh_graph_has_form(context, graph, &layout_kinds[weighted]);
}

/* Fills `step.next` with the start, and `jump` if there is one, in the layout's order. */
template <typename Real>
static __global__ void start_ranks(layout links, kh_pagerank_job job, kh_step<Real> step,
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
static __global__ void restore_ranks(layout links, uint32_t vertex_count, const Real *divided,
                                     Real *ranks) {
    KH_FOR_EACH (vertex, vertex_count) {
        uint64_t position = links.positions ? links.positions[vertex] : vertex;
        ranks[vertex] = divided[position] * (Real)max(links.degrees[position], 1u);
    }
}

template <typename Real>
struct workspace {
    kh_step<Real> step;
    Real *vectors[2]; /* step k writes number k % 2 */
    Real *jump;
};

/* Returns the bytes that it takes. */
template <typename Real>
static size_t divide_workspace(char *block, const layout *links, const kh_pagerank_job *job,
                               uint64_t most_blocks, workspace<Real> *space) {
    kh_carver carver = {block, 0};
    kh_step<Real> *step = &space->step;
    step->vertex_count = job->graph->rows.vertex_count;
    step->control = kh_carve<kh_control>(&carver, 1);
    step->arrivals = kh_carve<unsigned>(&carver, 1);
    step->block_totals = kh_carve<kh_totals>(&carver, most_blocks);
    step->partials = kh_carve<Real>(&carver, links->segments.partial_count);
    for (Real *&vector : space->vectors)
        vector = kh_carve<Real>(&carver, step->vertex_count);
    step->jump = space->jump = job->jump ? kh_carve<Real>(&carver, step->vertex_count) : NULL;
    return carver.used;
}

template <typename Real>
static kinhop_status queue_step(kinhop_context *context, const layout *links,
                                const workspace<Real> *space, uint32_t steps_before) {
    kh_step<Real> step = space->step;
    step.current = space->vectors[steps_before % 2];
    step.next = space->vectors[1 - steps_before % 2];
    if (links->slices.count > 0)
        return kh_step_slices(context, &links->slices, step);
    return kh_step_segments(context, &links->segments, links->degrees, step);
}

template <typename Real>
static kinhop_status iterate(kinhop_context *context, kh_pool *scratch, const layout *links,
                             const kh_pagerank_job *job, kh_control *control) {
    uint32_t vertex_count = job->graph->rows.vertex_count;
    kh_grid grid = kh_grid_for(context, vertex_count);
    uint64_t most_blocks = kh_max(grid.blocks, links->segments.band_count);
    workspace<Real> space = {};
    char *block = NULL;
    KH_TRY(kh_gpu_new(context, scratch, divide_workspace(NULL, links, job, most_blocks, &space),
                      &block));
    divide_workspace(block, links, job, most_blocks, &space);

    space.step.next = space.vectors[0];
    KH_TRY(kh_upload(context, space.step.control, control));
    KH_TRY(kh_gpu_zero(context, space.step.arrivals, 1));
    KH_TRY(kh_launch(context, start_ranks<Real>, grid, *links, *job, space.step, space.jump));
    while (control->outcome == KH_RUNNING) {
        uint32_t expected = kh_control_expected_steps(control);
        KH_TRY(kh_progress(context, control->steps, expected));
        uint64_t end = kh_max(expected, (uint64_t)control->steps + MIN_BURST);
        end = kh_min(kh_min(end, (uint64_t)control->steps + MAX_BURST), control->limit);
        for (uint32_t steps = control->steps; steps < end; steps++)
            KH_TRY(queue_step(context, links, &space, steps));
        KH_TRY(kh_download(context, control, space.step.control));
    }
    if (control->outcome == KH_EXHAUSTED)
        return KINHOP_OK;
    return kh_launch(context, restore_ranks<Real>, grid, *links, vertex_count,
                     space.vectors[control->steps % 2], (Real *)job->ranks);
}

kinhop_status kh_pagerank_gpu(kinhop_context *context, kh_pool *scratch, const kh_pagerank_job *job,
                              kh_control *control) {
    const void *form = NULL;
    KH_TRY(kh_graph_form(context, job->graph, &layout_kinds[job->weighted], &form));
    kh_begin_phase(context, "rank", KINHOP_GPU);
    if (job->precision == KINHOP_FLOAT32)
        return iterate<float>(context, scratch, (const layout *)form, job, control);
    return iterate<double>(context, scratch, (const layout *)form, job, control);
}
