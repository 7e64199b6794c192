/* Reads a list of a graph's vertices. One thread does it, which keeps the file's order. */
#include "io/formats/formats.h"
#include "io/layout/lists.h"
#include "io/lookup.h"
#include "io/vectors/vectors.h"

#include <inttypes.h>

static const char headings[] = "name|names|source|sources|src";

typedef struct list_reader {
    const kinhop_graph *graph;
    kh_text text;
    kh_table table;
    uint32_t *vertices;
    size_t count;
} list_reader;

static kinhop_status find(const list_reader *reader, kh_string name, uint32_t *vertex) {
    return kh_graph_find(reader->text.context, reader->graph, name.bytes, name.length, vertex);
}

static kinhop_status parse_batch(void *user, const kh_batch *batch) {
    list_reader *reader = user;
    for (size_t row = 0; row < batch->count; row++) {
        kh_string name = kh_field(batch, KH_SOURCE, row);
        uint32_t vertex;
        KH_TRY(find(reader, name, &vertex));
        if (vertex == KINHOP_NONE) {
            if (!kh_is_list_comment(name))
                KH_REMARK_ON_ROW(
                    batch, row, KH_FAULT, "the graph has no vertex \"%s\"%s", kh_show(name).text,
                    kh_hint_for_name(reader->graph, name, batch->line + row == 1).text);
            continue;
        }
        uint32_t *vertices = kh_make_room(reader->text.context, reader->text.scratch,
                                          reader->vertices, reader->count, sizeof *vertices);
        if (!vertices)
            return KINHOP_NO_MEMORY;
        vertices[reader->count++] = vertex;
        reader->vertices = vertices;
    }
    return KINHOP_OK;
}

static kinhop_status parse_chunk(void *user, const kh_chunk *chunk) {
    return kh_split_chunk(&((list_reader *)user)->table, chunk, parse_batch, user);
}

/* What passes for a title or a header may be a vertex, or a mistake for one. The list then starts
 * there, unless it is a usual heading. */
static kinhop_status reconsider_top(const list_reader *reader, const char **body) {
    const kh_text *text = &reader->text;
    kh_cursor cursor = kh_cursor_over(reader->table.dialect, text->head, *body);
    kh_string name;
    while (kh_next_row(&cursor)) {
        const char *row = cursor.row;
        uint32_t vertex;
        if (kh_take_fields(&cursor, &name, 1) != 1 || cursor.column != 1)
            continue;
        KH_TRY(find(reader, name, &vertex));
        bool is_last = cursor.at == *body;
        if (vertex != KINHOP_NONE && is_last && kh_heads_name_list(name, headings)) {
            kh_warn(text->context,
                    "%s, line %" PRIu64 " is taken for a header, though a vertex has that name; to "
                    "list the vertex, put a header above it.",
                    text->source->name, kh_head_line(text, row));
        } else if (vertex != KINHOP_NONE ||
                   (is_last && (kh_is_missing(name) || kh_is_digit(*name.bytes)))) {
            *body = row;
            break;
        }
    }
    return KINHOP_OK;
}

static kinhop_status read_lines(list_reader *reader) {
    kh_text *text = &reader->text;
    kh_list_layout layout = kh_find_name_list(text, headings);
    if (layout.is_guess)
        return KH_FAIL(text->context, KINHOP_BAD_INPUT,
                       "%s has several columns; give only the list, or head its column vertex.",
                       text->source->name);
    kh_table *table = &reader->table;
    *table = layout.table;
    if (table->columns[KH_SOURCE] == 0)
        table->dialect.comments = ""; /* #tag may be a vertex */
    if (layout.body == text->head) {
        table->width = table->most_width = 1;
        table->shape = "a list has one a line, or else a header such as vertex";
    }
    KH_TRY(reconsider_top(reader, &layout.body));
    KH_TRY(kh_text_parse(text, layout.body, table->dialect, 1, parse_chunk, reader));
    return kh_text_check(text);
}

static kinhop_status read_list(kinhop_context *context, kh_pool *scratch, const kinhop_graph *graph,
                               const char *path, kinhop_vectors **list) {
    if (!graph || !path || !list)
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT,
                       "The graph, the path and the place for the list must not be NULL.");
    *list = NULL;
    kh_begin_phase(context, "read", KINHOP_HOST);
    kh_source source;
    list_reader reader = {.graph = graph};
    KH_TRY(kh_source_open(context, scratch, path, &source));
    KH_TRY(kh_refuse_containers(context, &source));
    if (kh_binary_format(&source) == KH_NPY)
        return KH_FAIL(context, KINHOP_BAD_INPUT,
                       "%s must be text with a vertex a line, as numpy.savetxt writes with "
                       "fmt=\"%%d\".",
                       source.name);
    KH_TRY(kh_text_create(context, scratch, &reader.text));
    KH_TRY(kh_text_begin(&reader.text, &source));
    KH_TRY(read_lines(&reader));
    if (reader.count == 0)
        return KH_FAIL(context, KINHOP_BAD_INPUT, "%s lists no vertices.", source.name);

    KH_TRY(kh_vectors_create(context, source.name, list));
    (*list)->origin.format = "csv";
    (*list)->array = kinhop_vector(reader.vertices, KINHOP_UINT32, reader.count, KINHOP_HOST);
    (*list)->array.row_stride = sizeof *reader.vertices;
    kh_move(scratch, &(*list)->memory, reader.vertices);
    return KINHOP_OK;
}

kinhop_status kinhop_graph_read_vertex_list(kinhop_context *context, const kinhop_graph *graph,
                                            const char *path, kinhop_vectors **list) {
    kh_enter(context);
    kh_pool scratch = {0};
    kinhop_status status = read_list(context, &scratch, graph, path, list);
    kh_pool_release(&scratch);
    return kh_leave(context, status);
}
