/* The second stage of strong components, in rounds over the arcs that may still lie on a cycle.
 *
 * A round trims arcs that cannot, gives pivots random priorities, and finds each vertex's
 * *signature*: the first pivot that reaches it, and the first that it reaches. A vertex with the
 * same pivot on both sides is in that pivot's component. An arc between different signatures is on
 * no cycle, and goes, which splits every part at once.
 *
 * Forward-backward (Fleischer, Hendrickson and Pinar, 2000) has one pivot in each weak component
 * of what is left. Otherwise every vertex is a pivot (Alabandi, Sands, Biros and Burtscher, 2023),
 * and a part falls into many pieces instead of three. */
#include "gpu/marks.cuh"
#include "graph/components/gpu/strong.cuh"
#include "graph/gpu/sets.cuh"

using arc_list = kh_edge_list<kh_arc>;
using arc_batch = kh_edge_batch<kh_arc>;

/* A pass that trims less than this part of the arcs is the last before a search. */
#define TRIM_WORTH_REPEATING 16
/* The first step spreads this part of the priorities. On a road graph, any from 1 to 1000 will do.
 */
#define FIRST_SHARE_SPREAD 64

/* ---- Trimming ---- */

static __device__ void mark(uint32_t *bits, uint32_t vertex) {
    if (!kh_has_bit(bits, vertex))
        kh_set_bit(bits, vertex);
}

static __global__ void mark_ends(arc_list list, uint32_t *sources, uint32_t *targets) {
    kh_visit_edges(list, [&](const arc_batch &batch) {
#pragma unroll
        for (int i = 0; i < KH_EDGES_AT_ONCE; i++) {
            if (batch.real[i]) {
                mark(sources, batch.edge[i].source);
                mark(targets, batch.edge[i].target);
            }
        }
    });
}

static __global__ void drop_dead_ends(arc_list list, const uint32_t *sources,
                                      const uint32_t *targets) {
    kh_thin_edges(list, [&](arc_batch &batch) {
#pragma unroll
        for (int i = 0; i < KH_EDGES_AT_ONCE; i++)
            batch.real[i] &= kh_has_bit(targets, batch.edge[i].source) &
                             kh_has_bit(sources, batch.edge[i].target);
    });
}

static kinhop_status trim(kinhop_context *context, kh_remainder *rest, uint32_t vertex_count,
                          uint64_t *arc_count) {
    uint64_t words = kh_bitmap_words(vertex_count);
    uint32_t *sources = rest->bitmaps;
    uint32_t *targets = rest->bitmaps + words;
    for (uint64_t before = UINT64_MAX;
         *arc_count > 0 && before - *arc_count > before / TRIM_WORTH_REPEATING;) {
        before = *arc_count;
        KH_TRY(kh_gpu_zero(context, rest->bitmaps, 2 * words));
        KH_TRY(kh_launch(context, mark_ends, rest->list.grid, rest->list, sources, targets));
        KH_TRY(kh_launch_thinning(context, &rest->list, drop_dead_ends, sources, targets));
        KH_TRY(kh_await_count(context, rest->list.counter, arc_count));
    }
    return KINHOP_OK;
}

/* ---- Priorities ---- */

enum {
    PRIORITY_BITS = 30,
    PRIORITY_MASK = (1 << PRIORITY_BITS) - 1
};

static constexpr uint32_t inverse_of(uint32_t odd) {
    uint32_t inverse = odd;
    for (int doubling = 0; doubling < 4; doubling++)
        inverse *= 2 - odd * inverse;
    return inverse;
}

/* A shuffle of the vertices, anew in each round, that can be undone. */
struct priorities {
    static constexpr uint32_t FACTOR = 0x9e3779b1;
    static constexpr uint32_t INVERSE = inverse_of(FACTOR);
    uint32_t salt;

