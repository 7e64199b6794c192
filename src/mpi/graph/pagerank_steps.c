/* PageRank's steps over ranks. Every local link has an own end, so both exchanges overlap with
 * work: the links into mirrors are summed while shares travel to the mirrors, and the links into
 * own vertices while the mirrors' sums travel back. The owner adds those in the order of the ranks,
 * and updates its vertices on the host, where the sums arrive. */
#include "mpi/graph/pagerank.h"

#include "graph/pagerank/blocks.h"
#include "graph/pagerank/loops.h"
#include "mpi/graph/pagerank_routes.h"

enum {
    CHUNK = 1 << 14 /* own vertices whose sums stay in cache from their adding to their sending */
};

typedef struct ranker {
    kh_world *world;
    const kh_pagerank_job *job;
    kh_product product;
    kh_routes routes;
    bool narrow;
    double even_rank;
    uint32_t first_own, own_count; /* among the local vertices */

    /* Of the own vertices. */
    char *shares;
    char *older_shares;
    uint32_t chunk_count;
    kh_totals *totals; /* one a chunk */
    /* For each chunk and one more, where each rank's entries start at the routes' own ends. */
    const uint64_t *share_entries, *sum_entries;
} ranker;

static void nudge(void *world) {
    kh_nudge_transfers(world);
}

static uint32_t chunk_start(const ranker *run, uint64_t chunk) {
    return kh_min(chunk * CHUNK, run->own_count);
}

/* ---- Moving values ---- */

static void unpack_shares(const ranker *run) {
    const kh_route_end mirrors = run->routes.shares.mirrors;
    if (!mirrors.values)
        return;
    void *values = run->product.values;
    bool narrow = run->narrow;
#pragma omp parallel for num_threads(run->world->context->threads) if (mirrors.count > CHUNK)
    for (uint64_t i = 0; i < mirrors.count; i++)
        kh_set_share(values, narrow, mirrors.vertices[i], kh_share_at(mirrors.values, narrow, i));
}

static void pack_sums(const ranker *run) {
    const kh_route_end mirrors = run->routes.sums.mirrors;
    if (!mirrors.values)
        return;
    const double *sums = run->product.sums;
    bool narrow = run->narrow;
#pragma omp parallel for num_threads(run->world->context->threads) if (mirrors.count > CHUNK)
    for (uint64_t i = 0; i < mirrors.count; i++)
        kh_set_share(mirrors.values, narrow, i, sums[mirrors.vertices[i]]);
}

