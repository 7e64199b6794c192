/* The first stage of strong components, on the whole graph.
 *
 * Searches both ways from a hub find a small world's giant component, and little else is left. In a
 * deep graph they soon give up; there, ends of edges that go both ways are joined, which shrinks a
 * road network several times. The arcs that remain go to the second stage. */
#include "graph/components/gpu/strong.cuh"

#include "gpu/channels.cuh"
#include "graph/gpu/levels.cuh"
#include "graph/gpu/sets.cuh"
#include "graph/gpu/sweep.cuh"

enum {
    FORWARD = 1,
    BACKWARD = 2,
    CORE = FORWARD | BACKWARD
};

/* What the two searches have visited. */
struct reach {
    uint32_t *forward;
    uint32_t *backward;
    unsigned finished; /* the sides whose search did not give up */

    __device__ unsigned sides_of(uint32_t vertex) const {
        return kh_has_bit(forward, vertex) * FORWARD | kh_has_bit(backward, vertex) * BACKWARD;
    }
    __device__ bool is_done_with(unsigned sides) const {
        return (sides & finished) == CORE;
    }
    /* Whether an arc between such ends may have something to join. */
    __device__ bool is_open(unsigned one, unsigned other) const {
        return ((one ^ other) & finished) == 0 && (one & other) != CORE;
    }
};

/* On the GPU, and zeros at first. */
struct hub {
    unsigned long long rated;   /* its rating above its id */
    uint32_t smallest_inverted; /* of the core, so that a maximum finds it */
};

struct mailbox {
    uint64_t count;
    kh_level_plan plan;
    kh_course course;
};

struct room {
    mailbox *mail;
    hub *pivot;
    kh_frontier frontier;
    reach reached;
    kh_remainder rest;
};

/* The vertex with the greatest product of degrees is the likeliest to lie in a giant. */
static __global__ void choose_pivot(const uint64_t *out, const uint64_t *in, uint32_t count,
                                    hub *pivot) {
    unsigned long long best = 0;
    KH_FOR_EACH (vertex, count) {
        float rating =
            (float)(out[vertex + 1] - out[vertex]) * (float)(in[vertex + 1] - in[vertex]);
        best = kh_max(best, (uint64_t)__float_as_uint(rating) << 32 | vertex);
    }
    best = kh_warp_max(best);
    if (kh_lane() == 0 && best > *(volatile unsigned long long *)&pivot->rated)
        atomicMax(&pivot->rated, best);
}

static __global__ void start_from_pivot(kh_frontier frontier, const hub *pivot, uint32_t *visited) {
    uint32_t vertex = (uint32_t)pivot->rated;
    KH_FOR_EACH (word, (uint64_t)frontier.chunks * KH_WARP) {
        frontier.waiting[word] = word == vertex / KH_WARP ? 1u << vertex % KH_WARP : 0;
        visited[word] = 0;
        if (word == 0)
            *frontier.cut = 0;
    }
}

static __global__ void find_smallest_of_core(reach reached, uint64_t words, hub *pivot) {
    uint32_t inverted = 0;
    KH_FOR_EACH (word, words) {
        if (uint32_t bits = reached.forward[word] & reached.backward[word])
            inverted = max(inverted, ~((uint32_t)word * KH_WARP + __ffs(bits) - 1));
    }
    inverted = kh_warp_max(inverted);
    if (kh_lane() == 0 && inverted > 0)
        atomicMax(&pivot->smallest_inverted, inverted);
}

static __global__ void label_core(reach reached, const hub *pivot, uint32_t *labels,
                                  uint32_t count) {
    KH_FOR_EACH (vertex, count) {
        labels[vertex] = reached.sides_of((uint32_t)vertex) == CORE ? ~pivot->smallest_inverted
                                                                    : (uint32_t)vertex;
    }
}

struct start {
    uint32_t vertex;
    unsigned sides;
};

/* `visit(source, target, open)` is called by the whole warp. */
template <typename Visit>
static __device__ void sweep_open_arcs(const kh_rows &rows, const reach &reached, Visit visit) {
    const int WIDTH = 2;
    auto leave = [&](uint32_t vertex, start *note) {
        *note = {vertex, reached.sides_of(vertex)};
        return !reached.is_done_with(note->sides);
    };
    kh_sweep_rows<WIDTH, start>(rows, leave, [&](const auto &batch) {
        uint32_t ends[WIDTH];
        bool open[WIDTH];
#pragma unroll
        for (int i = 0; i < WIDTH; i++) {
            ends[i] = rows.targets[batch.arc[i]];
            open[i] =
                batch.real[i] & reached.is_open(batch.note[i].sides, reached.sides_of(ends[i]));
        }
#pragma unroll
        for (int i = 0; i < WIDTH; i++)
            visit(batch.note[i].vertex, ends[i], open[i]);
    });
}

static __device__ bool has_arc(const kh_rows &rows, uint32_t source, uint32_t target) {
    uint64_t low = rows.offsets[source];
    for (uint64_t high = rows.offsets[source + 1]; low < high;) {
        uint64_t middle = (low + high) / 2;
        uint32_t found = rows.targets[middle];
        if (found == target)
            return true;
        if (found < target)
            low = middle + 1;
        else
            high = middle;
    }
    return false;
}

