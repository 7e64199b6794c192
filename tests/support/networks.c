#include "support/networks.h"

#include <float.h>
#include <math.h>

/* ---- Shapes ---- */

static sample make_room(backend *on, uint32_t vertex_count, uint64_t capacity) {
    return (sample){.vertex_count = vertex_count,
                    .directed = true,
                    .sources = ALLOCATE(on, uint32_t, capacity),
                    .targets = ALLOCATE(on, uint32_t, capacity)};
}

static void join(sample *edges, uint32_t source, uint32_t target) {
    edges->sources[edges->edge_count] = source;
    edges->targets[edges->edge_count++] = target;
}

static sample make_grid(backend *on, uint32_t count, uint64_t *seed) {
    sample edges = make_room(on, count, 4 * (uint64_t)count);
    uint32_t width = (uint32_t)sqrt(count);
    for (uint32_t v = 0; v < count; v++) {
        const uint32_t neighbours[] = {(v + 1) % width ? v + 1 : count, v + width};
        for (int i = 0; i < 2; i++) {
            if (neighbours[i] >= count)
                continue;
            join(&edges, v, neighbours[i]);
            if (draw(seed, 4) != 0)
                join(&edges, neighbours[i], v);
        }
    }
    return edges;
}

/* A chain through every vertex, with `extra` edges among the `core` vertices in its middle. */
static sample make_chain(backend *on, uint32_t count, uint32_t core, uint64_t extra,
                         uint64_t *seed) {
    sample edges = make_room(on, count, count + extra);
    for (uint32_t v = 1; v < count; v++)
        join(&edges, v - 1, v);
    for (uint64_t edge = 0; edge < extra; edge++) {
        uint32_t source = (count - core) / 2 + draw(seed, core);
        join(&edges, source, (count - core) / 2 + draw(seed, core));
    }
    return edges;
}

/* Every leaf is reached from the hub, and leads to the last vertex. */
static sample make_star(backend *on, uint32_t count) {
    sample edges = make_room(on, count, 2 * (uint64_t)count);
    for (uint32_t leaf = 1; leaf + 1 < count; leaf++) {
        join(&edges, 0, leaf);
        join(&edges, leaf, count - 1);
    }
    return edges;
}

static void shuffle_ids(backend *on, network *net, uint64_t *seed) {
    sample *edges = &net->edges;
    uint32_t *ids = ALLOCATE(on, uint32_t, edges->vertex_count);
    for (uint32_t v = 0; v < edges->vertex_count; v++) {
        uint32_t other = draw(seed, v + 1);
        ids[v] = ids[other];
        ids[other] = v;
    }
    for (uint64_t edge = 0; edge < edges->edge_count; edge++) {
        edges->sources[edge] = ids[edges->sources[edge]];
        edges->targets[edge] = ids[edges->targets[edge]];
    }
    net->start = ids[net->start];
}

static sample make_edges(backend *on, terrain kind, uint32_t count, uint64_t *seed) {
    uint64_t wide = count;
    switch (kind) {
    case RANDOM:
        return make_sample(on, UNIFORM, count, (2 + draw(seed, 4)) * wide, *seed);
    case HUBS:
        return make_sample(on, SKEWED, count, 8 * wide, *seed);
    case GRID:
        return make_grid(on, count, seed);
    case STAR:
        return make_star(on, count);
    case DENSE:
        return make_sample(on, UNIFORM, count, (count < 40 ? count : 40) * wide, *seed);
    case TAIL_AND_CORE:
        return make_chain(on, count, count - count / 4, 12 * wide, seed);
    default:
        return make_chain(on, count, 0, 0, seed);
    }
}

network make_network(backend *on, terrain kind, uint32_t vertex_count, uint64_t seed) {
    network net = {.edges = make_edges(on, kind, vertex_count, &seed)};
    if (kind == RANDOM || kind == HUBS)
        net.start = net.edges.sources[0];
    if (kind == SHUFFLED_CHAIN || kind == STAR)
        shuffle_ids(on, &net, &seed);
    return net;
}

/* ---- Weights ---- */

