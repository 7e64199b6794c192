/* Reading graphs, vectors, indexes and hash tables from files. docs/formats.md describes the
 * formats and how they are recognised. */
#ifndef KINHOP_READ_H
#define KINHOP_READ_H

#include <kinhop/graph.h>
#include <kinhop/hash.h>
#include <kinhop/index.h>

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
    /* "edgelist", "csv", "konect", "mtx", "dimacs", "metis", "tve", "npy" or "khg"; for vectors
     * "npy", "csv", "word2vec", "glove", "fvecs", "bvecs", "ivecs", "fbin", "u8bin", "i8bin" or
     * "ibin"; for an index "khi"; for a hash table "kht"; default: detect */
    const char *format;
    /* "S,T" or "S,T,W": names from the header, or numbers from 1; default: detect */
    const char *columns;
    const char *vertex_file; /* a file that lists the vertices, a name a line; default: none */
    uint32_t vertex_count;   /* the vertices are 0 to this less 1; default: KINHOP_NONE */
    kinhop_choice directed;
    kinhop_choice header;
    char separator; /* ' ' stands for any run of blanks; default: 0, detect */
    bool weights;   /* default: true; false skips them, for a job that uses none */
    bool verify;    /* default: true; false skips a stored file's checksums, never its bounds */

    /* Vectors use `format`, `header`, `separator` and the rest. */

    /* The column that names the rows: a heading, a number from 1, or "none"; default: detect */
    const char *names;
    /* Default: false, and a binary file's float64 and wide integers become float32, as a search
     * needs. True keeps them exact; 16-bit integers become int32. Text is always float32. */
    bool keep_type;

    /* For an index: the most GPU memory that changing or calibrating it may take, as in
     * kinhop_index_options. Default: 0, for what is free. */
    uint64_t gpu_bytes;

    /* For a graph: a file of `vertex label` lines; default: none */
    const char *label_file;
    /* The column of the edges' labels: a heading, a number from 1, "none", or "auto" for the one so
     * headed. Default: NULL, which skips a table's and keeps those of a format that declares them.
     */
    const char *edge_labels;
    /* The graph is for one search, labelling or forest, so KINHOP_DEVICE_AUTO starts the GPU only
     * if that pays for the sort alone. Default: false, which counts on a job like PageRank too. */
    bool one_pass;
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

/* kinhop_graph_find for a name that a user gave. One that the graph lacks fails with
 * KINHOP_BAD_INPUT, and the sentence gives the likely cause, which takes linear time to find. */
KINHOP_API kinhop_status kinhop_graph_resolve(kinhop_context *context, const kinhop_graph *graph,
                                              const char *name, size_t length, uint32_t *vertex);

/* The rows of a file, and their names. Threads may share it. */
typedef struct kinhop_vectors kinhop_vectors;

/* Reads one or more of a graph's vertices, a name a line, as one column of uint32. Their order and
 * repeats are kept. A name that the graph lacks is an error. */
KINHOP_API kinhop_status kinhop_graph_read_vertex_list(kinhop_context *context,
                                                       const kinhop_graph *graph, const char *path,
                                                       kinhop_vectors **list);

/* ---- Vectors ---- */

/* Reads as kinhop_graph_read does. A plain binary file of a type that a search takes is mapped, not
 * copied, and its values are not looked at: NaN and infinity are errors here only in text. More
 * than KINHOP_MAX_DIMENSIONS fails with KINHOP_TOO_LARGE. */
KINHOP_API kinhop_status kinhop_vectors_read(kinhop_context *context, const char *path,
                                             const kinhop_read_options *options,
                                             kinhop_vectors **vectors);

/* NULL is allowed. */
KINHOP_API void kinhop_vectors_free(kinhop_vectors *vectors);

/* The values: on the host, read-only, at least one row, and valid as long as the handle. */
KINHOP_API kinhop_array kinhop_vectors_array(const kinhop_vectors *vectors);

/* A row's name, which lies in the handle, or NULL if the file gives it none. */
KINHOP_API const char *kinhop_vectors_name(const kinhop_vectors *vectors, uint32_t row);

