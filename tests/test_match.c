/* Matching, by both methods on every back end, against plain backtracking.
 *
 * KINHOP_TEST_SEED=N runs that case alone, and N+COUNT so many from there. */
#include "support/match_trial.h"

#include <stdlib.h>
#include <string.h>

/* How far the textbook may go, and what it has seen. */
typedef struct campaign {
    backend *on;
    uint64_t steps;
    uint64_t most_listed;
    uint32_t asked;
    uint32_t finished;
    uint32_t fruitful; /* those that have matches */
} campaign;

static void check_query(campaign *all, match_trial *run, const arc_matrix *matrix, uint64_t *seed) {
    run->options.induced = draw(seed, 3) == 0;
    run->options.unique = draw(seed, 2);
    match_list right = blank_match_list(all->on, run->query_sketch->vertex_count, all->most_listed);
    all->asked++;
    if (textbook_matches(matrix, run->query_sketch, run->options.induced, run->options.unique,
                         all->steps, &right)) {
        check_matches(run, &right);
        all->finished++;
        all->fruitful += right.count > 0;
    }
    kh_free(&all->on->memory, right.rows);
}

/* Plants a few copies of the query first. */
static void check_pair(campaign *all, sketch graph, sketch query, uint64_t round, uint64_t *seed) {
    for (int i = draw(seed, 4); i > 0 && query.vertex_count <= graph.vertex_count; i--)
        plant(&graph, &query, seed);
    arc_matrix matrix = make_arc_matrix(&graph);
    match_trial run = open_match_trial(&graph, &query, round);
    check_query(all, &run, &matrix, seed);
    close_match_trial(&run);
}

static void run_rounds(campaign all, uint64_t count, void (*check)(campaign *, uint64_t round)) {
    uint64_t first = 0;
    char *chosen = getenv("KINHOP_TEST_SEED");
    if (chosen) {
        first = strtoull(chosen, &chosen, 10);
        count = *chosen ? strtoull(chosen, NULL, 10) : 1;
    }
    for (uint64_t round = first; round < first + count; round++) {
        check(&all, round);
        kh_pool_release(&all.on->memory);
    }
    print_message("%u of %u cases were checked, and %u had matches.\n", all.finished, all.asked,
                  all.fruitful);
    assert_true(chosen || 4 * all.fruitful >= all.asked);
}

static campaign small_campaign(backend *on) {
    return (campaign){.on = on,
                      .steps = effort(on, 20000, 100000, 1000000),
                      .most_listed = effort(on, 500, 2000, 10000)};
}

/* ---- By hand ---- */

/* Pins the textbook too. 0 -> 1 -> 2 -> 0 and 1 <-> 3, where 3 has a loop; 1 is a B, the rest are
 * As, and the arc from 1 to 2 comes again with the label A. */
static void answers_worked_by_hand(void **state) {
    backend *on = backend_of(state);
    stroke arcs[] = {{0, 1, 0, true}, {1, 2, 0, true}, {2, 0, 0, true}, {1, 3, 0, true},
                     {3, 1, 0, true}, {3, 3, 0, true}, {1, 2, 1, true}};
    sketch graph = {on, true, 4, (uint8_t[]){1, 2, 1, 1}, 7, 7, arcs};
    struct {
        uint8_t labels[2];
        stroke edge;
        bool induced;
        bool unique;
        uint64_t count;
        uint32_t rows[16];
    } cases[] = {
        {{0, 0}, {0, 1, 0, true}, false, false, 5, {0, 1, 1, 2, 1, 3, 2, 0, 3, 1}},
        {{0, 0}, {0, 1, 0, true}, true, false, 3, {0, 1, 1, 2, 2, 0}},
        {{0, 0}, {0, 1, 0, false}, false, true, 4, {0, 1, 0, 2, 1, 2, 1, 3}},
        {{1, 1}, {0, 1, 0, false}, false, false, 2, {0, 2, 2, 0}},
        {{2, 0}, {0, 1, 0, true}, false, true, 2, {1, 2, 1, 3}},
        {{0, 0}, {0, 1, 1, false}, false, false, 2, {1, 2, 2, 1}},
        {{0, 1}, {0, 0, 0, true}, true, false, 2, {3, 0, 3, 2}},
    };
    arc_matrix matrix = make_arc_matrix(&graph);
    for (uint32_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        sketch query = {on, cases[i].edge.directed, 2, cases[i].labels, 1, 1, &cases[i].edge};
        match_list right = blank_match_list(on, 2, 8);
        assert_true(
            textbook_matches(&matrix, &query, cases[i].induced, cases[i].unique, 999, &right));
        assert_int_equal(right.count, cases[i].count);
        assert_int_equal(memcmp(right.rows, cases[i].rows, sizeof cases[i].rows), 0);

        match_trial run = open_match_trial(&graph, &query, i);
        run.options.induced = cases[i].induced;
        run.options.unique = cases[i].unique;
        check_matches(&run, &right);
        close_match_trial(&run);
    }
}

/* ---- Small graphs ---- */

static void check_small(campaign *all, uint64_t round,
                        sketch (*draw_query)(backend *, uint64_t *, palette, uint32_t most)) {
    uint64_t seed = round;
    palette colours = draw_palette(&seed);
    uint32_t count = draw(&seed, 6) ? 4 + draw(&seed, 10) : 1 + draw(&seed, 140);
    uint32_t edges = draw(&seed, 2 + count * (count < 14 ? count * 3 / 4 : 4));
    sketch graph = draw_graph(all->on, &seed, colours, count, edges, draw(&seed, 3));
    colours = draw_query_palette(&seed, colours);
    check_pair(all, graph, draw_query(all->on, &seed, colours, 7), round, &seed);
}

