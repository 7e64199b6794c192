/* The edges of a call to kinhop_wcc or kinhop_scc: its arrays, bad arguments, lack of memory,
 * cancelling, thread counts, and contexts that share a graph. */
#include "support/saboteur.h"
#include "support/tangles.h"
#include "support/textbook_components.h"

#include <math.h>
#include <pthread.h>

static kinhop_array zeros_at(backend *on, kinhop_location location, kinhop_type type,
                             uint64_t count) {
    void *zeros = allocate(on, count, kh_type_size(type));
    return location == KINHOP_GPU ? place(on, zeros, type, count)
                                  : kinhop_vector(zeros, type, count, KINHOP_HOST);
}

/* 1 -> 2 <-> 3, and 0 alone. No job here minds that a weight is not a number. */
static kinhop_graph *build_hook(backend *on) {
    return build_sample(on, &(sample){4, 3, true, (uint32_t[]){1, 2, 3}, (uint32_t[]){2, 3, 2},
                                      (double[]){1, NAN, 2}});
}

/* The labels take every `step`th place of their room, and the rest of it stays zero. */
static void check_layout(backend *on, kinhop_context *context, const kinhop_graph *graph,
                         grouping job, kinhop_array room, uint32_t step) {
    size_t width = kh_type_size(room.type);
    kinhop_array labels = room;
    labels.rows = 4;
    labels.row_stride = (int64_t)(step * width);
    ASSERT_OK(context, find_components(context, graph, job, &labels, NULL));
    const uint32_t *right = job == WEAK ? (uint32_t[]){0, 1, 1, 1} : (uint32_t[]){0, 1, 2, 2};
    const void *got = fetch(on, &room);
    for (uint32_t i = 0; i < room.rows; i++)
        assert_int_equal(width == 4 ? ((const uint32_t *)got)[i] : ((const uint64_t *)got)[i],
                         i % step == 0 && i / step < 4 ? right[i / step] : 0);
}

static void labels_may_be_any_integers_with_gaps_anywhere(void **state) {
    backend *on = backend_of(state);
    kinhop_graph *graph = build_hook(on);
    kinhop_context *contexts[] = {on->context, open_context(KINHOP_DEVICE_CPU, 0)};
    const kinhop_location places[] = {KINHOP_HOST, on->location};
    for (kinhop_type type = KINHOP_INT32; type <= KINHOP_UINT64; type++)
        for (int variant = 0; variant < 8 * GROUPING_COUNT; variant++)
            check_layout(on, contexts[variant & 1], graph, variant / 8,
                         zeros_at(on, places[variant >> 1 & 1], type, 12), variant & 4 ? 3 : 1);
    kinhop_context_free(contexts[1]);
    kinhop_graph_free(graph);
}

static void a_graph_may_have_no_edges_or_no_vertices(void **state) {
    backend *on = backend_of(state);
    for (uint32_t variant = 0; variant < 6; variant++) {
        partition right = {variant / 2, variant / 2, (uint32_t[]){0, 1}};
        sample edges = {.vertex_count = right.vertex_count, .directed = variant % 2};
        kinhop_graph *graph = build_sample(on, &edges);
        for (grouping job = WEAK; job < GROUPING_COUNT; job++) {
            kinhop_array labels = poisoned_labels(on, right.vertex_count);
            kinhop_component_result result = {.size = sizeof result, .count = 99};
            ASSERT_OK(on->context, find_components(on->context, graph, job, &labels, &result));
            assert_partition(on, &right, &labels, &result, "no edges");
        }
        kinhop_graph_free(graph);
    }
}

typedef struct call {
    const kinhop_graph *graph;
    kinhop_component_options options;
    kinhop_array labels;
    kinhop_component_result result;
} call;

static call good_call(backend *on, const kinhop_graph *graph) {
    call good = {
        .graph = graph, .labels = poisoned_labels(on, 4), .result = {.size = sizeof good.result}};
    kinhop_component_options_init(&good.options, sizeof good.options);
    return good;
}

