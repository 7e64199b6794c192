/* PageRank on every back end, against the textbook version. */
#include "support/textbook.h"

#include <float.h>
#include <math.h>
#include <pthread.h>
#include <string.h>

static kinhop_pagerank_options default_options(void) {
    kinhop_pagerank_options options;
    kinhop_pagerank_options_init(&options, sizeof options);
    return options;
}

/* Runs with every array at the back end's location. */
static const double *rank(backend *on, const kinhop_graph *graph, kinhop_pagerank_options options,
                          kinhop_pagerank_result *result) {
    uint32_t count = kinhop_graph_vertex_count(graph);
    kinhop_array placed[2];
    const kinhop_array **inputs[] = {&options.personalize, &options.start};
    for (int i = 0; i < 2; i++) {
        if (*inputs[i]) {
            placed[i] = place(on, (*inputs[i])->data, KINHOP_FLOAT64, count);
            *inputs[i] = &placed[i];
        }
    }
    double *poison = memset(ALLOCATE(on, double, count), 0xff, count * sizeof(double));
    kinhop_array ranks = place(on, poison, KINHOP_FLOAT64, count);
    *result = (kinhop_pagerank_result){.size = sizeof *result};
    ASSERT_OK(on->context, kinhop_pagerank(on->context, graph, &options, &ranks, result));
    assert_int_equal(result->location, on->location);
    return fetch(on, &ranks);
}

static void assert_ranks_near(const double *ranks, const double *expected, uint32_t count,
                              double bound) {
    double error = 0;
    for (uint32_t v = 0; v < count; v++) {
        assert_true(ranks[v] >= 0);
        error += fabs(ranks[v] - expected[v]);
    }
    if (!(error <= bound))
        fail_msg("the L1 error is %g, over %g", error, bound);
}

/* Returns the steps that it took. */
static uint32_t check_ranks(backend *on, const sample *edges, const kinhop_graph *graph,
                            kinhop_pagerank_options options) {
    kinhop_pagerank_result result;
    const double *ranks = rank(on, graph, options, &result);
    double mass = options.classic ? edges->vertex_count : 1;
    double bound = mass * (options.precision == KINHOP_FLOAT32 ? 4e-6 : 1e-12);
    if (options.iterations == KINHOP_NONE)
        bound += (result.residual + options.tol * mass / 500) * options.alpha / (1 - options.alpha);
    else
        assert_int_equal(result.iterations, options.iterations);
    if (options.iterations == KINHOP_NONE && options.precision == KINHOP_FLOAT64)
        assert_true(result.residual < options.tol);
    assert_ranks_near(ranks, textbook_pagerank(on, edges, &options), edges->vertex_count, bound);
    long double sum = 0;
    for (uint32_t vertex = 0; vertex < edges->vertex_count; vertex++)
        sum += ranks[vertex];
    if (options.dangling == KINHOP_DANGLING_SPREAD && !options.classic)
        assert_true(fabsl(sum - 1) <= (options.precision == KINHOP_FLOAT32 ? 4e-6 : 1e-12));
    return result.iterations;
}

/* Mostly zeros, so that some ranks are exactly zero. */
static kinhop_array sparse_vector(backend *on, uint32_t count, uint64_t *seed) {
    double *values = ALLOCATE(on, double, count);
    for (uint32_t i = 0; i <= count / 8; i++)
        values[next_random(seed) % count] = (double)(1 + next_random(seed) % 9) / count;
    return kinhop_vector(values, KINHOP_FLOAT64, count, KINHOP_HOST);
}

static void random_options_match_the_textbook(void **state) {
    backend *on = backend_of(state);
    for (uint64_t round = 0; round < (on->is_slow ? 40 : 200); round++) {
        uint64_t seed = round;
        uint32_t count = 1 + (uint32_t)(next_random(&seed) % (round % 3 ? 600 : 5));
        sample edges = make_sample(on, (shape)(round % SHAPE_COUNT), count,
                                   next_random(&seed) % (6 * (uint64_t)count), seed);
        edges.directed = next_random(&seed) % 3 != 0;
        add_weights(on, &edges, seed);
        kinhop_array jump = sparse_vector(on, count, &seed);
        kinhop_array start = sparse_vector(on, count, &seed);

        kinhop_pagerank_options options = default_options();
        options.alpha = (double[]){0, 0.5, 0.85, 0.85}[next_random(&seed) % 4];
        options.iterations = next_random(&seed) % 2 ? KINHOP_NONE : next_random(&seed) % 6;
        options.dangling = (kinhop_dangling)(next_random(&seed) % 2);
        options.precision = next_random(&seed) % 3 ? KINHOP_FLOAT64 : KINHOP_FLOAT32;
        options.classic = next_random(&seed) % 5 == 0;
        options.weighted = next_random(&seed) % 2;
        options.personalize = next_random(&seed) % 3 ? NULL : &jump;
        options.start = next_random(&seed) % 3 ? NULL : &start;
        kinhop_graph *graph = build_sample(on, &edges);
        check_ranks(on, &edges, graph, options);
        kinhop_graph_free(graph);
    }
}

