#include "graph/match/join/guards.h"

enum {
    /* With fewer levels after a rival, a failure shows soon enough. Most motifs so need no guard.
     */
    LEAST_LEVELS_LOST = 3
};

static uint64_t rival_levels(const kh_join_problem *problem, const kh_join_order *order,
                             uint32_t head) {
    uint64_t levels = 0;
    for (uint32_t level = 0; level < order->level_count; level++)
        levels |= (problem->rivals[order->vertices[head]] >> order->vertices[level] & 1) << level;
    return levels;
}

/* The levels that have a tally for the followers of `head`: its own, and those of its rivals up to
 * the last that needs one. */
static uint64_t guarded_levels(const kh_join_problem *problem, const kh_join_order *order,
                               uint32_t head) {
    uint64_t followers = order->followers[head];
    if (!followers)
        return 0;
    uint64_t later = rival_levels(problem, order, head) & ~kh_bits_through(head);
    uint64_t reach = UINT64_MAX >> __builtin_clzll(followers);
    while (kh_count_bits(reach) > order->level_count)
        reach >>= 1; /* a follower in the tail is missed at the last level */
    uint64_t takers = later & ~followers & reach >> LEAST_LEVELS_LOST;
    return takers ? kh_bit(head) | (later & UINT64_MAX >> __builtin_clzll(takers)) : 0;
}

uint32_t kh_count_guards(const kh_join_problem *problem, const kh_join_order *order) {
    uint32_t count = 0;
    for (uint32_t head = 0; head < order->level_count; head++)
        count += kh_count_bits(guarded_levels(problem, order, head));
    return count;
}

/* A region's first level has only one batch of its candidates, so its choice may lack its
 * followers' ids. Returns whether they have one row, which is then the choice's. */
static bool widen_roots(const kh_guard_writer *writer, kh_choice *choice) {
    const kh_match_role *roles = writer->space->roles;
    const uint8_t *vertices = writer->order->vertices;
    kh_match_role first = roles[vertices[kh_lowest_bit(writer->order->followers[0])]];
    KH_FOR_EACH_BIT (place, writer->order->followers[0])
        if (roles[vertices[place]].row != first.row)
            return false;
    *choice = (kh_choice){.set = {first.row, KH_FIXED_ROW, 0, false}, .limit = first.limit};
    return true;
}

uint16_t kh_write_guards(kh_guard_writer *writer, uint32_t level, kh_choice choice,
                         kh_count_step *tallies, uint16_t count) {
    writer->latest[level] = KH_NO_PREVIOUS;
    for (uint32_t head = 0; head <= level; head++) {
        if (!(guarded_levels(writer->problem, writer->order, head) & kh_bit(level)))
            continue;
        kh_count_step tally = {.previous = writer->latest[head], .is_guard = true};
        if (tally.previous != KH_NO_PREVIOUS) {
            tally.choice = tallies[tally.previous].choice;
        } else if (head == level && (level > 0 || widen_roots(writer, &choice))) {
            tally.choice = choice;
            tally.choice.below |= kh_bit(head);
            tally.choice.distinct = rival_levels(writer->problem, writer->order, head);
        } else {
            continue;
        }
        tally.choice.least =
            (uint8_t)kh_count_bits(writer->order->followers[head] & ~kh_bits_through(level));
        writer->latest[head] = count;
        tallies[count++] = tally;
    }
    return count;
}
