/* The CPU's sort of edges against qsort, on inputs large enough for many buckets and threads. */
#include "graph/rows.h"
#include "support/random.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

typedef enum shape {
    RANDOM,
    IN_ORDER,
    ONE_OUT_OF_ORDER,
    OUT_STAR, /* most arcs in one row, which all threads must sort together */
    IN_STAR
} shape;

typedef struct sort_case {
    shape shape;
    uint32_t vertex_count;
    uint32_t edge_count;
    uint32_t longest_run;
    bool directed;
    bool weighted;
} sort_case;

/* An edge's weight is its number, so the weights show whether the sort is stable. */
typedef struct arc {
    uint32_t source;
    uint32_t target;
    int64_t weight;
} arc;

static int compare_arcs(const void *left, const void *right) {
    const arc *a = left;
    const arc *b = right;
    if (a->source != b->source)
        return a->source < b->source ? -1 : 1;
    if (a->target != b->target)
        return a->target < b->target ? -1 : 1;
    return (a->weight > b->weight) - (a->weight < b->weight);
}

/* The array has room for the reverse arcs too. */
static arc *make_edges(sort_case test) {
    uint64_t seed = test.edge_count;
    arc *edges = calloc(2 * (size_t)test.edge_count + 1, sizeof *edges);
    for (uint32_t i = 0; i < test.edge_count; i++) {
        bool at_hub = draw(&seed, 8) > 0;
        uint32_t hub = test.vertex_count / 3;
        edges[i].source = test.shape == OUT_STAR && at_hub ? hub : draw(&seed, test.vertex_count);
        edges[i].target = test.shape == IN_STAR && at_hub ? hub : draw(&seed, test.vertex_count);
    }
    if (test.shape == IN_ORDER || test.shape == ONE_OUT_OF_ORDER)
        qsort(edges, test.edge_count, sizeof *edges, compare_arcs);
    /* Two threads' shares meet here, so only a look across the seam finds it. */
    if (test.shape == ONE_OUT_OF_ORDER)
        edges[test.edge_count / 2].source = 0;
    for (uint32_t i = 0; i < test.edge_count; i++)
        edges[i].weight = i;
    return edges;
}

static kh_edges cut_into_runs(kinhop_context *context, kh_pool *pool, sort_case test,
                              const arc *edges) {
    uint64_t seed = 1;
    kh_edge_run *runs = KH_NEW(context, pool, kh_edge_run, test.edge_count + 1);
    size_t run_count = 0;
    for (uint32_t done = 0; done < test.edge_count; run_count++) {
        uint32_t wanted = run_count % 5 == 1 ? 0 : test.longest_run - draw(&seed, 3);
        uint32_t count = kh_min(wanted, test.edge_count - done);
        uint32_t *sources = KH_NEW(context, pool, uint32_t, count);
        uint32_t *targets = KH_NEW(context, pool, uint32_t, count);
        int64_t *weights = KH_NEW(context, pool, int64_t, count);
        for (uint32_t i = 0; i < count; i++, done++) {
            sources[i] = edges[done].source;
            targets[i] = edges[done].target;
            weights[i] = edges[done].weight;
        }
        runs[run_count] = (kh_edge_run){sources, targets, test.weighted ? weights : NULL, count};
    }
    return (kh_edges){.runs = runs,
                      .run_count = run_count,
                      .vertex_count = test.vertex_count,
                      .weight_type = test.weighted ? KINHOP_INT64 : KINHOP_NO_TYPE,
                      .directed = test.directed};
}

static uint64_t edges_to_sorted_arcs(sort_case test, arc *arcs) {
    uint64_t count = test.edge_count;
    for (uint32_t i = 0; !test.directed && i < test.edge_count; i++)
        if (arcs[i].source != arcs[i].target)
            arcs[count++] = (arc){arcs[i].target, arcs[i].source, arcs[i].weight};
    qsort(arcs, count, sizeof *arcs, compare_arcs);
    return count;
}

static void check_rows(kinhop_context *context, kh_pool *pool, const kh_rows *rows,
                       const arc *expected, uint64_t count) {
    assert_int_equal(rows->arc_count, count);
    uint64_t wrong = 0;
    uint64_t next = 0;
    for (uint64_t vertex = 0; vertex <= rows->vertex_count; vertex++) {
        while (next < count && expected[next].source < vertex)
            next++;
        wrong += rows->offsets[vertex] != next;
    }
    assert_int_equal(wrong, 0);

    uint32_t *sources = KH_NEW(context, pool, uint32_t, count);
    kh_expand_offsets_cpu(context, rows->offsets, rows->vertex_count, sources);
    const int64_t *weights = rows->weights;
    for (uint64_t i = 0; i < count; i++)
        wrong += sources[i] != expected[i].source || rows->targets[i] != expected[i].target ||
                 (weights && weights[i] != expected[i].weight);
    assert_int_equal(wrong, 0);
}