/* Large enough for several segments, tasks and waves of bands on the GPU at hand. */
static void large_graphs_match_the_textbook(void **state) {
    backend *on = backend_of(state);
    uint32_t count = on->location == KINHOP_GPU && !on->is_slow ? 400009 : 9001;
    for (shape kind = UNIFORM; kind < SHAPE_COUNT; kind++) {
        sample edges =
            make_sample(on, kind, count, (kind == SKEWED ? 9 : 3) * (uint64_t)count, kind);
        edges.directed = kind != SKEWED;
        add_weights(on, &edges, kind);
        kinhop_graph *graph = build_sample(on, &edges);
        for (int variant = 0; variant < 4; variant++) {
            kinhop_pagerank_options options = default_options();
            options.iterations = 2;
            options.weighted = variant % 2;
            options.precision = variant / 2 ? KINHOP_FLOAT32 : KINHOP_FLOAT64;
            check_ranks(on, &edges, graph, options);
        }
        kinhop_graph_free(graph);
    }
}

/* A race that loses no update still changes the order of a sum, and so its last bits. */
static void a_second_run_gives_the_same_bits(void **state) {
    backend *on = backend_of(state);
    uint32_t count = on->is_slow ? 9001 : 400009;
    sample edges = make_sample(on, SKEWED, count, 5 * (uint64_t)count, 1);
    kinhop_graph *graph = build_sample(on, &edges);
    kinhop_pagerank_options options = default_options();
    options.iterations = 2;
    kinhop_pagerank_result result;
    const double *first = rank(on, graph, options, &result);
    assert_int_equal(memcmp(first, rank(on, graph, options, &result), count * sizeof *first), 0);
    kinhop_graph_free(graph);
}

/* One of the GPU's layouts keeps a vertex's links in and out in a byte each. */
static void stars_around_a_byte_of_links(void **state) {
    backend *on = backend_of(state);
    for (uint32_t variant = 0; variant < 4; variant++) {
        uint32_t leaves = 255 + variant / 2;
        sample edges = make_sample(on, variant % 2 ? IN_STAR : OUT_STAR, 600, leaves, 1);
        for (uint32_t leaf = 0; leaf < leaves; leaf++)
            (variant % 2 ? edges.sources : edges.targets)[leaf] = leaf;
        kinhop_graph *graph = build_sample(on, &edges);
        kinhop_pagerank_options options = default_options();
        options.iterations = 2;
        check_ranks(on, &edges, graph, options);
        kinhop_graph_free(graph);
    }
}

/* On fibres, a band has more batches than its block fetches at once. */
static void bands_of_many_batches(void **state) {
    backend *on = backend_of(state);
    sample edges = make_sample(on, UNIFORM, 45000, 700000, 1);
    for (uint32_t leaf = 0; leaf < 300; leaf++) {
        edges.sources[leaf] = 0; /* a hub, or the links would be laid out as slices */
        edges.targets[leaf] = leaf;
    }
    kinhop_graph *graph = build_sample(on, &edges);
    kinhop_pagerank_options options = default_options();
    options.iterations = 1;
    check_ranks(on, &edges, graph, options);
    kinhop_graph_free(graph);
}

static void many_ids_with_few_links(void **state) {
    backend *on = backend_of(state);
    sample edges = make_sample(on, UNIFORM, on->is_slow ? 150001 : 4000037, 3000, 1);
    kinhop_graph *graph = build_sample(on, &edges);
    kinhop_pagerank_options options = default_options();
    options.iterations = 2;
    check_ranks(on, &edges, graph, options);
    kinhop_graph_free(graph);
}

/* The steps of the method auto, over those of plain ones. */
static double share_of_plain_steps(backend *on, const sample *edges, double alpha) {
    kinhop_graph *graph = build_sample(on, edges);
    kinhop_pagerank_options options = default_options();
    options.alpha = alpha;
    double accelerated = check_ranks(on, edges, graph, options);
    options.method = KINHOP_PAGERANK_POWER;
    double plain = check_ranks(on, edges, graph, options);
    kinhop_graph_free(graph);
    return accelerated / plain;
}

