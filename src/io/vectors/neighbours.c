/* The results of a search among vectors from files or in an index: as columns, and against the true
 * neighbours. A row of plain vectors has its number as its label. */
#include "io/index/names.h"
#include "io/vectors/vectors.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MIN_PARALLEL_NEIGHBOURS = 1 << 12 /* fewer are done before other threads have woken */
};

/* Ground truth is often computed in float32, whose order means little among nearer distances. */
#define TIE_TOLERANCE 1e-6

static kinhop_status import_neighbours(kinhop_context *context, const kinhop_neighbours *given,
                                       kinhop_neighbours *found) {
    *found = (kinhop_neighbours){.size = sizeof *found};
    KH_TRY(kh_import_options(context, found, given));
    if (found->index ? !found->queries || found->rows : !found->vectors || found->labels)
        return KH_FAIL(
            context, KINHOP_BAD_ARGUMENT,
            "The neighbours must be rows of vectors, or labels of an index with queries.");
    if (found->index)
        found->metric = found->index->coding.metric;
    return KINHOP_OK;
}

static const kinhop_vectors *queries_of(const kinhop_neighbours *found) {
    return found->queries ? found->queries : found->vectors;
}

static kh_column column_of_rows(const char *title, const uint32_t *rows, uint64_t count,
                                const kinhop_vectors *vectors, bool by_name) {
    static const kh_names numbers = {.kind = KH_NAMES_RANGE};
    return (kh_column){title, kinhop_vector(rows, KINHOP_UINT32, count, KINHOP_HOST),
                       by_name ? &vectors->names : &numbers, (uint32_t)vectors->array.rows, false};
}

/* Labels that a program gave itself may have no names, and then all go by their numbers. */
static kh_column column_of_labels(const kinhop_neighbours *found, uint64_t count, bool by_name,
                                  kh_names *names) {
    const kinhop_index *index = found->index;
    *names = kh_names_of(index);
    return (kh_column){"target", kinhop_vector(found->labels, KINHOP_UINT64, count, KINHOP_HOST),
                       by_name && index->names.count == index->roster.next_label ? names : NULL,
                       (uint32_t)index->names.count, false};
}

kinhop_status kh_list_neighbours(kinhop_context *context, kh_pool *scratch,
                                 const kinhop_neighbours *given, bool by_name,
                                 kh_column columns[3]) {
    kinhop_neighbours found;
    KH_TRY(import_neighbours(context, given, &found));
    uint64_t queries = queries_of(&found)->array.rows, count = queries * found.count;
    uint32_t *sources = KH_NEW(context, scratch, uint32_t, count);
    kh_names *names = KH_NEW(context, scratch, kh_names, 1);
    if (!sources || !names)
        return KINHOP_NO_MEMORY;
#pragma omp parallel for if (count >= MIN_PARALLEL_NEIGHBOURS) num_threads(context->threads)
    for (uint64_t query = 0; query < queries; query++)
        for (uint32_t i = 0; i < found.count; i++)
            sources[query * found.count + i] = (uint32_t)query;
    columns[0] = column_of_rows("source", sources, count, queries_of(&found), by_name);
    columns[1] = found.index ? column_of_labels(&found, count, by_name, names)
                             : column_of_rows("target", found.rows, count, found.vectors, by_name);
    columns[2] =
        (kh_column){.title = "distance",
                    .values = kinhop_vector(found.distances, KINHOP_FLOAT64, count, KINHOP_HOST)};
    return KINHOP_OK;
}

/* ---- Recall ---- */

typedef struct comparison {
    kinhop_neighbours found;
    const kinhop_array *truth;
    kinhop_array rows;
    uint64_t label_limit;
    /* Where labels are not row numbers: each query's last true label, sorted, and their rows. */
    uint64_t *last_labels;
    uint32_t *last_rows;
} comparison;

static double distance_to(const comparison *job, uint64_t query, uint64_t row) {
    const kinhop_array *queries = &queries_of(&job->found)->array, *rows = &job->rows;
    kinhop_metric metric = job->found.metric;
    kh_distance_sums sums = {0};
    for (uint64_t i = 0; i < rows->columns; i++)
        kh_add_coordinate(&sums, metric,
                          kh_row_value(kh_vector_row(queries, query), queries->type, i),
                          kh_row_value(kh_vector_row(rows, row), rows->type, i));
    return kh_distance_of_key(metric, kh_key_of_sums(metric, sums));
}

static uint64_t listed_at(const kinhop_array *truth, uint64_t query, uint64_t column) {
    const void *row = kh_vector_row(truth, query);
    if (truth->type == KINHOP_UINT64)
        return ((const uint64_t *)row)[column];
    int64_t label = truth->type == KINHOP_INT64 ? ((const int64_t *)row)[column]
                                                : (int64_t)kh_row_value(row, truth->type, column);
    return label < 0 ? KINHOP_NO_LABEL : (uint64_t)label;
}

/* How many columns hold the query's true neighbours, or 0 if there are too few or one is no row. */
static uint64_t count_columns(const comparison *job, uint64_t query) {
    uint32_t others = 0;
    for (uint64_t column = 0; column < job->truth->columns; column++) {
        uint64_t label = listed_at(job->truth, query, column);
        if (label >= job->label_limit)
            return 0;
        others += job->found.queries || label != query;
        if (others == job->found.count)
            return column + 1;
    }
    return 0;
}

