#include "graph/match/walk/blame.h"

static uint64_t reads_of_set(const kh_plan_reads *reads, kh_set_name name) {
    if (name.kind == KH_CUT_SET)
        return reads->cuts[name.index];
    return name.kind == KH_IMAGE_ROW ? kh_bit(name.level) : 0;
}

uint64_t kh_reads_of_choice(const kh_plan *plan, const kh_plan_reads *reads,
                            const kh_choice *choice) {
    uint64_t levels =
        choice->below | reads_of_set(reads, choice->set) | reads_of_set(reads, choice->other);
    for (uint32_t i = 0; i < choice->test_count; i++)
        levels |= reads_of_set(reads, plan->tests[choice->first_test + i]);
    return levels;
}

kinhop_status kh_trace_reads(kinhop_context *context, kh_pool *pool, const kh_plan *plan,
                             kh_plan_reads *reads) {
    const kh_match_level *ends = &plan->levels[plan->level_count];
    uint64_t *next =
        KH_NEW(context, pool, uint64_t, ends->first_cut + ends->first_tally + plan->level_count);
    if (!next)
        return context->status;
    reads->cuts = next;
    for (uint32_t cut = 0; cut < ends->first_cut; cut++)
        *next++ = kh_reads_of_choice(plan, reads, &plan->cuts[cut]);
    reads->tallies = next;
    for (uint32_t tally = 0; tally < ends->first_tally; tally++)
        *next++ = kh_reads_of_choice(plan, reads, &plan->tallies[tally].choice);
    reads->levels = next;
    for (uint32_t level = 0; level < plan->level_count; level++)
        *next++ = kh_reads_of_choice(plan, reads, &plan->levels[level].choice);
    return KINHOP_OK;
}