static void momentum_halves_the_steps_on_a_slow_graph(void **state) {
    backend *on = backend_of(state);
    sample edges = make_sample(on, LOCAL, 500, 700, 1);
    edges.directed = false;
    assert_true(share_of_plain_steps(on, &edges, 0.85) <= 0.5);
}

/* Plain steps are too quick here for the full momentum to be tried. */
static void gentle_momentum_saves_steps_on_a_quick_graph(void **state) {
    backend *on = backend_of(state);
    sample edges = make_sample(on, UNIFORM, 200, 800, 1);
    edges.directed = false;
    assert_true(share_of_plain_steps(on, &edges, 0.85) < 0.9);
}

/* Their eigenvalues fill a disc, so momentum seldom gains. */
static void momentum_costs_little_on_random_directed_graphs(void **state) {
    backend *on = backend_of(state);
    for (uint64_t degree = 2; degree <= 5; degree++) {
        sample edges = make_sample(on, UNIFORM, 100, 100 * degree, degree);
        assert_true(share_of_plain_steps(on, &edges, 0.85) < 1.15);
    }
}

/* Few links make closed sets of vertices. Rank that strays between those takes hundreds of steps
 * to come back at such an alpha. */
static void momentum_leaves_the_slowest_errors_asleep(void **state) {
    backend *on = backend_of(state);
    for (uint64_t seed = 0; seed < (on->is_slow ? 2 : 300); seed++) {
        sample edges = make_sample(on, UNIFORM, 10, 14, seed);
        for (uint32_t vertex = 0; vertex < edges.vertex_count; vertex++)
            edges.sources[vertex] = vertex;
        assert_true(share_of_plain_steps(on, &edges, 0.99) < 2);
    }
}

/* Where no jump lands the ranks fall towards zero, and momentum would carry them past it. */
static void momentum_leaves_no_rank_negative(void **state) {
    backend *on = backend_of(state);
    sample edges = make_sample(on, LOCAL, 100, 210, 1);
    double *only_one = ALLOCATE(on, double, 100);
    only_one[edges.sources[0]] = 1;
    kinhop_array jump = kinhop_vector(only_one, KINHOP_FLOAT64, 100, KINHOP_HOST);
    kinhop_graph *graph = build_sample(on, &edges);
    kinhop_pagerank_options options = default_options();
    options.personalize = &jump;
    check_ranks(on, &edges, graph, options);
    kinhop_graph_free(graph);
}

/* A chain drains into a pair, where all jumps land. A loose tolerance ends it far below zero. */
static void ranks_that_were_cut_off_sum_to_one(void **state) {
    backend *on = backend_of(state);
    uint32_t sources[50], targets[50];
    for (uint32_t edge = 0; edge < 50; edge++) {
        sources[edge] = edge;
        targets[edge] = edge > 0 ? edge - 1 : 1;
    }
    sample edges = {50, 50, true, sources, targets, NULL};
    kinhop_array jump = kinhop_vector((double[50]){1}, KINHOP_FLOAT64, 50, KINHOP_HOST);
    kinhop_graph *graph = build_sample(on, &edges);
    kinhop_pagerank_options options = default_options();
    options.personalize = &jump;
    options.tol = 1e-3;
    check_ranks(on, &edges, graph, options);
    options.precision = KINHOP_FLOAT32;
    check_ranks(on, &edges, graph, options);
    kinhop_graph_free(graph);
}

/* A directed cycle has complex eigenvalues, on which momentum diverges. */
static void momentum_is_given_up_on_a_cycle(void **state) {
    backend *on = backend_of(state);
    sample edges = {5, 5, true, (uint32_t[]){0, 1, 2, 3, 4}, (uint32_t[]){1, 2, 3, 0, 0}, NULL};
    assert_true(share_of_plain_steps(on, &edges, 0.85) <= 1.25);
}

