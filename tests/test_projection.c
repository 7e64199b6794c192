/* kinhop_project as a call: its bits, its arrays and its refusals. */
#include "support/clouds.h"
#include "support/saboteur.h"

#include "gpu/matrix.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const kinhop_type CODE_TYPES[] = {KINHOP_FLOAT32, KINHOP_UINT8, KINHOP_INT32};

static kinhop_projection_options options_for(kinhop_projection_kind kind) {
    kinhop_projection_options options;
    kinhop_projection_options_init(&options, sizeof options);
    options.kind = kind;
    options.seed = 5;
    return options;
}

static kinhop_array new_codes(backend *on, kinhop_projection_kind kind, uint64_t rows,
                              uint64_t columns) {
    void *room = allocate(on, rows * columns, kh_type_size(CODE_TYPES[kind]));
    return kinhop_matrix(room, CODE_TYPES[kind], rows, columns, KINHOP_HOST);
}

static const void *project(backend *on, kinhop_context *context, const kinhop_array *vectors,
                           kinhop_projection_options options, uint64_t columns) {
    kinhop_array codes = new_codes(on, options.kind, vectors->rows, columns);
    ASSERT_OK(context, kinhop_project(context, vectors, &options, &codes));
    return codes.data;
}

static void gives_the_portable_bits_for_any_type_and_place(void **state) {
    backend *on = backend_of(state);
    static const kinhop_type types[] = {KINHOP_FLOAT32, KINHOP_FLOAT16, KINHOP_INT8, KINHOP_UINT8};
    kinhop_context *serial = open_context(KINHOP_DEVICE_CPU, 1);
    for (uint32_t i = 0; i < 12; i++) {
        cloud from = {i % 4 ? NOISE : EXTREME_LENGTHS, types[i % 4], 1 + 3 * i};
        kinhop_array vectors = draw_vectors(on, from, is_quick_gpu(on) && i < 3 ? 200000 : 131, i);
        kinhop_projection_options options = options_for(i % 3);
        options.metric = i / 6;
        options.width = 0.3;
        options.centre = i % 5 ? NULL : (const double[40]){0.1, -0.2, 0.3};
        uint64_t columns = options.kind == KINHOP_PROJECT_SIGNS ? 23 : 180 - 15 * i;
        setenv("KINHOP_CPU", "portable", 1);
        const void *right = project(on, serial, &vectors, options, columns);
        unsetenv("KINHOP_CPU");

        kinhop_array codes = new_codes(on, options.kind, vectors.rows, columns);
        size_t bytes = codes.rows * kh_row_bytes(&codes);
        assert_memory_equal(project(on, on->context, &vectors, options, columns), right, bytes);
        vectors = place_with_gaps(on, &vectors);
        codes.row_stride = (int64_t)kh_row_bytes(&codes);
        codes = place_with_gaps(on, &codes);
        ASSERT_OK(on->context, kinhop_project(on->context, &vectors, &options, &codes));
        assert_memory_equal(fetch_without_gaps(on, &codes), right, bytes);
    }
    kinhop_context_free(serial);
}

/* The identity's coordinates are the planes themselves. */
static void reads_every_kind_off_the_same_products(void **state) {
    backend *on = backend_of(state);
    enum {
        ROWS = 20,
        SIDE = 11,
        PLANES = 64
    };
    float identity[SIDE][SIDE] = {0};
    for (int i = 0; i < SIDE; i++)
        identity[i][i] = 8; /* the root of the planes */
    kinhop_array axes = kinhop_matrix(identity, KINHOP_FLOAT32, SIDE, SIDE, KINHOP_HOST);
    kinhop_array vectors = draw_vectors(on, (cloud){NOISE, KINHOP_INT8, SIDE}, ROWS, 1);
    const float *values = widen_vectors(on, &vectors);
    kinhop_projection_options options = options_for(KINHOP_PROJECT_COORDINATES);
    const float *planes = project(on, on->context, &axes, options, PLANES);
    const float *coordinates = project(on, on->context, &vectors, options, PLANES);
    options.kind = KINHOP_PROJECT_SIGNS;
    const uint8_t *signs = project(on, on->context, &vectors, options, PLANES / 8);
    options.kind = KINHOP_PROJECT_SLOTS;
    options.width = 7;
    const int32_t *slots = project(on, on->context, &vectors, options, PLANES);
    for (size_t i = 0; i < (size_t)ROWS * PLANES; i++) {
        double product = 0;
        for (size_t j = 0; j < SIDE; j++)
            product += (double)values[i / PLANES * SIDE + j] * planes[j * PLANES + i % PLANES];
        assert_true(fabs(8 * coordinates[i] - product) < 1e-3);
        assert_int_equal(signs[i / 8] >> i % 8 & 1, product >= 0);
        assert_true(fabs(slots[i] - product / options.width) < 1.001);
    }
}

static void depends_on_the_seed_and_not_on_other_rows_or_planes(void **state) {
    backend *on = backend_of(state);
    kinhop_array vectors = draw_vectors(on, (cloud){NOISE, KINHOP_FLOAT32, 7}, 3000, 1);
    kinhop_array last = rows_of(vectors, vectors.rows - 1, 1);
    kinhop_projection_options options = options_for(KINHOP_PROJECT_SIGNS);
    kinhop_context *serial = open_context(KINHOP_DEVICE_CPU, 1);
    const uint8_t *all = project(on, serial, &vectors, options, 20);
    const uint8_t *right = all + (vectors.rows - 1) * 20;
    assert_memory_equal(project(on, on->context, &last, options, 9), right, 9);
    options.seed++;
    assert_memory_not_equal(project(on, on->context, &last, options, 9), right, 9);
    kinhop_context_free(serial);
}

