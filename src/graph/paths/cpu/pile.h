/* A list of vertices that the parts of a task add to together, and those of a later one share out.
 *
 * Each part fills a tray of its own, and tips it onto a common heap when it is full. So a short
 * list needs no atomics and keeps its order, and a thread gets back mostly what it put in, whose
 * neighbours are in its cache. What the heap has no room for is dropped, and the pile says so. */
#ifndef KH_GRAPH_PATHS_CPU_PILE_H
#define KH_GRAPH_PATHS_CPU_PILE_H

#include "graph/team.h"

enum {
    KH_TRAY_ENTRIES = 1024 /* a thread's share of a road network's frontier fits */
};

typedef struct kh_entry {
    uint32_t vertex;
    uint32_t tag;
} kh_entry;

typedef struct kh_tray {
    alignas(KH_APART / 2) uint32_t count;
    kh_entry entries[KH_TRAY_ENTRIES];
} kh_tray;

typedef struct kh_pile {
    kh_entry *heap;
    uint64_t capacity;
    _Atomic uint64_t heaped; /* with those that were dropped */
    kh_tray *trays;

    /* As of the last kh_pile_count. */
    int trays_used;
    uint64_t *tray_starts;
    uint64_t count;
} kh_pile;

kinhop_status kh_pile_create(const kh_team *team, kh_pool *pool, uint64_t capacity, kh_pile *pile);

/* Faults in the first page of an empty heap, which every thread would otherwise do at once. */
static inline void kh_pile_touch(kh_pile *pile) {
    if (pile->capacity > 0)
        pile->heap[0] = (kh_entry){0};
}

static inline void kh_pile_clear(kh_pile *pile) {
    atomic_store_explicit(&pile->heaped, 0, memory_order_relaxed);
    pile->trays_used = 0;
    pile->count = 0;
}

/* Every part of a task that may add to the pile opens its tray, and the leader then counts. */
static inline kh_tray *kh_pile_open(const kh_pile *pile, int part) {
    if (part >= pile->trays_used)
        pile->trays[part].count = 0;
    return &pile->trays[part];
}

void kh_pile_count(kh_pile *pile, const kh_team *team);

/* Makes room in a tray for `count` more entries. */
void kh_pile_tip(kh_pile *pile, kh_tray *tray);
static inline void kh_pile_reserve(kh_pile *pile, kh_tray *tray, uint32_t count) {
    if (tray->count + count > KH_TRAY_ENTRIES)
        kh_pile_tip(pile, tray);
}

/* Puts a tray roughly in order of vertex. Where ids follow the layout of the graph, as on a map,
 * shares of such trays keep each thread to a region of its own. */
void kh_tidy_tray(kh_tray *tray);

static inline bool kh_pile_overflowed(const kh_pile *pile) {
    return pile->heaped > pile->capacity;
}

/* Up to `count` entries, from evenly spread places. Returns how many. */
uint32_t kh_pile_sample(const kh_pile *pile, uint32_t count, kh_entry *sample);

/* Hands a part its share of a pile that has not overflowed, some entries at a time. */
typedef void kh_entry_visitor(void *visitor, const kh_entry *entries, uint32_t count);
void kh_pile_visit(const kh_pile *pile, kh_team *team, int part, kh_entry_visitor *visit,
                   void *visitor);

#endif
