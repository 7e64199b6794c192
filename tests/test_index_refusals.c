/* What the calls on an index refuse, and that the index is then as it was. */
#include "support/trial.h"

#include <math.h>

enum {
    ROWS = 12, /* in the index; its trial has as many more */
    COLUMNS = 4,
    K = 2
};

/* The labels are 10, 12, 14 and so on. */
static trial open_small(backend *on, kinhop_metric metric) {
    trial run = open_trial(on, (cloud){SMOOTH, KINHOP_FLOAT32, COLUMNS}, metric, 2 * ROWS);
    run.first_label = 10;
    run.label_step = 2;
    ASSERT_OK(on->context, build_rows(&run, ROWS));
    return run;
}

static kinhop_array labels_in(const int64_t *labels, uint64_t count) {
    return kinhop_vector(labels, KINHOP_INT64, count, KINHOP_HOST);
}

static void refuse_build(backend *on, const kinhop_array *vectors, const kinhop_array *labels,
                         const kinhop_index_options *options, kinhop_status status,
                         const char *words) {
    kinhop_index *index = NULL;
    ASSERT_FAILS(on->context, kinhop_index_build(on->context, vectors, labels, options, &index),
                 status, words);
    assert_null(index);
}

static void bad_options_are_refused(void **state) {
    backend *on = backend_of(state);
    kinhop_array vectors = draw_vectors(on, (cloud){SMOOTH, KINHOP_FLOAT32, COLUMNS}, ROWS, 0);
    const size_t size = sizeof(kinhop_index_options);
    const struct {
        kinhop_index_options options;
        const char *words;
    } cases[] = {{{.size = 0}, "_init"},
                 {{size, .metric = KINHOP_METRIC_IP + 1}, "metric"},
                 {{size, .method = KINHOP_KNN_EXACT}, "graph, nsw or lsh"},
                 {{size, .method = KINHOP_KNN_LSH + 1}, "graph, nsw or lsh"},
                 {{size, .method = KINHOP_KNN_LSH, .recall = 0}, "recall must"},
                 {{size, KINHOP_METRIC_IP, KINHOP_KNN_LSH, .recall = 1}, "inner product"},
                 {{size, .method = KINHOP_KNN_LSH, .degree = 8, .recall = 1}, "no links"},
                 {{size, .degree = KINHOP_MIN_DEGREE - 1}, "degree"},
                 {{size, .degree = KINHOP_MAX_DEGREE + 1}, "degree"}};
    for (size_t i = 0; i < KH_COUNT_OF(cases); i++)
        refuse_build(on, &vectors, NULL, &cases[i].options, KINHOP_BAD_ARGUMENT, cases[i].words);
    kinhop_index_options wide = {size, .beam = KINHOP_MAX_BUILD_BEAM + 1};
    refuse_build(on, &vectors, NULL, &wide, KINHOP_TOO_LARGE, "1024");
    ASSERT_FAILS(on->context, kinhop_index_build(on->context, &vectors, NULL, NULL, NULL),
                 KINHOP_BAD_ARGUMENT, "index");
    kinhop_index_free(NULL);
}

static void bad_shapes_are_refused(void **state) {
    backend *on = backend_of(state);
    float values[COLUMNS] = {1, 2, 3, 4};
    const struct {
        kinhop_type type;
        uint64_t rows, columns;
        kinhop_status status;
        const char *words;
    } cases[] = {{KINHOP_FLOAT32, 0, COLUMNS, KINHOP_BAD_INPUT, "no vectors"},
                 {KINHOP_FLOAT32, 1, 0, KINHOP_BAD_ARGUMENT, "no dimensions"},
                 {KINHOP_INT32, 1, COLUMNS, KINHOP_BAD_ARGUMENT, "float32"},
                 {KINHOP_FLOAT32, 1, KINHOP_MAX_DIMENSIONS + 1, KINHOP_TOO_LARGE, "4096"},
                 {KINHOP_FLOAT32, KINHOP_MAX_INDEX_ROWS + 1, 1, KINHOP_TOO_LARGE, "2147483647"}};
    for (size_t i = 0; i < KH_COUNT_OF(cases); i++) {
        kinhop_array vectors =
            kinhop_matrix(values, cases[i].type, cases[i].rows, cases[i].columns, KINHOP_HOST);
        refuse_build(on, &vectors, NULL, NULL, cases[i].status, cases[i].words);
    }
    refuse_build(on, NULL, NULL, NULL, KINHOP_BAD_ARGUMENT, "NULL");
}

