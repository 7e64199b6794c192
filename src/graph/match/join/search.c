/* Chooses an order. No formula foresees what a real graph does to a large query, so the greedy
 * order is only where it starts: it nudges the greedy choices at random, surveys each new order,
 * and keeps the nudges that help, for as long as the walk that lies ahead is worth that. */
#include "graph/match/join/plans.h"
#include "graph/match/join/survey.h"
#include "graph/match/walk/cpu/crew.h"
#include "hash/mix.h"

#include <math.h>

/* A walk of a second gets so much planning, and others by the square root of their time: a long
 * one has more threads, or a GPU, to share it. On random queries of Yeast, several times as much
 * made the walks only a tenth shorter. */
#define PLANNING_SECONDS 10e-3
#define MOST_PLANNING_SECONDS 0.1
#define MOST_PLANNING_SHARE 0.25
#define SECONDS_BETWEEN_REPORTS 10e-3

/* What a proposal takes, and one step along an arc. */
#define PROPOSAL_SECONDS_A_VERTEX 0.3e-6
#define ARC_SECONDS 20e-9
/* Surveys are noisy, so an order must seem this much better to be worth a second look. */
#define CLEAR_GAIN 0.85
/* As a logarithm, enough to outweigh most differences of fans. */
#define NUDGE 8.0F

/* Rehearsals begin with about as long as it takes to write their plan, and grow slowly, since a new
 * order helps more often than more time. */
#define FIRST_REHEARSAL_SECONDS 20e-6
#define REHEARSAL_GROWTH 1.125

enum {
    FEW_SCOUTS = 32, /* good to a factor of about three, in some 50 us for 16 vertices */
    MORE_SCOUTS = 96,
    MOST_ORDERS = 1024,
    MOST_REPEATS = 24,       /* of orders that it has seen, in a row */
    SMALL_APPETITE = 1 << 17 /* takes a few milliseconds to meet, once matches flow */
};

typedef struct order_search {
    kinhop_context *context;
    const kh_join_problem *problem;
    kh_surveyor surveyor;
    uint64_t draws;
    double reported; /* what it had spent at the last report */

    kh_join_order *best;
    kh_order_bias bias; /* that gives it */
    kh_survey survey;

    /* Of all whole surveys: their scouts, and their matches weighted by those. */
    double scout_sum;
    double match_sum;
    uint64_t seen[MOST_ORDERS];
    uint32_t seen_count;
} order_search;

/* ---- Proposals ---- */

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

static void propose(order_search *search, uint32_t nudges, kh_order_bias *bias,
                    kh_join_order *order) {
    *bias = search->bias;
    for (; nudges > 0; nudges--)
        nudge(search, bias);
    kh_propose_order(search->problem, bias, order);
    search->surveyor.spent += PROPOSAL_SECONDS_A_VERTEX * search->problem->pattern->size;
}

/* ---- Time ---- */

static kh_survey survey(order_search *search, const kh_join_order *order, uint32_t scouts,
                        double enough) {
    kh_survey found = kh_survey_order(&search->surveyor, order, scouts, ++search->draws, enough);
    if (found.seconds > enough)
        return (kh_survey){INFINITY, 0};
    search->scout_sum += scouts;
    search->match_sum += scouts * found.matches;
    return found;
}

/* Every order has the same matches. A survey that saw fewer than the others did has missed as much
 * of the work, and would else win by its bad luck. */
static double believed_seconds(const order_search *search, kh_survey found) {
    double matches = search->match_sum / search->scout_sum;
    if (found.matches >= matches)
        return found.seconds;
    return found.matches > 0 ? found.seconds * matches / found.matches : INFINITY;
}

static double planning_seconds(double walk_seconds) {
    return fmin(PLANNING_SECONDS * sqrt(walk_seconds),
                fmin(MOST_PLANNING_SHARE * walk_seconds, MOST_PLANNING_SECONDS));
}

/* A walk that may stop at a limit is taken to meet its matches evenly. */
static double seconds_ahead(const order_search *search) {
    double seconds = search->survey.seconds, wanted = (double)search->problem->appetite;
    if (search->problem->appetite < UINT32_MAX && wanted < search->survey.matches)
        return seconds * wanted / search->survey.matches;
    return seconds;
}

static kinhop_status report(order_search *search) {
    if (search->surveyor.spent < search->reported + SECONDS_BETWEEN_REPORTS)
        return KINHOP_OK;
    search->reported = search->surveyor.spent;
    return kh_progress(search->context, 0, 0);
}

/* ---- The whole walk ---- */

