/* All pairs on the GPU: sizes the batches, runs the method, and finishes rows.
 *
 * Allocating room for a batch of lengths would take as long as a small job, so where it can they
 * lie in the output that they will become. */
#include "graph/paths/pairs/gpu/engine.cuh"

/* About 0.15 s of searches on an H100. */
#define WORK_A_BATCH 3e10

enum {
    /* For each processor. A batch ends with idle ones, which matters little if it is long. */
    MOST_ROWS = 128,
    ENOUGH_ROWS = 8,
    /* A batch takes more only to have enough rows. */
    BATCH_BYTES = 256 << 20,
    /* So little is taken without asking what is free. */
    SMALL_BYTES = 32 << 20,
    /* The sets of a few thousand vertices then stay in the L2 cache. */
    MOST_BIT_ROWS = 2048,
    SPARE_BYTES = 256 << 10,
    LOADS_IN_FLIGHT = 4
};

struct workspace {
    uint32_t *sources;
    kh_row_tally *tallies;
    char *lengths; /* a batch's, or the last rows' if an output holds them */
    uint32_t length_rows;
    kh_bits bits;
    kh_floyd floyd;
};

/* ---- Finishing ---- */

/* A block finishes a piece of a row, and a thread is one of its lanes. `lengths` start with the
 * first row's. A distance may overwrite its own length, but no other that the grid reads. */
template <typename Length>
static __global__ void __launch_bounds__(KH_PIECE_LANES)
    finish_pieces(kh_row_batch batch, uint32_t first_row, const Length *lengths) {
    __shared__ kh_row_tally lanes[KH_PIECE_LANES];
    uint32_t pieces = kh_piece_count(batch.columns);
    uint32_t row = first_row + blockIdx.x / pieces;
    uint32_t first = blockIdx.x % pieces * KH_PIECE_COLUMNS;
    uint32_t count = min(batch.columns - first, (unsigned)KH_PIECE_COLUMNS);
    uint32_t source = batch.sources[row];
    lengths += (uint64_t)(row - first_row) * batch.columns + first;

    kh_row_tally tally = kh_empty_tally();
    for (uint32_t at = threadIdx.x; at < count; at += LOADS_IN_FLIGHT * KH_PIECE_LANES) {
        Length held[LOADS_IN_FLIGHT];
#pragma unroll
        for (uint32_t i = 0; i < LOADS_IN_FLIGHT; i++)
            held[i] = at + i * KH_PIECE_LANES < count ? lengths[at + i * KH_PIECE_LANES] : 0;
#pragma unroll
        for (uint32_t i = 0; i < LOADS_IN_FLIGHT; i++)
            if (at + i * KH_PIECE_LANES < count)
                tally.real += kh_finish_length(
                    &batch, row, source, first + at + i * KH_PIECE_LANES,
                    sizeof(Length) == sizeof(int32_t) ? kh_widen_length(held[i]) : held[i], &tally);
    }
    for (unsigned half = KH_PIECE_LANES / 2; half > 0; half /= 2) {
        if (threadIdx.x >= half && threadIdx.x < 2 * half)
            lanes[threadIdx.x] = tally;
        __syncthreads();
        if (threadIdx.x < half)
            kh_merge_tally(&tally, &lanes[threadIdx.x + half]);
    }
    if (threadIdx.x == 0)
        batch.tallies[(uint64_t)first_row * pieces + blockIdx.x] = tally;
}

static kinhop_status finish_rows(kinhop_context *context, const kh_row_batch *batch, uint32_t first,
                                 uint32_t rows, const char *lengths) {
    kh_grid grid = {(uint64_t)rows * kh_piece_count(batch->columns), KH_PIECE_LANES, 0};
    if (batch->scale == KH_NARROW)
        return kh_launch(context, finish_pieces<int32_t>, grid, *batch, first,
                         (const int32_t *)lengths);
    return kh_launch(context, finish_pieces<int64_t>, grid, *batch, first,
                     (const int64_t *)lengths);
}

/* For narrow lengths in the second half of an output of twice their size. The first half of the
 * rows that are left can always be written without harming a length; the last few are moved aside.
 */
static kinhop_status finish_by_halves(kinhop_context *context, const workspace *work,
                                      const kh_row_batch *batch, const char *lengths) {
    size_t row_bytes = batch->columns * sizeof(int32_t);
    uint32_t done = 0;
    uint32_t left = batch->rows;
    for (; left > work->length_rows; done += left / 2, left -= left / 2)
        KH_TRY(finish_rows(context, batch, done, left / 2, lengths + done * row_bytes));
    KH_TRY(kh_copy(context, work->lengths, KINHOP_GPU, lengths + done * row_bytes, KINHOP_GPU,
                   left * row_bytes));
    return finish_rows(context, batch, done, left, work->lengths);
}

/* ---- Batches ---- */

static size_t carve(const kh_engine *engine, uint32_t rows, char *block, workspace *work) {
    const kh_search *search = &engine->pairs->search;
    uint32_t columns = search->rows.vertex_count;
    uint64_t row_bytes = columns * kh_length_size(search->scale);
    kh_carver carver = {block, 0};
    work->sources = kh_carve<uint32_t>(&carver, rows);
    work->tallies = kh_carve<kh_row_tally>(&carver, (uint64_t)rows * kh_piece_count(columns));
    work->length_rows =
        engine->has_room ? (uint32_t)kh_min(rows, kh_divide_up(SPARE_BYTES, row_bytes)) : rows;
    work->lengths = kh_carve<char>(&carver, work->length_rows * row_bytes);
    if (engine->pairs->method == KINHOP_APSP_BITS)
        kh_carve_bits(&carver, engine->pairs, rows, &work->bits);
    return carver.used;
}

