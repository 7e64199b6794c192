/* A warp's work on one choice: handing out its ids, storing them, and counting them. All 32 lanes
 * call these together. */
#ifndef KH_GRAPH_MATCH_WALK_GPU_CHOICES_CUH
#define KH_GRAPH_MATCH_WALK_GPU_CHOICES_CUH

#include "gpu/warp.cuh"
#include "graph/match/walk/rules.h"

/* ---- Handing out ---- */

/* As in a frame, but `end` may be UINT32_MAX until the set is seen to end. */
struct alignas(16) kh_set_cursor {
    uint32_t next;
    uint32_t end;
    uint32_t patch;  /* not past the one that holds `next` */
    uint32_t before; /* the members before it */
};

/* Some ids, each with a group of neighbouring lanes. */
struct kh_id_batch {
    uint32_t id; /* the lane's, or KINHOP_NONE */
    uint32_t group_lanes;
};

/* The place of the bit that has so many set bits below it. */
static __device__ inline uint32_t kh_select_bit(uint64_t bits, uint32_t rank) {
    uint32_t part = (uint32_t)bits, place = 0, lower = __popc(part);
    if (rank >= lower)
        part = (uint32_t)(bits >> 32), place = 32, rank -= lower;
#pragma unroll
    for (uint32_t width = 16; width > 0; width /= 2) {
        lower = __popc(part & ((1u << width) - 1));
        if (rank >= lower)
            part >>= width, place += width, rank -= lower;
    }
    return place;
}

/* The lanes look at 32 patches from the cursor's, and move on until those hold its next position.
 */
struct kh_patch_window {
    uint64_t bits;
    uint32_t word;
    uint32_t start; /* the members of the lanes before */
    uint32_t total;
};

static __device__ inline kh_patch_window kh_find_window(const kh_set &set, uint32_t bound,
                                                        kh_set_cursor *cursor) {
    for (;;) {
        kh_patch_window window = {};
        uint32_t patch = cursor->patch + kh_lane();
        if (patch < set.count) {
            window.word = set.words[patch];
            window.bits = set.bits[patch] & kh_bits_under(window.word, bound);
        }
        window.start = kh_warp_scan(kh_count_bits(window.bits), &window.total);
        bool is_last = __any_sync(KH_ALL_LANES, window.bits == 0);
        if (is_last)
            cursor->end = min(cursor->end, cursor->before + window.total);
        if (is_last || cursor->next - cursor->before < window.total)
            return window;
        cursor->before += window.total;
        cursor->patch += KH_WARP;
    }
}

/* Takes up to 32 positions, of which there may be none. If `spread`, the lanes are shared among
 * them, and else each gets one. */
static __device__ inline kh_id_batch kh_take_ids(const kh_place &place, const kh_choice &choice,
                                                 kh_set_cursor *cursor, bool spread) {
    kh_set set = kh_named_set(&place, choice.set);
    uint32_t bound = kh_bound_of_choice(&place, &choice), first = cursor->next;
    bool by_id = choice.set.kind == KH_FIXED_ROW;
    kh_patch_window window = {};
    uint32_t most = KH_WARP;
    if (by_id) {
        cursor->end = max(first, min(cursor->end, bound));
    } else {
        window = kh_find_window(set, bound, cursor);
        most = min(most, cursor->before + window.total - first);
    }
    uint32_t taken = min(most, cursor->end - first);
    uint32_t shift = spread && taken > 0 ? __clz(taken - 1) - 27 : 0, index = kh_lane() >> shift;
    cursor->next += taken;
    if (by_id || taken == 0)
        return {index < taken && kh_set_holds(&set, first + index) ? first + index : KINHOP_NONE,
                1u << shift};

    uint32_t rank = first - cursor->before + min(index, taken - 1), owner = 0;
#pragma unroll
    for (uint32_t step = KH_WARP / 2; step > 0; step /= 2)
        owner += __shfl_sync(KH_ALL_LANES, window.start, owner + step) <= rank ? step : 0;
    uint32_t start = __shfl_sync(KH_ALL_LANES, window.start, owner);
    uint32_t id = __shfl_sync(KH_ALL_LANES, window.word, owner) * KH_PATCH +
                  kh_select_bit(__shfl_sync(KH_ALL_LANES, window.bits, owner), rank - start);
    cursor->patch += __shfl_sync(KH_ALL_LANES, owner, KH_WARP - 1);
    cursor->before += __shfl_sync(KH_ALL_LANES, start, KH_WARP - 1);
    return {index < taken ? id : KINHOP_NONE, 1u << shift};
}

