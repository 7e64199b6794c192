/* What is particular to components on the CPU: how the work is cut up depends on the number of
 * threads and on the locality of the ids, and the labels do not. */
#include "graph/components/cpu/strong.h"
#include "support/tangles.h"
#include "support/textbook_components.h"

enum {
    VERTICES = 70001, /* enough for several threads, and no multiple of a bitmap's word */
    SIDE = 300
};

static void check_on_threads(backend *on, const sample *edges, const kinhop_graph *graph,
                             grouping job, const char *name) {
    static const int thread_counts[] = {1, 3, 8};
    partition right = textbook_components(on, edges, job);
    for (size_t i = 0; i < KH_COUNT_OF(thread_counts); i++) {
        kinhop_context *context = open_context(KINHOP_DEVICE_CPU, thread_counts[i]);
        kinhop_array labels = poisoned_labels(on, edges->vertex_count);
        kinhop_component_result result = {.size = sizeof result};
        ASSERT_OK(context, find_components(context, graph, job, &labels, &result));
        assert_partition(on, &right, &labels, &result, name);
        kinhop_context_free(context);
    }
}

static void any_threads_match_the_textbook(void **state) {
    backend *on = backend_of(state);
    for (tangle kind = 0; kind < TANGLE_COUNT; kind++) {
        sample edges = make_tangle(on, kind, VERTICES, kind);
        renumber(on, &edges, (numbering)(kind % NUMBERING_COUNT), kind);
        kinhop_graph *graph = build_sample(on, &edges);
        check_on_threads(on, &edges, graph, WEAK, "weak");
        check_on_threads(on, &edges, graph, STRONG, "strong");
        kinhop_graph_free(graph);
    }
}

static void add_arc(sample *edges, uint32_t source, uint32_t target) {
    edges->sources[edges->edge_count] = source;
    edges->targets[edges->edge_count++] = target;
}

static sample make_room(backend *on, uint32_t vertex_count, uint64_t arcs) {
    return (sample){.vertex_count = vertex_count,
                    .directed = true,
                    .sources = ALLOCATE(on, uint32_t, arcs),
                    .targets = ALLOCATE(on, uint32_t, arcs)};
}

/* Each street is there with the given chance, and most run both ways. */
static sample make_town(backend *on, uint32_t percent, uint64_t seed) {
    sample edges = make_room(on, SIDE * SIDE, 4 * SIDE * SIDE);
    for (uint32_t street = 0; street < 2 * SIDE * SIDE; street++) {
        uint32_t from = street / 2;
        uint32_t to = from + (street % 2 ? SIDE : 1);
        if (to >= SIDE * SIDE || draw(&seed, 100) >= percent)
            continue;
        uint32_t way = draw(&seed, 16);
        if (way != 0)
            add_arc(&edges, from, to);
        if (way != 1)
            add_arc(&edges, to, from);
    }
    return edges;
}

/* Giving up would be right too, only slow, so the step is called by itself. */
static void ranges_close_a_map_whether_it_is_sparse_or_full(void **state) {
    backend *on = backend_of(state);
    kinhop_context *context = open_context(KINHOP_DEVICE_CPU, 5);
    for (uint32_t percent = 50; percent <= 100; percent += 10) {
        sample edges = make_town(on, percent, percent);
        kinhop_graph *graph = build_sample(on, &edges);
        kh_sweeper sweeper = kh_sweeper_for(context, &graph->rows);
        kh_strong strong = {&sweeper, graph->rows, ALLOCATE(on, uint32_t, SIDE * SIDE),
                            ALLOCATE(on, uint64_t, kh_words_for(SIDE * SIDE))};
        bool closed = false;
        ASSERT_OK(context, kh_close_by_ranges(&strong, &closed));
        assert_true(closed);
        assert_memory_equal(strong.labels, textbook_components(on, &edges, STRONG).labels,
                            SIDE * SIDE * sizeof *strong.labels);
        kinhop_graph_free(graph);
    }
    kinhop_context_free(context);
}

/* Paths of up to a hundred arcs leave a small world, and half of them come back. So the giant goes
 * on past the hub's search, and its smallest vertex lies out there. */
static void a_giant_may_have_long_handles(void **state) {
    enum {
        PATH_VERTICES = VERTICES / 4,
        WORLD = VERTICES - PATH_VERTICES
    };
    backend *on = backend_of(state);
    uint64_t seed = 1;
    sample edges = make_room(on, VERTICES, 8 * VERTICES);
    for (uint32_t i = 0; i < 6 * WORLD; i++) {
        uint32_t source = PATH_VERTICES + draw(&seed, WORLD);
        add_arc(&edges, source, PATH_VERTICES + draw(&seed, WORLD));
    }
    for (uint32_t last = 0, path = 0; last + 100 < PATH_VERTICES; last++, path++) {
        add_arc(&edges, last, path % 2 ? last : PATH_VERTICES + draw(&seed, WORLD));
        for (uint32_t left = 99 - path % 100; left > 0; left--, last++)
            add_arc(&edges, last + 1, last);
        add_arc(&edges, PATH_VERTICES + draw(&seed, WORLD), last);
    }
    kinhop_graph *graph = build_sample(on, &edges);
    for (grouping job = 0; job < GROUPING_COUNT; job++)
        check_on_threads(on, &edges, graph, job, "handles");
    check_on_threads(on, &edges, graph, WEAK, "handles, with rows in");
    kinhop_graph_free(graph);
}

/* Two layers of two-cycles, of which a pivot reaches only a few. */
static void forward_backward_ends_where_pivots_split_nothing(void **state) {
    enum {
        LAYER = 4000
    };
    backend *on = backend_of(state);
    uint64_t seed = 2;
    sample edges = make_room(on, 2 * LAYER, 4 * LAYER);
    for (uint32_t vertex = 0; vertex < 2 * LAYER; vertex++) {
        add_arc(&edges, vertex, vertex ^ 1);
        add_arc(&edges, vertex / 2, LAYER + draw(&seed, LAYER));
    }
    kinhop_graph *graph = build_sample(on, &edges);
    check_on_threads(on, &edges, graph, STRONG_BY_FB, "two layers");
    kinhop_graph_free(graph);
}

#define ON_THE_CPU(test) cmocka_unit_test_setup_teardown(test, open_cpu, close_backend)

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_THE_CPU(any_threads_match_the_textbook),
        ON_THE_CPU(ranges_close_a_map_whether_it_is_sparse_or_full),
        ON_THE_CPU(a_giant_may_have_long_handles),
        ON_THE_CPU(forward_backward_ends_where_pivots_split_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
