/* Tells a header, and titles above it, from the first edges. A header has the usual names, or is
 * text above numbers. The sign of an edge is that its names come again. */
#include "io/layout/layout.h"
#include "io/layout/shapes.h"
#include "io/text/number.h"

#include <inttypes.h>

enum {
    JUDGED_COLUMNS = 16, /* are searched for text above numbers */
    RECALL_ROWS = 2000   /* are searched for a name */
};

typedef struct judge {
    const kh_text *text;
    const kh_sample *sample;
    const uint32_t *ends;
} judge;

/* Whether either name is a source or target below the row, in other than a copy of the row. */
static bool names_recur(const kh_sample *sample, uint32_t row, const uint32_t ends[2]) {
    kh_string line = kh_sample_line(sample, row);
    kh_string source = kh_sample_field(sample, row, ends[0]);
    kh_string target = kh_sample_field(sample, row, ends[1]);
    kh_cursor cursor = kh_cursor_over(sample->dialect, sample->rows[row].next, sample->end);
    for (int seen = 0; seen < RECALL_ROWS && kh_next_row(&cursor); seen++) {
        kh_string other = {cursor.row, (size_t)(kh_line_end(cursor.row, cursor.end) - cursor.row)};
        if (kh_repeats_line(other, line))
            continue;
        for (kh_string field; kh_next_field(&cursor, &field);)
            if ((cursor.column - 1 == ends[0] || cursor.column - 1 == ends[1]) &&
                field.length > 0 &&
                (kh_same_string(field, source) || kh_same_string(field, target)))
                return true;
    }
    return false;
}

static uint32_t count_numeric_ends(const judge *job, uint32_t row) {
    return kh_is_number(kh_sample_field(job->sample, row, job->ends[0])) +
           kh_is_number(kh_sample_field(job->sample, row, job->ends[1]));
}

/* Most rows below must have a number, so that one bad value does not hide a header. */
static bool is_text_above_numbers(const kh_sample *sample, uint32_t row, uint32_t column) {
    kh_string top = kh_sample_field(sample, row, column);
    if (kh_is_missing(top) || kh_is_number(top))
        return false;
    uint32_t numbers = 0;
    uint32_t words = 0;
    for (uint32_t below = row + 1; below < sample->count; below++) {
        kh_string field = kh_sample_field(sample, below, column);
        if (kh_is_number(field))
            numbers++;
        else
            words += !kh_is_missing(field) && !kh_same_string(field, top);
    }
    return numbers > 4 * words;
}

static bool has_text_above_numbers(const judge *job, uint32_t row) {
    const kh_sample *sample = job->sample;
    for (uint32_t column = 0; column < kh_min(sample->rows[row].width, JUDGED_COLUMNS); column++)
        if (is_text_above_numbers(sample, row, column))
            return true;
    return is_text_above_numbers(sample, row, job->ends[0]);
}

static bool may_be_title(const judge *job, uint32_t row) {
    if (job->sample->rows[row].width < 2)
        return !kh_is_number(kh_sample_field(job->sample, row, 0));
    return count_numeric_ends(job, row) < 2 &&
           (count_numeric_ends(job, row) > 0 || !names_recur(job->sample, row, job->ends));
}

/* Whether a name and the one below it are of one family, as node1 and node7, or u and w. */
static bool look_alike(kh_string top, kh_string below) {
    if (kh_is_number(below))
        return false;
    if (top.length <= 2)
        return below.length <= 2 || *below.bytes == *top.bytes;
    return below.length >= 2 && memcmp(top.bytes, below.bytes, 2) == 0;
}

static bool has_usual_headings(const judge *job, uint32_t row) {
    const kh_sample *sample = job->sample;
    uint32_t columns[2];
    kh_heading sureness = kh_find_headings(sample, row, columns);
    if (sureness == KH_NO_HEADING || sureness == KH_CERTAIN_HEADING)
        return sureness == KH_CERTAIN_HEADING;
    if (sureness == KH_VAGUE_HEADING &&
        (row > 0 || sample->count == 1 || count_numeric_ends(job, row) > 0 ||
         look_alike(kh_sample_field(sample, 0, columns[0]),
                    kh_sample_field(sample, 1, columns[0]))))
        return false;
    /* Below a row like itself, it is more likely an edge between common words. */
    if (row > 0 && sample->rows[row - 1].width == sample->rows[row].width)
        return false;
    return !names_recur(sample, row, columns);
}

