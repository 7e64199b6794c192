/* The GPU's sweeps, in one resident kernel with a barrier after each. A warp owns a block of rows,
 * and a lane one row. The slots stay in registers, and rows of the same block read each other by
 * shuffles. */
#include "gpu/resident.cuh"
#include "graph/paths/blocks/blocks.h"

#include <type_traits>

enum {
    SWEEPS_A_LAUNCH = 256 /* a millisecond or more, beside which a launch is little */
};

template <kh_scale scale>
using length_in = std::conditional_t<scale == KH_NARROW, int32_t, int64_t>;

/* Sweeps leave word for each other by their numbers, odd and even apart. So racing warps store the
 * same value, nothing needs clearing, and zeros start the search with every block. */
struct summons {
    uint32_t some[2]; /* that sweep is needed */
    uint32_t all[2];  /* and visits every block */
};

struct sweeper {
    kh_blocks blocks;
    void *lengths;
    uint32_t target;
    int64_t bound;
    summons *summoned;

    /* For odd and even sweeps, a flag a block, in groups that a warp reads at once. Blocks are
     * dealt to the groups in turn, because neighbours tend to wake together. */
    uint8_t *flags;
    uint32_t group_count;
};

/* One warp's part in a sweep. */
struct worker {
    uint8_t *next_flags;
    int64_t limit;
    uint64_t budget;
    bool improved;
    bool wakes_all;
};

/* In one piece, and never from the processor's own cache. */
template <typename Value>
static __device__ Value load_fresh(const Value *value) {
    return *(const volatile Value *)value;
}

static __device__ uint8_t *flags_of(const sweeper &run, uint32_t sweep) {
    return run.flags + (uint64_t)(sweep % 2) * run.group_count * KH_WARP;
}

/* ---- One block ---- */

static __device__ void wake(const sweeper &run, const worker &self, uint32_t own_block,
                            uint64_t reader) {
    uint32_t block = run.blocks.readers[reader];
    if (block != own_block)
        self.next_flags[block % run.group_count * KH_WARP + block / run.group_count] = 1;
}

/* A lane wakes a few readers by itself, and the warp takes the rest of each row in turn. */
static __device__ void wake_readers(const sweeper &run, worker *self, uint32_t block,
                                    bool improved) {
    uint32_t row = block * KH_BLOCK_ROWS + kh_lane();
    uint64_t begin = improved ? kh_first_reader(&run.blocks, row) : 0;
    uint64_t end = improved ? kh_first_reader(&run.blocks, row + 1) : 0;
    uint64_t count = kh_warp_sum(end - begin);
    self->wakes_all = count > self->budget;
    if (self->wakes_all)
        return;
    self->budget -= count;
#pragma unroll
    for (unsigned i = 0; i < KH_ROW_SLOTS; i++)
        if (begin + i < end)
            wake(run, *self, block, begin + i);
    begin += KH_ROW_SLOTS;
    for (unsigned rest = __ballot_sync(KH_ALL_LANES, begin < end); rest; rest &= rest - 1) {
        uint64_t first = __shfl_sync(KH_ALL_LANES, begin, __ffs(rest) - 1);
        uint64_t last = __shfl_sync(KH_ALL_LANES, end, __ffs(rest) - 1);
        for (uint64_t reader = first + kh_lane(); reader < last; reader += KH_WARP)
            wake(run, *self, block, reader);
    }
}

template <kh_scale scale>
static __device__ void visit(const sweeper &run, worker *self, uint32_t block) {
    using Length = length_in<scale>;
    Length *lengths = (Length *)run.lengths;
    uint32_t row = block * KH_BLOCK_ROWS + kh_lane();
    uint32_t sources[KH_ROW_SLOTS];
    Length weights[KH_ROW_SLOTS];
    Length offered[KH_ROW_SLOTS];
#pragma unroll
    for (unsigned i = 0; i < KH_ROW_SLOTS; i++)
        sources[i] = __ldcs(&run.blocks.sources[kh_slot_of(row, i)]);
#pragma unroll
    for (unsigned i = 0; i < KH_ROW_SLOTS; i++)
        weights[i] = (Length)kh_slot_weight(&run.blocks, scale, kh_slot_of(row, i), sources[i]);
    const Length old = load_fresh(&lengths[row]);
#pragma unroll
    for (unsigned i = 0; i < KH_ROW_SLOTS; i++)
        offered[i] = sources[i] == row ? old : load_fresh(&lengths[sources[i]]);

    Length own = old;
    for (;;) {
        Length before = own;
#pragma unroll
        for (unsigned i = 0; i < KH_ROW_SLOTS; i++)
            own = (Length)kh_pull(scale, own, offered[i], weights[i], (Length)self->limit);
        if (!__ballot_sync(KH_ALL_LANES, own < before))
            break;
#pragma unroll
        for (unsigned i = 0; i < KH_ROW_SLOTS; i++) {
            Length neighbour = __shfl_sync(KH_ALL_LANES, own, sources[i] % KH_BLOCK_ROWS);
            offered[i] = sources[i] / KH_BLOCK_ROWS == block ? neighbour : offered[i];
        }
    }
    if (!__ballot_sync(KH_ALL_LANES, own < old))
        return;
    if (own < old)
        *(volatile Length *)&lengths[row] = own;
    self->improved = true;
    if (!self->wakes_all)
        wake_readers(run, self, block, own < old);
}

/* ---- Sweeps ---- */

