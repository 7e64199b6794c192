/* A spanning forest in stages (as in Osipov, Sanders and Singler's Filter-Kruskal, 2009).
 *
 * A stage lists the best of the edges that join different trees, about one for each vertex, and
 * grows the trees by those. Most heavy edges then lie within a giant tree, and are never listed; in
 * an undirected graph its rows are not even read. A sparse graph takes one stage. */
#include "gpu/channels.cuh"
#include "gpu/sort.cuh"
#include "graph/forest/gpu/boruvka.cuh"
#include "graph/gpu/frontier.cuh"
#include "graph/gpu/sets.cuh"
#include "graph/gpu/sweep.cuh"

#include <algorithm>

enum {
    LISTED_A_VERTEX = 3, /* room in the list; a stage that cannot list all aims at one */
    MOST_FILLS = 32,     /* a dense graph gets more room, which bounds the stages */
    SAMPLES = 1024       /* a stage's share of them is then at least 10 */
};

template <typename Edge>
struct mailbox {
    uint64_t count;
    bool unfinished;
    Edge samples[SAMPLES];
};

template <typename Edge>
struct room {
    mailbox<Edge> *mail;
    kh_trees trees;
    kh_edge_list<Edge> list;
    uint32_t *giant;
    Edge *spare; /* the list's own memory, for the last sort */
    char *sort_work;
    size_t sort_bytes;
};

template <typename Edge>
KH_SHARED Edge no_edge() {
    Edge edge;
    memset(&edge, 0xff, sizeof edge);
    return edge;
}

/* ---- Listing ---- */

/* A thread an arc, from evenly spread places. One within a tree is written as no edge. */
template <typename Edge>
static __global__ void sample_edges(kh_rows rows, kh_trees trees, uint32_t stage, Edge *samples) {
    KH_FOR_EACH (i, SAMPLES) {
        uint64_t jitter = (uint32_t)((i + stage * SAMPLES + 1) * 0x9e3779b9u) >> 16;
        uint64_t arc = ((i << 16 | jitter) * rows.arc_count >> 16) / SAMPLES;
        uint32_t source = (uint32_t)kh_last_at_most(rows.offsets, rows.vertex_count, arc);
        uint32_t target = rows.targets[arc];
        uint64_t rank =
            kh_rank_of(&trees.order, kh_ordinal_at(rows.weights, rows.weight_type, arc));
        samples[i] = trees.parents[source] == trees.parents[target]
                         ? no_edge<Edge>()
                         : Edge::of(trees.order, rank, kh_pack_ends(&trees.order, source, target));
    }
}

/* The last edge for a stage to list, which is no edge if all should fit. */
template <typename Edge>
static kinhop_status choose_last(kinhop_context *context, const kh_forest *job, uint32_t stage,
                                 const room<Edge> *own, Edge *last) {
    uint64_t edge_count = job->graph->edge_count;
    *last = no_edge<Edge>();
    if (edge_count <= own->list.capacity)
        return KINHOP_OK;
    Edge *samples = own->mail->samples;
    KH_TRY(kh_launch(context, sample_edges<Edge>, {SAMPLES / KH_WARP, KH_WARP, 0}, job->rows,
                     own->trees, stage, samples));
    KH_TRY(kh_gpu_wait(context));
    uint64_t fitting = SAMPLES * own->list.capacity / edge_count;
    Edge *end = std::partition(samples, samples + SAMPLES, [&](Edge edge) { return edge < *last; });
    if ((uint64_t)(end - samples) > fitting * 3 / 4) {
        uint64_t aim = fitting / LISTED_A_VERTEX;
        std::nth_element(samples, samples + aim, end);
        *last = samples[aim];
    }
    return KINHOP_OK;
}

