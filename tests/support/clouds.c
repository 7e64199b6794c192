#include "support/clouds.h"

#include "gpu/matrix.h"
#include "support/random.h"
#include "vector/matrix.h"

#include <math.h>
#include <string.h>

enum {
    FLAT_DIMENSIONS = 10,
    ISLAND_COUNT = 12
};

static double uniform(uint64_t *seed) {
    return (double)next_random(seed) / 0x1p31 - 1;
}

/* Mostly within 1 of 0. `axes` has the flat's directions, a column at a time. */
static void draw_smooth(const double *axes, uint32_t dimensions, uint64_t *seed, double *values) {
    double position[FLAT_DIMENSIONS];
    for (int axis = 0; axis < FLAT_DIMENSIONS; axis++)
        position[axis] = uniform(seed);
    for (uint32_t i = 0; i < dimensions; i++) {
        values[i] = 0.05 * uniform(seed);
        for (int axis = 0; axis < FLAT_DIMENSIONS; axis++)
            values[i] += 0.5 * position[axis] * axes[i * FLAT_DIMENSIONS + axis];
    }
}

/* `along` is how far the row is through its set, from 0 to 1. */
static void distort(cloud from, uint32_t row, double along, uint64_t *seed, double *values) {
    uint64_t island = (uint64_t)(along * ISLAND_COUNT);
    double length = 1;
    if (from.kind == EXTREME_LENGTHS || from.kind == VARIED_LENGTHS)
        length = pow(10, (from.kind == EXTREME_LENGTHS ? 30 : 0.75) * uniform(seed));
    if (from.kind == STRAYS && row % 150 == 0)
        length = 1e6;
    for (uint32_t i = 0; i < from.dimensions; i++) {
        values[i] *= length;
        if (from.kind == NOISE)
            values[i] = uniform(seed);
        else if (from.kind == ISLANDS)
            values[i] += 1000 * uniform(&island);
        else if (from.kind == SORTED)
            values[i] += 100 * along;
        else if (from.kind == LOUD_COLUMN && i == 1)
            values[i] *= 1000;
        else if (from.kind == REMOTE)
            values[i] += 1e4;
    }
}

/* Rounds towards zero, and keeps to normal numbers. */
static uint16_t to_half(double value) {
    int exponent = 0;
    double fraction = frexp(fmax(fabs(value), 0x1p-14), &exponent);
    return (uint16_t)((value < 0) << 15 | (exponent + 14) << 10 | ((int)(fraction * 2048) - 1024));
}

static void store(void *row, kinhop_type type, uint32_t index, double value) {
    int whole = (int)fmin(fmax(round(60 * value), -127), 127);
    if (type == KINHOP_FLOAT32)
        ((float *)row)[index] = (float)value;
    else if (type == KINHOP_FLOAT16)
        ((uint16_t *)row)[index] = to_half(value);
    else if (type == KINHOP_INT8)
        ((int8_t *)row)[index] = (int8_t)(whole | (index == 0));
    else
        ((uint8_t *)row)[index] = (uint8_t)(128 + whole);
}

kinhop_array draw_vectors(backend *on, cloud from, uint32_t rows, uint64_t seed) {
    uint64_t axis_seed = 1;
    double *axes = ALLOCATE(on, double, (uint64_t)FLAT_DIMENSIONS *from.dimensions);
    for (uint32_t i = 0; i < FLAT_DIMENSIONS * from.dimensions; i++)
        axes[i] = uniform(&axis_seed);
    double *values = ALLOCATE(on, double, from.dimensions);
    kinhop_array vectors = kinhop_matrix(NULL, from.type, rows, from.dimensions, KINHOP_HOST);
    vectors.row_stride = (int64_t)kh_row_bytes(&vectors);
    vectors.data = allocate(on, rows, kh_row_bytes(&vectors));
    seed = seed << 32 | 0x5eed;
    for (uint32_t row = 0; row < rows; row++) {
        uint64_t original = draw(&seed, 20);
        bool is_copy = from.kind == COPIES && original < 15;
        original = original < 5 ? original : 5;
        draw_smooth(axes, from.dimensions, is_copy ? &original : &seed, values);
        distort(from, row, (double)row / rows, &seed, values);
        for (uint32_t i = 0; i < from.dimensions; i++)
            store(rows_of(vectors, row, 1).data, from.type, i, values[i]);
    }
    return vectors;
}

const float *widen_vectors(backend *on, const kinhop_array *vectors) {
    float *values = ALLOCATE(on, float, vectors->rows * vectors->columns);
    for (uint64_t row = 0; row < vectors->rows; row++) {
        kh_point point = {rows_of(*vectors, row, 1).data, vectors->type};
        for (uint32_t i = 0; i < vectors->columns; i++)
            values[row * vectors->columns + i] = kh_coordinate(point, i);
    }
    return values;
}

kinhop_array place_with_gaps(backend *on, const kinhop_array *matrix) {
    uint64_t width = kh_row_bytes(matrix);
    uint64_t stride = width + kh_type_size(matrix->type);
    char *bytes = memset(allocate(on, matrix->rows, stride), 0xff, matrix->rows * stride);
    for (uint64_t row = 0; row < matrix->rows; row++)
        memcpy(bytes + row * stride, (char *)matrix->data + row * kh_row_stride(matrix), width);
    kinhop_array placed = *matrix;
    placed.data = place(on, bytes, KINHOP_UINT8, matrix->rows * stride).data;
    placed.location = on->location;
    placed.row_stride = (int64_t)stride;
    return placed;
}

const void *fetch_without_gaps(backend *on, const kinhop_array *matrix) {
    uint64_t width = kh_row_bytes(matrix);
    uint64_t stride = kh_row_stride(matrix);
    kinhop_array all =
        kinhop_vector(matrix->data, KINHOP_UINT8, matrix->rows * stride, matrix->location);
    const uint8_t *bytes = fetch(on, &all);
    char *packed = allocate(on, matrix->rows, width);
    for (uint64_t row = 0; row < matrix->rows; row++) {
        memcpy(packed + row * width, bytes + row * stride, width);
        for (uint64_t at = width; at < stride; at++)
            assert_int_equal(bytes[row * stride + at], 0xff);
    }
    return packed;
}
