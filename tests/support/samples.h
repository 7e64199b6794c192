/* Seeded edge lists of the shapes that jobs treat differently. */
#ifndef KINHOP_TESTS_SAMPLES_H
#define KINHOP_TESTS_SAMPLES_H

#include "support/backend.h"
#include "support/random.h"

typedef enum shape {
    UNIFORM,
    SKEWED,   /* hubs, repeats and loops, and many vertices without edges */
    LOCAL,    /* short rows between near ids, as in a road network */
    IN_STAR,  /* every edge ends at one vertex */
    OUT_STAR, /* every edge starts at one */
    SHAPE_COUNT
} shape;

typedef struct sample {
    uint32_t vertex_count;
    uint64_t edge_count;
    bool directed;
    uint32_t *sources;
    uint32_t *targets;
    double *weights; /* or NULL; a quarter of them are zero */
} sample;

sample make_sample(backend *on, shape kind, uint32_t vertex_count, uint64_t edge_count,
                   uint64_t seed);
void add_weights(backend *on, sample *edges, uint64_t seed);

/* Builds it on the back end, from arrays that are there. */
kinhop_graph *build_sample(backend *on, const sample *edges);

/* An edge, with its place in the list. */
typedef struct listed_edge {
    uint32_t source;
    uint32_t target;
    uint64_t index;
} listed_edge;

/* The edges ordered by source, target and index; undirected ones with the smaller end first. */
listed_edge *sort_sample(backend *on, const sample *edges);

#endif
