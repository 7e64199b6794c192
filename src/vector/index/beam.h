/* The beam of a walk: the nearest rows that it has seen, in order.
 *
 * A hard query has many rows almost as near as its k-th, and an easy one few. So a search's beam is
 * elastic: it holds what lies within some *slack* of the k-th (Al-Jazzazi et al., 2025). That takes
 * about a tenth fewer steps than a fixed one for the same recall, and keeps more of the recall when
 * the queries are unlike those that it was measured on. */
#ifndef KH_VECTOR_INDEX_BEAM_H
#define KH_VECTOR_INDEX_BEAM_H

#include "vector/index/codes.h"

/* A row in a beam, with its gap in the high half, so that they sort together. */
typedef uint64_t kh_candidate;
#define KH_EXPLORED 0x80000000U
#define KH_NO_CANDIDATE UINT64_MAX

KH_SHARED kh_candidate kh_make_candidate(uint32_t gap, uint32_t row) {
    return (uint64_t)gap << 32 | row;
}

KH_SHARED uint32_t kh_gap_of(kh_candidate candidate) {
    return (uint32_t)(candidate >> 32);
}

KH_SHARED uint32_t kh_row_of(kh_candidate candidate) {
    return (uint32_t)candidate & ~KH_EXPLORED;
}

/* The first lines of a long code foretell its gap, so most rows can be passed over without reading
 * the rest (as in ADSampling, 2023): those whose front alone has this share of the bound. */
typedef struct kh_front {
    uint32_t lines; /* fewer than a code has; 0 for no such test */
    float share;    /* from 0 to 1 */
} kh_front;

typedef struct kh_width {
    uint32_t least; /* places that are filled whatever the gaps */
    uint32_t most;
    uint32_t rank;      /* the k of the slack; at most `least` */
    uint32_t twin_room; /* see kh_is_redundant */
    float slack;        /* a share of the k-th gap */
    kh_front front;
} kh_width;

KH_SHARED kh_width kh_fixed_width(uint32_t places) {
    kh_width width = {places, places, 1, 0, 0, {0, 1}};
    return width;
}

/* Past the first `least` places, a row stays only if its gap is under this. */
KH_SHARED uint32_t kh_reach(const kh_width *width, const kh_candidate *beam, bool is_float) {
    float gap = kh_size_of_gap(kh_gap_of(beam[width->rank - 1]), is_float);
    return kh_gap_of_size(fmaf(gap, width->slack, gap), is_float);
}

/* A newcomer to a beam of `least` or more needs a gap under this, which only ever falls. */
KH_SHARED uint32_t kh_bound(const kh_width *width, const kh_candidate *beam, uint32_t count,
                            uint32_t reach) {
    uint32_t last = kh_gap_of(beam[count - 1]);
    return count == width->most || last > reach ? last : reach;
}

KH_SHARED uint32_t kh_front_bound(const kh_width *width, uint32_t bound) {
    return kh_gap_of_size((float)bound * width->front.share, false);
}

#endif
