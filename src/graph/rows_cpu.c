/* Sorts edges into rows on the CPU.
 *
 * Edges that are already in order are only copied. Others are dealt into buckets by the high bits
 * of their source, straight into the arrays that the rows keep, with the source's low bits beside
 * them; buckets.c then sorts each bucket. Every pass is stable, so the result does not depend on
 * how the work was shared out. */
#include "graph/buckets.h"
#include "graph/rows.h"

#include <omp.h>
#include <string.h>

enum {
    EDGES_A_LOOK = 1 << 18, /* a few milliseconds between reports of progress */
    BUCKET_EDGES = 1 << 15, /* enough to pay for a bucket's tables */
    MAX_BUCKET_BITS = 11    /* the lines being dealt to must stay in the L2 cache */
};

typedef struct sorter {
    kinhop_context *context;
    const kh_edges *edges;
    uint64_t *run_starts; /* the number of each run's first edge, and then the edge count */
    int threads;
    int row_bits;
    kh_arc_list arcs;
    uint64_t *offsets;
} sorter;

/* ---- Walking the runs ---- */

/* One thread's equal share of the edges, a piece of a run at a time. */
typedef struct edge_walk {
    uint64_t first; /* the number of the piece's first edge */
    uint64_t end;
    kh_edge_run piece;
} edge_walk;

static kh_edge_run run_from(const sorter *sort, uint64_t edge) {
    uint64_t index = kh_last_at_most(sort->run_starts, sort->edges->run_count, edge);
    uint64_t skipped = edge - sort->run_starts[index];
    const kh_edge_run *run = &sort->edges->runs[index];
    bool weighted = sort->edges->weight_type != KINHOP_NO_TYPE;
    return (kh_edge_run){run->sources + skipped, run->targets + skipped,
                         weighted ? (const uint64_t *)run->weights + skipped : NULL,
                         run->count - skipped};
}

static uint64_t edge_count(const sorter *sort) {
    return sort->run_starts[sort->edges->run_count];
}

static edge_walk walk_part(const sorter *sort, int part) {
    return (edge_walk){.first = kh_part_start(edge_count(sort), part, sort->threads),
                       .end = kh_part_start(edge_count(sort), part + 1, sort->threads)};
}

static bool is_cancelled(const sorter *sort) {
    if (omp_get_thread_num() == 0)
        kh_progress(sort->context, 0, 0);
    return __atomic_load_n(&sort->context->status, __ATOMIC_RELAXED) != KINHOP_OK;
}

/* It ends early if the call is cancelled, which the context's status then shows. */
static bool next_piece(const sorter *sort, edge_walk *walk) {
    walk->first += walk->piece.count;
    bool looks = walk->piece.count > 0 && walk->first % EDGES_A_LOOK == 0;
    if (walk->first == walk->end || (looks && is_cancelled(sort)))
        return false;
    uint64_t end = kh_min(walk->end, kh_round_up(walk->first + 1, EDGES_A_LOOK));
    walk->piece = run_from(sort, walk->first);
    walk->piece.count = kh_min(walk->piece.count, end - walk->first);
    return true;
}

/* ---- Edges in order ---- */

static uint64_t edge_key(const kh_edge_run *run, uint64_t edge) {
    return (uint64_t)run->sources[edge] << 32 | run->targets[edge];
}

static bool part_is_in_order(const sorter *sort, int part) {
    for (edge_walk walk = walk_part(sort, part); next_piece(sort, &walk);) {
        kh_edge_run before = run_from(sort, walk.first - (walk.first > 0));
        uint64_t last = edge_key(&before, 0);
        for (uint64_t edge = 0; edge < walk.piece.count; edge++) {
            uint64_t key = edge_key(&walk.piece, edge);
            if (key < last)
                return false;
            last = key;
        }
    }
    return true;
}

static bool is_in_order(const sorter *sort) {
    bool in_order = true;
#pragma omp parallel for num_threads(sort->threads) reduction(&& : in_order)
    for (int part = 0; part < sort->threads; part++)
        in_order = in_order && part_is_in_order(sort, part);
    return in_order;
}

/* The first row that starts at `edge` or later. */
static uint64_t first_row_from(const sorter *sort, uint64_t edge) {
    return edge > 0 ? run_from(sort, edge - 1).sources[0] + 1 : 0;
}

