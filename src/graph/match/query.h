/* A query as it was given: its labels are text, and its edges may repeat or imply one another. */
#ifndef KH_GRAPH_MATCH_QUERY_H
#define KH_GRAPH_MATCH_QUERY_H

#include "graph/match/pattern.h"

#include <string.h>

enum {
    KH_SHOWN_BYTES = 100 /* of a name or a label in a sentence */
};

typedef struct kh_query_edge {
    const char *label; /* NULL for any */
    uint8_t source;
    uint8_t target;
    bool directed;
} kh_query_edge;

struct kinhop_query {
    kh_pool memory; /* holds the query itself and all that the fields below point to */
    uint32_t size;
    const char *names[KH_MAX_QUERY];
    const char *labels[KH_MAX_QUERY]; /* NULL for any */
    kh_query_edge *edges;
    uint32_t edge_count;
    bool is_typed; /* it was a pattern, and not a graph */
};

/* What a label's text asks for. */
static inline const char *kh_wanted_label(const char *text) {
    return *text && strcmp(text, "*") != 0 ? text : NULL;
}

/* Fills in an empty query: parse.c. */
kinhop_status kh_parse_pattern(kinhop_context *context, const char *pattern, kinhop_query *query);

/* Applies a query to a graph, in `pool`: pattern.c. `*pattern` is NULL if nothing can match, since
 * the query has more vertices, or a label that the graph lacks; the latter gets a warning. */
kinhop_status kh_bind_query(kinhop_context *context, kh_pool *pool, const kinhop_graph *graph,
                            const kinhop_query *query, bool induced, const kh_pattern **pattern);

#endif
