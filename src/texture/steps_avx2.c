#include "texture/steps.h"

__attribute__((flatten)) void kh_apply_rule_avx2(const kh_growth *growth, kh_texture_step step,
                                                 uint32_t first, uint32_t end) {
    kh_apply_rule(growth, step, first, end);
}
