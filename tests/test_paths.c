/* Searches from some sources, by every method on every back end, against the textbook's. */
#include "support/searches.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

/* Builds the graph, and returns the status that every method rightly gave. */
static kinhop_status check(backend *on, question asked, kinhop_type type, const char *label) {
    kinhop_graph *graph = build_network(on, asked.net);
    kinhop_status status = check_every_method(on, graph, asked, type, label);
    kinhop_graph_free(graph);
    return status;
}

/* ---- Seeded cases ---- */

static kinhop_status check_round(backend *on, uint32_t round) {
    uint64_t seed = round;
    terrain shape_kind = (terrain)(round / WEIGHTING_COUNT % TERRAIN_COUNT);
    weighting weight_kind = (weighting)(round % WEIGHTING_COUNT);
    uint32_t count = 1 + draw(&seed, draw(&seed, 5) == 0 ? 6 : on->is_slow ? 48 : 400);
    network net = make_network(on, shape_kind, count, seed);
    net.edges.directed = draw(&seed, weight_kind < NEGATIVE ? 2 : 8) != 0;
    weigh_network(on, &net, weight_kind, seed);

    uint32_t sources[6] = {net.start};
    question asked = question_about(&net);
    asked.hops = draw(&seed, weight_kind == NO_WEIGHTS ? 2 : 8) == 0;
    asked.sources = sources;
    for (; asked.source_count < 6 && draw(&seed, 3) == 0; asked.source_count++)
        sources[asked.source_count] = draw(&seed, count);
    draw_limits(on, &asked, &seed);
    static const kinhop_type types[] = {KINHOP_FLOAT64, KINHOP_INT32, KINHOP_INT64, KINHOP_INT64};
    kinhop_type type = types[net.edges.weights && !asked.hops ? 0 : draw(&seed, 4)];

    char label[96];
    snprintf(label, sizeof label, "round %u (terrain %d, weighting %d, %u vertices)", round,
             shape_kind, weight_kind, count);
    return check(on, asked, type, label);
}

static void random_questions_match_the_textbook(void **state) {
    backend *on = backend_of(state);
    uint32_t outcomes[KINHOP_NEGATIVE_CYCLE + 1] = {0};
    uint32_t rounds = (on->is_slow ? 1 : 6) * TERRAIN_COUNT * WEIGHTING_COUNT / 2;
    uint32_t stride =
        on->is_slow ? 5 : 1; /* which still meets every weighting on half the terrains */
    for (uint32_t round = 0; round < rounds; round++) {
        outcomes[check_round(on, round * stride)]++;
        kh_pool_release(&on->memory);
    }
    assert_true(outcomes[KINHOP_OK] > rounds / 2);
    assert_true(outcomes[KINHOP_TOO_LARGE] > 0 && outcomes[KINHOP_NEGATIVE_CYCLE] > 0);
}

typedef struct large_case {
    terrain shape_kind;
    weighting weight_kind;
    bool directed;
    uint32_t vertex_count;
} large_case;

/* With `limited`, it also searches for a target from many sources. */
static void check_large(backend *on, large_case given, bool limited) {
    uint64_t seed = given.shape_kind * WEIGHTING_COUNT + given.weight_kind;
    network net = make_network(on, given.shape_kind, given.vertex_count, seed);
    net.edges.directed = given.directed;
    weigh_network(on, &net, given.weight_kind, seed);
    char label[64];
    snprintf(label, sizeof label, "terrain %d, weighting %d", given.shape_kind, given.weight_kind);
    kinhop_graph *graph = build_network(on, &net);
    kinhop_type type = net.edges.weights ? KINHOP_FLOAT64 : KINHOP_INT64;
    question asked = question_about(&net);
    assert_int_equal(check_every_method(on, graph, asked, type, label), KINHOP_OK);
    if (limited) {
        asked.sources = net.edges.targets;
        asked.source_count = 2 + given.vertex_count / 100;
        asked.options.target = net.edges.targets[net.edges.edge_count / 2];
        assert_int_equal(check_every_method(on, graph, asked, type, label), KINHOP_OK);
    }
    kinhop_graph_free(graph);
    kh_pool_release(&on->memory);
}

