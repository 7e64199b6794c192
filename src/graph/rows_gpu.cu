/* Sorts edges into rows on the GPU: each arc becomes one key, source above target, and a radix sort
 * over just the bits in use puts them in order. */
#include "graph/rows.h"

#include "gpu/sort.cuh"
#include "gpu/warp.cuh"

struct arc_keys {
    uint64_t *keys;
    uint64_t *weights; /* the bits of an int64 or float64, or NULL */
    uint64_t count;
    int target_bits;
};

/* A thread an edge. An undirected edge's two arcs lie side by side, so a stable sort gives its
 * repeats the same order in both rows. A loop's second arc goes to a row past the last. */
static __global__ void pack_arcs(kh_edge_run edges, bool directed, uint64_t vertex_count,
                                 arc_keys arcs) {
    const uint64_t *weights = (const uint64_t *)edges.weights;
    KH_FOR_EACH (edge, edges.count) {
        uint64_t source = edges.sources[edge];
        uint64_t target = edges.targets[edge];
        uint64_t arc = directed ? edge : 2 * edge;
        arcs.keys[arc] = source << arcs.target_bits | target;
        if (weights)
            arcs.weights[arc] = weights[edge];
        if (directed)
            continue;
        arcs.keys[arc + 1] =
            (source == target ? vertex_count : target) << arcs.target_bits | source;
        if (weights)
            arcs.weights[arc + 1] = weights[edge];
    }
}

/* Threads that race here all write the same value. */
static __global__ void find_disorder(arc_keys arcs, bool *disordered) {
    bool found = false;
    KH_FOR_EACH (arc, arcs.count) {
        found |= arc > 0 && arcs.keys[arc] < arcs.keys[arc - 1];
    }
    if (found)
        *disordered = true;
}

static __global__ void find_rows(arc_keys arcs, uint64_t vertex_count, uint64_t *offsets) {
    KH_FOR_EACH (row, vertex_count + 1) {
        offsets[row] = kh_first_at_least(arcs.keys, arcs.count, row << arcs.target_bits);
    }
}

static __global__ void unpack_targets(arc_keys arcs, uint64_t count, uint32_t *targets) {
    KH_FOR_EACH (arc, count) {
        targets[arc] = (uint32_t)(arcs.keys[arc] & ((1ull << arcs.target_bits) - 1));
    }
}

static void free_run(kh_pool *scratch, const kh_edge_run *run) {
    kh_free(scratch, run->sources);
    kh_free(scratch, run->targets);
    kh_free(scratch, run->weights);
}

/* Joins runs from the host into one on the GPU. */
static kinhop_status upload_runs(kinhop_context *context, kh_pool *scratch, const kh_edges *edges,
                                 kh_edge_run *joined) {
    uint64_t count = kh_edges_count(edges);
    uint32_t *sources = NULL;
    uint32_t *targets = NULL;
    uint64_t *weights = NULL;
    KH_TRY(kh_gpu_new(context, scratch, count, &sources));
    KH_TRY(kh_gpu_new(context, scratch, count, &targets));
    if (edges->weight_type != KINHOP_NO_TYPE)
        KH_TRY(kh_gpu_new(context, scratch, count, &weights));
    kh_transfer *transfers = KH_NEW(context, scratch, kh_transfer, 3 * edges->run_count);
    if (!transfers)
        return KINHOP_NO_MEMORY;

    size_t listed = 0;
    uint64_t first = 0;
    for (const kh_edge_run *run = edges->runs; run < edges->runs + edges->run_count; run++) {
        transfers[listed++] = {sources + first, run->sources, run->count * sizeof *sources};
        transfers[listed++] = {targets + first, run->targets, run->count * sizeof *targets};
        if (weights)
            transfers[listed++] = {weights + first, run->weights, run->count * sizeof *weights};
        first += run->count;
    }
    KH_TRY(kh_gpu_transfer(context, transfers, listed, KINHOP_GPU));
    for (size_t run = 0; run < edges->run_count; run++)
        free_run(scratch, &edges->runs[run]);
    *joined = {sources, targets, weights, count};
    return KINHOP_OK;
}

