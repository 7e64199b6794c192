/* The inner loops with AVX2. */
#include <immintrin.h>
#include <stdint.h>

typedef uint32_t narrows __attribute__((vector_size(32), may_alias));
typedef double reals __attribute__((vector_size(32)));

enum {
    HELD_ROWS = 4,
    HELD_VECTORS = 2
};

static inline narrows least_narrows(narrows a, narrows b) {
    return (narrows)_mm256_min_epu32((__m256i)a, (__m256i)b);
}

static inline reals least_reals(reals a, reals b) {
    return _mm256_min_pd(a, b);
}

#include "graph/paths/pairs/cpu/loop_bodies.h"

const kh_pair_loops kh_pair_loops_avx2 = PAIR_LOOPS;