static void copy_piece(const sorter *sort, kh_edge_run piece, uint64_t first) {
    memcpy(sort->arcs.targets + first, piece.targets, piece.count * sizeof(uint32_t));
    if (piece.weights)
        memcpy(sort->arcs.weights + first, piece.weights, piece.count * sizeof(uint64_t));
    uint64_t row = first_row_from(sort, first);
    for (uint64_t edge = 0; edge < piece.count; edge++)
        while (row <= piece.sources[edge])
            sort->offsets[row++] = first + edge;
}

static void copy_in_order(const sorter *sort) {
    uint64_t count = edge_count(sort);
#pragma omp parallel num_threads(sort->threads)
    {
#pragma omp for nowait
        for (int part = 0; part < sort->threads; part++)
            for (edge_walk walk = walk_part(sort, part); next_piece(sort, &walk);)
                copy_piece(sort, walk.piece, walk.first);
#pragma omp for nowait
        for (uint64_t row = first_row_from(sort, count); row < sort->edges->vertex_count; row++)
            sort->offsets[row] = count;
    }
}

/* ---- Dealing into buckets ---- */

static void count_piece(const sorter *sort, kh_edge_run piece, uint64_t *counts) {
    int row_bits = sort->row_bits;
    bool directed = sort->edges->directed;
    for (uint64_t edge = 0; edge < piece.count; edge++) {
        counts[piece.sources[edge] >> row_bits]++;
        if (!directed)
            counts[piece.targets[edge] >> row_bits] += piece.sources[edge] != piece.targets[edge];
    }
}

static inline void deal_arc(kh_arc_list arcs, uint64_t *places, int row_bits, uint32_t source,
                            uint32_t target, const void *weight) {
    uint64_t place = places[source >> row_bits]++;
    /* There are too many streams for the hardware to follow. */
    __builtin_prefetch((char *)&arcs.targets[place] + KH_CACHE_LINE, 1);
    __builtin_prefetch((char *)&arcs.rows[place] + KH_CACHE_LINE, 1);
    arcs.targets[place] = target;
    arcs.rows[place] = (uint16_t)(source & ((1U << row_bits) - 1));
    if (weight)
        memcpy(&arcs.weights[place], weight, sizeof(uint64_t));
}

/* An edge's two arcs are dealt together, so its repeats have one order in both rows. */
static void deal_piece(const sorter *sort, kh_edge_run piece, uint64_t *places) {
    kh_arc_list arcs = sort->arcs;
    int row_bits = sort->row_bits;
    bool directed = sort->edges->directed;
    for (uint64_t edge = 0; edge < piece.count; edge++) {
        uint32_t from = piece.sources[edge];
        uint32_t to = piece.targets[edge];
        const void *weight = piece.weights ? (const uint64_t *)piece.weights + edge : NULL;
        deal_arc(arcs, places, row_bits, from, to, weight);
        if (!directed && from != to)
            deal_arc(arcs, places, row_bits, to, from, weight);
    }
}

static int choose_row_bits(const sorter *sort) {
    int bucket_bits = (int)kh_min(kh_bits_below(edge_count(sort) / BUCKET_EDGES), MAX_BUCKET_BITS);
    int row_bits = kh_bits_below(sort->edges->vertex_count) - bucket_bits;
    return row_bits > 0 ? (int)kh_min(row_bits, KH_MAX_ROW_BITS) : 0;
}

/* ---- The whole job ---- */

static kinhop_status allocate_arcs(kinhop_context *context, kh_pool *home, sorter *sort,
                                   uint64_t count) {
    bool weighted = sort->edges->weight_type != KINHOP_NO_TYPE;
    sort->offsets[sort->edges->vertex_count] = count;
    sort->arcs.targets = KH_NEW(context, home, uint32_t, count);
    sort->arcs.weights = weighted ? KH_NEW(context, home, uint64_t, count) : NULL;
    return sort->arcs.targets && (sort->arcs.weights || !weighted) ? KINHOP_OK : KINHOP_NO_MEMORY;
}

static void free_runs(kh_pool *scratch, const kh_edges *edges) {
    for (size_t run = 0; run < edges->run_count; run++) {
        kh_free(scratch, edges->runs[run].sources);
        kh_free(scratch, edges->runs[run].targets);
        kh_free(scratch, edges->runs[run].weights);
    }
}

