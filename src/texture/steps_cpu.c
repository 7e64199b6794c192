#include "core/cpu.h"
#include "texture/steps.h"

enum {
    SHARE = 512 /* a thread takes so many at once; cells on the borders of patches cost the most */
};

void kh_texture_step_cpu(const kinhop_context *context, const kh_growth *growth,
                         kh_texture_step step, uint32_t first, uint32_t end) {
    void (*apply)(const kh_growth *, kh_texture_step, uint32_t, uint32_t) = kh_apply_rule;
#if KH_X86
    if (kh_cpu_instructions() >= KH_AVX2)
        apply = kh_apply_rule_avx2;
#endif
#pragma omp parallel for num_threads(context->threads) schedule(dynamic) if (end - first > SHARE)
    for (uint32_t at = first; at < end; at += SHARE)
        apply(growth, step, at, (uint32_t)kh_min(at + SHARE, end));
}
