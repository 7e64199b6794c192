/* What is particular to searches on the CPU: graphs large enough for a team of threads, for hubs to
 * be split and for piles to overflow give the same bits as Dijkstra's method, on any team. */
#include "graph/paths/cpu/cycle_sum.h"
#include "support/backend.h"
#include "support/random.h"

#include <float.h>

enum {
    SIDE = 173,
    VERTICES = SIDE * SIDE, /* no multiple of a bitmap's word */
    EDGES = 8 * VERTICES,
    MANY_SOURCES = VERTICES / 2
};

typedef enum shape {
    RANDOM,
    HUBS,
    GRID,
    SHAPES
} shape;

typedef enum weighing {
    HOPS,
    SMALL,
    MOSTLY_ZERO,
    PAST_INT32,
    HEAVY_TAILED,
    FLOATS_OF_ANY_SIZE,
    WEIGHINGS
} weighing;

typedef struct offer {
    int64_t length;
    uint32_t vertex;
} offer;

typedef struct fixture {
    uint64_t seed;
    uint32_t tails[EDGES];
    uint32_t heads[EDGES];
    double reals[EDGES];
    int64_t wholes[EDGES];
    kinhop_graph *graph;
    uint32_t sources[MANY_SOURCES];
    uint32_t source_count;

    offer heap[2 * EDGES + MANY_SOURCES + 1];
    uint32_t heap_size;
    int64_t lengths[VERTICES];
    uint32_t parents[VERTICES];
} fixture;

static void draw_edge(fixture *test, shape kind, uint32_t edge) {
    uint32_t tail = draw(&test->seed, VERTICES);
    uint32_t head = draw(&test->seed, VERTICES);
    if (kind == HUBS && edge % 2)
        tail = draw(&test->seed, 1 + draw(&test->seed, 20));
    uint32_t steps[] = {1, SIDE, VERTICES - 1, VERTICES - SIDE};
    test->tails[edge] = tail;
    test->heads[edge] = kind == GRID ? (tail + steps[head % 4]) % VERTICES : head;
}

static void draw_weight(fixture *test, weighing kind, uint32_t edge) {
    int64_t small = 1 + draw(&test->seed, 255);
    int64_t wholes[WEIGHINGS] = {[SMALL] = small,
                                 [MOSTLY_ZERO] = small % 3 ? 0 : small,
                                 [PAST_INT32] = INT32_MAX / 256 * small,
                                 [HEAVY_TAILED] = small << draw(&test->seed, 40)};
    test->wholes[edge] = wholes[kind];
    test->reals[edge] =
        small < 10 ? INFINITY : ldexp((double)small / 7, (int)draw(&test->seed, 400) - 200);
}

static void build(fixture *test, kinhop_context *context, shape form, weighing kind,
                  bool directed) {
    uint32_t count = form == GRID ? EDGES / 2 : EDGES;
    for (uint32_t edge = 0; edge < count; edge++) {
        draw_edge(test, form, edge);
        draw_weight(test, kind, edge);
    }
    kinhop_array tails = kinhop_vector(test->tails, KINHOP_UINT32, count, KINHOP_HOST);
    kinhop_array heads = kinhop_vector(test->heads, KINHOP_UINT32, count, KINHOP_HOST);
    kinhop_array weights = kind == FLOATS_OF_ANY_SIZE
                               ? kinhop_vector(test->reals, KINHOP_FLOAT64, count, KINHOP_HOST)
                               : kinhop_vector(test->wholes, KINHOP_INT64, count, KINHOP_HOST);
    kinhop_graph_options options;
    kinhop_graph_options_init(&options, sizeof options);
    options.vertex_count = VERTICES;
    options.directed = directed;
    options.weights = kind == HOPS ? NULL : &weights;
    ASSERT_OK(context, kinhop_graph_from_edges(context, &tails, &heads, &options, &test->graph));
}

/* ---- The reference ---- */

static void improve(fixture *test, uint32_t vertex, int64_t length) {
    if (length >= test->lengths[vertex])
        return;
    test->lengths[vertex] = length;
    uint32_t hole = ++test->heap_size;
    for (; hole > 1 && test->heap[hole / 2].length > length; hole /= 2)
        test->heap[hole] = test->heap[hole / 2];
    test->heap[hole] = (offer){length, vertex};
}

static offer take_nearest(fixture *test) {
    offer *heap = test->heap;
    offer nearest = heap[1];
    offer last = heap[test->heap_size--];
    uint32_t hole = 1;
    for (uint32_t child = 2; child <= test->heap_size; hole = child, child *= 2) {
        child += child < test->heap_size && heap[child + 1].length < heap[child].length;
        if (heap[child].length >= last.length)
            break;
        heap[hole] = heap[child];
    }
    heap[hole] = last;
    return nearest;
}

