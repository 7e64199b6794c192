/* Has a device make the rows a batch at a time, and hands each batch to the caller.
 *
 * A run lasts while one method and scale serve. It stops at the first row that outgrows them, and
 * not at that row's batch, so neither the bits nor the first error depend on the size of a batch.
 */
#include "gpu/matrix.h"
#include "graph/paths/pairs/floyd.h"
#include "graph/paths/pairs/summaries.h"

enum {
    MATRIX,
    CALLBACK
};

/* The most that a callback gets at once from the other device. */
#define RELAY_BYTES (32 << 20)

typedef struct job {
    kh_pairs *pairs;
    const kinhop_apsp_output *output;
    kh_summaries summaries;
    uint32_t rows_done;
    uint64_t pair_count;
} job;

typedef struct run {
    kh_engine engine;
    kh_row_batch batch;
    kinhop_array stages[KH_BATCH_OUTPUTS]; /* for the outputs that are not written in place */
    kinhop_array relay;                    /* for a callback on the other device */
} run;

static kinhop_array slice(const kinhop_array *array, uint64_t first, uint64_t rows) {
    kinhop_array part = *array;
    part.row_stride = (int64_t)kh_row_stride(array);
    part.data = array->data ? kh_output_row(&part, first) : NULL;
    part.rows = rows;
    return part;
}

/* Lengths past the bound are dropped, whether or not they are right. */
static int64_t ceiling_of(const kh_pairs *pairs) {
    kh_scale scale = pairs->search.scale;
    /* Negative weights may lead back within the cutoff from a length that overflowed. */
    int64_t ceiling = pairs->potentials || pairs->search.negative ? KH_TOO_FAR : KH_UNREACHED;
    if (pairs->method == KINHOP_APSP_FLOYD)
        ceiling = kh_floyd_ceiling(scale);
    else if (scale == KH_NARROW)
        ceiling = KH_NARROW_TOO_FAR;
    return pairs->search.bound < ceiling ? KH_UNREACHED : ceiling;
}

/* Gives the stages their types, and tells the engine of them. */
static void plan_stages(const job *all, run *now) {
    const kinhop_apsp_output *output = all->output;
    const kh_search *search = &all->pairs->search;
    kinhop_type types[KH_BATCH_OUTPUTS] = {KINHOP_NO_TYPE};
    if (output->matrix && output->matrix->location == search->location) {
        kinhop_array whole = slice(output->matrix, 0, output->matrix->rows);
        now->engine.has_room = kh_can_hold_lengths(&whole, search->scale);
    } else if (output->matrix) {
        types[MATRIX] = output->matrix->type;
    }
    if (output->rows)
        types[CALLBACK] = output->batch_type;
    for (int i = 0; i < KH_BATCH_OUTPUTS; i++) {
        kinhop_array *stage = &now->stages[i];
        *stage = kinhop_matrix(NULL, types[i], 0, search->rows.vertex_count, search->location);
        stage->row_stride = (int64_t)kh_row_bytes(stage);
        now->engine.staged_row_bytes += kh_row_bytes(stage);
        now->engine.has_room |= kh_can_hold_lengths(stage, search->scale);
    }
}

static kinhop_status allocate_rows(kinhop_context *context, kh_pool *pool, kinhop_array *array,
                                   uint64_t rows) {
    array->rows = rows;
    array->data = kh_allocate_at(context, pool, array->location, rows, kh_row_bytes(array));
    return array->data ? KINHOP_OK : context->status;
}

static kinhop_status open_run(kinhop_context *context, kh_pool *pool, const job *all, run *now) {
    kh_pairs *pairs = all->pairs;
    const kh_search *search = &pairs->search;
    if (pairs->potentials)
        KH_TRY(kh_reweight(context, pool, pairs));
    *now = (run){.engine = {.pairs = pairs, .pool = pool},
                 .batch = {.columns = search->rows.vertex_count,
                           .scale = search->scale,
                           .ceiling = ceiling_of(pairs),
                           .potentials = pairs->potentials,
                           .bound = pairs->bound}};
    plan_stages(all, now);
    KH_TRY(search->location == KINHOP_GPU ? KH_ON_GPU(kh_open_pairs_gpu(context, &now->engine))
                                          : kh_open_pairs_cpu(context, &now->engine));

    uint64_t rows = now->engine.batch_rows;
    for (int i = 0; i < KH_BATCH_OUTPUTS; i++)
        if (now->stages[i].type != KINHOP_NO_TYPE)
            KH_TRY(allocate_rows(context, pool, &now->stages[i], rows));
    if (all->output->rows && all->output->batch_location != search->location) {
        now->relay = now->stages[CALLBACK];
        now->relay.location = all->output->batch_location;
        uint64_t at_once = kh_divide_up(RELAY_BYTES, kh_row_bytes(&now->relay));
        KH_TRY(allocate_rows(context, pool, &now->relay, kh_min(rows, at_once)));
    }
    now->batch.tallies =
        KH_NEW(context, pool, kh_row_tally, rows * kh_piece_count(now->batch.columns));
    return now->batch.tallies ? KINHOP_OK : context->status;
}

