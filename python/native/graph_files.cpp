// Reading and writing graphs, and the lists that go with them.
#include "files.h"

#include <nanobind/stl/unique_ptr.h>

static nb::object text_or_none(const char *text) {
    return text ? nb::object(to_text(text)) : nb::none();
}

static std::unique_ptr<Graph> read_graph(Call &call, const nb::bytes &path, const nb::bytes &format,
                                         const nb::bytes &columns, const nb::bytes &vertex_file,
                                         uint32_t vertex_count, nb::handle directed,
                                         nb::handle header, const nb::bytes &separator,
                                         bool weights, bool verify, const nb::bytes &label_file,
                                         const nb::bytes &edge_labels, bool one_pass) {
    auto options = defaults(kinhop_read_options_init);
    options.format = or_null(format);
    options.columns = or_null(columns);
    options.vertex_file = or_null(vertex_file);
    options.vertex_count = vertex_count;
    options.directed = choice_of(directed);
    options.header = choice_of(header);
    options.separator = *separator.c_str();
    options.weights = weights;
    options.verify = verify;
    options.label_file = or_null(label_file);
    options.edge_labels = or_null(edge_labels);
    options.one_pass = one_pass;
    const char *file = path.c_str();
    auto graph = std::make_unique<Graph>();
    call.run([&](kinhop_context *context) {
        return kinhop_graph_read(context, file, &options, &graph->raw);
    });
    return graph;
}

static void write_graph(Call &call, const Graph &graph, const nb::bytes &path,
                        const nb::bytes &format) {
    auto options = defaults(kinhop_write_options_init);
    options.format = or_null(format);
    const char *file = path.c_str();
    call.read(graph, [&](kinhop_context *context) {
        return kinhop_graph_write(context, graph.raw, file, &options);
    });
}

// In the order of GraphOrigin's fields.
static nb::tuple origin_of(const Graph &graph) {
    auto origin = sized<kinhop_graph_origin>();
    kinhop_graph_get_origin(graph.raw, &origin);
    nb::list columns, headings;
    for (int role = 0; role < 3 && origin.columns[role] > 0; role++) {
        columns.append(origin.columns[role]);
        if (origin.column_names[role])
            headings.append(to_text(origin.column_names[role]));
    }
    char separator[] = {origin.separator, '\0'};
    return nb::make_tuple(text_or_none(origin.format), text_or_none(origin.direction_reason),
                          nb::tuple(columns), nb::tuple(headings),
                          text_or_none(origin.separator ? separator : nullptr), origin.header);
}

static void read_vertex_weights(Call &call, const Graph &graph, const nb::bytes &path,
                                Array weights) {
    const char *file = path.c_str();
    call.read(graph, [&](kinhop_context *context) {
        return kinhop_graph_read_vertex_weights(context, graph.raw, file, weights.get());
    });
}

static nb::object read_vertex_list(Call &call, const Graph &graph, const nb::bytes &path) {
    const char *file = path.c_str();
    Handle<kinhop_vectors, kinhop_vectors_free> list;
    call.read(graph, [&](kinhop_context *context) {
        return kinhop_graph_read_vertex_list(context, graph.raw, file, &list.raw);
    });
    return to_numpy(kinhop_vectors_array(list.raw), false);
}

static Binder binder([](nb::module_ &module) {
    module.def("graph_read", read_graph, "call"_a, "path"_a, "format"_a, "columns"_a,
               "vertex_file"_a, "vertex_count"_a, "directed"_a.none(), "header"_a.none(),
               "separator"_a, "weights"_a, "verify"_a, "label_file"_a, "edge_labels"_a,
               "one_pass"_a);
    module.def("graph_write", write_graph);
    module.def("graph_origin", origin_of);
    module.def("graph_read_vertex_weights", read_vertex_weights);
    module.def("graph_read_vertex_list", read_vertex_list);
});
