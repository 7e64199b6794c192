/* The passes of table_passes.h, on the GPU: a thread a row. */
#include "hash/table_passes.h"

#include "gpu/channels.cuh"
#include "gpu/sort.cuh"
#include "gpu/warp.cuh"

static __global__ void restride_rows(kh_restriding job) {
    KH_FOR_EACH (row, job.count) {
        kh_restride_row(&job, row);
    }
}

kinhop_status kh_restride_gpu(kinhop_context *context, const kh_restriding *job) {
    return kh_launch(context, restride_rows, kh_grid_for(context, job->count), *job);
}

static __global__ void pack_found_rows(kh_packing job) {
    KH_FOR_EACH (row, job.count) {
        kh_pack_row(&job, row);
    }
}

kinhop_status kh_pack_found_gpu(kinhop_context *context, const kh_packing *job) {
    return kh_launch(context, pack_found_rows, kh_grid_for(context, job->count), *job);
}

/* `extent` is pinned. Threads that race to it all write the same. */
static __global__ void measure_strings(const uint64_t *offsets, uint64_t count, uint64_t data_bytes,
                                       kh_extent *extent) {
    if (blockIdx.x == 0 && threadIdx.x == 0) {
        extent->begin = offsets[0];
        extent->end = offsets[count];
    }
    KH_FOR_EACH (row, count) {
        if (!kh_string_is_sound(offsets, row, data_bytes)) {
            extent->is_sound = false;
            return;
        }
    }
}

kinhop_status kh_measure_strings_gpu(kinhop_context *context, const uint64_t *offsets,
                                     uint64_t count, uint64_t data_bytes, kh_extent *extent) {
    kh_extent *pinned = NULL;
    KH_TRY(kh_carve_channel(context, &pinned, [](kh_carver *) {}));
    pinned->is_sound = true;
    KH_TRY(kh_launch(context, measure_strings, kh_grid_for(context, count), offsets, count,
                     data_bytes, pinned));
    KH_TRY(kh_gpu_wait(context));
    *extent = *pinned;
    return KINHOP_OK;
}

static __global__ void count_found_rows(const uint8_t *found, uint64_t count, uint64_t *counts) {
    KH_FOR_EACH (row, count) {
        counts[row] = found[row];
    }
}

kinhop_status kh_count_found_gpu(kinhop_context *context, const uint8_t *found, uint64_t count,
                                 uint64_t *counts) {
    return kh_launch(context, count_found_rows, kh_grid_for(context, count), found, count, counts);
}

static __global__ void sum_counts(const uint64_t *counts, uint64_t count,
                                  unsigned long long *total) {
    unsigned long long sum = 0;
    KH_FOR_EACH (row, count) {
        sum += counts[row];
    }
    sum = kh_warp_sum(sum);
    if (kh_lane() == 0)
        atomicAdd(total, sum);
}

kinhop_status kh_sum_counts_gpu(kinhop_context *context, const uint64_t *counts, uint64_t count,
                                uint64_t *total) {
    uint64_t *pinned = NULL;
    uint64_t *sum = NULL;
    KH_TRY(kh_carve_channel(context, &pinned,
                            [&](kh_carver *carver) { sum = kh_carve<uint64_t>(carver, 1); }));
    KH_TRY(kh_gpu_zero(context, sum, 1));
    KH_TRY(kh_launch(context, sum_counts, kh_grid_for(context, count), counts, count,
                     (unsigned long long *)sum));
    return kh_download(context, total, sum);
}

kinhop_status kh_scan_counts_gpu(kinhop_context *context, kh_pool *pool, uint64_t *counts,
                                 uint64_t count) {
    return kh_gpu_scan(context, pool, counts, count);
}
