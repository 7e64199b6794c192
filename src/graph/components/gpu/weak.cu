/* Weak components by union-find with sampling (Afforest: Sutton, Ben-Nun and Barak, 2018).
 *
 * Two arcs of each vertex already join most of a giant component. Its rows are then skipped: an
 * edge that leaves it is seen from its other end. Since that last pass takes every edge that is not
 * within the giant, the sample may drop any arc that it likes. */
#include "gpu/channels.cuh"
#include "graph/components/components.h"
#include "graph/gpu/edge_list.cuh"
#include "graph/gpu/sets.cuh"
#include "graph/gpu/sweep.cuh"

enum {
    TILE_THREADS = 1024,
    TILES_A_PROCESSOR = 2,
    JOINING_BLOCKS = 4, /* for each processor; more threads fight over a giant's root */
    AT_ONCE = 2         /* rows whose reads a thread has in flight */
};

using tile_gatherer = kh_gatherer<kh_arc, TILE_THREADS, 2 * KH_WARP>;

/* The parents of a run of vertices, in shared memory, where a step up a tree takes a tenth of the
 * time. A parent may lie before the tile. A vertex with such a one, or none, is a *top*. Threads
 * race here as harmlessly as in sets.cuh. */
struct tile {
    uint32_t *parents;
    uint32_t first;
    uint32_t size;

    __device__ bool has(uint32_t vertex) const {
        return vertex - first < size;
    }
    __device__ volatile uint32_t &parent_of(uint32_t vertex) const {
        return parents[vertex - first];
    }

    /* Also gives its parent. It halves the path on its way. */
    __device__ uint32_t top_of(uint32_t vertex, uint32_t *beyond) const {
        for (uint32_t below = vertex;;) {
            uint32_t parent = *beyond = parent_of(vertex);
            if (parent == vertex || parent < first)
                return vertex;
            if (below != vertex)
                parent_of(below) = parent;
            below = vertex;
            vertex = parent;
        }
    }

    /* Returns an arc that is left for the whole grid to join, or a loop. */
    __device__ kh_arc join(uint32_t vertex, uint32_t other) const {
        if (!has(other)) {
            bool hooked =
                other < first && atomicCAS(&parents[vertex - first], vertex, other) == vertex;
            return {vertex, hooked ? vertex : other};
        }
        while (vertex != other) {
            uint32_t beyond[2];
            vertex = top_of(vertex, &beyond[0]);
            other = top_of(other, &beyond[1]);
            uint32_t greater = max(vertex, other);
            uint32_t smaller = min(vertex, other);
            uint32_t lost = vertex > other ? beyond[0] : beyond[1];
            if (greater != smaller && atomicCAS(&parents[greater - first], lost, smaller) == lost)
                return {greater, lost};
        }
        return {vertex, vertex};
    }
};

/* Rows are sorted, so a vertex's first arc leads to its smallest neighbour, under which most can
 * hook at once. It offers its second arc only if it has none of the bits of `unsampled`. In an
 * undirected graph an edge is offered by its greater end. */
static __global__ void KH_LAUNCH_BOUNDS(TILE_THREADS, TILES_A_PROCESSOR)
    sample_tiles(kh_rows rows, bool directed, uint32_t unsampled, uint32_t tile_size,
                 uint32_t *parents, kh_edge_list<kh_arc> left) {
    uint32_t first = blockIdx.x * tile_size;
    tile own = {(uint32_t *)kh_shared_memory(), first, min(tile_size, rows.vertex_count - first)};
    tile_gatherer gatherer = {left};
    for (uint32_t i = threadIdx.x; i < own.size; i += blockDim.x)
        own.parents[i] = first + i;
    __syncthreads();

    for (uint32_t done = 0; done < own.size; done += AT_ONCE * blockDim.x) {
        uint32_t ends[AT_ONCE][2];
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) {
            uint32_t place = done + i * blockDim.x + threadIdx.x;
            const uint64_t *row = rows.offsets + first + min(place, own.size);
            uint64_t begin = __ldg(row);
            uint64_t degree = __ldg(row + (place < own.size)) - begin;
            ends[i][0] = degree > 0 ? __ldcs(rows.targets + begin) : KINHOP_NONE;
            ends[i][1] = degree > 1 && (place & unsampled) == 0 ? __ldcs(rows.targets + begin + 1)
                                                                : KINHOP_NONE;
        }
#pragma unroll
        for (int i = 0; i < 2 * AT_ONCE; i++) {
            uint32_t vertex = first + done + i / 2 * blockDim.x + threadIdx.x;
            uint32_t end = ends[i / 2][i % 2];
            bool offered = end != KINHOP_NONE && (directed || end < vertex);
            kh_arc arc = offered ? own.join(vertex, end) : kh_arc{};
            gatherer.add(arc, arc.source != arc.target);
        }
    }
    gatherer.flush();
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < own.size; i += blockDim.x) {
        uint32_t beyond = 0;
        own.top_of(first + i, &beyond);
        parents[first + i] = beyond;
    }
}

