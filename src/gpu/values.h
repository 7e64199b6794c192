/* Passes over a vector of numbers, on either device: what one element contributes is defined here,
 * and values_cpu.c and values_gpu.cu run it. */
#ifndef KH_GPU_VALUES_H
#define KH_GPU_VALUES_H

#include "gpu/device.h"

#include <math.h>

KH_BEGIN_C

/* ---- Converting ---- */

/* Strides are in bytes. Floats become only floats. */
typedef struct kh_conversion {
    const void *from;
    int64_t from_stride;
    kinhop_type from_type;
    void *to;
    int64_t to_stride;
    kinhop_type to_type;
    uint64_t count;
    double divisor; /* for values that become floats */
} kh_conversion;

/* Returns false if the value does not fit. */
KH_SHARED bool kh_convert_value(const kh_conversion *conversion, uint64_t index) {
    const char *from = (const char *)conversion->from + (int64_t)index * conversion->from_stride;
    void *to = (char *)conversion->to + (int64_t)index * conversion->to_stride;
    kinhop_type type = conversion->to_type;
    if (kh_type_is_float(type)) {
        double real = kh_double_at(from, conversion->from_type, 0) / conversion->divisor;
        if (type == KINHOP_FLOAT32)
            *(float *)to = (float)real;
        else
            *(double *)to = real;
        return true;
    }
    int64_t whole = kh_integer_at(from, conversion->from_type, 0);
    if (kh_type_size(type) == 4)
        *(uint32_t *)to = (uint32_t)whole;
    else
        *(int64_t *)to = whole;
    bool changes_sign = (type == KINHOP_UINT64) != (conversion->from_type == KINHOP_UINT64);
    return kh_integer_at(to, type, 0) == whole && !(changes_sign && whole < 0);
}

/* Sets `*first_misfit` to the first index whose value does not fit, or to the count. */
void kh_convert_cpu(kinhop_context *context, const kh_conversion *conversion,
                    uint64_t *first_misfit);
kinhop_status kh_convert_gpu(kinhop_context *context, const kh_conversion *conversion,
                             uint64_t *first_misfit);

/* ---- Profiling ---- */

typedef struct kh_profile {
    double min; /* the bounds pass over NaN */
    double max;
    double sum;
    bool has_nan;
    bool needs_float64; /* of floats: some value would change as a float32 */
    bool falls;         /* some value is below the one before it */
} kh_profile;

KH_SHARED kh_profile kh_empty_profile(void) {
    kh_profile empty = {INFINITY, -INFINITY, 0, false, false, false};
    return empty;
}

KH_SHARED void kh_merge_profile(kh_profile *profile, const kh_profile *other) {
    profile->min = other->min < profile->min ? other->min : profile->min;
    profile->max = other->max > profile->max ? other->max : profile->max;
    profile->sum += other->sum;
    profile->has_nan |= other->has_nan;
    profile->needs_float64 |= other->needs_float64;
    profile->falls |= other->falls;
}

KH_SHARED void kh_profile_value(kh_profile *profile, const void *values, kinhop_type type,
                                uint64_t index) {
    double value = kh_double_at(values, type, index);
    bool falls = value < kh_double_at(values, type, index - (index > 0));
    kh_profile one = {value, value, value, value != value, (float)value != value, falls};
    kh_merge_profile(profile, &one);
}

/* The vector is packed. The sum's rounding depends on the device alone. */
void kh_profile_cpu(kinhop_context *context, const void *values, kinhop_type type, uint64_t count,
                    kh_profile *profile);
kinhop_status kh_profile_gpu(kinhop_context *context, const void *values, kinhop_type type,
                             uint64_t count, kh_profile *profile);

KH_END_C
#endif
