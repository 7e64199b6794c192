/* A round as its kernel sees it: how workers get tasks, when they stop, and what they report. */
#ifndef KH_GRAPH_MATCH_WALK_GPU_SHIFT_CUH
#define KH_GRAPH_MATCH_WALK_GPU_SHIFT_CUH

#include "gpu/warp.cuh"
#include "graph/match/walk/blame.h"
#include "graph/match/walk/rounds.h"

enum {
    KH_TICK_CYCLES = 32 << 10, /* between a worker's looks at the others: about 20 us */
    KH_PATIENT_TICKS = 5       /* a new round costs about so many, so it first tries to finish */
};

struct kh_shift_signals {
    unsigned next_task;
    unsigned idle; /* workers that have left */
    unsigned ended;
};

struct alignas(16) kh_shift_report {
    uint64_t count;
    uint32_t begun; /* one past its last task */
    bool filled;
    bool cramped; /* it needs more scratch */
};

struct kh_shift {
    kh_ground ground;
    kh_plan plan;
    kh_plan_reads reads;
    kh_shift_signals *signals;
    char *scratch;
    uint64_t scratch_bytes; /* for each worker */
    uint32_t workers;
    uint32_t ticks;
    uint32_t task_count;
    uint32_t task_bytes;
    uint32_t room;
    /* These are pinned. Little of them is touched, so that beats copying. */
    char *tasks;
    uint32_t *paths;
    kh_shift_report *reports;
};

/* One thread of a worker keeps it. */
struct kh_shift_watch {
    uint32_t ticks;
    uint32_t lonely_ticks;
};

static __device__ inline uint32_t kh_cycles() {
    return (uint32_t)clock64();
}

/* Call it once a tick. */
static __device__ inline bool kh_shift_is_over(const kh_shift &shift, kh_shift_watch *watch) {
    const volatile kh_shift_signals *signals = shift.signals;
    watch->lonely_ticks += signals->idle > shift.workers / 4;
    return ++watch->ticks >= shift.ticks || watch->lonely_ticks >= KH_PATIENT_TICKS ||
           signals->ended;
}

static __device__ inline kh_stack *kh_task_of_shift(const kh_shift &shift, uint32_t index) {
    return (kh_stack *)(shift.tasks + (size_t)index * shift.task_bytes);
}

/* Every lane gets the result. */
static __device__ inline uint64_t kh_add_warp_counts(uint64_t count) {
    for (int distance = KH_WARP / 2; distance > 0; distance /= 2)
        count = kh_add_counts(count, __shfl_xor_sync(KH_ALL_LANES, count, distance));
    return count;
}

/* What a kernel needs of the crew. `scratch_bytes` may have to grow. */
struct kh_shift_needs {
    uint32_t workers;
    uint32_t tasks_a_worker;
    uint64_t scratch_bytes;
    kinhop_status (*launch)(kinhop_context *context, const kh_shift &shift, const kh_plan *plan);
};

/* `plan` is the one on the host. */
kh_shift_needs kh_needs_of_walk(const kh_gpu *gpu, const kh_plan *plan);
kh_shift_needs kh_needs_of_wedges(const kh_gpu *gpu, const kh_plan *plan);

#endif
