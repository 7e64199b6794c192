/* A crew applies a change to a map, a chunk of the batch at a time, and never grows it. */
#ifndef KH_HASH_CPU_CREW_H
#define KH_HASH_CPU_CREW_H

#include "hash/cpu/map.h"

enum {
    /* A chunk's working space, for each item: two buffers and a task's two lists. */
    KH_CREW_WORDS = 6
};

typedef struct kh_crew {
    int threads;
    uint32_t chunk; /* the most items at a time */
    kh_splitter splitter;
    kh_items buffers[2];
    uint32_t *added, *left;
    uint32_t *journal; /* if not NULL, gets the row of each key that is added */
    uint32_t journal_count;
    uint64_t few[KH_CREW_WORDS * KH_FEW_KEYS];
} kh_crew;

/* For a batch of `count` keys, with no journal. */
kinhop_status kh_crew_init(kinhop_context *context, kh_pool *pool, uint64_t count, kh_crew *crew);

/* Applies at most a chunk of items, which may lie in one of the crew's buffers. Returns those whose
 * keys are new and do not fit, because the map is full or its scheme finds no place for them. */
kh_items kh_crew_apply(kh_crew *crew, kh_map *map, kh_change_kind kind, kh_items items);

#endif
