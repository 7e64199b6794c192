/* Spells numbers, many times faster than printf and with no regard to the locale.
 *
 * Every real in a small interval rounds to a given float. Scaled by a power of ten so that it is
 * between 1 and 10 wide, the interval holds a whole number, and at most one multiple of ten. That
 * multiple, or else the nearest whole number, has the fewest digits (the idea of R. Giulietti's
 * Schubfach). For everyday magnitudes the scaling is exact in 128 bits; the rest go to printf. */
#include "io/spell.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef unsigned __int128 uint128;

enum {
    MIN_EXACT_EXPONENT = -102, /* takes 5^31, the last power that fits beside 55 bits */
    MIN_FIXED_POINT = -3,      /* 0.0001 is written out, and less has an exponent */
    MAX_FIXED_POINT = 16       /* likewise 1e15, and more */
};

/* The value digits * 10^exponent. */
typedef struct decimal {
    uint64_t digits;
    int exponent;
} decimal;

static const uint64_t powers_of_five[] = {
    1,          5,           25,           125,          625,           3125,          15625,
    78125,      390625,      1953125,      9765625,      48828125,      244140625,     1220703125,
    6103515625, 30517578125, 152587890625, 762939453125, 3814697265625, 19073486328125};

static int count_digits(uint64_t value) {
    value |= 1;
    int at_least = (64 - __builtin_clzll(value)) * 1233 >> 12; /* 1233 / 4096 is log10(2) */
    return at_least + (value >= powers_of_five[at_least] << at_least);
}

char *kh_spell_unsigned(char *out, uint64_t value) {
    static const char pairs[] = "00010203040506070809101112131415161718192021222324"
                                "25262728293031323334353637383940414243444546474849"
                                "50515253545556575859606162636465666768697071727374"
                                "75767778798081828384858687888990919293949596979899";
    char *end = out + count_digits(value), *at = end;
    for (; value >= 100; value /= 100) {
        at -= 2;
        memcpy(at, pairs + 2 * (value % 100), 2);
    }
    out[0] = pairs[2 * value]; /* a lone digit overwrites this zero */
    at[-1] = pairs[2 * value + 1];
    return end;
}

char *kh_spell_integer(char *out, int64_t value) {
    if (value < 0)
        *out++ = '-';
    return kh_spell_unsigned(out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

/* For significand * 2^exponent, with MIN_EXACT_EXPONENT <= exponent <= 0. */
static decimal shortest(uint64_t significand, int exponent) {
    /* Below a power of two, floats lie twice as close. */
    bool lopsided = (significand & (significand - 1)) == 0;
    /* Minus the floor of log10 of the interval's width, from log10(2) and log10(3/4) in 2^-20. */
    int scale = (-exponent * 315653 + (lopsided ? 131008 : 0) + (1 << 20) - 1) >> 20;
    int shift = 2 - exponent - scale;
    uint128 quarter = (uint128)powers_of_five[scale / 2] * powers_of_five[scale - scale / 2];
    uint128 middle = quarter * 4 * significand;

    /* A tie rounds to the even significand, so only that one owns its interval's ends. */
    unsigned open = significand & 1;
    uint64_t low = (uint64_t)((middle - quarter * (lopsided ? 1 : 2) + open - 1) >> shift) + 1;
    uint64_t high = (uint64_t)((middle + quarter * 2 - open) >> shift);
    if (high / 10 * 10 >= low)
        return (decimal){high / 10, 1 - scale};
    unsigned odd = (middle >> shift) & 1;
    uint64_t nearest = (uint64_t)((middle + ((uint128)1 << (shift - 1)) - 1 + odd) >> shift);
    return (decimal){kh_max(nearest, low), -scale};
}

/* printf and strtod agree on the locale's decimal point, and only the digits are kept. */
static decimal ask_printf(double value, bool single) {
    char text[48];
    int precision = (single ? FLT_DIG : DBL_DIG) - 2;
    do
        snprintf(text, sizeof text, "%.*e", ++precision, value);
    while (precision < DBL_DECIMAL_DIG - 1 &&
           (single ? strtof(text, NULL) : strtod(text, NULL)) != value);

    uint64_t digits = 0;
    const char *at = text;
    for (; *at != 'e'; at++)
        if (*at >= '0' && *at <= '9')
            digits = digits * 10 + (uint64_t)(*at - '0');
    return (decimal){digits, (int)strtol(at + 1, NULL, 10) - precision};
}

/* Spells `digits` with a point after the first `whole` of them. */
static char *spell_with_point(char *out, uint64_t digits, int whole) {
    char *end = kh_spell_unsigned(out + 1, digits);
    for (int i = 0; i < whole; i++)
        out[i] = out[i + 1];
    out[whole] = '.';
    return end;
}

static char *lay_out(char *out, decimal number) {
    for (; number.digits % 10 == 0; number.digits /= 10)
        number.exponent++;
    int length = count_digits(number.digits);
    int point = length + number.exponent;

    if (point < MIN_FIXED_POINT || point > MAX_FIXED_POINT) {
        out = spell_with_point(out, number.digits, 1) - (length == 1);
        out = mempcpy(out, point > 0 ? "e+0" : "e-0", abs(point - 1) < 10 ? 3 : 2);
        return kh_spell_unsigned(out, (uint64_t)abs(point - 1));
    }
    if (point <= 0)
        return kh_spell_unsigned(mempcpy(out, "0.000", (size_t)(2 - point)), number.digits);
    if (point < length)
        return spell_with_point(out, number.digits, point);
    uint64_t whole = number.digits * powers_of_five[number.exponent] << number.exponent;
    return mempcpy(kh_spell_unsigned(out, whole), ".0", 2);
}

static char *spell_real(char *out, double value, bool single) {
    if (isnan(value))
        return mempcpy(out, "nan", 3);
    if (signbit(value))
        *out++ = '-';
    value = fabs(value);
    if (value == 0 || isinf(value))
        return mempcpy(out, value == 0 ? "0.0" : "inf", 3);

    int bits = single ? FLT_MANT_DIG : DBL_MANT_DIG, exponent;
    uint64_t significand = (uint64_t)(frexp(value, &exponent) * (double)((int64_t)1 << bits));
    exponent -= bits;
    bool exact = exponent >= MIN_EXACT_EXPONENT && exponent <= 0;
    return lay_out(out, exact ? shortest(significand, exponent) : ask_printf(value, single));
}

char *kh_spell_double(char *out, double value) {
    return spell_real(out, value, false);
}

char *kh_spell_value(char *out, const void *values, kinhop_type type, uint64_t index) {
    if (kh_type_is_float(type))
        return spell_real(out, kh_double_at(values, type, index), type == KINHOP_FLOAT32);
    if (type == KINHOP_UINT64)
        return kh_spell_unsigned(out, ((const uint64_t *)values)[index]);
    return kh_spell_integer(out, kh_integer_at(values, type, index));
}

char *kh_spell_distance(char *out, const void *values, kinhop_type type, uint64_t index) {
    return kh_is_unreached(values, type, index) ? mempcpy(out, "inf", 3)
                                                : kh_spell_value(out, values, type, index);
}
