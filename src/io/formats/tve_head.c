/* The t line is `t vertices edges [labels]` in the matchers' benchmarks, `t number vertices` for
 * DAF, and `t # number` for gSpan, below which GSI adds a row of sizes. GraMi's files have none. */
#include "io/formats/tve.h"

#include "io/formats/entries.h"
#include "io/layout/sample.h"

enum {
    TVE_FIELDS = 3 /* the first of a line, which tell what it is */
};

typedef struct tve_row {
    kh_string fields[TVE_FIELDS];
    uint32_t width;
} tve_row;

static bool take_row(kh_cursor *cursor, tve_row *row) {
    *row = (tve_row){0};
    while (row->width == 0 && kh_next_row(cursor))
        row->width = kh_take_fields(cursor, row->fields, TVE_FIELDS);
    return row->width > 0;
}

static bool is_labelled_vertex(const tve_row *row) {
    uint64_t id;
    return kh_is_word(row->fields[0], "v") && kh_parse_sizes(row->fields + 1, 1, &id) &&
           row->width > 2;
}

static bool is_opening(const tve_row *row) {
    uint64_t numbers[TVE_FIELDS];
    return kh_is_word(row->fields[0], "t") &&
           (kh_is_word(row->fields[1], "#") ||
            kh_parse_sizes(row->fields + 1, (uint32_t)kh_min(row->width, TVE_FIELDS) - 1, numbers));
}

/* A spreadsheet may have put its own separator after each letter. */
static char find_separator(const kh_text *text) {
    kh_dialect lines = {.separator = ' ', .comments = "#%"};
    kh_cursor cursor = kh_cursor_over(lines, text->head, text->head_end);
    tve_row row;
    for (int seen = 0; seen <= KH_MAX_TITLE_ROWS && take_row(&cursor, &row); seen++) {
        kh_string start = {row.fields[0].bytes, kh_min(row.fields[0].length, 2)};
        if (kh_is_word(start, "v,|v;"))
            return start.bytes[1];
        if (kh_is_word(start, "v"))
            break;
    }
    return ' ';
}

kh_tve_head kh_read_tve_head(const kh_text *text) {
    kh_tve_head head = {{.separator = find_separator(text), .comments = "#%", .quotes = true},
                        .body = text->head,
                        .sizes = {KH_UNDECLARED, KH_UNDECLARED}};
    kh_cursor cursor = kh_cursor_over(head.dialect, text->head, text->head_end);
    const char *title = NULL;
    tve_row row;
    for (int titles = 0; take_row(&cursor, &row) && !is_opening(&row); titles++) {
        if (titles == KH_MAX_TITLE_ROWS || kh_is_word(row.fields[0], "v|e"))
            return head;
        title = title ? title : cursor.row;
    }
    if (row.width == 0)
        return head;
    head.title = title;
    head.has_opening = true;
    head.body = cursor.at;
    uint64_t sizes[2];
    bool has_sizes = kh_parse_sizes(row.fields + 1, 2, sizes);
    if (kh_is_word(row.fields[1], "#") && take_row(&cursor, &row) &&
        kh_parse_sizes(row.fields, 2, sizes)) {
        has_sizes = true;
        head.body = cursor.at;
    }
    if (has_sizes)
        head.sizes = (kh_tve_sizes){sizes[0], sizes[1]};
    return head;
}

/* A file's only graph has the number 0 or 1, unless it was cut from a set of them. */
kh_tve_sizes kh_tve_declared(const kh_tve_head *head, uint64_t vertices, uint64_t edges) {
    kh_tve_sizes stated = head->sizes;
    if (stated.vertices == vertices && stated.edges == edges)
        return stated;
    bool is_numbered = stated.vertices <= 1
                           ? vertices > stated.vertices || stated.edges == vertices
                           : vertices != stated.vertices && stated.edges == vertices && edges > 0;
    return is_numbered ? (kh_tve_sizes){stated.edges, KH_UNDECLARED} : stated;
}

/* What the first rows of the body are like. */
typedef struct tve_tally {
    uint32_t rows;
    uint32_t leading_vertices; /* with an id and a label */
    uint32_t vertices, edges;
} tve_tally;

static tve_tally tally_body(const kh_text *text, const kh_tve_head *head) {
    kh_cursor cursor = kh_cursor_over(head->dialect, head->body, text->head_end);
    tve_tally tally = {0};
    for (tve_row row; tally.rows < KH_SAMPLE_ROWS && take_row(&cursor, &row); tally.rows++) {
        tally.leading_vertices += tally.leading_vertices == tally.rows && is_labelled_vertex(&row);
        tally.vertices += kh_is_word(row.fields[0], "v");
        tally.edges += kh_is_word(row.fields[0], "e") && row.width > 2;
    }
    return tally;
}

/* DAF's queries have a row of neighbours for each vertex. They must not pass for edges. */
static bool lists_neighbours(const kh_text *text, const kh_tve_head *head) {
    kh_cursor cursor = kh_cursor_over(head->dialect, head->body, text->head_end);
    tve_row row;
    uint64_t numbers[TVE_FIELDS];
    return take_row(&cursor, &row) && kh_parse_sizes(row.fields, TVE_FIELDS, numbers) &&
           numbers[0] == 0 && numbers[2] > 0 && numbers[2] == row.width - TVE_FIELDS;
}

/* A table's header is no title, whatever its names, or the lines within its quotes, look like. */
static bool is_under_header(const kh_text *text, const kh_tve_head *head) {
    if (!head->title)
        return false;
    kh_sample sample;
    uint32_t columns[2];
    kh_take_sample(head->title, kh_next_line(head->title, text->head_end), 0, 2, &sample);
    return sample.count > 0 && kh_find_headings(&sample, 0, columns) == KH_CERTAIN_HEADING &&
           columns[0] == 0 && columns[1] == 1;
}

bool kh_looks_like_tve(const kh_text *text) {
    kh_tve_head head = kh_read_tve_head(text);
    tve_tally tally = tally_body(text, &head);
    uint32_t lettered = tally.vertices + tally.edges;
    if (kh_has_ending(text->source->name, ".tve|.lg|.graph"))
        return head.has_opening || tally.vertices > 0;
    if (is_under_header(text, &head))
        return false;
    if (!head.has_opening)
        return tally.leading_vertices >= 2 && lettered == tally.rows &&
               (tally.edges > 0 || tally.rows == KH_SAMPLE_ROWS);
    bool has_sizes = head.sizes.vertices != KH_UNDECLARED;
    if (has_sizes && lists_neighbours(text, &head))
        return true;
    /* One graph of a set may be a single vertex, and then the next t line comes at once. */
    return 2 * lettered >= tally.rows && tally.vertices > 0 &&
           (has_sizes || tally.leading_vertices > 0 || tally.edges > 0);
}
