/* kinhop_mst must give the very rows that Kruskal's method does, on every back end. */
#include "core/order.h"
#include "support/networks.h"
#include "support/saboteur.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ---- Kruskal's method ---- */

/* Of the two weights, the one that the graph does not have is 0. */
typedef struct row {
    int64_t whole;
    double real;
    uint32_t source;
    uint32_t target;
} row;

typedef struct forest {
    row *rows;
    uint32_t edges;
    uint32_t vertices;
    kinhop_type weight_type;
} forest;

static int by_weight(const row *a, const row *b) {
    return KH_COMPARE(a->whole, b->whole) + KH_COMPARE(a->real, b->real);
}

static int by_ends(const row *a, const row *b) {
    return a->source != b->source ? KH_COMPARE(a->source, b->source)
                                  : KH_COMPARE(a->target, b->target);
}

static int lightest_first(const void *a, const void *b) {
    return by_weight(a, b) ? by_weight(a, b) : by_ends(a, b);
}

static int heaviest_first(const void *a, const void *b) {
    return by_weight(b, a) ? by_weight(b, a) : by_ends(a, b);
}

static uint32_t leader_of(uint32_t *leaders, uint32_t vertex) {
    while (leaders[vertex] != vertex)
        vertex = leaders[vertex] = leaders[leaders[vertex]];
    return vertex;
}

static forest kruskal(backend *on, const network *net, kinhop_mst_options options) {
    const sample *edges = &net->edges;
    const double *reals = options.unweighted ? NULL : edges->weights;
    const int64_t *wholes = options.unweighted ? NULL : net->whole_weights;
    forest right = {ALLOCATE(on, row, edges->edge_count), 0, edges->vertex_count,
                    reals ? KINHOP_FLOAT64 : KINHOP_INT64};
    for (uint64_t i = 0; i < edges->edge_count; i++)
        right.rows[i] = (row){wholes ? wholes[i] : !reals, reals ? reals[i] : 0,
                              (uint32_t)kh_min(edges->sources[i], edges->targets[i]),
                              (uint32_t)kh_max(edges->sources[i], edges->targets[i])};
    qsort(right.rows, edges->edge_count, sizeof(row),
          options.maximum ? heaviest_first : lightest_first);

    uint32_t *leaders = ALLOCATE(on, uint32_t, right.vertices);
    for (uint32_t v = 0; v < right.vertices; v++)
        leaders[v] = v;
    for (uint64_t i = 0; i < edges->edge_count; i++) {
        uint32_t one = leader_of(leaders, right.rows[i].source);
        uint32_t other = leader_of(leaders, right.rows[i].target);
        leaders[other] = one;
        if (one != other)
            right.rows[right.edges++] = right.rows[i];
    }
    return right;
}

/* ---- Calls ---- */

enum {
    POISON = 0x5A
};

typedef struct call {
    kinhop_mst_options options;
    kinhop_array sources;
    kinhop_array targets;
    kinhop_array weights;
    kinhop_mst_result result;
} call;

static kinhop_mst_options options_for(bool maximum, bool unweighted) {
    kinhop_mst_options options;
    kinhop_mst_options_init(&options, sizeof options);
    options.maximum = maximum;
    options.unweighted = unweighted;
    return options;
}

static kinhop_array poisoned(backend *on, kinhop_location location, kinhop_type type,
                             uint64_t count) {
    void *values = memset(allocate(on, count, 8), POISON, count * 8);
    return location == KINHOP_GPU ? place(on, values, type, count)
                                  : kinhop_vector(values, type, count, KINHOP_HOST);
}

static call prepare(backend *on, uint32_t vertices, kinhop_type weight_type,
                    kinhop_mst_options options) {
    uint32_t count = vertices - (vertices > 0);
    return (call){options,
                  poisoned(on, on->location, KINHOP_UINT32, count),
                  poisoned(on, on->location, KINHOP_UINT32, count),
                  poisoned(on, on->location, weight_type, count),
                  {.size = sizeof(kinhop_mst_result)}};
}

static kinhop_status make_call(kinhop_context *context, const kinhop_graph *graph, call *given) {
    return kinhop_mst(context, graph, &given->options, &given->sources, &given->targets,
                      &given->weights, &given->result);
}

