/* The calls that work with components and forests: numbering, the graph of components, subgraphs
 * and single linkage. Each is compared with a plain serial version, or checked by its definition.
 */
#include "support/saboteur.h"
#include "support/tangles.h"
#include "support/textbook_components.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    FOR_THREE_THREADS = 200000 /* vertices */
};

static kinhop_array on_host(const uint32_t *values, uint64_t count) {
    return kinhop_vector(values, KINHOP_UINT32, count, KINHOP_HOST);
}

static kinhop_array room_for(backend *on, uint64_t count) {
    return on_host(memset(ALLOCATE(on, uint32_t, count), 0xff, count * sizeof(uint32_t)), count);
}

#define VECTOR(...)                                                                                \
    (&(kinhop_array){.data = (uint32_t[]){__VA_ARGS__},                                            \
                     .type = KINHOP_UINT32,                                                        \
                     .rows = KH_COUNT_OF(((uint32_t[]){__VA_ARGS__})),                             \
                     .columns = 1})

static void assert_same_values(const kinhop_array *one, const kinhop_array *other) {
    assert_int_equal(one->rows, other->rows);
    assert_memory_equal(one->data, other->data, one->rows * sizeof(uint32_t));
}

static sample edges_of(backend *on, const kinhop_graph *graph) {
    uint64_t count = kinhop_graph_edge_count(graph);
    kinhop_array sources = room_for(on, count), targets = room_for(on, count);
    kinhop_array weights =
        kinhop_vector(ALLOCATE(on, double, count), KINHOP_FLOAT64, count, KINHOP_HOST);
    bool weighted = kinhop_graph_weight_type(graph) != KINHOP_NO_TYPE;
    ASSERT_OK(on->context, kinhop_graph_edges(on->context, graph, &sources, &targets,
                                              weighted ? &weights : NULL));
    return (sample){kinhop_graph_vertex_count(graph),
                    count,
                    kinhop_graph_is_directed(graph),
                    sources.data,
                    targets.data,
                    weighted ? weights.data : NULL};
}

/* ---- Numbering ---- */

/* Returns each number's label, having checked that the two make one partition of those sizes. */
static const uint32_t *check_numbers(backend *on, const partition *right, const uint32_t *numbers,
                                     const uint32_t *sizes) {
    uint32_t *labels = room_for(on, right->components).data;
    uint32_t *seen = room_for(on, right->components).data;
    for (uint32_t vertex = 0; vertex < right->vertex_count; vertex++) {
        uint32_t number = numbers[vertex];
        assert_true(number < right->components);
        if (labels[number] == KINHOP_NONE) {
            labels[number] = vertex;
            seen[number] = 0;
        }
        assert_int_equal(labels[number], right->labels[vertex]);
        seen[number]++;
    }
    assert_memory_equal(sizes, seen, right->components * sizeof *sizes);
    return labels;
}

static void numbers_fall_in_size_and_then_rise_in_label(void **state) {
    backend *on = backend_of(state);
    kinhop_context *context = open_context(KINHOP_DEVICE_CPU, 3);
    /* Mean sizes on both sides of where the two sorts meet. */
    static const uint32_t colour_counts[] = {1, 7, FOR_THREE_THREADS / 1024, 5000, 150000};
    for (uint64_t i = 0, seed = 1; i < KH_COUNT_OF(colour_counts); i++) {
        kinhop_array labels = room_for(on, FOR_THREE_THREADS);
        uint32_t *firsts = room_for(on, colour_counts[i]).data;
        partition right = {FOR_THREE_THREADS, 0, labels.data};
        for (uint32_t vertex = 0; vertex < FOR_THREE_THREADS; vertex++) {
            uint32_t *first = &firsts[draw(&seed, colour_counts[i])];
            right.components += *first == KINHOP_NONE;
            ((uint32_t *)labels.data)[vertex] = *first = (uint32_t)kh_min(*first, vertex);
        }
        kinhop_array numbers = room_for(on, FOR_THREE_THREADS);
        kinhop_array room = room_for(on, right.components + 1);
        uint32_t count = 0;
        ASSERT_OK(context, kinhop_number_components(context, &labels, &numbers, &room, &count));
        assert_int_equal(count, right.components);
        const uint32_t *sizes = room.data;
        const uint32_t *smallest = check_numbers(on, &right, numbers.data, sizes);
        assert_int_equal(sizes[count], KINHOP_NONE);
        for (uint32_t n = 1; n < count; n++)
            assert_true(sizes[n - 1] > sizes[n] ||
                        (sizes[n - 1] == sizes[n] && smallest[n - 1] < smallest[n]));
    }
    kinhop_context_free(context);
}

