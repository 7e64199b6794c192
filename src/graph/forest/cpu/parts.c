#include "graph/forest/cpu/parts.h"

#include "graph/buckets.h"

#include <omp.h>

enum {
    PARTS_A_REPORT = 32, /* a part takes a few milliseconds at most */
    PAGE_BYTES = 4 << 10,
    HUGE_PAGE_BYTES = 2 << 20
};

/* OpenMP ends the threads that a smaller team leaves out, so it is all or one. */
int kh_sharing_threads(const kinhop_context *context, uint64_t items) {
    return kh_threads_for(context, items) > 1 ? context->threads : 1;
}

/* Turns go round as many runs of parts as there are threads. So threads work far apart, and seldom
 * meet at a cache line or a new page. */
kinhop_status kh_share_parts(kinhop_context *context, uint64_t parts, uint64_t items,
                             kh_part_work *work, void *shared) {
    int threads = kh_sharing_threads(context, items);
    uint64_t run = kh_divide_up(parts, threads);
    uint64_t turns = run * threads;
    uint64_t next = 0;
    kinhop_status status = KINHOP_OK;
#pragma omp parallel num_threads(threads)
    for (uint64_t taken = 1;; taken++) {
        uint64_t turn = __atomic_fetch_add(&next, 1, __ATOMIC_RELAXED);
        if (turn >= turns)
            break;
        uint64_t part = turn % threads * run + turn / threads;
        if (part < parts)
            work(shared, part);
        if (omp_get_thread_num() != 0 || taken % PARTS_A_REPORT != 0)
            continue;
        status = kh_progress(context, 0, 0);
        if (status != KINHOP_OK)
            __atomic_store_n(&next, turns, __ATOMIC_RELAXED);
    }
    return status;
}

void *kh_allocate_touched(kinhop_context *context, kh_pool *pool, uint64_t count, size_t size) {
    char *memory = kh_allocate(context, pool, count, size);
    uint64_t bytes = count * size;
    if (!memory || bytes <= HUGE_PAGE_BYTES)
        return memory;
#pragma omp parallel for num_threads(context->threads)                                             \
    schedule(dynamic, HUGE_PAGE_BYTES / PAGE_BYTES)
    for (uint64_t byte = 0; byte < bytes; byte += PAGE_BYTES)
        memory[byte] = 0;
    return memory;
}
