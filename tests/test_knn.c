/* Exact search on every back end, against a sort of all the distances. */
#include "support/samples.h"

#include "vector/matrix.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef enum layout {
    SCATTERED,
    FAR_AWAY,   /* close together, millions from the origin */
    NEAR_TIES,  /* at distances from any query that float16 cannot tell apart */
    DUPLICATES, /* a few vectors, many times each */
    OUTLIERS,   /* with rows and columns of wildly different sizes */
    APPROACHING,
    LAYOUT_COUNT
} layout;

static double uniform(uint64_t *seed) {
    return (double)next_random(seed) / 0x1p31 - 1;
}

static float coordinate(layout kind, uint32_t row, uint32_t column, uint64_t *seed) {
    uint64_t family = row % 4 * 7919 + column;
    switch (kind) {
    case FAR_AWAY:
        return (float)(3e6 + 4 * uniform(seed));
    case NEAR_TIES:
        return (float)(uniform(&family) + 1e-4 * uniform(seed));
    case DUPLICATES:
        return (float)uniform(&family);
    case OUTLIERS:
        return (float)(uniform(seed) * (column == 1 ? 1e3 : 1) *
                       (row % 37 == 0 ? 1e30 : (row % 41 == 0 ? 1e-30 : 1)));
    case APPROACHING:
        return (float)(1e3 / (row + 1) + 0.01 * uniform(seed));
    default:
        return (float)uniform(seed);
    }
}

/* On the host, with a gap after each row. Only float32 has layouts; the others are random bits. */
static kinhop_array make_vectors(backend *on, layout kind, kinhop_type type, uint32_t rows,
                                 uint32_t columns, uint64_t seed) {
    size_t stride = kh_round_up(columns * kh_type_size(type), 4) + seed % 2 * 4;
    char *data = ALLOCATE(on, char, rows *stride);
    for (uint32_t row = 0; row < rows; row++) {
        void *values = data + row * stride;
        for (uint32_t i = 0; i < columns; i++) {
            if (type == KINHOP_FLOAT32)
                ((float *)values)[i] = coordinate(kind, row, i, &seed);
            else if (type == KINHOP_FLOAT16)
                ((uint16_t *)values)[i] = (uint16_t)((next_random(&seed) & 0xbfff) | 1);
            else
                ((uint8_t *)values)[i] = (uint8_t)(next_random(&seed) | 1);
        }
    }
    kinhop_array array = kinhop_matrix(data, type, rows, columns, KINHOP_HOST);
    array.row_stride = (int64_t)stride;
    return array;
}

static kinhop_array place_vectors(backend *on, kinhop_array array) {
    array.data = place(on, array.data, KINHOP_UINT8, array.rows * array.row_stride).data;
    array.location = on->location;
    return array;
}

static long double value_at(const kinhop_array *array, uint64_t row, uint32_t column) {
    return kh_coordinate((kh_point){(char *)array->data + row * array->row_stride, array->type},
                         column);
}

/* Also gives the size of the rounding to expect in float64. */
static double textbook_distance(kinhop_metric metric, const kinhop_array *queries, uint64_t query,
                                const kinhop_array *vectors, uint64_t row, double *rounding) {
    long double gaps = 0;
    long double dot = 0;
    long double query_squares = 0;
    long double row_squares = 0;
    for (uint32_t i = 0; i < vectors->columns; i++) {
        long double a = value_at(queries, query, i);
        long double b = value_at(vectors, row, i);
        gaps += (a - b) * (a - b);
        dot += a * b;
        query_squares += a * a;
        row_squares += b * b;
    }
    long double lengths = sqrtl(query_squares * row_squares);
    const long double distances[] = {sqrtl(gaps), 1 - dot / lengths, -dot};
    const long double sizes[] = {sqrtl(gaps), 1, lengths};
    *rounding = (double)(sizes[metric] * 1e-14);
    return (double)distances[metric];
}

