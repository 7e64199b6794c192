/* The index with every metric and type, at the edges of its sizes, and with arrays anywhere. */
#include "support/trial.h"

static const kinhop_type types[] = {KINHOP_FLOAT32, KINHOP_FLOAT16, KINHOP_INT8, KINHOP_UINT8};

static findings build_and_search(trial *run, uint32_t k) {
    backend *on = run->on;
    ASSERT_OK(on->context, build_rows(run, (uint32_t)run->vectors.rows));
    findings got = search_fresh(run, sized(on, 6, 50, 300), k);
    assert_int_equal(got.result.location, on->location);
    assert_int_equal(summary_of(run).location, on->location);
    assert_recall(&got, 0.95);
    return got;
}

static void every_metric_and_type_works(void **state) {
    backend *on = backend_of(state);
    for (uint32_t round = 0; round < sized(on, 4, 12, 12); round++) {
        trial run = open_trial(on, (cloud){SMOOTH, types[round % 4], 24}, round % 3,
                               sized(on, 70, 1000, 20000));
        run.placed = round % 2;
        findings got = build_and_search(&run, 10);
        assert_int_equal(got.result.method, KINHOP_KNN_GRAPH);
        assert_int_equal(on->warnings, 0);

        kinhop_array others = draw_vectors(on, (cloud){SMOOTH, types[round / 3], 24}, 3, 2);
        search_for(&run, &others, 10);
        close_trial(&run);
    }
}

static void any_dimensions_work(void **state) {
    backend *on = backend_of(state);
    const uint32_t dimensions[] = {1, 2, 3, 50, 128, 129, 1000, KINHOP_MAX_DIMENSIONS};
    for (uint32_t round = 0; round < sized(on, 1, 1, 3) * KH_COUNT_OF(dimensions); round++) {
        uint32_t columns = dimensions[round % KH_COUNT_OF(dimensions)];
        uint32_t rows = columns < 1000 ? sized(on, 40, 700, 10000) : sized(on, 12, 120, 3000);
        trial run = open_trial(on, (cloud){SMOOTH, KINHOP_FLOAT32, columns}, round % 3, rows);
        build_and_search(&run, 5);
        close_trial(&run);
    }
}

/* The kinds of data are chosen to need each width. The beam is narrow, so the codes must be right.
 */
static void every_width_of_code_works(void **state) {
    backend *on = backend_of(state);
    const cloud_kind kinds[] = {SMOOTH, LOUD_COLUMN, ISLANDS};
    const uint32_t dimensions[] = {100, 300, 1100};
    uint32_t widths = 0;
    for (uint32_t round = 0; round < sized(on, 6, 6, 9); round++) {
        uint32_t rows = 500;
        trial run = open_trial(on, (cloud){kinds[round % 3], KINHOP_FLOAT32, dimensions[round / 3]},
                               KINHOP_METRIC_L2, rows);
        run.options.degree = run.options.beam = 16;
        run.search.beam = 32;
        build_on_cpu(&run, rows - rows / 50);
        ASSERT_OK(on->context, add_rows(&run, rows - rows / 50, rows / 50));
        findings got = search_fresh(&run, sized(on, 10, 50, 300), 5);
        assert_recall(&got, 0.9);
        widths |= summary_of(&run).code_bits;
        close_trial(&run);
    }
    assert_int_equal(widths, 4 | 8 | 32);
}

/* The counts lie about the points at which a layer is added. */
static void any_number_of_rows_works(void **state) {
    backend *on = backend_of(state);
    const uint32_t counts[] = {1, 2, 31, 32, 33, 1025, 32769};
    for (uint32_t round = 0; round < 2 * sized(on, 5, 6, 7); round++) {
        trial run =
            open_trial(on, (cloud){SMOOTH, KINHOP_FLOAT32, 8}, round % 3, counts[round / 2]);
        run.options.method = round % 2 ? KINHOP_KNN_NSW : KINHOP_KNN_GRAPH;
        build_and_search(&run, round % 2 ? 1 : 32);
        close_trial(&run);
    }
}

static void any_k_works(void **state) {
    backend *on = backend_of(state);
    trial run = open_trial(on, (cloud){SMOOTH, KINHOP_FLOAT32, 16}, KINHOP_METRIC_L2,
                           sized(on, 100, 3000, 50000));
    build_and_search(&run, 1);
    const uint32_t ks[] = {2, 31, 32, 33, 100, 257, 1000, KINHOP_MAX_GRAPH_K};
    for (size_t i = 0; i < KH_COUNT_OF(ks); i++) {
        findings got = search_fresh(&run, sized(on, 2, 20, 100), ks[i]);
        assert_recall(&got, 0.95);
        assert_true(on->is_slow ||
                    (got.result.method == KINHOP_KNN_GRAPH && got.result.beam >= ks[i]));
    }
    close_trial(&run);
}

static void a_k_past_the_limit_needs_exact_search(void **state) {
    backend *on = backend_of(state);
    const uint32_t k = KINHOP_MAX_GRAPH_K + 1;
    trial run = open_trial(on, (cloud){SMOOTH, KINHOP_FLOAT32, 2}, KINHOP_METRIC_L2, k);
    run.options.degree = run.options.beam = 8;
    build_on_cpu(&run, k);
    kinhop_array query = rows_of(run.vectors, 0, 1);
    kinhop_array labels =
        kinhop_matrix(ALLOCATE(on, uint64_t, k), KINHOP_UINT64, 1, k, KINHOP_HOST);
    ASSERT_FAILS(
        on->context,
        kinhop_index_search(on->context, run.index, &query, &run.search, &labels, NULL, NULL),
        KINHOP_TOO_LARGE, "2048");
    run.search.method = KINHOP_KNN_AUTO;
    assert_int_equal(search_fresh(&run, 1, k + 5).result.method, KINHOP_KNN_EXACT);
    close_trial(&run);
}