static void check_rows(backend *on, const forest *right, const call *got, const char *label) {
    if (got->result.edges != right->edges)
        fail_msg("%s: %u edges, not %u", label, got->result.edges, right->edges);
    assert_int_equal(got->result.trees, right->vertices - right->edges);
    assert_int_equal(got->result.location, on->location);
    const uint32_t *sources = fetch(on, &got->sources);
    const uint32_t *targets = fetch(on, &got->targets);
    const void *weights = fetch(on, &got->weights);
    bool real = right->weight_type == KINHOP_FLOAT64;
    for (uint32_t i = 0; i < right->edges; i++) {
        row want = right->rows[i];
        row have = {real ? 0 : ((const int64_t *)weights)[i],
                    real ? ((const double *)weights)[i] : 0, sources[i], targets[i]};
        if (by_ends(&have, &want) != 0 || have.whole != want.whole || have.real != want.real)
            fail_msg("%s: row %u of %u is %u-%u (%.17g), not %u-%u (%.17g)", label, i, right->edges,
                     have.source, have.target, have.real + (double)have.whole, want.source,
                     want.target, want.real + (double)want.whole);
    }
}

/* Checks the network both as directed and as undirected, which have the same forest. */
static void check(backend *on, network net, kinhop_mst_options options, const char *name,
                  int number) {
    forest right = kruskal(on, &net, options);
    for (int directed = 0; directed < 2; directed++) {
        char label[160];
        (void)snprintf(label, sizeof label, "%s %d (%u vertices, directed %d, maximum %d)", name,
                       number, right.vertices, directed, options.maximum);
        net.edges.directed = directed;
        kinhop_graph *graph = build_network(on, &net);
        call got = prepare(on, right.vertices, right.weight_type, options);
        ASSERT_OK(on->context, make_call(on->context, graph, &got));
        check_rows(on, &right, &got, label);
        kinhop_graph_free(graph);
    }
}

/* ---- Forests ---- */

static void every_terrain_and_weighting(void **state) {
    backend *on = backend_of(state);
    uint64_t seed = 1;
    for (int number = 0; number < TERRAIN_COUNT * WEIGHTING_COUNT; number += on->is_slow ? 5 : 1) {
        uint32_t count = 2 + draw(&seed, number % 3 || on->is_slow ? 150 : 2000);
        network net = make_network(on, (terrain)(number % TERRAIN_COUNT), count + 1, number);
        weigh_network(on, &net, (weighting)(number / TERRAIN_COUNT), number);
        check(on, net, options_for(draw(&seed, 2), draw(&seed, 12) == 0), "case", number);
        kh_pool_release(&on->memory);
    }
}

/* Each list has weights that only an exact order tells apart, or a range at which the width of an
 * edge changes: 64 vertices leave 52 bits of a word. */
static void weights_at_the_limits_are_exact(void **state) {
    backend *on = backend_of(state);
    const int64_t big = (int64_t)1 << 53;
    const int64_t wholes[][4] = {{INT64_MIN, INT64_MIN + 1, INT64_MAX - 1, INT64_MAX},
                                 {INT64_MAX, INT64_MAX, INT64_MAX, INT64_MIN},
                                 {INT64_MIN, INT64_MIN, INT64_MIN, INT64_MAX},
                                 {INT64_MAX - 700, INT64_MAX - 2, INT64_MAX - 1, INT64_MAX},
                                 {INT64_MIN, INT64_MIN + 1, INT64_MIN + 2, INT64_MIN + 700},
                                 {big - 3, big - 1, big, big + 1},
                                 {big + 3, big + 4, big + 5, big + 5},
                                 {-big - 1, -big, -big + 1, -big + 3},
                                 {0, 1, big / 2 - 2, big / 2 - 1},
                                 {0, 1, big / 2 - 1, big / 2},
                                 {INT32_MIN, -1, 0, INT32_MAX},
                                 {-7, -7, -7, -7}};
    const double reals[][4] = {{-INFINITY, -0.0, 0, INFINITY},
                               {-DBL_MAX, -DBL_TRUE_MIN, DBL_TRUE_MIN, DBL_MAX},
                               {-INFINITY, 0.1, INFINITY, INFINITY},
                               {-FLT_MAX, -FLT_TRUE_MIN, FLT_TRUE_MIN, FLT_MAX},
                               {1, 1 + DBL_EPSILON, 1 + 2 * DBL_EPSILON, 1 - DBL_EPSILON},
                               {0, -0.0, 0, -0.0},
                               {INFINITY, INFINITY, INFINITY, INFINITY}};
    for (uint64_t list = 0; list < KH_COUNT_OF(wholes) + KH_COUNT_OF(reals); list++) {
        uint64_t seed = list;
        bool whole = list < KH_COUNT_OF(wholes);
        network net = {.edges = make_sample(on, UNIFORM, 64, 100, list)};
        weigh_network(on, &net, whole ? SMALL : FRACTIONS, list);
        for (uint64_t i = 0; i < net.edges.edge_count; i++)
            if (whole)
                net.whole_weights[i] = wholes[list][draw(&seed, 4)];
            else
                net.edges.weights[i] = reals[list - KH_COUNT_OF(wholes)][draw(&seed, 4)];
        for (int maximum = 0; maximum < 2; maximum++)
            check(on, net, options_for(maximum, false), "list", (int)list);
    }
}

