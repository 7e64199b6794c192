/* Gives a graph its labels. They are numbered in order of first appearance, whatever the threads
 * do. */
#ifndef KH_GRAPH_LABELLING_H
#define KH_GRAPH_LABELLING_H

#include "graph/graph.h"

enum {
    KH_LABEL_BATCH = 512
};

/* Writes a handle for each of up to KH_LABEL_BATCH texts, or KINHOP_NONE for an empty one. The
 * texts stand at `first_place` and on. Threads may add to one table together. */
kinhop_status kh_add_labels(kinhop_context *context, kh_strings *table, int thread,
                            const kh_string *texts, size_t count, uint64_t first_place,
                            uint32_t *handles);

/* Turns `count` handles, a block of `scratch`, into labels, and moves all that `labels` needs to
 * `home`. */
kinhop_status kh_settle_labels(kinhop_context *context, kh_pool *scratch, const kh_strings *table,
                               uint32_t *handles, uint64_t count, kh_pool *home, kh_labels *labels);

/* The labels that `count` items have chosen among others, without those that none has. `chosen` may
 * hold KINHOP_NONE. */
kinhop_status kh_select_labels(kinhop_context *context, kh_pool *scratch, const kh_labels *from,
                               const uint32_t *chosen, uint64_t count, kh_pool *home,
                               kh_labels *labels);

/* Checks and copies a caller's labels. `name` is what a sentence calls them. */
kinhop_status kh_import_labelling(kinhop_context *context, kh_pool *scratch,
                                  const kinhop_labelling *given, const char *name, uint64_t count,
                                  kh_pool *home, kh_labels *labels);

/* kh_graph_set_edges, for a graph whose `arc_labels` are so far one an edge, in the order of the
 * runs. They become those of the arcs. */
kinhop_status kh_graph_set_labelled_edges(kinhop_context *context, kh_pool *scratch,
                                          const kh_edges *edges, kinhop_graph *graph);

static inline kh_string kh_label_string(const kh_labels *labels, uint32_t label) {
    if (label == KINHOP_NONE)
        return (kh_string){"", 0};
    const uint64_t *offsets = labels->texts.offsets + label;
    return (kh_string){labels->texts.bytes + offsets[0], offsets[1] - offsets[0] - 1};
}

#endif
