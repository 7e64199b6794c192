/* A beam on the GPU, after GANNS (Yu et al., ICDE 2022). A block of one warp owns it, sorted in
 * shared memory, and no step is left to one lane: newcomers are sorted, checked against it only
 * then, and merged in at once.
 *
 * The work is bound by the number of instructions. With one warp a block, the compiler knows that
 * branches are uniform and where things lie. */
#ifndef KH_VECTOR_INDEX_GPU_BEAM_CUH
#define KH_VECTOR_INDEX_GPU_BEAM_CUH

#include "vector/index/gpu/probe.cuh"

enum {
    KH_WALKS_A_PROCESSOR = 32, /* the most blocks that one can hold */
    KH_STEP_GROUPS = 2,
    KH_STEP_ROWS = KH_STEP_GROUPS * KH_WARP,
    KH_SMALLEST_BEAM = 128,
    KH_SMALLEST_FILTER = 512
};

/* Leaves a thread 64 registers. Other GPUs hold fewer blocks, and have registers to spare. */
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900
#define KH_WALK_BOUNDS __launch_bounds__(KH_WARP, KH_WALKS_A_PROCESSOR)
#else
#define KH_WALK_BOUNDS __launch_bounds__(KH_WARP, 16)
#endif

/* How a block's shared memory begins. */
struct kh_walk_front {
    uint32_t list[KH_STEP_ROWS];     /* rows to measure */
    kh_candidate tray[KH_STEP_ROWS]; /* newcomers to merge */
    kh_candidate before_beam[2];     /* so that the place before the first can be read */
};

/* The beam follows, and then at these offsets the rest. */
struct kh_walk_layout {
    uint32_t places; /* a power of two; those past the count hold nothing nearer than a newcomer */
    uint32_t probe;
    uint32_t visited;
    uint32_t visited_mask;
    uint32_t end;
};

/* Once a walk is over, its probe and filter are room for `spare_words`. */
static inline kh_walk_layout kh_lay_out_walk(const kh_net &net, uint32_t candidates,
                                             uint32_t spare_words) {
    /* A larger filter would forget less, but crowd out warps and the cache. */
    uint32_t visited =
        candidates <= 2 * KH_SMALLEST_BEAM ? KH_SMALLEST_FILTER : 2 * KH_SMALLEST_FILTER;
    kh_walk_layout layout = {};
    layout.places = 1u << kh_bits_below(kh_max(candidates, KH_SMALLEST_BEAM));
    layout.probe = sizeof(kh_walk_front) + layout.places * sizeof(kh_candidate);
    layout.visited = layout.probe + kh_probe_bytes(&net.coding);
    layout.visited_mask = visited - 1;
    layout.end = (uint32_t)kh_max(layout.visited + visited * 4, layout.probe + spare_words * 4);
    return layout;
}

static inline kh_grid kh_grid_of_walks(const kh_walk_layout &layout, uint64_t walks) {
    return {walks, KH_WARP, layout.end};
}

struct kh_walker {
    uint32_t *list;
    kh_candidate *tray;
    kh_candidate *beam;
    uint32_t *probe;
    uint32_t *visited; /* tags of the last two rows of each residue; forgetting only costs time */
    uint32_t visited_mask;
    uint32_t places;
    uint32_t count;
};

static __device__ inline kh_walker kh_make_walker(const kh_walk_layout &layout) {
    char *room = (char *)kh_shared_memory();
    kh_walk_front *front = (kh_walk_front *)room;
    return {front->list,
            front->tray,
            (kh_candidate *)(front + 1),
            (uint32_t *)(room + layout.probe),
            (uint32_t *)(room + layout.visited),
            layout.visited_mask,
            layout.places,
            0};
}

static __device__ inline void kh_set_all_bits(void *memory, uint32_t bytes) {
#pragma unroll 1
    for (uint32_t i = kh_lane(); i < bytes / sizeof(uint4); i += KH_WARP)
        ((uint4 *)memory)[i] = {~0u, ~0u, ~0u, ~0u};
}

