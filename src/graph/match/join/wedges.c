/* Recognises a pattern that wedges can count, and picks its root. */
#include "graph/match/join/plans.h"
#include "graph/match/symmetry.h"

#include <math.h>

/* On the CPU: for an arc from a root, and for a path on from there. */
#define ARC_SECONDS 20e-9
#define PATH_SECONDS 1e-9

/* Only a 4-cycle that can be turned takes its root to a middle. */
static bool turns(const kh_pattern *pattern) {
    static const uint8_t order[] = {0, 1, 2, 3};
    kh_symmetries symmetries = {0};
    if (pattern->size == KH_COUNT_OF(order))
        kh_find_symmetries(pattern, order, &symmetries, NULL);
    return symmetries.count == 8;
}

static bool is_wedge_root(const kh_join_problem *problem, uint64_t root) {
    const uint64_t *neighbours = problem->pattern->neighbours;
    uint64_t middles = neighbours[root], ends = problem->all & ~middles;
    return kh_count_bits(ends) == 2 && kh_count_bits(middles) >= 2 &&
           problem->twins[kh_lowest_bit(middles)] == middles &&
           neighbours[kh_lowest_bit(middles)] == ends;
}

static kh_wedge_plan plan_from(const kh_join_problem *problem, uint32_t root) {
    const kh_space *space = problem->space;
    uint64_t middles = problem->pattern->neighbours[root];
    uint32_t middle = kh_lowest_bit(middles);
    uint32_t far = kh_lowest_bit(problem->all & ~middles & ~kh_bit(root));
    const kh_relation *out = kh_relation_between(space, root, middle);
    const kh_relation *on = kh_relation_between(space, middle, far);
    kh_wedges wedges = {.twins = kh_count_bits(middles),
                        .middle_rows = out->first_row,
                        .far_rows = on->first_row,
                        .far_count = space->classes[space->roles[far].class_index].size,
                        .far_distinct =
                            space->roles[far].class_index == space->roles[root].class_index,
                        .far_above = problem->twins[root] >> far & 1,
                        .middle_above = turns(problem->pattern)};
    /* Where paths pass only the lesser degrees, the mean degree is a low estimate of them. */
    double paths = wedges.middle_above
                       ? (double)out->arc_count * problem->mean_fans[middle][far]
                       : sqrt(kh_relation_between(space, middle, root)->squares * on->squares);
    kh_choice roots = {.set = {space->roles[root].row, KH_FIXED_ROW, 0, false},
                       .limit = space->roles[root].limit};
    return (kh_wedge_plan){.plan = {.level_count = 1, .wedges = wedges},
                           .levels = {{.choice = roots, .vertex = (uint8_t)root}},
                           .seconds = ARC_SECONDS * (double)out->arc_count +
                                      PATH_SECONDS * (wedges.far_above ? paths / 2 : paths),
                           .unbeaten = wedges.middle_above};
}

bool kh_plan_wedges(const kh_join_problem *problem, kh_wedge_plan *wedges) {
    if (!problem->counts || problem->pattern->induced || problem->bound_to_row)
        return false;
    wedges->seconds = INFINITY;
    KH_FOR_EACH_BIT (root, problem->all) {
        if (!is_wedge_root(problem, root))
            continue;
        kh_wedge_plan other = plan_from(problem, root);
        if (other.seconds < wedges->seconds)
            *wedges = other;
    }
    wedges->plan.levels = wedges->levels;
    return wedges->seconds < INFINITY;
}
