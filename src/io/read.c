/* Checks the options, finds out what an input is, and hands it to that format's reader. */
#include "io/checksum.h"
#include "io/formats/formats.h"
#include "io/index/files.h"
#include "io/kht.h"
#include "io/layout/options.h"
#include "io/stored.h"
#include "io/vectors/readers.h"
#include "vector/index/index.h"

/* For starting CUDA: one thread's time over text, and over a file that is only checked. */
#define SECONDS_A_BYTE_PARSED 3e-9
#define SECONDS_A_BYTE_CHECKED 0.5e-9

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
    bool graph, vectors, index, table;
    const kh_vector_format *vector_format; /* NULL until it is known */
} candidates;

static bool may_be_any(const candidates *may_be) {
    return may_be->graph || may_be->vectors || may_be->index || may_be->table;
}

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
            ? "edgelist, csv, konect, mtx, dimacs, metis, tve, npy and khg"
            : "npy, csv, word2vec, glove, fvecs, bvecs, ivecs, fbin, u8bin, i8bin and ibin";
    const char *only = may_be->graph || may_be->vectors ? NULL
                       : may_be->index                  ? "An index is read as khi"
                                                        : "A hash table is read as kht";
    may_be->graph &= reading->format < KH_KHI;
    may_be->vectors &= may_be->vector_format != NULL;
    may_be->index &= reading->format == KH_KHI;
    may_be->table &= reading->format == KH_KHT;
    if (may_be_any(may_be))
        return KINHOP_OK;
    if (only)
        return KH_FAIL(reading->context, KINHOP_BAD_ARGUMENT, "%s, not as \"%s\".", only, name);
    return KH_FAIL(reading->context, KINHOP_BAD_ARGUMENT, "The format \"%s\" is none of %s.", name,
                   known);
}

/* An option that only one kind has rules out the other. */
static kinhop_status narrow_by_options(const kh_reading *reading, candidates *may_be) {
    const kinhop_read_options *options = reading->options;
    bool for_graphs = options->columns || options->vertex_file ||
                      options->vertex_count != KINHOP_NONE || options->directed != KINHOP_DETECT ||
                      options->label_file || kh_picks_edge_labels(options);
    may_be->graph &= !options->names;
    may_be->vectors &= !for_graphs;
    may_be->index &= !options->names && !for_graphs;
    may_be->table &= !options->names && !for_graphs;
    if (may_be_any(may_be))
        return KINHOP_OK;
    return KH_FAIL(
        reading->context, KINHOP_BAD_ARGUMENT,
        "Only vectors have --names, and only a graph has --columns, --vertices, labels or a "
        "direction.");
}

static bool is_piped(const char *path) {
    return path && strcmp(path, "-") == 0;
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
    else if (is_piped(options->vertex_file) && is_piped(path))
        fault = "Standard input cannot hold both the vertices and the edges.";
    else if (is_piped(options->label_file) && (is_piped(path) || is_piped(options->vertex_file)))
        fault = "Standard input cannot hold both the labels and the graph.";
    return fault ? KH_FAIL(context, KINHOP_BAD_ARGUMENT, "%s", fault) : KINHOP_OK;
}

static kinhop_status require_same_input(const kh_reading *reading) {
    const kh_parts *parts = &reading->parts;
    uint32_t sizes = 0;
    if (reading->share && parts->starts)
        KH_TRY(kh_checksum(reading->context,
                           kh_packed_bytes(parts->starts, (parts->count + 1) * sizeof(uint64_t)),
                           &sizes));
    return kh_require_same_source(reading->context, reading->share, &reading->source, reading->name,
                                  sizes);
}

static kinhop_status open_input(kh_reading *reading, kh_pool *scratch, const char *path) {
    kinhop_context *context = reading->context;
    kh_source *source = &reading->source;
    KH_TRY(kh_refuse_shared_pipe(context, reading->share, path));
    KH_TRY(kh_list_parts(context, scratch, path, &reading->parts));
    KH_TRY(kh_source_open(context, &reading->part_memory, reading->parts.paths[0], source));
    reading->name = reading->parts.count > 1 ? path : source->name;
    KH_TRY(require_same_input(reading));
    if (source->head_size == 0 && reading->parts.count == 1)
        return KH_FAIL(context, KINHOP_BAD_INPUT, "%s is empty.", source->name);
    return KINHOP_OK;
}

static kinhop_status begin_text(kh_reading *reading, kh_pool *scratch) {
    KH_TRY(kh_text_create(reading->context, scratch, &reading->text));
    reading->text.total_bytes = reading->parts.bytes;
    KH_TRY(kh_text_begin(&reading->text, &reading->source));
    kh_text_share(&reading->text, reading->share);
    return KINHOP_OK;
}

