/* One index among threads, between devices, and in little GPU memory. */
#include "support/trial.h"

#include <string.h>

static trial open_smooth(backend *on, uint32_t dimensions, uint32_t rows) {
    return open_trial(on, (cloud){SMOOTH, KINHOP_FLOAT32, dimensions}, KINHOP_METRIC_L2, rows);
}

static findings check_recall(trial *run) {
    findings got = search_fresh(run, sized(run->on, 6, 50, 300), 10);
    assert_recall(&got, 0.95);
    return got;
}

static void the_thread_count_changes_nothing(void **state) {
    backend *on = backend_of(state);
    uint32_t rows = sized(on, 50, 1500, 50000);
    trial run = open_smooth(on, 16, rows);
    for (kinhop_knn_method method = KINHOP_KNN_GRAPH; method <= KINHOP_KNN_NSW; method++) {
        run.options.method = method;
        uint64_t prints[2];
        findings got[2];
        for (int i = 0; i < 2; i++) {
            run.context = open_context(on->device, i ? 5 : 1);
            ASSERT_OK(run.context, build_rows(&run, rows - rows / 5));
            ASSERT_OK(run.context, add_rows(&run, rows - rows / 5, rows / 5));
            ASSERT_OK(run.context, remove_rows(&run, 0, rows / 10, 10));
            prints[i] = fingerprint(&run);
            got[i] = check_recall(&run);
            kinhop_context_free(run.context);
        }
        assert_int_equal(prints[0], prints[1]);
        assert_same_findings(&got[0], &got[1]);
    }
    close_trial(&run);
}

/* They all start before the back end has its copy of the index. */
static void threads_search_one_index_together(void **state) {
    enum {
        THREADS = 4,
        K = 10
    };
    skip_if_racechecked();
    backend *on = backend_of(state);
    uint32_t rows = sized(on, 80, 1000, 20000);
    trial run = open_smooth(on, 16, rows);
    run.label_step = 2;
    build_on_cpu(&run, rows);
    ASSERT_OK(on->context, remove_rows(&run, 0, rows / 10, 10));

    kinhop_array queries = draw_vectors(on, run.from, sized(on, 4, 100, 1000), 1);
    kinhop_context *contexts[THREADS];
    kinhop_array labels[THREADS];
    kinhop_status statuses[THREADS];
    for (int i = 0; i < THREADS; i++) {
        contexts[i] = open_context(on->device, 1);
        labels[i] = kinhop_matrix(ALLOCATE(on, uint64_t, queries.rows * K), KINHOP_UINT64,
                                  queries.rows, K, KINHOP_HOST);
    }
#pragma omp parallel for num_threads(THREADS)
    for (int i = 0; i < THREADS; i++)
        statuses[i] = kinhop_index_search(contexts[i], run.index, &queries, &run.search, &labels[i],
                                          NULL, NULL);
    findings alone = search_for(&run, &queries, K);
    for (int i = 0; i < THREADS; i++) {
        ASSERT_OK(contexts[i], statuses[i]);
        assert_int_equal(memcmp(labels[i].data, alone.labels, queries.rows * K * sizeof(uint64_t)),
                         0);
        kinhop_context_free(contexts[i]);
    }
    close_trial(&run);
}

static void check_on_both(trial *run, kinhop_context *const contexts[2]) {
    for (kinhop_location location = KINHOP_HOST; location <= KINHOP_GPU; location++) {
        run->context = contexts[location];
        assert_int_equal(check_recall(run).result.location, location);
    }
}

