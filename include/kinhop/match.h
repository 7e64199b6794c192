/* Subgraph matching: finding or counting a small pattern, the query, in a large graph.
 *
 * A match gives each vertex of the query a different vertex of the graph, with the same label, so
 * that each edge of the query lies on an edge with its label and its direction. In a query, the
 * label "*", or none, stands for any. Repeated edges count once, and weights not at all. Direction
 * counts only where both the query's edge and the graph have it. */
#ifndef KINHOP_MATCH_H
#define KINHOP_MATCH_H

#include <kinhop/graph.h>

#define KINHOP_MAX_QUERY_VERTICES 64
#define KINHOP_MAX_QUERY_EDGES 16384 /* repeats included */

#ifdef __cplusplus
extern "C" {
#endif

/* A query never changes, and threads may share it. */
typedef struct kinhop_query kinhop_query;

/* Copies a graph's vertices, names, labels and edges. Fails with KINHOP_TOO_LARGE for too many
 * vertices or edges, and with KINHOP_BAD_INPUT for no vertices. */
KINHOP_API kinhop_status kinhop_query_from_graph(kinhop_context *context, const kinhop_graph *graph,
                                                 kinhop_query **query);

/* Reads a pattern such as "a:Person->b:Account, b-[pays]->c, c-a"; docs/matching.md has the
 * grammar. Vertices are numbered as they first appear. An error's sentence gives the column. */
KINHOP_API kinhop_status kinhop_query_parse(kinhop_context *context, const char *pattern,
                                            kinhop_query **query);

/* NULL is allowed. */
KINHOP_API void kinhop_query_free(kinhop_query *query);

KINHOP_API uint32_t kinhop_query_vertex_count(const kinhop_query *query);

/* It lies in the query. NULL if there is no such vertex. */
KINHOP_API const char *kinhop_query_name(const kinhop_query *query, uint32_t vertex);

typedef enum kinhop_match_method {
    KINHOP_MATCH_AUTO = 0,
    KINHOP_MATCH_JOIN,   /* intersects rows, and counts the last vertices without listing them */
    KINHOP_MATCH_REGIONS /* VF2 in the regions around the images of the query's centre */
} kinhop_match_method;

typedef struct kinhop_match_options {
    size_t size;
    kinhop_match_method method;
    bool induced;   /* the matched vertices have no edge, loop or direction that the query lacks */
    bool unique;    /* of matches that differ by a symmetry of the query, only the least */
    uint64_t limit; /* stop at so many matches; default: UINT64_MAX, never */
    double timeout; /* stop after so many seconds; default: INFINITY */
    /* Gets the matches as they are found, in batches: `count` rows of a vertex for each of the
     * query's. It runs on the calling thread, must not use the context, and returns false to stop.
     * Default: NULL, which only counts and is far quicker. */
    bool (*take)(void *user, const uint32_t *matches, uint64_t count);
    void *user;
} kinhop_match_options;

KINHOP_API void kinhop_match_options_init(kinhop_match_options *options, size_t size);

/* After any but the first, the graph may hold more matches than were counted. */
typedef enum kinhop_match_ending {
    KINHOP_MATCH_COMPLETE = 0,
    KINHOP_MATCH_AT_LIMIT,
    KINHOP_MATCH_TIMED_OUT,
    KINHOP_MATCH_STOPPED /* by `take` */
} kinhop_match_ending;

typedef struct kinhop_match_result {
    size_t size;
    uint64_t count;
    kinhop_match_ending ending;
    kinhop_match_method method; /* the one that ran */
    kinhop_location location;   /* where the search ended */
} kinhop_match_result;

/* Finds the matches. `options` and `result` may be NULL. Their order depends on the graph, the
 * query and the options, but not on the device, the threads or timing. Progress is the matches so
 * far.
 *
 * A label that the graph lacks gives no matches and a warning. A count of UINT64_MAX or more fails
 * with KINHOP_TOO_LARGE. Time may grow exponentially with the query; memory does not grow with the
 * matches. The first call caches the graph's rows in the order that matching needs. */
KINHOP_API kinhop_status kinhop_match(kinhop_context *context, const kinhop_graph *graph,
                                      const kinhop_query *query,
                                      const kinhop_match_options *options,
                                      kinhop_match_result *result);

#ifdef __cplusplus
}
#endif
#endif
