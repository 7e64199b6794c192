/* The walk on the GPU, after GANNS (Yu et al., ICDE 2022). A warp owns a beam, sorted in shared
 * memory, and no step is left to one lane: it votes on the next row, measures that row's links
 * together, and only then drops those that it has, sorts the rest and merges them in at once. */
#ifndef KH_VECTOR_INDEX_GPU_WALK_CUH
#define KH_VECTOR_INDEX_GPU_WALK_CUH

#include "vector/index/gpu/probe.cuh"

enum {
    KH_WALK_WARPS = 2, /* a block; few, so that a finished one frees its room soon */
    KH_WALK_THREADS = KH_WALK_WARPS * KH_WARP,
#ifndef XBLOCKS
#define XBLOCKS 20
#endif
    KH_WALK_BLOCKS = XBLOCKS /* a processor, which leaves a thread 48 registers */
};

/* How a warp's shared memory is divided, in bytes from its start, where the tray is. */
struct kh_walk_layout {
    uint32_t beam;
    uint32_t probe;
    uint32_t visited;
    uint32_t visited_mask;
    uint32_t end;
};

/* Once a walk is over, its probe and filter are room for `spare_words`. */
static inline kh_walk_layout kh_lay_out_walk(const kh_net &net, uint32_t candidates, uint32_t least,
                                             uint32_t spare_words) {
    /* A filter that forgets a third of what it saw costs less than the warps that a larger one
     * would crowd out. */
    uint32_t visited = least < 32 ? 512 : 1024;
    if (getenv("XVIS"))
        visited = atoi(getenv("XVIS"));
    kh_walk_layout layout = {};
    layout.beam = KH_WARP * sizeof(kh_candidate);
    layout.probe = layout.beam + (uint32_t)kh_round_up(candidates * sizeof(kh_candidate), 16);
    layout.visited = layout.probe + kh_probe_bytes(&net.coding);
    layout.visited_mask = visited - 1;
    layout.end = (uint32_t)kh_round_up(
        kh_max(layout.visited + visited * 4, layout.probe + spare_words * 4), 16);
    return layout;
}

/* A warp a walk. Where there are few in all, each gets a block, so that they spread over all the
 * processors. */
static inline kh_grid kh_grid_of_walks(const kinhop_context *context, const kh_walk_layout &layout,
                                       uint64_t walks, uint64_t in_all) {
    bool is_few = in_all <= (uint64_t)context->gpu->multiprocessors * KH_WALK_BLOCKS;
    unsigned warps =
        is_few || KH_WALK_WARPS * layout.end > KH_DEFAULT_SHARED_BYTES ? 1 : KH_WALK_WARPS;
    return {kh_divide_up(walks, warps), warps * KH_WARP, (size_t)warps * layout.end};
}

static __device__ inline uint32_t kh_walk_number() {
    return (blockIdx.x * blockDim.x + threadIdx.x) / KH_WARP;
}

struct kh_walker {
    kh_candidate *tray; /* a word or a candidate a lane, on its way to another */
    kh_candidate *beam;
    uint32_t *probe;
    uint32_t *visited; /* the last row seen of each residue; forgetting one only costs time */
    uint32_t visited_mask;
    uint32_t count;
};

static __device__ inline kh_walker kh_make_walker(const kh_walk_layout &layout) {
    char *room = (char *)kh_shared_memory() + threadIdx.x / KH_WARP * layout.end;
    return {(kh_candidate *)room,
            (kh_candidate *)(room + layout.beam),
            (uint32_t *)(room + layout.probe),
            (uint32_t *)(room + layout.visited),
            layout.visited_mask,
            0};
}

template <typename Kind>
static __device__ inline uint32_t kh_gap_to(const kh_net &net, const kh_walker &walker,
                                            uint32_t row) {
    return kh_measure<Kind>(net, walker.probe, (uint32_t *)walker.tray, row);
}