/* Enough for every thread of a CPU, and on a real GPU for races between blocks to show. */
static void large_graphs_match_the_textbook(void **state) {
    backend *on = backend_of(state);
    static const large_case cases[] = {
        {RANDOM, NO_WEIGHTS, true, 200000},  {RANDOM, SPREAD, false, 60000},
        {RANDOM, NEGATIVE, true, 40000},     {HUBS, NO_WEIGHTS, false, 60000},
        {HUBS, SMALL, true, 100000},         {HUBS, MOSTLY_ZERO, false, 40000},
        {GRID, NO_WEIGHTS, true, 160000},    {GRID, FRACTIONS, false, 40000},
        {DENSE, PAST_INT32, true, 20000},    {TAIL_AND_CORE, NO_WEIGHTS, false, 20000},
        {TAIL_AND_CORE, SMALL, true, 20000},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        large_case scaled = cases[i];
        scaled.vertex_count /= is_quick_gpu(on) ? 1 : on->is_slow ? 300 : 8;
        check_large(on, scaled, true);
    }
}

/* A method whose cost is size times depth never finishes this. A GPU takes microseconds a hop, and
 * would walk a chain of zeros again for its parents. */
static void a_million_in_a_chain(void **state) {
    backend *on = backend_of(state);
    weighting kind = is_quick_gpu(on) ? SMALL : ALL_ZERO;
    check_large(on, (large_case){CHAIN, kind, true, on->is_slow ? 200 : 1000000}, false);
}

static void chains_may_be_shuffled_or_weigh_nothing(void **state) {
    backend *on = backend_of(state);
    uint32_t count = on->is_slow ? 100 : 30000;
    check_large(on, (large_case){CHAIN, ALL_ZERO, false, count}, false);
    check_large(on, (large_case){SHUFFLED_CHAIN, SMALL, true, count}, false);
}

static void hops_along_a_million(void **state) {
    backend *on = backend_of(state);
    network net = make_network(on, CHAIN, on->is_slow ? 300 : 1000000, 1);
    kinhop_graph *graph = build_network(on, &net);
    question asked = question_about(&net);
    asked.hops = true;
    answer right = textbook_paths(on, &asked);
    reply got = ask(on, on->context, graph, &asked, KINHOP_INT32, true);
    check_reply(on, &asked, &right, &got, "a chain");
    kinhop_graph_free(graph);
}

static void a_million_in_a_star(void **state) {
    backend *on = backend_of(state);
    check_large(on, (large_case){STAR, SPREAD, true, on->is_slow ? 3000 : 1000002}, false);
}

/* ---- Chosen cases ---- */

static network whole_chain(backend *on, int64_t *weights, uint32_t edge_count) {
    network net = make_network(on, CHAIN, edge_count + 1, 0);
    net.whole_weights = weights;
    return net;
}

static void whole_distances_are_exact_or_refused(void **state) {
    backend *on = backend_of(state);
    const int64_t inexact = ((int64_t)1 << 53) + 1;
    const struct {
        int64_t distance;
        kinhop_type type;
        bool fits;
    } cases[] = {
        {INT32_MAX - 2, KINHOP_INT32, true},
        {INT32_MAX - 1, KINHOP_INT32, true},
        {INT32_MAX, KINHOP_INT32, false},
        {INT32_MAX, KINHOP_INT64, true},
        {2 * (int64_t)INT32_MAX, KINHOP_INT64, true},
        {INT32_MIN, KINHOP_INT32, true},
        {(int64_t)INT32_MIN - 1, KINHOP_INT32, false},
        {inexact - 1, KINHOP_FLOAT64, true},
        {inexact, KINHOP_FLOAT64, false},
        {inexact, KINHOP_INT64, true},
        {INT64_MAX - 2, KINHOP_INT64, true},
        {INT64_MAX - 2, KINHOP_FLOAT64, false},
        {INT64_MAX, KINHOP_INT64, false},
        {INT64_MIN + 1, KINHOP_INT64, true},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        int64_t half = cases[i].distance / 2;
        int64_t weights[] = {half, cases[i].distance - half};
        network net = whole_chain(on, weights, 2);
        assert_int_equal(check(on, question_about(&net), cases[i].type, "two halves"),
                         cases[i].fits ? KINHOP_OK : KINHOP_TOO_LARGE);
    }
}

