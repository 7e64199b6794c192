/* A survey goes level by level with a fixed number of scouts, each a path that stands for many.
 * Those with many children take the places of those with none, so unlike single random paths
 * (Knuth, 1975) it gets through queries in which nearly every path fails. */
#include "graph/match/join/survey.h"

#include "graph/match/walk/cpu/meet.h"
#include "graph/match/walk/rules.h"
#include "hash/mix.h"

#include <string.h>

/* What the CPU's walk takes, in seconds. The last level works in batches, so it pays more for each
 * loop and less for each image. */
typedef struct level_prices {
    double loop;
    double loop_step;
    double image;
    double step;
    double patch;
} level_prices;
static const level_prices INNER_PRICES = {15e-9, 0, 15e-9, 25e-9, 1.5e-9};
static const level_prices LAST_PRICES = {40e-9, 30e-9, 3e-9, 4e-9, 0.8e-9};

/* What a survey itself takes for a set that it reads, and for a patch of it. */
#define SET_SECONDS 20e-9
#define PATCH_SECONDS 3e-9

typedef struct kh_scout {
    double weight;
    double tail_ways; /* for those of the tail whose neighbours are mapped */
    uint32_t choices; /* at the next level */
    uint32_t path[KH_MAX_QUERY];
} kh_scout;

typedef struct survey_run {
    kh_surveyor *surveyor;
    const kh_join_problem *problem;
    const kh_join_order *order;
    uint32_t most_scouts;
    uint64_t seed;
    kh_scout *scouts;
    uint32_t scout_count;
    uint32_t last_patches; /* that the latest set's last intersection went through */
    double seconds;
} survey_run;

kinhop_status kh_make_surveyor(kinhop_context *context, kh_pool *pool,
                               const kh_join_problem *problem, kh_surveyor *surveyor) {
    uint64_t patches = 0;
    for (uint32_t index = 0; index < problem->space->class_count; index++)
        patches = kh_max(patches, problem->space->classes[index].size / KH_PATCH + 2);
    *surveyor = (kh_surveyor){problem, KH_NEW(context, pool, kh_scout, 2 * KH_MOST_SCOUTS),
                              KH_NEW(context, pool, uint64_t, patches),
                              KH_NEW(context, pool, uint32_t, patches), 0};
    return surveyor->scouts && surveyor->bits && surveyor->words ? KINHOP_OK : context->status;
}

/* ---- One scout's sets ---- */

static kh_set row_towards(const survey_run *run, const kh_scout *scout, uint64_t level,
                          uint64_t vertex) {
    const kh_space *space = run->problem->space;
    uint32_t rows = kh_relation_between(space, run->order->vertices[level], vertex)->first_row;
    return kh_set_of_row(&space->ground, rows + scout->path[level]);
}

static void narrow(survey_run *run, kh_meeting *meeting, kh_set test, bool outside) {
    run->last_patches = (uint32_t)kh_min(meeting->count, test.count);
    run->surveyor->spent += SET_SECONDS + PATCH_SECONDS * meeting->count;
    kh_narrow_meeting(meeting, &test, outside);
}

/* The vertex's set, given the scout's images at some levels. It lasts until the next. */
static kh_meeting set_of_vertex(survey_run *run, const kh_scout *scout, uint64_t levels,
                                uint64_t vertex) {
    const kh_match_role *role = &run->problem->space->roles[vertex];
    const kh_join_order *order = run->order;
    uint64_t adjacent = order->adjacent[vertex] & levels, later = adjacent & (adjacent - 1);
    uint32_t bound = role->limit;
    KH_FOR_EACH_BIT (level, order->below[vertex] & levels)
        bound = (uint32_t)kh_min(bound, scout->path[level]);

    kh_set candidates = kh_set_of_row(&run->problem->space->ground, role->row);
    kh_set first = adjacent ? row_towards(run, scout, kh_lowest_bit(adjacent), vertex) : candidates;
    kh_set second = later ? row_towards(run, scout, kh_lowest_bit(later), vertex) : candidates;
    kh_meeting meeting = {run->surveyor->bits, run->surveyor->words, 0, 0};
    kh_meet(first, second, bound, &meeting);
    run->last_patches = (uint32_t)kh_min(kh_min(first.count, second.count), bound / KH_PATCH + 1);
    run->surveyor->spent += 2 * SET_SECONDS + PATCH_SECONDS * run->last_patches;
    if (later && run->problem->narrowed & kh_bit(vertex))
        narrow(run, &meeting, candidates, false);
    uint64_t tested = later & (later - 1);
    KH_FOR_EACH_BIT (level, tested | (run->problem->pattern->induced ? levels & ~adjacent : 0))
        if (meeting.size > 0)
            narrow(run, &meeting, row_towards(run, scout, level, vertex), !(adjacent >> level & 1));
    return meeting;
}

