/* See table_input.h. */
#include "table_input.h"

#include "buffers.h"
#include "support.h"
#include "table_keys.h"

#include <stdlib.h>
#include <string.h>

enum {
    ROWS_A_ZIPF_RANK = 4, /* about a tenth of the rows are then a key's first */
    STRING_LENGTHS = 32
};

/* ---- Vectors ---- */

size_t bytes_of_rows(const kinhop_array *vector, uint64_t rows) {
    return rows * (vector->type == KINHOP_UINT8 ? 1 : vector->type == KINHOP_UINT32 ? 4 : 8);
}

kinhop_array new_vector(kinhop_type type, uint64_t rows, kinhop_location location) {
    kinhop_array vector = kinhop_vector(NULL, type, rows, location);
    vector.data = new_buffer(bytes_of_rows(&vector, rows), location);
    return vector;
}

kinhop_array slice_vector(const kinhop_array *vector, uint64_t first, uint64_t count) {
    char *start = (char *)vector->data + bytes_of_rows(vector, first);
    return kinhop_vector(start, vector->type, count, vector->location);
}

kinhop_keys slice_keys(const kinhop_keys *keys, uint64_t first, uint64_t count) {
    if (keys->offsets.data)
        return kinhop_string_keys(keys->data, slice_vector(&keys->offsets, first, count + 1));
    return kinhop_integer_keys(slice_vector(&keys->data, first, count));
}

static kinhop_array moved(kinhop_array vector, kinhop_location location) {
    void *data = move_to(location, vector.data, bytes_of_rows(&vector, vector.rows));
    return kinhop_vector(data, vector.type, vector.rows, location);
}

static kinhop_array new_words(int bits, uint64_t rows, kinhop_location location) {
    return new_vector(bits == 64 ? KINHOP_UINT64 : KINHOP_UINT32, rows, location);
}

static void set_word(const kinhop_array *words, uint64_t row, uint64_t word) {
    if (words->type == KINHOP_UINT64)
        ((uint64_t *)words->data)[row] = word;
    else
        ((uint32_t *)words->data)[row] = (uint32_t)word;
}

/* ---- Ranks and the model ---- */

/* An octave of ranks is picked uniformly, and then a rank in it. */
static uint64_t zipf_rank(uint64_t row, uint64_t ranks) {
    uint64_t bits = scramble(~row);
    uint64_t octaves = 64 - __builtin_clzll(ranks);
    uint64_t start = UINT64_C(1) << ((bits >> 32) * octaves >> 32);
    uint64_t size = 2 * start <= ranks ? start : ranks + 1 - start;
    return start - 1 + ((bits & UINT32_MAX) * size >> 32);
}

uint64_t rank_of_row(const table_input *input, uint64_t row) {
    if (input->shape.kind == ZIPF)
        return zipf_rank(row, input->ranks);
    return input->shape.kind == SAME ? 0 : row;
}

occurrences occurrences_of(const table_input *input, uint64_t rank) {
    return input->model ? input->model[rank] : (occurrences){rank, rank, 1, rank};
}

static void make_model(table_input *input) {
    size_t bytes = input->ranks * sizeof *input->model;
    input->model = memset(allocate(bytes), 0, bytes);
    input->distinct = 0;
    for (uint64_t row = 0; row < input->shape.count; row++) {
        occurrences *key = &input->model[rank_of_row(input, row)];
        if (key->count++ == 0) {
            key->first = row;
            key->id = input->distinct++;
        }
        key->last = row;
    }
}

/* ---- Keys ---- */

static uint64_t key_of_rank(key_shape shape, uint64_t rank) {
    if (shape.kind == HIGH)
        return rank << (__builtin_clzll(2 * shape.count) + shape.bits - 64);
    return shape.kind == SEQUENTIAL ? rank : random_key(rank, shape.bits);
}

/* Each string ends in its integer, after a prefix such as paths share. */
static kinhop_keys spell_out(const uint64_t *integers, uint64_t count, kinhop_location location) {
    static const char PREFIX[STRING_LENGTHS] = "/srv/archive/accounts/by-number";
    kinhop_array offsets = new_vector(KINHOP_UINT64, count + 1, KINHOP_HOST);
    uint64_t *starts = offsets.data;
    starts[0] = 0;
    for (uint64_t row = 0; row < count; row++)
        starts[row + 1] = starts[row] + integers[row] % STRING_LENGTHS + sizeof *integers;
    kinhop_array bytes = new_vector(KINHOP_UINT8, starts[count], KINHOP_HOST);
#pragma omp parallel for
    for (uint64_t row = 0; row < count; row++) {
        char *string = (char *)bytes.data + starts[row];
        size_t length = integers[row] % STRING_LENGTHS;
        memcpy(string, PREFIX, length);
        memcpy(string + length, &integers[row], sizeof *integers);
    }
    return kinhop_string_keys(moved(bytes, location), moved(offsets, location));
}

static uint64_t rank_of_hit(const table_input *input, uint64_t query) {
    return rank_of_row(input, queried_row(query, input->shape.count));
}

static uint64_t own_rank(const table_input *input, uint64_t rank) {
    (void)input;
    return rank;
}

static kinhop_keys make_keys(const table_input *input,
                             uint64_t (*rank_at)(const table_input *, uint64_t), uint64_t first,
                             uint64_t count) {
    kinhop_array integers = new_words(input->shape.bits, count, KINHOP_HOST);
#pragma omp parallel for
    for (uint64_t row = 0; row < count; row++)
        set_word(&integers, row, key_of_rank(input->shape, rank_at(input, first + row)));
    if (input->shape.kind != STRINGS)
        return kinhop_integer_keys(moved(integers, input->location));
    kinhop_keys strings = spell_out(integers.data, count, input->location);
    free(integers.data);
    return strings;
}

kinhop_keys make_key_range(const table_input *input, uint64_t first_rank, uint64_t count) {
    return make_keys(input, own_rank, first_rank, count);
}

void free_keys(const kinhop_keys *keys) {
    free_buffer(keys->data.data, keys->data.location);
    free_buffer(keys->offsets.data, keys->offsets.location);
}

/* ---- The whole input ---- */

table_input make_input(key_shape shape, kinhop_location location) {
    uint64_t count = shape.count;
    table_input input = {.shape = shape, .location = location, .ranks = count, .distinct = count};
    if (shape.kind == SAME || shape.kind == ZIPF) {
        input.ranks = shape.kind == SAME ? 1 : 1 + count / ROWS_A_ZIPF_RANK;
        make_model(&input);
    }
    input.keys = make_keys(&input, rank_of_row, 0, count);
    input.hits = make_keys(&input, rank_of_hit, 0, count);
    input.misses = make_key_range(&input, count, count);

    kinhop_array values = new_words(shape.bits, count, KINHOP_HOST);
#pragma omp parallel for
    for (uint64_t row = 0; row < count; row++)
        set_word(&values, row, value_of_row(row));
    input.values = moved(values, location);
    input.answers = new_words(shape.bits, count, location);
    input.found = new_vector(KINHOP_UINT8, count, location);
    return input;
}

void free_input(table_input *input) {
    free_keys(&input->keys);
    free_keys(&input->hits);
    free_keys(&input->misses);
    free_buffer(input->values.data, input->location);
    free_buffer(input->answers.data, input->location);
    free_buffer(input->found.data, input->location);
    free(input->model);
}
