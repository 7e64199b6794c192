/* Proposes an order from the fans alone. Sizes are kept as their binary logarithms. */
#include "graph/match/join/order.h"

#include "graph/match/symmetry.h"

#include <math.h>
#include <string.h>

/* Real graphs close cycles far more often than random ones with their degrees, so the chance that
 * an edge is there is taken to this power. */
#define CLOSING_POWER 0.5F
/* How much of the pruning that a vertex brings nearer counts in its favour. */
#define PROSPECT_SHARE 0.5F
/* A vertex off the core prunes nothing, so unless it hardly multiplies the paths it should wait. */
#define FOREST_FACTOR 4.0F

enum {
    ROOTS_TRIED = 4
};

/* Piecewise linear, and the same in every C library. */
static float rough_log(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (float)bits / (1 << 23) - 127;
}

static float log_candidates(const kh_join_problem *problem, uint64_t vertex) {
    return rough_log((float)problem->space->roles[vertex].candidate_count);
}

/* The size of a vertex's set once it has a mapped neighbour with this fan too. */
static float narrow_size(const kh_join_problem *problem, uint64_t vertex, float size, float fan) {
    float all = log_candidates(problem, vertex), fans = fminf(rough_log(fan), all);
    return fminf(size, fans) + CLOSING_POWER * (fmaxf(size, fans) - all);
}

/* ---- The tail ---- */

static uint64_t piece_of(const kh_pattern *pattern, uint64_t within, uint64_t seed) {
    uint64_t piece = seed;
    for (uint64_t fresh = seed; fresh;) {
        fresh = kh_neighbours_of_roles(pattern, fresh) & within & ~piece;
        piece |= fresh;
    }
    return piece;
}

/* Whether the vertex's rivals in the tail are its twins and at most one more group of twins. */
static bool has_few_rivals(const kh_join_problem *problem, uint64_t tail, uint64_t vertex) {
    uint64_t others = problem->rivals[vertex] & tail & ~problem->twins[vertex];
    return !others || !(others & ~problem->twins[kh_lowest_bit(others)]);
}

static bool may_join_tail(const kh_join_problem *problem, uint64_t tail, uint32_t vertex) {
    uint64_t around = problem->pattern->neighbours[vertex];
    uint64_t walked = problem->all & ~tail & ~kh_bit(vertex);
    if (!walked || around & tail || (problem->pattern->induced && tail))
        return false;
    KH_FOR_EACH_BIT (member, (problem->rivals[vertex] & tail) | kh_bit(vertex))
        if (!has_few_rivals(problem, tail | kh_bit(vertex), member))
            return false;
    return kh_count_bits(around) < 2 ||
           !(around & ~piece_of(problem->pattern, walked, around & -around));
}

/* By how much a vertex and its twins multiply the paths, if they come last. */
static float tail_worth(const kh_join_problem *problem, uint64_t vertex) {
    float size = log_candidates(problem, vertex);
    KH_FOR_EACH_BIT (neighbour, problem->pattern->neighbours[vertex])
        size = narrow_size(problem, vertex, size, problem->reached_fans[neighbour][vertex]);
    return size > 0 ? size * (float)kh_count_bits(problem->twins[vertex]) : size;
}

static uint32_t least_of(const float *values, uint64_t among) {
    uint32_t best = kh_lowest_bit(among);
    KH_FOR_EACH_BIT (vertex, among)
        best = values[vertex] < values[best] ? vertex : best;
    return best;
}

static uint64_t choose_tail(const kh_join_problem *problem, const kh_order_bias *bias) {
    float ranks[KH_MAX_QUERY];
    KH_FOR_EACH_BIT (vertex, problem->all)
        ranks[vertex] = -tail_worth(problem, vertex) - bias->tailing[vertex];
    uint64_t tail = 0;
    for (uint64_t left = problem->all; left;) {
        uint32_t vertex = least_of(ranks, left);
        left ^= kh_bit(vertex);
        tail |= may_join_tail(problem, tail, vertex) ? kh_bit(vertex) : 0;
    }
    return tail;
}

/* ---- The levels ---- */

typedef struct greedy_walk {
    const kh_join_problem *problem;
    uint64_t mapped;
    uint64_t frontier;
    float sizes[KH_MAX_QUERY];
    float paths; /* that pass the forward checks */
} greedy_walk;

static float size_after(const greedy_walk *walk, uint64_t vertex, uint64_t neighbour) {
    const kh_join_problem *problem = walk->problem;
    float fan = walk->frontier & kh_bit(vertex) ? problem->reached_fans[vertex][neighbour]
                                                : problem->mean_fans[vertex][neighbour];
    return narrow_size(problem, neighbour, walk->sizes[neighbour], fan);
}

static float score_vertex(const greedy_walk *walk, uint64_t vertex) {
    const kh_join_problem *problem = walk->problem;
    float score = fmaxf(walk->sizes[vertex], 0);
    if (!(problem->core & kh_bit(vertex)))
        return score * FOREST_FACTOR;
    KH_FOR_EACH_BIT (neighbour, problem->pattern->neighbours[vertex] & walk->frontier) {
        float before = walk->sizes[neighbour], after = size_after(walk, vertex, neighbour);
        score += PROSPECT_SHARE * (after - before) +
                 (1 - PROSPECT_SHARE) * (fminf(after, 0) - fminf(before, 0));
    }
    return score;
}

