#include "graph/pagerank/gpu/slices.cuh"

enum {
    MAX_LINKS = 255,    /* into or out of a vertex; more would also unbalance the lanes */
    NEAR_IDS = 1 << 15, /* ranks this close are still in the cache when they are gathered */
    LINKS_AT_ONCE = 4,  /* in flight for each lane; most rows of a road network in one round */
};

/* The most that leave a thread the registers it needs. */
template <typename Real>
constexpr unsigned BLOCKS_A_PROCESSOR = sizeof(Real) == sizeof(float) ? 6 : 5;

/* ---- Whether a graph suits ---- */

struct survey {
    unsigned long long far_arcs;
    bool has_hub; /* threads that race here all write the same value */
};

static __global__ void survey_links(kh_links links, survey *found) {
    unsigned long long far_arcs = 0;
    KH_FOR_EACH (arc, links.rows.arc_count) {
        uint32_t source = links.sources[arc];
        uint32_t target = links.rows.targets[arc];
        far_arcs += kh_max(source, target) - kh_min(source, target) > NEAR_IDS;
    }
    far_arcs = kh_warp_sum(far_arcs);
    if (kh_lane() == 0)
        atomicAdd(&found->far_arcs, far_arcs);
    KH_FOR_EACH (vertex, links.rows.vertex_count) {
        if (kh_links_out_of(links, vertex) > MAX_LINKS)
            found->has_hub = true;
    }
}

static __global__ void find_hub_among_targets(kh_links links, unsigned *links_in, survey *found) {
    KH_FOR_EACH (arc, links.rows.arc_count) {
        if (kh_is_marked(links.kept, arc) &&
            atomicAdd(&links_in[links.rows.targets[arc]], 1u) >= MAX_LINKS) {
            found->has_hub = true;
            return;
        }
    }
}

kinhop_status kh_suits_slices(kinhop_context *context, kh_pool *scratch, const kh_links *links,
                              bool *suits) {
    survey found = {};
    survey *on_gpu = NULL;
    kh_grid grid = kh_grid_for(context, links->rows.arc_count);
    KH_TRY(kh_gpu_new_zeroed(context, scratch, 1, &on_gpu));
    KH_TRY(kh_launch(context, survey_links, grid, *links, on_gpu));
    KH_TRY(kh_download(context, &found, on_gpu));
    *suits = !found.has_hub && found.far_arcs <= links->rows.arc_count / 2;
    if (!*suits)
        return KINHOP_OK;

    unsigned *links_in = NULL;
    KH_TRY(kh_gpu_new_zeroed(context, scratch, links->rows.vertex_count, &links_in));
    KH_TRY(kh_launch(context, find_hub_among_targets, grid, *links, links_in, on_gpu));
    KH_TRY(kh_download(context, &found, on_gpu));
    kh_free(scratch, links_in);
    *suits = !found.has_hub;
    return KINHOP_OK;
}

/* ---- Building ---- */

static __global__ void pack_reversed(kh_links links, uint64_t *keys) {
    KH_FOR_EACH (arc, links.rows.arc_count) {
        if (kh_is_marked(links.kept, arc))
            keys[kh_marks_before(links.kept, arc)] =
                (uint64_t)links.rows.targets[arc] << 32 | links.sources[arc];
    }
}

/* A warp a slice, a lane a vertex. */
static __global__ void fill_slices(kh_links links, const uint64_t *keys, kh_slices slices) {
    uint64_t vertex_count = links.rows.vertex_count;
    KH_FOR_EACH_IN_WARPS (vertex, vertex_count) {
        uint64_t begin =
            kh_first_at_least(keys, links.kept.total, kh_min(vertex, vertex_count) << 32);
        uint64_t end =
            kh_first_at_least(keys, links.kept.total, kh_min(vertex + 1, vertex_count) << 32);
        uint64_t count = end - begin;
        slices.shapes[vertex] =
            (uint16_t)(vertex < vertex_count ? links.degrees[vertex] << 8 | count : 0);
        uint64_t place = __shfl_sync(KH_ALL_LANES, begin, 0);
        if (kh_lane() == 0)
            slices.starts[vertex / KH_WARP] = place;
        for (uint64_t nth = 0; unsigned lanes = __ballot_sync(KH_ALL_LANES, nth < count); nth++) {
            if (nth < count)
                slices.sources[place + kh_lanes_before(lanes)] = (uint32_t)keys[begin + nth];
            if (nth < count && links.shares)
                slices.shares[place + kh_lanes_before(lanes)] = links.shares[begin + nth];
            place += __popc(lanes);
        }
    }
}

