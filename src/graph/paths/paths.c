/* The front end of a search from some sources: checks the arguments, picks the device, and hands
 * the lengths over as distances and parents. */
#include "gpu/array.h"
#include "graph/paths/setup.h"

/* For choosing the device: one Xeon thread's and an H100's times. Depth, which is not known yet,
 * costs both. */
#define CPU_SECONDS_AN_ARC 12e-9
#define GPU_SECONDS_AN_ARC 0.05e-9
#define GPU_SECONDS_AT_LEAST 2e-3
/* Counting hops skips most arcs of a shallow graph. */
#define SHARE_READ_FOR_HOPS 0.2

typedef struct path_call {
    const kinhop_graph *graph;
    bool weighted;
    const kinhop_array *sources;
    kinhop_path_options options;
    const kinhop_array *distances;
    const kinhop_array *parents;
} path_call;

void kinhop_path_options_init(kinhop_path_options *options, size_t size) {
    kinhop_path_options defaults = {
        .target = KINHOP_NONE, .cutoff = INFINITY, .whole_cutoff = INT64_MAX};
    kh_export_struct(options, size, &defaults, sizeof defaults);
}

static kinhop_status check_options(kinhop_context *context, const path_call *call) {
    const kinhop_path_options *options = &call->options;
    uint32_t count = call->graph->rows.vertex_count;
    if ((unsigned)options->method > KINHOP_PATHS_BELLMAN_FORD)
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT, "There is no method %d for shortest paths.",
                       options->method);
    if (options->target != KINHOP_NONE && options->target >= count)
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT,
                       "The target %u is not a vertex: the graph has %u, numbered from 0.",
                       options->target, count);
    return kh_check_path_options(context, options->cutoff, options->cycle);
}

static kinhop_status check_arrays(kinhop_context *context, const path_call *call) {
    const kh_rows *rows = &call->graph->rows;
    KH_TRY(kh_check_vector(context, call->sources, "sources", KH_ANY_LENGTH));
    if (call->sources->rows == 0)
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT, "A search needs at least one source.");
    KH_TRY(kh_check_vector(context, call->distances, "distances", rows->vertex_count));
    KH_TRY(kh_check_distance_type(context, call->distances->type,
                                  call->weighted && kh_type_is_float(rows->weight_type),
                                  "distances"));
    if (!call->parents)
        return KINHOP_OK;
    KH_TRY(kh_check_vector(context, call->parents, "parents", rows->vertex_count));
    if (call->parents->type != KINHOP_UINT32)
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT, "The parents must be uint32.");
    return KINHOP_OK;
}

static kinhop_status choose_location(kinhop_context *context, const path_call *call,
                                     kinhop_location *location) {
    const kinhop_graph *graph = call->graph;
    uint64_t vertices = graph->rows.vertex_count;
    uint64_t arcs = graph->rows.arc_count;
    bool hops = !call->weighted || !graph->rows.weights;
    double work = (double)vertices + (double)arcs * (hops ? SHARE_READ_FOR_HOPS : 1);
    kh_job_cost cost = {.cpu_seconds = CPU_SECONDS_AN_ARC * work,
                        .gpu_seconds = GPU_SECONDS_AN_ARC * work + GPU_SECONDS_AT_LEAST,
                        .input_on_gpu =
                            graph->home != KH_ON_HOST || call->distances->location == KINHOP_GPU};
    /* Asking what is free takes longer than a search, and room for a graph's sort is room enough.
     */
    if (!kh_graph_has_rows(context, graph, KINHOP_GPU)) {
        uint64_t bytes = 8 * vertices + (4 + kh_type_size(graph->rows.weight_type)) * arcs;
        cost.gpu_seconds += KH_SECONDS_A_BYTE_COPIED * (double)bytes;
        cost.gpu_bytes = bytes + 52 * vertices + (hops && graph->directed ? 24 * arcs : 0);
    }
    return kh_choose_location(context, &cost, location);
}

static kinhop_status report_lengths(kinhop_context *context, const kh_search *search,
                                    kh_report *report) {
    if (search->location == KINHOP_GPU)
        return KH_ON_GPU(kh_report_gpu(context, search, report));
    kh_report_cpu(context, search, report);
    return KINHOP_OK;
}

static kinhop_status find_distances(kinhop_context *context, kh_pool *scratch,
                                    const kinhop_path_options *options, kh_search *search,
                                    kh_report *report, uint32_t *cycle_length) {
    kh_begin_phase(context, "search", search->location);
    KH_TRY(kh_progress(context, 0, 0));
    KH_TRY(kh_run_search(context, scratch, search, options->method, options->cycle, cycle_length));
    /* Negative weights may lead back within the cutoff from a length that overflowed. */
    if (search->negative && report->bound < KH_TOO_FAR) {
        kh_report uncut = *report;
        uncut.bound = KH_TOO_FAR;
        KH_TRY(report_lengths(context, search, &uncut));
        if (uncut.greatest == KH_TOO_FAR)
            return kh_refuse_distance(context, search->graph, uncut.farthest, KH_TOO_FAR,
                                      search->scale, report->type);
    }
    return report_lengths(context, search, report);
}

