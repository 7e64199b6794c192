/* Breadth-first search on the whole GPU, for as long as a graph looks shallow. */
#ifndef KH_GRAPH_GPU_LEVELS_CUH
#define KH_GRAPH_GPU_LEVELS_CUH

#include "graph/gpu/hints.cuh"

struct kh_levels {
    kh_frontier frontier; /* the sources wait, and no piece has been cut */
    kh_hints hints;
    uint32_t *visited; /* a bitmap, which starts empty */
    int32_t *lengths;  /* gets each visited vertex's level, unless it is NULL */
    uint32_t target;   /* or KINHOP_NONE */
    int32_t bound;     /* the last level */
};

enum kh_level_outcome {
    KH_LEVELS_UNDER_WAY,
    KH_LEVELS_FINISHED,
    KH_LEVELS_DEEP /* it gave up; the last level is visited, and still waits */
};

/* What a block steers by. It outlives a launch. */
struct kh_level_plan {
    int32_t level; /* of the waiting vertices */
    float mean_degree;
    double unexplored; /* the most arcs that a pull could read */
    unsigned narrow_levels;
    bool pull;
    kh_level_outcome outcome;
    kh_round round;
};

/* `plan` is pinned memory, where it leaves the outcome. */
kinhop_status kh_run_levels(kinhop_context *context, kh_grid_team team, const kh_rows *rows,
                            const kh_levels &job, kh_level_plan *plan);

#endif
