/* An index under test, beside a plain record of what it should hold.
 *
 * A trial draws all of its vectors first. Any of them can then be added, removed and added again,
 * and each search is checked against a brute force over those that are present. */
#ifndef KINHOP_TESTS_TRIAL_H
#define KINHOP_TESTS_TRIAL_H

#include "support/clouds.h"

typedef struct trial {
    backend *on;
    cloud from;
    kinhop_array vectors;

    /* A test may change these. */
    kinhop_context *context;
    kinhop_index_options options;
    kinhop_search_options search; /* at first, a walk of the graph */
    const bool *passes;           /* for each vector, whether the search's filter should let it */
    bool placed;                  /* arrays have gaps, and are at the back end's location */
    /* Vector i has the label first_label + i * label_step; a step of 0 leaves that to the index. */
    uint64_t first_label;
    uint64_t label_step;

    kinhop_index *index;
    uint32_t *arrivals; /* for each vector, when it was last added; 0 if it is absent */
    uint32_t clock;
} trial;

/* A size that suits the back end. */
static inline uint32_t sized(const backend *on, uint32_t fibres, uint32_t cpu, uint32_t gpu) {
    return on->is_slow ? fibres : on->location == KINHOP_HOST ? cpu : gpu;
}

trial open_trial(backend *on, cloud from, kinhop_metric metric, uint32_t rows);

/* Has the trial build and search by LSH. */
void use_lsh(trial *run);

/* Frees the index, and all of the back end's memory. */
void close_trial(trial *run);

uint64_t label_of(const trial *run, uint32_t vector);

/* Each keeps the record as it was if the call fails. remove_rows takes every `step`th vector. */
kinhop_status build_rows(trial *run, uint32_t count);
kinhop_status add_rows(trial *run, uint32_t first, uint32_t count);
kinhop_status remove_rows(trial *run, uint32_t first, uint32_t count, uint32_t step);

/* Builds on the CPU, whatever the back end; the fibres are too slow for many rows. */
void build_on_cpu(trial *run, uint32_t count);

kinhop_index_summary summary_of(const trial *run);

typedef struct findings {
    uint64_t queries;
    uint32_t k;
    const uint64_t *labels;
    const double *distances;
    kinhop_knn_result result;
    double recall; /* with ties counted as found */
    double error;  /* its standard error */
} findings;

/* Searches, and checks all but the recall: of the answers, the summary and the graph. */
findings search_for(trial *run, const kinhop_array *queries, uint32_t k);

/* The same for fresh queries of the trial's own kind. */
findings search_fresh(trial *run, uint32_t queries, uint32_t k);

/* Allows for sampling error. */
void assert_recall(const findings *got, double wanted);

void assert_same_findings(const findings *one, const findings *other);

/* ---- audit.c ---- */

typedef struct measure {
    double distance;
    double rounding; /* by which float64 sums in another order may differ */
} measure;

measure measure_between(kinhop_metric metric, const float *query, const float *row,
                        uint32_t dimensions);

/* Fails unless the answers are sound, and fills in their recall. */
void audit_answers(const trial *run, const kinhop_array *queries, findings *got);

/* Fails unless each layer's links stay within it, and lead from row 0 to all of its rows. */
void audit_graph(const trial *run);

/* A hash of all that the index holds. */
uint64_t fingerprint(const trial *run);

#endif
