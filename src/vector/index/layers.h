/* The graph of an index: a layer of all the rows, and above it ever sparser ones that lead a walk
 * to its start.
 *
 * Each layer has one row from every 32 of the layer below, so a row's place in it is a shift of its
 * number and needs no table. Which of the 32 is a hash, so that data with a period is sampled
 * fairly. Row 0 is in every layer, and is where walks begin.
 *
 * A place holds `degree` row numbers, with KINHOP_NONE where there is no link. The last is the
 * *thread*, which passes from row 0 through every row of the layer once: whatever pruning does to
 * the other links, no row is ever cut off. */
#ifndef KH_VECTOR_INDEX_LAYERS_H
#define KH_VECTOR_INDEX_LAYERS_H

#include "core/base.h"

enum {
    KH_LAYER_SHIFT = 5,
    KH_LAYER_RATIO = 1 << KH_LAYER_SHIFT,
    KH_MAX_LAYERS = 7
};

/* The last place may be empty, if its row is yet to come. */
KH_SHARED uint64_t kh_layer_places(uint64_t rows, uint32_t layer) {
    return kh_divide_up(rows, (uint64_t)1 << KH_LAYER_SHIFT * layer);
}

KH_SHARED uint32_t kh_layer_count(uint64_t rows) {
    uint32_t count = 1;
    while (kh_layer_places(rows, count) > 1)
        count++;
    return count;
}

KH_SHARED uint32_t kh_place_of(uint32_t row, uint32_t layer) {
    return (uint32_t)((uint64_t)row >> KH_LAYER_SHIFT * layer);
}

/* Which of the 32 places under `place` rises to it. */
KH_SHARED uint32_t kh_riser(uint32_t place) {
    uint32_t hash = place * 0x9e3779b1U;
    return (hash ^ hash >> 15) * 0x85ebca6bU >> (32 - KH_LAYER_SHIFT);
}

KH_SHARED uint64_t kh_row_at(uint64_t place, uint32_t layer) {
    for (; layer > 0; layer--)
        place = place * KH_LAYER_RATIO + kh_riser((uint32_t)place);
    return place;
}

KH_SHARED bool kh_is_in_layer(uint32_t row, uint32_t layer) {
    return kh_row_at(kh_place_of(row, layer), layer) == row;
}

#endif