static void arrays_may_be_of_any_integers_and_lie_anywhere(void **state) {
    backend *on = backend_of(state);
    kinhop_context *context = on->context;
    kinhop_array labels = place(on, (int64_t[]){9, 9, 9, 9, 9}, KINHOP_INT64, 5);
    kinhop_array sources = place(on, (int32_t[]){3, 1, 0, 2}, KINHOP_INT32, 4);
    kinhop_array targets = place(on, (uint64_t[]){4, 3, 2, 4}, KINHOP_UINT64, 4);
    kinhop_array sizes = place(on, (int32_t[]){9, 9, 9, 9}, KINHOP_INT32, 4);
    ASSERT_OK(context, kinhop_single_linkage(context, &sources, &targets, 3, &labels, NULL));
    assert_memory_equal(fetch(on, &labels), ((int64_t[]){0, 1, 2, 1, 1}), 5 * sizeof(int64_t));
    ASSERT_OK(context, kinhop_number_components(context, &labels, &labels, &sizes, NULL));
    assert_memory_equal(fetch(on, &labels), ((int64_t[]){1, 0, 2, 0, 0}), 5 * sizeof(int64_t));
    assert_memory_equal(fetch(on, &sizes), ((int32_t[]){3, 1, 1, 9}), 4 * sizeof(int32_t));
}

/* ---- The graph of components ---- */

static void check_links(backend *on, const sample *edges, const uint32_t *numbers,
                        const kinhop_graph *condensed) {
    sample crossing = *edges;
    crossing.sources = ALLOCATE(on, uint32_t, edges->edge_count);
    crossing.targets = ALLOCATE(on, uint32_t, edges->edge_count);
    for (uint64_t edge = 0; edge < edges->edge_count; edge++) {
        crossing.sources[edge] = numbers[edges->sources[edge]];
        crossing.targets[edge] = numbers[edges->targets[edge]];
    }
    const listed_edge *right = sort_sample(on, &crossing);
    sample found = edges_of(on, condensed);
    uint64_t link = 0;
    for (const listed_edge *edge = right; edge < right + edges->edge_count; edge++) {
        assert_true(edge->source <= edge->target);
        if (edge->source == edge->target ||
            (edge > right && edge->source == edge[-1].source && edge->target == edge[-1].target))
            continue;
        assert_true(link < found.edge_count);
        assert_int_equal(found.sources[link], edge->source);
        assert_int_equal(found.targets[link++], edge->target);
    }
    assert_int_equal(found.edge_count, link);
    assert_true(found.directed && !found.weights);
}

static void check_condensed(backend *on, kinhop_context *threaded, const sample *edges) {
    kinhop_graph *graph = build_sample(on, edges), *condensed = NULL;
    partition right = textbook_components(on, edges, STRONG);
    kinhop_array labels = on_host(right.labels, edges->vertex_count);
    kinhop_array numbers = room_for(on, labels.rows), again = room_for(on, labels.rows);
    kinhop_array sizes = room_for(on, right.components);
    ASSERT_OK(threaded, kinhop_condense(threaded, graph, &labels, &numbers, &sizes, &condensed));
    assert_int_equal(kinhop_graph_vertex_count(condensed), right.components);
    check_numbers(on, &right, numbers.data, sizes.data);
    check_links(on, edges, numbers.data, condensed);
    ASSERT_OK(on->context, kinhop_condense(on->context, graph, &labels, &again, NULL, NULL));
    assert_same_values(&numbers, &again);
    kinhop_graph_free(condensed);
    kinhop_graph_free(graph);
}

