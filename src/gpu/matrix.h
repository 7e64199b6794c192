/* The caller's two-dimensional arrays. `name` is what a sentence calls one. */
#ifndef KH_GPU_MATRIX_H
#define KH_GPU_MATRIX_H

#include "gpu/device.h"

KH_BEGIN_C

static inline uint64_t kh_row_bytes(const kinhop_array *array) {
    return array->columns * kh_type_size(array->type);
}

static inline uint64_t kh_row_stride(const kinhop_array *array) {
    return array->row_stride ? (uint64_t)array->row_stride : kh_row_bytes(array);
}

/* Checks that `array` is well formed, with rows that follow one another without overlapping. */
kinhop_status kh_check_matrix(kinhop_context *context, const kinhop_array *array, const char *name);

/* Copies between checked arrays of one type and shape, at any locations, and waits. */
kinhop_status kh_copy_matrix(kinhop_context *context, const kinhop_array *to,
                             const kinhop_array *from);

/* The same, but row i of `to` gets row rows[i] of `from`. The list is on the host. */
kinhop_status kh_gather_rows(kinhop_context *context, const kinhop_array *to,
                             const kinhop_array *from, const uint32_t *rows);

/* Queues that for two arrays on the GPU. */
kinhop_status kh_gather_on_gpu(kinhop_context *context, const kinhop_array *to,
                               const kinhop_array *from, const uint32_t *rows);

/* Copies or, given `rows`, gathers through the pinned buffers, if those serve and would be quicker.
 */
kinhop_status kh_gpu_stage_rows(kinhop_context *context, const kinhop_array *to,
                                const kinhop_array *from, const uint32_t *rows, bool *staged);

/* Turns an output that lies elsewhere into a stand-in of its shape at `location`, which is later
 * delivered to it. Both leave an array without data alone. */
kinhop_status kh_stage_output(kinhop_context *context, kh_pool *pool, kinhop_location location,
                              kinhop_array *array);
kinhop_status kh_deliver_output(kinhop_context *context, const kinhop_array *array,
                                const kinhop_array *staged);

KH_END_C
#endif
