#include "gpu/sort.cuh"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

typedef cub::DoubleBuffer<uint64_t> buffer_pair;

/* With NULL `work` it only sets `work_bytes`. */
static cudaError_t radix_sort(void *work, size_t &work_bytes, buffer_pair &keys,
                              buffer_pair &values, uint64_t count, int begin_bit, int end_bit,
                              cudaStream_t stream) {
    if (values.Current())
        return cub::DeviceRadixSort::SortPairs(work, work_bytes, keys, values, count, begin_bit,
                                               end_bit, stream);
    return cub::DeviceRadixSort::SortKeys(work, work_bytes, keys, count, begin_bit, end_bit,
                                          stream);
}

kinhop_status kh_gpu_sort(kinhop_context *context, kh_pool *pool, uint64_t **keys,
                          uint64_t **values, uint64_t count, int begin_bit, int end_bit) {
    if (count < 2 || begin_bit >= end_bit)
        return KINHOP_OK;
    buffer_pair key_pair(*keys, NULL);
    buffer_pair value_pair(*values, NULL);
    KH_TRY(kh_gpu_new(context, pool, count, &key_pair.d_buffers[1]));
    if (*values)
        KH_TRY(kh_gpu_new(context, pool, count, &value_pair.d_buffers[1]));

    char *work = NULL;
    size_t work_bytes = 0;
    cudaStream_t stream = context->gpu->stream;
    KH_TRY(kh_check_cuda(context, radix_sort(NULL, work_bytes, key_pair, value_pair, count,
                                             begin_bit, end_bit, stream)));
    KH_TRY(kh_gpu_new(context, pool, work_bytes, &work));
    KH_TRY(kh_check_cuda(context, radix_sort(work, work_bytes, key_pair, value_pair, count,
                                             begin_bit, end_bit, stream)));
    *keys = key_pair.Current();
    *values = value_pair.Current();
    kh_free(pool, work);
    kh_free(pool, key_pair.Alternate());
    kh_free(pool, value_pair.Alternate());
    return KINHOP_OK;
}

kinhop_status kh_gpu_scan(kinhop_context *context, kh_pool *pool, uint64_t *values,
                          uint64_t count) {
    char *work = NULL;
    size_t work_bytes = 0;
    cudaStream_t stream = context->gpu->stream;
    KH_TRY(kh_check_cuda(context,
                         cub::DeviceScan::ExclusiveSum(NULL, work_bytes, values, count, stream)));
    KH_TRY(kh_gpu_new(context, pool, work_bytes, &work));
    KH_TRY(kh_check_cuda(context,
                         cub::DeviceScan::ExclusiveSum(work, work_bytes, values, count, stream)));
    kh_free(pool, work);
    return KINHOP_OK;
}
