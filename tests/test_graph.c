/* Building graphs from arrays on every back end, and reading them back. */
#include "support/samples.h"

#include <math.h>
#include <string.h>

static kinhop_graph_options default_options(void) {
    kinhop_graph_options options;
    kinhop_graph_options_init(&options, sizeof options);
    return options;
}

/* The graph holds exactly the sample's edges, with repeats in the order given. */
static void assert_holds(backend *on, const kinhop_graph *graph, const sample *edges) {
    uint64_t count = edges->edge_count;
    assert_int_equal(kinhop_graph_vertex_count(graph), edges->vertex_count);
    assert_int_equal(kinhop_graph_edge_count(graph), count);
    const void *zeros = ALLOCATE(on, uint64_t, count);
    kinhop_array columns[] = {place(on, zeros, KINHOP_UINT32, count),
                              place(on, zeros, KINHOP_INT64, count),
                              place(on, zeros, KINHOP_FLOAT64, count)};
    ASSERT_OK(on->context, kinhop_graph_edges(on->context, graph, &columns[0], &columns[1],
                                              edges->weights ? &columns[2] : NULL));
    const uint32_t *sources = fetch(on, &columns[0]);
    const int64_t *targets = fetch(on, &columns[1]);
    const double *weights = fetch(on, &columns[2]);
    const listed_edge *expected = sort_sample(on, edges);
    for (uint64_t i = 0; i < count; i++) {
        assert_int_equal(sources[i], expected[i].source);
        assert_int_equal(targets[i], expected[i].target);
        assert_true(!edges->weights || weights[i] == edges->weights[expected[i].index]);
    }
}

static void edges_come_back_sorted(void **state) {
    backend *on = backend_of(state);
    for (uint64_t round = 0; round < 40; round++) {
        uint64_t seed = round;
        uint32_t count = round % 3 ? 1 + (uint32_t)(next_random(&seed) % 700) : 1U << round % 9;
        sample edges = make_sample(on, (shape)(round % SHAPE_COUNT), count,
                                   round == 7 ? 0 : next_random(&seed) % 3000, seed);
        edges.directed = round % 2;
        if (round % 4 < 2)
            add_weights(on, &edges, seed);
        kinhop_graph *graph = build_sample(on, &edges);
        assert_holds(on, graph, &edges);
        kinhop_graph_free(graph);
    }
}

static void compressed_rows_give_the_same_graph(void **state) {
    backend *on = backend_of(state);
    sample edges = make_sample(on, SKEWED, 2000, 5000, 1);
    const listed_edge *sorted = sort_sample(on, &edges);
    int32_t *offsets = ALLOCATE(on, int32_t, 2001);
    uint64_t *targets = ALLOCATE(on, uint64_t, 5000);
    for (int i = 0; i < 5000; i++) {
        offsets[sorted[i].source + 1]++;
        targets[i] = sorted[i].target;
    }
    for (int v = 0; v < 2000; v++)
        offsets[v + 1] += offsets[v];
    kinhop_array arrays[] = {place(on, offsets, KINHOP_INT32, 2001),
                             place(on, targets, KINHOP_UINT64, 5000)};
    kinhop_graph *graph = NULL;
    ASSERT_OK(on->context,
              kinhop_graph_from_csr(on->context, &arrays[0], &arrays[1], NULL, &graph));
    assert_holds(on, graph, &edges);
    kinhop_graph_free(graph);
}

/* The arrays are on the host or the GPU, whichever device builds. */
static void strided_arrays_work_from_either_location(void **state) {
    backend *on = backend_of(state);
    int64_t pairs[] = {2, 0, 0, 1, 1, 2};
    sample edges = {3, 3, true, (uint32_t[]){2, 0, 1}, (uint32_t[]){0, 1, 2}, NULL};
    kinhop_array tables[] = {kinhop_vector(pairs, KINHOP_INT64, 6, KINHOP_HOST),
                             place(on, pairs, KINHOP_INT64, 6)};
    kinhop_context_options options = backend_options(on);
    options.device = KINHOP_DEVICE_CPU;
    kinhop_context *contexts[] = {on->context, NULL};
    assert_int_equal(kinhop_context_create(&options, &contexts[1]), KINHOP_OK);
    for (int i = 0; i < 8; i++) {
        kinhop_array columns[] = {tables[i % 2], tables[i / 2 % 2]};
        for (int column = 0; column < 2; column++) {
            columns[column].data = (int64_t *)columns[column].data + 4 + column;
            columns[column].rows = 3;
            columns[column].row_stride = -16;
        }
        kinhop_graph *graph = NULL;
        ASSERT_OK(contexts[i / 4],
                  kinhop_graph_from_edges(contexts[i / 4], &columns[0], &columns[1], NULL, &graph));
        assert_holds(on, graph, &edges);
        kinhop_graph_free(graph);
    }
    kinhop_context_free(contexts[1]);
}

