/* The walk for any CPU. */
#include "graph/match/walk/cpu/descent.h"

bool kh_walk_task_portable(kh_rover *rover, kh_stack *task) {
    return walk_task(rover, task);
}
