/* The gaps of codes.h on the CPU. Every instruction set gives the same bits. */
#ifndef KH_VECTOR_INDEX_CPU_LOOPS_H
#define KH_VECTOR_INDEX_CPU_LOOPS_H

#include "core/cpu.h"
#include "vector/index/net.h"

typedef struct kh_lines {
    uint32_t begin;
    uint32_t end;
} kh_lines;

/* Sets gaps[i] to the gap between the probe and rows[i], over those lines of the code. */
typedef void kh_gap_loop(const kh_net *net, const void *probe, kh_lines part, const uint32_t *rows,
                         uint32_t count, uint32_t *gaps);
kh_gap_loop kh_gaps_avx2, kh_gaps_avx512;

kh_gap_loop *kh_pick_gap_loop(kh_instructions instructions);

/* One instruction set's gap to a code of so many lines. */
typedef uint32_t kh_gap_to(const uint8_t *probe, const uint8_t *code, size_t lines, int bits,
                           bool is_product);

static inline void kh_gaps_of_width(kh_gap_to *gap_to, int bits, const kh_net *net,
                                    const void *probe, kh_lines part, const uint32_t *rows,
                                    uint32_t count, uint32_t *restrict gaps) {
    const uint8_t *start =
        (const uint8_t *)probe + (size_t)part.begin * KH_LINE_BYTES * (bits == 4 ? 2 : 1);
    const uint8_t *codes = net->codes + (size_t)part.begin * KH_LINE_BYTES;
    size_t stride = net->code_bytes;
    size_t lines = part.end - part.begin;
    if (net->coding.metric == KINHOP_METRIC_IP)
        for (uint32_t i = 0; i < count; i++)
            gaps[i] = gap_to(start, codes + rows[i] * stride, lines, bits, true);
    else if (lines == 1)
        for (uint32_t i = 0; i < count; i++)
            gaps[i] = gap_to(start, codes + rows[i] * stride, 1, bits, false);
    else
        for (uint32_t i = 0; i < count; i++)
            gaps[i] = gap_to(start, codes + rows[i] * stride, lines, bits, false);
}

/* The body of a kh_gap_loop, which is flattened so that each kind of code gets its own copy of
 * `gap_to`. */
static inline void kh_gaps_by(kh_gap_to *gap_to, const kh_net *net, const void *probe,
                              kh_lines part, const uint32_t *rows, uint32_t count, uint32_t *gaps) {
    if (net->coding.bits == 4)
        kh_gaps_of_width(gap_to, 4, net, probe, part, rows, count, gaps);
    else if (net->coding.bits == 8)
        kh_gaps_of_width(gap_to, 8, net, probe, part, rows, count, gaps);
    else
        kh_gaps_of_width(gap_to, 32, net, probe, part, rows, count, gaps);
}

#endif
