/* The inner loops with AVX2: bytes are classed 64 at a time, and numbers converted four at a
 * time. */
#include "io/text/scan.h"

#include <immintrin.h>

static inline __m256i load(const void *bytes) {
    return _mm256_loadu_si256(bytes);
}

static inline __m256i equal(__m256i bytes, char byte) {
    return _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(byte));
}

static inline uint64_t bits_of(__m256i matches) {
    return (uint32_t)_mm256_movemask_epi8(matches);
}

static inline uint64_t line_ends(const char *text) {
    __m256i bytes = load(text);
    __m256i lone_returns = _mm256_andnot_si256(equal(load(text + 1), '\n'), equal(bytes, '\r'));
    return bits_of(_mm256_or_si256(equal(bytes, '\n'), lone_returns));
}

static uint64_t count_lines(const char *text, size_t size) {
    uint64_t lines = 0;
    size_t at = 0;
    for (; at + 32 <= size; at += 32)
        lines += _mm_popcnt_u64(line_ends(text + at));
    return lines + _mm_popcnt_u64(_bzhi_u64(line_ends(text + at), size - at));
}

static inline uint64_t marks_in(const char *text, char separator) {
    __m256i bytes = load(text);
    __m256i controls = equal(_mm256_subs_epu8(bytes, _mm256_set1_epi8(' ' - 1)), 0);
    __m256i others = _mm256_or_si256(equal(bytes, '"'), equal(bytes, separator));
    return bits_of(_mm256_or_si256(controls, others));
}

/* Writes `count` marks whether or not there are so many, which spares a branch for each. */
static inline uint64_t write_marks(uint64_t bits, uint32_t base, uint32_t *marks, int count) {
    for (int i = 0; i < count; i++) {
        /* Volatile stops the compiler from packing these into vectors, which is slower. */
        ((volatile uint32_t *)marks)[i] = base + (uint32_t)_tzcnt_u64(bits);
        bits = _blsr_u64(bits);
    }
    return bits;
}

static size_t find_marks(const char *text, uint32_t begin, uint32_t end, char separator,
                         uint32_t *marks) {
    enum {
        USUAL_MARKS = 12 /* in 64 bytes, when fields have five bytes or more */
    };
    uint32_t *next = marks;
    for (uint32_t at = begin; at < end; at += 64) {
        uint64_t bits = marks_in(text + at, separator) | marks_in(text + at + 32, separator) << 32;
        if (end - at < 64)
            bits = _bzhi_u64(bits, end - at);
        uint32_t *out = next;
        next += _mm_popcnt_u64(bits);
        do {
            bits = write_marks(bits, at, out, USUAL_MARKS);
            out += USUAL_MARKS;
        } while (bits);
    }
    return (size_t)(next - marks);
}

static inline long long digits_at(const char *text, kh_span span) {
    long long word;
    memcpy(&word, text + span.start, sizeof word);
    return word;
}

/* Converts four fields, if each is a whole number of up to eight digits. */
static inline bool parse_four(const char *text, const kh_span *spans, uint64_t *values) {
    __m256i one = _mm256_set1_epi64x(1);
    __m256i bounds = load(spans);
    __m256i lengths =
        _mm256_srli_epi64(_mm256_sub_epi64(bounds, _mm256_slli_epi64(bounds, 32)), 32);
    __m256i words = _mm256_set_epi64x(digits_at(text, spans[3]), digits_at(text, spans[2]),
                                      digits_at(text, spans[1]), digits_at(text, spans[0]));
    words = _mm256_xor_si256(words, _mm256_set1_epi8('0'));
    __m256i spare_bits = _mm256_sub_epi64(_mm256_set1_epi64x(64), _mm256_slli_epi64(lengths, 3));
    __m256i digits = _mm256_sllv_epi64(words, spare_bits);

    __m256i non_digits = _mm256_subs_epu8(digits, _mm256_set1_epi8(9));
    __m256i bad_lengths = _mm256_srli_epi64(_mm256_sub_epi64(lengths, one), 3);
    __m256i zero_first = _mm256_cmpeq_epi64(_mm256_slli_epi64(words, 56), _mm256_setzero_si256());
    __m256i padded = _mm256_and_si256(zero_first, _mm256_xor_si256(lengths, one));
    __m256i faults = _mm256_or_si256(_mm256_or_si256(non_digits, bad_lengths), padded);

    __m256i pairs = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(1 << 8 | 10));
    __m256i fours = _mm256_madd_epi16(pairs, _mm256_set1_epi32(1 << 16 | 100));
    __m256i high = _mm256_mul_epu32(fours, _mm256_set1_epi64x(10000));
    _mm256_storeu_si256((void *)values, _mm256_add_epi64(high, _mm256_srli_epi64(fours, 32)));
    return _mm256_testz_si256(faults, faults);
}

static size_t parse_wholes(const char *text, const kh_span *spans, size_t count, uint64_t *values) {
    size_t done = 0;
    while (done + 4 <= count && parse_four(text, spans + done, values + done))
        done += 4;
    return done + kh_scanner_portable.parse_wholes(text, spans + done, count - done, values + done);
}

const kh_scanner kh_scanner_avx2 = {count_lines, find_marks, parse_wholes};
