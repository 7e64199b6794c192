/* The trees that the CPU grows into a spanning forest, and what its passes over them share. */
#ifndef KH_GRAPH_FOREST_CPU_GROVE_H
#define KH_GRAPH_FOREST_CPU_GROVE_H

#include "graph/forest/forest.h"
#include "graph/sets.h"
#include "graph/sweep.h"

/* An edge as a number in the order of edges. It is stored as one word if it fits. Otherwise it is
 * *wide*, and takes two: its ends, which are the low half, and then its rank. */
typedef __uint128_t kh_key;

/* Every word of a slot that holds no edge. */
#define KH_NO_EDGE UINT64_MAX

KH_SPECIALISED uint64_t kh_key_words(bool wide) {
    return wide ? 2 : 1;
}

KH_SPECIALISED kh_key kh_make_key(const kh_edge_order *order, uint64_t rank, uint64_t ends,
                                  bool wide) {
    return wide ? rank * ((kh_key)UINT64_MAX + 1) + ends : kh_pack_edge(order, rank, ends);
}

KH_SPECIALISED uint64_t kh_rank_of_key(const kh_edge_order *order, kh_key key, bool wide) {
    return wide ? (uint64_t)(key >> 64) : kh_rank_of_edge(order, (uint64_t)key);
}

KH_SPECIALISED kh_key kh_key_at(const uint64_t *keys, uint64_t index, bool wide) {
    return wide ? (kh_key)keys[2 * index + 1] << 64 | keys[2 * index] : keys[index];
}

KH_SPECIALISED void kh_set_key(uint64_t *keys, uint64_t index, kh_key key, bool wide) {
    keys[index * kh_key_words(wide)] = (uint64_t)key;
    if (wide)
        keys[2 * index + 1] = (uint64_t)(key >> 64);
}

typedef struct kh_grove {
    kinhop_context *context;
    kh_pool *scratch;
    kh_rows rows;
    kh_edge_order order;
    bool directed;
    bool wide;
    uint32_t *parents; /* for kh_find_set, though a parent may be above its child */
    /* A key for each vertex. A root's is the best edge out of its tree that a round has met, and
     * none between rounds. Any other's is the edge by which it was hung: these are the forest. */
    uint64_t *best;
} kh_grove;

/* Edges between trees, each with a vertex of both that is at or near the root. */
typedef struct kh_links {
    uint64_t count;
    uint32_t (*trees)[2];
    uint64_t *keys;
} kh_links;

/* Which edges a stage draws from the rows. */
typedef struct kh_stage {
    kh_key limit;    /* the worst, or KH_NO_LIMIT */
    uint32_t giant;  /* the root of a tree that has many of the arcs, or KINHOP_NONE */
    uint64_t enough; /* room for so many links is almost sure to do */
} kh_stage;

#define KH_NO_LIMIT (~(kh_key)0)

/* As kh_allocate, for memory that threads will write side by side. All that meet at a new huge page
 * would clear a copy of it, so each page is first touched by one. */
void *kh_allocate_touched(kinhop_context *context, kh_pool *pool, uint64_t count, size_t size);

/* Makes a tree of each vertex, and in an undirected graph joins each to its best neighbour. */
kinhop_status kh_plant_trees(kh_grove *grove);

/* Plans a stage of about `budget` links, from a sample of the arcs. */
kinhop_status kh_plan_stage(const kh_grove *grove, uint64_t budget, kh_stage *stage);

/* Lists the stage's edges between trees, but for some that cannot be in the forest. */
kinhop_status kh_draw_links(const kh_grove *grove, const kh_stage *stage, kh_links *links);

/* Runs Boruvka's rounds until no link is left. */
kinhop_status kh_join_trees(const kh_grove *grove, const kh_links *links);

/* Sorts the forest into the job's columns. The grove is used up. */
kinhop_status kh_write_forest(const kh_grove *grove, kh_forest *job);

#endif
