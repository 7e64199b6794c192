/* What the programs that time jobs on a workload's graph share. Failures give up. */
#ifndef BENCH_HARNESS_H
#define BENCH_HARNESS_H

#include "support.h"

#include <kinhop/kinhop.h>

/* The place of the word among `words`; any other gives up with `usage`. */
int find_word(const char *word, size_t length, const char *const *words, int count,
              const char *usage);

void check(const kinhop_context *context, kinhop_status status);

/* Its calls add to `*prepare_ms` what they spend on the forms that a graph caches. */
kinhop_context *open_context(kinhop_location location, kinhop_allocator allocator,
                             double *prepare_ms);

/* From arrays at `location`. A symmetric workload makes an undirected graph. */
kinhop_graph *build_graph(kinhop_context *context, const workload *input, kinhop_location location,
                          bool weighted);

/* The same, with labels for the vertices unless they are NULL. */
kinhop_graph *build_labelled_graph(kinhop_context *context, const workload *input,
                                   kinhop_location location, bool weighted,
                                   const kinhop_labelling *labels);

#endif
