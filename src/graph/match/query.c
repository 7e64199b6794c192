/* A query's lifetime, and its making from a graph. */
#include "graph/match/query.h"

#include <inttypes.h>

static kinhop_status check_size(kinhop_context *context, const kinhop_graph *graph) {
    uint32_t size = graph->rows.vertex_count;
    if (size == 0)
        return KH_FAIL(context, KINHOP_BAD_INPUT, "The query has no vertices.");
    if (size > KH_MAX_QUERY)
        return KH_FAIL(context, KINHOP_TOO_LARGE,
                       "The query has %u vertices, and can have at most %d.", size, KH_MAX_QUERY);
    if (graph->edge_count > KINHOP_MAX_QUERY_EDGES)
        return KH_FAIL(context, KINHOP_TOO_LARGE,
                       "The query has %" PRIu64 " edges, and can have at most %d.",
                       graph->edge_count, KINHOP_MAX_QUERY_EDGES);
    return KINHOP_OK;
}

/* Makes `labels` give texts that lie in the query. */
static kinhop_status adopt_texts(kinhop_context *context, kinhop_query *query, kh_labels *labels) {
    if (labels->count == 0)
        return KINHOP_OK;
    const void *bytes = NULL;
    KH_TRY(kh_duplicate(context, &query->memory, labels->texts.bytes, KINHOP_HOST,
                        labels->texts.offsets[labels->count], KINHOP_HOST, &bytes));
    labels->texts.bytes = bytes;
    return KINHOP_OK;
}

static const char *wanted_of_item(const kh_labels *labels, uint64_t item) {
    return kh_wanted_label(kh_label_text(labels, kh_item_label(labels, item)));
}

static kinhop_status copy_vertices(kinhop_context *context, const kinhop_graph *graph,
                                   kinhop_query *query) {
    kh_labels labels = graph->vertex_labels;
    KH_TRY(adopt_texts(context, query, &labels));
    query->size = graph->rows.vertex_count;
    for (uint32_t vertex = 0; vertex < query->size; vertex++) {
        kinhop_name_buffer buffer;
        const char *name = kinhop_graph_name(graph, vertex, &buffer, NULL);
        query->names[vertex] = kh_copy_string(context, &query->memory, name);
        if (!query->names[vertex])
            return KINHOP_NO_MEMORY;
        query->labels[vertex] = wanted_of_item(&labels, vertex);
    }
    return KINHOP_OK;
}

static kinhop_status copy_edges(kinhop_context *context, const kinhop_graph *graph,
                                kinhop_query *query) {
    const kh_rows *rows = NULL;
    KH_TRY(kh_graph_rows(context, graph, KINHOP_HOST, &rows));
    kh_labels labels = graph->arc_labels;
    KH_TRY(adopt_texts(context, query, &labels));
    query->edges = KH_NEW(context, &query->memory, kh_query_edge, rows->arc_count);
    if (!query->edges)
        return KINHOP_NO_MEMORY;
    for (uint32_t source = 0; source < query->size; source++)
        for (uint64_t arc = rows->offsets[source]; arc < rows->offsets[source + 1]; arc++)
            if (graph->directed || source <= rows->targets[arc])
                query->edges[query->edge_count++] =
                    (kh_query_edge){wanted_of_item(&labels, arc), (uint8_t)source,
                                    (uint8_t)rows->targets[arc], graph->directed};
    return KINHOP_OK;
}

static kinhop_status copy_graph(kinhop_context *context, const kinhop_graph *graph,
                                kinhop_query *query) {
    KH_TRY(check_size(context, graph));
    KH_TRY(copy_vertices(context, graph, query));
    return copy_edges(context, graph, query);
}

/* From whichever of the graph and the pattern is not NULL. */
static kinhop_status make_query(kinhop_context *context, const kinhop_graph *graph,
                                const char *pattern, kinhop_query **out) {
    if (!out)
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT, "The place for the query is NULL.");
    *out = NULL;
    if (!graph && !pattern)
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT, "A query cannot be made from NULL.");
    kinhop_query *query = kh_allocate_owner(context, sizeof *query, offsetof(kinhop_query, memory));
    if (!query)
        return KINHOP_NO_MEMORY;
    kinhop_status status =
        graph ? copy_graph(context, graph, query) : kh_parse_pattern(context, pattern, query);
    if (status == KINHOP_OK)
        *out = query;
    else
        kinhop_query_free(query);
    return status;
}

kinhop_status kinhop_query_from_graph(kinhop_context *context, const kinhop_graph *graph,
                                      kinhop_query **query) {
    kh_enter(context);
    return kh_leave(context, make_query(context, graph, NULL, query));
}

kinhop_status kinhop_query_parse(kinhop_context *context, const char *pattern,
                                 kinhop_query **query) {
    kh_enter(context);
    return kh_leave(context, make_query(context, NULL, pattern, query));
}

void kinhop_query_free(kinhop_query *query) {
    if (query)
        kh_pool_release(&query->memory);
}

uint32_t kinhop_query_vertex_count(const kinhop_query *query) {
    return query->size;
}

const char *kinhop_query_name(const kinhop_query *query, uint32_t vertex) {
    return vertex < query->size ? query->names[vertex] : NULL;
}
