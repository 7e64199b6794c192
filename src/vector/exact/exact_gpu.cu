/* Exact search on the GPU: the screen of screen.h on the tensor cores, in rounds.
 *
 * The rows are shuffled, and the first few are compared exactly, which gives each query a floor.
 * Each round then filters three times as many rows as have been seen, of which about 3 k pass; they
 * are compared exactly, and the floor rises. A million rows take seven rounds.
 *
 * Queries go in batches and rows in chunks, to fit the memory. A large k is found in passes, each
 * after the last neighbour of the one before. */
#include "core/shortage.h"
#include "gpu/channels.cuh"
#include "vector/exact/gpu/search.cuh"

#include <numeric>

enum {
    FIRST_ROUND_ROWS = KH_GROUP,
    ROUND_GROWTH = 4,          /* less means more rounds, and more means more candidates in all */
    MAX_BATCH_QUERIES = 65536, /* enough to outweigh encoding the rows again for each batch */
    MAX_CHUNK_ROWS = 1 << 26
};

#define MAX_WORKING_BYTES ((uint64_t)16 << 30)
#define MAX_KEPT_BYTES ((uint64_t)64 << 20) /* below it, allocating is much of a search's time */
#define PRODUCTS_A_LOOK 0x1p45 /* a fifth of a second on an H100, between reports of progress */

struct searcher {
    const kh_exact_job *job;
    kh_exact_scan search;
    uint64_t batch_queries;
    uint64_t chunk_rows;
    /* Room for what comes from the host, or goes there. */
    char *query_room;
    char *row_room;
    uint32_t *subset_room;
    char *output_rooms[2];

    double pairs_done;
    double pairs_reported;
};

/* ---- Memory ---- */

static void carve_coded(const searcher *run, const kh_matrix *vectors, uint64_t count,
                        kh_carver *carver, kh_coded *coded, char **room) {
    uint64_t padded = kh_round_up(count, KH_GROUP);
    coded->codes = kh_carve<uint4>(carver, padded / KH_GROUP * run->search.steps * KH_STEP_WORDS);
    coded->biases = kh_carve<float>(carver, padded);
    bool on_host = vectors->location == KINHOP_HOST;
    *room = kh_carve<char>(carver, on_host ? count * kh_point_bytes(vectors) : 0);
}

/* A round's candidates are 3 k and those that earlier passes found, with room for chance, and the
 * rows that float16 cannot tell from them. In few dimensions those are a share of all the rows. */
static uint32_t list_capacity(const kh_exact_job *job) {
    uint64_t close_rows = kh_min(kh_exact_count(job) / 128, 16384);
    return (uint32_t)kh_min(8 * (uint64_t)job->found + 256 + close_rows, kh_exact_count(job));
}

/* Returns the bytes that it takes; with a NULL block it only counts them. */
static uint64_t divide_memory(searcher *run, char *block, uint64_t queries, uint64_t rows) {
    const kh_exact_job *job = run->job;
    kh_exact_scan *search = &run->search;
    kh_carver carver = {block, 0};
    search->capacity = list_capacity(job);
    search->flaw = kh_carve<unsigned long long>(&carver, 1);
    search->screen.centre = kh_carve<double>(&carver, job->rows.dimensions);
    carve_coded(run, &job->rows, rows, &carver, &search->rows, &run->row_room);
    run->subset_room = kh_carve<uint32_t>(&carver, job->subset ? rows : 0);
    carve_coded(run, &job->queries, queries, &carver, &search->queries, &run->query_room);
    search->queries.gains = kh_carve<double>(&carver, kh_round_up(queries, KH_GROUP));
    search->floors = kh_carve<float>(&carver, queries);
    search->counts = kh_carve<uint32_t>(&carver, queries);
    search->candidates = kh_carve<uint32_t>(&carver, queries * search->capacity);
    search->nearest =
        kh_carve<kh_neighbour>(&carver, queries * kh_min(job->found, KH_MAX_PASS_NEIGHBOURS));
    search->after = kh_carve<kh_neighbour>(&carver, queries);
    const kinhop_array *outputs[] = {&job->neighbours, &job->distances};
    for (int i = 0; i < 2; i++)
        run->output_rooms[i] = kh_carve<char>(
            &carver, outputs[i]->location == KINHOP_HOST ? queries * kh_row_bytes(outputs[i]) : 0);
    return carver.used;
}

