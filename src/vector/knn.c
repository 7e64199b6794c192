/* The front end of nearest-neighbour search: checks the arguments and picks the device. */
#include "gpu/matrix.h"
#include "vector/exact/exact.h"

/* For choosing the device: one Xeon thread's and an H100's times. A product is of two coordinates.
 */
#define CPU_SECONDS_A_PRODUCT 30e-12
#define GPU_SECONDS_A_PRODUCT 7e-15
#define GPU_SECONDS_A_BYTE_COPIED 40e-12
#define GPU_SECONDS_AT_LEAST 2e-3
/* The GPU streams what does not fit, so this is all that it needs beside the answers. */
#define GPU_BYTES_AT_LEAST (256 << 20)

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

static kinhop_status check_outputs(kinhop_context *context, uint32_t query_count,
                                   const kinhop_array *neighbours, const kinhop_array *distances) {
    KH_TRY(kh_check_matrix(context, neighbours, "neighbours"));
    if (neighbours->type != KINHOP_UINT32 || neighbours->rows != query_count ||
        neighbours->columns >= KINHOP_NONE)
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT,
                       "The neighbours must be uint32, with %u rows and under 2^32 - 1 columns.",
                       query_count);
    if (!distances)
        return KINHOP_OK;
    KH_TRY(kh_check_matrix(context, distances, "distances"));
    if (!kh_type_is_float(distances->type) || distances->rows != neighbours->rows ||
        distances->columns != neighbours->columns)
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT,
                       "The distances must be float32 or float64, in the shape of the neighbours.");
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

kinhop_status kh_refuse_flaw(kinhop_context *context, uint64_t flaw) {
    if (flaw == KH_NO_FLAW)
        return KINHOP_OK;
    return KH_FAIL(context, KINHOP_BAD_INPUT, "Row %u of the %s %s.", (uint32_t)(flaw >> 1),
                   flaw >> 33 ? "queries" : "vectors",
                   flaw & 1 ? "is all zero, and so has no cosine" : "has NaN or infinity in it");
}

static kinhop_status choose_location(kinhop_context *context, const kh_exact_job *job, uint64_t k,
                                     kinhop_location *location) {
    double rows = job->rows.rows;
    double queries = job->queries.rows;
    double products = rows * queries * job->rows.dimensions;
    double bytes = (rows + queries) * (double)kh_point_bytes(&job->rows);
    kh_job_cost cost = {.cpu_seconds = CPU_SECONDS_A_PRODUCT * products,
                        .gpu_seconds = GPU_SECONDS_A_PRODUCT * products +
                                       GPU_SECONDS_A_BYTE_COPIED * bytes + GPU_SECONDS_AT_LEAST,
                        .gpu_bytes = GPU_BYTES_AT_LEAST + 64 * k,
                        .input_on_gpu = job->rows.location == KINHOP_GPU ||
                                        job->queries.location == KINHOP_GPU};
    return kh_choose_location(context, &cost, location);
}

/* The CPU takes everything on the host. */
static kinhop_status search_on_cpu(kinhop_context *context, kh_pool *scratch, kh_exact_job *job) {
    KH_TRY(kh_bring_matrix(context, scratch, KINHOP_HOST, &job->rows));
    if (job->skip_self)
        job->queries = job->rows;
    KH_TRY(kh_bring_matrix(context, scratch, KINHOP_HOST, &job->queries));
    kinhop_array outputs[] = {job->neighbours, job->distances};
    for (size_t i = 0; i < KH_COUNT_OF(outputs); i++)
        KH_TRY(kh_stage_output(context, scratch, KINHOP_HOST, &outputs[i]));
    job->answers = kh_answers_in(&outputs[0], &outputs[1]);
    KH_TRY(kh_exact_cpu(context, scratch, job));
    KH_TRY(kh_deliver_output(context, &job->neighbours, &outputs[0]));
    return kh_deliver_output(context, &job->distances, &outputs[1]);
}

static kinhop_status search(kinhop_context *context, kh_pool *scratch, const kinhop_array *vectors,
                            const kinhop_array *queries, const kinhop_knn_options *given,
                            const kinhop_array *neighbours, const kinhop_array *distances,
                            kinhop_knn_result *result) {
    kinhop_knn_options options;
    kinhop_knn_options_init(&options, sizeof options);
    KH_TRY(kh_import_options(context, &options, given));
    KH_TRY(check_options(context, &options));
    kh_exact_job job = {.gpu_bytes = options.gpu_bytes};
    KH_TRY(import_inputs(context, vectors, queries, &job));
    KH_TRY(check_outputs(context, job.queries.rows, neighbours, distances));
    uint32_t others = job.rows.rows - (job.skip_self && job.rows.rows > 0);
    result->found = job.found = (uint32_t)kh_min(neighbours->columns, others);
    result->recall = 1;
    if (job.queries.rows == 0)
        return KINHOP_OK;

    job.neighbours = *neighbours;
    if (distances)
        job.distances = *distances;
    KH_TRY(choose_location(context, &job, neighbours->columns, &result->location));
    kh_begin_phase(context, "search", result->location);
    KH_TRY(kh_fit_screen(context, scratch, &job.rows, options.metric, &job.screen));
    if (result->location == KINHOP_GPU)
        return KH_ON_GPU(kh_exact_gpu(context, scratch, &job));
    return search_on_cpu(context, scratch, &job);
}

kinhop_status kinhop_knn(kinhop_context *context, const kinhop_array *vectors,
                         const kinhop_array *queries, const kinhop_knn_options *options,
                         const kinhop_array *neighbours, const kinhop_array *distances,
                         kinhop_knn_result *result) {
    kh_enter(context);
    KH_TRY(kh_check_result(context, result));
    kh_pool scratch = {0};
    kinhop_knn_result own = {0};
    kinhop_status status =
        search(context, &scratch, vectors, queries, options, neighbours, distances, &own);
    kh_pool_release(&scratch);
    if (result)
        kh_export_struct(result, result->size, &own, sizeof own);
    return kh_leave(context, status);
}
