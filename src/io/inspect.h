/* Checks a graph whose arrays came from outside, before any job trusts them. */
#ifndef KH_IO_INSPECT_H
#define KH_IO_INSPECT_H

#include "graph/graph.h"

/* Given host arrays of the right lengths and `name_bytes` bytes of text names, sets `*flaw` to a
 * clause that says which rule of rows.h or names.h is broken, or to NULL. It fails only if it is
 * cancelled. */
kinhop_status kh_inspect_graph(kinhop_context *context, const kinhop_graph *graph,
                               uint64_t name_bytes, const char **flaw);

/* The same for `count` names alone. */
bool kh_names_are_sound(int threads, const kh_names *names, uint32_t count, uint64_t bytes);

/* And for the labels of so many items, with `bytes` bytes of texts. */
bool kh_labels_are_sound(int threads, const kh_labels *labels, uint64_t items, uint64_t bytes);

#endif
