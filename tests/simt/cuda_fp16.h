/* Stands in for CUDA's header, and for the tensor cores' m16n8k16 instruction as the PTX manual
 * lays out its operands. */
#ifndef KINHOP_SIMT_CUDA_FP16_H
#define KINHOP_SIMT_CUDA_FP16_H

#include "core/half.h"
#include "intrinsics.h"

struct __half {
    uint16_t bits;
};

/* Counts the value in units of its last place, which nearbyint rounds to even. */
inline __half __float2half_rn(float value) {
    unsigned sign = signbit(value) ? 0x8000 : 0;
    float size = fabsf(value);
    if (!(size < 65520))
        return {(uint16_t)(sign | (size != size ? 0x7e00 : 0x7c00))};
    int exponent = size < 0x1p-14F ? -14 : ilogbf(size);
    unsigned units = (unsigned)nearbyintf(ldexpf(size, 10 - exponent));
    return {(uint16_t)(sign | (((unsigned)(exponent + 14) << 10) + units))};
}

inline unsigned short __half_as_ushort(__half value) {
    return value.bits;
}

namespace simt {

/* Not instrumented: it touches only its own arrays, and is most of a search's time. */
__attribute__((no_sanitize("address", "undefined"), optimize("O2"))) inline void
multiply_tiles(const unsigned *left, unsigned first, unsigned second, float *sums) {
    unsigned lane = threadIdx.x % 32;
    /* The lane's two left and two right vectors, each held by four lanes, as four halves each. */
    uint64_t vectors[4][4];
    for (unsigned v = 0; v < 2; v++)
        memcpy(vectors[v], exchange(~0U, left[v] | (uint64_t)left[v + 2] << 32) + lane / 4 * 4, 32);
    memcpy(vectors + 2, exchange(~0U, first | (uint64_t)second << 32) + lane % 4 * 8, 64);
    float values[4][16];
    for (unsigned i = 0; i < 64; i++)
        values[i / 16][i % 16] =
            kh_half_to_float((uint16_t)(vectors[i / 16][i % 16 / 4] >> i % 4 * 16));
    for (unsigned i = 0; i < 4; i++)
        for (unsigned k = 0; k < 16; k++)
            sums[i] += values[i / 2][k] * values[2 + i % 2][k];
}

} // namespace simt

#endif
