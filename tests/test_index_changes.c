/* Adding rows to an index and removing them, and their labels. */
#include "support/trial.h"

#include <string.h>

static trial open_smooth(backend *on, kinhop_metric metric, uint32_t rows) {
    return open_trial(on, (cloud){SMOOTH, KINHOP_FLOAT32, 16}, metric, rows);
}

/* The beam is bounded, since a wide enough one would hide a poor graph. */
static void check_queries(trial *run, const kinhop_array *queries) {
    findings got = search_for(run, queries, 10);
    assert_recall(&got, 0.95);
    assert_true(got.result.beam <= 200);
}

static void check_recall(trial *run) {
    kinhop_array queries = draw_vectors(run->on, run->from, sized(run->on, 6, 100, 500), 1);
    check_queries(run, &queries);
}

static void rows_are_added_one_at_a_time(void **state) {
    backend *on = backend_of(state);
    uint32_t rows = sized(on, 40, 1100, 1100);
    for (uint32_t round = 0; round < sized(on, 1, 2, 2); round++) {
        trial run = open_smooth(on, round, rows);
        run.options.method = round ? KINHOP_KNN_NSW : KINHOP_KNN_GRAPH;
        ASSERT_OK(on->context, build_rows(&run, 1));
        for (uint32_t row = 1; row < rows; row++) {
            ASSERT_OK(on->context, add_rows(&run, row, 1));
            audit_graph(&run);
        }
        check_recall(&run);
        close_trial(&run);
    }
}

static void an_index_grows_to_many_times_its_size(void **state) {
    backend *on = backend_of(state);
    uint32_t rows = sized(on, 90, 2000, 60000);
    trial run = open_smooth(on, KINHOP_METRIC_IP, rows);
    run.placed = run.options.borrow = true;
    ASSERT_OK(on->context, build_rows(&run, rows / 30));
    ASSERT_OK(on->context, add_rows(&run, rows / 30, 0));
    ASSERT_OK(on->context, add_rows(&run, rows / 30, rows / 2 - rows / 30));
    check_recall(&run);
    for (uint32_t first = rows / 2; first < rows; first += rows / 10)
        ASSERT_OK(on->context, add_rows(&run, first, rows / 10));
    check_recall(&run);
    close_trial(&run);
}

/* The codes were fitted to rows that are nowhere near it. */
static void a_far_cluster_is_added(void **state) {
    backend *on = backend_of(state);
    uint32_t rows = sized(on, 80, 2000, 50000);
    uint32_t near = rows - rows / 5;
    trial run = open_smooth(on, KINHOP_METRIC_L2, rows);
    kinhop_array queries = draw_vectors(on, run.from, sized(on, 6, 100, 500), 2);
    for (uint64_t i = near * run.from.dimensions; i < rows * run.from.dimensions; i++)
        ((float *)run.vectors.data)[i] += 500;
    for (uint64_t i = 0; i < queries.rows * queries.columns; i++)
        ((float *)queries.data)[i] += 500;
    ASSERT_OK(on->context, build_rows(&run, near));
    ASSERT_OK(on->context, add_rows(&run, near, rows - near));
    check_queries(&run, &queries);
    check_recall(&run);
    close_trial(&run);
}

/* The codes were fitted to rows that lie a hundred times as far apart. */
static void a_tight_cluster_is_added(void **state) {
    backend *on = backend_of(state);
    uint32_t rows = sized(on, 150, 2000, 50000);
    uint32_t old = sized(on, 80, 1600, 40000);
    trial run = open_smooth(on, KINHOP_METRIC_L2, rows);
    kinhop_array queries = draw_vectors(on, run.from, sized(on, 6, 100, 500), 2);
    for (uint64_t i = (uint64_t)old * run.from.dimensions; i < (uint64_t)rows * run.from.dimensions;
         i++)
        ((float *)run.vectors.data)[i] /= 100;
    for (uint64_t i = 0; i < queries.rows * queries.columns; i++)
        ((float *)queries.data)[i] /= 100;
    ASSERT_OK(on->context, build_rows(&run, old));
    ASSERT_OK(on->context, add_rows(&run, old, rows - old));
    check_queries(&run, &queries);
    close_trial(&run);
}

