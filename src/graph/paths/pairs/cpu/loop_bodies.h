/* The loops of loops.h, written once and compiled for each instruction set.
 *
 * The file that includes this first defines the vector types `narrows` and `reals`, their minima
 * `least_narrows` and `least_reals`, and the shape, HELD_ROWS by HELD_VECTORS, of the part of a
 * tile that its registers can hold. The other loops are left to the compiler to vectorise. */
#ifndef KH_GRAPH_PATHS_PAIRS_CPU_LOOP_BODIES_H
#define KH_GRAPH_PATHS_PAIRS_CPU_LOOP_BODIES_H

#include "graph/paths/pairs/cpu/loops.h"
#include "graph/paths/pairs/floyd.h"

#define INLINE static inline __attribute__((always_inline))

/* ---- Floyd-Warshall ---- */

INLINE int row_vectors(bool narrow) {
    return KH_FLOYD_TILE * (int)(narrow ? sizeof(uint32_t) : sizeof(double)) / (int)sizeof(narrows);
}

/* The lesser of `best` and the path through cell `cell` of `left`. Floats travel as `narrows`. */
INLINE narrows relax(narrows best, const void *left, int cell, narrows right, bool narrow) {
    if (narrow)
        return least_narrows(best, ((const uint32_t *)left)[cell] + right);
    return (narrows)least_reals((reals)best, ((const double *)left)[cell] + (reals)right);
}

INLINE void close_as(narrows *tile, bool narrow) {
    int across = row_vectors(narrow);
    for (int via = 0; via < KH_FLOYD_TILE; via++)
        for (int row = 0; row < KH_FLOYD_TILE; row++)
            for (int i = 0; i < across; i++)
                tile[row * across + i] =
                    relax(tile[row * across + i], tile, row * KH_FLOYD_TILE + via,
                          tile[via * across + i], narrow);
}

static void close_tile(void *tile, bool narrow) {
    if (narrow)
        close_as(tile, true);
    else
        close_as(tile, false);
}

/* `to` and `right` start at the part's first column, and `to` and `left` at its first row. */
INLINE void multiply_part(narrows *to, const void *left, const narrows *right, bool narrow) {
    int across = row_vectors(narrow);
    narrows best[HELD_ROWS][HELD_VECTORS];
    for (int row = 0; row < HELD_ROWS; row++)
        for (int i = 0; i < HELD_VECTORS; i++)
            best[row][i] = to[row * across + i];
#pragma GCC unroll 1 /* unrolled, it spills */
    for (int via = 0; via < KH_FLOYD_TILE; via++)
#pragma GCC unroll 8
        for (int row = 0; row < HELD_ROWS; row++)
#pragma GCC unroll 8
            for (int i = 0; i < HELD_VECTORS; i++)
                best[row][i] = relax(best[row][i], left, row * KH_FLOYD_TILE + via,
                                     right[via * across + i], narrow);
    for (int row = 0; row < HELD_ROWS; row++)
        for (int i = 0; i < HELD_VECTORS; i++)
            to[row * across + i] = best[row][i];
}

INLINE void multiply_as(narrows *to, const narrows *left, const narrows *right, bool narrow) {
    int across = row_vectors(narrow);
    for (int row = 0; row < KH_FLOYD_TILE; row += HELD_ROWS)
        for (int i = 0; i < across; i += HELD_VECTORS)
            multiply_part(to + row * across + i, left + row * across, right + i, narrow);
}

static void multiply_tiles(void *to, const void *left, const void *right, bool narrow) {
    if (narrow)
        multiply_as(to, left, right, true);
    else
        multiply_as(to, left, right, false);
}

/* ---- Bit-parallel search ---- */

enum {
    SET_VECTORS = sizeof(kh_source_set) / sizeof(narrows),
    ARCS_BETWEEN_CHECKS = 8 /* whether a vertex has all its sources: the check costs a few arcs */
};

INLINE void unite(narrows *set, const kh_source_set *other) {
    for (int i = 0; i < SET_VECTORS; i++)
        set[i] |= ((const narrows *)other)[i];
}

