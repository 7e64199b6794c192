#include "support/tangles.h"

#include <math.h>

enum {
    MOST_EDGES_A_VERTEX = 6
};

/* A graph in the making. */
typedef struct loom {
    sample edges;
    uint32_t count;
    uint64_t seed;
} loom;

/* The vertices from `first`, up to but not including `end`. */
typedef struct span {
    uint32_t first;
    uint32_t end;
} span;

static void join(loom *at, uint32_t source, uint32_t target) {
    if (at->edges.edge_count == (uint64_t)MOST_EDGES_A_VERTEX * at->count)
        fail_msg("A tangle has more edges than room.");
    at->edges.sources[at->edges.edge_count] = source;
    at->edges.targets[at->edges.edge_count++] = target;
}

static uint32_t length_of(span part) {
    return part.end - part.first;
}

static uint32_t draw_from(loom *at, span part) {
    return part.first + draw(&at->seed, length_of(part));
}

/* The start of `rest`, of a drawn length up to `longest`. */
static span draw_span(loom *at, span rest, uint32_t longest) {
    uint32_t end = rest.first + 1 + draw(&at->seed, longest);
    return (span){rest.first, end < rest.end ? end : rest.end};
}

static void scatter(loom *at, span from, span to, uint64_t arcs) {
    for (uint64_t arc = 0; arc < arcs && length_of(from) > 0 && length_of(to) > 0; arc++) {
        uint32_t source = draw_from(at, from);
        join(at, source, draw_from(at, to));
    }
}

static void lay_path(loom *at, span part) {
    for (uint32_t v = part.first + 1; v < part.end; v++)
        join(at, v - 1, v);
}

/* A ring, with so many chords for each vertex. */
static void lay_component(loom *at, span part, uint64_t chords) {
    lay_path(at, part);
    if (length_of(part) > 0)
        join(at, part.end - 1, part.first);
    scatter(at, part, part, chords * length_of(part));
}

static void lay_acyclic(loom *at, span part) {
    for (uint32_t v = part.first + 1; v < part.end; v++)
        scatter(at, (span){part.first, v}, (span){v, v + 1}, draw(&at->seed, 3));
}

static void lay_near_threshold(loom *at) {
    span all = {0, at->count};
    scatter(at, all, all, (uint64_t)at->count * (45 + draw(&at->seed, 120)) / 100);
}

static void lay_streets(loom *at) {
    uint32_t width = (uint32_t)sqrt(at->count);
    uint32_t two_way_tenths = draw(&at->seed, 4);
    for (uint32_t v = 0; v < at->count; v++) {
        const uint32_t neighbours[] = {(v + 1) % width ? v + 1 : at->count, v + width};
        for (int i = 0; i < 2; i++) {
            if (neighbours[i] >= at->count || draw(&at->seed, 10) == 0)
                continue;
            bool two_way = draw(&at->seed, 10) < two_way_tenths;
            bool onward = draw(&at->seed, 2);
            if (two_way || onward)
                join(at, v, neighbours[i]);
            if (two_way || !onward)
                join(at, neighbours[i], v);
        }
    }
}

static void lay_layers(loom *at) {
    uint32_t longest = 2 + (uint32_t)sqrt(at->count);
    for (span part = {0, 0}; part.end < at->count;) {
        part = draw_span(at, (span){part.end, at->count}, longest);
        lay_component(at, part, 2);
        span recent = {part.first > 2 * longest ? part.first - 2 * longest : 0, part.first};
        scatter(at, recent, part, length_of(part) < 3 ? length_of(part) : 3);
    }
}

/* Cuts `part` into paths, which lead into the giant or out of it. */
static void lay_tails(loom *at, span part, span giant, bool inward) {
    uint32_t longest = 8 * (uint32_t)sqrt(at->count);
    for (span tail = {0, part.first}; tail.end < part.end;) {
        tail = draw_span(at, (span){tail.end, part.end}, longest);
        lay_path(at, tail);
        if (inward)
            scatter(at, (span){tail.end - 1, tail.end}, giant, 1);
        else
            scatter(at, giant, (span){tail.first, tail.first + 1}, 1);
    }
}