/* Rows 5 and 7 of the spare vectors are spoilt, and the first must be named. */
static void unusable_vectors_are_named(void **state) {
    backend *on = backend_of(state);
    kinhop_context *context = on->context;
    const float spoilers[] = {NAN, 0, -INFINITY};
    for (kinhop_metric metric = 0; metric <= KINHOP_METRIC_IP; metric++) {
        trial run = open_small(on, metric);
        uint64_t before = fingerprint(&run);
        kinhop_array spare = rows_of(run.vectors, ROWS, ROWS);
        for (int i = 0; i < COLUMNS; i++)
            ((float *)spare.data)[5 * COLUMNS + i] = ((float *)spare.data)[7 * COLUMNS + i] =
                spoilers[metric];
        const char *words = metric == KINHOP_METRIC_COSINE ? "Row 5 of the vectors is all zero"
                                                           : "Row 5 of the vectors has NaN";
        refuse_build(on, &spare, NULL, &run.options, KINHOP_BAD_INPUT, words);
        ASSERT_FAILS(context, add_rows(&run, ROWS, ROWS), KINHOP_BAD_INPUT, words);
        ASSERT_FAILS(context, add_rows(&run, ROWS + 4, 2), KINHOP_BAD_INPUT,
                     "Row 1 of the vectors");
        ASSERT_FAILS(context, kinhop_index_calibrate(context, run.index, &spare), KINHOP_BAD_INPUT,
                     "Row 5 of the queries");
        uint64_t room[ROWS * K];
        kinhop_array labels = kinhop_matrix(room, KINHOP_UINT64, ROWS, K, KINHOP_HOST);
        for (run.search.method = 0; run.search.method <= KINHOP_KNN_GRAPH; run.search.method++)
            ASSERT_FAILS(
                context,
                kinhop_index_search(context, run.index, &spare, &run.search, &labels, NULL, NULL),
                KINHOP_BAD_INPUT, "Row 5 of the queries");
        assert_int_equal(fingerprint(&run), before);
        close_trial(&run);
    }
}

static void bad_labels_are_named(void **state) {
    backend *on = backend_of(state);
    kinhop_context *context = on->context;
    trial run = open_small(on, KINHOP_METRIC_L2);
    uint64_t before = fingerprint(&run);
    kinhop_array two = rows_of(run.vectors, ROWS, 2);
    const struct {
        kinhop_array labels;
        kinhop_status status;
        const char *words;
    } cases[] = {{labels_in((int64_t[]){1, -7}, 2), KINHOP_BAD_INPUT, "is -7"},
                 {labels_in((int64_t[]){3, 3}, 2), KINHOP_BAD_INPUT, "label 3 "},
                 {labels_in((int64_t[]){1, 2, 3}, 3), KINHOP_BAD_ARGUMENT, "2 rows"},
                 {kinhop_vector((uint64_t[]){1, KINHOP_NO_LABEL}, KINHOP_UINT64, 2, KINHOP_HOST),
                  KINHOP_BAD_INPUT, "18446744073709551615"},
                 {kinhop_vector((float[]){1, 2}, KINHOP_FLOAT32, 2, KINHOP_HOST),
                  KINHOP_BAD_ARGUMENT, "int64"}};
    for (size_t i = 0; i < KH_COUNT_OF(cases); i++) {
        refuse_build(on, &two, &cases[i].labels, NULL, cases[i].status, cases[i].words);
        ASSERT_FAILS(context, kinhop_index_add(context, run.index, &two, &cases[i].labels),
                     cases[i].status, cases[i].words);
    }
    kinhop_array mixed = labels_in((int64_t[]){12, 13}, 2);
    ASSERT_FAILS(context, kinhop_index_add(context, run.index, &two, &mixed), KINHOP_BAD_INPUT,
                 "label 12 already");
    ASSERT_FAILS(context, kinhop_index_remove(context, run.index, &mixed), KINHOP_BAD_INPUT,
                 "label 13");
    assert_int_equal(fingerprint(&run), before);
    ASSERT_OK(context, remove_rows(&run, 1, 1, 1));
    ASSERT_FAILS(context, remove_rows(&run, 1, 1, 1), KINHOP_BAD_INPUT, "label 12");
    close_trial(&run);
}

