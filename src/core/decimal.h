/* Whole numbers as decimal text, which is how a vertex that is held as a number is named. */
#ifndef KH_CORE_DECIMAL_H
#define KH_CORE_DECIMAL_H

#include "core/base.h"

enum {
    KH_MAX_DIGITS = 20 /* of a uint64_t */
};

static inline bool kh_is_digit(char byte) {
    return byte >= '0' && byte <= '9';
}

/* Whether the text is one or more digits whose value fits. */
static inline bool kh_parse_digits(const char *text, size_t length, uint64_t *value) {
    uint64_t sum = 0;
    for (size_t i = 0; i < length; i++)
        if (!kh_is_digit(text[i]) || __builtin_mul_overflow(sum, 10, &sum) ||
            __builtin_add_overflow(sum, text[i] - '0', &sum))
            return false;
    *value = sum;
    return length > 0;
}

/* Whether the text is exactly what kh_spell_whole writes for some number: 7, but not 007. */
static inline bool kh_parse_whole(const char *text, size_t length, uint64_t *value) {
    return kh_parse_digits(text, length, value) && (length == 1 || text[0] != '0');
}

/* Writes the digits so that they stop just before `end`, and returns where they start. */
static inline char *kh_spell_whole(uint64_t value, char *end) {
    do {
        *--end = (char)('0' + value % 10);
        value /= 10;
    } while (value > 0);
    return end;
}

#endif
