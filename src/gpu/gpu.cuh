/* What every .cu file needs: the context's GPU, launches, memory and copies.
 *
 * The context's GPU has been started before any of this is used. Work is queued on its stream, and
 * a fault shows at the next copy to the host or kh_wait. */
#ifndef KH_GPU_GPU_CUH
#define KH_GPU_GPU_CUH

#include "gpu/runtime.h"

#include <cuda_runtime.h>

struct kh_gpu {
    int index;
    cudaStream_t stream;
    int multiprocessors;
    int processor_threads; /* the most that one of them can hold */
    size_t shared_bytes;   /* the most that one block can have */
    size_t cache_bytes;    /* of L2 */

    bool ready;
    bool starting; /* `starter` has yet to be joined */
    pthread_t starter;

    struct kh_staging *staging; /* made by the first large copy */
    struct kh_channels *channels;
};

/* Turns a CUDA error into the context's failure. */
kinhop_status kh_check_cuda(kinhop_context *context, cudaError_t error);

/* Lets a kernel have as much dynamic shared memory as the GPU allows. */
kinhop_status kh_allow_shared(kinhop_context *context, const void *kernel);

void kh_free_staging(struct kh_staging *staging);
void kh_free_channels(struct kh_channels *channels);

/* One of many copies in one direction between the host and the GPU. */
struct kh_transfer {
    void *to;
    const void *from;
    size_t bytes;
};

/* Does them all, with threads that fill and drain pinned buffers while others are in flight. */
kinhop_status kh_gpu_transfer(kinhop_context *context, const kh_transfer *transfers, size_t count,
                              kinhop_location destination);

template <typename Value>
static kinhop_status kh_gpu_new(kinhop_context *context, kh_pool *pool, uint64_t count,
                                Value **values) {
    *values = (Value *)kh_gpu_allocate(context, pool, count, sizeof(Value));
    return *values ? KINHOP_OK : context->status;
}

template <typename Value>
static kinhop_status kh_gpu_zero(kinhop_context *context, Value *values, uint64_t count) {
    return kh_gpu_fill(context, values, 0, count * sizeof(Value));
}

template <typename Value>
static kinhop_status kh_gpu_new_zeroed(kinhop_context *context, kh_pool *pool, uint64_t count,
                                       Value **values) {
    KH_TRY(kh_gpu_new(context, pool, count, values));
    return kh_gpu_zero(context, *values, count);
}

template <typename Value>
static kinhop_status kh_upload(kinhop_context *context, Value *to, const Value *from,
                               uint64_t count = 1) {
    return kh_gpu_copy(context, to, KINHOP_GPU, from, KINHOP_HOST, count * sizeof(Value));
}

template <typename Value>
static kinhop_status kh_download(kinhop_context *context, Value *to, const Value *from,
                                 uint64_t count = 1) {
    return kh_gpu_copy(context, to, KINHOP_HOST, from, KINHOP_GPU, count * sizeof(Value));
}

/* Divides one block among many arrays, since an allocation costs as much as a small job. With a
 * NULL block it only counts the bytes. */
struct kh_carver {
    char *block;
    size_t used;
};

template <typename Value>
static Value *kh_carve(kh_carver *carver, uint64_t count) {
    size_t start = carver->used;
    carver->used += kh_round_up(count * sizeof(Value), 256);
    return carver->block ? (Value *)(carver->block + start) : NULL;
}

/* Calls `carve(carver)` to count, and again on a new block of `pool`. */
template <typename Carve>
static kinhop_status kh_carve_block(kinhop_context *context, kh_pool *pool, Carve carve) {
    kh_carver carver = {};
    carve(&carver);
    KH_TRY(kh_gpu_new(context, pool, carver.used, &carver.block));
    carver.used = 0;
    carve(&carver);
    return KINHOP_OK;
}

/* ---- Launches ---- */

enum {
    KH_BLOCK_THREADS = 256,
    KH_DEFAULT_SHARED_BYTES = 48 << 10 /* more has to be asked for */
};

struct kh_grid {
    uint64_t blocks;
    unsigned threads;
    size_t shared_bytes;
};

/* A grid for a KH_FOR_EACH over `count` items: twice the blocks that the GPU can hold at once. */
static inline kh_grid kh_grid_for(const kinhop_context *context, uint64_t count) {
    uint64_t most = 16 * (uint64_t)context->gpu->multiprocessors;
    return {kh_min(kh_divide_up(count, KH_BLOCK_THREADS), most), KH_BLOCK_THREADS, 0};
}

/* An empty grid does nothing. `attribute` may be NULL. */
template <typename... Parameters, typename... Arguments>
static kinhop_status kh_launch_with(kinhop_context *context, cudaStream_t stream,
                                    cudaLaunchAttribute *attribute, void (*kernel)(Parameters...),
                                    kh_grid grid, Arguments... arguments) {
    if (grid.blocks == 0)
        return KINHOP_OK;
    if (grid.shared_bytes > KH_DEFAULT_SHARED_BYTES / 2)
        KH_TRY(kh_allow_shared(context, (const void *)kernel));
    cudaLaunchConfig_t config = {};
    config.gridDim.x = (unsigned)grid.blocks;
    config.blockDim.x = grid.threads;
    config.gridDim.y = config.gridDim.z = config.blockDim.y = config.blockDim.z = 1;
    config.dynamicSmemBytes = grid.shared_bytes;
    config.stream = stream;
    config.attrs = attribute;
    config.numAttrs = attribute != NULL;
    return kh_check_cuda(context, cudaLaunchKernelEx(&config, kernel, arguments...));
}

template <typename... Parameters, typename... Arguments>
static kinhop_status kh_launch_on(kinhop_context *context, cudaStream_t stream,
                                  void (*kernel)(Parameters...), kh_grid grid,
                                  Arguments... arguments) {
    return kh_launch_with(context, stream, NULL, kernel, grid, arguments...);
}

template <typename... Parameters, typename... Arguments>
static kinhop_status kh_launch(kinhop_context *context, void (*kernel)(Parameters...), kh_grid grid,
                               Arguments... arguments) {
    return kh_launch_on(context, context->gpu->stream, kernel, grid, arguments...);
}

#endif
