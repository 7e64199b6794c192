/* kinhop's own file for a hash table, which docs/kht.md specifies. */
#ifndef KH_IO_KHT_H
#define KH_IO_KHT_H

#include "io/output.h"
#include "io/source.h"

#include <kinhop/hash.h>

#define KH_KHT_MAGIC "\x89KHT\r\n\x1a\n"

/* Checks the file, and builds a table of its entries. The caller frees that even on failure. */
kinhop_status kh_read_kht(kinhop_context *context, const kh_bytes *file, bool checksums,
                          kinhop_table **table);

kinhop_status kh_write_kht(kh_output *output, const kinhop_table *table);

#endif
