/* The chained store. If it keeps many values a key, its map numbers the keys, and a key's id picks
 * a *list*: a range of one array, the arena, so that retrieving is copying. */
#ifndef KH_HASH_CPU_CHAINS_H
#define KH_HASH_CPU_CHAINS_H

#include "hash/cpu/map.h"

enum {
    /* Far enough for a prefetch to arrive. */
    KH_LISTS_AHEAD = 16,
    /* A longer copy is shared among threads, in pieces of a huge page. */
    KH_PIECE_WORDS = 1 << 18
};

/* For 64-bit words. It inserts and assigns, and erases only to undo. */
extern const kh_scheme kh_chains;

typedef struct kh_list {
    uint64_t start;
    uint32_t count, room;
    uint32_t coming; /* 0 between changes */
} kh_list;

typedef struct kh_chained_store {
    kh_map_store base;
    kh_list *lists; /* by id */
    uint64_t list_room;
    uint64_t *arena;
    uint64_t arena_used, arena_room;
    uint64_t keys, values;
} kh_chained_store;

/* Writes `count` words: those of `from` or, if that is NULL, `filler`. Idle threads of the parallel
 * region that calls it help. */
void kh_write_words(uint64_t *to, const uint64_t *from, uint64_t filler, uint64_t count);

kinhop_status kh_append_to_lists(kinhop_context *context, kh_pool *work, kh_chained_store *owner,
                                 const kh_change *change);

#endif
