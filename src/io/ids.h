/* Numbers the vertices of a format that holds its edges as whole-number ids. */
#ifndef KH_IO_IDS_H
#define KH_IO_IDS_H

#include "graph/graph.h"

/* Writes the vertex of each of `count` ids to `vertices`, and sets `graph->names` and
 * `*vertex_count`. The vertices are those that the options declare, or else the ids that occur, in
 * numeric order. An id that was not declared is an error, which calls the input `file_name`. */
kinhop_status kh_number_ids(kinhop_context *context, kh_pool *scratch, const char *file_name,
                            const kinhop_read_options *options, const uint64_t *ids, uint64_t count,
                            uint32_t *vertices, uint32_t *vertex_count, kinhop_graph *graph);

#endif
