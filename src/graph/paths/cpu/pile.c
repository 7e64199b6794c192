#include "graph/paths/cpu/pile.h"

#include <string.h>

enum {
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

void kh_pile_count(kh_pile *pile, const kh_team *team) {
    pile->trays_used = (int)kh_max(pile->trays_used, team->parts);
    uint64_t count = 0;
    for (int tray = 0; tray < pile->trays_used; tray++) {
        count += pile->trays[tray].count;
        pile->tray_starts[tray + 1] = count;
    }
    pile->count = count + pile->heaped;
}

void kh_pile_visit(const kh_pile *pile, kh_team *team, int part, kh_entry_visitor *visit,
                   void *visitor) {
    const uint64_t *starts = pile->tray_starts;
    kh_range share = kh_team_share(team, part, starts[pile->trays_used]);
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
