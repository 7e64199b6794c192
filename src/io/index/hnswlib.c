/* Writes an index as hnswlib saves its own: a header, a record for each row, and then each row's
 * links above layer 0.
 *
 * hnswlib has room for M links above layer 0 and for twice as many in it, and its pickling relies
 * on that. So M is our degree, which loses no link. */
#include "io/index/files.h"
#include "vector/index/index.h"

#include <math.h>
#include <string.h>

enum {
    DELETED = 1 << 16 /* in the word that counts a row's links in layer 0 */
};

typedef struct hnsw_header {
    uint64_t links_offset; /* within a record, as the next two are */
    uint64_t capacity, rows, record_bytes;
    uint64_t label_offset, vector_offset;
    int32_t top_layer;
    uint32_t entry;
    uint64_t upper_links, bottom_links, m;
    double layer_multiplier;
    uint64_t build_beam;
} hnsw_header;

_Static_assert(sizeof(hnsw_header) == 96, "there is no padding");

typedef struct hnsw_table {
    const kinhop_index *index;
    const kh_replica *host;
    hnsw_header header;
} hnsw_table;

static uint64_t list_bytes(uint64_t room) {
    return (1 + room) * sizeof(uint32_t);
}

static hnsw_header describe(const kinhop_index *index) {
    uint64_t rows = index->roster.rows, m = index->degree;
    uint64_t label_offset = list_bytes(2 * m) + index->coding.dimensions * sizeof(float);
    return (hnsw_header){.capacity = rows,
                         .rows = rows,
                         .record_bytes = label_offset + sizeof(uint64_t),
                         .label_offset = label_offset,
                         .vector_offset = list_bytes(2 * m),
                         .top_layer = rows > 0 ? (int32_t)kh_layer_count(rows) - 1 : -1,
                         .entry = rows > 0 ? 0 : UINT32_MAX,
                         .upper_links = m,
                         .bottom_links = 2 * m,
                         .m = m,
                         .layer_multiplier = 1 / log((double)m),
                         .build_beam = kh_max(index->beam, m)};
}

static bool contains(const uint32_t *rows, uint32_t count, uint32_t row) {
    bool found = false;
    for (uint32_t i = 0; i < count; i++)
        found |= rows[i] == row;
    return found;
}

/* A count, the distinct links, and zeros to fill the room. */
static char *spell_links(char *out, const hnsw_table *table, uint32_t row, uint32_t layer) {
    uint32_t degree = table->index->degree, count = 0, list[1 + 2 * KINHOP_MAX_DEGREE] = {0};
    const uint32_t *links = table->host->links[layer] + (uint64_t)kh_place_of(row, layer) * degree;
    for (const uint32_t *link = links; link < links + degree; link++)
        if (*link != KINHOP_NONE && *link != row && kh_is_in_layer(*link, layer) &&
            !contains(list + 1, count, *link))
            list[++count] = *link;
    list[0] = count | (layer == 0 && kh_is_removed(&table->index->roster, row) ? DELETED : 0);
    return mempcpy(out, list,
                   list_bytes(layer == 0 ? table->header.bottom_links : table->header.upper_links));
}

/* hnswlib's cosine is the inner product of unit vectors. */
static char *spell_vector(char *out, const hnsw_table *table, uint64_t row) {
    const kh_coding *coding = &table->index->coding;
    kh_point point = kh_point_at(&table->host->vectors, row);
    double squares = 0;
    for (uint32_t i = 0; coding->metric == KINHOP_METRIC_COSINE && i < coding->dimensions; i++)
        squares += (double)kh_coordinate(point, i) * kh_coordinate(point, i);
    double factor = squares > 0 ? 1 / sqrt(squares) : 1;
    for (uint32_t i = 0; i < coding->dimensions; i++) {
        float value = (float)(kh_coordinate(point, i) * factor);
        out = mempcpy(out, &value, sizeof value);
    }
    return out;
}

static char *spell_records(const void *data, uint64_t first, uint64_t end, char *out) {
    const hnsw_table *table = data;
    const uint64_t *labels = table->index->roster.labels;
    for (uint64_t row = first; row < end; row++) {
        uint64_t label = labels ? labels[row] : row;
        out = spell_vector(spell_links(out, table, (uint32_t)row, 0), table, row);
        out = mempcpy(out, &label, sizeof label);
    }
    return out;
}

static char *spell_upper_links(const void *data, uint64_t first, uint64_t end, char *out) {
    const hnsw_table *table = data;
    for (uint32_t row = (uint32_t)first; row < end; row++) {
        uint32_t height = 0;
        while ((int32_t)height < table->header.top_layer && kh_is_in_layer(row, height + 1))
            height++;
        uint32_t bytes = height * (uint32_t)list_bytes(table->header.upper_links);
        out = mempcpy(out, &bytes, sizeof bytes);
        for (uint32_t layer = 1; layer <= height; layer++)
            out = spell_links(out, table, row, layer);
    }
    return out;
}

kinhop_status kh_write_hnswlib(kh_output *output, const kinhop_index *index) {
    if (kh_is_hashed(index))
        return KH_FAIL(output->context, KINHOP_BAD_ARGUMENT,
                       "hnswlib needs a graph, and an LSH index has none; build the index by the "
                       "method graph.");
    hnsw_table table = {.index = index, .header = describe(index)};
    const hnsw_header *header = &table.header;
    KH_TRY(kh_index_replica(output->context, index, KINHOP_HOST, 0, &table.host));
    if (index->names.count > 0)
        kh_warn(output->context,
                "%s leaves out the names, which hnswlib cannot hold; its labels count the rows "
                "from 0, in the order that they were added.",
                output->name);
    KH_TRY(kh_output_bytes(output, header, sizeof *header));
    KH_TRY(kh_output_rows(output, spell_records, &table, header->rows, header->record_bytes));
    return kh_output_rows(output, spell_upper_links, &table, header->rows,
                          sizeof(uint32_t) +
                              (kh_layer_count(header->rows) - 1) * list_bytes(header->upper_links));
}