/* Edges are lighter the nearer they lie to a corner, so the lightest join few vertices. */
static network make_corner(backend *on, uint32_t count, uint32_t degree, bool wide) {
    uint64_t seed = count;
    network net = {.edges = make_sample(on, UNIFORM, count, (uint64_t)count * degree, seed)};
    weigh_network(on, &net, SMALL, seed);
    for (uint64_t i = 0; i < net.edges.edge_count; i++) {
        uint32_t ring = draw(&seed, 8);
        net.edges.sources[i] = draw(&seed, count >> ring);
        net.edges.targets[i] = draw(&seed, count >> ring);
        net.whole_weights[i] = (net.whole_weights[i] - 10 * (int64_t)ring) * (wide ? 1LL << 55 : 1);
    }
    return net;
}

static void heavy_edges_may_take_several_stages(void **state) {
    backend *on = backend_of(state);
    uint32_t count = on->is_slow ? 256 : 3000;
    for (int number = 0; number < 4; number++) {
        check(on, make_corner(on, count, 40, number & 1), options_for(number / 2, false), "corner",
              number);
        network dense = {.edges = make_sample(on, UNIFORM, count / 10, 20ULL * count, number)};
        weigh_network(on, &dense, (weighting[]){NO_WEIGHTS, SMALL, SINGLES, FRACTIONS}[number], 1);
        check(on, dense, options_for(false, false), "dense", number);
    }
}

/* Paths of four vertices, whose middle edges are repeated. Those outlast a first round, and a stage
 * that ends at one of them has to take all of its repeats. */
static network make_repeats(backend *on, uint32_t paths, uint32_t repeats, bool wide) {
    uint32_t path_edges = repeats + 2;
    network net = {.edges = make_sample(on, UNIFORM, 4 * paths, (uint64_t)paths * path_edges, 1)};
    weigh_network(on, &net, SMALL, 1);
    for (uint32_t i = 0; i < net.edges.edge_count; i++) {
        uint32_t step = i % path_edges < 3 ? i % path_edges : 1;
        net.edges.sources[i] = i / path_edges * 4 + step;
        net.edges.targets[i] = net.edges.sources[i] + 1;
        net.whole_weights[i] = step == 1 ? (wide ? 1LL << 62 : 1) : 0;
    }
    return net;
}

typedef struct gauge {
    backend *on;
    size_t least;
    size_t most;
    int blocks; /* of between so many bytes */
} gauge;

static void *allocate_gauged(void *user, size_t bytes, kinhop_location location) {
    gauge *watch = user;
    watch->blocks +=
        location == watch->on->location && bytes >= watch->least && bytes <= watch->most;
    return kh_allocate_at(watch->on->context, &watch->on->memory, location, bytes, 1);
}

static void release_gauged(void *user, void *memory, size_t bytes, kinhop_location location) {
    (void)bytes;
    (void)location;
    kh_free(&((gauge *)user)->on->memory, memory);
}

/* A list that has overflowed is made again at its exact length, which is how the test knows. */
static void a_list_may_outgrow_its_sample(void **state) {
    backend *on = backend_of(state);
    const uint32_t paths = 8;
    const uint32_t repeats = 1 << 11;
    for (int variant = 0; variant < 4; variant++) {
        bool wide = variant & 1;
        network net = make_repeats(on, paths, repeats, wide);
        net.edges.directed = variant / 2;
        forest right = kruskal(on, &net, options_for(false, false));
        kinhop_graph *graph = build_network(on, &net);
        size_t edge_bytes = wide ? 16 : 8;
        gauge watch = {on, repeats * edge_bytes, (repeats + 2 * paths) * edge_bytes, 0};
        kinhop_context_options options = backend_options(on);
        options.allocator = (kinhop_allocator){allocate_gauged, release_gauged, &watch};
        kinhop_context *context = NULL;
        assert_int_equal(kinhop_context_create(&options, &context), KINHOP_OK);

        call got = prepare(on, right.vertices, right.weight_type, options_for(false, false));
        ASSERT_OK(context, make_call(context, graph, &got));
        check_rows(on, &right, &got, "repeats");
        assert_true(watch.blocks > 0);
        kinhop_graph_free(graph);
        kinhop_context_free(context);
    }
}

