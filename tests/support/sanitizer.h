/* scripts/sanitize-gpu.sh tells a test which of compute-sanitizer's tools it runs under. */
#ifndef KINHOP_TESTS_SANITIZER_H
#define KINHOP_TESTS_SANITIZER_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static inline bool is_gpu_sanitized(void) {
    return getenv("KINHOP_GPU_SANITIZED") != NULL;
}

static inline bool is_gpu_racechecked(void) {
    const char *tool = getenv("KINHOP_GPU_SANITIZED");
    return tool && strcmp(tool, "racecheck") == 0;
}

#endif
