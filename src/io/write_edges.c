/* Writes a graph as text, a line an edge: edge lists and Matrix Market. The formats differ only in
 * their first lines, in how a line is punctuated, and in what they must leave out. */
#include "io/formats/entries.h"
#include "io/formats/formats.h"
#include "io/spell.h"
#include "io/writers.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    HEADING_BYTES = 256,    /* the fixed text and three numbers */
    ROWS_PER_TASK = 1 << 10 /* small enough to even out skewed degrees */
};

typedef struct edge_table {
    const kh_rows *rows;
    kh_names names;
    size_t name_room;
    char separator;
    bool directed;
    bool lower_triangle; /* an undirected edge has its larger end first */
    const char *line_end;
} edge_table;

static char *spell_edge(char *out, const edge_table *table, uint32_t source, uint64_t arc) {
    const kh_rows *rows = table->rows;
    kh_field_style style = {.separator = table->separator};
    out = kh_spell_name(out, &table->names, source, style);
    *out++ = table->separator;
    out = kh_spell_name(out, &table->names, rows->targets[arc], style);
    if (rows->weights) {
        *out++ = table->separator;
        /* A weight that is stored as a float is still a double to the user. */
        out = kh_type_is_float(rows->weight_type)
                  ? kh_spell_double(out, kh_double_at(rows->weights, rows->weight_type, arc))
                  : kh_spell_value(out, rows->weights, rows->weight_type, arc);
    }
    for (const char *end = table->line_end; *end; end++)
        *out++ = *end;
    return out;
}

static char *spell_arcs(const void *data, uint64_t first, uint64_t end, char *out) {
    const edge_table table = *(const edge_table *)data; /* a copy, which `out` cannot alias */
    const kh_rows *rows = table.rows;
    uint32_t source = (uint32_t)kh_last_at_most(rows->offsets, rows->vertex_count, first);
    for (uint64_t arc = first; arc < end; arc++) {
        while (rows->offsets[source + 1] <= arc)
            source++;
        uint32_t target = rows->targets[arc];
        if (table.directed || (table.lower_triangle ? source >= target : source <= target))
            out = spell_edge(out, &table, source, arc);
    }
    return out;
}

static kinhop_status write_edges(kh_output *output, const kinhop_graph *graph, const char *heading,
                                 const edge_table *table) {
    if (graph->weight_fault)
        kh_warn(output->context, "%s So the weights are left out.", graph->weight_fault);
    KH_TRY(kh_output_text(output, heading));
    size_t row_bytes = 2 * (table->name_room + 1) + KH_NUMBER_BYTES + strlen(table->line_end);
    return kh_output_rows(output, spell_arcs, table, table->rows->arc_count, row_bytes);
}

/* ---- Edge lists ---- */

/* Threads store the same value, and only while it is missing, so that they share the cache line. */
static void mark_targets(const kh_rows *rows, uint32_t vertex, bool *reached) {
    for (uint64_t arc = rows->offsets[vertex]; arc < rows->offsets[vertex + 1]; arc++)
        if (!__atomic_load_n(&reached[rows->targets[arc]], __ATOMIC_RELAXED))
            __atomic_store_n(&reached[rows->targets[arc]], true, __ATOMIC_RELAXED);
}

static kinhop_status warn_of_isolated(kh_output *output, const edge_table *table) {
    kinhop_context *context = output->context;
    const kh_rows *rows = table->rows;
    bool *reached = KH_NEW_ZEROED(context, output->scratch, bool, rows->vertex_count);
    if (!reached)
        return KINHOP_NO_MEMORY;
    uint32_t isolated = 0;
#pragma omp parallel if (rows->vertex_count > ROWS_PER_TASK) num_threads(context->threads)
    {
        if (table->directed) {
#pragma omp for schedule(dynamic, ROWS_PER_TASK)
            for (uint32_t vertex = 0; vertex < rows->vertex_count; vertex++)
                mark_targets(rows, vertex, reached);
        }
#pragma omp for reduction(+ : isolated)
        for (uint32_t vertex = 0; vertex < rows->vertex_count; vertex++)
            isolated += !reached[vertex] && rows->offsets[vertex] == rows->offsets[vertex + 1];
    }
    kh_free(output->scratch, reached);
    if (isolated > 0)
        kh_warn(context,
                "An edge list has no place for vertices without edges, so %u %s left out; .khg "
                "and .mtx keep them.",
                isolated, isolated == 1 ? "is" : "are");
    return KINHOP_OK;
}

static kinhop_status prepare_list(kh_output *output, const kinhop_graph *graph, char separator,
                                  edge_table *table) {
    kh_name_survey survey;
    KH_TRY(kh_survey_names(output->context, &graph->names, graph->rows.vertex_count, &survey));
    /* An apostrophe before them would rename them for every other reader. */
    if (separator == ',' && survey.formulas > 0)
        kh_warn(output->context,
                "A spreadsheet would run %" PRIu64 " of the names as formulas. They are written "
                "unchanged so that the graph reads back; import the columns as text.",
                survey.formulas);
    *table = (edge_table){.names = graph->names,
                          .name_room = survey.room,
                          .separator = separator,
                          .directed = graph->directed,
                          .line_end = "\n"};
    KH_TRY(kh_graph_rows(output->context, graph, KINHOP_HOST, &table->rows));
    return warn_of_isolated(output, table);
}

