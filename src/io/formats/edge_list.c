/* Edge lists: a row an edge, in one file or in parts. SNAP and KONECT describe theirs in comments,
 * and Gephi gives each edge a Type. */
#include "io/formats/formats.h"
#include "io/layout/layout.h"

#include <inttypes.h>
#include <stdio.h>

static const char weight_advice[] = "; --columns picks another column";

typedef struct list_reader {
    kh_reading *reading;
    kh_layout first; /* of the first part with rows, which speaks for the whole input */
    kh_direction stated;
    bool bipartite;
    bool has_removals;     /* KONECT's dynamic networks */
    uint64_t stated_edges; /* 0 if no comment gives them */
    kh_string only_vertex;
    uint64_t only_vertex_comments;
} list_reader;

typedef struct part_reader {
    kh_reading *reading;
    kh_layout layout;
    char shape[160];
} part_reader;

/* ---- Comments ---- */

static void read_comment(list_reader *reader, bool is_first, kh_string line) {
    enum {
        WORDS = 4
    };
    kh_dialect blanks = {.separator = ' ', .comments = ""};
    kh_cursor cursor = kh_cursor_over(blanks, line.bytes + 1, line.bytes + line.length);
    kh_string words[WORDS];
    kh_next_row(&cursor);
    uint32_t count = kh_take_fields(&cursor, words, WORDS);
    kh_format *format = &reader->reading->format;
    const size_t mark = strlen(KH_ONLY_VERTEX);
    if (is_first && *line.bytes == '%' && kh_is_word(words[0], "sym|asym|bip")) {
        *format = *format == KH_ANY_FORMAT ? KH_KONECT : *format;
        reader->bipartite = kh_is_word(words[0], "bip") && *format == KH_KONECT;
        reader->has_removals = kh_is_word(words[1], "dynamic") && *format == KH_KONECT;
        reader->stated = (kh_direction){kh_is_word(words[0], "asym"), "KONECT's first line"};
    } else if (*format == KH_KONECT && count == 3) {
        kh_parse_digits(words[0].bytes, words[0].length, &reader->stated_edges);
    } else if (kh_is_word(words[0], "directed|undirected") &&
               kh_is_word(words[1], "graph|graph:")) {
        reader->stated = (kh_direction){kh_is_word(words[0], "directed"), "a comment"};
    } else if (kh_is_word(words[0], "nodes:") && kh_is_word(words[2], "edges:")) {
        kh_parse_digits(words[3].bytes, words[3].length, &reader->stated_edges);
    } else if (line.length > mark && memcmp(line.bytes, KH_ONLY_VERTEX, mark) == 0) {
        reader->only_vertex = (kh_string){line.bytes + mark, line.length - mark};
        reader->only_vertex_comments++;
    }
}

static void read_comments(list_reader *reader) {
    const kh_text *text = &reader->reading->text;
    const char *end = text->head_end;
    bool is_first = true;
    for (const char *at = text->head; at < end && strchr("#%\r\n", *at);
         at = kh_next_line(at, end)) {
        if (kh_is_line_end(*at))
            continue;
        read_comment(reader, is_first, (kh_string){at, (size_t)(kh_line_end(at, end) - at)});
        is_first = false;
    }
}

/* ---- Rows ---- */

static kinhop_status parse_batch(void *user, const kh_batch *batch) {
    kh_reading *reading = ((part_reader *)user)->reading;
    kh_edge_store *store = &reading->store;
    kh_piece piece;
    KH_TRY(kh_store_reserve(store, batch->chunk, batch->line, &piece));
    KH_TRY(kh_name_batch(&reading->naming, batch, &piece));
    if (store->has_weights)
        kh_store_weights(store, batch, weight_advice, &piece);
    if (store->label_texts)
        KH_TRY(kh_store_labels(store, batch, &piece));
    for (size_t row = 0; store->has_directions && row < batch->count; row++)
        piece.both_ways[row] =
            kh_same_word(kh_field(batch, KH_KIND, row), (kh_string){"undirected", 10});
    return kh_store_commit(store, batch->chunk, &piece);
}

