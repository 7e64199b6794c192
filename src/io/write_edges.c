/* Writes a graph as text, a line an edge: edge lists, Matrix Market and t/v/e. The formats differ
 * only in their first lines, in how a line is punctuated, and in what they must leave out. */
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
    kh_labels labels; /* of the arcs, if they are written */
    size_t label_room;
    bool has_letter; /* a line begins with e */
    char separator;
    bool directed;
    bool lower_triangle; /* an undirected edge has its larger end first */
    const char *type;    /* a field for every row, or NULL */
} edge_table;

static char *spell_label(char *out, const kh_labels *labels, uint64_t item, kh_field_style style) {
    uint32_t label = kh_item_label(labels, item);
    if (label != KINHOP_NONE || style.separator != ' ')
        *out++ = style.separator;
    return label == KINHOP_NONE ? out : kh_spell_name(out, &labels->texts, label, style);
}

static char *spell_edge(char *out, const edge_table *table, uint32_t source, uint64_t arc) {
    const kh_rows *rows = table->rows;
    kh_field_style style = {.separator = table->separator};
    if (table->has_letter)
        out = mempcpy(out, "e ", 2);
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
    if (table->type) {
        *out++ = table->separator;
        for (const char *letter = table->type; *letter; letter++)
            *out++ = *letter;
    }
    if (table->labels.of)
        out = spell_label(out, &table->labels, arc, style);
    *out++ = '\n';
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
    size_t row_bytes = strlen("e ") + 2 * (table->name_room + 1) + KH_NUMBER_BYTES + 1 +
                       table->label_room + strlen(",Undirected\n");
    return kh_output_rows(output, spell_arcs, table, table->rows->arc_count, row_bytes);
}

static void warn_of_labels(const kh_output *output, const char *format, const kh_labels *labels,
                           const char *whose) {
    if (labels->count > 0)
        kh_warn(output->context,
                "%s has no place for the labels of %s, so they are left out; .khg and .tve keep "
                "them.",
                format, whose);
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
    const kh_labels *labels = &graph->arc_labels;
    kh_name_survey survey;
    kh_name_survey of_labels;
    KH_TRY(kh_survey_names(output->context, &graph->names, graph->rows.vertex_count, &survey));
    KH_TRY(kh_survey_names(output->context, &labels->texts, labels->count, &of_labels));
    /* An apostrophe before them would rename them for every other reader. */
    if (separator == ',' && survey.formulas + of_labels.formulas > 0)
        kh_warn(output->context,
                "A spreadsheet would run %" PRIu64 " of the names%s as formulas. They are written "
                "unchanged so that the graph reads back; import the columns as text.",
                survey.formulas + of_labels.formulas, of_labels.formulas > 0 ? " and labels" : "");
    warn_of_labels(output, "An edge list", &graph->vertex_labels, "vertices");
    *table = (edge_table){.names = graph->names,
                          .name_room = survey.room,
                          .labels = *labels,
                          .label_room = of_labels.room,
                          .separator = separator,
                          .directed = graph->directed};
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
    warn_of_labels(output, "An edge list", &graph->vertex_labels, "vertices");
    KH_TRY(kh_output_text(output, graph->directed ? "# Directed graph\n" : "# Undirected graph\n"));
    KH_TRY(kh_output_text(output, KH_ONLY_VERTEX));
    KH_TRY(kh_output_text(output, kinhop_graph_name(graph, 0, &buffer, NULL)));
    KH_TRY(kh_output_text(output, separator == ',' ? "\nsource,target" : "\nsource\ttarget"));
    if (kinhop_graph_weight_type(graph) != KINHOP_NO_TYPE)
        KH_TRY(kh_output_text(output, separator == ',' ? ",weight" : "\tweight"));
    return kh_output_text(output, "\n");
}

/* Whether a reader would take the labels, in the third column, for weights. */
static bool labels_pass_for_weights(const edge_table *table) {
    for (uint32_t label = 0; !table->rows->weights && label < table->labels.count; label++)
        if (kh_is_number(kh_label_string(&table->labels, label)))
            return true;
    return false;
}

/* `lead` comes before the header. */
static kinhop_status write_list(kh_output *output, const kinhop_graph *graph, const char *lead,
                                bool needs_type, edge_table *table) {
    if (needs_type || labels_pass_for_weights(table))
        table->type = graph->directed ? "Directed" : "Undirected";
    char heading[HEADING_BYTES];
    snprintf(heading, sizeof heading, "%ssource,target%s%s%s\n", lead,
             table->rows->weights ? ",weight" : "", table->type ? ",type" : "",
             table->labels.of ? ",label" : "");
    for (char *at = heading; *at; at++)
        if (*at == ',')
            *at = table->separator;
    return write_edges(output, graph, heading, table);
}

