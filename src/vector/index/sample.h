/* Some queries with their true neighbours, by which codes are chosen and recall is measured. */
#ifndef KH_VECTOR_INDEX_SAMPLE_H
#define KH_VECTOR_INDEX_SAMPLE_H

#include "vector/index/index.h"

enum {
    KH_SAMPLE_NEIGHBOURS = 100
};

/* All is on the host. Any run of the queries is spread evenly over what they came from. */
typedef struct kh_query_sample {
    kh_matrix queries;
    uint32_t *selves; /* the row that each query is, and not its own neighbour; or NULL */
    uint32_t found;   /* neighbours for each query */
    uint32_t columns; /* of the arrays below */
    uint32_t *rows;
    double *distances;
} kh_query_sample;

/* Samples `queries` or, if that is NULL, the vectors that `roster` has not removed. It searches at
 * `location`, and so fails if a vector is unusable. */
kinhop_status kh_sample_neighbours(kinhop_context *context, kh_pool *scratch, kinhop_metric metric,
                                   const kh_matrix *vectors, const kh_roster *roster,
                                   const kh_matrix *queries, kinhop_location location,
                                   uint64_t gpu_bytes, kh_query_sample *sample);

/* Closes up a list of `count` neighbours over `self`, if that is among them. */
void kh_drop_self(uint32_t *rows, double *distances, uint32_t count, uint32_t self);

/* Picks the narrowest codes that keep the sample's neighbours in order. The centre is in `pool`. */
kinhop_status kh_fit_coding(kinhop_context *context, kh_pool *pool, kinhop_metric metric,
                            const kh_matrix *vectors, const kh_query_sample *sample,
                            kh_coding *coding);

#endif
