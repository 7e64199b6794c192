/* The passes of table_passes.h, on the CPU. */
#include "hash/table_passes.h"

enum {
    MIN_PARALLEL_ROWS = 1 << 16, /* fewer are done before threads would wake */
    SCAN_PARTS = 64
};

kinhop_status kh_restride_cpu(kinhop_context *context, const kh_restriding *job) {
    const kh_restriding local = *job;
    bool is_large = local.count >= MIN_PARALLEL_ROWS;
#pragma omp parallel for num_threads(context->threads) firstprivate(local) if (is_large)
    for (uint64_t row = 0; row < local.count; row++)
        kh_restride_row(&local, row);
    return KINHOP_OK;
}

kinhop_status kh_pack_found_cpu(kinhop_context *context, const kh_packing *job) {
    const kh_packing local = *job;
    bool is_large = local.count >= MIN_PARALLEL_ROWS;
#pragma omp parallel for num_threads(context->threads) firstprivate(local) if (is_large)
    for (uint64_t row = 0; row < local.count; row++)
        kh_pack_row(&local, row);
    return KINHOP_OK;
}

kinhop_status kh_measure_strings_cpu(kinhop_context *context, const uint64_t *offsets,
                                     uint64_t count, uint64_t data_bytes, kh_extent *extent) {
    uint64_t flaws = 0;
    bool is_large = count >= MIN_PARALLEL_ROWS;
#pragma omp parallel for num_threads(context->threads) reduction(+ : flaws) if (is_large)
    for (uint64_t row = 0; row < count; row++)
        flaws += !kh_string_is_sound(offsets, row, data_bytes);
    *extent = (kh_extent){offsets[0], offsets[count], flaws == 0};
    return KINHOP_OK;
}

kinhop_status kh_count_found_cpu(kinhop_context *context, const uint8_t *found, uint64_t count,
                                 uint64_t *counts) {
#pragma omp parallel for num_threads(context->threads) if (count >= MIN_PARALLEL_ROWS)
    for (uint64_t row = 0; row < count; row++)
        counts[row] = found[row];
    return KINHOP_OK;
}

kinhop_status kh_sum_counts_cpu(kinhop_context *context, const uint64_t *counts, uint64_t count,
                                uint64_t *total) {
    uint64_t sum = 0;
    bool is_large = count >= MIN_PARALLEL_ROWS;
#pragma omp parallel for num_threads(context->threads) reduction(+ : sum) if (is_large)
    for (uint64_t row = 0; row < count; row++)
        sum += counts[row];
    *total = sum;
    return KINHOP_OK;
}

/* Returns the sum of all, and of `before`. */
static uint64_t scan(uint64_t *counts, uint64_t begin, uint64_t end, uint64_t before) {
    for (uint64_t row = begin; row < end; row++) {
        uint64_t count = counts[row];
        counts[row] = before;
        before += count;
    }
    return before;
}

kinhop_status kh_scan_counts_cpu(kinhop_context *context, kh_pool *pool, uint64_t *counts,
                                 uint64_t count) {
    (void)pool;
    uint64_t sums[SCAN_PARTS];
#pragma omp parallel num_threads(context->threads) if (count >= MIN_PARALLEL_ROWS)
    {
#pragma omp for
        for (uint64_t part = 0; part < SCAN_PARTS; part++)
            sums[part] =
                scan(counts, count * part / SCAN_PARTS, count * (part + 1) / SCAN_PARTS, 0);
#pragma omp single
        scan(sums, 0, SCAN_PARTS, 0);
#pragma omp for
        for (uint64_t part = 0; part < SCAN_PARTS; part++) {
            uint64_t before = sums[part];
            uint64_t end = count * (part + 1) / SCAN_PARTS;
            for (uint64_t row = count * part / SCAN_PARTS; row < end; row++)
                counts[row] += before;
        }
    }
    return KINHOP_OK;
}
