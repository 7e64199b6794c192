/* --columns is itself a row of CSV, so a heading with a comma in it can be quoted. */
#include "io/layout/options.h"

#include "io/text/cursor.h"

kinhop_status kh_parse_columns(kinhop_context *context, const char *columns,
                               kh_wanted_columns *wanted) {
    *wanted = (kh_wanted_columns){.numbers = {KINHOP_NONE, KINHOP_NONE, KINHOP_NONE}};
    if (!columns)
        return KINHOP_OK;
    kh_dialect list = {.separator = ',', .comments = "", .quotes = true};
    kh_cursor cursor = kh_cursor_over(list, columns, columns + strlen(columns));
    kh_next_row(&cursor);
    wanted->count = kh_take_fields(&cursor, wanted->names, 3);
    bool is_valid = wanted->count == cursor.column && wanted->count >= 2 && wanted->count <= 3;
    for (uint32_t i = 0; is_valid && i < wanted->count; i++) {
        uint64_t number;
        if (kh_parse_digits(wanted->names[i].bytes, wanted->names[i].length, &number)) {
            is_valid = number >= 1 && number < KH_ABSENT_COLUMN;
            wanted->numbers[i] = (uint32_t)number - 1;
        } else {
            is_valid = wanted->names[i].length > 0;
            wanted->has_names = true;
        }
    }
    if (is_valid && !kh_same_string(wanted->names[0], wanted->names[1]))
        return KINHOP_OK;
    return KH_FAIL(context, KINHOP_BAD_ARGUMENT,
                   "The columns \"%s\" must be a source, another for the target, and perhaps a "
                   "weight: names or numbers from 1, with commas between.",
                   columns);
}

static bool edge_labels_are(const kinhop_read_options *options, const char *words) {
    const char *given = options->edge_labels;
    return given && kh_is_word((kh_string){given, strlen(given)}, words);
}

bool kh_drops_edge_labels(const kinhop_read_options *options) {
    return edge_labels_are(options, "none");
}

bool kh_picks_edge_labels(const kinhop_read_options *options) {
    return options->edge_labels && !edge_labels_are(options, "none|auto");
}

const char *kh_table_option(const kinhop_read_options *options) {
    if (options->columns)
        return "--columns";
    if (options->vertex_file || options->vertex_count != KINHOP_NONE)
        return "--vertices";
    if (kh_picks_edge_labels(options))
        return "--edge-labels";
    if (options->header != KINHOP_DETECT)
        return options->header == KINHOP_YES ? "--header" : "--no-header";
    return options->separator ? "--separator" : NULL;
}
