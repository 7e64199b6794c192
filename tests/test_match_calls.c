/* The edges of a call to kinhop_match: bad arguments, searches that never end, lack of memory,
 * cancelling, and contexts that share a graph. */
#include "support/match_trial.h"
#include "support/saboteur.h"

#include <math.h>
#include <omp.h>
#include <pthread.h>
#include <string.h>

/* Steps from `auto` through both methods and back, for a loop. */
static bool next_method(match_trial *run) {
    run->options.method = (run->options.method + 1) % (KINHOP_MATCH_REGIONS + 1);
    return run->options.method != KINHOP_MATCH_AUTO;
}

/* The same for long searches. Both methods share the GPU's rounds, so the fibres take only one. */
static bool next_slow_method(match_trial *run) {
    if (run->on->is_slow && run->options.method == KINHOP_MATCH_JOIN)
        next_method(run);
    return next_method(run);
}

static kinhop_status call_match(const match_trial *run, kinhop_match_result *result) {
    return kinhop_match(run->context, run->graph, run->query, &run->options, result);
}

static match_list solve(const match_trial *run, uint64_t room) {
    arc_matrix matrix = make_arc_matrix(run->graph_sketch);
    match_list right = blank_match_list(run->on, run->query_sketch->vertex_count, room);
    assert_true(textbook_matches(&matrix, run->query_sketch, run->options.induced,
                                 run->options.unique, INT64_MAX, &right));
    assert_in_range(right.count, 1, room);
    return right;
}

/* ---- Arguments ---- */

/* A good call is refused after that change to it. */
#define ASSERT_REFUSED(change, words)                                                              \
    do {                                                                                           \
        match_trial bad = run;                                                                     \
        bad.change;                                                                                \
        ASSERT_FAILS(on->context, call_match(&bad, NULL), KINHOP_BAD_ARGUMENT, words);             \
    } while (0)

static void bad_arguments_are_refused(void **state) {
    backend *on = backend_of(state);
    sketch graph = sketch_clique(on, 4), query = sketch_path(on, 3);
    match_trial run = open_match_trial(&graph, &query, 0);
    ASSERT_REFUSED(graph = NULL, "graph");
    ASSERT_REFUSED(query = NULL, "query");
    ASSERT_REFUSED(options.size = 0, "size");
    ASSERT_REFUSED(options.method = (kinhop_match_method)99, "method");
    ASSERT_REFUSED(options.timeout = -1, "timeout");
    ASSERT_REFUSED(options.timeout = NAN, "timeout");
    kinhop_match_result result = {0};
    ASSERT_FAILS(on->context, call_match(&run, &result), KINHOP_BAD_ARGUMENT, "size");

    result.size = sizeof result;
    ASSERT_OK(on->context, kinhop_match(on->context, run.graph, run.query, NULL, NULL));
    ASSERT_OK(on->context, kinhop_match(on->context, run.graph, run.query, NULL, &result));
    assert_int_equal(result.count, 24);
    assert_int_equal(result.location, on->location);
    close_match_trial(&run);
}

static void a_query_has_1_to_64_vertices(void **state) {
    backend *on = backend_of(state);
    sketch empty = blank_sketch(on, 0, false), long_path = sketch_path(on, 65);
    kinhop_graph *graphs[] = {build_sketch(&empty), build_sketch(&long_path)};
    kinhop_query *query = NULL;
    ASSERT_FAILS(on->context, kinhop_query_from_graph(on->context, graphs[0], &query),
                 KINHOP_BAD_INPUT, "vert");
    ASSERT_FAILS(on->context, kinhop_query_from_graph(on->context, graphs[1], &query),
                 KINHOP_TOO_LARGE, "64");
    ASSERT_FAILS(on->context, kinhop_query_parse(on->context, spell_sketch(&long_path), &query),
                 KINHOP_TOO_LARGE, "64");
    assert_null(query);
    kinhop_graph_free(graphs[0]);
    kinhop_graph_free(graphs[1]);
}

static void a_graph_may_have_no_edges_or_no_vertices(void **state) {
    backend *on = backend_of(state);
    for (uint32_t count = 0; count < 4; count++) {
        sketch graph = blank_sketch(on, count, count % 2), pair = blank_sketch(on, 2, false);
        match_trial run = open_match_trial(&graph, &pair, count);
        while (next_method(&run))
            check_count(&run, count * (count - 1));
        add_line(&pair, 0, 1);
        change_query(&run, &pair);
        while (next_method(&run))
            check_count(&run, 0);
        close_match_trial(&run);
    }
}

