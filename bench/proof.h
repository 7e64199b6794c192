/* Checks distances by their definition, sharing no code with the library.
 *
 * If the source has 0 and no arc can be relaxed, no distance is too great. If every other vertex
 * that is reached has a tight arc into it, none is too small: weights are positive, so such arcs
 * lead back to the source. */
#ifndef BENCH_PROOF_H
#define BENCH_PROOF_H

#include "support.h"

#define NOT_REACHED INT64_MAX

/* Over the distances of those that are reached. */
typedef struct totals {
    uint64_t reached;
    uint64_t sum;
    int64_t greatest;
} totals;

/* Both give up unless every distance is right. Without `weighted`, each arc is as long as 1. */
totals prove_distances(const workload *graph, bool weighted, uint64_t source,
                       const int64_t *distances);
totals prove_matrix(const workload *graph, bool weighted, const int64_t *matrix);

#endif
