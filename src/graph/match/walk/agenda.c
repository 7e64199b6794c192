#include "graph/match/walk/agenda.h"

#include <string.h>

static const kh_held_paths NO_PATHS = {NULL, NULL};

kh_held_paths kh_join_held_paths(kh_held_paths before, kh_held_paths after) {
    if (!before.first || !after.first)
        return before.first ? before : after;
    before.last->next = after.first;
    return (kh_held_paths){before.first, after.last};
}

static kinhop_status reserve(kinhop_context *context, kh_agenda *agenda, kh_stack_list *list,
                             uint32_t count) {
    if (count <= list->capacity)
        return KINHOP_OK;
    uint32_t capacity = (uint32_t)kh_max(count, 2 * (uint64_t)list->capacity);
    char *stacks =
        kh_reallocate(context, agenda->pool, list->stacks, capacity, kh_stack_bytes(agenda->plan));
    if (!stacks)
        return context->status;
    list->stacks = stacks;
    kh_held_paths *held = kh_reallocate(context, agenda->pool, list->held, capacity, sizeof *held);
    if (!held)
        return context->status;
    list->held = held;
    list->capacity = capacity;
    return KINHOP_OK;
}

/* Adds a stack, for which there is room, with the frames of `from` down to `depth`. */
static kh_stack *append(const kh_plan *plan, kh_stack_list *list, const kh_frame *from,
                        uint32_t depth, kh_held_paths held) {
    kh_stack *stack = kh_stack_at(plan, list->stacks, list->count);
    list->held[list->count++] = held;
    *stack = (kh_stack){.depth = depth};
    memcpy(stack->frames, from, (depth + 1) * sizeof *from);
    return stack;
}

kinhop_status kh_put_back(kinhop_context *context, kh_agenda *agenda, const kh_stack *stack,
                          kh_held_paths held) {
    if (!stack && agenda->waiting.count > 0) {
        kh_held_paths *next = &agenda->waiting.held[agenda->waiting.count - 1];
        *next = kh_join_held_paths(held, *next);
        return KINHOP_OK;
    }
    const kh_frame nothing = {0};
    KH_TRY(reserve(context, agenda, &agenda->waiting, agenda->waiting.count + 1));
    append(agenda->plan, &agenda->waiting, stack ? stack->frames : &nothing,
           stack ? stack->depth : 0, held);
    return KINHOP_OK;
}

kinhop_status kh_open_agenda(kinhop_context *context, kh_pool *pool, const kh_plan *plan,
                             kh_agenda *agenda) {
    uint32_t limit = plan->levels[0].choice.limit;
    const kh_frame roots = {.next = (uint32_t)kh_min(plan->levels[0].spared, limit), .end = limit};
    *agenda = (kh_agenda){.pool = pool, .plan = plan};
    KH_TRY(reserve(context, agenda, &agenda->waiting, 1));
    append(plan, &agenda->waiting, &roots, 0, NO_PATHS);
    return KINHOP_OK;
}

/* ---- Splitting ---- */

static uint32_t left_in(const kh_frame *frame) {
    return frame->end - frame->next;
}

static kh_stack *first_waiting(const kh_agenda *agenda) {
    return kh_stack_at(agenda->plan, agenda->waiting.stacks, agenda->waiting.count - 1);
}

/* Deals the first waiting stack's work from its depth up to `level`, and there only so many
 * positions. Its paths go with the first such task. */
static void deal_part(kh_agenda *agenda, uint32_t level, uint32_t positions) {
    kh_stack *whole = first_waiting(agenda);
    kh_held_paths *held = &agenda->waiting.held[agenda->waiting.count - 1];
    kh_stack *part = append(agenda->plan, &agenda->dealt, whole->frames, whole->depth, *held);
    *held = NO_PATHS;
    for (uint32_t above = 0; above < level; above++)
        part->frames[above].end = part->frames[above].next;
    whole->depth = level;
    whole->frames[level].next += positions;
    part->frames[level].end = whole->frames[level].next;
}

/* Ids fall with degree, so the first positions tend to be the heaviest and get the shortest parts.
 */
static void deal_level(kh_agenda *agenda, uint32_t level, uint32_t parts) {
    uint32_t spare = left_in(&first_waiting(agenda)->frames[level]) - parts, given = 0;
    for (uint32_t part = 1; part <= parts; part++) {
        double share = (double)part / parts;
        uint32_t due = (uint32_t)(spare * share * share);
        deal_part(agenda, level, 1 + due - given);
        given = due;
    }
}

/* The nearer the root, the larger a position's subtree: each level gets half of the parts that
 * those above it left. A level without any goes along with the first part above it. */
static void deal_stack(kh_agenda *agenda, uint32_t most_parts) {
    const kh_stack *stack = first_waiting(agenda);
    uint32_t parts[KH_MAX_QUERY], depth = stack->depth, unused = most_parts;
    for (uint32_t level = 0; level <= depth; level++) {
        uint32_t allowed = level == depth ? unused : unused - unused / 2;
        parts[level] = (uint32_t)kh_min(left_in(&stack->frames[level]), allowed);
        unused -= parts[level];
    }
    if (unused == most_parts)
        deal_part(agenda, 0, 0); /* nothing but paths */
    for (uint32_t level = depth + 1; level-- > 0;)
        deal_level(agenda, level, parts[level]);
    agenda->waiting.count--;
}

kinhop_status kh_deal_evenly(kinhop_context *context, kh_agenda *agenda, uint32_t wanted) {
    agenda->dealt.count = 0;
    KH_TRY(reserve(context, agenda, &agenda->dealt, wanted));
    uint32_t stacks = (uint32_t)kh_min(agenda->waiting.count, wanted);
    for (uint32_t i = 0; i < stacks; i++)
        deal_stack(agenda, wanted / stacks);
    return KINHOP_OK;
}

kinhop_status kh_deal_front(kinhop_context *context, kh_agenda *agenda, uint32_t wanted) {
    agenda->dealt.count = 0;
    KH_TRY(reserve(context, agenda, &agenda->dealt, wanted));
    while (agenda->waiting.count > 0 && agenda->dealt.count < wanted) {
        const kh_stack *stack = first_waiting(agenda);
        uint32_t level = stack->depth;
        while (level > 0 && left_in(&stack->frames[level]) == 0)
            level--;
        uint32_t step = level + 1 == agenda->plan->level_count ? KH_LEAST_PATHS : 1;
        deal_part(agenda, level, (uint32_t)kh_min(step, left_in(&stack->frames[level])));
        agenda->waiting.count -= level == 0 && left_in(&stack->frames[0]) == 0;
    }
    return KINHOP_OK;
}
