/* IEEE float16, which C11 lacks. */
#ifndef KH_CORE_HALF_H
#define KH_CORE_HALF_H

#include "core/base.h"

#include <string.h>

/* Moving the bits into a float32's places leaves the value 2^112 too small, subnormals included. */
KH_SHARED float kh_half_to_float(uint16_t half) {
    uint32_t bits = (uint32_t)(half & 0x8000) << 16 | (uint32_t)(half & 0x7fff) << 13;
    if ((half & 0x7c00) == 0x7c00)
        bits |= 0x7f800000; /* infinity or NaN */
    float value;
    memcpy(&value, &bits, sizeof value);
    return value * 0x1p112F;
}

#endif
