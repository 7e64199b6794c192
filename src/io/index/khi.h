/* The layout of kinhop's own index file, which docs/khi.md specifies. */
#ifndef KH_IO_INDEX_KHI_H
#define KH_IO_INDEX_KHI_H

#include "io/index/files.h"
#include "io/stored.h"
#include "vector/index/index.h"

typedef struct kh_khi_header {
    kh_stored_header start;
    uint32_t rows;
    uint32_t removed_rows;
    uint64_t next_label;
    uint32_t dimensions;
    uint32_t type;
    uint32_t metric;
    uint32_t method;
    uint32_t degree;
    uint32_t beam;
    uint32_t built_rows;
    uint32_t unsuited_rows;
    uint32_t code_bits;
    uint32_t code_bytes;
    double scale;
    kh_density density;
    kh_front front;
} kh_khi_header;

typedef enum kh_khi_kind {
    KH_KHI_CENTRE = 1,
    KH_KHI_CURVES,
    KH_KHI_VECTORS,
    KH_KHI_CODES,
    KH_KHI_LABELS,
    KH_KHI_REMOVED,
    KH_KHI_NAME_OFFSETS,
    KH_KHI_NAME_BYTES,
    KH_KHI_LINKS, /* of layer 0, and then a kind for each layer above it */
    KH_KHI_KINDS = KH_KHI_LINKS + KH_MAX_LAYERS
} kh_khi_kind;

_Static_assert(sizeof(kh_khi_header) == 112, "there is no padding");
_Static_assert(sizeof(kh_curve) == 400 && KH_CURVES == 3 && KH_LAYER_RATIO == 32,
               "version 1 stores the curves and the layers as they lie in memory");
_Static_assert(KH_KHI_KINDS <= (int)KH_MAX_SECTION_KINDS, "each kind has a place");

static const kh_stored_format kh_khi_format = {.ending = ".khi",
                                               .magic = KH_KHI_MAGIC,
                                               .version = 1,
                                               .kind_limit = KH_KHI_KINDS,
                                               .header_bytes = sizeof(kh_khi_header)};

/* How many values a layer's section holds. */
static inline uint64_t kh_link_count(const kinhop_index *index, uint32_t layer) {
    return kh_layer_places(index->roster.rows, layer) * index->degree;
}

#endif
