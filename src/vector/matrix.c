#include "vector/matrix.h"

#include "gpu/matrix.h"

#include <kinhop/vector.h>

#include <inttypes.h>

kinhop_status kh_import_matrix(kinhop_context *context, const kinhop_array *array, const char *name,
                               kh_matrix *matrix) {
    KH_TRY(kh_check_matrix(context, array, name));
    if (array->type != KINHOP_FLOAT32 && array->type < KINHOP_FLOAT16)
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT,
                       "The %s must be float32, float16, int8 or uint8.", name);
    if (array->columns == 0)
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT, "The %s have no dimensions.", name);
    if (array->columns > KINHOP_MAX_DIMENSIONS || array->rows >= KINHOP_NONE)
        return KH_FAIL(context, KINHOP_TOO_LARGE,
                       "The %s are %" PRIu64 " rows of %" PRIu64 " dimensions, and the limits are "
                       "%u and %d.",
                       name, array->rows, array->columns, KINHOP_NONE - 1, KINHOP_MAX_DIMENSIONS);
    *matrix = (kh_matrix){.data = array->data,
                          .stride = kh_row_stride(array),
                          .rows = (uint32_t)array->rows,
                          .dimensions = (uint32_t)array->columns,
                          .type = array->type,
                          .location = array->location};
    return KINHOP_OK;
}

kinhop_status kh_pack_matrix(kinhop_context *context, void *room, kinhop_location location,
                             kh_matrix *matrix) {
    kinhop_array from = kinhop_matrix(matrix->data, matrix->type, matrix->rows, matrix->dimensions,
                                      matrix->location);
    kinhop_array to = kinhop_matrix(room, from.type, from.rows, from.columns, location);
    from.row_stride = (int64_t)matrix->stride;
    matrix->data = room;
    matrix->stride = kh_row_bytes(&to);
    matrix->location = location;
    return kh_copy_matrix(context, &to, &from);
}

kinhop_status kh_bring_matrix(kinhop_context *context, kh_pool *pool, kinhop_location location,
                              kh_matrix *matrix) {
    if (matrix->location == location)
        return KINHOP_OK;
    void *room = kh_allocate_at(context, pool, location, matrix->rows, kh_point_bytes(matrix));
    return room ? kh_pack_matrix(context, room, location, matrix) : context->status;
}