/* An undirected edge is listed from its smaller end, or from the one outside the giant. */
template <typename Edge, kinhop_type TYPE>
static __device__ void list_arcs(const kh_edge_list<Edge> &list, const kh_rows &rows,
                                 const kh_trees &trees, Edge last, const uint32_t *giant,
                                 bool directed) {
    const int WIDTH = 4;
    struct start {
        uint32_t vertex;
        uint32_t root;
    };
    uint32_t skipped = giant ? *giant : KINHOP_NONE;
    auto leave = [&](uint32_t vertex, start *note) {
        *note = {vertex, trees.parents[vertex]};
        return note->root != skipped;
    };
    kh_gatherer<Edge> gatherer = {list};
    kh_sweep_rows<WIDTH, start>(rows, leave, [&](const auto &batch) {
        uint32_t ends[WIDTH];
        Edge edges[WIDTH];
        uint32_t roots[WIDTH];
#pragma unroll
        for (int i = 0; i < WIDTH; i++) {
            ends[i] = __ldcs(rows.targets + batch.arc[i]);
            edges[i] =
                Edge::of(trees.order,
                         kh_rank_of(&trees.order, kh_ordinal_at(rows.weights, TYPE, batch.arc[i])),
                         kh_pack_ends(&trees.order, batch.note[i].vertex, ends[i]));
        }
#pragma unroll
        for (int i = 0; i < WIDTH; i++) {
            bool may_list = batch.real[i] & !(last < edges[i]) &
                            (directed | (giant != NULL) | (batch.note[i].vertex < ends[i]));
            roots[i] = may_list ? trees.parents[ends[i]] : batch.note[i].root;
        }
#pragma unroll
        for (int i = 0; i < WIDTH; i++)
            gatherer.add(edges[i],
                         (roots[i] != batch.note[i].root) &
                             (directed | (batch.note[i].vertex < ends[i]) | (roots[i] == skipped)));
    });
    gatherer.finish();
}

/* The type is settled outside the loop, where a branch would part the reads. */
template <typename Edge>
static __global__ void list_edges(kh_edge_list<Edge> list, kh_rows rows, kh_trees trees, Edge last,
                                  const uint32_t *giant, bool directed) {
    switch (rows.weight_type) {
    case KINHOP_INT32:
        return list_arcs<Edge, KINHOP_INT32>(list, rows, trees, last, giant, directed);
    case KINHOP_INT64:
        return list_arcs<Edge, KINHOP_INT64>(list, rows, trees, last, giant, directed);
    case KINHOP_FLOAT32:
        return list_arcs<Edge, KINHOP_FLOAT32>(list, rows, trees, last, giant, directed);
    case KINHOP_FLOAT64:
        return list_arcs<Edge, KINHOP_FLOAT64>(list, rows, trees, last, giant, directed);
    default:
        return list_arcs<Edge, KINHOP_NO_TYPE>(list, rows, trees, last, giant, directed);
    }
}

/* ---- The result ---- */

/* The roots have no edge, which sorts last. */
static __global__ void write_edges(kh_forest job, const uint64_t *ends, const uint64_t *ranks,
                                   kh_counter counter) {
    unsigned written = 0;
    KH_FOR_EACH (i, job.rows.vertex_count - 1) {
        uint64_t edge = ends[i];
        if (edge == KH_NO_EDGE)
            break;
        if (job.sources)
            job.sources[i] = kh_smaller_end(&job.order, edge);
        if (job.targets)
            job.targets[i] = kh_greater_end(&job.order, edge);
        if (job.weights)
            kh_write_weight(&job.order, ranks ? ranks[i] : kh_rank_of_edge(&job.order, edge),
                            job.weights, i);
        written++;
    }
    kh_publish_count(counter, written);
}

/* Wide edges are sorted by their ends, and then by their ranks. */
template <typename Edge>
static kh_sorter sorter_for(const room<Edge> *own) {
    const kh_trees *trees = &own->trees;
    uint64_t *spare = (uint64_t *)own->spare;
    return {trees->ends,
            Edge::IS_WIDE ? trees->keys : NULL,
            spare,
            Edge::IS_WIDE ? spare + trees->vertex_count : NULL,
            0,
            2 * trees->order.end_bits + (Edge::IS_WIDE ? 0 : trees->order.rank_bits),
            own->sort_work,
            own->sort_bytes};
}

template <typename Edge>
static kinhop_status write_forest(kinhop_context *context, kh_forest *job, const room<Edge> *own) {
    uint32_t count = own->trees.vertex_count;
    kh_sorter sorter = sorter_for(own);
    KH_TRY(kh_run_sorter(context, &sorter, count));
    const uint64_t *ends = sorter.keys;
    const uint64_t *ranks = NULL;
    if (Edge::IS_WIDE) {
        std::swap(sorter.keys, sorter.values);
        std::swap(sorter.spare_keys, sorter.spare_values);
        sorter.end_bit = job->order.rank_bits;
        KH_TRY(kh_run_sorter(context, &sorter, count));
        ends = sorter.values;
        ranks = sorter.keys;
    }
    uint64_t written = 0;
    KH_TRY(kh_launch(context, write_edges, kh_grid_for(context, count), *job, ends, ranks,
                     own->list.counter));
    KH_TRY(kh_await_count(context, own->list.counter, &written));
    job->edge_count = (uint32_t)written;
    return KINHOP_OK;
}

