/* The first rows of a table, from which its separator, header and columns are judged. */
#ifndef KH_IO_LAYOUT_SAMPLE_H
#define KH_IO_LAYOUT_SAMPLE_H

#include "io/text/cursor.h"

enum {
    KH_SAMPLE_ROWS = 64,
    KH_MAX_TITLE_ROWS = 16
};

typedef struct kh_sample_row {
    const char *start, *next;
    uint32_t fields;
    uint32_t width;        /* without the empty fields at its end; never 0 */
    uint32_t first_column; /* 1 in a header that has no field above the row names, else 0 */
} kh_sample_row;

typedef struct kh_sample {
    kh_dialect dialect;
    const char *begin, *end;
    kh_sample_row rows[KH_SAMPLE_ROWS];
    uint32_t count;
} kh_sample;

/* Samples whole lines with the given separator, or with the one that suits them if that is 0. A row
 * starts with so many names, one or two, and may go on with numbers. */
void kh_take_sample(const char *begin, const char *end, char separator, uint32_t names,
                    kh_sample *sample);

/* Samples the same lines again, in another dialect. */
void kh_resample(kh_dialect dialect, kh_sample *sample);

/* Whether a field is empty, or a word such as NA that stands for no value. */
bool kh_is_missing(kh_string field);

/* A field, which is empty if the row lacks it. */
kh_string kh_sample_field(const kh_sample *sample, uint32_t row, uint32_t column);

kh_string kh_sample_line(const kh_sample *sample, uint32_t row);

kh_cursor kh_sample_cursor(const kh_sample *sample, uint32_t row);

/* The row, at or after `first`, whose number of fields is the most common there; the last of
 * several. */
const kh_sample_row *kh_usual_row(const kh_sample *sample, uint32_t first);

/* Whether any field of the row is a number. */
bool kh_has_numbers(const kh_sample *sample, uint32_t row);

/* Whether, from the row `first` on, the column has nothing but these words. */
bool kh_column_holds_only(const kh_sample *sample, uint32_t first, uint32_t column,
                          const char *words);

/* How surely the names in a row are those of a source and a target. */
typedef enum kh_heading {
    KH_NO_HEADING,
    KH_VAGUE_HEADING, /* node1 and node2, which vertices are called too */
    KH_USUAL_HEADING, /* from and to */
    KH_CERTAIN_HEADING
} kh_heading;

kh_heading kh_find_headings(const kh_sample *sample, uint32_t row, uint32_t columns[2]);

/* The column with just this heading, or KINHOP_NONE. One in the same case goes before another. */
uint32_t kh_column_called(const kh_sample *sample, uint32_t row, kh_string name);

/* The first column that is called one of the words, or KINHOP_NONE. Case, punctuation, words
 * such as "id" and "node", and a type or unit as in weight:float or Weight (kg) do not count. */
uint32_t kh_find_heading(const kh_sample *sample, uint32_t row, const char *words);

#endif