static void run_dijkstra(fixture *test) {
    const kh_rows *rows = &test->graph->rows;
    for (uint32_t vertex = 0; vertex < VERTICES; vertex++)
        test->lengths[vertex] = KH_UNREACHED;
    for (uint32_t i = 0; i < test->source_count; i++)
        improve(test, test->sources[i], 0);
    while (test->heap_size > 0) {
        offer from = take_nearest(test);
        if (from.length == test->lengths[from.vertex])
            for (uint64_t arc = rows->offsets[from.vertex]; arc < rows->offsets[from.vertex + 1];
                 arc++)
                improve(test, rows->targets[arc], kh_add_arc(rows, from.length, arc));
    }
}

/* ---- Tests ---- */

/* Parents must be those of the first search, which is on one thread. */
static void check_search(fixture *test, int threads, kinhop_path_method method, uint32_t target) {
    static union {
        int64_t whole;
        double real;
    } found[VERTICES];
    static uint32_t parents[VERTICES];
    bool real = kh_type_is_float(test->graph->rows.weight_type);
    kinhop_array sources =
        kinhop_vector(test->sources, KINHOP_UINT32, test->source_count, KINHOP_HOST);
    kinhop_array distances =
        kinhop_vector(found, real ? KINHOP_FLOAT64 : KINHOP_INT64, VERTICES, KINHOP_HOST);
    kinhop_array tree = kinhop_vector(parents, KINHOP_UINT32, VERTICES, KINHOP_HOST);
    kinhop_path_options options;
    kinhop_path_options_init(&options, sizeof options);
    options.method = method;
    options.target = target;
    kinhop_path_result result = {.size = sizeof result};
    kinhop_context *context = open_context(KINHOP_DEVICE_CPU, threads);
    ASSERT_OK(context,
              kinhop_sssp(context, test->graph, &sources, &options, &distances, &tree, &result));
    kinhop_context_free(context);
    if (threads == 1)
        memcpy(test->parents, parents, sizeof parents);

    int64_t limit = kh_search_limit(test->lengths, KH_WHOLE, target, KH_TOO_FAR);
    uint32_t reached = 0;
    uint32_t farthest = test->sources[0];
    uint32_t wrong = 0;
    for (uint32_t vertex = VERTICES; vertex-- > 0;) {
        bool within = test->lengths[vertex] <= limit;
        int64_t length = within ? test->lengths[vertex] : KH_UNREACHED;
        wrong +=
            real ? found[vertex].real != kh_real_of_length(length) : found[vertex].whole != length;
        wrong += parents[vertex] != (within ? test->parents[vertex] : KINHOP_NONE);
        reached += within;
        farthest = within && length >= test->lengths[farthest] ? vertex : farthest;
    }
    assert_int_equal(wrong, 0);
    assert_int_equal(result.reached, reached);
    assert_int_equal(result.farthest, farthest);
}

static void check_teams(fixture *test, uint32_t source_count) {
    test->source_count = source_count;
    for (uint32_t i = 0; i < source_count; i++)
        test->sources[i] = draw(&test->seed, VERTICES);
    run_dijkstra(test);
    check_search(test, 1, KINHOP_PATHS_AUTO, KINHOP_NONE);
    check_search(test, 2, KINHOP_PATHS_DELTA, KINHOP_NONE);
    check_search(test, 7, KINHOP_PATHS_AUTO, KINHOP_NONE);
    check_search(test, 3, KINHOP_PATHS_AUTO, draw(&test->seed, VERTICES));
}

static void any_team_finds_what_dijkstra_does(void **state) {
    backend *on = backend_of(state);
    fixture *test = allocate(on, 1, sizeof *test);
    test->seed = 4;
    test->heap_size = 0;
    for (int trial = 0; trial < 2 * SHAPES * WEIGHINGS; trial++) {
        build(test, on->context, trial % SHAPES, trial / SHAPES % WEIGHINGS,
              trial < SHAPES * WEIGHINGS);
        check_teams(test, 2);
        if (trial % 4 == 0)
            check_teams(test, MANY_SOURCES);
        kinhop_graph_free(test->graph);
    }
}

static void a_directed_graph_is_turned_around_for_its_second_search(void **state) {
    backend *on = backend_of(state);
    fixture *test = allocate(on, 1, sizeof *test);
    test->seed = 5;
    test->heap_size = 0;
    build(test, on->context, RANDOM, HOPS, true);
    test->sources[0] = test->tails[0];
    test->source_count = 1;
    run_dijkstra(test);
    for (int threads = 1; threads <= 2; threads++) {
        check_search(test, threads, KINHOP_PATHS_AUTO, KINHOP_NONE);
        assert_int_equal(kh_graph_has_rows_in(on->context, test->graph, KINHOP_HOST), threads == 2);
    }
    kinhop_graph_free(test->graph);
}