/* ---- One level ---- */

static void send_roots(survey_run *run) {
    kh_delegate roots[KH_MOST_SCOUTS];
    run->scout_count = kh_pick_delegates(run->problem->space, run->order->vertices[0],
                                         run->most_scouts, run->seed, roots);
    for (uint32_t i = 0; i < run->scout_count; i++) {
        run->scouts[i].weight = roots[i].weight;
        run->scouts[i].tail_ways = 1;
        run->scouts[i].path[0] = roots[i].id;
    }
}

static bool is_taken(const survey_run *run, const kh_scout *scout, uint32_t level, uint32_t id) {
    KH_FOR_EACH_BIT (earlier, run->order->distinct[run->order->vertices[level]])
        if (scout->path[earlier] == id)
            return true;
    return false;
}

/* Lays the scouts' children end to end, each as long as it weighs but at most a stride, and takes
 * one at every stride. */
static void send_children(survey_run *run, uint32_t level) {
    uint32_t vertex = run->order->vertices[level], count = 0;
    kh_scout *parents = run->scouts, *first = run->surveyor->scouts;
    kh_scout *children = parents == first ? first + KH_MOST_SCOUTS : first;
    double stride = 0;
    for (kh_scout *parent = parents; parent < parents + run->scout_count; parent++) {
        parent->choices = set_of_vertex(run, parent, kh_bit(level) - 1, vertex).size;
        stride += parent->weight * parent->choices / run->most_scouts;
    }
    double next = stride * (double)(uint32_t)kh_mix(run->seed + level) / 0x1p32;
    for (kh_scout *parent = parents; parent < parents + run->scout_count; parent++) {
        double length = parent->weight < stride ? parent->weight : stride;
        double end = length * parent->choices;
        kh_set set = {0};
        kh_set_reader reader = {0};
        while (next < end && count < run->most_scouts) {
            if (!set.bits) {
                kh_meeting meeting = set_of_vertex(run, parent, kh_bit(level) - 1, vertex);
                set = kh_set_of_meeting(&meeting);
            }
            uint32_t position = (uint32_t)kh_min((uint64_t)(next / length), parent->choices - 1);
            uint32_t id = kh_read_id_at(&set, &reader, position);
            next += stride;
            if (is_taken(run, parent, level, id))
                continue;
            kh_scout *child = memcpy(&children[count++], parent,
                                     offsetof(kh_scout, path) + level * sizeof(uint32_t));
            child->weight = parent->weight * stride / length;
            child->path[level] = id;
        }
        next = next > end ? next - end : 0;
    }
    run->scouts = children;
    run->scout_count = count;
}

/* The levels at which a vertex's set is cut or counted. */
static uint64_t reads_of_vertex(const survey_run *run, uint64_t vertex) {
    const kh_join_order *order = run->order;
    if (!(order->tail & kh_bit(vertex)))
        return order->adjacent[vertex];
    uint64_t reads = order->adjacent[vertex] | order->below[vertex];
    return run->problem->pattern->induced ? reads | kh_bit(order->level_count - 1)
                                          : kh_max(reads, 1);
}

/* Whether one of the `checked` has the vertex's set so far, and so would share its cut. */
static bool shares_cut(const survey_run *run, uint64_t checked, uint64_t levels, uint32_t vertex) {
    const kh_match_role *roles = run->problem->space->roles;
    KH_FOR_EACH_BIT (other, checked & run->problem->rivals[vertex])
        if (roles[other].row == roles[vertex].row &&
            !((run->order->adjacent[other] ^ run->order->adjacent[vertex]) & levels))
            return true;
    return false;
}

