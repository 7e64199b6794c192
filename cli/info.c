/* kinhop info: says how a file was understood and what its graph is like, as `key<TAB>value`. */
#include "cli.h"

#include <inttypes.h>

static void print_count(const char *key, uint64_t value) {
    printf("%s\t%" PRIu64 "\n", key, value);
}

/* For text from the file, whose tabs and line ends would break the table. */
static void print_value(const char *text) {
    for (; *text; text++)
        putchar((unsigned char)*text < ' ' ? ' ' : *text);
}

static void print_separator(char separator) {
    static const char *const names[UINT8_MAX + 1] = {
        ['\t'] = "tab", [' '] = "space", [','] = "comma", [';'] = "semicolon"};
    const char *name = names[(unsigned char)separator];
    printf("separator\t%s\n", name ? name : (char[]){separator, '\0'});
}

/* As --columns takes them. */
static void print_columns(const kinhop_graph_origin *origin) {
    fputs("columns", stdout);
    for (int i = 0; i < 3 && origin->columns[i]; i++)
        printf("%c%u", i == 0 ? '\t' : ',', origin->columns[i]);
    if (origin->column_names[0])
        fputs("\ncolumn_names", stdout);
    for (int i = 0; i < 3 && origin->column_names[i]; i++) {
        putchar(i == 0 ? '\t' : ',');
        print_value(origin->column_names[i]);
    }
    putchar('\n');
}

static void print_origin(const kinhop_graph *graph) {
    kinhop_graph_origin origin = {.size = sizeof origin};
    kinhop_graph_get_origin(graph, &origin);
    printf("format\t%s\n", origin.format);
    if (origin.separator) {
        print_separator(origin.separator);
        printf("header\t%s\n", origin.header ? "yes" : "no");
    }
    if (origin.columns[0])
        print_columns(&origin);
    printf("direction\t%s\n", kinhop_graph_is_directed(graph) ? "directed" : "undirected");
    printf("direction_from\t%s\n", origin.direction_reason);
}

static void print_counts(const kinhop_graph *graph, const kinhop_graph_summary *summary) {
    uint32_t vertices = kinhop_graph_vertex_count(graph);
    print_count("vertices", vertices);
    print_count("edges", kinhop_graph_edge_count(graph));
    print_count("arcs", summary->arcs);
    print_count("loops", summary->loops);
    print_count("repeats", summary->repeats);
    print_count("isolated", summary->isolated);
    print_count("dangling", summary->dangling);
    printf("mean_out_degree\t%.2f\n", vertices ? (double)summary->arcs / vertices : 0);
    print_count("max_out_degree", summary->max_out_degree);
    print_count("max_in_degree", summary->max_in_degree);
}

static void print_weights(kinhop_type type, const kinhop_graph_summary *summary) {
    if (summary->weight_fault) {
        fputs("weights\tunusable\nweight_fault\t", stdout);
        print_value(summary->weight_fault);
        putchar('\n');
    } else if (type == KINHOP_NO_TYPE) {
        puts("weights\tnone");
    } else {
        printf("weights\t%s\nmin_weight\t%.15g\nmax_weight\t%.15g\nweight_sum\t%.15g\n",
               type == KINHOP_INT64 ? "integer" : "real", summary->min_weight, summary->max_weight,
               summary->weight_sum);
        print_count("zero_weights", summary->zero_weights);
        print_count("negative_weights", summary->negative_weights);
    }
}

static int run(kinhop_context *context, const settings *given) {
    kinhop_graph *graph = NULL;
    kinhop_graph_summary summary = {.size = sizeof summary};
    kinhop_status status = kinhop_graph_read(context, given->operands[0], &given->read, &graph);
    if (status == KINHOP_OK)
        status = kinhop_graph_summarize(context, graph, &summary);
    if (status == KINHOP_OK) {
        print_origin(graph);
        print_counts(graph, &summary);
        print_weights(kinhop_graph_weight_type(graph), &summary);
    }
    if (FREES_AT_EXIT)
        kinhop_graph_free(graph);
    return conclude(context, status);
}

const command info_command = {.name = "info",
                              .operands = {"FILE"},
                              .summary = "Say how a file is read, and describe its graph",
                              .details = "Prints a key, a tab and a value on each line.",
                              .example = "kinhop info routes.csv --columns 3,5",
                              .groups = {&graph_input_options, &common_options},
                              .prefers_cpu = true,
                              .run = run};
