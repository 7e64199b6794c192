/* Turns edges into a graph's rows, on the device that is expected to use them. */
#include "core/threads.h"
#include "gpu/array.h"
#include "graph/labelling.h"

#include <inttypes.h>

/* The graph stays where it is built, so the choice counts the job too: PageRank, unless a reader
 * was told of one pass. The times are those of one Xeon thread and of an H100, on R-MAT graphs. */
#define CPU_SECONDS_AN_ARC 55e-9
#define CPU_SECONDS_AN_ARC_FOR_ONE_PASS 30e-9
#define CPU_SECONDS_AN_ARC_IN_ORDER 8e-9 /* likewise for one pass */
#define GPU_SECONDS_AN_ARC 1.3e-9
#define GPU_SECONDS_AT_LEAST 5e-3
enum {
    EDGES_THAT_SHOW_ORDER = 4096
};

static kh_job_cost cost_of_graph(const kinhop_context *context, uint64_t arc_count,
                                 bool is_in_order) {
    double seconds = !context->expects_one_pass ? CPU_SECONDS_AN_ARC
                     : is_in_order              ? CPU_SECONDS_AN_ARC_IN_ORDER
                                                : CPU_SECONDS_AN_ARC_FOR_ONE_PASS;
    return (kh_job_cost){.cpu_seconds = seconds * (double)arc_count,
                         .gpu_seconds =
                             GPU_SECONDS_AN_ARC * (double)arc_count + GPU_SECONDS_AT_LEAST};
}

/* The order is not known yet, and a start in vain costs more than a late one. */
void kh_graph_anticipate(kinhop_context *context, uint64_t edge_count) {
    kh_job_cost cost = cost_of_graph(context, edge_count, true);
    kh_anticipate_job(context, &cost);
}

