/* The screen never rules out a neighbour, on input made to strain its bounds. A search for all of
 * the rows can rule out none, so its first columns are the right answer. */
#include "support/samples.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    ROWS = 310, /* the screen is fitted to every tenth */
    QUERIES = 6,
    K = 3
};

typedef enum layout {
    SCATTERED,
    SUBNORMAL,
    LARGEST,
    ALL_EQUAL,
    NEARLY_PARALLEL, /* one direction, but for rounding, at many lengths */
    TINY_SAMPLE,     /* the other rows' codes are about as long as codes can be */
    HUGE_SAMPLE,     /* the other rows' codes underflow */
    EVERY_SIZE,
    LAYOUT_COUNT
} layout;

static double coordinate(layout kind, uint32_t row, uint32_t column, uint64_t *seed) {
    double random = ((double)next_random(seed) + 0.5) / 0x1p31 - 1;
    switch (kind) {
    case SUBNORMAL:
        return copysign(1 + 9 * fabs(random), random) * FLT_TRUE_MIN;
    case LARGEST:
        return random * FLT_MAX;
    case ALL_EQUAL:
        return 0.1 + column;
    case NEARLY_PARALLEL:
        return (0.1 + column) * (1 + row * 1e-3);
    case TINY_SAMPLE:
        return random * (row % 10 == 0 ? 1e-3 : 1);
    case HUGE_SAMPLE:
        return row % 10 != 0 ? random : (row % 30 == 0 ? 1e-9 : (row % 30 == 10 ? 1e8 : -1e8));
    case EVERY_SIZE:
        return ldexp(random, (int)(row * 89 % 200) - 100);
    default:
        return random;
    }
}

static kinhop_array make_vectors(backend *on, layout kind, uint32_t rows, uint32_t columns,
                                 uint64_t seed) {
    float *values = ALLOCATE(on, float, (uint64_t)rows *columns);
    for (uint32_t i = 0; i < rows * columns; i++)
        values[i] = (float)coordinate(kind, i / columns, i % columns, &seed);
    return kinhop_matrix(values, KINHOP_FLOAT32, rows, columns, KINHOP_HOST);
}

static void search(kinhop_context *context, kinhop_metric metric, const kinhop_array *vectors,
                   const kinhop_array *queries, uint32_t k, void *neighbours) {
    kinhop_knn_options options;
    kinhop_knn_options_init(&options, sizeof options);
    options.metric = metric;
    options.method = KINHOP_KNN_EXACT;
    kinhop_array out = kinhop_matrix(neighbours, KINHOP_UINT32, QUERIES, k, KINHOP_HOST);
    ASSERT_OK(context, kinhop_knn(context, vectors, queries, &options, &out, NULL, NULL));
}

static bool finds_the_nearest(backend *on, kinhop_metric metric, const kinhop_array *vectors,
                              const kinhop_array *queries) {
    kinhop_context_options on_cpu = backend_options(on);
    on_cpu.device = KINHOP_DEVICE_CPU;
    on_cpu.threads = 1;
    kinhop_context *context = NULL;
    assert_int_equal(kinhop_context_create(&on_cpu, &context), KINHOP_OK);
    uint32_t all[QUERIES][ROWS];
    uint32_t nearest[QUERIES][K];
    search(context, metric, vectors, queries, ROWS, all);
    kinhop_context_free(context);
    search(on->context, metric, vectors, queries, K, nearest);
    for (int query = 0; query < QUERIES; query++)
        if (memcmp(nearest[query], all[query], sizeof nearest[query]) != 0)
            return false;
    return true;
}

/* Fibres are too slow for every pair, and get queries like the rows and one other kind. */
static void any_rows_suit_any_queries(void **state) {
    backend *on = backend_of(state);
    for (uint32_t round = 0; round < 3 * LAYOUT_COUNT * LAYOUT_COUNT; round++) {
        kinhop_metric metric = (kinhop_metric)(round % 3);
        layout rows_are = (layout)(round / 3 % LAYOUT_COUNT);
        layout queries_are = (layout)(round / 3 / LAYOUT_COUNT);
        if (on->is_slow && queries_are != rows_are && queries_are != EVERY_SIZE)
            continue;
        uint32_t columns = (uint32_t[]){2, 1, 19, 3, 8}[round % 5];
        kinhop_array vectors = make_vectors(on, rows_are, ROWS, columns, round);
        kinhop_array queries = make_vectors(on, queries_are, QUERIES, columns, round + 999);
        if (metric != KINHOP_METRIC_COSINE)
            memset(queries.data, 0, columns * sizeof(float));
        if (!finds_the_nearest(on, metric, &vectors, &queries))
            fail_msg("Metric %d fails on layouts %d and %d.", metric, rows_are, queries_are);
    }
}

/* Errors in random codes mostly cancel. Here the sample makes each vector its own code, and every
 * coordinate of the queries and of the other rows is rounded down by nearly all that float16 can.
 */
static void rounding_may_all_go_one_way(void **state) {
    backend *on = backend_of(state);
    const uint32_t columns = 4;
    const float halfway = 32 * (1 + 0x1p-11F);
    kinhop_array vectors = make_vectors(on, SCATTERED, ROWS, columns, 1);
    kinhop_array queries = make_vectors(on, SCATTERED, QUERIES, columns, 2);
    float *values = vectors.data;
    for (uint32_t i = 0; i < ROWS * columns; i++) {
        uint32_t row = i / columns;
        values[i] =
            row % 10 == 0 ? 32 * ((float)(row % 3) - 1) : halfway - 0x1p-18F * (float)(ROWS - row);
    }
    for (uint32_t i = 0; i < QUERIES * columns; i++)
        ((float *)queries.data)[i] = halfway;
    assert_true(finds_the_nearest(on, KINHOP_METRIC_L2, &vectors, &queries));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_BACKEND(any_rows_suit_any_queries),
        ON_EVERY_BACKEND(rounding_may_all_go_one_way),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
