/* What several commands do with their input and output files. */
#include "cli.h"

#include <string.h>

bool is_standard_input(const char *path) {
    return path && strcmp(path, "-") == 0;
}

const char *output_name(const char *path) {
    return strcmp(path, "-") == 0 ? "standard output" : path;
}

kinhop_status check_output(kinhop_context *context, const settings *given, kinhop_content kind,
                           const char *path) {
    defer_signals(path);
    kinhop_status status = kinhop_write_check(context, kind, path, &given->write);
    resume_signals();
    return status;
}

kinhop_status read_any(kinhop_context *context, const settings *given, input_kind kind,
                       content *held) {
    kinhop_read_options options = given->read;
    options.keep_type = true;
    kinhop_destinations to = {
        sizeof to, .graph = kind == AS_DETECTED || kind == AS_GRAPH ? &held->graph : NULL,
        .vectors = kind == AS_DETECTED || kind == AS_VECTORS ? &held->vectors : NULL,
        .index = kind == AS_DETECTED || kind == AS_INDEX ? &held->index : NULL};
    return kinhop_read_any(context, given->operands[0], &options, &to);
}

void free_content(content *held) {
    kinhop_graph_free(held->graph);
    kinhop_vectors_free(held->vectors);
    kinhop_index_free(held->index);
}
