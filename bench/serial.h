/* Components and forests by the textbook's serial methods, sharing no code with the library. Each
 * has only one right answer, so a result is checked by comparing it with these. */
#ifndef BENCH_SERIAL_H
#define BENCH_SERIAL_H

#include "support.h"

/* Each labels a vertex with the smallest of its component, by union-find and by Tarjan's method. */
void label_weakly(const workload *graph, uint32_t *labels);
void label_strongly(const workload *graph, uint32_t *labels);

/* Kruskal's method, for a symmetric graph. It writes the edges in order of weight and then of ends,
 * and returns how many there are. */
uint64_t span_lightly(const workload *graph, uint32_t *sources, uint32_t *targets,
                      int64_t *weights);

#endif
