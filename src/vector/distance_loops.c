/* The portable sums, which follow distance.h to the letter, and the choice of loops. */
#include "vector/distance_loops.h"

static const float *widen(kh_point point, uint32_t dimensions, float *restrict room) {
    if (point.type == KINHOP_FLOAT32)
        return point.values;
    for (uint32_t i = 0; i < dimensions; i++)
        room[i] = kh_coordinate(point, i);
    return room;
}

static double main_sum(kinhop_metric metric, const float *query, const float *row,
                       uint32_t dimensions) {
    double lanes[KH_DISTANCE_LANES] = {0};
    kinhop_metric main_only = metric == KINHOP_METRIC_L2 ? metric : KINHOP_METRIC_IP;
    for (size_t first = 0; first < dimensions; first += KH_DISTANCE_LANES)
        for (size_t lane = 0; lane < kh_min(KH_DISTANCE_LANES, dimensions - first); lane++) {
            kh_distance_sums sums = {.main = lanes[lane]};
            kh_add_coordinate(&sums, main_only, query[first + lane], row[first + lane]);
            lanes[lane] = sums.main;
        }
    for (int half = KH_DISTANCE_LANES / 2; half > 0; half /= 2)
        for (int lane = 0; lane < half; lane++)
            lanes[lane] += lanes[lane + half];
    return lanes[0];
}

kh_distance_loops kh_pick_distance_loops(kh_instructions instructions) {
#if KH_X86
    if (instructions >= KH_AVX2)
        return (kh_distance_loops){kh_widen_avx2, kh_main_sum_avx2};
#endif
    (void)instructions;
    return (kh_distance_loops){widen, main_sum};
}
