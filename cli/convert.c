/* kinhop convert: reads a graph and writes it in another format. */
#include "cli.h"

#include <string.h>

static int write_graph(kinhop_context *context, const settings *given, const kinhop_graph *graph) {
    const char *path = given->operands[1];
    defer_signals(path);
    kinhop_status status = kinhop_graph_write(context, graph, path, &given->write);
    resume_signals();
    if (status == KINHOP_OK)
        summarize("Wrote %s to %s", describe_graph(graph).text,
                  strcmp(path, "-") == 0 ? "standard output" : path);
    return conclude_writing(context, status, path);
}

static int run(kinhop_context *context, const settings *given) {
    defer_signals(given->operands[1]);
    kinhop_status status =
        kinhop_write_check(context, KINHOP_CONTENT_GRAPH, given->operands[1], &given->write);
    resume_signals();
    kinhop_graph *graph = NULL;
    if (status == KINHOP_OK)
        status = kinhop_graph_read(context, given->operands[0], &given->read, &graph);
    int exit_status =
        status == KINHOP_OK ? write_graph(context, given, graph) : conclude(context, status);
    if (FREES_AT_EXIT)
        kinhop_graph_free(graph);
    return exit_status;
}

static const option_group convert_options = {
    "Writing",
    (const option[]){{"to", "khg|mtx|edgelist|tsv|csv", "the format of OUT, whatever its ending",
                      read_word, FIELD(write.format)},
                     {"no-weights", NULL, "leave the weights out", read_false, FIELD(read.weights)},
                     {0}}};

const command convert_command = {
    .name = "convert",
    .operands = {"IN", "OUT"},
    .summary = "Write a graph in another format",
    .details = "OUT ends in .khg (which opens without parsing), .mtx, .txt, .tsv or .csv, and\n"
               "then perhaps .gz; - is standard output. A warning says what a format leaves out.",
    .example = "kinhop convert links.txt.gz links.khg",
    .groups = {&convert_options, &graph_input_options, &common_options},
    .prefers_cpu = true,
    .run = run};
