/* Counts by wedges on the GPU. A block is a worker and owns a root at a time; a warp takes one of
 * its middles, and a lane a patch of that one's row. Each far vertex has a counter of the paths to
 * it. The first ids, which most paths reach, have theirs in shared memory. */
#include "gpu/resident.cuh"
#include "graph/match/walk/gpu/shift.cuh"

enum {
    TASKS_A_BLOCK = 16,
    OWN_SHARED_BYTES = 1 << 10 /* what the kernel keeps beside the counters */
};

/* The bits of a word that stand for ids from `first` on. */
static __device__ uint64_t bits_from(uint32_t word, uint32_t first) {
    return ~kh_bits_under(word, first);
}

/* The warp calls `visit(far)` for each vertex of the middle's row from `first` on. */
template <typename Visit>
static __device__ void visit_row(const kh_shift &shift, uint32_t middle, uint32_t first,
                                 Visit visit) {
    kh_set row = kh_set_of_row(&shift.ground, shift.plan.wedges.far_rows + middle);
    for (uint32_t back = kh_lane(); back < row.count; back += KH_WARP) {
        uint32_t patch = row.count - 1 - back, word = row.words[patch];
        if (word < first / KH_PATCH)
            break;
        KH_FOR_EACH_BIT (place, row.bits[patch] & bits_from(word, first))
            visit(word * KH_PATCH + (uint32_t)place);
    }
}

/* Every warp reads all of the root's patches and takes its own bits of each, which shares dense and
 * sparse ones alike. */
template <typename Visit>
static __device__ void visit_wedges(const kh_shift &shift, uint32_t root, Visit visit) {
    const kh_wedges &wedges = shift.plan.wedges;
    kh_set middles = kh_set_of_row(&shift.ground, wedges.middle_rows + root);
    uint32_t warps = blockDim.x / KH_WARP;
    uint64_t comb = UINT64_MAX / kh_bits_through(warps - 1); /* a bit in every `warps` */
    for (uint32_t first = 0; first < middles.count; first += KH_WARP) {
        uint32_t patch = first + kh_lane(), word = 0;
        uint64_t bits = 0;
        if (patch < middles.count) {
            word = middles.words[patch];
            bits = middles.bits[patch] & comb << (kh_warp_in_block() + patch) % warps &
                   bits_from(word, wedges.middle_above ? root + 1 : 0);
        }
        for (unsigned owners; (owners = __ballot_sync(KH_ALL_LANES, bits != 0));) {
            unsigned owner = __ffs(owners) - 1;
            uint32_t own = bits ? word * KH_PATCH + kh_lowest_bit(bits) : 0;
            bits &= kh_lane() == owner ? bits - 1 : bits;
            visit_row(shift, __shfl_sync(KH_ALL_LANES, own, owner), wedges.far_above ? root + 1 : 0,
                      visit);
        }
    }
}

/* A path that finds n before it completes C(n, twins - 1) choices of twins, so the sum does not
 * depend on the order. A second pass leaves the counters zero again. */
static __device__ uint64_t count_root(const kh_shift &shift, uint32_t root, uint32_t near_count) {
    const kh_wedges &wedges = shift.plan.wedges;
    uint32_t *near = (uint32_t *)kh_shared_memory();
    uint32_t *rest = (uint32_t *)(shift.scratch + blockIdx.x * shift.scratch_bytes);
    uint32_t first = wedges.far_above ? root + 1 : 0;
    uint32_t banned = wedges.far_distinct ? root : KINHOP_NONE;
    uint64_t count = 0;
    visit_wedges(shift, root, [&](uint32_t far) {
        uint32_t slot = far - first;
        uint32_t before = slot < near_count ? atomicAdd(near + slot, 1u)
                                            : atomicAdd(rest + (slot - near_count), 1u);
        if (far != banned)
            count = kh_add_counts(count, wedges.twins == 2 ? before
                                                           : kh_binomial(before, wedges.twins - 1));
    });
    __syncthreads();
    visit_wedges(shift, root, [&](uint32_t far) {
        uint32_t slot = far - first;
        if (slot < near_count)
            near[slot] = 0;
        else
            rest[slot - near_count] = 0;
    });
    return count;
}

