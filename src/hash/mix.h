/* Hashes of integers, the same on the host and the GPU. */
#ifndef KH_HASH_MIX_H
#define KH_HASH_MIX_H

#include "core/base.h"

/* Picks one hash function of a family. */
typedef struct kh_hasher {
    uint64_t seed;
    uint64_t mask; /* all ones, except where a test forces collisions; every hash goes through it */
} kh_hasher;

/* A bijection in which every bit of `word` moves the whole upper half. */
KH_SHARED uint64_t kh_mix(uint64_t word) {
    word = (word ^ word >> 32) * 0xD6E8FEB86659FD93U;
    word = (word ^ word >> 32) * 0x9E3779B97F4A7C15U;
    return word ^ word >> 32;
}

KH_SHARED uint64_t kh_hash_integer(kh_hasher hasher, uint64_t key) {
    return kh_mix(key ^ hasher.seed) & hasher.mask;
}

/* Scales 32 bits of a hash to a number below `count`, keeping their order. */
KH_SHARED uint32_t kh_scale(uint32_t bits, uint32_t count) {
    return (uint32_t)((uint64_t)bits * count >> 32);
}

#endif
