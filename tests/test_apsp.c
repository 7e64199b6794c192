/* All pairs: every method, output and type, on every back end. */
#include "support/all_pairs.h"
#include "support/saboteur.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void ask_at_random(backend *on, const problem *posed, weighing kind,
                          kinhop_apsp_method method, uint64_t *seed) {
    kinhop_apsp_options options = apsp_options(method);
    bool listed = draw(seed, 2) || (on->is_slow && posed->count > 20);
    uint32_t rows = listed ? 1 + draw(seed, on->is_slow ? 5 : 2 * posed->count) : posed->count;
    uint32_t *sources = listed ? draw_sources(on, rows, posed->count, seed) : NULL;
    kinhop_array placed = place(on, sources, KINHOP_UINT32, listed ? rows : 0);
    options.sources = listed ? &placed : NULL;

    long double cutoff = INFINITY;
    if (kind != SEVENTHS && draw(seed, 3) == 0)
        cutoff = posed->expected[draw(seed, posed->count * posed->count)] - draw(seed, 2);
    if (kind == VAST && isfinite(cutoff))
        options.whole_cutoff = (int64_t)cutoff;
    else
        options.cutoff = (double)cutoff;

    const kinhop_type types[] = {KINHOP_INT64, KINHOP_FLOAT64, KINHOP_INT32};
    kinhop_type type = types[posed->real ? 1
                                         : draw(seed, kind == VAST    ? 1
                                                      : kind == LARGE ? 2
                                                                      : 3)];
    int wanted = 1 + (int)draw(seed, EVERYTHING);
    answer *got = ask_for(on, wanted, type, rows, posed->count, next_random(seed));
    ASSERT_OK(on->context, call_apsp(on->context, posed->graph, &options, got));
    assert_answer(on, posed, sources, rows, cutoff, got);
    assert_int_equal(got->result.location, on->location);
    if (method == KINHOP_APSP_BITS && kind != HOPS)
        assert_int_equal(got->result.method, KINHOP_APSP_SEARCH);
    else if (method != KINHOP_APSP_AUTO && kind != VAST)
        assert_int_equal(got->result.method, method);
}

static void random_graphs_match_the_textbook(void **state) {
    backend *on = backend_of(state);
    for (uint64_t trial = 0; trial < (on->is_slow ? 24 : 180); trial++) {
        uint64_t seed = trial;
        weighing kind = trial % WEIGHING_COUNT;
        bool negative = kind != HOPS && trial / WEIGHING_COUNT % 2;
        uint32_t count = 1 + draw(&seed, draw(&seed, 4) ? 20 : 150);
        sample edges = make_sample(on, draw(&seed, SHAPE_COUNT + 3) % SHAPE_COUNT, count,
                                   draw(&seed, 6 * count), seed);
        edges.directed = negative || draw(&seed, 2);
        problem posed = pose_problem(on, &edges, kind, negative, seed);
        for (int method = KINHOP_APSP_AUTO; method <= KINHOP_APSP_FLOYD; method++)
            ask_at_random(on, &posed, kind, method, &seed);
        kinhop_graph_free(posed.graph);
        kh_pool_release(&on->memory);
    }
}

/* Only the last rows reach the heavy arcs, so narrow lengths give out after some batches. */
static void rows_come_in_batches_and_widen_midway(void **state) {
    backend *on = backend_of(state);
    sample edges = make_chain(on, 5);
    const long double weights[] = {INT32_MAX, INT32_MAX - 1, INT32_MAX, 2, 1};
    uint32_t rows = on->is_pretended ? 300 : on->location == KINHOP_GPU ? 40000 : 1500;
    uint32_t *sources = ALLOCATE(on, uint32_t, rows);
    for (uint32_t row = 0; row < rows; row++)
        sources[row] = row < rows - 9 ? 3 + row % 3 : row % 6;
    kinhop_array placed = place(on, sources, KINHOP_UINT32, rows);
    kinhop_context *context = open_context(on->device, 2);
    for (int method = KINHOP_APSP_SEARCH; method <= KINHOP_APSP_FLOYD; method++) {
        kinhop_apsp_options options = apsp_options(method);
        options.sources = &placed;
        options.unweighted = method == KINHOP_APSP_BITS;
        problem posed = {build_weighed(on, &edges, weights, false), 6, false, 0,
                         floyd_warshall(on, &edges, options.unweighted ? NULL : weights)};
        answer *got = ask_for(on, EVERYTHING, KINHOP_INT64, rows, 6, method);
        ASSERT_OK(context, call_apsp(context, posed.graph, &options, got));
        assert_answer(on, &posed, sources, rows, INFINITY, got);
        assert_true(got->batches > 1);
        assert_int_equal(got->result.method, method);
        kinhop_graph_free(posed.graph);
    }
    kinhop_context_free(context);
}

