/* See truth.h. */
#include "truth.h"

#include "support.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Relative. Distances come as float32, and cosine's truth takes rounded rows as of unit length. */
static const double TOLERANCE = 1e-6;

/* Each record is its length and then that many values, all of four bytes. */
static kinhop_array read_records(const char *folder, const char *name, kinhop_type type,
                                 uint64_t most) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    size_t size;
    const uint32_t *words = map_file(path, &size);
    uint64_t columns = words[0];
    uint64_t rows = size / sizeof *words / (columns + 1);
    if (rows * (columns + 1) * sizeof *words != size)
        give_up("%s is not a whole file written by vectors.py.", path);
    rows = rows < most ? rows : most;
    uint32_t *values = allocate(rows * columns * sizeof *values);
#pragma omp parallel for
    for (uint64_t row = 0; row < rows; row++)
        memcpy(values + row * columns, words + row * (columns + 1) + 1, columns * sizeof *values);
    munmap((void *)words, size);
    return kinhop_matrix(values, type, rows, columns, KINHOP_HOST);
}

vector_workload read_vector_workload(const char *folder, kinhop_metric metric,
                                     uint64_t most_queries) {
    vector_workload input = {
        metric, read_records(folder, "base.fvecs", KINHOP_FLOAT32, UINT64_MAX),
        read_records(folder, "query.fvecs", KINHOP_FLOAT32, most_queries),
        read_records(folder, "groundtruth.ivecs", KINHOP_UINT32, most_queries)};
    if (input.truth.rows != input.queries.rows)
        give_up("%s does not list true neighbours for each query.", folder);
    return input;
}

void free_vector_workload(const vector_workload *input) {
    free(input->rows.data);
    free(input->queries.data);
    free(input->truth.data);
}

/* NaN if there is no such row. */
static double distance_between(const vector_workload *input, uint64_t query, uint64_t row) {
    if (row >= input->rows.rows)
        return NAN;
    uint64_t dimensions = input->rows.columns;
    const float *q = (const float *)input->queries.data + query * dimensions;
    const float *x = (const float *)input->rows.data + row * dimensions;
    double qq = 0;
    double qx = 0;
    double xx = 0;
#pragma omp simd reduction(+ : qq, qx, xx)
    for (uint64_t i = 0; i < dimensions; i++) {
        qq += (double)q[i] * q[i];
        qx += (double)q[i] * x[i];
        xx += (double)x[i] * x[i];
    }
    return input->metric == KINHOP_METRIC_L2 ? sqrt(qq - 2 * qx + xx) : 1 - qx / sqrt(qq * xx);
}

static bool is_close(double value, double right) {
    return fabs(value - right) <= TOLERANCE * right;
}

static bool is_among(uint32_t row, const uint32_t *rows, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        if (rows[i] == row)
            return true;
    return false;
}

static bool is_right(const vector_workload *input, uint64_t query, uint32_t k,
                     const uint32_t *neighbours, const float *distances) {
    const uint32_t *truth = (const uint32_t *)input->truth.data + query * input->truth.columns;
    for (uint32_t place = 0; place < k; place++) {
        uint32_t row = neighbours[place];
        double right = distance_between(input, query, truth[place]);
        if (!is_close(distances[place], right) || is_among(row, neighbours, place) ||
            (row != truth[place] && !is_close(distance_between(input, query, row), right)))
            return false;
    }
    return true;
}

void check_neighbours(const vector_workload *input, uint32_t k, const uint32_t *neighbours,
                      const float *distances) {
    uint64_t wrong = 0;
#pragma omp parallel for reduction(+ : wrong)
    for (uint64_t query = 0; query < input->queries.rows; query++)
        wrong += !is_right(input, query, k, neighbours + query * k, distances + query * k);
    if (wrong > 0)
        give_up("The neighbours of %" PRIu64 " queries are wrong, at k = %" PRIu32 ".", wrong, k);
}

static bool is_sound(const vector_workload *input, uint64_t query, uint32_t k,
                     const uint32_t *neighbours, const float *distances) {
    for (uint32_t place = 0; place < k; place++)
        if (!is_close(distances[place], distance_between(input, query, neighbours[place])) ||
            is_among(neighbours[place], neighbours, place) ||
            (place > 0 && distances[place] < distances[place - 1]))
            return false;
    return true;
}

double checked_recall(const vector_workload *input, const kinhop_array *neighbours,
                      const kinhop_array *distances) {
    uint32_t k = neighbours->columns;
    if (k > input->truth.columns)
        give_up("The workload lists only %" PRIu64 " neighbours a query.", input->truth.columns);
    uint64_t wrong = 0;
    uint64_t hits = 0;
#pragma omp parallel for reduction(+ : wrong, hits)
    for (uint64_t query = 0; query < neighbours->rows; query++) {
        const uint32_t *found = (const uint32_t *)neighbours->data + query * k;
        const uint32_t *truth = (const uint32_t *)input->truth.data + query * input->truth.columns;
        wrong += !is_sound(input, query, k, found, (const float *)distances->data + query * k);
        for (uint32_t place = 0; place < k; place++)
            hits += is_among(truth[place], found, k);
    }
    if (wrong > 0)
        give_up("The answers to %" PRIu64 " queries are malformed, at k = %" PRIu32 ".", wrong, k);
    return (double)hits / (double)(neighbours->rows * k);
}
