/* The nearest rows seen so far, on the CPU: a binary heap with the farthest of them on top. What it
 * holds in the end does not depend on the order in which rows came. */
#ifndef KH_VECTOR_NEAREST_H
#define KH_VECTOR_NEAREST_H

#include "vector/distance.h"

typedef struct kh_nearest {
    kh_neighbour *heap;
    uint32_t count;
    uint32_t capacity; /* at least 1 */
} kh_nearest;

static inline bool kh_precedes(kh_neighbour one, kh_neighbour other) {
    return kh_is_nearer(one.key, one.row, other.key, other.row);
}

static inline void kh_replace_farthest(kh_nearest *nearest, kh_neighbour entry) {
    kh_neighbour *heap = nearest->heap;
    uint64_t hole = 0;
    for (uint64_t child = 1; child < nearest->count; hole = child, child = 2 * hole + 1) {
        if (child + 1 < nearest->count)
            child += kh_precedes(heap[child], heap[child + 1]);
        if (!kh_precedes(entry, heap[child]))
            break;
        heap[hole] = heap[child];
    }
    heap[hole] = entry;
}

static inline void kh_keep_if_near(kh_nearest *nearest, kh_neighbour entry) {
    kh_neighbour *heap = nearest->heap;
    if (nearest->count < nearest->capacity) {
        uint32_t hole = nearest->count++;
        for (; hole > 0 && kh_precedes(heap[(hole - 1) / 2], entry); hole = (hole - 1) / 2)
            heap[hole] = heap[(hole - 1) / 2];
        heap[hole] = entry;
    } else if (kh_precedes(entry, heap[0])) {
        kh_replace_farthest(nearest, entry);
    }
}

/* No row with a greater key will be kept. */
static inline double kh_farthest_key(const kh_nearest *nearest) {
    return nearest->count < nearest->capacity ? INFINITY : nearest->heap[0].key;
}

static inline kh_neighbour kh_take_farthest(kh_nearest *nearest) {
    kh_neighbour farthest = nearest->heap[0];
    nearest->count--;
    kh_replace_farthest(nearest, nearest->heap[nearest->count]);
    return farthest;
}

#endif
