/* One graph and one query under test. A failure prints both, if they are small, as patterns. */
#ifndef KINHOP_TESTS_MATCH_TRIAL_H
#define KINHOP_TESTS_MATCH_TRIAL_H

#include "support/textbook_match.h"

typedef struct match_trial {
    backend *on;
    uint64_t seed;
    const sketch *graph_sketch;
    const sketch *query_sketch;
    kinhop_graph *graph;
    kinhop_query *query;
    /* A test may change these. The timeout only keeps a search that has gone wrong from hanging. */
    kinhop_context *context;
    kinhop_match_options options;
} match_trial;

/* A size that suits the back end, where the CPU is slow only under the sanitizers. */
uint32_t effort(const backend *on, uint32_t fibres, uint32_t sanitized, uint32_t fast);

match_trial open_match_trial(const sketch *graph, const sketch *query, uint64_t seed);
void change_query(match_trial *run, const sketch *query);
void close_match_trial(match_trial *run);

void fail_trial(const match_trial *run, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The call must succeed. */
kinhop_match_result run_match(const match_trial *run);

/* The same, and it must hand on as many matches as it counts. */
kinhop_match_result list_matches(const match_trial *run, match_list *found);

/* Counting gives that many, and runs to its end. */
void check_count(const match_trial *run, uint64_t right);

/* Sorts them. They differ, and are all among the `right` ones, which are sorted. */
void check_among(const match_trial *run, match_list *found, const match_list *right);

/* Both methods count and list those, in full and to a limit, and in the order that one CPU thread
 * does. If the rows are not whole, it only counts. */
void check_matches(match_trial *run, const match_list *right);

#endif