static void components_are_condensed_in_topological_order(void **state) {
    backend *on = backend_of(state);
    kinhop_context *threaded = open_context(KINHOP_DEVICE_CPU, 3);
    for (int kind = 0; kind < (on->is_slow ? 2 : TANGLE_COUNT); kind++) {
        bool is_large = kind == NEAR_THRESHOLD && !on->is_slow;
        sample edges = make_tangle(on, kind, is_large ? FOR_THREE_THREADS : 300 + kind, kind);
        renumber(on, &edges, kind % NUMBERING_COUNT, kind);
        check_condensed(on, threaded, &edges);
    }
    kinhop_context_free(threaded);
}

/* ---- Subgraphs ---- */

static void assert_name(const kinhop_graph *graph, uint32_t vertex, const char *name) {
    kinhop_name_buffer buffer;
    assert_string_equal(kinhop_graph_name(graph, vertex, &buffer, NULL), name);
}

static void check_subgraph(backend *on, const kinhop_graph *graph, const kinhop_array *vertices,
                           const kinhop_graph *subgraph) {
    sample all = edges_of(on, graph), found = edges_of(on, subgraph);
    uint32_t *new_ids = room_for(on, all.vertex_count).data, count = 0;
    for (uint64_t i = 0; i < vertices->rows; i++)
        new_ids[((uint32_t *)vertices->data)[i]] = 0;
    for (uint32_t vertex = 0; vertex < all.vertex_count; vertex++)
        if (new_ids[vertex] != KINHOP_NONE) {
            kinhop_name_buffer buffer;
            assert_name(subgraph, count, kinhop_graph_name(graph, vertex, &buffer, NULL));
            new_ids[vertex] = count++;
        }
    assert_int_equal(found.vertex_count, count);
    assert_int_equal(found.directed, all.directed);
    assert_int_equal(kinhop_graph_weight_type(subgraph), kinhop_graph_weight_type(graph));
    uint64_t kept = 0;
    for (uint64_t edge = 0; edge < all.edge_count; edge++) {
        uint32_t source = new_ids[all.sources[edge]], target = new_ids[all.targets[edge]];
        if (source == KINHOP_NONE || target == KINHOP_NONE)
            continue;
        assert_true(kept < found.edge_count);
        assert_true(found.sources[kept] == source && found.targets[kept] == target);
        assert_true(!all.weights || (found.weights && found.weights[kept] == all.weights[edge]));
        kept++;
    }
    assert_int_equal(found.edge_count, kept);
}

static void subgraphs_keep_all_that_their_edges_have(void **state) {
    backend *on = backend_of(state);
    kinhop_context *context = open_context(KINHOP_DEVICE_CPU, 3);
    for (uint64_t variant = 0, seed = 2; variant < 6; variant++) {
        uint32_t count = variant == 5 && !on->is_slow ? 10000 : 60;
        sample edges = make_sample(on, SKEWED, count, 12 * (uint64_t)count, variant);
        edges.directed = variant % 2 == 0;
        if (variant >= 2)
            add_weights(on, &edges, variant);
        for (uint64_t edge = 0; variant >= 4 && edge < edges.edge_count; edge++)
            edges.weights[edge] = (double)(edge % 100); /* stored in 32 bits */
        kinhop_graph *graphs[3] = {build_sample(on, &edges)};
        for (int depth = 0; depth < 2; depth++) { /* the second has names with gaps */
            count = kinhop_graph_vertex_count(graphs[depth]);
            kinhop_array vertices = room_for(on, count);
            for (uint32_t i = 0; i < count; i++)
                ((uint32_t *)vertices.data)[i] = draw(&seed, count);
            ASSERT_OK(context,
                      kinhop_subgraph(context, graphs[depth], &vertices, &graphs[depth + 1]));
            check_subgraph(on, graphs[depth], &vertices, graphs[depth + 1]);
        }
        for (int depth = 0; depth < 3; depth++)
            kinhop_graph_free(graphs[depth]);
    }
    kinhop_context_free(context);
}

