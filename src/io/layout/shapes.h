/* Tables that hold more than a row an edge, or something else altogether. */
#ifndef KH_IO_LAYOUT_SHAPES_H
#define KH_IO_LAYOUT_SHAPES_H

#include "io/layout/sample.h"

/* Whether the first row is a header with no field above a column of row names, as R writes. */
typedef enum kh_short_header {
    KH_NOT_SHORT,
    KH_PERHAPS_SHORT, /* or it is a title, or lacks its last field */
    KH_SURELY_SHORT
} kh_short_header;

kh_short_header kh_judge_short_header(const kh_sample *sample);

/* Gives the first row the empty field that it lacks. */
void kh_complete_header(kh_sample *sample);

/* Whether the row is a header with an empty field above row numbers, as pandas writes. */
bool kh_heads_row_numbers(const kh_sample *sample, uint32_t row);

/* How many of a header's first columns are an index, and so not data. */
uint32_t kh_count_index_columns(const kh_sample *sample, uint32_t row);

/* How many of the first columns are empty in every row, as in a sheet that starts at B1. */
uint32_t kh_count_margin(const kh_sample *sample);

/* Whether the first column counts up by one, from `first` on and over several rows. */
bool kh_counts_rows(const kh_sample *sample, uint32_t first);

/* Whether the rows from `first` on are those of an adjacency matrix. */
bool kh_is_matrix(const kh_sample *sample, uint32_t first);

/* Whether the edges seem to lie in other columns than the first two, and in which. */
bool kh_has_better_ends(const kh_sample *sample, uint32_t first, uint32_t ends[2]);

#endif
