/* Helpers for kernels: loops over a grid, and sums over a warp or a block. Every sum adds in a
 * fixed order, so its rounding is repeatable. Collective helpers need all 32 lanes. */
#ifndef KH_GPU_WARP_CUH
#define KH_GPU_WARP_CUH

#include "gpu/gpu.cuh"

#include <cuda_pipeline_primitives.h>

#define KH_WARP 32
#define KH_FETCH_BYTES 64 /* what a miss brings from memory */
#define KH_ALL_LANES 0xffffffffu

/* The most threads that one processor holds. */
#if __CUDA_ARCH__ == 750
#define KH_PROCESSOR_THREADS 1024
#elif (__CUDA_ARCH__ > 800 && __CUDA_ARCH__ < 900) || __CUDA_ARCH__ >= 1100
#define KH_PROCESSOR_THREADS 1536
#else
#define KH_PROCESSOR_THREADS 2048
#endif

/* Limits a kernel's registers so that a processor can run so many blocks, or as many as it holds.
 */
#define KH_LAUNCH_BOUNDS(threads, blocks)                                                          \
    __launch_bounds__(threads, (threads) * (blocks) > KH_PROCESSOR_THREADS                         \
                                   ? KH_PROCESSOR_THREADS / (threads)                              \
                                   : (blocks))

/* Each thread of the grid takes every so-manyth index. */
#define KH_FOR_EACH(index, count)                                                                  \
    for (uint64_t index = (uint64_t)blockIdx.x * blockDim.x + threadIdx.x; index < (count);        \
         index += (uint64_t)gridDim.x * blockDim.x)

/* The same with warps kept whole, for bodies that vote: `index` may pass `count` by up to 31. */
#define KH_FOR_EACH_IN_WARPS(index, count) KH_FOR_EACH (index, kh_round_up(count, KH_WARP))

static __device__ inline unsigned kh_lane() {
    return threadIdx.x % KH_WARP;
}

static __device__ inline unsigned kh_warp_in_block() {
    return threadIdx.x / KH_WARP;
}

/* How many of the lanes in `mask` come before this one. */
static __device__ inline unsigned kh_lanes_before(unsigned mask) {
    return __popc(mask & ((1u << kh_lane()) - 1));
}

/* The block's dynamic shared memory, aligned to 16 bytes. */
static __device__ inline void *kh_shared_memory() {
#ifdef __CUDACC__
    extern __shared__ uint4 dynamic_shared_memory[];
    return dynamic_shared_memory;
#else
    return simt::shared_memory();
#endif
}

/* Uninitialised shared memory, the same for all in a kernel that ask for this type and count. */
template <typename Value, unsigned COUNT>
static __device__ Value *kh_shared_array() {
    __shared__ uint4 memory[(COUNT * sizeof(Value) + sizeof(uint4) - 1) / sizeof(uint4)];
    return (Value *)memory;
}

static __device__ inline int32_t kh_atomic_min(int32_t *value, int32_t offer) {
    return atomicMin(value, offer);
}

static __device__ inline int64_t kh_atomic_min(int64_t *value, int64_t offer) {
    return atomicMin((long long *)value, (long long)offer);
}

/* The whole block copies, with all of its loads in flight at once where the GPU can do that. Both
 * arrays are aligned and padded to 16 bytes. A barrier must follow. */
template <typename Value>
static __device__ void kh_copy_to_shared(Value *to, const Value *from, unsigned count) {
    const unsigned at_once = 16 / sizeof(Value);
    for (unsigned i = threadIdx.x * at_once; i < count; i += blockDim.x * at_once)
        __pipeline_memcpy_async(to + i, from + i, 16);
    __pipeline_commit();
    __pipeline_wait_prior(0);
}

/* Tells the compiler that all lanes hold the same value. A branch on one that may differ makes all
 * that follows it pay to bring the lanes together again. */
template <typename Value>
static __device__ Value kh_uniform(Value value) {
    return (Value)__shfl_sync(KH_ALL_LANES, (unsigned)value, 0);
}