/* Lanes past the end get KINHOP_NONE. */
static __device__ inline uint32_t kh_row_from(const uint32_t *rows, uint32_t index,
                                              uint32_t count) {
    return index < count ? rows[index] : KINHOP_NONE;
}

/* ---- Merging ---- */

/* Moves the beam's rows from `first` on apart, from the back, so that the lanes' places are free.
 * Those rise with the lanes, and are KINHOP_NONE where there is no newcomer. */
static __device__ inline void kh_open_places(const kh_walker &walker, uint32_t first,
                                             uint32_t place) {
    for (int base = (int)(first + (walker.count - 1 - first) / KH_WARP * KH_WARP);
         base >= (int)first; base -= KH_WARP) {
        unsigned taken = kh_warp_union(place - base < KH_WARP ? 1u << (place - base) : 0);
        uint32_t own = base + kh_lane();
        uint32_t from = own - __popc(__ballot_sync(KH_ALL_LANES, place < (uint32_t)base)) -
                        kh_lanes_before(taken);
        bool moves = own < walker.count && !(taken >> kh_lane() & 1);
        kh_candidate moved = moves ? walker.beam[from] : 0;
        __syncwarp();
        if (moves)
            walker.beam[own] = moved;
    }
}

/* Takes a row and its gap from each lane into the beam, if that is under `bound`. Returns the first
 * place that a newcomer took, or KINHOP_NONE. */
static __device__ inline uint32_t kh_merge(const kh_net &net, kh_walker &walker, uint32_t row,
                                           uint32_t gap, uint32_t bound, const kh_width &width) {
    bool is_near = gap < bound;
    unsigned near = __ballot_sync(KH_ALL_LANES, is_near);
    if (near == 0)
        return KINHOP_NONE;
    if (is_near)
        walker.tray[kh_lanes_before(near)] = kh_make_candidate(gap, row);
    __syncwarp();
    unsigned count = __popc(near);
    kh_candidate newcomer =
        kh_warp_sort(kh_lane() < count ? walker.tray[kh_lane()] : KH_NO_CANDIDATE, count);

    uint32_t place = kh_place_in_beam(walker.beam, walker.count, kh_gap_of(newcomer));
    bool is_repeat =
        __shfl_up_sync(KH_ALL_LANES, (uint32_t)newcomer, 1) == (uint32_t)newcomer && kh_lane() > 0;
    bool enters = kh_lane() < count && !is_repeat &&
                  !kh_is_redundant(&net, walker.beam, place, newcomer, width.twin_room);
    unsigned entering = __ballot_sync(KH_ALL_LANES, enters);
    __syncwarp();
    if (entering == 0)
        return KINHOP_NONE;
    place = enters ? place + kh_lanes_before(entering) : KINHOP_NONE;
    uint32_t first = kh_warp_min(place);
    walker.count = min(walker.count + __popc(entering), width.most);
    kh_open_places(walker, first, place);
    if (place < width.most)
        walker.beam[place] = newcomer;
    __syncwarp();
    return first;
}

/* Drops what the slack no longer reaches, and returns the new bound. */
template <typename Kind>
static __device__ inline uint32_t kh_tighten(kh_walker &walker, const kh_width &width) {
    if (walker.count < width.least)
        return KH_NO_GAP;
    uint32_t reach = kh_reach(&width, walker.beam, Kind::bits == 32);
    for (unsigned dropped = KH_WARP; dropped == KH_WARP; walker.count -= dropped) {
        bool is_out = width.least + kh_lane() < walker.count &&
                      kh_gap_of(walker.beam[walker.count - 1 - kh_lane()]) >= reach;
        dropped = __popc(__ballot_sync(KH_ALL_LANES, is_out));
    }
    return kh_bound(&width, walker.beam, walker.count, reach);
}

/* ---- Walking ---- */

