/* What is particular to exact search on the CPU: the bits that distance.h defines, from any number
 * of threads and any instruction set, across its tiles, panels, groups and batches. */
#include "support/samples.h"
#include "vector/distance.h"

#include <stdlib.h>

typedef enum layout {
    SCATTERED,
    COPIES,   /* of three vectors, but for every fifth row */
    CLUSTERS, /* seven, far tighter than float32 products can resolve */
    OUTLIERS  /* too long for a code */
} layout;

typedef struct trial {
    kinhop_metric metric;
    kinhop_type type;
    layout rows_are;
    uint32_t dimensions;
    uint32_t rows;
    uint32_t queries; /* 0 for the rows themselves */
    uint32_t k;
} trial;

static const trial TRIALS[] = {
    {KINHOP_METRIC_L2, KINHOP_FLOAT32, SCATTERED, 77, 1501, 37, 10},
    {KINHOP_METRIC_COSINE, KINHOP_FLOAT32, SCATTERED, 130, 700, 1, 701},
    {KINHOP_METRIC_IP, KINHOP_FLOAT16, SCATTERED, 33, 800, 17, 5},
    {KINHOP_METRIC_L2, KINHOP_UINT8, SCATTERED, 1, 61, 3200, 3},
    {KINHOP_METRIC_COSINE, KINHOP_INT8, COPIES, 9, 300, 0, 2},
    {KINHOP_METRIC_L2, KINHOP_FLOAT32, COPIES, 16, 5000, 6, 20},
    {KINHOP_METRIC_L2, KINHOP_FLOAT32, CLUSTERS, 64, 600, 12, 7},
    {KINHOP_METRIC_COSINE, KINHOP_FLOAT32, CLUSTERS, 4096, 60, 5, 2},
    {KINHOP_METRIC_IP, KINHOP_FLOAT32, OUTLIERS, 20, 400, 0, 6},
    {KINHOP_METRIC_L2, KINHOP_FLOAT32, OUTLIERS, 20, 400, 0, 6},
};

typedef struct ranked {
    double key;
    uint32_t row;
} ranked;

static void draw_vector(const trial *test, uint32_t row, uint64_t seed, void *out) {
    if (test->rows_are == COPIES && row % 5 != 0)
        seed = 1 + row % 3;
    uint64_t cluster_seed = 1 + row % 7;
    for (uint32_t i = 0; i < test->dimensions; i++) {
        uint64_t bits = next_random(&seed);
        double value = (int32_t)bits * 0x1p-31;
        if (test->rows_are == CLUSTERS)
            value = value * 1e-4 + (int32_t)next_random(&cluster_seed) * 0x1p-31;
        if (test->rows_are == OUTLIERS && row % 97 == 1)
            value *= 1e30;
        if (test->type == KINHOP_FLOAT32)
            ((float *)out)[i] = (float)value;
        else if (test->type == KINHOP_FLOAT16)
            ((uint16_t *)out)[i] = bits & 0xbfff; /* finite, and at times subnormal */
        else
            ((uint8_t *)out)[i] = (uint8_t)bits;
    }
}

static kh_matrix draw_matrix(backend *on, const trial *test, uint32_t count, uint64_t seed) {
    uint64_t stride = (test->dimensions + 1) * kh_type_size(test->type);
    char *data = allocate(on, count, stride);
    for (uint32_t row = 0; row < count; row++)
        draw_vector(test, row, next_random(&seed), data + row * stride);
    return (kh_matrix){data, stride, count, test->dimensions, test->type, KINHOP_HOST};
}

static kinhop_array array_of(const kh_matrix *matrix) {
    return (kinhop_array){(void *)matrix->data, matrix->type,       KINHOP_HOST,
                          matrix->rows,         matrix->dimensions, (int64_t)matrix->stride};
}

static double defined_key(const trial *test, kh_point query, kh_point row) {
    kh_distance_sums lanes[KH_DISTANCE_LANES] = {0};
    for (uint32_t i = 0; i < test->dimensions; i++)
        kh_add_coordinate(&lanes[i % KH_DISTANCE_LANES], test->metric, kh_coordinate(query, i),
                          kh_coordinate(row, i));
    for (int half = KH_DISTANCE_LANES / 2; half > 0; half /= 2)
        for (int lane = 0; lane < half; lane++) {
            lanes[lane].main += lanes[lane + half].main;
            lanes[lane].query_squares += lanes[lane + half].query_squares;
            lanes[lane].row_squares += lanes[lane + half].row_squares;
        }
    return kh_key_of_sums(test->metric, lanes[0]);
}

static int compare_ranked(const void *left, const void *right) {
    const ranked *one = left;
    const ranked *other = right;
    return kh_is_nearer(one->key, one->row, other->key, other->row) ? -1 : one->row != other->row;
}

typedef struct answers {
    uint32_t *neighbours;
    double *distances;
} answers;

static answers new_answers(backend *on, uint64_t count) {
    return (answers){memset(ALLOCATE(on, uint32_t, count), 0, count * sizeof(uint32_t)),
                     memset(ALLOCATE(on, double, count), 0, count * sizeof(double))};
}