template <kh_scale scale>
static __device__ void take_part(const sweeper &run, uint32_t sweep, bool all) {
    uint32_t warp_count = gridDim.x * (blockDim.x / KH_WARP);
    uint32_t warp = threadIdx.x / KH_WARP * gridDim.x + blockIdx.x;
    worker self = {flags_of(run, sweep + 1), kh_stored_bound(scale, run.bound),
                   kh_wake_budget(&run.blocks, warp_count), false, false};
    if (run.target != KINHOP_NONE) {
        int64_t reached = load_fresh((const length_in<scale> *)run.lengths + run.target);
        self.limit = reached < self.limit ? reached : self.limit;
    }
    for (uint32_t group = warp; group < run.group_count; group += warp_count) {
        uint8_t *flag = flags_of(run, sweep) + group * KH_WARP + kh_lane();
        bool awake = load_fresh(flag);
        if (awake)
            *flag = 0;
        for (unsigned rest = __ballot_sync(KH_ALL_LANES, awake && !all); rest; rest &= rest - 1)
            visit<scale>(run, &self, (__ffs(rest) - 1) * run.group_count + group);
    }
    /* From the end, where the extra rows are, so that vertices hear from them in the same sweep. */
    for (uint32_t i = warp; all && i < run.blocks.block_count; i += warp_count)
        visit<scale>(run, &self, run.blocks.block_count - 1 - i);
    if (kh_lane() == 0 && self.improved)
        run.summoned->some[(sweep + 1) % 2] = sweep + 1;
    if (kh_lane() == 0 && self.wakes_all)
        run.summoned->all[(sweep + 1) % 2] = sweep + 1;
}

template <kh_scale scale>
static __global__ void __launch_bounds__(KH_RESIDENT_THREADS)
    sweep_blocks(sweeper run, uint32_t first_sweep) {
    for (uint32_t sweep = first_sweep; sweep != first_sweep + SWEEPS_A_LAUNCH; sweep++) {
        bool needed = load_fresh(&run.summoned->some[sweep % 2]) == sweep;
        bool all = load_fresh(&run.summoned->all[sweep % 2]) == sweep;
        if (!needed)
            return;
        take_part<scale>(run, sweep, all);
        kh_sync_grid();
    }
}

template <kh_scale scale>
static __global__ void reach_nothing(length_in<scale> *lengths, uint64_t count) {
    KH_FOR_EACH (row, count)
        lengths[row] = (length_in<scale>)kh_stored_unreached(scale);
}

template <typename Length>
static __global__ void reach_sources(Length *lengths, const uint32_t *sources, uint32_t count) {
    KH_FOR_EACH (i, count)
        lengths[sources[i]] = 0;
}

template <kh_scale scale>
static kinhop_status sweep_until_stable(kinhop_context *context, const kh_search *search,
                                        const sweeper &run, const uint32_t *sources) {
    length_in<scale> *lengths = (length_in<scale> *)run.lengths;
    uint64_t rows = (uint64_t)run.blocks.block_count * KH_BLOCK_ROWS;
    KH_TRY(kh_launch(context, reach_nothing<scale>, kh_grid_for(context, rows), lengths, rows));
    KH_TRY(kh_launch(context, reach_sources<length_in<scale>>,
                     kh_grid_for(context, search->source_count), lengths, sources,
                     search->source_count));
    for (uint32_t sweep = 0;; sweep += SWEEPS_A_LAUNCH) {
        summons last = {};
        KH_TRY(kh_launch_resident(context, sweep_blocks<scale>, kh_resident_grid(context), run,
                                  sweep));
        KH_TRY(kh_download(context, &last, run.summoned));
        uint64_t last_needed = kh_max(last.some[0], last.some[1]);
        KH_TRY(kh_progress(context, last_needed + 1, 0));
        if (last_needed < (uint64_t)sweep + SWEEPS_A_LAUNCH)
            return KINHOP_OK;
    }
}

/* What starts as zeros comes first. */
static size_t carve(char *memory, const kh_search *search, sweeper *run, uint32_t **sources) {
    kh_carver carver = {memory, 0};
    run->summoned = kh_carve<summons>(&carver, 1);
    run->flags = kh_carve<uint8_t>(&carver, 2 * (uint64_t)run->group_count * KH_WARP);
    *sources = kh_carve<uint32_t>(&carver, search->source_count);
    run->lengths = kh_carve<char>(&carver, (uint64_t)run->blocks.block_count * KH_BLOCK_ROWS *
                                               kh_length_size(search->scale));
    return carver.used;
}

kinhop_status kh_sweep_blocks_gpu(kinhop_context *context, kh_pool *scratch,
                                  const kh_blocks *blocks, kh_search *search) {
    kh_grid grid = kh_resident_grid(context);
    sweeper run = {*blocks, NULL, search->target, search->bound, NULL, NULL, 0};
    run.group_count = (uint32_t)kh_round_up(kh_divide_up(blocks->block_count, KH_WARP),
                                            grid.blocks * grid.threads / KH_WARP);
    char *memory = NULL;
    uint32_t *sources = NULL;
    KH_TRY(kh_gpu_new(context, scratch, carve(NULL, search, &run, &sources), &memory));
    carve(memory, search, &run, &sources);
    KH_TRY(kh_gpu_zero(context, memory, (char *)sources - memory));
    KH_TRY(kh_upload(context, sources, search->sources, search->source_count));
    search->lengths = run.lengths;
    return (search->scale == KH_NARROW ? sweep_until_stable<KH_NARROW>
            : search->scale == KH_WHOLE
                ? sweep_until_stable<KH_WHOLE>
                : sweep_until_stable<KH_REAL>)(context, search, run, sources);
}
