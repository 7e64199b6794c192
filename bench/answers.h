/* The arrays that a timed search reads and writes. Each is packed, with values of four bytes. */
#ifndef BENCH_ANSWERS_H
#define BENCH_ANSWERS_H

#include <kinhop/core.h>

/* A host array as it is, or a copy on the GPU, which `free_placed` frees. */
kinhop_array place(kinhop_array array, kinhop_location location);
void free_placed(kinhop_array array);

typedef struct answers {
    kinhop_array neighbours; /* uint32 */
    kinhop_array distances;  /* float32 */
} answers;

/* Beside the queries. They start out wrong, so that nothing left by an earlier search can pass. */
answers new_answers(kinhop_array queries, uint32_t k);
void free_answers(const answers *out);

/* Moves them to the host, if they are not there. */
void fetch_answers(answers *out);

#endif
