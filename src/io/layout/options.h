/* The options that describe a table of edges. */
#ifndef KH_IO_LAYOUT_OPTIONS_H
#define KH_IO_LAYOUT_OPTIONS_H

#include "hash/strings.h"

#include <kinhop/read.h>

/* Stands for a column that a table lacks; --columns names none so far right. */
#define KH_ABSENT_COLUMN (KINHOP_NONE - 1)

/* What --columns asks for: each column has a name, or else a number. */
typedef struct kh_wanted_columns {
    uint32_t count;
    bool has_names;
    kh_string names[3];
    uint32_t numbers[3]; /* from 0, or KINHOP_NONE */
} kh_wanted_columns;

kinhop_status kh_parse_columns(kinhop_context *context, const char *columns,
                               kh_wanted_columns *wanted);

bool kh_drops_edge_labels(const kinhop_read_options *options);

/* Whether `edge_labels` is a heading or a number, and not left to the file. */
bool kh_picks_edge_labels(const kinhop_read_options *options);

/* The first of the options given that only a table of edges can use, or NULL. */
const char *kh_table_option(const kinhop_read_options *options);

#endif
