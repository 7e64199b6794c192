/* Weak components by union-find with sampling (Afforest: Sutton, Ben-Nun and Barak, 2018).
 *
 * Two arcs of each vertex already join most of a giant component. Its rows are then skipped: an
 * edge that leaves it is seen from its other end. */
#include "gpu/channels.cuh"
#include "graph/components/components.h"
#include "graph/gpu/edge_list.cuh"
#include "graph/gpu/sets.cuh"
#include "graph/gpu/sweep.cuh"
#include <stdlib.h>

/* First arcs leave about one set for so many vertices as a row has arcs. To join those, a dense
 * graph needs a second arc from only some of its vertices; more would only fight over the roots. */
#define SECOND_ARCS_A_SET (getenv("K_SEC") ? atof(getenv("K_SEC")) : 4)

/* Rows are sorted, so a vertex's first arc leads to its smallest neighbour, which can be its parent
 * without an atomic. If `sampled` has none of its bits, it lists another while the row is at hand.
 */
static __global__ void hook_to_first(kh_rows rows, bool directed, uint32_t sampled,
                                     uint32_t *parents, kh_edge_list<kh_arc> seconds) {
    const int AT_ONCE = 2;
    kh_gatherer<kh_arc> gatherer = {seconds};
    KH_FOR_EACH_IN_WARPS (thread, kh_divide_up(rows.vertex_count, AT_ONCE)) {
        uint64_t vertex = (thread - kh_lane()) * AT_ONCE + kh_lane();
        uint64_t begin[AT_ONCE];
        uint64_t end[AT_ONCE];
        uint32_t first[AT_ONCE];
        uint32_t second[AT_ONCE];
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) {
            begin[i] = __ldg(rows.offsets + kh_min(vertex + i * KH_WARP, rows.vertex_count));
            end[i] = __ldg(rows.offsets + kh_min(vertex + i * KH_WARP + 1, rows.vertex_count));
        }
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) {
            uint32_t self = (uint32_t)vertex + i * KH_WARP;
            bool has_second = begin[i] + 1 < end[i] && (self & sampled) == 0;
            first[i] = begin[i] < end[i] ? __ldcs(rows.targets + begin[i]) : self;
            second[i] = has_second ? __ldcs(rows.targets + begin[i] + 1) : self;
        }
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) {
            uint32_t self = (uint32_t)vertex + i * KH_WARP;
            if (vertex + i * KH_WARP < rows.vertex_count)
                parents[self] = min(first[i], self);
            uint32_t other =
                directed ? (first[i] > self ? first[i] : second[i]) : min(second[i], self);
            gatherer.add({self, other}, other != self);
        }
    }
    gatherer.flush();
}

static __global__ void join_seconds(uint32_t *parents, kh_edge_list<kh_arc> seconds) {
    KH_FOR_EACH (i, seconds.counter.running->sum) {
        kh_arc arc = seconds.edges[i];
        uint32_t one = parents[arc.source];
        uint32_t other = parents[arc.target];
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
    kh_edge_list<kh_arc> seconds;
};

static kinhop_status open_room(kinhop_context *context, uint32_t vertex_count, room *out) {
    return kh_carve_channel(context, &out->counter.total, [&](kh_carver *carver) {
        out->counter.running = kh_carve<kh_running_count>(carver, 2);
        out->giant = kh_carve<uint32_t>(carver, 1);
        out->seconds.edges = kh_carve<kh_arc>(carver, vertex_count);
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
    room own = {};
    KH_TRY(open_room(context, count, &own));
    KH_TRY(kh_gpu_zero(context, own.counter.running, 2));
    own.seconds.counter.running = own.counter.running + 1;
    own.seconds.capacity = count;
    uint32_t sampled =
        (1u << kh_bits_below(kh_min(rows->arc_count / count / SECOND_ARCS_A_SET, 64))) - 1;

    kh_grid each_vertex = kh_grid_for(context, count);
    KH_TRY(kh_launch(context, hook_to_first, each_vertex, *rows, graph->directed, sampled, parents,
                     own.seconds));
    if (!getenv("K_NOFLAT"))
        KH_TRY(kh_flatten_sets(context, parents, count));
    KH_TRY(kh_launch(context, join_seconds, each_vertex, parents, own.seconds));
    KH_TRY(kh_flatten_sets(context, parents, count));

    kh_grid sweep = kh_grid_for_sweep(context, rows);
    KH_TRY(kh_guess_giant(context, parents, rows->targets, rows->arc_count, own.giant));
    KH_TRY(kh_launch(context, join_rest, sweep, *rows, parents, rows_in ? own.giant : NULL));
    if (rows_in && graph->directed)
        KH_TRY(kh_launch(context, join_rest, sweep, *rows_in, parents, own.giant));
    return kh_flatten_and_count_sets(context, parents, count, own.counter, &job->count);
}
