/* The inner loops with AVX2. Messages are collected by plain loads: on many processors the gather
 * instructions are slower, and on the others memory is the limit. */
#include "graph/pagerank/loops.h"

#include <immintrin.h>

static inline __m256 collect_floats(const float *shares, const uint16_t *at) {
    return _mm256_setr_ps(shares[at[0]], shares[at[1]], shares[at[2]], shares[at[3]], shares[at[4]],
                          shares[at[5]], shares[at[6]], shares[at[7]]);
}

static inline __m256 collect_doubles(const double *shares, const uint16_t *at) {
    return _mm256_castpd_ps(
        _mm256_setr_pd(shares[at[0]], shares[at[1]], shares[at[2]], shares[at[3]]));
}

KH_SPECIALISED void write_groups(const void *shares, bool narrow, const uint16_t *senders,
                                 uint64_t count, __m256 *out, bool bypass_cache) {
    for (uint64_t i = 0; i < count; i += narrow ? 8 : 4, out++) {
        kh_prefetch_stream(senders, sizeof *senders, i);
        kh_prefetch_stream(shares, kh_share_bytes(narrow), senders[i]);
        __m256 group =
            narrow ? collect_floats(shares, senders + i) : collect_doubles(shares, senders + i);
        if (bypass_cache)
            _mm256_stream_ps((float *)out, group);
        else
            _mm256_store_ps((float *)out, group);
    }
}

void kh_send_messages_avx2(const void *shares, bool narrow, const uint16_t *senders, uint64_t count,
                           void *messages, bool bypass_cache) {
    if (narrow)
        write_groups(shares, true, senders, count, messages, bypass_cache);
    else
        write_groups(shares, false, senders, count, messages, bypass_cache);
    if (bypass_cache)
        _mm_sfence();
}

static inline __m256d load_shares(const void *shares, bool narrow, uint32_t first) {
    return narrow ? _mm256_cvtps_pd(_mm_loadu_ps((const float *)shares + first))
                  : _mm256_loadu_pd((const double *)shares + first);
}

static inline void store_shares(void *shares, bool narrow, uint32_t first, __m256d values) {
    if (narrow)
        _mm_storeu_ps((float *)shares + first, _mm256_cvtpd_ps(values));
    else
        _mm256_storeu_pd((double *)shares + first, values);
}

/* AVX2 converts only signed integers, so these go into the low bits of 2^52 instead. */
static inline __m256d load_degrees(const uint32_t *degrees) {
    __m256d bias = _mm256_set1_pd(0x1p52);
    __m256i wide = _mm256_cvtepu32_epi64(_mm_loadu_si128((const __m128i *)degrees));
    return _mm256_or_pd(_mm256_castsi256_pd(wide), bias) - bias;
}

void kh_update_shares_avx2(const kh_update *update, uint32_t first, kh_totals *totals) {
    const kh_update block = *update;
    const __m256d zero = _mm256_setzero_pd();
    __m256d change = _mm256_loadu_pd(totals->change);
    __m256d linked = _mm256_loadu_pd(totals->linked);
    uint32_t vertex = first;
    for (; vertex + KH_LANES <= block.count; vertex += KH_LANES) {
        kh_prefetch_stream(block.degrees, sizeof *block.degrees, vertex);
        kh_prefetch_stream(block.shares, kh_share_bytes(block.narrow), vertex);
        kh_prefetch_stream(block.next_shares, kh_share_bytes(block.narrow), vertex);
        __m256d degree = load_degrees(block.degrees + vertex);
        __m256d divisor = _mm256_max_pd(degree, _mm256_set1_pd(1));
        __m256d jump =
            block.jump ? _mm256_loadu_pd(block.jump + vertex) : _mm256_set1_pd(block.even_jump);
        __m256d plain = block.jump_mass * jump + block.alpha * _mm256_loadu_pd(block.sums + vertex);
        __m256d next = plain;
        if (block.momentum != 0) {
            __m256d older = load_shares(block.next_shares, block.narrow, vertex) * divisor;
            next += block.momentum * (plain - older);
        }
        __m256d current = load_shares(block.shares, block.narrow, vertex) * divisor;
        change += _mm256_andnot_pd(_mm256_set1_pd(-0.0), plain - current);
        linked += _mm256_and_pd(next, _mm256_cmp_pd(degree, zero, _CMP_GT_OQ));
        store_shares(block.next_shares, block.narrow, vertex, next / divisor);
        _mm256_storeu_pd(block.sums + vertex, zero);
    }
    _mm256_storeu_pd(totals->change, change);
    _mm256_storeu_pd(totals->linked, linked);
    kh_update_shares(update, vertex, totals);
}
