/* Stands in for src/gpu/sort.cu. Like it, the sort hands back other blocks than it was given. */
#include "gpu/sort.cuh"

#include <algorithm>
#include <numeric>
#include <vector>

static kinhop_status permute(kinhop_context *context, kh_pool *pool,
                             const std::vector<uint64_t> &order, uint64_t **words) {
    uint64_t *permuted = nullptr;
    KH_TRY(kh_gpu_new(context, pool, order.size(), &permuted));
    for (size_t i = 0; i < order.size(); i++)
        permuted[i] = (*words)[order[i]];
    kh_free(pool, *words);
    *words = permuted;
    return KINHOP_OK;
}

kinhop_status kh_gpu_sort(kinhop_context *context, kh_pool *pool, uint64_t **keys,
                          uint64_t **values, uint64_t count, int begin_bit, int end_bit) {
    if (begin_bit >= end_bit)
        return KINHOP_OK;
    uint64_t mask = ~uint64_t{0} >> (64 - end_bit) >> begin_bit << begin_bit;
    const uint64_t *unsorted = *keys;
    std::vector<uint64_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [=](uint64_t a, uint64_t b) {
        return (unsorted[a] & mask) < (unsorted[b] & mask);
    });
    KH_TRY(permute(context, pool, order, keys));
    return *values ? permute(context, pool, order, values) : KINHOP_OK;
}

kinhop_status kh_gpu_scan(kinhop_context *, kh_pool *, uint64_t *values, uint64_t count) {
    std::exclusive_scan(values, values + count, values, uint64_t{0});
    return KINHOP_OK;
}