/* The exact end of a cursor's positions. */
static __device__ inline uint32_t kh_find_end(const kh_place &place, const kh_choice &choice,
                                              kh_set_cursor cursor) {
    uint32_t bound = kh_bound_of_choice(&place, &choice);
    if (cursor.end != UINT32_MAX || choice.set.kind == KH_FIXED_ROW)
        return cursor.end != UINT32_MAX ? cursor.end : bound;
    cursor.next = UINT32_MAX;
    kh_find_window(kh_named_set(&place, choice.set), bound, &cursor);
    return cursor.end;
}

/* ---- Storing ---- */

struct kh_crossing {
    kh_set lead;
    kh_set other; /* may have NULL `bits` */
    uint32_t bound;
};

static __device__ inline kh_crossing kh_open_crossing(const kh_place &place,
                                                      const kh_choice &choice) {
    kh_crossing crossing = {
        kh_named_set(&place, choice.set), {}, kh_bound_of_choice(&place, &choice)};
    if (choice.other.kind != KH_NO_SET) {
        crossing.other = kh_named_set(&place, choice.other);
        kh_lead_with_cheaper(&crossing.lead, &crossing.other);
    }
    return crossing;
}

/* What the choice holds of one of the lead's patches, `distinct` aside. */
static __device__ inline uint64_t kh_cross_patch(const kh_place &place, const kh_choice &choice,
                                                 const kh_crossing &crossing, uint32_t patch,
                                                 uint32_t word) {
    uint64_t bits = crossing.lead.bits[patch] & kh_bits_under(word, crossing.bound);
    if (crossing.other.bits)
        bits &= kh_word_of_set(&crossing.other, word);
    return kh_pass_tests(&place, &choice, word, bits);
}

static __device__ inline uint32_t kh_most_patches(const kh_crossing &crossing) {
    return min(min(crossing.lead.count, crossing.other.count), crossing.bound / KH_PATCH + 1);
}

/* Writes a cut to room for its most patches, and says whether it has its least ids. */
static __device__ inline bool kh_store_cut(const kh_place &place, const kh_choice &choice,
                                           const kh_crossing &crossing, uint64_t *room,
                                           kh_set *cut) {
    uint32_t *words = (uint32_t *)(room + kh_most_patches(crossing)), count = 0, size = 0;
    for (uint32_t patch = kh_lane();; patch += KH_WARP) {
        uint32_t word = patch < crossing.lead.count ? crossing.lead.words[patch] : UINT32_MAX;
        bool within = word <= crossing.bound / KH_PATCH;
        uint64_t bits = within ? kh_cross_patch(place, choice, crossing, patch, word) : 0;
        unsigned kept = __ballot_sync(KH_ALL_LANES, bits != 0);
        if (bits) {
            room[count + kh_lanes_before(kept)] = bits;
            words[count + kh_lanes_before(kept)] = word;
        }
        count += __popc(kept);
        size += kh_count_bits(bits);
        if (__any_sync(KH_ALL_LANES, !within))
            break;
    }
    *cut = {room, words, count, 0};
    return count >= choice.least || (count > 0 && kh_warp_sum(size) >= choice.least);
}

/* ---- Counting ---- */

/* The hot loop of most counts: while the other set's head answers, a lane keeps several patches in
 * flight. It leaves `*patch` at the first that it did not do. */
