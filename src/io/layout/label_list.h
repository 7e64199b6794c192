/* How a list of vertices with their labels is laid out. */
#ifndef KH_IO_LAYOUT_LABEL_LIST_H
#define KH_IO_LAYOUT_LABEL_LIST_H

#include "graph/graph.h"
#include "io/layout/lists.h"

typedef struct kh_label_layout {
    kh_list_layout list;
    /* Between blanks, a label that is not quoted takes the rest of its line. KH_KIND is the next
     * word. */
    bool runs_to_line_end;
} kh_label_layout;

kinhop_status kh_find_label_layout(const kh_text *text, const kinhop_graph *graph,
                                   kh_label_layout *layout);

#endif
