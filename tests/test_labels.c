/* Labels from arrays on every back end, and what becomes of them in a subgraph. */
#include "graph/graph.h"
#include "support/saboteur.h"
#include "support/samples.h"

#include <string.h>

/* Two values share a text, one stands for no label, and no item has the last. */
static const char *const texts[] = {"007", "", "a b", "7", "007", "unused"};

enum {
    USED_TEXTS = KH_COUNT_OF(texts) - 1
};

static uint32_t value_of(uint64_t item) {
    return (uint32_t)(next_random(&item) % USED_TEXTS);
}

static kinhop_labelling label_items(backend *on, uint64_t count) {
    uint32_t *values = ALLOCATE(on, uint32_t, count);
    for (uint64_t item = 0; item < count; item++)
        values[item] = value_of(item);
    return (kinhop_labelling){place(on, values, KINHOP_UINT32, count), texts, KH_COUNT_OF(texts)};
}

static kinhop_status build_labelled(backend *on, kinhop_context *context, const sample *edges,
                                    const kinhop_labelling *of_vertices,
                                    const kinhop_labelling *of_edges, kinhop_graph **graph) {
    uint64_t count = edges->edge_count;
    kinhop_array sources = place(on, edges->sources, KINHOP_UINT32, count);
    kinhop_array targets = place(on, edges->targets, KINHOP_UINT32, count);
    kinhop_array weights = place(on, edges->weights, KINHOP_FLOAT64, edges->weights ? count : 0);
    kinhop_graph_options options;
    kinhop_graph_options_init(&options, sizeof options);
    options.directed = edges->directed;
    options.vertex_count = edges->vertex_count;
    options.weights = edges->weights ? &weights : NULL;
    options.vertex_labels = of_vertices;
    options.edge_labels = of_edges;
    return kinhop_graph_from_edges(context, &sources, &targets, &options, graph);
}

/* Each row must hold its arcs in order of target, and then of the sample's edges. */
static void assert_labels_follow(backend *on, const kinhop_graph *graph, const sample *edges,
                                 uint32_t stride) {
    const kh_rows *rows = NULL;
    ASSERT_OK(on->context, kh_graph_rows(on->context, graph, KINHOP_HOST, &rows));
    const kh_labels *labels = &graph->arc_labels;
    bool *taken = ALLOCATE(on, bool, rows->arc_count);
    uint64_t arcs = 0;
    for (uint64_t edge = 0; edge < edges->edge_count; edge++) {
        uint32_t ends[] = {edges->sources[edge], edges->targets[edge]};
        if (ends[0] % stride != 0 || ends[1] % stride != 0)
            continue;
        for (int way = 0; way < (edges->directed || ends[0] == ends[1] ? 1 : 2); way++, arcs++) {
            uint64_t arc = rows->offsets[ends[way] / stride];
            while (taken[arc] || rows->targets[arc] != ends[1 - way] / stride)
                arc++;
            taken[arc] = true;
            assert_string_equal(kh_label_text(labels, kh_item_label(labels, arc)),
                                texts[value_of(edge)]);
            assert_true(edges->weights ? kh_double_at(rows->weights, rows->weight_type, arc) ==
                                             edges->weights[edge]
                                       : !rows->weights);
        }
    }
    assert_int_equal(arcs, rows->arc_count);
    for (uint32_t vertex = 0; vertex < rows->vertex_count; vertex++)
        assert_string_equal(kinhop_graph_label(graph, vertex), texts[value_of(vertex * stride)]);
    assert_null(kinhop_graph_label(graph, rows->vertex_count));
}

static kinhop_array even_vertices(backend *on, uint32_t count) {
    uint32_t *vertices = ALLOCATE(on, uint32_t, count);
    for (uint32_t vertex = 0; vertex < count; vertex++)
        vertices[vertex] = vertex / 2 * 2;
    return kinhop_vector(vertices, KINHOP_UINT32, count, KINHOP_HOST);
}

static void labels_follow_their_items(void **state) {
    backend *on = backend_of(state);
    kinhop_context *on_cpu = open_context(KINHOP_DEVICE_CPU, 2);
    for (uint64_t round = 0; round < 16; round++) {
        uint64_t seed = round;
        uint64_t count = round == 5 && !on->is_slow ? 150000 : round * 60;
        sample edges = make_sample(on, round == 5 ? UNIFORM : (shape)(round % SHAPE_COUNT),
                                   20 + (uint32_t)count / 8, count, seed);
        edges.directed = round % 2;
        if (round % 4 < 2)
            add_weights(on, &edges, seed);
        kinhop_labelling of_vertices = label_items(on, edges.vertex_count);
        kinhop_labelling of_edges = label_items(on, edges.edge_count);
        kinhop_context *context = round % 8 < 4 ? on->context : on_cpu;
        kinhop_graph *graph = NULL;
        kinhop_graph *part = NULL;
        ASSERT_OK(context, build_labelled(on, context, &edges, &of_vertices, &of_edges, &graph));
        assert_labels_follow(on, graph, &edges, 1);
        assert_int_equal(graph->arc_labels.count, count > 0 ? 3 : 0);
        kinhop_array kept = even_vertices(on, edges.vertex_count);
        ASSERT_OK(context, kinhop_subgraph(context, graph, &kept, &part));
        kinhop_graph_free(graph);
        assert_labels_follow(on, part, &edges, 2);
        kinhop_graph_free(part);
    }
    kinhop_context_free(on_cpu);
}

