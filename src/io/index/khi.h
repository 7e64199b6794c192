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
    KH_KHI_HASHING = KH_KHI_LINKS + KH_MAX_LAYERS,
    KH_KHI_HASHING_CENTRE,
    KH_KHI_KINDS
} kh_khi_kind;

/* A flag, so that a reader from before LSH calls the file too new, and not damaged. */
#define KH_KHI_IS_HASHED 1U

/* The fields of kh_hashing and its shape. */
typedef struct kh_khi_hashing {
    uint32_t tables;
    uint32_t hashes;
    double width;
    uint64_t seed;
    double recall;
    uint32_t probes;
    uint32_t rows;
    uint32_t most_members;
    float mean_members;
} kh_khi_hashing;

_Static_assert(sizeof(kh_khi_header) == 112 && sizeof(kh_khi_hashing) == 48, "there is no padding");
_Static_assert(sizeof(kh_curve) == 400 && KH_CURVES == 3 && KH_LAYER_RATIO == 32,
               "version 1 stores the curves and the layers as they lie in memory");
_Static_assert(KH_KHI_KINDS <= (int)KH_MAX_SECTION_KINDS, "each kind has a place");

static const kh_stored_format kh_khi_format = {.ending = ".khi",
                                               .magic = KH_KHI_MAGIC,
                                               .version = 1,
                                               .known_flags = KH_KHI_IS_HASHED,
                                               .kind_limit = KH_KHI_KINDS,
                                               .header_bytes = sizeof(kh_khi_header)};

/* How many values a layer's section holds. */
static inline uint64_t kh_link_count(const kinhop_index *index, uint32_t layer) {
    return kh_layer_places(index->roster.rows, layer) * index->degree;
}

#endif
