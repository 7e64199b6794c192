/* Reads a typed pattern, by recursive descent:
 *
 *     pattern = chain {("," | ";" | line end) chain}
 *     chain   = vertex {edge vertex}
 *     vertex  = name [":" label] | "(" [name] [":" label] ")"
 *     edge    = ["<"] "-" ["-" | "[" [[text] ":"] [label] "]" "-"] [">"]
 *     name    = text | "*"
 *     label   = text | "*"
 *     text    = word | anything in quotes */
#include "graph/match/query.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    SPARE_NAME_BYTES = sizeof "_128" /* for a vertex that was given none */
};

typedef struct pattern_parser {
    kinhop_context *context;
    kinhop_query *query;
    const char *start, *at;
    const char *token_end; /* of the last that was taken */
    char *texts;           /* where the next name or label goes */
} pattern_parser;

/* ---- Characters ---- */

static bool continues_character(char byte) {
    return (byte & 0xC0) == 0x80;
}

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Of a blank beyond ASCII's: a no-break space, or the byte-order mark of a file. Else 0. */
static size_t bytes_of_wide_blank(const char *at) {
    return starts_with(at, "\xC2\xA0") ? 2 : starts_with(at, "\xEF\xBB\xBF") ? 3 : 0;
}

/* Any script may be in a word, but not the dashes, arrows, quotes and wide commas that come with
 * pasted text: they would silently make one name of a whole chain. */
static bool is_in_word(const char *at) {
    const unsigned char *bytes = (const unsigned char *)at;
    if (bytes[0] < 0x80)
        return (unsigned)(bytes[0] | 0x20) - 'a' < 26 || (unsigned)bytes[0] - '0' < 10 ||
               bytes[0] == '_' || bytes[0] == '.';
    bool is_symbol = bytes[0] == 0xC2 || bytes[0] == 0xE2; /* U+0080 to 00BF, 2000 to 2FFF */
    bool is_wide_mark = (starts_with(at, "\xE3\x80") && bytes[2] <= 0x83) || /* U+3000 to 3003 */
                        (starts_with(at, "\xEF\xBC") && bytes[2] <= 0x9F);   /* U+FF00 to FF1F */
    return !is_symbol && !is_wide_mark && !bytes_of_wide_blank(at);
}

static bool is_quote(char byte) {
    return byte && strchr("\"'`", byte);
}

static bool is_at_text(const pattern_parser *parser) {
    return is_quote(*parser->at) || is_in_word(parser->at);
}

/* Ends a token at `end`, and skips the blanks after it. */
static void move_to(pattern_parser *parser, const char *end) {
    parser->token_end = end;
    parser->at = end + strspn(end, " \t\r\n");
    while (bytes_of_wide_blank(parser->at)) {
        parser->at += bytes_of_wide_blank(parser->at);
        parser->at += strspn(parser->at, " \t\r\n");
    }
}

static bool accept_mark(pattern_parser *parser, char mark) {
    bool found = *parser->at == mark;
    if (found)
        move_to(parser, parser->at + 1);
    return found;
}

static bool is_on_new_line(const pattern_parser *parser) {
    const char *blank = parser->token_end;
    while (blank < parser->at && *blank != '\n' && *blank != '\r')
        blank++;
    return blank < parser->at;
}

/* ---- Faults ---- */

