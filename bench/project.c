/* Writes the codes of kinhop_project for a file of vectors to standard output, as raw values. */
#include "harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char USAGE[] =
    "Usage: bench_project VECTORS l2|cosine coordinates|signs|slots PLANES WIDTH";

int main(int argc, char **argv) {
    static const char *const KINDS[] = {"coordinates", "signs", "slots"};
    static const kinhop_type TYPES[] = {KINHOP_FLOAT32, KINHOP_UINT8, KINHOP_INT32};
    long planes = argc == 6 ? strtol(argv[4], NULL, 10) : 0;
    if (planes < 1 || planes > KINHOP_MAX_PLANES)
        give_up("%s", USAGE);
    kinhop_projection_options options;
    kinhop_projection_options_init(&options, sizeof options);
    options.metric =
        is_second(argv[2], "l2", "cosine", USAGE) ? KINHOP_METRIC_COSINE : KINHOP_METRIC_L2;
    options.kind = find_word(argv[3], strlen(argv[3]), KINDS, 3, USAGE);
    options.width = strtod(argv[5], NULL);

    double unused_ms = 0;
    kinhop_context *context = open_context(KINHOP_HOST, (kinhop_allocator){0}, &unused_ms);
    kinhop_vectors *file = NULL;
    check(context, kinhop_vectors_read(context, argv[1], NULL, &file));
    kinhop_array vectors = kinhop_vectors_array(file);
    bool packed = options.kind == KINHOP_PROJECT_SIGNS;
    size_t columns = packed ? (planes + 7) / 8 : planes;
    size_t bytes = vectors.rows * columns * (packed ? 1 : 4);
    kinhop_array codes =
        kinhop_matrix(allocate(bytes), TYPES[options.kind], vectors.rows, columns, KINHOP_HOST);
    check(context, kinhop_project(context, &vectors, &options, &codes));
    if (fwrite(codes.data, 1, bytes, stdout) != bytes || fflush(stdout) != 0)
        give_up("The codes could not be written.");
    free(codes.data);
    kinhop_vectors_free(file);
    kinhop_context_free(context);
    return 0;
}
