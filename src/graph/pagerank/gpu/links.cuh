/* A graph's arcs as PageRank sees them, from which either GPU layout is built. */
#ifndef KH_GRAPH_PAGERANK_GPU_LINKS_CUH
#define KH_GRAPH_PAGERANK_GPU_LINKS_CUH

#include "gpu/marks.cuh"
#include "graph/rows.h"

struct kh_links {
    kh_rows rows;
    uint32_t *sources; /* an arc */
    kh_marks kept;     /* the arcs that are links: all if weighted, else the first of any repeats */
    double *shares;    /* if weighted, each arc's part of its row's weight */
    uint32_t *degrees; /* what a vertex's rank is divided by, or 0 if it is dangling */
};

kinhop_status kh_find_links(kinhop_context *context, kh_pool *scratch, const kh_rows *rows,
                            bool weighted, kh_links *links);

/* Sorts a key for each link, and the shares with them. To make room it first frees the sources and
 * the marks. */
kinhop_status kh_sort_links(kinhop_context *context, kh_pool *scratch, kh_links *links,
                            uint64_t **keys, int begin_bit, int end_bit);

static __device__ inline uint64_t kh_links_out_of(const kh_links &links, uint64_t vertex) {
    return kh_marks_before(links.kept, links.rows.offsets[vertex + 1]) -
           kh_marks_before(links.kept, links.rows.offsets[vertex]);
}

#endif
