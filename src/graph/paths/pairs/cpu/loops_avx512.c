/* The inner loops with AVX-512. */
#include <immintrin.h>
#include <stdint.h>

typedef uint32_t narrows __attribute__((vector_size(64), may_alias));
typedef double reals __attribute__((vector_size(64)));

enum {
    HELD_ROWS = 4,
    HELD_VECTORS = 4
};

static inline narrows least_narrows(narrows a, narrows b) {
    return (narrows)_mm512_min_epu32((__m512i)a, (__m512i)b);
}

static inline reals least_reals(reals a, reals b) {
    return _mm512_min_pd(a, b);
}

#include "graph/paths/pairs/cpu/loop_bodies.h"

const kh_pair_loops kh_pair_loops_avx512 = PAIR_LOOPS;
