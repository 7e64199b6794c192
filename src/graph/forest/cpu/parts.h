/* Passes that threads share in parts, and that can be cancelled. */
#ifndef KH_GRAPH_FOREST_CPU_PARTS_H
#define KH_GRAPH_FOREST_CPU_PARTS_H

#include "core/memory.h"

typedef void kh_part_work(void *shared, uint64_t part);

/* How many threads share a pass over so many items. */
int kh_sharing_threads(const kinhop_context *context, uint64_t items);

/* Does every part, and reports progress. `items` counts those of all the parts. */
kinhop_status kh_share_parts(kinhop_context *context, uint64_t parts, uint64_t items,
                             kh_part_work *work, void *shared);

/* As kh_allocate, for memory that threads will write side by side. All that meet at a new huge page
 * would clear a copy of it, so each page is first touched by one. */
void *kh_allocate_touched(kinhop_context *context, kh_pool *pool, uint64_t count, size_t size);

#endif
