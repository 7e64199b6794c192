/* Checks the options, finds out what an input is, and hands it to that format's reader. */
#include "io/formats/formats.h"
#include "io/khg.h"
#include "io/layout/options.h"
#include "io/npy.h"

static const kinhop_read_options default_options = {
    .size = sizeof default_options, .vertex_count = KINHOP_NONE, .weights = true, .verify = true};

void kinhop_read_options_init(kinhop_read_options *options, size_t size) {
    kh_export_struct(options, size, &default_options, sizeof default_options);
}

void kinhop_graph_get_origin(const kinhop_graph *graph, kinhop_graph_origin *origin) {
    kh_export_struct(origin, origin->size, &graph->origin, sizeof graph->origin);
}

static kinhop_status parse_format(kinhop_context *context, const char *name, kh_format *format) {
    for (*format = 0; *format < KH_ANY_FORMAT; ++*format)
        if (name && kh_is_word((kh_string){name, strlen(name)}, kh_format_name(*format)))
            return KINHOP_OK;
    if (!name)
        return KINHOP_OK;
    return KH_FAIL(context, KINHOP_BAD_ARGUMENT,
                   "The format \"%s\" is none of edgelist, csv, konect, mtx, dimacs, metis, npy "
                   "and khg.",
                   name);
}

static kinhop_status check_options(kinhop_context *context, const char *path,
                                   const kinhop_read_options *options) {
    kh_wanted_columns wanted;
    KH_TRY(kh_parse_columns(context, options->columns, &wanted));
    const char *fault = NULL;
    if ((unsigned)options->directed > KINHOP_NO || (unsigned)options->header > KINHOP_NO)
        fault = "The options `directed` and `header` must each be a kinhop_choice.";
    else if (options->separator == '"' || kh_is_line_end(options->separator))
        fault = "The separator cannot be a quote or a line end.";
    else if (wanted.has_names && options->header == KINHOP_NO)
        fault = "Columns cannot be picked by name in a file that has no header.";
    else if (options->vertex_file && options->vertex_count != KINHOP_NONE)
        fault = "The vertices can be declared by a file or by a count, but not by both.";
    else if (options->vertex_file && !strcmp(options->vertex_file, "-") && !strcmp(path, "-"))
        fault = "Standard input cannot hold both the vertices and the edges.";
    return fault ? KH_FAIL(context, KINHOP_BAD_ARGUMENT, "%s", fault) : KINHOP_OK;
}

static kinhop_status require_one_part(const kh_reading *reading) {
    if (reading->parts.count == 1)
        return KINHOP_OK;
    return KH_FAIL(reading->context, KINHOP_BAD_INPUT,
                   "%s is a folder, and only an edge list can be in parts, but %s is read as %s.",
                   reading->name, reading->source.name, kh_format_name(reading->format));
}

static kinhop_status read_binary(kh_reading *reading) {
    KH_TRY(require_one_part(reading));
    kh_pool *scratch = &reading->part_memory;
    kh_bytes file;
    KH_TRY(kh_source_load(reading->context, &reading->source, &file));
    return (reading->format == KH_KHG ? kh_read_khg : kh_read_npy_edges)(
        reading->context, scratch, &file, reading->options, reading->graph);
}

static kinhop_status read_text(kh_reading *reading, kh_pool *scratch) {
    kinhop_context *context = reading->context;
    KH_TRY(kh_text_create(context, scratch, &reading->text));
    reading->text.total_bytes = reading->parts.bytes;
    KH_TRY(kh_text_begin(&reading->text, &reading->source));
    KH_TRY(kh_store_create(&reading->text, &reading->store));
    if (reading->format == KH_ANY_FORMAT)
        KH_TRY(kh_text_format(&reading->text, &reading->format));

    if (reading->format <= KH_KONECT || reading->format == KH_ANY_FORMAT) {
        KH_TRY(kh_naming_start(context, &reading->naming));
        KH_TRY(kh_declare_vertices(&reading->naming, reading->options, reading->graph));
        return kh_read_edge_list(reading);
    }
    KH_TRY(require_one_part(reading));
    const char *option = kh_table_option(reading->options);
    if (option)
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT,
                       "%s is read as %s, to which %s does not apply; see --format.",
                       reading->source.name, kh_format_name(reading->format), option);
    if (reading->format == KH_MATRIX_MARKET)
        return kh_read_matrix_market(reading);
    return reading->format == KH_DIMACS ? kh_read_dimacs(reading) : kh_read_metis(reading);
}

static kinhop_status read_graph(kh_reading *reading, kh_pool *scratch, const char *path) {
    kinhop_context *context = reading->context;
    kh_source *source = &reading->source;
    KH_TRY(parse_format(context, reading->options->format, &reading->format));
    KH_TRY(check_options(context, path, reading->options));
    kh_begin_phase(context, "read", KINHOP_HOST);
    KH_TRY(kh_graph_create(context, &reading->graph));
    KH_TRY(kh_list_parts(context, scratch, path, &reading->parts));
    KH_TRY(kh_source_open(context, &reading->part_memory, reading->parts.paths[0], source));
    reading->name = reading->parts.count > 1 ? path : source->name;
    if (source->head_size == 0 && reading->parts.count == 1)
        return KH_FAIL(context, KINHOP_BAD_INPUT, "%s is empty.", source->name);
    KH_TRY(kh_refuse_containers(context, source));
    if (reading->format == KH_ANY_FORMAT)
        reading->format = kh_binary_format(source);
    bool is_binary = reading->format == KH_NPY || reading->format == KH_KHG;
    return is_binary ? read_binary(reading) : read_text(reading, scratch);
}

kinhop_status kinhop_graph_read(kinhop_context *context, const char *path,
                                const kinhop_read_options *options, kinhop_graph **graph) {
    kh_enter(context);
    if (graph)
        *graph = NULL;
    if (!path || !graph)
        return kh_leave(context, KH_FAIL(context, KINHOP_BAD_ARGUMENT,
                                         "The path and the graph must not be NULL."));
    kinhop_read_options chosen = default_options;
    kh_reading reading = {.context = context, .options = &chosen};
    kh_pool scratch = {0};
    kinhop_status status = kh_import_options(context, &chosen, options);
    if (status == KINHOP_OK)
        status = read_graph(&reading, &scratch, path);
    kh_pool_release(&reading.naming.tables);
    kh_pool_release(&reading.part_memory);
    kh_pool_release(&scratch);
    if (status == KINHOP_OK)
        *graph = reading.graph;
    else
        kinhop_graph_free(reading.graph);
    return kh_leave(context, status);
}
