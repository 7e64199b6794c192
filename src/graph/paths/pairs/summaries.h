/* Each source's reach, eccentricity, mean distance and closeness, from the tally of its row. */
#ifndef KH_GRAPH_PATHS_PAIRS_SUMMARIES_H
#define KH_GRAPH_PATHS_PAIRS_SUMMARIES_H

#include "graph/paths/pairs/pairs.h"

/* On the host until all are known. Those that the output does not ask for are NULL. */
typedef struct kh_summaries {
    const kinhop_apsp_output *output;
    uint32_t *reach;
    void *eccentricity; /* in the output's type */
    double *mean_distance;
    double *closeness;
} kh_summaries;

kinhop_status kh_open_summaries(kinhop_context *context, kh_pool *pool,
                                const kinhop_apsp_output *output, kh_summaries *summaries);

kinhop_status kh_summarize_row(kinhop_context *context, const kh_summaries *summaries,
                               const kh_search *search, uint32_t row, const kh_row_tally *tally);

kinhop_status kh_export_summaries(kinhop_context *context, const kh_summaries *summaries);

#endif
