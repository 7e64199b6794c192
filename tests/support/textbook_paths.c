#include "support/textbook_paths.h"

#include <math.h>

static amount plus(amount a, amount b) {
    return (amount){a.whole + b.whole, a.real + b.real};
}

static bool less(amount a, amount b) {
    return a.whole < b.whole || a.real < b.real;
}

bool distance_fits(amount distance, bool real, kinhop_type type) {
    if (real)
        return isfinite(distance.real);
    if (type == KINHOP_INT32)
        return distance.whole >= INT32_MIN && distance.whole < INT32_MAX;
    if (distance.whole <= INT64_MIN || distance.whole >= INT64_MAX - 1)
        return false;
    return type == KINHOP_INT64 || (__int128)(double)distance.whole == distance.whole;
}

/* ---- Arcs, side by side for each vertex ---- */

typedef struct arc {
    uint32_t target;
    int64_t whole;
    double real;
} arc;

typedef struct atlas {
    const question *asked;
    uint32_t count;
    arc **first; /* of each vertex's arcs, and then the end of all */
    bool negative;
} atlas;

static amount weight_of(const arc *out) {
    return (amount){out->whole, out->real};
}

/* Arcs past the last edge are the edges reversed. */
static arc arc_of(const question *asked, uint64_t index, uint32_t *source) {
    const network *net = asked->net;
    bool reversed = index >= net->edges.edge_count;
    uint64_t edge = reversed ? index - net->edges.edge_count : index;
    const uint32_t ends[] = {net->edges.sources[edge], net->edges.targets[edge]};
    *source = ends[reversed];
    if (!asked->hops && net->edges.weights)
        return (arc){ends[!reversed], 0, net->edges.weights[edge]};
    return (arc){ends[!reversed], !asked->hops && net->whole_weights ? net->whole_weights[edge] : 1,
                 0};
}

static atlas list_arcs(backend *on, const question *asked) {
    const sample *edges = &asked->net->edges;
    uint64_t most = edges->directed ? edges->edge_count : 2 * edges->edge_count;
    atlas map = {asked, edges->vertex_count, ALLOCATE(on, arc *, edges->vertex_count + 1), false};
    uint32_t *degrees = ALLOCATE(on, uint32_t, map.count + 1);
    uint32_t source = 0;
    for (uint64_t i = 0; i < most; i++)
        if (arc_of(asked, i, &source).real != INFINITY)
            degrees[source]++;
    arc *end = ALLOCATE(on, arc, most);
    for (uint32_t v = 0; v <= map.count; v++)
        map.first[v] = end += degrees[v];
    for (uint64_t i = 0; i < most; i++) {
        arc out = arc_of(asked, i, &source);
        map.negative |= less(weight_of(&out), (amount){0, 0});
        if (out.real != INFINITY)
            *--map.first[source] = out;
    }
    return map;
}

/* ---- Distances ---- */

typedef struct ring {
    uint32_t *vertices;
    bool *holds;
    uint32_t last; /* it has one place more than there are vertices */
    uint32_t head;
    uint32_t tail;
} ring;

static ring make_ring(backend *on, uint32_t count) {
    return (ring){ALLOCATE(on, uint32_t, count + 1), ALLOCATE(on, bool, count), count, 0, 0};
}

static uint32_t advance(const ring *queue, uint32_t *end) {
    uint32_t place = *end;
    *end = place == queue->last ? 0 : place + 1;
    return place;
}

static void enqueue(ring *queue, uint32_t vertex) {
    if (!queue->holds[vertex])
        queue->vertices[advance(queue, &queue->tail)] = vertex;
    queue->holds[vertex] = true;
}

static uint32_t dequeue(ring *queue) {
    uint32_t vertex = queue->vertices[advance(queue, &queue->head)];
    queue->holds[vertex] = false;
    return vertex;
}

/* Returns false if there is a negative cycle, which a path with an arc for every vertex proves. */
static bool bellman_ford(backend *on, const atlas *map, answer *found) {
    ring queue = make_ring(on, map->count);
    uint32_t *arcs_taken = ALLOCATE(on, uint32_t, map->count);
    for (uint32_t i = 0; i < map->asked->source_count; i++) {
        found->reached[map->asked->sources[i]] = true;
        enqueue(&queue, map->asked->sources[i]);
    }
    while (queue.head != queue.tail) {
        uint32_t from = dequeue(&queue);
        for (const arc *out = map->first[from]; out < map->first[from + 1]; out++) {
            amount offer = plus(found->distances[from], weight_of(out));
            if (found->reached[out->target] && !less(offer, found->distances[out->target]))
                continue;
            found->reached[out->target] = true;
            found->distances[out->target] = offer;
            arcs_taken[out->target] = arcs_taken[from] + 1;
            if (arcs_taken[out->target] >= map->count)
                return false;
            enqueue(&queue, out->target);
        }
    }
    return true;
}

/* ---- Parents, by the rule of search.h ---- */

static bool is_tight(const answer *found, uint32_t from, const arc *out) {
    amount offer = plus(found->distances[from], weight_of(out));
    return found->reached[from] && !less(found->distances[out->target], offer);
}

