/* A graph's edges and its summary, for the caller. Both are gathered on the CPU.
 *
 * An undirected edge is reported by the arc that leaves its smaller end. */
#include "gpu/array.h"
#include "graph/graph.h"

#include <string.h>

/* Rows are shared out in parts of equal arcs: a fixed number, so sums do not depend on threads. */
enum {
    PARTS = 256
};

static uint32_t first_row_of_part(const kh_rows *rows, uint64_t part) {
    if (part == PARTS)
        return rows->vertex_count;
    return (uint32_t)kh_first_at_least(rows->offsets, rows->vertex_count,
                                       rows->arc_count * part / PARTS);
}

static bool reports_edge(const kinhop_graph *graph, uint32_t source, uint32_t target) {
    return graph->directed || source <= target;
}

/* ---- Edges ---- */

typedef struct edge_columns {
    uint32_t *sources;
    uint32_t *targets;
    char *weights; /* in the rows' own type, or NULL */
} edge_columns;

/* Returns the number after the part's last edge; with NULL columns it only counts. */
static uint64_t list_part(const kinhop_graph *graph, const kh_rows *rows, uint64_t part,
                          uint64_t edge, const edge_columns *columns) {
    size_t size = kh_type_size(rows->weight_type);
    uint32_t end = first_row_of_part(rows, part + 1);
    for (uint32_t source = first_row_of_part(rows, part); source < end; source++) {
        for (uint64_t arc = rows->offsets[source]; arc < rows->offsets[source + 1]; arc++) {
            if (!reports_edge(graph, source, rows->targets[arc]))
                continue;
            if (columns) {
                columns->sources[edge] = source;
                columns->targets[edge] = rows->targets[arc];
            }
            if (columns && columns->weights)
                memcpy(columns->weights + edge * size, (const char *)rows->weights + arc * size,
                       size);
            edge++;
        }
    }
    return edge;
}

static void list_edges(kinhop_context *context, const kinhop_graph *graph, const kh_rows *rows,
                       const edge_columns *columns) {
    uint64_t firsts[PARTS + 1] = {0};
#pragma omp parallel for num_threads(context->threads) schedule(dynamic)
    for (uint64_t part = 0; part < PARTS; part++)
        firsts[part + 1] = list_part(graph, rows, part, 0, NULL);
    for (uint64_t part = 0; part < PARTS; part++)
        firsts[part + 1] += firsts[part];
#pragma omp parallel for num_threads(context->threads) schedule(dynamic)
    for (uint64_t part = 0; part < PARTS; part++)
        list_part(graph, rows, part, firsts[part], columns);
}

static kinhop_status export_edges(kinhop_context *context, kh_pool *scratch,
                                  const kinhop_graph *graph, const kinhop_array *const arrays[3]) {
    static const char *const names[] = {"sources", "targets", "weights"};
    if (!graph)
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT, "The graph is NULL.");
    for (int i = 0; i < 3; i++)
        if (arrays[i])
            KH_TRY(kh_check_vector(context, arrays[i], names[i], graph->edge_count));
    if (arrays[2])
        KH_TRY(kh_graph_require_weights(context, graph));

    const kh_rows *rows = NULL;
    KH_TRY(kh_graph_rows(context, graph, KINHOP_HOST, &rows));
    kinhop_type types[] = {KINHOP_UINT32, KINHOP_UINT32, rows->weight_type};
    void *values[3] = {0};
    for (int i = 0; i < (arrays[2] ? 3 : 2); i++) {
        values[i] = kh_allocate(context, scratch, graph->edge_count, kh_type_size(types[i]));
        if (!values[i])
            return KINHOP_NO_MEMORY;
    }
    list_edges(context, graph, rows, &(edge_columns){values[0], values[1], values[2]});
    for (int i = 0; i < 3; i++)
        if (arrays[i])
            KH_TRY(
                kh_export_vector(context, values[i], types[i], KINHOP_HOST, arrays[i], names[i]));
    return KINHOP_OK;
}

kinhop_status kinhop_graph_edges(kinhop_context *context, const kinhop_graph *graph,
                                 const kinhop_array *sources, const kinhop_array *targets,
                                 const kinhop_array *weights) {
    kh_enter(context);
    kh_pool scratch = {0};
    const kinhop_array *const arrays[] = {sources, targets, weights};
    kinhop_status status = export_edges(context, &scratch, graph, arrays);
    kh_pool_release(&scratch);
    return kh_leave(context, status);
}

