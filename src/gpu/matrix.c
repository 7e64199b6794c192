#include "gpu/matrix.h"

#include "gpu/array.h"
#include "gpu/runtime.h"

#include <string.h>

kinhop_status kh_check_matrix(kinhop_context *context, const kinhop_array *array,
                              const char *name) {
    KH_TRY(kh_check_array(context, array, name, KINHOP_UINT8));
    if (array->row_stride < 0 || kh_row_stride(array) < kh_row_bytes(array))
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT,
                       "The row stride of the %s must be at least the size of a row.", name);
    return KINHOP_OK;
}

kinhop_status kh_copy_matrix(kinhop_context *context, const kinhop_array *to,
                             const kinhop_array *from) {
    uint64_t row_bytes = kh_row_bytes(from);
    if (from->rows == 0 || row_bytes == 0)
        return KINHOP_OK;
    if (to->location == KINHOP_GPU || from->location == KINHOP_GPU) {
        KH_TRY(kh_gpu_start(context));
        if (kh_row_stride(to) == row_bytes && kh_row_stride(from) == row_bytes)
            KH_TRY(kh_copy(context, to->data, to->location, from->data, from->location,
                           from->rows * row_bytes));
        else
            KH_TRY(KH_ON_GPU(kh_gpu_copy_rows(context, to, from)));
        return kh_wait(context, KINHOP_GPU);
    }
    for (uint64_t row = 0; row < from->rows; row++)
        memcpy((char *)to->data + row * kh_row_stride(to),
               (const char *)from->data + row * kh_row_stride(from), row_bytes);
    return KINHOP_OK;
}

kinhop_status kh_stage_output(kinhop_context *context, kh_pool *pool, kinhop_location location,
                              kinhop_array *array) {
    if (!array->data || array->location == location)
        return KINHOP_OK;
    void *room = kh_allocate_at(context, pool, location, array->rows, kh_row_bytes(array));
    *array = kinhop_matrix(room, array->type, array->rows, array->columns, location);
    return room ? KINHOP_OK : context->status;
}

kinhop_status kh_deliver_output(kinhop_context *context, const kinhop_array *array,
                                const kinhop_array *staged) {
    return staged->data == array->data ? KINHOP_OK : kh_copy_matrix(context, array, staged);
}
