/* Memory on the host or the GPU, for the benchmarks' inputs and outputs. Failures give up. */
#ifndef BENCH_BUFFERS_H
#define BENCH_BUFFERS_H

#include <kinhop/core.h>

void *new_buffer(size_t bytes, kinhop_location location);
void free_buffer(void *buffer, kinhop_location location);

/* Host memory that the GPU copies to at full speed. It lasts as long as the process. */
void *new_pinned(size_t bytes);

/* Waits for whatever the GPU still has to do, if that is the location. */
void finish_work(kinhop_location location);

void *copy_to_gpu(const void *host, size_t bytes);

/* Takes over host memory from `allocate`, and returns its contents at `location`. */
void *move_to(kinhop_location location, void *host, size_t bytes);

void copy_to_host(void *host, const void *buffer, size_t bytes, kinhop_location location);

/* Sets every bit, so that an earlier answer cannot pass for the next. */
void spoil_buffer(void *buffer, size_t bytes, kinhop_location location);

/* What an allocator has handed out. */
typedef struct tally {
    size_t held[2]; /* by location */
    size_t peak[2];
} tally;

kinhop_allocator counting_allocator(tally *counts);

#endif
