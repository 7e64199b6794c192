/* The steps that strong components are found by on the CPU. */
#ifndef KH_GRAPH_COMPONENTS_CPU_STRONG_H
#define KH_GRAPH_COMPONENTS_CPU_STRONG_H

#include "graph/components/components.h"
#include "graph/sweep.h"

/* Rows whose vertices are closed a whole component at a time. A closed vertex has its label, and an
 * open one KINHOP_NONE until a walk comes to it. */
typedef struct kh_strong {
    kh_sweeper *sweeper;
    kh_rows rows;
    uint32_t *labels;
    uint64_t *open;
} kh_strong;

/* A task that opens every vertex of a kh_strong. */
kh_chunk_task kh_open_all;

/* ---- Tarjan's method ---- */

/* Closes all that the open ones among `starts`, a bitmap, reach.
 *
 * If `core` is not NULL it marks open vertices, labelled 0, that reach each other and every start.
 * What reaches them in turn is added to it, and stays open. */
kinhop_status kh_walk(kh_strong *strong, kh_pool *scratch, const uint64_t *starts, uint64_t *core);

/* What walks within ranges of ids leave undecided: a *node* for each of their components that has a
 * path out of its range. The vertices of a node are closed, but labelled with its number. */
typedef struct kh_remainder {
    uint64_t *deferred; /* a bit for each such vertex */
    uint32_t *smallest; /* vertex of each node */
    uint64_t *offsets;  /* of each node's exits */
    uint32_t *exits;    /* the vertices, deferred or in other ranges, that its arcs lead to */
} kh_remainder;

/* A range of ids, with the room that it may fill. It moves the beginnings past what it takes. */
typedef struct kh_plot {
    kh_range vertices;
    kh_range nodes;
    kh_range exits;
    uint32_t *stack;
    uint64_t stack_words;
} kh_plot;

/* Closes a range, unless it runs out of room or is cancelled. Threads may walk different ones. */
bool kh_walk_within(const kh_strong *strong, const kh_remainder *remainder, kh_plot *plot);

/* ---- Ways to share the work ---- */

/* Labels every vertex if the ids have enough locality, and says whether it did. */
kinhop_status kh_close_by_ranges(kh_strong *strong, bool *closed);

/* In a small world, with all vertices open, closes the giant component and most trivial ones. */
kinhop_status kh_close_giant(kh_strong *strong, kh_pool *scratch, const kinhop_graph *graph);

/* Labels every vertex, and has no use for `open`. */
kinhop_status kh_forward_backward(kh_strong *strong, kh_pool *scratch, const kinhop_graph *graph);

#endif