/* Marks the nearest unexplored row from `cursor` on and returns it, or KINHOP_NONE. The links of
 * the runner-up are likely to be wanted next. */
static __device__ inline uint32_t kh_pick_next(const kh_net &net, const kh_walker &walker,
                                               uint32_t layer, uint32_t &cursor) {
    for (; cursor < walker.count; cursor += KH_WARP) {
        uint32_t *own = (uint32_t *)(walker.beam + cursor + kh_lane()); /* the low half */
        uint32_t row = cursor + kh_lane() < walker.count ? *own : KH_EXPLORED;
        bool is_open = !(row & KH_EXPLORED);
        unsigned open = __ballot_sync(KH_ALL_LANES, is_open);
        if (open == 0)
            continue;
        unsigned rank = is_open ? kh_lanes_before(open) : KH_WARP;
        if (rank == 0)
            *own = row | KH_EXPLORED;
#ifndef XNOPF
        if (rank == 1)
            kh_prefetch_line(kh_links_of(&net, layer, row));
#endif
        cursor += __ffs(open);
        return __shfl_sync(KH_ALL_LANES, row, __ffs(open) - 1);
    }
    return KINHOP_NONE;
}

/* Fills the beam from one candidate. */
template <typename Kind>
static __device__ inline void kh_walk(const kh_net &net, kh_walker &walker, uint32_t layer,
                                      kh_candidate start, const kh_width &width) {
    for (uint32_t i = kh_lane(); i <= walker.visited_mask / 4; i += KH_WARP)
        ((uint4 *)walker.visited)[i] = {KINHOP_NONE, KINHOP_NONE, KINHOP_NONE, KINHOP_NONE};
    if (kh_lane() == 0)
        walker.beam[0] = start;
    walker.count = 1;
    uint32_t bound = KH_NO_GAP;
    __syncwarp();
    for (uint32_t cursor = 0, row;
         (row = kh_pick_next(net, walker, layer, cursor)) != KINHOP_NONE;) {
        const uint32_t *links = kh_links_of(&net, layer, row);
#pragma unroll 1
        for (uint32_t base = 0; base < net.degree; base += KH_WARP) {
            uint32_t link = kh_row_from(links, base + kh_lane(), net.degree);
            if (link != KINHOP_NONE &&
                atomicExch(&walker.visited[link & walker.visited_mask], link) == link)
                link = KINHOP_NONE;
            uint32_t gap = kh_gap_to<Kind>(net, walker, link);
            uint32_t first = kh_merge(net, walker, link, gap, bound, width);
            if (first != KINHOP_NONE)
                bound = kh_tighten<Kind>(walker, width);
            cursor = min(cursor, first);
        }
    }
}

/* Goes greedily from `row` through the layers from `top` down to above `layer`, and returns where
 * that ends. The start itself is measured in place of its thread. */
template <typename Kind>
static __device__ inline kh_candidate kh_descend(const kh_net &net, const kh_walker &walker,
                                                 uint32_t row, uint32_t top, uint32_t layer) {
    uint32_t gap = KH_NO_GAP;
    do {
        const uint32_t *links = kh_links_of(&net, top, row);
        uint32_t from = row;
        bool is_first = gap == KH_NO_GAP;
#pragma unroll 1
        for (uint32_t base = 0; base < net.degree; base += KH_WARP) {
            uint32_t slot = base + kh_lane();
            uint32_t link = kh_row_from(links, slot, top > layer ? net.degree : 0);
            link = is_first && slot == net.degree - 1 ? from : link;
            uint32_t link_gap = kh_gap_to<Kind>(net, walker, link);
            uint32_t least = kh_warp_min(link_gap);
            if (least < gap)
                row = kh_warp_min(link_gap == least ? link : KINHOP_NONE);
            gap = min(gap, least);
        }
        top -= top > layer && (is_first || row == from);
    } while (top > layer);
    return kh_make_candidate(gap, row);
}

#endif