static __global__ void join_two_way_ends(kh_rows rows, reach reached, uint32_t *labels) {
    sweep_open_arcs(rows, reached, [&](uint32_t source, uint32_t target, bool open) {
        if (open && target < source && has_arc(rows, target, source))
            kh_unite(labels, source, target);
    });
}

static __global__ void gather_remainder(kh_edge_list<kh_arc> list, kh_rows rows, reach reached,
                                        const uint32_t *labels) {
    kh_gatherer<kh_arc> gatherer = {list};
    sweep_open_arcs(rows, reached, [&](uint32_t source, uint32_t target, bool open) {
        kh_arc arc = {labels[source], labels[open ? target : source]};
        gatherer.add(arc, arc.source != arc.target);
    });
    gatherer.finish();
}

/* The searches' pieces later hold the remainder, if it fits. */
static kinhop_status open_room(kinhop_context *context, const kh_rows *rows, room *own) {
    static_assert(sizeof(kh_piece) == sizeof(kh_arc), "They share memory.");
    uint64_t words = kh_bitmap_words(rows->vertex_count);
    kh_edge_list<kh_arc> *list = &own->rest.list;
    *own = {};
    own->frontier = kh_frontier_for(rows);
    KH_TRY(kh_carve_channel(context, &own->mail, [&](kh_carver *carver) {
        own->pivot = kh_carve<hub>(carver, 1);
        list->counter.running = kh_carve<kh_running_count>(carver, 1);
        list->kept = kh_carve<uint32_t>(carver, kh_most_segments(context));
        own->rest.team = kh_carve_team(context, carver);
        own->rest.bitmaps = kh_carve<uint32_t>(carver, 2 * words);
        own->frontier.cut = kh_carve<unsigned long long>(carver, 1);
        own->frontier.waiting = kh_carve<uint32_t>(carver, words);
        own->frontier.pieces = kh_carve<kh_piece>(carver, kh_most_pieces(rows));
    }));
    own->reached = {own->rest.bitmaps, own->rest.bitmaps + words, 0};
    own->rest.course = &own->mail->course;
    list->counter.total = &own->mail->count;
    list->edges = (kh_arc *)own->frontier.pieces;
    list->capacity = kh_most_pieces(rows);
    KH_TRY(kh_gpu_zero(context, own->pivot, 1));
    return kh_gpu_zero(context, list->counter.running, 1);
}

static kinhop_status search_side(kinhop_context *context, const kh_rows *rows,
                                 const kh_hints *hints, unsigned side, room *own) {
    kh_levels search = {
        own->frontier, *hints,      side == FORWARD ? own->reached.forward : own->reached.backward,
        NULL,          KINHOP_NONE, INT32_MAX};
    search.frontier.offsets = rows->offsets;
    search.frontier.targets = rows->targets;
    KH_TRY(kh_launch(context, start_from_pivot,
                     kh_grid_for(context, kh_bitmap_words(rows->vertex_count)), search.frontier,
                     own->pivot, search.visited));
    KH_TRY(kh_run_levels(context, own->rest.team, rows, search, &own->mail->plan));
    own->reached.finished |= own->mail->plan.outcome == KH_LEVELS_FINISHED ? side : 0;
    return KINHOP_OK;
}

static kinhop_status find_core(kinhop_context *context, kh_components *job, room *own) {
    const kh_rows *out = &job->rows;
    const kh_rows *in = NULL;
    const kh_hints *forward = NULL;
    const kh_hints *backward = NULL;
    KH_TRY(kh_graph_hints(context, job->graph, KH_ALONG_ARCS, &forward));
    KH_TRY(kh_graph_hints(context, job->graph, KH_AGAINST_ARCS, &backward));
    KH_TRY(kh_graph_rows_in(context, job->graph, KINHOP_GPU, &in));
    KH_TRY(open_room(context, out, own));

    uint32_t count = out->vertex_count;
    uint64_t words = kh_bitmap_words(count);
    KH_TRY(kh_launch(context, choose_pivot, kh_grid_for(context, count), out->offsets, in->offsets,
                     count, own->pivot));
    KH_TRY(search_side(context, out, forward, FORWARD, own));
    KH_TRY(search_side(context, in, backward, BACKWARD, own));
    KH_TRY(kh_launch(context, find_smallest_of_core, kh_grid_for(context, words), own->reached,
                     words, own->pivot));
    return kh_launch(context, label_core, kh_grid_for(context, count), own->reached, own->pivot,
                     job->labels, count);
}

kinhop_status kh_strong_components_gpu(kinhop_context *context, kh_pool *scratch,
                                       kh_components *job) {
    const kh_rows *rows = &job->rows;
    kh_grid sweep = kh_grid_for_sweep(context, rows);
    room own;
    KH_TRY(find_core(context, job, &own));
    if (job->method == KINHOP_COMPONENTS_AUTO) {
        KH_TRY(kh_launch(context, join_two_way_ends, sweep, *rows, own.reached, job->labels));
        KH_TRY(kh_flatten_sets(context, job->labels, rows->vertex_count));
    }
    kh_edge_list<kh_arc> *list = &own.rest.list;
    KH_TRY(kh_gather_list(context, scratch, list, [&] {
        return kh_launch(context, gather_remainder, sweep, *list, *rows, own.reached, job->labels);
    }));
    KH_TRY(kh_split_remainder(context, scratch, job, &own.rest));
    return kh_flatten_and_count_sets(context, job->labels, rows->vertex_count, list->counter,
                                     &job->count);
}
