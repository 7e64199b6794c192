#include "gpu/warp.cuh"
#include "texture/steps.h"

/* A thread owns a cell, a plot or a question. */
template <kh_texture_step step>
static __global__ void apply_rule(const kh_growth growth, uint32_t first, uint32_t count) {
    KH_FOR_EACH (nth, count)
        kh_apply_rule(&growth, step, first + (uint32_t)nth, first + (uint32_t)nth + 1);
}

#define KERNEL_OF_STEP(name, rule) apply_rule<name>,

kinhop_status kh_texture_step_gpu(kinhop_context *context, const kh_growth *growth,
                                  kh_texture_step step, uint32_t first, uint32_t end) {
    void (*const kernels[])(kh_growth, uint32_t, uint32_t) = {KH_TEXTURE_STEPS(KERNEL_OF_STEP)};
    return kh_launch(context, kernels[step], kh_grid_for(context, end - first), *growth, first,
                     end - first);
}
