/* Runs a plan in rounds, picks the device for them, and gives the sink what they find, in order. */
#include "graph/match/walk/agenda.h"

#include <omp.h>
#include <string.h>

/* Most small queries end within this, and so wake no thread. */
#define SOLO_SECONDS 200e-6
/* How long a limit, a timeout or Ctrl-C may go unnoticed. */
#define ROUND_SECONDS 0.05
/* A GPU's few rounds on a walk that has next to no work. */
#define GPU_WALK_SECONDS 300e-6

enum {
    BUNDLE_OVERHEAD = 128,   /* about, with what a pool keeps for a block */
    WORKER_BYTES = 1 << 20,  /* the most that one worker lists in a round */
    LEAST_FRONT_TASKS = 1024 /* they are tiny, and must pay for their round */
};

typedef struct plan_walk {
    kh_match_job *job;
    const kh_space *space;
    const kh_plan *plan;
    kh_pool *pool;
    kh_agenda agenda;
    kh_walk_crew *crew;
    kinhop_location crew_location;
    uint64_t rounds;
    bool dense; /* paths come faster than they could all be held */
    uint64_t held_bytes;
    char *tasks; /* the workers' copy of the dealt stacks */
    uint32_t task_room;
} plan_walk;

static size_t path_bytes(const plan_walk *walk) {
    return walk->plan->level_count * sizeof(uint32_t);
}

/* ---- The device ---- */

/* No estimate of a search is to be trusted. So it starts on the CPU unless it is surely long, and
 * moves once it has taken as long there as the move would. */
static kinhop_status place_job(kinhop_context *context, const plan_walk *walk) {
    kh_match_job *job = walk->job;
    if (job->placed)
        return KINHOP_OK;
    bool may_end_early = kh_sink_lists(job->sink) || kh_sink_appetite(job->sink) < UINT32_MAX;
    double certain = may_end_early ? 0 : walk->plan->least_seconds;
    double spent = job->cpu_seconds * context->threads;
    uint64_t bytes = kh_ground_bytes_to_copy(context, walk->space);
    kh_job_cost cost = {.cpu_seconds = spent > certain ? spent : certain,
                        .gpu_seconds = GPU_WALK_SECONDS + (double)bytes * KH_SECONDS_A_BYTE_COPIED,
                        .gpu_bytes = bytes};
    job->location = KINHOP_HOST;
    job->placed = kh_prefers_gpu(context, &cost);
    return job->placed ? kh_choose_location(context, &cost, &job->location) : KINHOP_OK;
}

static kinhop_status find_crew(kinhop_context *context, plan_walk *walk) {
    KH_TRY(place_job(context, walk));
    if (walk->crew && walk->crew_location == walk->job->location)
        return KINHOP_OK;
    walk->crew_location = walk->job->location;
    if (walk->crew_location == KINHOP_HOST)
        return kh_hire_cpu_crew(context, walk->pool, walk->space, walk->plan, &walk->crew);
    kh_begin_phase(context, "search", KINHOP_GPU);
    return KH_ON_GPU(kh_hire_gpu_crew(context, walk->pool, walk->space, walk->plan, &walk->crew));
}

/* ---- Before a round ---- */

/* All that it lists may have to be held, so it gets a quarter of what is left for that. The paths
 * of a lone worker never wait. */
static void give_room(const plan_walk *walk, kh_walk_round *round) {
    uint64_t all = walk->job->holding_bytes;
    uint64_t paths = (all - kh_min(walk->held_bytes, all)) / 4 / path_bytes(walk);
    uint64_t most = kh_min(WORKER_BYTES / path_bytes(walk), kh_sink_appetite(walk->job->sink));
    round->workers = (uint32_t)kh_max(1, kh_min(round->workers, paths / KH_LEAST_PATHS));
    if (round->workers > 1)
        most = kh_min(most, paths / round->workers);
    round->room = (uint32_t)kh_max(most, KH_LEAST_PATHS);
}