static kinhop_status parse_chunk(void *user, const kh_chunk *chunk) {
    part_reader *reader = user;
    return kh_store_chunk(&reader->reading->store, &reader->layout.table, chunk, parse_batch,
                          reader);
}

static const char *separator_name(char separator) {
    static const char separators[] = " \t,;";
    static const char *const names[] = {"blanks", "tabs", "commas", "semicolons"};
    const char *known = strchr(separators, separator);
    return known ? names[known - separators] : "the separator";
}

static void describe_rows(part_reader *reader) {
    kh_table *table = &reader->layout.table;
    bool has_bound = table->most_width != KINHOP_NONE;
    (void)snprintf(reader->shape, sizeof reader->shape,
                   has_bound ? "the header has %u, split at %s; see --separator and --columns"
                             : "an edge needs %u, split at %s; see --separator and --format",
                   has_bound ? table->most_width : table->least_width,
                   separator_name(table->dialect.separator));
    table->shape = reader->shape;
    table->notes_extra_fields &= reader->reading->format != KH_KONECT;
}

static kinhop_status keep(kinhop_context *context, kh_pool *pool, kh_string *string) {
    char *copy = KH_NEW_ZEROED(context, pool, char, string->length + 1);
    if (!copy)
        return KINHOP_NO_MEMORY;
    if (string->length > 0)
        memcpy(copy, string->bytes, string->length);
    string->bytes = copy;
    return KINHOP_OK;
}

static kinhop_status adopt_layout(list_reader *reader) {
    kh_reading *reading = reader->reading;
    kh_layout *layout = &reader->first;
    const uint32_t *columns = layout->table.columns;
    reading->store.has_weights = columns[KH_WEIGHT] != KINHOP_NONE;
    reading->store.has_directions = columns[KH_KIND] != KINHOP_NONE;
    reading->store.keeps_lines = reading->naming.is_deferred;
    if (columns[KH_LABEL] != KINHOP_NONE)
        KH_TRY(kh_store_keep_labels(&reading->store));

    kinhop_graph_origin *origin = &reading->graph->origin;
    origin->separator = layout->table.dialect.separator;
    origin->header = layout->header.length > 0;
    for (int role = 0; role <= KH_WEIGHT && columns[role] != KINHOP_NONE; role++) {
        origin->columns[role] = columns[role] + 1;
        if (origin->header) {
            KH_TRY(keep(reading->context, &reading->graph->memory, &layout->headings[role]));
            origin->column_names[role] = layout->headings[role].bytes;
        }
    }
    return KINHOP_OK;
}

static kinhop_status parse_part(void *user, kh_text *text) {
    const list_reader *list = user;
    part_reader reader = {.reading = list->reading, .layout = list->first};
    if (text->head != list->reading->text.head)
        KH_TRY(kh_find_layout(text, list->reading->options, &list->first, &reader.layout));
    if (!reader.layout.has_rows)
        return KINHOP_OK;
    describe_rows(&reader);
    return kh_text_parse(text, reader.layout.body, reader.layout.table.dialect,
                         text->context->threads, parse_chunk, &reader);
}

/* In KONECT any run of tabs and spaces parts two numbers. Rows with names in them are not its own,
 * and may have spaces in those. */
static bool is_split_at_blanks(const kh_reading *reading) {
    if (reading->format != KH_KONECT)
        return false;
    kh_dialect blanks = {.separator = ' ', .comments = "#%"};
    kh_cursor cursor = kh_cursor_over(blanks, reading->text.head, reading->text.head_end);
    for (int row = 0; row < KH_SAMPLE_ROWS && kh_next_row(&cursor); row++) {
        kh_string ends[2];
        uint64_t id;
        kh_take_fields(&cursor, ends, 2);
        if (!kh_parse_digits(ends[0].bytes, ends[0].length, &id) ||
            !kh_parse_digits(ends[1].bytes, ends[1].length, &id))
            return false;
    }
    return true;
}

static kinhop_status read_parts(list_reader *reader) {
    kh_reading *reading = reader->reading;
    kinhop_read_options options = *reading->options;
    if (!options.separator && is_split_at_blanks(reading))
        options.separator = ' ';
    size_t part = 0;
    for (;;) {
        KH_TRY(kh_find_layout(&reading->text, &options, NULL, &reader->first));
        if (reader->first.has_rows)
            break;
        if (++part == reading->parts.count)
            return KINHOP_OK;
        KH_TRY(kh_skip_to_part(reading, part));
    }
    KH_TRY(adopt_layout(reader));
    return kh_parse_parts(reading, part, parse_part, reader);
}

