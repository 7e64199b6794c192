/* Shortest paths by serial Bellman-Ford, in numbers that cannot overflow unseen. It shares no code
 * with the library. */
#ifndef KINHOP_TESTS_TEXTBOOK_PATHS_H
#define KINHOP_TESTS_TEXTBOOK_PATHS_H

#include "support/networks.h"

/* A weight or a distance. The part that the graph does not use is zero. */
typedef struct amount {
    __int128 whole;
    double real;
} amount;

typedef struct question {
    const network *net;
    bool hops; /* kinhop_bfs, and else kinhop_sssp */
    const uint32_t *sources;
    uint32_t source_count;
    kinhop_path_options options;
} question;

typedef struct answer {
    bool real;
    bool negative;       /* some weight is */
    bool negative_cycle; /* if so, the rest means nothing */
    /* With negative weights, a distance that overflows may lead on to ones within the cutoff. */
    bool overflow_on_the_way;
    amount *distances;
    bool *reached; /* and within the cutoffs and the target's distance */
    uint32_t *parents;
    uint32_t reached_count;
    uint32_t farthest;
} answer;

answer textbook_paths(backend *on, const question *asked);

/* Whether an array of that type can hold the distance. */
bool distance_fits(amount distance, bool real, kinhop_type type);

/* The vertices are all different, a source reaches them, and the lightest edges from each to the
 * next add up to less than zero. */
void assert_negative_cycle(backend *on, const question *asked, const uint32_t *cycle,
                           uint32_t length);

#endif
