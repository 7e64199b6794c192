/* Guards: tallies that keep the ids which symmetry needs.
 *
 * A level's followers must have lower ids than it, and ids are tried from the lowest. So at first
 * it leaves them just enough, and a rival at a level between takes one of those. Without a guard,
 * that shows only at the last follower, after every path to it has been tried. */
#ifndef KH_GRAPH_MATCH_JOIN_GUARDS_H
#define KH_GRAPH_MATCH_JOIN_GUARDS_H

#include "graph/match/join/order.h"

#define KH_MOST_GUARDS (KH_MAX_QUERY * (KH_MAX_QUERY - 1) / 2)

typedef struct kh_guard_writer {
    const kh_join_problem *problem;
    const kh_join_order *order;
    const kh_space *space;         /* the one that is walked */
    uint16_t latest[KH_MAX_QUERY]; /* the tally for each level's followers */
} kh_guard_writer;

/* How many tallies they add to a plan, at most. */
uint32_t kh_count_guards(const kh_join_problem *problem, const kh_join_order *order);

/* Adds a level's guards to so many tallies, and returns how many there are then. Call it for each
 * level in turn, with its choice. */
uint16_t kh_write_guards(kh_guard_writer *writer, uint32_t level, kh_choice choice,
                         kh_count_step *tallies, uint16_t count);

#endif