/* The last level is flooded by more threads than have sheets, from rows that straddle claims. */
static void a_flood_needs_no_sheet_for_each_thread(void **state) {
    enum {
        TREE_VERTICES = 700001,
        CHILDREN = 100,
        THREADS = 40
    };
    backend *on = backend_of(state);
    uint32_t(*ends)[TREE_VERTICES] = allocate(on, 2, sizeof *ends);
    int32_t *hops = ALLOCATE(on, int32_t, TREE_VERTICES);
    for (uint32_t vertex = 0; vertex < TREE_VERTICES; vertex++) {
        ends[0][vertex] = vertex / CHILDREN;
        ends[1][vertex] = vertex;
    }
    kinhop_array tails = kinhop_vector(ends[0], KINHOP_UINT32, TREE_VERTICES, KINHOP_HOST);
    kinhop_array heads = kinhop_vector(ends[1], KINHOP_UINT32, TREE_VERTICES, KINHOP_HOST);
    kinhop_array source = kinhop_vector(&(uint32_t){0}, KINHOP_UINT32, 1, KINHOP_HOST);
    kinhop_array distances = kinhop_vector(hops, KINHOP_INT32, TREE_VERTICES, KINHOP_HOST);
    kinhop_graph *tree = NULL;
    ASSERT_OK(on->context, kinhop_graph_from_edges(on->context, &tails, &heads, NULL, &tree));
    kinhop_context *context = open_context(KINHOP_DEVICE_CPU, THREADS);
    ASSERT_OK(context, kinhop_bfs(context, tree, &source, NULL, &distances, NULL, NULL));
    uint32_t wrong = hops[0] != 0;
    for (uint32_t vertex = 1; vertex < TREE_VERTICES; vertex++)
        wrong += hops[vertex] - 1 != hops[vertex / CHILDREN];
    assert_int_equal(wrong, 0);
    kinhop_context_free(context);
    kinhop_graph_free(tree);
}

static bool count_down(void *user, const char *phase, uint64_t done, uint64_t total) {
    (void)phase;
    assert_true(total == 0 || done <= total);
    return (*(int *)user)-- != 0;
}

/* It is cancelled at the report that finds `*countdown` at 0. */
static kinhop_context *open_impatient(int threads, int *countdown) {
    kinhop_context_options settings;
    kinhop_context_options_init(&settings, sizeof settings);
    settings.device = KINHOP_DEVICE_CPU;
    settings.threads = threads;
    settings.progress = count_down;
    settings.user = countdown;
    kinhop_context *context = NULL;
    assert_int_equal(kinhop_context_create(&settings, &context), KINHOP_OK);
    return context;
}

/* Refuses each report of progress in turn, and returns how many there were. */
static int cancel_each(const kinhop_graph *graph, int threads, kinhop_path_method method,
                       const kinhop_array *distances) {
    int countdown = 0;
    kinhop_context *context = open_impatient(threads, &countdown);
    kinhop_path_options options;
    kinhop_path_options_init(&options, sizeof options);
    options.method = method;
    kinhop_array source = kinhop_vector(&(uint32_t){0}, KINHOP_UINT32, 1, KINHOP_HOST);
    int reports = 0;
    for (kinhop_status status = KINHOP_CANCELLED; status != KINHOP_OK; reports++) {
        countdown = reports;
        status = kinhop_bfs(context, graph, &source, &options, distances, NULL, NULL);
        assert_int_equal(status, countdown < 0 ? KINHOP_CANCELLED : KINHOP_OK);
    }
    kinhop_context_free(context);
    return reports - 1;
}

static void a_team_can_be_cancelled_in_mid_search(void **state) {
    enum {
        TREE_VERTICES = 1 << 21,
        OPENING_REPORTS = 2
    };
    backend *on = backend_of(state);
    uint32_t *ends = ALLOCATE(on, uint32_t, 2 * TREE_VERTICES);
    for (uint32_t vertex = 0; vertex < TREE_VERTICES; vertex++) {
        ends[vertex] = vertex / 256;
        ends[TREE_VERTICES + vertex] = vertex;
    }
    kinhop_array tails = kinhop_vector(ends, KINHOP_UINT32, TREE_VERTICES, KINHOP_HOST);
    kinhop_array heads =
        kinhop_vector(ends + TREE_VERTICES, KINHOP_UINT32, TREE_VERTICES, KINHOP_HOST);
    kinhop_graph *tree = NULL;
    ASSERT_OK(on->context, kinhop_graph_from_edges(on->context, &tails, &heads, NULL, &tree));
    kinhop_array distances = kinhop_vector(ends, KINHOP_INT32, TREE_VERTICES, KINHOP_HOST);
    for (kinhop_path_method method = KINHOP_PATHS_AUTO; method <= KINHOP_PATHS_DELTA; method++) {
        assert_true(cancel_each(tree, 1, method, &distances) > OPENING_REPORTS);
        cancel_each(tree, 2, method, &distances);
    }
    kinhop_graph_free(tree);
}

