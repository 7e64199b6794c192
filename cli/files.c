/* What several commands do with their input and output files. */
#include "cli.h"

#include <string.h>

bool is_standard_input(const char *path) {
    return path && strcmp(path, "-") == 0;
}

kinhop_status check_output(kinhop_context *context, const settings *given, kinhop_content content,
                           const char *path) {
    defer_signals(path);
    kinhop_status status = kinhop_write_check(context, content, path, &given->write);
    resume_signals();
    return status;
}

kinhop_status read_any(kinhop_context *context, const settings *given, input_kind kind,
                       kinhop_graph **graph, kinhop_vectors **vectors) {
    kinhop_read_options options = given->read;
    options.keep_type = true;
    return kinhop_read(context, given->operands[0], &options, kind == AS_VECTORS ? NULL : graph,
                       kind == AS_GRAPH ? NULL : vectors);
}