static void whole_weights_stay_exact(void **state) {
    backend *on = backend_of(state);
    kinhop_array ids = place(on, (uint32_t[]){0, 1}, KINHOP_UINT32, 2);
    const int64_t cases[][2] = {{INT32_MIN, INT32_MAX}, {1, 1LL << 31}, {INT64_MIN, INT64_MAX - 1}};
    for (size_t i = 0; i < KH_COUNT_OF(cases); i++) {
        kinhop_array weights = place(on, cases[i], KINHOP_INT64, 2);
        kinhop_graph_options options = default_options();
        options.weights = &weights;
        kinhop_graph *graph = NULL;
        ASSERT_OK(on->context, kinhop_graph_from_edges(on->context, &ids, &ids, &options, &graph));
        assert_int_equal(kinhop_graph_weight_type(graph), KINHOP_INT64);
        int64_t back[2];
        kinhop_array out = kinhop_vector(back, KINHOP_INT64, 2, KINHOP_HOST);
        ASSERT_OK(on->context, kinhop_graph_edges(on->context, graph, NULL, NULL, &out));
        assert_memory_equal(back, cases[i], sizeof back);
        kinhop_graph_free(graph);
    }
}

static void a_nan_weight_fails_only_what_uses_weights(void **state) {
    backend *on = backend_of(state);
    sample edges = {2, 1, true, (uint32_t[]){0}, (uint32_t[]){1}, (double[]){NAN}};
    kinhop_graph *graph = build_sample(on, &edges);
    kinhop_array out = place(on, edges.weights, KINHOP_FLOAT64, 1);
    ASSERT_FAILS(on->context, kinhop_graph_edges(on->context, graph, NULL, NULL, &out),
                 KINHOP_BAD_INPUT, "NaN");
    edges.weights = NULL;
    assert_holds(on, graph, &edges);
    kinhop_graph_free(graph);
}

static void the_summary_counts_an_undirected_edge_once(void **state) {
    backend *on = backend_of(state);
    sample edges = {
        5, 4, false, (uint32_t[]){0, 1, 2, 1}, (uint32_t[]){1, 0, 2, 2}, (double[]){1.5, 0, -2, 4}};
    kinhop_graph *graph = build_sample(on, &edges);
    kinhop_graph_summary summary = {.size = sizeof summary};
    ASSERT_OK(on->context, kinhop_graph_summarize(on->context, graph, &summary));
    kinhop_graph_summary expected = {.size = sizeof summary,
                                     .arcs = 7,
                                     .loops = 1,
                                     .repeats = 1,
                                     .isolated = 2,
                                     .dangling = 2,
                                     .max_out_degree = 3,
                                     .max_in_degree = 3,
                                     .min_weight = -2,
                                     .max_weight = 4,
                                     .weight_sum = 3.5,
                                     .zero_weights = 1,
                                     .negative_weights = 1};
    assert_memory_equal(&summary, &expected, sizeof summary);
    kinhop_graph_free(graph);
}

static void names_are_kept(void **state) {
    backend *on = backend_of(state);
    kinhop_array ids = place(on, (uint32_t[]){0, 1}, KINHOP_UINT32, 2);
    kinhop_graph_options options = default_options();
    options.vertex_count = 3;
    options.names = (const char *[]){"ada", "grace", "edsger"};
    kinhop_graph *graph = NULL;
    ASSERT_OK(on->context, kinhop_graph_from_edges(on->context, &ids, &ids, &options, &graph));
    kinhop_name_buffer buffer;
    uint32_t vertex = 0;
    assert_string_equal(kinhop_graph_name(graph, 1, &buffer, NULL), "grace");
    ASSERT_OK(on->context, kinhop_graph_find(on->context, graph, "edsger", 6, &vertex));
    assert_int_equal(vertex, 2);
    kinhop_graph_free(graph);
}

