/* Jumping back. A failure is blamed on the levels whose images explain it: no match has them all.
 * So a level that is not to blame need try nothing else (Prosser, 1993). */
#ifndef KH_GRAPH_MATCH_WALK_BLAME_H
#define KH_GRAPH_MATCH_WALK_BLAME_H

#include "graph/match/walk/rules.h"

KH_BEGIN_C

/* No failure, or none that is known. */
#define KH_BLAMELESS UINT64_MAX

/* For each of a plan's choices, the levels whose images it depends on, `distinct` aside. */
typedef struct kh_plan_reads {
    const uint64_t *levels;
    const uint64_t *cuts;
    const uint64_t *tallies;
} kh_plan_reads;

kinhop_status kh_trace_reads(kinhop_context *context, kh_pool *pool, const kh_plan *plan,
                             kh_plan_reads *reads);

/* The same for another choice over the plan's cuts. */
uint64_t kh_reads_of_choice(const kh_plan *plan, const kh_plan_reads *reads,
                            const kh_choice *choice);

/* Of the levels that a tally must be distinct from, only those count whose images it would else
 * have held. With many vertices of one label, that is what lets a walk jump back. */
KH_SHARED uint64_t kh_blame_tally(const kh_place *place, const kh_plan_reads *reads,
                                  uint32_t tally) {
    const kh_choice *choice = &place->plan->tallies[tally].choice;
    kh_set set = kh_named_set(place, choice->set);
    uint64_t blame = reads->tallies[tally], suspects = choice->distinct;
    KH_FOR_EACH_BIT (level, suspects & kh_bits_through(place->level))
        blame |= (uint64_t)kh_set_holds(&set, kh_image_at(place, level)) << level;
    return blame;
}

KH_END_C
#endif
