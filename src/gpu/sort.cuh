/* Sorting and scanning whole arrays, by CUB. Everything is 64-bit words, into which callers pack
 * their fields, because each further type would add its own kernels to the library. */
#ifndef KH_GPU_SORT_CUH
#define KH_GPU_SORT_CUH

#include "gpu/gpu.cuh"

/* Sorts by the key bits from `begin_bit` up to `end_bit`, keeping the order of equal keys. `*keys`,
 * and `*values` unless that is NULL, are blocks of `pool`, and may be replaced by others. */
kinhop_status kh_gpu_sort(kinhop_context *context, kh_pool *pool, uint64_t **keys,
                          uint64_t **values, uint64_t count, int begin_bit, int end_bit);

/* Replaces each value by the sum of those before it. */
kinhop_status kh_gpu_scan(kinhop_context *context, kh_pool *pool, uint64_t *values, uint64_t count);

#endif
