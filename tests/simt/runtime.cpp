/* The stand-in runtime. Everything happens at once, so there is nothing to wait for. */
#include "cuda_runtime.h"

#include <cstdlib>
#include <map>
#include <mutex>

namespace {

constexpr int MULTIPROCESSORS = 2;
constexpr int PROCESSOR_THREADS = 64;
constexpr int CACHE_BYTES = 32 << 10;
constexpr size_t MEMORY_BYTES = size_t{1} << 30;

/* The blocks of "GPU" memory, by address, with their sizes. */
std::mutex lock;
std::map<uintptr_t, size_t> blocks;
size_t held_bytes;

/* KINHOP_FIBRE_MEMORY leaves fewer bytes to this process, as if another had taken the rest. */
size_t bytes_left() {
    const char *setting = getenv("KINHOP_FIBRE_MEMORY");
    size_t most = setting ? strtoull(setting, nullptr, 10) : MEMORY_BYTES;
    return most > held_bytes ? most - held_bytes : 0;
}

/* While KINHOP_FIBRE_FAULT is set, it is as if a kernel had crashed. */
cudaError_t lasting_fault() {
    return getenv("KINHOP_FIBRE_FAULT") ? cudaErrorIllegalAddress : cudaSuccess;
}

} // namespace

cudaError_t cudaGetLastError() {
    return cudaSuccess;
}

const char *cudaGetErrorString(cudaError_t) {
    return "the fibres refused the call";
}

cudaError_t cudaDriverGetVersion(int *version) {
    *version = CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count) {
    *count = 1;
    return cudaSuccess;
}

cudaError_t cudaGetDevice(int *device) {
    *device = 0;
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
    return device == 0 ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int) {
    *properties = {"CPU fibres", MEMORY_BYTES, 9, 0, MULTIPROCESSORS};
    return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int) {
    const int values[] = {MULTIPROCESSORS, PROCESSOR_THREADS, simt::SHARED_BYTES, CACHE_BYTES};
    *value = values[attribute];
    return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, const void *) {
    *attributes = {};
    return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void *, int, int) {
    return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes) {
    std::lock_guard<std::mutex> guard(lock);
    *free_bytes = bytes_left();
    *total_bytes = MEMORY_BYTES;
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **memory, size_t bytes) {
    if (lasting_fault() != cudaSuccess)
        return lasting_fault();
    std::lock_guard<std::mutex> guard(lock);
    if (bytes > bytes_left() || posix_memalign(memory, 256, bytes) != 0)
        return cudaErrorMemoryAllocation;
    memset(*memory, 0xff, bytes); /* a NaN, or an index out of range */
    blocks[(uintptr_t)*memory] = bytes;
    held_bytes += bytes;
    return cudaSuccess;
}

cudaError_t cudaFree(void *memory) {
    std::lock_guard<std::mutex> guard(lock);
    held_bytes -= blocks.at((uintptr_t)memory);
    blocks.erase((uintptr_t)memory);
    free(memory);
    return cudaSuccess;
}

cudaError_t cudaMallocHost(void **memory, size_t bytes) {
    *memory = malloc(bytes);
    return *memory ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaFreeHost(void *memory) {
    free(memory);
    return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes, const void *memory) {
    std::lock_guard<std::mutex> guard(lock);
    auto after = blocks.upper_bound((uintptr_t)memory);
    bool inside = after != blocks.begin() &&
                  (uintptr_t)memory - std::prev(after)->first < std::prev(after)->second;
    *attributes = {inside ? cudaMemoryTypeDevice : cudaMemoryTypeUnregistered, 0};
    return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void *memory, int value, size_t bytes, cudaStream_t) {
    memset(memory, value, bytes);
    return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, int, cudaStream_t) {
    memcpy(to, from, bytes);
    return cudaSuccess;
}

cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                              size_t width, size_t height, int, cudaStream_t) {
    for (size_t row = 0; row < height; row++)
        memcpy((char *)to + row * to_pitch, (const char *)from + row * from_pitch, width);
    return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize() {
    return cudaSuccess;
}

/* A stream or an event is a byte, so that making one can fail, and a sanitizer sees one leak. */
cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned) {
    return cudaMallocHost(stream, 1);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    return cudaFreeHost(stream);
}

cudaError_t cudaStreamSynchronize(cudaStream_t) {
    return lasting_fault();
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned) {
    return cudaMallocHost(event, 1);
}

cudaError_t cudaEventRecord(cudaEvent_t, cudaStream_t) {
    return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t) {
    return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    return cudaFreeHost(event);
}
