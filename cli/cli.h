/* What the parts of the command share. Each command is one table entry, from which its parsing,
 * its help, its part of the manual and its shell completions all come. */
#ifndef KINHOP_CLI_H
#define KINHOP_CLI_H

#include "console.h"
#include "options.h"
#include "phrases.h"

#include <stdio.h>

enum {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    MAX_GROUPS = 7
};

/* Tearing down CUDA and a large graph can take longer than the job, so the system is left to do it,
 * unless a leak checker is watching. */
#ifdef __SANITIZE_ADDRESS__
#define FREES_AT_EXIT true
#else
#define FREES_AT_EXIT false
#endif

static inline uint64_t least(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

/* ---- files.c ---- */

bool is_standard_input(const char *path);

/* Returns false after explaining, if several of the paths are standard input. Any may be NULL. */
bool pipes_at_most_one(const char *const *inputs, size_t count);
#define PIPES_AT_MOST_ONE(...)                                                                     \
    pipes_at_most_one((const char *[]){__VA_ARGS__},                                               \
                      sizeof(const char *[]){__VA_ARGS__} / sizeof(const char *))

/* What the middle of a sentence calls it. */
const char *output_name(const char *path);

/* kinhop_write_check, which a signal does not break off halfway. */
kinhop_status check_output(kinhop_context *context, const settings *given, kinhop_content kind,
                           const char *path);

/* Whether it is there, and is a pipe, a device or a folder. */
bool is_special_file(const char *path);

/* Checks that the output can take that kind of content, and then reads the first operand. */
kinhop_status read_graph(kinhop_context *context, const settings *given, kinhop_content output,
                         bool weighted, kinhop_graph **graph);

/* Returns an exit status. `*written` is false if the reader left early. */
int write_table(kinhop_context *context, const settings *given, const kinhop_column *columns,
                size_t count, bool *written);

/* Waits until no other run is about to replace the file, and holds them off until this one ends. */
void claim_file(const char *path);

/* What a file of any kind holds: one of these. */
typedef struct content {
    kinhop_graph *graph;
    kinhop_vectors *vectors;
    kinhop_index *index;
    kinhop_table *table;
} content;

/* Reads the first operand, with its values as they are stored. */
kinhop_status read_any(kinhop_context *context, const settings *given, input_kind kind,
                       content *held);
void free_content(content *held);

/* ---- columns.c ---- */

/* A block for free(), with huge pages if it is large; NULL if there is no memory. */
void *allocate_array(size_t count, size_t size);

/* A vector of uint32, float32 or a 64-bit type, for free(). If this fails, no_room_for_results
 * says so. */
bool make_column(kinhop_type type, uint64_t length, kinhop_array *column);

int no_room_for_results(void); /* returns the exit status */

/* Fills a uint32 vector with `first` and the numbers after it. */
void count_up(const kinhop_array *vertices, uint32_t first);

/* ---- Commands: listed in program.c ---- */

typedef struct command {
    const char *name;
    const char *operands[MAX_OPERANDS];
    const char *summary;
    const char *details;
    const char *example;
    const option_group *groups[MAX_GROUPS + 1]; /* up to NULL */
    bool last_is_optional;                      /* otherwise all operands are required */
    bool lists_operands; /* it takes any number of its one operand, or none, in `list` */
    bool prefers_cpu;    /* --device auto means the CPU */
    bool is_one_pass;    /* over its graph, as in kinhop_read_options */
    int (*run)(kinhop_context *context, const settings *given); /* returns the exit status */
} command;

extern const command pagerank_command, bfs_command, sssp_command, apsp_command, scc_command,
    wcc_command, mst_command, match_command, knn_command, index_command, search_command,
    add_command, remove_command, dedup_command, texture_command, info_command, convert_command,
    devices_command, completions_command, manual_command;
extern const command *const commands[]; /* up to NULL */

/* ---- program.c ---- */

/* What kinhop and kinhop-mpi differ in. Each has its own, beside its main(). */
typedef struct program {
    const char *name;
    const char *launcher; /* what comes before the name in an example */
    const char *purpose;
    bool (*offers)(const command *chosen); /* NULL if it has them all */
    kinhop_status (*create_context)(const kinhop_context_options *options, kinhop_context **made);
    int (*run)(const command *chosen, kinhop_context *context, const settings *given);
} program;
extern const program this_program;

int run_program(int argc, char **argv); /* returns the exit status */
bool is_offered(const command *chosen);

/* ---- arguments.c, help.c ---- */

/* These return NULL or false after explaining what is wrong. */
const command *find_command(const char *name);
bool parse_arguments(const command *chosen, char **arguments, settings *given);

bool is_required(const command *chosen, size_t operand);

#define PURPOSE "graph algorithms and vector search on an NVIDIA GPU or the CPU"

void print_overview(FILE *stream);
void print_operands(const command *chosen); /* each after a space */
void print_help(const command *chosen);

/* A command's example, as this program runs it. */
typedef struct example {
    char text[256];
} example;
example example_of(const command *chosen);

/* ---- The rows of devices.c ---- */

#define DEVICE_TITLES "device\tusable\tdescription"
void print_cpu(FILE *stream, const kinhop_context *context);
void print_gpu(FILE *stream, kinhop_context *context, int gpu);
void print_no_gpu(FILE *stream, const kinhop_context *context); /* the last call said why */

/* ---- pagerank.c ---- */

/* Returns an exit status, after explaining any options that do not go together. */
int check_pagerank_usage(const settings *given);

void summarize_ranking(amount graph, uint32_t iterations, const char *where);

/* ---- Shortest paths: paths.c ---- */

option_reader read_cutoff;

/* The type that holds its distances exactly. */
kinhop_type distance_type(const kinhop_graph *graph, bool weighted);

#define WHOLE_CYCLE_TITLE "The whole cycle: "
bool cycle_was_shortened(const kinhop_context *context, kinhop_status status,
                         uint32_t cycle_length);

/* Like conclude, and prints a negative cycle in full if the sentence had to shorten it. */
int conclude_search(const kinhop_context *context, kinhop_status status, const kinhop_graph *graph,
                    const kinhop_array *cycle, uint32_t cycle_length);

/* The columns that bfs and sssp write, and their titles. */
typedef struct path_table {
    kinhop_array vertices, distances, parents;
} path_table;
extern const char *const path_titles[3];

bool make_path_table(uint64_t rows, kinhop_type type, bool with_parents, path_table *made);
void free_path_table(path_table *made);
bool row_is_reached(const path_table *rows, uint32_t row);

int no_source(const command *chosen);
void caution_of_no_weights(void);

/* `found` counts the vertices that are reached or, with a target, those of the path, if any. */
void summarize_paths(const settings *given, uint64_t found, const char *graph, const char *where);

/* ---- Components, clusters and forests: groups.c, total.c ---- */

/* Vertices in groups. Each vector is for free_groups. */
typedef struct groups {
    kinhop_array members; /* each vertex's label, and once they are numbered its group's number */
    kinhop_array sizes;   /* by number; a row a group */
} groups;

/* Makes room for the sizes of `count` groups and numbers them, largest first. This and write_groups
 * return an exit status. */
int number_groups(kinhop_context *context, groups *found, uint32_t count);
void free_groups(groups *found);

/* Writes each vertex's group or, for --sizes, each group's size. `title` heads the groups' column.
 */
int write_groups(kinhop_context *context, const settings *given, const kinhop_graph *graph,
                 const groups *found, const char *title, bool *written);

/* The sum of a packed vector: exact for int64, and for float64 rounded once. */
amount total_of(const kinhop_array *values);

/* ---- components.c ---- */

/* Returns false after explaining options that do not go together. */
bool has_one_component_output(const settings *given);

/* The vertices of group 0, in the place of the numbers, whose first row is `first_vertex`. */
kinhop_array list_largest(const groups *found, uint32_t first_vertex);

uint32_t largest_size(const groups *found);
void summarize_components(bool strong, uint32_t count, uint32_t largest, amount graph,
                          const char *where);

/* ---- dedup.c ---- */

/* Returns false after explaining options that do not go together. */
bool list_line_inputs(const settings *given, const char *const **inputs, size_t *count);

void summarize_lines(const settings *given, const kinhop_dedup_result *result, const char *device);

/* ---- The inputs of searches and indexes: vectors.c ---- */

const char *name_of(const kinhop_vectors *vectors);
const char *type_name(kinhop_type type);
kinhop_index_summary summary_of(const kinhop_index *index);

/* These return false after explaining. NULL vectors have any dimensions. */
bool has_one_standard_input(const settings *given);
bool has_dimensions(const kinhop_vectors *vectors, uint64_t dimensions, const char *other);

/* Without a path or --truth, these read nothing. The index is the first operand. */
kinhop_status read_vectors(kinhop_context *context, const settings *given, const char *path,
                           kinhop_vectors **vectors);
kinhop_status read_truth(kinhop_context *context, const settings *given, kinhop_vectors **truth);
kinhop_status read_index(kinhop_context *context, const settings *given, kinhop_index **index);

/* Like conclude, for a call that was given arrays: names the file that bad input came from.
 * `other` may be NULL. */
int conclude_on(const kinhop_context *context, kinhop_status status, const kinhop_vectors *input);
int conclude_on_either(kinhop_context *context, kinhop_status status, kinhop_metric metric,
                       const kinhop_vectors *vectors, const kinhop_vectors *other);

#endif
