#include "graph/components/cpu/sweep.h"

enum {
    WORK_A_THREAD = 1 << 15, /* fewer vertices and arcs are done before a thread has woken */
    CHUNKS_A_THREAD = 8,     /* evens the threads out, and leaves each long runs of ids */
    LONGEST_CHUNK = 1 << 22  /* in vertices and arcs: some hundredths of a second */
};

kh_sweeper kh_sweeper_for(kinhop_context *context, const kh_rows *rows) {
    uint64_t work = rows->vertex_count + rows->arc_count;
    uint64_t threads = kh_max(kh_min(work / WORK_A_THREAD, context->threads), 1);
    uint64_t chunks = kh_max(threads * CHUNKS_A_THREAD, work / LONGEST_CHUNK);
    return (kh_sweeper){.context = context,
                        .vertex_count = rows->vertex_count,
                        .threads = (int)threads,
                        .chunk = kh_round_up(kh_divide_up(rows->vertex_count, chunks), 64),
                        .caller = pthread_self()};
}

bool kh_sweep_goes_on(kh_sweeper *sweeper, uint64_t done) {
    if (sweeper->status == KINHOP_OK && pthread_equal(pthread_self(), sweeper->caller))
        sweeper->status = kh_progress(sweeper->context, kh_min(done, sweeper->vertex_count),
                                      sweeper->vertex_count);
    return sweeper->status == KINHOP_OK;
}

uint64_t kh_sweep_by(kh_sweeper *sweeper, uint64_t chunk, kh_chunk_task *task, void *job) {
    uint64_t count = sweeper->vertex_count;
    uint64_t sum = 0;
#pragma omp parallel for num_threads(sweeper->threads) schedule(monotonic : dynamic) reduction(+ : sum)
    for (uint64_t begin = 0; begin < count; begin += chunk)
        if (kh_sweep_goes_on(sweeper, begin))
            sum += task(job, (kh_range){begin, kh_min(begin + chunk, count)});
    return sum;
}

uint64_t kh_sweep(kh_sweeper *sweeper, kh_chunk_task *task, void *job) {
    return kh_sweep_by(sweeper, sweeper->chunk, task, job);
}

uint64_t kh_label_alone(void *labels, kh_range vertices) {
    for (uint64_t vertex = vertices.begin; vertex < vertices.end; vertex++)
        ((uint32_t *)labels)[vertex] = (uint32_t)vertex;
    return 0;
}
