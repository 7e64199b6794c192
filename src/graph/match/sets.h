/* Sets of ids, as both devices intersect them.
 *
 * A set is a sorted list of patches: the 64-bit words of its bitmap that are not zero, with their
 * numbers. Ids fall with degree, so most sets are dense at the start. As far as that holds a row
 * also has a plain bitmap, its head, in which a word is found by one read. */
#ifndef KH_GRAPH_MATCH_SETS_H
#define KH_GRAPH_MATCH_SETS_H

#include "graph/match/pattern.h"

KH_BEGIN_C

#define KH_PATCH 64

typedef struct kh_set {
    const uint64_t *bits;
    const uint32_t *words;
    uint32_t count; /* of patches */
    uint32_t head;  /* so many words of the bitmap lie just before `bits` */
} kh_set;

/* A row's cells are its head, its patches' bits, and their words, two to a cell. */
typedef struct __attribute__((aligned(16))) kh_row {
    uint64_t start : 37; /* the cell of its first patch's bits */
    uint64_t head : 27;
    uint32_t count;
    uint32_t size; /* of members */
} kh_row;

/* All the sets that a search starts from, at one location. */
typedef struct kh_ground {
    const kh_row *rows;
    const uint64_t *cells;
    uint32_t row_count;
    uint64_t cell_count;
} kh_ground;

KH_SHARED kh_set kh_set_of_row(const kh_ground *ground, uint32_t index) {
    kh_row row = ground->rows[index];
    const uint64_t *bits = ground->cells + row.start;
    kh_set set = {bits, (const uint32_t *)(bits + row.count), row.count, (uint32_t)row.head};
    return set;
}

/* The first patch whose word is at least `word`, or the count. */
KH_SHARED uint32_t kh_seek_patch(const kh_set *set, uint32_t word) {
    uint32_t low = 0;
    for (uint32_t count = set->count; count > 0;) {
        uint32_t half = count / 2;
        low += set->words[low + half] < word ? count - half : 0;
        count = half;
    }
    return low;
}

KH_SHARED uint64_t kh_word_of_set(const kh_set *set, uint32_t word) {
    if (word < set->head)
        return (set->bits - set->head)[word];
    uint32_t patch = kh_seek_patch(set, word);
    return patch < set->count && set->words[patch] == word ? set->bits[patch] : 0;
}

KH_SHARED bool kh_set_holds(const kh_set *set, uint32_t id) {
    return kh_word_of_set(set, id / KH_PATCH) >> id % KH_PATCH & 1;
}

/* Those of a word's bits that stand for ids below `bound`. */
KH_SHARED uint64_t kh_bits_under(uint32_t word, uint32_t bound) {
    if (word != bound / KH_PATCH)
        return word < bound / KH_PATCH ? UINT64_MAX : 0;
    return kh_bit(bound % KH_PATCH) - 1;
}

/* An intersection goes through one set and looks its words up in the other. This puts first the one
 * that is cheaper to go through, given that a look-up without a head takes about four steps. */
KH_SHARED void kh_lead_with_cheaper(kh_set *lead, kh_set *other) {
    if (other->count * (lead->head ? 1 : 4) < lead->count * (other->head ? 1 : 4)) {
        kh_set first = *lead;
        *lead = *other;
        *other = first;
    }
}

KH_END_C
#endif
