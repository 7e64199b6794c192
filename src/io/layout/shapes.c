/* Any of these shapes would pass for an edge list, and give a wrong graph without a word. */
#include "io/layout/shapes.h"

#include "io/text/number.h"

enum {
    TELLING_ROWS = 3,      /* fewer may count up by chance */
    SEARCHED_COLUMNS = 16, /* for the ends of edges */
    TELLING_MATRIX = 4     /* a smaller square may have zeros on its diagonal by chance */
};

static bool is_whole(const kh_sample *sample, uint32_t row, uint32_t column, uint64_t *value) {
    kh_string field = kh_sample_field(sample, row, column);
    return kh_parse_whole(field.bytes, field.length, value);
}

static bool starts_with_wholes(const kh_sample *sample, uint32_t first) {
    uint64_t value;
    for (uint32_t row = first; row < sample->count; row++)
        if (!is_whole(sample, row, 0, &value))
            return false;
    return first < sample->count;
}

static bool first_field_recurs(const kh_sample *sample, uint32_t row) {
    kh_string name = kh_sample_field(sample, row, 0);
    for (uint32_t above = 1; above < row; above++)
        if (kh_same_string(name, kh_sample_field(sample, above, 0)))
            return true;
    return false;
}

/* Row names never repeat. R quotes them, unless it is told not to. */
kh_short_header kh_judge_short_header(const kh_sample *sample) {
    if (sample->count < 2 || kh_has_numbers(sample, 0))
        return KH_NOT_SHORT;
    bool quoted = *sample->rows[0].start == '"';
    for (uint32_t row = 1; row < sample->count; row++) {
        if (sample->rows[row].fields != sample->rows[0].fields + 1 ||
            first_field_recurs(sample, row))
            return KH_NOT_SHORT;
        quoted &=
            *sample->rows[row].start == '"' && sample->rows[row].width > sample->rows[0].fields;
    }
    bool numbered = starts_with_wholes(sample, 1) && sample->rows[1].width > sample->rows[0].fields;
    uint32_t columns[2];
    if (quoted && (numbered || sample->rows[0].fields == 1 ||
                   kh_find_headings(sample, 0, columns) >= KH_USUAL_HEADING))
        return KH_SURELY_SHORT;
    return quoted || numbered ? KH_PERHAPS_SHORT : KH_NOT_SHORT;
}

void kh_complete_header(kh_sample *sample) {
    sample->rows[0].first_column = 1;
    sample->rows[0].fields++;
    sample->rows[0].width++;
}

/* Columns that have no names of their own are called 0, 1 and so on. */
static bool counts_columns(const kh_sample *sample, uint32_t row) {
    kh_cursor cursor = kh_sample_cursor(sample, row);
    uint64_t value;
    for (kh_string field; kh_next_field(&cursor, &field);)
        if (cursor.column > 1 &&
            !(kh_parse_whole(field.bytes, field.length, &value) && value == cursor.column - 2))
            return false;
    return true;
}

bool kh_heads_row_numbers(const kh_sample *sample, uint32_t row) {
    if (sample->rows[row].first_column > 0)
        return true;
    return kh_sample_field(sample, row, 0).length == 0 && starts_with_wholes(sample, row + 1) &&
           sample->rows[row].fields == sample->rows[row + 1].fields &&
           (!kh_has_numbers(sample, row) || counts_columns(sample, row));
}

uint32_t kh_count_index_columns(const kh_sample *sample, uint32_t row) {
    static const char headings[] = "|Unnamed: 0|Unnamed: 0.1|...1";
    uint32_t count = 0;
    kh_cursor cursor = kh_sample_cursor(sample, row);
    for (kh_string field; kh_next_field(&cursor, &field);) {
        count = cursor.column - 1;
        if (!kh_is_word(field, headings))
            break;
    }
    return count;
}

uint32_t kh_count_margin(const kh_sample *sample) {
    uint32_t margin = sample->count > 0 ? UINT32_MAX : 0;
    for (uint32_t row = 0; row < sample->count; row++) {
        kh_cursor cursor = kh_sample_cursor(sample, row);
        uint32_t empty = 0;
        for (kh_string field; kh_next_field(&cursor, &field) && field.length == 0;)
            empty++;
        margin = (uint32_t)kh_min(margin, empty);
    }
    return margin;
}

bool kh_counts_rows(const kh_sample *sample, uint32_t first) {
    uint64_t start;
    uint64_t value;
    if (sample->count < first + TELLING_ROWS || !is_whole(sample, first, 0, &start))
        return false;
    for (uint32_t row = first; row < sample->count; row++)
        if (!is_whole(sample, row, 0, &value) || value - start != row - first)
            return false;
    return true;
}

/* With labels, the rows are named as the columns are; without, the diagonal is zero. */
bool kh_is_matrix(const kh_sample *sample, uint32_t first) {
    if (first >= sample->count)
        return false;
    bool labelled = first > 0 && kh_sample_field(sample, first - 1, 0).length == 0;
    uint32_t size = sample->rows[first].fields - labelled;
    if (size < (labelled ? TELLING_ROWS : TELLING_MATRIX) ||
        sample->count != kh_min((uint64_t)first + size, KH_SAMPLE_ROWS))
        return false;
    for (uint32_t row = first; row < sample->count; row++) {
        kh_string label = kh_sample_field(sample, row, 0);
        if (labelled ? !kh_same_string(label, kh_sample_field(sample, first - 1, row - first + 1))
                     : !kh_is_zero(kh_sample_field(sample, row, row - first)))
            return false;
    }
    /* Three edges that pandas has numbered look the same, but for the diagonal. */
    return !labelled || size > TELLING_ROWS || !counts_columns(sample, first - 1) ||
           kh_is_zero(kh_sample_field(sample, first + 1, 2));
}

static bool is_text(kh_string field) {
    return !kh_is_missing(field) && !kh_is_number(field);
}

/* Whether several texts are in both columns, and no row is a loop. Attributes
 * of the two ends, such as their countries, often agree within a row. */
static bool link_texts(const kh_sample *sample, uint32_t first, const uint32_t ends[2]) {
    kh_string shared[TELLING_ROWS];
    uint32_t count = 0;
    for (uint32_t row = first; row < sample->count; row++) {
        kh_string name = kh_sample_field(sample, row, ends[0]);
        if (!is_text(name) || kh_same_string(name, kh_sample_field(sample, row, ends[1])))
            return false;
        bool is_new = count < TELLING_ROWS;
        for (uint32_t i = 0; i < count; i++)
            is_new &= !kh_same_string(name, shared[i]);
        for (uint32_t other = first; is_new && other < sample->count; other++)
            if (kh_same_string(name, kh_sample_field(sample, other, ends[1]))) {
                shared[count++] = name;
                break;
            }
    }
    return count == TELLING_ROWS;
}

/* Text beside numbers may be a bipartite graph, so it takes a better pair to raise a doubt. */
bool kh_has_better_ends(const kh_sample *sample, uint32_t first, uint32_t ends[2]) {
    uint32_t unlike = 0;
    for (uint32_t row = first; row < sample->count; row++)
        unlike +=
            is_text(kh_sample_field(sample, row, 0)) != is_text(kh_sample_field(sample, row, 1));
    if (2 * unlike <= sample->count - first)
        return false;
    uint32_t width = (uint32_t)kh_min(sample->rows[first].width, SEARCHED_COLUMNS);
    for (ends[1] = 2; ends[1] < width; ends[1]++)
        for (ends[0] = 0; ends[0] < ends[1]; ends[0]++)
            if (link_texts(sample, first, ends))
                return true;
    return false;
}
