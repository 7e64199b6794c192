/* How far a typical query is from its neighbours and from all rows, judged by a sample. */
#ifndef KH_VECTOR_LSH_SURVEY_H
#define KH_VECTOR_LSH_SURVEY_H

#include "vector/lsh/chances.h"

enum {
    KH_WIDEST_STEP = 6 * KH_STEPS_AN_OCTAVE, /* slots are from 1 to 64 units wide */
    KH_DISTANCE_STEPS = KH_RATIOS + KH_WIDEST_STEP
};

/* Distances are Euclidean, and under cosine between unit vectors. They are counted by the step of
 * their ratio to `unit`. */
typedef struct kh_distance_survey {
    double unit; /* for l2 a far neighbour's distance; for cosine the centred vectors' length */
    double neighbours[KH_DISTANCE_STEPS]; /* shares, which sum to 1 */
    double rows[KH_DISTANCE_STEPS];
} kh_distance_survey;

/* Also picks the centre. */
kinhop_status kh_survey_distances(kinhop_context *context, kh_pool *scratch,
                                  const kh_lsh_demand *demand, double *centre,
                                  kh_distance_survey *survey);

#endif
