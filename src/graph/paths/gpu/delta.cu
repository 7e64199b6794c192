/* Searches by steps on the whole GPU. Bellman-Ford is the same with a step that has no end. */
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

kinhop_status kh_finish_by_steps(kinhop_context *context, const kh_search *search,
                                 const kh_room *room) {
    while (!room->search.course->finished)
        KH_TRY(step_awhile(context, search, room, UINT32_MAX));
    return KINHOP_OK;
}

kinhop_status kh_search_delta_gpu(kinhop_context *context, kh_search *search) {
    kh_room room;
    KH_TRY(kh_start_search(context, search, &room));
    return kh_finish_by_steps(context, search, &room);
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
