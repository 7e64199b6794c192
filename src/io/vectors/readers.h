/* A reader makes pieces, in any order: one for each chunk of text or binary part. They are then
 * joined, unless one is all there is. */
#ifndef KH_IO_VECTORS_READERS_H
#define KH_IO_VECTORS_READERS_H

#include "io/formats/formats.h"
#include "io/vectors/vectors.h"

typedef struct kh_vector_piece {
    uint64_t order;
    kinhop_array array; /* its row stride is never 0 */
    const void *block;  /* of the scratch pool, in which the array lies */
    const char *names;  /* each with a zero byte after it, or NULL */
    uint64_t name_bytes;
    bool rounded;
    uint64_t first_row, first_name_byte; /* in the whole */
} kh_vector_piece;

typedef struct kh_vector_pieces {
    kh_pool *scratch;
    pthread_mutex_t lock;
    kh_vector_piece *list;
    size_t count;
} kh_vector_pieces;

/* Any thread may. */
kinhop_status kh_add_piece(kinhop_context *context, kh_vector_pieces *pieces,
                           const kh_vector_piece *piece);

kinhop_status kh_check_dimensions(kinhop_context *context, const char *name, uint64_t dimensions);

/* `rows` are those of one reader. */
kinhop_status kh_check_vector_rows(kinhop_context *context, const char *name, const kh_share *share,
                                   uint64_t rows);

/* Both readers give `reading->vectors` its type and columns, for a share that gets no rows. */
kinhop_status kh_read_binary_vectors(kh_reading *reading, const kh_vector_format *format,
                                     kh_vector_pieces *pieces);

/* A NULL format is detected. */
kinhop_status kh_read_text_vectors(kh_reading *reading, const kh_vector_format *format,
                                   kh_vector_pieces *pieces);

/* Makes `reading->vectors` from an input that is open, and begun if it is text. */
kinhop_status kh_read_vectors(kh_reading *reading, kh_pool *scratch, const kh_vector_format *format,
                              const char *reason);

/* `row`, of the whole input, has the name of an earlier one. */
void kh_warn_of_namesake(kinhop_context *context, const kinhop_vectors *vectors, uint64_t row,
                         const char *name);

/* ---- Telling formats apart: formats.c ---- */

/* The binary format that the input's magic or ending gives, or NULL. */
const kh_vector_format *kh_detect_vector_format(const kh_reading *reading);

/* Fails if an input with no known format is not text. */
kinhop_status kh_refuse_unknown_vectors(const kh_reading *reading);

/* Fails if an input that is wanted as a graph has the name and the look of binary vectors. */
kinhop_status kh_refuse_binary_vectors(const kh_reading *reading);

/* What shows that the input holds vectors and not a graph, or NULL. */
const char *kh_evidence_of_vectors(const kh_reading *reading, const kh_vector_format *format);

#endif
