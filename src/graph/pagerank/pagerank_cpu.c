/* PageRank on the CPU, over the layout in tiles.h.
 *
 * A step has two halves. First each block writes its messages to the other blocks, as one stream.
 * Then each block adds up what its tiles bring, and updates its ranks while the sums are still in
 * cache. Its messages to itself are made only then and never leave the core, so a graph of local
 * links, such as a road network, sends few. Sums run in order of source and totals in order of
 * block, so the bits do not depend on the threads. */
#include "core/cpu.h"
#include "graph/pagerank/loops.h"
#include "graph/pagerank/pagerank.h"

#include <omp.h>
#include <string.h>

enum {
    CACHED_MESSAGE_BYTES = 16 << 20, /* more than this would be evicted before they were read */
    PREFETCH_BYTES = 512             /* of each tile, until the hardware takes up the stream */
};

typedef struct ranker {
    const kh_pagerank_job *job;
    const kh_tiles *tiles;
    bool narrow;
    size_t share_bytes;
    int threads;
    kh_send_loop *send;
    kh_update_loop *update;

    char *shares;
    char *older_shares;
    char *messages;
    kh_totals *totals; /* one a block */

    /* Each thread has `room` values of each. */
    uint64_t room;
    double *sums;
    double *own_messages;
} ranker;

static double even_rank(const ranker *run) {
    return 1.0 / run->tiles->blocks[run->tiles->block_count].first_vertex;
}

static uint64_t message_count(const ranker *run) {
    return run->tiles->blocks[run->tiles->block_count].first_message;
}

static void start_block(const ranker *run, uint32_t index) {
    const kh_tile_block *block = &run->tiles->blocks[index];
    const double *start = run->job->start;
    double even = even_rank(run);
    double linked = 0;
    for (uint32_t vertex = block->first_vertex; vertex < block[1].first_vertex; vertex++) {
        uint32_t degree = run->tiles->degrees[vertex];
        double rank = start ? start[vertex] : even;
        kh_set_share(run->shares, run->narrow, vertex, rank / kh_divisor(degree));
        linked += rank * (degree > 0);
    }
    run->totals[index] = (kh_totals){.linked = {linked}};
}

static void send_block(const ranker *run, uint32_t index) {
    const kh_tile_block *block = &run->tiles->blocks[index];
    run->send(run->shares + block->first_vertex * run->share_bytes, run->narrow,
              run->tiles->senders + block->first_message,
              block[1].first_message - block->first_message,
              run->messages + block->first_message * run->share_bytes,
              message_count(run) * run->share_bytes > CACHED_MESSAGE_BYTES);
}

static kh_link_span span_of(const ranker *run, const kh_tile *tile, uint32_t target_block,
                            const void *own_messages) {
    const kh_tiles *tiles = run->tiles;
    return (kh_link_span){
        .links = tiles->links + tile->first_link,
        .fractions = tiles->fractions ? tiles->fractions + tile->first_link : NULL,
        .messages = tile->source_block == target_block
                        ? own_messages
                        : run->messages + tile->first_message * run->share_bytes,
        .count = tile->link_count,
    };
}

static void prefetch_span(kh_link_span span) {
    uint64_t bytes = kh_min(span.count * sizeof *span.links, PREFETCH_BYTES);
    for (uint64_t at = 0; at < bytes; at += 64) {
        __builtin_prefetch((const char *)span.links + at);
        __builtin_prefetch((const char *)span.messages + at);
    }
}

static void receive_block(const ranker *run, uint32_t index, double *own_messages, double *sums) {
    const kh_tile_block *block = &run->tiles->blocks[index];
    run->send(run->shares + block->first_vertex * run->share_bytes, run->narrow,
              run->tiles->senders + block->first_own_message,
              block[1].first_own_message - block->first_own_message, own_messages, false);

    const kh_tile *end = run->tiles->tiles + block[1].first_tile;
    for (const kh_tile *tile = run->tiles->tiles + block->first_tile; tile < end; tile++) {
        if (tile + 1 < end)
            prefetch_span(span_of(run, tile + 1, index, own_messages));
        kh_receive_messages(span_of(run, tile, index, own_messages), run->narrow, sums);
    }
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
#pragma omp parallel num_threads(run->threads)
    {
        uint64_t own = omp_get_thread_num() * run->room;
#pragma omp for schedule(dynamic)
        for (uint32_t block = 0; block < run->tiles->block_count; block++)
            send_block(run, block);
#pragma omp for schedule(dynamic) nowait
        for (uint32_t block = 0; block < run->tiles->block_count; block++) {
            receive_block(run, block, run->own_messages + own, run->sums + own);
            update_block(run, control, block, run->sums + own);
        }
    }
    char *next_shares = run->older_shares;
    run->older_shares = run->shares;
    run->shares = next_shares;
}

