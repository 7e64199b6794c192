/* A round on the GPU is one copy and one launch. Its memory is a channel's, since many a whole
 * count is quicker than an allocation. */
#include "gpu/channels.cuh"
#include "graph/match/walk/gpu/shift.cuh"

#include <string.h>

/* Near enough for any card, since it only sets the length of a round. */
#define CYCLES_A_SECOND 1.6e9

enum {
    SURE_SCRATCH_BYTES = 128 << 20 /* more is taken only if it is free */
};

struct gpu_crew {
    kh_walk_crew crew;
    const kh_plan *plan;
    kh_plan_reads reads;
    kh_ground ground;
    kh_shift_needs needs;
};

/* Where scratch is large, as under the hubs of a vast graph, there may be room for fewer workers.
 */
static kinhop_status fit_workers(kinhop_context *context, gpu_crew *own) {
    uint64_t bytes = own->needs.workers * own->needs.scratch_bytes, free_bytes = 0;
    own->crew.workers = own->needs.workers;
    if (bytes <= SURE_SCRATCH_BYTES)
        return KINHOP_OK;
    KH_TRY(kh_gpu_free_bytes(context, &free_bytes));
    own->crew.workers =
        (uint32_t)kh_max(1, kh_min(bytes, free_bytes / 4) / own->needs.scratch_bytes);
    return KINHOP_OK;
}

/* The two carvers keep in step, so that one copy brings all such tables to the GPU. */
template <typename Value>
static Value *stage(kh_carver *pinned, kh_carver *on_gpu, const Value *values, uint64_t count) {
    Value *copy = kh_carve<Value>(pinned, count);
    if (copy && count > 0)
        memcpy(copy, values, count * sizeof(Value));
    return kh_carve<Value>(on_gpu, count);
}

/* Returns the bytes to copy. */
static size_t lay_out(const gpu_crew *own, kh_carver *pinned, kh_carver *on_gpu, kh_shift *shift) {
    const kh_plan *plan = own->plan;
    const kh_shift_signals zeros = {};
    const kh_match_level *ends = &plan->levels[plan->level_count];
    shift->signals = stage(pinned, on_gpu, &zeros, 1);
    shift->plan.levels = stage(pinned, on_gpu, plan->levels, plan->level_count + 1);
    shift->plan.cuts = stage(pinned, on_gpu, plan->cuts, ends->first_cut);
    shift->plan.tallies = stage(pinned, on_gpu, plan->tallies, ends->first_tally);
    shift->plan.factors = stage(pinned, on_gpu, plan->factors, ends->first_factor);
    shift->plan.tests = stage(pinned, on_gpu, plan->tests, plan->test_count);
    shift->reads = {stage(pinned, on_gpu, own->reads.levels, plan->level_count),
                    stage(pinned, on_gpu, own->reads.cuts, ends->first_cut),
                    stage(pinned, on_gpu, own->reads.tallies, ends->first_tally)};
    size_t staged_bytes = pinned->used;

    uint64_t workers = shift->workers;
    shift->scratch = kh_carve<char>(on_gpu, workers * shift->scratch_bytes);
    shift->tasks = kh_carve<char>(pinned, (uint64_t)shift->task_count * shift->task_bytes);
    shift->paths = kh_carve<uint32_t>(pinned, workers * shift->room * plan->level_count);
    shift->reports = kh_carve<kh_shift_report>(pinned, workers);
    return staged_bytes;
}

static kinhop_status open_shift(kinhop_context *context, const gpu_crew *own,
                                const kh_walk_round *round, kh_shift *shift) {
    *shift = {};
    shift->ground = own->ground;
    shift->plan = *own->plan;
    shift->scratch_bytes = own->needs.scratch_bytes;
    shift->workers = round->workers;
    shift->ticks = (uint32_t)(round->seconds * CYCLES_A_SECOND / KH_TICK_CYCLES);
    shift->task_count = round->task_count;
    shift->task_bytes = (uint32_t)kh_stack_bytes(own->plan);
    shift->room = round->room;

    kh_carver pinned = {}, on_gpu = {};
    kh_channel channel;
    lay_out(own, &pinned, &on_gpu, shift);
    KH_TRY(kh_open_channels(context, 1, pinned.used, on_gpu.used, &channel));
    pinned = {channel.pinned, 0};
    on_gpu = {channel.on_gpu, 0};
    size_t staged_bytes = lay_out(own, &pinned, &on_gpu, shift);
    memcpy(shift->tasks, round->tasks, (size_t)shift->task_count * shift->task_bytes);
    return kh_check_cuda(context, cudaMemcpyAsync(channel.on_gpu, channel.pinned, staged_bytes,
                                                  cudaMemcpyDefault, channel.stream));
}

static kinhop_status run_round(kinhop_context *context, kh_walk_crew *crew, kh_walk_round *round) {
    gpu_crew *own = (gpu_crew *)crew;
    kh_shift shift;
    KH_TRY(open_shift(context, own, round, &shift));
    KH_TRY(own->needs.launch(context, shift, own->plan));
    KH_TRY(kh_gpu_wait(context));

    bool cramped = false;
    for (uint32_t worker = 0; worker < shift.workers; worker++) {
        const kh_shift_report &report = shift.reports[worker];
        round->count = kh_add_counts(round->count, report.count);
        round->begun = (uint32_t)kh_max(round->begun, report.begun);
        round->filled |= report.filled;
        cramped |= report.cramped;
    }
    round->paths = shift.paths;
    memcpy(round->tasks, shift.tasks, (size_t)round->begun * shift.task_bytes);
    if (!cramped)
        return KINHOP_OK;
    own->needs.scratch_bytes *= 4;
    return fit_workers(context, own);
}

kinhop_status kh_hire_gpu_crew(kinhop_context *context, kh_pool *pool, const kh_space *space,
                               const kh_plan *plan, kh_walk_crew **crew) {
    gpu_crew *own = KH_NEW(context, pool, gpu_crew, 1);
    if (!own)
        return context->status;
    KH_TRY(kh_gpu_start(context));
    KH_TRY(kh_ground_on_gpu(context, pool, space, &own->ground));
    KH_TRY(kh_trace_reads(context, pool, plan, &own->reads));
    own->plan = plan;
    own->needs = (plan->wedges.twins ? kh_needs_of_wedges : kh_needs_of_walk)(context->gpu, plan);
    own->crew.tasks_a_worker = own->needs.tasks_a_worker;
    own->crew.run = run_round;
    *crew = &own->crew;
    return fit_workers(context, own);
}
