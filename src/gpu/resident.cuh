/* Kernels whose blocks are all on the GPU at once, so that they can wait for each other. A barrier
 * over the grid takes a tenth of the time of a launch and a read-back. */
#ifndef KH_GPU_RESIDENT_CUH
#define KH_GPU_RESIDENT_CUH

#include "gpu/warp.cuh"

#ifdef __CUDACC__
/* The barrier needs none of libcu++, which takes longer to parse than our kernels to compile. */
#define _CG_LIMIT_INCLUDED_DEPENDENCIES
#include <cooperative_groups.h>
#endif

/* For the kernel's launch bounds. A barrier's cost grows with the blocks, so they are large. */
#define KH_RESIDENT_THREADS 1024

/* A block for each processor. */
static inline kh_grid kh_resident_grid(const kinhop_context *context) {
    const kh_gpu *gpu = context->gpu;
    return {(uint64_t)gpu->multiprocessors,
            (unsigned)kh_min(gpu->processor_threads, KH_RESIDENT_THREADS), 0};
}

/* Such a kernel should return to the host a few times a second, for progress and for the watchdog
 * of a GPU that drives a display. */
template <typename... Parameters, typename... Arguments>
static kinhop_status kh_launch_resident(kinhop_context *context, void (*kernel)(Parameters...),
                                        kh_grid grid, Arguments... arguments) {
    cudaLaunchAttribute together = {};
    together.id = cudaLaunchAttributeCooperative;
    together.val.cooperative = 1;
    return kh_launch_with(context, context->gpu->stream, &together, kernel, grid, arguments...);
}

/* Waits for every thread of the grid, whose writes all can then be read. */
static __device__ inline void kh_sync_grid() {
#ifdef __CUDACC__
    cooperative_groups::this_grid().sync();
#else
    simt::sync_grid();
#endif
}

#endif
