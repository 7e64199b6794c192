/* Many searches at once, a block each. A block's barriers cost next to nothing, and the lengths of
 * a small graph fit its shared memory. */
#include "graph/paths/gpu/room.cuh"

#include "gpu/channels.cuh"

enum {
    BLOCKS_A_PROCESSOR = 4,
    STATIC_SHARED_BYTES = 12 << 10,
    /* Each round scans a bit for every vertex, which beyond this takes a block too long. */
    MOST_VERTICES = 1 << 21,
    /* More would stay with the context for too little gain. */
    MOST_KEPT_BYTES = 256 << 20
};

/* On an H100, to choose between a block and the whole GPU for each search. */
#define BLOCK_SECONDS_AN_ARC 1.5e-9
#define GRID_SECONDS_AN_ARC 50e-12
#define GRID_SECONDS_AT_LEAST 0.2e-3

/* The arrays after `sources` have a part for each block. */
struct searches {
    uint32_t count;
    uint32_t vertex_count;
    uint64_t most_pieces;
    uint64_t words;  /* of one bitmap */
    bool in_shared;  /* the lengths and the bitmaps */
    unsigned *taken; /* how many searches the blocks have begun */
    uint32_t *sources;
    uint32_t *bitmaps;
    kh_piece *pieces;
};

template <typename Rule>
static __global__ void KH_LAUNCH_BOUNDS(KH_BLOCK_THREADS, BLOCKS_A_PROCESSOR)
    search_each(kh_relaxation<Rule> job, searches all, kh_course start) {
    using Length = typename Rule::Length;
    __shared__ unsigned long long cut;
    __shared__ unsigned next;
    Length *rows = job.lengths;
    uint32_t *bitmaps =
        all.in_shared ? (uint32_t *)kh_shared_memory() : all.bitmaps + blockIdx.x * 2 * all.words;
    job.frontier.waiting = bitmaps;
    job.relaxed = bitmaps + all.words;
    job.frontier.pieces = all.pieces + blockIdx.x * all.most_pieces;
    job.frontier.cut = &cut;
    kh_block_team team;

    while (true) {
        if (threadIdx.x == 0) {
            next = atomicAdd(all.taken, 1u);
            cut = 0;
        }
        __syncthreads();
        unsigned search = kh_uniform(next);
        if (search >= all.count)
            return;
        uint32_t source = all.sources[search];
        Length *row = rows + (uint64_t)search * all.vertex_count;
        job.lengths = all.in_shared ? (Length *)(bitmaps + 2 * all.words) : row;
        for (uint64_t vertex = threadIdx.x; vertex < all.vertex_count; vertex += blockDim.x)
            job.lengths[vertex] = vertex == source ? 0 : Rule::UNREACHED;
        for (uint64_t word = threadIdx.x; word < 2 * all.words; word += blockDim.x)
            bitmaps[word] = word == source / KH_WARP ? 1u << source % KH_WARP : 0;
        kh_relax(team, job, start);
        if (all.in_shared)
            for (uint32_t vertex = threadIdx.x; vertex < all.vertex_count; vertex += blockDim.x)
                row[vertex] = job.lengths[vertex];
    }
}

static void carve_searches(kh_carver *carver, uint64_t blocks, searches *all) {
    all->taken = kh_carve<unsigned>(carver, 1);
    all->sources = kh_carve<uint32_t>(carver, all->count);
    all->bitmaps = kh_carve<uint32_t>(carver, all->in_shared ? 0 : blocks * 2 * all->words);
    all->pieces = kh_carve<kh_piece>(carver, blocks * all->most_pieces);
}

static kinhop_status search_by_blocks(kinhop_context *context, kh_pool *scratch,
                                      const kh_search *search, void *lengths) {
    const kh_rows *rows = &search->rows;
    searches all = {};
    all.count = search->source_count;
    all.vertex_count = rows->vertex_count;
    all.most_pieces = kh_most_pieces(rows);
    all.words = kh_bitmap_words(rows->vertex_count);
    size_t shared_bytes =
        2 * all.words * sizeof(uint32_t) + rows->vertex_count * kh_length_size(search->scale);
    all.in_shared =
        shared_bytes + STATIC_SHARED_BYTES <= context->gpu->shared_bytes / BLOCKS_A_PROCESSOR;
    kh_grid grid = {kh_min(all.count, BLOCKS_A_PROCESSOR * context->gpu->multiprocessors),
                    (unsigned)kh_min(KH_BLOCK_THREADS, context->gpu->processor_threads),
                    all.in_shared ? shared_bytes : 0};

    auto carve = [&](kh_carver *carver) { carve_searches(carver, grid.blocks, &all); };
    uint64_t block_bytes = all.most_pieces * sizeof(kh_piece);
    if (grid.blocks * block_bytes > MOST_KEPT_BYTES) {
        uint64_t free_bytes = 0;
        KH_TRY(kh_gpu_free_bytes(context, &free_bytes));
        grid.blocks = kh_min(grid.blocks, free_bytes / 2 / block_bytes + 1);
        KH_TRY(kh_carve_block(context, scratch, carve));
    } else {
        kh_mailbox *unused = NULL;
        KH_TRY(kh_carve_channel(context, &unused, carve));
    }
    KH_TRY(kh_gpu_zero(context, all.taken, 1));
    KH_TRY(kh_upload(context, all.sources, search->sources, all.count));

    kh_course start = kh_first_course(search);
    start.rounds_left = UINT32_MAX;
    start.arcs_left = INFINITY;
    kh_traversal traversal = {kh_frontier_for(rows), NULL, lengths, NULL};
    auto run = [&](auto rule) {
        return kh_launch(context, search_each<decltype(rule)>, grid,
                         kh_relaxation_of(search, &traversal, rule, KINHOP_NONE), all, start);
    };
    return search->scale == KH_NARROW ? run(kh_narrow_rule_for(search))
                                      : run(kh_wide_rule_for(search));
}

static kinhop_status search_in_turn(kinhop_context *context, const kh_search *search,
                                    char *lengths) {
    size_t row_bytes = search->rows.vertex_count * kh_length_size(search->scale);
    bool by_levels = !search->rows.weights && search->scale == KH_NARROW;
    for (uint32_t i = 0; i < search->source_count; i++) {
        kh_search one = *search;
        one.sources += i;
        one.source_count = 1;
        KH_TRY(by_levels ? kh_search_levels_gpu(context, &one)
                         : kh_search_delta_gpu(context, &one));
        KH_TRY(kh_gpu_copy(context, lengths + i * row_bytes, KINHOP_GPU, one.lengths, KINHOP_GPU,
                           row_bytes));
    }
    return KINHOP_OK;
}

kinhop_status kh_search_each_gpu(kinhop_context *context, const kh_search *search, void *lengths) {
    double arcs = (double)search->rows.arc_count;
    if (search->rows.vertex_count > MOST_VERTICES ||
        search->source_count * (GRID_SECONDS_AT_LEAST + GRID_SECONDS_AN_ARC * arcs) <
            BLOCK_SECONDS_AN_ARC * arcs)
        return search_in_turn(context, search, (char *)lengths);
    kh_pool scratch = {};
    kinhop_status status = search_by_blocks(context, &scratch, search, lengths);
    kh_pool_release(&scratch);
    return status;
}
