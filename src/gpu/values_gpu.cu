#include "gpu/values.h"

#include "gpu/warp.cuh"

static __global__ void convert_values(kh_conversion conversion, unsigned long long *first_misfit) {
    KH_FOR_EACH (index, conversion.count) {
        if (!kh_convert_value(&conversion, index)) {
            atomicMin(first_misfit, (unsigned long long)index);
            return;
        }
    }
}

static kinhop_status convert(kinhop_context *context, kh_pool *scratch,
                             const kh_conversion *conversion, uint64_t *first_misfit) {
    uint64_t *on_gpu = NULL;
    KH_TRY(kh_gpu_new(context, scratch, 1, &on_gpu));
    KH_TRY(kh_upload(context, on_gpu, &conversion->count));
    KH_TRY(kh_launch(context, convert_values, kh_grid_for(context, conversion->count), *conversion,
                     (unsigned long long *)on_gpu));
    return kh_download(context, first_misfit, on_gpu);
}

kinhop_status kh_convert_gpu(kinhop_context *context, const kh_conversion *conversion,
                             uint64_t *first_misfit) {
    kh_pool scratch = {};
    kinhop_status status = convert(context, &scratch, conversion, first_misfit);
    kh_pool_release(&scratch);
    return status;
}

/* Each block profiles its share of the values, merging its threads' in a fixed tree. */
static __global__ void profile_values(const void *values, kinhop_type type, uint64_t count,
                                      kh_profile *block_profiles) {
    __shared__ kh_profile profiles[KH_BLOCK_THREADS];
    kh_profile own = kh_empty_profile();
    KH_FOR_EACH (index, count) {
        kh_profile_value(&own, values, type, index);
    }
    profiles[threadIdx.x] = own;
    for (unsigned half = KH_BLOCK_THREADS / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            kh_merge_profile(&profiles[threadIdx.x], &profiles[threadIdx.x + half]);
    }
    if (threadIdx.x == 0)
        block_profiles[blockIdx.x] = profiles[0];
}

static kinhop_status profile(kinhop_context *context, kh_pool *scratch, const void *values,
                             kinhop_type type, uint64_t count, kh_profile *whole) {
    kh_grid grid = kh_grid_for(context, count);
    kh_profile *on_gpu = NULL;
    kh_profile *on_host = KH_NEW(context, scratch, kh_profile, grid.blocks);
    if (!on_host)
        return KINHOP_NO_MEMORY;
    KH_TRY(kh_gpu_new(context, scratch, grid.blocks, &on_gpu));
    KH_TRY(kh_launch(context, profile_values, grid, values, type, count, on_gpu));
    KH_TRY(kh_download(context, on_host, on_gpu, grid.blocks));
    *whole = kh_empty_profile();
    for (uint64_t block = 0; block < grid.blocks; block++)
        kh_merge_profile(whole, &on_host[block]);
    return KINHOP_OK;
}

kinhop_status kh_profile_gpu(kinhop_context *context, const void *values, kinhop_type type,
                             uint64_t count, kh_profile *whole) {
    kh_pool scratch = {};
    kinhop_status status = profile(context, &scratch, values, type, count, whole);
    kh_pool_release(&scratch);
    return status;
}
