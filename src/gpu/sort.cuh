/* Sorting and scanning whole arrays, by CUB. Everything is 64-bit words, into which callers pack
 * their fields, because each further type would add its own kernels to the library. */
#ifndef KH_GPU_SORT_CUH
#define KH_GPU_SORT_CUH

#include "gpu/gpu.cuh"

/* The room for sorts of up to some count. Input and output are in `keys` and `values`, which a sort
 * may swap with their spares. */
struct kh_sorter {
    uint64_t *keys;
    uint64_t *values; /* or NULL */
    uint64_t *spare_keys;
    uint64_t *spare_values;
    int begin_bit;
    int end_bit;
    char *work;
    size_t work_bytes;
};

/* Sorts by the key bits from `begin_bit` up to `end_bit`, keeping the order of equal keys. With
 * NULL `work` it only sets `work_bytes`. */
kinhop_status kh_run_sorter(kinhop_context *context, kh_sorter *sorter, uint64_t count);

/* The work that a sorter needs for any bits of so many keys. */
static inline kinhop_status kh_sorter_work_bytes(kinhop_context *context, uint64_t count,
                                                 bool with_values, size_t *bytes) {
    uint64_t unread = 0;
    kh_sorter sorter = {NULL, with_values ? &unread : NULL, NULL, NULL, 0, 64, NULL, 0};
    KH_TRY(kh_run_sorter(context, &sorter, count));
    *bytes = sorter.work_bytes;
    return KINHOP_OK;
}

/* Gives the rest of its room to a sorter that has its keys, values and bits. */
static inline kinhop_status kh_equip_sorter(kinhop_context *context, kh_pool *pool,
                                            kh_sorter *sorter, uint64_t count) {
    KH_TRY(kh_gpu_new(context, pool, count, &sorter->spare_keys));
    if (sorter->values)
        KH_TRY(kh_gpu_new(context, pool, count, &sorter->spare_values));
    KH_TRY(kh_run_sorter(context, sorter, count));
    return kh_gpu_new(context, pool, sorter->work_bytes, &sorter->work);
}

/* One sort. `*keys`, and `*values` unless that is NULL, are blocks of `pool`, and may be replaced
 * by others. */
static inline kinhop_status kh_gpu_sort(kinhop_context *context, kh_pool *pool, uint64_t **keys,
                                        uint64_t **values, uint64_t count, int begin_bit,
                                        int end_bit) {
    if (count < 2 || begin_bit >= end_bit)
        return KINHOP_OK;
    kh_sorter sorter = {*keys, *values, NULL, NULL, begin_bit, end_bit, NULL, 0};
    KH_TRY(kh_equip_sorter(context, pool, &sorter, count));
    KH_TRY(kh_run_sorter(context, &sorter, count));
    *keys = sorter.keys;
    *values = sorter.values;
    kh_free(pool, sorter.work);
    kh_free(pool, sorter.spare_keys);
    kh_free(pool, sorter.spare_values);
    return KINHOP_OK;
}

/* Replaces each value by the sum of those before it. */
kinhop_status kh_gpu_scan(kinhop_context *context, kh_pool *pool, uint64_t *values, uint64_t count);

#endif
