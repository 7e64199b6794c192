/* How a text of vectors is laid out: its separator, its header, and what its columns hold. */
#ifndef KH_IO_VECTORS_LAYOUT_H
#define KH_IO_VECTORS_LAYOUT_H

#include "io/layout/sample.h"
#include "io/text/text.h"
#include "io/vectors/vectors.h"

enum {
    KH_EDGE_COLUMNS = 3,                                /* source, target and weight */
    KH_MAX_VECTOR_COLUMNS = KINHOP_MAX_DIMENSIONS + 256 /* with names, labels and indexes */
};

typedef enum kh_column_role {
    KH_COORDINATE,
    KH_ROW_NAME,
    KH_LEFT_OUT
} kh_column_role;

/* The strings lie in the head of the text. */
typedef struct kh_vector_layout {
    const kh_vector_format *format;
    kh_dialect dialect;
    const char *body;
    kh_string header;      /* the whole line; empty if there is none */
    bool header_may_recur; /* it is all numbers, yet a copy of it is no vector */
    uint32_t width;        /* 0 if the text has no rows of numbers */
    uint32_t dimensions;
    uint32_t name_column; /* from 0, or KINHOP_NONE */
    uint8_t roles[KH_MAX_VECTOR_COLUMNS];
} kh_vector_layout;

/* A NULL format is detected. */
kinhop_status kh_find_vector_layout(const kh_text *text, const kinhop_read_options *options,
                                    const kh_vector_format *format, kh_vector_layout *layout);

/* Whether the line is word2vec's first: the number of rows, and their dimensions. */
bool kh_parse_counts(kh_string line, uint64_t *rows, uint64_t *dimensions);

/* What shows that a text holds vectors and not edges, or NULL. */
const char *kh_evidence_in_text(const kh_text *text, const kinhop_read_options *options);

/* ---- Columns: columns.c ---- */

/* The headings of a column that names the rows, even if it holds numbers. */
#define KH_NAME_HEADINGS "id|index|name|word|key|label"

/* Gives each of the layout's columns its role. `header` is a row of the sample, or KINHOP_NONE. */
kinhop_status kh_assign_roles(const kh_text *text, const kh_sample *sample, uint32_t header,
                              uint32_t first_row, const char *names, kh_vector_layout *layout);

#endif