/* A reader cannot know what search will follow, so CUDA starts now only if the GPU was asked for,
 * or if the reading hides the time that takes. */
static void anticipate_search(const kh_reading *reading, double seconds_a_byte) {
    uint64_t bytes = kh_max(reading->parts.bytes, reading->source.file_bytes);
    kh_job_cost cost = {.cpu_seconds = seconds_a_byte * (double)bytes};
    kh_anticipate_job(reading->context, &cost);
}

static bool is_index(const kh_reading *reading, candidates may_be) {
    const kh_source *source = &reading->source;
    return kh_binary_format(source) == KH_KHI || (!may_be.graph && !may_be.vectors) ||
           (may_be.index && kh_has_ending(source->name, ".khi"));
}

static kinhop_status read_index(kh_reading *reading, candidates may_be) {
    kinhop_context *context = reading->context;
    const char *name = reading->source.name;
    kh_format found = kh_binary_format(&reading->source);
    if (!may_be.index)
        return KH_FAIL(context, KINHOP_BAD_INPUT, "%s holds an index, not %s.", name,
                       may_be.graph ? "a graph" : "vectors");
    if (found == KH_KHG)
        return KH_FAIL(context, KINHOP_BAD_INPUT, "%s holds a graph, not an index.", name);
    if (found == KH_NPY || (found != KH_KHI && kh_vector_format_of(name)))
        return KH_FAIL(context, KINHOP_BAD_INPUT,
                       "%s is not an index; kinhop index makes one of vectors.", name);
    reading->format = KH_KHI;
    KH_TRY(kh_require_one_part(reading));
    anticipate_search(reading, SECONDS_A_BYTE_CHECKED);
    kh_bytes file;
    KH_TRY(kh_load_stored(context, &reading->source, KH_KHI_MAGIC, &file));
    KH_TRY(kh_read_khi(context, &reading->part_memory, &file, reading->options->verify,
                       &reading->index));
    reading->index->gpu_bytes = reading->options->gpu_bytes;
    return KINHOP_OK;
}

static bool is_table(const kh_reading *reading, candidates may_be) {
    const kh_source *source = &reading->source;
    kh_format found = kh_binary_format(source);
    return may_be.table && (found == KH_KHT || !(may_be.graph || may_be.vectors || may_be.index) ||
                            (found == KH_ANY_FORMAT && kh_has_ending(source->name, ".kht")));
}

static kinhop_status read_table(kh_reading *reading) {
    kinhop_context *context = reading->context;
    kh_format found = kh_binary_format(&reading->source);
    if (found == KH_KHG || found == KH_KHI)
        return KH_FAIL(context, KINHOP_BAD_INPUT, "%s holds %s, not a hash table.",
                       reading->source.name, found == KH_KHG ? "a graph" : "an index");
    if (found != KH_KHT)
        KH_TRY(kh_refuse_containers(context, &reading->source));
    reading->format = KH_KHT;
    KH_TRY(kh_require_one_part(reading));
    anticipate_search(reading, SECONDS_A_BYTE_CHECKED);
    kh_bytes file;
    KH_TRY(kh_load_stored(context, &reading->source, KH_KHT_MAGIC, &file));
    return kh_read_kht(context, &file, reading->options->verify, &reading->table);
}

/* A .khg file whose start is damaged would be taken for text, and get advice on separators. */
static kh_format binary_format(const kh_reading *reading, candidates may_be) {
    kh_format found = kh_binary_format(&reading->source);
    bool is_so_named = may_be.graph && kh_has_ending(reading->source.name, ".khg");
    return found == KH_ANY_FORMAT && is_so_named ? KH_KHG : found;
}

static kinhop_status read_input(kh_reading *reading, kh_pool *scratch, const char *path,
                                candidates may_be) {
    kinhop_context *context = reading->context;
    KH_TRY(parse_format(reading, &may_be));
    KH_TRY(check_options(context, path, reading->options));
    KH_TRY(narrow_by_options(reading, &may_be));
    kh_begin_phase(context, "read", KINHOP_HOST);
    KH_TRY(open_input(reading, scratch, path));
    if (is_table(reading, may_be))
        return read_table(reading);
    KH_TRY(kh_refuse_containers(context, &reading->source));
    if (is_index(reading, may_be))
        return read_index(reading, may_be);
    if (!reading->options->format) {
        reading->format = binary_format(reading, may_be);
        may_be.vector_format = may_be.vectors ? kh_detect_vector_format(reading) : NULL;
    }
    const kh_vector_format *format = may_be.vector_format;
    if (!format && !may_be.graph)
        KH_TRY(kh_refuse_unknown_vectors(reading));
    if (!may_be.vectors)
        KH_TRY(kh_refuse_binary_vectors(reading));
    bool is_binary = reading->format == KH_NPY || reading->format == KH_KHG ||
                     (format && format->frame != KH_LINES);
    if (!is_binary)
        KH_TRY(begin_text(reading, scratch));

    const char *evidence =
        may_be.graph && may_be.vectors ? kh_evidence_of_vectors(reading, format) : NULL;
    if (evidence || !may_be.graph) {
        anticipate_search(reading, is_binary ? 0 : SECONDS_A_BYTE_PARSED);
        return kh_read_vectors(reading, scratch, format, evidence);
    }
    return kh_read_graph(reading, scratch, is_binary);
}