static kinhop_status refuse_misfit(kinhop_context *context, const kh_search *search,
                                   const kh_report *report) {
    int64_t wide = 0;
    size_t size = kh_length_size(search->scale);
    int32_t narrow = 0;
    KH_TRY(kh_copy(context, search->scale == KH_NARROW ? (void *)&narrow : &wide, KINHOP_HOST,
                   (const char *)search->lengths + report->misfit * size, search->location, size));
    return kh_refuse_distance(context, search->graph, report->misfit,
                              search->scale == KH_NARROW ? kh_widen_length(narrow) : wide,
                              search->scale, report->type);
}

static kinhop_status write_parents(kinhop_context *context, kh_pool *scratch,
                                   const kh_search *search, int64_t bound,
                                   const kinhop_array *array) {
    kh_begin_phase(context, "parents", search->location);
    uint32_t *parents =
        kh_room_for_vector(context, scratch, array, KINHOP_UINT32, search->location);
    if (!parents)
        return context->status;
    KH_TRY(search->location == KINHOP_GPU
               ? KH_ON_GPU(kh_find_parents_gpu(context, search, bound, parents))
               : kh_find_parents_cpu(context, scratch, search, bound, parents));
    return kh_export_vector(context, parents, KINHOP_UINT32, search->location, array, "parents");
}

static kinhop_status search_and_report(kinhop_context *context, kh_pool *scratch,
                                       const path_call *call, kh_search *search,
                                       kinhop_path_result *result) {
    const kinhop_path_options *options = &call->options;
    kh_report report = {
        .bound = kh_bound_for(options->cutoff, options->whole_cutoff, search->scale == KH_REAL),
        .distances = kh_room_for_vector(context, scratch, call->distances, call->distances->type,
                                        search->location),
        .type = call->distances->type};
    if (!report.distances)
        return context->status;
    if (!search->negative) {
        search->target = options->target;
        search->bound = report.bound > 0 ? report.bound : 0;
    }
    /* A narrow length that overflows could lie on either side of such a cutoff. */
    if (search->scale == KH_NARROW && search->rows.weights && report.bound >= KH_NARROW_TOO_FAR &&
        report.bound < KH_TOO_FAR)
        search->scale = KH_WHOLE;
    KH_TRY(find_distances(context, scratch, options, search, &report, &result->cycle_length));
    /* Few graphs need wide lengths, and which do is known only by trying. */
    if (search->scale == KH_NARROW && report.reached > 0 && report.greatest == KH_TOO_FAR) {
        kh_free(scratch, search->lengths);
        search->scale = KH_WHOLE;
        KH_TRY(find_distances(context, scratch, options, search, &report, &result->cycle_length));
    }
    if (report.misfit != KINHOP_NONE)
        return refuse_misfit(context, search, &report);

    result->reached = report.reached;
    result->farthest = report.farthest;
    KH_TRY(kh_export_vector(context, report.distances, report.type, search->location,
                            call->distances, "distances"));
    kh_free(scratch, report.distances);
    return call->parents ? write_parents(context, scratch, search, report.bound, call->parents)
                         : KINHOP_OK;
}

static kinhop_status check_and_search(kinhop_context *context, kh_pool *scratch, path_call *call,
                                      const kinhop_path_options *given,
                                      kinhop_path_result *result) {
    const kinhop_graph *graph = call->graph;
    if (!graph)
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT, "The graph is NULL.");
    kinhop_path_options_init(&call->options, sizeof call->options);
    KH_TRY(kh_import_options(context, &call->options, given));
    KH_TRY(check_options(context, call));
    KH_TRY(check_arrays(context, call));
    const uint32_t *sources = NULL;
    KH_TRY(kh_import_sources(context, scratch, graph, call->sources, &sources));

    kh_search search;
    KH_TRY(choose_location(context, call, &result->location));
    KH_TRY(kh_set_up_search(context, graph, call->weighted, result->location, &search));
    search.sources = sources;
    search.source_count = (uint32_t)call->sources->rows;
    return search_and_report(context, scratch, call, &search, result);
}

static kinhop_status find_paths(kinhop_context *context, path_call *call,
                                const kinhop_path_options *options, kinhop_path_result *result) {
    kh_enter(context);
    KH_TRY(kh_check_result(context, result));
    kh_pool scratch = {0};
    kinhop_path_result own = {.farthest = KINHOP_NONE};
    kinhop_status status = check_and_search(context, &scratch, call, options, &own);
    kh_pool_release(&scratch);
    if (result)
        kh_export_struct(result, result->size, &own, sizeof own);
    return kh_leave(context, status);
}

kinhop_status kinhop_sssp(kinhop_context *context, const kinhop_graph *graph,
                          const kinhop_array *sources, const kinhop_path_options *options,
                          const kinhop_array *distances, const kinhop_array *parents,
                          kinhop_path_result *result) {
    path_call call = {graph, true, sources, {0}, distances, parents};
    return find_paths(context, &call, options, result);
}

kinhop_status kinhop_bfs(kinhop_context *context, const kinhop_graph *graph,
                         const kinhop_array *sources, const kinhop_path_options *options,
                         const kinhop_array *distances, const kinhop_array *parents,
                         kinhop_path_result *result) {
    path_call call = {graph, false, sources, {0}, distances, parents};
    return find_paths(context, &call, options, result);
}
