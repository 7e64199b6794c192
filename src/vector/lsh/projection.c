/* The public projection: checks the arguments, picks the device and goes through the rows. */
#include "vector/lsh/projection.h"

#include "gpu/array.h"
#include "vector/answers.h"

#include <inttypes.h>

/* For each coordinate of each plane. */
#define CPU_SECONDS_A_TERM 40e-12
#define GPU_SECONDS_A_TERM 0.1e-12

void kinhop_projection_options_init(kinhop_projection_options *options, size_t size) {
    kinhop_projection_options defaults = {.width = 1};
    kh_export_struct(options, size, &defaults, sizeof defaults);
}

static kinhop_status check_options(kinhop_context *context,
                                   const kinhop_projection_options *options, uint32_t dimensions) {
    KH_TRY(kh_check_metric(context, options->metric));
    if ((unsigned)options->kind > KINHOP_PROJECT_SLOTS)
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT, "There is no kind of projection %d.",
                       options->kind);
    if (options->kind == KINHOP_PROJECT_SLOTS && !(isnormal(options->width) && options->width > 0))
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT,
                       "The width of a slot must be finite and above 0, not %g.", options->width);
    for (uint32_t i = 0; options->centre && i < dimensions; i++)
        if (!isfinite(options->centre[i]))
            return KH_FAIL(context, KINHOP_BAD_ARGUMENT, "The centre has NaN or infinity in it.");
    return KINHOP_OK;
}

static uint32_t planes_a_column(kinhop_projection_kind kind) {
    return kind == KINHOP_PROJECT_SIGNS ? 8 : 1;
}

static kinhop_status check_codes(kinhop_context *context, const kinhop_array *codes,
                                 kinhop_projection_kind kind, uint32_t rows) {
    static const kinhop_type types[] = {KINHOP_FLOAT32, KINHOP_UINT8, KINHOP_INT32};
    static const char *const kinds[] = {"coordinates", "signs", "slots"};
    KH_TRY(kh_check_matrix(context, codes, "codes"));
    if (codes->type != types[kind] || codes->rows != rows || codes->columns == 0)
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT,
                       "The codes of %s must be %s, with %u rows and at least one column.",
                       kinds[kind], kh_type_name(types[kind]), rows);
    uint32_t most = KINHOP_MAX_PLANES / planes_a_column(kind);
    if (codes->columns > most)
        return KH_FAIL(context, KINHOP_TOO_LARGE,
                       "The codes of %s have %" PRIu64 " columns, and the limit is %u.",
                       kinds[kind], codes->columns, most);
    return KINHOP_OK;
}

static double scale_for(const kinhop_projection_options *options, uint32_t planes) {
    if (options->kind == KINHOP_PROJECT_COORDINATES)
        return 1 / sqrt(planes);
    return options->kind == KINHOP_PROJECT_SLOTS ? 1 / options->width : 1;
}

static kinhop_status place_planes(kinhop_context *context, const kh_matrix *rows,
                                  const kinhop_array *codes, kh_planes *planes) {
    double terms = (double)rows->rows * planes->count * planes->dimensions;
    double bytes = (double)rows->rows * (double)(kh_point_bytes(rows) + kh_row_bytes(codes));
    kh_job_cost cost = {
        .cpu_seconds = terms * CPU_SECONDS_A_TERM,
        .gpu_seconds = terms * GPU_SECONDS_A_TERM + bytes * KH_SECONDS_A_BYTE_COPIED,
        .gpu_bytes = 2 * (uint64_t)KH_GPU_PROJECTION_BYTES +
                     (uint64_t)planes->count * planes->dimensions * sizeof(float),
        .input_on_gpu = rows->location == KINHOP_GPU || codes->location == KINHOP_GPU};
    return kh_choose_location(context, &cost, &planes->location);
}