static kinhop_status read_for(kh_reading *reading, kh_pool *scratch, const char *path,
                              const kinhop_destinations *to) {
    candidates may_be = {
        .graph = to->graph, .vectors = to->vectors, .index = to->index, .table = to->table};
    if (!path || !may_be_any(&may_be))
        return KH_FAIL(reading->context, KINHOP_BAD_ARGUMENT,
                       "The path and the place for the result must not be NULL.");
    reading->context->expects_one_pass = reading->options->one_pass;
    return read_input(reading, scratch, path, may_be);
}

static void deliver(kh_reading *reading, const kinhop_destinations *to, bool succeeded) {
    if (!succeeded) {
        kinhop_graph_free(reading->graph);
        kinhop_vectors_free(reading->vectors);
        kinhop_index_free(reading->index);
        kinhop_table_free(reading->table);
    }
    if (to->graph)
        *to->graph = succeeded ? reading->graph : NULL;
    if (to->vectors)
        *to->vectors = succeeded ? reading->vectors : NULL;
    if (to->index)
        *to->index = succeeded ? reading->index : NULL;
    if (to->table)
        *to->table = succeeded ? reading->table : NULL;
}

kinhop_status kh_read_share(kinhop_context *context, const kh_share *share, const char *path,
                            const kinhop_read_options *options,
                            const kinhop_destinations *destinations) {
    kinhop_read_options chosen = default_options;
    kinhop_destinations to = {.size = sizeof to};
    kh_reading reading = {.context = context, .options = &chosen, .share = share};
    kh_pool scratch = {0};
    kinhop_status status = kh_import_options(context, &to, destinations);
    if (status == KINHOP_OK)
        status = kh_import_options(context, &chosen, options);
    if (status == KINHOP_OK)
        status = read_for(&reading, &scratch, path, &to);
    kh_pool_release(&reading.naming.tables);
    kh_pool_release(&reading.part_memory);
    kh_pool_release(&scratch);
    deliver(&reading, &to, status == KINHOP_OK);
    return status;
}

kinhop_status kinhop_read_any(kinhop_context *context, const char *path,
                              const kinhop_read_options *options,
                              const kinhop_destinations *destinations) {
    kh_enter(context);
    return kh_leave(context, kh_read_share(context, NULL, path, options, destinations));
}

kinhop_status kh_read_graph_share(kinhop_context *context, kh_pool *memory, const char *path,
                                  const kinhop_read_options *options, kh_graph_share *share) {
    kinhop_read_options chosen = default_options;
    kh_reading reading = {context, &chosen, .share = &share->among, .graph_share = share};
    kinhop_destinations to = {sizeof to, .graph = &share->graph};
    KH_TRY(kh_import_options(context, &chosen, options));
    kinhop_status status = read_for(&reading, memory, path, &to);
    kh_pool_release(&reading.naming.tables);
    kh_pool_release(&reading.part_memory);
    deliver(&reading, &to, status == KINHOP_OK);
    return status;
}

kinhop_status kinhop_read(kinhop_context *context, const char *path,
                          const kinhop_read_options *options, kinhop_graph **graph,
                          kinhop_vectors **vectors) {
    kinhop_destinations to = {sizeof to, .graph = graph, .vectors = vectors};
    return kinhop_read_any(context, path, options, &to);
}

kinhop_status kinhop_index_read(kinhop_context *context, const char *path,
                                const kinhop_read_options *options, kinhop_index **index) {
    kinhop_destinations to = {sizeof to, .index = index};
    return kinhop_read_any(context, path, options, &to);
}

kinhop_status kinhop_table_read(kinhop_context *context, const char *path,
                                const kinhop_read_options *options, kinhop_table **table) {
    kinhop_destinations to = {sizeof to, .table = table};
    return kinhop_read_any(context, path, options, &to);
}

kinhop_status kinhop_graph_read(kinhop_context *context, const char *path,
                                const kinhop_read_options *options, kinhop_graph **graph) {
    return kinhop_read(context, path, options, graph, NULL);
}

kinhop_status kinhop_vectors_read(kinhop_context *context, const char *path,
                                  const kinhop_read_options *options, kinhop_vectors **vectors) {
    return kinhop_read(context, path, options, NULL, vectors);
}
