#include "gpu/channels.cuh"

#include "core/shortage.h"

#include <stdlib.h>

struct kept_block {
    char *memory;
    size_t bytes;
};

struct kh_channels {
    kh_pool pool;
    kept_block on_gpu;
    kept_block pinned;
    cudaStream_t streams[KH_MAX_CHANNELS];
    int stream_count;
};

void kh_free_channels(kh_channels *channels) {
    if (!channels)
        return;
    for (int i = 0; i < channels->stream_count; i++)
        cudaStreamDestroy(channels->streams[i]);
    cudaFreeHost(channels->pinned.memory);
    kh_pool_release(&channels->pool);
    free(channels);
}

/* Pinning is slow, so it grows in powers of two. */
static kinhop_status pin(kinhop_context *context, kept_block *block, size_t bytes) {
    if (bytes <= block->bytes)
        return KINHOP_OK;
    cudaFreeHost(block->memory);
    *block = {};
    bytes = (size_t)1 << kh_bits_below(bytes);
    if (cudaMallocHost((void **)&block->memory, bytes) != cudaSuccess) {
        cudaGetLastError();
        return KH_FAIL(context, KINHOP_NO_MEMORY,
                       "Out of memory: %s could not be pinned for the GPU.",
                       kh_spell_bytes((double)bytes).text);
    }
    block->bytes = bytes;
    return KINHOP_OK;
}

static kinhop_status grow(kinhop_context *context, kh_pool *pool, kept_block *block, size_t bytes) {
    if (bytes <= block->bytes)
        return KINHOP_OK;
    kh_free(pool, block->memory);
    *block = {};
    KH_TRY(kh_gpu_new(context, pool, bytes, &block->memory));
    block->bytes = bytes;
    return KINHOP_OK;
}

kinhop_status kh_open_channels(kinhop_context *context, int count, size_t pinned_bytes,
                               size_t gpu_bytes, kh_channel *channels) {
    kh_gpu *gpu = context->gpu;
    if (!gpu->channels && !(gpu->channels = (kh_channels *)calloc(1, sizeof(kh_channels))))
        return KH_FAIL(context, KINHOP_NO_MEMORY, "There was no memory to reach the GPU.");
    kh_channels *kept = gpu->channels;
    KH_TRY(pin(context, &kept->pinned, count * pinned_bytes));
    KH_TRY(grow(context, &kept->pool, &kept->on_gpu, count * gpu_bytes));
    for (; count > 1 && kept->stream_count < count; kept->stream_count++)
        KH_TRY(kh_check_cuda(context, cudaStreamCreateWithFlags(&kept->streams[kept->stream_count],
                                                                cudaStreamNonBlocking)));
    for (int i = 0; i < count; i++)
        channels[i] = {count > 1 ? kept->streams[i] : gpu->stream,
                       kept->pinned.memory + i * pinned_bytes, kept->on_gpu.memory + i * gpu_bytes};
    return count > 1 ? kh_gpu_wait(context) : KINHOP_OK;
}
