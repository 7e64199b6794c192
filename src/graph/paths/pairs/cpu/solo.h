/* A context in which one thread of many runs a job of its own, again and again.
 *
 * Its memory comes from the real context, and blocks that it frees are kept for its next run, which
 * would otherwise pay for their page faults again. Progress goes to a callback of the caller's. */
#ifndef KH_GRAPH_PATHS_PAIRS_CPU_SOLO_H
#define KH_GRAPH_PATHS_PAIRS_CPU_SOLO_H

#include "core/ledger.h"
#include "core/memory.h"

typedef struct kh_solo {
    kinhop_context context;
    kh_ledger ledger;
    kinhop_context *real; /* which is told when memory runs out */
    kh_pool *pool;
    struct kh_spare_block *spares;
} kh_solo;

/* `solo` must stay where it is, and needs no freeing. */
void kh_start_solo(kinhop_context *real, kh_pool *pool,
                   bool (*progress)(void *user, const char *phase, uint64_t done, uint64_t total),
                   void *user, kh_solo *solo);

#endif
