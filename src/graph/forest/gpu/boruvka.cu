/* Nobody walks up a tree here. An end of a listed edge has the last round's root as its parent, and
 * that has the present root, so two reads find it, and the end then takes it as its parent. */
#include "graph/forest/gpu/boruvka.cuh"

#include "graph/gpu/frontier.cuh"
#include "graph/gpu/sets.cuh"

#include <utility>

/* Most offers lose, and a read is cheaper than an atomic. */
static __device__ void offer(uint64_t *best, uint64_t known, uint64_t key) {
    if (key < known)
        atomicMin((unsigned long long *)best, (unsigned long long)key);
}

/* A thread a segment, for its first edge. Without this head start, all that are in flight would
 * find a large tree without an offer, and queue at its one word. */
template <typename Edge>
static __global__ void offer_a_few(kh_edge_list<Edge> list, kh_trees trees, uint64_t segments) {
    KH_FOR_EACH (segment, segments) {
        if (kh_segment_size(list, segment) == 0)
            continue;
        Edge edge = list.edges[segment * list.stride];
        uint32_t one = trees.parents[trees.parents[kh_smaller_end(&trees.order, edge.ends)]];
        uint32_t other = trees.parents[trees.parents[kh_greater_end(&trees.order, edge.ends)]];
        if (one != other) {
            offer(&trees.keys[one], KH_NO_EDGE, edge.key());
            offer(&trees.keys[other], KH_NO_EDGE, edge.key());
        }
    }
}

/* Threads that race for one end's parent all write its root. */
template <typename Edge>
static __global__ void offer_edges(kh_edge_list<Edge> list, kh_trees trees) {
    const int ENDS = 2 * KH_EDGES_AT_ONCE;
    kh_thin_edges(list, [&](kh_edge_batch<Edge> &batch) {
        auto end = [&](int i) {
            uint64_t ends = batch.edge[i / 2].ends;
            return i % 2 ? kh_greater_end(&trees.order, ends) : kh_smaller_end(&trees.order, ends);
        };
        uint32_t parents[ENDS];
        uint32_t roots[ENDS];
        uint64_t known[ENDS];
#pragma unroll
        for (int i = 0; i < ENDS; i++)
            parents[i] = trees.parents[end(i)];
#pragma unroll
        for (int i = 0; i < ENDS; i++)
            roots[i] = trees.parents[parents[i]];
#pragma unroll
        for (int i = 0; i < ENDS; i++) {
            batch.real[i / 2] &= roots[i] != roots[i ^ 1];
            known[i] = batch.real[i / 2] ? trees.keys[roots[i]] : 0;
        }
#pragma unroll
        for (int i = 0; i < ENDS; i++) {
            if (batch.real[i / 2] && parents[i] != roots[i])
                trees.parents[end(i)] = roots[i];
            offer(&trees.keys[roots[i]], known[i], batch.edge[i / 2].key());
        }
    });
}

/* Among the wide edges that have a tree's best rank, the ends decide. */
static __global__ void offer_ends(kh_edge_list<kh_wide_edge> list, kh_trees trees) {
    kh_visit_edges(list, [&](const kh_edge_batch<kh_wide_edge> &batch) {
        uint32_t roots[2 * KH_EDGES_AT_ONCE];
        bool is_best[2 * KH_EDGES_AT_ONCE];
#pragma unroll
        for (int i = 0; i < 2 * KH_EDGES_AT_ONCE; i++) {
            kh_wide_edge edge = batch.edge[i / 2];
            roots[i] = trees.parents[i % 2 ? kh_greater_end(&trees.order, edge.ends)
                                           : kh_smaller_end(&trees.order, edge.ends)];
            is_best[i] = batch.real[i / 2] & (trees.keys[roots[i]] == edge.rank);
        }
#pragma unroll
        for (int i = 0; i < 2 * KH_EDGES_AT_ONCE; i++)
            if (is_best[i])
                offer(&trees.ends[roots[i]], trees.ends[roots[i]], batch.edge[i / 2].ends);
    });
}