    static __device__ uint32_t fold(uint32_t bits) {
        bits &= PRIORITY_MASK;
        return bits ^ bits >> PRIORITY_BITS / 2;
    }
    __device__ int32_t of(uint32_t vertex) const {
        return (int32_t)fold(fold((vertex + salt) * FACTOR) * FACTOR);
    }
    __device__ uint32_t holder_of(int32_t priority) const {
        return (fold(fold(priority) * INVERSE) * INVERSE - salt) & PRIORITY_MASK;
    }
};

/* Arcs pass a priority on as it is, so the search spreads the first ones first. */
struct signature_rule : kh_narrow_lengths {
    __device__ Length leave(uint32_t, Length priority) const {
        return priority;
    }
    template <typename Team>
    __device__ bool fetch(uint64_t) const {
        return true;
    }
    __device__ Length offer(Length priority, bool, uint32_t) const {
        return priority;
    }
};

/* ---- The graph of the remainder ---- */

/* Its vertices are numbered anew. Each stands twice, with its arcs out and then, `count` later,
 * with its arcs turned around, so that one search goes both ways. */
struct mirrored {
    uint32_t count;
    uint32_t *originals;
    unsigned long long *offsets;
    uint32_t *targets;
    int32_t *signatures;
    kh_frontier frontier;
    uint32_t *relaxed;
};

static __global__ void mark_present(kh_marks marks, const uint32_t *present, uint32_t count) {
    KH_FOR_EACH_IN_WARPS (vertex, count) {
        kh_mark(marks, vertex, kh_has_bit(present, (uint32_t)vertex));
    }
}

/* Threads that race for one original all write the same. */
static __global__ void renumber(arc_list list, kh_marks marks, uint32_t *originals) {
    auto number = [&](uint32_t *vertex) {
        uint32_t original = *vertex;
        *vertex = (uint32_t)kh_marks_before(marks, original);
        originals[*vertex] = original;
    };
    kh_thin_edges(list, [&](arc_batch &batch) {
#pragma unroll
        for (int i = 0; i < KH_EDGES_AT_ONCE; i++) {
            number(&batch.edge[i].source);
            number(&batch.edge[i].target);
        }
    });
}

static kh_rows rows_of(const mirrored *graph, uint64_t arc_count) {
    return {2 * graph->count, 2 * arc_count, (const uint64_t *)graph->offsets,
            graph->targets,   NULL,          KINHOP_NO_TYPE};
}

static void carve_mirrored(kh_carver *carver, uint64_t arc_count, mirrored *graph) {
    graph->originals = kh_carve<uint32_t>(carver, graph->count);
    graph->offsets = kh_carve<unsigned long long>(carver, 2 * graph->count + 1);
    graph->targets = kh_carve<uint32_t>(carver, 2 * arc_count);
    graph->signatures = kh_carve<int32_t>(carver, 2 * graph->count);
    kh_rows rows = rows_of(graph, arc_count);
    graph->frontier = kh_frontier_for(&rows);
    graph->frontier.cut = kh_carve<unsigned long long>(carver, 1);
    graph->frontier.pieces = kh_carve<kh_piece>(carver, kh_most_pieces(&rows));
    graph->frontier.waiting = kh_carve<uint32_t>(carver, kh_bitmap_words(rows.vertex_count));
    graph->relaxed = kh_carve<uint32_t>(carver, kh_bitmap_words(rows.vertex_count));
}

static kinhop_status make_mirrored(kinhop_context *context, kh_pool *scratch, kh_remainder *rest,
                                   uint32_t vertex_count, uint64_t arc_count, mirrored *graph) {
    kh_marks marks;
    uint32_t *present = rest->bitmaps;
    KH_TRY(kh_make_marks(context, scratch, vertex_count, &marks));
    KH_TRY(kh_gpu_zero(context, present, kh_bitmap_words(vertex_count)));
    KH_TRY(kh_launch(context, mark_ends, rest->list.grid, rest->list, present, present));
    KH_TRY(kh_launch(context, mark_present, kh_grid_for(context, vertex_count), marks, present,
                     vertex_count));
    KH_TRY(kh_count_marks(context, scratch, &marks));
    if (marks.total > PRIORITY_MASK)
        return KH_FAIL(context, KINHOP_TOO_LARGE,
                       "Over 2^%d vertices lie on cycles outside the largest component, which is "
                       "too many for the GPU: use --device cpu.",
                       PRIORITY_BITS);
    graph->count = (uint32_t)marks.total;
    KH_TRY(kh_carve_block(context, scratch,
                          [&](kh_carver *carver) { carve_mirrored(carver, arc_count, graph); }));
    KH_TRY(kh_gpu_zero(context, graph->frontier.cut, 1));
    return kh_launch_thinning(context, &rest->list, renumber, marks, graph->originals);
}