/* ---- The whole ---- */

/* Many a file starts with its numbers of vertices and of edges. */
static void doubt_first_row(const list_reader *reader) {
    const kh_reading *reading = reader->reading;
    const kh_string *ends = reader->first.first_ends;
    uint64_t vertices;
    uint64_t edges;
    /* The two numbers may have become vertices themselves. */
    if (reading->options->header == KINHOP_DETECT && reader->first.header.length == 0 &&
        kh_parse_whole(ends[0].bytes, ends[0].length, &vertices) &&
        kh_parse_whole(ends[1].bytes, ends[1].length, &edges) && edges > 2 && vertices > 2 &&
        edges + 1 == reading->store.whole_edge_count &&
        vertices >= kh_max(kh_whole_vertex_count(&reading->naming), 2) - 2)
        kh_warn(
            reading->context,
            "%s: the first row is read as an edge, but seems to count the vertices and the edges; "
            "give --header --columns 1,2 to skip it, or else --no-header.",
            reading->name);
}

static void give_warnings(const list_reader *reader) {
    const kh_reading *reading = reader->reading;
    /* A total, a note or a 2.0 among whole numbers is seldom meant as a vertex. */
    kh_remark_kind last = reader->first.has_whole_names ? KH_TEXT_NAME : KH_ROW_AS_COMMENT;
    for (kh_remark_kind kind = KH_EXTRA_FIELDS; kind <= last; kind++)
        kh_warn_of_remark(&reading->text, kind);
    /* Some of SNAP's files list each edge both ways and count it once. */
    uint64_t edges = reading->store.whole_edge_count;
    uint64_t stated = reader->stated_edges;
    if (stated > 0 && edges != stated && edges != 2 * stated && reading->parts.count == 1)
        kh_warn(reading->context, "%s has %" PRIu64 " edges, but its comment says %" PRIu64 ".",
                reading->name, edges, stated);
}

/* A third column that nothing calls a weight or a length, with no number in it, holds labels. */
static void forget_text_weights(const list_reader *reader) {
    kinhop_graph *graph = reader->reading->graph;
    if (reader->first.weight_is_named || reader->first.weight_is_length ||
        reader->reading->store.forms != 1U << KH_NOT_A_NUMBER)
        return;
    graph->weight_fault = NULL;
    graph->origin.columns[KH_WEIGHT] = 0;
    graph->origin.column_names[KH_WEIGHT] = NULL;
}

/* Each column of a bipartite graph counts from 1, so the second is moved past the first. */
static kinhop_status separate_sides(kh_reading *reading) {
    const kh_edge_store *store = &reading->store;
    uint32_t left = 0;
    uint32_t right = 0;
    bool fits = !reading->naming.is_declared;
#pragma omp parallel for num_threads(reading->context->threads) reduction(max : left, right)       \
    reduction(&& : fits)
    for (size_t i = 0; i < store->piece_count; i++) {
        const kh_piece *piece = &store->pieces[i];
        fits = fits && piece->kind == KH_SMALL_IDS;
        for (uint64_t row = 0; fits && row < piece->count; row++) {
            left = (uint32_t)kh_max(left, piece->ends[0][row]);
            right = (uint32_t)kh_max(right, piece->ends[1][row]);
            fits = piece->ends[1][row] > 0;
        }
    }
    uint64_t most[] = {left, right, !fits};
    KH_TRY(kh_combine_shares(reading->share, most, KH_COUNT_OF(most), KH_MOST_OF_SHARES));
    left = (uint32_t)most[0];
    if (most[2] || most[1] > UINT32_MAX - left)
        return KH_FAIL(reading->context, KINHOP_BAD_INPUT,
                       "%s is bipartite, so each column must number its own vertices from 1, "
                       "without --vertices; --format edgelist reads them as one set of names.",
                       reading->name);
#pragma omp parallel for num_threads(reading->context->threads)
    for (size_t i = 0; i < store->piece_count; i++) {
        kh_piece *piece = &store->pieces[i];
        for (uint64_t row = 0; row < piece->count; row++)
            piece->id_bits |= piece->ends[1][row] += left;
    }
    kh_warn(reading->context,
            "%s is bipartite, so %u is added to the ids of its second column to keep them apart.",
            reading->name, left);
    return KINHOP_OK;
}

