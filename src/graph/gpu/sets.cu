#include "graph/gpu/sets.cuh"

enum {
    AT_ONCE = 4 /* paths that a thread follows together */
};

static __global__ void separate(uint32_t *parents, uint32_t count) {
    KH_FOR_EACH (vertex, count) {
        parents[vertex] = (uint32_t)vertex;
    }
}

kinhop_status kh_separate_sets(kinhop_context *context, uint32_t *parents, uint32_t count) {
    return kh_launch(context, separate, kh_grid_for(context, count), parents, count);
}

static __global__ void KH_LAUNCH_BOUNDS(KH_BLOCK_THREADS, 8)
    flatten(uint32_t *parents, uint32_t count, uint32_t *roots, kh_counter counter) {
    unsigned root_count = 0;
    KH_FOR_EACH_IN_WARPS (thread, kh_divide_up(count, AT_ONCE)) {
        uint64_t first = (thread - kh_lane()) * AT_ONCE + kh_lane();
        uint32_t vertices[AT_ONCE];
        uint32_t parent[AT_ONCE];
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++)
            vertices[i] = first + i * KH_WARP < count ? (uint32_t)first + i * KH_WARP : 0;
        kh_jump_to_roots(parents, vertices, parent);
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++)
            root_count += parent[i] == first + i * KH_WARP;
        for (int i = 0; roots && i < AT_ONCE; i++) {
            unsigned bits = __ballot_sync(KH_ALL_LANES, parent[i] == first + i * KH_WARP);
            if (kh_lane() == 0)
                roots[first / KH_WARP + i] = bits;
        }
    }
    if (counter.total)
        kh_publish_count(counter, root_count);
}

/* No more blocks than run at once. They then go through the vertices in order, and most ancestors,
 * being smaller, are already done. */
static kh_grid grid_to_flatten(const kinhop_context *context, uint32_t count) {
    kh_grid grid = kh_grid_for(context, kh_divide_up(count, AT_ONCE));
    const kh_gpu *gpu = context->gpu;
    grid.blocks = kh_min(grid.blocks,
                         gpu->multiprocessors * kh_divide_up(gpu->processor_threads, grid.threads));
    return grid;
}

kinhop_status kh_flatten_sets(kinhop_context *context, uint32_t *parents, uint32_t count,
                              uint32_t *roots) {
    return kh_launch(context, flatten, grid_to_flatten(context, count), parents, count, roots,
                     kh_counter{});
}

kinhop_status kh_flatten_and_count_sets(kinhop_context *context, uint32_t *parents, uint32_t count,
                                        const kh_counter &counter, uint32_t *set_count) {
    uint64_t total = 0;
    KH_TRY(kh_launch(context, flatten, grid_to_flatten(context, count), parents, count,
                     (uint32_t *)NULL, counter));
    KH_TRY(kh_await_count(context, counter, &total));
    *set_count = (uint32_t)total;
    return KINHOP_OK;
}

/* One warp, a lane a sample. Only a set with a large share is worth knowing. */
static __global__ void guess_giant(const uint32_t *parents, const uint32_t *targets,
                                   uint64_t arc_count, uint32_t *giant) {
    uint32_t root =
        arc_count ? parents[targets[(2 * kh_lane() + 1) * arc_count / (2 * KH_WARP)]] : 0;
    uint64_t votes = 0;
    for (unsigned lane = 0; lane < KH_WARP; lane++)
        votes += __shfl_sync(KH_ALL_LANES, root, lane) == root;
    uint64_t winner = kh_warp_max(votes << 32 | root);
    if (kh_lane() == 0)
        *giant = (uint32_t)winner;
}

kinhop_status kh_guess_giant(kinhop_context *context, const uint32_t *parents,
                             const uint32_t *targets, uint64_t arc_count, uint32_t *giant) {
    return kh_launch(context, guess_giant, {1, KH_WARP, 0}, parents, targets, arc_count, giant);
}
