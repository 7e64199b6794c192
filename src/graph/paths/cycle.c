#include "graph/paths/cycle.h"

#include "gpu/array.h"

#include <stdio.h>

/* What a sentence has room for. */
enum {
    NAME_BYTES = 80,
    ROUTE_BYTES = 640
};

/* The lightest arc from a vertex of the cycle to the next. A long double holds any weight. */
static long double weight_after(const kh_rows *rows, kh_cycle cycle, uint32_t place) {
    uint32_t source = cycle.vertices[place];
    uint32_t target = cycle.vertices[(place + 1) % cycle.length];
    long double lightest = INFINITY;
    for (uint64_t arc = rows->offsets[source]; arc < rows->offsets[source + 1]; arc++)
        if (rows->targets[arc] == target)
            lightest = fminl(lightest,
                             kh_type_is_float(rows->weight_type)
                                 ? (long double)kh_double_at(rows->weights, rows->weight_type, arc)
                                 : kh_integer_at(rows->weights, rows->weight_type, arc));
    return lightest;
}

static void reverse(uint32_t *vertices, uint32_t count) {
    for (uint32_t i = 0; i < count / 2; i++) {
        uint32_t moved = vertices[i];
        vertices[i] = vertices[count - 1 - i];
        vertices[count - 1 - i] = moved;
    }
}

static void start_at(kh_cycle cycle, uint32_t place) {
    reverse(cycle.vertices, place);
    reverse(cycle.vertices + place, cycle.length - place);
    reverse(cycle.vertices, cycle.length);
}

static void start_at_smallest(kh_cycle cycle) {
    uint32_t smallest = 0;
    for (uint32_t place = 1; place < cycle.length; place++)
        smallest = cycle.vertices[place] < cycle.vertices[smallest] ? place : smallest;
    start_at(cycle, smallest);
}

static kh_cycle lightest_edge(const kh_rows *rows, kh_cycle cycle) {
    uint32_t lightest = 0;
    long double least = INFINITY;
    for (uint32_t place = 0; place < cycle.length; place++) {
        long double weight = weight_after(rows, cycle, place);
        lightest = weight < least ? place : lightest;
        least = fminl(weight, least);
    }
    start_at(cycle, lightest);
    cycle.length = (uint32_t)kh_min(cycle.length, 2);
    return cycle;
}

/* "a -> b -> c -> ", with dots for what does not fit. */
static void spell_route(const kinhop_graph *graph, kh_cycle cycle, char *route, size_t size) {
    size_t used = 0;
    uint32_t place = 0;
    for (; place < cycle.length && used < ROUTE_BYTES; place++) {
        kinhop_name_buffer buffer;
        size_t length = 0;
        const char *name = kinhop_graph_name(graph, cycle.vertices[place], &buffer, &length);
        used += (size_t)snprintf(route + used, size - used, "%.*s%s -> ", NAME_BYTES, name,
                                 length > NAME_BYTES ? "..." : "");
    }
    if (place < cycle.length)
        snprintf(route + used, size - used, "... -> ");
}

static kinhop_status describe(kinhop_context *context, const kinhop_graph *graph,
                              const kh_rows *rows, kh_cycle cycle) {
    kinhop_name_buffer buffers[2];
    const char *first = kinhop_graph_name(graph, cycle.vertices[0], &buffers[0], NULL);
    int digits = kh_type_is_float(rows->weight_type) ? 6 : 20;
    if (!graph->directed)
        return KH_FAIL(
            context, KINHOP_NEGATIVE_CYCLE,
            "The edge between %.*s and %.*s weighs %.*Lg. In an undirected graph a negative edge "
            "is a negative cycle, there and back, so paths have no least length.",
            NAME_BYTES, first, NAME_BYTES,
            kinhop_graph_name(graph, cycle.vertices[cycle.length - 1], &buffers[1], NULL), digits,
            weight_after(rows, cycle, 0));

    long double sum = 0;
    for (uint32_t place = 0; place < cycle.length; place++)
        sum += weight_after(rows, cycle, place);
    char route[ROUTE_BYTES + 2 * NAME_BYTES] = "";
    spell_route(graph, cycle, route, sizeof route);
    return KH_FAIL(context, KINHOP_NEGATIVE_CYCLE,
                   "A negative cycle of %u %s weighs %.*Lg, so paths have no least length: %s%.*s.",
                   cycle.length, cycle.length == 1 ? "edge" : "edges", digits, sum, route,
                   NAME_BYTES, first);
}

kinhop_status kh_refuse_cycle(kinhop_context *context, const kinhop_graph *graph, kh_cycle cycle,
                              const kinhop_array *out, uint32_t *length) {
    const kh_rows *rows = NULL;
    KH_TRY(kh_graph_rows(context, graph, KINHOP_HOST, &rows));
    if (!graph->directed)
        cycle = lightest_edge(rows, cycle);
    start_at_smallest(cycle);
    *length = cycle.length;
    if (out) {
        kinhop_array start = *out;
        start.rows = kh_min(start.rows, cycle.length);
        KH_TRY(kh_export_vector(context, cycle.vertices, KINHOP_UINT32, KINHOP_HOST, &start,
                                "cycle's vertices"));
    }
    return describe(context, graph, rows, cycle);
}
