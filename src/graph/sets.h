/* Disjoint sets that threads join together without locks, as an array of each member's parent.
 *
 * A root is its own parent, and the larger of two goes under the smaller. So a parent is never
 * above its child, and a set's root is its smallest member whatever the order of the joins. Only a
 * root needs a compare-and-swap: any other member may be pointed at any of its ancestors. */
#ifndef KH_GRAPH_SETS_H
#define KH_GRAPH_SETS_H

#include "core/base.h"

static inline uint32_t kh_set_parent(const uint32_t *parents, uint32_t member) {
    return __atomic_load_n(&parents[member], __ATOMIC_RELAXED);
}

static inline void kh_point_at(uint32_t *parents, uint32_t member, uint32_t ancestor) {
    uint32_t *parent = &parents[member];
    __atomic_store_n(parent, ancestor, __ATOMIC_RELAXED);
}

/* The root. It halves the path there, and writes nothing where that is a single step. */
static inline uint32_t kh_find_set(uint32_t *parents, uint32_t member) {
    while (true) {
        uint32_t parent = kh_set_parent(parents, member);
        uint32_t grandparent = kh_set_parent(parents, parent);
        if (parent == grandparent)
            return parent;
        kh_point_at(parents, member, grandparent);
        member = grandparent;
    }
}

/* Returns whether this call is the one that made two sets into one. */
static inline bool kh_join_sets(uint32_t *parents, uint32_t a, uint32_t b) {
    while (true) {
        a = kh_find_set(parents, a);
        b = kh_find_set(parents, b);
        if (a == b)
            return false;
        uint32_t larger = a > b ? a : b;
        if (__atomic_compare_exchange_n(&parents[larger], &larger, a < b ? a : b, false,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            return true;
    }
}

/* Points a member at its root, and returns that. Once no thread joins or finds any more, doing so
 * for every member leaves labels; halving could put an older ancestor back. In rising order it
 * seldom takes more than the two steps that need no branch. */
static inline uint32_t kh_flatten_set(uint32_t *parents, uint32_t member) {
    uint32_t root = kh_set_parent(parents, kh_set_parent(parents, member));
    for (uint32_t above; (above = kh_set_parent(parents, root)) != root;)
        root = above;
    kh_point_at(parents, member, root);
    return root;
}

#endif
