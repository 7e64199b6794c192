/* The keys and values of the hash table benchmarks, as formulas that C++ peers can share. Distinct
 * keys are numbered by rank. A table of n keys holds ranks below n, and the next n are misses. */
#ifndef BENCH_TABLE_KEYS_H
#define BENCH_TABLE_KEYS_H

#include <stdint.h>

/* The output function of splitmix64, a bijection. */
static inline uint64_t scramble(uint64_t word) {
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9U;
    word = (word ^ word >> 27) * 0x94D049BB133111EBU;
    return word ^ word >> 31;
}

/* A bijection at either width, so keys are distinct. */
static inline uint64_t random_key(uint64_t rank, int bits) {
    if (bits == 64)
        return scramble(rank + 1);
    uint32_t word = (uint32_t)rank + 1;
    word = (word ^ word >> 16) * 0x85EBCA6BU;
    word = (word ^ word >> 13) * 0xC2B2AE35U;
    return word ^ word >> 16;
}

/* The value that goes in with a row's key. Neither half is 0 or all ones. */
static inline uint64_t value_of_row(uint64_t row) {
    return (row + 1) * 0x100000001U;
}

/* The row whose key a query asks for. The factor is a prime above any count, so each row is asked
 * for once. */
static inline uint64_t queried_row(uint64_t query, uint64_t count) {
    return (query + 1) * 2654435761U % count;
}

#endif
