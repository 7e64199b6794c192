/* Removing repeated lines from files of any size. */
#ifndef KINHOP_DEDUP_H
#define KINHOP_DEDUP_H

#include <kinhop/core.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Without its end. The different lines may number KINHOP_MAX_TABLE_KEYS; the lines have no limit.
 */
#define KINHOP_MAX_LINE_BYTES 0x40000000u

/* All default to 0 or false. With `count` or `repeated`, nothing is written until all is read. */
typedef struct kinhop_dedup_options {
    size_t size;
    /* Compares only this field, from 1, and not whole lines. A line that lacks it counts as having
     * an empty one, with a warning. The CR of a CRLF is part of no field, and quotes mean nothing.
     */
    uint32_t field;
    char separator;       /* ends a field; 0 or a space means runs of spaces and tabs, as in awk */
    bool zero_terminated; /* lines end in NUL, not in LF */
    bool count;           /* each line is preceded by how often it was met, and a tab */
    bool repeated;        /* only lines that were met more than once are written */
} kinhop_dedup_options;

KINHOP_API void kinhop_dedup_options_init(kinhop_dedup_options *options, size_t size);

typedef struct kinhop_dedup_result {
    size_t size;
    kinhop_location location; /* where it ran */
    uint64_t lines;           /* that were read */
    uint64_t distinct;
    uint64_t written;
} kinhop_dedup_result;

/* Writes the first copy of each line of the inputs, in their order. Lines are compared as bytes, so
 * a CR or a byte-order mark is part of one; an input's last line gets an end if it has none.
 *
 * An input is a file or a pipe, plain or gzip, and "-" is standard input or output. The output is
 * gzip if its name ends in .gz. It may be one of the inputs: a file is replaced only when the call
 * succeeds. Time is linear in the input, and memory in the different lines. */
KINHOP_API kinhop_status kinhop_dedup(kinhop_context *context, const char *const *inputs,
                                      size_t input_count, const char *output,
                                      const kinhop_dedup_options *options,
                                      kinhop_dedup_result *result);

#ifdef __cplusplus
}
#endif
#endif
