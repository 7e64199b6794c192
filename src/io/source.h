/* Where input comes from: a file, plain or gzip, or a pipe. */
#ifndef KH_IO_SOURCE_H
#define KH_IO_SOURCE_H

#include "core/memory.h"

/* A whole input in memory: a read-only mapping, or a heap block for a pipe or gzip. `data` is a
 * block of the reader's scratch pool, so kh_move(scratch, &graph->memory, data) keeps it. */
typedef struct kh_bytes {
    const char *name;          /* what a message calls the input */
    const unsigned char *data; /* aligned to 64 bytes */
    uint64_t size;
} kh_bytes;

#endif
