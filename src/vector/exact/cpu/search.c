/* Exact search on the CPU.
 *
 * Queries are taken a batch at a time, which bounds the memory, and a batch is split into groups.
 * Each thread starts on its own group, takes panels of rows from it until none are left, and then
 * helps the next group. So with many queries a heap mostly stays with one thread, and with a single
 * query all threads share its rows. A query has one heap either way, and the order in which rows
 * reach a heap does not change what it keeps. */
#include "vector/exact/cpu/panel.h"

enum {
    PANEL_BYTES = 384 << 10, /* of codes: they stay in an L2 cache, beside a tile of queries */
    MIN_PANEL_TILES = 4,     /* to repay fetching a tile of queries */
    MAX_PANEL_TILES = 128,   /* so that a task is short even if every row passes */
    GROUP_QUERIES = 1024,    /* encoding a row costs about as much as screening it for 20 */
    THREAD_BYTES = 16 << 20, /* of a batch's codes and heaps */
    /* Roughly how many coordinates are encoded in the time that a neighbour costs in a heap which
     * moves between cores. */
    SHARING_COST = 8192,
    FLAW_ROWS = 1 << 16 /* looked at between chances to cancel */
};

typedef struct group_work {
    _Alignas(64) kh_query_group group;
    atomic_uint next_panel;
} group_work;

typedef struct search {
    kinhop_context *context;
    kh_scan scan;
    uint32_t panel_count;
    int threads;
    kh_panel **panels; /* one a thread */

    uint32_t batch_capacity;
    kh_query *queries;
    float *codes;
    float *widened; /* the queries, unless they are float32 */
    kh_neighbour *heaps;
    group_work *groups; /* at most one a thread */
    uint32_t group_count;

    _Atomic uint64_t done; /* pairs of a query and a panel */
    atomic_bool flawed;
    atomic_bool cancelled;
} search;

/* ---- Planning ---- */

/* In units of 2^-24 * (|q|^2 + |x|^2) / 2, which is at least 2^-24 * sum |q[i] x[i]|: rounding the
 * two codes to float32 costs 2, a sum of d products d, fused or not, and rounding the bias 1.
 * Second-order terms add about 1 at 4,096 dimensions, and the float64 steps far less. Subtracting
 * the bias costs nothing, since rounding never takes a value across a float32 floor. */
static double screen_error(uint32_t dimensions) {
    return (dimensions + 8) * 0x1p-24;
}

static kh_scan plan_scan(const kh_exact_job *job, int threads) {
    kh_instructions instructions = kh_cpu_instructions();
    kh_scan scan = {.job = job,
                    .screen = job->screen,
                    .distance = kh_pick_distance_loops(instructions),
                    .encode_row = kh_encode_row,
                    .screen_tiles = kh_screen_tiles,
                    .depth = kh_round_up(job->rows.dimensions, KH_CHUNK),
                    .row_tiles = kh_divide_up(kh_exact_count(job), KH_TILE_ROWS)};
#if KH_X86
    if (instructions >= KH_AVX2) {
        scan.encode_row = kh_encode_row_avx2;
        scan.screen_tiles = instructions == KH_AVX2 ? kh_screen_tiles_avx2 : kh_screen_tiles_avx512;
    }
#endif
    scan.screen.error = screen_error(job->rows.dimensions);
    uint64_t fitting = PANEL_BYTES / (scan.depth * KH_TILE_ROWS * sizeof(float));
    uint64_t share = kh_divide_up(scan.row_tiles, threads);
    scan.panel_tiles = kh_max(MIN_PANEL_TILES, kh_min(MAX_PANEL_TILES, kh_min(fitting, share)));
    return scan;
}

