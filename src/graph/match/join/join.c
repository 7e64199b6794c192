/* Matching by joins: filter the candidates, choose an order, and intersect rows along it. */
#include "graph/match/join/plans.h"
#include "graph/match/walk/rounds.h"

/* An estimate from a sample is seldom more than this much too high. */
#define CAUTION 2

typedef struct join_state {
    kh_space space;
    kh_join_problem problem;
    kh_join_order order;
    kh_wedge_plan wedges;
    kh_plan plan;
} join_state;

static kinhop_status plan_join(kinhop_context *context, kh_pool *scratch, join_state *join) {
    bool has_wedges = kh_plan_wedges(&join->problem, &join->wedges);
    double seconds = 0;
    if (!has_wedges || !join->wedges.unbeaten)
        KH_TRY(kh_choose_order(context, scratch, &join->problem, &join->order, &seconds));
    if (has_wedges && (join->wedges.unbeaten || join->wedges.seconds < seconds)) {
        join->plan = join->wedges.plan;
        seconds = join->wedges.seconds;
    } else {
        KH_TRY(kh_write_join_plan(context, scratch, &join->problem, &join->order, &join->plan));
    }
    join->plan.least_seconds = seconds / CAUTION;
    return KINHOP_OK;
}

kinhop_status kh_match_by_join(kinhop_context *context, kh_pool *scratch, kh_match_job *job) {
    join_state *join = KH_NEW(context, scratch, join_state, 1);
    if (!join)
        return context->status;
    KH_TRY(kh_make_space(context, scratch, job->graph, job->pattern, &join->space));
    if (join->space.empty)
        return KINHOP_OK;
    kh_begin_phase(context, "plan", KINHOP_HOST);
    kh_pose_join(job->pattern, &join->space, !kh_sink_lists(job->sink), kh_sink_appetite(job->sink),
                 &join->problem);
    KH_TRY(plan_join(context, scratch, join));
    kh_begin_phase(context, "search", KINHOP_HOST);
    return kh_walk_plan(context, job, &join->space, &join->plan);
}
