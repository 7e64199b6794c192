/* Checks ranks by the definition of PageRank, sharing no code with the library. */
#ifndef BENCH_RESIDUAL_H
#define BENCH_RESIDUAL_H

#include "support.h"

/* The L1 change that one more step would make, with dangling rank spread evenly. It is small only
 * for the true ranks, scaled to sum to 1, and NaN if any rank is. */
double pagerank_residual(const workload *graph, const double *ranks, double alpha);

#endif
