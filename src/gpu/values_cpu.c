#include "gpu/values.h"

enum {
    MIN_PARALLEL_VALUES = 1 << 16, /* fewer are done before threads would wake */
    PROFILE_PARTS = 256            /* fixed, so that the sum does not depend on the threads */
};

void kh_convert_cpu(kinhop_context *context, const kh_conversion *conversion,
                    uint64_t *first_misfit) {
    const kh_conversion local = *conversion;
    uint64_t first = local.count;
#pragma omp parallel for num_threads(context->threads) firstprivate(local)                         \
    reduction(min                                                                                  \
              : first) if (local.count >= MIN_PARALLEL_VALUES)
    for (uint64_t i = 0; i < local.count; i++)
        if (!kh_convert_value(&local, i))
            first = kh_min(first, i);
    *first_misfit = first;
}

void kh_profile_cpu(kinhop_context *context, const void *values, kinhop_type type, uint64_t count,
                    kh_profile *profile) {
    kh_profile parts[PROFILE_PARTS];
#pragma omp parallel for num_threads(context->threads) if (count >= MIN_PARALLEL_VALUES)
    for (uint64_t part = 0; part < PROFILE_PARTS; part++) {
        kh_profile own = kh_empty_profile();
        uint64_t end = count * (part + 1) / PROFILE_PARTS;
        for (uint64_t i = count * part / PROFILE_PARTS; i < end; i++)
            kh_profile_value(&own, values, type, i);
        parts[part] = own;
    }
    *profile = kh_empty_profile();
    for (int part = 0; part < PROFILE_PARTS; part++)
        kh_merge_profile(profile, &parts[part]);
}