static void bad_changes_are_refused(void **state) {
    backend *on = backend_of(state);
    kinhop_context *context = on->context;
    trial run = open_small(on, KINHOP_METRIC_L2);
    uint64_t before = fingerprint(&run);
    kinhop_array wrong = rows_of(run.vectors, ROWS, 2);
    ASSERT_FAILS(context, kinhop_index_add(context, NULL, &wrong, NULL), KINHOP_BAD_ARGUMENT,
                 "index");
    ASSERT_FAILS(context, kinhop_index_remove(context, NULL, NULL), KINHOP_BAD_ARGUMENT, "index");
    ASSERT_FAILS(context, kinhop_index_calibrate(context, NULL, NULL), KINHOP_BAD_ARGUMENT,
                 "index");
    ASSERT_FAILS(context, kinhop_index_add(context, run.index, NULL, NULL), KINHOP_BAD_ARGUMENT,
                 "NULL");
    ASSERT_FAILS(context, kinhop_index_remove(context, run.index, NULL), KINHOP_BAD_ARGUMENT,
                 "NULL");
    wrong.rows = KINHOP_MAX_INDEX_ROWS - ROWS + 1;
    ASSERT_FAILS(context, kinhop_index_add(context, run.index, &wrong, NULL), KINHOP_TOO_LARGE,
                 "2147483647");
    wrong.rows = 2;
    wrong.type = KINHOP_INT8;
    ASSERT_FAILS(context, kinhop_index_add(context, run.index, &wrong, NULL), KINHOP_BAD_INPUT,
                 "are int8");
    wrong.type = KINHOP_FLOAT32;
    wrong.columns = COLUMNS - 1;
    ASSERT_FAILS(context, kinhop_index_add(context, run.index, &wrong, NULL), KINHOP_BAD_INPUT,
                 "3 dimensions");
    ASSERT_FAILS(context, kinhop_index_calibrate(context, run.index, &wrong), KINHOP_BAD_INPUT,
                 "3 dimensions");
    assert_int_equal(fingerprint(&run), before);
    close_trial(&run);
}

static void bad_search_options_are_refused(void **state) {
    backend *on = backend_of(state);
    trial run = open_small(on, KINHOP_METRIC_L2);
    kinhop_array query = rows_of(run.vectors, ROWS, 1);
    uint64_t room[K];
    kinhop_array labels = kinhop_matrix(room, KINHOP_UINT64, 1, K, KINHOP_HOST);
    kinhop_array bits = kinhop_vector((uint8_t[]){1}, KINHOP_UINT8, 1, KINHOP_HOST);
    kinhop_array only = labels_in((int64_t[]){10}, 1);
    const size_t size = sizeof(kinhop_search_options);
    const struct {
        kinhop_search_options options;
        const char *words;
    } cases[] = {{{.size = 0}, "_init"},
                 {{size, .recall = 0}, "recall"},
                 {{size, .recall = 1.01}, "recall"},
                 {{size, .recall = NAN}, "recall"},
                 {{size, .recall = 1, .method = KINHOP_KNN_LSH + 1}, "method"},
                 {{size, .recall = 1, .method = KINHOP_KNN_LSH}, "no hash tables"},
                 {{size, .recall = 1, .bitmap = &bits, .only = &only}, "one filter"},
                 {{size, .recall = 1, .bitmap = &only}, "uint8"},
                 {{size, .recall = 1, .only = &bits}, "int64"}};
    for (size_t i = 0; i < KH_COUNT_OF(cases); i++)
        ASSERT_FAILS(on->context,
                     kinhop_index_search(on->context, run.index, &query, &cases[i].options, &labels,
                                         NULL, NULL),
                     KINHOP_BAD_ARGUMENT, cases[i].words);
    close_trial(&run);
}

