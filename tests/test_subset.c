/* Some of a matrix's rows: gathering them, copying them with gaps, and searching them exactly. */
#include "support/backend.h"
#include "support/random.h"

#include "vector/exact/exact.h"

#include <string.h>

static char *random_bytes(backend *on, uint64_t count, uint64_t seed) {
    char *bytes = ALLOCATE(on, char, count + sizeof seed);
    for (uint64_t at = 0; at < count; at += sizeof(uint32_t))
        memcpy(bytes + at, &(uint32_t){(uint32_t)next_random(&seed)}, sizeof(uint32_t));
    return bytes;
}

static kinhop_array bytes_at(backend *on, const void *bytes, uint64_t count, bool placed) {
    return placed ? place(on, bytes, KINHOP_UINT8, count)
                  : kinhop_vector(bytes, KINHOP_UINT8, count, KINHOP_HOST);
}

/* The widths reach each size of word that the GPU copies. The last is enough to pass through the
 * pinned buffers, in pieces that end within rows. */
static const struct {
    uint32_t rows, width, gap;
} shapes[] = {{1, 1, 0}, {1100, 7, 2}, {50, 132, 4}, {70, 1024, 16}, {8500, 4080, 16}};

static void rows_are_gathered_between_any_locations(void **state) {
    backend *on = backend_of(state);
    for (uint64_t round = 0; round < 4 * KH_COUNT_OF(shapes); round++) {
        uint32_t count = shapes[round / 4].rows;
        uint64_t width = shapes[round / 4].width;
        uint64_t stride = width + shapes[round / 4].gap;
        uint32_t *rows = ALLOCATE(on, uint32_t, count);
        uint64_t seed = round;
        for (uint32_t i = 0; i < count; i++)
            rows[i] = draw(&seed, 100);
        const char *bytes = random_bytes(on, 100 * stride, round);
        kinhop_array from = bytes_at(on, bytes, 100 * stride, round & 1);
        kinhop_array to = bytes_at(on, allocate(on, count, width), count * width, round & 2);
        kh_matrix matrix = {from.data, stride, 100, (uint32_t)width, KINHOP_UINT8, from.location};
        ASSERT_OK(on->context,
                  kh_gather_matrix(on->context, rows, count, to.data, to.location, &matrix));
        assert_true(matrix.data == to.data && matrix.location == to.location);
        assert_true(matrix.rows == count && matrix.stride == width);
        const char *got = fetch(on, &to);
        for (uint32_t i = 0; i < count; i++)
            assert_int_equal(memcmp(got + i * width, bytes + rows[i] * stride, width), 0);
        kh_pool_release(&on->memory);
    }
}

/* From rows with gaps to packed ones, and back into rows whose gaps must stay zero. */
static void gaps_are_left_out_and_left_alone(void **state) {
    backend *on = backend_of(state);
    for (uint64_t round = 0; round < 2 * KH_COUNT_OF(shapes); round++) {
        uint64_t rows = shapes[round / 2].rows;
        uint64_t width = shapes[round / 2].width;
        uint64_t stride = width + shapes[round / 2].gap;
        char *bytes = random_bytes(on, rows * stride, round);
        kinhop_array rooms[] = {bytes_at(on, bytes, rows * stride, round & 1),
                                bytes_at(on, allocate(on, rows, width), rows * width, ~round & 1),
                                bytes_at(on, allocate(on, rows, stride), rows * stride, round & 1)};
        kinhop_array arrays[3];
        for (int i = 0; i < 3; i++) {
            arrays[i] = kinhop_matrix(rooms[i].data, KINHOP_UINT8, rows, width, rooms[i].location);
            arrays[i].row_stride = i == 1 ? 0 : (int64_t)stride;
            if (i > 0)
                ASSERT_OK(on->context, kh_copy_matrix(on->context, &arrays[i], &arrays[i - 1]));
        }
        const char *packed = fetch(on, &rooms[1]);
        for (uint64_t row = 0; row < rows; row++) {
            assert_int_equal(memcmp(packed + row * width, bytes + row * stride, width), 0);
            memset(bytes + row * stride + width, 0, stride - width);
        }
        assert_int_equal(memcmp(fetch(on, &rooms[2]), bytes, rows * stride), 0);
        kh_pool_release(&on->memory);
    }
}

/* ---- Searching ---- */

enum {
    ROWS = 900,
    COLUMNS = 12,
    K = 5
};

/* Few values, so that many distances tie. */
static float *make_rows(backend *on, uint32_t count, uint64_t seed) {
    float *values = ALLOCATE(on, float, (uint64_t)count *COLUMNS);
    for (uint32_t i = 0; i < count * COLUMNS; i++)
        values[i] = (float)(1 + draw(&seed, 2));
    return values;
}

