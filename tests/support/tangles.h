/* Seeded directed graphs of the shapes that methods for components treat differently. */
#ifndef KINHOP_TESTS_TANGLES_H
#define KINHOP_TESTS_TANGLES_H

#include "support/samples.h"

typedef enum tangle {
    NEAR_THRESHOLD, /* random, and about as sparse as a giant component allows */
    STREETS,        /* a grid of one-way streets, with a drawn share of two-way ones */
    LAYERS,         /* mid-sized components in a deep order */
    LONG_TAILS,     /* a giant, with long paths into it and out of it */
    BOW_TIE,        /* a giant between two acyclic parts, with arcs that pass it by */
    TWO_GIANTS,     /* one leads to the other by a single arc, the last of its row */
    REPEATS,        /* short arcs and loops, each many times over */
    ONE_PATH,
    PATH_OF_PAIRS, /* a chain of two-cycles */
    MANY_CYCLES,   /* disjoint */
    ONE_RING,
    SPOKES, /* a star, whose leaves lead to the hub, or from it, or both */
    TANGLE_COUNT
} tangle;

typedef enum numbering {
    IN_ORDER,
    REVERSED,
    SHUFFLED,
    NUMBERING_COUNT
} numbering;

sample make_tangle(backend *on, tangle kind, uint32_t vertex_count, uint64_t seed);

void renumber(backend *on, sample *edges, numbering order, uint64_t seed);

#endif