static __device__ inline uint32_t kh_count_in_head(const kh_crossing &crossing, uint32_t *patch,
                                                   uint32_t stride) {
    constexpr uint32_t AT_ONCE = 4;
    const kh_set &lead = crossing.lead;
    const uint64_t *head = crossing.other.bits - crossing.other.head;
    uint32_t end = min(crossing.other.head, crossing.bound / KH_PATCH), size = 0, done;
    do {
        uint32_t words[AT_ONCE], first = *patch;
        uint64_t bits[AT_ONCE];
#pragma unroll
        for (uint32_t i = 0; i < AT_ONCE; i++)
            words[i] = first + i * stride < lead.count ? lead.words[first + i * stride] : end;
#pragma unroll
        for (uint32_t i = 0; i < AT_ONCE; i++)
            bits[i] = words[i] < end ? __ldg(head + words[i]) & lead.bits[first + i * stride] : 0;
        done = 0;
#pragma unroll
        for (uint32_t i = 0; i < AT_ONCE; i++) {
            size += kh_count_bits(bits[i]);
            done += words[i] < end;
        }
        *patch += done * stride;
    } while (done == AT_ONCE);
    return size;
}

/* Whether the choice, `distinct` aside, is all of one row, whose size is on record. */
static __device__ inline bool kh_is_whole_row(const kh_choice &choice,
                                              const kh_crossing &crossing) {
    if (choice.set.kind == KH_CUT_SET || choice.other.kind != KH_NO_SET || choice.test_count > 0)
        return false;
    uint32_t last = crossing.lead.count - 1;
    return crossing.lead.count == 0 ||
           (crossing.lead.bits[last] & ~kh_bits_under(crossing.lead.words[last], crossing.bound)) ==
               0;
}

/* One lane's share of a tally's patches. */
static __device__ inline uint32_t kh_count_share(const kh_place &place, const kh_count_step &tally,
                                                 uint32_t patch, uint32_t stride) {
    const kh_choice &choice = tally.choice;
    kh_crossing crossing = kh_open_crossing(place, choice);
    if (kh_is_whole_row(choice, crossing))
        return patch == 0 ? place.ground->rows[kh_named_row(&place, choice.set)].size : 0;
    uint32_t size = 0;
    if (crossing.other.head > 0 && choice.test_count == 0)
        size = kh_count_in_head(crossing, &patch, stride);
    for (; patch < crossing.lead.count; patch += stride) {
        uint32_t word = crossing.lead.words[patch];
        if (word > crossing.bound / KH_PATCH || (size >= KH_PLENTY && tally.is_guard))
            break;
        size += kh_count_bits(kh_cross_patch(place, choice, crossing, patch, word));
    }
    return size;
}

/* Each group of lanes takes the tally for its own image, unless that is KINHOP_NONE. `sizes` has
 * the earlier levels' tallies. Shares may wrap below zero, but their sum does not. */
static __device__ inline uint32_t kh_take_tally(const kh_place &place, const kh_count_step &tally,
                                                const uint32_t *sizes, uint32_t group_lanes) {
    uint32_t size = 0, member = kh_lane() & (group_lanes - 1);
    if (place.image != KINHOP_NONE) {
        uint64_t taken = tally.choice.distinct & kh_bits_through(place.level);
        if (tally.previous == KH_NO_PREVIOUS) {
            size = kh_count_share(place, tally, member, group_lanes);
        } else {
            size = member == 0 ? sizes[tally.previous] : 0;
            taken = kh_bit(place.level);
        }
        for (uint32_t skipped = 0; skipped < member && taken; skipped++)
            taken &= taken - 1;
        while (taken) {
            size -=
                kh_choice_holds(&place, &tally.choice, kh_image_at(&place, kh_lowest_bit(taken)));
            for (uint32_t skipped = 0; skipped < group_lanes && taken; skipped++)
                taken &= taken - 1;
        }
    }
    for (uint32_t distance = 1; distance < group_lanes; distance *= 2)
        size += __shfl_xor_sync(KH_ALL_LANES, size, distance);
    return size;
}

#endif
