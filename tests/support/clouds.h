/* Seeded sets of vectors, of the kinds that trouble an index in different ways. */
#ifndef KINHOP_TESTS_CLOUDS_H
#define KINHOP_TESTS_CLOUDS_H

#include "support/backend.h"

typedef enum cloud_kind {
    SMOOTH,          /* near a flat of a few dimensions, as embeddings are; the rest vary this */
    NOISE,           /* as spread in every dimension */
    COPIES,          /* half are one vector, and a quarter are copies of five more */
    ISLANDS,         /* tight clusters, far apart, one after another */
    SORTED,          /* along a line, in order */
    STRAYS,          /* a few rows, row 0 among them, are a million times as far out */
    LOUD_COLUMN,     /* one column dwarfs the rest */
    REMOTE,          /* far from the origin */
    EXTREME_LENGTHS, /* from 1e-30 to 1e30 */
    VARIED_LENGTHS,  /* over a factor of 30 */
    CLOUD_KINDS
} cloud_kind;

typedef struct cloud {
    cloud_kind kind;
    kinhop_type type; /* all but SMOOTH, NOISE and COPIES need float32 */
    uint32_t dimensions;
} cloud;

/* On the host, with the stride set, and none all zero. Each seed draws from one distribution. */
kinhop_array draw_vectors(backend *on, cloud from, uint32_t rows, uint64_t seed);

static inline kinhop_array rows_of(kinhop_array vectors, uint64_t first, uint64_t count) {
    vectors.data = (char *)vectors.data + first * vectors.row_stride;
    vectors.rows = count;
    return vectors;
}

/* Packed float32. */
const float *widen_vectors(backend *on, const kinhop_array *vectors);

/* A copy of a matrix at the back end's location, with a value of all ones after each row. */
kinhop_array place_with_gaps(backend *on, const kinhop_array *matrix);

/* A packed copy of such a matrix on the host. Its gaps must be as they were. */
const void *fetch_without_gaps(backend *on, const kinhop_array *matrix);

#endif
