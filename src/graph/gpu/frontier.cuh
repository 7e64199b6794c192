/* The frontier of every traversal on the GPU.
 *
 * Vertices wait as bits, so none waits twice and no queue can overflow. A round has two halves,
 * with a meeting of the team after each. First it takes some of the waiting vertices and cuts their
 * rows into pieces of a bounded size. Then the pieces are dealt out to the warps, which visit their
 * arcs and make other vertices wait. Bits are cleared only in the first half and set only in the
 * second. */
#ifndef KH_GRAPH_GPU_FRONTIER_CUH
#define KH_GRAPH_GPU_FRONTIER_CUH

#include "graph/gpu/arcs.cuh"
#include "graph/rows.h"

enum {
    KH_CHUNK_VERTICES = KH_WARP * KH_WARP, /* a word of bits for each lane */
    KH_LIST_VERTICES = 4 * KH_WARP,        /* what a warp keeps in shared memory */
    KH_LEAST_PIECE_BITS = 7,               /* one step of a warp with four arcs a lane */
    KH_MOST_PIECE_BITS = 26                /* so that a warp's arcs can be counted in 32 bits */
};

struct alignas(8) kh_piece {
    uint32_t vertex;
    uint32_t index; /* within its row */
};

struct kh_frontier {
    const uint64_t *offsets;
    const uint32_t *targets;
    uint32_t chunks;
    int piece_bits;
    uint32_t *waiting;
    kh_piece *pieces;
    unsigned long long *cut; /* how many pieces all rounds have cut; it may start anywhere */
};

/* Where a round's pieces lie in that count. Each block keeps its own. */
struct kh_round {
    uint64_t first;
    uint64_t count;
};

/* Sets of vertices are padded to whole chunks. */
static inline uint64_t kh_bitmap_words(uint32_t vertex_count) {
    return kh_divide_up(vertex_count, KH_CHUNK_VERTICES) * KH_WARP;
}

/* A frontier with no memory yet. Its pieces are no shorter than the mean row, so that there are at
 * most two a vertex. */
static inline kh_frontier kh_frontier_for(const kh_rows *rows) {
    int mean_bits = kh_bits_below(kh_divide_up(rows->arc_count, kh_max(rows->vertex_count, 1)));
    kh_frontier frontier = {};
    frontier.offsets = rows->offsets;
    frontier.targets = rows->targets;
    frontier.chunks = (uint32_t)kh_divide_up(rows->vertex_count, KH_CHUNK_VERTICES);
    frontier.piece_bits = (int)kh_min(kh_max(mean_bits, KH_LEAST_PIECE_BITS), KH_MOST_PIECE_BITS);
    return frontier;
}

static inline uint64_t kh_most_pieces(const kh_rows *rows) {
    return rows->vertex_count + (rows->arc_count >> kh_frontier_for(rows).piece_bits);
}

static __device__ inline bool kh_has_bit(const uint32_t *bits, uint32_t vertex) {
    return bits[vertex / KH_WARP] >> vertex % KH_WARP & 1;
}

/* Returns the word as it was. */
static __device__ inline uint32_t kh_set_bit(uint32_t *bits, uint32_t vertex) {
    return atomicOr(&bits[vertex / KH_WARP], 1u << vertex % KH_WARP);
}

/* ---- Walking a set ---- */

/* The warp's own list of vertices. Whoever uses it leaves it empty. */
template <typename Team>
static __device__ uint32_t *kh_warp_list() {
    return kh_shared_array<uint32_t, Team::MAX_THREADS / KH_WARP * KH_LIST_VERTICES>() +
           kh_warp_in_block() * KH_LIST_VERTICES;
}

/* Each lane holds the `bits` of one word of a chunk, and gets back those whose vertices pass
 * `test(read(vertex), present)`. The bits are transposed first, so that where they are dense the
 * lanes read neighbouring vertices. One that is not present is vertex 0, and is ignored. */