static void floats_have_the_same_bits_everywhere(void **state) {
    backend *on = backend_of(state);
    const char *const instructions[] = {"portable", "avx2", "avx512"};
    uint64_t seed = 1;
    uint32_t rows = on->is_slow ? 3 : 40;
    kinhop_array sources = place(on, draw_sources(on, rows, 140, &seed), KINHOP_UINT32, rows);
    sample edges = make_sample(on, UNIFORM, 140, 600, seed);
    for (int trial = 0; trial < 9; trial++) {
        problem posed = pose_problem(on, &edges, trial < 3 ? HOPS : SEVENTHS, trial >= 6, seed);
        kinhop_apsp_options options = apsp_options(KINHOP_APSP_SEARCH + trial % 3);
        options.sources = &sources;
        answer *got = ask_for(on, MATRIX | SUMMARIES, KINHOP_FLOAT64, rows, 140, trial);
        ASSERT_OK(on->context, call_apsp(on->context, posed.graph, &options, got));
        for (int i = 0; i < 3; i++) {
            setenv("KINHOP_CPU", instructions[i], 1);
            kinhop_context *context = open_context(KINHOP_DEVICE_CPU, 1 + i);
            answer *other = ask_for(on, MATRIX | SUMMARIES, KINHOP_FLOAT64, rows, 140, i);
            ASSERT_OK(context, call_apsp(context, posed.graph, &options, other));
            assert_same_bits(on, got, other);
            kinhop_context_free(context);
        }
        unsetenv("KINHOP_CPU");
        kinhop_graph_free(posed.graph);
    }
}

/* Rows of several pieces, and on the CPU searches that all threads share. */
static void long_rows_match_single_searches(void **state) {
    backend *on = backend_of(state);
    uint32_t count = on->is_slow ? 9000 : 70000;
    sample edges = make_sample(on, SKEWED, count, on->is_slow ? 3000 : 3 * count, 1);
    add_weights(on, &edges, 1);
    kinhop_graph *graph = build_sample(on, &edges);
    const uint32_t sources[] = {0, count - 1, 7919};
    kinhop_array listed = kinhop_vector(sources, KINHOP_UINT32, 3, KINHOP_HOST);
    kinhop_context *serial = open_context(KINHOP_DEVICE_CPU, 1);
    kinhop_context *context = open_context(on->device, 4);
    for (int trial = 0; trial < 3; trial++) {
        kinhop_apsp_options options =
            apsp_options(trial < 2 ? KINHOP_APSP_SEARCH : KINHOP_APSP_BITS);
        options.sources = &listed;
        options.unweighted = trial > 0;
        answer *got = ask_for(on, MATRIX | SUMMARIES, KINHOP_FLOAT64, 3, count, trial);
        answer *other = ask_for(on, MATRIX | SUMMARIES, KINHOP_FLOAT64, 3, count, trial);
        ASSERT_OK(context, call_apsp(context, graph, &options, got));
        ASSERT_OK(serial, call_apsp(serial, graph, &options, other));
        assert_same_bits(on, got, other);
        const long double *rows = values_of(on, &got->matrix);
        long double *summaries[4];
        for (int i = 0; i < 4; i++)
            summaries[i] = values_of(on, &got->summaries[i]);
        for (int row = 0; row < 3; row++) {
            kinhop_array source = kinhop_vector(&sources[row], KINHOP_UINT32, 1, KINHOP_HOST);
            kinhop_array alone = make_output(on, KINHOP_FLOAT64, count, 1, 0, KINHOP_HOST);
            ASSERT_OK(serial, (trial ? kinhop_bfs : kinhop_sssp)(serial, graph, &source, NULL,
                                                                 &alone, NULL, NULL));
            assert_rows(on, &alone, rows + row * count, 0);
            assert_summary(&(problem){.count = count, .tolerance = 1e-10}, rows + row * count,
                           sources[row], summaries, row);
        }
    }
    kinhop_context_free(serial);
    kinhop_context_free(context);
    kinhop_graph_free(graph);
}

