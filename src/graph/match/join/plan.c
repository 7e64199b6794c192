/* Turns an order into a plan. Each set that the walk will need is a want. Level by level, a want is
 * cut down by the rows that have become known, so that it fails as early as it can and the work is
 * done outside the inner loops. Wants that have come the same way share their cuts. */
#include "graph/match/join/guards.h"
#include "graph/match/join/plans.h"

#include <string.h>

typedef struct set_want {
    /* One vertex; or one from each of two groups of the tail, for the ids that they share. */
    uint64_t vertices;
    uint32_t users; /* how many different ids it must supply */
    uint32_t ready; /* in the tail: the level at which it is counted */
    uint64_t below;
    uint64_t distinct;
    uint32_t limit;

    kh_set_name set; /* so far */
    /* What that has not yet been tested against: the rows of these vertices' roles, and those at
     * these levels, to which it must not be adjacent. */
    uint64_t untested_roles;
    uint64_t untested_levels;
    uint16_t tally; /* the latest */
} set_want;

/* One factor's wants. */
typedef struct tail_wants {
    set_want wants[3];
    uint32_t count;
    uint32_t level; /* of their last tally */
} tail_wants;

typedef struct plan_writer {
    const kh_join_problem *problem;
    const kh_join_order *order;
    set_want walked[KH_MAX_QUERY]; /* by level */
    tail_wants tails[KH_MAX_QUERY];
    uint32_t tail_count;
    kh_guard_writer guards;

    kh_match_level *levels;
    kh_choice *cuts;
    kh_count_step *tallies;
    kh_factor *factors;
    kh_set_name *tests;
    uint16_t cut_count, tally_count, factor_count, test_count;
} plan_writer;

/* ---- Wants ---- */

static uint32_t highest_level(uint64_t levels) {
    return 63 - __builtin_clzll(levels | 1);
}

/* A vertex of the tail has all its edges checked, so its role's row would tell nothing new. */
static set_want want_of_vertex(const plan_writer *writer, uint32_t vertex) {
    const kh_join_problem *problem = writer->problem;
    const kh_join_order *order = writer->order;
    bool in_tail = order->tail & kh_bit(vertex);
    uint64_t role = (in_tail ? problem->bound_to_row : problem->narrowed) & kh_bit(vertex);
    return (set_want){.vertices = kh_bit(vertex),
                      .users = in_tail ? kh_count_bits(problem->twins[vertex] & order->tail) : 1,
                      .ready = problem->pattern->induced
                                   ? order->level_count - 1
                                   : highest_level(order->adjacent[vertex] | order->below[vertex]),
                      .below = order->below[vertex],
                      .distinct = order->distinct[vertex],
                      .limit = in_tail && !role ? UINT32_MAX : problem->space->roles[vertex].limit,
                      .untested_roles = role};
}

static set_want want_of_both(const set_want *a, const set_want *b) {
    return (set_want){.vertices = a->vertices | b->vertices,
                      .ready = (uint32_t)kh_max(a->ready, b->ready),
                      .below = a->below | b->below,
                      .distinct = a->distinct & b->distinct,
                      .limit = (uint32_t)kh_min(a->limit, b->limit),
                      .untested_roles = a->untested_roles | b->untested_roles};
}

static void list_wants(plan_writer *writer) {
    const kh_join_problem *problem = writer->problem;
    for (uint32_t level = 0; level < writer->order->level_count; level++)
        writer->walked[level] = want_of_vertex(writer, writer->order->vertices[level]);
    for (uint64_t left = writer->order->tail; left;) {
        uint32_t vertex = kh_lowest_bit(left);
        uint64_t others = left & problem->rivals[vertex] & ~problem->twins[vertex];
        left &= ~(others | problem->twins[vertex]);
        tail_wants *tail = &writer->tails[writer->tail_count++];
        *tail = (tail_wants){.wants = {want_of_vertex(writer, vertex)}, .count = others ? 3 : 1};
        if (others) {
            tail->wants[1] = want_of_vertex(writer, kh_lowest_bit(others));
            tail->wants[2] = want_of_both(&tail->wants[0], &tail->wants[1]);
        }
        for (const set_want *want = tail->wants; want < tail->wants + tail->count; want++)
            tail->level = highest_level(kh_bit(tail->level) | kh_bit(want->ready) | want->distinct);
    }
}

/* ---- Choices ---- */

static bool same_set(kh_set_name a, kh_set_name b) {
    return a.index == b.index && a.kind == b.kind && a.level == b.level && a.outside == b.outside;
}

