/* kinhop's own graph file, which docs/khg.md specifies. */
#ifndef KH_IO_KHG_H
#define KH_IO_KHG_H

#include "graph/graph.h"
#include "io/output.h"
#include "io/source.h"

#define KH_KHG_MAGIC "\x89KHG\r\n\x1a\n"

/* Checks the file and points `graph` into it; the graph's pool takes the bytes from `scratch`. */
kinhop_status kh_read_khg(kinhop_context *context, kh_pool *scratch, const kh_bytes *file,
                          const kinhop_read_options *options, kinhop_graph *graph);

kinhop_status kh_write_khg(kh_output *output, const kinhop_graph *graph);

/* ---- The layout, which the reader and the writer share ---- */

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files are used as they lie in memory");

enum {
    KH_KHG_VERSION = 1,
    KH_KHG_ALIGNMENT = 64,
    KH_KHG_DIRECTED = 1, /* a flag of the header */
    KH_KHG_OPTIONAL = 1  /* a flag of a section: a reader that does not know it may skip it */
};

typedef struct kh_khg_header {
    char magic[8];
    uint32_t checksum; /* of all that follows it, to the end of the table of sections */
    uint32_t version;
    uint32_t flags;
    uint32_t section_count;
    uint64_t file_bytes;
    uint64_t vertex_count;
    uint64_t arc_count;
    uint64_t edge_count;
    uint64_t first_name;
} kh_khg_header;

typedef enum kh_khg_kind {
    KH_KHG_OFFSETS = 1,
    KH_KHG_TARGETS,
    KH_KHG_WEIGHTS,
    KH_KHG_NAME_NUMBERS,
    KH_KHG_NAME_OFFSETS,
    KH_KHG_NAME_BYTES,
    KH_KHG_WEIGHT_FAULT,
    KH_KHG_KINDS
} kh_khg_kind;

typedef struct kh_khg_section {
    uint32_t kind;
    uint32_t type; /* a kinhop_type; KINHOP_NO_TYPE for bytes */
    uint32_t flags;
    uint32_t checksum;
    uint64_t offset;
    uint64_t bytes;
} kh_khg_section;

_Static_assert(sizeof(kh_khg_header) == 64 && sizeof(kh_khg_section) == 32, "there is no padding");

/* The header and its table of sections take so many bytes. */
static inline uint64_t kh_khg_front_bytes(const kh_khg_header *header) {
    return sizeof *header + (uint64_t)header->section_count * sizeof(kh_khg_section);
}

#endif
