/* The portable gaps, and the choice of loops. Floats are summed in 16 lanes, which are then added
 * in halves. */
#include "vector/index/cpu/loops.h"

static int32_t term(uint8_t probe, uint8_t code, bool is_product) {
    return is_product ? (int8_t)probe * (int8_t)code : (probe - code) * (probe - code);
}

static int32_t line_sum(const uint8_t *probe, const uint8_t *code, bool is_product) {
    int32_t sum = 0;
    for (size_t i = 0; i < KH_LINE_BYTES; i++)
        sum += term(probe[i], code[i], is_product);
    return sum;
}

static uint32_t float_gap(const float *probe, const float *code, size_t lines, bool is_product) {
    float lanes[KH_LINE_WORDS] = {0};
    for (size_t first = 0; first < lines * KH_LINE_WORDS; first += KH_LINE_WORDS)
        for (size_t lane = 0; lane < KH_LINE_WORDS; lane++) {
            float one = probe[first + lane];
            float other = code[first + lane];
            lanes[lane] += is_product ? one * other : (one - other) * (one - other);
        }
    for (size_t half = KH_LINE_WORDS / 2; half > 0; half /= 2)
        for (size_t lane = 0; lane < half; lane++)
            lanes[lane] += lanes[lane + half];
    return kh_gap_of_float(lanes[0], is_product);
}

static uint32_t gap_to(const uint8_t *probe, const uint8_t *code, size_t lines, int bits,
                       bool is_product) {
    if (bits == 32)
        return float_gap((const float *)probe, (const float *)code, lines, is_product);
    int32_t sum = 0;
    for (size_t line = 0; line < lines; line++, code += KH_LINE_BYTES, probe += KH_LINE_BYTES) {
        if (bits == 4) {
            uint32_t shifted[KH_LINE_WORDS];
            for (size_t i = 0; i < KH_LINE_WORDS; i++)
                shifted[i] = ((const uint32_t *)code)[i] << 4;
            sum += line_sum(probe, (const uint8_t *)shifted, is_product);
            probe += KH_LINE_BYTES;
        }
        sum += line_sum(probe, code, is_product);
    }
    return kh_gap_of_whole(sum, is_product);
}

__attribute__((flatten)) static void portable_gaps(const kh_net *net, const void *probe,
                                                   kh_lines part, const uint32_t *rows,
                                                   uint32_t count, uint32_t *gaps) {
    kh_gaps_by(gap_to, net, probe, part, rows, count, gaps);
}

kh_gap_loop *kh_pick_gap_loop(kh_instructions instructions) {
#if KH_X86
    if (instructions != KH_PORTABLE)
        return instructions == KH_AVX512 ? kh_gaps_avx512 : kh_gaps_avx2;
#endif
    (void)instructions;
    return portable_gaps;
}
