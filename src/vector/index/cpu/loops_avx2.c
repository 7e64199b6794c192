#include "vector/index/cpu/loops.h"
#include "vector/index/cpu/sums_avx2.h"

static inline __m256i load(const uint8_t *bytes) {
    return _mm256_loadu_si256((const __m256i *)bytes);
}

/* The even and the odd bytes, each widened to 16 bits. */
static inline __m256i evens(__m256i bytes, bool is_signed) {
    return is_signed ? _mm256_srai_epi16(_mm256_slli_epi16(bytes, 8), 8)
                     : _mm256_and_si256(bytes, _mm256_set1_epi16(255));
}

static inline __m256i odds(__m256i bytes, bool is_signed) {
    return is_signed ? _mm256_srai_epi16(bytes, 8) : _mm256_srli_epi16(bytes, 8);
}

static inline __m256i terms(__m256i probe, __m256i code, bool is_product) {
    if (!is_product)
        probe = code = _mm256_sub_epi8(_mm256_max_epu8(probe, code), _mm256_min_epu8(probe, code));
    return _mm256_add_epi32(_mm256_madd_epi16(evens(probe, is_product), evens(code, is_product)),
                            _mm256_madd_epi16(odds(probe, is_product), odds(code, is_product)));
}

static inline uint32_t float_gap(const float *probe, const float *code, size_t lines,
                                 bool is_product) {
    __m256 sums[2] = {_mm256_setzero_ps(), _mm256_setzero_ps()};
    for (size_t line = 0; line < lines; line++)
        for (size_t half = 0; half < 2; half++, probe += 8, code += 8) {
            __m256 one = _mm256_loadu_ps(probe);
            __m256 other = _mm256_loadu_ps(code);
            if (!is_product)
                one = other = _mm256_sub_ps(one, other);
            sums[half] = _mm256_add_ps(sums[half], _mm256_mul_ps(one, other));
        }
    return kh_gap_of_float(kh_total_of_floats(_mm256_add_ps(sums[0], sums[1])), is_product);
}

static inline uint32_t gap_to(const uint8_t *probe, const uint8_t *code, size_t lines, int bits,
                              bool is_product) {
    if (bits == 32)
        return float_gap((const float *)probe, (const float *)code, lines, is_product);
    __m256i sums = _mm256_setzero_si256();
    for (size_t line = 0; line < lines; line++, probe += bits == 4 ? KH_LINE_BYTES : 0)
        for (size_t half = 0; half < 2; half++, probe += 32, code += 32) {
            __m256i bytes = load(code);
            if (bits == 4) {
                sums =
                    _mm256_add_epi32(sums, terms(load(probe + KH_LINE_BYTES), bytes, is_product));
                bytes = _mm256_slli_epi32(bytes, 4);
            }
            sums = _mm256_add_epi32(sums, terms(load(probe), bytes, is_product));
        }
    return kh_gap_of_whole(kh_total_of_wholes(sums), is_product);
}

__attribute__((flatten)) void kh_gaps_avx2(const kh_net *net, const void *probe, kh_lines part,
                                           const uint32_t *rows, uint32_t count, uint32_t *gaps) {
    kh_gaps_by(gap_to, net, probe, part, rows, count, gaps);
}
