/* The inner loops of all pairs on the CPU. Every instruction set gives the same bits. */
#ifndef KH_GRAPH_PATHS_PAIRS_CPU_LOOPS_H
#define KH_GRAPH_PATHS_PAIRS_CPU_LOOPS_H

#include "graph/paths/pairs/finish.h"

enum {
    KH_GROUP_WORDS = 16, /* a cache line, which a random read costs anyway */
    KH_GROUP_SOURCES = 32 * KH_GROUP_WORDS
};

/* A bit for each source of a group. */
typedef struct kh_source_set {
    _Alignas(64) uint32_t words[KH_GROUP_WORDS];
} kh_source_set;

/* One level of a bit-parallel search. */
typedef struct kh_bit_level {
    const kh_rows *rows_in;
    const kh_source_set *seen; /* for each vertex, the sources that reached it before this level */
    kh_source_set *next;       /* the same after it */
    kh_source_set active;      /* those that reached any vertex in the last level */

    /* A source that arrives at v sets its bit in marked[i][word * stride + v], for each i. */
    uint32_t *marked[32];
    int marked_count;
    uint64_t stride;
} kh_bit_level;

/* For Floyd-Warshall. `to` is neither of the factors. */
typedef struct kh_tile_loops {
    void (*close)(void *tile);
    void (*multiply)(void *to, const void *left, const void *right);
} kh_tile_loops;

typedef struct kh_pair_loops {
    kh_tile_loops narrow_tiles;
    kh_tile_loops wide_tiles;

    /* Runs the level for some vertices, and adds the sources that arrive to `arrived`. */
    void (*pull_level)(const kh_bit_level *level, uint32_t first, uint32_t end,
                       kh_source_set *arrived);
    /* Bit `bit` of planes[p][at + i] is bit p of one more than lengths[i]. */
    void (*unpack_hops)(uint32_t *const *planes, int plane_count, uint64_t at, int bit,
                        uint32_t count, int32_t *lengths);

    /* For narrow lengths, of which those past `bound` count as not reached. The tally gets the
     * reach, the sum and the greatest, with the source's own length among them. */
    void (*tally_narrow)(const int32_t *lengths, uint32_t count, int32_t bound,
                         kh_row_tally *tally);
    void (*write_narrow)(const int32_t *lengths, uint32_t count, int32_t bound, void *distances,
                         kinhop_type type);
} kh_pair_loops;

extern const kh_pair_loops kh_pair_loops_portable, kh_pair_loops_avx2, kh_pair_loops_avx512;

#endif
