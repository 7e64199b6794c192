#include "graph/match/regions/vf2.h"

void kh_order_vf2(const kh_pattern *pattern, const kh_space *whole, uint32_t centre, kh_vf2 *vf2) {
    kh_pose_join(pattern, whole, false, UINT64_MAX, &vf2->problem);
    kh_propose_order(&vf2->problem, &(kh_order_bias){.roots = kh_bit(centre)}, &vf2->order);
    kh_constrain_order(&vf2->problem, &vf2->order);
}

/* The level of the mapped neighbour that offers the fewest pairs; it must have one. */
static uint32_t parent_level(const kh_vf2 *vf2, uint32_t vertex) {
    const uint8_t *vertices = vf2->order.vertices;
    uint32_t best = kh_lowest_bit(vf2->order.adjacent[vertex]);
    KH_FOR_EACH_BIT (level, vf2->order.adjacent[vertex])
        if (vf2->problem.reached_fans[vertices[level]][vertex] <
            vf2->problem.reached_fans[vertices[best]][vertex])
            best = level;
    return best;
}

static kh_set_name row_at_level(const kh_vf2 *vf2, const kh_space *region, uint64_t level,
                                uint32_t vertex) {
    const kh_relation *relation = kh_relation_between(region, vf2->order.vertices[level], vertex);
    return (kh_set_name){relation->first_row, KH_IMAGE_ROW, (uint8_t)level,
                         !(vf2->order.adjacent[vertex] & kh_bit(level))};
}

/* Adds its tests to the plan's. */
static kh_choice feasible_pairs(kh_vf2 *vf2, const kh_space *region, uint32_t level,
                                kh_plan *plan) {
    uint32_t vertex = vf2->order.vertices[level];
    const kh_match_role *role = &region->roles[vertex];
    kh_choice choice = {.set = {role->row, KH_FIXED_ROW, 0, false},
                        .below = vf2->order.below[vertex],
                        .distinct = vf2->order.distinct[vertex],
                        .limit = role->limit,
                        .first_test = (uint16_t)plan->test_count};
    uint64_t adjacent = vf2->order.adjacent[vertex];
    uint64_t apart = vf2->problem.pattern->induced ? (kh_bit(level) - 1) & ~adjacent : 0;
    if (adjacent) {
        if (role->candidate_count < role->limit)
            vf2->tests[plan->test_count++] = choice.set;
        choice.set = row_at_level(vf2, region, parent_level(vf2, vertex), vertex);
        adjacent ^= kh_bit(choice.set.level);
    }
    KH_FOR_EACH_BIT (earlier, adjacent)
        vf2->tests[plan->test_count++] = row_at_level(vf2, region, earlier, vertex);
    KH_FOR_EACH_BIT (earlier, apart)
        vf2->tests[plan->test_count++] = row_at_level(vf2, region, earlier, vertex);
    choice.test_count = (uint8_t)(plan->test_count - choice.first_test);
    return choice;
}

/* Unless the match is induced, a neighbour that is next to no mapped vertex may still get an image
 * that is next to one. */
static kh_outlook outlook_of(const kh_pattern *pattern, uint64_t mapped, uint32_t vertex) {
    uint64_t unmapped = pattern->neighbours[vertex] & ~mapped;
    uint8_t total = (uint8_t)kh_count_bits(unmapped);
    uint8_t terminal = (uint8_t)kh_count_bits(unmapped & kh_neighbours_of_roles(pattern, mapped));
    return (kh_outlook){total, terminal, pattern->induced ? total - terminal : 0};
}

kh_plan kh_plan_vf2(kh_vf2 *vf2, const kh_space *region) {
    const kh_pattern *pattern = vf2->problem.pattern;
    kh_plan plan = {.level_count = pattern->size,
                    .levels = vf2->levels,
                    .tallies = vf2->guards,
                    .tests = vf2->tests,
                    .looks_ahead = true,
                    .neighbour_rows = region->relations[0].first_row};
    kh_guard_writer guards = {&vf2->problem, &vf2->order, region, {0}};
    uint16_t tally_count = 0;
    uint64_t mapped = 0;
    for (uint32_t level = 0; level < pattern->size; level++) {
        uint8_t vertex = vf2->order.vertices[level];
        vf2->levels[level] =
            (kh_match_level){.choice = feasible_pairs(vf2, region, level, &plan),
                             .first_tally = tally_count,
                             .vertex = vertex,
                             .spared = (uint8_t)kh_count_bits(vf2->order.followers[level]),
                             .outlook = outlook_of(pattern, mapped, vertex)};
        tally_count =
            kh_write_guards(&guards, level, vf2->levels[level].choice, vf2->guards, tally_count);
        mapped |= kh_bit(vertex);
    }
    vf2->levels[pattern->size] = (kh_match_level){.first_tally = tally_count};
    return plan;
}