/* The queries get at most half of the memory, and the rows the rest. */
static kinhop_status allocate_block(kinhop_context *context, kh_pool *scratch, searcher *run,
                                    char **block) {
    const kh_exact_job *job = run->job;
    uint64_t budget = 0;
    KH_TRY(kh_gpu_free_bytes(context, &budget));
    budget = kh_min(budget - budget / 8, job->gpu_bytes ? job->gpu_bytes : MAX_WORKING_BYTES);
    uint64_t &queries = run->batch_queries;
    uint64_t &rows = run->chunk_rows;
    while (queries > 1 && divide_memory(run, NULL, queries, 0) > budget / 2)
        queries = kh_divide_up(queries, 2);
    while (rows > KH_GROUP && divide_memory(run, NULL, queries, rows) > budget)
        rows = kh_divide_up(rows, 2);
    uint64_t bytes = divide_memory(run, NULL, queries, rows);
    if (bytes > budget)
        return KH_FAIL(context, KINHOP_NO_MEMORY,
                       "The search needs at least %s of GPU memory, and may have %s.",
                       kh_spell_bytes((double)bytes).text, kh_spell_bytes((double)budget).text);
    return kh_gpu_new(context, scratch, bytes, block);
}

static kinhop_status plan_memory(kinhop_context *context, kh_pool *scratch, searcher *run) {
    const kh_exact_job *job = run->job;
    run->batch_queries = kh_min(job->queries.rows, MAX_BATCH_QUERIES);
    run->chunk_rows = kh_min(kh_exact_count(job), MAX_CHUNK_ROWS);
    uint64_t bytes =
        kh_round_up(divide_memory(run, NULL, run->batch_queries, run->chunk_rows), 256);
    bool is_kept = job->may_keep_memory && !job->gpu_bytes && bytes <= MAX_KEPT_BYTES;
    kh_channel room = {};
    KH_TRY(is_kept ? kh_open_channels(context, 1, 0, bytes, &room)
                   : allocate_block(context, scratch, run, &room.on_gpu));
    divide_memory(run, room.on_gpu, run->batch_queries, run->chunk_rows);
    return KINHOP_OK;
}

/* ---- Rounds ---- */

/* Steps of about the golden ratio spread every prefix evenly, whatever order the rows are in. */
static uint32_t shuffle_for(uint32_t count) {
    uint32_t step = (uint32_t)(count * 0.6180339887498949);
    while (std::gcd(step, count) != 1)
        step++;
    return step;
}

/* Makes `vectors` those of its rows from `first` on, on the GPU. */
static kinhop_status take_range(kinhop_context *context, uint64_t first, uint32_t count, char *room,
                                kh_matrix *vectors) {
    *vectors = kh_matrix_rows(vectors, first, count);
    return vectors->location == KINHOP_HOST ? kh_pack_matrix(context, room, KINHOP_GPU, vectors)
                                            : KINHOP_OK;
}

/* The same for a part of the subset. Rows that are on the GPU already are read where they lie. */
static kinhop_status take_subset(kinhop_context *context, searcher *run, uint64_t first,
                                 uint32_t count) {
    const uint32_t *rows = run->job->subset + first;
    kh_coded *coded = &run->search.rows;
    KH_TRY(kh_upload(context, run->subset_room, rows, count));
    coded->numbers = run->subset_room;
    coded->is_scattered = coded->vectors.location == KINHOP_GPU;
    if (!coded->is_scattered)
        return kh_gather_matrix(context, rows, count, run->row_room, KINHOP_GPU, &coded->vectors);
    coded->vectors.rows = count;
    return KINHOP_OK;
}

