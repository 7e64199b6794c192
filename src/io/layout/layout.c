/* Gives each column its role: by --columns, else by its heading, else by its position. */
#include "io/layout/layout.h"

#include "io/layout/label_column.h"
#include "io/layout/options.h"
#include "io/layout/shapes.h"
#include "io/text/number.h"

#include <inttypes.h>

static const char weight_headings[] = "weight|weights|edgeweight|wt";
static const char length_headings[] =
    "distance|dist|length|lengthm|cost|duration|traveltime|km|meters|metres|miles|minutes";

/* Returns how many of the wanted columns the row has, before the first that it lacks. */
static uint32_t locate_wanted(const kh_sample *sample, uint32_t row,
                              const kh_wanted_columns *wanted, uint32_t *columns) {
    for (uint32_t i = 0; i < wanted->count; i++) {
        columns[i] = wanted->numbers[i] != KINHOP_NONE
                         ? wanted->numbers[i]
                         : kh_column_called(sample, row, wanted->names[i]);
        if (columns[i] == KINHOP_NONE)
            return i;
    }
    return wanted->count;
}

static kinhop_status find_wanted_header(const kh_text *text, const kh_sample *sample,
                                        const kh_wanted_columns *wanted, kh_table_top *top) {
    uint32_t columns[3];
    uint32_t best_row = 0;
    uint32_t most = 0;
    for (uint32_t row = 0; row < sample->count && row <= KH_MAX_TITLE_ROWS; row++) {
        uint32_t found = locate_wanted(sample, row, wanted, columns);
        if (found == wanted->count) {
            *top = (kh_table_top){row + 1, true};
            return KINHOP_OK;
        }
        if (found > most) {
            most = found;
            best_row = row;
        }
    }
    return KH_FAIL_IN_HEAD(text, sample->rows[best_row].start,
                           "no column is called \"%s\" in \"%s\"; --columns also takes numbers.",
                           kh_show(wanted->names[most]).text,
                           kh_show(kh_sample_line(sample, best_row)).text);
}

/* A later part has a header only if that is plain to see. */
static kh_table_top find_top_of_part(const kh_sample *sample, const kh_layout *first,
                                     const kh_wanted_columns *wanted) {
    uint32_t columns[3];
    for (uint32_t row = 0; row < sample->count && row <= KH_MAX_TITLE_ROWS; row++) {
        bool is_header = kh_same_string(kh_sample_line(sample, row), first->header);
        if (row == 0 && wanted->has_names)
            is_header |= locate_wanted(sample, row, wanted, columns) == wanted->count;
        else if (row == 0)
            is_header |= kh_find_headings(sample, row, columns) >=
                         (first->header.length > 0 ? KH_USUAL_HEADING : KH_CERTAIN_HEADING);
        if (is_header)
            return (kh_table_top){row + 1, true};
    }
    return (kh_table_top){0, false};
}

/* An index is skipped if that leaves two columns. */
static uint32_t count_skipped(const kh_sample *sample, uint32_t row) {
    uint32_t index = kh_count_index_columns(sample, row);
    return index + 2 <= sample->rows[row].width ? index : 0;
}

/* Without usual names, the ends are the first columns that are neither weight nor row number. */
static void choose_ends(const kh_sample *sample, uint32_t row, uint32_t *columns) {
    if (kh_find_headings(sample, row, columns) != KH_NO_HEADING)
        return;
    uint32_t next = count_skipped(sample, row);
    for (int end = 0; end < 2; end++) {
        next += next == columns[KH_WEIGHT] && sample->rows[row].width > 2;
        columns[end] = next++;
    }
}

static bool is_free(const uint32_t *columns, uint32_t column) {
    return column != columns[KH_SOURCE] && column != columns[KH_TARGET];
}

