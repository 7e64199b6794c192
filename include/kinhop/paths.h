/* Shortest paths: from some vertices to all, and between all pairs.
 *
 * An edge is as long as its weight, or 1 in a graph without weights. The lightest of repeated edges
 * counts, and an infinite weight is no edge. Distances are exact if the weights are whole numbers,
 * and float64 sums otherwise. One that int64, or float64, cannot hold fails with KINHOP_TOO_LARGE.
 *
 * Distances are written as int64, int32 or float64; weights that are floats need float64. One that
 * the type cannot hold exactly is KINHOP_TOO_LARGE too. A vertex that is not reached gets the
 * type's largest value: INT64_MAX, INT32_MAX or infinity. A call that fails may have written to its
 * outputs.
 *
 * Negative weights are allowed. A negative cycle that a source reaches fails with
 * KINHOP_NEGATIVE_CYCLE, and the sentence shows it. In an undirected graph a negative edge is
 * one. */
#ifndef KINHOP_PATHS_H
#define KINHOP_PATHS_H

#include <kinhop/graph.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- From some vertices ---- */

/* All give the same bits. With negative weights, each is Bellman-Ford. */
typedef enum kinhop_path_method {
    KINHOP_PATHS_AUTO = 0, /* level by level for hops, pushing or pulling; else as DELTA */
    KINHOP_PATHS_DELTA,    /* the nearest vertices first, in steps that adapt to the graph */
    KINHOP_PATHS_BLOCKS,   /* pulls over rows of one degree, without atomics */
    KINHOP_PATHS_BELLMAN_FORD
} kinhop_path_method;

typedef struct kinhop_path_options {
    size_t size;
    kinhop_path_method method;
    /* Stop at this vertex: those farther than it count as not reached, unless some weight is
     * negative. Default: KINHOP_NONE. */
    uint32_t target;
    /* Vertices farther than either count as not reached. The second is for whole numbers that a
     * double would round. Defaults: infinity and INT64_MAX. */
    double cutoff;
    int64_t whole_cutoff;
    /* If not NULL, a uint32 vector of any length, which gets the start of a negative cycle. */
    const kinhop_array *cycle;
} kinhop_path_options;

KINHOP_API void kinhop_path_options_init(kinhop_path_options *options, size_t size);

typedef struct kinhop_path_result {
    size_t size;
    kinhop_location location; /* where it ran */
    uint32_t reached;         /* sources too */
    uint32_t farthest;        /* the first of the farthest vertices reached, or KINHOP_NONE */
    uint32_t cycle_length;    /* in vertices, after KINHOP_NEGATIVE_CYCLE */
} kinhop_path_result;

/* Writes each vertex's distance from the nearest of `sources`, an integer vector of at least one
 * vertex. The arrays are on the host or the GPU. `parents`, `options` and `result` may be NULL.
 *
 * `parents` is a uint32 vector, which gets the vertex before each on a shortest path, and
 * KINHOP_NONE where paths start and where none leads. They form trees, also across edges of weight
 * zero, and ties go to the smaller id. They cost another pass over the edges.
 *
 * Time is about linear in the graph, and at worst vertices times edges. Working memory is at most
 * 32 bytes a vertex, and a copy of any output that is not packed on the device that runs; on the
 * GPU the context keeps it for the next call. BLOCKS needs a length for every three edges too, and
 * caches its rows on the graph. */
KINHOP_API kinhop_status kinhop_sssp(kinhop_context *context, const kinhop_graph *graph,
                                     const kinhop_array *sources,
                                     const kinhop_path_options *options,
                                     const kinhop_array *distances, const kinhop_array *parents,
                                     kinhop_path_result *result);

/* The same with every edge as long as 1, whatever its weight. To pull, it caches the edges into
 * each vertex on the graph. */
KINHOP_API kinhop_status kinhop_bfs(kinhop_context *context, const kinhop_graph *graph,
                                    const kinhop_array *sources, const kinhop_path_options *options,
                                    const kinhop_array *distances, const kinhop_array *parents,
                                    kinhop_path_result *result);

/* ---- Between all pairs ---- */

/* Float distances may differ in their last bits from method to method, but not between devices. */
typedef enum kinhop_apsp_method {
    KINHOP_APSP_AUTO = 0,
    KINHOP_APSP_SEARCH, /* many single-source searches at once */
    KINHOP_APSP_BITS,   /* breadth first, a bit for each source; with weights it is SEARCH */
    KINHOP_APSP_FLOYD   /* blocked Floyd-Warshall, which holds the whole matrix */
} kinhop_apsp_method;

typedef struct kinhop_apsp_options {
    size_t size;
    kinhop_apsp_method method;
    bool unweighted; /* count hops */
    /* An integer vector with the vertex of each row; default: NULL, every vertex in order. */
    const kinhop_array *sources;
    /* As in kinhop_path_options. */
    double cutoff;
    int64_t whole_cutoff;
    const kinhop_array *cycle;
} kinhop_apsp_options;

KINHOP_API void kinhop_apsp_options_init(kinhop_apsp_options *options, size_t size);

/* Where the rows go. Zero it, set `size`, and ask for any of these, on the host or the GPU. */
typedef struct kinhop_apsp_output {
    size_t size;
    const kinhop_array *matrix; /* a row a source and a column a vertex */

    /* Gets the rows in order, a batch at a time, on the calling thread. `batch` is valid during the
     * call, which must not use the context. Return false to cancel. */
    bool (*rows)(void *user, uint64_t first_row, const kinhop_array *batch);
    void *user;
    kinhop_type batch_type; /* KINHOP_NO_TYPE: int64, or float64 if the weights are floats */
    kinhop_location batch_location;

    /* Vectors with a value a source, over the other vertices that it reaches. With none, all are 0.
     * Closeness is (reach / sum of distances) * (reach / (N - 1)), as Wasserman and Faust scale it,
     * or 0 if that sum is not positive. */
    const kinhop_array *reach;         /* integers: how many they are */
    const kinhop_array *eccentricity;  /* a type for distances: the greatest */
    const kinhop_array *mean_distance; /* float64 */
    const kinhop_array *closeness;     /* float64 */
} kinhop_apsp_output;

typedef struct kinhop_apsp_result {
    size_t size;
    kinhop_location location;  /* where it ran */
    kinhop_apsp_method method; /* what ran */
    uint64_t pairs;            /* how many have a path; a vertex has one to itself */
    uint32_t cycle_length;     /* in vertices, after KINHOP_NEGATIVE_CYCLE */
} kinhop_apsp_result;

/* Finds the distances from each source to every vertex, in batches of rows, so the matrix need not
 * fit any memory. Negative weights are first removed by Johnson's reweighting. `options` and
 * `result` may be NULL. Time is about sources times edges, or vertices cubed for FLOYD.
 *
 * FLOYD fails with KINHOP_NO_MEMORY if the matrix cannot fit, and gives way to SEARCH for distances
 * from 2^53, or 2^969 for floats. An overflow in reweighting, or in the sum of a row of floats, is
 * KINHOP_TOO_LARGE. */
KINHOP_API kinhop_status kinhop_apsp(kinhop_context *context, const kinhop_graph *graph,
                                     const kinhop_apsp_options *options,
                                     const kinhop_apsp_output *output, kinhop_apsp_result *result);

#ifdef __cplusplus
}
#endif
#endif
