/* Seeded problems for all pairs, ways to ask for every output, and checks of the answers against
 * the textbook's Floyd-Warshall in long doubles, which hold every int64. */
#ifndef KINHOP_TESTS_ALL_PAIRS_H
#define KINHOP_TESTS_ALL_PAIRS_H

#include "support/samples.h"

typedef enum weighing {
    HOPS,
    SMALL,    /* a quarter are zero, so there are cycles of no length */
    LARGE,    /* int32, but a few add up to more */
    VAST,     /* a float64 would round them */
    QUARTERS, /* floats that add without rounding, and some that are infinite */
    SEVENTHS, /* floats that round */
    WEIGHING_COUNT
} weighing;

typedef struct problem {
    kinhop_graph *graph;
    uint32_t count;
    bool real;
    long double tolerance;
    long double *expected; /* count by count */
} problem;

/* Where one call's outputs went, and what its callback saw. */
typedef struct answer {
    backend *on;
    kinhop_array matrix;
    kinhop_array streamed; /* on the host */
    kinhop_array summaries[4];
    kinhop_apsp_output output;
    kinhop_apsp_result result;
    uint64_t rows_seen;
    int batches;
} answer;

enum {
    MATRIX = 1,
    CALLBACK = 2,
    SUMMARIES = 4,
    EVERYTHING = 7
};

kinhop_apsp_options apsp_options(kinhop_apsp_method method);

long double *floyd_warshall(backend *on, const sample *edges, const long double *weights);

kinhop_graph *build_weighed(backend *on, const sample *edges, const long double *weights,
                            bool real);

/* Weights turn negative by the difference of their ends' heights, which leaves cycles as they are.
 */
problem pose_problem(backend *on, const sample *edges, weighing kind, bool negative, uint64_t seed);

/* Vertex i leads to i + 1. */
sample make_chain(backend *on, uint32_t edge_count);

kinhop_array make_output(backend *on, kinhop_type type, uint64_t rows, uint64_t columns,
                         uint64_t padding, kinhop_location location);

/* The seed picks each output's location and stride. */
answer *ask_for(backend *on, int wanted, kinhop_type type, uint64_t rows, uint64_t columns,
                uint64_t seed);

kinhop_status call_apsp(kinhop_context *context, const kinhop_graph *graph,
                        const kinhop_apsp_options *options, answer *got);

/* Also checks that the padding is untouched. */
long double *values_of(backend *on, const kinhop_array *array);

void assert_rows(backend *on, const kinhop_array *array, const long double *expected,
                 long double tolerance);

void assert_summary(const problem *posed, const long double *row, uint32_t source,
                    long double *const *summaries, uint64_t index);

void assert_answer(backend *on, const problem *posed, const uint32_t *sources, uint64_t rows,
                   long double cutoff, const answer *got);

void assert_same_bits(backend *on, const answer *got, const answer *other);

uint32_t *draw_sources(backend *on, uint32_t rows, uint32_t count, uint64_t *seed);

#endif