/* SNAP's form. Text gets a header too, or the first edge could be taken for one. */
kinhop_status kh_write_graph_edgelist(kh_output *output, const kinhop_graph *graph) {
    if (is_lone_vertex(graph, '\t'))
        return write_lone_vertex(output, graph, '\t');
    edge_table table;
    KH_TRY(prepare_list(output, graph, '\t', &table));
    char lead[sizeof "# Undirected graph\n# "];
    snprintf(lead, sizeof lead, "# %s graph\n%s", graph->directed ? "Directed" : "Undirected",
             graph->names.kind == KH_NAMES_TEXT || table.labels.of ? "" : "# ");
    return write_list(output, graph, lead, false, &table);
}

/* Gephi's form: a header and no comments, so direction needs a column. */
static kinhop_status write_table(kh_output *output, const kinhop_graph *graph, char separator) {
    if (is_lone_vertex(graph, separator))
        return write_lone_vertex(output, graph, separator);
    edge_table table;
    KH_TRY(prepare_list(output, graph, separator, &table));
    return write_list(output, graph, "", !graph->directed, &table);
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
                        .lower_triangle = true};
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
    warn_of_labels(output, "Matrix Market", &graph->vertex_labels, "vertices");
    warn_of_labels(output, "Matrix Market", &graph->arc_labels, "edges");
    char heading[HEADING_BYTES];
    snprintf(heading, sizeof heading,
             "%%%%MatrixMarket matrix coordinate %s %s\n%u %u %" PRIu64 "\n",
             matrix_field(table.rows), graph->directed ? "general" : "symmetric", count, count,
             graph->edge_count);
    return write_edges(output, graph, heading, &table);
}

/* ---- t/v/e ---- */

typedef struct vertex_table {
    const edge_table *edges;
    const kh_labels *labels;
} vertex_table;

/* A degree can only follow a label. */
static char *spell_vertices(const void *data, uint64_t first, uint64_t end, char *out) {
    const vertex_table *table = data;
    const uint64_t *offsets = table->edges->rows->offsets;
    kh_field_style style = {.separator = ' '};
    for (uint64_t vertex = first; vertex < end; vertex++) {
        out = kh_spell_name(mempcpy(out, "v ", 2), &table->edges->names, (uint32_t)vertex, style);
        out = spell_label(out, table->labels, vertex, style);
        if (kh_item_label(table->labels, vertex) != KINHOP_NONE) {
            *out++ = ' ';
            out = kh_spell_unsigned(out, offsets[vertex + 1] - offsets[vertex]);
        }
        *out++ = '\n';
    }
    return out;
}

static void warn_of_tve(kinhop_context *context, const kinhop_graph *graph) {
    if (graph->names.kind == KH_NAMES_TEXT)
        kh_warn(context, "The t/v/e format has no place for names, so the vertices are renumbered "
                         "from 0, in order; .khg and edge lists keep them.");
    if (graph->rows.weight_type != KINHOP_NO_TYPE)
        kh_warn(context, "The t/v/e format has no place for weights, so they are left out; .khg "
                         "and edge lists keep them.");
    if (graph->directed)
        kh_warn(context, "The t/v/e format cannot say that a graph is directed; each arc is an e "
                         "line, so read it with --directed.");
}

kinhop_status kh_write_graph_tve(kh_output *output, const kinhop_graph *graph) {
    kinhop_context *context = output->context;
    const kh_labels *labels[] = {&graph->vertex_labels, &graph->arc_labels};
    kh_name_survey surveys[2];
    for (int i = 0; i < 2; i++)
        KH_TRY(kh_survey_names(context, &labels[i]->texts, labels[i]->count, &surveys[i]));
    const kh_rows *weighted = NULL;
    KH_TRY(kh_graph_rows(context, graph, KINHOP_HOST, &weighted));
    kh_rows rows = kh_without_weights(*weighted);
    edge_table edges = {.rows = &rows,
                        .names = graph->names.kind == KH_NAMES_TEXT ? (kh_names){0} : graph->names,
                        .name_room = KH_NUMBER_BYTES,
                        .labels = graph->arc_labels,
                        .label_room = surveys[1].room,
                        .has_letter = true,
                        .separator = ' ',
                        .directed = graph->directed};
    warn_of_tve(context, graph);
    char heading[HEADING_BYTES];
    snprintf(heading, sizeof heading, "t %u %" PRIu64 "\n", rows.vertex_count, graph->edge_count);
    KH_TRY(kh_output_text(output, heading));
    KH_TRY(kh_output_rows(output, spell_vertices, &(vertex_table){&edges, labels[0]},
                          rows.vertex_count,
                          strlen("v   \n") + 2 * (size_t)KH_NUMBER_BYTES + surveys[0].room));
    return write_edges(output, graph, "", &edges);
}
