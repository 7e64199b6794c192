/* SEARCH on the CPU. Each thread takes a source at a time and searches alone, with no atomics and
 * no barriers: breadth first for hops, and by Dijkstra's algorithm for weights. If the sources are
 * too few for that and the graph is large, all threads search together from each in turn. */
#include "graph/buckets.h"
#include "graph/paths/pairs/cpu/engine.h"
#include "graph/paths/pairs/cpu/radix_heap.h"

#include <omp.h>
#include <stdatomic.h>

/* Below this much work in one search, threads do not gain by sharing it. */
#define MIN_SHARED_WORK 0x1p20
/* A thread looks up after so many arcs and vertices: about a tenth of a second, at the slowest. */
#define WORK_BETWEEN_POLLS (1 << 23)
/* A thread has so many rows of a batch if its memory allows, as searches differ in length. */
#define ROWS_A_THREAD 4
#define MAX_BYTES_A_THREAD (32 << 20)

#define SIFTED_ARCS 256

typedef struct searches searches;

typedef struct searcher {
    _Alignas(KH_CACHE_LINE) searches *team;
    void *lengths;
    uint32_t *queue; /* for hops */
    kh_link *links;  /* for weights */
    uint64_t work;   /* since the last poll */
} searcher;

struct searches {
    kinhop_context *context;
    const kh_search *search;
    const kh_pair_loops *loops;
    searcher *searchers; /* NULL if the threads search together */
    int threads;
    atomic_uint_least64_t next_row;
    uint32_t first_row;
    atomic_bool cancelled;
};

/* Whether to go on. */
static bool poll(searcher *self) {
    searches *team = self->team;
    self->work = 0;
    if (self == team->searchers && !team->cancelled) {
        uint64_t total = team->search->source_count;
        uint64_t taken = kh_max(team->next_row, team->threads) - team->threads;
        if (kh_progress(team->context, kh_min(team->first_row + taken, total), total) != KINHOP_OK)
            team->cancelled = true;
    }
    return !team->cancelled;
}

static inline bool charge(searcher *self, uint64_t arcs) {
    self->work += arcs + 1;
    return self->work < WORK_BETWEEN_POLLS || poll(self);
}

static void count_hops(searcher *self, uint32_t source) {
    const kh_search *search = self->team->search;
    const uint64_t *offsets = search->rows.offsets;
    const uint32_t *targets = search->rows.targets;
    uint32_t count = search->rows.vertex_count;
    int32_t bound = kh_narrow_bound(search->bound);
    int32_t *lengths = self->lengths;
    uint32_t *queue = self->queue;
    for (uint32_t vertex = 0; vertex < count; vertex++)
        lengths[vertex] = KH_NARROW_UNREACHED;
    lengths[source] = 0;
    queue[0] = source;
    for (uint32_t head = 0, tail = 1; head < tail && tail < count; head++) {
        uint32_t vertex = queue[head];
        uint64_t end = offsets[vertex + 1];
        if (lengths[vertex] >= bound || !charge(self, end - offsets[vertex]))
            return;
        int32_t length = lengths[vertex] + 1;
        /* No branch could guess which targets are new. The queue has a place to spare. */
        for (uint64_t arc = offsets[vertex]; arc < end; arc++) {
            uint32_t target = targets[arc];
            int32_t old = lengths[target];
            lengths[target] = old < length ? old : length;
            queue[tail] = target;
            tail += old > length;
        }
    }
}

/* As in lengths.h, but quicker for knowing that nothing is negative. */
static inline uint64_t extend(uint64_t length, const void *weights, kinhop_type type, bool narrow,
                              uint64_t arc) {
    if (!kh_type_is_float(type)) {
        uint64_t weight = weights ? (uint64_t)kh_integer_at(weights, type, arc) : 1;
        return kh_min(length + weight, narrow ? KH_NARROW_TOO_FAR : KH_TOO_FAR);
    }
    double weight = kh_double_at(weights, type, arc);
    double sum = kh_real_of_length((int64_t)length) + weight;
    if (isinf(sum))
        return isinf(weight) ? KH_UNREACHED : KH_TOO_FAR;
    memcpy(&length, &sum, sizeof sum);
    return length;
}

/* Compiled once for each type of weight and width of length. */
static inline __attribute__((always_inline)) void dijkstra_as(searcher *self, uint32_t source,
                                                              kinhop_type type, bool narrow) {
    const kh_search *search = self->team->search;
    const kh_rows rows = search->rows;
    uint64_t bound = narrow ? kh_narrow_bound(search->bound) : search->bound;
    uint32_t *narrows = self->lengths;
    uint64_t *wides = self->lengths;
    for (uint32_t vertex = 0; vertex < rows.vertex_count; vertex++)
        if (narrow)
            narrows[vertex] = KH_NARROW_UNREACHED;
        else
            wides[vertex] = KH_UNREACHED;
    memset((char *)self->lengths + (size_t)source * (narrow ? 4 : 8), 0, narrow ? 4 : 8);

    kh_radix_heap heap = {.links = self->links};
    for (uint32_t vertex = source; vertex != KINHOP_NONE;
         vertex = kh_heap_take(&heap, narrows, narrow)) {
        uint64_t end = rows.offsets[vertex + 1];
        if (!charge(self, end - rows.offsets[vertex]))
            return;
        uint64_t length = heap.last;
        for (uint64_t arc = rows.offsets[vertex]; arc < end;) {
            /* Few arcs gain, and no branch could guess which, so they are sifted without one. */
            uint64_t gaining[SIFTED_ARCS];
            uint32_t count = 0;
            for (uint64_t stop = kh_min(arc + SIFTED_ARCS, end); arc < stop; arc++) {
                gaining[count] = arc;
                count += extend(length, rows.weights, type, narrow, arc) <
                         (narrow ? narrows[rows.targets[arc]] : wides[rows.targets[arc]]);
            }
            for (uint32_t i = 0; i < count; i++) {
                uint32_t target = rows.targets[gaining[i]];
                uint64_t offer = extend(length, rows.weights, type, narrow, gaining[i]);
                if (offer >= (narrow ? narrows[target] : wides[target]) || offer > bound)
                    continue;
                if (narrow)
                    narrows[target] = (uint32_t)offer;
                else
                    wides[target] = offer;
                kh_heap_put(&heap, target, offer);
            }
        }
    }
}

