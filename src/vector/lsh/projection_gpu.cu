#include "vector/lsh/projection.h"

#include "gpu/warp.cuh"

static __global__ void write_projected(kh_planes planes, kh_projected chunk, kh_code_rows codes) {
    KH_FOR_EACH (i, (uint64_t)chunk.count * codes.columns)
        kh_write_projected(&planes, &chunk, &codes, i / codes.columns, i % codes.columns);
}

kinhop_status kh_write_projected_gpu(kinhop_context *context, const kh_planes *planes,
                                     const kh_projected *chunk, const kh_code_rows *codes) {
    kh_grid grid = kh_grid_for(context, (uint64_t)chunk->count * codes->columns);
    return kh_launch(context, write_projected, grid, *planes, *chunk, *codes);
}
