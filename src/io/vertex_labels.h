/* Files of `vertex label` lines. */
#ifndef KH_IO_VERTEX_LABELS_H
#define KH_IO_VERTEX_LABELS_H

#include "graph/graph.h"
#include "io/text/text.h"

/* Opens one and reads its head, so that a wrong path shows before a large graph is read. */
kinhop_status kh_open_label_file(kinhop_context *context, kh_pool *scratch, const char *path,
                                 kh_source *source, kh_text *text);

/* Replaces the labels of a graph that is still being read. A name that it lacks is an error if its
 * vertices were declared, and else becomes a vertex without edges. */
kinhop_status kh_read_label_file(kh_text *text, bool vertices_declared, kinhop_graph *graph);

#endif