static int compare_labels(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* Only the last true neighbours' rows are needed, so those are looked for in one pass. */
static kinhop_status find_last_rows(kinhop_context *context, kh_pool *scratch, comparison *job) {
    const kh_roster *roster = &job->found.index->roster;
    uint64_t queries = job->truth->rows;
    uint64_t *labels = job->last_labels = KH_NEW(context, scratch, uint64_t, queries);
    job->last_rows = KH_NEW(context, scratch, uint32_t, queries);
    if (!labels || !job->last_rows)
        return KINHOP_NO_MEMORY;
    for (uint64_t query = 0; query < queries; query++) {
        labels[query] = listed_at(job->truth, query, job->found.count - 1);
        job->last_rows[query] = KINHOP_NONE;
    }
    qsort(labels, queries, sizeof *labels, compare_labels);
    for (uint32_t row = 0; row < roster->rows; row++) {
        uint64_t at = kh_first_at_least(labels, queries, roster->labels[row]);
        if (at < queries && labels[at] == roster->labels[row])
            job->last_rows[at] = row;
    }
    return KINHOP_OK;
}

/* The distance of the last true neighbour; NaN, with which nothing ties, if its row has gone. */
static double last_distance(const comparison *job, uint64_t query, uint64_t columns) {
    uint64_t row = listed_at(job->truth, query, columns - 1);
    if (job->last_rows)
        row = job->last_rows[kh_first_at_least(job->last_labels, job->truth->rows, row)];
    return row < job->rows.rows ? distance_to(job, query, row) : NAN;
}

static uint32_t count_right(const comparison *job, uint64_t query, uint64_t columns) {
    const kinhop_neighbours *found = &job->found;
    double last = last_distance(job, query, columns);
    double slack = TIE_TOLERANCE * (found->metric == KINHOP_METRIC_COSINE ? 1 : fabs(last));
    uint32_t right = 0;
    for (uint64_t i = 0; i < found->count; i++) {
        uint64_t at = query * found->count + i;
        uint64_t label = found->labels ? found->labels[at] : found->rows[at];
        bool is_right = fabs(found->distances[at] - last) <= slack;
        /* Starting at its own rank finds it at once, as a rule. */
        for (uint64_t step = 0; step < columns && !is_right; step++)
            is_right = listed_at(job->truth, query, (i + step) % columns) == label;
        right += is_right;
    }
    return right;
}

static kinhop_status check_truth(kinhop_context *context, const kinhop_neighbours *found,
                                 const kinhop_vectors *truth) {
    const kinhop_array *array = &truth->array, *queries = &queries_of(found)->array;
    const char *name = truth->origin.name;
    if (queries->columns !=
        (found->index ? found->index->coding.dimensions : found->vectors->array.columns))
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

/* A mere check of the truth needs no rows, which might have to come from the GPU. */
static kinhop_status find_rows(kinhop_context *context, kh_pool *scratch, comparison *job) {
    const kinhop_index *index = job->found.index;
    job->label_limit = index ? index->roster.next_label : job->found.vectors->array.rows;
    if (!index)
        job->rows = job->found.vectors->array;
    if (!index || !job->found.labels)
        return KINHOP_OK;
    const kh_replica *host;
    KH_TRY(kh_index_replica(context, index, KINHOP_HOST, 0, &host));
    job->rows = kinhop_matrix(host->vectors.data, host->vectors.type, index->roster.rows,
                              host->vectors.dimensions, KINHOP_HOST);
    job->rows.row_stride = (int64_t)host->vectors.stride;
    return index->roster.labels ? find_last_rows(context, scratch, job) : KINHOP_OK;
}

static kinhop_status compare(kinhop_context *context, const comparison *job, const char *name,
                             double *recall) {
    const kinhop_neighbours *found = &job->found;
    uint64_t queries = job->truth->rows, right = 0, bad = UINT64_MAX;
#pragma omp parallel for if (queries * found->count >= MIN_PARALLEL_NEIGHBOURS) num_threads(context->threads) reduction(+:right) reduction(min:bad)
    for (uint64_t query = 0; query < queries; query++) {
        uint64_t columns = count_columns(job, query);
        if (columns == 0)
            bad = kh_min(bad, query);
        else if (found->rows || found->labels)
            right += count_right(job, query, columns);
    }
    if (bad != UINT64_MAX)
        return KH_FAIL(
            context, KINHOP_BAD_INPUT,
            "%s, row %" PRIu64
            " (from 0): it does not start with %u %s%s of %s, which are 0 to %" PRIu64 ".",
            name, bad, found->count, found->queries ? "" : "other ",
            found->index ? "labels" : "rows",
            found->index ? "the index" : found->vectors->origin.name, job->label_limit - 1);
    *recall = (double)right / (double)(queries * found->count);
    return KINHOP_OK;
}

static kinhop_status measure_recall(kinhop_context *context, kh_pool *scratch,
                                    const kinhop_neighbours *given, const kinhop_vectors *truth,
                                    double *recall) {
    comparison job = {0};
    KH_TRY(import_neighbours(context, given, &job.found));
    if (!truth || !recall || ((job.found.rows || job.found.labels) && !job.found.distances))
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT,
                       "The truth, the recall and the distances must not be NULL.");
    KH_TRY(check_truth(context, &job.found, truth));
    job.truth = &truth->array;
    *recall = 1;
    if (job.found.count == 0)
        return KINHOP_OK;
    KH_TRY(find_rows(context, scratch, &job));
    return compare(context, &job, truth->origin.name, recall);
}

kinhop_status kinhop_neighbours_recall(kinhop_context *context, const kinhop_neighbours *found,
                                       const kinhop_vectors *truth, double *recall) {
    kh_enter(context);
    kh_pool scratch = {0};
    kinhop_status status = measure_recall(context, &scratch, found, truth, recall);
    kh_pool_release(&scratch);
    return kh_leave(context, status);
}