/* Has a thread call `visit(vertex)` for each bit of `choose(word)`. */
template <typename Choose, typename Visit>
static __device__ void for_each_chosen(const kh_trees &trees, Choose choose, Visit visit) {
    uint32_t chunks = (uint32_t)kh_divide_up(trees.vertex_count, KH_CHUNK_VERTICES);
    kh_gather(kh_loose_team(), chunks, choose, [&](const uint32_t *list, unsigned count, bool) {
        for (unsigned i = kh_lane(); i < count; i += KH_WARP)
            visit(list[i]);
    });
}

/* Edges are in one order, so the only cycles are of two trees that take the same edge. There the
 * smaller root stays. It clears its offer, which tells the other, and any third, nothing new. */
static __global__ void hook_trees(kh_trees trees) {
    auto root_of = [&](uint32_t end) {
        uint32_t parent = trees.parents[end];
        return kh_has_bit(trees.growing, end) ? end : parent;
    };
    auto growing = [&](uint32_t word) { return trees.growing[word]; };
    for_each_chosen(trees, growing, [&](uint32_t root) {
        uint64_t ends = trees.ends[root];
        if (ends == KH_NO_EDGE)
            return;
        uint32_t other = root ^ root_of(kh_smaller_end(&trees.order, ends)) ^
                         root_of(kh_greater_end(&trees.order, ends));
        if (other < root || trees.ends[other] != ends) {
            trees.parents[root] = other;
        } else {
            trees.ends[root] = trees.keys[root] = KH_NO_EDGE;
            kh_set_bit(trees.still_growing, root);
        }
    });
}

/* A launch shortens every path at least so many times. Few rounds need a second. */
#define JUMPS_A_LAUNCH 256

/* Threads that race for `unfinished` all write the same. */
static __global__ void flatten_hooked(kh_trees trees) {
    bool finished = true;
    auto hooked = [&](uint32_t word) { return trees.growing[word] & ~trees.still_growing[word]; };
    for_each_chosen(trees, hooked, [&](uint32_t vertex) {
        uint32_t root[1];
        finished &= kh_jump_to_roots(trees.parents, {vertex}, root, JUMPS_A_LAUNCH);
    });
    if (__any_sync(KH_ALL_LANES, !finished) && kh_lane() == 0)
        *trees.unfinished = true;
}

template <typename Edge>
kinhop_status kh_grow_trees(kinhop_context *context, kh_edge_list<Edge> *list, kh_trees trees) {
    uint64_t segments = list->grid.blocks * (KH_BLOCK_THREADS / KH_WARP);
    kh_grid each_word = kh_grid_for(context, kh_bitmap_words(trees.vertex_count));
    for (uint64_t left = list->count; left > 0;) {
        KH_TRY(kh_launch(context, offer_a_few<Edge>, kh_grid_for(context, segments), *list, trees,
                         segments));
        KH_TRY(kh_launch_thinning(context, list, offer_edges<Edge>, trees));
        if constexpr (Edge::IS_WIDE)
            KH_TRY(kh_launch(context, offer_ends, list->grid, *list, trees));
        KH_TRY(kh_launch(context, hook_trees, each_word, trees));
        do {
            *trees.unfinished = false;
            KH_TRY(kh_launch(context, flatten_hooked, each_word, trees));
            KH_TRY(kh_await_count(context, list->counter, &left));
            KH_TRY(kh_progress(context, 0, 0));
        } while (*trees.unfinished);
        KH_TRY(kh_gpu_zero(context, trees.growing, kh_bitmap_words(trees.vertex_count)));
        std::swap(trees.growing, trees.still_growing);
    }
    return KINHOP_OK;
}

template kinhop_status kh_grow_trees(kinhop_context *, kh_edge_list<kh_packed_edge> *, kh_trees);
template kinhop_status kh_grow_trees(kinhop_context *, kh_edge_list<kh_wide_edge> *, kh_trees);