/* With both types of edge the graph is directed, and an undirected edge is an arc each way. */
static kinhop_status apply_types(kh_reading *reading, kh_direction *direction) {
    kh_edge_store *store = &reading->store;
    bool some_one_way = false;
    bool some_both_ways = false;
    for (size_t i = 0; i < store->piece_count; i++) {
        const kh_piece *piece = &store->pieces[i];
        some_one_way = some_one_way || memchr(piece->both_ways, false, piece->count);
        some_both_ways = some_both_ways || memchr(piece->both_ways, true, piece->count);
    }
    uint64_t some[] = {some_one_way, some_both_ways};
    KH_TRY(kh_combine_shares(reading->share, some, KH_COUNT_OF(some), KH_BITS_OF_SHARES));
    if (!some[1])
        return KINHOP_OK;
    *direction = (kh_direction){some[0], "the Type column"};
    return direction->directed ? kh_store_mirror(store, false) : KINHOP_OK;
}

/* Only a comment can give a list without edges a vertex. */
static kinhop_status declare_only_vertex(const list_reader *reader) {
    kh_reading *reading = reader->reading;
    const kinhop_graph_origin *origin = &reading->graph->origin;
    /* With several parts, the text that held the comment is gone. */
    bool is_named = reader->only_vertex_comments == 1 && reading->parts.count == 1;
    kh_string name = is_named ? reader->only_vertex : (kh_string){0};
    /* A spreadsheet pads the line with empty cells. */
    int padding = origin->separator == ' ' ? '\t' : origin->separator;
    while (name.length > 0 && name.bytes[name.length - 1] == padding)
        name.length--;
    if (name.length == 0)
        return KH_FAIL(reading->context, KINHOP_BAD_INPUT,
                       "%s has no edges%s; --vertices declares vertices without any.",
                       reading->name,
                       origin->header ? ", only a header, which --no-header reads as one" : "");
    kh_naming *naming = &reading->naming;
    naming->is_declared = true;
    naming->vertex_count = 1;
    if (kh_parse_whole(name.bytes, name.length, &naming->names.first))
        return KINHOP_OK;
    return kh_names_from_strings(reading->context, &reading->graph->memory, &name.bytes,
                                 &name.length, 1, &naming->names);
}

kinhop_status kh_read_edge_list(kh_reading *reading) {
    list_reader reader = {.reading = reading, .stated = {true, "the default"}};
    read_comments(&reader);
    if (reader.has_removals)
        return KH_FAIL(reading->context, KINHOP_BAD_INPUT,
                       "%s is a dynamic network, in which a row with -1 removes an edge; --format "
                       "edgelist reads every row as an edge.",
                       reading->name);
    KH_TRY(read_parts(&reader));
    kh_edge_store *store = &reading->store;
    kinhop_graph *graph = reading->graph;
    kh_begin_phase(reading->context, "name", KINHOP_HOST);
    KH_TRY(kh_store_gather(store, graph));
    if (store->whole_edge_count == 0 && !reading->naming.is_declared)
        KH_TRY(declare_only_vertex(&reader));
    give_warnings(&reader);
    forget_text_weights(&reader);
    if (reader.bipartite)
        KH_TRY(separate_sides(reading));
    KH_TRY(kh_number_vertices(&reading->naming, store->pieces, store->piece_count, &graph->memory));
    doubt_first_row(&reader);

    kh_direction direction = kh_choose_direction(reading->options, reader.stated);
    if (store->has_directions)
        KH_TRY(apply_types(reading, &direction));
    if (reading->format == KH_ANY_FORMAT)
        reading->format = graph->origin.separator == ',' || graph->origin.separator == ';'
                              ? KH_CSV
                              : KH_EDGE_LIST;
    return kh_finish_reading(reading, direction);
}
