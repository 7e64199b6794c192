/* The inner loops for any CPU, in the compiler's own vectors. */
#include <stdint.h>

typedef uint32_t narrows __attribute__((vector_size(16), may_alias));
typedef double reals __attribute__((vector_size(16)));

enum {
    HELD_ROWS = 4,
    HELD_VECTORS = 2
};

static inline narrows least_narrows(narrows a, narrows b) {
    narrows less = (narrows)(a < b);
    return (a & less) | (b & ~less);
}

static inline reals least_reals(reals a, reals b) {
    return (reals){a[0] < b[0] ? a[0] : b[0], a[1] < b[1] ? a[1] : b[1]};
}

#include "graph/paths/pairs/cpu/loop_bodies.h"

const kh_pair_loops kh_pair_loops_portable = PAIR_LOOPS;
