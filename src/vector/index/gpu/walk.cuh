/* The walk on the GPU. All lanes of the block's one warp make every call. */
#ifndef KH_VECTOR_INDEX_GPU_WALK_CUH
#define KH_VECTOR_INDEX_GPU_WALK_CUH

#include "vector/index/gpu/beam.cuh"

/* Lanes past the end get KINHOP_NONE. */
static __device__ inline uint32_t kh_row_from(const uint32_t *rows, uint32_t index,
                                              uint32_t count) {
    return index < count ? rows[index] : KINHOP_NONE;
}

/* Each lane gives a row, or KINHOP_NONE, and gets its gap, or KH_NO_GAP. */
template <typename Kind>
static __device__ inline uint32_t kh_gap_to(const kh_net &net, const kh_walker &walker,
                                            uint32_t row) {
    walker.list[kh_lane()] = row != KINHOP_NONE ? row : 0;
    __syncwarp();
    uint32_t gaps[1];
    kh_measure<Kind>(net, walker.probe, walker.list, KH_WARP, 0, net.code_bytes / KH_LINE_BYTES,
                     gaps);
    __syncwarp();
    return row != KINHOP_NONE ? gaps[0] : KH_NO_GAP;
}

/* Votes on the two nearest unexplored rows from `cursor` on, and marks them. If it finds only one
 * it gives that twice, and the filter drops the second's links. */
static __device__ inline bool kh_pick_rows(const kh_walker &walker, uint32_t &cursor,
                                           uint32_t (&rows)[2]) {
#pragma unroll 1
    for (; cursor < walker.count; cursor += KH_WARP) {
        uint32_t *own = (uint32_t *)(walker.beam + cursor + kh_lane()); /* the low half */
        uint32_t row = cursor + kh_lane() < walker.count ? *own : KH_EXPLORED;
        unsigned open = __ballot_sync(KH_ALL_LANES, row < KH_EXPLORED);
        if (open == 0)
            continue;
        unsigned later = open & (open - 1);
        unsigned last_lane = __ffs(later ? later : open) - 1;
        rows[0] = __shfl_sync(KH_ALL_LANES, row, __ffs(open) - 1);
        rows[1] = __shfl_sync(KH_ALL_LANES, row, last_lane);
        if (kh_lane() <= last_lane)
            *own = row | KH_EXPLORED;
        cursor += last_lane + 1;
        return true;
    }
    return false;
}

/* Tells apart the rows of one slot of the filter, and is never an empty slot's. Past 33 million
 * rows, one link in 30,000 is taken for another. */
static __device__ inline uint32_t kh_tag_of(uint32_t row) {
    return min(row / KH_SMALLEST_FILTER & 0xffff, 0xfffeu);
}

/* Lists the links, from slot `base` on, that are not known to have been seen. They are loaded so as
 * to leave the cache to the codes. */
static __device__ inline uint32_t kh_list_fresh(const kh_net &net, const kh_walker &walker,
                                                uint32_t layer, const uint32_t (&rows)[2],
                                                uint32_t base) {
    const char *own = (const char *)(net.links[layer] + base + kh_lane());
    uint32_t row_bytes = net.degree * (uint32_t)sizeof(uint32_t);
    uint32_t links[2] = {KINHOP_NONE, KINHOP_NONE};
    if (base + kh_lane() < net.degree)
        for (int nth = 0; nth < 2; nth++)
            links[nth] = __ldcs(
                (const uint32_t *)(own + (uint64_t)kh_place_of(rows[nth], layer) * row_bytes));
    ((uint64_t *)walker.list)[kh_lane()] = 0;
    __syncwarp();
    uint32_t count = 0;
    for (uint32_t link : links) {
        uint32_t *slot = &walker.visited[link & walker.visited_mask];
        uint32_t tags = *slot;
        uint32_t tag = kh_tag_of(link);
        bool is_fresh = link != KINHOP_NONE && tags >> 16 != tag && (tags & 0xffff) != tag;
        count = kh_append(walker.list, count, is_fresh, link);
        /* Of links that collide the least stays, whatever order the lanes write in. */
        __syncwarp();
        if (is_fresh)
            *slot = KINHOP_NONE;
        __syncwarp();
        if (is_fresh)
            atomicMin(slot, tag << 16 | tags >> 16);
        __syncwarp();
    }
    return count;
}

/* Puts on the tray the rows of the list whose gaps are under the bound. */
static __device__ inline uint32_t
kh_fill_tray(const kh_walker &walker, const uint32_t (&gaps)[KH_STEP_GROUPS], uint32_t bound) {
    uint32_t count = 0;
#pragma unroll
    for (uint32_t group = 0; group < KH_STEP_GROUPS; group++)
        count = kh_append(walker.tray, count, gaps[group] < bound,
                          kh_make_candidate(gaps[group], walker.list[group * KH_WARP + kh_lane()]));
    __syncwarp();
    return count;
}

/* Measures the list, and leaves its newcomers on the tray. Long codes are read in two parts, and
 * the back only of rows that their front has not ruled out. */
template <typename Kind>
static __device__ inline uint32_t kh_sift_list(const kh_net &net, const kh_walker &walker,
                                               uint32_t count, uint32_t bound,
                                               const kh_width &width) {
    uint32_t gaps[KH_STEP_GROUPS];
    uint32_t front = Kind::has_front && bound != KH_NO_GAP ? width.front.lines : 0;
    if (front > 0) {
        kh_measure<Kind>(net, walker.probe, walker.list, count, 0, front, gaps);
        count = kh_fill_tray(walker, gaps, kh_front_bound(&width, bound));
        for (uint32_t entry = kh_lane(); entry < KH_STEP_ROWS; entry += KH_WARP)
            walker.list[entry] = entry < count ? kh_row_of(walker.tray[entry]) : 0;
        __syncwarp();
    }
    kh_measure<Kind>(net, walker.probe, walker.list, count, front, net.code_bytes / KH_LINE_BYTES,
                     gaps);
    if (front > 0) {
#pragma unroll
        for (uint32_t group = 0; group < KH_STEP_GROUPS; group++)
            if (gaps[group] != KH_NO_GAP)
                gaps[group] += kh_gap_of(walker.tray[group * KH_WARP + kh_lane()]);
        __syncwarp();
    }
    return kh_fill_tray(walker, gaps, bound);
}

/* Fills the beam from one candidate. */
template <typename Kind>
static __device__ inline void kh_walk_layer(const kh_net &net, kh_walker &walker, uint32_t layer,
                                            kh_candidate start, const kh_width &width) {
    kh_set_all_bits(walker.visited, (walker.visited_mask + 1) * sizeof(uint32_t));
    kh_empty_beam(walker);
    if (kh_lane() == 0)
        walker.beam[0] = start;
    walker.count = 1;
    __syncwarp();
    uint32_t bound = kh_tighten<Kind>(walker, width);
    for (uint32_t cursor = 0, rows[2]; kh_pick_rows(walker, cursor, rows);) {
        uint32_t base = 0;
#pragma unroll 1
        do {
            uint32_t near = kh_sift_list<Kind>(
                net, walker, kh_list_fresh(net, walker, layer, rows, base), bound, width);
#pragma unroll 1
            for (uint32_t done = 0; done < near; done += KH_WARP) {
                cursor = min(cursor,
                             kh_merge(net, walker, walker.tray + done, near - done, bound, width));
                bound = kh_tighten<Kind>(walker, width);
            }
        } while ((base += KH_WARP) < net.degree);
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