typedef struct level_checks {
    uint64_t checked; /* the later vertices that cost the level a step: a first row costs none */
    uint64_t counted; /* those of them that it tallies, one from each group of twins */
} level_checks;

static level_checks checks_at(const survey_run *run, uint32_t level) {
    level_checks checks = {0};
    for (uint32_t place = level + 1; place < run->problem->pattern->size; place++) {
        uint32_t vertex = run->order->vertices[place];
        uint64_t reads = reads_of_vertex(run, vertex);
        if (place >= run->order->level_count && reads >> level == 1)
            checks.counted |= checks.counted & run->problem->twins[vertex] ? 0 : kh_bit(vertex);
        else if (reads >> level & 1 && reads & (kh_bit(level) - 1) &&
                 !shares_cut(run, checks.checked, kh_bits_through(level), vertex))
            checks.checked |= kh_bit(vertex);
    }
    checks.checked |= checks.counted;
    return checks;
}

static double tail_ways(const survey_run *run, const kh_scout *scout, uint32_t level,
                        uint64_t vertex, const kh_meeting *meeting) {
    kh_set set = kh_set_of_meeting(meeting);
    uint32_t size = meeting->size;
    KH_FOR_EACH_BIT (earlier, run->order->distinct[vertex] & kh_bits_through(level))
        size -= kh_set_holds(&set, scout->path[earlier]);
    return (double)kh_binomial(size, kh_count_bits(run->problem->twins[vertex] & run->order->tail));
}

/* Whether the scout passes the level's forward checks, for which it pays. */
static bool check_scout(survey_run *run, kh_scout *scout, uint32_t level, level_checks checks,
                        const level_prices *prices) {
    KH_FOR_EACH_BIT (vertex, checks.checked) {
        kh_meeting meeting = set_of_vertex(run, scout, kh_bits_through(level), vertex);
        bool whole_row = kh_count_bits(run->order->adjacent[vertex]) == 1 &&
                         !run->order->below[vertex] && !run->problem->pattern->induced;
        run->seconds +=
            scout->weight * (prices->step + (whole_row ? 0 : prices->patch * run->last_patches));
        if (checks.counted & kh_bit(vertex))
            scout->tail_ways *= tail_ways(run, scout, level, vertex, &meeting);
        if (meeting.size == 0 || scout->tail_ways == 0)
            return false;
    }
    return true;
}

static double total_weight(const survey_run *run) {
    double total = 0;
    for (uint32_t i = 0; i < run->scout_count; i++)
        total += run->scouts[i].weight;
    return total;
}

static void survey_level(survey_run *run, uint32_t level) {
    const kh_join_order *order = run->order;
    const level_prices *prices = level + 1 < order->level_count ? &INNER_PRICES : &LAST_PRICES;
    level_checks checks = checks_at(run, level);
    uint32_t rivals = kh_count_bits(run->problem->rivals[order->vertices[level]] & order->tail);
    run->seconds += total_weight(run) *
                    (prices->loop + prices->loop_step * (kh_count_bits(checks.checked) + rivals));
    if (level == 0)
        send_roots(run);
    else
        send_children(run, level);
    run->seconds += total_weight(run) * (prices->image + prices->step * rivals);

    uint32_t kept = 0;
    for (uint32_t i = 0; i < run->scout_count; i++)
        if (check_scout(run, &run->scouts[i], level, checks, prices))
            memmove(&run->scouts[kept++], &run->scouts[i],
                    offsetof(kh_scout, path) + (level + 1) * sizeof(uint32_t));
    run->scout_count = kept;
}

kh_survey kh_survey_order(kh_surveyor *surveyor, const kh_join_order *order, uint32_t scouts,
                          uint64_t seed, double enough) {
    survey_run run = {
        surveyor, surveyor->problem, order, scouts, kh_mix(seed), surveyor->scouts, 0, 0, 0};
    for (uint32_t level = 0; level < order->level_count && run.seconds <= enough; level++)
        survey_level(&run, level);
    kh_survey survey = {run.seconds, 0};
    for (uint32_t i = 0; i < run.scout_count; i++)
        survey.matches += run.scouts[i].weight * run.scouts[i].tail_ways;
    return survey;
}