static kh_set_name role_row(const plan_writer *writer, uint64_t vertex) {
    return (kh_set_name){writer->problem->space->roles[vertex].row, KH_FIXED_ROW, 0, false};
}

static kh_set_name image_row(const plan_writer *writer, uint64_t level, uint64_t vertex) {
    const kh_relation *relation =
        kh_relation_between(writer->problem->space, writer->order->vertices[level], vertex);
    return (kh_set_name){relation->first_row, KH_IMAGE_ROW, (uint8_t)level, false};
}

/* The row of one of the want's roles, which then needs no test. */
static kh_set_name use_role_row(const plan_writer *writer, set_want *want) {
    uint32_t vertex = kh_lowest_bit(want->untested_roles ? want->untested_roles : want->vertices);
    want->untested_roles &= ~kh_bit(vertex);
    return role_row(writer, vertex);
}

/* The rows that a level adds to a want, after the first has become its set if it had none. */
typedef struct level_rows {
    kh_set_name names[2];
} level_rows;

static level_rows meet_level(const plan_writer *writer, set_want *want, uint32_t level) {
    const kh_pattern *pattern = writer->problem->pattern;
    uint64_t adjacent = want->vertices & pattern->neighbours[writer->order->vertices[level]];
    level_rows rows = {0};
    uint32_t count = 0;
    KH_FOR_EACH_BIT (vertex, adjacent) {
        kh_set_name row = image_row(writer, level, vertex);
        if (want->set.kind == KH_NO_SET)
            want->set = row;
        else if (!same_set(row, want->set) && !same_set(row, rows.names[0]))
            rows.names[count++] = row;
    }
    if (pattern->induced && !adjacent)
        want->untested_levels |= kh_bit(level);
    return rows;
}

/* All that is known of a want. Its tests come in the order of their levels. */
static kh_choice write_choice(plan_writer *writer, set_want *want, level_rows rows) {
    kh_choice choice = {.set = want->set.kind != KH_NO_SET ? want->set : use_role_row(writer, want),
                        .other = rows.names[0],
                        .below = want->below,
                        .distinct = want->distinct,
                        .limit = want->limit,
                        .first_test = writer->test_count,
                        .least = (uint8_t)want->users};
    KH_FOR_EACH_BIT (vertex, want->untested_roles)
        writer->tests[writer->test_count++] = role_row(writer, vertex);
    KH_FOR_EACH_BIT (level, want->untested_levels) {
        writer->tests[writer->test_count] = image_row(writer, level, kh_lowest_bit(want->vertices));
        writer->tests[writer->test_count++].outside = true;
    }
    if (rows.names[1].kind != KH_NO_SET)
        writer->tests[writer->test_count++] = rows.names[1];
    want->untested_roles = want->untested_levels = 0;
    choice.test_count = (uint8_t)(writer->test_count - choice.first_test);
    return choice;
}

/* ---- Cuts ---- */

static bool same_operands(const plan_writer *writer, const kh_choice *a, const kh_choice *b) {
    if (!same_set(a->set, b->set) || !same_set(a->other, b->other) ||
        a->test_count != b->test_count)
        return false;
    for (uint32_t i = 0; i < a->test_count; i++)
        if (!same_set(writer->tests[a->first_test + i], writer->tests[b->first_test + i]))
            return false;
    return true;
}

/* A shared cut keeps what any of its users may take, and needs an id for each of them. */
static uint32_t place_cut(plan_writer *writer, uint32_t level, const kh_choice *cut) {
    for (uint32_t index = writer->levels[level].first_cut; index < writer->cut_count; index++) {
        kh_choice *known = &writer->cuts[index];
        if (!same_operands(writer, known, cut))
            continue;
        known->below &= cut->below;
        known->limit = (uint32_t)kh_max(known->limit, cut->limit);
        known->least += cut->least;
        writer->test_count = cut->first_test;
        return index;
    }
    writer->cuts[writer->cut_count] = *cut;
    return writer->cut_count++;
}

/* Non-edges alone prune too little to be worth a cut, unless that keeps their tests out of the last
 * level: `hoists`. */
static void cut_want(plan_writer *writer, set_want *want, uint32_t level, bool hoists) {
    level_rows rows = meet_level(writer, want, level);
    if (rows.names[0].kind == KH_NO_SET) {
        if (!hoists || !want->untested_levels || want->set.kind == KH_NO_SET)
            return;
        rows.names[0] = use_role_row(writer, want);
    }
    kh_choice cut = write_choice(writer, want, rows);
    cut.below &= kh_bits_through(level);
    cut.distinct = 0;
    want->set = (kh_set_name){place_cut(writer, level, &cut), KH_CUT_SET, 0, false};
}