typedef struct answers {
    uint32_t k;
    const uint32_t *rows;
    const double *distances;
    kinhop_knn_result result;
} answers;

/* With `placed`, every array is at the back end's location; else they are on the host. */
static answers search(backend *on, kinhop_context *context, kinhop_array vectors,
                      const kinhop_array *queries, const kinhop_knn_options *options, uint32_t k,
                      bool placed) {
    uint64_t count = queries ? queries->rows : vectors.rows;
    kinhop_array own_queries = queries ? *queries : vectors;
    kinhop_array outputs[] = {
        kinhop_vector(ALLOCATE(on, uint32_t, count * k), KINHOP_UINT32, count * k, KINHOP_HOST),
        kinhop_vector(ALLOCATE(on, double, count *k), KINHOP_FLOAT64, count * k, KINHOP_HOST)};
    kinhop_array shaped[2];
    for (int i = 0; i < 2; i++) {
        if (placed)
            outputs[i] = place(on, outputs[i].data, outputs[i].type, count * k);
        shaped[i] = kinhop_matrix(outputs[i].data, outputs[i].type, count, k, outputs[i].location);
    }
    if (placed) {
        vectors = place_vectors(on, vectors);
        own_queries = place_vectors(on, own_queries);
    }
    kinhop_knn_result result = {.size = sizeof result};
    ASSERT_OK(context, kinhop_knn(context, &vectors, queries ? &own_queries : NULL, options,
                                  &shaped[0], &shaped[1], &result));
    return (answers){k, fetch(on, &outputs[0]), fetch(on, &outputs[1]), result};
}

/* A proof: the listed distances are right and in order, and no other row is nearer than the last.
 */
static void check_query(kinhop_metric metric, const kinhop_array *vectors,
                        const kinhop_array *queries, const answers *got, uint64_t query,
                        bool *listed) {
    const kinhop_array *from = queries ? queries : vectors;
    const uint32_t *rows = got->rows + query * got->k;
    const double *distances = got->distances + query * got->k;
    uint32_t found = got->result.found;
    double rounding = 0;
    double last_rounding = 0;
    memset(listed, 0, vectors->rows);
    if (!queries)
        listed[query] = true;
    for (uint32_t i = 0; i < found; i++) {
        assert_true(rows[i] < vectors->rows && !listed[rows[i]]);
        listed[rows[i]] = true;
        double expected = textbook_distance(metric, from, query, vectors, rows[i], &last_rounding);
        assert_true(fabs(distances[i] - expected) <= last_rounding);
        assert_true(i == 0 || distances[i - 1] <= distances[i]);
    }
    for (uint32_t i = found; i < got->k; i++)
        assert_true(rows[i] == KINHOP_NONE && distances[i] == INFINITY);
    for (uint64_t row = 0; found > 0 && row < vectors->rows; row++) {
        double distance = textbook_distance(metric, from, query, vectors, row, &rounding);
        assert_true(listed[row] || distance >= distances[found - 1] - rounding - last_rounding);
    }
}

/* Proves some of the answers, and that the CPU gets the same bits for all. */
static void check_search(backend *on, const kinhop_array *vectors, const kinhop_array *queries,
                         const kinhop_knn_options *options, uint32_t k, bool placed) {
    answers got = search(on, on->context, *vectors, queries, options, k, placed);
    uint64_t count = queries ? queries->rows : vectors->rows;
    assert_int_equal(got.result.location, on->location);
    assert_int_equal(got.result.found, kh_min(k, vectors->rows - !queries));
    bool *listed = ALLOCATE(on, bool, vectors->rows);
    for (uint64_t query = 0; query < count; query += 1 + count / 24)
        check_query(options->metric, vectors, queries, &got, query, listed);

    kinhop_context_options on_cpu = backend_options(on);
    on_cpu.device = KINHOP_DEVICE_CPU;
    on_cpu.threads = 3;
    kinhop_context *context = NULL;
    assert_int_equal(kinhop_context_create(&on_cpu, &context), KINHOP_OK);
    answers other = search(on, context, *vectors, queries, options, k, placed);
    kinhop_context_free(context);
    assert_int_equal(memcmp(got.rows, other.rows, count * k * sizeof *got.rows), 0);
    assert_int_equal(memcmp(got.distances, other.distances, count * k * sizeof(double)), 0);
}