/* Both passes add one to the offset after each arc's row. Between them a scan turns the counts into
 * where the rows begin, so the second leaves where they end. */
static __global__ void place_arcs(arc_list list, mirrored graph, bool write) {
    kh_visit_edges(list, [&](const arc_batch &batch) {
#pragma unroll
        for (int i = 0; i < KH_EDGES_AT_ONCE; i++) {
            kh_arc arc = batch.edge[i];
            if (!batch.real[i])
                continue;
            uint64_t out = atomicAdd(&graph.offsets[arc.source + 1], 1ull);
            uint64_t in = atomicAdd(&graph.offsets[graph.count + arc.target + 1], 1ull);
            if (write) {
                graph.targets[out] = arc.target;
                graph.targets[in] = graph.count + arc.source;
            }
        }
    });
}

static kinhop_status fill_rows(kinhop_context *context, kh_pool *scratch, const arc_list &list,
                               const mirrored &graph) {
    uint64_t offset_count = 2 * (uint64_t)graph.count + 1;
    KH_TRY(kh_gpu_zero(context, graph.offsets, offset_count));
    KH_TRY(kh_launch(context, place_arcs, list.grid, list, graph, false));
    KH_TRY(kh_gpu_scan(context, scratch, (uint64_t *)graph.offsets, offset_count));
    return kh_launch(context, place_arcs, list.grid, list, graph, true);
}

/* ---- One pivot a part ---- */

struct parts {
    uint32_t *roots; /* or NULL, and every vertex is a pivot */
    int32_t *firsts; /* of the priorities in each root's part */
};

static __global__ void join_parts(arc_list list, uint32_t *roots) {
    kh_visit_edges(list, [&](const arc_batch &batch) {
        for (int i = 0; i < KH_EDGES_AT_ONCE; i++)
            if (batch.real[i])
                kh_unite(roots, batch.edge[i].source, batch.edge[i].target);
    });
}

static __global__ void find_firsts(parts split, priorities order, uint32_t count) {
    KH_FOR_EACH (vertex, count) {
        int32_t *first = &split.firsts[split.roots[vertex]];
        if (order.of((uint32_t)vertex) < *(volatile int32_t *)first)
            kh_atomic_min(first, order.of((uint32_t)vertex));
    }
}

/* They lie in the frontier's pieces, which are not needed until the pivots are set. */
static kinhop_status find_parts(kinhop_context *context, const arc_list &list,
                                const mirrored &graph, priorities order, parts *split) {
    split->roots = (uint32_t *)graph.frontier.pieces;
    split->firsts = (int32_t *)split->roots + graph.count;
    KH_TRY(kh_separate_sets(context, split->roots, graph.count));
    KH_TRY(kh_launch(context, join_parts, list.grid, list, split->roots));
    KH_TRY(kh_flatten_sets(context, split->roots, graph.count));
    KH_TRY(kh_gpu_fill(context, split->firsts, 0x7f, graph.count * sizeof *split->firsts));
    return kh_launch(context, find_firsts, kh_grid_for(context, graph.count), *split, order,
                     graph.count);
}

/* ---- Rounds ---- */