INLINE bool covers(const narrows *set, const narrows *other) {
    narrows missing = {0};
    for (int i = 0; i < SET_VECTORS; i++)
        missing |= other[i] & ~set[i];
    uint32_t any = 0;
    for (size_t i = 0; i < sizeof missing / sizeof any; i++)
        any |= missing[i];
    return any == 0;
}

static void mark_arrivals(const kh_bit_level *level, uint32_t vertex, kh_source_set *arrived) {
    kh_source_set fresh;
    for (int word = 0; word < KH_GROUP_WORDS; word++)
        fresh.words[word] = level->next[vertex].words[word] & ~level->seen[vertex].words[word];
    unite((narrows *)arrived, &fresh);
    for (int i = 0; i < level->marked_count; i++)
        for (int word = 0; word < KH_GROUP_WORDS; word++)
            level->marked[i][word * level->stride + vertex] |= fresh.words[word];
}

static void pull_level(const kh_bit_level *level, uint32_t first, uint32_t end,
                       kh_source_set *arrived) {
    const uint64_t *offsets = level->rows_in->offsets;
    const uint32_t *neighbours = level->rows_in->targets;
    const kh_source_set *seen = level->seen;
    for (uint32_t vertex = first; vertex < end; vertex++) {
        narrows set[SET_VECTORS] = {0};
        unite(set, &seen[vertex]);
        uint64_t arc = offsets[vertex];
        while (arc < offsets[vertex + 1] && !covers(set, (const narrows *)&level->active))
            for (uint64_t stop = kh_min(arc + ARCS_BETWEEN_CHECKS, offsets[vertex + 1]); arc < stop;
                 arc++)
                unite(set, &seen[neighbours[arc]]);
        for (int i = 0; i < SET_VECTORS; i++)
            ((narrows *)&level->next[vertex])[i] = set[i];
        if (!covers((const narrows *)&seen[vertex], set))
            mark_arrivals(level, vertex, arrived);
    }
}

static void unpack_hops(uint32_t *const *planes, int plane_count, uint64_t at, int bit,
                        uint32_t count, int32_t *restrict lengths) {
    for (uint32_t i = 0; i < count; i++)
        lengths[i] = -1;
    for (int plane = 0; plane < plane_count; plane++) {
        const uint32_t *words = planes[plane] + at;
        for (uint32_t i = 0; i < count; i++)
            lengths[i] = (int32_t)(lengths[i] + ((words[i] >> bit & 1) << plane)) & INT32_MAX;
    }
}

/* ---- Finishing ---- */

static void tally_narrow(const int32_t *lengths, uint32_t count, int32_t bound,
                         kh_row_tally *tally) {
    uint32_t reach = 0;
    uint64_t sum = 0;
    int32_t greatest = 0;
    for (uint32_t i = 0; i < count; i++) {
        int32_t within = -(lengths[i] <= bound);
        int32_t length = lengths[i] & within;
        reach -= within;
        sum += (uint32_t)length;
        greatest = length > greatest ? length : greatest;
    }
    tally->reach = reach;
    tally->low = sum & UINT32_MAX;
    tally->high = (int64_t)(sum >> 32);
    tally->greatest = greatest;
}

static void write_narrow(const int32_t *lengths, uint32_t count, int32_t bound,
                         void *restrict distances, kinhop_type type) {
    if (type == KINHOP_INT32)
        for (uint32_t i = 0; i < count; i++)
            ((int32_t *)distances)[i] = lengths[i] <= bound ? lengths[i] : INT32_MAX;
    else if (type == KINHOP_INT64)
        for (uint32_t i = 0; i < count; i++)
            ((int64_t *)distances)[i] = lengths[i] <= bound ? lengths[i] : INT64_MAX;
    else
        for (uint32_t i = 0; i < count; i++)
            ((double *)distances)[i] = (double)lengths[i] + (lengths[i] <= bound ? 0 : INFINITY);
}

#define PAIR_LOOPS                                                                                 \
    { close_tile, multiply_tiles, pull_level, unpack_hops, tally_narrow, write_narrow }

#endif
