/* Starting CUDA, describing its devices, and its memory and errors. */
#include "gpu/gpu.cuh"

#include "core/shortage.h"

#include <stdio.h>
#include <stdlib.h>

/* Has code for a GPU exactly if the other kernels do. */
static __global__ void probe() {}

kinhop_status kh_check_cuda(kinhop_context *context, cudaError_t error) {
    if (error == cudaSuccess)
        return KINHOP_OK;
    cudaGetLastError(); /* or the next user of CUDA on this thread would find it */
    if (error == cudaErrorMemoryAllocation)
        return KH_FAIL(context, KINHOP_NO_MEMORY,
                       "Out of GPU memory: too little is free for CUDA itself.");
    return KH_FAIL(context, KINHOP_GPU_FAULT, "The GPU failed: %s.", cudaGetErrorString(error));
}

/* The newest CUDA that the driver runs, or 0 without a driver. */
static int driver_version() {
    int version = 0;
    cudaDriverGetVersion(&version);
    return version;
}

bool kh_gpu_has_old_driver(void) {
    int version = driver_version();
    return version > 0 && version / 1000 < CUDART_VERSION / 1000;
}

static kinhop_status count_gpus(kinhop_context *context, int *count) {
    cudaError_t error = cudaGetDeviceCount(count);
    if (error == cudaSuccess && *count > 0)
        return KINHOP_OK;
    *count = 0;
    cudaGetLastError();
    if (driver_version() == 0)
        return KH_FAIL(context, KINHOP_NO_GPU, "No NVIDIA driver is installed.");
    if (kh_gpu_has_old_driver())
        return KH_FAIL(context, KINHOP_NO_GPU,
                       "The NVIDIA driver runs CUDA %d at most, and this kinhop needs CUDA %d: "
                       "update the driver.",
                       driver_version() / 1000, CUDART_VERSION / 1000);
    return KH_FAIL(context, KINHOP_NO_GPU, "CUDA finds no GPU to use: %s.",
                   cudaGetErrorString(error == cudaSuccess ? cudaErrorNoDevice : error));
}

static kinhop_status check_exists(kinhop_context *context, int index) {
    int count = 0;
    KH_TRY(count_gpus(context, &count));
    if (index < 0 || index >= count)
        return KH_FAIL(context, KINHOP_NO_GPU, "There is no GPU %d: the last is GPU %d.", index,
                       count - 1);
    return KINHOP_OK;
}

/* Makes the GPU current, which starts it, and finds out whether our kernels run there. */
static cudaError_t try_gpu(int index) {
    cudaFuncAttributes attributes;
    cudaError_t error = cudaSetDevice(index);
    return error != cudaSuccess ? error : cudaFuncGetAttributes(&attributes, (const void *)probe);
}

static kinhop_status open_gpu(kinhop_context *context, int index) {
    cudaError_t error = try_gpu(index);
    if (error == cudaSuccess || error == cudaErrorMemoryAllocation)
        return kh_check_cuda(context, error);
    cudaGetLastError();
    return KH_FAIL(context, KINHOP_NO_GPU, "GPU %d cannot run this build of kinhop: %s.", index,
                   cudaGetErrorString(error));
}

static void join_starter(kh_gpu *gpu) {
    if (gpu->starting)
        pthread_join(gpu->starter, NULL);
    gpu->starting = false;
}

static void trim_gpu(kh_gpu *gpu) {
    kh_free_staging(gpu->staging);
    kh_free_channels(gpu->channels);
    gpu->staging = NULL;
    gpu->channels = NULL;
}

void kinhop_context_trim(kinhop_context *context) {
    if (context->gpu)
        trim_gpu(context->gpu);
}

static void free_gpu(kh_gpu *gpu) {
    join_starter(gpu);
    trim_gpu(gpu);
    free(gpu);
}

static kh_gpu *gpu_of(kinhop_context *context) {
    if (!context->gpu && (context->gpu = (kh_gpu *)calloc(1, sizeof(kh_gpu)))) {
        context->gpu->stream = (cudaStream_t)context->options.stream;
        context->free_gpu = free_gpu;
    }
    return context->gpu;
}

/* An error here comes again in kh_gpu_start, which reports it. */
static void *start_in_background(void *context) {
    int count = 0;
    if (cudaGetDeviceCount(&count) == cudaSuccess)
        try_gpu(kh_gpu_among((const kinhop_context *)context, count));
    return NULL;
}

void kh_gpu_start_early(kinhop_context *context) {
    kh_gpu *gpu = gpu_of(context);
    if (gpu && !gpu->ready && !gpu->starting)
        gpu->starting = pthread_create(&gpu->starter, NULL, start_in_background, context) == 0;
}

bool kh_gpu_is_started(const kinhop_context *context) {
    return context->gpu && (context->gpu->ready || context->gpu->starting);
}

static kinhop_status ask(kinhop_context *context, cudaDeviceAttr attribute, int *value) {
    return kh_check_cuda(context, cudaDeviceGetAttribute(value, attribute, context->gpu->index));
}

