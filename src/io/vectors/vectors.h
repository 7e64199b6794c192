/* A set of vectors that came from a file, and the formats of such files. */
#ifndef KH_IO_VECTORS_VECTORS_H
#define KH_IO_VECTORS_VECTORS_H

#include "io/writers.h"

#include <float.h>
#include <math.h>

struct kinhop_vectors {
    kh_pool memory;     /* holds this struct too */
    kinhop_array array; /* its row stride is never 0 */
    kh_names names;     /* text, or else the range from 0 */
    bool rounded;       /* the file's values had more digits than these */
    kinhop_vectors_origin origin;
};

/* Makes a handle with no rows yet. `name` is what messages call it. */
kinhop_status kh_vectors_create(kinhop_context *context, const char *name,
                                kinhop_vectors **vectors);

static inline const char *kh_vector_row(const kinhop_array *array, uint64_t row) {
    return (const char *)array->data + row * (uint64_t)array->row_stride;
}

/* Whether a row whose largest size is this survives in float32. */
static inline bool kh_fits_float32(double largest) {
    return largest == 0 || (isfinite((float)largest) && (float)largest > 0);
}

/* Value `index` of a row of any type. */
double kh_row_value(const void *row, kinhop_type type, uint64_t index);

/* ---- Formats: formats.c ---- */

typedef enum kh_vector_frame {
    KH_LINES,
    KH_NPY_HEADER,
    KH_ROW_LENGTHS, /* an int32 before each row */
    KH_SHAPE_FIRST  /* rows and dimensions, a uint32 each, before all rows */
} kh_vector_frame;

typedef struct kh_vector_format {
    const char *name;
    const char *ending; /* NULL if it has none of its own, and is not written */
    kh_vector_frame frame;
    kinhop_type type; /* where the format fixes it */
} kh_vector_format;

extern const kh_vector_format *const kh_table_format, *const kh_word2vec_format,
                                                          *const kh_glove_format;

/* These give NULL if there is none. */
const kh_vector_format *kh_vector_format_named(const char *name);
const kh_vector_format *kh_vector_format_of(const char *path);

/* ---- write.c, neighbours.c ---- */

/* A NULL format is TSV. */
kinhop_status kh_write_vectors(kh_output *output, const kinhop_vectors *vectors,
                               const kh_vector_format *format);

/* Makes the columns source, target and distance. */
kinhop_status kh_list_neighbours(kinhop_context *context, kh_pool *scratch,
                                 const kinhop_neighbours *given, bool by_name,
                                 kh_column columns[3]);

#endif
