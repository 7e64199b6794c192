/* The separator is the one under which a row has the usual headings, or else ends in NetworkX's
 * dictionary, or else the one that gives the most rows one number of fields. */
#include "io/layout/sample.h"

#include "io/text/number.h"

/* A tie goes to the earlier, which is the less likely to be part of a name. */
static const char separators[] = "\t;,| ";

kh_cursor kh_sample_cursor(const kh_sample *sample, uint32_t row) {
    kh_cursor cursor = kh_cursor_over(sample->dialect, sample->rows[row].start, sample->end);
    kh_next_row(&cursor);
    cursor.column = sample->rows[row].first_column;
    return cursor;
}

kh_string kh_sample_field(const kh_sample *sample, uint32_t row, uint32_t column) {
    kh_cursor cursor = kh_sample_cursor(sample, row);
    for (kh_string field; kh_next_field(&cursor, &field);)
        if (cursor.column - 1 == column)
            return field;
    return (kh_string){"", 0};
}

kh_string kh_sample_line(const kh_sample *sample, uint32_t row) {
    const char *start = sample->rows[row].start;
    return (kh_string){start, (size_t)(kh_line_end(start, sample->end) - start)};
}

const kh_sample_row *kh_usual_row(const kh_sample *sample, uint32_t first) {
    const kh_sample_row *usual = &sample->rows[first];
    uint32_t most = 0;
    for (uint32_t row = first; row < sample->count; row++) {
        uint32_t alike = 0;
        for (uint32_t other = first; other <= row; other++)
            alike += sample->rows[other].fields == sample->rows[row].fields;
        if (alike >= most) {
            most = alike;
            usual = &sample->rows[row];
        }
    }
    return usual;
}

bool kh_has_numbers(const kh_sample *sample, uint32_t row) {
    kh_cursor cursor = kh_sample_cursor(sample, row);
    for (kh_string field; kh_next_field(&cursor, &field);)
        if (kh_is_number(field))
            return true;
    return false;
}

bool kh_column_holds_only(const kh_sample *sample, uint32_t first, uint32_t column,
                          const char *words) {
    for (uint32_t row = first; row < sample->count; row++)
        if (!kh_is_word(kh_sample_field(sample, row, column), words))
            return false;
    return true;
}

bool kh_is_missing(kh_string field) {
    return kh_is_word(field, "|na|n/a|nan|-nan|null|none|\\N|?|-|{}");
}

/* ---- Headings ---- */

/* Neo4j writes weight:float, but :START_ID(Person) and user:START_ID. */
static kh_string without_type(kh_string heading) {
    const char *bracket = memchr(heading.bytes, '(', heading.length);
    if (bracket)
        heading.length = (size_t)(bracket - heading.bytes);
    const char *colon = memchr(heading.bytes, ':', heading.length);
    if (!colon || colon == heading.bytes)
        return heading;
    kh_string name = {heading.bytes, (size_t)(colon - heading.bytes)};
    kh_string type = {colon + 1, heading.length - name.length - 1};
    if (kh_is_word(type, "start_id|end_id"))
        return type;
    return kh_is_word(type, "byte|short|int|long|float|double|string") ? name : heading;
}

/* "FromNodeId" and "from_id" both become "from". The result lies in `letters`. */
static kh_string essence(kh_string heading, char *letters, size_t capacity) {
    static const char *const fillers[] = {"node", "vertex", "name", "id"};
    size_t length = 0;
    heading = without_type(heading);
    if (heading.length > capacity)
        return (kh_string){letters, 0};
    for (size_t i = 0; i < heading.length; i++) {
        if (strchr(" _-.:~", heading.bytes[i]))
            continue;
        letters[length++] = kh_lower_case(heading.bytes[i]);
        for (size_t filler = 0; filler < KH_COUNT_OF(fillers); filler++) {
            size_t size = strlen(fillers[filler]);
            if (length >= size && memcmp(letters + length - size, fillers[filler], size) == 0)
                length -= size;
        }
    }
    return (kh_string){letters, length};
}

uint32_t kh_find_heading(const kh_sample *sample, uint32_t row, const char *words) {
    char letters[32];
    uint32_t found = KINHOP_NONE;
    kh_cursor cursor = kh_sample_cursor(sample, row);
    for (kh_string field; kh_next_field(&cursor, &field);) {
        if (kh_is_number(field))
            continue;
        if (kh_is_word(field, words))
            return cursor.column - 1;
        if (found == KINHOP_NONE && kh_is_word(essence(field, letters, sizeof letters), words))
            found = cursor.column - 1;
    }
    return found;
}

uint32_t kh_column_called(const kh_sample *sample, uint32_t row, kh_string name) {
    uint32_t found = KINHOP_NONE;
    kh_cursor cursor = kh_sample_cursor(sample, row);
    for (kh_string field; kh_next_field(&cursor, &field);) {
        if (kh_same_string(field, name))
            return cursor.column - 1;
        if (found == KINHOP_NONE && kh_same_word(field, name))
            found = cursor.column - 1;
    }
    return found;
}

kh_heading kh_find_headings(const kh_sample *sample, uint32_t row, uint32_t columns[2]) {
    static const struct {
        const char *source, *target;
        kh_heading sureness;
    } pairs[] = {
        {"source|src", "target|tgt|trg|dst|dest|destination", KH_CERTAIN_HEADING},
        {"from", "to", KH_USUAL_HEADING},
        {"origin|sender|source|src", "destination|dest|receiver|recipient|sink|to|target",
         KH_USUAL_HEADING},
        {"start|parent|follower", "end|child|followee", KH_USUAL_HEADING},
        {"1|v1", "2|v2", KH_VAGUE_HEADING},
        {"column1|col1", "column2|col2", KH_VAGUE_HEADING},
        {"_c0", "_c1", KH_USUAL_HEADING},
        {"u", "v", KH_VAGUE_HEADING},
    };
    for (size_t i = 0; i < KH_COUNT_OF(pairs); i++) {
        uint32_t source = kh_find_heading(sample, row, pairs[i].source);
        uint32_t target = kh_find_heading(sample, row, pairs[i].target);
        if (source != KINHOP_NONE && target != KINHOP_NONE) {
            columns[0] = source;
            columns[1] = target;
            return pairs[i].sureness;
        }
    }
    return KH_NO_HEADING;
}

