/* Nearest neighbours among vectors.
 *
 * A set of vectors is a kinhop_array with a row a vector, of float32, float16, uint8 or int8, on
 * the host or the GPU. Rows are numbered from 0, and a row stride must not be negative. */
#ifndef KINHOP_VECTOR_H
#define KINHOP_VECTOR_H

#include <kinhop/core.h>

#define KINHOP_MAX_DIMENSIONS 4096

#ifdef __cplusplus
extern "C" {
#endif

/* Smaller is nearer. */
typedef enum kinhop_metric {
    KINHOP_METRIC_L2 = 0, /* Euclidean, not squared */
    KINHOP_METRIC_COSINE, /* 1 - cos */
    KINHOP_METRIC_IP      /* minus the inner product */
} kinhop_metric;

typedef enum kinhop_knn_method {
    KINHOP_KNN_AUTO = 0, /* any method that reaches `recall` */
    KINHOP_KNN_EXACT,
    KINHOP_KNN_GRAPH, /* a graph index, by batched insertion with pruning */
    KINHOP_KNN_NSW,   /* a graph index of plain nearest links, by divide and conquer */
    KINHOP_KNN_LSH    /* hash tables of random projections; not for the inner product */
} kinhop_knn_method;

typedef struct kinhop_knn_options {
    size_t size;
    kinhop_metric metric; /* default: KINHOP_METRIC_L2 */
    kinhop_knn_method method;
    double recall; /* the share of the true neighbours that must be found; default: 0.95 */
    /* The most GPU memory to take; rows that do not fit are streamed. Default: 0, for the library
     * to choose from what is free. */
    uint64_t gpu_bytes;
} kinhop_knn_options;

KINHOP_API void kinhop_knn_options_init(kinhop_knn_options *options, size_t size);

typedef struct kinhop_knn_result {
    size_t size;
    uint32_t found;           /* neighbours for each query: k, or all the rows there are */
    kinhop_location location; /* where it ran */
    double recall;            /* 1 for exact search, and else an estimate */
    kinhop_knn_method method; /* the one that was used */
    uint32_t beam;            /* 0 for exact search */
} kinhop_knn_result;

/* Finds the k rows of `vectors` that are nearest to each query, nearest first and ties to the
 * smaller row. With NULL `queries` each row is a query, and is not its own neighbour.
 *
 * `neighbours` is uint32, with a row a query and k columns. `distances` is float32 or float64, of
 * the same shape, or NULL. Columns past `found` get KINHOP_NONE and infinity. `options` and
 * `result` may be NULL. NaN, infinity, or a zero vector under cosine fails with KINHOP_BAD_INPUT
 * and names the row.
 *
 * Exact search orders by float64 distances, for l2 before the square root is taken, and they are
 * the same bits on every device. Its time grows with queries * rows * dimensions, and its working
 * memory is bounded. The other methods build an index, search it and drop it; see index.h. */
KINHOP_API kinhop_status kinhop_knn(kinhop_context *context, const kinhop_array *vectors,
                                    const kinhop_array *queries, const kinhop_knn_options *options,
                                    const kinhop_array *neighbours, const kinhop_array *distances,
                                    kinhop_knn_result *result);

#ifdef __cplusplus
}
#endif
#endif