static void add_totals(const ranker *run, double *change, double *linked) {
    *change = 0;
    *linked = 0;
    for (uint32_t block = 0; block < run->tiles->block_count; block++)
        for (int lane = 0; lane < KH_LANES; lane++) {
            *change += run->totals[block].change[lane];
            *linked += run->totals[block].linked[lane];
        }
}

static void write_ranks(const ranker *run) {
    uint32_t vertex_count = run->tiles->blocks[run->tiles->block_count].first_vertex;
#pragma omp parallel for num_threads(run->threads)
    for (uint32_t vertex = 0; vertex < vertex_count; vertex++) {
        double share = kh_share_at(run->shares, run->narrow, vertex);
        kh_set_share(run->job->ranks, run->narrow, vertex,
                     share * kh_divisor(run->tiles->degrees[vertex]));
    }
}

static kinhop_status set_up(kinhop_context *context, kh_pool *scratch, ranker *run) {
    const kh_tiles *tiles = run->tiles;
    run->narrow = run->job->precision == KINHOP_FLOAT32;
    run->share_bytes = kh_type_size(run->job->precision);
    run->threads = (int)kh_min(context->threads, tiles->block_count);
    run->send = kh_send_messages;
    run->update = kh_update_shares;
#if KH_X86
    if (kh_cpu_instructions() >= KH_AVX2) {
        run->send = kh_send_messages_avx2;
        run->update = kh_update_shares_avx2;
    }
#endif
    uint32_t vertex_count = tiles->blocks[tiles->block_count].first_vertex;
    run->shares = kh_allocate(context, scratch, vertex_count, run->share_bytes);
    run->older_shares = kh_allocate(context, scratch, vertex_count, run->share_bytes);
    run->messages = kh_allocate(context, scratch, message_count(run), run->share_bytes);
    run->totals = KH_NEW(context, scratch, kh_totals, tiles->block_count);
    run->room = kh_round_up(tiles->widest_block, KH_MESSAGE_GROUP);
    run->sums = KH_NEW_ZEROED(context, scratch, double, run->room * run->threads);
    run->own_messages = KH_NEW(context, scratch, double, run->room * run->threads);
    bool enough = run->shares && run->older_shares && run->messages && run->totals && run->sums &&
                  run->own_messages;
    return enough ? KINHOP_OK : KINHOP_NO_MEMORY;
}

kinhop_status kh_pagerank_cpu(kinhop_context *context, kh_pool *scratch, const kh_pagerank_job *job,
                              kh_control *control) {
    const void *form = NULL;
    KH_TRY(kh_graph_form(context, job->graph, kh_tiles_kind(job->weighted), &form));
    kh_begin_phase(context, "rank", KINHOP_HOST);
    ranker run = {.job = job, .tiles = form};
    KH_TRY(set_up(context, scratch, &run));

#pragma omp parallel for num_threads(run.threads) schedule(dynamic)
    for (uint32_t block = 0; block < run.tiles->block_count; block++)
        start_block(&run, block);
    double change = 0;
    double linked = 0;
    add_totals(&run, &change, &linked);
    kh_control_begin(control, linked);

    while (control->outcome == KH_RUNNING) {
        KH_TRY(kh_progress(context, control->steps, kh_control_expected_steps(control)));
        take_step(&run, control);
        add_totals(&run, &change, &linked);
        kh_control_advance(control, change, linked);
    }
    if (control->outcome != KH_EXHAUSTED)
        write_ranks(&run);
    return KINHOP_OK;
}
