/* A walk goes in rounds. In each, workers take tasks in turn, until time is up or so many have run
 * out of them that the rest should share theirs. A worker that stops leaves its stack in its task,
 * which the agenda may split. Tasks mean the same on both devices, so a walk can change device. */
#ifndef KH_GRAPH_MATCH_WALK_ROUNDS_H
#define KH_GRAPH_MATCH_WALK_ROUNDS_H

#include "graph/match/job.h"
#include "graph/match/walk/plan.h"

KH_BEGIN_C

/* One level of a stack. Positions `next` to `end` are still to be tried. They count the members of
 * the level's set that are within its bound, admitted or not; in a KH_FIXED_ROW they are ids. */
typedef struct kh_frame {
    uint32_t image;
    uint32_t next;
    uint32_t end;
} kh_frame;

/* The frames before `depth` have their images, whose cuts and tallies are known to pass. What is
 * left at `depth` comes first, and then what is left above it. */
typedef struct kh_stack {
    uint32_t depth;
    uint32_t unfinished; /* 0 at first; a worker that stops sets it, and rewrites the stack */
    uint32_t first_path; /* what it listed, among the round's; 0 and 0 at first */
    uint32_t path_count;
    kh_frame frames[];
} kh_stack;

KH_SHARED size_t kh_stack_bytes(const kh_plan *plan) {
    return sizeof(kh_stack) + plan->level_count * sizeof(kh_frame);
}

/* A worker that lists has room for at least so many paths. */
#define KH_LEAST_PATHS 32

typedef struct kh_walk_round {
    char *tasks; /* stacks */
    uint32_t task_count;
    uint32_t workers; /* the most that may work */
    double seconds;
    /* How many paths each may list; 0 to count. One that runs out of room ends the round. */
    uint32_t room;

    /* Results. At least the first task has been begun, and a few rounds at most leave it as it was.
     */
    uint32_t begun;
    uint64_t count;
    const uint32_t *paths; /* an id for each level; valid until the next round */
    bool filled;           /* some worker ran out of room */
} kh_walk_round;

/* Runs the rounds of one plan on one device. */
typedef struct kh_walk_crew {
    uint32_t workers;
    uint32_t tasks_a_worker; /* how many keep it busy */
    kinhop_status (*run)(kinhop_context *context, struct kh_walk_crew *crew, kh_walk_round *round);
} kh_walk_crew;

/* The crew lies in `pool`, as does what its rounds allocate. */
kinhop_status kh_hire_cpu_crew(kinhop_context *context, kh_pool *pool, const kh_space *space,
                               const kh_plan *plan, kh_walk_crew **crew);
kinhop_status kh_hire_gpu_crew(kinhop_context *context, kh_pool *pool, const kh_space *space,
                               const kh_plan *plan, kh_walk_crew **crew);

/* Walks the whole plan into the job's sink, in the order of the ids, on the device that the context
 * picks. The caller has begun a phase. */
kinhop_status kh_walk_plan(kinhop_context *context, kh_match_job *job, const kh_space *space,
                           const kh_plan *plan);

KH_END_C
#endif