static void any_degree_works(void **state) {
    backend *on = backend_of(state);
    const uint32_t degrees[] = {KINHOP_MIN_DEGREE, KINHOP_MAX_DEGREE, 33, 5, 16, 32, 64, 127};
    for (uint32_t round = 0; round < sized(on, 4, 10, 16); round++) {
        trial run = open_trial(on, (cloud){SMOOTH, KINHOP_FLOAT32, 12}, KINHOP_METRIC_L2,
                               sized(on, 60, 600, 10000));
        run.options.degree = degrees[round % KH_COUNT_OF(degrees)];
        run.options.method = round >= KH_COUNT_OF(degrees) ? KINHOP_KNN_NSW : KINHOP_KNN_GRAPH;
        build_and_search(&run, 10);
        close_trial(&run);
    }
}

static void any_beam_works(void **state) {
    backend *on = backend_of(state);
    uint32_t rows = sized(on, 40, 400, 4000);
    trial run = open_trial(on, (cloud){SMOOTH, KINHOP_FLOAT32, 12}, KINHOP_METRIC_L2, rows);
    run.options.beam = 1;
    build_and_search(&run, 10);
    run.options.beam = KINHOP_MAX_BUILD_BEAM;
    build_and_search(&run, 10);
    assert_int_equal(summary_of(&run).build_beam, KINHOP_MAX_BUILD_BEAM);
    run.search.beam = 1;
    assert_int_equal(search_fresh(&run, 4, 10).result.beam, 10);
    run.search.beam = KINHOP_MAX_BEAM;
    assert_true(search_fresh(&run, 4, 10).recall == 1);
    close_trial(&run);
}

/* Packed on the host, with gaps at the back end's location, and either of those borrowed. */
static void where_arrays_lie_changes_nothing(void **state) {
    backend *on = backend_of(state);
    trial run = open_trial(on, (cloud){SMOOTH, KINHOP_FLOAT16, 13}, KINHOP_METRIC_COSINE,
                           sized(on, 50, 600, 20000));
    findings first = build_and_search(&run, 7);
    for (int variant = 1; variant < 4; variant++) {
        run.placed = variant & 1;
        run.options.borrow = variant & 2;
        findings got = build_and_search(&run, 7);
        assert_same_findings(&got, &first);
    }
    close_trial(&run);
}

static void outputs_may_be_narrow_absent_or_empty(void **state) {
    enum {
        QUERIES = 3,
        ROWS = 20,
        K = ROWS + 2
    };
    backend *on = backend_of(state);
    kinhop_context *context = on->context;
    trial run = open_trial(on, (cloud){SMOOTH, KINHOP_FLOAT32, 6}, KINHOP_METRIC_L2, ROWS);
    ASSERT_OK(context, build_rows(&run, ROWS));
    kinhop_array queries = draw_vectors(on, run.from, QUERIES, 1);
    findings wide = search_for(&run, &queries, K);

    uint32_t room[QUERIES * K] = {0};
    kinhop_array labels = kinhop_matrix(room, KINHOP_UINT32, QUERIES, K, KINHOP_HOST);
    kinhop_array distances = kinhop_matrix(room, KINHOP_FLOAT32, QUERIES, K, KINHOP_HOST);
    distances = place_with_gaps(on, &distances);
    for (int wants_distances = 0; wants_distances < 2; wants_distances++) {
        ASSERT_OK(context, kinhop_index_search(context, run.index, &queries, NULL, &labels,
                                               wants_distances ? &distances : NULL, NULL));
        for (int i = 0; i < QUERIES * K; i++)
            assert_int_equal(room[i], (uint32_t)wide.labels[i]);
    }
    const float *narrow = fetch_without_gaps(on, &distances);
    for (int i = 0; i < QUERIES * K; i++)
        assert_true(narrow[i] == (float)wide.distances[i]);

    kinhop_knn_result result = {.size = sizeof result};
    labels.columns = 0;
    ASSERT_OK(context,
              kinhop_index_search(context, run.index, &queries, NULL, &labels, NULL, &result));
    assert_int_equal(result.found, 0);
    labels.columns = K;
    labels.rows = queries.rows = 0;
    ASSERT_OK(context,
              kinhop_index_search(context, run.index, &queries, NULL, &labels, NULL, &result));
    assert_int_equal(result.found, ROWS);
    close_trial(&run);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_BACKEND(every_metric_and_type_works),
        ON_EVERY_BACKEND(any_dimensions_work),
        ON_EVERY_BACKEND(every_width_of_code_works),
        ON_EVERY_BACKEND(any_number_of_rows_works),
        ON_EVERY_BACKEND(any_k_works),
        ON_EVERY_BACKEND(a_k_past_the_limit_needs_exact_search),
        ON_EVERY_BACKEND(any_degree_works),
        ON_EVERY_BACKEND(any_beam_works),
        ON_EVERY_BACKEND(where_arrays_lie_changes_nothing),
        ON_EVERY_BACKEND(outputs_may_be_narrow_absent_or_empty),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