static kinhop_status allocate_search(search *run, kh_pool *scratch) {
    kinhop_context *context = run->context;
    const kh_exact_job *job = run->scan.job;
    size_t depth = run->scan.depth;
    uint64_t query_bytes = 2 * depth * sizeof(float) + job->found * sizeof(kh_neighbour);
    uint64_t each = kh_max(1, kh_min(GROUP_QUERIES, THREAD_BYTES / query_bytes));
    uint64_t batches = kh_divide_up(job->queries.rows, each * run->threads);
    uint64_t capacity = run->batch_capacity = kh_divide_up(job->queries.rows, batches);

    run->queries = KH_NEW(context, scratch, kh_query, capacity);
    run->codes =
        KH_NEW_ZEROED(context, scratch, float, kh_round_up(capacity, KH_TILE_QUERIES) * depth);
    if (job->queries.type != KINHOP_FLOAT32 &&
        !(run->widened = KH_NEW(context, scratch, float, depth *capacity)))
        return KINHOP_NO_MEMORY;
    run->heaps = KH_NEW(context, scratch, kh_neighbour, capacity * job->found);
    run->groups = KH_NEW(context, scratch, group_work, run->threads);
    run->panels = KH_NEW(context, scratch, kh_panel *, run->threads);
    if (!run->queries || !run->codes || !run->heaps || !run->groups || !run->panels)
        return KINHOP_NO_MEMORY;
    for (int thread = 0; thread < run->threads; thread++)
        if (!(run->panels[thread] = kh_new_panel(context, scratch, &run->scan)))
            return KINHOP_NO_MEMORY;
    return KINHOP_OK;
}

/* Each group encodes all of the rows again, but with fewer groups more threads share each heap. */
static void split_batch(search *run, uint32_t first, uint32_t count) {
    const kh_exact_job *job = run->scan.job;
    uint64_t tiles = kh_divide_up(count, KH_TILE_QUERIES);
    uint64_t repaid =
        (uint64_t)count * job->found / job->rows.dimensions * SHARING_COST / kh_exact_count(job);
    uint64_t wanted = kh_max(repaid, kh_divide_up(count, GROUP_QUERIES));
    run->group_count = kh_min(wanted, kh_min(tiles, run->threads));
    for (uint32_t i = 0; i < run->group_count; i++) {
        uint32_t start = tiles * i / run->group_count * KH_TILE_QUERIES;
        uint32_t end = kh_min(count, tiles * (i + 1) / run->group_count * KH_TILE_QUERIES);
        run->groups[i].group = (kh_query_group){
            run->queries + start, run->codes + start * run->scan.depth, first + start, end - start};
        atomic_init(&run->groups[i].next_panel, 0);
    }
}

/* ---- A batch ---- */

/* Returns the code's bias. */
static double encode_query(const kh_screen *screen, const kh_query *query, uint32_t dimensions,
                           float *code) {
    double squares = 0;
    for (uint32_t i = 0; i < dimensions; i++) {
        double value = kh_code_at(screen, query->gain, query->operand.values[i], i);
        code[i * KH_STRIP] = (float)value;
        squares += value * value;
    }
    double bias = kh_bias(screen, squares);
    if (bias == -INFINITY)
        for (uint32_t i = 0; i < dimensions; i++)
            code[i * KH_STRIP] = 0;
    return bias;
}

static void open_query(search *run, uint32_t index, size_t slot) {
    const kh_scan *scan = &run->scan;
    const kh_exact_job *job = scan->job;
    kh_query *query = &run->queries[slot];
    float *room = run->widened ? run->widened + slot * scan->depth : NULL;
    query->operand = kh_make_operand(&scan->distance, &job->queries, index, room);
    if (kh_flaw(scan->screen.metric, query->operand.squares, true, index) != KH_NO_FLAW)
        run->flawed = true;
    query->gain = kh_gain(&scan->screen, query->operand.squares, true);
    float *code = run->codes + slot / KH_STRIP * KH_STRIP * scan->depth + slot % KH_STRIP;
    query->bias = encode_query(&scan->screen, query, job->queries.dimensions, code);
    query->nearest = (kh_nearest){run->heaps + slot * job->found, 0, job->found};
    atomic_init(&query->farthest, INFINITY);
    atomic_init(&query->floor, -INFINITY);
    omp_init_lock(&query->lock);
}

