/* What is left of a walk, in order: stacks still to be walked, each behind the paths that were
 * found just before it and that must wait for their turn. */
#ifndef KH_GRAPH_MATCH_WALK_AGENDA_H
#define KH_GRAPH_MATCH_WALK_AGENDA_H

#include "graph/match/walk/rounds.h"

KH_BEGIN_C

typedef struct kh_path_bundle {
    struct kh_path_bundle *next;
    uint32_t count;
    uint32_t ids[];
} kh_path_bundle;

/* A list, which is empty if it has no `first`. */
typedef struct kh_held_paths {
    kh_path_bundle *first;
    kh_path_bundle *last;
} kh_held_paths;

kh_held_paths kh_join_held_paths(kh_held_paths before, kh_held_paths after);

typedef struct kh_stack_list {
    char *stacks;
    kh_held_paths *held; /* one a stack */
    uint32_t count;
    uint32_t capacity;
} kh_stack_list;

typedef struct kh_agenda {
    kh_pool *pool;
    const kh_plan *plan;
    kh_stack_list waiting; /* the first is last */
    kh_stack_list dealt;   /* a round's tasks */
} kh_agenda;

static inline kh_stack *kh_stack_at(const kh_plan *plan, char *stacks, uint32_t index) {
    return (kh_stack *)(stacks + index * kh_stack_bytes(plan));
}

/* It starts with the whole walk. */
kinhop_status kh_open_agenda(kinhop_context *context, kh_pool *pool, const kh_plan *plan,
                             kh_agenda *agenda);

/* Both move the first stacks to `dealt`, split into up to `wanted` tasks. The one shares all their
 * work out evenly. The other deals the smallest steps from the very front, so that the paths which
 * they find need not wait long. */
kinhop_status kh_deal_evenly(kinhop_context *context, kh_agenda *agenda, uint32_t wanted);
kinhop_status kh_deal_front(kinhop_context *context, kh_agenda *agenda, uint32_t wanted);

/* Puts a task first on the agenda. With NULL `stack` it has only paths, and they join those of the
 * next stack: tasks without work would else fill whole rounds, and keep the rest from being split.
 */
kinhop_status kh_put_back(kinhop_context *context, kh_agenda *agenda, const kh_stack *stack,
                          kh_held_paths held);

KH_END_C
#endif
