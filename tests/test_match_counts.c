/* Counts that are too large for backtracking, against closed forms. */
#include "support/match_trial.h"

#include <string.h>

typedef unsigned __int128 wide;

/* The ways to pick so many of them in order. */
static wide falling(uint32_t count, uint32_t picked) {
    wide ways = 1;
    for (uint32_t i = 0; i < picked; i++)
        ways *= count - i;
    return ways;
}

static wide choose(uint32_t count, uint32_t picked) {
    wide ways = 1;
    for (uint32_t i = 0; i < picked; i++)
        ways = ways * (count - i) / (i + 1);
    return ways;
}

/* A count that does not fit is refused, but not if a limit comes first. */
static void check_total(match_trial *run, bool unique, wide right) {
    run->options.unique = unique;
    if (right < UINT64_MAX) {
        check_count(run, right);
        return;
    }
    kinhop_status status = kinhop_match(run->context, run->graph, run->query, &run->options, NULL);
    if (status != KINHOP_TOO_LARGE)
        fail_trial(run, "A count past 64 bits gave status %d.", status);
    assert_sentence_has(kinhop_error(run->context), "matches");
    run->options.limit = UINT64_MAX - 1;
    check_count(run, UINT64_MAX);
    run->options.limit = UINT64_MAX;
}

static void check_totals(sketch graph, sketch query, wide all, wide unique) {
    match_trial run = open_match_trial(&graph, &query, 0);
    check_total(&run, false, all);
    check_total(&run, true, unique);
    close_match_trial(&run);
}

/* ---- Near 2^64 ---- */

static void check_star(backend *on, uint32_t leaves, uint32_t picked) {
    wide all = picked > 25 ? UINT64_MAX : falling(leaves, picked);
    check_totals(sketch_biclique(on, 1, leaves), sketch_biclique(on, 1, picked), all,
                 choose(leaves, picked));
}

/* Of each pair, the first just fits: with symmetries, and then without. */
static void stars_count_up_to_64_bits(void **state) {
    backend *on = backend_of(state);
    check_star(on, 20, 20);
    check_star(on, 21, 21);
    check_star(on, 259, 8);
    check_star(on, 260, 8);
    check_star(on, 67, 33);
    check_star(on, 68, 34);
    check_star(on, 70, KINHOP_MAX_QUERY_VERTICES - 1);
    if (on->is_slow)
        return;
    check_star(on, 65537, 4);
    check_star(on, 65538, 4);
}

/* A hub with 256 leaves of each of 8 labels has 2^64 matches, which is 0 in wrapping arithmetic. */
static void a_product_may_just_overflow(void **state) {
    backend *on = backend_of(state);
    sketch query = sketch_biclique(on, 1, 8);
    for (uint32_t leaf = 1; leaf <= 8; leaf++)
        query.labels[leaf] = leaf;
    for (uint32_t leaves = 2047; leaves <= 2048; leaves++) {
        sketch graph = sketch_biclique(on, 1, leaves);
        for (uint32_t leaf = 1; leaf <= leaves; leaf++)
            graph.labels[leaf] = 1 + leaf % 8;
        wide right = (wide)(leaves - 7 * 256) << 56;
        check_totals(graph, query, right, right);
    }
}

/* Each hub's own count fits. */
static void a_sum_may_just_overflow(void **state) {
    backend *on = backend_of(state);
    for (uint32_t hubs = 2; hubs <= 3; hubs++)
        check_totals(sketch_biclique(on, hubs, 66), sketch_biclique(on, 1, 33), UINT64_MAX,
                     hubs * choose(66, 33));
}

static void isolated_vertices_multiply(void **state) {
    backend *on = backend_of(state);
    for (uint32_t count = 1; count <= 9; count += 4)
        check_totals(sketch_path(on, 200), blank_sketch(on, count, false), falling(200, count),
                     choose(200, count));
    sketch query = blank_sketch(on, 7, false);
    add_line(&query, 2, 5);
    check_totals(sketch_path(on, 200), query, 2 * falling(199, 6), 199 * choose(198, 5));
}

/* ---- The largest queries ---- */

static void rings_and_paths_of_64_vertices(void **state) {
    backend *on = backend_of(state);
    uint32_t most = KINHOP_MAX_QUERY_VERTICES;
    sketch ring = sketch_cycle(on, most), path = sketch_path(on, most);
    for (uint32_t count = most; count <= most + !on->is_slow; count++) {
        sketch graph = sketch_cycle(on, count);
        match_trial run = open_match_trial(&graph, &ring, count);
        for (int variant = 0; variant < (on->is_slow ? 1 : 8); variant++) {
            run.options.method = variant & 1 ? KINHOP_MATCH_REGIONS : KINHOP_MATCH_JOIN;
            run.options.induced = variant & 2;
            bool unique = variant & 4;
            change_query(&run, &ring);
            check_total(&run, unique, count > most ? 0 : unique ? 1 : 2 * most);
            change_query(&run, &path);
            check_total(&run, unique,
                        run.options.induced && count == most ? 0 : count * (2 - unique));
        }
        close_match_trial(&run);
    }
}

/* Breaking the symmetry alone would leave 2^64 falling chains to try. */
static void a_clique_of_64_vertices(void **state) {
    backend *on = backend_of(state);
    uint32_t most = KINHOP_MAX_QUERY_VERTICES, count = most + !on->is_slow;
    check_totals(sketch_clique(on, count), sketch_clique(on, most), UINT64_MAX,
                 choose(count, count - most));
}

