/* One task of exact search on the CPU: a panel of rows against a group of queries. */
#ifndef KH_VECTOR_EXACT_CPU_PANEL_H
#define KH_VECTOR_EXACT_CPU_PANEL_H

#include "vector/distance_loops.h"
#include "vector/exact/cpu/tiles.h"
#include "vector/exact/exact.h"
#include "vector/nearest.h"

#include <omp.h>
#include <stdatomic.h>

/* What stays the same throughout a search. */
typedef struct kh_scan {
    const kh_exact_job *job;
    kh_screen screen;
    kh_distance_loops distance;
    kh_encode_loop *encode_row;
    kh_screen_loop *screen_tiles;
    size_t depth; /* of a code */
    uint32_t row_tiles;
    uint32_t panel_tiles;
} kh_scan;

/* Any thread may offer a query a row. The bounds are read without the lock: they only tighten, so
 * a stale one costs time alone. */
typedef struct kh_query {
    _Alignas(64) kh_operand operand;
    double gain;
    double bias;
    kh_nearest nearest;
    _Atomic double farthest;
    _Atomic float floor;
    omp_lock_t lock;
} kh_query;

typedef struct kh_query_group {
    kh_query *queries;
    const float *codes; /* in whole tiles */
    uint32_t first;     /* its place among the job's queries */
    uint32_t count;
} kh_query_group;

/* A thread's working space. */
typedef struct kh_panel kh_panel;
kh_panel *kh_new_panel(kinhop_context *context, kh_pool *pool, const kh_scan *scan);

/* Offers the group each row of panel `index` that may be a neighbour. Returns false, with the work
 * unfinished, if a row has a flaw. */
bool kh_search_panel(const kh_scan *scan, kh_panel *panel, uint32_t index,
                     const kh_query_group *group);

#endif
