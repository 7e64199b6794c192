/* Chooses an order. No formula foresees what a real graph does to a large query, so the greedy
 * order is only where it starts: it nudges the greedy choices at random, surveys each new order,
 * and keeps the nudges that help, for as long as the walk that lies ahead is worth that. */
#include "graph/match/join/survey.h"
#include "hash/mix.h"

#include <math.h>

/* A walk of a second gets so much planning, and others by the square root of their time: a long
 * one has more threads, or a GPU, to share it. */
#define PLANNING_SECONDS 10e-3
#define MOST_PLANNING_SECONDS 0.1
#define PROPOSAL_SECONDS_A_VERTEX 0.3e-6
/* Surveys are noisy, so an order must seem this much better to be worth a second look. */
#define CLEAR_GAIN 0.85
/* As a logarithm, enough to outweigh most differences of fans. */
#define NUDGE 8.0F

enum {
    LEAST_SCOUTS = 24,
    MOST_ORDERS = 1024,
    MOST_REPEATS = 24 /* of orders that it has seen, in a row */
};

typedef struct order_search {
    const kh_join_problem *problem;
    kh_surveyor surveyor;
    uint64_t draws;
    kh_order_bias bias;
    kh_join_order *best;
    kh_survey survey;
    uint64_t seen[MOST_ORDERS];
    uint32_t seen_count;
} order_search;

static uint32_t draw(order_search *search, uint32_t count) {
    return kh_scale((uint32_t)kh_mix(++search->draws), count);
}

/* Equal for orders that differ only by a symmetry. */
static uint64_t fingerprint(const kh_join_problem *problem, const kh_join_order *order) {
    uint64_t marks[KH_MAX_QUERY], print = 0, earlier = 0;
    for (uint32_t place = 0; place < problem->pattern->size; place++) {
        uint32_t vertex = order->vertices[place];
        const kh_match_role *role = &problem->space->roles[vertex];
        marks[vertex] = kh_min(place, order->level_count) + 1;
        uint64_t own = kh_mix(kh_mix(marks[vertex] << 32 | role->row) + role->limit);
        KH_FOR_EACH_BIT (other, problem->pattern->neighbours[vertex] & earlier)
            own += kh_mix(marks[other] << 32 | problem->pattern->bond_of[other][vertex]);
        print += kh_mix(own);
        earlier |= kh_bit(vertex);
    }
    return print;
}

static bool is_new(order_search *search, const kh_join_order *order) {
    uint64_t print = fingerprint(search->problem, order);
    for (uint32_t i = 0; i < search->seen_count; i++)
        if (search->seen[i] == print)
            return false;
    search->seen[search->seen_count++] = print;
    return true;
}

static void nudge(order_search *search, kh_order_bias *bias) {
    const kh_join_order *best = search->best;
    uint32_t size = search->problem->pattern->size;
    uint32_t walked = best->vertices[draw(search, best->level_count)];
    float amount = NUDGE * (float)(1 + draw(search, 256)) / 256;
    switch (draw(search, search->problem->counts ? 6 : 4)) {
    case 0:
    case 1:
        bias->roots = kh_bit(walked);
        break;
    case 2:
        bias->delays[walked] += amount;
        break;
    case 3:
        bias->delays[walked] -= amount;
        break;
    case 4:
        bias->tailing[walked] += NUDGE + amount;
        break;
    default:
        bias->tailing[best->vertices[size - 1 - draw(search, size - best->level_count)]] -=
            NUDGE + amount;
    }
}

/* A walk that may stop at a limit is taken to meet its matches evenly. */
static double planning_seconds(const order_search *search) {
    double seconds = search->survey.seconds, wanted = (double)search->problem->appetite;
    if (search->problem->appetite < UINT64_MAX && wanted < search->survey.matches)
        seconds *= wanted / search->survey.matches;
    return fmin(PLANNING_SECONDS * sqrt(seconds), fmin(seconds / 4, MOST_PLANNING_SECONDS));
}

static kh_survey survey(order_search *search, const kh_join_order *order, uint32_t scouts,
                        double enough) {
    return kh_survey_order(&search->surveyor, order, scouts, ++search->draws, enough);
}

/* Of many noisy surveys the least is a lucky one, so only a second, larger one is believed. */
static void try_order(order_search *search, const kh_order_bias *bias, kh_join_order *order) {
    kh_constrain_order(search->problem, order);
    double enough = CLEAR_GAIN * search->survey.seconds;
    if (survey(search, order, LEAST_SCOUTS, enough).seconds > enough)
        return;
    kh_survey second = survey(search, order, 3 * LEAST_SCOUTS, search->survey.seconds);
    if (second.seconds >= search->survey.seconds)
        return;
    search->survey = second;
    search->bias = *bias;
    search->bias.roots = kh_bit(order->vertices[0]);
    *search->best = *order;
}

static void improve_order(order_search *search) {
    for (uint32_t repeats = 0; repeats < MOST_REPEATS && search->seen_count < MOST_ORDERS &&
                               search->surveyor.spent < planning_seconds(search);) {
        kh_order_bias bias = search->bias;
        kh_join_order order;
        for (uint32_t nudges = 1 + draw(search, 2) + repeats / 4; nudges > 0; nudges--)
            nudge(search, &bias);
        kh_propose_order(search->problem, &bias, &order);
        search->surveyor.spent += PROPOSAL_SECONDS_A_VERTEX * search->problem->pattern->size;
        repeats = is_new(search, &order) ? 0 : repeats + 1;
        if (repeats == 0)
            try_order(search, &bias, &order);
    }
}

/* A walk of no more than the arcs cannot be much bettered, and needs no sample. */
static double seconds_of_short_walk(const kh_join_problem *problem, const kh_join_order *order) {
    const double step_seconds = 20e-9;
    uint32_t root = order->vertices[0], next = order->vertices[order->level_count - 1];
    double paths = problem->space->roles[root].candidate_count;
    if (next != root)
        paths *= order->adjacent[next] ? (double)problem->mean_fans[root][next]
                                       : problem->space->roles[next].candidate_count;
    return paths * step_seconds;
}

kinhop_status kh_choose_order(kinhop_context *context, kh_pool *pool,
                              const kh_join_problem *problem, kh_join_order *order,
                              double *seconds) {
    order_search search = {.problem = problem, .best = order};
    kh_propose_order(problem, &search.bias, order);
    kh_constrain_order(problem, order);
    if (order->level_count <= 2) {
        *seconds = seconds_of_short_walk(problem, order);
        return KINHOP_OK;
    }
    KH_TRY(kh_make_surveyor(context, pool, problem, &search.surveyor));
    search.bias.roots = kh_bit(order->vertices[0]);
    search.survey = survey(&search, order, LEAST_SCOUTS, INFINITY);
    is_new(&search, order);
    improve_order(&search);
    *seconds = search.survey.seconds;
    return KINHOP_OK;
}