static void only_a_label_that_the_graph_lacks_gets_a_warning(void **state) {
    backend *on = backend_of(state);
    sketch graph = sketch_path(on, 4), query = sketch_path(on, 2);
    graph.labels[0] = graph.labels[2] = graph.edges[0].label = 1;
    match_trial run = open_match_trial(&graph, &query, 1);
    const struct {
        uint8_t labels[2];
        uint8_t edge_label;
        uint64_t count;
        int warnings;
    } cases[] = {{{1, 0}, 1, 1, 0}, {{1, 1}, 0, 0, 0}, {{2, 0}, 1, 0, 1}, {{1, 0}, 2, 0, 1}};
    for (int i = 0; i < 4; i++) {
        memcpy(query.labels, cases[i].labels, 2);
        query.edges[0].label = cases[i].edge_label;
        change_query(&run, &query);
        on->warnings = 0;
        check_count(&run, cases[i].count);
        assert_int_equal(on->warnings, cases[i].warnings);
    }
    close_match_trial(&run);
}

/* ---- Searches that never end ---- */

typedef struct onlooker {
    uint64_t wanted;
    uint64_t taken;
    uint64_t batches_too_many;
    uint64_t progress; /* the last that was reported */
    uint64_t peak_bytes;
    double deadline; /* when it cancels */
} onlooker;

/* The matches are of a star of 4 leaves, in a star whose hub is vertex 0. */
static bool take_stars(void *user, const uint32_t *matches, uint64_t count) {
    onlooker *own = user;
    const uint32_t *last = matches + 5 * (count - 1);
    assert_true(count > 0 && last[0] == 0 && last[1] > 0 && last[1] != last[4]);
    own->batches_too_many += own->taken >= own->wanted;
    own->taken += count;
    return own->taken < own->wanted;
}

static bool note_progress(void *user, const char *phase, uint64_t done, uint64_t total) {
    (void)phase, (void)total;
    onlooker *own = user;
    own->progress = done;
    return omp_get_wtime() < own->deadline;
}

static void note_peak(void *user, const kinhop_phase *phase) {
    onlooker *own = user;
    own->peak_bytes = kh_max(own->peak_bytes, phase->host_bytes + phase->gpu_bytes);
}

static kinhop_context *watched_context(const backend *on, onlooker *watcher) {
    kinhop_context_options options = backend_options(on);
    options.user = watcher;
    options.progress = note_progress;
    options.phase_done = note_peak;
    kinhop_context *context = NULL;
    assert_int_equal(kinhop_context_create(&options, &context), KINHOP_OK);
    return context;
}

static void the_start_of_a_trillion_matches_is_listed_in_little_memory(void **state) {
    backend *on = backend_of(state);
    sketch graph = sketch_biclique(on, 1, 2300), query = sketch_biclique(on, 1, 4);
    match_trial run = open_match_trial(&graph, &query, 0);
    run.options.unique = true;
    check_count(&run, 1162964840675);
    while (next_slow_method(&run)) {
        onlooker watcher = {.wanted = effort(on, 1000, 2000000, 20000000), .deadline = INFINITY};
        match_trial listing = run;
        listing.context = watched_context(on, &watcher);
        listing.options.unique = run.options.method == KINHOP_MATCH_JOIN;
        listing.options.take = take_stars;
        listing.options.user = &watcher;
        kinhop_match_result result = run_match(&listing);
        assert_int_equal(result.ending, KINHOP_MATCH_STOPPED);
        assert_int_equal(result.count, watcher.taken);
        assert_true(watcher.taken >= watcher.wanted && watcher.batches_too_many == 0);
        if (!on->is_slow)
            assert_in_range(watcher.peak_bytes, 1, watcher.taken * 5 * sizeof(uint32_t) / 2);
        kinhop_context_free(listing.context);
    }
    close_match_trial(&run);
}

/* Each vertex is joined to all but its own part. With 11 parts there is no clique of 12, which
 * takes 12^11 steps to see; those of 11 are as many, and are found at once. */