static kinhop_status make_keys(kinhop_context *context, kh_pool *scratch, const kh_edges *edges,
                               arc_keys *arcs) {
    kh_edge_run run = {};
    if (edges->location == KINHOP_HOST)
        KH_TRY(upload_runs(context, scratch, edges, &run));
    else
        run = edges->runs[0];
    arcs->count = edges->directed ? run.count : 2 * run.count;
    arcs->target_bits = kh_bits_below(edges->vertex_count);
    KH_TRY(kh_gpu_new(context, scratch, arcs->count, &arcs->keys));
    if (edges->weight_type != KINHOP_NO_TYPE)
        KH_TRY(kh_gpu_new(context, scratch, arcs->count, &arcs->weights));
    KH_TRY(kh_launch(context, pack_arcs, kh_grid_for(context, run.count), run, edges->directed,
                     edges->vertex_count, *arcs));
    free_run(scratch, &run);
    return KINHOP_OK;
}

/* Many files are in order already. */
static kinhop_status sort_keys(kinhop_context *context, kh_pool *scratch, uint64_t row_count,
                               arc_keys *arcs) {
    bool disordered = false;
    bool *flag = NULL;
    KH_TRY(kh_gpu_new_zeroed(context, scratch, 1, &flag));
    KH_TRY(kh_launch(context, find_disorder, kh_grid_for(context, arcs->count), *arcs, flag));
    KH_TRY(kh_download(context, &disordered, flag));
    if (!disordered)
        return KINHOP_OK;
    return kh_gpu_sort(context, scratch, &arcs->keys, &arcs->weights, arcs->count, 0,
                       arcs->target_bits + kh_bits_below(row_count));
}

kinhop_status kh_sort_rows_gpu(kinhop_context *context, kh_pool *scratch, const kh_edges *edges,
                               kh_pool *home, kh_rows *rows) {
    uint64_t vertex_count = edges->vertex_count;
    arc_keys arcs = {};
    KH_TRY(make_keys(context, scratch, edges, &arcs));
    KH_TRY(sort_keys(context, scratch, vertex_count + !edges->directed, &arcs));

    uint64_t *offsets = NULL;
    uint32_t *targets = NULL;
    uint64_t arc_count = 0;
    KH_TRY(kh_gpu_new(context, home, vertex_count + 1, &offsets));
    KH_TRY(kh_launch(context, find_rows, kh_grid_for(context, vertex_count + 1), arcs, vertex_count,
                     offsets));
    KH_TRY(kh_download(context, &arc_count, offsets + vertex_count));
    KH_TRY(kh_gpu_new(context, home, arc_count, &targets));
    KH_TRY(kh_launch(context, unpack_targets, kh_grid_for(context, arc_count), arcs, arc_count,
                     targets));
    kh_free(scratch, arcs.keys);
    kh_move(scratch, home, arcs.weights);
    *rows = {edges->vertex_count, arc_count, offsets, targets, arcs.weights, edges->weight_type};
    return KINHOP_OK;
}

enum {
    ARCS_A_LANE = 16 /* enough to spread the cost of two searches through all the offsets */
};

/* A warp a stretch of arcs, whose rows its lanes look for between the first's and the last's. */
static __global__ void expand_offsets(const uint64_t *offsets, uint64_t vertex_count,
                                      uint64_t arc_count, uint32_t *sources) {
    KH_FOR_EACH_IN_WARPS (thread, kh_divide_up(arc_count, ARCS_A_LANE)) {
        uint64_t begin = (thread - kh_lane()) * ARCS_A_LANE;
        uint64_t end = kh_min(begin + KH_WARP * ARCS_A_LANE, arc_count);
        uint64_t bound = kh_last_at_most(offsets, vertex_count, kh_lane() == 0 ? begin : end - 1);
        uint64_t first = __shfl_sync(KH_ALL_LANES, bound, 0);
        uint64_t row_count = __shfl_sync(KH_ALL_LANES, bound, 1) - first + 1;
        for (uint64_t arc = begin + kh_lane(); arc < end; arc += KH_WARP)
            sources[arc] = (uint32_t)(first + kh_last_at_most(offsets + first, row_count, arc));
    }
}

kinhop_status kh_expand_offsets_gpu(kinhop_context *context, const uint64_t *offsets,
                                    uint32_t vertex_count, uint64_t arc_count, uint32_t *sources) {
    return kh_launch(context, expand_offsets,
                     kh_grid_for(context, kh_divide_up(arc_count, ARCS_A_LANE)), offsets,
                     vertex_count, arc_count, sources);
}
