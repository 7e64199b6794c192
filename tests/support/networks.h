/* Seeded graphs of the shapes, and with the weights, that searches for paths treat differently. */
#ifndef KINHOP_TESTS_NETWORKS_H
#define KINHOP_TESTS_NETWORKS_H

#include "support/samples.h"

/* At most one of `whole_weights` and `edges.weights` is set. */
typedef struct network {
    sample edges;
    int64_t *whole_weights;
    uint32_t start; /* a vertex that reaches many */
} network;

typedef enum terrain {
    RANDOM,
    HUBS, /* with repeats and loops */
    GRID,
    CHAIN,
    SHUFFLED_CHAIN,
    STAR,
    DENSE,
    TAIL_AND_CORE, /* a chain into a dense core, and another out of it */
    TERRAIN_COUNT
} terrain;

typedef enum weighting {
    NO_WEIGHTS,
    SMALL,
    ALL_ZERO,
    MOSTLY_ZERO,
    SPREAD,          /* over six powers of ten */
    SUMS_PAST_INT32, /* of weights that are not */
    PAST_INT32,
    NEAR_INT64, /* sums that a double would round */
    PAST_INT64,
    FRACTIONS,
    SINGLES,  /* exact as float32 */
    ABSORBED, /* most are lost in the rounding of the rest */
    EXTREMES, /* zeros, the least and the greatest floats, and infinity */
    /* In a directed graph the first three of these make no negative cycle. */
    NEGATIVE,
    NEGATIVE_HUGE,
    NEGATIVE_FRACTIONS,
    NEGATIVE_CYCLES,
    NEGATIVE_REAL_CYCLES,
    WEIGHTING_COUNT
} weighting;

/* Directed, and without weights. */
network make_network(backend *on, terrain kind, uint32_t vertex_count, uint64_t seed);

/* Replaces the weights. Some kinds also turn edges around. */
void weigh_network(backend *on, network *net, weighting kind, uint64_t seed);

/* Builds it on the back end, from arrays that are there. */
kinhop_graph *build_network(backend *on, const network *net);

#endif
