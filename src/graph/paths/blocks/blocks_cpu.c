/* The CPU's sweeps. Threads share out a list of the blocks that are awake, and the flags that they
 * set are then gathered into the next. One thread takes a short list alone, and adds to the next as
 * it goes, so that such a sweep pays neither for a team nor for a pass over the flags.
 *
 * What threads share is read and written by relaxed loads and stores, which are plain moves. */
#include "graph/paths/blocks/blocks.h"

#include <omp.h>

enum {
    BLOCKS_A_TURN = 16,
    TEAM_VISITS = 64,          /* take about as long as starting a team */
    FLAGS_A_VISIT = 1 << 13,   /* can be passed over in the time of one */
    VISITS_A_REPORT = 1 << 16, /* some tens of milliseconds of a thread's time */
};

typedef struct block_list {
    uint32_t *blocks;
    uint32_t count;
} block_list;

typedef struct sweeper {
    kh_blocks blocks;
    kh_scale scale;
    void *lengths;
    int64_t limit;
    uint8_t *flags; /* a block: it is awake in the next sweep */
    block_list awake;
    block_list next;
} sweeper;

/* One thread's part in a sweep. */
typedef struct worker {
    uint64_t budget;
    bool wakes_all;
    block_list *next; /* NULL in a team */
} worker;

static inline int64_t load_length(const void *lengths, kh_scale scale, uint32_t row) {
    return scale == KH_NARROW ? __atomic_load_n((const int32_t *)lengths + row, __ATOMIC_RELAXED)
                              : __atomic_load_n((const int64_t *)lengths + row, __ATOMIC_RELAXED);
}

static inline void store_length(void *lengths, kh_scale scale, uint32_t row, int64_t length) {
    if (scale == KH_NARROW)
        __atomic_store_n((int32_t *)lengths + row, (int32_t)length, __ATOMIC_RELAXED);
    else
        __atomic_store_n((int64_t *)lengths + row, length, __ATOMIC_RELAXED);
}

/* ---- One block ---- */

static void wake_readers(const sweeper *run, worker *self, uint32_t row) {
    uint64_t begin = kh_first_reader(&run->blocks, row);
    uint64_t end = kh_first_reader(&run->blocks, row + 1);
    self->wakes_all |= end - begin > self->budget;
    if (self->wakes_all)
        return;
    self->budget -= end - begin;
    for (uint64_t i = begin; i < end; i++) {
        uint32_t block = run->blocks.readers[i];
        if (block == row / KH_BLOCK_ROWS || __atomic_load_n(&run->flags[block], __ATOMIC_RELAXED))
            continue;
        __atomic_store_n(&run->flags[block], 1, __ATOMIC_RELAXED);
        if (self->next)
            self->next->blocks[self->next->count++] = block;
    }
}

/* Lets every row of a block pull once, and returns a bit for each that improved. The reads come
 * first and by themselves, so that their misses overlap. */
static inline uint32_t pull_all(const sweeper *run, kh_scale scale, uint32_t block, int64_t *own) {
    const void *lengths = run->lengths;
    uint64_t first = (uint64_t)block * KH_BLOCK_SLOTS;
    const uint32_t *sources = run->blocks.sources + first;
    int64_t offered[KH_BLOCK_SLOTS];
    for (unsigned i = 0; i < KH_BLOCK_SLOTS; i++)
        offered[i] = load_length(lengths, scale, sources[i]);

    const kh_blocks blocks = run->blocks;
    const int64_t limit = run->limit;
    uint32_t improved = 0;
    for (uint32_t place = 0; place < KH_BLOCK_ROWS; place++) {
        int64_t old = load_length(lengths, scale, block * KH_BLOCK_ROWS + place);
        int64_t best = old;
        for (unsigned column = 0; column < KH_ROW_SLOTS; column++) {
            unsigned i = column * KH_BLOCK_ROWS + place;
            int64_t weight = kh_slot_weight(&blocks, scale, first + i, sources[i]);
            best = kh_pull(scale, best, offered[i], weight, limit);
        }
        own[place] = best;
        improved |= (uint32_t)(best < old) << place;
    }
    return improved;
}

/* Lets one row pull from the others of its block, and returns whether it improved. */
static inline bool pull_within(const sweeper *run, kh_scale scale, uint32_t row, int64_t *own) {
    int64_t old = own[row % KH_BLOCK_ROWS];
    int64_t best = old;
    for (unsigned column = 0; column < KH_ROW_SLOTS; column++) {
        uint64_t slot = kh_slot_of(row, column);
        uint32_t source = run->blocks.sources[slot];
        if (source / KH_BLOCK_ROWS == row / KH_BLOCK_ROWS)
            best = kh_pull(scale, best, own[source % KH_BLOCK_ROWS],
                           kh_slot_weight(&run->blocks, scale, slot, source), run->limit);
    }
    own[row % KH_BLOCK_ROWS] = best;
    return best < old;
}

/* Passes improvements on within the block until it is stable, and returns all rows that had one.
 * In each round, only the rows that read an improved one pull again. */
