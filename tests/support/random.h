/* Seeded random numbers, the same on every machine. */
#ifndef KINHOP_TESTS_RANDOM_H
#define KINHOP_TESTS_RANDOM_H

#include <stdint.h>

/* Below 2^32. */
static inline uint64_t next_random(uint64_t *seed) {
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (*seed ^ *seed >> 29) * 0x9E3779B97F4A7C15U >> 32;
}

static inline uint32_t draw(uint64_t *seed, uint32_t below) {
    return (uint32_t)(next_random(seed) % below);
}

#endif
