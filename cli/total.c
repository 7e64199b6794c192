/* Adds up a forest's weights without error, and spells the total.
 *
 * Fewer than 2^32 values of 64 bits fit a sum of 128. Floats are whole numbers too, times a power
 * of two, so each power has a sum of its own; carrying then gives all the bits of the total. */
#include "cli.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    FRACTION_BITS = DBL_MANT_DIG - 1,
    EXPONENTS = 2048,
    BIAS = 1023 + FRACTION_BITS,
    PLACES = EXPONENTS + 128, /* with room for the carries */
    KEPT_BITS = 100           /* well over a double's, so that the lowest can stand for the rest */
};

static amount spell_whole(__int128 total) {
    char digits[sizeof "-170141183460469231731687303715884105728"] = {0};
    char *start = &digits[sizeof digits - 1];
    for (__int128 rest = total; rest != 0 || !*start; rest /= 10)
        *--start = (char)('0' + abs((int)(rest % 10)));
    amount spelled;
    snprintf(spelled.text, sizeof spelled.text, "%s%s", total < 0 ? "-" : "", start);
    return spelled;
}

/* Place p counts in units of 2^(p - BIAS). */
static double round_places(__int128 *places) {
    for (int place = 0; place + 1 < PLACES; place++) {
        places[place + 1] += places[place] >> 1;
        places[place] &= 1;
    }
    const __int128 enough = (__int128)1 << KEPT_BITS;
    int place = PLACES - 1;
    __int128 leading = places[place]; /* the sign, as in two's complement */
    while (place > 0 && -enough < leading && leading < enough)
        leading = 2 * leading + places[--place];
    for (int lower = 0; lower < place; lower++)
        leading |= places[lower];
    return ldexp((double)leading, place - BIAS);
}

static double add_reals(const double *values, uint64_t count) {
    const uint64_t implied_one = (uint64_t)1 << FRACTION_BITS;
    __int128 places[PLACES] = {0};
    double infinite = 0;
    for (uint64_t i = 0; i < count; i++) {
        if (isinf(values[i]))
            infinite += values[i];
        uint64_t bits;
        memcpy(&bits, &values[i], sizeof bits);
        unsigned exponent = (bits >> FRACTION_BITS) % EXPONENTS;
        int64_t whole = (int64_t)(bits % implied_one + (exponent > 0 ? implied_one : 0));
        places[exponent > 0 ? exponent : 1] += values[i] < 0 ? -whole : whole;
    }
    return infinite != 0 ? infinite : round_places(places);
}

/* In the fewest digits, from 15, that read back. With both infinities there is no total. */
static amount spell_real(double total) {
    amount spelled = {"undefined"};
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG && !isnan(total); digits++) {
        snprintf(spelled.text, sizeof spelled.text, "%.*g", digits, total);
        if (strtod(spelled.text, NULL) == total)
            break;
    }
    return spelled;
}

amount total_of(const kinhop_array *values) {
    if (values->type == KINHOP_FLOAT64)
        return spell_real(add_reals(values->data, values->rows));
    __int128 total = 0;
    for (uint64_t i = 0; i < values->rows; i++)
        total += ((const int64_t *)values->data)[i];
    return spell_whole(total);
}
