/* Checks the options, finds out what an input is, and hands it to that format's reader. */
#include "io/formats/formats.h"
#include "io/khg.h"
#include "io/layout/options.h"
#include "io/npy.h"
#include "io/vectors/readers.h"

static const kinhop_read_options default_options = {
    .size = sizeof default_options, .vertex_count = KINHOP_NONE, .weights = true, .verify = true};

void kinhop_read_options_init(kinhop_read_options *options, size_t size) {
    kh_export_struct(options, size, &default_options, sizeof default_options);
}

void kinhop_graph_get_origin(const kinhop_graph *graph, kinhop_graph_origin *origin) {
    kh_export_struct(origin, origin->size, &graph->origin, sizeof graph->origin);
}

/* What the input may yet turn out to be. */
typedef struct candidates {
    bool graph, vectors;
    const kh_vector_format *vector_format; /* NULL until it is known */
} candidates;

static kinhop_status parse_format(kh_reading *reading, candidates *may_be) {
    const char *name = reading->options->format;
    for (reading->format = 0; reading->format < KH_ANY_FORMAT; reading->format++)
        if (name && kh_is_word((kh_string){name, strlen(name)}, kh_format_name(reading->format)))
            break;
    if (!name)
        return KINHOP_OK;
    may_be->vector_format = kh_vector_format_named(name);
    const char *known =
        may_be->graph
            ? "edgelist, csv, konect, mtx, dimacs, metis, npy and khg"
            : "npy, csv, word2vec, glove, fvecs, bvecs, ivecs, fbin, u8bin, i8bin and ibin";
    may_be->graph &= reading->format != KH_ANY_FORMAT;
    may_be->vectors &= may_be->vector_format != NULL;
    if (may_be->graph || may_be->vectors)
        return KINHOP_OK;
    return KH_FAIL(reading->context, KINHOP_BAD_ARGUMENT, "The format \"%s\" is none of %s.", name,
                   known);
}

/* An option that only one kind has rules out the other. */
static kinhop_status narrow_by_options(const kh_reading *reading, candidates *may_be) {
    const kinhop_read_options *options = reading->options;
    may_be->graph &= !options->names;
    may_be->vectors &= !options->columns && !options->vertex_file &&
                       options->vertex_count == KINHOP_NONE && options->directed == KINHOP_DETECT;
    if (may_be->graph || may_be->vectors)
        return KINHOP_OK;
    return KH_FAIL(
        reading->context, KINHOP_BAD_ARGUMENT,
        "Only vectors have --names, and only a graph has --columns, --vertices or a direction.");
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

static kinhop_status read_text(kh_reading *reading) {
    kinhop_context *context = reading->context;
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

static kinhop_status open_input(kh_reading *reading, kh_pool *scratch, const char *path) {
    kinhop_context *context = reading->context;
    kh_source *source = &reading->source;
    KH_TRY(kh_list_parts(context, scratch, path, &reading->parts));
    KH_TRY(kh_source_open(context, &reading->part_memory, reading->parts.paths[0], source));
    reading->name = reading->parts.count > 1 ? path : source->name;
    if (source->head_size == 0 && reading->parts.count == 1)
        return KH_FAIL(context, KINHOP_BAD_INPUT, "%s is empty.", source->name);
    return kh_refuse_containers(context, source);
}

static kinhop_status begin_text(kh_reading *reading, kh_pool *scratch) {
    KH_TRY(kh_text_create(reading->context, scratch, &reading->text));
    reading->text.total_bytes = reading->parts.bytes;
    return kh_text_begin(&reading->text, &reading->source);
}

static kinhop_status read_input(kh_reading *reading, kh_pool *scratch, const char *path,
                                candidates may_be) {
    kinhop_context *context = reading->context;
    KH_TRY(parse_format(reading, &may_be));
    KH_TRY(check_options(context, path, reading->options));
    KH_TRY(narrow_by_options(reading, &may_be));
    kh_begin_phase(context, "read", KINHOP_HOST);
    KH_TRY(open_input(reading, scratch, path));
    if (!reading->options->format) {
        reading->format = kh_binary_format(&reading->source);
        may_be.vector_format = may_be.vectors ? kh_detect_vector_format(reading) : NULL;
    }
    const kh_vector_format *format = may_be.vector_format;
    if (!format && !may_be.graph)
        KH_TRY(kh_refuse_unknown_vectors(reading));
    bool is_binary = reading->format == KH_NPY || reading->format == KH_KHG ||
                     (format && format->frame != KH_LINES);
    if (!is_binary)
        KH_TRY(begin_text(reading, scratch));

    const char *evidence =
        may_be.graph && may_be.vectors ? kh_evidence_of_vectors(reading, format) : NULL;
    if (evidence || !may_be.graph)
        return kh_read_vectors(reading, scratch, format, evidence);
    KH_TRY(kh_graph_create(context, &reading->graph));
    return is_binary ? read_binary(reading) : read_text(reading);
}

kinhop_status kinhop_read(kinhop_context *context, const char *path,
                          const kinhop_read_options *options, kinhop_graph **graph,
                          kinhop_vectors **vectors) {
    kh_enter(context);
    kinhop_read_options chosen = default_options;
    kh_reading reading = {.context = context, .options = &chosen};
    kh_pool scratch = {0};
    kinhop_status status = path && (graph || vectors)
                               ? kh_import_options(context, &chosen, options)
                               : KH_FAIL(context, KINHOP_BAD_ARGUMENT,
                                         "The path and the place for the result must not be NULL.");
    if (status == KINHOP_OK)
        status =
            read_input(&reading, &scratch, path, (candidates){.graph = graph, .vectors = vectors});
    kh_pool_release(&reading.naming.tables);
    kh_pool_release(&reading.part_memory);
    kh_pool_release(&scratch);
    if (status != KINHOP_OK) {
        kinhop_graph_free(reading.graph);
        kinhop_vectors_free(reading.vectors);
    }
    if (graph)
        *graph = status == KINHOP_OK ? reading.graph : NULL;
    if (vectors)
        *vectors = status == KINHOP_OK ? reading.vectors : NULL;
    return kh_leave(context, status);
}

kinhop_status kinhop_graph_read(kinhop_context *context, const char *path,
                                const kinhop_read_options *options, kinhop_graph **graph) {
    return kinhop_read(context, path, options, graph, NULL);
}

kinhop_status kinhop_vectors_read(kinhop_context *context, const char *path,
                                  const kinhop_read_options *options, kinhop_vectors **vectors) {
    return kinhop_read(context, path, options, NULL, vectors);
}
