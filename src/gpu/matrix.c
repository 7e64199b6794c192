#include "gpu/matrix.h"

#include "gpu/array.h"
#include "gpu/runtime.h"

#include <string.h>

enum {
    MIN_PARALLEL_BYTES = 1 << 20, /* less is done before threads would wake */
    RELAY_BYTES = 32 << 20        /* enough for a copy to reach its full speed */
};

kinhop_status kh_check_matrix(kinhop_context *context, const kinhop_array *array,
                              const char *name) {
    KH_TRY(kh_check_array(context, array, name, KINHOP_UINT8));
    if (array->row_stride < 0 || kh_row_stride(array) < kh_row_bytes(array))
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT,
                       "The row stride of the %s must be at least the size of a row.", name);
    return KINHOP_OK;
}

/* `rows` is as in kh_gather_rows, or NULL for all. */
static void copy_on_host(kinhop_context *context, const kinhop_array *to, const kinhop_array *from,
                         const uint32_t *rows) {
    uint64_t row_bytes = kh_row_bytes(to);
    uint64_t to_stride = kh_row_stride(to);
    uint64_t from_stride = kh_row_stride(from);
    bool is_large = to->rows * row_bytes >= MIN_PARALLEL_BYTES;
#pragma omp parallel for num_threads(context->threads) if (is_large)
    for (uint64_t i = 0; i < to->rows; i++)
        memcpy((char *)to->data + i * to_stride,
               (const char *)from->data + (rows ? rows[i] : i) * from_stride, row_bytes);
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
    copy_on_host(context, to, from, NULL);
    return KINHOP_OK;
}

/* Gathers the rows where they are, a part at a time, and copies each part across. */
static kinhop_status relay_rows(kinhop_context *context, kh_pool *scratch, const kinhop_array *to,
                                const kinhop_array *from, const uint32_t *rows) {
    uint64_t at_once = kh_min(to->rows, kh_divide_up(RELAY_BYTES, kh_row_bytes(to)));
    void *room = kh_allocate_at(context, scratch, from->location, at_once, kh_row_bytes(to));
    if (!room)
        return context->status;
    for (uint64_t first = 0; first < to->rows; first += at_once) {
        kinhop_array part = *to;
        part.data = (char *)to->data + first * kh_row_stride(to);
        part.rows = kh_min(at_once, to->rows - first);
        kinhop_array relay = kinhop_matrix(room, to->type, part.rows, to->columns, from->location);
        KH_TRY(kh_gather_rows(context, &relay, from, rows + first));
        KH_TRY(kh_copy_matrix(context, &part, &relay));
    }
    return KINHOP_OK;
}

kinhop_status kh_gather_rows(kinhop_context *context, const kinhop_array *to,
                             const kinhop_array *from, const uint32_t *rows) {
    if (to->rows == 0 || kh_row_bytes(to) == 0)
        return KINHOP_OK;
    if (to->location == KINHOP_HOST && from->location == KINHOP_HOST) {
        copy_on_host(context, to, from, rows);
        return KINHOP_OK;
    }
    KH_TRY(kh_gpu_start(context));
    if (to->location == from->location) {
        KH_TRY(KH_ON_GPU(kh_gather_on_gpu(context, to, from, rows)));
        return kh_wait(context, KINHOP_GPU);
    }
    bool staged = false;
    KH_TRY(KH_ON_GPU(kh_gpu_stage_rows(context, to, from, rows, &staged)));
    if (staged)
        return KINHOP_OK;
    kh_pool scratch = {0};
    kinhop_status status = relay_rows(context, &scratch, to, from, rows);
    kh_pool_release(&scratch);
    return status;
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
