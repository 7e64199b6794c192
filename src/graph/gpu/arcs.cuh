/* Shares the arcs of up to 32 rows evenly among a warp's lanes, whatever the rows' lengths.
 *
 * The rows are laid end to end and walked 32 arcs at a time. One vote marks where rows begin among
 * those, so a lane finds its row by counting bits, and neighbouring lanes read neighbouring arcs.
 */
#ifndef KH_GRAPH_GPU_ARCS_CUH
#define KH_GRAPH_GPU_ARCS_CUH

#include "gpu/team.cuh"

/* A lane's part of one step. All can be read, but only the real ones are to be acted on: code
 * without branches has all of its loads in flight at once. */
template <int WIDTH, typename Note>
struct kh_arcs {
    uint64_t arc[WIDTH];
    Note note[WIDTH]; /* what the lane that offered the row gave with it */
    bool real[WIDTH];
};

/* A grid reads an arc about once, so the cache should rather keep the vertices. Blocks that each
 * have their own search all read the same arcs. */
template <typename Team, typename Value>
static __device__ Value kh_read_arc(const Value *value) {
    return Team::IS_GRID ? __ldcs(value) : __ldg(value);
}

template <typename Note>
struct alignas(8) kh_laid_row {
    uint64_t shift; /* from a place in the walk to an arc */
    Note note;
};

/* Each lane offers `count` arcs from `first`, and the whole warp calls `visit(arcs)` until all have
 * been seen. Returns how many there were, which must be under 2^32. */
template <typename Team, int WIDTH, typename Note, typename Visit>
static __device__ unsigned kh_visit_arcs(uint64_t first, unsigned count, Note note, Visit visit) {
    kh_laid_row<Note> *rows =
        kh_shared_array<kh_laid_row<Note>, Team::MAX_THREADS>() + kh_warp_in_block() * KH_WARP;
    unsigned total = 0;
    unsigned start = kh_warp_scan(count, &total);
    unsigned rank = kh_lanes_before(__ballot_sync(KH_ALL_LANES, count > 0));
    if (count > 0)
        rows[rank] = {first - start, note};
    __syncwarp();

    unsigned begun = 0;
    for (unsigned step = 0; step < total; step += WIDTH * KH_WARP) {
        kh_arcs<WIDTH, Note> arcs;
#pragma unroll
        for (int i = 0; i < WIDTH; i++) {
            unsigned window = step + i * KH_WARP;
            unsigned heads =
                kh_warp_union(count > 0 && start - window < KH_WARP ? 1u << (start - window) : 0);
            kh_laid_row<Note> row = rows[begun + __popc(heads << (KH_WARP - 1 - kh_lane())) - 1];
            begun += __popc(heads);
            arcs.arc[i] = row.shift + min(window + kh_lane(), total - 1);
            arcs.note[i] = row.note;
            arcs.real[i] = window + kh_lane() < total;
        }
        visit(arcs);
    }
    __syncwarp();
    return total;
}

#endif