/* Each link of a chain improves one vertex, behind which lie as many more: near it, far from it, or
 * in a row. Reports come every million arcs or so, and so count the work. */
static void a_vertex_that_keeps_improving_costs_no_square(void **state) {
    enum {
        LINKS = 60000,
        BRANCH = LINKS + 1,
        MOST_REPORTS = 50
    };
    backend *on = backend_of(state);
    uint32_t(*ends)[3 * LINKS] = allocate(on, 2, sizeof *ends);
    int64_t *weights = ALLOCATE(on, int64_t, 3 * LINKS);
    int64_t *found = ALLOCATE(on, int64_t, 2 * BRANCH);
    kinhop_array tails = kinhop_vector(ends[0], KINHOP_UINT32, 3 * LINKS, KINHOP_HOST);
    kinhop_array heads = kinhop_vector(ends[1], KINHOP_UINT32, 3 * LINKS, KINHOP_HOST);
    kinhop_array lengths = kinhop_vector(weights, KINHOP_INT64, 3 * LINKS, KINHOP_HOST);
    kinhop_graph_options options;
    kinhop_graph_options_init(&options, sizeof options);
    options.weights = &lengths;
    kinhop_array source = kinhop_vector(&(uint32_t){0}, KINHOP_UINT32, 1, KINHOP_HOST);
    kinhop_array distances = kinhop_vector(found, KINHOP_INT64, 2 * BRANCH, KINHOP_HOST);
    const int64_t onward[] = {1, 10 * LINKS, 0};
    for (int kind = 0; kind < 3; kind++) {
        for (uint32_t i = 0; i < LINKS; i++) {
            memcpy(&ends[0][3 * i], (uint32_t[]){i, i, onward[kind] ? BRANCH : BRANCH + i},
                   3 * sizeof **ends);
            memcpy(&ends[1][3 * i], (uint32_t[]){i + 1, BRANCH, BRANCH + 1 + i}, 3 * sizeof **ends);
            memcpy(&weights[3 * i], (int64_t[]){1, 3 * (LINKS - i), onward[kind]},
                   3 * sizeof *weights);
        }
        kinhop_graph *graph = NULL;
        ASSERT_OK(on->context,
                  kinhop_graph_from_edges(on->context, &tails, &heads, &options, &graph));
        int countdown = MOST_REPORTS;
        kinhop_context *context = open_impatient(1, &countdown);
        ASSERT_OK(context, kinhop_sssp(context, graph, &source, NULL, &distances, NULL, NULL));
        assert_int_equal(found[BRANCH + LINKS], LINKS + 2 + onward[kind]);
        kinhop_context_free(context);
        kinhop_graph_free(graph);
    }
}

static bool ring_is_negative(const void *weights, kinhop_type type) {
    static const uint64_t offsets[] = {0, 1, 2, 3, 4, 5};
    static uint32_t ring[] = {1, 2, 3, 4, 0};
    kh_rows rows = {5, 5, offsets, ring, weights, type};
    return kh_cycle_is_negative(&rows, (kh_cycle){ring, 5});
}

static void a_cycle_is_summed_exactly(void **state) {
    (void)state;
    for (int sign = -1; sign <= 1; sign++) {
        double reals[] = {DBL_MAX, DBL_MAX, sign * DBL_TRUE_MIN, -DBL_MAX, -DBL_MAX};
        int64_t wholes[] = {INT64_MIN, INT64_MIN, 2 + sign, INT64_MAX, INT64_MAX};
        assert_int_equal(ring_is_negative(reals, KINHOP_FLOAT64), sign < 0);
        assert_int_equal(ring_is_negative(wholes, KINHOP_INT64), sign < 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(any_team_finds_what_dijkstra_does, open_cpu, close_backend),
        cmocka_unit_test_setup_teardown(a_directed_graph_is_turned_around_for_its_second_search,
                                        open_cpu, close_backend),
        cmocka_unit_test_setup_teardown(a_flood_needs_no_sheet_for_each_thread, open_cpu,
                                        close_backend),
        cmocka_unit_test_setup_teardown(a_team_can_be_cancelled_in_mid_search, open_cpu,
                                        close_backend),
        cmocka_unit_test_setup_teardown(a_vertex_that_keeps_improving_costs_no_square, open_cpu,
                                        close_backend),
        cmocka_unit_test(a_cycle_is_summed_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