/* Every vertex of such a chain chooses the one before it, which makes a tree as deep as can be. */
static void long_chains_and_stars(void **state) {
    backend *on = backend_of(state);
    uint32_t count = on->is_slow ? 3000 : 1000000;
    for (int star = 0; star < 2; star++) {
        network net = make_network(on, CHAIN, count, 1);
        weigh_network(on, &net, SMALL, 1);
        for (uint32_t i = 0; i < net.edges.edge_count; i++) {
            net.whole_weights[i] = star ? -(int64_t)i : i;
            net.edges.sources[i] = star ? 0 : i;
        }
        check(on, net, options_for(false, false), star ? "star" : "chain", 0);
        if (!star) /* each vertex then hooks under a greater one */
            check(on, net, options_for(true, false), "falling chain", 0);
        kh_pool_release(&on->memory);
    }
}

static void large_graphs_show_no_races(void **state) {
    backend *on = backend_of(state);
    static const struct {
        terrain shape;
        weighting kind;
        uint32_t count;
    } cases[] = {{HUBS, SMALL, 150000},
                 {GRID, SINGLES, 400000},
                 {RANDOM, ABSORBED, 250000},
                 {DENSE, NO_WEIGHTS, 25000},
                 {GRID, MOSTLY_ZERO, 400000}};
    uint32_t shrink = on->is_slow ? 200 : is_quick_gpu(on) ? 1 : 3;
    for (int i = 0; i < (int)KH_COUNT_OF(cases); i++) {
        network net = make_network(on, cases[i].shape, cases[i].count / shrink, i);
        weigh_network(on, &net, cases[i].kind, i);
        check(on, net, options_for(i % 2, false), "large", i);
        kh_pool_release(&on->memory);
    }
    check(on, make_corner(on, 60000 / shrink, 20, true), options_for(false, false), "corner", 0);
}

static void the_smallest_graphs(void **state) {
    backend *on = backend_of(state);
    for (uint32_t count = 0; count < 4; count++)
        for (uint64_t edges = 0; edges <= count; edges++) {
            network net = {
                .edges = {count, edges, true, (uint32_t[]){0, 1, 0}, (uint32_t[]){0, 0, 1}, NULL},
                .whole_weights = (int64_t[]){1, 9, 4}};
            check(on, net, options_for(false, false), "edges", (int)edges);
        }
}

/* ---- The edges of a call ---- */

/* A triangle and a vertex on its own. */
static kinhop_graph *build_triangle(backend *on, double weight) {
    return build_sample(on, &(sample){4, 3, true, (uint32_t[]){3, 1, 3}, (uint32_t[]){1, 0, 0},
                                      (double[]){0.5, 2, weight}});
}

static void outputs_may_be_absent_have_gaps_and_lie_anywhere(void **state) {
    backend *on = backend_of(state);
    kinhop_graph *graph = build_triangle(on, 7);
    kinhop_context *contexts[] = {on->context, open_context(KINHOP_DEVICE_CPU, 0)};
    const kinhop_type types[] = {KINHOP_UINT32, KINHOP_INT64, KINHOP_FLOAT64};
    const double right[3][2] = {{1, 0}, {3, 1}, {0.5, 2}};
    for (int variant = 0; variant < 32; variant++) {
        int absent = variant % 4;
        int stride = 1 + variant / 4 % 2;
        kinhop_location location = variant / 8 % 2 ? on->location : KINHOP_HOST;
        kinhop_context *context = contexts[variant / 16];
        kinhop_array rooms[3];
        kinhop_array columns[3];
        for (int i = 0; i < 3; i++) {
            columns[i] = rooms[i] = poisoned(on, location, types[i], 8);
            columns[i].rows = 4;
            columns[i].row_stride = stride * (int64_t)kh_type_size(types[i]);
        }
        ASSERT_OK(context, kinhop_mst(context, graph, NULL, absent == 0 ? NULL : &columns[0],
                                      absent == 1 ? NULL : &columns[1],
                                      absent == 2 ? NULL : &columns[2], NULL));
        const void *poison = poisoned(on, KINHOP_HOST, KINHOP_INT64, 1).data;
        for (int i = 0; i < 3; i++) {
            const void *values = fetch(on, &rooms[i]);
            for (int at = 0; at < 8; at++) {
                bool written = i != absent && at % stride == 0 && at / stride < 2;
                assert_true(kh_double_at(values, types[i], at) ==
                            (written ? right[i][at / stride] : kh_double_at(poison, types[i], 0)));
            }
        }
    }
    kinhop_mst_result result = {.size = sizeof result};
    ASSERT_OK(on->context, kinhop_mst(on->context, graph, NULL, NULL, NULL, NULL, &result));
    assert_int_equal(result.edges, 2);
    assert_int_equal(result.trees, 2);
    kinhop_context_free(contexts[1]);
    kinhop_graph_free(graph);
}

