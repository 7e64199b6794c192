/* Recall against the beam: measuring it, and reading a beam or an estimate off it. */
#ifndef KH_VECTOR_INDEX_CURVES_H
#define KH_VECTOR_INDEX_CURVES_H

#include "vector/index/sample.h"

/* Measures `curves` by walks on the replica. */
kinhop_status kh_measure_curves(kinhop_context *context, kh_pool *scratch,
                                const kinhop_index *index, const kh_replica *replica,
                                const kh_query_sample *sample, kh_curve *curves);

/* The beam that reached the greatest recall, for a search that wants more than any did. */
uint32_t kh_best_beam(const kinhop_index *index, uint32_t k);

double kh_estimate_recall(const kinhop_index *index, uint32_t k, uint32_t beam);

/* From 0, unless so many far ones show that the queries are unlike those that the curves hold for,
 * to 1 if all are. */
double kh_strangeness(const kinhop_index *index, uint32_t k, uint32_t far, uint32_t queries);

#endif