static void lay_long_tails(loom *at) {
    span giant = {at->count / 4, at->count - at->count / 4};
    lay_component(at, giant, 3);
    lay_tails(at, (span){0, giant.first}, giant, true);
    lay_tails(at, (span){giant.end, at->count}, giant, false);
}

static void lay_bow_tie(loom *at) {
    span in = {0, at->count / 3};
    span giant = {in.end, at->count - in.end};
    span out = {giant.end, at->count};
    lay_acyclic(at, in);
    scatter(at, giant, giant, 4 * (uint64_t)length_of(giant));
    lay_acyclic(at, out);
    scatter(at, in, giant, length_of(in) / 2);
    scatter(at, giant, out, length_of(out) / 2);
    scatter(at, in, out, length_of(in) / 4);
}

static void lay_two_giants(loom *at) {
    uint32_t half = at->count / 2;
    lay_component(at, (span){0, half}, 4);
    lay_component(at, (span){half, at->count}, 4);
    join(at, half / 2, at->count - 1);
}

static void lay_repeats(loom *at) {
    for (uint32_t v = 0; v < at->count; v++) {
        for (int arc = 0; arc < 2; arc++) {
            uint32_t target = (v + draw(&at->seed, 5) + 2 * (at->count - 1)) % at->count;
            for (uint32_t copies = draw(&at->seed, 4); copies > 0; copies--)
                join(at, v, target);
        }
    }
}

static void lay_one_path(loom *at) {
    lay_path(at, (span){0, at->count});
}

static void lay_path_of_pairs(loom *at) {
    lay_one_path(at);
    for (uint32_t v = 1; v < at->count; v += 2)
        join(at, v, v - 1);
}

static void lay_many_cycles(loom *at) {
    for (span part = {0, 0}; part.end < at->count;) {
        part = draw_span(at, (span){part.end, at->count}, draw(&at->seed, 8) ? 4 : 40);
        lay_component(at, part, 0);
    }
}

static void lay_one_ring(loom *at) {
    lay_component(at, (span){0, at->count}, 0);
}

static void lay_spokes(loom *at) {
    for (uint32_t leaf = 1; leaf < at->count; leaf++) {
        if (leaf % 3 != 0)
            join(at, 0, leaf);
        if (leaf % 3 != 1)
            join(at, leaf, 0);
    }
}

sample make_tangle(backend *on, tangle kind, uint32_t vertex_count, uint64_t seed) {
    static void (*const lay[TANGLE_COUNT])(loom *) = {
        [NEAR_THRESHOLD] = lay_near_threshold,
        [STREETS] = lay_streets,
        [LAYERS] = lay_layers,
        [LONG_TAILS] = lay_long_tails,
        [BOW_TIE] = lay_bow_tie,
        [TWO_GIANTS] = lay_two_giants,
        [REPEATS] = lay_repeats,
        [ONE_PATH] = lay_one_path,
        [PATH_OF_PAIRS] = lay_path_of_pairs,
        [MANY_CYCLES] = lay_many_cycles,
        [ONE_RING] = lay_one_ring,
        [SPOKES] = lay_spokes,
    };
    uint64_t room = (uint64_t)MOST_EDGES_A_VERTEX * vertex_count;
    loom at = {{.vertex_count = vertex_count,
                .directed = true,
                .sources = ALLOCATE(on, uint32_t, room),
                .targets = ALLOCATE(on, uint32_t, room)},
               vertex_count,
               seed};
    lay[kind](&at);
    return at.edges;
}

void renumber(backend *on, sample *edges, numbering order, uint64_t seed) {
    if (order == IN_ORDER)
        return;
    uint32_t count = edges->vertex_count;
    uint32_t *ids = ALLOCATE(on, uint32_t, count);
    for (uint32_t v = 0; v < count; v++) {
        uint32_t other = order == SHUFFLED ? draw(&seed, v + 1) : v;
        ids[v] = ids[other];
        ids[other] = count - 1 - v;
    }
    for (uint64_t edge = 0; edge < edges->edge_count; edge++) {
        edges->sources[edge] = ids[edges->sources[edge]];
        edges->targets[edge] = ids[edges->targets[edge]];
    }
}