static kinhop_status write_chunk(kinhop_context *context, const kh_planes *planes,
                                 const kh_projected *chunk, kinhop_projection_kind kind,
                                 const kinhop_array *to) {
    kh_code_rows codes = {kind, to->data, kh_row_stride(to), (uint32_t)to->columns};
    if (planes->location == KINHOP_GPU)
        return KH_ON_GPU(kh_write_projected_gpu(context, planes, chunk, &codes));
#pragma omp parallel for num_threads(context->threads) if (kh_is_long_chunk(planes, chunk))
    for (size_t row = 0; row < chunk->count; row++)
        for (size_t column = 0; column < codes.columns; column++)
            kh_write_projected(planes, chunk, &codes, row, column);
    return KINHOP_OK;
}

static kinhop_array codes_from(kinhop_array codes, uint64_t first, uint64_t count) {
    codes.data = (char *)codes.data + first * kh_row_stride(&codes);
    codes.rows = count;
    return codes;
}

static kinhop_status project_chunks(kinhop_context *context, kh_pool *pool, const kh_planes *planes,
                                    const kh_matrix *rows, kinhop_projection_kind kind,
                                    const kinhop_array *codes) {
    kinhop_location location = planes->location;
    uint32_t at_once = kh_projection_rows(context, planes, rows->rows);
    kinhop_array staged = codes_from(*codes, 0, at_once);
    KH_TRY(kh_stage_output(context, pool, location, &staged));
    kh_projected chunk = {
        .products = KH_NEW_AT(context, pool, location, float, kh_projection_room(planes, at_once)),
        .flaw = KH_NEW_AT(context, pool, location, uint64_t, 1)};
    if (!chunk.products || !chunk.flaw)
        return context->status;
    uint64_t flaw = KH_NO_FLAW;
    KH_TRY(kh_copy(context, chunk.flaw, location, &flaw, KINHOP_HOST, sizeof flaw));
    for (; chunk.first < rows->rows; chunk.first += chunk.count) {
        KH_TRY(kh_progress(context, chunk.first, rows->rows));
        chunk.count = (uint32_t)kh_min(at_once, rows->rows - chunk.first);
        kinhop_array part = codes_from(*codes, chunk.first, chunk.count);
        kinhop_array written = part.location == location ? part : codes_from(staged, 0, part.rows);
        KH_TRY(kh_project_rows(context, planes, rows, &chunk));
        KH_TRY(write_chunk(context, planes, &chunk, kind, &written));
        KH_TRY(kh_copy(context, &flaw, KINHOP_HOST, chunk.flaw, location, sizeof flaw));
        KH_TRY(kh_refuse_flaw(context, flaw));
        KH_TRY(kh_deliver_output(context, &part, &written));
    }
    return KINHOP_OK;
}

static kinhop_status project(kinhop_context *context, kh_pool *pool, const kinhop_array *vectors,
                             const kinhop_projection_options *given, const kinhop_array *codes) {
    kinhop_projection_options options;
    kinhop_projection_options_init(&options, sizeof options);
    KH_TRY(kh_import_options(context, &options, given));
    kh_matrix rows;
    KH_TRY(kh_import_matrix(context, vectors, "vectors", &rows));
    KH_TRY(check_options(context, &options, rows.dimensions));
    KH_TRY(check_codes(context, codes, options.kind, rows.rows));
    if (rows.rows == 0)
        return KINHOP_OK;

    kh_planes planes = {.metric = options.metric,
                        .dimensions = rows.dimensions,
                        .count = (uint32_t)codes->columns * planes_a_column(options.kind)};
    planes.scale = scale_for(&options, planes.count);
    KH_TRY(place_planes(context, &rows, codes, &planes));
    kh_begin_phase(context, "project", planes.location);
    KH_TRY(kh_draw_planes(context, pool, options.seed, options.centre, &planes));
    return project_chunks(context, pool, &planes, &rows, options.kind, codes);
}

kinhop_status kinhop_project(kinhop_context *context, const kinhop_array *vectors,
                             const kinhop_projection_options *options, const kinhop_array *codes) {
    kh_enter(context);
    kh_pool pool = {0};
    kinhop_status status = project(context, &pool, vectors, options, codes);
    kh_pool_release(&pool);
    return kh_leave(context, status);
}