static void overflow_matters_only_where_it_is_asked_for(void **state) {
    backend *on = backend_of(state);
    network net = whole_chain(on, (int64_t[]){INT64_MAX - 5, INT64_MAX, 1}, 3);
    question asked = question_about(&net);
    assert_int_equal(check(on, asked, KINHOP_INT64, "no limit"), KINHOP_TOO_LARGE);
    asked.options.target = 1;
    assert_int_equal(check(on, asked, KINHOP_INT64, "a target"), KINHOP_OK);
    asked.options.target = KINHOP_NONE;
    for (int short_by = 0; short_by < 2; short_by++) {
        asked.options.whole_cutoff = INT64_MAX - 5 - short_by;
        assert_int_equal(check(on, asked, KINHOP_INT64, "a cutoff"), KINHOP_OK);
    }
}

static void a_cutoff_past_int32_falls_between_sums_of_int32(void **state) {
    backend *on = backend_of(state);
    network net = whole_chain(on, (int64_t[]){INT32_MAX - 9, INT32_MAX - 9, 100}, 3);
    question asked = question_about(&net);
    asked.options.cutoff = 0x1p32;
    assert_int_equal(textbook_paths(on, &asked).reached_count, 3);
    assert_int_equal(check(on, asked, KINHOP_INT64, "between"), KINHOP_OK);
}

/* The last vertex is at 0, by way of one that is past the cutoff and overflows. */
static void a_cutoff_hides_no_way_back_from_overflow(void **state) {
    backend *on = backend_of(state);
    const int64_t big = INT64_MAX - 9;
    network net = whole_chain(on, (int64_t[]){big, big, -big, -big}, 4);
    question asked = question_about(&net);
    asked.options.cutoff = 5;
    check(on, asked, KINHOP_INT64, "out and back");
}

static void sums_below_the_range_are_refused(void **state) {
    backend *on = backend_of(state);
    network net = whole_chain(on, (int64_t[]){INT64_MIN + 1, -5, 9}, 3);
    assert_int_equal(check(on, question_about(&net), KINHOP_INT64, "whole"), KINHOP_TOO_LARGE);
    net.whole_weights = NULL;
    net.edges.weights = (double[]){-DBL_MAX, -DBL_MAX, 9};
    assert_int_equal(check(on, question_about(&net), KINHOP_FLOAT64, "real"), KINHOP_TOO_LARGE);
}

static void only_a_cycle_that_is_reached_is_an_error(void **state) {
    backend *on = backend_of(state);
    network net = {{5, 5, true, (uint32_t[]){0, 2, 3, 4, 4}, (uint32_t[]){1, 3, 4, 2, 0}, NULL},
                   (int64_t[]){1, 2, -7, 4, 1},
                   0};
    assert_int_equal(check(on, question_about(&net), KINHOP_INT64, "beyond"), KINHOP_OK);
    net.start = 3;
    question asked = question_about(&net);
    assert_int_equal(check(on, asked, KINHOP_INT64, "within"), KINHOP_NEGATIVE_CYCLE);
    assert_sentence_has(kinhop_error(on->context), "cycle");
    asked.hops = true;
    assert_int_equal(check(on, asked, KINHOP_INT64, "hops"), KINHOP_OK);

    net.whole_weights[1] = 3;
    assert_int_equal(check(on, question_about(&net), KINHOP_INT64, "of zero"), KINHOP_OK);
    net.edges.directed = false;
    assert_int_equal(check(on, question_about(&net), KINHOP_INT64, "both ways"),
                     KINHOP_NEGATIVE_CYCLE);
    assert_sentence_has(kinhop_error(on->context), "undirected");
}

/* One lap takes the sum past the range, where it can fall no further. */
static void a_cycle_of_huge_weights_is_found(void **state) {
    backend *on = backend_of(state);
    network net = {{3, 3, true, (uint32_t[]){0, 1, 2}, (uint32_t[]){1, 2, 1}, NULL},
                   (int64_t[]){1, INT64_MIN / 2, INT64_MIN / 2 - 9},
                   0};
    assert_int_equal(check(on, question_about(&net), KINHOP_INT64, "huge"), KINHOP_NEGATIVE_CYCLE);
}

