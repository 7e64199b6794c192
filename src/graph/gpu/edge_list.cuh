/* A list of edges that is gathered once and then thinned out in rounds. Each warp keeps a segment,
 * which it compacts in place, so a round needs no atomics and no second list.
 *
 * An edge is any plain struct. */
#ifndef KH_GRAPH_GPU_EDGE_LIST_CUH
#define KH_GRAPH_GPU_EDGE_LIST_CUH

#include "gpu/counter.cuh"
#include "gpu/team.cuh"

struct alignas(8) kh_arc {
    uint32_t source;
    uint32_t target;
};

template <typename Edge>
struct kh_edge_list {
    Edge *edges;
    uint64_t capacity;
    kh_counter counter;
    uint32_t *kept; /* how many each segment has; room for kh_most_segments */

    /* Set by kh_gather_list. */
    uint64_t count; /* as gathered */
    uint64_t stride;
    kh_grid grid; /* a warp a segment */
    bool thinned; /* or else `kept` is not yet written */
};

enum {
    KH_EDGES_AT_ONCE = 4 /* that a lane has in flight */
};

static inline uint64_t kh_most_segments(const kinhop_context *context) {
    return kh_grid_for(context, UINT32_MAX).blocks * (KH_BLOCK_THREADS / KH_WARP);
}

/* ---- Gathering ---- */

/* A warp's edges wait in shared memory, so that it asks for room seldom. Those past the capacity
 * are only counted. */
template <typename Edge, unsigned THREADS = KH_BLOCK_THREADS, unsigned STAGED = 128>
struct kh_gatherer {
    static constexpr size_t SHARED_BYTES = THREADS / KH_WARP * STAGED * sizeof(Edge);

    const kh_edge_list<Edge> &list;
    unsigned staged = 0;

    __device__ Edge *stage() const {
        return kh_shared_array<Edge, THREADS / KH_WARP * STAGED>() + kh_warp_in_block() * STAGED;
    }

    __device__ void flush() {
        unsigned long long place = 0;
        if (kh_lane() == 0 && staged > 0)
            place = atomicAdd(&list.counter.running->sum, (unsigned long long)staged);
        place = __shfl_sync(KH_ALL_LANES, place, 0);
        __syncwarp();
#pragma unroll 1
        for (unsigned i = kh_lane(); i < staged && place + i < list.capacity; i += KH_WARP)
            list.edges[place + i] = stage()[i];
        __syncwarp();
        staged = 0;
    }

    __device__ void add(Edge edge, bool wanted) {
        unsigned lanes = __ballot_sync(KH_ALL_LANES, wanted);
        if (staged + __popc(lanes) > STAGED)
            flush();
        if (wanted)
            stage()[staged + kh_lanes_before(lanes)] = edge;
        staged += __popc(lanes);
    }

    /* For every thread of the grid. */
    __device__ void finish() {
        flush();
        kh_publish_count(list.counter, 0);
    }
};

/* Calls `launch()`, which queues a kernel that gathers into `*list`, and again with a block of
 * `scratch` if the edges did not fit. Then it divides the list into segments. */
template <typename Edge, typename Launch>
static kinhop_status kh_gather_list(kinhop_context *context, kh_pool *scratch,
                                    kh_edge_list<Edge> *list, Launch launch) {
    KH_TRY(launch());
    KH_TRY(kh_await_count(context, list->counter, &list->count));
    if (list->count > list->capacity) {
        kh_free(scratch, list->edges);
        KH_TRY(kh_gpu_new(context, scratch, list->count, &list->edges));
        list->capacity = list->count;
        KH_TRY(launch());
    }
    list->grid = kh_grid_for(context, kh_divide_up(list->count, KH_EDGES_AT_ONCE));
    uint64_t segments = kh_max(list->grid.blocks, 1) * (KH_BLOCK_THREADS / KH_WARP);
    list->stride = kh_round_up(kh_divide_up(list->count, segments), KH_WARP);
    list->thinned = false;
    return KINHOP_OK;
}

/* ---- Rounds ---- */

template <typename Edge>
static __device__ unsigned kh_segment_size(const kh_edge_list<Edge> &list, uint64_t segment) {
    uint64_t before = kh_min(segment * list.stride, list.count);
    return list.thinned ? list.kept[segment] : (unsigned)kh_min(list.count - before, list.stride);
}

/* A lane's part of one step. All can be read; those that are not real repeat one that is. */
template <typename Edge>
struct kh_edge_batch {
    Edge edge[KH_EDGES_AT_ONCE];
    bool real[KH_EDGES_AT_ONCE];
};

/* The warp calls `visit(batch)` until it has seen its segment. */
template <typename Edge, typename Visit>
static __device__ void kh_visit_edges(const kh_edge_list<Edge> &list, Visit visit) {
    uint64_t segment = kh_loose_team().warp();
    const Edge *edges = list.edges + segment * list.stride;
    unsigned size = kh_uniform(kh_segment_size(list, segment));
    for (unsigned first = 0; first < size; first += KH_EDGES_AT_ONCE * KH_WARP) {
        kh_edge_batch<Edge> batch;
#pragma unroll
        for (int i = 0; i < KH_EDGES_AT_ONCE; i++) {
            unsigned place = first + i * KH_WARP + kh_lane();
            batch.edge[i] = edges[min(place, size - 1)];
            batch.real[i] = place < size;
        }
        visit(batch);
    }
}

/* The same, and it keeps the edges that `visit` leaves real, as it leaves them. Every thread of the
 * grid calls it last, and the counter gets how many are left. */
template <typename Edge, typename Visit>
static __device__ void kh_thin_edges(const kh_edge_list<Edge> &list, Visit visit) {
    uint64_t segment = kh_loose_team().warp();
    Edge *edges = list.edges + segment * list.stride;
    unsigned kept = 0;
    kh_visit_edges(list, [&](kh_edge_batch<Edge> &batch) {
        visit(batch);
        __syncwarp();
#pragma unroll
        for (int i = 0; i < KH_EDGES_AT_ONCE; i++) {
            unsigned lanes = __ballot_sync(KH_ALL_LANES, batch.real[i]);
            if (batch.real[i])
                edges[kept + kh_lanes_before(lanes)] = batch.edge[i];
            kept += __popc(lanes);
        }
    });
    if (kh_lane() == 0)
        list.kept[segment] = kept;
    kh_publish_count(list.counter, kh_lane() == 0 ? kept : 0);
}

/* Queues a kernel that thins the list, which is its first parameter. */
template <typename Edge, typename... Parameters, typename... Arguments>
static kinhop_status kh_launch_thinning(kinhop_context *context, kh_edge_list<Edge> *list,
                                        void (*kernel)(Parameters...), Arguments... arguments) {
    KH_TRY(kh_launch(context, kernel, list->grid, *list, arguments...));
    list->thinned = true;
    return KINHOP_OK;
}

#endif
