/* Stands in for src/gpu/sort.cu. Like it, the sort hands back other blocks than it was given. */
#include "gpu/sort.cuh"

#include <algorithm>
#include <numeric>
#include <vector>

static void permute(const std::vector<uint64_t> &order, uint64_t *&words, uint64_t *&spare) {
    for (size_t i = 0; i < order.size(); i++)
        spare[i] = words[order[i]];
    std::swap(words, spare);
}

kinhop_status kh_run_sorter(kinhop_context *, kh_sorter *sorter, uint64_t count) {
    if (!sorter->work) {
        sorter->work_bytes = 1;
        return KINHOP_OK;
    }
    uint64_t mask = ~uint64_t{0} >> (64 - sorter->end_bit) >> sorter->begin_bit
                                                                  << sorter->begin_bit;
    const uint64_t *unsorted = sorter->keys;
    std::vector<uint64_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [=](uint64_t a, uint64_t b) {
        return (unsorted[a] & mask) < (unsorted[b] & mask);
    });
    permute(order, sorter->keys, sorter->spare_keys);
    if (sorter->values)
        permute(order, sorter->values, sorter->spare_values);
    return KINHOP_OK;
}

kinhop_status kh_gpu_scan(kinhop_context *, kh_pool *, uint64_t *values, uint64_t count) {
    std::exclusive_scan(values, values + count, values, uint64_t{0});
    return KINHOP_OK;
}
