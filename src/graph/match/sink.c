/* Turns what a search finds into what the caller asked for. */
#include "graph/match/sink.h"

#include "graph/match/symmetry.h"
#include "graph/match/walk/rules.h"

#include <inttypes.h>
#include <omp.h>
#include <string.h>

enum {
    /* A batch starts small and doubles while the caller is quick to take it. */
    FIRST_BATCH_ROWS = 64,
    BATCH_IDS_A_THREAD = 1 << 17, /* a few of the pieces in which tables are written */
    MAX_BATCH_IDS = 1 << 22
};
/* The clock and the progress callback wait for a batch. */
#define SLOW_BATCH_SECONDS 0.05

struct kh_sink {
    kinhop_match_options options;
    bool beats;
    uint64_t count;             /* the batch included */
    kinhop_match_ending ending; /* KINHOP_MATCH_COMPLETE until there is a reason to stop */
    uint64_t multiplier;        /* how many matches each that is found stands for */

    /* The rest is for listing. */
    uint32_t width;
    kh_symmetries symmetries; /* along the pattern's own order */
    uint64_t movable;         /* the vertices whose orbits hold others */
    kh_moves *moves;
    uint32_t *batch;
    uint64_t waiting, room, capacity; /* in rows */
};

static bool is_open(const kh_sink *sink) {
    return sink->ending == KINHOP_MATCH_COMPLETE;
}

static void add_to_count(kh_sink *sink, uint64_t count) {
    sink->count = kh_min(kh_add_counts(sink->count, count), sink->options.limit);
    if (sink->count == sink->options.limit)
        sink->ending = KINHOP_MATCH_AT_LIMIT;
}

static void hand_on(kh_sink *sink) {
    if (sink->ending == KINHOP_MATCH_STOPPED || (sink->waiting == 0 && !sink->beats))
        return;
    double start = omp_get_wtime();
    bool goes_on = sink->options.take(sink->options.user, sink->batch, sink->waiting);
    if (!goes_on && sink->ending != KINHOP_MATCH_AT_LIMIT)
        sink->ending = KINHOP_MATCH_STOPPED;
    if (omp_get_wtime() - start > SLOW_BATCH_SECONDS)
        sink->room = kh_divide_up(sink->room, 2);
    else if (sink->waiting == sink->room)
        sink->room = kh_min(2 * sink->room, sink->capacity);
    sink->waiting = 0;
}

kinhop_status kh_sink_poll(kinhop_context *context, kh_sink *sink) {
    hand_on(sink);
    return kh_progress(context, sink->count, 0);
}

bool kh_sink_lists(const kh_sink *sink) {
    return sink->options.take != NULL;
}

uint64_t kh_sink_appetite(const kh_sink *sink) {
    return is_open(sink) ? (sink->options.limit - sink->count - 1) / sink->multiplier + 1 : 0;
}

void kh_sink_count(kh_sink *sink, uint64_t count) {
    add_to_count(sink, kh_multiply_counts(count, sink->multiplier));
}

/* ---- Listing ---- */

static kinhop_status add_row(kinhop_context *context, kh_sink *sink, const uint32_t *images) {
    memcpy(sink->batch + sink->waiting++ * sink->width, images, sink->width * sizeof *images);
    add_to_count(sink, 1);
    return sink->waiting == sink->room ? kh_sink_poll(context, sink) : KINHOP_OK;
}

/* The match in which `vertex` has the image of `other`, and those before it keep theirs. */
static void move_images(const kh_sink *sink, uint32_t vertex, uint32_t other,
                        const uint32_t *images, uint32_t *moved) {
    const uint8_t *move = (*sink->moves)[vertex][other];
    for (uint32_t each = 0; each < sink->width; each++)
        moved[each] = images[move[each]];
}

/* Each symmetry is one product of a move for every vertex. */
static kinhop_status add_every_row(kinhop_context *context, kh_sink *sink, const uint32_t *images,
                                   uint64_t movable) {
    if (!movable)
        return add_row(context, sink, images);
    uint32_t vertex = kh_lowest_bit(movable), moved[KH_MAX_QUERY];
    movable &= movable - 1;
    KH_TRY(add_every_row(context, sink, images, movable));
    KH_FOR_EACH_BIT (other, sink->symmetries.orbits[vertex] & ~kh_bit(vertex)) {
        if (!is_open(sink))
            break;
        move_images(sink, vertex, other, images, moved);
        KH_TRY(add_every_row(context, sink, moved, movable));
    }
    return KINHOP_OK;
}

