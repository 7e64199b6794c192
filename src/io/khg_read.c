/* Opens a .khg file. Nothing is parsed or copied: once the header, the checksums and the arrays
 * have been checked, the graph points into the file's bytes. */
#include "gpu/array.h"
#include "io/checksum.h"
#include "io/inspect.h"
#include "io/khg.h"
#include "io/layout/options.h"

#include <inttypes.h>
#include <string.h>

typedef struct khg_reader {
    kinhop_context *context;
    const kh_bytes *file;
    const kh_khg_header *header;
    const kh_khg_section *sections[KH_KHG_KINDS]; /* by kind; NULL if absent */
} khg_reader;

static kinhop_status damaged(const khg_reader *reader, const char *flaw) {
    return KH_FAIL(reader->context, KINHOP_BAD_INPUT, "%s is damaged: %s.", reader->file->name,
                   flaw);
}

static kinhop_status too_new(const khg_reader *reader) {
    return KH_FAIL(reader->context, KINHOP_BAD_INPUT,
                   "%s was written by a later kinhop, and version %s cannot read it.",
                   reader->file->name, KINHOP_VERSION);
}

static kinhop_status verify(const khg_reader *reader, uint64_t start, uint64_t bytes,
                            uint32_t expected) {
    uint32_t checksum;
    KH_TRY(kh_checksum(reader->context, reader->file->data + start, bytes, &checksum));
    return checksum == expected ? KINHOP_OK : damaged(reader, "a checksum does not match");
}

static kinhop_status check_header(const khg_reader *reader) {
    const kh_bytes *file = reader->file;
    const kh_khg_header *header = reader->header;
    if (memcmp(file->data, KH_KHG_MAGIC, kh_min(file->size, sizeof header->magic)) != 0)
        return KH_FAIL(reader->context, KINHOP_BAD_INPUT,
                       "%s is not a .khg file: it does not start like one.", file->name);
    if (file->size < sizeof *header || file->size < kh_khg_front_bytes(header))
        return damaged(reader, "it is cut off within its header");
    size_t start = offsetof(kh_khg_header, version);
    KH_TRY(verify(reader, start, kh_khg_front_bytes(header) - start, header->checksum));
    if (header->version != KH_KHG_VERSION || (header->flags & ~(uint32_t)KH_KHG_DIRECTED))
        return too_new(reader);
    if (file->size != header->file_bytes)
        return KH_FAIL(reader->context, KINHOP_BAD_INPUT,
                       "%s is %s: it has %" PRIu64 " bytes, and should have %" PRIu64 ".",
                       file->name, file->size < header->file_bytes ? "cut off" : "too long",
                       file->size, header->file_bytes);
    if (header->vertex_count > KH_MAX_VERTICES || header->arc_count > KH_MAX_ARCS)
        return damaged(reader, "it declares more vertices or arcs than a graph can have");
    return KINHOP_OK;
}

/* The sections must tile the file, with zeros between them, so that no byte goes unchecked. */
static kinhop_status find_sections(khg_reader *reader, bool checksums) {
    static const char padding[KH_KHG_ALIGNMENT];
    const kh_bytes *file = reader->file;
    const kh_khg_section *table = (const kh_khg_section *)(reader->header + 1);
    uint64_t end = kh_khg_front_bytes(reader->header);
    for (uint32_t i = 0; i < reader->header->section_count; i++) {
        const kh_khg_section *section = &table[i];
        if (section->offset != kh_round_up(end, KH_KHG_ALIGNMENT) || section->offset > file->size ||
            section->bytes > file->size - section->offset)
            return damaged(reader, "a section is out of place");
        if (memcmp(file->data + end, padding, section->offset - end) != 0)
            return damaged(reader, "the padding before a section is not zero");
        if (checksums)
            KH_TRY(verify(reader, section->offset, section->bytes, section->checksum));
        end = section->offset + section->bytes;

        bool known = section->kind > 0 && section->kind < KH_KHG_KINDS;
        if (!known && !(section->flags & KH_KHG_OPTIONAL))
            return too_new(reader);
        if (known && reader->sections[section->kind])
            return damaged(reader, "a section comes twice");
        if (known)
            reader->sections[section->kind] = section;
    }
    return end == file->size ? KINHOP_OK : damaged(reader, "bytes follow its last section");
}

/* NULL unless the section is there and holds exactly `count` values of that type. */
static const void *array(const khg_reader *reader, kh_khg_kind kind, kinhop_type type,
                         uint64_t count) {
    const kh_khg_section *section = reader->sections[kind];
    if (!section || section->type != type ||
        section->bytes != count * kh_max(1, kh_type_size(type)))
        return NULL;
    return reader->file->data + section->offset;
}

static uint64_t bytes_in(const khg_reader *reader, kh_khg_kind kind) {
    return reader->sections[kind] ? reader->sections[kind]->bytes : 0;
}

static bool attach_rows(const khg_reader *reader, kh_rows *rows) {
    const kh_khg_header *header = reader->header;
    *rows =
        (kh_rows){.vertex_count = (uint32_t)header->vertex_count,
                  .arc_count = header->arc_count,
                  .offsets = array(reader, KH_KHG_OFFSETS, KINHOP_UINT64, header->vertex_count + 1),
                  .targets = array(reader, KH_KHG_TARGETS, KINHOP_UINT32, header->arc_count)};
    return rows->offsets && rows->targets;
}

