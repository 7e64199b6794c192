/* Weak components by union-find with sampling (Afforest: Sutton, Ben-Nun and Barak, 2018).
 *
 * Two arcs of each vertex already join most of a giant component. Its rows are then skipped: an
 * edge that leaves it is seen from its other end. */
#include "gpu/channels.cuh"
#include "graph/components/components.h"
#include "graph/gpu/sets.cuh"
#include "graph/gpu/sweep.cuh"

/* Rows are sorted, so a vertex's first arc leads to its smallest neighbour, which can be its parent
 * without an atomic. Another is set aside while the row is at hand. */
static __global__ void hook_to_first(kh_rows rows, bool directed, uint32_t *parents,
                                     uint32_t *seconds) {
    KH_FOR_EACH (vertex, rows.vertex_count) {
        uint64_t begin = __ldcs(rows.offsets + vertex);
        uint64_t end = __ldcs(rows.offsets + vertex + 1);
        uint32_t self = (uint32_t)vertex;
        uint32_t first = begin < end ? __ldcs(rows.targets + begin) : self;
        uint32_t second = begin + 1 < end ? __ldcs(rows.targets + begin + 1) : self;
        parents[vertex] = min(first, self);
        seconds[vertex] = directed ? (first > self ? first : second) : min(second, self);
    }
}

static __global__ void join_seconds(uint32_t *parents, const uint32_t *seconds, uint32_t count) {
    KH_FOR_EACH (vertex, count) {
        uint32_t second = __ldcs(seconds + vertex);
        uint32_t one = parents[vertex];
        uint32_t other = parents[second];
        if (one != other)
            kh_unite(parents, one, other);
    }
}

/* `giant` may be NULL. A vertex whose parent is not that is taken, which is always safe. */
static __global__ void join_rest(kh_rows rows, uint32_t *parents, const uint32_t *giant) {
    const int WIDTH = 4;
    uint32_t skipped = giant ? *giant : KINHOP_NONE;
    auto leave = [&](uint32_t vertex, uint32_t *parent) {
        return (*parent = parents[vertex]) != skipped;
    };
    kh_sweep_rows<WIDTH, uint32_t>(rows, leave, [&](const auto &batch) {
        uint32_t others[WIDTH];
#pragma unroll
        for (int i = 0; i < WIDTH; i++)
            others[i] = parents[__ldcs(rows.targets + batch.arc[i])];
#pragma unroll
        for (int i = 0; i < WIDTH; i++)
            if (batch.real[i] && others[i] != batch.note[i])
                kh_unite(parents, batch.note[i], others[i]);
    });
}

struct room {
    kh_counter counter;
    uint32_t *giant;
    uint32_t *seconds;
};

static kinhop_status open_room(kinhop_context *context, uint32_t vertex_count, room *out) {
    return kh_carve_channel(context, &out->counter.total, [&](kh_carver *carver) {
        out->counter.running = kh_carve<kh_running_count>(carver, 1);
        out->giant = kh_carve<uint32_t>(carver, 1);
        out->seconds = kh_carve<uint32_t>(carver, vertex_count);
    });
}

kinhop_status kh_weak_components_gpu(kinhop_context *context, kh_components *job) {
    const kinhop_graph *graph = job->graph;
    const kh_rows *rows = &job->rows;
    const kh_rows *rows_in = NULL;
    if (kh_graph_has_rows_in(context, graph, KINHOP_GPU))
        KH_TRY(kh_graph_rows_in(context, graph, KINHOP_GPU, &rows_in));
    uint32_t count = rows->vertex_count;
    uint32_t *parents = job->labels;
    room own;
    KH_TRY(open_room(context, count, &own));
    KH_TRY(kh_gpu_zero(context, own.counter.running, 1));

    kh_grid each_vertex = kh_grid_for(context, count);
    KH_TRY(kh_launch(context, hook_to_first, each_vertex, *rows, graph->directed, parents,
                     own.seconds));
    KH_TRY(kh_flatten_sets(context, parents, count));
    KH_TRY(kh_launch(context, join_seconds, each_vertex, parents, own.seconds, count));
    KH_TRY(kh_flatten_sets(context, parents, count));

    kh_grid sweep = kh_grid_for_sweep(context, rows);
    KH_TRY(kh_guess_giant(context, parents, rows->targets, rows->arc_count, own.giant));
    KH_TRY(kh_launch(context, join_rest, sweep, *rows, parents, rows_in ? own.giant : NULL));
    if (rows_in && graph->directed)
        KH_TRY(kh_launch(context, join_rest, sweep, *rows_in, parents, own.giant));
    return kh_flatten_and_count_sets(context, parents, count, own.counter, &job->count);
}