/* It often has several pieces, isolated vertices, loops or repeats. */
static sketch draw_any_query(backend *on, uint64_t *seed, palette colours, uint32_t most) {
    uint32_t count = 1 + draw(seed, most - 1);
    return draw_graph(on, seed, colours, count, draw(seed, 2 * count + 1), 0);
}

static sketch draw_connected_query(backend *on, uint64_t *seed, palette colours, uint32_t most) {
    uint32_t count = 3 + draw(seed, most - 2);
    return draw_connected(on, seed, colours, count, draw(seed, count));
}

static void check_any_query(campaign *all, uint64_t round) {
    check_small(all, round, draw_any_query);
}

static void check_connected_query(campaign *all, uint64_t round) {
    check_small(all, round, draw_connected_query);
}

static void check_symmetric_query(campaign *all, uint64_t round) {
    check_small(all, round, draw_symmetric);
}

static void any_query_matches_the_textbook(void **state) {
    backend *on = backend_of(state);
    run_rounds(small_campaign(on), effort(on, 16, 120, 600), check_any_query);
}

static void connected_queries_match_the_textbook(void **state) {
    backend *on = backend_of(state);
    run_rounds(small_campaign(on), effort(on, 16, 120, 600), check_connected_query);
}

static void symmetric_queries_match_the_textbook(void **state) {
    backend *on = backend_of(state);
    run_rounds(small_campaign(on), effort(on, 16, 120, 600), check_symmetric_query);
}

/* ---- Large queries ---- */

/* Three in four have the most vertices that a query may. */
static void check_large_query(campaign *all, uint64_t round) {
    uint64_t seed = round;
    palette colours = draw_palette(&seed);
    colours.vertex_labels += 4;
    sketch graph = draw_graph(all->on, &seed, colours, 300, 100 + draw(&seed, 200), 0);
    uint32_t count = round % 4 ? KINHOP_MAX_QUERY_VERTICES : 9 + draw(&seed, 55);
    sketch query = draw_connected(all->on, &seed, colours, count, draw(&seed, 2 * count));
    check_pair(all, graph, query, round, &seed);
}

static void large_queries_match_the_textbook(void **state) {
    backend *on = backend_of(state);
    run_rounds(small_campaign(on), effort(on, 6, 24, 200), check_large_query);
}

/* Long enough for other vertices to come between those that a symmetry swaps. */
static void check_long_symmetric_query(campaign *all, uint64_t round) {
    uint64_t seed = round;
    palette colours = round % 2 ? draw_palette(&seed) : (palette){0};
    sketch query = draw_symmetric(all->on, &seed, colours, 12);
    uint32_t count = query.vertex_count + draw(&seed, 6);
    check_pair(all, draw_graph(all->on, &seed, colours, count, draw(&seed, count), 0), query, round,
               &seed);
}

static void long_symmetric_queries_match_the_textbook(void **state) {
    backend *on = backend_of(state);
    run_rounds(small_campaign(on), effort(on, 8, 60, 500), check_long_symmetric_query);
}

/* ---- Hubs ---- */

/* Rows run from a patch or two to dozens, with and without heads. Queries take turns on one graph,
 * and so meet what the others have cached. */
static void check_hubs(campaign *all, uint64_t round) {
    backend *on = all->on;
    uint64_t seed = round;
    palette colours = round % 3 ? draw_palette(&seed) : (palette){0};
    uint32_t count = effort(on, 200, 1000, 1000);
    count += draw(&seed, effort(on, 200, 1000, 4000));
    uint32_t edges = count + draw(&seed, effort(on, 1, 1, 3) * count);
    sketch graph = draw_graph(on, &seed, colours, count, edges, 2 + draw(&seed, 6));
    arc_matrix matrix = make_arc_matrix(&graph);
    sketch query = sketch_clique(on, 3);
    match_trial run = open_match_trial(&graph, &query, round);
    run.context = open_context(on->device, 2 + round % 7);
    uint32_t most = colours.vertex_labels > 1 || colours.edge_labels > 1 ? 5 : 4;
    for (int turn = 0; turn < 6; turn++) {
        check_query(all, &run, &matrix, &seed);
        palette asked = draw_query_palette(&seed, colours);
        uint32_t size = 3 + draw(&seed, most - 2);
        query = turn % 2 ? draw_connected(on, &seed, asked, size, draw(&seed, 2 * size))
                         : draw_symmetric(on, &seed, asked, most);
        change_query(&run, &query);
    }
    kinhop_context_free(run.context);
    close_match_trial(&run);
}

static void graphs_with_hubs_match_the_textbook(void **state) {
    backend *on = backend_of(state);
    campaign all = {.on = on,
                    .steps = effort(on, 60000, 600000, 5000000),
                    .most_listed = effort(on, 1500, 10000, 200000)};
    run_rounds(all, effort(on, 2, 4, 10), check_hubs);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_BACKEND(answers_worked_by_hand),
        ON_EVERY_BACKEND(any_query_matches_the_textbook),
        ON_EVERY_BACKEND(connected_queries_match_the_textbook),
        ON_EVERY_BACKEND(symmetric_queries_match_the_textbook),
        ON_EVERY_BACKEND(large_queries_match_the_textbook),
        ON_EVERY_BACKEND(long_symmetric_queries_match_the_textbook),
        ON_EVERY_BACKEND(graphs_with_hubs_match_the_textbook),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]); /* such as "*hubs*CPU" */
    return cmocka_run_group_tests(tests, NULL, NULL);
}