/* As doubles, 0.1 + 0.2 - 0.3 is above zero; but from some distances a rounded lap ends lower. */
static void rounding_makes_no_negative_cycle(void **state) {
    backend *on = backend_of(state);
    int falling_laps = 0;
    for (int step = 0; step < 24; step++) {
        double entry = step * 0.37;
        falling_laps += entry + 0.1 + 0.2 - 0.3 < entry;
        network net = {.edges = {4, 4, true, (uint32_t[]){0, 1, 2, 3}, (uint32_t[]){1, 2, 3, 1},
                                 (double[]){entry, 0.1, 0.2, -0.3}}};
        const double expected[] = {0, entry, entry + 0.1, entry + 0.3};
        kinhop_graph *graph = build_network(on, &net);
        question asked = question_about(&net);
        asked.options.method = (kinhop_path_method)(step % PATH_METHOD_COUNT);
        reply got = ask(on, on->context, graph, &asked, KINHOP_FLOAT64, true);
        ASSERT_OK(on->context, got.status);
        for (uint32_t v = 0; v < 4; v++) {
            assert_true(fabs(((const double *)got.distances.data)[v] - expected[v]) < 1e-13);
            assert_int_equal(got.parents[v], v == 0 ? KINHOP_NONE : v - 1);
        }
        kinhop_graph_free(graph);
    }
    assert_true(falling_laps > 0);
}

/* The cycle 1, 2, 3 is met first from far, where a lap falls, and later from 0, where it does not.
 * Rounding sums up would show at vertex 9, and on one device only. */
static void a_lap_that_falls_only_on_the_way_changes_no_bit(void **state) {
    backend *on = backend_of(state);
    double far = 1;
    while (!(far + 0.1 + 0.2 - 0.3 < far))
        far++;
    network net = {.edges = {10, 11, true, (uint32_t[]){0, 1, 2, 3, 0, 4, 5, 6, 7, 0, 8},
                             (uint32_t[]){1, 2, 3, 1, 4, 5, 6, 7, 1, 8, 9},
                             (double[]){far, 0.1, 0.2, -0.3, 0, 0, 0, 0, 0, 0.1, 0.7}}};
    kinhop_graph *graph = build_network(on, &net);
    question asked = question_about(&net);
    reply got = ask(on, on->context, graph, &asked, KINHOP_FLOAT64, false);
    ASSERT_OK(on->context, got.status);
    const double expected[] = {0, 0, 0.1, 0.1 + 0.2, 0, 0, 0, 0, 0.1, 0.1 + 0.7};
    assert_memory_equal(got.distances.data, expected, sizeof expected);
    kinhop_graph_free(graph);
}

/* Pins the rule by hand, as the textbook's version of it is no simpler than the library's. */
static void parents_form_a_tree_across_a_cycle_of_zeros(void **state) {
    backend *on = backend_of(state);
    network net = {
        {5, 6, false, (uint32_t[]){4, 4, 3, 2, 1, 0}, (uint32_t[]){3, 2, 1, 1, 0, 0}, NULL},
        (int64_t[]){5, 5, 0, 0, 0, 0},
        4};
    question asked = question_about(&net);
    const uint32_t expected[] = {1, 2, 4, 4, KINHOP_NONE};
    assert_memory_equal(textbook_paths(on, &asked).parents, expected, sizeof expected);
    assert_int_equal(check(on, asked, KINHOP_INT32, "zeros"), KINHOP_OK);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_BACKEND(random_questions_match_the_textbook),
        ON_EVERY_BACKEND(large_graphs_match_the_textbook),
        ON_EVERY_BACKEND(a_million_in_a_chain),
        ON_EVERY_BACKEND(chains_may_be_shuffled_or_weigh_nothing),
        ON_EVERY_BACKEND(hops_along_a_million),
        ON_EVERY_BACKEND(a_million_in_a_star),
        ON_EVERY_BACKEND(whole_distances_are_exact_or_refused),
        ON_EVERY_BACKEND(overflow_matters_only_where_it_is_asked_for),
        ON_EVERY_BACKEND(a_cutoff_past_int32_falls_between_sums_of_int32),
        ON_EVERY_BACKEND(a_cutoff_hides_no_way_back_from_overflow),
        ON_EVERY_BACKEND(sums_below_the_range_are_refused),
        ON_EVERY_BACKEND(only_a_cycle_that_is_reached_is_an_error),
        ON_EVERY_BACKEND(a_cycle_of_huge_weights_is_found),
        ON_EVERY_BACKEND(rounding_makes_no_negative_cycle),
        ON_EVERY_BACKEND(a_lap_that_falls_only_on_the_way_changes_no_bit),
        ON_EVERY_BACKEND(parents_form_a_tree_across_a_cycle_of_zeros),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]); /* such as "*million*CPU" */
    return cmocka_run_group_tests(tests, NULL, NULL);
}
