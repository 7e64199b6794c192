/* Weights are added in a fixed-point number that is wide enough for any float64. */
#include "graph/paths/cpu/cycle_sum.h"

#include <float.h>

enum {
    DIGIT_BITS = 16,                           /* which leaves room to put off the carries */
    UNIT_BIT = 2 * DBL_MANT_DIG - DBL_MIN_EXP, /* where 1 lies */
    DIGITS = (UNIT_BIT + DBL_MAX_EXP + 64) / DIGIT_BITS + 1
};

/* Adds value * 2^exponent. */
static void add_scaled(int64_t *digits, int64_t value, int exponent) {
    int bit = UNIT_BIT + exponent;
    __int128 rest = (__int128)value * (1 << bit % DIGIT_BITS);
    for (int digit = bit / DIGIT_BITS; rest != 0; digit++) {
        digits[digit] += (int64_t)(rest % (1 << DIGIT_BITS));
        rest /= 1 << DIGIT_BITS;
    }
}

static void add_weight(int64_t *digits, const kh_rows *rows, uint64_t arc) {
    if (!kh_type_is_float(rows->weight_type)) {
        add_scaled(digits, kh_integer_at(rows->weights, rows->weight_type, arc), 0);
        return;
    }
    int exponent = 0;
    double fraction = frexp(kh_double_at(rows->weights, rows->weight_type, arc), &exponent);
    add_scaled(digits, (int64_t)ldexp(fraction, DBL_MANT_DIG), exponent - DBL_MANT_DIG);
}

static bool is_lighter(const kh_rows *rows, uint64_t arc, uint64_t other) {
    kinhop_type type = rows->weight_type;
    return kh_type_is_float(type)
               ? kh_double_at(rows->weights, type, arc) < kh_double_at(rows->weights, type, other)
               : kh_integer_at(rows->weights, type, arc) <
                     kh_integer_at(rows->weights, type, other);
}

static uint64_t lightest_arc(const kh_rows *rows, uint32_t from, uint32_t to) {
    uint64_t lightest = rows->offsets[from];
    while (rows->targets[lightest] != to)
        lightest++;
    for (uint64_t arc = lightest; arc < rows->offsets[from + 1] && rows->targets[arc] == to; arc++)
        if (is_lighter(rows, arc, lightest))
            lightest = arc;
    return lightest;
}

bool kh_cycle_is_negative(const kh_rows *rows, kh_cycle cycle) {
    int64_t digits[DIGITS] = {0};
    for (uint32_t i = 0; i < cycle.length; i++)
        add_weight(digits, rows,
                   lightest_arc(rows, cycle.vertices[i], cycle.vertices[(i + 1) % cycle.length]));
    int64_t carry = 0;
    for (int digit = 0; digit < DIGITS; digit++)
        carry = (carry + digits[digit]) >> DIGIT_BITS;
    return carry < 0;
}