static void assign_by_header(const kh_sample *sample, uint32_t row, const kh_wanted_columns *wanted,
                             kh_layout *layout) {
    uint32_t *columns = layout->table.columns;
    columns[KH_WEIGHT] = kh_find_heading(sample, row, weight_headings);
    columns[KH_KIND] = kh_find_heading(sample, row, "type");
    if (wanted->count > 0)
        locate_wanted(sample, row, wanted, columns);
    else
        choose_ends(sample, row, columns);
    if (!is_free(columns, columns[KH_KIND]))
        columns[KH_KIND] = KINHOP_NONE;
    if (wanted->count < 3 && !is_free(columns, columns[KH_WEIGHT]))
        columns[KH_WEIGHT] = KINHOP_NONE;
    layout->weight_is_named = columns[KH_WEIGHT] != KINHOP_NONE;

    uint32_t third = count_skipped(sample, row) + 2;
    if (!layout->weight_is_named && wanted->count == 0 && sample->rows[row].width > third &&
        is_free(columns, third) && !kh_is_word(kh_sample_field(sample, row, third), "id|type"))
        columns[KH_WEIGHT] = third;
    layout->header = kh_sample_line(sample, row);
    for (int role = 0; role <= KH_WEIGHT; role++)
        layout->headings[role] = kh_sample_field(sample, row, columns[role]);
    layout->weight_is_length = columns[KH_WEIGHT] != KINHOP_NONE &&
                               columns[KH_WEIGHT] == kh_find_heading(sample, row, length_headings);
    layout->table.notes_comments = true;
    if (wanted->count == 0 && sample->rows[row].width > 1)
        layout->table.most_width = sample->rows[row].fields;
}

static void assign_by_position(const kh_sample *sample, uint32_t first_row,
                               const kh_wanted_columns *wanted, kh_layout *layout) {
    uint32_t *columns = layout->table.columns;
    if (wanted->count > 0) {
        memcpy(columns, wanted->numbers, sizeof wanted->numbers);
        layout->weight_is_named = wanted->count == 3;
        return;
    }
    layout->table.notes_extra_fields = true;
    if (first_row < sample->count && sample->rows[first_row].width > columns[KH_TARGET] + 1 &&
        kh_is_word(kh_sample_field(sample, first_row, columns[KH_TARGET]), "->|-->|=>|--"))
        columns[KH_TARGET]++;
    for (uint32_t row = first_row; row < sample->count; row++)
        if (sample->rows[row].width > columns[KH_TARGET] + 1)
            columns[KH_WEIGHT] = columns[KH_TARGET] + 1;
}

/* All parts have weights, labels and a Type column if the first does. */
static void follow_first_part(const kh_layout *first, kh_layout *layout) {
    for (int role = KH_WEIGHT; role < KH_ROLES; role++) {
        uint32_t *column = &layout->table.columns[role];
        if (first->table.columns[role] == KINHOP_NONE)
            *column = KINHOP_NONE;
        else if (*column == KINHOP_NONE)
            *column = KH_ABSENT_COLUMN;
    }
}

static bool is_whole(kh_string field) {
    uint64_t value;
    return kh_parse_whole(field.bytes, field.length, &value);
}

static bool has_whole_names(const kh_sample *sample, uint32_t first_row, const kh_layout *layout) {
    const uint32_t *columns = layout->table.columns;
    uint32_t wholes = 0;
    for (uint32_t row = first_row; row < sample->count; row++)
        wholes += is_whole(kh_sample_field(sample, row, columns[KH_SOURCE])) &&
                  is_whole(kh_sample_field(sample, row, columns[KH_TARGET]));
    const kh_string *ends = layout->first_ends;
    return (is_whole(ends[0]) && kh_is_number(ends[1])) ||
           (kh_is_number(ends[0]) && memchr(ends[0].bytes, '.', ends[0].length) &&
            is_whole(ends[1])) ||
           2 * wholes > sample->count - first_row;
}

static void finish_table(const kh_sample *sample, kh_table_top top,
                         const kinhop_read_options *options, kh_layout *layout) {
    kh_table *table = &layout->table;
    table->dialect = sample->dialect;
    table->least_width = (uint32_t)kh_max(table->columns[0], table->columns[1]) + 1;
    table->width = table->least_width;
    if (top.first_row < sample->count)
        table->width = (uint32_t)kh_max(table->width, kh_usual_row(sample, top.first_row)->fields);
    table->width = (uint32_t)kh_min(table->width, table->most_width);
    table->header = options->header == KINHOP_DETECT ? layout->header : (kh_string){"", 0};
    for (int end = 0; end < 2 && top.first_row < sample->count; end++)
        layout->first_ends[end] = kh_sample_field(sample, top.first_row, table->columns[end]);
    layout->has_whole_names = has_whole_names(sample, top.first_row, layout);
    if (!options->weights)
        table->columns[KH_WEIGHT] = KINHOP_NONE;
    if (options->directed != KINHOP_DETECT)
        table->columns[KH_KIND] = KINHOP_NONE;
}

