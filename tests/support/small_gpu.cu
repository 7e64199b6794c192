/* Under compute-sanitizer the GPU passes for a small one. Small cases then reach more paths, as on
 * fibres, and racecheck need not follow a block on each of a hundred processors. */
#include "support/sanitizer.h"

#include <cuda_runtime.h>

enum {
    MULTIPROCESSORS = 2,
    RACECHECKED_THREADS = 64, /* a processor's: racecheck is slow on many at many barriers */
    CACHE_BYTES = 32 << 10,
    SHARED_BYTES = 64 << 10 /* Turing's, the least of any GPU that kinhop runs on */
};

extern "C" decltype(cudaDeviceGetAttribute) __real_cudaDeviceGetAttribute;

extern "C" cudaError_t __wrap_cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute,
                                                     int device) {
    cudaError_t error = __real_cudaDeviceGetAttribute(value, attribute, device);
    if (error != cudaSuccess || !is_gpu_sanitized())
        return error;
    if (attribute == cudaDevAttrMultiProcessorCount)
        *value = MULTIPROCESSORS;
    if (attribute == cudaDevAttrMaxThreadsPerMultiProcessor && is_gpu_racechecked())
        *value = RACECHECKED_THREADS;
    if (attribute == cudaDevAttrL2CacheSize)
        *value = CACHE_BYTES;
    if (attribute == cudaDevAttrMaxSharedMemoryPerBlockOptin)
        *value = SHARED_BYTES;
    return cudaSuccess;
}
