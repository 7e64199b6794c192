/* What to say of a name that a graph lacks. */
#ifndef KH_IO_LOOKUP_H
#define KH_IO_LOOKUP_H

#include "graph/graph.h"

typedef struct kh_hint {
    char text[400];
} kh_hint;

/* The end of a sentence that has named it, such as `; did you mean "7"?`. Linear time. */
kh_hint kh_hint_for_name(const kinhop_graph *graph, kh_string name, bool may_be_header);

#endif
