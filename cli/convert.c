/* kinhop convert: reads a graph, vectors or an index, and writes that in another format. */
#include "cli.h"

static kinhop_status write_any(kinhop_context *context, const content *held, const char *path,
                               const kinhop_write_options *options) {
    if (held->graph)
        return kinhop_graph_write(context, held->graph, path, options);
    return held->vectors ? kinhop_vectors_write(context, held->vectors, path, options)
                         : kinhop_index_write(context, held->index, path, options);
}

static amount describe(const content *held) {
    if (held->graph)
        return describe_graph(held->graph);
    return held->vectors ? describe_vectors(held->vectors) : describe_index(held->index);
}

static int write_content(kinhop_context *context, const settings *given, const content *held) {
    const char *path = given->operands[1];
    defer_signals(path);
    kinhop_status status = write_any(context, held, path, &given->write);
    resume_signals();
    if (status == KINHOP_OK)
        summarize("Wrote %s%s to %s", held->index ? "an index of " : "", describe(held).text,
                  output_name(path));
    if (status == KINHOP_BAD_ARGUMENT && held->graph)
        return complain(EXIT_USAGE, "%s If the input holds vectors, give --as vectors.",
                        kinhop_error(context));
    return conclude_writing(context, status, path);
}

/* A format that nothing else is written in says what the input is. */
static kinhop_status choose_kind(kinhop_context *context, const settings *given, input_kind *kind) {
    const char *path = given->operands[1];
    bool holds_results =
        check_output(context, given, KINHOP_CONTENT_COLUMNS, path) != KINHOP_BAD_ARGUMENT;
    if (*kind == AS_DETECTED || *kind == AS_INDEX) {
        kinhop_status status = check_output(context, given, KINHOP_CONTENT_INDEX, path);
        if (status != KINHOP_BAD_ARGUMENT && !holds_results)
            *kind = AS_INDEX;
        if (*kind == AS_INDEX)
            return status;
    }
    if (*kind != AS_GRAPH) {
        kinhop_status status = check_output(context, given, KINHOP_CONTENT_VECTORS, path);
        if (status == KINHOP_OK && !holds_results)
            *kind = AS_VECTORS;
        if (status != KINHOP_BAD_ARGUMENT || *kind == AS_VECTORS)
            return status;
    }
    return check_output(context, given, KINHOP_CONTENT_GRAPH, path);
}

static int run(kinhop_context *context, const settings *given) {
    input_kind kind = given->kind;
    content held = {0};
    kinhop_status status = choose_kind(context, given, &kind);
    if (status == KINHOP_OK)
        status = read_any(context, given, kind, &held);
    int exit_status =
        status == KINHOP_OK ? write_content(context, given, &held) : conclude(context, status);
    if (FREES_AT_EXIT)
        free_content(&held);
    return exit_status;
}

static const option_group convert_options = {
    "Writing",
    (const option[]){{"to",
                      "khg|mtx|tve|edgelist|tsv|csv|npy|word2vec|fvecs|bvecs|ivecs|fbin|u8bin|"
                      "i8bin|ibin|khi|hnswlib",
                      "the format of OUT, whatever its ending", read_word, FIELD(write.format)},
                     {"no-weights", NULL, "leave the weights out", read_false, FIELD(read.weights)},
                     {0}}};

const command convert_command = {
    .name = "convert",
    .operands = {"IN", "OUT"},
    .summary = "Write a graph, vectors or an index in another format",
    .details = "For a graph OUT ends in .khg (which opens without parsing), .mtx, .tve, .txt,\n"
               ".tsv or .csv; for vectors in .npy, .tsv, .csv, .vec, .fvecs, .fbin or the like;\n"
               "for an index in .hnsw, which hnswlib loads. Then may come .gz; - is standard\n"
               "output. A warning says what a format leaves out.",
    .example = "kinhop convert links.txt.gz links.khg",
    .groups = {&convert_options, &any_format_options, &table_options, &graph_options,
               &label_options, &vector_options, &common_options},
    .prefers_cpu = true,
    .run = run};
