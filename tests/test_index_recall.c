/* The recall that an index is asked for is the one that it gives, whatever the data. */
#include "support/trial.h"

#include <math.h>

static void check_recall(trial *run, const kinhop_array *queries, uint32_t k, double recall) {
    run->search.recall = recall;
    findings got = search_for(run, queries, k);
    assert_recall(&got, recall);
    assert_int_equal(got.result.beam, kinhop_index_beam(run->index, k, recall));
    assert_true(got.result.recall >= recall && got.result.recall <= 1);
    if (!(fabs(got.result.recall - got.recall) <= 0.03 + 4 * got.error))
        fail_msg("The recall is %.3f +- %.3f and its estimate %.3f, with k %u and beam %u",
                 got.recall, got.error, got.result.recall, k, got.result.beam);
}

/* A sparse graph of noise, so that a narrow beam does miss. */
static trial open_sparse(backend *on, kinhop_metric metric) {
    trial run =
        open_trial(on, (cloud){NOISE, KINHOP_FLOAT32, 20}, metric, sized(on, 120, 2500, 100000));
    run.options.degree = sized(on, 6, 10, 24);
    return run;
}

static void the_asked_recall_is_reached_and_estimated(void **state) {
    backend *on = backend_of(state);
    for (uint32_t round = 0; round < sized(on, 1, 4, 6); round++) {
        trial run = open_sparse(on, round % 3);
        run.options.method = round < 3 ? KINHOP_KNN_GRAPH : KINHOP_KNN_NSW;
        ASSERT_OK(on->context, build_rows(&run, (uint32_t)run.vectors.rows));
        kinhop_array queries = draw_vectors(on, run.from, sized(on, 16, 200, 1000), 1);
        check_recall(&run, &queries, 1, 0.9);
        check_recall(&run, &queries, 10, 0.8);
        check_recall(&run, &queries, 10, 0.99);
        check_recall(&run, &queries, 30, 0.95);
        if (!on->is_slow) {
            check_recall(&run, &queries, 100, 0.95);
            assert_true(kinhop_index_beam(run.index, 10, 0.8) <
                        kinhop_index_beam(run.index, 10, 0.99));
        }
        assert_int_equal(on->warnings, 0);
        close_trial(&run);
    }
}

/* The rows lie near a flat, and the queries far off it. */
static void calibration_follows_queries_of_another_kind(void **state) {
    backend *on = backend_of(state);
    trial run = open_trial(on, (cloud){SMOOTH, KINHOP_FLOAT32, 64}, KINHOP_METRIC_L2,
                           sized(on, 80, 2500, 50000));
    run.options.degree = 8;
    ASSERT_OK(on->context, build_rows(&run, (uint32_t)run.vectors.rows));
    uint32_t own_beam = kinhop_index_beam(run.index, 10, 0.95);
    cloud other = {NOISE, KINHOP_FLOAT32, 64};
    kinhop_array sample = draw_vectors(on, other, sized(on, 16, 300, 1000), 1);
    kinhop_array queries = draw_vectors(on, other, sized(on, 16, 200, 1000), 2);
    sample = place_with_gaps(on, &sample);
    ASSERT_OK(on->context, kinhop_index_calibrate(on->context, run.index, &sample));
    check_recall(&run, &queries, 10, 0.95);
    assert_true(on->is_slow || kinhop_index_beam(run.index, 10, 0.95) != own_beam);
    close_trial(&run);
}

static void strange_queries_get_a_wider_beam(void **state) {
    backend *on = backend_of(state);
    if (on->is_slow)
        skip();
    cloud smooth = {SMOOTH, KINHOP_FLOAT32, 16};
    trial run = open_trial(on, smooth, KINHOP_METRIC_L2, 1500);
    run.options.degree = 8;
    ASSERT_OK(on->context, build_rows(&run, 1500));
    uint32_t usual_beam = kinhop_index_beam(run.index, 10, run.search.recall);
    const uint32_t count = 420;
    kinhop_array queries = draw_vectors(on, smooth, count, 1);
    assert_int_equal(search_for(&run, &queries, 10).result.beam, usual_beam);
    assert_int_equal(on->warnings, 0);

    /* Half of them are moved off the rows' flat. */
    const float *noise = draw_vectors(on, (cloud){NOISE, KINHOP_FLOAT32, 16}, count, 2).data;
    for (uint32_t i = 8 * count; i < 16 * count; i++)
        ((float *)queries.data)[i] += noise[i];
    findings got = search_for(&run, &queries, 10);
    assert_true(got.result.beam > usual_beam);
    assert_int_equal(on->warnings, 1);
    assert_recall(&got, run.search.recall);
    close_trial(&run);
}

/* No sample can show that a walk of part of the graph misses nothing. */
static void a_recall_out_of_reach_is_warned_of(void **state) {
    backend *on = backend_of(state);
    uint32_t rows = sized(on, KINHOP_MAX_BEAM + 1, KINHOP_MAX_BEAM + 1, 50000);
    trial run = open_trial(on, (cloud){SMOOTH, KINHOP_FLOAT32, 2}, KINHOP_METRIC_L2, rows);
    run.options.degree = run.options.beam = 8;
    build_on_cpu(&run, rows);
    run.search.recall = 0.99999;
    assert_int_equal(kinhop_index_beam(run.index, 10, run.search.recall), 0);
    on->warnings = 0;
    findings walked = search_fresh(&run, 2, 10);
    assert_true(walked.result.method == KINHOP_KNN_GRAPH && walked.result.recall < 0.99999);
    assert_int_equal(on->warnings, 1);
    run.search.method = KINHOP_KNN_AUTO;
    assert_int_equal(search_fresh(&run, 2, 10).result.method, KINHOP_KNN_EXACT);
    assert_int_equal(on->warnings, 2);
    close_trial(&run);
}