/* On the GPU the lengths lie in the matrix that they become, and on the CPU a group of bits spans
 * two batches. */
static void a_deep_chain_among_many_vertices(void **state) {
    backend *on = backend_of(state);
    sample edges = make_chain(on, 70);
    edges.vertex_count = on->is_slow ? 2000 : 66000;
    kinhop_graph *graph = build_sample(on, &edges);
    kinhop_array sources = place(on, edges.sources, KINHOP_UINT32, 70);
    for (int method = KINHOP_APSP_SEARCH; method <= KINHOP_APSP_BITS; method++) {
        kinhop_apsp_options options = apsp_options(method);
        options.sources = &sources;
        bool streams = on->location == KINHOP_HOST;
        answer *got = ask_for(on, streams ? CALLBACK : 0, KINHOP_INT64, 70, edges.vertex_count, 1);
        got->matrix = make_output(on, KINHOP_INT64, 70, edges.vertex_count, 0, on->location);
        got->output.matrix = &got->matrix;
        ASSERT_OK(on->context, call_apsp(on->context, graph, &options, got));
        assert_int_equal(got->result.method, method);
        kinhop_array all =
            kinhop_vector(got->matrix.data, KINHOP_INT64, 70 * got->matrix.columns, on->location);
        const int64_t *distance = fetch(on, &all);
        for (uint32_t from = 0; from < 70; from++)
            for (uint32_t to = 0; to < edges.vertex_count; to++)
                assert_true(*distance++ == (from <= to && to <= 70 ? to - from : INT64_MAX));
        assert_true(!streams || memcmp(all.data, got->streamed.data, 8 * all.rows) == 0);
    }
    kinhop_graph_free(graph);
}

static void assert_auto_takes(backend *on, const sample *edges, weighing kind,
                              kinhop_apsp_method method) {
    problem posed = pose_problem(on, edges, kind, false, 1);
    answer *got = ask_for(on, MATRIX, KINHOP_INT64, posed.count, posed.count, 1);
    ASSERT_OK(on->context, call_apsp(on->context, posed.graph, NULL, got));
    assert_answer(on, &posed, NULL, posed.count, INFINITY, got);
    assert_int_equal(got->result.method, method);
    kinhop_graph_free(posed.graph);
}

static void auto_follows_the_shape_of_the_graph(void **state) {
    backend *on = backend_of(state);
    sample dense = make_sample(on, UNIFORM, 70, 2000, 1);
    assert_auto_takes(on, &dense, HOPS, KINHOP_APSP_BITS);
    assert_auto_takes(on, &dense, SMALL, KINHOP_APSP_FLOYD);
    sample deep = make_chain(on, 70);
    deep.targets[0] = 0; /* the first source tells nothing of the depth */
    assert_auto_takes(on, &deep, HOPS, KINHOP_APSP_SEARCH);
    if (!on->is_slow) {
        sample sparse = make_sample(on, OUT_STAR, 1500, 1500, 1);
        assert_auto_takes(on, &sparse, SMALL, KINHOP_APSP_SEARCH);
    }
}

typedef struct edge_case {
    long double weights[3]; /* along a chain */
    kinhop_type type;       /* float64 also makes the weights floats, if the first is not whole */
    double cutoff;
    const char *refusal;
} edge_case;

