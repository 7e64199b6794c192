/* The exact key of distance.h on the GPU, by a team of 8 lanes. */
#ifndef KH_VECTOR_DISTANCE_CUH
#define KH_VECTOR_DISTANCE_CUH

#include "gpu/warp.cuh"
#include "vector/distance.h"

enum {
    KH_TEAM = 8,
    KH_SUMS_A_LANE = KH_DISTANCE_LANES / KH_TEAM
};

static __device__ inline double kh_team_total(double first, double second, double third,
                                              double fourth) {
    double sum = (first + third) + (second + fourth);
    for (int distance = KH_TEAM / 2; distance > 0; distance /= 2)
        sum += __shfl_xor_sync(KH_ALL_LANES, sum, distance);
    return sum;
}

template <kinhop_metric metric, double total_of(double, double, double, double)>
static __device__ inline double kh_key_of_lanes(const kh_distance_sums (&sums)[KH_SUMS_A_LANE]) {
    kh_distance_sums total = {};
    total.main = total_of(sums[0].main, sums[1].main, sums[2].main, sums[3].main);
    if (metric == KINHOP_METRIC_COSINE) {
        total.query_squares = total_of(sums[0].query_squares, sums[1].query_squares,
                                       sums[2].query_squares, sums[3].query_squares);
        total.row_squares = total_of(sums[0].row_squares, sums[1].row_squares, sums[2].row_squares,
                                     sums[3].row_squares);
    }
    return kh_key_of_sums(metric, total);
}

template <kinhop_metric metric>
static __device__ inline double kh_team_key_by(kh_point query, kh_point row, uint32_t dimensions) {
    kh_distance_sums sums[KH_SUMS_A_LANE] = {};
#pragma unroll 4
    for (uint32_t first = kh_lane() % KH_TEAM; first < dimensions; first += KH_DISTANCE_LANES) {
#pragma unroll
        for (uint32_t nth = 0; nth < KH_SUMS_A_LANE; nth++) {
            uint32_t index = first + nth * KH_TEAM; /* zeros past the end change no sum */
            kh_add_coordinate(&sums[nth], metric,
                              index < dimensions ? kh_coordinate(query, index) : 0,
                              index < dimensions ? kh_coordinate(row, index) : 0);
        }
    }
    return kh_key_of_lanes<metric, kh_team_total>(sums);
}

/* Lane m of the team has the sums 4 m to 4 m + 3. */
static __device__ inline double kh_team_total_of_quads(double first, double second, double third,
                                                       double fourth) {
    for (int distance = KH_TEAM / 2; distance > 0; distance /= 2) {
        first += __shfl_xor_sync(KH_ALL_LANES, first, distance);
        second += __shfl_xor_sync(KH_ALL_LANES, second, distance);
        third += __shfl_xor_sync(KH_ALL_LANES, third, distance);
        fourth += __shfl_xor_sync(KH_ALL_LANES, fourth, distance);
    }
    return (first + third) + (second + fourth);
}

/* The same sums from float32, four coordinates a load. Rows are read once, and should not crowd
 * the cache. */
template <kinhop_metric metric>
static __device__ inline double kh_team_key_of_quads(const float4 *query, const float4 *row,
                                                     uint32_t quads) {
    kh_distance_sums sums[KH_SUMS_A_LANE] = {};
#pragma unroll 4
    for (uint32_t quad = kh_lane() % KH_TEAM; quad < quads; quad += KH_TEAM) {
        float4 one = query[quad];
        float4 other = __ldcs(row + quad);
        kh_add_coordinate(&sums[0], metric, one.x, other.x);
        kh_add_coordinate(&sums[1], metric, one.y, other.y);
        kh_add_coordinate(&sums[2], metric, one.z, other.z);
        kh_add_coordinate(&sums[3], metric, one.w, other.w);
    }
    return kh_key_of_lanes<metric, kh_team_total_of_quads>(sums);
}

/* The whole warp calls it, each team with its own pair, and each lane gets its team's key. The
 * usual types get a copy of the loop to themselves. */
template <kinhop_metric metric>
static __device__ inline double kh_team_key(kh_point query, kh_point row, uint32_t dimensions) {
    uintptr_t offsets =
        (uintptr_t)query.values | (uintptr_t)row.values | dimensions * sizeof(float);
    if (query.type == KINHOP_FLOAT32 && row.type == KINHOP_FLOAT32) {
        if (__ballot_sync(KH_ALL_LANES, offsets % sizeof(float4) != 0) == 0)
            return kh_team_key_of_quads<metric>((const float4 *)query.values,
                                                (const float4 *)row.values, dimensions / 4);
        return kh_team_key_by<metric>({query.values, KINHOP_FLOAT32}, {row.values, KINHOP_FLOAT32},
                                      dimensions);
    }
    return kh_team_key_by<metric>(query, row, dimensions);
}

#endif
