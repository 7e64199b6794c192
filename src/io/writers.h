/* The writers of text graphs and of result columns, between which write.c chooses. */
#ifndef KH_IO_WRITERS_H
#define KH_IO_WRITERS_H

#include "graph/graph.h"
#include "io/output.h"

#include <kinhop/write.h>

typedef kinhop_status kh_graph_writer(kh_output *output, const kinhop_graph *graph);
kh_graph_writer kh_write_graph_edgelist, kh_write_graph_tsv, kh_write_graph_csv, kh_write_graph_mtx;

/* A kinhop_column whose names may also be those of vectors. */
typedef struct kh_column {
    const char *title;
    kinhop_array values;
    const kh_names *names; /* NULL for plain numbers */
    uint32_t name_count;
} kh_column;

typedef kinhop_status kh_columns_writer(kh_output *output, const kh_column *columns, size_t count);
kh_columns_writer kh_write_columns_tsv, kh_write_columns_csv, kh_write_columns_npy;

#endif
