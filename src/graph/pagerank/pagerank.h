/* What PageRank's front end hands to a device.
 *
 * A device keeps, for each vertex, its rank divided by its number of links (by 1 if it has none, or
 * if the links are weighted and carry their own shares). A step is
 *
 *     plain = control.jump_mass * jump[v] + alpha * (the sum over the links into v)
 *     next  = plain + control.momentum * (plain - the rank of two steps ago), or plain if that is <
 * 0
 *
 * after which kh_control_advance gets the sum of |plain - current| and the sum of `next` over the
 * vertices that have links. A vertex whose weights are all zero has none. */
#ifndef KH_GRAPH_PAGERANK_PAGERANK_H
#define KH_GRAPH_PAGERANK_PAGERANK_H

#include "graph/graph.h"
#include "graph/pagerank/control.h"

KH_BEGIN_C

/* The vectors are packed, on the device that does the job. */
typedef struct kh_pagerank_job {
    const kinhop_graph
        *graph; /* has a vertex; if `weighted`, finite weights that are not negative */
    bool weighted;
    kinhop_type precision;
    const double *jump;  /* sums to 1; NULL for 1/N each */
    const double *start; /* NULL for 1/N each */
    void *ranks;         /* of type `precision`; not written if the control ends in KH_EXHAUSTED */
} kh_pagerank_job;

/* Each runs the phases "prepare", unless its form is cached, and "rank". */
kinhop_status kh_pagerank_cpu(kinhop_context *context, kh_pool *scratch, const kh_pagerank_job *job,
                              kh_control *control);
kinhop_status kh_pagerank_gpu(kinhop_context *context, kh_pool *scratch, const kh_pagerank_job *job,
                              kh_control *control);

/* Whether the GPU already holds the form that such a job needs. */
bool kh_pagerank_gpu_is_prepared(kinhop_context *context, const kinhop_graph *graph, bool weighted);

KH_END_C
#endif
