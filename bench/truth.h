/* A workload that vectors.py wrote, and the check of a search against its true neighbours. The
 * check shares no code with the library. */
#ifndef BENCH_TRUTH_H
#define BENCH_TRUTH_H

#include <kinhop/vector.h>

/* The arrays are packed, on the host, and from `allocate`. */
typedef struct vector_workload {
    kinhop_metric metric; /* l2 or cosine */
    kinhop_array rows;
    kinhop_array queries;
    kinhop_array truth; /* each query's nearest rows, nearest first */
} vector_workload;

/* Takes no more than the first `most_queries` queries. */
vector_workload read_vector_workload(const char *folder, kinhop_metric metric,
                                     uint64_t most_queries);
void free_vector_workload(const vector_workload *input);

/* Gives up unless every query has k different neighbours, each as near as the true one in its
 * place, and with the right distance. */
void check_neighbours(const vector_workload *input, uint32_t k, const uint32_t *neighbours,
                      const float *distances);

/* The share of the true neighbours that were found, for the first queries; the arrays are packed
 * and on the host. Gives up unless each query's rows are different, nearest first, and come with
 * the right distances. */
double checked_recall(const vector_workload *input, const kinhop_array *neighbours,
                      const kinhop_array *distances);

#endif