static __global__ void join_listed(uint32_t *parents, kh_edge_list<kh_arc> list) {
    KH_FOR_EACH (i, kh_min(list.counter.running->sum, list.capacity)) {
        kh_unite(parents, list.edges[i].source, list.edges[i].target);
    }
}

/* First arcs leave about one set for so many vertices as a row has arcs. To join those, a dense
 * graph needs a second arc from only some of its vertices; more would only fight over the roots. */
static uint32_t unsampled_bits(const kh_rows *rows) {
    const uint64_t SECOND_ARCS_A_SET = 4;
    const uint64_t SPARSEST = 64;
    uint64_t one_in = rows->arc_count / rows->vertex_count / SECOND_ARCS_A_SET;
    return (1u << kh_bits_below(kh_min(one_in, SPARSEST))) - 1;
}

static kinhop_status join_sample(kinhop_context *context, const kh_components *job,
                                 const kh_edge_list<kh_arc> &list) {
    const kh_gpu *gpu = context->gpu;
    const size_t RESERVED_BYTES = 1024; /* by CUDA, for each block */
    uint32_t count = job->rows.vertex_count;
    uint64_t fitting =
        (gpu->shared_bytes / TILES_A_PROCESSOR - tile_gatherer::SHARED_BYTES - RESERVED_BYTES) /
        sizeof(uint32_t);
    uint64_t tiles =
        kh_round_up(kh_divide_up(count, fitting), TILES_A_PROCESSOR * gpu->multiprocessors);
    uint32_t tile_size = (uint32_t)kh_max(kh_divide_up(count, tiles), KH_WARP);
    kh_grid each_tile = {kh_divide_up(count, tile_size),
                         (unsigned)kh_min(TILE_THREADS, gpu->processor_threads),
                         tile_size * sizeof(uint32_t)};
    KH_TRY(kh_launch(context, sample_tiles, each_tile, job->rows, job->graph->directed,
                     unsampled_bits(&job->rows), tile_size, job->labels, list));
    kh_grid few = {JOINING_BLOCKS * (uint64_t)gpu->multiprocessors, KH_BLOCK_THREADS, 0};
    KH_TRY(kh_launch(context, join_listed, few, job->labels, list));
    return kh_flatten_sets(context, job->labels, count);
}

/* `giant` may be NULL. A vertex whose parent is not that is taken, which is always safe. */
static __global__ void KH_LAUNCH_BOUNDS(KH_BLOCK_THREADS, 8)
    join_rest(kh_rows rows, uint32_t *parents, const uint32_t *giant) {
    const int WIDTH = 2;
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
    kh_edge_list<kh_arc> list;
};

static kinhop_status open_room(kinhop_context *context, uint32_t vertex_count, room *out) {
    return kh_carve_channel(context, &out->counter.total, [&](kh_carver *carver) {
        out->counter.running = kh_carve<kh_running_count>(carver, 2);
        out->giant = kh_carve<uint32_t>(carver, 1);
        out->list.edges = kh_carve<kh_arc>(carver, vertex_count);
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
    own.list.counter.running = own.counter.running + 1;
    own.list.capacity = count;
    KH_TRY(join_sample(context, job, own.list));

    kh_grid sweep = kh_grid_for_sweep(context, rows);
    KH_TRY(kh_guess_giant(context, parents, rows->targets, rows->arc_count, own.giant));
    KH_TRY(kh_launch(context, join_rest, sweep, *rows, parents, rows_in ? own.giant : NULL));
    if (rows_in && graph->directed)
        KH_TRY(kh_launch(context, join_rest, sweep, *rows_in, parents, own.giant));
    return kh_flatten_and_count_sets(context, parents, count, own.counter, &job->count);
}
