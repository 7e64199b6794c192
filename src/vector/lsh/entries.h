/* Tables while they are built. Each row has an *entry* in each: its key, or as much of that as
 * fits, above its number. Sorting a table's entries by key leaves each bucket as one run. */
#ifndef KH_VECTOR_LSH_ENTRIES_H
#define KH_VECTOR_LSH_ENTRIES_H

#include "vector/lsh/keys.h"

KH_BEGIN_C

typedef struct kh_lsh_entries {
    uint64_t *words; /* by table */
    uint32_t *members;
    uint32_t rows, tables;
    uint32_t step; /* of the shuffle */
    int row_bits;
} kh_lsh_entries;

/* The buckets that begin among some entries, in any order. */
typedef struct kh_bucket_list {
    uint64_t first, end; /* of the entries */
    uint64_t *keys;      /* NULL to count only */
    kh_bucket_span *spans;
    uint64_t *count; /* like the arrays, at the tables' location; it starts at 0 */
} kh_bucket_list;

/* Where a row's entry goes, which the sort keeps as its order in a bucket. The later tables start
 * one shuffle at evenly spaced places, so they show different rows of a crowd first. */
KH_SHARED uint64_t kh_entry_place(const kh_lsh_entries *entries, uint64_t row, uint64_t table) {
    uint64_t start = table * (entries->rows / entries->tables + 1);
    return table * entries->rows + (table ? (row * entries->step + start) % entries->rows : row);
}

KH_SHARED void kh_write_entry(kh_fold_loop *fold, const kh_lsh_functions *functions,
                              const kh_projected *chunk, const kh_lsh_entries *entries,
                              uint64_t nth, uint32_t table) {
    const float *products = chunk->products + nth * functions->planes.stride;
    uint64_t key = kh_bucket_key(table, fold(functions, products, table, NULL));
    uint64_t row = chunk->first + nth;
    entries->words[kh_entry_place(entries, row, table)] = key << entries->row_bits | row;
}

/* ---- Once they are sorted ---- */

KH_SHARED uint32_t kh_entry_row(const kh_lsh_entries *entries, uint64_t word) {
    return (uint32_t)(word & (((uint64_t)1 << entries->row_bits) - 1));
}

KH_SHARED uint32_t kh_entry_fold(const kh_lsh_entries *entries, uint64_t place) {
    return (uint32_t)(entries->words[place] >> entries->row_bits);
}

KH_SHARED bool kh_begins_bucket(const kh_lsh_entries *entries, uint64_t table, uint64_t place) {
    return place == table * entries->rows ||
           kh_entry_fold(entries, place) != kh_entry_fold(entries, place - 1);
}

/* Lists the bucket that begins at `place` as the `nth`. Its end is found by galloping. */
KH_SHARED void kh_list_bucket(const kh_lsh_entries *entries, uint64_t table, uint64_t place,
                              const kh_bucket_list *list, uint64_t nth) {
    uint32_t fold = kh_entry_fold(entries, place);
    uint64_t most = kh_min((table + 1) * entries->rows - place, kh_member_count(UINT64_MAX));
    uint64_t count = 1;
    while (2 * count <= most && kh_entry_fold(entries, place + 2 * count - 1) == fold)
        count *= 2;
    for (uint64_t step = count / 2; step > 0; step /= 2)
        if (count + step <= most && kh_entry_fold(entries, place + count + step - 1) == fold)
            count += step;
    list->keys[nth] = table << KH_FOLD_BITS | fold;
    list->spans[nth] = place << KH_SPAN_COUNT_BITS | count;
}

/* ---- The devices ---- */

typedef struct kh_lsh_builder {
    /* Room for projecting, which lasts until the sort. NULL on failure. */
    float *(*lend_room)(kinhop_context *context, kh_pool *scratch, uint64_t floats);
    kinhop_status (*write_entries)(kinhop_context *context, const kh_lsh_functions *functions,
                                   const kh_projected *chunk, const kh_lsh_entries *entries);
    /* Also writes the members. */
    kinhop_status (*sort)(kinhop_context *context, kh_pool *scratch, const kh_lsh_entries *entries);
    kinhop_status (*list_buckets)(kinhop_context *context, const kh_lsh_entries *entries,
                                  const kh_bucket_list *list);
    const struct kh_store_methods *store;
} kh_lsh_builder;

extern const kh_lsh_builder kh_lsh_builder_cpu, kh_lsh_builder_gpu;

KH_END_C
#endif
