/* Turns the names in a file into vertices.
 *
 * If the vertices were declared, each name is looked up as it is read. Otherwise a batch of names
 * becomes ids of the cheapest kind that holds it, and when all are read they are brought to one
 * kind and numbered. */
#ifndef KH_IO_EDGES_NAMING_H
#define KH_IO_EDGES_NAMING_H

#include "io/edges/store.h"
#include "io/graph_share.h"

typedef struct kh_naming {
    kinhop_context *context;
    kh_pool tables; /* apart from other working space, so that it can go before the sort */
    kh_strings *numbers, *strings; /* behind wide ids and text ids */

    bool is_listing; /* the rows are those of a list of vertices */
    bool is_declared;
    const kh_strings *index; /* of declared names, unless they are a range */
    kh_names names;
    uint32_t vertex_count;

    /* A share numbers just the vertices that it meets, and then takes a census with the others. */
    kh_graph_share *share;
    bool is_deferred; /* the declared names lie with all readers, and are looked up at the end */
} kh_naming;

/* Whether or not this fails, the caller releases `tables` in the end. */
kinhop_status kh_naming_start(kinhop_context *context, kh_graph_share *share, kh_naming *naming);

static inline uint32_t kh_whole_vertex_count(const kh_naming *naming) {
    return naming->share && naming->share->vertices ? naming->share->vertex_count
                                                    : naming->vertex_count;
}

/* Declares the vertices, if the options do; their names are put in the graph's pool. */
kinhop_status kh_declare_vertices(kh_naming *naming, const kinhop_read_options *options,
                                  kinhop_graph *graph);

/* Fails if so many vertices, which `who` declares, could never be held. */
kinhop_status kh_check_vertex_count(kinhop_context *context, const char *who, uint64_t count);

/* The same, where each reader will hold its share of them. All must call it. */
kinhop_status kh_check_shared_vertex_count(kinhop_context *context, const kh_share *share,
                                           const char *who, uint64_t count);

/* Fills in the piece's ends, count and kind. An empty or undeclared name gets a remark. */
kinhop_status kh_name_batch(const kh_naming *naming, const kh_batch *batch, kh_piece *piece);

/* Writes the declared vertices of up to KH_BATCH_ROWS numbers, and returns how many it found before
 * the first that is not declared. */
size_t kh_find_numbers(const kh_naming *naming, const uint64_t *numbers, size_t count,
                       uint32_t *vertices);

/* Writes up to KH_BATCH_ROWS numbers as wide ids. */
kinhop_status kh_add_numbers(const kh_naming *naming, int thread, const uint64_t *numbers,
                             size_t count, uint32_t *ids);

/* Replaces the ids by vertices, and sets `names`, in `home`, and `vertex_count`. A piece may have
 * only its first ends. Where the vertices were declared, all that is done already. */
kinhop_status kh_number_vertices(kh_naming *naming, const kh_piece *pieces, size_t count,
                                 kh_pool *home);

/* The first end that is no declared vertex. */
typedef struct kh_stranger {
    uint64_t line; /* as the pieces have it, or 0 if there is none */
    kh_role role;
    kh_excerpt name;
} kh_stranger;

/* Replaces a share's deferred ids by declared vertices, or by KINHOP_NONE. */
kinhop_status kh_find_deferred(kh_naming *naming, const kh_piece *pieces, size_t count,
                               kh_stranger *stranger);

/* Leaves the fault, on a line of the text's part. */
void kh_remark_on_stranger(const kh_naming *naming, const kh_text *text, int thread,
                           kh_stranger stranger);

/* Where a name stands in a file: later lines, and then targets, come after. */
static inline uint64_t kh_place_in_file(const kh_piece *piece, uint64_t row, int end) {
    return 2 * (piece->line + row) + (uint64_t)end;
}

typedef struct kh_spellings {
    kh_string keys[KH_BATCH_ROWS];
    char digits[KH_BATCH_ROWS][KH_MAX_DIGITS];
} kh_spellings;

void kh_spell_numbers(const uint64_t *numbers, size_t count, kh_spellings *spellings);

#endif