/* A largest component may be one vertex with no edge. A comment can hold its name, unless that
 * would start a line, or in a spreadsheet a cell. */
static bool is_lone_vertex(const kinhop_graph *graph, char separator) {
    if (graph->rows.vertex_count != 1 || graph->edge_count > 0)
        return false;
    kinhop_name_buffer buffer;
    size_t length = 0;
    const char *name = kinhop_graph_name(graph, 0, &buffer, &length);
    return length > 0 && strcspn(name, separator == ',' ? "\r\n\t,;" : "\r\n\t") == length;
}

static kinhop_status write_lone_vertex(kh_output *output, const kinhop_graph *graph,
                                       char separator) {
    kinhop_name_buffer buffer;
    KH_TRY(kh_output_text(output, graph->directed ? "# Directed graph\n" : "# Undirected graph\n"));
    KH_TRY(kh_output_text(output, KH_ONLY_VERTEX));
    KH_TRY(kh_output_text(output, kinhop_graph_name(graph, 0, &buffer, NULL)));
    KH_TRY(kh_output_text(output, separator == ',' ? "\nsource,target" : "\nsource\ttarget"));
    if (kinhop_graph_weight_type(graph) != KINHOP_NO_TYPE)
        KH_TRY(kh_output_text(output, separator == ',' ? ",weight" : "\tweight"));
    return kh_output_text(output, "\n");
}

/* SNAP's form. Text names get a header too, or the first edge could be taken for one. */
kinhop_status kh_write_graph_edgelist(kh_output *output, const kinhop_graph *graph) {
    if (is_lone_vertex(graph, '\t'))
        return write_lone_vertex(output, graph, '\t');
    edge_table table;
    KH_TRY(prepare_list(output, graph, '\t', &table));
    char heading[HEADING_BYTES];
    snprintf(heading, sizeof heading, "# %s graph\n%ssource\ttarget%s\n",
             graph->directed ? "Directed" : "Undirected",
             graph->names.kind == KH_NAMES_TEXT ? "" : "# ", table.rows->weights ? "\tweight" : "");
    return write_edges(output, graph, heading, &table);
}

/* Gephi's form: a header and no comments, so direction needs a column. */
static kinhop_status write_table(kh_output *output, const kinhop_graph *graph, char separator) {
    if (is_lone_vertex(graph, separator))
        return write_lone_vertex(output, graph, separator);
    edge_table table;
    KH_TRY(prepare_list(output, graph, separator, &table));
    char heading[HEADING_BYTES];
    snprintf(heading, sizeof heading, "source,target%s%s\n", table.rows->weights ? ",weight" : "",
             graph->directed ? "" : ",type");
    for (char *at = heading; *at; at++)
        if (*at == ',')
            *at = separator;
    if (!graph->directed)
        table.line_end = separator == ',' ? ",Undirected\n" : "\tUndirected\n";
    return write_edges(output, graph, heading, &table);
}

kinhop_status kh_write_graph_tsv(kh_output *output, const kinhop_graph *graph) {
    return write_table(output, graph, '\t');
}

kinhop_status kh_write_graph_csv(kh_output *output, const kinhop_graph *graph) {
    return write_table(output, graph, ',');
}

/* ---- Matrix Market ---- */

static bool is_numbered_from_one(const kh_names *names, uint32_t count) {
    return count == 0 || (names->kind != KH_NAMES_TEXT && kh_name_number(names, 0) == 1 &&
                          kh_name_number(names, count - 1) == count);
}

static const char *matrix_field(const kh_rows *rows) {
    if (!rows->weights)
        return "pattern";
    return kh_type_is_float(rows->weight_type) ? "real" : "integer";
}

kinhop_status kh_write_graph_mtx(kh_output *output, const kinhop_graph *graph) {
    edge_table table = {.names = {.kind = KH_NAMES_RANGE, .first = 1},
                        .name_room = KH_NUMBER_BYTES,
                        .separator = ' ',
                        .directed = graph->directed,
                        .lower_triangle = true,
                        .line_end = "\n"};
    KH_TRY(kh_graph_rows(output->context, graph, KINHOP_HOST, &table.rows));
    uint32_t count = table.rows->vertex_count;
    if (!kh_edges_back_vertices(graph->edge_count, count))
        return KH_FAIL(output->context, KINHOP_TOO_LARGE,
                       "%s would declare %u vertices with edges for very few of them, and could "
                       "not be read back; a .khg file keeps them.",
                       output->name, count);
    if (!is_numbered_from_one(&graph->names, count))
        kh_warn(output->context,
                "Matrix Market has no place for names, so the vertices are renumbered 1 to %u, in "
                "order; .khg and edge lists keep them.",
                count);
    char heading[HEADING_BYTES];
    snprintf(heading, sizeof heading,
             "%%%%MatrixMarket matrix coordinate %s %s\n%u %u %" PRIu64 "\n",
             matrix_field(table.rows), graph->directed ? "general" : "symmetric", count, count,
             graph->edge_count);
    return write_edges(output, graph, heading, &table);
}
