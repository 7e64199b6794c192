/* The edges of a call to kinhop_bfs or kinhop_sssp: its arrays, bad arguments, lack of memory,
 * cancelling, and contexts that share a graph. */
#include "support/saboteur.h"
#include "support/searches.h"

#include <math.h>
#include <pthread.h>

static kinhop_array array_at(backend *on, kinhop_location location, const void *values,
                             kinhop_type type, uint64_t count) {
    return location == KINHOP_GPU ? place(on, values, type, count)
                                  : kinhop_vector(values, type, count, KINHOP_HOST);
}

static kinhop_array zeros_at(backend *on, kinhop_location location, kinhop_type type,
                             uint64_t count) {
    return array_at(on, location, allocate(on, count, kh_type_size(type)), type, count);
}

static kinhop_array every_other(kinhop_array room) {
    room.rows /= 2;
    room.row_stride = 2 * (int64_t)kh_type_size(room.type);
    return room;
}

/* 0 -> 1 -> 2, and 3 -> 2, with these weights. */
static kinhop_graph *build_fork(backend *on, int64_t *whole_weights, double *real_weights) {
    network net = {
        {4, 3, true, (uint32_t[]){0, 1, 3}, (uint32_t[]){1, 2, 2}, real_weights}, whole_weights, 0};
    return build_network(on, &net);
}

static void arrays_may_have_gaps_and_lie_anywhere(void **state) {
    backend *on = backend_of(state);
    kinhop_graph *graph = build_fork(on, (int64_t[]){5, 6, 7}, NULL);
    kinhop_context *contexts[] = {on->context, open_context(KINHOP_DEVICE_CPU, 0)};
    const kinhop_location places[] = {KINHOP_HOST, on->location};
    for (int variant = 0; variant < 16; variant++) {
        kinhop_context *context = contexts[variant / 8];
        kinhop_array sources = every_other(
            array_at(on, places[variant & 1], (int64_t[]){0, 3, 0, -1}, KINHOP_INT64, 4));
        kinhop_array distance_room = zeros_at(on, places[variant >> 1 & 1], KINHOP_INT64, 8);
        kinhop_array parent_room = zeros_at(on, places[variant >> 2 & 1], KINHOP_UINT32, 8);
        kinhop_array distances = every_other(distance_room);
        kinhop_array parents = every_other(parent_room);
        ASSERT_OK(context, kinhop_sssp(context, graph, &sources, NULL, &distances, &parents, NULL));
        const int64_t right_distances[] = {0, 0, 5, 0, 11, 0, INT64_MAX, 0};
        const uint32_t right_parents[] = {KINHOP_NONE, 0, 0, 0, 1, 0, KINHOP_NONE, 0};
        assert_memory_equal(fetch(on, &distance_room), right_distances, sizeof right_distances);
        assert_memory_equal(fetch(on, &parent_room), right_parents, sizeof right_parents);
    }
    kinhop_context_free(contexts[1]);
    kinhop_graph_free(graph);
}

static void a_cycle_fills_only_the_room_that_it_has(void **state) {
    backend *on = backend_of(state);
    network net = {
        {3, 3, true, (uint32_t[]){0, 1, 2}, (uint32_t[]){1, 2, 0}, NULL}, (int64_t[]){1, 1, -3}, 0};
    kinhop_graph *graph = build_network(on, &net);
    kinhop_array sources = zeros_at(on, on->location, KINHOP_UINT32, 1);
    kinhop_array distances = zeros_at(on, on->location, KINHOP_INT64, 3);
    ASSERT_FAILS(on->context,
                 kinhop_sssp(on->context, graph, &sources, NULL, &distances, NULL, NULL),
                 KINHOP_NEGATIVE_CYCLE, "cycle");
    kinhop_path_options options = question_about(&net).options;
    for (uint32_t length = 0; length < 5; length++) {
        kinhop_array room = place(on, (uint32_t[]){9, 9, 9, 9, 9}, KINHOP_UINT32, 5);
        kinhop_array cycle = kinhop_vector(room.data, room.type, length, room.location);
        kinhop_path_result result = {.size = sizeof result};
        options.cycle = &cycle;
        assert_int_equal(
            kinhop_sssp(on->context, graph, &sources, &options, &distances, NULL, &result),
            KINHOP_NEGATIVE_CYCLE);
        assert_int_equal(result.cycle_length, 3);
        const uint32_t *written = fetch(on, &room);
        for (uint32_t i = 0; i < length && i < 3; i++)
            assert_int_equal(written[i], (written[0] + i) % 3);
        for (uint32_t i = length; i < 5; i++)
            assert_int_equal(written[i], 9);
    }
    kinhop_graph_free(graph);
}

typedef struct call {
    kinhop_array sources;
    kinhop_path_options options;
    kinhop_array distances;
    kinhop_array parents;
    kinhop_path_result result;
} call;

