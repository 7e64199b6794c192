/* What the methods of matching are given. */
#ifndef KH_GRAPH_MATCH_JOB_H
#define KH_GRAPH_MATCH_JOB_H

#include "graph/match/sink.h"

KH_BEGIN_C

typedef struct kh_match_job {
    const kinhop_graph *graph;
    const kh_pattern *pattern; /* of no more vertices than the graph */
    kh_sink *sink;
    uint64_t holding_bytes;   /* for paths that wait for their turn */
    kinhop_location location; /* where it is being searched; a method updates it */
    double cpu_seconds;       /* spent on walking there so far */
    bool placed;              /* the location is final */
} kh_match_job;

kinhop_status kh_match_by_join(kinhop_context *context, kh_pool *scratch, kh_match_job *job);

/* A pattern in several pieces gets its regions from one of them. */
kinhop_status kh_match_by_regions(kinhop_context *context, kh_pool *scratch, kh_match_job *job);

KH_END_C
#endif
