/* The sums of distance.h on the CPU. Every instruction set gives the same bits.
 *
 * Vectors of other types are widened to float32 first, which holds them exactly. */
#ifndef KH_VECTOR_DISTANCE_LOOPS_H
#define KH_VECTOR_DISTANCE_LOOPS_H

#include "core/cpu.h"
#include "vector/distance.h"

/* Returns the point's own values if they are float32, and else `room`, filled. */
typedef const float *kh_widen_loop(kh_point point, uint32_t dimensions, float *room);
kh_widen_loop kh_widen_avx2;

/* The `main` sum of two vectors under the metric. */
typedef double kh_sum_loop(kinhop_metric metric, const float *query, const float *row,
                           uint32_t dimensions);
kh_sum_loop kh_main_sum_avx2;

typedef struct kh_distance_loops {
    kh_widen_loop *widen;
    kh_sum_loop *main_sum;
} kh_distance_loops;

kh_distance_loops kh_pick_distance_loops(kh_instructions instructions);

/* A vector ready to be compared, with the sum of its squares. */
typedef struct kh_operand {
    const float *values;
    double squares;
} kh_operand;

static inline kh_operand kh_make_operand(const kh_distance_loops *loops, const kh_matrix *matrix,
                                         uint64_t row, float *room) {
    const float *values = loops->widen(kh_point_at(matrix, row), matrix->dimensions, room);
    return (kh_operand){values,
                        loops->main_sum(KINHOP_METRIC_IP, values, values, matrix->dimensions)};
}

static inline double kh_key_between(const kh_distance_loops *loops, kinhop_metric metric,
                                    kh_operand query, kh_operand row, uint32_t dimensions) {
    double sum = loops->main_sum(metric, query.values, row.values, dimensions);
    return kh_key_of_sums(metric, (kh_distance_sums){sum, query.squares, row.squares});
}

#endif
