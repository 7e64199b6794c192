/* Splits a chunk of a table into batches of rows, a column at a time, so that what converts them is
 * a tight loop. */
#ifndef KH_IO_TEXT_SPLITTER_H
#define KH_IO_TEXT_SPLITTER_H

#include "io/text/text.h"

typedef enum kh_role {
    KH_SOURCE,
    KH_TARGET,
    KH_WEIGHT,
    KH_KIND, /* of edge or of line: Gephi's Type, or the letter of DIMACS */
    KH_LABEL,
    KH_ROLES
} kh_role;

enum {
    KH_BATCH_ROWS = 500 /* a batch stays in the first-level cache */
};

typedef struct kh_table {
    kh_dialect dialect;
    uint32_t columns[KH_ROLES]; /* from 0, or KINHOP_NONE */
    uint32_t width;             /* the fields of a usual row */
    uint32_t least_width;       /* a shorter row is a fault; else missing fields are empty */
    uint32_t most_width;        /* a longer one is a fault; KINHOP_NONE to allow any */
    bool notes_extra_fields;    /* leave a remark on a row that is wider than usual */
    bool notes_comments;        /* and on a comment that may be a row */
    bool keeps_empty_cells;     /* a row of just "" is used, not skipped as blank */
    const char *shape;          /* what a row should hold, to end a sentence on one that does not */
    kh_string header;           /* a line to skip if it comes again, or empty */
} kh_table;

/* One or more rows that begin on consecutive lines. */
typedef struct kh_batch {
    const kh_chunk *chunk;
    uint64_t line;
    size_t count;
    const kh_span *columns[KH_ROLES];
} kh_batch;

static inline kh_string kh_field(const kh_batch *batch, kh_role role, size_t row) {
    kh_span span = batch->columns[role][row];
    return (kh_string){batch->chunk->bytes + span.start, span.end - span.start};
}

#define KH_REMARK_ON_ROW(batch, row, kind, ...)                                                    \
    KH_REMARK((batch)->chunk->text, (batch)->chunk->thread, kind, (batch)->line + (row),           \
              __VA_ARGS__)

typedef kinhop_status kh_batch_parser(void *user, const kh_batch *batch);

/* Gives `parse` each batch, until the chunk ends or there is a fault. */
kinhop_status kh_split_chunk(const kh_table *table, const kh_chunk *chunk, kh_batch_parser *parse,
                             void *user);

#endif