/* ---- Hubs ---- */

/* The copies of small patterns, by degrees and common neighbours. */
typedef struct census {
    wide stars;        /* of 4 leaves */
    wide bicliques[2]; /* K(2,2) and K(2,3) */
    wide triangles;
    wide books[2];     /* of 2 and 3 pages */
    wide double_stars; /* of 2 leaves and 1 */
    wide paws;         /* a triangle with a leaf */
} census;

static census take_census(const arc_matrix *graph) {
    uint32_t count = graph->drawing->vertex_count;
    uint32_t *degrees = ALLOCATE(graph->drawing->on, uint32_t, count);
    uint32_t *common = ALLOCATE(graph->drawing->on, uint32_t, count);
    for (uint32_t v = 0; v < count; v++)
        for (uint32_t link = graph->first[v]; link; link = graph->next[link])
            degrees[v]++;

    census sums = {0}; /* over ordered pairs */
    for (uint32_t u = 0; u < count; u++) {
        sums.stars += choose(degrees[u], 4);
        memset(common, 0, count * sizeof *common);
        for (uint32_t link = graph->first[u]; link; link = graph->next[link])
            for (uint32_t far = graph->first[graph->neighbours[link]]; far; far = graph->next[far])
                common[graph->neighbours[far]] += graph->neighbours[far] != u;
        for (uint32_t v = 0; v < count; v++)
            for (uint32_t twins = 2; twins <= 3 && twins <= common[v]; twins++)
                sums.bicliques[twins - 2] += choose(common[v], twins);
        for (uint32_t link = graph->first[u]; link; link = graph->next[link]) {
            uint32_t v = graph->neighbours[link], shared = common[v];
            sums.triangles += shared;
            sums.books[0] += choose(shared, 2);
            sums.books[1] += choose(shared, 3);
            sums.double_stars += shared * choose(degrees[u] - 2, 2) +
                                 (degrees[v] - 1 - shared) * choose(degrees[u] - 1, 2);
            sums.paws += (wide)shared * (degrees[u] - 2);
        }
    }
    return (census){sums.stars,         {sums.bicliques[0] / 4, sums.bicliques[1] / 2},
                    sums.triangles / 6, {sums.books[0] / 2, sums.books[1] / 2},
                    sums.double_stars,  sums.paws / 2};
}

static void check_copies(match_trial *run, sketch query, uint32_t symmetries, wide copies) {
    assert_true(copies > 0);
    change_query(run, &query);
    check_total(run, true, copies);
    if (!run->on->is_slow)
        check_total(run, false, copies * symmetries);
}

static sketch sketch_book(backend *on, uint32_t pages) {
    sketch book = sketch_biclique(on, 2, pages);
    add_line(&book, 0, 1);
    return book;
}

/* Directions do not matter to these queries, but a directed graph takes another way to them. */
static void counts_under_hubs_follow_from_degrees(void **state) {
    backend *on = backend_of(state);
    for (uint64_t round = 0; round < 2; round++) {
        uint64_t seed = round;
        uint32_t count = effort(on, 150, 2000, 8000);
        sketch graph = draw_graph(on, &seed, (palette){.directed = round, .loops = true}, count,
                                  count * effort(on, 4, 8, 24), 7);
        arc_matrix matrix = make_arc_matrix(&graph);
        census right = take_census(&matrix);

        sketch star = sketch_biclique(on, 1, 4), paw = sketch_path(on, 4);
        sketch double_star = sketch_path(on, 5);
        add_line(&paw, 0, 2);
        double_star.edges[0].target = 2;
        match_trial run = open_match_trial(&graph, &star, round);
        check_copies(&run, star, 24, right.stars);
        check_copies(&run, sketch_clique(on, 3), 6, right.triangles);
        check_copies(&run, sketch_cycle(on, 4), 8, right.bicliques[0]);
        check_copies(&run, sketch_biclique(on, 2, 3), 12, right.bicliques[1]);
        check_copies(&run, sketch_book(on, 2), 4, right.books[0]);
        check_copies(&run, sketch_book(on, 3), 12, right.books[1]);
        check_copies(&run, double_star, 2, right.double_stars);
        check_copies(&run, paw, 2, right.paws);
        close_match_trial(&run);
        kh_pool_release(&on->memory);
    }
}

/* Every map is a match, and every set is as dense as can be. */
static void any_query_fits_a_clique_in_every_way(void **state) {
    backend *on = backend_of(state);
    uint32_t count = effort(on, 12, 66, 130);
    sketch graph = sketch_clique(on, count), query = sketch_clique(on, 4);
    match_trial run = open_match_trial(&graph, &query, 0);
    for (; run.seed < effort(on, 4, 12, 40); run.seed++) {
        check_total(&run, false, falling(count, query.vertex_count));
        uint64_t seed = run.seed;
        query = draw_symmetric(on, &seed, (palette){0}, 4);
        change_query(&run, &query);
    }
    close_match_trial(&run);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_BACKEND(stars_count_up_to_64_bits),
        ON_EVERY_BACKEND(a_product_may_just_overflow),
        ON_EVERY_BACKEND(a_sum_may_just_overflow),
        ON_EVERY_BACKEND(isolated_vertices_multiply),
        ON_EVERY_BACKEND(rings_and_paths_of_64_vertices),
        ON_EVERY_BACKEND(a_clique_of_64_vertices),
        ON_EVERY_BACKEND(counts_under_hubs_follow_from_degrees),
        ON_EVERY_BACKEND(any_query_fits_a_clique_in_every_way),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
