/* Codes: the short forms of vectors that a walk compares. */
#ifndef KH_VECTOR_INDEX_CODES_H
#define KH_VECTOR_INDEX_CODES_H

#include "vector/distance.h"

enum {
    KH_LINE_BYTES = 64,
    KH_SPAN = 128 /* coordinates that are mixed together */
};

typedef struct kh_coding {
    kinhop_metric metric;
    uint32_t dimensions;
    uint32_t bits;        /* a coordinate: 4, 8 or 32 */
    double scale;         /* finite and above 0 */
    const double *centre; /* finite */
} kh_coding;

KH_SHARED uint32_t kh_code_bytes(const kh_coding *coding) {
    if (coding->bits == 32)
        return (uint32_t)kh_round_up(coding->dimensions * sizeof(float), KH_LINE_BYTES);
    return (uint32_t)kh_round_up(coding->dimensions, KH_SPAN) * coding->bits / 8;
}

#endif