static __device__ inline void kh_empty_beam(kh_walker &walker) {
    __syncwarp();
    kh_set_all_bits(walker.beam - 2, (walker.places + 2) * sizeof(kh_candidate));
    walker.count = 0;
    __syncwarp();
}

/* The lanes that `want` to append their values, in order. Returns the new count. */
template <typename Value>
static __device__ inline uint32_t kh_append(Value *values, uint32_t count, bool wants,
                                            Value value) {
    unsigned wanting = __ballot_sync(KH_ALL_LANES, wants);
    if (wants)
        values[count + kh_lanes_before(wanting)] = value;
    return count + __popc(wanting);
}

/* ---- Merging ---- */

/* After all of that gap or less, if that leaves it a place. */
static __device__ inline uint32_t kh_place_for(const kh_walker &walker, uint32_t gap) {
    const char *gaps_before = (const char *)walker.beam - sizeof(uint32_t);
    const uint32_t unit = sizeof(kh_candidate);
    uint32_t offset = 0;
#pragma unroll 1
    for (uint32_t step = walker.places / 2 * unit; step >= KH_SMALLEST_BEAM * unit; step /= 2)
        offset |= *(const uint32_t *)(gaps_before + offset + step) <= gap ? step : 0;
#pragma unroll
    for (uint32_t step = KH_SMALLEST_BEAM / 2 * unit; step >= unit; step /= 2)
        offset ^= *(const uint32_t *)(gaps_before + offset + step) <= gap ? step : 0;
    return offset / unit;
}

/* Moves the beam's rows from `first` on apart, from the back, so that the lanes' places are free.
 * Those rise with the lanes, and are KINHOP_NONE where there is no newcomer. */
static __device__ inline void kh_open_places(const kh_walker &walker, uint32_t first,
                                             uint32_t place) {
    uint32_t base = first + (walker.count - 1 - first) / KH_WARP * KH_WARP;
#pragma unroll 1
    for (;; base -= KH_WARP) {
        unsigned taken = kh_warp_union(place - base < KH_WARP ? 1u << (place - base) : 0);
        uint32_t own = base + kh_lane();
        uint32_t from =
            own - __popc(__ballot_sync(KH_ALL_LANES, place < base)) - kh_lanes_before(taken);
        kh_candidate moved = own < walker.count ? walker.beam[from] : 0;
        __syncwarp();
        if (own < walker.count)
            walker.beam[own] = moved;
        if (base == first)
            break;
    }
    __syncwarp();
}

/* Merges up to 32 of the tray's newcomers, each nearer than a full beam's last. Returns the first
 * place that one took, or KINHOP_NONE. */
static __device__ inline uint32_t kh_merge(const kh_net &net, kh_walker &walker,
                                           const kh_candidate *tray, uint32_t count, uint32_t bound,
                                           const kh_width &width) {
    kh_candidate newcomer =
        kh_warp_sort(kh_lane() < count ? tray[kh_lane()] : KH_NO_CANDIDATE, count);
    uint32_t place = kh_place_for(walker, kh_gap_of(newcomer));
    uint32_t row_before = __shfl_up_sync(KH_ALL_LANES, (uint32_t)newcomer, 1);
    bool enters =
        kh_gap_of(newcomer) < bound && (kh_lane() == 0 || row_before != (uint32_t)newcomer);
    if (enters && kh_gap_of((walker.beam - 1)[place]) == kh_gap_of(newcomer))
        enters = !kh_is_redundant(&net, walker.beam, place, newcomer, width.twin_room);
    unsigned entering = __ballot_sync(KH_ALL_LANES, enters);
    __syncwarp();
    if (entering == 0)
        return KINHOP_NONE;
    place = enters ? place + kh_lanes_before(entering) : KINHOP_NONE;
    uint32_t first = kh_warp_min(place);
    walker.count = min(walker.count + __popc(entering), width.most);
    kh_open_places(walker, first, place);
    if (place < walker.count)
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
    uint32_t bound = kh_bound(&width, walker.beam, walker.count, reach);
    if (bound <= reach || walker.count == width.least)
        return bound;
    walker.count = max(kh_place_for(walker, reach), width.least);
    return kh_bound(&width, walker.beam, walker.count, reach);
}

#endif
