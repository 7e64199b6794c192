/* A list's header is known by the heading of its vertices or weights, or by the row numbers that
 * pandas and R put beside it. */
#include "io/layout/lists.h"

#include "io/layout/shapes.h"
#include "io/text/number.h"

static const char id_headings[] = "id|vertex|vertices|node|nodes|vertex_id|node_id|nodeid|:id|~id";
static const char weight_headings[] = "weight|weights|value|score|rank";

static uint32_t find_vertex_column(const kh_sample *sample, uint32_t row, const char *headings) {
    uint32_t column = kh_find_heading(sample, row, id_headings);
    return column != KINHOP_NONE ? column : kh_find_heading(sample, row, headings);
}

/* A vertex may be called "name" too, so one column is a header only at the top or after a gap. */
static bool may_be_header(const kh_sample *sample, uint32_t row) {
    return !kh_has_numbers(sample, row) &&
           (row == 0 || sample->rows[row - 1].next != sample->rows[row].start ||
            sample->rows[row - 1].width < sample->rows[row].width);
}

uint32_t kh_find_list_header(kh_sample *sample, const char *headings, const char *value_headings) {
    bool has_values = value_headings != NULL;
    if (kh_judge_short_header(sample) == KH_SURELY_SHORT)
        kh_complete_header(sample);
    for (uint32_t row = 0; row < sample->count && row <= KH_MAX_TITLE_ROWS; row++) {
        bool is_named = find_vertex_column(sample, row, headings) != KINHOP_NONE ||
                        (has_values && kh_find_heading(sample, row, value_headings) != KINHOP_NONE);
        /* A Series has the vertices as its index, under an empty field. */
        bool is_series = has_values && row == 0 && sample->count > 1 &&
                         sample->rows[0].fields == 2 && kh_sample_field(sample, 0, 0).length == 0 &&
                         kh_count_margin(sample) == 0;
        if ((is_named && may_be_header(sample, row)) || is_series ||
            kh_heads_row_numbers(sample, row))
            return row;
        if (kh_is_number(kh_sample_field(sample, row, has_values)))
            break; /* no title, but the list itself */
    }
    return KINHOP_NONE;
}

/* ---- Names ---- */

static kh_list_layout list_names(const kh_sample *sample, uint32_t first_row, uint32_t column,
                                 bool is_named) {
    uint32_t usual = first_row < sample->count ? kh_usual_row(sample, first_row)->fields : 1;
    return (kh_list_layout){
        {sample->dialect, .columns = {column, KINHOP_NONE, KINHOP_NONE, KINHOP_NONE, KINHOP_NONE},
         .width = (uint32_t)kh_max(usual, column + 1), .most_width = KINHOP_NONE},
        first_row > 0 ? sample->rows[first_row - 1].next : sample->begin,
        .is_guess = !is_named && first_row > 0 && sample->rows[first_row - 1].width > column + 1};
}

static kh_list_layout list_under(const kh_sample *sample, uint32_t header, const char *headings) {
    uint32_t column = find_vertex_column(sample, header, headings);
    return list_names(sample, header + 1,
                      column != KINHOP_NONE ? column : kh_count_index_columns(sample, header),
                      column != KINHOP_NONE);
}

static bool is_text_above_numbers(const kh_sample *sample) {
    for (uint32_t row = 0; row < sample->count; row++)
        if (kh_is_number(kh_sample_field(sample, row, 0)) != (row > 0))
            return false;
    return sample->count > 2;
}

kh_list_layout kh_find_name_list(const kh_text *text, const char *headings) {
    kh_sample sample;
    for (const char *separator = "\t;,| "; *separator; separator++) {
        kh_take_sample(text->head, text->head_end, *separator, 1, &sample);
        uint32_t header = kh_find_list_header(&sample, headings, NULL);
        /* Blanks are common in names and headings, so they part only what R has quoted. */
        if (header != KINHOP_NONE && sample.rows[header].fields > 1 &&
            (*separator != ' ' || *sample.rows[header].start == '"'))
            return list_under(&sample, header, headings);
    }
    kh_take_sample(text->head, text->head_end, '\t', 1, &sample);
    uint32_t header = kh_find_list_header(&sample, headings, NULL);
    if (header != KINHOP_NONE)
        return list_under(&sample, header, headings);
    return list_names(&sample, is_text_above_numbers(&sample), 0, false);
}

bool kh_heads_name_list(kh_string field, const char *headings) {
    return kh_is_word(field, id_headings) || kh_is_word(field, headings);
}

/* ---- Vertices with values ---- */

void kh_lay_out_pairs(const kh_sample *sample, uint32_t header, kh_role role, uint32_t value,
                      kh_list_layout *layout) {
    const kh_sample_row *row = &sample->rows[header];
    uint32_t vertex = find_vertex_column(sample, header, KH_VERTEX_HEADINGS);
    uint32_t first = (uint32_t)kh_min(kh_count_index_columns(sample, header), row->width - 2);
    if (vertex == KINHOP_NONE)
        vertex = first + (value == first);
    if (value == KINHOP_NONE)
        value = vertex + 1 < row->width ? vertex + 1 : vertex - 1;
    *layout = (kh_list_layout){
        {sample->dialect, .columns = {vertex, KINHOP_NONE, KINHOP_NONE, KINHOP_NONE, KINHOP_NONE},
         .width = row->fields, .least_width = (uint32_t)kh_max(vertex, value) + 1,
         .most_width = row->fields, .shape = "each must have the columns of the header"},
        .body = row->next};
    layout->table.columns[role] = value;
}

bool kh_find_weight_list(kh_sample *sample, kh_list_layout *layout) {
    *layout = (kh_list_layout){
        {sample->dialect, .columns = {0, KINHOP_NONE, 1, KINHOP_NONE, KINHOP_NONE}, .width = 2,
         .least_width = 2, .most_width = 2, .shape = "each must be a vertex and its weight"},
        .body = sample->begin};
    uint32_t header = kh_find_list_header(sample, KH_VERTEX_HEADINGS, weight_headings);
    if (header == KINHOP_NONE || sample->rows[header].width < 2)
        return false;
    kh_lay_out_pairs(sample, header, KH_WEIGHT, kh_find_heading(sample, header, weight_headings),
                     layout);
    return true;
}
