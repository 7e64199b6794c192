#include "core/cpu.h"

#include <stdlib.h>
#include <string.h>

static const char *const instruction_names[] = {"portable", "avx2", "avx512"};

static kh_instructions widest_supported(void) {
#if KH_X86
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
        __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("fma")) {
        bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                    __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
        return wide ? KH_AVX512 : KH_AVX2;
    }
#endif
    return KH_PORTABLE;
}

kh_instructions kh_cpu_instructions(void) {
    kh_instructions widest = widest_supported();
    const char *asked = getenv("KINHOP_CPU");
    for (kh_instructions set = KH_PORTABLE; asked && set < widest; set++)
        if (strcmp(asked, instruction_names[set]) == 0)
            return set;
    return widest;
}

const char *kinhop_cpu_instructions(void) {
    return instruction_names[kh_cpu_instructions()];
}