template <typename Read, typename Test>
static __device__ uint32_t kh_sift(uint32_t word, uint32_t bits, Read read, Test test) {
    const int AT_ONCE = 6;
    if (!__any_sync(KH_ALL_LANES, bits != 0))
        return 0;
    uint32_t first = (word - kh_lane()) * KH_WARP + kh_lane();
    uint32_t kept = 0;
    for (uint32_t left = kh_warp_transpose(bits); __any_sync(KH_ALL_LANES, left != 0);) {
        uint32_t bit[AT_ONCE];
        decltype(read(0)) values[AT_ONCE];
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) {
            bit[i] = left & -left;
            values[i] = read(left ? first + (KH_WARP - 1 - __clz(bit[i])) * KH_WARP : 0);
            left ^= bit[i];
        }
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++)
            kept |= test(values[i], bit[i] != 0) ? bit[i] : 0;
    }
    return kh_warp_transpose(kept);
}

/* The team goes through the words of a bitmap, a chunk a warp, with `choose(word)`, which returns
 * some of the word's bits. Those vertices gather in the warp's list, which is handed to
 * `drain(list, count, last)` when it fills, and by all warps together at the end. */
template <typename Team, typename Choose, typename Drain>
static __device__ void kh_gather(const Team &team, uint32_t chunks, Choose choose, Drain drain) {
    uint32_t *list = kh_warp_list<Team>();
    unsigned count = 0;
    for (uint32_t chunk = team.warp(); chunk < chunks; chunk += team.warps()) {
        uint32_t chosen = choose(chunk * KH_WARP + kh_lane());
        for (unsigned left = __ballot_sync(KH_ALL_LANES, chosen != 0); left; left &= left - 1) {
            unsigned holder = __ffs(left) - 1;
            uint32_t bits = __shfl_sync(KH_ALL_LANES, chosen, holder);
            if (count + __popc(bits) > KH_LIST_VERTICES) {
                drain(list, count, false);
                __syncwarp();
                count = 0;
            }
            if (bits >> kh_lane() & 1)
                list[count + kh_lanes_before(bits)] =
                    (chunk * KH_WARP + holder) * KH_WARP + kh_lane();
            count += __popc(bits);
            __syncwarp();
        }
    }
    drain(list, count, true);
}

/* ---- The first half of a round ---- */

/* Returns the count before the warp's pieces. When all warps ask together, they ask as one. */
template <typename Team>
static __device__ uint64_t kh_reserve_pieces(const kh_frontier &frontier, unsigned count,
                                             bool together) {
    __shared__ unsigned long long places[KH_WARP];
    unsigned long long place = 0;
    if (!Team::IS_GRID || !together) {
        if (kh_lane() == 0 && count > 0)
            place = atomicAdd(frontier.cut, (unsigned long long)count);
        return __shfl_sync(KH_ALL_LANES, place, 0);
    }
    if (kh_lane() == 0)
        places[kh_warp_in_block()] = count;
    __syncthreads();
    if (kh_uniform(kh_warp_in_block() == 0)) {
        unsigned total = 0;
        unsigned before =
            kh_warp_scan(kh_lane() < blockDim.x / KH_WARP ? places[kh_lane()] : 0, &total);
        if (kh_lane() == 0 && total > 0)
            place = atomicAdd(frontier.cut, (unsigned long long)total);
        places[kh_lane()] = __shfl_sync(KH_ALL_LANES, place, 0) + before;
    }
    __syncthreads();
    return places[kh_warp_in_block()];
}

/* A lane writes a row's first few pieces, and the whole warp the rest of a hub's. */
static __device__ inline void kh_write_pieces(kh_piece *pieces, uint64_t place, uint32_t vertex,
                                              unsigned count) {
    const unsigned FEW = 4;
#pragma unroll
    for (unsigned index = 0; index < FEW; index++)
        if (index < count)
            pieces[place + index] = {vertex, index};
    for (unsigned hubs = __ballot_sync(KH_ALL_LANES, count > FEW); hubs; hubs &= hubs - 1) {
        unsigned holder = __ffs(hubs) - 1;
        uint64_t hub_place = __shfl_sync(KH_ALL_LANES, place, holder);
        uint32_t hub = __shfl_sync(KH_ALL_LANES, vertex, holder);
        unsigned hub_count = __shfl_sync(KH_ALL_LANES, count, holder);
#pragma unroll 1
        for (unsigned index = FEW + kh_lane(); index < hub_count; index += KH_WARP)
            pieces[hub_place + index] = {hub, index};
    }
}