static void aim_batch(const job *all, run *now) {
    const kh_search *search = &all->pairs->search;
    kh_row_batch *batch = &now->batch;
    batch->first = all->rows_done;
    batch->rows = (uint32_t)kh_min(now->engine.batch_rows, search->source_count - batch->first);
    batch->sources = search->sources + batch->first;
    for (int i = 0; i < KH_BATCH_OUTPUTS; i++)
        batch->outputs[i] = slice(&now->stages[i], 0, batch->rows);
    if (all->output->matrix && !now->stages[MATRIX].data)
        batch->outputs[MATRIX] = slice(all->output->matrix, batch->first, batch->rows);
}

static kinhop_status refuse_misfit(kinhop_context *context, const kinhop_graph *graph,
                                   const kh_row_batch *batch, const kh_row_tally *tally) {
    kinhop_type type = batch->scale == KH_REAL ? KINHOP_FLOAT64 : KINHOP_INT64;
    for (int i = KH_BATCH_OUTPUTS; i-- > 0;) {
        const kinhop_array *output = &batch->outputs[i];
        union {
            int32_t narrow;
            int64_t whole;
            double real;
        } trial;
        if (output->data &&
            !kh_write_distance(tally->misfit_length, batch->scale, &trial, output->type, 0))
            type = output->type;
    }
    return kh_refuse_distance(context, graph, tally->misfit, tally->misfit_length, batch->scale,
                              type);
}

/* Counts the batch's rows as done, up to the first that has outgrown the run. */
static kinhop_status accept_rows(kinhop_context *context, job *all, const kh_row_batch *batch) {
    const kh_search *search = &all->pairs->search;
    uint32_t pieces = kh_piece_count(batch->columns);
    for (uint64_t row = 0; row < batch->rows; row++, all->rows_done++) {
        kh_row_tally tally = kh_empty_tally();
        for (uint32_t piece = 0; piece < pieces; piece++)
            kh_merge_tally(&tally, &batch->tallies[row * pieces + piece]);
        if (tally.outgrown)
            break;
        if (tally.misfit != KINHOP_NONE)
            return refuse_misfit(context, search->graph, batch, &tally);
        KH_TRY(kh_summarize_row(context, &all->summaries, search, all->rows_done, &tally));
        all->pair_count += tally.reach + (batch->bound >= 0);
    }
    return KINHOP_OK;
}

static kinhop_status deliver_rows(kinhop_context *context, const kinhop_apsp_output *output,
                                  const run *now, uint32_t rows) {
    uint64_t first = now->batch.first;
    if (now->stages[MATRIX].data) {
        kinhop_array to = slice(output->matrix, first, rows);
        kinhop_array from = slice(&now->stages[MATRIX], 0, rows);
        KH_TRY(kh_copy_matrix(context, &to, &from));
    }
    uint64_t at_once = now->relay.data ? now->relay.rows : rows;
    for (uint64_t at = 0; output->rows && at < rows; at += at_once) {
        kinhop_array made = slice(&now->stages[CALLBACK], at, kh_min(at_once, rows - at));
        kinhop_array given = now->relay.data ? slice(&now->relay, 0, made.rows) : made;
        KH_TRY(kh_deliver_output(context, &given, &made));
        if (!output->rows(output->user, first + at, &given))
            return KH_FAIL(context, KINHOP_CANCELLED, "The job was cancelled.");
    }
    return KINHOP_OK;
}

static kinhop_status run_batches(kinhop_context *context, kh_pool *pool, job *all) {
    const kh_search *search = &all->pairs->search;
    run now;
    KH_TRY(open_run(context, pool, all, &now));
    const kh_row_batch *batch = &now.batch;
    do {
        KH_TRY(kh_progress(context, all->rows_done, search->source_count));
        aim_batch(all, &now);
        KH_TRY(search->location == KINHOP_GPU
                   ? KH_ON_GPU(kh_fill_batch_gpu(context, &now.engine, batch))
                   : kh_fill_batch_cpu(context, &now.engine, batch));
        if (now.engine.gave_up)
            break;
        KH_TRY(accept_rows(context, all, batch));
        KH_TRY(deliver_rows(context, all->output, &now, all->rows_done - batch->first));
    } while (all->rows_done == batch->first + batch->rows && all->rows_done < search->source_count);
    return KINHOP_OK;
}

/* Moves on to what is slower but can do more. Only Johnson's lengths outgrow the last of them. */
static kinhop_status fall_back(kinhop_context *context, kh_pairs *pairs) {
    if (pairs->method != KINHOP_APSP_BITS && pairs->search.scale == KH_NARROW)
        pairs->search.scale = KH_WHOLE;
    else if (pairs->method != KINHOP_APSP_SEARCH)
        pairs->method = KINHOP_APSP_SEARCH;
    else
        return kh_refuse_reweighting(context, pairs->search.scale);
    return KINHOP_OK;
}

kinhop_status kh_make_rows(kinhop_context *context, kh_pool *scratch, kh_pairs *pairs,
                           const kinhop_apsp_output *output, uint64_t *pair_count) {
    job all = {.pairs = pairs, .output = output};
    KH_TRY(kh_open_summaries(context, scratch, output, &all.summaries));
    for (;;) {
        kh_pool pool = {0};
        kinhop_status status = run_batches(context, &pool, &all);
        kh_pool_release(&pool);
        KH_TRY(status);
        if (all.rows_done == pairs->search.source_count)
            break;
        KH_TRY(fall_back(context, pairs));
    }
    *pair_count = all.pair_count;
    return kh_export_summaries(context, &all.summaries);
}
