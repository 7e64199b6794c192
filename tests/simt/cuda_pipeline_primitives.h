/* Stands in for CUDA's header. An asynchronous copy is put off for as long as CUDA may put it off,
 * so a kernel that does not wait for it reads what was there before. */
#ifndef KINHOP_SIMT_CUDA_PIPELINE_PRIMITIVES_H
#define KINHOP_SIMT_CUDA_PIPELINE_PRIMITIVES_H

#include "fibres.h"

#include <string.h>
#include <vector>

namespace simt {

struct Copy {
    void *to;
    const void *from;
    size_t bytes;
    size_t group;
};

struct Pipeline {
    std::vector<Copy> pending;
    size_t committed_groups = 0;
};

inline thread_local Pipeline pipelines[MAX_THREADS];

} // namespace simt

inline void __pipeline_memcpy_async(void *to, const void *from, size_t bytes) {
    simt::Pipeline &own = simt::pipelines[threadIdx.x];
    own.pending.push_back({to, from, bytes, own.committed_groups});
}

inline void __pipeline_commit() {
    simt::pipelines[threadIdx.x].committed_groups++;
}

inline void __pipeline_wait_prior(size_t groups_left) {
    simt::Pipeline &own = simt::pipelines[threadIdx.x];
    auto copy = own.pending.begin();
    for (; copy != own.pending.end() && copy->group + groups_left < own.committed_groups; ++copy)
        memcpy(copy->to, copy->from, copy->bytes);
    own.pending.erase(own.pending.begin(), copy);
}

#endif