static void search_alone(searcher *self, uint32_t source) {
    const kh_search *search = self->team->search;
    kinhop_type type = search->rows.weight_type;
    if (self->queue)
        count_hops(self, source);
    else if (search->scale == KH_NARROW)
        dijkstra_as(self, source, KINHOP_INT32, true);
    else if (type == KINHOP_FLOAT32)
        dijkstra_as(self, source, KINHOP_FLOAT32, false);
    else if (type == KINHOP_FLOAT64)
        dijkstra_as(self, source, KINHOP_FLOAT64, false);
    else if (type == KINHOP_INT64)
        dijkstra_as(self, source, KINHOP_INT64, false);
    else
        dijkstra_as(self, source, KINHOP_INT32, false);
}

static kinhop_status equip(kinhop_context *context, kh_pool *pool, searches *team, searcher *self) {
    const kh_search *search = team->search;
    uint32_t count = search->rows.vertex_count;
    *self = (searcher){.team = team};
    self->lengths = kh_allocate(context, pool, count, kh_length_size(search->scale));
    if (!search->rows.weights && search->scale == KH_NARROW) {
        self->queue = KH_NEW(context, pool, uint32_t, count + 1);
        return self->lengths && self->queue ? KINHOP_OK : context->status;
    }
    self->links = KH_NEW(context, pool, kh_link, KH_HEAP_BUCKETS + count);
    if (!self->lengths || !self->links)
        return context->status;
    for (uint32_t item = 0; item < KH_HEAP_BUCKETS + count; item++)
        self->links[item] = (kh_link){item, item};
    return KINHOP_OK;
}

/* A shared search for hops also pulls, which skips most arcs, and so is worth more sources. */
static bool should_share(const kinhop_context *context, const kh_search *search) {
    if (search->rows.vertex_count > UINT32_MAX - KH_HEAP_BUCKETS)
        return true;
    uint64_t enough = (uint64_t)context->threads * (search->rows.weights ? 1 : ROWS_A_THREAD);
    return search->source_count < enough && kh_search_work(&search->rows) >= MIN_SHARED_WORK;
}

kinhop_status kh_open_searches_cpu(kinhop_context *context, kh_engine *engine) {
    const kh_search *search = &engine->pairs->search;
    searches *team = KH_NEW_ZEROED(context, engine->pool, searches, 1);
    if (!team)
        return context->status;
    engine->state = team;
    team->context = context;
    team->search = search;
    team->loops = kh_pick_pair_loops();
    if (should_share(context, search)) {
        engine->batch_rows = 1;
        return KINHOP_OK;
    }

    double work = fmin(search->source_count * kh_search_work(&search->rows), 0x1p62);
    team->threads = (int)kh_min(kh_threads_for(context, (uint64_t)work), search->source_count);
    uint64_t rows_a_thread = kh_min(
        ROWS_A_THREAD, kh_divide_up(MAX_BYTES_A_THREAD, kh_max(engine->staged_row_bytes, 1)));
    engine->batch_rows = (uint32_t)kh_max(kh_round_up(engine->batch_rows, team->threads),
                                          rows_a_thread * team->threads);
    team->searchers = KH_NEW(context, engine->pool, searcher, team->threads);
    if (!team->searchers)
        return context->status;
#pragma omp parallel for num_threads(team->threads)
    for (int thread = 0; thread < team->threads; thread++)
        equip(context, engine->pool, team, &team->searchers[thread]);
    return context->status;
}

static const void *read_piece(const void *lengths, const kh_row_batch *batch, uint32_t row,
                              uint32_t first, uint32_t count, void *room) {
    (void)row, (void)count, (void)room;
    return (const char *)lengths + first * kh_length_size(batch->scale);
}

/* For a batch of one row. */
static kinhop_status search_together(kinhop_context *context, kh_pool *scratch,
                                     const searches *team, const kh_row_batch *batch) {
    kh_search search = *team->search;
    search.sources = batch->sources;
    search.source_count = 1;
    uint32_t cycle_length = 0;
    KH_TRY(kh_run_search(context, scratch, &search, KINHOP_PATHS_AUTO, NULL, &cycle_length));
    kh_finish_rows_cpu(context, team->loops, batch, 0, 1, read_piece, search.lengths);
    return KINHOP_OK;
}

kinhop_status kh_fill_searches_cpu(kinhop_context *context, kh_engine *engine,
                                   const kh_row_batch *batch) {
    searches *team = engine->state;
    if (!team->searchers) {
        kh_pool scratch = {0};
        kinhop_status status = search_together(context, &scratch, team, batch);
        kh_pool_release(&scratch);
        return status;
    }
    team->first_row = batch->first;
    team->next_row = 0;
#pragma omp parallel num_threads(team->threads)
    {
        searcher *self = &team->searchers[omp_get_thread_num()];
        for (uint64_t row = team->next_row++; row < batch->rows && !team->cancelled;
             row = team->next_row++) {
            search_alone(self, batch->sources[row]);
            kh_finish_row_cpu(team->loops, batch, (uint32_t)row, self->lengths);
        }
    }
    return context->status;
}
