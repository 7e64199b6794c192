/* The CPU's crew: a rover for each thread, and the rounds in which they share tasks. */
#include "graph/match/walk/cpu/crew.h"

#include "core/cpu.h"
#include "graph/match/walk/cpu/rover.h"

#include <math.h>
#include <omp.h>
#include <string.h>

/* About what it costs to end a round and begin another. Rovers go on until the idle ones have lost
 * as much as they all would by that. */
#define HANDOVER_SECONDS 30e-6
/* Of a rover's patience, on Yeast. */
#define SECONDS_A_UNIT 1.5e-9

enum {
    TASKS_A_ROVER = 32,
    PATIENCE = 8192,      /* some 10 us of work, to which reading the clock adds under 1% */
    BLOCK_BYTES = 8 << 10 /* all that most small queries need */
};

typedef struct cpu_crew {
    kh_walk_crew crew;
    kh_pool *pool;
    kh_route route;
    kh_task_walker *walk_task;
    kh_rover **rovers; /* each made when it first works */
    uint32_t *paths;
    uint64_t path_room;
    kh_rover_signals signals;
} cpu_crew;

/* ---- Rovers ---- */

void *kh_rover_memory(kh_rover *rover, uint64_t count, size_t size) {
    size_t bytes = kh_round_up(kh_max(count * size, 1), 64);
    if (bytes <= rover->free_byte_count) {
        rover->free_byte_count -= bytes;
        return memset(rover->free_bytes + rover->free_byte_count, 0, bytes);
    }
    bool alone = bytes > BLOCK_BYTES / 2;
    char *block = alone ? kh_allocate_zeroed(rover->context, rover->pool, bytes, 1)
                        : kh_allocate(rover->context, rover->pool, BLOCK_BYTES, 1);
    if (!block) {
        rover->failed = true;
        rover->patience = 0;
    }
    if (!block || alone)
        return block;
    rover->free_bytes = block;
    rover->free_byte_count = BLOCK_BYTES - bytes;
    return memset(block + rover->free_byte_count, 0, bytes);
}

static kh_rover *make_rover(kinhop_context *context, cpu_crew *crew) {
    const kh_route *route = &crew->route;
    const kh_match_level *ends = &route->plan->levels[route->last + 1];
    kh_rover *rover = KH_NEW_ZEROED(context, crew->pool, kh_rover, 1);
    if (!rover)
        return NULL;
    rover->context = context;
    rover->pool = crew->pool;
    rover->route = route;
    rover->signals = &crew->signals;
    rover->cuts = kh_rover_memory(rover, ends->first_cut, sizeof *rover->cuts);
    rover->shelves = kh_rover_memory(rover, ends->first_cut, sizeof *rover->shelves);
    rover->tallies = kh_rover_memory(rover, ends->first_tally, sizeof *rover->tallies);
    rover->anchors = kh_rover_memory(rover, route->leaf_count, sizeof *rover->anchors);
    rover->leaf_sizes = kh_rover_memory(rover, route->leaf_count, sizeof *rover->leaf_sizes);
    if (route->plan->wedges.twins > 0) {
        uint64_t words = kh_divide_up(route->plan->wedges.far_count, KH_PATCH);
        rover->wedge_words = kh_rover_memory(rover, words, sizeof *rover->wedge_words);
        rover->wedge_carries = kh_rover_memory(rover, words * KH_PATCH, sizeof(uint32_t));
        rover->touched_words = kh_rover_memory(rover, words + 1, sizeof(uint32_t));
    }
    return rover->failed ? NULL : rover;
}

/* ---- Stopping ---- */

static double read_deadline(const kh_rover_signals *signals) {
    double deadline;
    __atomic_load(&signals->deadline, &deadline, __ATOMIC_RELAXED);
    return deadline;
}

