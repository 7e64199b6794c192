/* Grids with a thread for each row of a batch, and no loop. Blocks start in order, so such a grid
 * sweeps a sorted batch through the table; a strided one would drift apart. */
#ifndef KH_HASH_GPU_ROWS_CUH
#define KH_HASH_GPU_ROWS_CUH

#include "gpu/warp.cuh"

static inline kh_grid kh_row_grid(uint64_t count, unsigned threads = KH_BLOCK_THREADS) {
    return {kh_divide_up(count, threads), threads, 0};
}

static __device__ inline uint64_t kh_own_row() {
    return (uint64_t)blockIdx.x * blockDim.x + threadIdx.x;
}

#endif
