/* PageRank on the CPU, over the layout in tiles.h.
 *
 * A step has two halves. First each block writes its messages to the other blocks, as one stream.
 * Then each block adds up what its tiles bring, and updates its ranks while the sums are still in
 * cache. Its messages to itself are made only then and never leave the core, so a graph of local
 * links, such as a road network, sends few. Sums run in order of source and totals in order of
 * block, so the bits do not depend on the threads. */
#include "graph/pagerank/courier.h"
#include "graph/pagerank/pagerank.h"

#include <omp.h>

typedef struct ranker {
    const kh_pagerank_job *job;
    const kh_tiles *tiles;
    bool narrow;
    size_t share_bytes;
    kh_courier courier;
    kh_update_loop *update;

    char *shares;
    char *older_shares;
    kh_totals *totals; /* one a block */
    double *sums;      /* a block's worth for each thread */
} ranker;

static double even_rank(const ranker *run) {
    return 1.0 / run->tiles->blocks[run->tiles->block_count].first_vertex;
}

static void start_block(const ranker *run, uint32_t index) {
    const kh_tile_block *block = &run->tiles->blocks[index];
    run->totals[index] =
        kh_start_shares(run->job->start, even_rank(run), run->tiles->degrees, run->narrow,
                        block->first_vertex, block[1].first_vertex, run->shares);
}

static void update_block(const ranker *run, const kh_control *control, uint32_t index,
                         double *sums) {
    uint32_t first = run->tiles->blocks[index].first_vertex;
    kh_update update = {
        .narrow = run->narrow,
        .count = run->tiles->blocks[index + 1].first_vertex - first,
        .alpha = control->alpha,
        .momentum = control->momentum,
        .jump_mass = control->jump_mass,
        .even_jump = even_rank(run),
        .jump = run->job->jump ? run->job->jump + first : NULL,
        .degrees = run->tiles->degrees + first,
        .shares = run->shares + first * run->share_bytes,
        .next_shares = run->older_shares + first * run->share_bytes,
        .sums = sums,
    };
    kh_totals totals = {0};
    run->update(&update, 0, &totals);
    run->totals[index] = totals;
}

static void take_step(ranker *run, const kh_control *control) {
#pragma omp parallel num_threads(run->courier.threads)
    {
        double *sums = run->sums + omp_get_thread_num() * run->courier.room;
#pragma omp for schedule(dynamic)
        for (uint32_t block = 0; block < run->tiles->block_count; block++)
            kh_send_block(&run->courier, run->shares, block);
#pragma omp for schedule(dynamic) nowait
        for (uint32_t block = 0; block < run->tiles->block_count; block++) {
            kh_receive_block(&run->courier, run->shares, block, sums);
            update_block(run, control, block, sums);
        }
    }
    char *next_shares = run->older_shares;
    run->older_shares = run->shares;
    run->shares = next_shares;
}

static kinhop_status set_up(kinhop_context *context, kh_pool *scratch, ranker *run) {
    const kh_tiles *tiles = run->tiles;
    run->narrow = run->job->precision == KINHOP_FLOAT32;
    run->share_bytes = kh_type_size(run->job->precision);
    run->update = kh_choose_update_loop();
    KH_TRY(kh_hire_courier(context, scratch, tiles, run->narrow, &run->courier));
    uint32_t vertex_count = tiles->blocks[tiles->block_count].first_vertex;
    run->shares = kh_allocate(context, scratch, vertex_count, run->share_bytes);
    run->older_shares = kh_allocate(context, scratch, vertex_count, run->share_bytes);
    run->totals = KH_NEW(context, scratch, kh_totals, tiles->block_count);
    run->sums = KH_NEW_ZEROED(context, scratch, double, run->courier.room * run->courier.threads);
    bool enough = run->shares && run->older_shares && run->totals && run->sums;
    return enough ? KINHOP_OK : KINHOP_NO_MEMORY;
}

kinhop_status kh_pagerank_cpu(kinhop_context *context, kh_pool *scratch, const kh_pagerank_job *job,
                              kh_control *control) {
    const void *form = NULL;
    KH_TRY(kh_graph_form(context, job->graph, kh_tiles_kind(job->weighted), &form));
    kh_begin_phase(context, "rank", KINHOP_HOST);
    ranker run = {.job = job, .tiles = form};
    KH_TRY(set_up(context, scratch, &run));

#pragma omp parallel for num_threads(run.courier.threads) schedule(dynamic)
    for (uint32_t block = 0; block < run.tiles->block_count; block++)
        start_block(&run, block);
    double change = 0;
    double linked = 0;
    kh_add_totals(run.totals, run.tiles->block_count, &change, &linked);
    kh_control_begin(control, linked);

    while (control->outcome == KH_RUNNING) {
        KH_TRY(kh_progress(context, control->steps, kh_control_expected_steps(control)));
        take_step(&run, control);
        kh_add_totals(run.totals, run.tiles->block_count, &change, &linked);
        kh_control_advance(control, change, linked);
    }
    if (control->outcome == KH_EXHAUSTED)
        return KINHOP_OK;
    uint32_t count = job->graph->rows.vertex_count;
    double cut = kh_restore_ranks(run.shares, run.tiles->degrees, run.narrow, count,
                                  run.courier.threads, job->ranks);
    if (kh_may_need_scaling(control))
        kh_rescale_ranks(cut, run.narrow, count, run.courier.threads, job->ranks);
    return KINHOP_OK;
}
