/* The inner loops of reading text, which have a portable form and one for AVX2. Each may read up
 * to KH_TEXT_PADDING bytes past what it is given. */
#ifndef KH_IO_TEXT_SCAN_H
#define KH_IO_TEXT_SCAN_H

#include "core/decimal.h"

#include <string.h>

enum {
    KH_TEXT_PADDING = 128,
    KH_SPARE_MARKS = 96 /* find_marks may write so many past the last */
};

/* Where a field lies in its chunk. */
typedef struct kh_span {
    uint32_t start, end;
} kh_span;

typedef struct kh_scanner {
    /* Counts each LF, and each CR that no LF follows. */
    uint64_t (*count_lines)(const char *text, size_t size);
    /* Lists where control bytes, quotes and the separator stand, and returns how many do. */
    size_t (*find_marks)(const char *text, uint32_t begin, uint32_t end, char separator,
                         uint32_t *marks);
    /* Converts fields as kh_parse_whole does, up to the first that it refuses; returns how many. */
    size_t (*parse_wholes)(const char *text, const kh_span *spans, size_t count, uint64_t *values);
} kh_scanner;

const kh_scanner *kh_pick_scanner(void);
extern const kh_scanner kh_scanner_portable, kh_scanner_avx2;

static inline bool kh_is_blank(char byte) {
    return byte == ' ' || byte == '\t';
}

static inline bool kh_is_line_end(char byte) {
    return byte == '\n' || byte == '\r';
}

/* kh_scanner's count_lines, for text with no padding. */
uint64_t kh_count_lines(const char *text, size_t size);

#define KH_EACH_BYTE(byte) (0x0101010101010101U * (byte))

/* Eight bytes of text, in which each digit has become its value. */
static inline uint64_t kh_load_digits(const char *text) {
    uint64_t word;
    memcpy(&word, text, sizeof word);
    return word ^ KH_EACH_BYTE('0');
}

/* The top bit is set in the first byte that is no digit, and in none before it. */
static inline uint64_t kh_non_digits(uint64_t digits) {
    return (digits | (digits + KH_EACH_BYTE(0x7F - 9))) & KH_EACH_BYTE(0x80);
}

/* Joins eight digits into pairs, then fours, then one number. */
static inline uint64_t kh_join_digits(uint64_t digits) {
    uint64_t pairs = (digits * (10 << 8 | 1) >> 8) & 0x00FF00FF00FF00FFU;
    uint64_t fours = (pairs * (100 << 16 | 1) >> 16) & 0x0000FFFF0000FFFFU;
    return fours * (10000ULL << 32 | 1) >> 32;
}

/* kh_parse_whole for padded text, eight digits at a time. */
static inline bool kh_parse_padded_whole(const char *text, size_t length, uint64_t *value) {
    if (length - 1 >= KH_MAX_DIGITS - 1 || text[0] == '0')
        return kh_parse_whole(text, length, value);
    size_t done = (length - 1) % 8 + 1;
    uint64_t digits = kh_load_digits(text) << (64 - 8 * done);
    uint64_t faults = kh_non_digits(digits);
    uint64_t sum = kh_join_digits(digits);
    for (; done < length; done += 8) {
        digits = kh_load_digits(text + done);
        faults |= kh_non_digits(digits);
        sum = sum * 100000000 + kh_join_digits(digits);
    }
    *value = sum;
    return faults == 0;
}

#endif
