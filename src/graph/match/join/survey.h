/* Estimates the time that an order would take, by walking a sample of its paths. */
#ifndef KH_GRAPH_MATCH_JOIN_SURVEY_H
#define KH_GRAPH_MATCH_JOIN_SURVEY_H

#include "graph/match/join/order.h"

#define KH_MOST_SCOUTS 256

typedef struct kh_surveyor {
    const kh_join_problem *problem;
    struct kh_scout *scouts; /* for two levels */
    uint64_t *bits;          /* for one set */
    uint32_t *words;
    double
        spent; /* the seconds that its surveys took: reckoned, so that no plan depends on a clock */
} kh_surveyor;

kinhop_status kh_make_surveyor(kinhop_context *context, kh_pool *pool,
                               const kh_join_problem *problem, kh_surveyor *surveyor);

typedef struct kh_survey {
    double seconds; /* on one thread */
    double matches; /* roughly: the tail is taken to have no rivals in later levels or in itself */
} kh_survey;

/* Follows up to so many paths. It gives up once the seconds pass `enough`. */
kh_survey kh_survey_order(kh_surveyor *surveyor, const kh_join_order *order, uint32_t scouts,
                          uint64_t seed, double enough);

#endif