/* ant <-> bee -> cat, and dog on its own. */
static kinhop_graph *build_named(backend *on, double last_weight) {
    kinhop_array weights =
        kinhop_vector((double[]){1, 2, last_weight}, KINHOP_FLOAT64, 3, KINHOP_HOST);
    kinhop_graph_options options;
    kinhop_graph_options_init(&options, sizeof options);
    options.vertex_count = 4;
    options.names = (const char *const[]){"ant", "bee", "cat", "dog"};
    options.weights = &weights;
    kinhop_graph *graph = NULL;
    ASSERT_OK(on->context, kinhop_graph_from_edges(on->context, VECTOR(0, 1, 1), VECTOR(1, 0, 2),
                                                   &options, &graph));
    return graph;
}

static void a_subgraph_outlives_its_graph(void **state) {
    backend *on = backend_of(state);
    kinhop_context *context = on->context;
    kinhop_graph *graph = build_named(on, NAN), *subgraph = NULL;
    ASSERT_OK(context, kinhop_subgraph(context, graph, VECTOR(3, 1, 2, 3), &subgraph));
    check_subgraph(on, graph, VECTOR(1, 2, 3), subgraph);
    kinhop_graph_free(graph);
    uint32_t vertex = 0;
    ASSERT_OK(context, kinhop_graph_find(context, subgraph, "dog", 3, &vertex));
    assert_int_equal(vertex, 2);
    ASSERT_FAILS(context, kinhop_graph_edges(context, subgraph, NULL, NULL, VECTOR(0)),
                 KINHOP_BAD_INPUT, "NaN");
    kinhop_graph_free(subgraph);
}

static void no_vertices_give_empty_results(void **state) {
    backend *on = backend_of(state);
    kinhop_context *context = on->context;
    kinhop_graph *graph = build_named(on, 3), *empty = NULL, *condensed = NULL;
    kinhop_array none = on_host(NULL, 0);
    uint32_t count = 9;
    ASSERT_OK(context, kinhop_subgraph(context, graph, &none, &empty));
    check_subgraph(on, graph, &none, empty);
    ASSERT_OK(context, kinhop_number_components(context, &none, &none, &none, &count));
    ASSERT_OK(context, kinhop_condense(context, empty, &none, &none, &none, &condensed));
    assert_true(count == 0 && kinhop_graph_vertex_count(condensed) == 0);
    kinhop_graph_free(condensed);
    kinhop_graph_free(empty);
    kinhop_graph_free(graph);
}

/* ---- Single linkage ---- */

static void clusters_are_what_the_first_edges_join(void **state) {
    backend *on = backend_of(state);
    kinhop_context *context = open_context(KINHOP_DEVICE_CPU, 3);
    const uint32_t count = FOR_THREE_THREADS, trees = 5;
    static const uint32_t asked[] = {1, 5, 6, 1000, FOR_THREE_THREADS};
    for (uint64_t i = 0, seed = 3; i < KH_COUNT_OF(asked); i++) {
        kinhop_array sources = room_for(on, count - trees), targets = room_for(on, count - trees);
        sample kept = {count, count - kh_max(asked[i], trees), false, sources.data, targets.data,
                       NULL};
        /* From the top down; every other forest is one long chain. */
        for (uint32_t edge = 0; edge < count - trees; edge++) {
            uint32_t child = kept.targets[edge] = count - 1 - edge;
            kept.sources[edge] = i % 2 ? child - 1 : draw(&seed, child);
        }
        partition right = textbook_components(on, &kept, WEAK);
        kinhop_array labels = room_for(on, count), right_labels = on_host(right.labels, count);
        uint32_t clusters = 0;
        ASSERT_OK(context,
                  kinhop_single_linkage(context, &sources, &targets, asked[i], &labels, &clusters));
        assert_int_equal(clusters, kh_max(asked[i], trees));
        assert_same_values(&labels, &right_labels);
    }
    kinhop_context_free(context);
}