static call good_call(backend *on) {
    call good = {.sources = zeros_at(on, on->location, KINHOP_INT32, 1),
                 .distances = zeros_at(on, on->location, KINHOP_FLOAT64, 4),
                 .parents = zeros_at(on, on->location, KINHOP_UINT32, 4),
                 .result = {.size = sizeof good.result}};
    kinhop_path_options_init(&good.options, sizeof good.options);
    return good;
}

static kinhop_status make_call(backend *on, const kinhop_graph *graph, bool hops, call given) {
    return (hops ? kinhop_bfs : kinhop_sssp)(on->context, graph, &given.sources, &given.options,
                                             &given.distances, &given.parents, &given.result);
}

/* Both jobs refuse a good call after that change to it. */
#define ASSERT_REFUSED(change, status, words)                                                      \
    for (int hops = 0; hops < 2; hops++) {                                                         \
        call bad = good_call(on);                                                                  \
        bad.change;                                                                                \
        ASSERT_FAILS(on->context, make_call(on, graph, hops, bad), status, words);                 \
    }

static void bad_arguments_are_refused(void **state) {
    backend *on = backend_of(state);
    kinhop_graph *graph = build_fork(on, NULL, (double[]){0.5, 1, 2});
    kinhop_array floats = zeros_at(on, on->location, KINHOP_FLOAT32, 4);
    kinhop_array unknown = place(on, (int64_t[]){1, 4000000000077}, KINHOP_INT64, 2);
    kinhop_array negative = place(on, (int32_t[]){-77}, KINHOP_INT32, 1);
    kinhop_array just_past = place(on, (int32_t[]){4}, KINHOP_INT32, 1);
    ASSERT_REFUSED(sources = unknown, KINHOP_BAD_INPUT, "Row 1 of the sources")
    ASSERT_REFUSED(sources = negative, KINHOP_BAD_INPUT, "Row 0 of the sources")
    ASSERT_REFUSED(sources = just_past, KINHOP_BAD_ARGUMENT, "source 4")
    ASSERT_REFUSED(sources = floats, KINHOP_BAD_ARGUMENT, "source")
    ASSERT_REFUSED(sources.rows = 0, KINHOP_BAD_ARGUMENT, "source")
    ASSERT_REFUSED(options.target = 4, KINHOP_BAD_ARGUMENT, "target 4")
    ASSERT_REFUSED(options.cutoff = NAN, KINHOP_BAD_ARGUMENT, "cutoff")
    ASSERT_REFUSED(options.method = (kinhop_path_method)99, KINHOP_BAD_ARGUMENT, "method")
    ASSERT_REFUSED(options.cycle = &floats, KINHOP_BAD_ARGUMENT, "cycle")
    ASSERT_REFUSED(options.size = 0, KINHOP_BAD_ARGUMENT, "size")
    ASSERT_REFUSED(distances = floats, KINHOP_BAD_ARGUMENT, "distances")
    ASSERT_REFUSED(distances.rows = 3, KINHOP_BAD_ARGUMENT, "4 rows")
    ASSERT_REFUSED(distances.data = NULL, KINHOP_BAD_ARGUMENT, "distances")
    ASSERT_REFUSED(parents = floats, KINHOP_BAD_ARGUMENT, "parents")
    ASSERT_REFUSED(parents.rows = 3, KINHOP_BAD_ARGUMENT, "4 rows")
    ASSERT_REFUSED(result.size = 0, KINHOP_BAD_ARGUMENT, "size")

    call whole = good_call(on);
    whole.distances.type = KINHOP_INT64;
    ASSERT_FAILS(on->context, make_call(on, graph, false, whole), KINHOP_BAD_ARGUMENT, "float64");
    ASSERT_OK(on->context, make_call(on, graph, true, whole));
    ASSERT_FAILS(on->context, make_call(on, NULL, true, whole), KINHOP_BAD_ARGUMENT, "graph");
    ASSERT_FAILS(on->context,
                 kinhop_bfs(on->context, graph, NULL, NULL, &whole.distances, NULL, NULL),
                 KINHOP_BAD_ARGUMENT, "source");
    ASSERT_FAILS(on->context,
                 kinhop_bfs(on->context, graph, &whole.sources, NULL, NULL, NULL, NULL),
                 KINHOP_BAD_ARGUMENT, "distances");
    kinhop_graph_free(graph);
}

static void bad_weights_matter_only_where_they_are_used(void **state) {
    backend *on = backend_of(state);
    for (int variant = 0; variant < 2; variant++) {
        kinhop_graph *graph = build_fork(on, NULL, (double[]){1, variant ? NAN : -INFINITY, 2});
        ASSERT_FAILS(on->context, make_call(on, graph, false, good_call(on)), KINHOP_BAD_INPUT,
                     variant ? "weight" : "-inf");
        ASSERT_OK(on->context, make_call(on, graph, true, good_call(on)));
        kinhop_graph_free(graph);
    }
}

/* A negative cycle is an answer. */
static kinhop_status ask_into(saboteur *fault, kinhop_graph *graph, const question *asked,
                              reply *got) {
    *got = ask(fault->on, fault->context, graph, asked, KINHOP_FLOAT64, true);
    return got->status == KINHOP_NEGATIVE_CYCLE ? KINHOP_OK : got->status;
}

