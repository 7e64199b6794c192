/* Copies between the host and the GPU.
 *
 * CUDA moves pageable memory at 10 GB/s and pinned memory at 55, but pinning takes 0.3 s a GiB. So
 * large copies pass through a few small pinned buffers. Each thread has two, and fills or drains
 * one while the other is in flight, on a stream of its own so that the bus does not idle between
 * pieces. Rows that lie apart on the host are packed, or unpacked, in the same pass. */
#include "gpu/gpu.cuh"
#include "gpu/matrix.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

enum {
    BUFFER_BYTES = 1 << 20,       /* long enough in flight to hide the cost of starting a copy */
    MAX_COPY_THREADS = 16,        /* 8 fill the buffers at under half the speed of the bus */
    MIN_PINNING_BYTES = 32 << 20, /* less is done before the buffers would be pinned */
    MIN_STAGED_BYTES = 4 << 20    /* once they are; less would leave most threads idle */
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

static int copy_threads(const kinhop_context *context) {
    return (int)kh_min((uint64_t)context->threads, MAX_COPY_THREADS);
}

/* Whether so many bytes should pass through the buffers, which are then ready. */
static bool prepare_staging(kinhop_context *context, uint64_t bytes) {
    if (bytes >= MIN_PINNING_BYTES && !context->gpu->staging)
        context->gpu->staging = make_staging(copy_threads(context));
    return bytes >= MIN_STAGED_BYTES && context->gpu->staging;
}

/* ---- Through the buffers ---- */

struct staged_copy {
    const kh_transfer *transfers;
    size_t count;
    bool upload;
    /* On the host, a transfer is rows of this size and stride: those listed, or else all. */
    uint64_t row_bytes;
    uint64_t stride;
    const uint32_t *rows;
};

/* One pinned buffer, and the piece of a transfer that is passing through it. */
struct staged_piece {
    char *buffer;
    cudaEvent_t arrival;
    const kh_transfer *whole;
    uint64_t start;
    uint64_t bytes;
};

/* Fills the buffer from the host's rows, or drains it to them. It may start or end within one. */
static void exchange(const staged_copy *copy, const staged_piece *piece) {
    uint64_t row = piece->start / copy->row_bytes;
    uint64_t within = piece->start % copy->row_bytes;
    for (uint64_t done = 0; done < piece->bytes; row++, within = 0) {
        uint64_t offset = (copy->rows ? copy->rows[row] : row) * copy->stride + within;
        uint64_t bytes = kh_min(copy->row_bytes - within, piece->bytes - done);
        if (copy->upload)
            memcpy(piece->buffer + done, (const char *)piece->whole->from + offset, bytes);
        else
            memcpy((char *)piece->whole->to + offset, piece->buffer + done, bytes);
        done += bytes;
    }
}

static kinhop_status send(kinhop_context *context, const staged_copy *copy,
                          const staged_piece *piece) {
    void *to = piece->buffer;
    const void *from = piece->buffer;
    if (copy->upload) {
        exchange(copy, piece);
        to = (char *)piece->whole->to + piece->start;
    } else {
        from = (const char *)piece->whole->from + piece->start;
    }
    KH_TRY(kh_check_cuda(
        context, cudaMemcpyAsync(to, from, piece->bytes, cudaMemcpyDefault, cudaStreamPerThread)));
    return kh_check_cuda(context, cudaEventRecord(piece->arrival, cudaStreamPerThread));
}

static kinhop_status receive(kinhop_context *context, const staged_copy *copy,
                             const staged_piece *piece) {
    if (piece->bytes == 0)
        return KINHOP_OK;
    KH_TRY(kh_check_cuda(context, cudaEventSynchronize(piece->arrival)));
    if (!copy->upload)
        exchange(copy, piece);
    return KINHOP_OK;
}

/* The transfers are cut into pieces, which are dealt to the threads in turn. */
static kinhop_status move_share(kinhop_context *context, const staged_copy *copy) {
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
    for (size_t i = 0; i < copy->count; i++) {
        const kh_transfer *whole = &copy->transfers[i];
        for (size_t start = 0; start < whole->bytes; start += BUFFER_BYTES, dealt++) {
            if (dealt % threads != thread)
                continue;
            staged_piece *piece = &pair[dealt / threads % 2];
            KH_TRY(receive(context, copy, piece));
            piece->whole = whole;
            piece->start = start;
            piece->bytes = kh_min(whole->bytes - start, BUFFER_BYTES);
            KH_TRY(send(context, copy, piece));
        }
    }
    KH_TRY(receive(context, copy, &pair[0]));
    return receive(context, copy, &pair[1]);
}

static kinhop_status copy_staged(kinhop_context *context, const staged_copy *copy) {
    KH_TRY(kh_gpu_wait(context)); /* the threads' streams do not queue behind the context's */
    bool failed = false;
#pragma omp parallel num_threads(copy_threads(context)) reduction(|| : failed)
    failed = move_share(context, copy) != KINHOP_OK;
    return failed ? context->status : KINHOP_OK;
}

kinhop_status kh_gpu_stage_rows(kinhop_context *context, const kinhop_array *to,
                                const kinhop_array *from, const uint32_t *rows, bool *staged) {
    bool upload = to->location == KINHOP_GPU;
    uint64_t row_bytes = kh_row_bytes(to);
    kh_transfer whole = {to->data, from->data, to->rows * row_bytes};
    *staged = to->location != from->location && kh_row_stride(upload ? to : from) == row_bytes &&
              (upload || !rows) && prepare_staging(context, whole.bytes);
    staged_copy copy = {&whole, 1, upload, row_bytes, kh_row_stride(upload ? from : to), rows};
    return *staged ? copy_staged(context, &copy) : KINHOP_OK;
}

/* ---- Either way ---- */

static kinhop_status copy_directly(kinhop_context *context, const kh_transfer *transfer) {
    return kh_check_cuda(context, cudaMemcpyAsync(transfer->to, transfer->from, transfer->bytes,
                                                  cudaMemcpyDefault, context->gpu->stream));
}

static bool is_pinned(const void *memory) {
    cudaPointerAttributes attributes;
    return cudaPointerGetAttributes(&attributes, memory) == cudaSuccess &&
           attributes.type == cudaMemoryTypeHost;
}

kinhop_status kh_gpu_transfer(kinhop_context *context, const kh_transfer *transfers, size_t count,
                              kinhop_location destination) {
    bool upload = destination == KINHOP_GPU;
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += transfers[i].bytes;
    if (bytes >= MIN_STAGED_BYTES && !is_pinned(upload ? transfers->from : transfers->to) &&
        prepare_staging(context, bytes)) {
        staged_copy copy = {transfers, count, upload, bytes, bytes, NULL};
        return copy_staged(context, &copy);
    }
    for (size_t i = 0; i < count; i++)
        if (transfers[i].bytes > 0)
            KH_TRY(copy_directly(context, &transfers[i]));
    return kh_gpu_wait(context);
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
    bool staged = false;
    KH_TRY(kh_gpu_stage_rows(context, to, from, NULL, &staged));
    if (staged)
        return KINHOP_OK;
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
