/* Disjoint sets that any number of threads join at once. A root is its own parent.
 *
 * A vertex that has a parent only ever gets another ancestor in its place. So reads may be stale
 * and writes may race; only the hooking of a root needs an atomic. */
#ifndef KH_GRAPH_GPU_SETS_CUH
#define KH_GRAPH_GPU_SETS_CUH

#include "gpu/counter.cuh"

/* A vertex that was the root. It halves the path on its way. */
static __device__ inline uint32_t kh_find_root(uint32_t *parents, uint32_t vertex) {
    for (uint32_t parent = parents[vertex]; parent != vertex;) {
        uint32_t above = parents[parent];
        if (above != parent)
            parents[vertex] = above;
        vertex = parent;
        parent = above;
    }
    return vertex;
}

/* The greater root goes under the smaller, so a root is the smallest of its set. */
static __device__ inline void kh_unite(uint32_t *parents, uint32_t one, uint32_t other) {
    one = kh_find_root(parents, one);
    other = kh_find_root(parents, other);
    while (one != other) {
        uint32_t greater = max(one, other);
        other = min(one, other);
        uint32_t parent = atomicCAS(&parents[greater], greater, other);
        one = parent == greater ? other : kh_find_root(parents, parent);
    }
}

/* Makes the root a vertex's parent, given the two above it, while no sets are being joined. Each
 * thread writes only its own vertex. On a long path they see each other's jumps, which double. */
static __device__ inline uint32_t kh_jump_to_root(uint32_t *parents, uint32_t vertex,
                                                  uint32_t parent, uint32_t above) {
    const unsigned CACHED_STEPS = 4; /* most paths end within these, at a root that all read */
    for (unsigned step = 0; above != parent; step++) {
        parents[vertex] = parent = above;
        above = step < CACHED_STEPS ? parents[parent] : *(volatile uint32_t *)&parents[parent];
    }
    return parent;
}

/* These queue their work. */
kinhop_status kh_separate_sets(kinhop_context *context, uint32_t *parents, uint32_t count);

/* Makes each parent a root. `roots`, unless it is NULL, gets a bit for each of those. */
kinhop_status kh_flatten_sets(kinhop_context *context, uint32_t *parents, uint32_t count,
                              uint32_t *roots = NULL);
kinhop_status kh_flatten_and_count_sets(kinhop_context *context, uint32_t *parents, uint32_t count,
                                        const kh_counter &counter, uint32_t *set_count);

/* Writes the root of the flattened set with the most of a sample of the arcs. */
kinhop_status kh_guess_giant(kinhop_context *context, const uint32_t *parents,
                             const uint32_t *targets, uint64_t arc_count, uint32_t *giant);

#endif