static kinhop_status prepare_round(kinhop_context *context, plan_walk *walk, kh_walk_round *round) {
    *round = (kh_walk_round){.workers = walk->crew->workers, .seconds = ROUND_SECONDS};
    uint32_t wanted = round->workers * walk->crew->tasks_a_worker;
    if (walk->crew_location == KINHOP_HOST) {
        /* Rounds double in length, so that the device is reconsidered in time. */
        if (SOLO_SECONDS + walk->job->cpu_seconds < ROUND_SECONDS)
            round->seconds = SOLO_SECONDS + walk->job->cpu_seconds;
        if (walk->rounds == 0) {
            round->seconds = SOLO_SECONDS;
            round->workers = wanted = 1;
        }
    }
    if (kh_sink_lists(walk->job->sink))
        give_room(walk, round);
    KH_TRY(walk->dense
               ? kh_deal_front(context, &walk->agenda, (uint32_t)kh_max(wanted, LEAST_FRONT_TASKS))
               : kh_deal_evenly(context, &walk->agenda, wanted));

    const kh_stack_list *dealt = &walk->agenda.dealt;
    round->task_count = dealt->count;
    round->tasks = dealt->stacks;
    if (round->room == 0)
        return KINHOP_OK;
    if (walk->task_room < dealt->capacity) {
        kh_free(walk->pool, walk->tasks);
        walk->tasks = kh_allocate(context, walk->pool, dealt->capacity, kh_stack_bytes(walk->plan));
        if (!walk->tasks)
            return context->status;
        walk->task_room = dealt->capacity;
    }
    round->tasks = memcpy(walk->tasks, dealt->stacks, dealt->count * kh_stack_bytes(walk->plan));
    return KINHOP_OK;
}

/* ---- After a round ---- */

static kinhop_status deliver(kinhop_context *context, const plan_walk *walk, const uint32_t *ids,
                             uint64_t count) {
    const kh_plan *plan = walk->plan;
    const kh_space *space = walk->space;
    uint32_t images[KH_MAX_QUERY];
    count = kh_min(count, kh_sink_appetite(walk->job->sink));
    for (uint64_t path = 0; path < count; path++) {
        for (uint32_t level = 0; level < plan->level_count; level++) {
            uint32_t vertex = plan->levels[level].vertex;
            images[vertex] = space->classes[space->roles[vertex].class_index].members[*ids++];
        }
        KH_TRY(kh_sink_match(context, walk->job->sink, images));
    }
    return KINHOP_OK;
}

static uint64_t bundle_bytes(const plan_walk *walk, uint32_t count) {
    return BUNDLE_OVERHEAD + count * path_bytes(walk);
}

static kinhop_status deliver_held(kinhop_context *context, plan_walk *walk, kh_held_paths *held) {
    while (held->first) {
        kh_path_bundle *bundle = held->first;
        KH_TRY(deliver(context, walk, bundle->ids, bundle->count));
        walk->held_bytes -= bundle_bytes(walk, bundle->count);
        held->first = bundle->next;
        kh_free(walk->pool, bundle);
    }
    return KINHOP_OK;
}

static const uint32_t *paths_of(const plan_walk *walk, const kh_walk_round *round,
                                const kh_stack *task) {
    return round->paths + (uint64_t)task->first_path * walk->plan->level_count;
}

static bool is_finished(const kh_walk_round *round, const kh_stack *task, uint32_t index) {
    return index < round->begun && !task->unfinished;
}

/* Delivers the paths up to the first task that is not finished, and that one's. */
static kinhop_status deliver_front(kinhop_context *context, plan_walk *walk,
                                   const kh_walk_round *round) {
    for (uint32_t index = 0; index < round->task_count; index++) {
        kh_stack *task = kh_stack_at(walk->plan, round->tasks, index);
        KH_TRY(deliver_held(context, walk, &walk->agenda.dealt.held[index]));
        if (task->path_count > 0)
            KH_TRY(deliver(context, walk, paths_of(walk, round, task), task->path_count));
        task->path_count = 0;
        if (!is_finished(round, task, index))
            break;
    }
    return KINHOP_OK;
}