/* So sparse a graph falls into pieces, which only the thread joins. */
static void a_walk_of_all_the_rows_misses_none(void **state) {
    backend *on = backend_of(state);
    trial run = open_trial(on, (cloud){ISLANDS, KINHOP_FLOAT32, 8}, KINHOP_METRIC_L2, 600);
    run.options.method = KINHOP_KNN_NSW;
    run.options.degree = KINHOP_MIN_DEGREE;
    build_on_cpu(&run, 600);
    run.search.recall = 1;
    findings got = search_fresh(&run, sized(on, 6, 100, 100), 10);
    assert_true(got.result.beam == 600 && got.recall == 1);
    close_trial(&run);
}

/* A beam of nearly all the rows would reach any recall, so it has to be a narrow one. The fibres
 * cannot build so many rows, and search the CPU's index. */
static void check_graph(backend *on, cloud from, kinhop_metric metric) {
    uint32_t rows = sized(on, 1000, 2000, 50000);
    trial run = open_trial(on, from, metric, rows);
    if (on->is_slow)
        build_on_cpu(&run, rows);
    else
        ASSERT_OK(on->context, build_rows(&run, rows));
    findings got = search_fresh(&run, sized(on, 24, 200, 500), 10);
    assert_recall(&got, 0.95);
    assert_in_range(got.result.beam, 10, 200);
    assert_int_equal(on->warnings, 0);
    close_trial(&run);
}

/* Any beam will do, or exact search, so long as the recall is reached. */
static void check_answers(backend *on, cloud from, kinhop_metric metric, kinhop_knn_method method) {
    uint32_t rows = sized(on, 80, 1000, 20000);
    trial run = open_trial(on, from, metric, rows);
    run.options.method = method;
    run.search.method = KINHOP_KNN_AUTO;
    ASSERT_OK(on->context, build_rows(&run, rows));
    findings got = search_fresh(&run, sized(on, 6, 100, 300), 10);
    assert_recall(&got, 0.95);
    close_trial(&run);
}

static void check_hard_data(void **state, cloud_kind kind, kinhop_metric metric) {
    backend *on = backend_of(state);
    cloud from = {kind, KINHOP_FLOAT32, 32};
    check_graph(on, from, metric);
    check_answers(on, from, metric, on->is_slow ? KINHOP_KNN_GRAPH : KINHOP_KNN_NSW);
}

static void masses_of_copies(void **state) {
    check_hard_data(state, COPIES, KINHOP_METRIC_L2);
}

static void tight_clusters_far_apart(void **state) {
    check_hard_data(state, ISLANDS, KINHOP_METRIC_L2);
}

static void sorted_rows(void **state) {
    check_hard_data(state, SORTED, KINHOP_METRIC_L2);
}

static void outliers(void **state) {
    check_hard_data(state, STRAYS, KINHOP_METRIC_L2);
}

static void a_column_that_dwarfs_the_rest(void **state) {
    check_hard_data(state, LOUD_COLUMN, KINHOP_METRIC_L2);
}

static void rows_far_from_the_origin(void **state) {
    check_hard_data(state, REMOTE, KINHOP_METRIC_L2);
}

static void extreme_lengths_under_cosine(void **state) {
    check_hard_data(state, EXTREME_LENGTHS, KINHOP_METRIC_COSINE);
}

static void varied_lengths_under_inner_product(void **state) {
    check_hard_data(state, VARIED_LENGTHS, KINHOP_METRIC_IP);
}

static void rows_that_are_all_the_same(void **state) {
    backend *on = backend_of(state);
    for (uint32_t round = 0; round < sized(on, 1, 3, 3); round++) {
        trial run =
            open_trial(on, (cloud){SMOOTH, KINHOP_FLOAT32, 5}, round, sized(on, 60, 500, 20000));
        for (uint64_t i = 0; i < 5 * run.vectors.rows; i++)
            ((float *)run.vectors.data)[i] = round == KINHOP_METRIC_COSINE;
        ASSERT_OK(on->context, build_rows(&run, (uint32_t)run.vectors.rows));
        assert_true(search_fresh(&run, 4, 40).recall == 1);
        close_trial(&run);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_BACKEND(the_asked_recall_is_reached_and_estimated),
        ON_EVERY_BACKEND(calibration_follows_queries_of_another_kind),
        ON_EVERY_BACKEND(strange_queries_get_a_wider_beam),
        ON_EVERY_BACKEND(a_walk_of_all_the_rows_misses_none),
        ON_EVERY_BACKEND(a_recall_out_of_reach_is_warned_of),
        ON_EVERY_BACKEND(masses_of_copies),
        ON_EVERY_BACKEND(tight_clusters_far_apart),
        ON_EVERY_BACKEND(sorted_rows),
        ON_EVERY_BACKEND(outliers),
        ON_EVERY_BACKEND(a_column_that_dwarfs_the_rest),
        ON_EVERY_BACKEND(rows_far_from_the_origin),
        ON_EVERY_BACKEND(extreme_lengths_under_cosine),
        ON_EVERY_BACKEND(varied_lengths_under_inner_product),
        ON_EVERY_BACKEND(rows_that_are_all_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
