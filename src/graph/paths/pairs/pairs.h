/* All pairs, as the front end hands the job to a device.
 *
 * Rows are made in batches. A method starts with the quickest lengths that may serve. When it
 * cannot go on, the rows so far stand, and the job goes on with wider lengths or with SEARCH. */
#ifndef KH_GRAPH_PATHS_PAIRS_PAIRS_H
#define KH_GRAPH_PATHS_PAIRS_PAIRS_H

#include "graph/paths/pairs/finish.h"
#include "graph/paths/setup.h"

KH_BEGIN_C

typedef struct kh_pairs {
    kh_search search;          /* with a source a row */
    kinhop_apsp_method method; /* not AUTO */
    bool chosen;               /* by AUTO, so BITS gives up on a deep graph */
    int64_t bound;             /* on distances; it may be negative */

    /* Johnson's, on the host and at the search's location; NULL unless some weight is negative.
     * Where they cannot serve, the search stays negative, and each row is a Bellman-Ford. */
    const int64_t *host_potentials;
    const int64_t *potentials;

    /* Where a negative cycle goes, as for kh_run_search. */
    const kinhop_array *cycle;
    uint32_t *cycle_length;
} kh_pairs;

/* ---- Planning ---- */

/* With fewer sources, most of each word of bits would be idle. */
#define KH_MIN_SOURCES_FOR_BITS 64

/* What one search costs, in arcs. */
double kh_search_work(const kh_rows *rows);

/* The method that serves for the one asked for. It depends on the job's shape alone. */
kinhop_apsp_method kh_choose_pairs_method(const kinhop_graph *graph, bool weighted,
                                          uint32_t source_count, kinhop_apsp_method asked);

kinhop_status kh_choose_pairs_location(kinhop_context *context, const kinhop_graph *graph,
                                       bool weighted, uint32_t source_count,
                                       kinhop_apsp_method method, const kinhop_apsp_output *output,
                                       kinhop_location *location);

/* Fails, naming another method, unless Floyd-Warshall's matrix fits in `room` bytes. */
kinhop_status kh_check_floyd_fits(kinhop_context *context, const kh_search *search, uint64_t room);

/* ---- Johnson's reweighting ---- */

/* Given a search with negative weights, sets the potentials or, if rounding beside them would
 * swamp most weights, the method SEARCH. Fails as kh_run_search does. */
kinhop_status kh_find_potentials(kinhop_context *context, kh_pool *pool, kh_pairs *pairs);

/* Gives the search, at its scale, weights that are not negative. */
kinhop_status kh_reweight(kinhop_context *context, kh_pool *pool, kh_pairs *pairs);

kinhop_status kh_refuse_reweighting(kinhop_context *context, kh_scale scale);

/* ---- Making rows ---- */

/* Writes all that `output` asks for, and counts the pairs that have a path. */
kinhop_status kh_make_rows(kinhop_context *context, kh_pool *scratch, kh_pairs *pairs,
                           const kinhop_apsp_output *output, uint64_t *pair_count);

/* A device at work on one method and scale. */
typedef struct kh_engine {
    /* Given. */
    const kh_pairs *pairs;
    kh_pool *pool;
    uint64_t staged_row_bytes; /* what the front end will allocate for each row of a batch */
    bool has_room;             /* some output of each batch passes kh_can_hold_lengths */

    /* Set by opening it. */
    uint32_t batch_rows;
    void *state;

    bool gave_up; /* on the last batch, of which nothing was made */
} kh_engine;

static inline bool kh_can_hold_lengths(const kinhop_array *output, kh_scale scale) {
    size_t size = kh_type_size(output->type);
    return size >= kh_length_size(scale) && (uint64_t)output->row_stride == output->columns * size;
}

/* Opening may build a form, and then begins the phase. Batches follow one another without gaps; a
 * batch's sources and tallies are on the host. */
kinhop_status kh_open_pairs_cpu(kinhop_context *context, kh_engine *engine);
kinhop_status kh_open_pairs_gpu(kinhop_context *context, kh_engine *engine);
kinhop_status kh_fill_batch_cpu(kinhop_context *context, kh_engine *engine,
                                const kh_row_batch *batch);
kinhop_status kh_fill_batch_gpu(kinhop_context *context, kh_engine *engine,
                                const kh_row_batch *batch);

KH_END_C
#endif