static kinhop_status hold(kinhop_context *context, plan_walk *walk, const uint32_t *ids,
                          uint32_t count, kh_held_paths *held) {
    kh_path_bundle *bundle =
        kh_allocate(context, walk->pool, sizeof *bundle + count * path_bytes(walk), 1);
    if (!bundle)
        return context->status;
    *bundle = (kh_path_bundle){.count = count};
    memcpy(bundle->ids, ids, count * path_bytes(walk));
    *held = kh_join_held_paths(*held, (kh_held_paths){bundle, bundle});
    walk->held_bytes += bundle_bytes(walk, count);
    return KINHOP_OK;
}

/* An unfinished task may be vast, and then its paths would wait for ever. So when room is short its
 * work is thrown away, which leaves the room to the tasks near the front, and all turn to those. */
static kinhop_status put_back_rest(kinhop_context *context, plan_walk *walk,
                                   const kh_walk_round *round) {
    const kh_stack_list *dealt = &walk->agenda.dealt;
    for (uint32_t index = round->task_count; index-- > 0;) {
        const kh_stack *task = kh_stack_at(walk->plan, round->tasks, index);
        kh_held_paths held = dealt->held[index];
        bool finished = is_finished(round, task, index);
        if (task->path_count > 0 && !finished && walk->held_bytes > walk->job->holding_bytes / 4) {
            task = kh_stack_at(walk->plan, dealt->stacks, index);
            walk->dense = true;
        }
        if (task->path_count > 0)
            KH_TRY(hold(context, walk, paths_of(walk, round, task), task->path_count, &held));
        if (!finished || held.first)
            KH_TRY(kh_put_back(context, &walk->agenda, finished ? NULL : task, held));
    }
    return KINHOP_OK;
}

/* Tiny tasks are worth their cost for as long as many of them find something. */
static bool is_dense(const plan_walk *walk, const kh_walk_round *round) {
    uint64_t paths = 0;
    for (uint32_t index = 0; walk->dense && index < round->begun; index++)
        paths += kh_stack_at(walk->plan, round->tasks, index)->path_count;
    return round->filled || paths > round->begun / 4;
}

static kinhop_status run_round(kinhop_context *context, plan_walk *walk) {
    kh_walk_round round;
    KH_TRY(find_crew(context, walk));
    KH_TRY(prepare_round(context, walk, &round));
    double start = omp_get_wtime();
    KH_TRY(walk->crew->run(context, walk->crew, &round));
    walk->rounds++;
    walk->dense = is_dense(walk, &round);
    /* A GPU would not help where the sink sets the pace. */
    if (walk->crew_location == KINHOP_HOST && !walk->dense)
        walk->job->cpu_seconds += omp_get_wtime() - start;
    if (round.room > 0)
        KH_TRY(deliver_front(context, walk, &round));
    else
        kh_sink_count(walk->job->sink, round.count);
    return put_back_rest(context, walk, &round);
}

static kinhop_status run_rounds(kinhop_context *context, plan_walk *walk) {
    KH_TRY(kh_open_agenda(context, walk->pool, walk->plan, &walk->agenda));
    while (walk->agenda.waiting.count > 0) {
        KH_TRY(kh_sink_poll(context, walk->job->sink));
        if (kh_sink_appetite(walk->job->sink) == 0)
            break;
        KH_TRY(run_round(context, walk));
    }
    return KINHOP_OK;
}

kinhop_status kh_walk_plan(kinhop_context *context, kh_match_job *job, const kh_space *space,
                           const kh_plan *plan) {
    kh_pool pool = {0};
    plan_walk walk = {.job = job, .space = space, .plan = plan, .pool = &pool};
    kinhop_status status = run_rounds(context, &walk);
    kh_pool_release(&pool);
    return status;
}
