/* The exact distance, defined so that every device gets the same bits.
 *
 * Coordinate i is added to the sums of lane i % 32, in float64, which no float32 can overflow. The
 * lanes are then added in halves: l and l + 16, then l and l + 8, and so on. Neighbours are ordered
 * by a key, which is the distance or, for l2, its square. */
#ifndef KH_VECTOR_DISTANCE_H
#define KH_VECTOR_DISTANCE_H

#include "vector/matrix.h"

#include <kinhop/vector.h>

#include <math.h>

#define KH_DISTANCE_LANES 32

typedef struct kh_distance_sums {
    double main;          /* of squared differences for l2, else of products */
    double query_squares; /* these two for cosine only */
    double row_squares;
} kh_distance_sums;

KH_SHARED void kh_add_coordinate(kh_distance_sums *sums, kinhop_metric metric, double query,
                                 double row) {
    if (metric == KINHOP_METRIC_L2) {
        sums->main = fma(query - row, query - row, sums->main);
        return;
    }
    sums->main += query * row; /* products of float32 are exact, so fusing changes nothing */
    if (metric == KINHOP_METRIC_COSINE) {
        sums->query_squares += query * query;
        sums->row_squares += row * row;
    }
}

KH_SHARED double kh_key_of_sums(kinhop_metric metric, kh_distance_sums sums) {
    if (metric == KINHOP_METRIC_COSINE)
        return fmin(fmax(1 - sums.main / sqrt(sums.query_squares * sums.row_squares), 0.0), 2.0);
    return metric == KINHOP_METRIC_L2 ? sums.main : 0 - sums.main;
}

KH_SHARED double kh_distance_of_key(kinhop_metric metric, double key) {
    return metric == KINHOP_METRIC_L2 ? sqrt(key) : key;
}

typedef struct kh_neighbour {
    double key;
    uint32_t row;
} kh_neighbour;

KH_SHARED bool kh_is_nearer(double key, uint32_t row, double other_key, uint32_t other_row) {
    return key < other_key || (key == other_key && row < other_row);
}

#endif
