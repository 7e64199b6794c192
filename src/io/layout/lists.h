/* How a list of vertices is laid out, with a weight for each or without. */
#ifndef KH_IO_LAYOUT_LISTS_H
#define KH_IO_LAYOUT_LISTS_H

#include "io/layout/sample.h"
#include "io/text/splitter.h"

/* The vertex is the table's source. */
typedef struct kh_list_layout {
    kh_table table;
    const char *body;
    bool is_guess; /* the first of several columns is taken, since no heading picks one */
} kh_list_layout;

/* What else heads vertices, where no column has a heading such as id. */
#define KH_VERTEX_HEADINGS "name"

/* A line is one name, commas and all, unless a header or a tab says that it has columns. */
kh_list_layout kh_find_name_list(const kh_text *text, const char *headings);

/* A blank must follow the mark, since #N/A is an entry that a spreadsheet failed to find. */
static inline bool kh_is_list_comment(kh_string field) {
    return field.length > 0 && (*field.bytes == '#' || *field.bytes == '%') &&
           (field.length == 1 || kh_is_blank(field.bytes[1]));
}

/* Whether a field is one of the headings by which that finds a header. */
bool kh_heads_name_list(kh_string field, const char *headings);

/* The header's row, or KINHOP_NONE. `value_headings` are those of what stands beside each vertex,
 * or NULL in a list of names. */
uint32_t kh_find_list_header(kh_sample *sample, const char *headings, const char *value_headings);

/* Lays out rows of a vertex and a value under a header. The value has that role, and is in that
 * column, or for KINHOP_NONE beside the vertex. */
void kh_lay_out_pairs(const kh_sample *sample, uint32_t header, kh_role role, uint32_t value,
                      kh_list_layout *layout);

/* Returns false, with the layout of `vertex weight` rows from the sample's start, if there is no
 * header that is plain to see. */
bool kh_find_weight_list(kh_sample *sample, kh_list_layout *layout);

#endif
