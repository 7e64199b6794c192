/* A batch of keys for bench_table, the queries that go with it, and a model of what a table should
 * then hold. The model is an array by rank, so it needs no hashing. Failures give up. */
#ifndef BENCH_TABLE_INPUT_H
#define BENCH_TABLE_INPUT_H

#include <kinhop/hash.h>

typedef enum pattern {
    RANDOM,
    SEQUENTIAL,
    HIGH,    /* keys that differ only in their highest bits */
    STRINGS, /* of 8 to 39 bytes */
    SAME,    /* one key in every row */
    ZIPF,    /* random keys, which repeat by Zipf's law */
    PATTERN_COUNT
} pattern;

typedef struct key_shape {
    pattern kind;
    int bits;
    uint64_t count; /* of rows */
} key_shape;

/* Where a key occurs in the batch, and its number in order of first appearance. */
typedef struct occurrences {
    uint32_t first, last, count, id;
} occurrences;

typedef struct table_input {
    key_shape shape;
    kinhop_location location;
    kinhop_keys keys;
    kinhop_keys hits; /* the same keys, in the order of queried_row */
    kinhop_keys misses;
    kinhop_array values;
    kinhop_array answers; /* room for a value a row */
    kinhop_array found;   /* and for a byte a row */
    uint64_t ranks;       /* every row's is lower; some may not occur */
    uint64_t distinct;
    occurrences *model; /* NULL if no key repeats */
} table_input;

table_input make_input(key_shape shape, kinhop_location location);
void free_input(table_input *input);

uint64_t rank_of_row(const table_input *input, uint64_t row);
occurrences occurrences_of(const table_input *input, uint64_t rank);

/* The keys of so many ranks in a row. */
kinhop_keys make_key_range(const table_input *input, uint64_t first_rank, uint64_t count);
void free_keys(const kinhop_keys *keys);

/* These are for vectors of uint8, uint32 or uint64. */
size_t bytes_of_rows(const kinhop_array *vector, uint64_t rows);
kinhop_array new_vector(kinhop_type type, uint64_t rows, kinhop_location location);
kinhop_array slice_vector(const kinhop_array *vector, uint64_t first, uint64_t count);
kinhop_keys slice_keys(const kinhop_keys *keys, uint64_t first, uint64_t count);

#endif
