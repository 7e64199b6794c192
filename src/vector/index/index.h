/* An index: what it knows of itself, on the host, and its arrays, on each device that has used it.
 */
#ifndef KH_VECTOR_INDEX_INDEX_H
#define KH_VECTOR_INDEX_INDEX_H

#include "vector/index/codes.h"
#include "vector/index/layers.h"
#include "vector/index/roster.h"

#include <kinhop/index.h>

KH_BEGIN_C

/* The arrays on one device. They are blocks of the index's pool or, with a `capacity` of 0, may be
 * memory that must not be written to. */
typedef struct kh_replica {
    int device;        /* a GPU's number, or KH_ON_HOST */
    uint32_t capacity; /* in rows */
    kh_matrix vectors; /* with any stride; on the host if a GPU has no room for them */
    uint8_t *codes;
    uint32_t *links[KH_MAX_LAYERS];
    struct kh_replica *next;
} kh_replica;

enum {
    KH_CURVES = 3,
    KH_MAX_CURVE_POINTS = 32
};

typedef struct kh_curve_point {
    uint32_t beam; /* rising along a curve, from k to at most KINHOP_MAX_BEAM */
    float recall;  /* from 0 to 1 */
    float error;   /* the standard error of that, from 0 to 1 */
} kh_curve_point;

/* The recall that was measured for one k. */
typedef struct kh_curve {
    uint32_t k;     /* at least 1, and rising from curve to curve */
    uint32_t count; /* may be 0 */
    kh_curve_point points[KH_MAX_CURVE_POINTS];
} kh_curve;

/* Names for the labels from 0 up to `count`; src/io fills them in and reads them. */
typedef struct kh_label_names {
    uint64_t count;
    const uint64_t *starts;
    const char *text; /* each name ends in a zero byte */
} kh_label_names;

struct kinhop_index {
    kh_pool memory;           /* holds the index itself and all that it points to */
    kinhop_knn_method method; /* GRAPH or NSW */
    uint32_t degree;
    uint32_t beam;
    uint64_t gpu_bytes;
    kh_coding coding;
    kh_roster roster; /* may be empty, once every row has been removed */
    kh_label_names names;

    kh_curve curves[KH_CURVES];
    uint32_t built_rows;      /* rows held at the last full build, when the coding was fitted */
    uint32_t calibrated_rows; /* rows held at the last calibration */

    kh_replica home; /* the first of a list; the others are copies, made under the lock */
    pthread_mutex_t lock;
};

/* Makes an empty index on the host. Whoever fills it in frees it with kinhop_index_free on failure.
 */
kinhop_status kh_index_create(kinhop_context *context, kinhop_index **index);

/* The arrays on the host, or on the context's GPU within `gpu_bytes`, copied there on first use. */
kinhop_status kh_index_replica(kinhop_context *context, const kinhop_index *index,
                               kinhop_location location, uint64_t gpu_bytes,
                               const kh_replica **replica);

KH_END_C
#endif
