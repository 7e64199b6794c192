/* The inner loops of PageRank on the CPU. Every instruction set gives the same bits.
 *
 * A vertex's share is its rank divided by its degree. Shares and messages are floats if `narrow`,
 * else doubles; the arithmetic on them is always in doubles. */
#ifndef KH_GRAPH_PAGERANK_LOOPS_H
#define KH_GRAPH_PAGERANK_LOOPS_H

#include "graph/pagerank/tiles.h"

/* Vertex v of a block is added into lane v % KH_LANES, so that vector code keeps the order. */
#define KH_LANES 4

typedef struct kh_totals {
    double change[KH_LANES];
    double linked[KH_LANES];
} kh_totals;

/* One block's part of a step. The arrays start at its first vertex. */
typedef struct kh_update {
    bool narrow;
    uint32_t count;
    double alpha;
    double momentum;
    double jump_mass;
    double even_jump; /* where jumps land if `jump` is NULL */
    const double *jump;
    const uint32_t *degrees;
    const void *shares;
    void *next_shares; /* until they are written, those of two steps ago */
    double *sums;      /* left zero, for the next block */
} kh_update;

/* The links of one tile. */
typedef struct kh_link_span {
    const uint16_t *links;
    const double *fractions; /* or NULL */
    const void *messages;
    uint32_t count;
} kh_link_span;

static inline double kh_share_at(const void *shares, bool narrow, uint64_t index) {
    return narrow ? ((const float *)shares)[index] : ((const double *)shares)[index];
}

static inline void kh_set_share(void *shares, bool narrow, uint64_t index, double value) {
    if (narrow)
        ((float *)shares)[index] = (float)value;
    else
        ((double *)shares)[index] = value;
}

/* Asks early for what a stream will reach later. The hardware stops at every page, and leaving it
 * to that makes a float64 step a fifth slower on a Xeon. */
static inline void kh_prefetch_stream(const void *values, size_t value_bytes, uint64_t index) {
    const uint64_t values_ahead = 512;
    __builtin_prefetch((const char *)values + (index + values_ahead) * value_bytes, 0, 2);
}

static inline size_t kh_share_bytes(bool narrow) {
    return narrow ? sizeof(float) : sizeof(double);
}

static inline double kh_divisor(uint32_t degree) {
    return degree + (degree == 0);
}

/* messages[i] = shares[senders[i]], for whole groups of messages. With `bypass_cache` they may go
 * straight to main memory. */
typedef void kh_send_loop(const void *shares, bool narrow, const uint16_t *senders, uint64_t count,
                          void *messages, bool bypass_cache);
kh_send_loop kh_send_messages, kh_send_messages_avx2;

/* Adds to each link's target the message that the link carries. Vectors do not help here. */
void kh_receive_messages(kh_link_span span, bool narrow, double *sums);

/* Finishes the step for the block's vertices from `first` on, and adds them to `totals`. */
typedef void kh_update_loop(const kh_update *update, uint32_t first, kh_totals *totals);
kh_update_loop kh_update_shares, kh_update_shares_avx2;

/* The fastest that this processor runs. */
kh_update_loop *kh_choose_update_loop(void);

/* Sets the shares from `first` up to `end` by `start`, or by `even_rank` if that is NULL. */
kh_totals kh_start_shares(const double *start, double even_rank, const uint32_t *degrees,
                          bool narrow, uint32_t first, uint32_t end, void *shares);

/* Returns the units that it cut off below zero; see control.h. */
double kh_restore_ranks(const void *shares, const uint32_t *degrees, bool narrow, uint32_t count,
                        int threads, void *ranks);

/* Makes up for so many units, cut off anywhere in the graph. */
void kh_rescale_ranks(double units, bool narrow, uint32_t count, int threads, void *ranks);

/* Adds up blocks' totals, in order. */
void kh_add_totals(const kh_totals *totals, uint32_t count, double *change, double *linked);

#endif