static inline uint32_t settle(const sweeper *run, kh_scale scale, uint32_t block, int64_t *own,
                              uint32_t improved) {
    const uint32_t *sources = run->blocks.sources + (uint64_t)block * KH_BLOCK_SLOTS;
    uint32_t read_by[KH_BLOCK_ROWS] = {0};
    for (unsigned i = 0; i < KH_BLOCK_SLOTS; i++)
        read_by[sources[i] % KH_BLOCK_ROWS] |= (uint32_t)(sources[i] / KH_BLOCK_ROWS == block)
                                               << i % KH_BLOCK_ROWS;
    for (uint32_t fresh = improved; fresh; improved |= fresh) {
        uint32_t stale = 0;
        for (; fresh; fresh &= fresh - 1)
            stale |= read_by[__builtin_ctz(fresh)] & ~(fresh & -fresh);
        for (; stale; stale &= stale - 1) {
            uint32_t place = (uint32_t)__builtin_ctz(stale);
            fresh |= (uint32_t)pull_within(run, scale, block * KH_BLOCK_ROWS + place, own) << place;
        }
    }
    return improved;
}

static inline void visit_in(kh_scale scale, const sweeper *run, worker *self, uint32_t block) {
    int64_t own[KH_BLOCK_ROWS];
    uint32_t improved = pull_all(run, scale, block, own);
    if (!improved)
        return;
    for (uint32_t rest = settle(run, scale, block, own, improved); rest; rest &= rest - 1) {
        uint32_t row = block * KH_BLOCK_ROWS + (uint32_t)__builtin_ctz(rest);
        store_length(run->lengths, scale, row, own[row % KH_BLOCK_ROWS]);
        wake_readers(run, self, row);
    }
}

/* Narrow lengths, the usual kind, get code of their own. */
__attribute__((flatten)) static void visit(const sweeper *run, worker *self, uint32_t block) {
    if (run->scale == KH_NARROW)
        visit_in(KH_NARROW, run, self, block);
    else
        visit_in(run->scale, run, self, block);
}

/* ---- Sweeps ---- */

/* Both go through the list from its end, where the extra rows are, so that vertices hear from them
 * in the same sweep. They return whether all blocks are to wake. */
static bool sweep_alone(sweeper *run) {
    worker self = {kh_wake_budget(&run->blocks, 1), false, &run->next};
    for (uint32_t i = 0; i < run->awake.count; i++)
        visit(run, &self, run->awake.blocks[run->awake.count - 1 - i]);
    return self.wakes_all;
}

static bool sweep_in_team(int threads, sweeper *run) {
    bool wakes_all = false;
#pragma omp parallel num_threads(threads) reduction(| : wakes_all)
    {
        worker self = {kh_wake_budget(&run->blocks, (unsigned)omp_get_num_threads()), false, NULL};
#pragma omp for schedule(dynamic, BLOCKS_A_TURN) nowait
        for (uint32_t i = 0; i < run->awake.count; i++)
            visit(run, &self, run->awake.blocks[run->awake.count - 1 - i]);
        wakes_all = self.wakes_all;
    }
    const uint8_t *end = run->flags + run->blocks.block_count;
    for (const uint8_t *flag = run->flags; (flag = memchr(flag, 1, (size_t)(end - flag))); flag++)
        run->next.blocks[run->next.count++] = (uint32_t)(flag - run->flags);
    return wakes_all;
}

static void begin_sweep(sweeper *run, bool all) {
    block_list spare = {run->awake.blocks, 0};
    run->awake = run->next;
    run->next = spare;
    if (all) {
        run->awake.count = run->blocks.block_count;
        for (uint32_t block = 0; block < run->awake.count; block++)
            run->awake.blocks[block] = block;
    }
    for (uint32_t i = 0; i < run->awake.count; i++)
        run->flags[run->awake.blocks[i]] = 0;
}

static kinhop_status sweep_until_stable(kinhop_context *context, const kh_search *search,
                                        sweeper *run) {
    uint64_t sweeps = 0;
    uint64_t unreported_visits = 0;
    for (bool all = true; all || run->next.count > 0; sweeps++) {
        if (unreported_visits >= VISITS_A_REPORT) {
            unreported_visits = 0;
            KH_TRY(kh_progress(context, sweeps, 0));
        }
        begin_sweep(run, all);
        run->limit = kh_stored_bound(
            run->scale, kh_search_limit(run->lengths, run->scale, search->target, search->bound));
        bool few = run->awake.count < TEAM_VISITS + run->blocks.block_count / FLAGS_A_VISIT;
        all = few ? sweep_alone(run) : sweep_in_team(context->threads, run);
        unreported_visits += run->awake.count;
    }
    return kh_progress(context, sweeps, 0);
}

kinhop_status kh_sweep_blocks_cpu(kinhop_context *context, kh_pool *scratch,
                                  const kh_blocks *blocks, kh_search *search) {
    uint32_t rows = blocks->block_count * KH_BLOCK_ROWS;
    sweeper run = {.blocks = *blocks,
                   .scale = search->scale,
                   .lengths = kh_allocate(context, scratch, rows, kh_length_size(search->scale)),
                   .flags = KH_NEW(context, scratch, uint8_t, blocks->block_count),
                   .awake = {KH_NEW(context, scratch, uint32_t, blocks->block_count), 0},
                   .next = {KH_NEW(context, scratch, uint32_t, blocks->block_count), 0}};
    if (!run.lengths || !run.flags || !run.awake.blocks || !run.next.blocks)
        return context->status;
#pragma omp parallel for num_threads(context->threads) if (blocks->block_count >= TEAM_VISITS)
    for (uint32_t row = 0; row < rows; row++)
        store_length(run.lengths, run.scale, row, kh_stored_unreached(run.scale));
    for (uint32_t i = 0; i < search->source_count; i++)
        store_length(run.lengths, run.scale, search->sources[i], 0);
    search->lengths = run.lengths;
    return sweep_until_stable(context, search, &run);
}