static kinhop_knn_options options_for(kinhop_metric metric) {
    kinhop_knn_options options;
    kinhop_knn_options_init(&options, sizeof options);
    options.metric = metric;
    return options;
}

static void hard_layouts_are_searched_exactly(void **state) {
    backend *on = backend_of(state);
    for (uint64_t round = 0; round < 3 * (uint64_t)LAYOUT_COUNT; round++) {
        layout kind = (layout)(round / 3);
        uint32_t columns = (uint32_t[]){3, 33, 20, 8}[round % 4] * (is_quick_gpu(on) ? 4 : 1);
        kinhop_array vectors =
            make_vectors(on, kind, KINHOP_FLOAT32, is_quick_gpu(on) ? 20011 : 700, columns, round);
        kinhop_array queries =
            make_vectors(on, kind == NEAR_TIES ? SCATTERED : kind, KINHOP_FLOAT32,
                         is_quick_gpu(on) ? 301 : 5, columns, round + 99);
        kinhop_knn_options options = options_for((kinhop_metric)(round % 3));
        check_search(on, &vectors, &queries, &options, 1 + round * 5 % 12, round % 2);
    }
}

static void every_type_and_shape_works(void **state) {
    backend *on = backend_of(state);
    const kinhop_type types[] = {KINHOP_FLOAT32, KINHOP_FLOAT16, KINHOP_INT8, KINHOP_UINT8};
    for (uint64_t round = 0; round < (on->is_slow ? 16 : 100); round++) {
        uint64_t seed = round;
        uint32_t rows = 1 + (uint32_t)(next_random(&seed) % (round % 5 ? 150 : 3));
        uint32_t columns = 1 + (uint32_t)(next_random(&seed) % 70);
        kinhop_array vectors = make_vectors(on, SCATTERED, types[round % 4], rows, columns, seed);
        kinhop_array queries =
            make_vectors(on, SCATTERED, types[round / 4 % 4], 1 + seed % 9, columns, seed + 1);
        kinhop_knn_options options = options_for((kinhop_metric)(round % 3));
        check_search(on, &vectors, round % 7 < 2 ? NULL : &queries, &options,
                     (uint32_t)(next_random(&seed) % 20), next_random(&seed) % 2);
    }
}

static void the_most_dimensions_work(void **state) {
    backend *on = backend_of(state);
    uint32_t rows = is_quick_gpu(on) ? 3000 : 70;
    kinhop_array vectors =
        make_vectors(on, NEAR_TIES, KINHOP_FLOAT32, rows, KINHOP_MAX_DIMENSIONS, 1);
    kinhop_array queries = make_vectors(on, NEAR_TIES, KINHOP_FLOAT32, 2, KINHOP_MAX_DIMENSIONS, 2);
    kinhop_knn_options options = options_for(KINHOP_METRIC_L2);
    check_search(on, &vectors, &queries, &options, 3, true);
}

static void any_k_works(void **state) {
    backend *on = backend_of(state);
    kinhop_array vectors = make_vectors(on, SCATTERED, KINHOP_INT8, 2300, 2, 1);
    kinhop_array queries = make_vectors(on, SCATTERED, KINHOP_INT8, on->is_slow ? 1 : 70, 2, 2);
    kinhop_knn_options options = options_for(KINHOP_METRIC_L2);
    check_search(on, &vectors, &queries, &options, 1100, true);
    check_search(on, &vectors, &queries, &options, 2500, false);
}

