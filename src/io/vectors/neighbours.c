/* The results of a search among vectors from files: as columns, and against the true neighbours. */
#include "io/vectors/vectors.h"
#include "vector/distance.h"

#include <inttypes.h>

enum {
    MIN_PARALLEL_NEIGHBOURS = 1 << 12 /* fewer are done before other threads have woken */
};

/* Ground truth is often computed in float32, whose order means little among nearer distances. */
#define TIE_TOLERANCE 1e-6

static kinhop_status import_neighbours(kinhop_context *context, const kinhop_neighbours *given,
                                       kinhop_neighbours *found) {
    *found = (kinhop_neighbours){.size = sizeof *found};
    KH_TRY(kh_import_options(context, found, given));
    if (!found->vectors)
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT,
                       "The neighbours and their vectors must not be NULL.");
    return KINHOP_OK;
}

static const kinhop_vectors *queries_of(const kinhop_neighbours *found) {
    return found->queries ? found->queries : found->vectors;
}

static kh_column column_of_rows(const char *title, const uint32_t *rows, uint64_t count,
                                const kinhop_vectors *vectors, bool by_name) {
    static const kh_names numbers = {.kind = KH_NAMES_RANGE};
    return (kh_column){title, kinhop_vector(rows, KINHOP_UINT32, count, KINHOP_HOST),
                       by_name ? &vectors->names : &numbers, (uint32_t)vectors->array.rows};
}

kinhop_status kh_list_neighbours(kinhop_context *context, kh_pool *scratch,
                                 const kinhop_neighbours *given, bool by_name,
                                 kh_column columns[3]) {
    kinhop_neighbours found;
    KH_TRY(import_neighbours(context, given, &found));
    uint64_t queries = queries_of(&found)->array.rows, count = queries * found.count;
    uint32_t *sources = KH_NEW(context, scratch, uint32_t, count);
    if (!sources)
        return KINHOP_NO_MEMORY;
#pragma omp parallel for if (count >= MIN_PARALLEL_NEIGHBOURS) num_threads(context->threads)
    for (uint64_t query = 0; query < queries; query++)
        for (uint32_t i = 0; i < found.count; i++)
            sources[query * found.count + i] = (uint32_t)query;
    columns[0] = column_of_rows("source", sources, count, queries_of(&found), by_name);
    columns[1] = column_of_rows("target", found.rows, count, found.vectors, by_name);
    columns[2] =
        (kh_column){.title = "distance",
                    .values = kinhop_vector(found.distances, KINHOP_FLOAT64, count, KINHOP_HOST)};
    return KINHOP_OK;
}

/* ---- Recall ---- */

static double distance_to(const kinhop_neighbours *found, uint64_t query, uint64_t row) {
    const kinhop_array *queries = &queries_of(found)->array, *rows = &found->vectors->array;
    kh_distance_sums sums = {0};
    for (uint64_t i = 0; i < rows->columns; i++)
        kh_add_coordinate(&sums, found->metric,
                          kh_row_value(kh_vector_row(queries, query), queries->type, i),
                          kh_row_value(kh_vector_row(rows, row), rows->type, i));
    return kh_distance_of_key(found->metric, kh_key_of_sums(found->metric, sums));
}

static double listed_at(const kinhop_array *truth, uint64_t query, uint64_t column) {
    return kh_row_value(kh_vector_row(truth, query), truth->type, column);
}

/* How many columns hold the query's true neighbours, or 0 if there are too few or one is no row. */
static uint64_t count_columns(const kinhop_neighbours *found, const kinhop_array *truth,
                              uint64_t query) {
    uint32_t others = 0;
    for (uint64_t column = 0; column < truth->columns; column++) {
        double row = listed_at(truth, query, column);
        if (row < 0 || row >= (double)found->vectors->array.rows)
            return 0;
        others += found->queries || row != (double)query;
        if (others == found->count)
            return column + 1;
    }
    return 0;
}

static uint32_t count_right(const kinhop_neighbours *found, const kinhop_array *truth,
                            uint64_t query, uint64_t columns) {
    double last = distance_to(found, query, (uint64_t)listed_at(truth, query, columns - 1));
    double slack = TIE_TOLERANCE * (found->metric == KINHOP_METRIC_COSINE ? 1 : fabs(last));
    uint32_t right = 0;
    for (uint64_t i = 0; i < found->count; i++) {
        uint64_t at = query * found->count + i;
        bool is_right = fabs(found->distances[at] - last) <= slack;
        /* Starting at its own rank finds it at once, as a rule. */
        for (uint64_t step = 0; step < columns && !is_right; step++)
            is_right = listed_at(truth, query, (i + step) % columns) == found->rows[at];
        right += is_right;
    }
    return right;
}

static kinhop_status check_truth(kinhop_context *context, const kinhop_neighbours *found,
                                 const kinhop_vectors *truth) {
    const kinhop_array *array = &truth->array, *queries = &queries_of(found)->array;
    const char *name = truth->origin.name;
    if (queries->columns != found->vectors->array.columns)
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT,
                       "The queries and the vectors differ in their dimensions.");
    if (kh_type_is_float(array->type) || array->type == KINHOP_FLOAT16)
        return KH_FAIL(
            context, KINHOP_BAD_INPUT,
            "%s does not hold integers; the true neighbours are rows in .ivecs, .ibin or .npy.",
            name);
    if (array->rows != queries->rows)
        return KH_FAIL(context, KINHOP_BAD_INPUT,
                       "%s has %" PRIu64 " rows, but there are %" PRIu64 " queries.", name,
                       array->rows, queries->rows);
    if (array->columns < found->count)
        return KH_FAIL(context, KINHOP_BAD_INPUT,
                       "%s lists %" PRIu64 " neighbours for each query, and %u are sought.", name,
                       array->columns, found->count);
    return KINHOP_OK;
}

static kinhop_status measure_recall(kinhop_context *context, const kinhop_neighbours *given,
                                    const kinhop_vectors *truth, double *recall) {
    kinhop_neighbours found;
    KH_TRY(import_neighbours(context, given, &found));
    if (!truth || !recall || (found.rows && !found.distances))
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT,
                       "The truth, the recall and the distances must not be NULL.");
    KH_TRY(check_truth(context, &found, truth));
    *recall = 1;
    if (found.count == 0)
        return KINHOP_OK;
    uint64_t queries = truth->array.rows, right = 0, bad = UINT64_MAX;
#pragma omp parallel for if (queries * found.count >= MIN_PARALLEL_NEIGHBOURS) num_threads(context->threads) reduction(+:right) reduction(min:bad)
    for (uint64_t query = 0; query < queries; query++) {
        uint64_t columns = count_columns(&found, &truth->array, query);
        if (columns == 0)
            bad = kh_min(bad, query);
        else if (found.rows)
            right += count_right(&found, &truth->array, query, columns);
    }
    if (bad != UINT64_MAX)
        return KH_FAIL(context, KINHOP_BAD_INPUT,
                       "%s, row %" PRIu64
                       " (from 0): it does not start with %u %srows of %s, which are 0 to %" PRIu64
                       ".",
                       truth->origin.name, bad, found.count, found.queries ? "" : "other ",
                       found.vectors->origin.name, found.vectors->array.rows - 1);
    *recall = (double)right / (double)(queries * found.count);
    return KINHOP_OK;
}

kinhop_status kinhop_neighbours_recall(kinhop_context *context, const kinhop_neighbours *found,
                                       const kinhop_vectors *truth, double *recall) {
    kh_enter(context);
    return kh_leave(context, measure_recall(context, found, truth, recall));
}
