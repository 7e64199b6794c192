/* The front end of nearest-neighbour search: checks the arguments and picks the device. */
#include "gpu/matrix.h"
#include "vector/exact/exact.h"

void kinhop_knn_options_init(kinhop_knn_options *options, size_t size) {
    kinhop_knn_options defaults = {.recall = 0.95};
    kh_export_struct(options, size, &defaults, sizeof defaults);
}

static kinhop_status check_options(kinhop_context *context, const kinhop_knn_options *options) {
    if ((unsigned)options->metric > KINHOP_METRIC_IP)
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT, "There is no metric %d.", options->metric);
    if ((unsigned)options->method > KINHOP_KNN_EXACT)
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT, "There is no search method %d.",
                       options->method);
    if (!(options->recall > 0 && options->recall <= 1))
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT,
                       "The recall must be above 0 and at most 1, not %g.", options->recall);
    return KINHOP_OK;
}

static kinhop_status import_inputs(kinhop_context *context, const kinhop_array *vectors,
                                   const kinhop_array *queries, kh_exact_job *job) {
    KH_TRY(kh_import_matrix(context, vectors, "vectors", &job->rows));
    KH_TRY(kh_import_matrix(context, queries ? queries : vectors, "queries", &job->queries));
    job->skip_self = !queries;
    if (job->queries.dimensions != job->rows.dimensions)
        return KH_FAIL(context, KINHOP_BAD_INPUT,
                       "The queries have %u dimensions, and the vectors %u.",
                       job->queries.dimensions, job->rows.dimensions);
    if (job->rows.rows == 0 && job->queries.rows > 0)
        return KH_FAIL(context, KINHOP_BAD_INPUT, "There are no vectors to search.");
    return KINHOP_OK;
}

static kinhop_status search(kinhop_context *context, const kinhop_array *vectors,
                            const kinhop_array *queries, const kinhop_knn_options *given,
                            const kinhop_array *neighbours, const kinhop_array *distances,
                            kinhop_knn_result *result) {
    kinhop_knn_options options;
    kinhop_knn_options_init(&options, sizeof options);
    KH_TRY(kh_import_options(context, &options, given));
    KH_TRY(check_options(context, &options));
    kh_exact_job job = {.metric = options.metric, .gpu_bytes = options.gpu_bytes};
    KH_TRY(import_inputs(context, vectors, queries, &job));
    KH_TRY(kh_check_answers(context, job.queries.rows, neighbours, distances, false));
    uint32_t others = job.rows.rows - (job.skip_self && job.rows.rows > 0);
    result->found = job.found = (uint32_t)kh_min(neighbours->columns, others);
    result->recall = 1;
    result->method = KINHOP_KNN_EXACT;
    if (job.queries.rows == 0)
        return KINHOP_OK;

    job.neighbours = *neighbours;
    if (distances)
        job.distances = *distances;
    kh_job_cost cost = kh_exact_cost(&job);
    KH_TRY(kh_choose_location(context, &cost, &result->location));
    kh_begin_phase(context, "search", result->location);
    return kh_search_exactly(context, &job, result->location);
}

kinhop_status kinhop_knn(kinhop_context *context, const kinhop_array *vectors,
                         const kinhop_array *queries, const kinhop_knn_options *options,
                         const kinhop_array *neighbours, const kinhop_array *distances,
                         kinhop_knn_result *result) {
    kh_enter(context);
    KH_TRY(kh_check_result(context, result));
    kinhop_knn_result own = {0};
    kinhop_status status = search(context, vectors, queries, options, neighbours, distances, &own);
    if (result)
        kh_export_struct(result, result->size, &own, sizeof own);
    return kh_leave(context, status);
}
