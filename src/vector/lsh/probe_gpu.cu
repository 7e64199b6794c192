#include "gpu/warp.cuh"
#include "vector/lsh/keys.h"

/* A thread a query and table. Neighbouring lanes follow one template and write neighbouring keys.
 */
static __global__ void write_probe_keys(kh_lsh_functions functions, kh_projected chunk,
                                        kh_probe_keys out) {
    KH_FOR_EACH (i, chunk.count * functions.tables)
        kh_write_probe_keys(kh_fold_hashes, &functions, &chunk, &out,
                            (uint32_t)i / functions.tables, (uint32_t)i % functions.tables);
}

kinhop_status kh_write_probe_keys_gpu(kinhop_context *context, const kh_lsh_functions *functions,
                                      const kh_projected *chunk, const kh_probe_keys *out) {
    return kh_launch(context, write_probe_keys,
                     kh_grid_for(context, chunk->count * functions->tables), *functions, *chunk,
                     *out);
}
