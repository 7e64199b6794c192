/* Which column of an edge list holds the edges' labels. */
#ifndef KH_IO_LAYOUT_LABEL_COLUMN_H
#define KH_IO_LAYOUT_LABEL_COLUMN_H

#include "io/layout/layout.h"

/* If the option `edge_labels` is a heading, the row that has it is the header. Else this leaves
 * `top` alone. */
kinhop_status kh_find_label_header(const kh_text *text, const kh_sample *sample,
                                   const kinhop_read_options *options, kh_table_top *top);

/* Sets the column by that option, in a layout that has its others. A guess leaves the weight
 * where it is, so that every job reads the same weights. */
kinhop_status kh_assign_label_column(const kh_text *text, const kh_sample *sample, kh_table_top top,
                                     const kinhop_read_options *options, kh_layout *layout);

#endif