/* How a file of vectors was understood. The strings lie in the handle. */
typedef struct kinhop_vectors_origin {
    size_t size;
    const char *name;   /* what messages call the input */
    const char *format; /* as in the options */
    const char *reason; /* why kinhop_read took it for vectors; NULL if it had no choice */
    /* The rest describes text, and is zero for other formats. */
    uint32_t name_column; /* from 1; 0 for none */
    char separator;
    bool header;
} kinhop_vectors_origin;

KINHOP_API void kinhop_vectors_get_origin(const kinhop_vectors *vectors,
                                          kinhop_vectors_origin *origin);

/* ---- Indexes ---- */

/* Opens a .khi file, on the host. A plain file is mapped, not copied, and must not be written over
 * in place while the index lives. Of the options, which may be NULL, it uses `verify` and
 * `gpu_bytes`. */
KINHOP_API kinhop_status kinhop_index_read(kinhop_context *context, const char *path,
                                           const kinhop_read_options *options,
                                           kinhop_index **index);

/* Copies the vectors' names to the index, for the labels that have none yet. Call it after each
 * build or add of those vectors with NULL labels. Time is linear in all of the index's names. */
KINHOP_API kinhop_status kinhop_index_take_names(kinhop_context *context, kinhop_index *index,
                                                 const kinhop_vectors *vectors);

/* A label's name, which lies in the index until that next changes, or NULL if it has none. */
KINHOP_API const char *kinhop_index_name(const kinhop_index *index, uint64_t label);

/* Reads one or more labels, from .npy or from text with one a line, as one column of uint64.
 * If `index` is not NULL and has names, the list holds names, even as numbers in .npy, and gives
 * the labels of all rows so called. A name that no row has is an error if `strictly` is true, and
 * else gets a warning. */
KINHOP_API kinhop_status kinhop_labels_read(kinhop_context *context, const char *path,
                                            const kinhop_index *index, bool strictly,
                                            kinhop_vectors **labels);

/* ---- Hash tables ---- */

/* Reads a .kht file, and inserts its entries into a table on the device that the context picks. Of
 * the options, which may be NULL, it uses `verify`. */
KINHOP_API kinhop_status kinhop_table_read(kinhop_context *context, const char *path,
                                           const kinhop_read_options *options,
                                           kinhop_table **table);

/* ---- Inputs of any kind ---- */

/* Where to put each kind of content. NULL rules that kind out. */
typedef struct kinhop_destinations {
    size_t size;
    kinhop_graph **graph;
    kinhop_vectors **vectors;
    kinhop_index **index;
    kinhop_table **table;
} kinhop_destinations;

/* Reads an input into the destination of its kind, and sets the others to NULL. What is not an
 * index or a hash table is a graph, unless there is clear evidence of vectors. */
KINHOP_API kinhop_status kinhop_read_any(kinhop_context *context, const char *path,
                                         const kinhop_read_options *options,
                                         const kinhop_destinations *destinations);

/* The same for a graph or vectors. */
KINHOP_API kinhop_status kinhop_read(kinhop_context *context, const char *path,
                                     const kinhop_read_options *options, kinhop_graph **graph,
                                     kinhop_vectors **vectors);

/* ---- Neighbours ---- */

/* What a search was asked and what it found, in packed host memory with a row a query. */
typedef struct kinhop_neighbours {
    size_t size;
    const kinhop_vectors *vectors;
    const kinhop_vectors *queries; /* NULL if each row was a query */
    kinhop_metric metric;
    uint32_t count; /* for each query */
    const uint32_t *rows;
    const double *distances;
    /* For kinhop_index_search, these take the place of `vectors`, `metric` and `rows`. */
    const kinhop_index *index;
    const uint64_t *labels;
} kinhop_neighbours;

/* The share of the neighbours that `truth` lists among a query's first `count`, or that tie with
 * the last of those. `truth` holds integers, read with `keep_type`. Without queries, a row that it
 * lists as its own neighbour is passed over. With NULL `rows` and `labels` this only checks that
 * `truth` fits. */
KINHOP_API kinhop_status kinhop_neighbours_recall(kinhop_context *context,
                                                  const kinhop_neighbours *found,
                                                  const kinhop_vectors *truth, double *recall);

#ifdef __cplusplus
}
#endif
#endif