static void warn(const judge *job, uint32_t row, const char *doubt) {
    kh_warn(job->text->context, "%s, line %" PRIu64 ": \"%s\" %s.", job->text->source->name,
            kh_head_line(job->text, job->sample->rows[row].start),
            kh_show(kh_sample_line(job->sample, row)).text, doubt);
}

/* Warns of the first skipped row that is as wide as an edge. */
static void doubt_titles(const judge *job, uint32_t titles, uint32_t least, uint32_t most) {
    for (uint32_t row = 0; row < titles; row++) {
        if (job->sample->rows[row].width >= least && job->sample->rows[row].width <= most) {
            warn(job, row, "is skipped as a title; give --no-header if it is an edge");
            return;
        }
    }
}

/* pandas heads columns that have no names with 0, 1 and so on. That shows only above text. */
static bool numbers_its_columns(const judge *job) {
    const kh_sample *sample = job->sample;
    return sample->count > 1 && kh_is_word(kh_sample_field(sample, 0, 0), "0") &&
           kh_is_word(kh_sample_field(sample, 0, 1), "1") && count_numeric_ends(job, 1) < 2 &&
           !names_recur(sample, 0, job->ends);
}

static bool may_be_header(const judge *job) {
    const kh_sample *sample = job->sample;
    if (sample->count < 2 || sample->rows[0].width < 2 || count_numeric_ends(job, 0) == 2)
        return false;
    uint32_t columns[2];
    if (has_text_above_numbers(job, 0) || kh_find_headings(sample, 0, columns) >= KH_USUAL_HEADING)
        return true;
    for (uint32_t column = 0; column < kh_min(sample->rows[0].width, JUDGED_COLUMNS); column++)
        if (kh_is_number(kh_sample_field(sample, 0, column)))
            return false;
    return !look_alike(kh_sample_field(sample, 0, job->ends[0]),
                       kh_sample_field(sample, 1, job->ends[0])) &&
           !names_recur(sample, 0, job->ends);
}

/* With no usual names to go by, titles are known by being of another width than the table. */
static kh_table_top find_by_shape(const judge *job, kinhop_choice header) {
    const kh_sample *sample = job->sample;
    uint32_t usual = kh_usual_row(sample, 0)->fields;
    uint32_t row = 0;
    while (row + 1 < sample->count && row < KH_MAX_TITLE_ROWS && may_be_title(job, row) &&
           (sample->rows[row].width < 2 ||
            (sample->rows[row].fields != usual && header != KINHOP_YES)))
        row++;
    if (header == KINHOP_YES)
        return (kh_table_top){row + 1, true};
    if (count_numeric_ends(job, row) == 0 && has_text_above_numbers(job, row) &&
        !names_recur(sample, row, job->ends))
        return (kh_table_top){row + 1, true};
    if (row > 0 && count_numeric_ends(job, row) == 2) {
        doubt_titles(job, row, 2, UINT32_MAX);
        return (kh_table_top){row, false};
    }
    if (may_be_header(job) || numbers_its_columns(job))
        warn(job, 0, "is read as an edge; give --header if it is a header, or else --no-header");
    return (kh_table_top){0, false};
}

kh_table_top kh_find_top(const kh_text *text, const kh_sample *sample, kinhop_choice header,
                         const uint32_t ends[2]) {
    judge job = {text, sample, ends};
    /* A matrix's labels may be anything. */
    if (kh_sample_field(sample, 0, 0).length == 0 && kh_is_matrix(sample, 1))
        return (kh_table_top){1, true};
    for (uint32_t row = 0; row < sample->count && row <= KH_MAX_TITLE_ROWS; row++) {
        uint32_t width = sample->rows[row].width;
        /* A title may use the same words, as in "Links from source to target". */
        bool is_sentence = row + 1 < sample->count && sample->dialect.separator == ' ' &&
                           has_usual_headings(&job, row + 1) && sample->rows[row + 1].width < width;
        bool has_corner = width > 2 && kh_heads_row_numbers(sample, row);
        if (has_corner || (!is_sentence && has_usual_headings(&job, row))) {
            doubt_titles(&job, row, width, width);
            return (kh_table_top){row + 1, true};
        }
        if (!may_be_title(&job, row))
            break;
    }
    return find_by_shape(&job, header);
}