static answers sort_all(backend *on, const trial *test, const kh_matrix *rows,
                        const kh_matrix *queries) {
    answers right = new_answers(on, (uint64_t)queries->rows * test->k);
    ranked *all = ALLOCATE(on, ranked, rows->rows);
    for (uint32_t query = 0, at = 0; query < queries->rows; query++) {
        uint32_t count = 0;
        for (uint32_t row = 0; row < rows->rows; row++)
            if (test->queries > 0 || row != query)
                all[count++] = (ranked){
                    defined_key(test, kh_point_at(queries, query), kh_point_at(rows, row)), row};
        qsort(all, count, sizeof *all, compare_ranked);
        for (uint32_t column = 0; column < test->k; column++, at++) {
            ranked entry = column < count ? all[column] : (ranked){INFINITY, KINHOP_NONE};
            right.neighbours[at] = entry.row;
            right.distances[at] = kh_distance_of_key(test->metric, entry.key);
        }
    }
    return right;
}

static answers search(backend *on, const trial *test, const kh_matrix *rows,
                      const kh_matrix *queries, int threads) {
    kinhop_context_options context_options = backend_options(on);
    context_options.threads = threads;
    kinhop_context *context;
    assert_int_equal(kinhop_context_create(&context_options, &context), KINHOP_OK);
    kinhop_knn_options options;
    kinhop_knn_options_init(&options, sizeof options);
    options.metric = test->metric;
    options.method = KINHOP_KNN_EXACT;

    uint32_t count = queries->rows;
    answers found = new_answers(on, (uint64_t)count * test->k);
    kinhop_array vectors = array_of(rows);
    kinhop_array asked = array_of(queries);
    kinhop_array ids = kinhop_matrix(found.neighbours, KINHOP_UINT32, count, test->k, KINHOP_HOST);
    kinhop_array far = kinhop_matrix(found.distances, KINHOP_FLOAT64, count, test->k, KINHOP_HOST);
    ASSERT_OK(context, kinhop_knn(context, &vectors, test->queries > 0 ? &asked : NULL, &options,
                                  &ids, &far, NULL));
    kinhop_context_free(context);
    return found;
}

static void gives_the_defined_bits_however_it_runs(void **state) {
    static const char *const instruction_sets[] = {"portable", "avx2", "avx512"};
    static const int thread_counts[] = {1, 3, 16};
    backend *on = backend_of(state);
    for (const trial *test = TRIALS; test < TRIALS + KH_COUNT_OF(TRIALS); test++) {
        kh_matrix rows = draw_matrix(on, test, test->rows, 1);
        kh_matrix queries = test->queries > 0 ? draw_matrix(on, test, test->queries, 2) : rows;
        answers right = sort_all(on, test, &rows, &queries);
        uint64_t count = (uint64_t)queries.rows * test->k;
        for (size_t set = 0; set < KH_COUNT_OF(instruction_sets); set++)
            for (size_t i = 0; i < KH_COUNT_OF(thread_counts); i++) {
                setenv("KINHOP_CPU", instruction_sets[set], 1);
                answers found = search(on, test, &rows, &queries, thread_counts[i]);
                if (memcmp(found.neighbours, right.neighbours, count * sizeof(uint32_t)) != 0 ||
                    memcmp((void *)found.distances, (void *)right.distances,
                           count * sizeof(double)) != 0)
                    fail_msg("Trial %d is wrong with %s and %d threads.", (int)(test - TRIALS),
                             instruction_sets[set], thread_counts[i]);
            }
    }
    unsetenv("KINHOP_CPU");
}

/* Rows are not visited in order: of these two, the later one is met first. */
static void names_the_first_flaw_whichever_it_meets(void **state) {
    backend *on = backend_of(state);
    const trial test = {.type = KINHOP_FLOAT16, .dimensions = 19};
    static const uint16_t not_finite[] = {0x7c00, 0xfc00, 0x7e00};
    for (uint32_t i = 0; i < 2 * KH_COUNT_OF(not_finite); i++) {
        kh_matrix rows = draw_matrix(on, &test, 5000, 1);
        kh_matrix queries = draw_matrix(on, &test, i % 2 ? 1 : 40, 2);
        ((uint16_t *)kh_point_at(&rows, 3011).values)[3 * i] = not_finite[i / 2];
        ((uint16_t *)kh_point_at(&rows, 3072).values)[0] = not_finite[i / 2];
        kinhop_array vectors = array_of(&rows);
        kinhop_array asked = array_of(&queries);
        kinhop_array ids = kinhop_vector(ALLOCATE(on, uint32_t, queries.rows), KINHOP_UINT32,
                                         queries.rows, KINHOP_HOST);
        ASSERT_FAILS(on->context, kinhop_knn(on->context, &vectors, &asked, NULL, &ids, NULL, NULL),
                     KINHOP_BAD_INPUT, "3011");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(gives_the_defined_bits_however_it_runs, open_cpu,
                                        close_backend),
        cmocka_unit_test_setup_teardown(names_the_first_flaw_whichever_it_meets, open_cpu,
                                        close_backend),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
