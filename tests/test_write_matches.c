/* kinhop_write_matches, with a fault at every step, and a timeout before the search. */
#include "support/backend.h"
#include "support/saboteur.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static kinhop_graph *directed_ring(kinhop_context *context) {
    static const uint32_t ends[] = {0, 1, 2, 0};
    kinhop_array sources = kinhop_vector(ends, KINHOP_UINT32, 3, KINHOP_HOST);
    kinhop_array targets = kinhop_vector(ends + 1, KINHOP_UINT32, 3, KINHOP_HOST);
    kinhop_graph *graph = NULL;
    ASSERT_OK(context, kinhop_graph_from_edges(context, &sources, &targets, NULL, &graph));
    return graph;
}

static void write_despite_faults(backend *on, kinhop_graph *graph, const kinhop_query *query,
                                 const char *path, bool cancels) {
    kinhop_status status = KINHOP_NO_MEMORY;
    for (int passes = 0; status != KINHOP_OK; passes++) {
        saboteur fault = {.on = on, .cancels = cancels, .countdown = passes};
        kinhop_context *context = sabotaged_context(&fault);
        kinhop_match_result result = {.size = sizeof result};
        status = kinhop_write_matches(context, graph, query, NULL, path, NULL, &result);
        if (status == KINHOP_OK)
            assert_true(passes > 0 && result.count == 3 && result.ending == KINHOP_MATCH_COMPLETE);
        else
            assert_sabotaged(&fault, context, status);
        assert_int_equal(unlink(path) == 0, status == KINHOP_OK);
        kinhop_context_free(context);
        kinhop_graph_trim(graph);
        assert_int_equal(fault.live_blocks, 0);
    }
}

static void a_fault_leaves_no_file_and_no_leak(void **state) {
    static const char *const names[] = {"m.tsv", "m.csv.gz", "m.npy"};
    backend *on = backend_of(state);
    char folder[] = "/tmp/kinhop-XXXXXX", path[64];
    assert_non_null(mkdtemp(folder));
    kinhop_graph *graph = directed_ring(on->context);
    kinhop_query *query = NULL;
    ASSERT_OK(on->context, kinhop_query_from_graph(on->context, graph, &query));
    for (size_t round = 0; round < 2 * KH_COUNT_OF(names); round++) {
        snprintf(path, sizeof path, "%s/%s", folder, names[round / 2]);
        write_despite_faults(on, graph, query, path, round % 2);
    }
    assert_int_equal(rmdir(folder), 0);
    kinhop_query_free(query);
    kinhop_graph_free(graph);
}

/* Outlasts the timeout while the graph is prepared, and allows no search after that. */
static bool dawdle(void *user, const char *phase, uint64_t done, uint64_t total) {
    (void)done, (void)total;
    if (strcmp(phase, "prepare") == 0)
        usleep((useconds_t)(*(const double *)user * 1e6) + 1000);
    return strcmp(phase, "search") != 0;
}

static void a_timeout_ends_preparing_and_not_the_next_call(void **state) {
    kinhop_match_options search;
    kinhop_match_options_init(&search, sizeof search);
    search.timeout = 0.05;
    kinhop_context_options options = backend_options(backend_of(state));
    options.progress = dawdle;
    options.user = &search.timeout;
    kinhop_context *context = NULL;
    assert_int_equal(kinhop_context_create(&options, &context), KINHOP_OK);
    kinhop_graph *graph = directed_ring(context);
    kinhop_query *query = NULL;
    ASSERT_OK(context, kinhop_query_parse(context, "a->b", &query));

    kinhop_match_result result = {.size = sizeof result};
    ASSERT_OK(context,
              kinhop_write_matches(context, graph, query, &search, "/dev/null", NULL, &result));
    assert_true(result.ending == KINHOP_MATCH_TIMED_OUT && result.count == 0);
    ASSERT_OK(context, kinhop_graph_write(context, graph, "/dev/null", NULL));
    kinhop_query_free(query);
    kinhop_graph_free(graph);
    kinhop_context_free(context);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_fault_leaves_no_file_and_no_leak, open_cpu,
                                        close_backend),
        cmocka_unit_test_setup_teardown(a_timeout_ends_preparing_and_not_the_next_call, open_cpu,
                                        close_backend)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
