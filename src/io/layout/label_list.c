/* A list of labels is text beside text, so its shape says little. What shows a row to be no header
 * or title is that it starts with a vertex of the graph, or has a label that comes again. */
#include "io/layout/label_list.h"

#include "io/layout/shapes.h"
#include "io/text/number.h"

#include <inttypes.h>

#define OWN_HEADINGS "label|labels"
#define OTHER_HEADINGS "type|class|category|kind|group|role|color|colour"

typedef struct label_top {
    const kh_text *text;
    const kinhop_graph *graph;
    kh_sample sample;
    uint32_t margin;
} label_top;

static kinhop_status is_vertex(const label_top *top, uint32_t row, uint32_t column, bool *found) {
    kh_string name = kh_sample_field(&top->sample, row, column);
    uint32_t vertex;
    KH_TRY(kh_graph_find(top->text->context, top->graph, name.bytes, name.length, &vertex));
    *found = vertex != KINHOP_NONE;
    return KINHOP_OK;
}

/* The first row that has a vertex in the column, or the number of rows. */
static kinhop_status find_vertex(const label_top *top, uint32_t from, uint32_t column,
                                 uint32_t *row) {
    for (*row = from; *row < top->sample.count; ++*row) {
        bool found = false;
        KH_TRY(is_vertex(top, *row, column, &found));
        if (found)
            break;
    }
    return KINHOP_OK;
}

static void run_to_line_end(kh_label_layout *layout) {
    kh_table *table = &layout->list.table;
    layout->runs_to_line_end = true;
    table->columns[KH_KIND] = table->columns[KH_LABEL] + 1;
    table->most_width = KINHOP_NONE;
}

/* ---- Under a header ---- */

/* Gephi writes a column Label whether or not anything is in it. */
static uint32_t find_label_column(const kh_sample *sample, uint32_t header) {
    uint32_t own = kh_find_heading(sample, header, OWN_HEADINGS);
    uint32_t other = kh_find_heading(sample, header, OTHER_HEADINGS);
    bool is_idle = own == KINHOP_NONE || kh_column_holds_only(sample, header + 1, own, "");
    return is_idle && other != KINHOP_NONE ? other : own;
}

/* A table may have both ids and names, and the edges go by either. */
static kinhop_status prefer_names(const label_top *top, uint32_t header, uint32_t *column) {
    uint32_t names = kh_find_heading(&top->sample, header, KH_VERTEX_HEADINGS);
    uint32_t row;
    KH_TRY(find_vertex(top, header + 1, *column, &row));
    if (row < top->sample.count || names == KINHOP_NONE)
        return KINHOP_OK;
    KH_TRY(find_vertex(top, header + 1, names, &row));
    *column = row < top->sample.count ? names : *column;
    return KINHOP_OK;
}

static kinhop_status lay_out_under(const label_top *top, uint32_t header, kh_label_layout *layout) {
    const kh_sample *sample = &top->sample;
    uint32_t label = find_label_column(sample, header);
    if (label == KINHOP_NONE &&
        sample->rows[header].width > kh_count_index_columns(sample, header) + 2)
        return KH_FAIL_IN_HEAD(top->text, sample->rows[header].start,
                               "no column of \"%s\" is called label; head the one to read so.",
                               kh_show(kh_sample_line(sample, header)).text);
    kh_lay_out_pairs(sample, header, KH_LABEL, label, &layout->list);
    kh_table *table = &layout->list.table;
    if (sample->dialect.separator == ' ' && table->columns[KH_LABEL] + 1 == table->width)
        run_to_line_end(layout);
    table->header = kh_sample_line(sample, header);
    if (layout->runs_to_line_end)
        table->least_width = table->columns[KH_LABEL]; /* an empty label leaves no field */
    return prefer_names(top, header, &table->columns[KH_SOURCE]);
}

/* ---- Without usual headings ---- */

static bool label_recurs(const label_top *top, uint32_t row) {
    kh_string label = kh_sample_field(&top->sample, row, top->margin + 1);
    for (uint32_t below = row + 1; below < top->sample.count; below++)
        if (kh_same_string(label, kh_sample_field(&top->sample, below, top->margin + 1)))
            return label.length > 0;
    return false;
}

