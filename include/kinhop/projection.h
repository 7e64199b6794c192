/* Random projections: short codes of vectors that keep their distances or angles. */
#ifndef KINHOP_PROJECTION_H
#define KINHOP_PROJECTION_H

#include <kinhop/vector.h>

#define KINHOP_MAX_PLANES 65536

#ifdef __cplusplus
extern "C" {
#endif

/* What is kept of a vector's product with each plane, whose entries are standard Gaussians. */
typedef enum kinhop_projection_kind {
    /* Float32, a column a plane: the product over the root of the number of planes, so that squared
     * distances are kept in expectation. */
    KINHOP_PROJECT_COORDINATES = 0,
    /* Uint8, a column for 8 planes, the first in the lowest bit: 1 unless the product is negative.
     * Two vectors differ in a bit with probability angle / pi. */
    KINHOP_PROJECT_SIGNS,
    /* Int32, a column a plane: floor(product / width + offset), where each plane has a uniform
     * offset in [0, 1). Slots stick at -2^30 and 2^30. */
    KINHOP_PROJECT_SLOTS
} kinhop_projection_kind;

typedef struct kinhop_projection_options {
    size_t size;
    kinhop_projection_kind kind;
    /* Under cosine each vector is first scaled to unit length. The inner product acts as l2, which
     * is the default. */
    kinhop_metric metric;
    uint64_t seed; /* default: 0 */
    double width;  /* of a slot; default: 1 */
    /* A point on the host that is first taken from each vector, after any scaling. Products are
     * float32, so give one for data far from the origin. Default: NULL, for the origin. */
    const double *centre;
} kinhop_projection_options;

KINHOP_API void kinhop_projection_options_init(kinhop_projection_options *options, size_t size);

/* Projects each row of `vectors` into a row of `codes`, whose columns set the number of planes.
 * `options` may be NULL. NaN, infinity, or a zero vector under cosine fails with KINHOP_BAD_INPUT
 * and names the row.
 *
 * A plane depends only on the seed, its number and the dimensions, and a code on no other row. So
 * vectors may be projected in separate calls, and every device gives the same bits. Time is linear
 * in rows * planes * dimensions, and working memory does not grow with the rows. */
KINHOP_API kinhop_status kinhop_project(kinhop_context *context, const kinhop_array *vectors,
                                        const kinhop_projection_options *options,
                                        const kinhop_array *codes);

#ifdef __cplusplus
}
#endif
#endif