/* Brings the chunk that begins at `first` to the GPU and encodes it, unless it is there. */
static kinhop_status take_rows(kinhop_context *context, searcher *run, uint64_t first) {
    const kh_exact_job *job = run->job;
    kh_coded *coded = &run->search.rows;
    if (coded->vectors.rows > 0 && coded->first == first)
        return KINHOP_OK;
    uint32_t count = (uint32_t)kh_min(kh_exact_count(job) - first, run->chunk_rows);
    coded->vectors = job->rows;
    coded->first = (uint32_t)first;
    coded->shuffle = shuffle_for(count);
    KH_TRY(job->subset ? take_subset(context, run, first, count)
                       : take_range(context, first, count, run->row_room, &coded->vectors));
    return kh_encode(context, &run->search, false);
}

static kinhop_status take_queries(kinhop_context *context, searcher *run, uint64_t first) {
    kh_coded *coded = &run->search.queries;
    uint32_t count = (uint32_t)kh_min(run->job->queries.rows - first, run->batch_queries);
    coded->vectors = run->job->queries;
    coded->first = (uint32_t)first;
    coded->shuffle = 1;
    KH_TRY(take_range(context, first, count, run->query_room, &coded->vectors));
    return kh_encode(context, &run->search, true);
}

/* A flaw in a query waits until all the rows have been seen. */
static kinhop_status check_flaws(kinhop_context *context, const searcher *run, bool all_rows_seen) {
    unsigned long long flaw = 0;
    KH_TRY(kh_download(context, &flaw, run->search.flaw));
    bool in_rows = flaw < kh_flaw(KINHOP_METRIC_L2, INFINITY, true, 0);
    return in_rows || all_rows_seen ? kh_refuse_flaw(context, flaw) : KINHOP_OK;
}

static kinhop_status report_progress(kinhop_context *context, searcher *run, uint64_t rows) {
    const kh_exact_job *job = run->job;
    run->pairs_done += (double)rows * run->search.queries.vectors.rows;
    if ((run->pairs_done - run->pairs_reported) * job->rows.dimensions < PRODUCTS_A_LOOK)
        return KINHOP_OK;
    run->pairs_reported = run->pairs_done;
    KH_TRY(kh_gpu_wait(context));
    double pairs =
        (double)kh_exact_count(job) * (double)kh_divide_up(job->found, KH_MAX_PASS_NEIGHBOURS);
    return kh_progress(context, kh_min((uint64_t)(run->pairs_done / pairs), job->queries.rows),
                       job->queries.rows);
}

/* Each chunk starts with small rounds, since its rows may all be nearer than those before. */
static kinhop_status search_chunk(kinhop_context *context, searcher *run) {
    const kh_exact_scan *search = &run->search;
    uint32_t rows = search->rows.vectors.rows;
    double products_a_row = (double)search->queries.vectors.rows * search->steps * KH_TILE;
    uint64_t longest = kh_round_up((uint64_t)(PRODUCTS_A_LOOK / products_a_row), KH_GROUP);
    for (uint32_t begin = 0, end = 0; begin < rows; begin = end) {
        uint64_t wanted = kh_max((uint64_t)begin * (ROUND_GROWTH - 1), FIRST_ROUND_ROWS);
        end = (uint32_t)kh_min(begin + kh_min(wanted, longest), rows);
        if (begin > 0)
            KH_TRY(kh_filter(context, search, begin, end));
        KH_TRY(kh_refine(context, search, begin, end, begin > 0));
        KH_TRY(report_progress(context, run, end - begin));
    }
    return KINHOP_OK;
}

/* ---- Passes ---- */

static __global__ void begin_pass(kh_exact_scan search, bool first) {
    KH_FOR_EACH (slot, (uint64_t)search.queries.vectors.rows * search.k) {
        search.nearest[slot] = {INFINITY, KINHOP_NONE};
    }
    KH_FOR_EACH (query, search.queries.vectors.rows) {
        search.counts[query] = 0;
        if (first)
            search.after[query] = {-INFINITY, 0};
    }
}