static uint64_t bytes_for(const kh_engine *engine, uint64_t rows) {
    workspace unused;
    return carve(engine, (uint32_t)rows, NULL, &unused) + rows * engine->staged_row_bytes;
}

static kinhop_status size_batches(kinhop_context *context, kh_engine *engine) {
    const kh_pairs *pairs = engine->pairs;
    uint64_t total = pairs->search.source_count;
    uint64_t processors = context->gpu->multiprocessors;
    uint64_t rows = pairs->search.negative ? 1 : kh_min(total, MOST_ROWS * processors);
    if (pairs->method == KINHOP_APSP_SEARCH)
        rows = kh_min(rows, (uint64_t)(WORK_A_BATCH / kh_search_work(&pairs->search.rows)) + 1);
    if (pairs->method == KINHOP_APSP_BITS)
        rows = kh_min(rows, MOST_BIT_ROWS);
    while (rows >= 2 * ENOUGH_ROWS * processors && bytes_for(engine, rows) > BATCH_BYTES)
        rows /= 2;
    if (bytes_for(engine, rows) > SMALL_BYTES) {
        /* The searches need memory of their own, and others may share the GPU. */
        uint64_t free_bytes = 0;
        KH_TRY(kh_gpu_free_bytes(context, &free_bytes));
        while (rows > 1 && bytes_for(engine, rows) > free_bytes / 4)
            rows /= 2;
    }
    engine->batch_rows = (uint32_t)kh_divide_up(total, kh_divide_up(total, rows));
    return KINHOP_OK;
}

static kinhop_status open_floyd(kinhop_context *context, const kh_engine *engine, kh_floyd *floyd) {
    const kh_search *search = &engine->pairs->search;
    uint64_t free_bytes = 0;
    KH_TRY(kh_gpu_free_bytes(context, &free_bytes));
    KH_TRY(kh_check_floyd_fits(context, search, free_bytes));
    kh_begin_phase(context, "floyd", KINHOP_GPU);
    char *cells = NULL;
    KH_TRY(kh_gpu_new(context, engine->pool,
                      (uint64_t)kh_floyd_bytes(search->rows.vertex_count, search->scale), &cells));
    *floyd = {cells, kh_floyd_tiles(search->rows.vertex_count), search->scale};
    return kh_solve_floyd_gpu(context, &search->rows, *floyd);
}

kinhop_status kh_open_pairs_gpu(kinhop_context *context, kh_engine *engine) {
    workspace *work = KH_NEW_ZEROED(context, engine->pool, workspace, 1);
    if (!work)
        return context->status;
    engine->state = work;
    if (engine->pairs->method == KINHOP_APSP_FLOYD)
        KH_TRY(open_floyd(context, engine, &work->floyd));
    kh_begin_phase(context, "rows", KINHOP_GPU);
    KH_TRY(size_batches(context, engine));
    char *block = NULL;
    KH_TRY(
        kh_gpu_new(context, engine->pool, carve(engine, engine->batch_rows, NULL, work), &block));
    carve(engine, engine->batch_rows, block, work);
    return KINHOP_OK;
}

/* For a batch of one row. */
static kinhop_status run_bellman_ford(kinhop_context *context, const kh_pairs *pairs,
                                      kh_search *search, char *lengths) {
    kh_pool scratch = {};
    kinhop_status status = kh_run_search(context, &scratch, search, KINHOP_PATHS_BELLMAN_FORD,
                                         pairs->cycle, pairs->cycle_length);
    kh_pool_release(&scratch);
    KH_TRY(status);
    return kh_copy(context, lengths, KINHOP_GPU, search->lengths, KINHOP_GPU,
                   search->rows.vertex_count * kh_length_size(search->scale));
}

static kinhop_status find_lengths(kinhop_context *context, kh_engine *engine,
                                  const kh_row_batch *batch, char *lengths) {
    const workspace *work = (const workspace *)engine->state;
    if (engine->pairs->method == KINHOP_APSP_BITS)
        return kh_fill_bits_gpu(context, engine, &work->bits, batch, (int32_t *)lengths);
    if (engine->pairs->method == KINHOP_APSP_FLOYD)
        return kh_fill_floyd_gpu(context, work->floyd, batch, lengths);
    kh_search search = engine->pairs->search;
    search.sources += batch->first;
    search.source_count = batch->rows;
    return search.negative ? run_bellman_ford(context, engine->pairs, &search, lengths)
                           : kh_search_each_gpu(context, &search, lengths);
}

kinhop_status kh_fill_batch_gpu(kinhop_context *context, kh_engine *engine,
                                const kh_row_batch *on_host) {
    const workspace *work = (const workspace *)engine->state;
    kh_row_batch batch = *on_host;
    batch.sources = work->sources;
    batch.tallies = work->tallies;
    KH_TRY(kh_upload(context, work->sources, on_host->sources, batch.rows));

    char *lengths = work->lengths;
    uint64_t unused_bytes = 0; /* of the output that holds them */
    for (const kinhop_array &output : batch.outputs)
        if (kh_can_hold_lengths(&output, batch.scale)) {
            unused_bytes = output.rows * output.columns *
                           (kh_type_size(output.type) - kh_length_size(batch.scale));
            lengths = (char *)output.data + unused_bytes;
        }
    KH_TRY(find_lengths(context, engine, &batch, lengths));
    if (engine->gave_up)
        return KINHOP_OK;
    KH_TRY(unused_bytes > 0 ? finish_by_halves(context, work, &batch, lengths)
                            : finish_rows(context, &batch, 0, batch.rows, lengths));
    return kh_download(context, on_host->tallies, work->tallies,
                       (uint64_t)batch.rows * kh_piece_count(batch.columns));
}
