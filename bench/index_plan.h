/* bench_index's command line. */
#ifndef BENCH_INDEX_PLAN_H
#define BENCH_INDEX_PLAN_H

#include <kinhop/index.h>

enum {
    MAX_LISTED = 32
};

typedef struct number_list {
    int count;
    double values[MAX_LISTED];
} number_list;

typedef struct index_plan {
    kinhop_location location;
    const char *folder;
    uint64_t queries;
    kinhop_index_options build;
    number_list ks;
    number_list recalls;
    number_list beams;
    double enough_recall; /* at which a sweep stops */
    uint64_t gpu_bytes;   /* for the capped task, or 0 for it to choose */
    int repeats;          /* or 0 for as many as there is time for */
    char **tasks;         /* ends in NULL */
} index_plan;

extern const char INDEX_USAGE[];

/* Gives up on wrong usage. */
index_plan read_index_plan(int argc, char **argv);

#endif
