/* Screening a query's buckets on the GPU. All lanes of the block's one warp make every call.
 *
 * Buckets vary widely in size, so their members are first laid end to end in shared memory, and
 * every step then has 64 codes in flight. Few rows beat the bound, and those wait until they are
 * enough for a merge. No filter drops the rows that come again: the beam knows the near ones. */
#ifndef KH_VECTOR_INDEX_GPU_BUCKETS_CUH
#define KH_VECTOR_INDEX_GPU_BUCKETS_CUH

#include "vector/index/gpu/walk.cuh"

enum {
    KH_MEMBER_LOADS = 4, /* of a lane, in flight together */
    KH_QUEUED_MEMBERS = 4 * KH_STEP_ROWS,
    KH_WORTH_MERGING = 24 /* another step seldom brings more than the 32 of one merge */
};

/* It lies where a walk has its filter. */
struct kh_screening_room {
    uint32_t members[KH_QUEUED_MEMBERS];
    kh_candidate waiting[KH_WORTH_MERGING + KH_STEP_ROWS];
};
static_assert(sizeof(kh_screening_room) <= KH_SMALLEST_FILTER * sizeof(uint32_t), "it fits there");

/* Each lane holds one of 32 buckets, whose members are numbered through as `total` entries. */
struct kh_bucket_cursor {
    uint64_t origin; /* the lane's entry e is members[origin + e], and the sum may wrap */
    uint32_t start;
    uint32_t total;
    uint32_t done;
    uint32_t probe; /* the first that no lane has held */
    uint32_t tail;  /* its next row */
};

static __device__ inline void kh_take_buckets(const kh_bucket_lookup &lookup, uint32_t query,
                                              kh_bucket_cursor &cursor) {
    uint32_t probe = cursor.probe + kh_lane();
    const kh_bucket_span *spans = lookup.spans + (uint64_t)query * lookup.probes;
    kh_bucket_span span = probe < lookup.probes ? __ldcs(spans + probe) : 0;
    cursor.start = kh_warp_scan(kh_members_read(span, lookup.most_members), &cursor.total);
    cursor.origin = kh_first_member(span) - cursor.start;
    cursor.done = 0;
    cursor.probe += KH_WARP;
}

/* An entry belongs to the last lane that starts at it or before. */
static __device__ inline uint64_t kh_place_of_entry(const kh_bucket_cursor &cursor,
                                                    uint32_t entry) {
    unsigned owner = 0;
#pragma unroll
    for (unsigned step = KH_WARP / 2; step > 0; step /= 2)
        owner += __shfl_sync(KH_ALL_LANES, cursor.start, owner + step) <= entry ? step : 0;
    return __shfl_sync(KH_ALL_LANES, cursor.origin, owner) + entry;
}

/* Lists up to `room` of the cursor's entries. They are loaded so as to leave the cache to codes. */
static __device__ inline uint32_t kh_list_entries(const kh_bucket_lookup &lookup,
                                                  kh_bucket_cursor &cursor, uint32_t *list,
                                                  uint32_t room) {
    uint32_t count =
        min(min(cursor.total - cursor.done, room), (uint32_t)KH_MEMBER_LOADS * KH_WARP);
    uint32_t rows[KH_MEMBER_LOADS];
#pragma unroll
    for (uint32_t load = 0, nth = kh_lane(); load < KH_MEMBER_LOADS; load++, nth += KH_WARP) {
        uint64_t place = kh_place_of_entry(cursor, cursor.done + nth);
        rows[load] = nth < count ? __ldcs(lookup.members + place) : 0;
    }
#pragma unroll
    for (uint32_t load = 0, nth = kh_lane(); load < KH_MEMBER_LOADS; load++, nth += KH_WARP)
        if (nth < count)
            list[nth] = rows[load];
    cursor.done += count;
    return count;
}

/* Returns how many rows it has queued, which is fewer than fit only at the end. Row 0 pads them. */
static __device__ inline uint32_t kh_queue_members(const kh_bucket_lookup &lookup, uint32_t query,
                                                   kh_bucket_cursor &cursor, uint32_t *queue) {
    uint32_t count = 0;
    while (count < KH_QUEUED_MEMBERS &&
           (cursor.done < cursor.total || cursor.probe < lookup.probes)) {
        if (cursor.done < cursor.total)
            count += kh_list_entries(lookup, cursor, queue + count, KH_QUEUED_MEMBERS - count);
        else
            kh_take_buckets(lookup, query, cursor);
    }
    uint32_t of_tail = min(lookup.tail_end - cursor.tail, KH_QUEUED_MEMBERS - count);
#pragma unroll 1
    for (uint32_t nth = kh_lane(); count + nth < KH_QUEUED_MEMBERS; nth += KH_WARP)
        queue[count + nth] = nth < of_tail ? cursor.tail + nth : 0;
    cursor.tail += of_tail;
    __syncwarp();
    return count + of_tail;
}

/* Fills the beam. */
template <typename Kind>
static __device__ inline void kh_screen_buckets(const kh_net &net, kh_walker &walker,
                                                const kh_bucket_lookup &lookup, uint32_t query,
                                                const kh_width &width) {
    kh_screening_room *room = (kh_screening_room *)walker.visited;
    kh_bucket_cursor cursor = {0, 0, 0, 0, 0, lookup.tail_begin};
    uint32_t bound = KH_NO_GAP;
    uint32_t waiting = 0;
    kh_empty_beam(walker);
    for (uint32_t queued = KH_QUEUED_MEMBERS, first = queued, count = KH_STEP_ROWS;
         count == KH_STEP_ROWS; first += count) {
        if (first == KH_QUEUED_MEMBERS) {
            queued = kh_queue_members(lookup, query, cursor, room->members);
            first = 0;
        }
        count = min(queued - first, (uint32_t)KH_STEP_ROWS);
        walker.list = room->members + first;
        uint32_t near = kh_sift_list<Kind>(net, walker, count, bound, width);
#pragma unroll 1
        for (uint32_t nth = kh_lane(); nth < near; nth += KH_WARP)
            room->waiting[waiting + nth] = walker.tray[nth];
        waiting += near;
        __syncwarp();
        if (waiting < KH_WORTH_MERGING && count == KH_STEP_ROWS)
            continue;
#pragma unroll 1
        for (uint32_t done = 0; done < waiting; done += KH_WARP) {
            kh_merge(net, walker, room->waiting + done, min(waiting - done, (uint32_t)KH_WARP),
                     bound, width);
            bound =
                walker.count == width.most ? kh_gap_of(walker.beam[walker.count - 1]) : KH_NO_GAP;
        }
        waiting = 0;
    }
}

#endif
