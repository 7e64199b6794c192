/* Stands in for CUDA's header. An asynchronous copy is done at once. */
#ifndef KINHOP_SIMT_CUDA_PIPELINE_PRIMITIVES_H
#define KINHOP_SIMT_CUDA_PIPELINE_PRIMITIVES_H

#include <string.h>

inline void __pipeline_memcpy_async(void *to, const void *from, size_t bytes) {
    memcpy(to, from, bytes);
}

inline void __pipeline_commit() {}
inline void __pipeline_wait_prior(size_t) {}

#endif
