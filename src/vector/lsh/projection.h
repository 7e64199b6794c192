/* The codes of kinhop_project, which both devices write alike. */
#ifndef KH_VECTOR_LSH_PROJECTION_H
#define KH_VECTOR_LSH_PROJECTION_H

#include "vector/lsh/planes.h"

#include <kinhop/projection.h>

KH_BEGIN_C

/* Where a chunk's codes go. */
typedef struct kh_code_rows {
    kinhop_projection_kind kind;
    char *data;
    uint64_t stride;
    uint32_t columns;
} kh_code_rows;

KH_SHARED void kh_write_projected(const kh_planes *planes, const kh_projected *chunk,
                                  const kh_code_rows *codes, size_t row, size_t column) {
    const float *products = chunk->products + row * planes->stride;
    char *code = codes->data + row * codes->stride;
    if (codes->kind == KINHOP_PROJECT_COORDINATES) {
        ((float *)code)[column] = products[column];
    } else if (codes->kind == KINHOP_PROJECT_SLOTS) {
        ((int32_t *)code)[column] = kh_slot_hash(products[column], planes->offsets[column]).value;
    } else {
        int32_t bits = 0;
        for (int bit = 0; bit < 8; bit++)
            bits |= kh_sign_hash(products[8 * column + bit]).value << bit;
        ((uint8_t *)code)[column] = (uint8_t)bits;
    }
}

kinhop_status kh_write_projected_gpu(kinhop_context *context, const kh_planes *planes,
                                     const kh_projected *chunk, const kh_code_rows *codes);

KH_END_C
#endif