/* Counts the rows above the first vertex that are titles or a header, and not vertices without
 * edges. Warns of one that may be either. */
static uint32_t count_titles(const label_top *top, uint32_t first_vertex) {
    const kh_sample *sample = &top->sample;
    if (first_vertex == sample->count)
        first_vertex = sample->count > 1;
    if (first_vertex == 0)
        return 0;
    kh_string usual = kh_sample_field(sample, first_vertex, top->margin + 1);
    uint32_t row = 0;
    for (; row < kh_min(first_vertex, KH_MAX_TITLE_ROWS); row++) {
        kh_string label = kh_sample_field(sample, row, top->margin + 1);
        bool numeric_names = top->graph->names.kind != KH_NAMES_TEXT;
        if (kh_is_number(kh_sample_field(sample, row, top->margin)) ||
            (!numeric_names && (label_recurs(top, row) || kh_is_number(label))))
            break;
        if (!numeric_names && label.length > 0 && !kh_is_number(usual))
            kh_warn(top->text->context,
                    "%s, line %" PRIu64 ": \"%s\" is skipped as a header or title; if it is a "
                    "vertex without edges, put a header such as \"vertex label\" above it.",
                    top->text->source->name, kh_head_line(top->text, sample->rows[row].start),
                    kh_show(kh_sample_line(sample, row)).text);
    }
    return row;
}

/* Rows of many words, all alike, are more likely columns than labels with blanks. */
static bool has_further_columns(const kh_sample *sample, uint32_t first) {
    for (uint32_t row = first; row < sample->count; row++)
        if (sample->rows[row].width <= 2 || sample->rows[row].width != sample->rows[first].width)
            return false;
    return first < sample->count;
}

static void lay_out_by_position(const label_top *top, uint32_t first, kh_label_layout *layout) {
    const kh_sample *sample = &top->sample;
    bool blanks = sample->dialect.separator == ' ';
    uint32_t width = top->margin + 2;
    layout->list = (kh_list_layout){
        {sample->dialect, .columns = {width - 2, KINHOP_NONE, KINHOP_NONE, KINHOP_NONE, width - 1},
         .width = width, .least_width = width - blanks, .most_width = width,
         .shape = "each must be a vertex and its label; quote a label that holds the separator, or "
                  "head the two columns vertex and label"},
        .body = first > 0 ? sample->rows[first - 1].next : sample->begin};
    if (blanks && !has_further_columns(sample, first))
        run_to_line_end(layout);
}

/* ---- The whole ---- */

/* One known word may be a vertex's name or label, as in `alice group`; two are a header. */
static bool is_plain_header(const label_top *top, uint32_t header, uint32_t first_vertex) {
    const kh_sample *sample = &top->sample;
    if (header == KINHOP_NONE || header > first_vertex || sample->rows[header].width < 2)
        return false;
    bool heads_labels = find_label_column(sample, header) != KINHOP_NONE;
    if (heads_labels &&
        kh_heads_name_list(kh_sample_field(sample, header, top->margin), KH_VERTEX_HEADINGS))
        return true;
    return header < first_vertex &&
           (sample->rows[header].width > top->margin + 2 || !label_recurs(top, header));
}

kinhop_status kh_find_label_layout(const kh_text *text, const kinhop_graph *graph,
                                   kh_label_layout *layout) {
    label_top top = {.text = text, .graph = graph};
    kh_take_sample(text->head, text->head_end, 0, 1, &top.sample);
    uint32_t header =
        kh_find_list_header(&top.sample, KH_VERTEX_HEADINGS, OWN_HEADINGS "|" OTHER_HEADINGS);
    top.margin = kh_count_margin(&top.sample);
    uint32_t first_vertex;
    KH_TRY(find_vertex(&top, 0, top.margin, &first_vertex));
    *layout = (kh_label_layout){0};
    if (is_plain_header(&top, header, first_vertex))
        KH_TRY(lay_out_under(&top, header, layout));
    else
        lay_out_by_position(&top, count_titles(&top, first_vertex), layout);
    layout->list.table.notes_comments = true;
    return KINHOP_OK;
}
