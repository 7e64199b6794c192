/* A count that a kernel adds up and leaves in pinned memory, where the host needs no copy. */
#ifndef KH_GPU_COUNTER_CUH
#define KH_GPU_COUNTER_CUH

#include "gpu/warp.cuh"

/* On the GPU. It starts as zeros, and each kernel leaves it so. */
struct kh_running_count {
    unsigned long long sum;
    unsigned arrivals;
};

struct kh_counter {
    kh_running_count *running;
    uint64_t *total; /* pinned */
};

/* Every thread of the grid calls it last, with what it has not added itself. */
static __device__ inline void kh_publish_count(const kh_counter &counter, unsigned own) {
    double of_block = kh_block_sum(own);
    if (threadIdx.x == 0 && of_block > 0)
        atomicAdd(&counter.running->sum, (unsigned long long)of_block);
    if (kh_is_last_block(&counter.running->arrivals) && threadIdx.x == 0)
        *counter.total = atomicExch(&counter.running->sum, 0ull);
}

static inline kinhop_status kh_await_count(kinhop_context *context, const kh_counter &counter,
                                           uint64_t *count) {
    KH_TRY(kh_gpu_wait(context));
    *count = *counter.total;
    return KINHOP_OK;
}

#endif