/* Thread 0 finds the block's roots. */
struct root_finder {
    kh_stack *task;
    uint32_t next, end, begun, last_tick;
    kh_shift_watch watch;

    __device__ bool is_time_to_stop(const kh_shift &shift) {
        uint32_t ticks = (kh_cycles() - last_tick) / KH_TICK_CYCLES;
        if (!task || ticks == 0)
            return false;
        last_tick += ticks * KH_TICK_CYCLES;
        watch.ticks += ticks - 1;
        return kh_shift_is_over(shift, &watch);
    }

    /* KINHOP_NONE ends the block's work. */
    __device__ uint32_t find(const kh_shift &shift) {
        kh_set roots = kh_set_of_row(&shift.ground, shift.plan.levels[0].choice.set.index);
        if (is_time_to_stop(shift)) {
            task->frames[0].next = next;
            task->unfinished = next < end;
            return KINHOP_NONE;
        }
        for (;;) {
            for (; next < end; next++)
                if (shift.ground.rows[shift.plan.wedges.middle_rows + next].size >=
                        shift.plan.wedges.twins &&
                    kh_set_holds(&roots, next))
                    return next++;
            uint32_t index = atomicAdd(&shift.signals->next_task, 1u);
            if (index >= shift.task_count)
                return KINHOP_NONE;
            task = kh_task_of_shift(shift, index);
            next = task->frames[0].next, end = task->frames[0].end, begun = index + 1;
        }
    }
};

static __global__ void __launch_bounds__(KH_RESIDENT_THREADS)
    count_wedges(const kh_shift shift, uint32_t near_count) {
    __shared__ uint32_t root;
    __shared__ root_finder finder;
    uint64_t *of_warps = kh_shared_array<uint64_t, KH_WARP>(), count = 0;
    for (uint32_t slot = threadIdx.x; slot < near_count; slot += blockDim.x)
        ((uint32_t *)kh_shared_memory())[slot] = 0;
    if (threadIdx.x == 0)
        finder = {NULL, 0, 0, 0, kh_cycles(), {}};
    for (;;) {
        if (threadIdx.x == 0)
            root = finder.find(shift);
        __syncthreads();
        if (root == KINHOP_NONE)
            break;
        count = kh_add_counts(count, count_root(shift, root, near_count));
    }
    count = kh_add_warp_counts(count);
    if (kh_lane() == 0)
        of_warps[kh_warp_in_block()] = count;
    __syncthreads();
    count = kh_add_warp_counts(kh_lane() < blockDim.x / KH_WARP ? of_warps[kh_lane()] : 0);
    if (threadIdx.x == 0) {
        shift.reports[blockIdx.x] = {count, finder.begun, false, false};
        atomicAdd(&shift.signals->idle, 1u);
    }
}

static uint32_t count_near(const kh_gpu *gpu, const kh_plan *plan) {
    return (uint32_t)kh_min(plan->wedges.far_count,
                            (gpu->shared_bytes - OWN_SHARED_BYTES) / sizeof(uint32_t));
}

static kinhop_status launch(kinhop_context *context, const kh_shift &shift, const kh_plan *plan) {
    uint32_t near_count = count_near(context->gpu, plan);
    kh_grid grid = {shift.workers, kh_resident_grid(context).threads,
                    near_count * sizeof(uint32_t)};
    KH_TRY(kh_gpu_zero(context, shift.scratch, shift.workers * shift.scratch_bytes));
    return kh_launch(context, count_wedges, grid, shift, near_count);
}

kh_shift_needs kh_needs_of_wedges(const kh_gpu *gpu, const kh_plan *plan) {
    uint64_t bytes = (plan->wedges.far_count - count_near(gpu, plan) + 1) * sizeof(uint32_t);
    return {(uint32_t)gpu->multiprocessors, TASKS_A_BLOCK, kh_round_up(bytes, 256), launch};
}
