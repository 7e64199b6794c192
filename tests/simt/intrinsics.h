/* CUDA's keywords and device functions, for kernels that run as fibres. A fibre is never
 * interrupted, so an atomic is a plain update; but others may get in before an exchange. */
#ifndef KINHOP_SIMT_INTRINSICS_H
#define KINHOP_SIMT_INTRINSICS_H

#include "fibres.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <type_traits>

#define __global__
#define __device__
#define __host__
#define __shared__ static __thread
#define __launch_bounds__(...)

struct alignas(16) uint4 {
    unsigned x, y, z, w;
};

struct alignas(16) float4 {
    float x, y, z, w;
};

struct alignas(8) float2 {
    float x, y;
};

inline void __syncthreads() {
    simt::sync_block();
}

inline void __syncwarp() {
    simt::exchange(~0U, 0);
}

inline void __threadfence() {}

inline unsigned __ballot_sync(unsigned lanes, bool vote) {
    const uint64_t *votes = simt::exchange(lanes, vote);
    unsigned ballot = 0;
    for (unsigned lane = 0; lane < 32; lane++)
        ballot |= (unsigned)votes[lane] << lane;
    return ballot;
}

template <typename Value>
Value __shfl_sync(unsigned lanes, Value value, unsigned from) {
    uint64_t word = 0;
    memcpy(&word, &value, sizeof value);
    memcpy(&value, &simt::exchange(lanes, word)[from % 32], sizeof value);
    return value;
}

template <typename Value>
Value __shfl_up_sync(unsigned lanes, Value value, unsigned distance) {
    unsigned lane = threadIdx.x % 32;
    return __shfl_sync(lanes, value, lane >= distance ? lane - distance : lane);
}

template <typename Value>
Value __shfl_xor_sync(unsigned lanes, Value value, unsigned flipped) {
    return __shfl_sync(lanes, value, threadIdx.x ^ flipped);
}

inline bool __any_sync(unsigned lanes, bool vote) {
    return __ballot_sync(lanes, vote) != 0;
}

inline int __popc(unsigned bits) {
    return __builtin_popcount(bits);
}

/* Time passes quickly, so that kernels which watch it stop at all sorts of places. */
inline long long clock64() {
    static __thread long long cycles;
    return cycles += 997;
}

inline int __ffs(unsigned bits) {
    return __builtin_ffs((int)bits);
}

inline int __clz(unsigned bits) {
    return bits ? __builtin_clz(bits) : 32;
}

inline unsigned __vabsdiffu4(unsigned a, unsigned b) {
    unsigned differences = 0;
    for (int shift = 0; shift < 32; shift += 8)
        differences |= (unsigned)abs((int)(a >> shift & 255) - (int)(b >> shift & 255)) << shift;
    return differences;
}

inline unsigned __dp4a(unsigned a, unsigned b, unsigned sum) {
    for (int shift = 0; shift < 32; shift += 8)
        sum += (a >> shift & 255) * (b >> shift & 255);
    return sum;
}

inline int __dp4a(int a, int b, int sum) {
    for (int shift = 0; shift < 32; shift += 8)
        sum += (int8_t)(a >> shift) * (int8_t)(b >> shift);
    return sum;
}

inline float __uint_as_float(unsigned bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

inline unsigned __float_as_uint(float value) {
    unsigned bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

inline double __longlong_as_double(long long bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

inline unsigned min(unsigned a, unsigned b) {
    return a < b ? a : b;
}

inline unsigned max(unsigned a, unsigned b) {
    return a > b ? a : b;
}

template <typename Value>
Value __ldg(const Value *from) {
    return *from;
}

template <typename Value>
Value __ldcs(const Value *from) {
    return *from;
}

template <typename Value>
void __stcs(Value *to, Value value) {
    *to = value;
}

template <typename Value>
Value atomicAdd(Value *to, Value value) {
    Value old = *to;
    *to = old + value;
    return old;
}

template <typename Value>
Value atomicMin(Value *to, Value value) {
    Value old = *to;
    *to = value < old ? value : old;
    return old;
}

template <typename Value>
Value atomicMax(Value *to, Value value) {
    Value old = *to;
    *to = value > old ? value : old;
    return old;
}

template <typename Value>
Value atomicExch(Value *to, Value value) {
    simt::give_way();
    Value old = *to;
    *to = value;
    return old;
}

template <typename Value>
Value atomicCAS(Value *to, std::decay_t<Value> expected, std::decay_t<Value> value) {
    simt::give_way();
    Value old = *to;
    *to = old == expected ? value : old;
    return old;
}

inline unsigned atomicOr(unsigned *to, unsigned bits) {
    simt::give_way();
    unsigned old = *to;
    *to = old | bits;
    return old;
}

inline unsigned atomicAnd(unsigned *to, unsigned bits) {
    simt::give_way();
    unsigned old = *to;
    *to = old & bits;
    return old;
}

inline unsigned atomicInc(unsigned *to, unsigned last) {
    unsigned old = *to;
    *to = old >= last ? 0 : old + 1;
    return old;
}

#endif
