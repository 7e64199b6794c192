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

/* Makes the root each vertex's parent, while no sets are being joined, and returns it in `roots`.
 * Those on a long path publish each jump, so that the jumps double; the last write is the root.
 * That works only if the ancestors' threads are running or done, as they are when they are smaller.
 * Otherwise `most_steps` should cut it short, at some ancestor, and it then returns false. */
template <int COUNT>
static __device__ bool kh_jump_to_roots(uint32_t *parents, const uint32_t (&vertices)[COUNT],
                                        uint32_t (&roots)[COUNT],
                                        unsigned most_steps = UINT32_MAX) {
    const unsigned SHORT_PATH = 16;
    uint32_t stored[COUNT];
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        roots[i] = stored[i] = parents[vertices[i]];
    unsigned moving = 1;
    for (unsigned step = 0; moving && step < most_steps; step++) {
        uint32_t above[COUNT];
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            above[i] = parents[roots[i]];
        moving = 0;
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            moving |= above[i] ^ roots[i];
            /* A root is never read past the cache, where all threads would queue for it. */
            if (step >= SHORT_PATH && above[i] != roots[i])
                parents[vertices[i]] = above[i] = *(volatile uint32_t *)&parents[roots[i]];
            roots[i] = above[i];
        }
    }
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        if (roots[i] != stored[i])
            parents[vertices[i]] = roots[i];
    return !moving;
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
