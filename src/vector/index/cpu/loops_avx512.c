#include "vector/index/cpu/loops.h"
#include "vector/index/cpu/sums_avx2.h"

/* The even and the odd bytes, each widened to 16 bits. */
static inline __m512i evens(__m512i bytes, bool is_signed) {
    return is_signed ? _mm512_srai_epi16(_mm512_slli_epi16(bytes, 8), 8)
                     : _mm512_and_si512(bytes, _mm512_set1_epi16(255));
}

static inline __m512i odds(__m512i bytes, bool is_signed) {
    return is_signed ? _mm512_srai_epi16(bytes, 8) : _mm512_srli_epi16(bytes, 8);
}

static inline __m512i terms(__m512i probe, __m512i code, bool is_product) {
    if (!is_product)
        probe = code = _mm512_sub_epi8(_mm512_max_epu8(probe, code), _mm512_min_epu8(probe, code));
    return _mm512_add_epi32(_mm512_madd_epi16(evens(probe, is_product), evens(code, is_product)),
                            _mm512_madd_epi16(odds(probe, is_product), odds(code, is_product)));
}

static inline uint32_t float_gap(const float *probe, const float *code, size_t lines,
                                 bool is_product) {
    __m512 sums = _mm512_setzero_ps();
    for (size_t first = 0; first < lines * KH_LINE_WORDS; first += KH_LINE_WORDS) {
        __m512 one = _mm512_loadu_ps(probe + first);
        __m512 other = _mm512_loadu_ps(code + first);
        if (!is_product)
            one = other = _mm512_sub_ps(one, other);
        sums = _mm512_add_ps(sums, _mm512_mul_ps(one, other));
    }
    __m256 halves = _mm256_add_ps(_mm512_castps512_ps256(sums), _mm512_extractf32x8_ps(sums, 1));
    return kh_gap_of_float(kh_total_of_floats(halves), is_product);
}

static inline uint32_t gap_to(const uint8_t *probe, const uint8_t *code, size_t lines, int bits,
                              bool is_product) {
    if (bits == 32)
        return float_gap((const float *)probe, (const float *)code, lines, is_product);
    __m512i sums = _mm512_setzero_si512();
    for (size_t line = 0; line < lines; line++, probe += KH_LINE_BYTES, code += KH_LINE_BYTES) {
        __m512i bytes = _mm512_loadu_si512(code);
        if (bits == 4) {
            __m512i shifted = _mm512_slli_epi32(bytes, 4);
            sums = _mm512_add_epi32(sums, terms(_mm512_loadu_si512(probe), shifted, is_product));
            probe += KH_LINE_BYTES;
        }
        sums = _mm512_add_epi32(sums, terms(_mm512_loadu_si512(probe), bytes, is_product));
    }
    __m256i halves =
        _mm256_add_epi32(_mm512_castsi512_si256(sums), _mm512_extracti64x4_epi64(sums, 1));
    return kh_gap_of_whole(kh_total_of_wholes(halves), is_product);
}

__attribute__((flatten)) void kh_gaps_avx512(const kh_net *net, const void *probe, kh_lines part,
                                             const uint32_t *rows, uint32_t count, uint32_t *gaps) {
    kh_gaps_by(gap_to, net, probe, part, rows, count, gaps);
}