static kinhop_status make_call(backend *on, bool strong, call given) {
    return (strong ? kinhop_scc : kinhop_wcc)(on->context, given.graph, &given.options,
                                              &given.labels, &given.result);
}

/* Both jobs refuse a good call after that change to it. */
#define ASSERT_REFUSED(change, words)                                                              \
    for (int strong = 0; strong < 2; strong++) {                                                   \
        call bad = good_call(on, graph);                                                           \
        bad.change;                                                                                \
        ASSERT_FAILS(on->context, make_call(on, strong, bad), KINHOP_BAD_ARGUMENT, words);         \
    }

static void bad_arguments_are_refused(void **state) {
    backend *on = backend_of(state);
    kinhop_graph *graph = build_hook(on);
    ASSERT_REFUSED(graph = NULL, "graph")
    ASSERT_REFUSED(options.size = 0, "size")
    ASSERT_REFUSED(labels.type = KINHOP_FLOAT32, "labels")
    ASSERT_REFUSED(labels.type = KINHOP_UINT8, "labels")
    ASSERT_REFUSED(labels.rows = 3, "4 rows")
    ASSERT_REFUSED(labels.columns = 2, "labels")
    ASSERT_REFUSED(labels.data = NULL, "labels")
    ASSERT_REFUSED(result.size = 0, "size")

    call given = good_call(on, graph);
    given.options.method = (kinhop_component_method)99;
    ASSERT_FAILS(on->context, make_call(on, true, given), KINHOP_BAD_ARGUMENT, "method");
    for (grouping job = WEAK; job < GROUPING_COUNT; job++)
        ASSERT_FAILS(on->context, find_components(on->context, graph, job, NULL, NULL),
                     KINHOP_BAD_ARGUMENT, "labels");
    ASSERT_OK(on->context, kinhop_wcc(on->context, graph, NULL, &given.labels, &given.result));
    assert_int_equal(given.result.count, 2);
    ASSERT_OK(on->context, kinhop_scc(on->context, graph, NULL, &given.labels, &given.result));
    assert_int_equal(given.result.count, 3);
    kinhop_graph_free(graph);
}

static void check_every_fault(backend *on, tangle kind, uint32_t count, int thinning) {
    sample edges = make_tangle(on, kind, count, 1);
    kinhop_graph *graph = build_sample(on, &edges);
    for (grouping job = WEAK; job < GROUPING_COUNT; job++) {
        partition right = textbook_components(on, &edges, job);
        for (saboteur fault = {.on = on, .thinning = thinning}; next_fault(&fault);) {
            /* Labels with gaps, on the host, cannot be worked in, so even the CPU must allocate. */
            uint32_t *room = ALLOCATE(on, uint32_t, 2 * right.vertex_count);
            kinhop_array labels = {room, KINHOP_UINT32, KINHOP_HOST, right.vertex_count, 1, 8};
            kinhop_component_result result = {.size = sizeof result};
            SURVIVE(&fault, find_components(fault.context, graph, job, &labels, &result));
            for (uint32_t v = 0; v < right.vertex_count; v++)
                assert_int_equal(room[2 * v], right.labels[v]);
            assert_int_equal(result.count, right.components);
            kinhop_graph_trim(graph);
        }
    }
    kinhop_graph_free(graph);
}

static void every_fault_is_survived(void **state) {
    backend *on = backend_of(state);
    check_every_fault(on, LAYERS, 30, 0);
    if (on->location == KINHOP_HOST)
        check_every_fault(on, TWO_GIANTS, 70000, 4); /* enough to be shared among threads */
}

/* What the context keeps from one job must not show in the next, whatever their sizes. */
static void a_context_serves_graphs_in_turn(void **state) {
    backend *on = backend_of(state);
    for (uint32_t turn = 0; turn < 9; turn++) {
        sample edges = make_tangle(on, turn % 4, turn % 2 ? 40 : 300 + turn, turn);
        kinhop_graph *graph = build_sample(on, &edges);
        partition right = textbook_components(on, &edges, turn % GROUPING_COUNT);
        check_components(on, graph, turn % GROUPING_COUNT, &right, "a turn");
        kinhop_graph_free(graph);
    }
}