static kinhop_status sort_by_buckets(kinhop_context *context, kh_pool *scratch, kh_pool *home,
                                     sorter *sort) {
    sort->row_bits = choose_row_bits(sort);
    uint64_t count = kh_divide_up(sort->edges->vertex_count, (uint64_t)1 << sort->row_bits);
    uint64_t *starts = KH_NEW(context, scratch, uint64_t, count + 1);
    uint64_t *places =
        KH_NEW_ZEROED(context, scratch, uint64_t, sort->threads * kh_table_size(count));
    if (!starts || !places)
        return KINHOP_NO_MEMORY;

#pragma omp parallel for num_threads(sort->threads)
    for (int part = 0; part < sort->threads; part++)
        for (edge_walk walk = walk_part(sort, part); next_piece(sort, &walk);)
            count_piece(sort, walk.piece, places + part * kh_table_size(count));
    KH_TRY(context->status);
    starts[count] = kh_counts_to_places(places, count, sort->threads);
    memcpy(starts, places, count * sizeof *starts);

    KH_TRY(kh_progress(context, 0, count));
    KH_TRY(allocate_arcs(context, home, sort, starts[count]));
    sort->arcs.rows = KH_NEW(context, scratch, uint16_t, starts[count]);
    if (!sort->arcs.rows)
        return KINHOP_NO_MEMORY;
#pragma omp parallel for num_threads(sort->threads)
    for (int part = 0; part < sort->threads; part++)
        for (edge_walk walk = walk_part(sort, part); next_piece(sort, &walk);)
            deal_piece(sort, walk.piece, places + part * kh_table_size(count));
    KH_TRY(context->status);
    free_runs(scratch, sort->edges);

    kh_buckets buckets = {sort->arcs, starts, count, sort->row_bits, sort->edges->vertex_count};
    KH_TRY(kh_sort_buckets(context, scratch, &buckets, sort->offsets));
    kh_free(scratch, sort->arcs.rows);
    return KINHOP_OK;
}

kinhop_status kh_sort_rows_cpu(kinhop_context *context, kh_pool *scratch, const kh_edges *edges,
                               kh_pool *home, kh_rows *rows) {
    sorter sort = {
        .context = context,
        .edges = edges,
        .run_starts = KH_NEW(context, scratch, uint64_t, edges->run_count + 1),
        .offsets = KH_NEW(context, home, uint64_t, (uint64_t)edges->vertex_count + 1),
    };
    if (!sort.run_starts || !sort.offsets)
        return KINHOP_NO_MEMORY;
    sort.run_starts[0] = 0;
    for (size_t run = 0; run < edges->run_count; run++)
        sort.run_starts[run + 1] = sort.run_starts[run] + edges->runs[run].count;
    sort.threads = kh_threads_for(context, edge_count(&sort) + edges->vertex_count);

    bool in_order = edges->directed && is_in_order(&sort);
    KH_TRY(context->status);
    if (in_order) {
        KH_TRY(allocate_arcs(context, home, &sort, edge_count(&sort)));
        copy_in_order(&sort);
        KH_TRY(context->status);
        free_runs(scratch, edges);
    } else {
        KH_TRY(sort_by_buckets(context, scratch, home, &sort));
    }
    *rows = (kh_rows){.vertex_count = edges->vertex_count,
                      .arc_count = sort.offsets[edges->vertex_count],
                      .offsets = sort.offsets,
                      .targets = sort.arcs.targets,
                      .weights = sort.arcs.weights,
                      .weight_type = edges->weight_type};
    return KINHOP_OK;
}

void kh_expand_offsets_cpu(kinhop_context *context, const uint64_t *offsets, uint32_t vertex_count,
                           uint32_t *sources) {
    uint64_t count = offsets[vertex_count];
    int threads = kh_threads_for(context, count);
#pragma omp parallel for num_threads(threads)
    for (int part = 0; part < threads; part++) {
        uint64_t arc = kh_part_start(count, part, threads);
        uint64_t end = kh_part_start(count, part + 1, threads);
        for (uint64_t row = kh_last_at_most(offsets, vertex_count, arc); arc < end; row++)
            for (uint64_t row_end = kh_min(offsets[row + 1], end); arc < row_end; arc++)
                sources[arc] = (uint32_t)row;
    }
}
