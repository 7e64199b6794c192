/* A radix heap of vertices (Ahuja, Mehlhorn, Orlin and Tarjan), with digits of 6 bits.
 *
 * Keys are never below the last one taken. A key's bucket is its highest digit that differs from
 * that one's, so the first bucket in use holds the least. Unless the digit is the lowest, that
 * bucket is then spread over the levels below. It has no step to tune, and a key moves once or
 * twice whatever the spread of the weights. Buckets are rings of links, so a vertex is in the heap
 * at most once. */
#ifndef KH_GRAPH_PATHS_PAIRS_CPU_RADIX_HEAP_H
#define KH_GRAPH_PATHS_PAIRS_CPU_RADIX_HEAP_H

#include "graph/paths/lengths.h"

enum {
    KH_DIGIT_BITS = 6,
    KH_DIGITS = 1 << KH_DIGIT_BITS,
    KH_HEAP_LEVELS = (64 + KH_DIGIT_BITS - 1) / KH_DIGIT_BITS,
    KH_HEAP_BUCKETS = KH_HEAP_LEVELS * KH_DIGITS
};

typedef struct kh_link {
    uint32_t next;
    uint32_t previous;
} kh_link;

typedef struct kh_radix_heap {
    kh_link *links; /* a head for each bucket, and then the vertices; alone, each links to itself */
    uint64_t last;
    uint32_t levels;                 /* a bit for each level that has a bit in `digits` */
    uint64_t digits[KH_HEAP_LEVELS]; /* a bit for each bucket that may be in use */
} kh_radix_heap;

static inline void kh_heap_link(kh_radix_heap *heap, uint32_t item, uint64_t key) {
    unsigned level = (63U - __builtin_clzll((key ^ heap->last) | 1)) / KH_DIGIT_BITS;
    unsigned digit = key >> (level * KH_DIGIT_BITS) & (KH_DIGITS - 1);
    uint32_t head = level * KH_DIGITS + digit;
    uint32_t next = heap->links[head].next;
    heap->links[item] = (kh_link){next, head};
    heap->links[next].previous = item;
    heap->links[head].next = item;
    heap->digits[level] |= (uint64_t)1 << digit;
    heap->levels |= 1U << level;
}

static inline void kh_heap_unlink(kh_link *links, uint32_t item) {
    kh_link link = links[item];
    links[link.previous].next = link.next;
    links[link.next].previous = link.previous;
}

/* Adds a vertex, or lowers its key. */
static inline void kh_heap_put(kh_radix_heap *heap, uint32_t vertex, uint64_t key) {
    kh_heap_unlink(heap->links, KH_HEAP_BUCKETS + vertex);
    kh_heap_link(heap, KH_HEAP_BUCKETS + vertex, key);
}

static inline uint64_t kh_heap_key(const void *keys, bool narrow, uint32_t item) {
    uint32_t vertex = item - KH_HEAP_BUCKETS;
    return narrow ? ((const uint32_t *)keys)[vertex] : ((const uint64_t *)keys)[vertex];
}

static inline void kh_heap_spread(kh_radix_heap *heap, uint32_t head, const void *keys,
                                  bool narrow) {
    kh_link *links = heap->links;
    uint32_t first = links[head].next;
    uint64_t least = UINT64_MAX;
    for (uint32_t item = first; item != head; item = links[item].next)
        least = kh_min(least, kh_heap_key(keys, narrow, item));
    heap->last = least;
    for (uint32_t item = first; item != head;) {
        uint32_t next = links[item].next;
        kh_heap_link(heap, item, kh_heap_key(keys, narrow, item));
        item = next;
    }
    links[head] = (kh_link){head, head};
}

/* Takes out a vertex with the least key, or returns KINHOP_NONE. */
static inline uint32_t kh_heap_take(kh_radix_heap *heap, const void *keys, bool narrow) {
    kh_link *links = heap->links;
    while (heap->levels) {
        unsigned level = __builtin_ctz(heap->levels);
        uint64_t digits = heap->digits[level];
        uint32_t head = level * KH_DIGITS + __builtin_ctzll(digits);
        uint32_t item = links[head].next;
        bool alone = item == links[head].previous;
        digits &= digits - (alone || level > 0);
        heap->digits[level] = digits;
        heap->levels &= heap->levels - (digits == 0);
        if (item == head)
            continue;
        if (level > 0 && !alone) {
            kh_heap_spread(heap, head, keys, narrow);
            continue;
        }
        kh_heap_unlink(links, item);
        links[item] = (kh_link){item, item};
        heap->last = kh_heap_key(keys, narrow, item);
        return item - KH_HEAP_BUCKETS;
    }
    return KINHOP_NONE;
}

#endif
