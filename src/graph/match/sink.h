/* Where a search leaves its matches, one of each set that differ by a symmetry. The sink restores
 * the others or picks the least, keeps to the limit, and reports progress. It is
 * for the calling thread. */
#ifndef KH_GRAPH_MATCH_SINK_H
#define KH_GRAPH_MATCH_SINK_H

#include "graph/match/pattern.h"

KH_BEGIN_C

typedef struct kh_sink kh_sink;

/* Whether it wants the matches themselves, and not only their number. */
bool kh_sink_lists(const kh_sink *sink);

/* How many more it can use: 0 once the search should end. */
uint64_t kh_sink_appetite(const kh_sink *sink);

/* UINT64_MAX stands for as many or more. */
void kh_sink_count(kh_sink *sink, uint64_t count);

/* For a sink that lists, which ignores it once it is full. `images` has the graph's vertex for each
 * of the pattern's. */
kinhop_status kh_sink_match(kinhop_context *context, kh_sink *sink, const uint32_t *images);

/* Hands on what is waiting, and reports progress. Call it several times a second. */
kinhop_status kh_sink_poll(kinhop_context *context, kh_sink *sink);

/* ---- For the call that runs the search ---- */

/* Makes a sink in `pool`. `pattern` is NULL if nothing can match. If `beats` is true, `take` is
 * called at every poll, even with no matches. */
kinhop_status kh_open_sink(kinhop_context *context, kh_pool *pool, const kh_pattern *pattern,
                           const kinhop_match_options *options, bool beats, kh_sink **sink);

/* Hands on what is waiting, and sets the result's count and ending. */
kinhop_status kh_close_sink(kinhop_context *context, kh_sink *sink, bool timed_out,
                            kinhop_match_result *result);

KH_END_C
#endif