/* After each change, a copy that was kept on either device is out of date. */
static void an_index_passes_between_devices(void **state) {
    backend *on = backend_of(state);
    kinhop_context *contexts[] = {open_context(KINHOP_DEVICE_CPU, 0), on->context};
    uint32_t tenth = sized(on, 8, 0, 2000);
    for (int builder = 0; builder < 2; builder++) {
        trial run = open_trial(on, (cloud){SMOOTH, builder ? KINHOP_FLOAT32 : KINHOP_INT8, 40},
                               builder ? KINHOP_METRIC_COSINE : KINHOP_METRIC_IP, 10 * tenth);
        run.label_step = 5;
        run.placed = !builder;
        run.context = contexts[builder];
        ASSERT_OK(run.context, build_rows(&run, 8 * tenth));
        check_on_both(&run, contexts);
        for (uint32_t changer = 0; changer < 2; changer++) {
            run.context = contexts[changer];
            ASSERT_OK(run.context, add_rows(&run, (8 + changer) * tenth, tenth));
            check_on_both(&run, contexts);
            run.context = contexts[changer];
            ASSERT_OK(run.context, remove_rows(&run, changer, 2 * tenth, 2));
            check_on_both(&run, contexts);
        }
        close_trial(&run);
    }
    kinhop_context_free(contexts[0]);
}

static void note_peak(void *user, const kinhop_phase *phase) {
    *(uint64_t *)user = kh_max(*(uint64_t *)user, phase->gpu_bytes);
}

static kinhop_context *open_watched(const backend *on, uint64_t *peak) {
    kinhop_context_options options = backend_options(on);
    options.user = peak;
    options.phase_done = note_peak;
    kinhop_context *context = NULL;
    assert_int_equal(kinhop_context_create(&options, &context), KINHOP_OK);
    return context;
}

static void vectors_that_do_not_fit_stay_on_the_host(void **state) {
    backend *on = backend_of(state);
    uint32_t rows = sized(on, 200, 0, 50000);
    trial run = open_smooth(on, sized(on, 2048, 0, 768), rows);
    uint64_t peak = 0;
    kinhop_context *capped = open_watched(on, &peak);
    uint64_t cap = (uint64_t)run.vectors.row_stride * rows / 10 * 9;
    run.options.gpu_bytes = run.search.gpu_bytes = cap;

    build_on_cpu(&run, rows);
    run.context = capped;
    assert_int_equal(check_recall(&run).result.location, KINHOP_GPU);

    ASSERT_OK(capped, build_rows(&run, rows - rows / 20));
    ASSERT_OK(capped, add_rows(&run, rows - rows / 20, rows / 20));
    ASSERT_OK(capped, remove_rows(&run, 0, rows / 10, 10));
    assert_int_equal(summary_of(&run).location, KINHOP_GPU);
    assert_int_equal(summary_of(&run).vector_location, KINHOP_HOST);
    assert_int_equal(check_recall(&run).result.location, KINHOP_GPU);
    run.search.method = KINHOP_KNN_EXACT;
    assert_true(search_fresh(&run, 2, 10).recall == 1);
    assert_in_range(peak, 1, cap);

    run.options.gpu_bytes = 1000;
    ASSERT_FAILS(capped, build_rows(&run, rows), KINHOP_NO_MEMORY, "GPU memory");
    close_trial(&run);
    kinhop_context_free(capped);
}

/* The cap has room for one copy of the codes and links, and not for two. */
static void a_change_keeps_within_the_cap(void **state) {
    backend *on = backend_of(state);
    uint32_t rows = sized(on, 2000, 0, 100000);
    uint32_t old = rows - rows / 50;
    trial run = open_smooth(on, 64, rows);
    uint64_t peak = 0;
    kinhop_context *capped = open_watched(on, &peak);
    uint64_t cap = run.options.gpu_bytes = run.search.gpu_bytes = (uint64_t)rows * 300;
    build_on_cpu(&run, old);
    run.context = capped;
    check_recall(&run);
    ASSERT_OK(capped, add_rows(&run, old, rows - old));
    assert_int_equal(summary_of(&run).location, KINHOP_GPU);
    assert_in_range(peak, cap / 2, cap);
    close_trial(&run);
    kinhop_context_free(capped);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_BACKEND(the_thread_count_changes_nothing),
        ON_EVERY_BACKEND(threads_search_one_index_together),
        cmocka_unit_test_setup_teardown(a_change_keeps_within_the_cap, open_gpu, close_backend),
        cmocka_unit_test_setup_teardown(an_index_passes_between_devices, open_gpu, close_backend),
        cmocka_unit_test_setup_teardown(vectors_that_do_not_fit_stay_on_the_host, open_gpu,
                                        close_backend),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
