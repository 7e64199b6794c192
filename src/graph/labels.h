/* The labels of a graph's vertices or arcs. Always on the host. */
#ifndef KH_GRAPH_LABELS_H
#define KH_GRAPH_LABELS_H

#include "graph/names.h"

KH_BEGIN_C

/* Zeroed, nothing has a label. */
typedef struct kh_labels {
    uint32_t count;     /* of different labels, each of which something has */
    kh_names texts;     /* KH_NAMES_TEXT; none is empty */
    const uint32_t *of; /* each item's label, or KINHOP_NONE; NULL if `count` is 0 */
} kh_labels;

static inline uint32_t kh_item_label(const kh_labels *labels, uint64_t item) {
    return labels->of ? labels->of[item] : KINHOP_NONE;
}

static inline const char *kh_label_text(const kh_labels *labels, uint32_t label) {
    return label == KINHOP_NONE ? "" : labels->texts.bytes + labels->texts.offsets[label];
}

KH_END_C
#endif
