/* Timed and checked calls into an index. Times are in ms, and failures give up. */
#ifndef BENCH_INDEX_CALLS_H
#define BENCH_INDEX_CALLS_H

#include "answers.h"
#include "index_plan.h"
#include "support.h"
#include "truth.h"

enum {
    MAX_PHASES = 32
};

/* The phases of one call, summed by name. */
typedef struct phase_log {
    int count;
    char names[MAX_PHASES][32];
    double ms[MAX_PHASES];
    uint64_t peak_gpu_bytes;
} phase_log;

/* Continues a line of JSON. */
void print_phases(const phase_log *log);

typedef struct bench {
    index_plan plan;
    vector_workload input;
    kinhop_array queries;    /* on the device */
    kinhop_context *watched; /* logs phases, which makes it wait for the GPU after each */
    kinhop_context *plain;
    phase_log phases;
    kinhop_index *index;
} bench;

typedef struct search_figures {
    double ms;
    double recall;
    kinhop_knn_result result;
} search_figures;

/* `log` may be NULL. */
kinhop_context *open_context(const bench *run, phase_log *log, kinhop_allocator allocator);

bool wants_another(const bench *run, const samples *timings, double sampling_ms);

/* Replaces the index, and clears the log of phases first. */
double build(bench *run, kinhop_context *context, kinhop_array rows, uint64_t gpu_bytes);
void drop_index(bench *run);
kinhop_index_summary summarize(const bench *run);

kinhop_search_options default_search(void);
double search(const bench *run, kinhop_context *context, kinhop_array queries,
              kinhop_search_options options, answers out, kinhop_knn_result *result);

/* Checks the answers, frees them, and returns their recall. */
double grade(const bench *run, answers *out);

/* With the queries and answers on the device. */
search_figures search_once(const bench *run, kinhop_context *context, uint32_t k,
                           kinhop_search_options options);

/* The median time, with the answers where the queries are. */
search_figures time_search(const bench *run, kinhop_array queries, uint32_t k,
                           kinhop_search_options options);

#endif