/* Every lane gets the result. */
template <typename Value>
static __device__ Value kh_warp_sum(Value value) {
    for (int distance = KH_WARP / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(KH_ALL_LANES, value, distance);
    return value;
}

template <typename Value>
static __device__ Value kh_warp_max(Value value) {
    for (int distance = KH_WARP / 2; distance > 0; distance /= 2) {
        Value other = __shfl_xor_sync(KH_ALL_LANES, value, distance);
        value = other > value ? other : value;
    }
    return value;
}

static __device__ inline unsigned kh_warp_min(unsigned value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_min_sync(KH_ALL_LANES, value);
#else
    return ~kh_warp_max(~value);
#endif
}

static __device__ inline unsigned kh_warp_union(unsigned bits) {
#if __CUDA_ARCH__ >= 800
    return __reduce_or_sync(KH_ALL_LANES, bits);
#else
    for (int distance = KH_WARP / 2; distance > 0; distance /= 2)
        bits |= __shfl_xor_sync(KH_ALL_LANES, bits, distance);
    return bits;
#endif
}

/* Bit i of lane j becomes bit j of lane i. */
static __device__ inline uint32_t kh_warp_transpose(uint32_t bits) {
    uint32_t low = 0xffff;
#pragma unroll
    for (unsigned distance = KH_WARP / 2; distance > 0; distance /= 2, low ^= low << distance) {
        uint32_t other = __shfl_xor_sync(KH_ALL_LANES, bits, distance);
        bits = kh_lane() & distance ? (bits & ~low) | (other >> distance & low)
                                    : (bits & low) | (other << distance & ~low);
    }
    return bits;
}

/* The sum of the lanes before this one, and in `*total` that of all. */
static __device__ inline unsigned kh_warp_scan(unsigned value, unsigned *total) {
    unsigned sum = value;
#pragma unroll
    for (unsigned distance = 1; distance < KH_WARP; distance *= 2) {
        unsigned earlier = __shfl_up_sync(KH_ALL_LANES, sum, distance);
        sum += kh_lane() >= distance ? earlier : 0;
    }
    *total = __shfl_sync(KH_ALL_LANES, sum, KH_WARP - 1);
    return sum - value;
}

/* The sum of the block's threads before this one. A barrier must come between two calls. */
static __device__ inline unsigned kh_block_scan(unsigned value) {
    __shared__ unsigned warp_totals[KH_WARP];
    unsigned total;
    unsigned before = kh_warp_scan(value, &total);
    if (kh_lane() == 0)
        warp_totals[kh_warp_in_block()] = total;
    __syncthreads();
    return before + kh_warp_sum(kh_lane() < kh_warp_in_block() ? warp_totals[kh_lane()] : 0);
}

/* A bitonic sort of the first `count` lanes' values, in only the stages that so many need. The
 * other lanes must hold nothing smaller. */
template <typename Value>
static __device__ Value kh_warp_sort(Value value, unsigned count) {
#pragma unroll
    for (unsigned half = 1; half < KH_WARP; half *= 2) {
        if (half >= count)
            break;
#pragma unroll
        for (unsigned distance = half; distance > 0; distance /= 2) {
            Value other =
                __shfl_xor_sync(KH_ALL_LANES, value, distance == half ? 2 * half - 1 : distance);
            value = (other < value) == !(kh_lane() & distance) ? other : value;
        }
    }
    return value;
}

/* Starts to bring memory into the L2 cache. */
static __device__ inline void kh_prefetch_line([[maybe_unused]] const void *memory) {
#ifdef __CUDACC__
    asm volatile("prefetch.global.L2 [%0];" ::"l"(memory));
#endif
}

static __device__ inline void kh_prefetch_bytes(const void *memory, uint32_t bytes) {
#pragma unroll 1
    for (uint32_t offset = 0; offset < bytes; offset += KH_FETCH_BYTES)
        kh_prefetch_line((const char *)memory + offset);
}

/* Every thread of the block calls it and gets the result. */
static __device__ inline double kh_block_sum(double value) {
    __shared__ double warp_sums[KH_WARP];
    value = kh_warp_sum(value);
    if (kh_lane() == 0)
        warp_sums[kh_warp_in_block()] = value;
    __syncthreads();
    value = kh_lane() < blockDim.x / KH_WARP ? warp_sums[kh_lane()] : 0;
    __syncthreads();
    return kh_warp_sum(value);
}

/* True in the one block of the grid that gets here last, which then sees all that the others'
 * threads 0 wrote before. `arrivals` starts at zero, and is left so. */
static __device__ inline bool kh_is_last_block(unsigned *arrivals) {
    __shared__ bool last;
    if (threadIdx.x == 0) {
        __threadfence();
        last = atomicInc(arrivals, gridDim.x - 1) == gridDim.x - 1;
        __threadfence();
    }
    __syncthreads();
    return last;
}

#endif
