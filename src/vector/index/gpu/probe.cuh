/* Probes and gaps on the GPU, as codes.h defines them. A warp owns a probe, in shared memory, and
 * all of its lanes make every call. */
#ifndef KH_VECTOR_INDEX_GPU_PROBE_CUH
#define KH_VECTOR_INDEX_GPU_PROBE_CUH

#include "gpu/warp.cuh"
#include "vector/index/net.h"

#include <type_traits>

/* Each kind of code gets its own copy of a kernel. The commonest, 4 bits in one line, is worth one
 * more: without the loop it has the registers to load twice as many rows at once. */
template <int Bits, bool IsProduct, bool IsOneLine = false>
struct kh_kind {
    static constexpr int bits = Bits;
    static constexpr bool is_product = IsProduct;
    static constexpr bool is_one_line = IsOneLine;
    static constexpr bool has_front = Bits < 32 && !IsProduct && !IsOneLine;
};

#define KH_KERNEL_OF_WIDTH(kernel, coding, bits)                                                   \
    ((coding).metric == KINHOP_METRIC_IP ? kernel<kh_kind<bits, true>>                             \
                                         : kernel<kh_kind<bits, false>>)
#define KH_KERNEL_FOR(kernel, coding)                                                              \
    ((coding).bits == 32  ? KH_KERNEL_OF_WIDTH(kernel, coding, 32)                                 \
     : (coding).bits == 8 ? KH_KERNEL_OF_WIDTH(kernel, coding, 8)                                  \
     : (coding).dimensions > KH_SPAN || (coding).metric == KINHOP_METRIC_IP                        \
         ? KH_KERNEL_OF_WIDTH(kernel, coding, 4)                                                   \
         : kernel<kh_kind<4, false, true>>)

/* ---- Making probes ---- */

/* A lane takes one quad, and returns its bytes. */
static __device__ inline uint32_t kh_mix_span(const kh_coding &coding, kh_point vector, double gain,
                                              uint32_t span, float *squares) {
    uint32_t first = kh_quad_start(kh_span_count(&coding), span, kh_lane());
    float quad[4];
    for (uint32_t c = 0; c < 4; c++) {
        uint32_t index = first + c;
        quad[c] = index < coding.dimensions
                      ? kh_level(&coding, gain, kh_coordinate(vector, index), index)
                      : 0;
        quad[c] = kh_quad_signs(kh_lane()) >> c & 1 ? -quad[c] : quad[c];
        *squares += quad[c] * quad[c];
    }
    kh_mix_quad(quad);
    uint32_t bytes = 0;
    for (uint32_t c = 0; c < 4; c++) {
        for (unsigned distance = 1; distance < KH_WARP; distance *= 2) {
            float other = __shfl_xor_sync(KH_ALL_LANES, quad[c], distance);
            quad[c] = other + (kh_lane() & distance ? -quad[c] : quad[c]);
        }
        bytes |= kh_byte_of_level(quad[c], coding.metric == KINHOP_METRIC_IP) << 8 * c;
    }
    return bytes;
}

/* Returns KH_UNSURE if the vector is clipped. One that is flawed leaves the probe as it was. */
static __device__ inline kh_outcome kh_probe_vector(const kh_coding &coding, kh_point vector,
                                                    bool is_query, uint32_t *probe) {
    double squares = 0;
    for (uint32_t i = kh_lane(); i < coding.dimensions; i += KH_WARP)
        squares += (double)kh_coordinate(vector, i) * kh_coordinate(vector, i);
    squares = kh_warp_sum(squares);
    kh_outcome outcome = kh_uniform(kh_outcome_of_squares(coding.metric, squares));
    if (outcome != KH_ANSWERED)
        return outcome;

    double gain = kh_probe_gain(&coding, squares, is_query);
    float level_squares = 0;
    if (coding.bits == 32)
        for (uint32_t i = kh_lane(); i < kh_probe_bytes(&coding) / sizeof(float); i += KH_WARP)
            ((float *)probe)[i] =
                i < coding.dimensions ? kh_level(&coding, gain, kh_coordinate(vector, i), i) : 0;
    else
        for (uint32_t span = 0; span < kh_span_count(&coding); span++)
            probe[span * KH_SPAN_QUADS + kh_lane()] =
                kh_mix_span(coding, vector, gain, span, &level_squares);
    __syncwarp();
    return kh_uniform(kh_is_clipped(&coding, kh_warp_sum(level_squares), is_query) ? KH_UNSURE
                                                                                   : KH_ANSWERED);
}

template <typename Kind>
static __device__ inline void kh_probe_code(const kh_net &net, uint32_t row, uint32_t *probe) {
    const uint32_t *code = (const uint32_t *)kh_code_of(&net, row);
    __syncwarp();
    for (uint32_t word = kh_lane(); word < net.code_bytes / 4; word += KH_WARP) {
        if (Kind::bits == 4) {
            probe[kh_first_of_pair(word)] = code[word] << 4;
            probe[kh_first_of_pair(word) + KH_LINE_WORDS] = code[word];
        } else {
            probe[word] = code[word];
        }
    }
    __syncwarp();
}

/* ---- Gaps ---- */

enum {
    KH_LINE_LANES = KH_LINE_BYTES / sizeof(uint4), /* a team, which reads one line */
    KH_LINE_TEAMS = KH_WARP / KH_LINE_LANES
};

template <typename Kind>
using kh_partial_gap = std::conditional_t<Kind::bits == 32, float, int>;