static void check_sort(sort_case test) {
    arc *edges = make_edges(test);
    arc *expected = make_edges(test);
    uint64_t arc_count = edges_to_sorted_arcs(test, expected);
    static const int thread_counts[] = {1, 2, 7};
    for (size_t i = 0; i < KH_COUNT_OF(thread_counts); i++) {
        kinhop_context_options options;
        kinhop_context_options_init(&options, sizeof options);
        options.threads = thread_counts[i];
        kinhop_context *context = NULL;
        assert_int_equal(kinhop_context_create(&options, &context), KINHOP_OK);
        kh_pool scratch = {0};
        kh_pool home = {0};
        kh_edges runs = cut_into_runs(context, &scratch, test, edges);
        kh_rows rows;
        assert_int_equal(kh_sort_rows_cpu(context, &scratch, &runs, &home, &rows), KINHOP_OK);
        kh_pool_release(&scratch);
        assert_int_equal(rows.weights != NULL, test.weighted);
        check_rows(context, &home, &rows, expected, arc_count);
        kh_pool_release(&home);
        kinhop_context_free(context);
    }
    free(edges);
    free(expected);
}

static void tiny_graphs(void **state) {
    (void)state;
    for (int flags = 0; flags < 4; flags++) {
        check_sort((sort_case){RANDOM, 0, 0, 4, flags & 1, flags & 2});
        for (uint32_t vertices = 1; vertices < 40; vertices += 3)
            for (uint32_t edges = 0; edges < 100; edges = 2 * edges + 1)
                check_sort((sort_case){RANDOM, vertices, edges, 4, flags & 1, flags & 2});
    }
}

/* The vertex counts make one, two and three passes over the targets. */
static void shuffled_edges(void **state) {
    (void)state;
    check_sort((sort_case){RANDOM, 500, 200000, 1000000, false, true});
    check_sort((sort_case){RANDOM, 70001, 300000, 100, true, false});
    check_sort((sort_case){RANDOM, 4200000, 100000, 5000, true, true});
}

static void edges_in_order(void **state) {
    (void)state;
    check_sort((sort_case){IN_ORDER, 300, 200000, 100, true, true});
    check_sort((sort_case){IN_ORDER, 600000, 100000, 1000000, true, false});
    check_sort((sort_case){IN_ORDER, 5000, 150000, 5000, false, true});
    check_sort((sort_case){ONE_OUT_OF_ORDER, 5000, 150000, 1000000, true, true});
}

static void stars(void **state) {
    (void)state;
    check_sort((sort_case){OUT_STAR, 50000, 300000, 7000, true, true});
    check_sort((sort_case){IN_STAR, 1000, 200000, 7000, false, true});
}

static bool allow_some(void *user, const char *phase, uint64_t done, uint64_t total) {
    (void)phase, (void)done;
    return total > 0 || (*(int *)user)-- > 0;
}

/* Such a pass reports no total. Either way of sorting has two, each with two looks here. */
static void a_long_pass_can_be_cancelled(void **state) {
    (void)state;
    enum {
        EDGES = 600000
    };
    static uint32_t ids[EDGES];
    for (int trial = 0; trial < 10; trial++) {
        int allowed = trial / 2;
        kinhop_context_options options;
        kinhop_context_options_init(&options, sizeof options);
        options.threads = 1;
        options.progress = allow_some;
        options.user = &allowed;
        kinhop_context *context = NULL;
        assert_int_equal(kinhop_context_create(&options, &context), KINHOP_OK);
        kh_edge_run run = {ids, ids, NULL, EDGES};
        kh_edges edges = {&run, 1, 1, KINHOP_NO_TYPE, KINHOP_HOST, trial % 2};
        kh_pool pool = {0};
        kh_rows rows;
        assert_int_equal(kh_sort_rows_cpu(context, &pool, &edges, &pool, &rows),
                         trial < 8 ? KINHOP_CANCELLED : KINHOP_OK);
        kh_pool_release(&pool);
        kinhop_context_free(context);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tiny_graphs),
        cmocka_unit_test(shuffled_edges),
        cmocka_unit_test(edges_in_order),
        cmocka_unit_test(stars),
        cmocka_unit_test(a_long_pass_can_be_cancelled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
