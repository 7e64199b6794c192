#include "graph/match/walk/cpu/route.h"

static bool moves(const kh_route *route, kh_set_name name) {
    return name.kind == KH_IMAGE_ROW && name.level == route->last;
}

/* Takes the image's row out of the leaf's choice, if it is where plans put it: after the rest. */
static kh_leaf_kind take_out_row(const kh_route *route, kh_leaf_tally *leaf) {
    kh_choice *still = &leaf->still;
    if (moves(route, still->other)) {
        leaf->rows = still->other.index;
        still->other.kind = KH_NO_SET;
        return KH_LEAF_INSIDE_ROW;
    }
    if (moves(route, still->set) && still->other.kind == KH_NO_SET && still->test_count == 0) {
        leaf->rows = still->set.index;
        still->set.kind = KH_NO_SET;
        return KH_LEAF_WHOLE_ROW;
    }
    if (still->test_count == 0)
        return KH_LEAF_ANCHOR;
    kh_set_name test = route->plan->tests[still->first_test + still->test_count - 1];
    if (!moves(route, test))
        return KH_LEAF_ANCHOR;
    leaf->rows = test.index;
    still->test_count--;
    return test.outside ? KH_LEAF_OUTSIDE_ROW : KH_LEAF_INSIDE_ROW;
}

static kh_leaf_tally describe_leaf(const kh_route *route, const kh_count_step *tally) {
    uint64_t last = kh_bit(route->last);
    kh_leaf_tally leaf = {.still = tally->choice,
                          .below_image = tally->choice.below & last,
                          .distinct_from_image = tally->choice.distinct & last};
    leaf.still.below &= ~last;
    leaf.still.distinct &= ~last;
    leaf.kind = tally->previous == KH_NO_PREVIOUS ? take_out_row(route, &leaf) : KH_LEAF_PREVIOUS;
    leaf.reads = kh_reads_of_choice(route->plan, &route->reads, &leaf.still) | leaf.still.distinct;
    if (leaf.reads & last)
        leaf.kind = KH_LEAF_OTHER;
    return leaf;
}

kinhop_status kh_make_route(kinhop_context *context, kh_pool *pool, const kh_space *space,
                            const kh_plan *plan, kh_route *route) {
    const kh_match_level *ends = &plan->levels[plan->level_count];
    uint32_t first_leaf = ends[-1].first_tally, leaf_count = ends->first_tally - first_leaf;
    kh_leaf_tally *leaves = KH_NEW(context, pool, kh_leaf_tally, leaf_count);
    if (!leaves)
        return context->status;
    *route = (kh_route){.ground = &space->ground,
                        .plan = plan,
                        .last = plan->level_count - 1,
                        .leaves = leaves,
                        .leaf_count = leaf_count};
    KH_TRY(kh_trace_reads(context, pool, plan, &route->reads));
    for (uint32_t leaf = 0; leaf < leaf_count; leaf++)
        leaves[leaf] = describe_leaf(route, &plan->tallies[first_leaf + leaf]);
    return KINHOP_OK;
}