/* Each vertex in turn takes the least image that its orbit has. */
static kinhop_status add_least_row(kinhop_context *context, kh_sink *sink, const uint32_t *images,
                                   uint64_t movable) {
    KH_FOR_EACH_BIT (vertex, movable) {
        uint32_t best = vertex, moved[KH_MAX_QUERY];
        KH_FOR_EACH_BIT (other, sink->symmetries.orbits[vertex])
            best = images[other] < images[best] ? other : best;
        if (best != vertex) {
            move_images(sink, vertex, best, images, moved);
            return add_least_row(context, sink, moved, movable & ~kh_bits_through(vertex));
        }
    }
    return add_row(context, sink, images);
}

kinhop_status kh_sink_match(kinhop_context *context, kh_sink *sink, const uint32_t *images) {
    if (!is_open(sink))
        return KINHOP_OK;
    return sink->options.unique ? add_least_row(context, sink, images, sink->movable)
                                : add_every_row(context, sink, images, sink->movable);
}

/* ---- Opening and closing ---- */

static void find_own_symmetries(kh_sink *sink, const kh_pattern *pattern) {
    uint8_t order[KH_MAX_QUERY];
    for (uint32_t vertex = 0; vertex < KH_MAX_QUERY; vertex++)
        order[vertex] = (uint8_t)vertex;
    kh_find_symmetries(pattern, order, &sink->symmetries, sink->moves);
    for (uint32_t vertex = 0; vertex < pattern->size; vertex++)
        if (sink->symmetries.orbits[vertex] != kh_bit(vertex))
            sink->movable |= kh_bit(vertex);
    if (!sink->options.unique)
        sink->multiplier = sink->symmetries.count;
}

static kinhop_status prepare_to_list(kinhop_context *context, kh_pool *pool, uint32_t width,
                                     kh_sink *sink) {
    uint64_t ids = kh_min((uint64_t)context->threads * BATCH_IDS_A_THREAD, MAX_BATCH_IDS);
    sink->width = width;
    sink->capacity = kh_min(ids / width, sink->options.limit);
    sink->room = kh_min(FIRST_BATCH_ROWS, sink->capacity);
    sink->batch = KH_NEW(context, pool, uint32_t, sink->capacity * width);
    sink->moves = KH_NEW(context, pool, kh_moves, 1);
    return sink->batch && sink->moves ? KINHOP_OK : KINHOP_NO_MEMORY;
}

kinhop_status kh_open_sink(kinhop_context *context, kh_pool *pool, const kh_pattern *pattern,
                           const kinhop_match_options *options, bool beats, kh_sink **out) {
    kh_sink *sink = *out = KH_NEW(context, pool, kh_sink, 1);
    if (!sink)
        return KINHOP_NO_MEMORY;
    *sink = (kh_sink){.options = *options, .beats = beats, .multiplier = 1};
    add_to_count(sink, 0); /* a limit of 0 is reached already */
    if (!pattern)
        return KINHOP_OK;
    if (options->take)
        KH_TRY(prepare_to_list(context, pool, pattern->size, sink));
    if (options->take || !options->unique)
        find_own_symmetries(sink, pattern);
    return KINHOP_OK;
}

kinhop_status kh_close_sink(kinhop_context *context, kh_sink *sink, bool timed_out,
                            kinhop_match_result *result) {
    if (timed_out && is_open(sink))
        sink->ending = KINHOP_MATCH_TIMED_OUT;
    hand_on(sink);
    result->count = sink->count;
    result->ending = sink->ending;
    if (sink->count < UINT64_MAX)
        return KINHOP_OK;
    return KH_FAIL(context, KINHOP_TOO_LARGE,
                   "There are %" PRIu64 " matches or more, which overflows a count of 64 bits%s.",
                   UINT64_MAX,
                   sink->multiplier > 1 ? "; --unique counts those that differ only by a symmetry "
                                          "of the query once"
                                        : "");
}