static sketch sketch_parts(backend *on) {
    sketch graph = blank_sketch(on, 11 * 12, false);
    for (uint32_t first = 12; first < graph.vertex_count; first += 12)
        join_ranges(&graph, 0, first, first, 12);
    return graph;
}

static void a_timeout_ends_a_search_with_or_without_matches(void **state) {
    backend *on = backend_of(state);
    sketch graph = sketch_parts(on), query = sketch_clique(on, 12);
    match_trial run = open_match_trial(&graph, &query, 1);
    run.options.unique = true;
    for (int variant = 0; variant < (on->is_slow ? 2 : 3); variant++) {
        run.options.timeout = variant == 0 ? 0 : 0.03;
        query = sketch_clique(on, variant < 2 ? 12 : 11);
        change_query(&run, &query);
        while (next_slow_method(&run)) {
            match_list found = blank_match_list(on, query.vertex_count, 0);
            kinhop_match_result results[] = {run_match(&run), list_matches(&run, &found)};
            for (int i = 0; i < 2; i++) {
                assert_int_equal(results[i].ending, KINHOP_MATCH_TIMED_OUT);
                assert_true(results[i].count <= (variant < 2 ? 0 : 743008370688));
            }
        }
    }
    close_match_trial(&run);
}

/* It is seen between rounds, and the fibres take seconds over a full one. */
static void a_limit_ends_a_search(void **state) {
    backend *on = backend_of(state);
    sketch graph = on->is_slow ? sketch_clique(on, 9) : sketch_parts(on);
    sketch query = sketch_clique(on, 6);
    match_trial run = open_match_trial(&graph, &query, 1);
    run.options.limit = effort(on, 1003, 100003, 1000003);
    while (next_method(&run)) {
        check_count(&run, UINT64_MAX);
        match_list found = blank_match_list(on, 6, 0);
        assert_int_equal(list_matches(&run, &found).ending, KINHOP_MATCH_AT_LIMIT);
        assert_int_equal(found.count, run.options.limit);
    }
    close_match_trial(&run);
}

/* Were no progress reported without matches, this would time out. */
static void a_fruitless_search_can_be_cancelled(void **state) {
    backend *on = backend_of(state);
    sketch graph = sketch_parts(on), query = sketch_clique(on, 12);
    match_trial run = open_match_trial(&graph, &query, 1);
    while (next_slow_method(&run)) {
        onlooker watcher = {.deadline = omp_get_wtime() + 0.1};
        run.context = watched_context(on, &watcher);
        ASSERT_FAILS(run.context, call_match(&run, NULL), KINHOP_CANCELLED, "cancelled");
        kinhop_context_free(run.context);
    }
    close_match_trial(&run);
}

/* ---- Faults ---- */

static void match_despite(saboteur *fault, match_trial run, const match_list *right, bool lists) {
    match_list found = blank_match_list(run.on, right->width, right->count);
    run.context = fault->context;
    run.options.take = lists ? append_matches : NULL;
    run.options.user = &found;
    kinhop_match_result result = {.size = sizeof result};
    while (FAILS(fault, call_match(&run, &result))) {
        check_among(&run, &found, right);
        found.count = 0;
    }
    assert_int_equal(result.count, right->count);
    assert_int_equal(found.count, lists ? right->count : 0);
    check_among(&run, &found, right);
    kinhop_graph_trim(run.graph);
}

/* The plain graph has its rows cached, and its wedges counted; the other is filtered. */
static void every_fault_is_survived(void **state) {
    backend *on = backend_of(state);
    for (int plain = 0; plain < 2; plain++) {
        uint64_t seed = 1;
        palette colours = {.directed = !plain, .vertex_labels = 2 * !plain, .edge_labels = !plain};
        sketch graph = draw_graph(on, &seed, colours, 12, 20, 0);
        sketch query = plain ? sketch_cycle(on, 4) : draw_connected(on, &seed, colours, 4, 1);
        plant(&graph, &query, &seed);
        match_trial run = open_match_trial(&graph, &query, 1);
        match_list right = solve(&run, 1000);
        while (next_method(&run))
            for (int lists = 0; lists < 2; lists++)
                for (saboteur fault = {.on = on, .thinning = 8 * on->is_slow}; next_fault(&fault);)
                    match_despite(&fault, run, &right, lists);
        close_match_trial(&run);
    }
}