static kh_matrix matrix_of(backend *on, const float *values, uint32_t rows, bool placed) {
    uint64_t stride = COLUMNS * sizeof *values;
    kinhop_array array = bytes_at(on, values, rows * stride, placed);
    return (kh_matrix){array.data, stride, rows, COLUMNS, KINHOP_FLOAT32, array.location};
}

static void give_outputs(backend *on, kh_exact_job *job) {
    uint64_t rows = job->queries.rows;
    job->found = (uint32_t)kh_min(K, kh_exact_count(job));
    job->neighbours = kinhop_matrix(allocate(on, rows * K, 8), KINHOP_UINT64, rows, K, KINHOP_HOST);
    job->distances = kinhop_matrix(allocate(on, rows * K, 8), KINHOP_FLOAT64, rows, K, KINHOP_HOST);
}

/* Against a search of a copy of the subset. */
static void check_subset(backend *on, const kh_exact_job *job, const float *values,
                         uint64_t first_label) {
    uint32_t count = job->subset_count;
    float *copy = ALLOCATE(on, float, (uint64_t)count *COLUMNS);
    for (uint64_t i = 0; i < count; i++)
        memcpy(copy + i * COLUMNS, values + job->subset[i] * COLUMNS, COLUMNS * sizeof *copy);
    kh_exact_job whole = {
        .metric = job->metric, .rows = matrix_of(on, copy, count, false), .queries = job->queries};
    give_outputs(on, &whole);
    if (count > 0)
        ASSERT_OK(on->context, kh_search_exactly(on->context, &whole, KINHOP_HOST));
    for (uint32_t i = 0; i < job->queries.rows * K; i++) {
        uint64_t place = ((uint64_t *)whole.neighbours.data)[i];
        bool is_found = i % K < count;
        assert_int_equal(((uint64_t *)job->neighbours.data)[i],
                         is_found ? first_label + job->subset[place] : KINHOP_NO_LABEL);
        assert_true(((double *)job->distances.data)[i] ==
                    (is_found ? ((double *)whole.distances.data)[i] : INFINITY));
    }
}

static void a_subset_is_searched_as_its_copy_is(void **state) {
    backend *on = backend_of(state);
    const uint32_t counts[] = {0, 1, 4, 70, 600};
    const uint64_t first_label = (uint64_t)1 << 40;
    const float *values = make_rows(on, ROWS, 1);
    uint64_t labels[ROWS];
    for (uint32_t row = 0; row < ROWS; row++)
        labels[row] = first_label + row;
    for (uint64_t round = 0; round < 4 * KH_COUNT_OF(counts); round++) {
        uint32_t subset[ROWS];
        uint32_t count = counts[round / 4];
        for (uint32_t i = 0; i < count; i++)
            subset[i] = (i + 1) * ROWS / count - 1;
        kinhop_location location = round & 1 ? on->location : KINHOP_HOST;
        uint32_t queries = round % 3 ? 9 : 2;
        kh_exact_job job = {.metric = (kinhop_metric)(round % 3),
                            .rows = matrix_of(on, values, ROWS, round & 2),
                            .subset = subset,
                            .subset_count = count,
                            .queries = matrix_of(on, make_rows(on, queries, round), queries, false),
                            .gpu_bytes = 30000};
        if (round % 3 == 1)
            job.labels = bytes_at(on, labels, sizeof labels, round & 1).data;
        give_outputs(on, &job);
        ASSERT_OK(on->context, kh_search_exactly(on->context, &job, location));
        check_subset(on, &job, values, job.labels ? first_label : 0);
    }
}

static void only_a_flaw_in_the_subset_counts(void **state) {
    backend *on = backend_of(state);
    float *values = make_rows(on, ROWS, 1);
    values[0] = values[700 * COLUMNS] = NAN;
    for (int round = 0; round < 4; round++) {
        kh_exact_job job = {.rows = matrix_of(on, values, ROWS, round & 2),
                            .subset = (uint32_t[]){3, 700, 800},
                            .subset_count = 3,
                            .queries = matrix_of(on, make_rows(on, 1, 2), 1, false)};
        give_outputs(on, &job);
        ASSERT_FAILS(on->context,
                     kh_search_exactly(on->context, &job, round & 1 ? on->location : KINHOP_HOST),
                     KINHOP_BAD_INPUT, "Row 700 of the vectors");
        kh_recover(on->context);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_BACKEND(rows_are_gathered_between_any_locations),
        ON_EVERY_BACKEND(gaps_are_left_out_and_left_alone),
        ON_EVERY_BACKEND(a_subset_is_searched_as_its_copy_is),
        ON_EVERY_BACKEND(only_a_flaw_in_the_subset_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