static void hasten_deadline(kh_rover_signals *signals, double deadline) {
    double known = read_deadline(signals);
    while (deadline < known && !__atomic_compare_exchange(&signals->deadline, &known, &deadline,
                                                          true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
}

bool kh_rover_must_stop(kh_rover *rover) {
    rover->patience = PATIENCE;
    return rover->failed || (rover->paths && rover->path_count == rover->room) ||
           omp_get_wtime() >= read_deadline(rover->signals);
}

static void fall_idle(kh_rover_signals *signals, uint32_t workers) {
    uint32_t idle = __atomic_add_fetch(&signals->idle, 1, __ATOMIC_RELAXED);
    if (idle < workers)
        hasten_deadline(signals, omp_get_wtime() + HANDOVER_SECONDS * workers / idle);
}

/* ---- Rounds ---- */

/* Returns whether it ran out of tasks, rather than stopped. */
static bool take_tasks(cpu_crew *crew, const kh_walk_round *round, kh_rover *rover,
                       uint32_t first_path) {
    size_t stack_bytes = kh_stack_bytes(crew->route.plan);
    for (;;) {
        uint32_t index = __atomic_fetch_add(&crew->signals.next_task, 1, __ATOMIC_RELAXED);
        if (index >= round->task_count)
            return true;
        kh_stack *task = (kh_stack *)(round->tasks + index * stack_bytes);
        uint32_t before = rover->path_count;
        task->unfinished = !crew->walk_task(rover, task);
        task->path_count = rover->path_count - before;
        task->first_path = task->path_count > 0 ? first_path + before : 0;
        if (task->unfinished || (rover->patience <= 0 && kh_rover_must_stop(rover)))
            return false;
    }
}

static void work(kinhop_context *context, cpu_crew *crew, const kh_walk_round *round,
                 uint32_t worker) {
    if (!crew->rovers[worker])
        crew->rovers[worker] = make_rover(context, crew);
    kh_rover *rover = crew->rovers[worker];
    uint32_t first_path = worker * round->room;
    if (rover) {
        rover->patience = 0;
        rover->room = round->room;
        rover->paths =
            round->room > 0 ? crew->paths + (uint64_t)first_path * (crew->route.last + 1) : NULL;
    }
    if (rover && take_tasks(crew, round, rover, first_path))
        fall_idle(&crew->signals, round->workers);
    else
        hasten_deadline(&crew->signals, 0);
}

static kinhop_status reserve_paths(kinhop_context *context, cpu_crew *crew, uint64_t count) {
    if (count <= crew->path_room)
        return KINHOP_OK;
    kh_free(crew->pool, crew->paths);
    crew->paths = KH_NEW(context, crew->pool, uint32_t, count * (crew->route.last + 1));
    crew->path_room = crew->paths ? count : 0;
    return crew->paths ? KINHOP_OK : context->status;
}

static void gather_results(cpu_crew *crew, kh_walk_round *round) {
    round->begun = (uint32_t)kh_min(crew->signals.next_task, round->task_count);
    round->paths = crew->paths;
    round->count = 0;
    round->filled = false;
    for (uint32_t worker = 0; worker < round->workers; worker++) {
        kh_rover *rover = crew->rovers[worker];
        if (!rover)
            continue;
        round->count = kh_add_counts(round->count, kh_add_counts(rover->count, rover->path_count));
        round->filled |= round->room > 0 && rover->path_count == round->room;
        rover->count = rover->path_count = 0;
    }
}

static kinhop_status run_cpu_round(kinhop_context *context, kh_walk_crew *hired,
                                   kh_walk_round *round) {
    cpu_crew *crew = (cpu_crew *)hired;
    KH_TRY(reserve_paths(context, crew, (uint64_t)round->workers * round->room));
    crew->signals = (kh_rover_signals){.deadline = omp_get_wtime() + round->seconds};
    if (round->workers == 1) {
        work(context, crew, round, 0);
    } else {
#pragma omp parallel num_threads(round->workers)
        work(context, crew, round, omp_get_thread_num());
    }
    gather_results(crew, round);
    return context->status;
}

static kh_task_walker *pick_task_walker(void) {
#if KH_X86
    if (kh_cpu_instructions() != KH_PORTABLE)
        return kh_walk_task_avx2;
#endif
    return kh_walk_task_portable;
}

kinhop_status kh_hire_cpu_crew(kinhop_context *context, kh_pool *pool, const kh_space *space,
                               const kh_plan *plan, kh_walk_crew **hired) {
    cpu_crew *crew = KH_NEW_ZEROED(context, pool, cpu_crew, 1);
    kh_rover **rovers = crew ? KH_NEW_ZEROED(context, pool, kh_rover *, context->threads) : NULL;
    if (!rovers)
        return context->status;
    crew->crew = (kh_walk_crew){context->threads, TASKS_A_ROVER, run_cpu_round};
    crew->pool = pool;
    crew->walk_task = pick_task_walker();
    crew->rovers = rovers;
    *hired = &crew->crew;
    return kh_make_route(context, pool, space, plan, &crew->route);
}

/* The deadline has passed, so the rover stops as soon as it runs out of patience. */
kinhop_status kh_rehearse_plan(kinhop_context *context, kh_pool *pool, const kh_space *space,
                               const kh_plan *plan, double seconds, uint64_t wanted, bool *ends) {
    cpu_crew crew = {.pool = pool, .signals.deadline = -INFINITY};
    KH_TRY(kh_make_route(context, pool, space, plan, &crew.route));
    kh_rover *rover = make_rover(context, &crew);
    kh_stack *task = rover ? kh_rover_memory(rover, 1, kh_stack_bytes(plan)) : NULL;
    if (!task)
        return context->status;
    task->frames[0].end = plan->levels[0].choice.limit;
    rover->patience = (int64_t)(seconds / SECONDS_A_UNIT);
    *ends = pick_task_walker()(rover, task) || rover->count >= wanted;
    return context->status;
}
