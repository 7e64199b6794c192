/* Gathers rows within the GPU. Their numbers travel as the kernel's argument, a launch's worth at a
 * time, so that no memory is needed for them. */
#include "gpu/matrix.h"
#include "gpu/warp.cuh"

#include <string.h>

enum {
    ROWS_A_LAUNCH = 1000 /* a kernel's arguments may take 4 KiB */
};

struct gathering {
    char *to;
    uint64_t to_stride;
    const char *from;
    uint64_t from_stride;
    uint64_t row_bytes;
    uint32_t count;
    uint32_t rows[ROWS_A_LAUNCH];
};

/* A warp copies a row. */
template <typename Word>
static __global__ void gather(const gathering job) {
    KH_FOR_EACH (thread, (uint64_t)job.count * KH_WARP) {
        uint64_t nth = thread / KH_WARP;
        Word *to = (Word *)(job.to + nth * job.to_stride);
        const Word *from = (const Word *)(job.from + job.rows[nth] * job.from_stride);
        for (uint64_t word = kh_lane(); word < job.row_bytes / sizeof(Word); word += KH_WARP)
            to[word] = from[word];
    }
}

kinhop_status kh_gather_on_gpu(kinhop_context *context, const kinhop_array *to,
                               const kinhop_array *from, const uint32_t *rows) {
    gathering job = {};
    job.to_stride = kh_row_stride(to);
    job.from = (const char *)from->data;
    job.from_stride = kh_row_stride(from);
    job.row_bytes = kh_row_bytes(to);
    uint64_t offsets =
        (uintptr_t)to->data | job.to_stride | (uintptr_t)job.from | job.from_stride | job.row_bytes;
    auto kernel = offsets % 16 == 0  ? gather<uint4>
                  : offsets % 4 == 0 ? gather<uint32_t>
                                     : gather<char>;
    for (uint64_t first = 0; first < to->rows; first += ROWS_A_LAUNCH) {
        job.to = (char *)to->data + first * job.to_stride;
        job.count = (uint32_t)kh_min(to->rows - first, ROWS_A_LAUNCH);
        memcpy(job.rows, rows + first, job.count * sizeof *rows);
        KH_TRY(kh_launch(context, kernel, kh_grid_for(context, job.count * KH_WARP), job));
    }
    return KINHOP_OK;
}