static void a_tolerance_below_the_noise_ends_with_a_warning(void **state) {
    backend *on = backend_of(state);
    sample edges = make_sample(on, SKEWED, 300, 2000, 1);
    kinhop_graph *graph = build_sample(on, &edges);
    kinhop_pagerank_options options = default_options();
    options.tol = 1e-12;
    const double *expected = textbook_pagerank(on, &edges, &options);
    kinhop_pagerank_result result;
    options.precision = KINHOP_FLOAT32;
    options.tol = 1e-6; /* near the noise, but within reach */
    rank(on, graph, options, &result);
    assert_int_equal(on->warnings, 0);
    options.tol = 0;
    for (int wide = 0; wide < 2; wide++) {
        options.precision = wide ? KINHOP_FLOAT64 : KINHOP_FLOAT32;
        assert_ranks_near(rank(on, graph, options, &result), expected, 300, wide ? 1e-13 : 2e-6);
        assert_in_range(result.iterations, 5, 300);
        assert_int_equal(on->warnings, wide + 1);
    }
    kinhop_graph_free(graph);
}

/* On a path of three, momentum lands on a change of exactly 0, and plain float32 steps swing for
 * ever between two states, the further apart the nearer alpha is to 1. */
static void rounding_never_uses_up_the_steps(void **state) {
    backend *on = backend_of(state);
    sample edges = {3, 2, false, (uint32_t[]){0, 1}, (uint32_t[]){1, 2}, NULL};
    kinhop_graph *graph = build_sample(on, &edges);
    kinhop_pagerank_options options = default_options();
    kinhop_pagerank_result result;
    options.tol = 0;
    assert_ranks_near(rank(on, graph, options, &result),
                      (double[]){19 / 74.0, 36 / 74.0, 19 / 74.0}, 3, 1e-14);
    options = default_options();
    options.alpha = 0.995;
    options.method = KINHOP_PAGERANK_POWER;
    options.precision = KINHOP_FLOAT32;
    check_ranks(on, &edges, graph, options);
    assert_int_equal(on->warnings, 2);
    kinhop_graph_free(graph);
}

static void running_out_of_steps_leaves_the_ranks_alone(void **state) {
    backend *on = backend_of(state);
    sample edges = make_sample(on, LOCAL, 100, 200, 1);
    kinhop_graph *graph = build_sample(on, &edges);
    kinhop_pagerank_options options = default_options();
    options.max_iter = 5;
    const double *zeros = ALLOCATE(on, double, 100);
    kinhop_array ranks = place(on, zeros, KINHOP_FLOAT64, 100);
    kinhop_pagerank_result result = {.size = sizeof result};
    ASSERT_FAILS(on->context, kinhop_pagerank(on->context, graph, &options, &ranks, &result),
                 KINHOP_NOT_CONVERGED, "5 iterations");
    assert_int_equal(result.iterations, 5);
    assert_true(result.residual > options.tol);
    assert_memory_equal(fetch(on, &ranks), zeros, 100 * sizeof(double));
    kinhop_graph_free(graph);
}

static void weights_of_any_scale_give_the_same_ranks(void **state) {
    backend *on = backend_of(state);
    double weights[] = {1, 3, 2, 2};
    sample edges = {3, 4, true, (uint32_t[]){0, 0, 1, 1}, (uint32_t[]){1, 2, 0, 2}, weights};
    kinhop_pagerank_options options = default_options();
    options.weighted = true;
    const double *expected = textbook_pagerank(on, &edges, &options);
    edges.weights = (double[]){DBL_MAX / 3, DBL_MAX, DBL_TRUE_MIN, DBL_TRUE_MIN};
    kinhop_array jump =
        kinhop_vector((double[]){DBL_MAX, DBL_MAX, DBL_MAX}, KINHOP_FLOAT64, 3, KINHOP_HOST);
    options.personalize = &jump;
    kinhop_graph *graph = build_sample(on, &edges);
    kinhop_pagerank_result result;
    assert_ranks_near(rank(on, graph, options, &result), expected, 3, 1e-6);
    kinhop_graph_free(graph);
}

static void bad_arguments_are_refused(void **state) {
    backend *on = backend_of(state);
    kinhop_context *context = on->context;
    sample edges = {2, 2, true, (uint32_t[]){0, 1}, (uint32_t[]){1, 0}, (double[]){1, -2}};
    kinhop_graph *graph = build_sample(on, &edges);
    kinhop_array ranks = place(on, (double[]){0, 0}, KINHOP_FLOAT64, 2);
    kinhop_array not_a_number = place(on, (double[]){1, NAN}, KINHOP_FLOAT64, 2);
    kinhop_array too_short = place(on, (double[]){1}, KINHOP_FLOAT64, 1);
    kinhop_pagerank_options bad[6];
    for (int i = 0; i < 6; i++)
        bad[i] = default_options();
    bad[0].alpha = NAN;
    bad[1].tol = -1;
    bad[2].start = &too_short;
    bad[3].weighted = true;
    bad[4].personalize = &ranks;
    bad[5].start = &not_a_number;
    const char *words[] = {"Alpha",    "tolerance", "2 rows", "from 1 to 0 is -2",
                           "all zero", "is nan"};
    for (int i = 0; i < 6; i++)
        ASSERT_FAILS(context, kinhop_pagerank(context, graph, &bad[i], &ranks, NULL),
                     i < 3 ? KINHOP_BAD_ARGUMENT : KINHOP_BAD_INPUT, words[i]);
    kinhop_pagerank_result unsized = {0};
    ASSERT_FAILS(context, kinhop_pagerank(context, graph, NULL, &ranks, &unsized),
                 KINHOP_BAD_ARGUMENT, "result's size");
    kinhop_graph_free(graph);
}

