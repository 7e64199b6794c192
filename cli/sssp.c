/* kinhop bfs and kinhop sssp: the distance to each vertex from the nearest source, or one path. */
#include "cli.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* What one run holds. */
typedef struct job {
    bool weighted;
    kinhop_graph *graph;
    kinhop_array sources, cycle;
    kinhop_path_options options;
    kinhop_path_result result;
    path_table all, path;
} job;

static bool is_reached(const job *work, uint32_t vertex) {
    return row_is_reached(&work->all, vertex);
}

static uint32_t parent_of(const job *work, uint32_t vertex) {
    return ((uint32_t *)work->all.parents.data)[vertex];
}

/* ---- Searching ---- */

static kinhop_status resolve(kinhop_context *context, const job *work, const char *name,
                             uint32_t *vertex) {
    return kinhop_graph_resolve(context, work->graph, name, strlen(name), vertex);
}

static int load(kinhop_context *context, const settings *given, job *work) {
    if (!make_column(KINHOP_UINT32, given->list_length, &work->sources))
        return no_room_for_results();
    uint32_t *sources = work->sources.data;
    kinhop_status status =
        read_graph(context, given, KINHOP_CONTENT_COLUMNS, work->weighted, &work->graph);
    for (size_t i = 0; status == KINHOP_OK && i < given->list_length; i++)
        status = resolve(context, work, given->list[i], &sources[i]);
    if (status == KINHOP_OK && given->target)
        status = resolve(context, work, given->target, &work->options.target);
    return conclude(context, status);
}

static kinhop_status find_distances(kinhop_context *context, job *work) {
    return (work->weighted ? kinhop_sssp : kinhop_bfs)(
        context, work->graph, &work->sources, &work->options, &work->all.distances,
        work->all.parents.data ? &work->all.parents : NULL, &work->result);
}

/* With negative weights, the way to a target within the cutoff may lead past it and back. */
static bool is_path_cut(const job *work) {
    uint32_t vertex = work->options.target;
    if (vertex == KINHOP_NONE || !is_reached(work, vertex))
        return false;
    while (parent_of(work, vertex) != KINHOP_NONE)
        vertex = parent_of(work, vertex);
    return !is_reached(work, vertex);
}

static int search(kinhop_context *context, const settings *given, job *work) {
    uint32_t count = kinhop_graph_vertex_count(work->graph);
    if (!make_path_table(count, distance_type(work->graph, work->weighted),
                         given->target || !given->no_parents, &work->all) ||
        !make_column(KINHOP_UINT32, count, &work->cycle))
        return no_room_for_results();
    work->options.cycle = &work->cycle;
    kinhop_status status = find_distances(context, work);
    if (status == KINHOP_OK && is_path_cut(work)) {
        work->options.cutoff = INFINITY;
        work->options.whole_cutoff = INT64_MAX;
        status = find_distances(context, work);
    }
    if (status == KINHOP_OK && work->weighted &&
        kinhop_graph_weight_type(work->graph) == KINHOP_NO_TYPE)
        caution_of_no_weights();
    return conclude_search(context, status, work->graph, &work->cycle, work->result.cycle_length);
}

/* ---- Writing ---- */

/* A target that is not reached has no parent, and so is a path of one row. */
static bool trace_path(job *work) {
    uint32_t target = work->options.target, rows = 0;
    for (uint32_t vertex = target; vertex != KINHOP_NONE; vertex = parent_of(work, vertex))
        rows++;
    path_table *path = &work->path;
    if (!make_path_table(rows, work->all.distances.type, true, path))
        return false;
    for (uint32_t vertex = target; rows-- > 0; vertex = parent_of(work, vertex)) {
        ((uint32_t *)path->vertices.data)[rows] = vertex;
        memcpy((int64_t *)path->distances.data + rows, (int64_t *)work->all.distances.data + vertex,
               sizeof(int64_t)); /* or a float64 */
        ((uint32_t *)path->parents.data)[rows] = parent_of(work, vertex);
    }
    return true;
}

static int report(kinhop_context *context, const settings *given, job *work) {
    if (!given->target)
        count_up(&work->all.vertices, 0);
    else if (!trace_path(work))
        return no_room_for_results();
    const path_table *shown = given->target ? &work->path : &work->all;
    const kinhop_column columns[] = {{path_titles[0], shown->vertices, work->graph},
                                     {path_titles[1], shown->distances, NULL},
                                     {path_titles[2], shown->parents, work->graph}};
    settings adjusted = *given;
    adjusted.write.distances = true;
    bool written = false;
    int exit_status = write_table(context, &adjusted, columns, given->no_parents ? 2 : 3, &written);
    uint64_t found = !given->target                           ? work->result.reached
                     : is_reached(work, work->options.target) ? shown->vertices.rows
                                                              : 0;
    if (written)
        summarize_paths(given, found, describe_graph(work->graph).text,
                        location_name(work->result.location));
    return exit_status;
}

static int run(kinhop_context *context, const settings *given, const command *chosen) {
    if (given->list_length == 0)
        return no_source(chosen);
    job work = {.weighted = chosen == &sssp_command,
                .options = given->paths,
                .result = {.size = sizeof work.result}};
    int exit_status = load(context, given, &work);
    if (exit_status == EXIT_DONE)
        exit_status = search(context, given, &work);
    if (exit_status == EXIT_DONE)
        exit_status = report(context, given, &work);
    free_path_table(&work.all);
    free_path_table(&work.path);
    free(work.sources.data);
    free(work.cycle.data);
    if (FREES_AT_EXIT)
        kinhop_graph_free(work.graph);
    return exit_status;
}

static int run_bfs(kinhop_context *context, const settings *given) {
    return run(context, given, &bfs_command);
}

static int run_sssp(kinhop_context *context, const settings *given) {
    return run(context, given, &sssp_command);
}

static bool read_target(const option *self, const char *value, settings *given) {
    return given->target ? reject("--%s takes one vertex; without it, all are written.", self->name)
                         : read_text(self, value, given);
}

static const option_group search_options = {
    "Searching",
    (const option[]){
        {"source", "V...", "where paths start: one vertex or several", read_list, .is_list = true},
        {"target", "V", "write only the path to V", read_target, FIELD(target)},
        CUTOFF_OPTION,
        {"no-parents", NULL, "leave out the parents, which is quicker", read_true,
         FIELD(no_parents)},
        TABLE_OUTPUT_OPTION,
        {"method", "auto|delta|blocks|bellman-ford", "all give the same result (default: auto)",
         read_choice, FIELD(paths.method)},
        {0}}};

#define DETAILS                                                                                    \
    "Writes the columns vertex, distance and parent, with inf where no path leads.\n"              \
    "With --target the rows are the path, and the last is always the target. GRAPH is\n"           \
    "a file (plain or gzip), a folder of parts, or - for standard input."

const command bfs_command = {.name = "bfs",
                             .operands = {"GRAPH"},
                             .summary = "Count the hops from some vertices to all",
                             .details = DETAILS,
                             .example = "kinhop bfs follows.csv --source alice --cutoff 2",
                             .groups = {&search_options, &graph_format_option, &table_options,
                                        &graph_options, &common_options},
                             .is_one_pass = true,
                             .run = run_bfs};

const command sssp_command = {.name = "sssp",
                              .operands = {"GRAPH"},
                              .summary = "Find the shortest paths, by weight, from some vertices",
                              .details = DETAILS,
                              .example = "kinhop sssp roads.gr --source 1 --target 500",
                              .groups = {&search_options, &graph_format_option, &table_options,
                                         &graph_options, &common_options},
                              .is_one_pass = true,
                              .run = run_sssp};