static void distances_are_exact_or_refused(void **state) {
    backend *on = backend_of(state);
    const edge_case cases[] = {
        {{INT32_MAX - 3, 1, 1}, KINHOP_INT32, INFINITY, NULL},
        {{INT32_MAX - 2, 1, 1}, KINHOP_INT32, INFINITY, "to 3 is 2147483647, which int32"},
        {{INT32_MAX, INT32_MAX, 1}, KINHOP_INT64, 0x1p32 - 2, NULL},
        {{INT32_MIN, INT32_MAX, INT32_MAX}, KINHOP_INT64, INFINITY, NULL},
        {{INT32_MIN, -1, 0}, KINHOP_INT32, INFINITY, "to 2 is -2147483649, which int32"},
        {{0x1p53L - 1, 1, 1}, KINHOP_INT64, INFINITY, NULL},
        {{0x1p53L - 1, 1, 1}, KINHOP_FLOAT64, INFINITY, "which float64"},
        {{0x1p62L, 0x1p62L - 3, 0}, KINHOP_INT64, INFINITY, NULL},
        {{0x1p62L, 0x1p62L, 0}, KINHOP_INT64, INFINITY, "to 2 is past the range of int64"},
        {{0x1p62L, 0x1p62L, 0}, KINHOP_INT64, 0x1p62, NULL},
        {{-0x1p62L, -0x1p62L, -1}, KINHOP_INT64, INFINITY, "to 2 is past the range of int64"},
        {{-0x1p62L, 0x1p62L, 0x1p62L}, KINHOP_INT64, INFINITY, "to 3 is past the range of int64"},
        {{0.5, 1e308, 1e308}, KINHOP_FLOAT64, INFINITY, "to 3 is past the range of float64"},
        {{0.5, 1e308, 0}, KINHOP_FLOAT64, INFINITY, "sum of the distances from 0"},
        {{0.5, 1e308, 1e308}, KINHOP_FLOAT64, 1, NULL},
    };
    sample edges = make_chain(on, 3);
    for (const edge_case *one = cases; one < cases + KH_COUNT_OF(cases); one++) {
        bool real = one->weights[0] == 0.5;
        problem posed = {build_weighed(on, &edges, one->weights, real), 4, real, 0,
                         floyd_warshall(on, &edges, one->weights)};
        for (int method = KINHOP_APSP_SEARCH; method <= KINHOP_APSP_FLOYD; method += 2) {
            kinhop_apsp_options options = apsp_options(method);
            options.cutoff = one->cutoff;
            answer *got = ask_for(on, EVERYTHING, one->type, 4, 4, one - cases);
            kinhop_status status = call_apsp(on->context, posed.graph, &options, got);
            if (one->refusal) {
                ASSERT_FAILS(on->context, status, KINHOP_TOO_LARGE, one->refusal);
            } else {
                ASSERT_OK(on->context, status);
                assert_answer(on, &posed, NULL, 4, one->cutoff, got);
            }
        }
        kinhop_graph_free(posed.graph);
    }
}

/* Both distances fit, but one vertex's potential cannot serve both. */
static void what_reweighting_cannot_hold_is_refused(void **state) {
    backend *on = backend_of(state);
    sample edges = {3, 2, true, (uint32_t[]){0, 1}, (uint32_t[]){2, 2}, NULL};
    for (int trial = 0; trial < 4; trial++) {
        bool real = trial % 2;
        long double weight = real ? 0x1p1023L : 0x1p62L;
        kinhop_graph *graph = build_weighed(on, &edges, (long double[]){-weight, weight}, real);
        kinhop_apsp_options options =
            apsp_options(trial < 2 ? KINHOP_APSP_SEARCH : KINHOP_APSP_FLOYD);
        ASSERT_FAILS(on->context,
                     call_apsp(on->context, graph, &options, ask_for(on, 0, 0, 0, 0, 1)),
                     KINHOP_TOO_LARGE, "negative weights taken out");
        kinhop_graph_free(graph);
    }
}

/* Beside a potential of -1e17 the other weights would be lost, and so would a cycle of them. */
static void a_huge_negative_float_swamps_no_other_weight(void **state) {
    backend *on = backend_of(state);
    sample edges = {4, 4, true, (uint32_t[]){0, 1, 2, 3}, (uint32_t[]){1, 2, 3, 2}, NULL};
    const long double expected[] = {0,        -1e17,    -1e17, -1e17, INFINITY, 0,        1,  3.5,
                                    INFINITY, INFINITY, 0,     2.5,   INFINITY, INFINITY, -2, 0};
    for (int trial = 0; trial < 4; trial++) {
        bool cyclic = trial % 2;
        kinhop_graph *graph =
            build_weighed(on, &edges, (long double[]){-1e17, 1, 2.5, cyclic ? -3 : -2}, true);
        kinhop_apsp_options options =
            apsp_options(trial < 2 ? KINHOP_APSP_SEARCH : KINHOP_APSP_FLOYD);
        answer *got = ask_for(on, MATRIX | CALLBACK, KINHOP_FLOAT64, 4, 4, trial);
        assert_int_equal(call_apsp(on->context, graph, &options, got),
                         cyclic ? KINHOP_NEGATIVE_CYCLE : KINHOP_OK);
        assert_int_equal(got->result.cycle_length, 2 * cyclic);
        if (!cyclic) {
            assert_rows(on, &got->matrix, expected, 0);
            assert_rows(on, &got->streamed, expected, 0);
        }
        kinhop_graph_free(graph);
    }
}