static void little_memory_streams_the_rows(void **state) {
    backend *on = backend_of(state);
    kinhop_array vectors =
        make_vectors(on, APPROACHING, KINHOP_FLOAT32, on->is_slow ? 200 : 3000, 40, 1);
    kinhop_knn_options options = options_for(KINHOP_METRIC_L2);
    options.gpu_bytes = on->is_slow ? 50000 : 200000;
    check_search(on, &vectors, NULL, &options, 4, false);
}

/* So many tie that the GPU's lists of candidates overflow. */
static void ties_go_to_the_smaller_row(void **state) {
    backend *on = backend_of(state);
    kinhop_array vectors = make_vectors(on, DUPLICATES, KINHOP_FLOAT32, 4000, 5, 1);
    kinhop_array queries = make_vectors(on, DUPLICATES, KINHOP_FLOAT32, 4, 5, 1);
    for (kinhop_metric metric = 0; metric <= KINHOP_METRIC_COSINE; metric++) {
        kinhop_knn_options options = options_for(metric);
        answers got = search(on, on->context, vectors, &queries, &options, 3, true);
        for (uint32_t i = 0; i < 12; i++)
            assert_true(got.rows[i] == i / 3 + i % 3 * 4 && got.distances[i] == 0);
    }
}

static void bad_input_is_named(void **state) {
    backend *on = backend_of(state);
    kinhop_context *context = on->context;
    kinhop_array vectors = make_vectors(on, SCATTERED, KINHOP_FLOAT32, 200, 2, 2);
    float wrong[] = {1, 2, 0, 0, 1, INFINITY};
    kinhop_array queries = kinhop_matrix(wrong, KINHOP_FLOAT32, 3, 2, KINHOP_HOST);
    uint32_t rows[3];
    kinhop_array out = kinhop_matrix(rows, KINHOP_UINT32, 3, 1, KINHOP_HOST);
    kinhop_knn_options cosine = options_for(KINHOP_METRIC_COSINE);
    ASSERT_FAILS(context, kinhop_knn(context, &vectors, &queries, NULL, &out, NULL, NULL),
                 KINHOP_BAD_INPUT, "Row 2 of the queries has NaN or infinity");
    ASSERT_FAILS(context, kinhop_knn(context, &vectors, &queries, &cosine, &out, NULL, NULL),
                 KINHOP_BAD_INPUT, "Row 1 of the queries is all zero");
    ((float *)vectors.data)[300] = ((float *)vectors.data)[399] = NAN;
    ASSERT_FAILS(context, kinhop_knn(context, &vectors, &queries, NULL, &out, NULL, NULL),
                 KINHOP_BAD_INPUT, "Row 150 of the vectors");
    ASSERT_FAILS(context, kinhop_knn(context, &vectors, NULL, NULL, &out, NULL, NULL),
                 KINHOP_BAD_ARGUMENT, "200 rows");
    queries.columns = 1;
    ASSERT_FAILS(context, kinhop_knn(context, &vectors, &queries, NULL, &out, NULL, NULL),
                 KINHOP_BAD_INPUT, "1 dimensions, and the vectors 2");
    queries.columns = KINHOP_MAX_DIMENSIONS + 1;
    ASSERT_FAILS(context, kinhop_knn(context, &vectors, &queries, NULL, &out, NULL, NULL),
                 KINHOP_TOO_LARGE, "4096");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_BACKEND(hard_layouts_are_searched_exactly),
        ON_EVERY_BACKEND(every_type_and_shape_works),
        ON_EVERY_BACKEND(the_most_dimensions_work),
        ON_EVERY_BACKEND(any_k_works),
        ON_EVERY_BACKEND(little_memory_streams_the_rows),
        ON_EVERY_BACKEND(ties_go_to_the_smaller_row),
        ON_EVERY_BACKEND(bad_input_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
