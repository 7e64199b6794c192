/* The portable inner loops, which define the result. */
#include "graph/pagerank/loops.h"

#include "core/cpu.h"
#include "graph/pagerank/control.h"

#include <math.h>

void kh_send_messages(const void *shares, bool narrow, const uint16_t *senders, uint64_t count,
                      void *messages, bool bypass_cache) {
    (void)bypass_cache;
    for (uint64_t message = 0; message < count; message++)
        kh_set_share(messages, narrow, message, kh_share_at(shares, narrow, senders[message]));
}

enum {
    LINKS_A_PREFETCH = 8 /* they use at most a cache line of messages */
};

/* Returns how many messages have been opened, with this link's. */
KH_SPECIALISED uint64_t receive_link(kh_link_span span, uint32_t i, uint64_t opened, bool narrow,
                                     bool weighted, double *sums) {
    uint64_t link = span.links[i];
    opened += link >> KH_BLOCK_BITS;
    double share = kh_share_at(span.messages, narrow, opened - 1);
    sums[link % KH_MAX_BLOCK] += weighted ? share * span.fractions[i] : share;
    return opened;
}

/* Inlined for each kind of span, which leaves the loop with no branch. */
KH_SPECIALISED void receive(kh_link_span span, bool narrow, bool weighted, double *sums) {
    uint64_t opened = 0;
    for (; span.count >= LINKS_A_PREFETCH; span.count -= LINKS_A_PREFETCH) {
        kh_prefetch_stream(span.links, sizeof *span.links, 0);
        kh_prefetch_stream(span.messages, kh_share_bytes(narrow), opened);
#pragma GCC unroll 8
        for (uint32_t i = 0; i < LINKS_A_PREFETCH; i++)
            opened = receive_link(span, i, opened, narrow, weighted, sums);
        span.links += LINKS_A_PREFETCH;
        if (weighted)
            span.fractions += LINKS_A_PREFETCH;
    }
    for (uint32_t i = 0; i < span.count; i++)
        opened = receive_link(span, i, opened, narrow, weighted, sums);
}

void kh_receive_messages(kh_link_span span, bool narrow, double *sums) {
    if (span.fractions)
        narrow ? receive(span, true, true, sums) : receive(span, false, true, sums);
    else
        narrow ? receive(span, true, false, sums) : receive(span, false, false, sums);
}

void kh_update_shares(const kh_update *update, uint32_t first, kh_totals *totals) {
    const kh_update block = *update;
    for (uint32_t vertex = first; vertex < block.count; vertex++) {
        double divisor = kh_divisor(block.degrees[vertex]);
        double jump = block.jump ? block.jump[vertex] : block.even_jump;
        double plain = block.jump_mass * jump + block.alpha * block.sums[vertex];
        double next = plain;
        if (block.momentum != 0) {
            double older = kh_share_at(block.next_shares, block.narrow, vertex) * divisor;
            next += block.momentum * (plain - older);
        }
        double current = kh_share_at(block.shares, block.narrow, vertex) * divisor;
        totals->change[vertex % KH_LANES] += fabs(plain - current);
        totals->linked[vertex % KH_LANES] += block.degrees[vertex] ? next : 0;
        kh_set_share(block.next_shares, block.narrow, vertex, next / divisor);
        block.sums[vertex] = 0;
    }
}

kh_update_loop *kh_choose_update_loop(void) {
#if KH_X86
    if (kh_cpu_instructions() >= KH_AVX2)
        return kh_update_shares_avx2;
#endif
    return kh_update_shares;
}

kh_totals kh_start_shares(const double *start, double even_rank, const uint32_t *degrees,
                          bool narrow, uint32_t first, uint32_t end, void *shares) {
    double linked = 0;
    for (uint32_t vertex = first; vertex < end; vertex++) {
        double rank = start ? start[vertex] : even_rank;
        kh_set_share(shares, narrow, vertex, rank / kh_divisor(degrees[vertex]));
        linked += rank * (degrees[vertex] > 0);
    }
    return (kh_totals){.linked = {linked}};
}

double kh_restore_ranks(const void *shares, const uint32_t *degrees, bool narrow, uint32_t count,
                        int threads, void *ranks) {
    uint64_t units = 0;
#pragma omp parallel for num_threads(threads) reduction(+ : units)
    for (uint32_t vertex = 0; vertex < count; vertex++) {
        double rank = kh_share_at(shares, narrow, vertex) * kh_divisor(degrees[vertex]);
        kh_set_share(ranks, narrow, vertex, rank <= 0 ? 0 : rank);
        units += kh_units_below_zero(rank);
    }
    return (double)units;
}

void kh_rescale_ranks(double units, bool narrow, uint32_t count, int threads, void *ranks) {
    double scale = kh_scale_after_cut(units);
    if (scale == 1)
        return;
#pragma omp parallel for num_threads(threads)
    for (uint32_t vertex = 0; vertex < count; vertex++)
        kh_set_share(ranks, narrow, vertex, scale * kh_share_at(ranks, narrow, vertex));
}

void kh_add_totals(const kh_totals *totals, uint32_t count, double *change, double *linked) {
    *change = 0;
    *linked = 0;
    for (uint32_t block = 0; block < count; block++)
        for (int lane = 0; lane < KH_LANES; lane++) {
            *change += totals[block].change[lane];
            *linked += totals[block].linked[lane];
        }
}
