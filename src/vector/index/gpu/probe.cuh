/* Probes and gaps on the GPU, as codes.h defines them. A warp owns a probe, in shared memory, and
 * all of its lanes make every call. */
#ifndef KH_VECTOR_INDEX_GPU_PROBE_CUH
#define KH_VECTOR_INDEX_GPU_PROBE_CUH

#include "gpu/warp.cuh"
#include "vector/index/net.h"

#include <type_traits>

/* Each kind of code gets its own copy of a kernel. */
template <int Bits, bool IsProduct>
struct kh_kind {
    static constexpr int bits = Bits;
    static constexpr bool is_product = IsProduct;
};

#define KH_KERNEL_OF_WIDTH(kernel, coding, bits)                                                   \
    ((coding).metric == KINHOP_METRIC_IP ? kernel<kh_kind<bits, true>>                             \
                                         : kernel<kh_kind<bits, false>>)
#define KH_KERNEL_FOR(kernel, coding)                                                              \
    ((coding).bits == 4   ? KH_KERNEL_OF_WIDTH(kernel, coding, 4)                                  \
     : (coding).bits == 8 ? KH_KERNEL_OF_WIDTH(kernel, coding, 8)                                  \
                          : KH_KERNEL_OF_WIDTH(kernel, coding, 32))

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
    kh_outcome outcome = kh_outcome_of_squares(coding.metric, squares);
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
    return kh_is_clipped(&coding, kh_warp_sum(level_squares)) ? KH_UNSURE : KH_ANSWERED;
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

/* Each lane gives a row, or KINHOP_NONE, and gets its gap from the probe, or KH_NO_GAP.
 *
 * The rows are dealt to the teams through `tray`, 32 words of shared memory, and the loads of all
 * of them are in flight together. Rounds that got no row are not computed. */
template <typename Kind>
static __device__ inline uint32_t kh_measure(const kh_net &net, const uint32_t *probe,
                                             uint32_t *tray, uint32_t row) {
    bool is_wanted = row != KINHOP_NONE;
    unsigned wanted = __ballot_sync(KH_ALL_LANES, is_wanted);
    unsigned count = __popc(wanted);
    unsigned before = kh_lanes_before(wanted);
    unsigned turn = is_wanted ? before : count + kh_lane() - before;
    unsigned seat = turn % KH_LINE_TEAMS * KH_LINE_LANES + turn / KH_LINE_TEAMS;
    tray[seat] = is_wanted ? row : 0;
    __syncwarp();
    uint4 dealt = ((const uint4 *)tray)[kh_lane() / KH_LINE_LANES];
    const uint32_t rows[KH_LINE_LANES] = {dealt.x, dealt.y, dealt.z, dealt.w};
    if (net.code_bytes > KH_LINE_BYTES && is_wanted)
        for (uint32_t offset = KH_LINE_BYTES; offset < net.code_bytes; offset += KH_LINE_BYTES)
            kh_prefetch_line(kh_code_of(&net, row) + offset);

    kh_partial_gap<Kind> sums[KH_LINE_LANES] = {};
    const uint4 *own_probe = (const uint4 *)probe + kh_lane() % KH_LINE_LANES;
    const uint8_t *own_codes = net.codes + kh_lane() % KH_LINE_LANES * sizeof(uint4);
#pragma unroll 1
    for (uint32_t left = net.code_bytes; left > 0; left -= KH_LINE_BYTES) {
        uint4 codes[KH_LINE_LANES];
#pragma unroll
        for (unsigned round = 0; round < KH_LINE_LANES; round++)
            codes[round] =
                __ldg((const uint4 *)(own_codes + (uint64_t)rows[round] * net.code_bytes));
        uint4 first = own_probe[0];
        uint4 second = own_probe[Kind::bits == 4 ? KH_LINE_LANES : 0];
#pragma unroll
        for (unsigned round = 0; round < KH_LINE_LANES; round++) {
            if (round >= 2 && round * KH_LINE_TEAMS >= count)
                break;
            if (Kind::bits == 4)
                kh_add_words<Kind>(sums[round], first, codes[round], 4);
            kh_add_words<Kind>(sums[round], second, codes[round], 0);
        }
        own_probe += Kind::bits == 4 ? 2 * KH_LINE_LANES : KH_LINE_LANES;
        own_codes += KH_LINE_BYTES;
    }
    auto total = __shfl_sync(KH_ALL_LANES, kh_transposed_total(sums), seat);
    __syncwarp();
    if constexpr (Kind::bits == 32)
        return is_wanted ? kh_gap_of_float(total, Kind::is_product) : KH_NO_GAP;
    else
        return is_wanted ? kh_gap_of_whole(total, Kind::is_product) : KH_NO_GAP;
}

#endif