static void a_query_survives_lack_of_memory(void **state) {
    backend *on = backend_of(state);
    uint64_t seed = 1;
    palette colours = {.directed = true, .vertex_labels = 3, .edge_labels = 3};
    sketch drawing = draw_connected(on, &seed, colours, 40, 200);
    kinhop_graph *graph = build_sketch(&drawing);
    const char *pattern = spell_sketch(&drawing);
    for (saboteur fault = {.on = on, .is_brief = true}; next_fault(&fault);) {
        kinhop_query *queries[2];
        SURVIVE(&fault, kinhop_query_from_graph(fault.context, graph, &queries[0]));
        SURVIVE(&fault, kinhop_query_parse(fault.context, pattern, &queries[1]));
        for (int i = 0; i < 2; i++) {
            assert_int_equal(kinhop_query_vertex_count(queries[i]), 40);
            kinhop_query_free(queries[i]);
        }
        kinhop_graph_trim(graph);
    }
    kinhop_graph_free(graph);
}

/* ---- Threads ---- */

typedef struct rival {
    match_trial run;
    match_list found;
    kinhop_status status;
} rival;

static void *list_in_own_context(void *argument) {
    rival *own = argument;
    own->run.options.take = append_matches;
    own->run.options.user = &own->found;
    own->status = call_match(&own->run, NULL);
    return NULL;
}

/* The threads race to build one graph's forms, on both devices, and all list in one order. */
static void contexts_share_a_graph_and_a_query(void **state) {
    skip_if_racechecked();
    backend *on = backend_of(state);
    uint64_t seed = 1;
    uint32_t count = effort(on, 100, 1000, 4000);
    sketch graph = draw_graph(on, &seed, (palette){0}, count, 6 * count, 6);
    sketch query = sketch_clique(on, on->is_slow ? 3 : 4);
    match_trial run = open_match_trial(&graph, &query, 1);
    run.options.unique = true;
    match_list right = solve(&run, 500000);
    for (int method = KINHOP_MATCH_AUTO; method <= KINHOP_MATCH_REGIONS; method++) {
        run.options.method = method;
        rival rivals[4];
        pthread_t threads[4];
        for (int i = 0; i < 4; i++) {
            const kinhop_device devices[] = {on->device, on->device, KINHOP_DEVICE_CPU,
                                             KINHOP_DEVICE_AUTO};
            rivals[i] = (rival){run, blank_match_list(on, right.width, right.count), KINHOP_OK};
            rivals[i].run.context = open_context(devices[i], 1 + 5 * i);
        }
        for (int i = 0; i < 4; i++)
            assert_int_equal(pthread_create(&threads[i], NULL, list_in_own_context, &rivals[i]), 0);
        for (int i = 0; i < 4; i++)
            pthread_join(threads[i], NULL);
        for (int i = 0; i < 4; i++) {
            ASSERT_OK(rivals[i].run.context, rivals[i].status);
            assert_int_equal(rivals[i].found.count, right.count);
            assert_int_equal(memcmp(rivals[i].found.rows, rivals[0].found.rows,
                                    right.count * right.width * sizeof(uint32_t)),
                             0);
            kinhop_context_free(rivals[i].run.context);
        }
        check_among(&run, &rivals[0].found, &right);
        kinhop_graph_trim(run.graph);
    }
    close_match_trial(&run);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_BACKEND(bad_arguments_are_refused),
        ON_EVERY_BACKEND(a_query_has_1_to_64_vertices),
        ON_EVERY_BACKEND(a_graph_may_have_no_edges_or_no_vertices),
        ON_EVERY_BACKEND(only_a_label_that_the_graph_lacks_gets_a_warning),
        ON_EVERY_BACKEND(the_start_of_a_trillion_matches_is_listed_in_little_memory),
        ON_EVERY_BACKEND(a_timeout_ends_a_search_with_or_without_matches),
        ON_EVERY_BACKEND(a_limit_ends_a_search),
        ON_EVERY_BACKEND(a_fruitless_search_can_be_cancelled),
        ON_EVERY_BACKEND(every_fault_is_survived),
        ON_EVERY_BACKEND(a_query_survives_lack_of_memory),
        ON_EVERY_BACKEND(contexts_share_a_graph_and_a_query),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
