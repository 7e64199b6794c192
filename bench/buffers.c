/* See buffers.h. Without CUDA, any use of the GPU gives up. */
#include "buffers.h"

#include "support.h"

#include <stdlib.h>
#include <string.h>

#ifdef BENCH_CUDA
#include <cuda_runtime_api.h>

static void check_cuda(cudaError_t error, const char *call) {
    if (error != cudaSuccess)
        give_up("%s failed: %s.", call, cudaGetErrorString(error));
}
#define ON_GPU(call) check_cuda(call, #call)
#else
#define ON_GPU(call) give_up("This program was built without CUDA.")
#endif

void *new_buffer(size_t bytes, kinhop_location location) {
    void *buffer = NULL;
    if (location == KINHOP_GPU)
        ON_GPU(cudaMalloc(&buffer, bytes));
    else
        buffer = allocate(bytes);
    return buffer;
}

void free_buffer(void *buffer, kinhop_location location) {
    if (location == KINHOP_GPU)
        ON_GPU(cudaFree(buffer));
    else
        free(buffer);
}

void *new_pinned(size_t bytes) {
    (void)bytes; /* without CUDA */
    void *buffer = NULL;
    ON_GPU(cudaMallocHost(&buffer, bytes));
    return buffer;
}

void finish_work(kinhop_location location) {
    if (location == KINHOP_GPU)
        ON_GPU(cudaDeviceSynchronize());
}

void *copy_to_gpu(const void *host, size_t bytes) {
    (void)host; /* without CUDA */
    void *buffer = new_buffer(bytes, KINHOP_GPU);
    ON_GPU(cudaMemcpy(buffer, host, bytes, cudaMemcpyHostToDevice));
    ON_GPU(cudaDeviceSynchronize());
    return buffer;
}

void *move_to(kinhop_location location, void *host, size_t bytes) {
    if (location == KINHOP_HOST)
        return host;
    void *buffer = copy_to_gpu(host, bytes);
    free(host);
    return buffer;
}

void copy_to_host(void *host, const void *buffer, size_t bytes, kinhop_location location) {
    if (location == KINHOP_GPU)
        ON_GPU(cudaMemcpy(host, buffer, bytes, cudaMemcpyDeviceToHost));
    else
        memcpy(host, buffer, bytes);
}

void spoil_buffer(void *buffer, size_t bytes, kinhop_location location) {
    if (location == KINHOP_GPU) {
        ON_GPU(cudaMemset(buffer, UINT8_MAX, bytes));
        ON_GPU(cudaDeviceSynchronize());
    } else {
        memset(buffer, UINT8_MAX, bytes);
    }
}

static void *allocate_counted(void *user, size_t bytes, kinhop_location location) {
    tally *counts = user;
#pragma omp critical
    {
        counts->held[location] += bytes;
        if (counts->held[location] > counts->peak[location])
            counts->peak[location] = counts->held[location];
    }
    return new_buffer(bytes, location);
}

static void release_counted(void *user, void *memory, size_t bytes, kinhop_location location) {
#pragma omp critical
    ((tally *)user)->held[location] -= bytes;
    free_buffer(memory, location);
}

kinhop_allocator counting_allocator(tally *counts) {
    return (kinhop_allocator){allocate_counted, release_counted, counts};
}