static void only_cycles_that_a_source_reaches_are_errors(void **state) {
    backend *on = backend_of(state);
    sample edges = {5, 5, true, (uint32_t[]){0, 1, 1, 2, 3}, (uint32_t[]){1, 0, 2, 3, 4}, NULL};
    kinhop_graph *graph = build_weighed(on, &edges, (long double[]){1, -2, 5, -3, 7}, false);
    kinhop_array cycle = make_output(on, KINHOP_UINT32, 2, 1, 0, on->location);
    kinhop_array source = place(on, (int64_t[]){2}, KINHOP_INT64, 1);
    for (int method = KINHOP_APSP_SEARCH; method <= KINHOP_APSP_FLOYD; method++) {
        kinhop_apsp_options options = apsp_options(method);
        options.cycle = &cycle;
        answer *got = ask_for(on, MATRIX, KINHOP_INT64, 5, 5, method);
        ASSERT_FAILS(on->context, call_apsp(on->context, graph, &options, got),
                     KINHOP_NEGATIVE_CYCLE, "cycle");
        const uint32_t *vertices = fetch(on, &cycle);
        assert_int_equal(got->result.cycle_length, 2);
        assert_int_equal(vertices[0] + vertices[1], 1);

        options.sources = &source;
        got = ask_for(on, MATRIX, KINHOP_INT64, 1, 5, method);
        ASSERT_OK(on->context, call_apsp(on->context, graph, &options, got));
        assert_rows(on, &got->matrix, (long double[]){INFINITY, INFINITY, 0, -3, 4}, 0);
    }
    kinhop_graph_free(graph);
}

static void no_vertices_or_no_sources_give_no_rows(void **state) {
    backend *on = backend_of(state);
    kinhop_array none = kinhop_vector(NULL, KINHOP_UINT32, 0, KINHOP_HOST);
    for (uint32_t count = 0; count < 2; count++) {
        sample edges = make_sample(on, UNIFORM, count, 0, 1);
        kinhop_graph *graph = build_sample(on, &edges);
        kinhop_apsp_options options = apsp_options(KINHOP_APSP_FLOYD);
        options.sources = count ? &none : NULL;
        answer *got = ask_for(on, EVERYTHING, KINHOP_INT64, 0, count, 1);
        got->result.pairs = 1;
        ASSERT_OK(on->context, call_apsp(on->context, graph, &options, got));
        assert_int_equal(got->result.pairs + got->batches, 0);
        kinhop_graph_free(graph);
    }
}

static bool stop(void *user, uint64_t first_row, const kinhop_array *batch) {
    (void)user, (void)first_row, (void)batch;
    return false;
}

