/* A column is a coordinate unless it is mostly text, empty, an index, or headed like an id. One of
 * the others names the rows. */
#include "io/layout/shapes.h"
#include "io/text/number.h"
#include "io/vectors/layout.h"

/* How good a column is for names. */
typedef enum merit {
    COORDINATES,
    MARGIN,
    INDEX,
    TEXT,
    HEADED
} merit;

static void judge_columns(const kh_sample *sample, uint32_t header, uint32_t first_row,
                          uint32_t width, uint8_t *merits) {
    int words[KH_MAX_VECTOR_COLUMNS] = {0}; /* less the numbers */
    for (uint32_t row = first_row; row < sample->count; row++) {
        kh_cursor cursor = kh_sample_cursor(sample, row);
        for (kh_string field; kh_next_field(&cursor, &field) && cursor.column <= width;)
            words[cursor.column - 1] += kh_is_number(field) ? -1 : !kh_is_missing(field);
    }
    uint32_t margin = kh_count_margin(sample);
    uint32_t index = header != KINHOP_NONE ? kh_count_index_columns(sample, header) : 0;
    for (uint32_t column = 0; column < width; column++)
        merits[column] = column < margin     ? MARGIN
                         : words[column] > 0 ? TEXT
                         : column < index    ? INDEX
                                             : COORDINATES;
    if (header == KINHOP_NONE)
        return;
    kh_cursor cursor = kh_sample_cursor(sample, header);
    for (kh_string field; kh_next_field(&cursor, &field) && cursor.column <= width;) {
        static const char suffix[] = "_id";
        size_t tail = kh_min(field.length, strlen(suffix));
        if (kh_is_word(field, KH_NAME_HEADINGS) ||
            kh_is_word((kh_string){field.bytes + field.length - tail, tail}, suffix))
            merits[cursor.column - 1] = HEADED;
    }
}

static kinhop_status find_wanted(const kh_text *text, const kh_sample *sample, uint32_t header,
                                 kh_string wanted, kh_vector_layout *layout) {
    uint64_t number;
    if (kh_parse_digits(wanted.bytes, wanted.length, &number))
        layout->name_column = (uint32_t)kh_min(number - 1, KINHOP_NONE);
    else if (header != KINHOP_NONE)
        layout->name_column = kh_column_called(sample, header, wanted);
    if (layout->name_column < layout->width)
        return KINHOP_OK;
    return KH_FAIL(
        text->context, KINHOP_BAD_ARGUMENT,
        "%s has no column \"%s\"; --names takes a heading, a number from 1 to %u, or none.",
        text->source->name, kh_show(wanted).text, layout->width);
}

kinhop_status kh_assign_roles(const kh_text *text, const kh_sample *sample, uint32_t header,
                              uint32_t first_row, const char *names, kh_vector_layout *layout) {
    kh_string wanted = {names, names ? strlen(names) : 0};
    if (names && kh_is_word(wanted, "none")) {
        layout->dimensions = layout->width;
        return KINHOP_OK;
    }
    uint8_t merits[KH_MAX_VECTOR_COLUMNS] = {0};
    judge_columns(sample, header, first_row, layout->width, merits);
    if (names)
        KH_TRY(find_wanted(text, sample, header, wanted, layout));
    for (uint32_t column = 0, best = MARGIN; !names && column < layout->width; column++) {
        if (merits[column] > best) {
            best = merits[column];
            layout->name_column = column;
        }
    }
    for (uint32_t column = 0; column < layout->width; column++) {
        if (column == layout->name_column)
            layout->roles[column] = KH_ROW_NAME;
        else if (merits[column] == COORDINATES)
            layout->dimensions++;
        else
            layout->roles[column] = KH_LEFT_OUT;
        if (layout->roles[column] == KH_LEFT_OUT && merits[column] >= TEXT)
            kh_warn(
                text->context, "%s: column %u (\"%s\") holds text or ids, and is left out.",
                text->source->name, column + 1,
                kh_show(kh_sample_field(sample, header != KINHOP_NONE ? header : first_row, column))
                    .text);
    }
    if (layout->dimensions == layout->width && layout->width > 1 &&
        kh_counts_rows(sample, first_row))
        kh_warn(text->context,
                "%s: the first column is read as a coordinate, but seems to number the rows; give "
                "--names 1 if it does, or else --names none.",
                text->source->name);
    return KINHOP_OK;
}