static void keeps_precision_about_a_centre_and_sticks_at_the_last_slot(void **state) {
    backend *on = backend_of(state);
    float values[] = {1, -2, 0x1p23F + 1, 0x1p23F - 2, 3e38F, 0};
    kinhop_array all = kinhop_matrix(values, KINHOP_FLOAT32, 3, 2, KINHOP_HOST);
    kinhop_projection_options options = options_for(KINHOP_PROJECT_SLOTS);
    options.width = 0.01;
    const int32_t *plain = project(on, on->context, &all, options, 16);
    options.centre = (const double[]){0x1p23, 0x1p23};
    const int32_t *centred = project(on, on->context, &all, options, 16);
    assert_memory_equal(centred + 16, plain, 16 * sizeof *plain);
    for (int i = 32; i < 48; i++)
        assert_int_equal(abs(plain[i]), 1 << 30);
}

static void refuses_bad_arguments(void **state) {
    backend *on = backend_of(state);
    kinhop_context *context = on->context;
    kinhop_array vectors = draw_vectors(on, (cloud){NOISE, KINHOP_FLOAT32, 2}, 3, 1);
    kinhop_array codes = new_codes(on, KINHOP_PROJECT_SLOTS, 3, 4);
    kinhop_projection_options options = options_for(3);
#define REFUSES(status, words)                                                                     \
    ASSERT_FAILS(context, kinhop_project(context, &vectors, &options, &codes), status, words)
    REFUSES(KINHOP_BAD_ARGUMENT, "no kind of projection 3");
    options.kind = KINHOP_PROJECT_SIGNS;
    REFUSES(KINHOP_BAD_ARGUMENT, "signs must be uint8, with 3 rows");
    options.kind = KINHOP_PROJECT_SLOTS;
    const double widths[] = {0, -1, NAN, INFINITY};
    for (size_t i = 0; i < KH_COUNT_OF(widths); i++) {
        options.width = widths[i];
        REFUSES(KINHOP_BAD_ARGUMENT, "width");
    }
    options.width = 1;
    options.metric = 9;
    REFUSES(KINHOP_BAD_ARGUMENT, "no metric 9");
    options.metric = KINHOP_METRIC_IP;
    options.centre = (const double[]){0, NAN};
    REFUSES(KINHOP_BAD_ARGUMENT, "centre");
    options.centre = NULL;
    codes.columns = 0;
    REFUSES(KINHOP_BAD_ARGUMENT, "at least one column");
    codes.columns = KINHOP_MAX_PLANES + 1;
    REFUSES(KINHOP_TOO_LARGE, "the limit is 65536");
    codes.columns = 4;
    codes.rows = 0;
    REFUSES(KINHOP_BAD_ARGUMENT, "3 rows");
    ASSERT_FAILS(context, kinhop_project(context, NULL, NULL, &codes), KINHOP_BAD_ARGUMENT,
                 "vectors");
    ASSERT_FAILS(context, kinhop_project(context, &vectors, NULL, NULL), KINHOP_BAD_ARGUMENT,
                 "codes");
    vectors.rows = 0;
    ASSERT_OK(context, kinhop_project(context, &vectors, &options, &codes));
}

static void names_the_first_unusable_row(void **state) {
    backend *on = backend_of(state);
    kinhop_context *context = on->context;
    float values[] = {1, 0, 2, INFINITY, NAN};
    kinhop_array vectors = kinhop_matrix(values, KINHOP_FLOAT32, 5, 1, KINHOP_HOST);
    kinhop_projection_options options = options_for(KINHOP_PROJECT_SLOTS);
    kinhop_array codes = new_codes(on, options.kind, 5, 2);
    REFUSES(KINHOP_BAD_INPUT, "Row 3 of the vectors has NaN or infinity");
    options.metric = KINHOP_METRIC_COSINE;
    REFUSES(KINHOP_BAD_INPUT, "Row 1 of the vectors is all zero");
}

static void survives_each_failure(void **state) {
    backend *on = backend_of(state);
    kinhop_array vectors = draw_vectors(on, (cloud){NOISE, KINHOP_FLOAT16, 3}, 9, 1);
    kinhop_array right = new_codes(on, KINHOP_PROJECT_COORDINATES, 9, 2);
    ASSERT_OK(on->context, kinhop_project(on->context, &vectors, NULL, &right));
    for (saboteur fault = {.on = on}; next_fault(&fault);) {
        kinhop_array codes = new_codes(on, KINHOP_PROJECT_COORDINATES, 9, 2);
        SURVIVE(&fault, kinhop_project(fault.context, &vectors, NULL, &codes));
        assert_memory_equal(codes.data, right.data, sizeof(float[9][2]));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_BACKEND(gives_the_portable_bits_for_any_type_and_place),
        ON_EVERY_BACKEND(reads_every_kind_off_the_same_products),
        ON_EVERY_BACKEND(depends_on_the_seed_and_not_on_other_rows_or_planes),
        ON_EVERY_BACKEND(keeps_precision_about_a_centre_and_sticks_at_the_last_slot),
        ON_EVERY_BACKEND(refuses_bad_arguments),
        ON_EVERY_BACKEND(names_the_first_unusable_row),
        ON_EVERY_BACKEND(survives_each_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
