/* Passes over the arrays of a batch, which the public calls need around a store's own work. What
 * one row contributes is defined here; table_cpu.c and table_gpu.cu run it. None allocates, except
 * where it takes a pool or gives a result to the host. */
#ifndef KH_HASH_TABLE_PASSES_H
#define KH_HASH_TABLE_PASSES_H

#include "hash/store.h"

KH_BEGIN_C

/* Copies values of 1, 4 or 8 bytes between vectors at one location. Strides are in bytes. */
typedef struct kh_restriding {
    char *to;
    int64_t to_stride;
    const char *from;
    int64_t from_stride;
    size_t width;
    uint64_t count;
} kh_restriding;

KH_SHARED void kh_copy_bits(void *to, const void *from, size_t width) {
    if (width == sizeof(uint64_t))
        *(uint64_t *)to = *(const uint64_t *)from;
    else if (width == sizeof(uint32_t))
        *(uint32_t *)to = *(const uint32_t *)from;
    else
        *(uint8_t *)to = *(const uint8_t *)from;
}

KH_SHARED void kh_restride_row(const kh_restriding *job, uint64_t row) {
    kh_copy_bits(job->to + (int64_t)row * job->to_stride,
                 job->from + (int64_t)row * job->from_stride, job->width);
}

/* Puts the values of the keys that were found side by side. */
typedef struct kh_packing {
    char *to;
    const char *from;
    const uint64_t *offsets;
    size_t width;
    uint64_t count;
} kh_packing;

KH_SHARED void kh_pack_row(const kh_packing *job, uint64_t row) {
    if (job->offsets[row + 1] > job->offsets[row])
        kh_copy_bits(job->to + job->offsets[row] * job->width, job->from + row * job->width,
                     job->width);
}

/* The part of their data that strings take up, if they are sound. */
typedef struct kh_extent {
    uint64_t begin, end;
    bool is_sound;
} kh_extent;

KH_SHARED bool kh_string_is_sound(const uint64_t *offsets, uint64_t row, uint64_t data_bytes) {
    return offsets[row] <= offsets[row + 1] && offsets[row + 1] <= data_bytes &&
           offsets[row + 1] - offsets[row] <= KINHOP_MAX_KEY_BYTES;
}

/* Runs a pass at a location. */
#define KH_PASS(name, location, ...)                                                               \
    ((location) == KINHOP_GPU ? KH_ON_GPU(name##_gpu(__VA_ARGS__)) : name##_cpu(__VA_ARGS__))

#define KH_DECLARE_PASS(name, ...)                                                                 \
    kinhop_status name##_cpu(kinhop_context *context, __VA_ARGS__);                                \
    kinhop_status name##_gpu(kinhop_context *context, __VA_ARGS__)

KH_DECLARE_PASS(kh_restride, const kh_restriding *job);
KH_DECLARE_PASS(kh_pack_found, const kh_packing *job);
KH_DECLARE_PASS(kh_measure_strings, const uint64_t *offsets, uint64_t count, uint64_t data_bytes,
                kh_extent *extent);
KH_DECLARE_PASS(kh_count_found, const uint8_t *found, uint64_t count, uint64_t *counts);
KH_DECLARE_PASS(kh_sum_counts, const uint64_t *counts, uint64_t count, uint64_t *total);
/* Replaces each count by the sum of those before it. */
KH_DECLARE_PASS(kh_scan_counts, kh_pool *pool, uint64_t *counts, uint64_t count);

KH_END_C
#endif