/* Takes the vertices that `choose(word, bits)` returns, of a word's waiting bits, and cuts their
 * rows into pieces. Returns this thread's part of their arcs. The meeting that follows calls
 * kh_count_pieces. */
template <typename Team, typename Choose>
static __device__ float kh_take(const Team &team, const kh_frontier &frontier, const kh_round &last,
                                Choose choose) {
    const int EACH = KH_LIST_VERTICES / KH_WARP;
    float arcs = 0;
    auto take_word = [&](uint32_t word) {
        uint32_t bits = frontier.waiting[word];
        uint32_t taken = choose(word, bits);
        if (taken)
            frontier.waiting[word] = bits & ~taken;
        return taken;
    };
    kh_gather(
        team, frontier.chunks, take_word, [&](const uint32_t *list, unsigned count, bool all) {
            uint32_t vertices[EACH];
            unsigned counts[EACH];
            unsigned own = 0;
#pragma unroll
            for (int i = 0; i < EACH; i++) {
                bool present = i * KH_WARP + kh_lane() < count;
                vertices[i] = present ? list[i * KH_WARP + kh_lane()] : 0;
                const uint64_t *row = frontier.offsets + vertices[i];
                uint64_t degree = row[present] - row[0];
                arcs += (float)degree;
                own += counts[i] =
                    (degree + (1u << frontier.piece_bits) - 1) >> frontier.piece_bits;
            }
            unsigned total = 0;
            uint64_t place = kh_warp_scan(own, &total);
            place += kh_reserve_pieces<Team>(frontier, total, all) - (last.first + last.count);
#pragma unroll
            for (int i = 0; i < EACH; i++) {
                kh_write_pieces(frontier.pieces, place, vertices[i], counts[i]);
                place += counts[i];
            }
        });
    return arcs;
}

/* For a block's thread 0, before a kernel's first meeting and within each that follows kh_take. */
static __device__ inline void kh_count_pieces(const kh_frontier &frontier, kh_round *round) {
    round->first += round->count;
    round->count = *frontier.cut - round->first;
}

/* ---- The second half ---- */

struct kh_span {
    uint64_t first;
    unsigned count;
    uint64_t degree; /* of the whole row */
};

/* A piece that is not present is that of vertex 0, and has no arcs. */
static __device__ inline kh_span kh_open_piece(const kh_frontier &frontier, kh_piece piece,
                                               bool present) {
    const uint64_t *row = frontier.offsets + piece.vertex;
    uint64_t begin = __ldg(row);
    uint64_t degree = __ldg(row + present) - begin;
    uint64_t skipped = (uint64_t)piece.index << frontier.piece_bits;
    return {begin + skipped, (unsigned)kh_min(degree - skipped, 1u << frontier.piece_bits), degree};
}

/* Whether a round of so many arcs would be all barrier and latency. */
static __device__ inline bool kh_is_narrow(float arcs, unsigned warps) {
    return arcs <= 2 * KH_WARP * warps;
}

/* Deals the pieces like cards, so that each hand has its share of a hub and each warp as many
 * hands. A warp calls `play(piece, present)` for each of its own. */
template <typename Team, typename Play>
static __device__ void kh_deal(const Team &team, const kh_frontier &frontier, uint64_t count,
                               Play play) {
    unsigned hands_a_warp = (unsigned)(count / KH_WARP) / team.warps() + 1;
    uint64_t hands = kh_min(count, (uint64_t)hands_a_warp * team.warps());
    for (uint64_t hand = team.warp(); kh_uniform(hand < hands); hand += team.warps()) {
        uint64_t place = hand + kh_lane() * hands;
        play(place < count ? frontier.pieces[place] : kh_piece{0, 0}, place < count);
    }
}

#endif
