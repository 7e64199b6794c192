#include "support/searches.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

question question_about(const network *net) {
    question asked = {.net = net, .sources = &net->start, .source_count = 1};
    kinhop_path_options_init(&asked.options, sizeof asked.options);
    return asked;
}

static kinhop_array poisoned(backend *on, kinhop_type type, uint32_t count) {
    void *values =
        memset(allocate(on, count, kh_type_size(type)), 0xa5, count * kh_type_size(type));
    return on->location == KINHOP_HOST ? kinhop_vector(values, type, count, KINHOP_HOST)
                                       : place(on, values, type, count);
}

static const void *on_host(backend *on, const kinhop_array *array) {
    return array->location == KINHOP_HOST ? array->data : fetch(on, array);
}

reply ask(backend *on, kinhop_context *context, const kinhop_graph *graph, const question *asked,
          kinhop_type type, bool with_parents) {
    uint32_t count = kinhop_graph_vertex_count(graph);
    kinhop_array sources = place(on, asked->sources, KINHOP_UINT32, asked->source_count);
    kinhop_array distances = poisoned(on, type, count);
    kinhop_array parents = poisoned(on, KINHOP_UINT32, count);
    kinhop_array cycle = poisoned(on, KINHOP_UINT32, count);
    kinhop_path_options options = asked->options;
    options.cycle = &cycle;
    reply got = {.result = {.size = sizeof got.result}};
    got.status =
        (asked->hops ? kinhop_bfs : kinhop_sssp)(context, graph, &sources, &options, &distances,
                                                 with_parents ? &parents : NULL, &got.result);
    got.distances = kinhop_vector(on_host(on, &distances), type, count, KINHOP_HOST);
    got.parents = with_parents ? on_host(on, &parents) : NULL;
    got.cycle = got.status == KINHOP_NEGATIVE_CYCLE ? on_host(on, &cycle) : NULL;
    return got;
}

static kinhop_status right_status(const answer *right, const reply *got) {
    if (right->negative_cycle)
        return KINHOP_NEGATIVE_CYCLE;
    for (uint32_t v = 0; v < got->distances.rows; v++)
        if (right->reached[v] &&
            !distance_fits(right->distances[v], right->real, got->distances.type))
            return KINHOP_TOO_LARGE;
    return right->overflow_on_the_way && got->status == KINHOP_TOO_LARGE ? got->status : KINHOP_OK;
}

/* A long double holds any int64 or float64. */
static long double distance_at(const kinhop_array *distances, uint32_t vertex) {
    if (distances->type == KINHOP_FLOAT64)
        return ((const double *)distances->data)[vertex];
    bool narrow = distances->type == KINHOP_INT32;
    int64_t whole = narrow ? ((const int32_t *)distances->data)[vertex]
                           : ((const int64_t *)distances->data)[vertex];
    return whole == (narrow ? INT32_MAX : INT64_MAX) ? INFINITY : (long double)whole;
}

static void check_vertex(const answer *right, const reply *got, uint32_t vertex, const char *name) {
    amount parts = right->distances[vertex];
    long double expected =
        right->reached[vertex] ? (long double)(int64_t)parts.whole + parts.real : INFINITY;
    long double distance = distance_at(&got->distances, vertex);
    if (!(distance == expected))
        fail_msg("%s: vertex %u is at %.20Lg, not %.20Lg", name, vertex, distance, expected);
    if (got->parents && got->parents[vertex] != right->parents[vertex])
        fail_msg("%s: the parent of %u is %u, not %u", name, vertex, got->parents[vertex],
                 right->parents[vertex]);
}

void check_reply(backend *on, const question *asked, const answer *right, const reply *got,
                 const char *label) {
    char name[256];
    snprintf(name, sizeof name, "%s, %s by method %d", label, asked->hops ? "bfs" : "sssp",
             asked->options.method);
    if (got->status != right_status(right, got))
        fail_msg("%s: the status is %d, not %d. %s", name, got->status, right_status(right, got),
                 kinhop_error(on->context));
    if (got->status == KINHOP_NEGATIVE_CYCLE)
        assert_negative_cycle(on, asked, got->cycle, got->result.cycle_length);
    if (got->status != KINHOP_OK)
        return;
    for (uint32_t v = 0; v < got->distances.rows; v++)
        check_vertex(right, got, v, name);
    if (got->result.reached != right->reached_count || got->result.farthest != right->farthest)
        fail_msg("%s: it reached %u as far as %u, not %u as far as %u", name, got->result.reached,
                 got->result.farthest, right->reached_count, right->farthest);
}

/* Whether paths.h says that the method then does what AUTO does. */
static bool repeats_auto(const question *asked, const answer *right) {
    bool weighted = !asked->hops && (asked->net->whole_weights || asked->net->edges.weights);
    return right->negative || (weighted && asked->options.method == KINHOP_PATHS_DELTA);
}

kinhop_status check_every_method(backend *on, const kinhop_graph *graph, question asked,
                                 kinhop_type type, const char *label) {
    bool thorough = !on->is_slow && asked.net->edges.vertex_count < 20000;
    answer right = textbook_paths(on, &asked);
    kinhop_status status = KINHOP_OK;
    char first_error[1024] = "";
    for (int method = 0; method < PATH_METHOD_COUNT; method++) {
        asked.options.method = (kinhop_path_method)method;
        if (method > 0 && !thorough && repeats_auto(&asked, &right))
            continue;
        reply got = ask(on, on->context, graph, &asked, type, method == 0 || thorough);
        if (method == 0)
            snprintf(first_error, sizeof first_error, "%s", kinhop_error(on->context));
        check_reply(on, &asked, &right, &got, label);
        assert_string_equal(kinhop_error(on->context), first_error);
        if (got.status == KINHOP_OK)
            assert_int_equal(got.result.location, on->location);
        status = got.status;
    }
    return status;
}

void draw_limits(backend *on, question *asked, uint64_t *seed) {
    uint32_t count = asked->net->edges.vertex_count;
    answer unlimited = textbook_paths(on, asked);
    amount some = unlimited.distances[draw(seed, count)];
    if (draw(seed, 3) == 0)
        asked->options.target = draw(seed, count);
    if (!distance_fits(some, unlimited.real, KINHOP_INT64))
        return;
    double real = (double)some.whole + some.real;
    if (draw(seed, 4) == 0)
        asked->options.cutoff = draw(seed, 2) ? real : nextafter(real, -INFINITY);
    if (draw(seed, 5) == 0 && fabs(some.real) < 1e18)
        asked->options.whole_cutoff = (int64_t)some.whole + (int64_t)some.real - draw(seed, 2);
}
