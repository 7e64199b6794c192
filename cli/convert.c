/* kinhop convert: reads a graph or vectors and writes them in another format. */
#include "cli.h"

#include <string.h>

static int write_content(kinhop_context *context, const settings *given, const kinhop_graph *graph,
                         const kinhop_vectors *vectors) {
    const char *path = given->operands[1];
    defer_signals(path);
    kinhop_status status = graph ? kinhop_graph_write(context, graph, path, &given->write)
                                 : kinhop_vectors_write(context, vectors, path, &given->write);
    resume_signals();
    if (status == KINHOP_OK)
        summarize("Wrote %s to %s",
                  graph ? describe_graph(graph).text : describe_vectors(vectors).text,
                  strcmp(path, "-") == 0 ? "standard output" : path);
    if (status == KINHOP_BAD_ARGUMENT && graph)
        return complain(EXIT_USAGE, "%s If the input holds vectors, give --as vectors.",
                        kinhop_error(context));
    return conclude_writing(context, status, path);
}

/* A format that nothing else is written in says what the input is. */
static kinhop_status choose_kind(kinhop_context *context, const settings *given, input_kind *kind) {
    const char *path = given->operands[1];
    if (*kind != AS_GRAPH) {
        kinhop_status status = check_output(context, given, KINHOP_CONTENT_VECTORS, path);
        if (status == KINHOP_OK &&
            check_output(context, given, KINHOP_CONTENT_COLUMNS, path) == KINHOP_BAD_ARGUMENT)
            *kind = AS_VECTORS;
        if (status != KINHOP_BAD_ARGUMENT || *kind == AS_VECTORS)
            return status;
    }
    return check_output(context, given, KINHOP_CONTENT_GRAPH, path);
}

static int run(kinhop_context *context, const settings *given) {
    input_kind kind = given->kind;
    kinhop_status status = choose_kind(context, given, &kind);
    kinhop_graph *graph = NULL;
    kinhop_vectors *vectors = NULL;
    if (status == KINHOP_OK)
        status = read_any(context, given, kind, &graph, &vectors);
    int exit_status = status == KINHOP_OK ? write_content(context, given, graph, vectors)
                                          : conclude(context, status);
    if (FREES_AT_EXIT) {
        kinhop_graph_free(graph);
        kinhop_vectors_free(vectors);
    }
    return exit_status;
}

static const option_group convert_options = {
    "Writing",
    (const option[]){
        {"to", "khg|mtx|edgelist|tsv|csv|npy|word2vec|fvecs|bvecs|ivecs|fbin|u8bin|i8bin|ibin",
         "the format of OUT, whatever its ending", read_word, FIELD(write.format)},
        {"no-weights", NULL, "leave the weights out", read_false, FIELD(read.weights)},
        {0}}};

const command convert_command = {
    .name = "convert",
    .operands = {"IN", "OUT"},
    .summary = "Write a graph or vectors in another format",
    .details = "For a graph OUT ends in .khg (which opens without parsing), .mtx, .txt, .tsv or\n"
               ".csv; for vectors in .npy, .tsv, .csv, .vec, .fvecs, .fbin or the like. Then may\n"
               "come .gz; - is standard output. A warning says what a format leaves out.",
    .example = "kinhop convert links.txt.gz links.khg",
    .groups = {&convert_options, &any_format_options, &table_options, &graph_options,
               &vector_options, &common_options},
    .prefers_cpu = true,
    .run = run};