/* Differences of height add up to nothing around any cycle. */
static int64_t height(uint32_t vertex) {
    uint64_t seed = vertex;
    return draw(&seed, 50);
}

static int64_t whole_weight(weighting kind, int64_t climb, uint64_t *seed) {
    int64_t digit = draw(seed, 10);
    switch (kind) {
    case SMALL:
        return 1 + digit;
    case MOSTLY_ZERO:
        return digit / 7;
    case SPREAD:
        return 1 + draw(seed, 2U << 2 * digit);
    case SUMS_PAST_INT32:
        return INT32_MAX - digit * (INT32_MAX / 10);
    case PAST_INT32:
        return (digit << 32) + draw(seed, 3);
    case NEAR_INT64:
        return (digit << 52) + draw(seed, 3);
    case PAST_INT64:
        return INT64_MAX >> digit * digit / 4;
    case NEGATIVE:
        return climb + digit / 3;
    case NEGATIVE_HUGE:
        return climb * (INT64_MAX / 128) + digit;
    case NEGATIVE_CYCLES:
        return draw(seed, 16) ? digit : -digit;
    default:
        return 0;
    }
}

static double real_weight(weighting kind, uint64_t *seed) {
    static const double extremes[] = {0, -0.0, DBL_TRUE_MIN, DBL_MIN, 1, 1e300, DBL_MAX, INFINITY};
    double number = draw(seed, 1000);
    switch (kind) {
    case FRACTIONS:
        return number / 7;
    case SINGLES:
        return (float)(number / 7);
    case ABSORBED:
        return draw(seed, 4) ? number / 300 : number * 1e14;
    case EXTREMES:
        return extremes[draw(seed, 8)];
    case NEGATIVE_FRACTIONS:
        return (number - 500) / 7;
    default:
        return draw(seed, 30) ? (number - 80) / 8 : INFINITY;
    }
}

/* Leaves no cycle but loops, and says whether the edge is one. */
static bool point_upward(sample *edges, uint64_t edge) {
    uint32_t source = edges->sources[edge];
    uint32_t target = edges->targets[edge];
    edges->sources[edge] = source < target ? source : target;
    edges->targets[edge] = source < target ? target : source;
    return source == target;
}

void weigh_network(backend *on, network *net, weighting kind, uint64_t seed) {
    sample *edges = &net->edges;
    bool real = (kind >= FRACTIONS && kind <= EXTREMES) || kind == NEGATIVE_FRACTIONS ||
                kind == NEGATIVE_REAL_CYCLES;
    bool whole = !real && kind != NO_WEIGHTS;
    edges->weights = real ? ALLOCATE(on, double, edges->edge_count) : NULL;
    net->whole_weights = whole ? ALLOCATE(on, int64_t, edges->edge_count) : NULL;
    for (uint64_t edge = 0; whole && edge < edges->edge_count; edge++) {
        int64_t climb = height(edges->targets[edge]) - height(edges->sources[edge]);
        net->whole_weights[edge] = whole_weight(kind, climb, &seed);
    }
    for (uint64_t edge = 0; real && edge < edges->edge_count; edge++) {
        bool loop = kind == NEGATIVE_FRACTIONS && point_upward(edges, edge);
        edges->weights[edge] = loop ? 0 : real_weight(kind, &seed);
    }
}

kinhop_graph *build_network(backend *on, const network *net) {
    const sample *edges = &net->edges;
    if (!net->whole_weights)
        return build_sample(on, edges);
    kinhop_array sources = place(on, edges->sources, KINHOP_UINT32, edges->edge_count);
    kinhop_array targets = place(on, edges->targets, KINHOP_UINT32, edges->edge_count);
    kinhop_array weights = place(on, net->whole_weights, KINHOP_INT64, edges->edge_count);
    kinhop_graph_options options;
    kinhop_graph_options_init(&options, sizeof options);
    options.directed = edges->directed;
    options.vertex_count = edges->vertex_count;
    options.weights = &weights;
    kinhop_graph *graph = NULL;
    ASSERT_OK(on->context,
              kinhop_graph_from_edges(on->context, &sources, &targets, &options, &graph));
    return graph;
}
