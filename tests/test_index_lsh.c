/* LSH as a method of the index: crowded and empty buckets, the tail, and each kind of code. */
#include "support/trial.h"

#include "vector/index/index.h"

/* The fibres are too slow to build it, so they only search. */
static trial open_hashed(backend *on, cloud from, kinhop_metric metric, uint32_t rows,
                         uint32_t built) {
    trial run = open_trial(on, from, metric, rows);
    use_lsh(&run);
    if (on->is_slow)
        build_on_cpu(&run, built);
    else
        ASSERT_OK(on->context, build_rows(&run, built));
    return run;
}

static void check_probed(trial *run, uint32_t k) {
    findings got = search_fresh(run, sized(run->on, 4, 60, 300), k);
    assert_int_equal(got.result.method, KINHOP_KNN_LSH);
    assert_recall(&got, 0.95);
}

static void every_cloud_reaches_its_recall(void **state) {
    backend *on = backend_of(state);
    uint32_t rows = sized(on, 300, 1500, 50000);
    for (cloud_kind kind = 0; kind < CLOUD_KINDS; kind++) {
        kinhop_metric metric = kind >= EXTREME_LENGTHS ? KINHOP_METRIC_COSINE : KINHOP_METRIC_L2;
        trial run = open_hashed(on, (cloud){kind, KINHOP_FLOAT32, 12}, metric, rows, rows);
        check_probed(&run, 10);
        close_trial(&run);
    }
}

/* Long codes are read in two parts, and a large k needs a beam of several merges. */
static void any_type_length_and_k_will_do(void **state) {
    backend *on = backend_of(state);
    uint32_t rows = sized(on, 300, 1000, 20000);
    const cloud clouds[] = {
        {SMOOTH, KINHOP_UINT8, 128}, {SMOOTH, KINHOP_FLOAT16, 400}, {NOISE, KINHOP_INT8, 1}};
    for (size_t i = 0; i < KH_COUNT_OF(clouds); i++) {
        trial run = open_hashed(on, clouds[i], i % 2, rows, rows);
        run.placed = i == 1;
        check_probed(&run, 1);
        check_probed(&run, 100);
        close_trial(&run);
    }
}

/* Half of the rows are one vector. */
static void a_crowded_bucket_is_read_in_part(void **state) {
    backend *on = backend_of(state);
    uint32_t rows = sized(on, 6000, 6000, 200000);
    trial run = open_hashed(on, (cloud){COPIES, KINHOP_FLOAT32, 8}, KINHOP_METRIC_L2, rows, rows);
    assert_true(run.index->hashing.most_members < rows / 4);
    kinhop_array queries = rows_of(run.vectors, 0, sized(on, 3, 20, 20));
    findings got = search_for(&run, &queries, 20);
    run.search.method = KINHOP_KNN_EXACT;
    findings exact = search_for(&run, &queries, 20);
    uint32_t among_copies = 0;
    for (uint64_t first = 0; first < queries.rows * 20; first += 20)
        if (exact.distances[first + 19] == 0) {
            assert_memory_equal(got.labels + first, exact.labels + first, 20 * sizeof(uint64_t));
            among_copies++;
        }
    assert_true(among_copies > 0);
    close_trial(&run);
}

/* search_fresh checks that every list is full. One bucket cannot fill these. */
static void too_few_candidates_are_made_up_exactly(void **state) {
    backend *on = backend_of(state);
    uint32_t rows = sized(on, 600, 2000, 2000);
    trial run = open_hashed(on, (cloud){SMOOTH, KINHOP_FLOAT32, 16}, KINHOP_METRIC_L2, rows, rows);
    run.search.beam = 1;
    findings got = search_fresh(&run, 3, rows - 1);
    assert_true(got.result.beam == 1 && got.recall == 1);
    close_trial(&run);
}

static void assert_finds_itself(trial *run, uint32_t row) {
    kinhop_array query = rows_of(run->vectors, row, 1);
    assert_int_equal(search_for(run, &query, 1).labels[0], row);
}

static void added_rows_wait_in_a_tail(void **state) {
    backend *on = backend_of(state);
    uint32_t rows = sized(on, 400, 2000, 50000);
    uint32_t few = rows / 200;
    trial run =
        open_hashed(on, (cloud){SMOOTH, KINHOP_FLOAT32, 16}, KINHOP_METRIC_L2, 2 * rows, rows);
    for (uint32_t turn = 1; turn <= 3; turn++) {
        ASSERT_OK(on->context, add_rows(&run, rows + (turn - 1) * few, few));
        assert_int_equal(run.index->hashing.rows, turn < 2 ? rows : rows + 2 * few);
        assert_finds_itself(&run, rows + turn * few - 1);
    }
    ASSERT_OK(on->context, remove_rows(&run, 0, rows / 5, 5));
    kinhop_array queries = draw_vectors(on, run.from, sized(on, 10, 200, 1000), 2);
    ASSERT_OK(on->context, kinhop_index_calibrate(on->context, run.index, &queries));
    check_probed(&run, 10);
    if (!on->is_slow) {
        ASSERT_OK(on->context, add_rows(&run, rows + 3 * few, rows - 3 * few));
        check_probed(&run, 10);
    }
    close_trial(&run);
}

