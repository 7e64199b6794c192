/* Turns rows' tallies into the summaries that the caller asked for. */
#include "graph/paths/pairs/summaries.h"

#include "gpu/array.h"

/* NULL if `array` is, or with the failure on the context. */
static void *room_for(kinhop_context *context, kh_pool *pool, const kinhop_array *array) {
    return array ? kh_allocate(context, pool, array->rows, kh_type_size(array->type)) : NULL;
}

kinhop_status kh_open_summaries(kinhop_context *context, kh_pool *pool,
                                const kinhop_apsp_output *output, kh_summaries *summaries) {
    summaries->output = output;
    summaries->reach = room_for(context, pool, output->reach);
    summaries->eccentricity = room_for(context, pool, output->eccentricity);
    summaries->mean_distance = room_for(context, pool, output->mean_distance);
    summaries->closeness = room_for(context, pool, output->closeness);
    return context->status;
}

static kinhop_status refuse(kinhop_context *context, const kh_search *search, uint32_t row,
                            const char *what, kinhop_type type) {
    kinhop_name_buffer name;
    return KH_FAIL(context, KINHOP_TOO_LARGE, "The %s from %.80s is more than %s can hold exactly.",
                   what, kinhop_graph_name(search->graph, search->sources[row], &name, NULL),
                   kh_type_name(type));
}

static double sum_of(const kh_row_tally *tally, kh_scale scale) {
    if (scale == KH_REAL)
        return tally->real;
    return (double)(tally->high * ((__int128)1 << 32) + tally->low);
}

kinhop_status kh_summarize_row(kinhop_context *context, const kh_summaries *summaries,
                               const kh_search *search, uint32_t row, const kh_row_tally *tally) {
    double reach = tally->reach;
    if (summaries->reach)
        summaries->reach[row] = tally->reach;
    if (summaries->eccentricity) {
        kinhop_type type = summaries->output->eccentricity->type;
        if (!kh_write_distance(reach > 0 ? tally->greatest : 0, search->scale,
                               summaries->eccentricity, type, row))
            return refuse(context, search, row, "greatest distance", type);
    }
    if (!summaries->mean_distance && !summaries->closeness)
        return KINHOP_OK;
    double sum = sum_of(tally, search->scale);
    if (!isfinite(sum))
        return refuse(context, search, row, "sum of the distances", KINHOP_FLOAT64);
    if (summaries->mean_distance)
        summaries->mean_distance[row] = reach > 0 ? sum / reach : 0;
    if (summaries->closeness)
        summaries->closeness[row] =
            sum > 0 ? reach / sum * (reach / (search->rows.vertex_count - 1)) : 0;
    return KINHOP_OK;
}

static kinhop_status export_values(kinhop_context *context, const void *values,
                                   const kinhop_array *array, const char *name) {
    return array ? kh_export_vector(context, values, array->type, KINHOP_HOST, array, name)
                 : KINHOP_OK;
}

kinhop_status kh_export_summaries(kinhop_context *context, const kh_summaries *summaries) {
    const kinhop_apsp_output *output = summaries->output;
    if (output->reach)
        KH_TRY(kh_export_vector(context, summaries->reach, KINHOP_UINT32, KINHOP_HOST,
                                output->reach, "reaches"));
    KH_TRY(export_values(context, summaries->eccentricity, output->eccentricity, "eccentricities"));
    KH_TRY(
        export_values(context, summaries->mean_distance, output->mean_distance, "mean distances"));
    return export_values(context, summaries->closeness, output->closeness, "closeness values");
}
