/* The vertices that --vertices declares: a count, or a file with a name a line. */
#include "io/edges/naming.h"
#include "io/layout/lists.h"

typedef struct list_reader {
    kh_naming *naming;
    kh_edge_store store;
    kh_table table;
} list_reader;

/* A name is kept as a loop, so that it is numbered as in an edge list. */
static kinhop_status parse_batch(void *user, const kh_batch *batch) {
    list_reader *reader = user;
    kh_batch loops = *batch;
    loops.columns[KH_TARGET] = loops.columns[KH_SOURCE];
    kh_piece piece;
    KH_TRY(kh_store_reserve(&reader->store, batch->chunk, batch->line, &piece));
    KH_TRY(kh_name_batch(reader->naming, &loops, &piece));
    return kh_store_commit(&reader->store, batch->chunk, &piece);
}

static kinhop_status parse_chunk(void *user, const kh_chunk *chunk) {
    list_reader *reader = user;
    return kh_split_chunk(&reader->table, chunk, parse_batch, reader);
}

static kinhop_status read_list(kh_naming *naming, kh_pool *scratch, const char *path,
                               kinhop_graph *graph) {
    kinhop_context *context = naming->context;
    kh_source source;
    kh_text text;
    list_reader reader = {.naming = naming};
    const kh_share *share = kh_readers_of(naming->share);
    KH_TRY(kh_open_shared(context, scratch, share, path, &source));
    KH_TRY(kh_text_create(context, scratch, &text));
    KH_TRY(kh_text_begin(&text, &source));
    kh_text_share(&text, share);
    KH_TRY(kh_store_start(&text, &reader.store));
    kh_list_layout layout = kh_find_name_list(&text, KH_VERTEX_HEADINGS);
    reader.table = layout.table;
    reader.table.notes_comments = layout.body != text.head;
    KH_TRY(kh_text_parse(&text, layout.body, reader.table.dialect, context->threads, parse_chunk,
                         &reader));
    KH_TRY(kh_text_join(&text));
    KH_TRY(kh_text_check(&text));
    kh_warn_of_remark(&text, KH_ROW_AS_COMMENT);
    KH_TRY(kh_store_gather(&reader.store, graph));
    if (reader.store.whole_edge_count == 0)
        return KH_FAIL(context, KINHOP_BAD_INPUT, "%s lists no vertices.", source.name);
    return kh_number_vertices(naming, reader.store.pieces, reader.store.piece_count,
                              share ? scratch : &graph->memory);
}

/* The census of the list stands for the graph, and the reader's own part of it is forgotten. */
static kinhop_status declare_census(kh_naming *naming) {
    kh_graph_share *share = naming->share;
    KH_TRY(kh_naming_start(naming->context, share, naming));
    naming->is_declared = true;
    naming->is_deferred = share->names.kind != KH_NAMES_RANGE;
    naming->names = share->names;
    naming->vertex_count = share->vertex_count;
    share->vertices = NULL;
    return KINHOP_OK;
}

kinhop_status kh_declare_vertices(kh_naming *naming, const kinhop_read_options *options,
                                  kinhop_graph *graph) {
    if (options->vertex_count != KINHOP_NONE) {
        naming->is_declared = true;
        naming->vertex_count = options->vertex_count;
        return kh_check_shared_vertex_count(naming->context, kh_readers_of(naming->share),
                                            "The option --vertices", options->vertex_count);
    }
    if (!options->vertex_file)
        return KINHOP_OK;
    kh_pool scratch = {0};
    naming->is_listing = true;
    kinhop_status status = read_list(naming, &scratch, options->vertex_file, graph);
    naming->is_listing = false;
    kh_pool_release(&scratch);
    kh_pool_release(&naming->tables);
    KH_TRY(status);
    if (naming->share)
        return declare_census(naming);
    naming->is_declared = true;
    if (naming->names.kind == KH_NAMES_RANGE)
        return KINHOP_OK;
    return kh_index_names(naming->context, &naming->tables, &naming->names, naming->vertex_count,
                          &naming->index);
}
