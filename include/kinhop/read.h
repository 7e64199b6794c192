/* Reading graphs from files. docs/formats.md describes the formats and how they are recognised. */
#ifndef KINHOP_READ_H
#define KINHOP_READ_H

#include <kinhop/graph.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum kinhop_choice {
    KINHOP_DETECT = 0,
    KINHOP_YES,
    KINHOP_NO
} kinhop_choice;

typedef struct kinhop_read_options {
    size_t size;
    /* "edgelist", "csv", "konect", "mtx", "dimacs", "metis", "npy" or "khg"; default: detect */
    const char *format;
    /* "S,T" or "S,T,W": names from the header, or numbers from 1; default: detect */
    const char *columns;
    const char *vertex_file; /* a file that lists the vertices, a name a line; default: none */
    uint32_t vertex_count;   /* the vertices are 0 to this less 1; default: KINHOP_NONE */
    kinhop_choice directed;
    kinhop_choice header;
    char separator; /* ' ' stands for any run of blanks; default: 0, detect */
    bool weights;   /* default: true; false skips them, for a job that uses none */
    bool verify;    /* default: true; false skips a .khg file's checksums, never its bounds */
} kinhop_read_options;

KINHOP_API void kinhop_read_options_init(kinhop_read_options *options, size_t size);

/* Reads a file, plain or gzip, a folder of parts, or standard input for "-". `options` may be NULL.
 * Malformed input fails with KINHOP_BAD_INPUT and a sentence that names the file, the line and the
 * cause. Parsing is parallel; time and memory are linear in the file. */
KINHOP_API kinhop_status kinhop_graph_read(kinhop_context *context, const char *path,
                                           const kinhop_read_options *options,
                                           kinhop_graph **graph);

/* How a graph's file was understood. The strings lie in the graph. */
typedef struct kinhop_graph_origin {
    size_t size;
    const char *format;           /* as in the options; NULL if the graph came from arrays */
    const char *direction_reason; /* such as "the Type column" */
    /* The rest describes tables, and is zero for other formats. */
    uint32_t columns[3]; /* source, target and weight, from 1; 0 for none */
    char separator;
    bool header;
    const char *column_names[3]; /* NULL without a header */
} kinhop_graph_origin;

KINHOP_API void kinhop_graph_get_origin(const kinhop_graph *graph, kinhop_graph_origin *origin);

/* Reads `vertex weight` lines into `weights`, a float vector with a row a vertex. Vertices that are
 * left out get 0, and repeated ones add up. A name that the graph lacks is an error. */
KINHOP_API kinhop_status kinhop_graph_read_vertex_weights(kinhop_context *context,
                                                          const kinhop_graph *graph,
                                                          const char *path,
                                                          const kinhop_array *weights);

#ifdef __cplusplus
}
#endif
#endif