kinhop_status kh_gpu_start(kinhop_context *context) {
    kh_gpu *gpu = gpu_of(context);
    if (!gpu)
        return KH_FAIL(context, KINHOP_NO_MEMORY, "There was no memory to start the GPU.");
    if (gpu->ready)
        return kh_check_cuda(context, cudaSetDevice(gpu->index));

    join_starter(gpu);
    int count = 0;
    KH_TRY(count_gpus(context, &count));
    gpu->index = kh_gpu_among(context, count);
    KH_TRY(check_exists(context, gpu->index));
    KH_TRY(open_gpu(context, gpu->index));
    int shared_bytes = 0;
    int cache_bytes = 0;
    KH_TRY(ask(context, cudaDevAttrMultiProcessorCount, &gpu->multiprocessors));
    KH_TRY(ask(context, cudaDevAttrMaxThreadsPerMultiProcessor, &gpu->processor_threads));
    KH_TRY(ask(context, cudaDevAttrMaxSharedMemoryPerBlockOptin, &shared_bytes));
    KH_TRY(ask(context, cudaDevAttrL2CacheSize, &cache_bytes));
    gpu->shared_bytes = (size_t)shared_bytes;
    gpu->cache_bytes = (size_t)cache_bytes;
    gpu->ready = true;
    return KINHOP_OK;
}

kinhop_status kinhop_gpu_count(kinhop_context *context, int *count) {
    kh_enter(context);
    if (!count)
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT, "There is nowhere to put the count.");
    return kh_leave(context, count_gpus(context, count));
}

static kinhop_status describe_gpu(kinhop_context *context, int index, kinhop_gpu_info *out) {
    if (!out || out->size < sizeof out->size)
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT, "Set the description's size before the call.");
    cudaDeviceProp properties;
    KH_TRY(check_exists(context, index));
    KH_TRY(kh_check_cuda(context, cudaGetDeviceProperties(&properties, index)));
    kinhop_gpu_info info = {};
    snprintf(info.name, sizeof info.name, "%s", properties.name);
    info.memory_bytes = properties.totalGlobalMem;
    info.compute_capability = 10 * properties.major + properties.minor;
    info.multiprocessors = properties.multiProcessorCount;
    kh_export_struct(out, out->size, &info, sizeof info);
    return open_gpu(context, index);
}

kinhop_status kinhop_gpu_describe(kinhop_context *context, int gpu, kinhop_gpu_info *info) {
    kh_enter(context);
    return kh_leave(context, describe_gpu(context, gpu, info));
}

kinhop_status kh_gpu_free_bytes(kinhop_context *context, uint64_t *bytes) {
    size_t free_bytes = 0;
    size_t total_bytes = 0;
    KH_TRY(kh_check_cuda(context, cudaMemGetInfo(&free_bytes, &total_bytes)));
    *bytes = free_bytes / (1 + context->gpu_rivals); /* they all look at the same moment */
    return KINHOP_OK;
}

kinhop_status kh_gpu_check_pointer(kinhop_context *context, const void *memory, const char *name) {
    cudaPointerAttributes attributes;
    KH_TRY(kh_check_cuda(context, cudaPointerGetAttributes(&attributes, memory)));
    if (attributes.type == cudaMemoryTypeUnregistered)
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT,
                       "The array of %s is said to be on the GPU, but is on the host.", name);
    if (attributes.type == cudaMemoryTypeDevice && attributes.device != context->gpu->index)
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT,
                       "The array of %s is on GPU %d, and the context uses GPU %d.", name,
                       attributes.device, context->gpu->index);
    return KINHOP_OK;
}

static void *allocate(size_t bytes) {
    void *memory = NULL;
    if (cudaMalloc(&memory, bytes) == cudaSuccess)
        return memory;
    cudaGetLastError();
    return NULL;
}

/* cudaFree waits for the kernels that may still use the memory. */
static void release(void *memory, size_t) {
    cudaFree(memory);
}

/* The same wait for the caller's allocator. Work is under way only within a call, and then the
 * block's GPU is the current one. */
static void settle(const void *memory) {
    int current = 0;
    cudaPointerAttributes attributes;
    if (cudaGetDevice(&current) == cudaSuccess &&
        cudaPointerGetAttributes(&attributes, memory) == cudaSuccess &&
        attributes.device == current)
        cudaDeviceSynchronize();
}

/* An earlier kernel's fault fails every later allocation too, and is then the news. */
static void explain_refusal(kinhop_context *context) {
    uint64_t free_bytes = 0;
    cudaError_t fault = cudaStreamSynchronize(context->gpu->stream);
    if (fault != cudaSuccess) {
        kh_recover(context);
        kh_check_cuda(context, fault);
    } else if (kh_gpu_free_bytes(context, &free_bytes) == KINHOP_OK) {
        kh_tell_free_gpu_bytes(context, free_bytes);
    }
}

void *kh_gpu_allocate(kinhop_context *context, kh_pool *pool, uint64_t count, size_t size) {
    static const kh_heap heap = {KINHOP_GPU, allocate, release, settle};
    bool had_failed = context->status != KINHOP_OK;
    void *memory = kh_allocate_from(context, pool, &heap, count, size);
    if (!memory && !had_failed)
        explain_refusal(context);
    return memory;
}

kinhop_status kh_gpu_fill(kinhop_context *context, void *memory, int value, size_t bytes) {
    return kh_check_cuda(context, cudaMemsetAsync(memory, value, bytes, context->gpu->stream));
}

kinhop_status kh_gpu_wait(kinhop_context *context) {
    return kh_check_cuda(context, cudaStreamSynchronize(context->gpu->stream));
}

/* Always the most, since the limit belongs to the kernel and other threads may be launching it. */
kinhop_status kh_allow_shared(kinhop_context *context, const void *kernel) {
    cudaFuncAttributes attributes;
    KH_TRY(kh_check_cuda(context, cudaFuncGetAttributes(&attributes, kernel)));
    int most = (int)(context->gpu->shared_bytes - attributes.sharedSizeBytes);
    if (attributes.maxDynamicSharedSizeBytes == most)
        return KINHOP_OK;
    return kh_check_cuda(
        context, cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most));
}
