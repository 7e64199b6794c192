/* The walk with AVX2 and the instructions that count and find bits. */
#include "graph/match/walk/cpu/descent.h"

bool kh_walk_task_avx2(kh_rover *rover, kh_stack *task) {
    return walk_task(rover, task);
}