static void refuse_search(const trial *run, const kinhop_array *queries, const kinhop_array *labels,
                          const kinhop_array *distances, kinhop_status status, const char *words) {
    ASSERT_FAILS(run->context,
                 kinhop_index_search(run->context, run->index, queries, &run->search, labels,
                                     distances, NULL),
                 status, words);
}

static void bad_search_arrays_are_refused(void **state) {
    backend *on = backend_of(state);
    kinhop_context *context = on->context;
    trial run = open_small(on, KINHOP_METRIC_L2);
    kinhop_array query = rows_of(run.vectors, ROWS, 1);
    void *room = ALLOCATE(on, uint64_t, K);
    kinhop_array labels = kinhop_matrix(room, KINHOP_UINT64, 1, K, KINHOP_HOST);
    ASSERT_FAILS(context, kinhop_index_search(context, NULL, &query, NULL, &labels, NULL, NULL),
                 KINHOP_BAD_ARGUMENT, "index");
    ASSERT_FAILS(context,
                 kinhop_index_search(context, run.index, &query, NULL, &labels, NULL,
                                     &(kinhop_knn_result){0}),
                 KINHOP_BAD_ARGUMENT, "size");
    refuse_search(&run, NULL, &labels, NULL, KINHOP_BAD_ARGUMENT, "NULL");
    refuse_search(&run, &query, NULL, NULL, KINHOP_BAD_ARGUMENT, "NULL");
    refuse_search(&run, &run.vectors, &labels, NULL, KINHOP_BAD_ARGUMENT, "24 rows");
    refuse_search(&run, &query, &labels, &labels, KINHOP_BAD_ARGUMENT, "float32 or float64");
    query.columns--;
    refuse_search(&run, &query, &labels, NULL, KINHOP_BAD_INPUT, "3 dimensions");
    query.columns++;
    run.search.beam = KINHOP_MAX_BEAM + 1;
    refuse_search(&run, &query, &labels, NULL, KINHOP_TOO_LARGE, "4096");
    run.search.beam = 0;

    labels = kinhop_matrix(room, KINHOP_UINT32, 1, K, KINHOP_HOST);
    kinhop_array last = labels_in((int64_t[]){KINHOP_NONE - 1}, 1);
    ASSERT_OK(context, kinhop_index_add(context, run.index, &query, &last));
    ASSERT_OK(context, kinhop_index_search(context, run.index, &query, NULL, &labels, NULL, NULL));
    assert_int_equal(*(uint32_t *)room, KINHOP_NONE - 1);
    ASSERT_OK(context, kinhop_index_add(context, run.index, &query, NULL));
    refuse_search(&run, &query, &labels, NULL, KINHOP_BAD_ARGUMENT, "uint64");
    close_trial(&run);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_BACKEND(bad_options_are_refused),
        ON_EVERY_BACKEND(bad_shapes_are_refused),
        ON_EVERY_BACKEND(unusable_vectors_are_named),
        ON_EVERY_BACKEND(bad_labels_are_named),
        ON_EVERY_BACKEND(bad_changes_are_refused),
        ON_EVERY_BACKEND(bad_search_options_are_refused),
        ON_EVERY_BACKEND(bad_search_arrays_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