/* A good call is refused after that change to it. */
#define ASSERT_REFUSED(change, words)                                                              \
    do {                                                                                           \
        call bad = prepare(on, 4, KINHOP_FLOAT64, options_for(false, false));                      \
        bad.change;                                                                                \
        ASSERT_FAILS(on->context, make_call(on->context, graph, &bad), KINHOP_BAD_ARGUMENT,        \
                     words);                                                                       \
    } while (0)

static void bad_arguments_are_refused(void **state) {
    backend *on = backend_of(state);
    kinhop_graph *graph = build_triangle(on, 7);
    ASSERT_REFUSED(options.size = 0, "size");
    ASSERT_REFUSED(result.size = 0, "size");
    ASSERT_REFUSED(sources.type = KINHOP_FLOAT32, "sources must be integers");
    ASSERT_REFUSED(sources.rows = 2, "3 rows");
    ASSERT_REFUSED(targets.data = NULL, "targets");
    ASSERT_REFUSED(targets.columns = 2, "targets");
    ASSERT_REFUSED(weights.rows = 2, "3 rows");
    ASSERT_REFUSED(weights.type = KINHOP_INT64, "must be float64");
    ASSERT_REFUSED(options.unweighted = true, "must be int64");
    ASSERT_FAILS(on->context, kinhop_mst(on->context, NULL, NULL, NULL, NULL, NULL, NULL),
                 KINHOP_BAD_ARGUMENT, "graph");
    kinhop_graph_free(graph);
}

static void bad_weights_matter_only_where_they_are_used(void **state) {
    backend *on = backend_of(state);
    kinhop_graph *graph = build_triangle(on, NAN);
    call got = prepare(on, 4, KINHOP_FLOAT64, options_for(false, false));
    ASSERT_FAILS(on->context, make_call(on->context, graph, &got), KINHOP_BAD_INPUT, "weight");
    got = prepare(on, 4, KINHOP_INT64, options_for(false, true));
    ASSERT_OK(on->context, make_call(on->context, graph, &got));
    check_rows(on, &(forest){(row[]){{1, 0, 0, 1}, {1, 0, 0, 3}}, 2, 4, KINHOP_INT64}, &got, "NaN");
    kinhop_graph_free(graph);
}

static void every_fault_is_survived(void **state) {
    backend *on = backend_of(state);
    for (int wide = 0; wide < 2; wide++) {
        network net = make_corner(on, 128, 10, wide);
        net.edges.directed = wide;
        kinhop_graph *graph = build_network(on, &net);
        forest right = kruskal(on, &net, options_for(false, false));
        for (saboteur fault = {.on = on}; next_fault(&fault);) {
            call got = prepare(on, right.vertices, right.weight_type, options_for(false, false));
            got.targets = poisoned(on, KINHOP_HOST, KINHOP_UINT32, right.vertices);
            SURVIVE(&fault, make_call(fault.context, graph, &got));
            check_rows(on, &right, &got, "after a fault");
            kinhop_graph_trim(graph);
        }
        kinhop_graph_free(graph);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_BACKEND(the_smallest_graphs),
        ON_EVERY_BACKEND(every_terrain_and_weighting),
        ON_EVERY_BACKEND(weights_at_the_limits_are_exact),
        ON_EVERY_BACKEND(heavy_edges_may_take_several_stages),
        ON_EVERY_BACKEND(a_list_may_outgrow_its_sample),
        ON_EVERY_BACKEND(long_chains_and_stars),
        ON_EVERY_BACKEND(large_graphs_show_no_races),
        ON_EVERY_BACKEND(outputs_may_be_absent_have_gaps_and_lie_anywhere),
        ON_EVERY_BACKEND(bad_arguments_are_refused),
        ON_EVERY_BACKEND(bad_weights_matter_only_where_they_are_used),
        ON_EVERY_BACKEND(every_fault_is_survived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