static bool seems_in_order(const kh_edges *edges) {
    if (!edges->directed || edges->location != KINHOP_HOST || edges->run_count == 0)
        return false;
    const kh_edge_run *run = edges->runs;
    for (uint64_t edge = 1; edge < kh_min(run->count, EDGES_THAT_SHOW_ORDER); edge++)
        if (run->sources[edge] < run->sources[edge - 1])
            return false;
    return true;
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

static kinhop_status sort_edges(kinhop_context *context, kh_pool *scratch, const kh_edges *edges,
                                kinhop_graph *graph) {
    graph->edge_count = kh_edges_count(edges);
    graph->directed = edges->directed;
    KH_TRY(kh_check_edge_count(context, graph->edge_count, edges->directed));

    bool weighted = edges->weight_type != KINHOP_NO_TYPE;
    uint64_t arc_count = graph->edge_count * (edges->directed ? 1 : 2);
    kh_job_cost cost = cost_of_graph(context, arc_count, seems_in_order(edges));
    cost.gpu_bytes = (weighted ? 48 : 24) * arc_count + 48 * (uint64_t)edges->vertex_count;
    cost.input_on_gpu = edges->location == KINHOP_GPU;
    kinhop_location location = KINHOP_HOST;
    KH_TRY(kh_choose_location(context, &cost, &location));

    kh_begin_phase(context, "sort", location);
    KH_TRY(kh_progress(context, 0, 0));
    if (location == KINHOP_HOST)
        return sort_on_cpu(context, scratch, edges, graph);
    graph->home = context->options.gpu;
    return KH_ON_GPU(kh_sort_rows_gpu(context, scratch, edges, &graph->memory, &graph->rows));
}

static kinhop_status finish_rows(kinhop_context *context, kinhop_graph *graph) {
    if (graph->rows.weight_type != KINHOP_NO_TYPE)
        KH_TRY(narrow_weights(context, graph));
    return kh_wait(context, kh_graph_location(graph));
}

kinhop_status kh_graph_set_edges(kinhop_context *context, kh_pool *scratch, const kh_edges *edges,
                                 kinhop_graph *graph) {
    KH_TRY(sort_edges(context, scratch, edges, graph));
    return finish_rows(context, graph);
}

/* ---- Edges with labels ----
 *
 * The sorts carry one word with each arc. Here that is the edge's number, by which its label and
 * its weight are fetched afterwards, so the sorts need know nothing of labels. */

/* The weights' bits, in one array on the host. */
static kinhop_status join_weights(kinhop_context *context, kh_pool *scratch, const kh_edges *edges,
                                  uint64_t **joined) {
    uint64_t *next = *joined = KH_NEW(context, scratch, uint64_t, kh_edges_count(edges));
    if (!next)
        return KINHOP_NO_MEMORY;
    for (const kh_edge_run *run = edges->runs; run < edges->runs + edges->run_count; run++) {
        KH_TRY(kh_copy(context, next, KINHOP_HOST, run->weights, edges->location,
                       run->count * sizeof *next));
        next += run->count;
    }
    for (size_t run = 0; run < edges->run_count; run++)
        kh_free(scratch, edges->runs[run].weights);
    return KINHOP_OK;
}

/* A host block of `pool` stays, or is replaced by one on the GPU. */
static kinhop_status send_words(kinhop_context *context, kh_pool *pool, const uint64_t *words,
                                uint64_t count, kinhop_location location, const void **sent) {
    *sent = words;
    if (location == KINHOP_HOST)
        return KINHOP_OK;
    KH_TRY(kh_duplicate(context, pool, words, KINHOP_HOST, count * sizeof *words, location, sent));
    kh_free(pool, words);
    return KINHOP_OK;
}

static kinhop_status sort_numbered(kinhop_context *context, kh_pool *scratch, const kh_edges *edges,
                                   kinhop_graph *graph) {
    uint64_t count = kh_edges_count(edges);
    uint64_t *numbers = KH_NEW(context, scratch, uint64_t, count);
    kh_edge_run *runs = KH_NEW(context, scratch, kh_edge_run, edges->run_count);
    if (!numbers || !runs)
        return KINHOP_NO_MEMORY;
#pragma omp parallel for num_threads(context->threads) if (count > KH_THREAD_ITEMS)
    for (uint64_t edge = 0; edge < count; edge++)
        numbers[edge] = edge;
    const void *next = NULL;
    KH_TRY(send_words(context, scratch, numbers, count, edges->location, &next));
    for (size_t run = 0; run < edges->run_count; run++) {
        runs[run] = edges->runs[run];
        runs[run].weights = runs[run].count > 0 ? next : NULL;
        next = (const uint64_t *)next + runs[run].count;
    }
    kh_edges numbered = *edges;
    numbered.runs = runs;
    numbered.weight_type = KINHOP_INT64;
    return sort_edges(context, scratch, &numbered, graph);
}

/* Takes the sorted numbers out of the rows, as a host block of the graph's. */
static kinhop_status take_numbers(kinhop_context *context, kinhop_graph *graph,
                                  uint64_t **numbers) {
    const void *taken = graph->rows.weights;
    if (kh_graph_location(graph) == KINHOP_GPU) {
        KH_TRY(kh_duplicate(context, &graph->memory, graph->rows.weights, KINHOP_GPU,
                            graph->rows.arc_count * sizeof **numbers, KINHOP_HOST, &taken));
        kh_free(&graph->memory, graph->rows.weights);
    }
    graph->rows = kh_without_weights(graph->rows);
    *numbers = (uint64_t *)taken;
    return KINHOP_OK;
}

kinhop_status kh_graph_set_labelled_edges(kinhop_context *context, kh_pool *scratch,
                                          const kh_edges *edges, kinhop_graph *graph) {
    const uint32_t *edge_labels = graph->arc_labels.of;
    if (!edge_labels)
        return kh_graph_set_edges(context, scratch, edges, graph);
    uint64_t *weights = NULL;
    uint64_t *words = NULL; /* each arc's edge, and then its weight */
    if (edges->weight_type != KINHOP_NO_TYPE)
        KH_TRY(join_weights(context, scratch, edges, &weights));
    KH_TRY(sort_numbered(context, scratch, edges, graph));
    KH_TRY(take_numbers(context, graph, &words));

    uint64_t count = graph->rows.arc_count;
    uint32_t *labels = KH_NEW(context, &graph->memory, uint32_t, count);
    if (!labels)
        return KINHOP_NO_MEMORY;
#pragma omp parallel for num_threads(context->threads) if (count > KH_THREAD_ITEMS)
    for (uint64_t arc = 0; arc < count; arc++) {
        labels[arc] = edge_labels[words[arc]];
        if (weights)
            words[arc] = weights[words[arc]];
    }
    graph->arc_labels.of = labels;
    kh_free(&graph->memory, edge_labels);
    if (weights) {
        kh_free(scratch, weights);
        graph->rows.weight_type = edges->weight_type;
        KH_TRY(send_words(context, &graph->memory, words, count, kh_graph_location(graph),
                          &graph->rows.weights));
    } else {
        kh_free(&graph->memory, words);
    }
    return finish_rows(context, graph);
}