/* ---- Failures ---- */

static void bad_labels_are_refused(void **state) {
    backend *on = backend_of(state);
    kinhop_context *context = on->context;
    kinhop_array reals = kinhop_vector((double[]){0, 0}, KINHOP_FLOAT64, 2, KINHOP_HOST);
    const struct {
        const kinhop_array *labels, *numbers, *sizes;
        kinhop_status status;
        const char *words;
    } cases[] = {{NULL, NULL, NULL, KINHOP_BAD_ARGUMENT, "labels is NULL"},
                 {&reals, NULL, NULL, KINHOP_BAD_ARGUMENT, "labels must be integers"},
                 {VECTOR(0, 0), &reals, NULL, KINHOP_BAD_ARGUMENT, "numbers must be integers"},
                 {VECTOR(0, 0), VECTOR(0), NULL, KINHOP_BAD_ARGUMENT, "2 rows"},
                 {VECTOR(0, 1), NULL, VECTOR(0), KINHOP_BAD_ARGUMENT, "at least 2 rows"},
                 {VECTOR(0, 7), NULL, NULL, KINHOP_BAD_INPUT, "Vertex 1 has the label 7"},
                 {VECTOR(0, 0, 1), NULL, NULL, KINHOP_BAD_INPUT, "Vertex 2 has the label 1"}};
    for (size_t i = 0; i < KH_COUNT_OF(cases); i++)
        ASSERT_FAILS(context,
                     kinhop_number_components(context, cases[i].labels, cases[i].numbers,
                                              cases[i].sizes, NULL),
                     cases[i].status, cases[i].words);
}

static void bad_arguments_are_refused(void **state) {
    backend *on = backend_of(state);
    kinhop_context *context = on->context;
    kinhop_graph *graph = build_named(on, 3), *made = graph;
    ASSERT_FAILS(context, kinhop_condense(context, graph, VECTOR(0, 1, 2, 3), NULL, NULL, &made),
                 KINHOP_BAD_INPUT, "cycle");
    assert_null(made);
    ASSERT_FAILS(context, kinhop_condense(context, graph, VECTOR(0), NULL, NULL, &made),
                 KINHOP_BAD_ARGUMENT, "4 rows");
    ASSERT_FAILS(context, kinhop_condense(context, NULL, VECTOR(0), NULL, NULL, &made),
                 KINHOP_BAD_ARGUMENT, "graph is NULL");
    ASSERT_FAILS(context, kinhop_subgraph(context, graph, VECTOR(0, 4), &made), KINHOP_BAD_INPUT,
                 "include 4");
    ASSERT_FAILS(context, kinhop_subgraph(context, NULL, VECTOR(0), &made), KINHOP_BAD_ARGUMENT,
                 "graph is NULL");
    ASSERT_FAILS(context, kinhop_subgraph(context, graph, VECTOR(0), NULL), KINHOP_BAD_ARGUMENT,
                 "nowhere");
    kinhop_graph_free(graph);

    const kinhop_array *labels = VECTOR(0, 0), *zero = VECTOR(0);
    for (uint32_t clusters = 0; clusters <= 3; clusters += 3)
        ASSERT_FAILS(context,
                     kinhop_single_linkage(context, zero, VECTOR(1), clusters, labels, NULL),
                     KINHOP_BAD_ARGUMENT, "from 1 to the vertices, 2");
    ASSERT_FAILS(context, kinhop_single_linkage(context, zero, VECTOR(2), 1, labels, NULL),
                 KINHOP_BAD_INPUT, "targets include 2");
    ASSERT_FAILS(context, kinhop_single_linkage(context, zero, VECTOR(1, 1), 1, labels, NULL),
                 KINHOP_BAD_ARGUMENT, "1 rows");
}