typedef struct rival {
    kinhop_context_options options;
    const kinhop_graph *graph;
    kinhop_array ranks;
    kinhop_status status;
} rival;

static void *rank_in_own_context(void *argument) {
    rival *job = argument;
    kinhop_context *context = NULL;
    kinhop_pagerank_options options = default_options();
    options.iterations = 4;
    job->status = kinhop_context_create(&job->options, &context);
    if (job->status == KINHOP_OK)
        job->status = kinhop_pagerank(context, job->graph, &options, &job->ranks, NULL);
    kinhop_context_free(context);
    return NULL;
}

/* The threads race to prepare one graph, with different thread counts and on both devices. */
static void contexts_share_a_graph_and_agree(void **state) {
    skip_if_racechecked();
    backend *on = backend_of(state);
    uint32_t count = on->is_slow ? 3000 : 100000;
    sample edges = make_sample(on, SKEWED, count, 4 * (uint64_t)count, 1);
    kinhop_graph *graph = build_sample(on, &edges);
    rival rivals[3];
    pthread_t threads[3];
    for (int i = 0; i < 3; i++) {
        double *ranks = ALLOCATE(on, double, count);
        rivals[i] = (rival){backend_options(on), graph,
                            kinhop_vector(ranks, KINHOP_FLOAT64, count, KINHOP_HOST), KINHOP_OK};
        rivals[i].options.threads = 1 + i;
    }
    rivals[2].options.device = KINHOP_DEVICE_CPU;
    for (int i = 0; i < 3; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, rank_in_own_context, &rivals[i]), 0);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < 3; i++)
        assert_int_equal(rivals[i].status, KINHOP_OK);
    assert_memory_equal(rivals[0].ranks.data, rivals[1].ranks.data, count * sizeof(double));
    assert_ranks_near(rivals[0].ranks.data, rivals[2].ranks.data, count, 1e-12);

    kinhop_graph_trim(graph);
    rank_in_own_context(&rivals[0]);
    assert_int_equal(rivals[0].status, KINHOP_OK);
    assert_memory_equal(rivals[0].ranks.data, rivals[1].ranks.data, count * sizeof(double));
    kinhop_graph_free(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_BACKEND(random_options_match_the_textbook),
        ON_EVERY_BACKEND(large_graphs_match_the_textbook),
        ON_EVERY_BACKEND(a_second_run_gives_the_same_bits),
        ON_EVERY_BACKEND(stars_around_a_byte_of_links),
        ON_EVERY_BACKEND(bands_of_many_batches),
        ON_EVERY_BACKEND(many_ids_with_few_links),
        ON_EVERY_BACKEND(momentum_halves_the_steps_on_a_slow_graph),
        ON_EVERY_BACKEND(gentle_momentum_saves_steps_on_a_quick_graph),
        ON_EVERY_BACKEND(momentum_costs_little_on_random_directed_graphs),
        ON_EVERY_BACKEND(momentum_leaves_the_slowest_errors_asleep),
        ON_EVERY_BACKEND(momentum_leaves_no_rank_negative),
        ON_EVERY_BACKEND(ranks_that_were_cut_off_sum_to_one),
        ON_EVERY_BACKEND(momentum_is_given_up_on_a_cycle),
        ON_EVERY_BACKEND(a_tolerance_below_the_noise_ends_with_a_warning),
        ON_EVERY_BACKEND(rounding_never_uses_up_the_steps),
        ON_EVERY_BACKEND(running_out_of_steps_leaves_the_ranks_alone),
        ON_EVERY_BACKEND(weights_of_any_scale_give_the_same_ranks),
        ON_EVERY_BACKEND(bad_arguments_are_refused),
        ON_EVERY_BACKEND(contexts_share_a_graph_and_agree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