/* Writes `columns` answers for each query: the pass's, and after the last pass the filler. */
static __global__ void end_pass(kh_exact_scan search, kh_answers answers, uint32_t first_column,
                                uint32_t columns) {
    KH_FOR_EACH (slot, (uint64_t)search.queries.vectors.rows * columns) {
        uint64_t query = slot / columns;
        uint32_t nth = (uint32_t)(slot % columns);
        kh_neighbour found = {INFINITY, KINHOP_NONE};
        if (nth < search.k)
            found = search.nearest[query * search.k + nth];
        kh_set_answer(&answers, query, first_column + nth, found.row,
                      kh_distance_of_key(search.screen.metric, found.key));
        if (nth + 1 == search.k)
            search.after[query] = found;
    }
}

static kinhop_status run_pass(kinhop_context *context, searcher *run, const kh_answers *answers,
                              uint32_t done) {
    const kh_exact_job *job = run->job;
    kh_exact_scan *search = &run->search;
    uint64_t queries = search->queries.vectors.rows;
    search->k = (uint32_t)kh_min(job->found - done, KH_MAX_PASS_NEIGHBOURS);
    KH_TRY(kh_launch(context, begin_pass, kh_grid_for(context, queries * search->k), *search,
                     done == 0));
    for (uint64_t first = 0; first < kh_exact_count(job); first += run->chunk_rows) {
        KH_TRY(take_rows(context, run, first));
        KH_TRY(check_flaws(context, run, first + run->chunk_rows >= kh_exact_count(job)));
        if (search->k > 0)
            KH_TRY(search_chunk(context, run));
    }
    uint32_t columns = done + search->k == job->found ? answers->k - done : search->k;
    return kh_launch(context, end_pass, kh_grid_for(context, queries * columns), *search, *answers,
                     done, columns);
}

static kinhop_status search_batch(kinhop_context *context, searcher *run, uint64_t first) {
    KH_TRY(kh_progress(context, first, run->job->queries.rows));
    KH_TRY(take_queries(context, run, first));
    kinhop_array wanted[] = {run->job->neighbours, run->job->distances};
    kinhop_array staged[2];
    for (int i = 0; i < 2; i++) {
        kinhop_array *part = &wanted[i];
        part->rows = run->search.queries.vectors.rows;
        part->data = part->data ? (char *)part->data + first * kh_row_stride(part) : NULL;
        staged[i] = *part;
        if (part->data && part->location == KINHOP_HOST)
            staged[i] = kinhop_matrix(run->output_rooms[i], part->type, part->rows, part->columns,
                                      KINHOP_GPU);
    }
    kh_answers answers = kh_answers_in(&staged[0], &staged[1], run->job->labels);
    uint32_t done = 0;
    do {
        KH_TRY(run_pass(context, run, &answers, done));
        done += run->search.k;
    } while (done < run->job->found);
    KH_TRY(kh_deliver_output(context, &wanted[0], &staged[0]));
    return kh_deliver_output(context, &wanted[1], &staged[1]);
}

kinhop_status kh_exact_gpu(kinhop_context *context, kh_pool *scratch, const kh_exact_job *job) {
    searcher run = {};
    kh_exact_scan *search = &run.search;
    uint32_t dimensions = job->rows.dimensions;
    run.job = job;
    search->skip_self = job->skip_self;
    search->steps = 2 * (uint32_t)kh_divide_up(dimensions, 2 * KH_TILE);
    search->screen = job->screen;
    /* Each code is rounded by 2^-11, and each term is added with at worst 2^-22 of the total lost,
     * as tensor cores truncate. The small term covers underflow and the biases' own rounding. */
    search->screen.error = 0x1p-10 + 0x1p-15 + dimensions * 0x1p-21;
    KH_TRY(plan_memory(context, scratch, &run));

    const unsigned long long no_flaw = KH_NO_FLAW;
    KH_TRY(kh_upload(context, search->flaw, &no_flaw));
    KH_TRY(kh_upload(context, (double *)search->screen.centre, job->screen.centre, dimensions));
    for (uint64_t first = 0; first < job->queries.rows; first += run.batch_queries)
        KH_TRY(search_batch(context, &run, first));
    return kh_gpu_wait(context);
}