static void bad_arrays_are_refused(void **state) {
    backend *on = backend_of(state);
    kinhop_context *context = on->context;
    kinhop_array good = place(on, (int32_t[]){0, 1, 2}, KINHOP_INT32, 3);
    kinhop_graph_options options = default_options();
    kinhop_graph *graph = NULL;
    const struct {
        kinhop_array targets;
        kinhop_status status;
        const char *words;
    } cases[] = {
        {place(on, (int32_t[]){0, -1, -2}, KINHOP_INT32, 3), KINHOP_BAD_INPUT, "Row 1 of"},
        {place(on, (int64_t[]){0, 1, 1LL << 32}, KINHOP_INT64, 3), KINHOP_BAD_INPUT, "Row 2 of"},
        {place(on, (uint32_t[]){0, KINHOP_NONE, 1}, KINHOP_UINT32, 3), KINHOP_BAD_INPUT, "below"},
        {place(on, (float[]){0, 1, 2}, KINHOP_FLOAT32, 3), KINHOP_BAD_ARGUMENT, "float32"},
        {place(on, (int32_t[]){0, 1}, KINHOP_INT32, 2), KINHOP_BAD_ARGUMENT, "2 rows"},
        {kinhop_vector(good.data, KINHOP_INT32, 1ULL << 40, on->location), KINHOP_TOO_LARGE,
         "limit"},
    };
    for (size_t i = 0; i < KH_COUNT_OF(cases); i++) {
        ASSERT_FAILS(context,
                     kinhop_graph_from_edges(context, &good, &cases[i].targets, NULL, &graph),
                     cases[i].status, cases[i].words);
        assert_null(graph);
    }
    options.vertex_count = 2;
    ASSERT_FAILS(context, kinhop_graph_from_edges(context, &good, &good, &options, &graph),
                 KINHOP_BAD_INPUT, "vertex 2");

    const int32_t bad_offsets[][4] = {{0, 2, 1, 3}, {1, 1, 2, 3}, {0, 1, 2, 2}, {0, 1, 2, 4}};
    for (size_t i = 0; i < KH_COUNT_OF(bad_offsets); i++) {
        kinhop_array offsets = place(on, bad_offsets[i], KINHOP_INT32, 4);
        ASSERT_FAILS(context, kinhop_graph_from_csr(context, &offsets, &good, NULL, &graph),
                     KINHOP_BAD_INPUT, "offsets must rise");
    }
}

static void a_graph_may_have_no_vertices(void **state) {
    backend *on = backend_of(state);
    kinhop_array ids = kinhop_vector(NULL, KINHOP_UINT32, 0, on->location);
    kinhop_array ranks = kinhop_vector(NULL, KINHOP_FLOAT64, 0, on->location);
    kinhop_graph *graph = NULL;
    ASSERT_OK(on->context, kinhop_graph_from_edges(on->context, &ids, &ids, NULL, &graph));
    assert_int_equal(kinhop_graph_vertex_count(graph), 0);
    ASSERT_OK(on->context, kinhop_pagerank(on->context, graph, NULL, &ranks, NULL));
    kinhop_graph_free(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_BACKEND(edges_come_back_sorted),
        ON_EVERY_BACKEND(compressed_rows_give_the_same_graph),
        ON_EVERY_BACKEND(strided_arrays_work_from_either_location),
        ON_EVERY_BACKEND(whole_weights_stay_exact),
        ON_EVERY_BACKEND(a_nan_weight_fails_only_what_uses_weights),
        ON_EVERY_BACKEND(the_summary_counts_an_undirected_edge_once),
        ON_EVERY_BACKEND(names_are_kept),
        ON_EVERY_BACKEND(bad_arrays_are_refused),
        ON_EVERY_BACKEND(a_graph_may_have_no_vertices),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
