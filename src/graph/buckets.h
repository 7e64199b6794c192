/* The second half of the CPU's sort of edges: buckets of arcs, each of a range of rows, become
 * sorted rows where they lie. */
#ifndef KH_GRAPH_BUCKETS_H
#define KH_GRAPH_BUCKETS_H

#include "core/memory.h"

enum {
    KH_CACHE_LINE = 64,
    KH_THREAD_ITEMS = 1 << 16, /* fewer than this are not worth waking a thread for */
    KH_MAX_ROW_BITS = 16       /* what kh_arc_list.rows can hold */
};

typedef struct kh_arc_list {
    uint32_t *targets;
    uint16_t *rows;    /* counted from the bucket's first */
    uint64_t *weights; /* their bits, or NULL */
} kh_arc_list;

/* Bucket b holds the rows from b << row_bits, as arcs[starts[b] .. starts[b + 1]). */
typedef struct kh_buckets {
    kh_arc_list arcs;
    const uint64_t *starts;
    uint64_t count;
    int row_bits;
    uint32_t vertex_count;
} kh_buckets;

/* Orders the targets and weights by row and then target, stably, and writes where each row starts.
 * `arcs.rows` is used up. */
kinhop_status kh_sort_buckets(kinhop_context *context, kh_pool *scratch, const kh_buckets *buckets,
                              uint64_t *offsets);

/* Threads' tables of counts lie this far apart, so that they share no cache line. */
static inline uint64_t kh_table_size(uint64_t keys) {
    return kh_round_up(keys, KH_CACHE_LINE / sizeof(uint64_t));
}

/* Turns each part's count of each key into the place of its first item with that key, in an order
 * by key and then part. Returns the number of items. */
uint64_t kh_counts_to_places(uint64_t *counts, uint64_t keys, int parts);

static inline int kh_threads_for(const kinhop_context *context, uint64_t items) {
    return (int)kh_min(context->threads, kh_max(items / KH_THREAD_ITEMS, 1));
}

static inline uint64_t kh_part_start(uint64_t count, int part, int parts) {
    return count * part / parts;
}

#endif
