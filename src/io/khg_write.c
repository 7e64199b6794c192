/* Writes a .khg file: the graph's arrays as they lie in memory, behind a header. Checksums are
 * taken first, so that the file is written from start to end and may go down a pipe. */
#include "io/checksum.h"
#include "io/khg.h"

#include <string.h>

typedef struct khg_plan {
    kh_khg_header header;
    kh_khg_section sections[KH_KHG_KINDS]; /* follows the header, as in the file */
    const void *contents[KH_KHG_KINDS];
} khg_plan;

static void add_section(khg_plan *plan, kh_khg_kind kind, kinhop_type type, const void *values,
                        uint64_t count) {
    uint32_t index = plan->header.section_count++;
    uint64_t bytes = type == KINHOP_NO_TYPE ? count : count * kh_type_size(type);
    plan->sections[index] = (kh_khg_section){.kind = kind, .type = type, .bytes = bytes};
    plan->contents[index] = values;
}

static void list_sections(khg_plan *plan, const kinhop_graph *graph, const kh_rows *rows) {
    const kh_names *names = &graph->names;
    uint64_t vertices = rows->vertex_count;
    add_section(plan, KH_KHG_OFFSETS, KINHOP_UINT64, rows->offsets, vertices + 1);
    add_section(plan, KH_KHG_TARGETS, KINHOP_UINT32, rows->targets, rows->arc_count);
    if (rows->weight_type != KINHOP_NO_TYPE)
        add_section(plan, KH_KHG_WEIGHTS, rows->weight_type, rows->weights, rows->arc_count);
    if (names->kind == KH_NAMES_NUMBERS)
        add_section(plan, KH_KHG_NAME_NUMBERS, KINHOP_UINT64, names->numbers, vertices);
    if (names->kind == KH_NAMES_TEXT) {
        add_section(plan, KH_KHG_NAME_OFFSETS, KINHOP_UINT64, names->offsets, vertices + 1);
        add_section(plan, KH_KHG_NAME_BYTES, KINHOP_NO_TYPE, names->bytes,
                    names->offsets[vertices]);
    }
    if (graph->weight_fault)
        add_section(plan, KH_KHG_WEIGHT_FAULT, KINHOP_NO_TYPE, graph->weight_fault,
                    strlen(graph->weight_fault) + 1);
}

static kinhop_status place_and_seal(kinhop_context *context, khg_plan *plan) {
    kh_khg_header *header = &plan->header;
    header->file_bytes = kh_khg_front_bytes(header);
    for (uint32_t i = 0; i < header->section_count; i++) {
        kh_khg_section *section = &plan->sections[i];
        section->offset = kh_round_up(header->file_bytes, KH_KHG_ALIGNMENT);
        header->file_bytes = section->offset + section->bytes;
        KH_TRY(kh_checksum(context, plan->contents[i], section->bytes, &section->checksum));
    }
    size_t start = offsetof(kh_khg_header, version);
    return kh_checksum(context, (const char *)plan + start, kh_khg_front_bytes(header) - start,
                       &header->checksum);
}

kinhop_status kh_write_khg(kh_output *output, const kinhop_graph *graph) {
    const kh_rows *rows;
    KH_TRY(kh_graph_rows(output->context, graph, KINHOP_HOST, &rows));
    khg_plan plan = {
        .header = {.magic = KH_KHG_MAGIC,
                   .version = KH_KHG_VERSION,
                   .flags = graph->directed ? KH_KHG_DIRECTED : 0,
                   .vertex_count = rows->vertex_count,
                   .arc_count = rows->arc_count,
                   .edge_count = graph->edge_count,
                   .first_name = graph->names.kind == KH_NAMES_RANGE ? graph->names.first : 0}};
    list_sections(&plan, graph, rows);
    KH_TRY(place_and_seal(output->context, &plan));

    uint64_t written = kh_khg_front_bytes(&plan.header);
    KH_TRY(kh_output_bytes(output, &plan, written));
    for (uint32_t i = 0; i < plan.header.section_count; i++) {
        static const char padding[KH_KHG_ALIGNMENT];
        const kh_khg_section *section = &plan.sections[i];
        KH_TRY(kh_output_bytes(output, padding, section->offset - written));
        KH_TRY(kh_output_bytes(output, plan.contents[i], section->bytes));
        written = section->offset + section->bytes;
    }
    return KINHOP_OK;
}