static bool attach_weights(const khg_reader *reader, kinhop_graph *graph) {
    const kh_khg_section *weights = reader->sections[KH_KHG_WEIGHTS];
    if (reader->sections[KH_KHG_WEIGHT_FAULT]) {
        uint64_t bytes = bytes_in(reader, KH_KHG_WEIGHT_FAULT);
        graph->weight_fault = array(reader, KH_KHG_WEIGHT_FAULT, KINHOP_NO_TYPE, bytes);
        return !weights && graph->weight_fault && strnlen(graph->weight_fault, bytes) + 1 == bytes;
    }
    if (!weights)
        return true;
    kinhop_type type = (kinhop_type)weights->type;
    graph->rows.weight_type = type;
    graph->rows.weights = array(reader, KH_KHG_WEIGHTS, type, graph->rows.arc_count);
    return graph->rows.weights &&
           (type == KINHOP_INT32 || type == KINHOP_INT64 || kh_type_is_float(type));
}

static bool attach_names(const khg_reader *reader, kh_names *names) {
    uint64_t count = reader->header->vertex_count;
    bool text = reader->sections[KH_KHG_NAME_OFFSETS] || reader->sections[KH_KHG_NAME_BYTES];
    if (reader->sections[KH_KHG_NAME_NUMBERS]) {
        *names = (kh_names){.kind = KH_NAMES_NUMBERS,
                            .numbers = array(reader, KH_KHG_NAME_NUMBERS, KINHOP_UINT64, count)};
        return names->numbers && !text;
    }
    if (text) {
        *names = (kh_names){.kind = KH_NAMES_TEXT,
                            .offsets = array(reader, KH_KHG_NAME_OFFSETS, KINHOP_UINT64, count + 1),
                            .bytes = array(reader, KH_KHG_NAME_BYTES, KINHOP_NO_TYPE,
                                           bytes_in(reader, KH_KHG_NAME_BYTES))};
        return names->offsets && names->bytes;
    }
    *names = (kh_names){.kind = KH_NAMES_RANGE, .first = reader->header->first_name};
    return true;
}

static kinhop_status attach(const khg_reader *reader, kinhop_graph *graph) {
    if (!attach_rows(reader, &graph->rows) || !attach_weights(reader, graph) ||
        !attach_names(reader, &graph->names))
        return damaged(reader, "its sections do not match its header");
    graph->edge_count = reader->header->edge_count;
    graph->directed = reader->header->flags & KH_KHG_DIRECTED;
    const char *flaw;
    KH_TRY(kh_inspect_graph(reader->context, graph, bytes_in(reader, KH_KHG_NAME_BYTES), &flaw));
    return flaw ? damaged(reader, flaw) : KINHOP_OK;
}

/* ---- Read options ---- */

/* Sorts the arcs again, as edges that go both ways. */
static kinhop_status make_undirected(kinhop_context *context, kh_pool *scratch,
                                     kinhop_graph *graph) {
    const kh_rows rows = graph->rows;
    uint32_t *sources = KH_NEW(context, scratch, uint32_t, rows.arc_count);
    if (!sources)
        return KINHOP_NO_MEMORY;
    kh_expand_offsets_cpu(context, rows.offsets, rows.vertex_count, sources);
    kh_edge_run run = {.sources = sources, .targets = rows.targets, .count = rows.arc_count};
    kh_edges edges = {.runs = &run, .run_count = 1, .vertex_count = rows.vertex_count};
    if (rows.weights) {
        kinhop_array weights =
            kinhop_vector(rows.weights, rows.weight_type, rows.arc_count, KINHOP_HOST);
        edges.weight_type = kh_type_is_float(rows.weight_type) ? KINHOP_FLOAT64 : KINHOP_INT64;
        KH_TRY(kh_import_vector(context, scratch, &weights, "weights", edges.weight_type,
                                KINHOP_HOST, &run.weights));
    }
    graph->rows = (kh_rows){0};
    return kh_graph_set_edges(context, scratch, &edges, graph);
}

static kinhop_status apply_options(kinhop_context *context, kh_pool *scratch,
                                   const kinhop_read_options *options, kinhop_graph *graph) {
    if (!options->weights) {
        graph->rows.weights = NULL;
        graph->rows.weight_type = KINHOP_NO_TYPE;
        graph->weight_fault = NULL;
    }
    graph->origin.format = "khg";
    graph->origin.direction_reason = "the file's header";
    if (options->directed == KINHOP_NO && graph->directed) {
        graph->origin.direction_reason = "--undirected";
        return make_undirected(context, scratch, graph);
    }
    if (options->directed == KINHOP_YES && !graph->directed) {
        graph->origin.direction_reason = "--directed, which makes each edge an arc each way";
        graph->directed = true;
        graph->edge_count = graph->rows.arc_count;
    }
    return KINHOP_OK;
}

kinhop_status kh_read_khg(kinhop_context *context, kh_pool *scratch, const kh_bytes *file,
                          const kinhop_read_options *options, kinhop_graph *graph) {
    const char *option = kh_table_option(options);
    if (option)
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT,
                       "%s is a finished graph, so %s does not apply; give it when converting.",
                       file->name, option);
    khg_reader reader = {
        .context = context, .file = file, .header = (const kh_khg_header *)file->data};
    KH_TRY(check_header(&reader));
    kh_graph_anticipate(context, reader.header->arc_count);
    KH_TRY(find_sections(&reader, options->verify));
    KH_TRY(attach(&reader, graph));
    kh_move(scratch, &graph->memory, file->data);
    return apply_options(context, scratch, options, graph);
}
