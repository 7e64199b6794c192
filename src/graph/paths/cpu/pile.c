#include "graph/paths/cpu/pile.h"

#include <string.h>

enum {
    TIDY_BINS = 128,      /* a few entries each */
    CLAIMED_ENTRIES = 128 /* few enough to even out the threads, and enough to prefetch for */
};

kinhop_status kh_pile_create(const kh_team *team, kh_pool *pool, uint64_t capacity, kh_pile *pile) {
    *pile = (kh_pile){
        .heap = KH_NEW(team->context, pool, kh_entry, capacity),
        .capacity = capacity,
        .trays = KH_NEW(team->context, pool, kh_tray, team->size),
        .tray_starts = KH_NEW_ZEROED(team->context, pool, uint64_t, team->size + 1),
    };
    return pile->heap && pile->trays && pile->tray_starts ? KINHOP_OK : KINHOP_NO_MEMORY;
}

void kh_pile_tip(kh_pile *pile, kh_tray *tray) {
    uint64_t start = atomic_fetch_add_explicit(&pile->heaped, tray->count, memory_order_relaxed);
    if (start + tray->count <= pile->capacity)
        memcpy(pile->heap + start, tray->entries, tray->count * sizeof(kh_entry));
    tray->count = 0;
}

void kh_tidy_tray(kh_tray *tray) {
    uint32_t count = tray->count;
    if (count < TIDY_BINS / 4)
        return;
    kh_entry entries[KH_TRAY_ENTRIES];
    uint32_t least = UINT32_MAX;
    uint32_t greatest = 0;
    for (uint32_t i = 0; i < count; i++) {
        entries[i] = tray->entries[i];
        least = (uint32_t)kh_min(least, entries[i].vertex);
        greatest = (uint32_t)kh_max(greatest, entries[i].vertex);
    }
    int shift = kh_bits_below((greatest - least) / TIDY_BINS + 1);
    uint32_t starts[TIDY_BINS + 1] = {0};
    for (uint32_t i = 0; i < count; i++)
        starts[((entries[i].vertex - least) >> shift) + 1]++;
    for (int bin = 1; bin < TIDY_BINS; bin++)
        starts[bin] += starts[bin - 1];
    for (uint32_t i = 0; i < count; i++)
        tray->entries[starts[(entries[i].vertex - least) >> shift]++] = entries[i];
}

void kh_pile_count(kh_pile *pile, const kh_team *team) {
    pile->trays_used = (int)kh_max(pile->trays_used, team->parts);
    uint64_t count = 0;
    for (int tray = 0; tray < pile->trays_used; tray++) {
        count += pile->trays[tray].count;
        pile->tray_starts[tray + 1] = count;
    }
    pile->count = count + pile->heaped;
}

uint32_t kh_pile_sample(const kh_pile *pile, uint32_t count, kh_entry *sample) {
    const uint64_t *starts = pile->tray_starts;
    uint64_t in_trays = starts[pile->trays_used];
    /* A tray that did not fit has left a gap at the end of the heap. */
    uint64_t whole = kh_pile_overflowed(pile)
                         ? pile->capacity - kh_min(pile->capacity, KH_TRAY_ENTRIES)
                         : pile->heaped;
    uint64_t total = in_trays + whole;
    count = (uint32_t)kh_min(count, total);
    for (uint64_t i = 0, tray = 0; i < count; i++) {
        uint64_t place = i * total / count;
        while (place < in_trays && place >= starts[tray + 1])
            tray++;
        sample[i] = place < in_trays ? pile->trays[tray].entries[place - starts[tray]]
                                     : pile->heap[place - in_trays];
    }
    return count;
}

void kh_pile_visit(const kh_pile *pile, kh_team *team, int part, kh_entry_visitor *visit,
                   void *visitor) {
    const uint64_t *starts = pile->tray_starts;
    kh_range share = kh_team_paced_share(team, part, starts[pile->trays_used]);
    for (int tray = 0; share.begin < share.end; tray++) {
        uint64_t end = kh_min(starts[tray + 1], share.end);
        if (end <= share.begin)
            continue;
        visit(visitor, pile->trays[tray].entries + (share.begin - starts[tray]),
              (uint32_t)(end - share.begin));
        share.begin = end;
    }
    while (kh_team_claim(team, pile->heaped, CLAIMED_ENTRIES, &share))
        visit(visitor, pile->heap + share.begin, (uint32_t)(share.end - share.begin));
}
