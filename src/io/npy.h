/* NumPy's .npy files. */
#ifndef KH_IO_NPY_H
#define KH_IO_NPY_H

#include "graph/graph.h"
#include "io/output.h"
#include "io/source.h"

#define KH_NPY_MAGIC "\x93NUMPY"

/* ---- Any array: npy_header.c ---- */

/* An array of plain numbers, which lies wholly within its file. */
typedef struct kh_npy_array {
    const unsigned char *values; /* not necessarily aligned */
    char kind;                   /* 'i', 'u' or 'f' */
    unsigned value_bytes;        /* 1, 2, 4 or 8 */
    bool big_endian;
    bool by_columns; /* Fortran's order */
    unsigned axes;
    uint64_t rows, columns; /* the first two axes; 1 for one that is missing */
} kh_npy_array;

kinhop_status kh_read_npy_header(kinhop_context *context, const kh_bytes *file,
                                 kh_npy_array *array);

/* Starts a vector of `rows` values. `type` is a Python literal of under 60,000 bytes. */
kinhop_status kh_write_npy_header(kh_output *output, const char *type, uint64_t rows);

/* ---- A row an edge: npy_edges.c ---- */

kinhop_status kh_read_npy_edges(kinhop_context *context, kh_pool *scratch, const kh_bytes *file,
                                const kinhop_read_options *options, kinhop_graph *graph);

#endif