static void close_query(search *run, uint32_t index, size_t slot) {
    const kh_exact_job *job = run->scan.job;
    kh_query *query = &run->queries[slot];
    omp_destroy_lock(&query->lock);
    if (run->flawed || run->cancelled)
        return;
    for (uint32_t column = job->found; column < job->answers.k; column++)
        kh_set_answer(&job->answers, index, column, KINHOP_NONE, INFINITY);
    while (query->nearest.count > 0) {
        kh_neighbour farthest = kh_take_farthest(&query->nearest);
        kh_set_answer(&job->answers, index, query->nearest.count, kh_exact_row(job, farthest.row),
                      kh_distance_of_key(job->screen.metric, farthest.key));
    }
}

static void work_on_group(search *run, int thread, group_work *work) {
    uint64_t total = (uint64_t)run->scan.job->queries.rows * run->panel_count;
    while (!run->flawed && !run->cancelled) {
        uint32_t panel = work->next_panel++;
        if (panel >= run->panel_count)
            return;
        if (run->scan.job->found > 0 &&
            !kh_search_panel(&run->scan, run->panels[thread], panel, &work->group))
            run->flawed = true;
        run->done += work->group.count;
        if (thread == 0 && kh_progress(run->context, run->done, total) != KINHOP_OK)
            run->cancelled = true;
    }
}

static void search_batch(search *run, uint32_t first, uint32_t count) {
    split_batch(run, first, count);
#pragma omp parallel num_threads(run->threads)
    {
#pragma omp for schedule(static, KH_STRIP)
        for (uint32_t slot = 0; slot < count; slot++)
            open_query(run, first + slot, slot);
        int thread = omp_get_thread_num();
        for (uint32_t i = 0; i < run->group_count; i++)
            work_on_group(run, thread, &run->groups[(thread + i) % run->group_count]);
#pragma omp barrier
#pragma omp for
        for (uint32_t slot = 0; slot < count; slot++)
            close_query(run, first + slot, slot);
    }
}

/* ---- Flaws ---- */

static uint64_t flaw_at(const kh_scan *scan, bool is_query, uint64_t place) {
    const kh_exact_job *job = scan->job;
    float room[KINHOP_MAX_DIMENSIONS];
    kh_operand operand =
        is_query ? kh_make_operand(&scan->distance, &job->queries, place, room)
                 : kh_make_operand(&scan->distance, &job->rows, kh_exact_source(job, place), room);
    return kh_flaw(scan->screen.metric, operand.squares, is_query,
                   is_query ? place : kh_exact_row(job, place));
}

/* The search meets flaws in no fixed order, so the first is found by a pass of its own. */
static kinhop_status refuse_first_flaw(const search *run, uint32_t count, bool is_query) {
    for (uint64_t first = 0; first < count; first += FLAW_ROWS) {
        uint64_t end = kh_min(first + FLAW_ROWS, count);
        uint64_t flaw = KH_NO_FLAW;
#pragma omp parallel for num_threads(run->threads) reduction(min : flaw)
        for (uint64_t place = first; place < end; place++)
            flaw = kh_min(flaw, flaw_at(&run->scan, is_query, place));
        KH_TRY(kh_refuse_flaw(run->context, flaw));
        KH_TRY(kh_progress(run->context, run->done, 0));
    }
    return KINHOP_OK;
}

kinhop_status kh_exact_cpu(kinhop_context *context, kh_pool *scratch, const kh_exact_job *job) {
    search run = {.context = context, .scan = plan_scan(job, context->threads)};
    run.panel_count = kh_divide_up(run.scan.row_tiles, run.scan.panel_tiles);
    uint32_t queries = job->queries.rows;
    run.threads =
        kh_min(context->threads, run.panel_count * kh_divide_up(queries, KH_TILE_QUERIES));
    KH_TRY(allocate_search(&run, scratch));

    uint64_t total = (uint64_t)queries * run.panel_count;
    for (uint64_t first = 0; first < queries && !run.flawed; first += run.batch_capacity) {
        search_batch(&run, first, kh_min(run.batch_capacity, queries - first));
        KH_TRY(run.cancelled ? KINHOP_CANCELLED : kh_progress(context, run.done, total));
    }
    if (!run.flawed && job->found > 0)
        return KINHOP_OK;
    KH_TRY(refuse_first_flaw(&run, kh_exact_count(job), false));
    return refuse_first_flaw(&run, queries, true);
}
