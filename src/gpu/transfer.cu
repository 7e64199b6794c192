/* Copies between the host and the GPU.
 *
 * CUDA moves pageable memory at 10 GB/s and pinned memory at 55, but pinning takes 0.3 s a GiB. So
 * large copies pass through a few small pinned buffers. Each thread has two, and fills or drains
 * one while the other is in flight. */
#include "gpu/gpu.cuh"
#include "gpu/matrix.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

enum {
    BUFFER_BYTES = 2 << 20,     /* long enough in flight to hide the cost of starting a copy */
    MAX_COPY_THREADS = 8,       /* these saturate the bus */
    MIN_STAGED_BYTES = 32 << 20 /* less is done before the buffers would be pinned */
};

struct kh_staging {
    char *memory;
    cudaEvent_t arrivals[2 * MAX_COPY_THREADS];
};

void kh_free_staging(kh_staging *staging) {
    if (!staging)
        return;
    for (cudaEvent_t event : staging->arrivals)
        if (event)
            cudaEventDestroy(event);
    cudaFreeHost(staging->memory);
    free(staging);
}

/* Returns NULL if memory cannot be pinned; copies are then merely slower. */
static kh_staging *make_staging(int threads) {
    kh_staging *staging = (kh_staging *)calloc(1, sizeof *staging);
    bool made = staging && cudaMallocHost((void **)&staging->memory,
                                          2 * (size_t)threads * BUFFER_BYTES) == cudaSuccess;
    for (int i = 0; made && i < 2 * threads; i++)
        made =
            cudaEventCreateWithFlags(&staging->arrivals[i], cudaEventDisableTiming) == cudaSuccess;
    if (made)
        return staging;
    kh_free_staging(staging);
    cudaGetLastError();
    return NULL;
}

/* One pinned buffer, and the piece that is passing through it. */
struct staged_piece {
    char *buffer;
    cudaEvent_t arrival;
    kh_transfer piece;
};

static kinhop_status send(kinhop_context *context, staged_piece *staged, bool upload) {
    const kh_transfer *piece = &staged->piece;
    cudaStream_t stream = context->gpu->stream;
    if (upload)
        memcpy(staged->buffer, piece->from, piece->bytes);
    KH_TRY(kh_check_cuda(context, cudaMemcpyAsync(upload ? piece->to : staged->buffer,
                                                  upload ? staged->buffer : piece->from,
                                                  piece->bytes, cudaMemcpyDefault, stream)));
    return kh_check_cuda(context, cudaEventRecord(staged->arrival, stream));
}

static kinhop_status receive(kinhop_context *context, staged_piece *staged, bool upload) {
    if (staged->piece.bytes == 0)
        return KINHOP_OK;
    KH_TRY(kh_check_cuda(context, cudaEventSynchronize(staged->arrival)));
    if (!upload)
        memcpy(staged->piece.to, staged->buffer, staged->piece.bytes);
    return KINHOP_OK;
}

/* The transfers are cut into pieces, which are dealt to the threads in turn. */
static kinhop_status move_share(kinhop_context *context, const kh_transfer *transfers, size_t count,
                                bool upload) {
    size_t thread = (size_t)omp_get_thread_num();
    size_t threads = (size_t)omp_get_num_threads();
    kh_staging *staging = context->gpu->staging;
    staged_piece pair[2] = {};
    for (size_t i = 0; i < 2; i++) {
        pair[i].buffer = staging->memory + (2 * thread + i) * BUFFER_BYTES;
        pair[i].arrival = staging->arrivals[2 * thread + i];
    }
    KH_TRY(kh_check_cuda(context, cudaSetDevice(context->gpu->index)));

    size_t dealt = 0;
    for (const kh_transfer *whole = transfers; whole < transfers + count; whole++) {
        for (size_t at = 0; at < whole->bytes; at += BUFFER_BYTES, dealt++) {
            if (dealt % threads != thread)
                continue;
            staged_piece *staged = &pair[dealt / threads % 2];
            KH_TRY(receive(context, staged, upload));
            staged->piece = {(char *)whole->to + at, (const char *)whole->from + at,
                             kh_min(whole->bytes - at, BUFFER_BYTES)};
            KH_TRY(send(context, staged, upload));
        }
    }
    KH_TRY(receive(context, &pair[0], upload));
    return receive(context, &pair[1], upload);
}

static kinhop_status copy_directly(kinhop_context *context, const kh_transfer *transfer) {
    return kh_check_cuda(context, cudaMemcpyAsync(transfer->to, transfer->from, transfer->bytes,
                                                  cudaMemcpyDefault, context->gpu->stream));
}

kinhop_status kh_gpu_transfer(kinhop_context *context, const kh_transfer *transfers, size_t count,
                              kinhop_location destination) {
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += transfers[i].bytes;
    int threads = (int)kh_min((uint64_t)context->threads, MAX_COPY_THREADS);
    if (bytes >= MIN_STAGED_BYTES && !context->gpu->staging)
        context->gpu->staging = make_staging(threads);

    if (bytes < MIN_STAGED_BYTES || !context->gpu->staging) {
        for (size_t i = 0; i < count; i++)
            if (transfers[i].bytes > 0)
                KH_TRY(copy_directly(context, &transfers[i]));
        return kh_gpu_wait(context);
    }
    /* The handle of a per-thread stream means another stream on each of the threads below. */
    KH_TRY(kh_gpu_wait(context));
    bool failed = false;
#pragma omp parallel num_threads(threads) reduction(|| : failed)
    failed = move_share(context, transfers, count, destination == KINHOP_GPU) != KINHOP_OK;
    return failed ? context->status : KINHOP_OK;
}

kinhop_status kh_gpu_copy(kinhop_context *context, void *to, kinhop_location to_location,
                          const void *from, kinhop_location from_location, size_t bytes) {
    kh_transfer transfer = {to, from, bytes};
    if (to_location == from_location)
        return copy_directly(context, &transfer);
    return kh_gpu_transfer(context, &transfer, 1, to_location);
}

kinhop_status kh_gpu_copy_rows(kinhop_context *context, const kinhop_array *to,
                               const kinhop_array *from) {
    uint64_t to_stride = kh_row_stride(to);
    uint64_t from_stride = kh_row_stride(from);
    if (kh_max(to_stride, from_stride) <= INT32_MAX) /* CUDA's limit on a pitch */
        return kh_check_cuda(context, cudaMemcpy2DAsync(to->data, to_stride, from->data,
                                                        from_stride, kh_row_bytes(from), from->rows,
                                                        cudaMemcpyDefault, context->gpu->stream));
    for (uint64_t row = 0; row < from->rows; row++) {
        kh_transfer transfer = {(char *)to->data + row * to_stride,
                                (const char *)from->data + row * from_stride, kh_row_bytes(from)};
        KH_TRY(copy_directly(context, &transfer));
    }
    return KINHOP_OK;
}
