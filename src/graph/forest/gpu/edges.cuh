/* The two widths of an edge on the GPU, and the best edge that each tree has been offered. */
#ifndef KH_GRAPH_FOREST_GPU_EDGES_CUH
#define KH_GRAPH_FOREST_GPU_EDGES_CUH

#include "gpu/warp.cuh"
#include "graph/forest/forest.h"

#define KH_NO_EDGE UINT64_MAX

struct kh_packed_edge {
    static constexpr bool IS_WIDE = false;
    uint64_t ends; /* with the rank above them */

    static __device__ kh_packed_edge of(const kh_edge_order &order, uint64_t rank, uint64_t ends) {
        return {kh_pack_edge(&order, rank, ends)};
    }
    __host__ __device__ bool operator<(const kh_packed_edge &other) const {
        return ends < other.ends;
    }
    /* What decides first. */
    __device__ uint64_t key() const {
        return ends;
    }
};

struct alignas(16) kh_wide_edge {
    static constexpr bool IS_WIDE = true;
    uint64_t ends;
    uint64_t rank;

    static __device__ kh_wide_edge of(const kh_edge_order &, uint64_t rank, uint64_t ends) {
        return {ends, rank};
    }
    __host__ __device__ bool operator<(const kh_wide_edge &other) const {
        return rank < other.rank || (rank == other.rank && ends < other.ends);
    }
    __device__ uint64_t key() const {
        return rank;
    }
};

/* The forest so far. A root has the best edge offered to its tree in this round, or KH_NO_EDGE. Any
 * other vertex keeps the edge by which it ceased to be a root, so these arrays become the result.
 */
struct kh_trees {
    kh_edge_order order;
    uint32_t vertex_count;
    uint32_t *parents;
    uint64_t *ends;
    uint64_t *keys; /* the ranks of wide edges, and else `ends` again */

    /* Bitmaps: the roots that may yet have an edge in the list, and the same after this round. */
    uint32_t *growing;
    uint32_t *still_growing;
    bool *unfinished; /* pinned: some hooked root is not yet under its new one */
};

#endif