static void any_number_of_threads_gives_the_same_labels(void **state) {
    backend *on = backend_of(state);
    kinhop_context *contexts[] = {open_context(on->device, 1), open_context(on->device, 16)};
    for (tangle kind = NEAR_THRESHOLD; kind <= TWO_GIANTS; kind++) {
        sample edges = make_tangle(on, kind, 100000, kind);
        renumber(on, &edges, kind % NUMBERING_COUNT, 1);
        kinhop_graph *graph = build_sample(on, &edges);
        for (grouping job = WEAK; job < GROUPING_COUNT; job++) {
            partition right = textbook_components(on, &edges, job);
            for (int i = 0; i < 2; i++) {
                kinhop_array labels = poisoned_labels(on, edges.vertex_count);
                kinhop_component_result result = {.size = sizeof result};
                ASSERT_OK(contexts[i], find_components(contexts[i], graph, job, &labels, &result));
                assert_partition(on, &right, &labels, &result, i ? "16 threads" : "one thread");
            }
        }
        kinhop_graph_free(graph);
        kh_pool_release(&on->memory);
    }
    kinhop_context_free(contexts[0]);
    kinhop_context_free(contexts[1]);
}

typedef struct rival {
    kinhop_context *context;
    const kinhop_graph *graph;
    grouping job;
    kinhop_array labels;
    kinhop_component_result result;
    kinhop_status status;
} rival;

static void *label_in_own_context(void *argument) {
    rival *own = argument;
    own->status = find_components(own->context, own->graph, own->job, &own->labels, &own->result);
    return NULL;
}

/* The threads race to build one graph's forms, with different jobs and on both devices. */
static void contexts_share_a_graph(void **state) {
    skip_if_racechecked();
    backend *on = backend_of(state);
    sample edges = make_tangle(on, BOW_TIE, on->is_slow ? 300 : 70000, 1);
    kinhop_graph *graph = build_sample(on, &edges);
    for (int turn = 0; turn < GROUPING_COUNT; turn++) {
        rival rivals[3];
        pthread_t threads[3];
        for (int i = 0; i < 3; i++)
            rivals[i] =
                (rival){.context = open_context(i < 2 ? on->device : KINHOP_DEVICE_CPU, 1 + 2 * i),
                        .graph = graph,
                        .job = (turn + i) % GROUPING_COUNT,
                        .labels = zeros_at(on, KINHOP_HOST, KINHOP_UINT32, edges.vertex_count),
                        .result = {.size = sizeof(kinhop_component_result)}};
        for (int i = 0; i < 3; i++)
            assert_int_equal(pthread_create(&threads[i], NULL, label_in_own_context, &rivals[i]),
                             0);
        for (int i = 0; i < 3; i++)
            pthread_join(threads[i], NULL);
        for (int i = 0; i < 3; i++) {
            ASSERT_OK(rivals[i].context, rivals[i].status);
            partition right = textbook_components(on, &edges, rivals[i].job);
            assert_partition(on, &right, &rivals[i].labels, &rivals[i].result, "a rival");
            kinhop_context_free(rivals[i].context);
        }
        kinhop_graph_trim(graph);
    }
    kinhop_graph_free(graph);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_BACKEND(labels_may_be_any_integers_with_gaps_anywhere),
        ON_EVERY_BACKEND(a_graph_may_have_no_edges_or_no_vertices),
        ON_EVERY_BACKEND(bad_arguments_are_refused),
        ON_EVERY_BACKEND(every_fault_is_survived),
        ON_EVERY_BACKEND(a_context_serves_graphs_in_turn),
        cmocka_unit_test_setup_teardown(any_number_of_threads_gives_the_same_labels, open_cpu,
                                        close_backend),
        ON_EVERY_BACKEND(contexts_share_a_graph),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