kinhop_status kh_build_slices(kinhop_context *context, kh_pool *scratch, kh_links *links,
                              kh_pool *home, kh_slices *slices) {
    uint64_t vertex_count = links->rows.vertex_count;
    uint64_t link_count = links->kept.total;
    uint64_t *keys = NULL;
    KH_TRY(kh_gpu_new(context, scratch, link_count, &keys));
    KH_TRY(kh_launch(context, pack_reversed, kh_grid_for(context, links->rows.arc_count), *links,
                     keys));
    KH_TRY(kh_sort_links(context, scratch, links, &keys, 32, 32 + kh_bits_below(vertex_count)));

    slices->count = (uint32_t)kh_divide_up(vertex_count, KH_WARP);
    KH_TRY(kh_gpu_new(context, home, slices->count, &slices->starts));
    KH_TRY(kh_gpu_new(context, home, (uint64_t)slices->count * KH_WARP, &slices->shapes));
    KH_TRY(kh_gpu_new(context, home, link_count, &slices->sources));
    if (links->shares)
        KH_TRY(kh_gpu_new(context, home, link_count, &slices->shares));
    return kh_launch(context, fill_slices, kh_grid_for(context, vertex_count), *links, keys,
                     *slices);
}

/* ---- A step ---- */

/* Sums the `count` links into this lane's vertex, from the slice that begins at `start`. */
template <typename Real, bool weighted>
static __device__ Real pull_slice(const kh_slices &slices, const Real *current, uint64_t start,
                                  unsigned count) {
    const uint32_t *sources = slices.sources + start;
    Real sum = 0;
    unsigned place = 0;
    for (unsigned nth = 0; __ballot_sync(KH_ALL_LANES, nth < count); nth += LINKS_AT_ONCE) {
        uint32_t from[LINKS_AT_ONCE];
        Real shares[LINKS_AT_ONCE];
#pragma unroll
        for (unsigned i = 0; i < LINKS_AT_ONCE; i++) {
            bool present = nth + i < count;
            unsigned lanes = __ballot_sync(KH_ALL_LANES, present);
            unsigned own = place + kh_lanes_before(lanes);
            from[i] = present ? __ldcs(&sources[own]) : 0;
            shares[i] = weighted && present ? (Real)__ldcs(&slices.shares[start + own]) : 1;
            place += __popc(lanes);
        }
        Real values[LINKS_AT_ONCE];
#pragma unroll
        for (unsigned i = 0; i < LINKS_AT_ONCE; i++)
            values[i] = nth + i < count ? __ldg(&current[from[i]]) : 0;
#pragma unroll
        for (unsigned i = 0; i < LINKS_AT_ONCE; i++)
            sum += values[i] * shares[i];
    }
    return sum;
}

/* A warp a slice at a time, a lane a vertex, which it alone writes. The next slice's shape is
 * fetched ahead, to take one trip to memory out of the chain shape, source, rank. */
template <typename Real, bool weighted>
static __global__ void KH_LAUNCH_BOUNDS(KH_BLOCK_THREADS, BLOCKS_A_PROCESSOR<Real>)
    step_slices(kh_slices slices, kh_step<Real> step) {
    if (!kh_is_running(step))
        return;
    kh_updater<Real> updater = kh_begin_updates(step);
    uint32_t stride = gridDim.x * (KH_BLOCK_THREADS / KH_WARP);
    uint32_t slice = (blockIdx.x * KH_BLOCK_THREADS + threadIdx.x) / KH_WARP;
    uint32_t ahead = min(slice, slices.count - 1);
    unsigned next_shape = slices.shapes[ahead * KH_WARP + kh_lane()];
    uint64_t next_start = slices.starts[ahead];
    for (; slice < slices.count; slice += stride) {
        unsigned shape = next_shape;
        uint64_t start = next_start;
        ahead = min(slice + stride, slices.count - 1);
        next_shape = slices.shapes[ahead * KH_WARP + kh_lane()];
        next_start = slices.starts[ahead];

        uint32_t vertex = slice * KH_WARP + kh_lane();
        kh_vertex_state<Real> state =
            kh_load_vertex(step, updater, min(vertex, step.vertex_count - 1));
        Real pulled = pull_slice<Real, weighted>(slices, step.current, start, shape & MAX_LINKS);
        if (vertex < step.vertex_count)
            kh_update_vertex(step, updater, vertex, state, shape >> 8, pulled);
    }
    kh_end_updates(step, updater);
}

template <typename Real>
kinhop_status kh_step_slices(kinhop_context *context, const kh_slices *slices, kh_step<Real> step) {
    kh_grid grid = kh_grid_for(context, step.vertex_count);
    grid.blocks = kh_min(grid.blocks, BLOCKS_A_PROCESSOR<Real> * context->gpu->multiprocessors);
    return kh_launch(context, slices->shares ? step_slices<Real, true> : step_slices<Real, false>,
                     grid, *slices, step);
}

template kinhop_status kh_step_slices(kinhop_context *, const kh_slices *, kh_step<float>);
template kinhop_status kh_step_slices(kinhop_context *, const kh_slices *, kh_step<double>);
