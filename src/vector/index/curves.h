/* Recall against the beam: measuring it, and reading a beam or an estimate off it. */
#ifndef KH_VECTOR_INDEX_CURVES_H
#define KH_VECTOR_INDEX_CURVES_H

#include "vector/index/sample.h"

/* The point for so many queries, from the sums of their misses and of the squares of those. */
kh_curve_point kh_point_of_misses(uint32_t beam, double misses, double squares, double queries,
                                  uint32_t k);

/* Sets the curve's share of far queries. */
void kh_count_far(const uint8_t *outcomes, uint32_t queries, kh_curve *curve);

/* Of the k distances that were found for a query of the sample. A row as near as the last true one
 * is a hit. */
uint32_t kh_count_misses(const kh_query_sample *sample, uint32_t query, const double *distances,
                         uint32_t k);

/* Whether the sample allows a curve for that k. */
bool kh_can_measure(const kinhop_index *index, const kh_query_sample *sample, uint32_t k);

static const uint32_t kh_curve_ks[KH_CURVES] = {1, 10, KH_SAMPLE_NEIGHBOURS};

/* Measures `curves` by walks on the replica. */
kinhop_status kh_measure_curves(kinhop_context *context, kh_pool *scratch,
                                const kinhop_index *index, const kh_replica *replica,
                                const kh_query_sample *sample, kh_curve *curves);

/* Whether the index had enough rows to measure recall for that k. */
bool kh_has_curve(const kinhop_index *index, uint32_t k);

/* The beam that reached the greatest recall, for a search that wants more than any did. */
uint32_t kh_best_beam(const kinhop_index *index, uint32_t k);

double kh_estimate_recall(const kinhop_index *index, uint32_t k, uint32_t beam);

/* From 0, unless so many far ones show that the queries are unlike those that the curves hold for,
 * to 1 if all are. */
double kh_strangeness(const kinhop_index *index, uint32_t k, uint32_t far, uint32_t queries);

#endif