static void every_fault_is_survived(void **state) {
    backend *on = backend_of(state);
    kinhop_graph *graph = build_named(on, 3);
    int64_t values[4];
    kinhop_array labels = kinhop_vector(values, KINHOP_INT64, 4, KINHOP_HOST);
    for (saboteur fault = {.on = on}; next_fault(&fault);) {
        kinhop_context *context = fault.context;
        kinhop_graph *condensed = NULL, *part = NULL;
        SURVIVE(&fault,
                kinhop_single_linkage(context, VECTOR(0, 1), VECTOR(1, 2), 3, &labels, NULL));
        while (FAILS(&fault, kinhop_condense(context, graph, &labels, NULL, NULL, &condensed)))
            assert_null(condensed);
        SURVIVE(&fault, kinhop_number_components(context, &labels, &labels, NULL, NULL));
        while (FAILS(&fault, kinhop_subgraph(context, graph, &labels, &part)))
            assert_null(part);
        assert_int_equal(kinhop_graph_edge_count(condensed), 1);
        assert_int_equal(kinhop_graph_edge_count(part), 3);
        kinhop_graph_free(condensed);
        kinhop_graph_free(part);
        kinhop_graph_trim(graph);
    }
    kinhop_graph_free(graph);
}

static bool count_report(void *user, const char *phase, uint64_t done, uint64_t total) {
    (void)done;
    (void)total;
    int *reports = user;
    const char *const phases[] = {"condense", "subgraph", "cluster"};
    for (int i = 0; i < 3; i++)
        reports[i] += strcmp(phase, phases[i]) == 0;
    return true;
}

/* All is one component, so there is nothing to sort, which would report too. */
static void count_reports(backend *on, uint32_t count, int reports[3]) {
    sample edges = make_sample(on, UNIFORM, count, 12ULL * count, 1);
    kinhop_graph *graph = build_sample(on, &edges);
    kinhop_context_options options = backend_options(on);
    options.threads = 1;
    options.user = reports;
    options.progress = count_report;
    kinhop_context *context = NULL;
    assert_int_equal(kinhop_context_create(&options, &context), KINHOP_OK);

    kinhop_array labels = on_host(memset(ALLOCATE(on, uint32_t, count), 0, 4ULL * count), count);
    kinhop_array sources = on_host(edges.sources, count);
    kinhop_array targets = on_host(edges.targets, count);
    kinhop_graph *subgraph = NULL;
    ASSERT_OK(context, kinhop_condense(context, graph, &labels, NULL, NULL, NULL));
    ASSERT_OK(context, kinhop_subgraph(context, graph, &targets, &subgraph));
    ASSERT_OK(context, kinhop_single_linkage(context, &sources, &targets, 1, &labels, NULL));
    kinhop_graph_free(subgraph);
    kinhop_graph_free(graph);
    kinhop_context_free(context);
}

static void longer_passes_report_more_often(void **state) {
    int few[3] = {0};
    int many[3] = {0};
    count_reports(backend_of(state), 10, few);
    count_reports(backend_of(state), FOR_THREE_THREADS, many);
    for (int i = 0; i < 3; i++)
        assert_true(many[i] >= few[i] + 2);
}

#define ON_THE_CPU(test) cmocka_unit_test_setup_teardown(test, open_cpu, close_backend)

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_THE_CPU(numbers_fall_in_size_and_then_rise_in_label),
        ON_EVERY_BACKEND(arrays_may_be_of_any_integers_and_lie_anywhere),
        ON_EVERY_BACKEND(components_are_condensed_in_topological_order),
        ON_EVERY_BACKEND(subgraphs_keep_all_that_their_edges_have),
        ON_EVERY_BACKEND(a_subgraph_outlives_its_graph),
        ON_EVERY_BACKEND(no_vertices_give_empty_results),
        ON_THE_CPU(clusters_are_what_the_first_edges_join),
        ON_THE_CPU(bad_labels_are_refused),
        ON_THE_CPU(bad_arguments_are_refused),
        ON_EVERY_BACKEND(every_fault_is_survived),
        ON_THE_CPU(longer_passes_report_more_often),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
