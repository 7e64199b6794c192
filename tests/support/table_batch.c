#include "support/table_batch.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    NUL_RUNS = 80 /* so many of the edge keys are nothing but NULs */
};

/* ---- Keys ---- */

static uint64_t integer_key(const table_model *model, uint64_t rank) {
    int bits = 8 * (int)width_of(model);
    if (model->shape == HIGH_KEYS)
        return rank << (bits - kh_bits_below(model->pool_size + 1));
    if (model->shape == EDGE_KEYS)
        return cut(model, (rank / 2 - model->pool_size / 4) ^ (rank % 2) << (bits - 1));
    return model->shape == SEQUENTIAL_KEYS ? rank : cut(model, rank * 0xD1342543DE82EF95U);
}

size_t spell_key(const table_model *model, uint64_t rank, char *out) {
    char mark[24];
    uint64_t bits = integer_key(model, rank);
    size_t before = 0;
    size_t marked = width_of(model);
    size_t after = 0;
    memcpy(mark, &bits, sizeof bits);
    if (kh_has_strings(&model->options)) {
        if (model->shape == SEQUENTIAL_KEYS)
            marked = (size_t)sprintf(mark, "%" PRIu64, rank);
        if (model->shape == HIGH_KEYS)
            before = 61;
        if (model->shape == EDGE_KEYS) {
            before = kh_min(rank, NUL_RUNS);
            marked = rank < NUL_RUNS ? 0 : marked;
        }
        if (model->shape == SCATTERED_KEYS && rank < 400 && rank % 40 == 1)
            before = after = LONG_KEY_BYTES / 2;
        else if (model->shape == SCATTERED_KEYS)
            after = rank % 11;
    }
    if (out) {
        memset(out, 0, before + marked + after);
        memcpy(out + before, mark, marked);
    }
    return before + marked + after;
}

/* ---- The caller's arrays ---- */

column lay_out(table_model *model, const uint64_t *numbers, kinhop_type type, uint64_t rows) {
    size_t width = kh_type_size(type);
    int64_t stride = (int64_t)width * (sometimes(model) ? 3 : 1) * (sometimes(model) ? -1 : 1);
    uint64_t bytes = rows * (uint64_t)llabs(stride);
    uint64_t start = stride < 0 && rows > 0 ? bytes - width : 0;
    char *block = memset(ALLOCATE(&model->scratch, char, bytes), 0x5a, bytes);
    for (uint64_t row = 0; numbers && row < rows; row++)
        memcpy(block + start + (int64_t)row * stride, &numbers[row], width);
    kinhop_array placed = model->on->location == KINHOP_HOST || sometimes(model)
                              ? kinhop_vector(block, KINHOP_UINT8, bytes, KINHOP_HOST)
                              : place(&model->scratch, block, KINHOP_UINT8, bytes);
    kinhop_array array = {(char *)placed.data + start, type, placed.location, rows, 1, stride};
    return (column){array, placed, start, stride};
}

const uint64_t *read_back(table_model *model, const column *output) {
    const char *block = fetch(&model->scratch, &output->block);
    uint64_t *numbers = ALLOCATE(&model->scratch, uint64_t, output->array.rows);
    for (uint64_t row = 0; row < output->array.rows; row++)
        memcpy(&numbers[row], block + output->start + (int64_t)row * output->stride,
               kh_type_size(output->array.type));
    return numbers;
}

kinhop_type word_type(table_model *model, uint32_t choices) {
    static const kinhop_type types[2][3] = {{KINHOP_UINT32, KINHOP_INT32, KINHOP_FLOAT32},
                                            {KINHOP_UINT64, KINHOP_INT64, KINHOP_FLOAT64}};
    return types[width_of(model) == 8][model->mixes_arrays ? draw(&model->seed, choices) : 0];
}

kinhop_type number_type(table_model *model) {
    return model->mixes_arrays ? KINHOP_INT32 + draw(&model->seed, 4) : KINHOP_UINT64;
}

static kinhop_keys spell_keys(table_model *model, const uint32_t *ranks, uint32_t count) {
    uint64_t *numbers = ALLOCATE(&model->scratch, uint64_t, count + 1);
    if (!kh_has_strings(&model->options)) {
        for (uint32_t i = 0; i < count; i++)
            numbers[i] = integer_key(model, ranks[i]);
        return kinhop_integer_keys(lay_out(model, numbers, word_type(model, 2), count).array);
    }
    numbers[0] = draw(&model->seed, 12);
    for (uint32_t i = 0; i < count; i++)
        numbers[i + 1] = numbers[i] + spell_key(model, ranks[i], NULL);
    char *bytes = ALLOCATE(&model->scratch, char, numbers[count]);
    for (uint32_t i = 0; i < count; i++)
        spell_key(model, ranks[i], bytes + numbers[i]);
    return kinhop_string_keys(sometimes(model)
                                  ? kinhop_vector(bytes, KINHOP_INT8, numbers[count], KINHOP_HOST)
                                  : place(&model->scratch, bytes, KINHOP_UINT8, numbers[count]),
                              lay_out(model, numbers, number_type(model), count + 1).array);
}

drawn_keys draw_keys(table_model *model, key_batch batch) {
    uint32_t *ranks = ALLOCATE(&model->scratch, uint32_t, batch.count);
    for (uint32_t i = 0; i < batch.count; i++)
        ranks[i] =
            batch.first + (batch.is_random ? draw(&model->seed, batch.span) : i % batch.span);
    return (drawn_keys){batch.count, ranks, spell_keys(model, ranks, batch.count)};
}