/* Of each vector that was stored many times, only the last copy is left. */
static void removed_copies_do_not_hide_the_one_that_is_left(void **state) {
    backend *on = backend_of(state);
    const uint32_t rows = 1000;
    const uint32_t copies = 40;
    const uint32_t originals = 5;
    trial run = open_smooth(on, KINHOP_METRIC_L2, rows);
    for (uint32_t row = originals; row < originals * copies; row++)
        memcpy(rows_of(run.vectors, row, 1).data, rows_of(run.vectors, row % originals, 1).data,
               run.vectors.row_stride);
    build_on_cpu(&run, rows);
    ASSERT_OK(on->context, remove_rows(&run, 0, originals * (copies - 1), 1));
    assert_int_equal(summary_of(&run).removed_rows, originals * (copies - 1));
    kinhop_array queries = rows_of(run.vectors, 0, originals);
    assert_true(search_for(&run, &queries, 1).recall == 1);
    close_trial(&run);
}

/* The queries are removed rows, row 0 among them, where walks begin. */
static void removed_rows_are_never_returned(void **state) {
    backend *on = backend_of(state);
    uint32_t rows = sized(on, 80, 1500, 40000);
    trial run = open_smooth(on, KINHOP_METRIC_L2, rows);
    kinhop_array queries = rows_of(run.vectors, 0, sized(on, 6, 100, 500));
    ASSERT_OK(on->context, build_rows(&run, rows));
    ASSERT_OK(on->context, remove_rows(&run, 0, 0, 1));
    ASSERT_OK(on->context, remove_rows(&run, 0, rows / 4 - 1, 1));
    assert_int_equal(summary_of(&run).removed_rows, rows / 4 - 1);
    check_queries(&run, &queries);
    run.search.method = KINHOP_KNN_EXACT;
    assert_int_equal(search_for(&run, &queries, 10).result.method, KINHOP_KNN_EXACT);

    run.search.method = KINHOP_KNN_GRAPH;
    ASSERT_OK(on->context, remove_rows(&run, rows / 2, 2, 1));
    assert_true(summary_of(&run).removed_rows < 2);
    check_queries(&run, &queries);
    close_trial(&run);
}

/* Fewer than a quarter go, so they stay in the graph, but they are all that is near the queries. */
static void a_whole_region_is_removed(void **state) {
    backend *on = backend_of(state);
    uint32_t rows = sized(on, 80, 2000, 50000);
    trial run = open_trial(on, (cloud){SORTED, KINHOP_FLOAT32, 16}, KINHOP_METRIC_L2, rows);
    ASSERT_OK(on->context, build_rows(&run, rows));
    ASSERT_OK(on->context, remove_rows(&run, 2 * rows / 5, rows / 5, 1));
    kinhop_array queries = rows_of(run.vectors, 9 * rows / 20, sized(on, 6, 50, 200));
    findings got = search_for(&run, &queries, 10);
    assert_recall(&got, 0.95);
    close_trial(&run);
}

static void recall_holds_after_half_are_replaced(void **state) {
    backend *on = backend_of(state);
    uint32_t rows = sized(on, 60, 2000, 50000);
    uint32_t turns = sized(on, 3, 10, 10);
    uint32_t each = rows / 2 / turns;
    trial run = open_smooth(on, KINHOP_METRIC_COSINE, rows + rows / 2);
    ASSERT_OK(on->context, build_rows(&run, rows));
    for (uint32_t turn = 0; turn < turns; turn++) {
        ASSERT_OK(on->context, remove_rows(&run, 2 * turn * each, each, 2));
        ASSERT_OK(on->context, add_rows(&run, rows + turn * each, each));
        if (turn % 3 == 2 || turn + 1 == turns)
            check_recall(&run);
    }
    close_trial(&run);
}

