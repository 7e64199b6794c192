/* How an edge list is laid out: its separator, its header, and what its columns hold. */
#ifndef KH_IO_LAYOUT_LAYOUT_H
#define KH_IO_LAYOUT_LAYOUT_H

#include "io/layout/sample.h"
#include "io/text/splitter.h"

#include <kinhop/read.h>

/* The strings lie in the head of the text. */
typedef struct kh_layout {
    kh_table table;
    const char *body;
    bool has_rows;
    bool header_is_short;    /* it has no field above the row names */
    kh_string first_ends[2]; /* the names in the first edge */
    bool has_whole_names;    /* in the first edge's source, or at both ends of most */
    kh_string header;        /* the whole line; empty if there is none */
    kh_string headings[3];   /* of the source, target and weight */
    bool weight_is_length;   /* by its heading, such as "cost" */
    bool weight_is_named;    /* by a heading or by --columns, not just third */
} kh_layout;

/* For a later part of a folder, `first` is the layout of the first, else NULL. */
kinhop_status kh_find_layout(const kh_text *text, const kinhop_read_options *options,
                             const kh_layout *first, kh_layout *layout);

/* Where the rows of edges begin in a sample. */
typedef struct kh_table_top {
    uint32_t first_row;
    bool has_header; /* in the row before */
} kh_table_top;

/* For a sample with rows, unless `header` is KINHOP_NO. Warns if the choice is in doubt. `ends` are
 * the columns that hold names unless a header says otherwise. */
kh_table_top kh_find_top(const kh_text *text, const kh_sample *sample, kinhop_choice header,
                         const uint32_t ends[2]);

#endif