static void every_fault_is_survived(void **state) {
    backend *on = backend_of(state);
    static const struct {
        weighting kind;
        kinhop_path_method method;
    } cases[] = {
        {NO_WEIGHTS, KINHOP_PATHS_AUTO},      {MOSTLY_ZERO, KINHOP_PATHS_DELTA},
        {SUMS_PAST_INT32, KINHOP_PATHS_AUTO}, {FRACTIONS, KINHOP_PATHS_BLOCKS},
        {NO_WEIGHTS, KINHOP_PATHS_BLOCKS},    {NEGATIVE, KINHOP_PATHS_BELLMAN_FORD},
        {NEGATIVE_CYCLES, KINHOP_PATHS_AUTO},
    };
    /* Fibres take too long to suspect a cycle, time after time. */
    for (size_t i = 0; i < sizeof cases / sizeof *cases - on->is_slow; i++) {
        network net = make_network(on, DENSE, 16, i);
        weigh_network(on, &net, cases[i].kind, i);
        kinhop_graph *graph = build_network(on, &net);
        question asked = question_about(&net);
        asked.options.method = cases[i].method;
        answer right = textbook_paths(on, &asked);
        assert_int_equal(right.negative_cycle, cases[i].kind == NEGATIVE_CYCLES);
        for (saboteur fault = {.on = on}; next_fault(&fault);) {
            reply got;
            SURVIVE(&fault, ask_into(&fault, graph, &asked, &got));
            check_reply(on, &asked, &right, &got, "after a fault");
            kinhop_graph_trim(graph);
        }
        kinhop_graph_free(graph);
    }
}

/* What the context keeps from one search must not show in the next, whatever their sizes. */
static void a_context_serves_graphs_in_turn(void **state) {
    backend *on = backend_of(state);
    for (uint32_t turn = 0; turn < 6; turn++) {
        network net = make_network(on, turn % 2 ? GRID : HUBS, turn % 3 ? 40 : 300 + turn, turn);
        weigh_network(on, &net, turn < 3 ? SMALL : ABSORBED, turn);
        kinhop_graph *graph = build_network(on, &net);
        question asked = question_about(&net);
        asked.hops = turn % 2;
        asked.options.target = net.edges.targets[0];
        check_every_method(on, graph, asked, KINHOP_FLOAT64, "a turn");
        kinhop_graph_free(graph);
    }
}

typedef struct rival {
    kinhop_context *context;
    const kinhop_graph *graph;
    const question *asked;
    reply got;
} rival;

static void *search_in_own_context(void *argument) {
    rival *job = argument;
    kinhop_array sources = kinhop_vector(job->asked->sources, KINHOP_UINT32, 1, KINHOP_HOST);
    job->got.status = (job->asked->hops ? kinhop_bfs : kinhop_sssp)(
        job->context, job->graph, &sources, &job->asked->options, &job->got.distances, NULL,
        &job->got.result);
    return NULL;
}

/* The threads race to build one graph's forms, with different thread counts and on both devices. */
static void contexts_share_a_graph(void **state) {
    skip_if_racechecked();
    backend *on = backend_of(state);
    uint32_t count = on->is_slow ? 300 : 20000;
    network net = make_network(on, HUBS, count, 1);
    weigh_network(on, &net, SMALL, 1);
    kinhop_graph *graph = build_network(on, &net);
    for (int variant = 0; variant < 2 * PATH_METHOD_COUNT; variant++) {
        question asked = question_about(&net);
        asked.hops = variant % 2;
        asked.options.method = (kinhop_path_method)(variant / 2);
        rival rivals[3];
        pthread_t threads[3];
        for (int i = 0; i < 3; i++) {
            rivals[i] = (rival){open_context(i < 2 ? on->device : KINHOP_DEVICE_CPU, 1 + 2 * i),
                                graph,
                                &asked,
                                {.result = {.size = sizeof(kinhop_path_result)},
                                 .distances = zeros_at(on, KINHOP_HOST, KINHOP_INT32, count)}};
            assert_int_equal(pthread_create(&threads[i], NULL, search_in_own_context, &rivals[i]),
                             0);
        }
        for (int i = 0; i < 3; i++)
            pthread_join(threads[i], NULL);
        answer right = textbook_paths(on, &asked);
        for (int i = 0; i < 3; i++) {
            check_reply(on, &asked, &right, &rivals[i].got, "a rival");
            kinhop_context_free(rivals[i].context);
        }
        kinhop_graph_trim(graph);
    }
    kinhop_graph_free(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_BACKEND(arrays_may_have_gaps_and_lie_anywhere),
        ON_EVERY_BACKEND(a_cycle_fills_only_the_room_that_it_has),
        ON_EVERY_BACKEND(bad_arguments_are_refused),
        ON_EVERY_BACKEND(bad_weights_matter_only_where_they_are_used),
        ON_EVERY_BACKEND(every_fault_is_survived),
        ON_EVERY_BACKEND(a_context_serves_graphs_in_turn),
        ON_EVERY_BACKEND(contexts_share_a_graph),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