/* The labels count on past those that are gone. */
static void an_index_is_emptied_and_filled_again(void **state) {
    backend *on = backend_of(state);
    uint32_t half = sized(on, 35, 500, 5000);
    trial run = open_smooth(on, KINHOP_METRIC_L2, 2 * half);
    ASSERT_OK(on->context, build_rows(&run, half));
    ASSERT_OK(on->context, remove_rows(&run, 0, half, 1));
    for (kinhop_knn_method method = KINHOP_KNN_AUTO; method <= KINHOP_KNN_GRAPH; method++) {
        run.search.method = method;
        assert_int_equal(search_fresh(&run, 2, 3).result.found, 0);
    }
    ASSERT_FAILS(on->context, kinhop_index_calibrate(on->context, run.index, &run.vectors),
                 KINHOP_BAD_INPUT, "no rows");
    ASSERT_OK(on->context, add_rows(&run, half, 1));
    assert_int_equal(search_fresh(&run, 2, 3).labels[0], half);
    ASSERT_OK(on->context, add_rows(&run, half + 1, half - 1));
    check_recall(&run);
    close_trial(&run);
}

/* Copies tie, so the order of the answers shows which row came first. */
static void a_removed_label_may_come_back(void **state) {
    backend *on = backend_of(state);
    uint32_t rows = sized(on, 40, 300, 3000);
    for (int round = 0; round < 2; round++) {
        trial run = open_trial(on, (cloud){COPIES, KINHOP_INT8, 8}, KINHOP_METRIC_L2, rows);
        run.first_label = round ? (uint64_t)1 << 63 : 0;
        run.label_step = round ? (uint64_t)1 << 40 : 1;
        run.placed = round;
        ASSERT_OK(on->context, build_rows(&run, rows));
        assert_int_equal(summary_of(&run).has_labels, round);
        for (int turn = 0; turn < 4; turn++) {
            ASSERT_OK(on->context, remove_rows(&run, 0, rows / 10, 1));
            ASSERT_OK(on->context, add_rows(&run, 0, rows / 10));
            assert_true(search_fresh(&run, 1, (uint32_t)kh_min(rows, 1000)).recall > 0.9);
        }
        assert_true(summary_of(&run).has_labels);
        close_trial(&run);
    }
}

static void labels_have_any_integer_type(void **state) {
    backend *on = backend_of(state);
    const kinhop_array given[] = {
        kinhop_vector((int32_t[]){7, 9, 11}, KINHOP_INT32, 3, KINHOP_HOST),
        kinhop_vector((uint32_t[]){7, 9, 11}, KINHOP_UINT32, 3, KINHOP_HOST),
        kinhop_vector((int64_t[]){7, 9, 11}, KINHOP_INT64, 3, KINHOP_HOST),
        {(uint64_t[]){11, 9, 7} + 2, KINHOP_UINT64, KINHOP_HOST, 3, 1, -8}};
    trial run = open_smooth(on, KINHOP_METRIC_L2, 3);
    run.first_label = 7;
    run.label_step = 2;
    ASSERT_OK(on->context, build_rows(&run, 3));
    for (size_t i = 0; i < KH_COUNT_OF(given); i++) {
        kinhop_array labels = i % 2 ? given[i] : place_with_gaps(on, &given[i]);
        ASSERT_OK(on->context, kinhop_index_remove(on->context, run.index, &labels));
        ASSERT_OK(on->context, kinhop_index_add(on->context, run.index, &run.vectors, &labels));
        assert_int_equal(search_for(&run, &run.vectors, 3).labels[6], 11);
    }
    close_trial(&run);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_BACKEND(rows_are_added_one_at_a_time),
        ON_EVERY_BACKEND(an_index_grows_to_many_times_its_size),
        ON_EVERY_BACKEND(a_far_cluster_is_added),
        ON_EVERY_BACKEND(a_tight_cluster_is_added),
        ON_EVERY_BACKEND(removed_copies_do_not_hide_the_one_that_is_left),
        ON_EVERY_BACKEND(removed_rows_are_never_returned),
        ON_EVERY_BACKEND(a_whole_region_is_removed),
        ON_EVERY_BACKEND(recall_holds_after_half_are_replaced),
        ON_EVERY_BACKEND(an_index_is_emptied_and_filled_again),
        ON_EVERY_BACKEND(a_removed_label_may_come_back),
        ON_EVERY_BACKEND(labels_have_any_integer_type),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
