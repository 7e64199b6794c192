#include "graph/match/join/problem.h"

#include "graph/match/walk/cpu/meet.h"
#include "hash/mix.h"

/* A role's row is worth a test if it keeps less than this of the ids below its limit. */
#define NARROW_SHARE 0.9

enum {
    FAN_DELEGATES = 8 /* a fan need only be right within a factor of two or so */
};

/* ---- Structure ---- */

static bool are_twins(const kh_pattern *pattern, uint64_t a, uint64_t b) {
    if (pattern->neighbours[a] != pattern->neighbours[b] ||
        pattern->labels[a] != pattern->labels[b] ||
        pattern->bond_of[a][a] != pattern->bond_of[b][b])
        return false;
    KH_FOR_EACH_BIT (neighbour, pattern->neighbours[a])
        if (pattern->bond_of[a][neighbour] != pattern->bond_of[b][neighbour])
            return false;
    return true;
}

static uint64_t find_core(const kh_pattern *pattern, uint64_t core) {
    for (uint64_t before = 0; core != before;) {
        before = core;
        KH_FOR_EACH_BIT (vertex, before)
            if (kh_count_bits(pattern->neighbours[vertex] & core) < 2)
                core ^= kh_bit(vertex);
    }
    return core;
}

/* One vertex that takes any label puts all in one class, but their rows still keep them apart. */
static bool may_compete(const kh_space *space, const kh_match_role *a, const kh_match_role *b) {
    if (a->class_index != b->class_index)
        return false;
    return !a->needs_row || !b->needs_row || a->row == b->row ||
           kh_count_common(kh_set_of_row(&space->ground, a->row),
                           kh_set_of_row(&space->ground, b->row),
                           (uint32_t)kh_min(a->limit, b->limit)) > 0;
}

static void find_rivals(kh_join_problem *problem, uint64_t vertex) {
    const kh_match_role *roles = problem->space->roles;
    problem->rivals[vertex] = 0;
    problem->twins[vertex] = kh_bit(vertex);
    KH_FOR_EACH_BIT (earlier, kh_bit(vertex) - 1) {
        if (!may_compete(problem->space, &roles[vertex], &roles[earlier]))
            continue;
        problem->rivals[vertex] |= kh_bit(earlier);
        problem->rivals[earlier] |= kh_bit(vertex);
        if (are_twins(problem->pattern, vertex, earlier)) {
            problem->twins[vertex] |= kh_bit(earlier);
            problem->twins[earlier] |= kh_bit(vertex);
        }
    }
}

/* ---- Fans ---- */

/* Stratum i of the candidates ends at the square of its share of the strata. */
uint32_t kh_pick_delegates(const kh_space *space, uint32_t vertex, uint32_t most, uint64_t seed,
                           kh_delegate *delegates) {
    const kh_match_role *role = &space->roles[vertex];
    kh_set row = kh_set_of_row(&space->ground, role->row);
    kh_set_reader reader = {0};
    uint32_t count = (uint32_t)kh_min(most, role->candidate_count), start = 0;
    for (uint32_t i = 0; i < count; i++) {
        double share = (double)(i + 1) / count;
        uint32_t end = i + 1 + (uint32_t)((role->candidate_count - count) * share * share);
        uint32_t position = start + kh_scale((uint32_t)kh_mix(seed + i + 1), end - start);
        bool dense = role->candidate_count == role->limit;
        delegates[i] =
            (kh_delegate){dense ? position : kh_read_id_at(&row, &reader, position), end - start};
        start = end;
    }
    return count;
}

static void set_fans(kh_join_problem *problem, uint64_t from, uint64_t to, double arcs,
                     double squares) {
    double mean = arcs / problem->space->roles[from].candidate_count;
    problem->mean_fans[from][to] = mean > 1 ? (float)mean : 1;
    problem->reached_fans[from][to] = squares > arcs ? (float)(squares / arcs) : 1;
}

/* A relation's own figures are for whole classes. Where a row narrows those, it takes a sample. */
static void measure_fans(kh_join_problem *problem, uint64_t from) {
    const kh_space *space = problem->space;
    kh_delegate delegates[FAN_DELEGATES];
    uint32_t count = 0;
    KH_FOR_EACH_BIT (to, problem->pattern->neighbours[from]) {
        const kh_relation *relation = kh_relation_between(space, from, to);
        if (!(problem->narrowed & (kh_bit(from) | kh_bit(to)))) {
            set_fans(problem, from, to, (double)relation->arc_count, relation->squares);
            continue;
        }
        if (count == 0)
            count = kh_pick_delegates(space, from, FAN_DELEGATES, 0, delegates);
        kh_set candidates = kh_set_of_row(&space->ground, space->roles[to].row);
        double arcs = 0, squares = 0;
        for (uint32_t i = 0; i < count; i++) {
            kh_set row = kh_set_of_row(&space->ground, relation->first_row + delegates[i].id);
            double size = kh_count_common(row, candidates, space->roles[to].limit);
            arcs += delegates[i].weight * size;
            squares += delegates[i].weight * size * size;
        }
        set_fans(problem, from, to, arcs, squares);
    }
}

void kh_pose_join(const kh_pattern *pattern, const kh_space *space, bool counts, uint64_t appetite,
                  kh_join_problem *problem) {
    problem->pattern = pattern;
    problem->space = space;
    problem->counts = counts;
    problem->appetite = appetite;
    problem->all = kh_bits_through(pattern->size - 1);
    problem->core = find_core(pattern, problem->all);
    problem->bound_to_row = problem->narrowed = 0;
    KH_FOR_EACH_BIT (vertex, problem->all) {
        const kh_match_role *role = &space->roles[vertex];
        if (role->needs_row || !pattern->neighbours[vertex])
            problem->bound_to_row |= kh_bit(vertex);
        if (role->candidate_count < NARROW_SHARE * role->limit)
            problem->narrowed |= kh_bit(vertex);
        find_rivals(problem, vertex);
    }
    problem->narrowed |= problem->bound_to_row;
    KH_FOR_EACH_BIT (vertex, problem->all)
        measure_fans(problem, vertex);
}
