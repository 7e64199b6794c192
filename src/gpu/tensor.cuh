/* Products of float16 tiles on the tensor cores, with float32 sums.
 *
 * A tile is 16 vectors by 16 coordinates, spread over a warp. Lane l holds coordinates 4 (l % 4) to
 * 4 (l % 4) + 3 of the vectors l / 4 and l / 4 + 8. That is not the order in which the hardware
 * numbers the coordinates, but a dot product does not care as long as both sides agree. */
#ifndef KH_GPU_TENSOR_CUH
#define KH_GPU_TENSOR_CUH

#include "gpu/warp.cuh"

#include <cuda_fp16.h>

#define KH_TILE 16

static __device__ inline unsigned kh_pack_halves(float low, float high) {
    return __half_as_ushort(__float2half_rn(low)) |
           (unsigned)__half_as_ushort(__float2half_rn(high)) << 16;
}

/* A lane's part of a tile, from its four coordinates of each of its two vectors. The two sides of a
 * product want the words in different orders, or they would have to be moved between registers. */
static __device__ inline uint4 kh_make_tile(const float (&values)[2][4], bool left) {
    uint4 tile = {
        kh_pack_halves(values[0][0], values[0][1]), kh_pack_halves(values[0][2], values[0][3]),
        kh_pack_halves(values[1][0], values[1][1]), kh_pack_halves(values[1][2], values[1][3])};
    return left ? uint4{tile.x, tile.z, tile.y, tile.w} : tile;
}

/* The 16 vectors of `left` with the 8 that `first` and `second` hold. */
static __device__ inline void kh_multiply_half_tile(uint4 left, unsigned first, unsigned second,
                                                    float (&sums)[4]) {
#ifndef __CUDACC__
    simt::multiply_tiles(&left.x, first, second, sums);
#elif __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(left.x), "r"(left.y), "r"(left.z), "r"(left.w), "r"(first), "r"(second));
#else
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32"
        "{%0, %1, %2, %3}, {%4, %5}, {%8}, {%0, %1, %2, %3};"
        "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32"
        "{%0, %1, %2, %3}, {%6, %7}, {%9}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(left.x), "r"(left.y), "r"(left.z), "r"(left.w), "r"(first), "r"(second));
#endif
}

/* Adds the dot products of two tiles' vectors. In lane l, sums[h][2 v + c] belongs to the left
 * vector l / 4 + 8 v and the right vector 8 h + 2 (l % 4) + c. */
static __device__ inline void kh_multiply_tiles(uint4 left, uint4 right, float (&sums)[2][4]) {
    kh_multiply_half_tile(left, right.x, right.y, sums[0]);
    kh_multiply_half_tile(left, right.z, right.w, sums[1]);
}

#endif