static void offer_parent(answer *found, uint32_t child, uint32_t parent) {
    if (parent < found->parents[child])
        found->parents[child] = parent;
}

static void choose_parents(backend *on, const atlas *map, answer *found) {
    ring queue = make_ring(on, map->count);
    uint32_t *rounds = ALLOCATE(on, uint32_t, map->count); /* in which each was placed, from 1 */
    for (uint32_t i = 0; i < map->asked->source_count; i++)
        if (!less(found->distances[map->asked->sources[i]], (amount){0, 0}))
            rounds[map->asked->sources[i]] = 1;
    for (uint32_t v = 0; v < map->count && !map->negative; v++) {
        for (const arc *out = map->first[v]; out < map->first[v + 1]; out++) {
            if (is_tight(found, v, out) &&
                less(found->distances[v], found->distances[out->target])) {
                rounds[out->target] = 1;
                offer_parent(found, out->target, v);
            }
        }
    }
    for (uint32_t v = 0; v < map->count; v++)
        if (rounds[v])
            enqueue(&queue, v);
    while (queue.head != queue.tail) {
        uint32_t from = dequeue(&queue);
        for (const arc *out = map->first[from]; out < map->first[from + 1]; out++) {
            bool placed = rounds[out->target] && rounds[out->target] <= rounds[from];
            if (placed || !is_tight(found, from, out))
                continue;
            rounds[out->target] = rounds[from] + 1;
            offer_parent(found, out->target, from);
            enqueue(&queue, out->target);
        }
    }
}

/* ---- Cutoffs and the target ---- */

static bool is_cut_off(const kinhop_path_options *options, amount distance) {
    long double value = (long double)distance.whole + distance.real;
    return value > options->cutoff ||
           (options->whole_cutoff != INT64_MAX && value > options->whole_cutoff);
}

static void apply_limits(const atlas *map, answer *found) {
    const kinhop_path_options *options = &map->asked->options;
    bool stops = options->target != KINHOP_NONE && found->reached[options->target];
    for (uint32_t v = 0; v < map->count; v++) {
        amount distance = found->distances[v];
        if (map->negative && !distance_fits(distance, found->real, KINHOP_INT64))
            found->overflow_on_the_way = true;
        if (!found->reached[v] || is_cut_off(options, distance) ||
            (stops && !map->negative && less(found->distances[options->target], distance))) {
            found->reached[v] = false;
            found->parents[v] = KINHOP_NONE;
        } else if (found->reached_count++ == 0 ||
                   less(found->distances[found->farthest], distance)) {
            found->farthest = v;
        }
    }
}

answer textbook_paths(backend *on, const question *asked) {
    atlas map = list_arcs(on, asked);
    answer found = {.real = !asked->hops && asked->net->edges.weights,
                    .negative = map.negative,
                    .distances = ALLOCATE(on, amount, map.count),
                    .reached = ALLOCATE(on, bool, map.count),
                    .parents = ALLOCATE(on, uint32_t, map.count),
                    .farthest = KINHOP_NONE};
    for (uint32_t v = 0; v < map.count; v++)
        found.parents[v] = KINHOP_NONE;
    found.negative_cycle = !bellman_ford(on, &map, &found);
    if (!found.negative_cycle) {
        choose_parents(on, &map, &found);
        apply_limits(&map, &found);
    }
    return found;
}

/* ---- Negative cycles ---- */

static bool is_reachable(backend *on, const atlas *map, uint32_t vertex) {
    ring queue = make_ring(on, map->count);
    for (uint32_t i = 0; i < map->asked->source_count; i++)
        enqueue(&queue, map->asked->sources[i]);
    for (uint32_t i = 0; i < queue.tail; i++)
        for (const arc *out = map->first[queue.vertices[i]];
             out < map->first[queue.vertices[i] + 1]; out++)
            enqueue(&queue, out->target);
    return queue.holds[vertex];
}

static amount lightest_arc(const atlas *map, uint32_t from, uint32_t to) {
    bool exists = false;
    amount lightest = {0, 0};
    for (const arc *out = map->first[from]; out < map->first[from + 1]; out++) {
        if (out->target == to && (!exists || less(weight_of(out), lightest))) {
            exists = true;
            lightest = weight_of(out);
        }
    }
    if (!exists)
        fail_msg("the cycle goes from %u to %u, but no edge does", from, to);
    return lightest;
}

void assert_negative_cycle(backend *on, const question *asked, const uint32_t *cycle,
                           uint32_t length) {
    atlas map = list_arcs(on, asked);
    bool *seen = ALLOCATE(on, bool, map.count);
    assert_in_range(length, 1, map.count);
    for (uint32_t i = 0; i < length; i++) {
        assert_true(cycle[i] < map.count && !seen[cycle[i]]);
        seen[cycle[i]] = true;
    }
    amount sum = {0, 0};
    for (uint32_t i = 0; i < length; i++)
        sum = plus(sum, lightest_arc(&map, cycle[i], cycle[(i + 1) % length]));
    assert_true(less(sum, (amount){0, 0}));
    assert_true(is_reachable(on, &map, cycle[0]));
}
