/* Turns edges into a graph's rows, on the device that is expected to use them. */
#include "gpu/array.h"
#include "graph/graph.h"

#include <inttypes.h>

/* The graph stays where it is built, so the choice counts a typical job too: PageRank. The
 * times are those of one Xeon thread and of an H100, on R-MAT graphs. */
#define CPU_SECONDS_AN_ARC 55e-9
#define GPU_SECONDS_AN_ARC 1.3e-9
#define GPU_SECONDS_AT_LEAST 5e-3

static kh_job_cost cost_of_graph(uint64_t arc_count, uint32_t vertex_count, bool weighted) {
    return (kh_job_cost){
        .cpu_seconds = CPU_SECONDS_AN_ARC * (double)arc_count,
        .gpu_seconds = GPU_SECONDS_AN_ARC * (double)arc_count + GPU_SECONDS_AT_LEAST,
        .gpu_bytes = (weighted ? 48 : 24) * arc_count + 48 * (uint64_t)vertex_count};
}

void kh_graph_anticipate(kinhop_context *context, uint64_t edge_count) {
    kh_job_cost cost = cost_of_graph(edge_count, 0, false);
    kh_anticipate_job(context, &cost);
}

/* Stores the weights in 32 bits if that changes none of them. */
static kinhop_status narrow_weights(kinhop_context *context, kinhop_graph *graph) {
    kh_rows *rows = &graph->rows;
    kinhop_location location = kh_graph_location(graph);
    kh_profile profile;
    KH_TRY(kh_profile_vector(context, rows->weights, rows->weight_type, rows->arc_count, location,
                             &profile));
    bool whole = rows->weight_type == KINHOP_INT64;
    if (whole ? profile.min < INT32_MIN || profile.max > INT32_MAX : profile.needs_float64)
        return KINHOP_OK;

    kinhop_array wide = kinhop_vector(rows->weights, rows->weight_type, rows->arc_count, location);
    rows->weight_type = whole ? KINHOP_INT32 : KINHOP_FLOAT32;
    KH_TRY(kh_import_vector(context, &graph->memory, &wide, "weights", rows->weight_type, location,
                            &rows->weights));
    kh_free(&graph->memory, wide.data);
    return KINHOP_OK;
}

/* Edges that are on the GPU are a single run. */
static kinhop_status sort_on_cpu(kinhop_context *context, kh_pool *scratch, const kh_edges *edges,
                                 kinhop_graph *graph) {
    if (edges->location == KINHOP_HOST)
        return kh_sort_rows_cpu(context, scratch, edges, &graph->memory, &graph->rows);
    const kh_edge_run *run = edges->runs;
    const void *columns[] = {run->sources, run->targets, run->weights};
    size_t sizes[] = {sizeof *run->sources, sizeof *run->targets, kh_type_size(edges->weight_type)};
    for (size_t i = 0; i < KH_COUNT_OF(columns); i++)
        if (sizes[i] > 0)
            KH_TRY(kh_duplicate(context, scratch, columns[i], KINHOP_GPU, run->count * sizes[i],
                                KINHOP_HOST, &columns[i]));
    kh_edge_run copied_run = {columns[0], columns[1], columns[2], run->count};
    kh_edges copied = *edges;
    copied.runs = &copied_run;
    copied.location = KINHOP_HOST;
    return kh_sort_rows_cpu(context, scratch, &copied, &graph->memory, &graph->rows);
}

kinhop_status kh_check_edge_count(kinhop_context *context, uint64_t edge_count, bool directed) {
    uint64_t limit = directed ? KH_MAX_ARCS : KH_MAX_ARCS / 2;
    if (edge_count >= limit)
        return KH_FAIL(context, KINHOP_TOO_LARGE,
                       "The graph has %" PRIu64 " edges, and the limit is %" PRIu64 ".", edge_count,
                       limit - 1);
    return KINHOP_OK;
}

kinhop_status kh_graph_set_edges(kinhop_context *context, kh_pool *scratch, const kh_edges *edges,
                                 kinhop_graph *graph) {
    graph->edge_count = kh_edges_count(edges);
    graph->directed = edges->directed;
    KH_TRY(kh_check_edge_count(context, graph->edge_count, edges->directed));

    bool weighted = edges->weight_type != KINHOP_NO_TYPE;
    kh_job_cost cost =
        cost_of_graph(graph->edge_count * (edges->directed ? 1 : 2), edges->vertex_count, weighted);
    cost.input_on_gpu = edges->location == KINHOP_GPU;
    kinhop_location location = KINHOP_HOST;
    KH_TRY(kh_choose_location(context, &cost, &location));

    kh_begin_phase(context, "sort", location);
    KH_TRY(kh_progress(context, 0, 0));
    if (location == KINHOP_GPU) {
        graph->home = context->options.gpu;
        KH_TRY(KH_ON_GPU(kh_sort_rows_gpu(context, scratch, edges, &graph->memory, &graph->rows)));
    } else {
        KH_TRY(sort_on_cpu(context, scratch, edges, graph));
    }
    if (weighted)
        KH_TRY(narrow_weights(context, graph));
    return kh_wait(context, location);
}