template <typename Kind>
static __device__ inline void kh_add_word(kh_partial_gap<Kind> &sum, uint32_t probe,
                                          uint32_t code) {
    if constexpr (Kind::bits == 32) {
        float one = __uint_as_float(probe);
        float other = __uint_as_float(code);
        sum += Kind::is_product ? one * other : (one - other) * (one - other);
    } else if constexpr (Kind::is_product) {
        sum = __dp4a((int)probe, (int)code, sum);
    } else {
        unsigned differences = __vabsdiffu4(probe, code);
        sum = (int)__dp4a(differences, differences, (unsigned)sum);
    }
}

template <typename Kind>
static __device__ inline void kh_add_words(kh_partial_gap<Kind> &sum, uint4 probe, uint4 code,
                                           int shift) {
    kh_add_word<Kind>(sum, probe.x, code.x << shift);
    kh_add_word<Kind>(sum, probe.y, code.y << shift);
    kh_add_word<Kind>(sum, probe.z, code.z << shift);
    kh_add_word<Kind>(sum, probe.w, code.w << shift);
}

/* Lane m of each team gets the team's total of sums[m], in three exchanges. */
template <typename Sum>
static __device__ inline Sum kh_transposed_total(const Sum (&sums)[KH_LINE_LANES]) {
    bool odd = kh_lane() & 1;
    bool high = kh_lane() & 2;
    Sum low_pair =
        (odd ? sums[1] : sums[0]) + __shfl_xor_sync(KH_ALL_LANES, odd ? sums[0] : sums[1], 1);
    Sum high_pair =
        (odd ? sums[3] : sums[2]) + __shfl_xor_sync(KH_ALL_LANES, odd ? sums[2] : sums[3], 1);
    return (high ? high_pair : low_pair) +
           __shfl_xor_sync(KH_ALL_LANES, high ? low_pair : high_pair, 2);
}

/* Adds one line of the listed rows. A team takes four of each 32, and all the loads are in flight
 * together. A branch around idle teams would part them, so a short list goes on with row 0, which
 * the cache holds. */
template <typename Kind, unsigned Groups>
static __device__ inline void kh_add_line(const kh_net &net, const uint32_t *probe,
                                          const uint32_t *list, uint32_t line,
                                          kh_partial_gap<Kind> (*sums)[KH_LINE_LANES]) {
    const int rounds = Groups * KH_LINE_LANES;
    const uint32_t piece = line * KH_LINE_LANES + kh_lane() % KH_LINE_LANES;
    const char *own_codes = (const char *)((const uint4 *)net.codes + piece);
    uint4 codes[rounds];
#pragma unroll
    for (unsigned group = 0; group < Groups; group++) {
        uint4 four = ((const uint4 *)list)[group * KH_LINE_TEAMS + kh_lane() / KH_LINE_LANES];
        const uint32_t rows[KH_LINE_LANES] = {four.x, four.y, four.z, four.w};
#pragma unroll
        for (unsigned nth = 0; nth < KH_LINE_LANES; nth++)
            codes[group * KH_LINE_LANES + nth] =
                __ldg((const uint4 *)(own_codes + (uint64_t)rows[nth] * net.code_bytes));
    }
    const uint4 *own = (const uint4 *)probe + piece + (Kind::bits == 4 ? line * KH_LINE_LANES : 0);
    uint4 first = own[0];
    uint4 second = own[Kind::bits == 4 ? KH_LINE_LANES : 0];
#pragma unroll
    for (int round = 0; round < rounds; round++) {
        kh_partial_gap<Kind> &sum = sums[round / KH_LINE_LANES][round % KH_LINE_LANES];
        if (Kind::bits == 4)
            kh_add_words<Kind>(sum, first, codes[round], 4);
        kh_add_words<Kind>(sum, second, codes[round], 0);
    }
}

template <typename Kind>
static __device__ inline uint32_t kh_own_gap(const kh_partial_gap<Kind> (&sums)[KH_LINE_LANES],
                                             int count) {
    kh_partial_gap<Kind> total = kh_transposed_total(sums);
    if ((int)kh_lane() >= count)
        return KH_NO_GAP;
    if constexpr (Kind::bits == 32)
        return kh_gap_of_float(total, Kind::is_product);
    else
        return kh_gap_of_whole(total, Kind::is_product);
}

/* Measures the lines from `begin` to `end` of up to 32 rows for each of the `Groups`. Entries past
 * the count get KH_NO_GAP. */
template <typename Kind, unsigned Groups>
static __device__ inline void kh_measure(const kh_net &net, const uint32_t *probe,
                                         const uint32_t *list, uint32_t count, uint32_t begin,
                                         uint32_t end, uint32_t (&gaps)[Groups]) {
    if constexpr (Kind::is_one_line) {
        kh_partial_gap<Kind> sums[Groups][KH_LINE_LANES] = {};
        kh_add_line<Kind, Groups>(net, probe, list, 0, sums);
#pragma unroll
        for (unsigned group = 0; group < Groups; group++)
            gaps[group] = kh_own_gap<Kind>(sums[group], count - group * KH_WARP);
    } else {
#pragma unroll
        for (unsigned group = 0; group < Groups; group++) {
            const uint32_t *rows = list + group * KH_WARP;
            int left = (int)(count - group * KH_WARP);
            gaps[group] = KH_NO_GAP;
            if (left <= 0)
                continue;
            if ((int)kh_lane() < left)
                kh_prefetch_bytes(kh_code_of(&net, rows[kh_lane()]) + (begin + 1) * KH_LINE_BYTES,
                                  (end - begin - 1) * KH_LINE_BYTES);
            kh_partial_gap<Kind> sums[1][KH_LINE_LANES] = {};
#pragma unroll 1
            for (uint32_t line = begin; line < end; line++)
                kh_add_line<Kind, 1>(net, probe, rows, line, sums);
            gaps[group] = kh_own_gap<Kind>(sums[0], left);
        }
    }
}

#endif