static sample make_path(void) {
    static uint32_t ids[] = {0, 1, 2};
    return (sample){3, 2, true, ids, ids + 1, NULL};
}

static void values_without_texts_are_spelled(void **state) {
    backend *on = backend_of(state);
    sample path = make_path();
    kinhop_labelling of_vertices = {.values =
                                        place(on, (int64_t[]){INT64_MIN, 0, -7}, KINHOP_INT64, 3)};
    kinhop_labelling of_edges = {.values =
                                     place(on, (uint64_t[]){UINT64_MAX, 1}, KINHOP_UINT64, 2)};
    kinhop_graph *graph = NULL;
    kinhop_graph *part = NULL;
    ASSERT_OK(on->context, build_labelled(on, on->context, &path, &of_vertices, &of_edges, &graph));
    assert_string_equal(kinhop_graph_label(graph, 0), "-9223372036854775808");
    assert_string_equal(kinhop_graph_label(graph, 1), "0");
    assert_string_equal(kinhop_graph_label(graph, 2), "-7");
    assert_string_equal(kh_label_text(&graph->arc_labels, 0), "18446744073709551615");

    kinhop_array ends = even_vertices(on, 3);
    kinhop_graph_summary summary = {.size = sizeof summary};
    ASSERT_OK(on->context, kinhop_subgraph(on->context, graph, &ends, &part));
    ASSERT_OK(on->context, kinhop_graph_summarize(on->context, part, &summary));
    assert_int_equal(summary.vertex_labels, 2);
    assert_int_equal(summary.edge_labels, 0);
    kinhop_graph_free(part);
    kinhop_graph_free(graph);
}

static void bad_labellings_are_refused(void **state) {
    backend *on = backend_of(state);
    sample path = make_path();
    kinhop_array pair = place(on, (int32_t[]){0, 1}, KINHOP_INT32, 2);
    const struct {
        kinhop_labelling labelling;
        kinhop_status status;
        const char *words;
    } cases[] = {
        {{pair, texts, 1}, KINHOP_BAD_INPUT, "edge labels include the value 1"},
        {{place(on, (int32_t[]){0, -1}, KINHOP_INT32, 2), texts, 2}, KINHOP_BAD_INPUT, "value -1"},
        {{pair, (const char *[]){"a", NULL}, 2}, KINHOP_BAD_ARGUMENT, "Text 1"},
        {label_items(on, 3), KINHOP_BAD_ARGUMENT, "must have 2 rows"},
        {{.values = place(on, (float[]){0, 1}, KINHOP_FLOAT32, 2)}, KINHOP_BAD_ARGUMENT, "float32"},
    };
    for (size_t i = 0; i < KH_COUNT_OF(cases); i++) {
        kinhop_graph *graph = NULL;
        ASSERT_FAILS(on->context,
                     build_labelled(on, on->context, &path, NULL, &cases[i].labelling, &graph),
                     cases[i].status, cases[i].words);
    }
}

static void any_step_may_fail(void **state) {
    backend *on = backend_of(state);
    sample edges = make_sample(on, UNIFORM, 10, 40, 1);
    add_weights(on, &edges, 1);
    kinhop_labelling of_vertices = label_items(on, edges.vertex_count);
    kinhop_labelling of_edges = label_items(on, edges.edge_count);
    kinhop_array kept = even_vertices(on, edges.vertex_count);
    for (saboteur fault = {.on = on}; next_fault(&fault);) {
        kinhop_graph *graph = NULL;
        kinhop_graph *part = NULL;
        SURVIVE(&fault, build_labelled(on, fault.context, &edges, &of_vertices, &of_edges, &graph));
        SURVIVE(&fault, kinhop_subgraph(fault.context, graph, &kept, &part));
        assert_labels_follow(on, part, &edges, 2);
        kinhop_graph_free(part);
        kinhop_graph_free(graph);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_BACKEND(labels_follow_their_items),
        ON_EVERY_BACKEND(values_without_texts_are_spelled),
        ON_EVERY_BACKEND(bad_labellings_are_refused),
        ON_EVERY_BACKEND(any_step_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