/* Returns the paths that the level tries. */
static float map_vertex(greedy_walk *walk, uint32_t vertex) {
    uint64_t later = walk->problem->pattern->neighbours[vertex] & ~walk->mapped;
    float tried = walk->paths += fmaxf(walk->sizes[vertex], 0);
    KH_FOR_EACH_BIT (neighbour, later) {
        float after = size_after(walk, vertex, neighbour);
        walk->paths += fminf(after, 0) - fminf(walk->sizes[neighbour], 0);
        walk->sizes[neighbour] = after;
    }
    walk->paths = fmaxf(walk->paths, 0);
    walk->mapped |= kh_bit(vertex);
    walk->frontier = (walk->frontier | later) & ~walk->mapped;
    return tried;
}

/* Returns the paths that all levels try, not as a logarithm. */
static double order_from(const kh_join_problem *problem, const kh_order_bias *bias, uint64_t walked,
                         uint32_t vertex, uint8_t *vertices) {
    greedy_walk walk = {.problem = problem};
    KH_FOR_EACH_BIT (other, problem->all)
        walk.sizes[other] = log_candidates(problem, other);
    for (double total = 0;;) {
        *vertices++ = (uint8_t)vertex;
        float tried = fminf(map_vertex(&walk, vertex), 512);
        total += ldexp(1 + tried - floorf(tried), (int)tried);
        uint64_t left = walked & ~walk.mapped;
        if (!left)
            return total;
        uint64_t next = left & walk.frontier ? left & walk.frontier : left;
        /* Groups of leaves that took turns would use up the ids that each has spared for its own.
         */
        if (left & problem->twins[vertex] & ~problem->core)
            next = left & problem->twins[vertex];
        float scores[KH_MAX_QUERY];
        KH_FOR_EACH_BIT (other, next)
            scores[other] = score_vertex(&walk, other) + bias->delays[other];
        vertex = least_of(scores, next);
    }
}

/* Those with few candidates for their degree, in the core if there is one. */
static uint64_t likely_roots(const kh_join_problem *problem, uint64_t walked) {
    uint64_t among = walked & problem->core ? walked & problem->core : walked, roots = 0;
    float ranks[KH_MAX_QUERY];
    KH_FOR_EACH_BIT (vertex, among)
        ranks[vertex] = (float)problem->space->roles[vertex].candidate_count /
                        (float)(1 + kh_count_bits(problem->pattern->neighbours[vertex]));
    for (int i = 0; i < ROOTS_TRIED && roots != among; i++)
        roots |= kh_bit(least_of(ranks, among & ~roots));
    return roots;
}

void kh_propose_order(const kh_join_problem *problem, const kh_order_bias *bias,
                      kh_join_order *order) {
    order->tail = problem->counts ? choose_tail(problem, bias) : 0;
    uint64_t walked = problem->all & ~order->tail;
    order->level_count = kh_count_bits(walked);
    double least = INFINITY;
    KH_FOR_EACH_BIT (root,
                     bias->roots & walked ? bias->roots & walked : likely_roots(problem, walked)) {
        uint8_t vertices[KH_MAX_QUERY];
        double paths = order_from(problem, bias, walked, root, vertices);
        if (paths < least) {
            least = paths;
            memcpy(order->vertices, vertices, order->level_count);
        }
    }
    uint32_t place = order->level_count;
    KH_FOR_EACH_BIT (vertex, order->tail)
        order->vertices[place++] = (uint8_t)vertex;
}

/* The only symmetries that fix all the levels swap twins of the tail, which binomials allow for. */
void kh_constrain_order(const kh_join_problem *problem, kh_join_order *order) {
    kh_symmetries symmetries;
    kh_find_symmetries(problem->pattern, order->vertices, &symmetries, NULL);
    KH_FOR_EACH_BIT (vertex, problem->all)
        order->adjacent[vertex] = order->below[vertex] = order->distinct[vertex] = 0;
    uint8_t places[KH_MAX_QUERY];
    KH_FOR_EACH_BIT (place, problem->all)
        places[order->vertices[place]] = (uint8_t)place;
    uint64_t later = problem->all;
    for (uint32_t level = 0; level < order->level_count; level++) {
        uint32_t vertex = order->vertices[level];
        later ^= kh_bit(vertex);
        order->followers[level] = 0;
        KH_FOR_EACH_BIT (other, symmetries.orbits[vertex] & later)
            order->followers[level] |= kh_bit(places[other]);
        KH_FOR_EACH_BIT (other, problem->pattern->neighbours[vertex] & later)
            order->adjacent[other] |= kh_bit(level);
        KH_FOR_EACH_BIT (other, symmetries.orbits[vertex] & later)
            order->below[other] |= kh_bit(level) | order->below[vertex];
        KH_FOR_EACH_BIT (other, problem->rivals[vertex] & later)
            order->distinct[other] |= kh_bit(level);
    }
    KH_FOR_EACH_BIT (vertex, problem->all)
        order->distinct[vertex] &= ~(order->adjacent[vertex] | order->below[vertex]);
}