/* ---- The tail ---- */

static void count_want(plan_writer *writer, set_want *want, uint32_t level) {
    kh_count_step tally;
    if (level < want->ready) {
        cut_want(writer, want, level, true);
        return;
    }
    if (level == want->ready)
        tally = (kh_count_step){write_choice(writer, want, meet_level(writer, want, level)),
                                KH_NO_PREVIOUS, false};
    else if (want->distinct & kh_bit(level))
        tally = (kh_count_step){writer->tallies[want->tally].choice, want->tally, false};
    else
        return;
    want->tally = writer->tally_count++;
    writer->tallies[want->tally] = tally;
}

static void count_tail(plan_writer *writer, tail_wants *tail, uint32_t level) {
    const set_want *wants = tail->wants;
    for (uint32_t i = 0; i < tail->count; i++)
        count_want(writer, &tail->wants[i], level);
    if (level == tail->level)
        writer->factors[writer->factor_count++] =
            (kh_factor){.sizes = {wants[0].tally, wants[1].tally},
                        .shared = wants[2].tally,
                        .twins = {(uint8_t)wants[0].users, (uint8_t)wants[1].users}};
}

/* ---- Levels ---- */

static void begin_level(plan_writer *writer, uint32_t level) {
    writer->levels[level] = (kh_match_level){.first_cut = writer->cut_count,
                                             .first_tally = writer->tally_count,
                                             .first_factor = writer->factor_count};
}

static void write_level(plan_writer *writer, uint32_t level) {
    uint32_t level_count = writer->order->level_count;
    begin_level(writer, level);
    writer->levels[level].vertex = writer->order->vertices[level];
    writer->levels[level].spared = (uint8_t)kh_count_bits(writer->order->followers[level]);
    writer->levels[level].choice = write_choice(writer, &writer->walked[level], (level_rows){0});
    writer->tally_count = kh_write_guards(&writer->guards, level, writer->levels[level].choice,
                                          writer->tallies, writer->tally_count);
    for (uint32_t later = level + 1; later < level_count; later++)
        cut_want(writer, &writer->walked[later], level,
                 later + 1 == level_count && later > level + 1);
    for (uint32_t index = 0; index < writer->tail_count; index++)
        count_tail(writer, &writer->tails[index], level);
}

/* A want has at most one cut or tally for each level that it meets, and beside its roles' two at
 * most one test. The tail has at most three wants for two vertices, which meet what those do. */
static kinhop_status allocate_parts(kinhop_context *context, kh_pool *pool, plan_writer *writer) {
    const kh_join_order *order = writer->order;
    const kh_pattern *pattern = writer->problem->pattern;
    uint32_t meetings = 0, tallies = kh_count_guards(writer->problem, order);
    for (uint32_t vertex = 0; vertex < pattern->size; vertex++) {
        uint32_t copies = order->tail & kh_bit(vertex) ? 2 : 1;
        meetings += copies * (pattern->induced ? order->level_count
                                               : kh_count_bits(order->adjacent[vertex]));
        tallies += 2 * (copies - 1) * (1 + kh_count_bits(order->distinct[vertex]));
    }
    writer->levels = KH_NEW(context, pool, kh_match_level, order->level_count + 1);
    writer->cuts = KH_NEW(context, pool, kh_choice, meetings);
    writer->tallies = KH_NEW(context, pool, kh_count_step, tallies);
    writer->factors = KH_NEW(context, pool, kh_factor, writer->tail_count);
    writer->tests = KH_NEW(context, pool, kh_set_name, meetings + 2 * pattern->size);
    return writer->levels && writer->cuts && writer->tallies && writer->factors && writer->tests
               ? KINHOP_OK
               : context->status;
}

kinhop_status kh_write_join_plan(kinhop_context *context, kh_pool *pool,
                                 const kh_join_problem *problem, const kh_join_order *order,
                                 kh_plan *plan) {
    plan_writer writer = {
        .problem = problem, .order = order, .guards = {problem, order, problem->space, {0}}};
    list_wants(&writer);
    KH_TRY(allocate_parts(context, pool, &writer));
    for (uint32_t level = 0; level < order->level_count; level++)
        write_level(&writer, level);
    begin_level(&writer, order->level_count);
    *plan = (kh_plan){.level_count = order->level_count,
                      .levels = writer.levels,
                      .cuts = writer.cuts,
                      .tallies = writer.tallies,
                      .factors = writer.factors,
                      .tests = writer.tests,
                      .test_count = writer.test_count};
    return KINHOP_OK;
}