static void bad_arguments_are_refused(void **state) {
    backend *on = backend_of(state);
    kinhop_context *context = on->context;
    sample edges = make_chain(on, 2);
    kinhop_graph *graph = build_weighed(on, &edges, (long double[]){0.5, 1}, true);
    kinhop_array wholes = make_output(on, KINHOP_INT64, 3, 1, 0, on->location);
    kinhop_array reals = make_output(on, KINHOP_FLOAT64, 3, 1, 0, on->location);
    kinhop_array square = make_output(on, KINHOP_INT64, 3, 3, 0, on->location);
    const size_t size = sizeof(kinhop_apsp_output);
    const kinhop_apsp_output outputs[] = {{0},
                                          {size, .matrix = &reals},
                                          {size, .matrix = &square},
                                          {size, .rows = stop, .batch_type = KINHOP_FLOAT32},
                                          {size, .rows = stop, .batch_location = 2},
                                          {size, .reach = &reals},
                                          {size, .eccentricity = &wholes},
                                          {size, .closeness = &wholes}};
    const char *words[] = {
        "size",   "3 rows and 3 columns", "float64", "float64", "location", "integers", "float64",
        "float64"};
    for (size_t i = 0; i < KH_COUNT_OF(outputs); i++)
        ASSERT_FAILS(context, kinhop_apsp(context, graph, NULL, &outputs[i], NULL),
                     KINHOP_BAD_ARGUMENT, words[i]);

    kinhop_apsp_output output = {size, .rows = stop};
    ASSERT_FAILS(context, kinhop_apsp(context, graph, NULL, &output, NULL), KINHOP_CANCELLED,
                 "cancelled");
    ASSERT_FAILS(context, kinhop_apsp(context, NULL, NULL, &output, NULL), KINHOP_BAD_ARGUMENT,
                 "graph");
    ASSERT_FAILS(context, kinhop_apsp(context, graph, NULL, NULL, NULL), KINHOP_BAD_ARGUMENT,
                 "output");
    kinhop_array stranger = place(on, (uint32_t[]){3}, KINHOP_UINT32, 1);
    kinhop_apsp_options bad[] = {apsp_options(9), apsp_options(0), apsp_options(0)};
    bad[1].cutoff = NAN;
    bad[2].sources = &stranger;
    const char *causes[] = {"method 9", "cutoff", "source 3"};
    for (size_t i = 0; i < KH_COUNT_OF(bad); i++)
        ASSERT_FAILS(context, kinhop_apsp(context, graph, &bad[i], &output, NULL),
                     KINHOP_BAD_ARGUMENT, causes[i]);
    kinhop_graph_free(graph);
}

static void a_matrix_that_cannot_fit_is_refused(void **state) {
    backend *on = backend_of(state);
    sample edges = make_sample(on, UNIFORM, 2000000, 1, 1);
    backend host = {.context = open_context(KINHOP_DEVICE_CPU, 1)};
    kinhop_graph *graph = build_sample(&host, &edges);
    kinhop_apsp_options options = apsp_options(KINHOP_APSP_FLOYD);
    ASSERT_FAILS(on->context, call_apsp(on->context, graph, &options, ask_for(on, 0, 0, 0, 0, 1)),
                 KINHOP_NO_MEMORY, "--method search");
    kinhop_graph_free(graph);
    kh_pool_release(&host.memory);
    kinhop_context_free(host.context);
}

static void every_allocation_and_progress_call_may_fail(void **state) {
    backend *on = backend_of(state);
    sample edges = make_chain(on, 7);
    for (int method = KINHOP_APSP_SEARCH; method <= KINHOP_APSP_FLOYD; method++) {
        problem posed =
            pose_problem(on, &edges, method == KINHOP_APSP_BITS ? HOPS : LARGE, true, 1);
        kinhop_apsp_options options = apsp_options(method);
        for (saboteur fault = {.on = on}; next_fault(&fault);) {
            answer *got;
            do
                got = ask_for(on, EVERYTHING, KINHOP_INT64, posed.count, posed.count, method);
            while (FAILS(&fault, call_apsp(fault.context, posed.graph, &options, got)));
            assert_answer(on, &posed, NULL, posed.count, INFINITY, got);
            kinhop_graph_trim(posed.graph);
        }
        kinhop_graph_free(posed.graph);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_BACKEND(random_graphs_match_the_textbook),
        ON_EVERY_BACKEND(rows_come_in_batches_and_widen_midway),
        ON_EVERY_BACKEND(floats_have_the_same_bits_everywhere),
        ON_EVERY_BACKEND(long_rows_match_single_searches),
        ON_EVERY_BACKEND(a_deep_chain_among_many_vertices),
        ON_EVERY_BACKEND(auto_follows_the_shape_of_the_graph),
        ON_EVERY_BACKEND(distances_are_exact_or_refused),
        ON_EVERY_BACKEND(what_reweighting_cannot_hold_is_refused),
        ON_EVERY_BACKEND(a_huge_negative_float_swamps_no_other_weight),
        ON_EVERY_BACKEND(only_cycles_that_a_source_reaches_are_errors),
        ON_EVERY_BACKEND(no_vertices_or_no_sources_give_no_rows),
        ON_EVERY_BACKEND(bad_arguments_are_refused),
        ON_EVERY_BACKEND(a_matrix_that_cannot_fit_is_refused),
        ON_EVERY_BACKEND(every_allocation_and_progress_call_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
