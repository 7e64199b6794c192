/* The arrays that a table's model hands to the table: keys spelled from their ranks, and vectors of
 * any type, stride and location. They last for a step. */
#ifndef KINHOP_TESTS_TABLE_BATCH_H
#define KINHOP_TESTS_TABLE_BATCH_H

#include "hash/table.h"
#include "support/random.h"
#include "support/table_model.h"

enum {
    LONG_KEY_BYTES = 3000
};

typedef struct column {
    kinhop_array array;
    kinhop_array block; /* in which it lies */
    uint64_t start;     /* of row 0 there */
    int64_t stride;
} column;

/* A batch, by rank and as the table takes it. */
typedef struct drawn_keys {
    uint32_t count;
    uint32_t *ranks;
    kinhop_keys keys;
} drawn_keys;

static inline size_t width_of(const table_model *model) {
    return kh_type_size(kh_word_type(&model->options));
}

static inline uint64_t cut(const table_model *model, uint64_t bits) {
    return width_of(model) == 4 ? (uint32_t)bits : bits;
}

static inline bool sometimes(table_model *model) {
    return model->mixes_arrays && draw(&model->seed, 4) == 0;
}

/* Gives the length, and writes the bytes unless `out` is NULL. A string is filler around a mark
 * that sets it apart. */
size_t spell_key(const table_model *model, uint64_t rank, char *out);

/* Numbers cut to the type, or rubbish for an output if they are NULL. */
column lay_out(table_model *model, const uint64_t *numbers, kinhop_type type, uint64_t rows);

const uint64_t *read_back(table_model *model, const column *output);

/* Unsigned, signed or, if there are 3 `choices`, a float. */
kinhop_type word_type(table_model *model, uint32_t choices);

kinhop_type number_type(table_model *model);

drawn_keys draw_keys(table_model *model, key_batch batch);

#endif
