/* A team is the threads that work on one problem in rounds: a whole resident grid, or one block
 * among many that each have their own. Code that is written for a team serves both. */
#ifndef KH_GPU_TEAM_CUH
#define KH_GPU_TEAM_CUH

#include "gpu/resident.cuh"

/* What a round found. The sums only steer, so floats will do. */
struct alignas(16) kh_tally {
    int64_t least = INT64_MAX;
    float sums[2] = {0, 0};
};

struct kh_grid_team {
    static constexpr unsigned MAX_THREADS = KH_RESIDENT_THREADS;
    static constexpr bool IS_GRID = true;

    /* Two for each block, used in turn: a fast block offers while a slow one still reads. */
    kh_tally *tallies;
    unsigned turn;

    /* Consecutive warps are on different processors, so that a little work spreads over all. */
    __device__ unsigned warp() const {
        return kh_uniform(kh_warp_in_block()) * gridDim.x + blockIdx.x;
    }
    __device__ unsigned warps() const {
        return blockDim.x / KH_WARP * gridDim.x;
    }
};

static inline kh_grid_team kh_carve_team(const kinhop_context *context, kh_carver *carver) {
    return {kh_carve<kh_tally>(carver, 2 * kh_resident_grid(context).blocks), 0};
}

struct kh_block_team {
    static constexpr unsigned MAX_THREADS = KH_BLOCK_THREADS;
    static constexpr bool IS_GRID = false;

    __device__ unsigned warp() const {
        return kh_uniform(kh_warp_in_block());
    }
    __device__ unsigned warps() const {
        return blockDim.x / KH_WARP;
    }
};

/* An ordinary grid, which shares work out as a team does, but cannot meet. */
struct kh_loose_team {
    static constexpr unsigned MAX_THREADS = KH_BLOCK_THREADS;
    static constexpr bool IS_GRID = true;

    __device__ unsigned warp() const {
        return blockDim.x / KH_WARP * blockIdx.x + kh_uniform(kh_warp_in_block());
    }
    __device__ unsigned warps() const {
        return blockDim.x / KH_WARP * gridDim.x;
    }
};

static __device__ inline void kh_add_tally(kh_tally *total, const kh_tally &part) {
    total->least = part.least < total->least ? part.least : total->least;
    total->sums[0] += part.sums[0];
    total->sums[1] += part.sums[1];
}

static __device__ inline kh_tally kh_warp_tally(kh_tally tally) {
    for (int distance = KH_WARP / 2; distance > 0; distance /= 2)
        kh_add_tally(&tally, {__shfl_xor_sync(KH_ALL_LANES, tally.least, distance),
                              {__shfl_xor_sync(KH_ALL_LANES, tally.sums[0], distance),
                               __shfl_xor_sync(KH_ALL_LANES, tally.sums[1], distance)}});
    return tally;
}

/* One warp adds them up, in an order that is the same in every block. Without branches, a lane's
 * reads are in flight together. */
template <int AT_ONCE>
static __device__ kh_tally kh_sum_tallies(const kh_tally *tallies, unsigned count) {
    kh_tally total;
#pragma unroll 1
    for (unsigned first = 0; first < count; first += AT_ONCE * KH_WARP) {
        kh_tally parts[AT_ONCE];
#pragma unroll
        for (unsigned i = 0; i < AT_ONCE; i++)
            parts[i] = tallies[min(first + i * KH_WARP + kh_lane(), count - 1)];
#pragma unroll
        for (unsigned i = 0; i < AT_ONCE; i++)
            kh_add_tally(&total, first + i * KH_WARP + kh_lane() < count ? parts[i] : kh_tally{});
    }
    return kh_warp_tally(total);
}

/* A barrier for the team that adds up its threads' tallies. Before any thread goes on, thread 0 of
 * each block calls `steer(total)`. Every block thus comes to the same plan, in its own shared
 * memory, without a second barrier to publish one. */
template <typename Team, typename Steer>
static __device__ void kh_meet(Team &team, kh_tally tally, Steer steer) {
    kh_tally *of_warps = kh_shared_array<kh_tally, Team::MAX_THREADS / KH_WARP>();
    bool first_warp = kh_uniform(kh_warp_in_block() == 0);
    tally = kh_warp_tally(tally);
    if (kh_lane() == 0)
        of_warps[kh_warp_in_block()] = tally;
    __syncthreads();
    if (first_warp)
        tally = kh_sum_tallies<1>(of_warps, blockDim.x / KH_WARP);
    if constexpr (Team::IS_GRID) {
        kh_tally *of_blocks = team.tallies + (team.turn ^= 1) * gridDim.x;
        if (threadIdx.x == 0)
            of_blocks[blockIdx.x] = tally;
        kh_sync_grid();
        if (first_warp)
            tally = kh_sum_tallies<5>(of_blocks, gridDim.x);
    }
    if (threadIdx.x == 0)
        steer(tally);
    __syncthreads();
}

#endif
