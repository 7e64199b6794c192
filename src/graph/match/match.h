/* kinhop_match, for use inside the library. */
#ifndef KH_GRAPH_MATCH_MATCH_H
#define KH_GRAPH_MATCH_MATCH_H

#include "graph/match/query.h"

typedef struct kh_match_call {
    const kinhop_graph *graph;
    const kinhop_query *query;
    kinhop_match_options options;
    bool beats; /* `take` is also called with no matches, several times a second */
    kinhop_match_result result;
} kh_match_call;

/* Checks the call's graph and query, and sets its options from the caller's. */
kinhop_status kh_check_match_call(kinhop_context *context, const kinhop_match_options *given,
                                  kh_match_call *call);

/* Here `take` may allocate with the context, and record a failure on it. */
kinhop_status kh_run_match_call(kinhop_context *context, kh_pool *scratch, kh_match_call *call);

#endif