/* ---- The separator ---- */

void kh_resample(kh_dialect dialect, kh_sample *sample) {
    sample->dialect = dialect;
    sample->count = 0;
    kh_cursor cursor = kh_cursor_over(sample->dialect, sample->begin, sample->end);
    while (sample->count < KH_SAMPLE_ROWS && kh_next_row(&cursor)) {
        uint32_t width = kh_take_fields(&cursor, NULL, 0);
        /* A faulty row is sampled, so that it is not taken for the end of the file. */
        if (cursor.fault != KH_WELL_FORMED)
            width = (uint32_t)kh_max(width, 1);
        if (width > 0)
            sample->rows[sample->count++] = (kh_sample_row){
                cursor.row, cursor.at, (uint32_t)kh_max(cursor.column, 1), width, 0};
    }
}

static bool has_dictionaries(const kh_sample *sample) {
    for (uint32_t row = 0; row < sample->count && row < KH_MAX_TITLE_ROWS; row++) {
        kh_string third = kh_sample_field(sample, row, 2);
        kh_string line = kh_sample_line(sample, row);
        if (third.length > 0 && *third.bytes == '{' && third.bytes[-1] != '"' &&
            line.bytes[line.length - 1] == '}')
            return true;
    }
    return false;
}

static void sample_with(char separator, kh_sample *sample) {
    kh_dialect dialect = {.separator = separator, .comments = "#%", .quotes = true};
    kh_resample(dialect, sample);
    if (has_dictionaries(sample)) {
        dialect.dictionaries = true;
        kh_resample(dialect, sample);
    }
}

/* Counts the words of a field, and how many of them, from the last, are numbers. */
static uint32_t count_words(kh_string field, uint32_t *numbers) {
    kh_dialect words = {.separator = ' ', .comments = ""};
    kh_cursor cursor = kh_cursor_over(words, field.bytes, field.bytes + field.length);
    *numbers = 0;
    kh_next_row(&cursor);
    for (kh_string word; kh_next_field(&cursor, &word);)
        *numbers = kh_is_number(word) ? *numbers + 1 : 0;
    return cursor.column;
}

/* Whether the row seems to be split in the wrong places. */
static bool is_misread(const kh_sample *sample, uint32_t row, uint32_t names) {
    if (sample->rows[row].fields < 2)
        return true;
    kh_string first = kh_sample_field(sample, row, 0);
    kh_string second = kh_sample_field(sample, row, 1);
    if (first.length == 0 || *sample->rows[row].start == '"')
        return false;
    uint32_t numbers;
    uint32_t words = count_words(first, &numbers);
    switch (sample->dialect.separator) {
    case ' ': /* as in `a, b` */
        return strchr(",;", first.bytes[first.length - 1]) || kh_is_word(second, ",|;");
    case ',': /* as in `a b 1,5` */
        return words > names && numbers > 0 && second.length > 0 && kh_is_digit(*second.bytes);
    case '\t': /* as in `1 2<tab>5` */
        return (words > 1 && numbers == words) ||
               ((words = count_words(second, &numbers)) > 1 && numbers == words);
    default:
        return false;
    }
}

static uint32_t score(const kh_sample *sample, uint32_t names) {
    uint32_t columns[2];
    for (uint32_t row = 0; row < sample->count && row < KH_MAX_TITLE_ROWS; row++)
        if (kh_find_headings(sample, row, columns) >= KH_USUAL_HEADING &&
            kh_usual_row(sample, row)->fields > 1)
            return 3 * KH_SAMPLE_ROWS;
    if (sample->dialect.dictionaries)
        return 2 * KH_SAMPLE_ROWS;
    /* Blanks are common in names, so they win only by giving rows one width. */
    uint32_t usual = sample->count > 0 ? kh_usual_row(sample, 0)->fields : 0;
    uint32_t fitting = 0;
    for (uint32_t row = 0; row < sample->count; row++)
        fitting += !is_misread(sample, row, names) &&
                   (sample->dialect.separator != ' ' || sample->rows[row].fields == usual);
    return fitting;
}

/* Excel writes and reads a first line such as `sep=;`. */
static char take_stated_separator(kh_sample *sample) {
    static const char lead[] = "sep=";
    size_t length = sizeof lead - 1;
    const char *line = sample->begin;
    if (kh_line_end(line, sample->end) - line != (ptrdiff_t)length + 1 ||
        memcmp(line, lead, length) != 0 || !strchr(separators, line[length]))
        return 0;
    sample->begin = kh_next_line(line, sample->end);
    return line[length];
}

void kh_take_sample(const char *begin, const char *end, char separator, uint32_t names,
                    kh_sample *sample) {
    sample->begin = begin;
    sample->end = end;
    char stated = take_stated_separator(sample);
    if (!separator)
        separator = stated;
    if (!separator) {
        separator = ' ';
        uint32_t best = 0;
        for (const char *candidate = separators; *candidate; candidate++) {
            if (!memchr(begin, *candidate, (size_t)(end - begin)))
                continue;
            sample_with(*candidate, sample);
            uint32_t points = score(sample, names);
            if (points > best) {
                best = points;
                separator = *candidate;
            }
        }
    }
    sample_with(separator, sample);
}