static __global__ void set_pivots(mirrored graph, parts split, priorities order) {
    KH_FOR_EACH (node, (uint64_t)graph.frontier.chunks * KH_CHUNK_VERTICES) {
        bool waits = false;
        if (node < 2 * graph.count) {
            uint32_t vertex = (uint32_t)(node < graph.count ? node : node - graph.count);
            int32_t priority = order.of(vertex);
            bool is_pivot = !split.roots || split.firsts[split.roots[vertex]] == priority;
            graph.signatures[node] = is_pivot ? priority : signature_rule::UNREACHED;
            waits = is_pivot && graph.offsets[node] < graph.offsets[node + 1];
        }
        unsigned waiting = __ballot_sync(KH_ALL_LANES, waits);
        if (kh_lane() == 0) {
            graph.frontier.waiting[node / KH_WARP] = waiting;
            graph.relaxed[node / KH_WARP] = 0;
        }
    }
}

static __device__ bool is_settled(int32_t forward, int32_t backward) {
    return forward == backward && forward != signature_rule::UNREACHED;
}

static __global__ void join_to_pivots(mirrored graph, priorities order, uint32_t *labels) {
    KH_FOR_EACH (vertex, graph.count) {
        int32_t forward = graph.signatures[vertex];
        uint32_t pivot = order.holder_of(forward);
        if (is_settled(forward, graph.signatures[graph.count + vertex]) && pivot != vertex)
            kh_unite(labels, graph.originals[vertex], graph.originals[pivot]);
    }
}

static __global__ void drop_decided(arc_list list, mirrored graph) {
    const int32_t *forward = graph.signatures;
    const int32_t *backward = graph.signatures + graph.count;
    kh_thin_edges(list, [&](arc_batch &batch) {
#pragma unroll
        for (int i = 0; i < KH_EDGES_AT_ONCE; i++) {
            kh_arc arc = batch.edge[i];
            batch.real[i] &= (forward[arc.source] == forward[arc.target]) &
                             (backward[arc.source] == backward[arc.target]) &
                             !is_settled(forward[arc.source], backward[arc.source]);
        }
    });
}

static kinhop_status find_signatures(kinhop_context *context, kh_remainder *rest,
                                     const mirrored &graph, bool all_are_pivots,
                                     uint64_t arc_count) {
    kh_relaxation<signature_rule> search = {
        {}, graph.frontier, graph.signatures, graph.relaxed, 2 * (float)arc_count, KINHOP_NONE};
    kh_course *course = rest->course;
    *course = {};
    course->bound = PRIORITY_MASK;
    course->least_step = 1;
    course->step = all_are_pivots ? PRIORITY_MASK / FIRST_SHARE_SPREAD : INFINITY;
    while (!course->finished)
        KH_TRY(kh_relax_awhile(context, rest->team, search, UINT32_MAX, course));
    return KINHOP_OK;
}

kinhop_status kh_split_remainder(kinhop_context *context, kh_pool *scratch, kh_components *job,
                                 kh_remainder *rest) {
    arc_list &list = rest->list;
    uint64_t arc_count = list.count;
    KH_TRY(trim(context, rest, job->rows.vertex_count, &arc_count));
    if (arc_count == 0)
        return KINHOP_OK;
    mirrored graph = {};
    KH_TRY(make_mirrored(context, scratch, rest, job->rows.vertex_count, arc_count, &graph));

    for (priorities order = {0}; arc_count > 0; order.salt += priorities::FACTOR) {
        KH_TRY(kh_progress(context, list.count - arc_count, list.count));
        parts split = {};
        if (job->method == KINHOP_COMPONENTS_FB)
            KH_TRY(find_parts(context, list, graph, order, &split));
        KH_TRY(fill_rows(context, scratch, list, graph));
        KH_TRY(kh_launch(context, set_pivots,
                         kh_grid_for(context, (uint64_t)graph.frontier.chunks * KH_CHUNK_VERTICES),
                         graph, split, order));
        KH_TRY(find_signatures(context, rest, graph, !split.roots, arc_count));
        KH_TRY(kh_launch(context, join_to_pivots, kh_grid_for(context, graph.count), graph, order,
                         job->labels));
        KH_TRY(kh_launch_thinning(context, &list, drop_decided, graph));
        KH_TRY(kh_await_count(context, list.counter, &arc_count));
        KH_TRY(trim(context, rest, graph.count, &arc_count));
    }
    return KINHOP_OK;
}