/* ---- Stages ---- */

template <typename Edge>
static kinhop_status open_room(kinhop_context *context, const kh_forest *job, room<Edge> *own) {
    uint64_t count = job->rows.vertex_count;
    uint64_t edge_count = job->graph->edge_count;
    uint64_t words = kh_bitmap_words(job->rows.vertex_count);
    kh_trees *trees = &own->trees;
    kh_edge_list<Edge> *list = &own->list;
    *own = {};
    trees->order = job->order;
    trees->vertex_count = job->rows.vertex_count;
    list->capacity =
        kh_max(count, kh_min(edge_count, kh_max(LISTED_A_VERTEX * count, edge_count / MOST_FILLS)));
    KH_TRY(kh_sorter_work_bytes(context, count, Edge::IS_WIDE, &own->sort_bytes));
    KH_TRY(kh_carve_channel(context, &own->mail, [&](kh_carver *carver) {
        list->counter.running = kh_carve<kh_running_count>(carver, 1);
        list->kept = kh_carve<uint32_t>(carver, kh_most_segments(context));
        list->edges = own->spare = kh_carve<Edge>(carver, list->capacity);
        trees->parents = kh_carve<uint32_t>(carver, count);
        trees->ends = kh_carve<uint64_t>(carver, count);
        trees->keys = Edge::IS_WIDE ? kh_carve<uint64_t>(carver, count) : trees->ends;
        trees->growing = kh_carve<uint32_t>(carver, words);
        trees->still_growing = kh_carve<uint32_t>(carver, words);
        own->giant = kh_carve<uint32_t>(carver, 1);
        own->sort_work = kh_carve<char>(carver, own->sort_bytes);
    }));
    trees->unfinished = &own->mail->unfinished;
    list->counter.total = &own->mail->count;
    KH_TRY(kh_gpu_zero(context, list->counter.running, 1));
    KH_TRY(kh_gpu_fill(context, trees->ends, 0xff, count * sizeof(uint64_t)));
    if (Edge::IS_WIDE)
        KH_TRY(kh_gpu_fill(context, trees->keys, 0xff, count * sizeof(uint64_t)));
    KH_TRY(kh_gpu_zero(context, trees->growing, words));
    return kh_separate_sets(context, trees->parents, trees->vertex_count);
}

template <typename Edge>
static kinhop_status span(kinhop_context *context, kh_pool *scratch, kh_forest *job) {
    const kh_rows *rows = &job->rows;
    bool directed = job->graph->directed;
    room<Edge> own;
    KH_TRY(open_room(context, job, &own));
    const kh_trees &trees = own.trees;
    Edge last = {};
    for (uint32_t stage = 0; last < no_edge<Edge>(); stage++) {
        const uint32_t *giant = stage > 0 && !directed ? own.giant : NULL;
        KH_TRY(kh_flatten_sets(context, trees.parents, trees.vertex_count, trees.growing));
        KH_TRY(kh_gpu_zero(context, trees.still_growing, kh_bitmap_words(trees.vertex_count)));
        if (giant)
            KH_TRY(
                kh_guess_giant(context, trees.parents, rows->targets, rows->arc_count, own.giant));
        KH_TRY(choose_last(context, job, stage, &own, &last));
        KH_TRY(kh_gather_list(context, scratch, &own.list, [&] {
            return kh_launch(context, list_edges<Edge>, kh_grid_for_sweep(context, rows), own.list,
                             *rows, trees, last, giant, directed);
        }));
        KH_TRY(kh_grow_trees(context, &own.list, trees));
    }
    return write_forest(context, job, &own);
}

kinhop_status kh_span_forest_gpu(kinhop_context *context, kh_pool *scratch, kh_forest *job) {
    return kh_edges_fit_a_word(&job->order) ? span<kh_packed_edge>(context, scratch, job)
                                            : span<kh_wide_edge>(context, scratch, job);
}
