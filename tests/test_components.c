/* Weak and strong components, by every method on every back end, against the textbook's. */
#include "graph/graph.h"
#include "support/networks.h"
#include "support/tangles.h"
#include "support/textbook_components.h"

#include <stdio.h>

enum {
    KIND_COUNT = TANGLE_COUNT + TERRAIN_COUNT,
    MILLION = 1000000
};

typedef struct recipe {
    int kind; /* a tangle, or TANGLE_COUNT more than a terrain */
    uint32_t vertex_count;
    numbering order;
    bool directed;
    uint64_t seed;
} recipe;

/* Runs the jobs up to `last` on the bare graph, and with `again` once more on its transpose. */
static void check(backend *on, recipe given, grouping last, bool again) {
    sample edges =
        given.kind < TANGLE_COUNT
            ? make_tangle(on, given.kind, given.vertex_count, given.seed)
            : make_network(on, given.kind - TANGLE_COUNT, given.vertex_count, given.seed).edges;
    renumber(on, &edges, given.order, given.seed);
    edges.directed = given.directed;
    partition weak = textbook_components(on, &edges, WEAK);
    partition strong = textbook_components(on, &edges, STRONG);
    kinhop_graph *graph = build_sample(on, &edges);

    for (int transposed = 0; transposed <= (again && given.directed); transposed++) {
        char name[128];
        snprintf(name, sizeof name, "kind %d (%u vertices, numbering %d, %s, seed %u)", given.kind,
                 given.vertex_count, given.order,
                 transposed       ? "transpose cached"
                 : given.directed ? "directed"
                                  : "undirected",
                 (unsigned)given.seed);
        const kh_rows *rows_in = NULL;
        if (transposed)
            ASSERT_OK(on->context, kh_graph_rows_in(on->context, graph, on->location, &rows_in));
        for (grouping job = WEAK; job <= last; job++) {
            if (again && !transposed)
                kinhop_graph_trim(graph);
            check_components(on, graph, job, job == WEAK ? &weak : &strong, name);
        }
    }
    kinhop_graph_free(graph);
    kh_pool_release(&on->memory);
}

/* Pins the textbook too. 5 -> {3, 1, 6} -> {4, 0}; 2 has only a loop, and 7 no edge. */
static void labels_are_the_smallest_vertices(void **state) {
    backend *on = backend_of(state);
    uint32_t sources[] = {5, 3, 1, 6, 6, 4, 0, 2};
    uint32_t targets[] = {3, 1, 6, 3, 4, 0, 4, 2};
    sample edges = {8, 8, true, sources, targets, NULL};
    partition weak = {8, 3, (uint32_t[]){0, 0, 2, 0, 0, 0, 0, 7}};
    partition strong = {8, 5, (uint32_t[]){0, 1, 2, 1, 0, 5, 1, 7}};
    kinhop_graph *graph = build_sample(on, &edges);
    for (grouping job = WEAK; job < GROUPING_COUNT; job++) {
        const partition *right = job == WEAK ? &weak : &strong;
        assert_memory_equal(textbook_components(on, &edges, job).labels, right->labels,
                            8 * sizeof *right->labels);
        check_components(on, graph, job, right, "eight vertices");
    }
    kinhop_graph_free(graph);
}

static void small_graphs_match_the_textbook(void **state) {
    backend *on = backend_of(state);
    uint32_t laps = on->is_slow ? 4 : 24;
    for (uint32_t round = 0; round < laps * KIND_COUNT; round++) {
        uint64_t seed = round;
        uint32_t most = draw(&seed, 5) == 0 ? 6 : on->is_slow ? 200 : 1000;
        uint32_t lap = round / KIND_COUNT;
        recipe given = {round % KIND_COUNT, 1 + draw(&seed, most), lap % NUMBERING_COUNT,
                        lap % 4 != 3, round};
        check(on, given, STRONG_BY_FB, true);
    }
}

/* Large enough for many threads or blocks to race, and with no long path for a GPU to walk. */
static void large_graphs_match_the_textbook(void **state) {
    backend *on = backend_of(state);
    static const struct {
        int kind;
        uint32_t thousands; /* of vertices, on a real GPU */
    } cases[] = {
        {NEAR_THRESHOLD, 1500},
        {STREETS, 1000},
        {LAYERS, 500},
        {LONG_TAILS, 800},
        {BOW_TIE, 1000},
        {TWO_GIANTS, 500},
        {REPEATS, 700},
        {TANGLE_COUNT + RANDOM, 700},
        {TANGLE_COUNT + HUBS, 400},
    };
    uint32_t scale = on->is_slow ? 2 : is_quick_gpu(on) ? 1000 : 120;
    for (uint32_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        recipe given = {cases[i].kind, cases[i].thousands * scale + i, (i + 2) % NUMBERING_COUNT,
                        true, i};
        check(on, given, STRONG_BY_FB, !on->is_slow);
        given.order = i % NUMBERING_COUNT;
        given.directed = false;
        given.vertex_count /= 2;
        check(on, given, WEAK, false);
    }
}

/* Quadratic time would never end here, and recursion would overflow the stack. A `deep` million
 * takes seconds by `fb`, and on a GPU by any method, so those meet most cases at a twentieth. */
static void check_a_million(void **state, tangle kind, bool deep) {
    backend *on = backend_of(state);
    for (numbering order = IN_ORDER; order < NUMBERING_COUNT; order++)
        check(on, (recipe){kind, on->is_slow ? 300 : MILLION / 20, order, true, 1}, STRONG_BY_FB,
              false);
    if (on->is_slow)
        return;
    grouping last = deep ? STRONG : STRONG_BY_FB;
    bool once = deep && is_quick_gpu(on);
    if (!once || kind == PATH_OF_PAIRS)
        check(on, (recipe){kind, MILLION, IN_ORDER, true, 2}, last, false);
    if (!once || kind != PATH_OF_PAIRS)
        check(on, (recipe){kind, MILLION, SHUFFLED, true, 3}, last, false);
}

static void a_million_in_a_chain(void **state) {
    check_a_million(state, ONE_PATH, true);
}

static void a_million_in_a_chain_of_two_cycles(void **state) {
    check_a_million(state, PATH_OF_PAIRS, true);
}

static void a_million_in_a_ring(void **state) {
    check_a_million(state, ONE_RING, true);
}

static void a_million_in_disjoint_cycles(void **state) {
    check_a_million(state, MANY_CYCLES, false);
}

static void a_million_in_a_star(void **state) {
    check_a_million(state, SPOKES, false);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_BACKEND(labels_are_the_smallest_vertices),
        ON_EVERY_BACKEND(small_graphs_match_the_textbook),
        ON_EVERY_BACKEND(large_graphs_match_the_textbook),
        ON_EVERY_BACKEND(a_million_in_a_star),
        ON_EVERY_BACKEND(a_million_in_disjoint_cycles),
        ON_EVERY_BACKEND(a_million_in_a_chain),
        ON_EVERY_BACKEND(a_million_in_a_ring),
        ON_EVERY_BACKEND(a_million_in_a_chain_of_two_cycles),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]); /* such as "*million*CPU" */
    return cmocka_run_group_tests(tests, NULL, NULL);
}