/* --columns settles a doubt by whether it picks the first column. */
static kinhop_status settle_short_header(const kh_text *text, const kh_sample *sample,
                                         const kh_wanted_columns *wanted, bool *is_short) {
    kh_short_header verdict = sample->count > 0 && sample->rows[0].fields > 1
                                  ? kh_judge_short_header(sample)
                                  : KH_NOT_SHORT;
    if (verdict == KH_PERHAPS_SHORT && wanted->count == 0)
        return KH_FAIL_IN_HEAD(
            text, sample->rows[0].start,
            "\"%s\" has one field fewer than the rows below it; give --columns 2,3 "
            "if they start with row names, as R writes them, or else --columns 1,2,3.",
            kh_show(kh_sample_line(sample, 0)).text);
    *is_short = verdict == KH_SURELY_SHORT ||
                (verdict == KH_PERHAPS_SHORT && wanted->numbers[0] != 0 && wanted->numbers[1] != 0);
    return KINHOP_OK;
}

/* A line such as ---|--- under a header. */
static bool is_rule(const kh_sample *sample, uint32_t row) {
    if (row >= sample->count)
        return false;
    kh_string line = kh_sample_line(sample, row);
    for (size_t i = 0; i < line.length; i++)
        if (!strchr("-+:|,; \t", line.bytes[i]))
            return false;
    return memmem(line.bytes, line.length, "---", 3);
}

/* NumPy writes a header as a comment. It stays one, but should not disagree unnoticed. */
static void doubt_commented_header(const kh_text *text, const kh_sample *sample,
                                   const kh_layout *layout) {
    const char *table = sample->rows[0].start;
    const char *line = sample->begin;
    while (line < table && kh_next_line(line, table) < table)
        line = kh_next_line(line, table);
    if (line == table || !strchr(sample->dialect.comments, *line))
        return;
    kh_sample comment;
    uint32_t columns[2];
    kh_take_sample(line + 1, table, sample->dialect.separator, 2, &comment);
    if (comment.count == 1 && comment.rows[0].width == sample->rows[0].width &&
        kh_find_headings(&comment, 0, columns) >= KH_USUAL_HEADING &&
        memcmp(columns, layout->table.columns, sizeof columns) != 0)
        kh_warn(text->context,
                "%s, line %" PRIu64 ": \"%s\" is a comment, and is not followed; give --columns "
                "%u,%u if it is the header.",
                text->source->name, kh_head_line(text, line),
                kh_show(kh_sample_line(&comment, 0)).text, columns[0] + 1, columns[1] + 1);
}

/* OSMnx, for one, has a key in the third column, and the length further on. */
static void doubt_unnamed_weight(const kh_text *text, const kh_sample *sample, uint32_t header,
                                 const kh_layout *layout) {
    const uint32_t *columns = layout->table.columns;
    uint32_t length = kh_find_heading(sample, header, length_headings);
    if (layout->weight_is_named || length == KINHOP_NONE || length == columns[KH_WEIGHT] ||
        !is_free(columns, length))
        return;
    kh_warn(text->context,
            "%s: the column \"%s\" is not read as the weight, which is the one so named or else "
            "the third; give --columns %u,%u,%u if it should be.",
            text->source->name, kh_show(kh_sample_field(sample, header, length)).text,
            columns[KH_SOURCE] + 1, columns[KH_TARGET] + 1, length + 1);
}