/* Of many noisy surveys the least is a lucky one, so only a second, larger one is believed. */
static void try_order(order_search *search, const kh_order_bias *bias, kh_join_order *order) {
    kh_constrain_order(search->problem, order);
    double enough = 2 * believed_seconds(search, search->survey);
    kh_survey found = survey(search, order, FEW_SCOUTS, enough);
    if (believed_seconds(search, found) >= CLEAR_GAIN * believed_seconds(search, search->survey))
        return;
    found = survey(search, order, MORE_SCOUTS, enough);
    if (believed_seconds(search, found) >= believed_seconds(search, search->survey))
        return;
    search->survey = found;
    search->bias = *bias;
    search->bias.roots = kh_bit(order->vertices[0]);
    *search->best = *order;
}

/* A small query has few orders that differ much, however long its walk. */
static kinhop_status improve_order(order_search *search) {
    uint32_t size = search->problem->pattern->size, most = kh_min(size * size / 2, MOST_ORDERS);
    is_new(search, search->best);
    for (uint32_t repeats = 0; repeats < MOST_REPEATS && search->seen_count < most &&
                               search->surveyor.spent < planning_seconds(seconds_ahead(search));) {
        KH_TRY(report(search));
        kh_order_bias bias;
        kh_join_order order;
        propose(search, 1 + draw(search, 2) + repeats / 4, &bias, &order);
        repeats = is_new(search, &order) ? 0 : repeats + 1;
        if (repeats == 0)
            try_order(search, &bias, &order);
    }
    return KINHOP_OK;
}

/* ---- The first few matches ---- */

static kinhop_status rehearse(order_search *search, const kh_join_order *order, double seconds,
                              bool *ends) {
    const kh_join_problem *problem = search->problem;
    kh_pool pool = {0};
    kh_plan plan;
    kinhop_status status = kh_write_join_plan(search->context, &pool, problem, order, &plan);
    if (status == KINHOP_OK)
        status = kh_rehearse_plan(search->context, &pool, problem->space, &plan, seconds,
                                  problem->appetite, ends);
    kh_pool_release(&pool);
    search->surveyor.spent += FIRST_REHEARSAL_SECONDS + seconds;
    return status;
}

/* How soon a walk meets its first matches has little to do with how long all of it takes. Most
 * orders meet them at once, but a few are lost for ever in a corner that has none (Gomes, Selman
 * and Kautz, 1998). So it rehearses one order after another, until one `ends`. */
static kinhop_status find_quick_order(order_search *search, bool *ends) {
    kh_join_order order = *search->best;
    double most = search->surveyor.spent + planning_seconds(search->survey.seconds);
    for (double seconds = FIRST_REHEARSAL_SECONDS; search->surveyor.spent + seconds < most;) {
        KH_TRY(report(search));
        KH_TRY(rehearse(search, &order, seconds, ends));
        if (*ends) {
            *search->best = order;
            break;
        }
        kh_order_bias bias;
        propose(search, draw(search, 2 + draw(search, order.level_count)), &bias, &order);
        kh_constrain_order(search->problem, &order);
        seconds *= REHEARSAL_GROWTH;
    }
    return KINHOP_OK;
}

/* ---- Choosing ---- */

/* A walk of no more than the arcs cannot be much bettered, and needs no sample. */
static double seconds_of_short_walk(const kh_join_problem *problem, const kh_join_order *order) {
    uint32_t root = order->vertices[0], next = order->vertices[order->level_count - 1];
    double paths = problem->space->roles[root].candidate_count;
    if (next != root)
        paths *= order->adjacent[next] ? (double)problem->mean_fans[root][next]
                                       : problem->space->roles[next].candidate_count;
    return paths * ARC_SECONDS;
}

/* If all the scouts fail, it knows nothing of the later levels. So it sends as many as it can,
 * unless the earlier ones were too small to hide much. */
static void survey_first(order_search *search) {
    search->survey = survey(search, search->best, FEW_SCOUTS, INFINITY);
    if (search->survey.matches == 0 && search->survey.seconds > search->surveyor.spent)
        search->survey = survey(search, search->best, KH_MOST_SCOUTS, INFINITY);
}

kinhop_status kh_choose_order(kinhop_context *context, kh_pool *pool,
                              const kh_join_problem *problem, kh_join_order *order,
                              double *seconds) {
    order_search search = {.context = context, .problem = problem, .best = order};
    kh_propose_order(problem, &search.bias, order);
    kh_constrain_order(problem, order);
    if (order->level_count <= 2) {
        *seconds = seconds_of_short_walk(problem, order);
        return KINHOP_OK;
    }
    KH_TRY(kh_make_surveyor(context, pool, problem, &search.surveyor));
    search.bias.roots = kh_bit(order->vertices[0]);
    survey_first(&search);
    bool ends = false;
    if (problem->appetite <= SMALL_APPETITE)
        KH_TRY(find_quick_order(&search, &ends));
    if (!ends)
        KH_TRY(improve_order(&search));
    *seconds = ends ? 0 : seconds_ahead(&search);
    return KINHOP_OK;
}
