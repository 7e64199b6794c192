/* kinhop scc and kinhop wcc: each vertex's component, their sizes, the largest, or their graph. */
#include "cli.h"

/* What one run holds. */
typedef struct job {
    bool strong;
    kinhop_graph *graph;
    kinhop_graph *derived; /* for --largest or --condense */
    groups found;
    kinhop_component_result result;
    bool written;
} job;

bool has_one_component_output(const settings *given) {
    const char *other = given->sizes ? "--sizes" : given->condense ? "--condense" : NULL;
    if (given->largest && other)
        return reject("Give --largest or %s, not both.", other);
    if (given->sizes && given->condense)
        return reject("Give --sizes or --condense, not both; --sizes --topological lists the sizes "
                      "under the same numbers.");
    if (given->largest && given->topological)
        return reject("--largest writes no numbers, so it takes no --topological.");
    if (given->write.format && !given->largest && !given->condense)
        return reject("--to is for a graph, as --largest writes; the ending of -o picks a table's "
                      "format.");
    return true;
}

static int load(kinhop_context *context, const settings *given, job *work) {
    kinhop_content output =
        given->largest || given->condense ? KINHOP_CONTENT_GRAPH : KINHOP_CONTENT_COLUMNS;
    return conclude(context, read_graph(context, given, output, given->largest, &work->graph));
}

static int find_components(kinhop_context *context, const settings *given, job *work) {
    groups *found = &work->found;
    if (!make_column(KINHOP_UINT32, kinhop_graph_vertex_count(work->graph), &found->members))
        return no_room_for_results();
    kinhop_status status = (work->strong ? kinhop_scc : kinhop_wcc)(
        context, work->graph, &given->components, &found->members, &work->result);
    if (status != KINHOP_OK)
        return conclude(context, status);
    if (!given->condense && !given->topological)
        return number_groups(context, found, work->result.count);
    if (!make_column(KINHOP_UINT32, work->result.count, &found->sizes))
        return no_room_for_results();
    return conclude(context,
                    kinhop_condense(context, work->graph, &found->members, &found->members,
                                    &found->sizes, given->condense ? &work->derived : NULL));
}

kinhop_array list_largest(const groups *found, uint32_t first_vertex) {
    uint32_t *members = found->members.data;
    uint32_t count = 0;
    for (uint32_t row = 0; row < found->members.rows; row++)
        if (members[row] == 0)
            members[count++] = first_vertex + row;
    return kinhop_vector(members, KINHOP_UINT32, count, KINHOP_HOST);
}

static kinhop_status extract_largest(kinhop_context *context, job *work) {
    kinhop_array vertices = list_largest(&work->found, 0);
    return kinhop_subgraph(context, work->graph, &vertices, &work->derived);
}

static int write_result(kinhop_context *context, const settings *given, job *work) {
    kinhop_status status = given->largest ? extract_largest(context, work) : KINHOP_OK;
    if (status != KINHOP_OK)
        return conclude(context, status);
    if (!work->derived)
        return write_groups(context, given, work->graph, &work->found, "component", &work->written);
    defer_signals(given->output);
    status = kinhop_graph_write(context, work->derived, given->output, &given->write);
    resume_signals();
    work->written = status == KINHOP_OK;
    return conclude_writing(context, status, given->output);
}

uint32_t largest_size(const groups *found) {
    const uint32_t *sizes = found->sizes.data;
    uint32_t largest = 0;
    for (uint32_t number = 0; number < found->sizes.rows; number++)
        largest = sizes[number] > largest ? sizes[number] : largest;
    return largest;
}

void summarize_components(bool strong, uint32_t count, uint32_t largest, amount graph,
                          const char *where) {
    summarize("Found %s, the largest of %s, among %s, on the %s,",
              count_of(count, strong ? "strong component" : "weak component",
                       strong ? "strong components" : "weak components")
                  .text,
              count_of(largest, "vertex", "vertices").text, graph.text, where);
}

static int run(kinhop_context *context, const settings *given, bool strong) {
    if (!has_one_component_output(given))
        return EXIT_USAGE;
    job work = {.strong = strong, .result = {.size = sizeof work.result}};
    int exit_status = load(context, given, &work);
    if (exit_status == EXIT_DONE)
        exit_status = find_components(context, given, &work);
    if (exit_status == EXIT_DONE)
        exit_status = write_result(context, given, &work);
    if (work.written)
        summarize_components(strong, work.result.count, largest_size(&work.found),
                             describe_graph(work.graph), location_name(work.result.location));
    free_groups(&work.found);
    if (FREES_AT_EXIT) {
        kinhop_graph_free(work.graph);
        kinhop_graph_free(work.derived);
    }
    return exit_status;
}

static int run_strong(kinhop_context *context, const settings *given) {
    return run(context, given, true);
}

static int run_weak(kinhop_context *context, const settings *given) {
    return run(context, given, false);
}

#define SIZES_OPTION                                                                               \
    { "sizes", NULL, "write each component's size", read_true, FIELD(sizes) }
#define LARGEST_OPTION                                                                             \
    { "largest", NULL, "write the largest component, as a graph", read_true, FIELD(largest) }

static const option_group weak_options = {"Components",
                                          (const option[]){SIZES_OPTION, LARGEST_OPTION, {0}}};

static const option_group strong_options = {
    "Components",
    (const option[]){SIZES_OPTION,
                     LARGEST_OPTION,
                     {"condense", NULL, "write the graph of components, in topological order",
                      read_true, FIELD(condense)},
                     {"topological", NULL, "number the components as --condense does", read_true,
                      FIELD(topological)},
                     {"method", "auto|fb", "both give the same result (default: auto)", read_choice,
                      FIELD(components.method)},
                     {0}}};

static const option_group output_options = {
    NULL,
    (const option[]){{"output", "FILE", "write to a .tsv, .csv or .npy file; a graph as in convert",
                      read_text, FIELD(output), .letter = 'o'},
                     {"to", "khg|mtx|tve|edgelist|tsv|csv",
                      "a graph's format; khg loses nothing, in a pipe too", read_word,
                      FIELD(write.format)},
                     {0}}};

#define DETAILS                                                                                    \
    "Writes the columns vertex and component, numbered from 0, largest first.\n"                   \
    "GRAPH is a file (plain or gzip), a folder of parts, or - for standard input."

const command scc_command = {.name = "scc",
                             .operands = {"GRAPH"},
                             .summary =
                                 "Find the strong components, whose vertices reach each other",
                             .details = DETAILS,
                             .example = "kinhop scc links.txt.gz --largest | kinhop pagerank -",
                             .groups = {&strong_options, &output_options, &graph_format_option,
                                        &table_options, &graph_options, &common_options},
                             .is_one_pass = true,
                             .run = run_strong};

const command wcc_command = {.name = "wcc",
                             .operands = {"GRAPH"},
                             .summary = "Find the connected components, whatever the direction",
                             .details = DETAILS,
                             .example = "kinhop wcc follows.csv --sizes",
                             .groups = {&weak_options, &output_options, &graph_format_option,
                                        &table_options, &graph_options, &common_options},
                             .is_one_pass = true,
                             .run = run_weak};