/* For a first part whose columns were not given. */
static kinhop_status check_guess(const kh_text *text, const kh_sample *sample, kh_table_top top,
                                 const kh_layout *layout) {
    if (kh_is_matrix(sample, top.first_row))
        return KH_FAIL_IN_HEAD(text, sample->rows[0].start,
                               "this seems to be an adjacency matrix; write it a line an edge or "
                               "as Matrix Market, or give --columns if its rows are edges.");
    if (!top.has_header && sample->count > 0)
        doubt_commented_header(text, sample, layout);
    uint32_t columns[2];
    if (!top.has_header && layout->table.columns[KH_TARGET] == 1 &&
        kh_has_better_ends(sample, top.first_row, columns))
        kh_warn(text->context,
                "%s has no header, so its first two columns are read as the edges, but columns %u "
                "and %u look more like them; give --columns %u,%u, or else --columns 1,2.",
                text->source->name, columns[0] + 1, columns[1] + 1, columns[0] + 1, columns[1] + 1);
    if (top.has_header && layout->table.columns[KH_SOURCE] == 0 &&
        sample->rows[top.first_row - 1].width > 2 &&
        kh_is_word(layout->headings[KH_SOURCE], "id|index|no|row") &&
        kh_find_headings(sample, top.first_row - 1, columns) == KH_NO_HEADING &&
        kh_counts_rows(sample, top.first_row))
        kh_warn(text->context,
                "%s: the column \"%s\" is read as the source, but seems to number the rows; "
                "--columns says which to read.",
                text->source->name, kh_show(layout->headings[KH_SOURCE]).text);
    return KINHOP_OK;
}

static kinhop_status find_top(const kh_text *text, kh_sample *sample,
                              const kinhop_read_options *options, const kh_wanted_columns *wanted,
                              const kh_layout *first, kh_layout *layout, kh_table_top *top) {
    if (options->header == KINHOP_NO || sample->count == 0)
        return KINHOP_OK;
    if (first)
        layout->header_is_short =
            first->header_is_short && kh_same_string(kh_sample_line(sample, 0), first->header);
    else
        KH_TRY(settle_short_header(text, sample, wanted, &layout->header_is_short));
    if (layout->header_is_short)
        kh_complete_header(sample);

    if (first)
        *top = find_top_of_part(sample, first, wanted);
    else if (wanted->has_names)
        KH_TRY(find_wanted_header(text, sample, wanted, top));
    else
        KH_TRY(kh_find_label_header(text, sample, options, top));
    if (!first && !top->has_header)
        *top = kh_find_top(text, sample, options->header,
                           wanted->count > 0 ? wanted->numbers : layout->table.columns);
    return KINHOP_OK;
}

kinhop_status kh_find_layout(const kh_text *text, const kinhop_read_options *options,
                             const kh_layout *first, kh_layout *layout) {
    kh_wanted_columns wanted;
    KH_TRY(kh_parse_columns(text->context, options->columns, &wanted));
    kh_sample sample;
    char separator = first ? first->table.dialect.separator : options->separator;
    kh_take_sample(text->head, text->head_end, separator, 2, &sample);
    uint32_t margin = kh_count_margin(&sample);
    if (margin > 0 && sample.rows[sample.count - 1].width < margin + 2)
        margin = 0;
    *layout = (kh_layout){
        .table = {.columns = {margin, margin + 1, KINHOP_NONE, KINHOP_NONE, KINHOP_NONE},
                  .most_width = KINHOP_NONE},
        .body = sample.begin,
        .has_rows = sample.count > 0 || !text->source->head_is_all};

    kh_table_top top = {0};
    KH_TRY(find_top(text, &sample, options, &wanted, first, layout, &top));
    if (top.has_header)
        assign_by_header(&sample, top.first_row - 1, &wanted, layout);
    else if (first)
        *layout = (kh_layout){first->table, layout->body, true, .header = first->header};
    else if (!wanted.has_names)
        assign_by_position(&sample, top.first_row, &wanted, layout);
    if (!first || top.has_header)
        KH_TRY(kh_assign_label_column(text, &sample, top, options, layout));
    if (first)
        follow_first_part(first, layout);
    else if (wanted.count == 0)
        KH_TRY(check_guess(text, &sample, top, layout));
    if (!first && wanted.count == 0 && top.has_header && options->weights)
        doubt_unnamed_weight(text, &sample, top.first_row - 1, layout);
    top.first_row += top.has_header && is_rule(&sample, top.first_row);
    if (top.first_row > 0)
        layout->body = sample.rows[top.first_row - 1].next;
    finish_table(&sample, top, options, layout);
    return KINHOP_OK;
}