/* The rows lie near a flat, and the queries well off it. */
static void far_queries_are_noticed_and_calibrated_for(void **state) {
    backend *on = backend_of(state);
    uint32_t rows = sized(on, 0, 2000, 50000);
    if (on->is_slow)
        skip();
    trial run = open_hashed(on, (cloud){SMOOTH, KINHOP_FLOAT32, 32}, KINHOP_METRIC_L2, rows, rows);
    kinhop_array queries = draw_vectors(on, (cloud){NOISE, KINHOP_FLOAT32, 32}, 200, 2);
    run.search.method = KINHOP_KNN_AUTO;
    for (int is_calibrated = 0; is_calibrated < 2; is_calibrated++) {
        on->warnings = 0;
        findings got = search_for(&run, &queries, 10);
        assert_recall(&got, 0.95);
        assert_int_equal(on->warnings == 0, is_calibrated);
        ASSERT_OK(on->context, kinhop_index_calibrate(on->context, run.index, &queries));
    }
    close_trial(&run);
}

static void a_tiny_or_emptied_index_is_searched_exactly(void **state) {
    backend *on = backend_of(state);
    trial run = open_trial(on, (cloud){SMOOTH, KINHOP_FLOAT32, 4}, KINHOP_METRIC_COSINE, 20);
    use_lsh(&run);
    ASSERT_OK(on->context, build_rows(&run, 1));
    assert_int_equal(search_fresh(&run, 2, 3).result.method, KINHOP_KNN_EXACT);
    ASSERT_OK(on->context, remove_rows(&run, 0, 1, 1));
    assert_int_equal(search_fresh(&run, 2, 3).result.found, 0);
    ASSERT_OK(on->context, add_rows(&run, 1, 19));
    assert_int_equal(search_fresh(&run, 2, 3).result.method, KINHOP_KNN_EXACT);
    assert_int_equal(on->warnings, 0);
    close_trial(&run);
}

/* With so little memory the vectors stay on the host, and the queries go in several batches. */
static void devices_find_the_same_rows(void **state) {
    backend *on = backend_of(state);
    uint32_t rows = sized(on, 500, 0, 5000);
    trial run = open_trial(on, (cloud){SMOOTH, KINHOP_FLOAT32, 16}, KINHOP_METRIC_L2, rows);
    use_lsh(&run);
    for (int is_tight = 0; is_tight < 2; is_tight++) {
        build_on_cpu(&run, rows);
        run.search.gpu_bytes =
            is_tight ? (uint64_t)rows * 64 + kh_lsh_bytes(&run.index->hashing.shape, rows) + 8000
                     : 0;
        findings on_gpu = search_fresh(&run, sized(on, 12, 0, 200), 5);
        assert_int_equal(on_gpu.result.location, KINHOP_GPU);
        run.context = open_context(KINHOP_DEVICE_CPU, 2);
        findings on_cpu = search_fresh(&run, on_gpu.queries, 5);
        assert_same_findings(&on_gpu, &on_cpu);
        kinhop_context_free(run.context);
        run.context = on->context;
    }
    close_trial(&run);
}

/* The queries go by bucket, and each list must come back to its own row. */
static void every_row_is_a_query(void **state) {
    backend *on = backend_of(state);
    const uint32_t k = 3;
    uint32_t rows = sized(on, 140, 3000, 200000);
    kinhop_array vectors = draw_vectors(on, (cloud){SMOOTH, KINHOP_FLOAT32, 8}, rows, 0);
    kinhop_knn_options options;
    kinhop_knn_options_init(&options, sizeof options);
    const uint32_t *lists[2];
    for (int is_hashed = 0; is_hashed < 2; is_hashed++) {
        options.method = is_hashed ? KINHOP_KNN_LSH : KINHOP_KNN_EXACT;
        kinhop_array plain = kinhop_matrix(ALLOCATE(on, uint32_t, (size_t)rows * k), KINHOP_UINT32,
                                           rows, k, KINHOP_HOST);
        kinhop_array placed = place_with_gaps(on, &plain);
        kinhop_knn_result result = {.size = sizeof result};
        ASSERT_OK(on->context,
                  kinhop_knn(on->context, &vectors, NULL, &options, &placed, NULL, &result));
        assert_int_equal(result.method, options.method);
        lists[is_hashed] = fetch_without_gaps(on, &placed);
    }
    uint32_t hits = 0;
    for (size_t i = 0; i < (size_t)rows * k; i++) {
        assert_int_not_equal(lists[1][i], i / k);
        for (size_t column = 0; column < k; column++)
            hits += lists[1][i] == lists[0][i - i % k + column];
    }
    assert_true(hits >= 0.94 * rows * k);
    kh_pool_release(&on->memory);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_BACKEND(every_cloud_reaches_its_recall),
        ON_EVERY_BACKEND(any_type_length_and_k_will_do),
        ON_EVERY_BACKEND(a_crowded_bucket_is_read_in_part),
        ON_EVERY_BACKEND(too_few_candidates_are_made_up_exactly),
        ON_EVERY_BACKEND(added_rows_wait_in_a_tail),
        ON_EVERY_BACKEND(far_queries_are_noticed_and_calibrated_for),
        ON_EVERY_BACKEND(a_tiny_or_emptied_index_is_searched_exactly),
        ON_EVERY_BACKEND(every_row_is_a_query),
        cmocka_unit_test_setup_teardown(devices_find_the_same_rows, open_gpu, close_backend),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
