/* Searches on the whole GPU: by steps, by levels that turn to steps once a graph proves deep, and
 * by Bellman-Ford, which is a step that has no end. */
#include "graph/gpu/levels.cuh"
#include "graph/paths/gpu/room.cuh"

/* Bellman-Ford ends sooner than this on most shallow graphs. */
#define ROUNDS_BEFORE_SUSPICION 32

static kinhop_status step_awhile(kinhop_context *context, const kh_search *search,
                                 const kh_room *room, uint32_t rounds) {
    auto run = [&](auto rule) {
        return kh_relax_awhile(context, room->team,
                               kh_relaxation_of(search, &room->search, rule, search->target),
                               rounds, room->search.course);
    };
    return search->scale == KH_NARROW ? run(kh_narrow_rule_for(search))
                                      : run(kh_wide_rule_for(search));
}

static kinhop_status finish_by_steps(kinhop_context *context, const kh_search *search,
                                     const kh_room *room) {
    while (!room->search.course->finished)
        KH_TRY(step_awhile(context, search, room, UINT32_MAX));
    return KINHOP_OK;
}

kinhop_status kh_search_delta_gpu(kinhop_context *context, kh_search *search) {
    kh_room room;
    KH_TRY(kh_start_search(context, search, &room));
    return finish_by_steps(context, search, &room);
}

kinhop_status kh_search_levels_gpu(kinhop_context *context, kh_search *search) {
    const kh_hints *hints = NULL;
    kh_room room;
    KH_TRY(kh_graph_hints(context, search->graph, KH_ALONG_ARCS, &hints));
    KH_TRY(kh_start_search(context, search, &room));
    kh_levels job = {room.search.frontier,       *hints,         room.search.visited,
                     (int32_t *)search->lengths, search->target, kh_narrow_bound(search->bound)};
    kh_level_plan *plan = (kh_level_plan *)room.mailbox->answer;
    KH_TRY(kh_run_levels(context, room.team, &search->rows, job, plan));
    if (plan->outcome == KH_LEVELS_FINISHED)
        return KINHOP_OK;
    room.search.course->least = plan->level;
    room.search.course->step = KH_CHASE_STEPS;
    return finish_by_steps(context, search, &room);
}

/* It looks for a cycle each time that the launches have doubled, which at most doubles the work. */
kinhop_status kh_bellman_ford_gpu(kinhop_context *context, kh_search *search, bool *suspect) {
    kh_room room;
    KH_TRY(kh_start_search(context, search, &room));
    kh_course *course = room.search.course;
    course->step = INFINITY;
    *suspect = false;
    for (uint64_t launch = 1; !course->finished && !*suspect; launch++) {
        KH_TRY(step_awhile(context, search, &room, ROUNDS_BEFORE_SUSPICION));
        if (search->negative && (course->finished || (launch & (launch - 1)) == 0))
            KH_TRY(kh_find_unexplained(context, search, &room, suspect));
    }
    return KINHOP_OK;
}
