/* The public calls that write: each picks a format, opens the output and runs that writer. */
#include "io/khg.h"
#include "io/writers.h"

#include <string.h>
#include <strings.h>

typedef struct file_format {
    const char *name;
    const char *ending;
    kh_graph_writer *write_graph;
    kh_columns_writer *write_columns;
} file_format;

/* The first is the default. */
static const file_format formats[] = {
    {"tsv", ".tsv", kh_write_graph_tsv, kh_write_columns_tsv},
    {"csv", ".csv", kh_write_graph_csv, kh_write_columns_csv},
    {"edgelist", ".txt", kh_write_graph_edgelist, kh_write_columns_tsv},
    {"edgelist", ".edgelist", kh_write_graph_edgelist, kh_write_columns_tsv},
    {"mtx", ".mtx", kh_write_graph_mtx, NULL},
    {"khg", ".khg", kh_write_khg, NULL},
    {"npy", ".npy", NULL, kh_write_columns_npy},
};

/* These promise a format that kinhop does not write, so the default would mislead. */
static const char *const foreign_endings[] = {".arrow", ".bz2",   ".dimacs", ".dot",     ".feather",
                                              ".gexf",  ".gml",   ".gr",     ".graph",   ".graphml",
                                              ".json",  ".metis", ".npz",    ".parquet", ".xls",
                                              ".xlsx",  ".xz",    ".zip",    ".zst"};

static bool ends_with(const char *path, size_t length, const char *ending) {
    size_t ending_length = strlen(ending);
    return length >= ending_length &&
           strncasecmp(path + length - ending_length, ending, ending_length) == 0;
}

static bool is_gzip(const char *path) {
    return ends_with(path, strlen(path), ".gz");
}

static const file_format *format_by_name(const char *name) {
    for (size_t i = 0; i < KH_COUNT_OF(formats); i++)
        if (strcasecmp(name, formats[i].name) == 0)
            return &formats[i];
    return NULL;
}

static const file_format *format_by_ending(const char *path) {
    size_t length = strlen(path) - (is_gzip(path) ? strlen(".gz") : 0);
    for (size_t i = 0; i < KH_COUNT_OF(formats); i++)
        if (ends_with(path, length, formats[i].ending))
            return &formats[i];
    for (size_t i = 0; i < KH_COUNT_OF(foreign_endings); i++)
        if (ends_with(path, length, foreign_endings[i]))
            return NULL;
    return &formats[0];
}

static kinhop_status choose_format(kinhop_context *context, kinhop_content content,
                                   const char *path, const kinhop_write_options *given,
                                   const file_format **format) {
    kinhop_write_options options;
    kinhop_write_options_init(&options, sizeof options);
    KH_TRY(kh_import_options(context, &options, given));
    if (!path || !*path)
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT, "The path to write to is empty.");

    bool graph = content == KINHOP_CONTENT_GRAPH;
    *format = options.format ? format_by_name(options.format) : format_by_ending(path);
    if (*format && (graph ? (*format)->write_graph != NULL : (*format)->write_columns != NULL))
        return KINHOP_OK;
    if (options.format)
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT, "%s, not as \"%s\".",
                       graph ? "A graph is written as khg, mtx, edgelist, tsv or csv"
                             : "Results are written as tsv, csv or npy",
                       options.format);
    return KH_FAIL(context, KINHOP_BAD_ARGUMENT, "%s: %s.", path,
                   graph ? "a graph is written as .khg, .mtx, .txt, .tsv or .csv"
                         : "results are written as .tsv, .csv or .npy");
}

/* What is to be written: a graph, or columns. */
typedef struct request {
    kinhop_content content;
    const kinhop_graph *graph;
    const kinhop_column *columns;
    size_t column_count;
} request;

static kinhop_status write_file(kinhop_context *context, const request *what, const char *path,
                                const kinhop_write_options *options) {
    const file_format *format;
    KH_TRY(choose_format(context, what->content, path, options, &format));
    if (!what->graph && (!what->columns || what->column_count == 0))
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT, "Nothing was given to write.");

    kh_begin_phase(context, "write", KINHOP_HOST);
    kh_pool scratch = {0};
    kh_output output;
    kinhop_status status = kh_output_open(context, &scratch, path, is_gzip(path), &output);
    if (status == KINHOP_OK)
        status = what->graph ? format->write_graph(&output, what->graph)
                             : format->write_columns(&output, what->columns, what->column_count);
    if (status == KINHOP_OK)
        status = kh_progress(context, 1, 1); /* the last chance to keep the old file */
    status = kh_output_close(&output, status);
    kh_pool_release(&scratch);
    return status;
}

void kinhop_write_options_init(kinhop_write_options *options, size_t size) {
    kinhop_write_options defaults = {.size = size};
    kh_export_struct(options, size, &defaults, sizeof defaults);
}

kinhop_status kinhop_graph_write(kinhop_context *context, const kinhop_graph *graph,
                                 const char *path, const kinhop_write_options *options) {
    kh_enter(context);
    request what = {.content = KINHOP_CONTENT_GRAPH, .graph = graph};
    return kh_leave(context, write_file(context, &what, path, options));
}

kinhop_status kinhop_write_columns(kinhop_context *context, const kinhop_column *columns,
                                   size_t column_count, const char *path,
                                   const kinhop_write_options *options) {
    kh_enter(context);
    request what = {
        .content = KINHOP_CONTENT_COLUMNS, .columns = columns, .column_count = column_count};
    return kh_leave(context, write_file(context, &what, path, options));
}

kinhop_status kinhop_write_check(kinhop_context *context, kinhop_content content, const char *path,
                                 const kinhop_write_options *options) {
    kh_enter(context);
    kh_pool scratch = {0};
    const file_format *format;
    kinhop_status status = choose_format(context, content, path, options, &format);
    if (status == KINHOP_OK)
        status = kh_output_check(context, &scratch, path);
    kh_pool_release(&scratch);
    return kh_leave(context, status);
}