static uint64_t first_entry_from(const kh_route_end *own, int rank, uint32_t vertex) {
    uint64_t low = own->starts[rank];
    for (uint64_t high = own->starts[rank + 1]; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if (own->vertices[middle] < vertex)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static kinhop_status index_entries(const ranker *run, const kh_route_end *own,
                                   const uint64_t **index) {
    kh_world *world = run->world;
    uint64_t size = world->size;
    uint64_t *entries =
        KH_NEW(world->context, &world->scratch, uint64_t, (run->chunk_count + 1) * size);
    if (!entries)
        return KINHOP_NO_MEMORY;
    for (uint64_t chunk = 0; chunk <= run->chunk_count; chunk++)
        for (int rank = 0; rank < world->size; rank++)
            entries[chunk * size + rank] = first_entry_from(own, rank, chunk_start(run, chunk));
    *index = entries;
    return KINHOP_OK;
}

static inline void prefetch_entries(const kh_route_end *own, bool narrow, uint64_t entry) {
    kh_prefetch_stream(own->vertices, sizeof *own->vertices, entry);
    kh_prefetch_stream(own->values, kh_share_bytes(narrow), entry);
}

static void add_mirrors_sums(const ranker *run, uint64_t chunk) {
    const kh_route_end own = run->routes.sums.own;
    double *sums = run->product.sums + run->first_own;
    bool narrow = run->narrow;
    int size = run->world->size;
    const uint64_t *entries = run->sum_entries + chunk * size;
    for (int rank = 0; rank < size; rank++)
        for (uint64_t i = entries[rank]; i < entries[size + rank]; i++) {
            prefetch_entries(&own, narrow, i);
            sums[own.vertices[i]] += kh_share_at(own.values, narrow, i);
        }
}

/* Puts a chunk's shares where the next step will send them from, and where it will sum them. */
static void offer_shares(const ranker *run, const void *shares, uint64_t chunk) {
    const kh_route_end own = run->routes.shares.own;
    const double *portions = run->routes.sent_portions;
    bool narrow = run->narrow;
    int size = run->world->size;
    const uint64_t *entries = run->share_entries + chunk * size;
    for (int rank = 0; rank < size; rank++) {
        for (uint64_t i = entries[rank]; i < entries[size + rank]; i++) {
            prefetch_entries(&own, narrow, i);
            double share = kh_share_at(shares, narrow, own.vertices[i]);
            kh_set_share(own.values, narrow, i, portions ? share * portions[i] : share);
        }
    }
    portions = run->routes.own_portions;
    void *values = (char *)run->product.values + run->first_own * kh_share_bytes(narrow);
    uint64_t end = chunk_start(run, chunk + 1);
    for (uint64_t vertex = chunk_start(run, chunk); vertex < end; vertex++) {
        double share = kh_share_at(shares, narrow, vertex);
        kh_set_share(values, narrow, vertex, portions ? share * portions[vertex] : share);
    }
}

/* ---- A step ---- */

static kinhop_status on_mirrors(ranker *run, kh_range_call *call) {
    kinhop_context *context = run->world->context;
    KH_TRY(call(context, &run->product, 0, run->first_own));
    return call(context, &run->product, run->first_own + run->own_count,
                run->job->graph->rows.vertex_count);
}

static kinhop_status on_own(ranker *run, kh_range_call *call) {
    return call(run->world->context, &run->product, run->first_own,
                run->first_own + run->own_count);
}

static kinhop_status sum_into_mirrors(ranker *run) {
    KH_TRY(on_own(run, kh_load_values));
    KH_TRY(on_mirrors(run, kh_sum_links));
    pack_sums(run);
    return KINHOP_OK;
}

static void update_chunk(const ranker *run, const kh_control *control, uint32_t chunk) {
    uint32_t first = chunk_start(run, chunk);
    uint32_t end = chunk_start(run, chunk + 1);
    size_t offset = first * kh_share_bytes(run->narrow);
    add_mirrors_sums(run, chunk);
    kh_update update = {
        .narrow = run->narrow,
        .count = end - first,
        .alpha = control->alpha,
        .momentum = control->momentum,
        .jump_mass = control->jump_mass,
        .even_jump = run->even_rank,
        .jump = run->job->jump ? run->job->jump + first : NULL,
        .degrees = run->routes.degrees + first,
        .shares = run->shares + offset,
        .next_shares = run->older_shares + offset,
        .sums = run->product.sums + run->first_own + first,
    };
    kh_totals totals = {0};
    kh_choose_update_loop()(&update, 0, &totals);
    run->totals[chunk] = totals;
    offer_shares(run, run->older_shares, chunk);
}

/* It must follow an agreement directly. */
static kinhop_status take_step(ranker *run, const kh_control *control) {
    kh_world *world = run->world;
    KH_TRY(kh_begin_transfer(world, run->routes.shares.transfer));
    kinhop_status status = sum_into_mirrors(run);
    KH_TRY(kh_begin_transfer(world, run->routes.sums.transfer)); /* even so, as the others do */
    KH_TRY(status);
    KH_TRY(kh_progress(world->context, control->steps, kh_control_expected_steps(control)));

    KH_TRY(kh_end_transfer(world, run->routes.shares.transfer));
    unpack_shares(run);
    KH_TRY(on_mirrors(run, kh_load_values));
    KH_TRY(on_own(run, kh_sum_links));

    KH_TRY(kh_end_transfer(world, run->routes.sums.transfer));
#pragma omp parallel for num_threads(world->context->threads)                                      \
    schedule(dynamic) if (run->chunk_count > 1)
    for (uint32_t chunk = 0; chunk < run->chunk_count; chunk++)
        update_chunk(run, control, chunk);
    char *next_shares = run->older_shares;
    run->older_shares = run->shares;
    run->shares = next_shares;
    return KINHOP_OK;
}

/* ---- The whole job ---- */

static kinhop_status add_totals(const ranker *run, double *change, double *linked) {
    double totals[2];
    kh_add_totals(run->totals, run->chunk_count, &totals[0], &totals[1]);
    KH_TRY(kh_add_reals(run->world, totals, 2));
    *change = totals[0];
    *linked = totals[1];
    return KINHOP_OK;
}

static kinhop_status set_up(ranker *run, const kinhop_mpi_graph *graph, kinhop_location location) {
    kh_world *world = run->world;
    kinhop_context *context = world->context;
    run->product = (kh_product){.graph = graph->local,
                                .weighted = run->job->weighted,
                                .precision = run->job->precision,
                                .between_blocks = nudge,
                                .user = world};
    /* So the product keeps off the values and sums of the mirrors while they travel. */
    KH_TRY(kh_set_seams(context, graph->local, run->first_own, run->first_own + run->own_count));
    KH_TRY(kh_open_product(context, &world->scratch, location, &run->product));
    kh_begin_phase(context, "rank", location);
    KH_TRY(kh_find_routes(world, graph, &run->product, &run->routes));
    KH_TRY(index_entries(run, &run->routes.shares.own, &run->share_entries));
    KH_TRY(index_entries(run, &run->routes.sums.own, &run->sum_entries));
    size_t share_bytes = kh_share_bytes(run->narrow);
    run->shares = kh_allocate(context, &world->scratch, run->own_count, share_bytes);
    run->older_shares = kh_allocate(context, &world->scratch, run->own_count, share_bytes);
    run->totals = KH_NEW(context, &world->scratch, kh_totals, run->chunk_count);
    return run->shares && run->older_shares && run->totals ? KINHOP_OK : KINHOP_NO_MEMORY;
}

kinhop_status kh_pagerank_steps(kh_world *world, const kinhop_mpi_graph *graph,
                                const kh_pagerank_job *job, kinhop_location location,
                                kh_control *control, uint64_t *bytes_a_step) {
    ranker run = {.world = world,
                  .job = job,
                  .narrow = job->precision == KINHOP_FLOAT32,
                  .even_rank = 1.0 / graph->vertex_count,
                  .first_own = kh_first_own(graph),
                  .own_count = kh_own_count(graph),
                  .chunk_count = kh_divide_up(kh_own_count(graph), CHUNK)};
    KH_TRY(set_up(&run, graph, location));
    *bytes_a_step =
        (run.routes.shares.own.count + run.routes.sums.mirrors.count) * kh_share_bytes(run.narrow);

    for (uint32_t chunk = 0; chunk < run.chunk_count; chunk++) {
        run.totals[chunk] =
            kh_start_shares(job->start, run.even_rank, run.routes.degrees, run.narrow,
                            chunk_start(&run, chunk), chunk_start(&run, chunk + 1), run.shares);
        offer_shares(&run, run.shares, chunk);
    }
    double change = 0;
    double linked = 0;
    KH_TRY(add_totals(&run, &change, &linked));
    kh_control_begin(control, linked);

    while (control->outcome == KH_RUNNING) {
        KH_TRY(take_step(&run, control));
        KH_TRY(add_totals(&run, &change, &linked));
        kh_control_advance(control, change, linked);
    }
    if (control->outcome == KH_EXHAUSTED)
        return KINHOP_OK;
    int threads = world->context->threads;
    double cut = kh_restore_ranks(run.shares, run.routes.degrees, run.narrow, run.own_count,
                                  threads, job->ranks);
    if (!kh_may_need_scaling(control))
        return KINHOP_OK;
    KH_TRY(kh_add_reals(world, &cut, 1));
    kh_rescale_ranks(cut, run.narrow, run.own_count, threads, job->ranks);
    return KINHOP_OK;
}
