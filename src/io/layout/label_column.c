/* Gephi writes a Type that is the direction and a Label that is mostly empty, so a heading alone
 * does not show where the labels are. */
#include "io/layout/label_column.h"

#include "io/layout/options.h"
#include "io/text/number.h"

static kh_string wanted_labels(const kinhop_read_options *options) {
    return (kh_string){options->edge_labels, strlen(options->edge_labels)};
}

static bool is_column_number(kh_string wanted, uint64_t *number) {
    return kh_parse_digits(wanted.bytes, wanted.length, number);
}

kinhop_status kh_find_label_header(const kh_text *text, const kh_sample *sample,
                                   const kinhop_read_options *options, kh_table_top *top) {
    uint64_t number;
    if (!kh_picks_edge_labels(options) || is_column_number(wanted_labels(options), &number))
        return KINHOP_OK;
    uint32_t usual = kh_usual_row(sample, 0)->fields;
    for (uint32_t row = 0; row < sample->count && row <= KH_MAX_TITLE_ROWS; row++)
        if (sample->rows[row].fields >= kh_min(usual, 3) &&
            kh_column_called(sample, row, wanted_labels(options)) != KINHOP_NONE) {
            *top = (kh_table_top){row + 1, true};
            return KINHOP_OK;
        }
    return KH_FAIL_IN_HEAD(
        text, sample->rows[0].start,
        "no column is called \"%s\" in \"%s\"; --edge-labels also takes a number.",
        kh_show(wanted_labels(options)).text, kh_show(kh_sample_line(sample, 0)).text);
}

static bool is_an_end(const kh_layout *layout, uint32_t column) {
    return column == layout->table.columns[KH_SOURCE] || column == layout->table.columns[KH_TARGET];
}

/* An empty column serves only if no other does: its labels may begin further down. */
static uint32_t guess_by_heading(const kh_sample *sample, uint32_t header,
                                 const kh_layout *layout) {
    static const char *const headings[] = {
        "label|labels|edgelabel", "relation|relationship|rel|predicate|interaction",
        "edgetype|etype|relationtype|relationshiptype|reltype|linktype", "type", "kind"};
    uint32_t empty = KINHOP_NONE;
    for (size_t i = 0; i < KH_COUNT_OF(headings); i++) {
        uint32_t column = kh_find_heading(sample, header, headings[i]);
        if (column == KINHOP_NONE || is_an_end(layout, column))
            continue;
        if (kh_column_holds_only(sample, header + 1, column, ""))
            empty = empty == KINHOP_NONE ? column : empty;
        else if (column != layout->table.columns[KH_KIND] ||
                 !kh_column_holds_only(sample, header + 1, column,
                                       "|directed|undirected|mutual|mixed"))
            return column;
    }
    return empty;
}

static bool is_mostly_text(const kh_sample *sample, uint32_t first, uint32_t column) {
    int lead = 0;
    for (uint32_t row = first; row < sample->count; row++) {
        kh_string field = kh_sample_field(sample, row, column);
        if (!kh_is_missing(field))
            lead += kh_is_number(field) ? -1 : 1;
    }
    return lead > 0 && !sample->dialect.dictionaries;
}

static kinhop_status find_picked(const kh_text *text, const kh_sample *sample, kh_table_top top,
                                 kh_string wanted, const kh_layout *layout, uint32_t *column) {
    uint32_t width = 0;
    for (uint32_t row = 0; row < sample->count; row++)
        width = (uint32_t)kh_max(width, sample->rows[row].fields);
    uint64_t number = 0;
    if (is_column_number(wanted, &number))
        *column = number - 1 < width ? (uint32_t)number - 1 : KINHOP_NONE;
    else
        *column =
            top.has_header ? kh_column_called(sample, top.first_row - 1, wanted) : KINHOP_NONE;
    const char *at = sample->rows[top.first_row - top.has_header].start;
    if (*column == KINHOP_NONE)
        return KH_FAIL_IN_HEAD(text, at,
                               "--edge-labels asks for the column \"%s\", which is not among the "
                               "%u here; they count from 1.",
                               kh_show(wanted).text, width);
    if (is_an_end(layout, *column))
        return KH_FAIL_IN_HEAD(text, at,
                               "column %u holds the edges' labels, and so not their ends; "
                               "--columns says which do.",
                               *column + 1);
    return KINHOP_OK;
}

kinhop_status kh_assign_label_column(const kh_text *text, const kh_sample *sample, kh_table_top top,
                                     const kinhop_read_options *options, kh_layout *layout) {
    uint32_t *columns = layout->table.columns;
    if (!options->edge_labels || kh_drops_edge_labels(options) || sample->count == 0)
        return KINHOP_OK;
    if (kh_picks_edge_labels(options)) {
        KH_TRY(find_picked(text, sample, top, wanted_labels(options), layout, &columns[KH_LABEL]));
        if (!layout->weight_is_named && columns[KH_WEIGHT] == columns[KH_LABEL])
            columns[KH_WEIGHT] = KINHOP_NONE;
    } else if (top.has_header) {
        columns[KH_LABEL] = guess_by_heading(sample, top.first_row - 1, layout);
    } else if (!layout->weight_is_named &&
               is_mostly_text(sample, top.first_row, columns[KH_WEIGHT])) {
        columns[KH_LABEL] = columns[KH_WEIGHT];
    }
    return KINHOP_OK;
}
