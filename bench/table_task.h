/* A task of bench_table, as its command line spells it. */
#ifndef BENCH_TABLE_TASK_H
#define BENCH_TABLE_TASK_H

#include "table_input.h"

extern const char TABLE_USAGE[];

typedef enum table_job {
    INSERT,
    ASSIGN,
    ADD,
    NUMBER,
    ERASE,
    CHURN,
    MANY,
    JOB_COUNT
} table_job;

typedef struct table_task {
    const char *name;
    table_job job;
    key_shape shape;
    kinhop_table_options options; /* but for the capacity */
    uint64_t batch;
    int threads;
    int rounds;
    bool grow;
    bool found;
} table_task;

/* Gives up with the usage if it is misspelt. */
table_task parse_task(const char *name);

#endif
