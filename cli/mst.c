/* kinhop mst: a minimum or maximum spanning forest, or the clusters that cutting it leaves. */
#include "cli.h"

#include <stdlib.h>

/* What one run holds. */
typedef struct job {
    kinhop_graph *graph;
    kinhop_array sources, targets, weights;
    kinhop_mst_result result;
    groups clusters;
    bool written;
} job;

static int load(kinhop_context *context, const settings *given, job *work) {
    kinhop_status status =
        read_graph(context, given, KINHOP_CONTENT_COLUMNS, !given->forest.unweighted, &work->graph);
    if (status != KINHOP_OK)
        return conclude(context, status);
    uint32_t vertices = kinhop_graph_vertex_count(work->graph);
    if (given->clusters > vertices)
        return complain(EXIT_FAILED, "The graph has only %s, so it cannot be cut into %s.",
                        count_of(vertices, "vertex", "vertices").text,
                        count_of(given->clusters, "cluster", "clusters").text);
    return EXIT_DONE;
}

static int span(kinhop_context *context, const settings *given, job *work) {
    uint32_t vertices = kinhop_graph_vertex_count(work->graph);
    uint32_t room = vertices > 0 ? vertices - 1 : 0;
    if (!make_column(KINHOP_UINT32, room, &work->sources) ||
        !make_column(KINHOP_UINT32, room, &work->targets) ||
        !make_column(distance_type(work->graph, !given->forest.unweighted), room, &work->weights))
        return no_room_for_results();
    kinhop_status status = kinhop_mst(context, work->graph, &given->forest, &work->sources,
                                      &work->targets, &work->weights, &work->result);
    work->sources.rows = work->targets.rows = work->weights.rows = work->result.edges;
    return conclude(context, status);
}

static void doubt_weights(const settings *given, const job *work, const char *fate) {
    if (!given->forest.unweighted && kinhop_graph_weight_type(work->graph) == KINHOP_NO_TYPE)
        caution("The graph has no weights, so only the order of the vertices decides which edges "
                "are %s. In a table, --columns S,T,W picks them.",
                fate);
}

static int write_forest(kinhop_context *context, const settings *given, job *work) {
    if (work->result.edges < kinhop_graph_edge_count(work->graph))
        doubt_weights(given, work, "kept");
    const kinhop_column columns[] = {{"source", work->sources, work->graph},
                                     {"target", work->targets, work->graph},
                                     {"weight", work->weights, NULL}};
    return write_table(context, given, columns, 3, &work->written);
}

static void doubt_clusters(const settings *given, const job *work) {
    uint32_t trees = work->result.trees;
    if (trees > given->clusters)
        caution("The graph already has %s, more than the %s asked for, so each is a cluster. In a "
                "graph of neighbours, a larger -k joins them.",
                count_of(trees, "component", "components").text,
                count_of(given->clusters, "cluster", "clusters").text);
    if (trees < given->clusters)
        doubt_weights(given, work, "cut");
}

static int write_clusters(kinhop_context *context, const settings *given, job *work) {
    groups *clusters = &work->clusters;
    if (!make_column(KINHOP_UINT32, kinhop_graph_vertex_count(work->graph), &clusters->members))
        return no_room_for_results();
    doubt_clusters(given, work);
    uint32_t count = 0;
    int exit_status =
        conclude(context, kinhop_single_linkage(context, &work->sources, &work->targets,
                                                given->clusters, &clusters->members, &count));
    if (exit_status == EXIT_DONE)
        exit_status = number_groups(context, clusters, count);
    if (exit_status == EXIT_DONE)
        exit_status =
            write_groups(context, given, work->graph, clusters, "cluster", &work->written);
    return exit_status;
}

static void summarize_forest(const settings *given, const job *work) {
    amount cut = {""};
    if (given->clusters)
        snprintf(cut.text, sizeof cut.text, ", for %.40s",
                 count_of(work->clusters.sizes.rows, "cluster", "clusters").text);
    summarize("Spanned %s with %s of total weight %s%s, on the %s,",
              describe_graph(work->graph).text, count_of(work->result.trees, "tree", "trees").text,
              total_of(&work->weights).text, cut.text, location_name(work->result.location));
}

static int run(kinhop_context *context, const settings *given) {
    if (given->sizes && !given->clusters)
        return complain(EXIT_USAGE, "--sizes needs --clusters; kinhop wcc --sizes gives those of "
                                    "the trees.");
    job work = {.result = {.size = sizeof work.result}};
    int exit_status = load(context, given, &work);
    if (exit_status == EXIT_DONE)
        exit_status = span(context, given, &work);
    if (exit_status == EXIT_DONE)
        exit_status = (given->clusters ? write_clusters : write_forest)(context, given, &work);
    if (work.written && !given->quiet)
        summarize_forest(given, &work);
    free(work.sources.data);
    free(work.targets.data);
    free(work.weights.data);
    free_groups(&work.clusters);
    if (FREES_AT_EXIT)
        kinhop_graph_free(work.graph);
    return exit_status;
}

static const option_group forest_options = {
    "Spanning",
    (const option[]){
        {"maximum", NULL, "the heaviest forest, as for similarities", read_true,
         FIELD(forest.maximum)},
        {"unweighted", NULL, "every edge weighs 1", read_true, FIELD(forest.unweighted)},
        {"clusters", "K", "cut the last edges to leave K trees; write vertex and cluster",
         read_count, FIELD(clusters), .low = 1, .high = KINHOP_NONE - 1},
        {"sizes", NULL, "with --clusters, write each cluster's size", read_true, FIELD(sizes)},
        TABLE_OUTPUT_OPTION,
        {0}}};

const command mst_command = {
    .name = "mst",
    .operands = {"GRAPH"},
    .summary = "Find a minimum spanning forest, or single-linkage clusters",
    .details = "Writes the columns source, target and weight, lightest first. Direction is\n"
               "ignored, so read the forest back with --undirected. GRAPH is a file (plain or\n"
               "gzip), a folder of parts, or - for standard input.",
    .example = "kinhop knn points.npy -k 10 | kinhop mst - --clusters 8",
    .groups = {&forest_options, &graph_format_option, &table_options, &graph_options,
               &common_options},
    .is_one_pass = true,
    .run = run};