__attribute__((format(printf, 4, 5))) static void record_fault(const pattern_parser *parser,
                                                               const char *where,
                                                               kinhop_status status,
                                                               const char *format, ...) {
    size_t line = 1, column = 1;
    for (const char *at = parser->start; at < where; at++) {
        bool ends_line = *at == '\n' || (*at == '\r' && at[1] != '\n');
        line += ends_line;
        column = ends_line ? 1 : column + !continues_character(*at);
    }
    char cause[KH_SENTENCE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    if (strpbrk(parser->start, "\r\n"))
        kh_record_failure(parser->context, status, "The pattern, line %zu, column %zu: %s.", line,
                          column, cause);
    else
        kh_record_failure(parser->context, status, "The pattern, column %zu: %s.", column, cause);
}

#define FAULT(parser, where, status, ...)                                                          \
    (record_fault(parser, where, status, __VA_ARGS__), (status))

static kinhop_status miss(const pattern_parser *parser, const char *wanted) {
    const char *at = parser->at;
    if (!*at)
        return FAULT(parser, at, KINHOP_BAD_INPUT, "it ends where %s should be", wanted);
    int length = 1;
    while (length < KH_SHOWN_BYTES &&
           (continues_character(at[length]) || (is_in_word(at) && is_in_word(at + length))))
        length++;
    bool is_grammar = strchr("<->[]():,;", *at) || is_quote(*at);
    return FAULT(parser, at, KINHOP_BAD_INPUT, "\"%.*s\" stands where %s should be%s", length, at,
                 wanted,
                 is_grammar ? "" : "; a name or label with blanks or punctuation needs quotes");
}

/* ---- Names and labels ---- */

/* A quote within is doubled. */
static kinhop_status copy_quoted(pattern_parser *parser) {
    const char quote = *parser->at, *at = parser->at + 1;
    for (; *at != quote || at[1] == quote; at += *at == quote ? 2 : 1) {
        if (!*at)
            return FAULT(parser, parser->at, KINHOP_BAD_INPUT, "this quote is never closed");
        *parser->texts++ = *at;
    }
    move_to(parser, at + 1);
    return KINHOP_OK;
}

/* The full stop of a sentence would make a new vertex of the last in a cycle. */
static kinhop_status copy_word(pattern_parser *parser) {
    const char *at = parser->at;
    while (is_in_word(at))
        *parser->texts++ = *at++;
    if (at[-1] == '.')
        return FAULT(parser, at - 1, KINHOP_BAD_INPUT,
                     "a name or label that ends in a full stop needs quotes");
    move_to(parser, at);
    return KINHOP_OK;
}

static kinhop_status read_text(pattern_parser *parser, const char *wanted, const char **text) {
    if (!is_at_text(parser))
        return miss(parser, wanted);
    *text = parser->texts;
    KH_TRY(is_quote(*parser->at) ? copy_quoted(parser) : copy_word(parser));
    *parser->texts++ = '\0';
    return KINHOP_OK;
}

static kinhop_status read_label(pattern_parser *parser, const char **label) {
    const char *text = "";
    if (!accept_mark(parser, '*'))
        KH_TRY(read_text(parser, "a label", &text));
    *label = kh_wanted_label(text);
    return KINHOP_OK;
}

/* ---- Vertices ---- */

/* Its number, or the query's size if it is new. */
static uint32_t vertex_named(const kinhop_query *query, const char *name) {
    uint32_t vertex = 0;
    while (vertex < query->size &&
           !(name && query->names[vertex] && strcmp(name, query->names[vertex]) == 0))
        vertex++;
    return vertex;
}

static kinhop_status read_vertex_name(pattern_parser *parser, bool optional, uint32_t *vertex) {
    kinhop_query *query = parser->query;
    const char *where = parser->at, *name = NULL;
    if (!accept_mark(parser, '*') && (!optional || is_at_text(parser)))
        KH_TRY(read_text(parser, "a vertex's name", &name));
    if (name && !*name)
        return FAULT(parser, where, KINHOP_BAD_INPUT, "this name is empty");
    *vertex = vertex_named(query, name);
    if (*vertex == KH_MAX_QUERY)
        return FAULT(parser, where, KINHOP_TOO_LARGE,
                     "this is vertex %d, and a query can have at most %d", KH_MAX_QUERY + 1,
                     KH_MAX_QUERY);
    if (*vertex == query->size)
        query->names[query->size++] = name;
    return KINHOP_OK;
}

static kinhop_status read_vertex_label(pattern_parser *parser, uint32_t vertex) {
    const char *where = parser->at, *label = NULL, **known = &parser->query->labels[vertex];
    KH_TRY(read_label(parser, &label));
    if (label && *known && strcmp(label, *known) != 0)
        return FAULT(parser, where, KINHOP_BAD_INPUT,
                     "\"%.*s\" has the label \"%.*s\" already, and a vertex has only one",
                     KH_SHOWN_BYTES, parser->query->names[vertex], KH_SHOWN_BYTES, *known);
    if (label)
        *known = label;
    return KINHOP_OK;
}

static kinhop_status read_vertex(pattern_parser *parser, uint32_t *vertex) {
    bool enclosed = accept_mark(parser, '(');
    KH_TRY(read_vertex_name(parser, enclosed, vertex));
    if (accept_mark(parser, ':'))
        KH_TRY(read_vertex_label(parser, *vertex));
    return !enclosed || accept_mark(parser, ')') ? KINHOP_OK : miss(parser, "\")\"");
}

/* They become _1, _2 and so on, less any of those that are taken. */
static kinhop_status name_the_nameless(kinhop_context *context, kinhop_query *query) {
    uint8_t number = 0;
    for (uint32_t vertex = 0; vertex < query->size; vertex++) {
        if (query->names[vertex])
            continue;
        char name[SPARE_NAME_BYTES];
        do
            snprintf(name, sizeof name, "_%d", ++number);
        while (vertex_named(query, name) < query->size);
        query->names[vertex] = kh_copy_string(context, &query->memory, name);
        if (!query->names[vertex])
            return KINHOP_NO_MEMORY;
    }
    return KINHOP_OK;
}

/* ---- Edges ---- */

/* What follows "[". Cypher may name an edge before the colon, which means nothing here. */
static kinhop_status read_edge_label(pattern_parser *parser, const char **label) {
    if (*parser->at != ':' && *parser->at != ']')
        KH_TRY(read_label(parser, label));
    if (accept_mark(parser, ':'))
        KH_TRY(read_label(parser, label));
    if (!accept_mark(parser, ']'))
        return miss(parser, "\"]\"");
    return accept_mark(parser, '-') ? KINHOP_OK : miss(parser, "\"-\" or \"->\"");
}

static kinhop_status read_arrow(pattern_parser *parser, kh_ways *heads, const char **label) {
    bool points_back = accept_mark(parser, '<');
    if (!accept_mark(parser, '-'))
        return miss(parser, "the \"-\" of \"<-\"");
    if (accept_mark(parser, '['))
        KH_TRY(read_edge_label(parser, label));
    else
        accept_mark(parser, '-');
    *heads = (points_back ? KH_BACK : 0) | (accept_mark(parser, '>') ? KH_FORTH : 0);
    return KINHOP_OK;
}

static kinhop_status add_edge(const pattern_parser *parser, const char *where, kh_query_edge edge) {
    kinhop_query *query = parser->query;
    if (query->edge_count == KINHOP_MAX_QUERY_EDGES)
        return FAULT(parser, where, KINHOP_TOO_LARGE,
                     "this is edge %d, and a query can have at most %d", KINHOP_MAX_QUERY_EDGES + 1,
                     KINHOP_MAX_QUERY_EDGES);
    query->edges[query->edge_count++] = edge;
    return KINHOP_OK;
}

static kinhop_status read_chain(pattern_parser *parser) {
    uint32_t left = 0, right = 0;
    KH_TRY(read_vertex(parser, &left));
    for (; *parser->at == '-' || *parser->at == '<'; left = right) {
        const char *where = parser->at, *label = NULL;
        kh_ways heads = KH_NEITHER;
        KH_TRY(read_arrow(parser, &heads, &label));
        KH_TRY(read_vertex(parser, &right));
        if (heads != KH_BACK)
            KH_TRY(
                add_edge(parser, where, (kh_query_edge){label, left, right, heads != KH_NEITHER}));
        if (heads & KH_BACK)
            KH_TRY(add_edge(parser, where, (kh_query_edge){label, right, left, true}));
    }
    return KINHOP_OK;
}

static bool skip_separators(pattern_parser *parser) {
    bool found = is_on_new_line(parser);
    while (accept_mark(parser, ',') || accept_mark(parser, ';'))
        found = true;
    return found;
}

kinhop_status kh_parse_pattern(kinhop_context *context, const char *pattern, kinhop_query *query) {
    /* A text and its zero take at most twice its bytes in the pattern, and an edge at least one. */
    size_t length = strlen(pattern);
    pattern_parser parser = {context, query, .start = pattern,
                             .texts = KH_NEW(context, &query->memory, char, 2 * length)};
    query->edges =
        KH_NEW(context, &query->memory, kh_query_edge, kh_min(length, KINHOP_MAX_QUERY_EDGES));
    if (!parser.texts || !query->edges)
        return KINHOP_NO_MEMORY;
    query->is_typed = true;
    move_to(&parser, pattern);
    skip_separators(&parser);
    do {
        KH_TRY(read_chain(&parser));
        if (!skip_separators(&parser) && *parser.at)
            return miss(&parser, "a comma or an edge, such as \"->\",");
    } while (*parser.at);
    return name_the_nameless(context, query);
}