/* ---- Summary ---- */

static void add_weights(kinhop_graph_summary *summary, double min, double max, double sum) {
    summary->min_weight = min < summary->min_weight ? min : summary->min_weight;
    summary->max_weight = max > summary->max_weight ? max : summary->max_weight;
    summary->weight_sum += sum;
}

static void summarize_row(const kinhop_graph *graph, const kh_rows *rows, uint32_t source,
                          uint64_t *in_degrees, kinhop_graph_summary *summary) {
    uint64_t begin = rows->offsets[source];
    uint64_t end = rows->offsets[source + 1];
    summary->max_out_degree = kh_max(summary->max_out_degree, end - begin);
    summary->dangling += begin == end;
    for (uint64_t arc = begin; arc < end; arc++) {
        uint32_t target = rows->targets[arc];
#pragma omp atomic
        in_degrees[target]++;
        if (!reports_edge(graph, source, target))
            continue;
        summary->loops += target == source;
        summary->repeats += arc > begin && target == rows->targets[arc - 1];
        if (rows->weights) {
            double weight = kh_double_at(rows->weights, rows->weight_type, arc);
            add_weights(summary, weight, weight, weight);
            summary->zero_weights += weight == 0;
            summary->negative_weights += weight < 0;
        }
    }
}

static void merge_summary(kinhop_graph_summary *summary, const kinhop_graph_summary *part) {
    summary->loops += part->loops;
    summary->repeats += part->repeats;
    summary->dangling += part->dangling;
    summary->max_out_degree = kh_max(summary->max_out_degree, part->max_out_degree);
    add_weights(summary, part->min_weight, part->max_weight, part->weight_sum);
    summary->zero_weights += part->zero_weights;
    summary->negative_weights += part->negative_weights;
}

static kinhop_status summarize(kinhop_context *context, kh_pool *scratch, const kinhop_graph *graph,
                               kinhop_graph_summary *out) {
    if (!graph || !out || out->size < sizeof out->size)
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT,
                       "A graph is needed, and a summary with its size set.");
    kh_begin_phase(context, "summarize", KINHOP_HOST);
    const kh_rows *rows = NULL;
    KH_TRY(kh_graph_rows(context, graph, KINHOP_HOST, &rows));
    uint64_t *in_degrees = KH_NEW_ZEROED(context, scratch, uint64_t, rows->vertex_count);
    kinhop_graph_summary *parts = KH_NEW(context, scratch, kinhop_graph_summary, PARTS);
    if (!in_degrees || !parts)
        return KINHOP_NO_MEMORY;

    kinhop_graph_summary summary = {.arcs = rows->arc_count,
                                    .weight_fault = graph->weight_fault,
                                    .vertex_labels = graph->vertex_labels.count,
                                    .edge_labels = graph->arc_labels.count};
    if (rows->weights && rows->arc_count > 0) {
        summary.min_weight = INFINITY;
        summary.max_weight = -INFINITY;
    }
#pragma omp parallel for num_threads(context->threads) schedule(dynamic)
    for (uint64_t part = 0; part < PARTS; part++) {
        kinhop_graph_summary own = summary;
        uint32_t end = first_row_of_part(rows, part + 1);
        for (uint32_t source = first_row_of_part(rows, part); source < end; source++)
            summarize_row(graph, rows, source, in_degrees, &own);
        parts[part] = own;
    }
    for (uint64_t part = 0; part < PARTS; part++)
        merge_summary(&summary, &parts[part]);
    for (uint32_t vertex = 0; vertex < rows->vertex_count; vertex++) {
        summary.max_in_degree = kh_max(summary.max_in_degree, in_degrees[vertex]);
        summary.isolated +=
            !in_degrees[vertex] && rows->offsets[vertex] == rows->offsets[vertex + 1];
    }
    kh_export_struct(out, out->size, &summary, sizeof summary);
    return KINHOP_OK;
}

kinhop_status kinhop_graph_summarize(kinhop_context *context, const kinhop_graph *graph,
                                     kinhop_graph_summary *summary) {
    kh_enter(context);
    kh_pool scratch = {0};
    kinhop_status status = summarize(context, &scratch, graph, summary);
    kh_pool_release(&scratch);
    return kh_leave(context, status);
}
