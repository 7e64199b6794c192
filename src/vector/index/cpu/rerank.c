#include "vector/index/cpu/rerank.h"

#include "vector/index/cpu/walker.h"
#include "vector/nearest.h"

enum {
    ROWS_AHEAD = 4 /* that are being loaded while one is compared */
};

struct kh_reranker {
    const kh_search_job *job;
    kh_distance_loops loops;
    kh_answers answers;
    size_t vector_bytes;
    size_t thread_bytes; /* two vectors and a heap */
    char *room;
};

kinhop_status kh_make_reranker(kinhop_context *context, kh_pool *pool, const kh_search_job *job,
                               int threads, kh_reranker **reranker) {
    kh_reranker made = {
        .job = job,
        .loops = kh_pick_distance_loops(kh_cpu_instructions()),
        .answers = kh_answers_in(&job->neighbours, &job->distances, job->plan.labels),
        .vector_bytes = kh_round_up(job->vectors.dimensions * sizeof(float), KH_LINE_BYTES)};
    made.thread_bytes =
        2 * made.vector_bytes + kh_round_up(job->plan.found * sizeof(kh_neighbour), KH_LINE_BYTES);
    made.room = kh_allocate(context, pool, threads, made.thread_bytes);
    *reranker = made.room ? KH_NEW(context, pool, kh_reranker, 1) : NULL;
    if (!*reranker)
        return KINHOP_NO_MEMORY;
    **reranker = made;
    return KINHOP_OK;
}

void kh_rerank(const kh_reranker *reranker, int thread, uint32_t query, const uint32_t *rows,
               uint32_t count) {
    const kh_search_job *job = reranker->job;
    const kh_matrix *vectors = &job->vectors;
    const kh_distance_loops *loops = &reranker->loops;
    kinhop_metric metric = job->net.coding.metric;
    char *room = reranker->room + thread * reranker->thread_bytes;
    float *row_room = (float *)(room + reranker->vector_bytes);
    kh_nearest nearest = {(kh_neighbour *)(room + 2 * reranker->vector_bytes), 0, job->plan.found};

    kh_operand point = kh_make_operand(loops, &job->queries, query, (float *)room);
    for (uint32_t nth = 0, loading = 0; nth < count; nth++) {
        for (; loading < kh_min(nth + ROWS_AHEAD, count); loading++)
            kh_prefetch(kh_point_at(vectors, rows[loading]).values, kh_point_bytes(vectors));
        kh_operand row = {
            loops->widen(kh_point_at(vectors, rows[nth]), vectors->dimensions, row_room), 0};
        if (metric == KINHOP_METRIC_COSINE)
            row.squares =
                loops->main_sum(KINHOP_METRIC_IP, row.values, row.values, vectors->dimensions);
        double key = kh_key_between(loops, metric, point, row, vectors->dimensions);
        kh_keep_if_near(&nearest, (kh_neighbour){key, rows[nth]});
    }
    for (uint32_t column = reranker->answers.k; column-- > 0;) {
        kh_neighbour found = {INFINITY, KINHOP_NONE};
        if (column < nearest.count)
            found = kh_take_farthest(&nearest);
        kh_set_answer(&reranker->answers, query, column, found.row,
                      kh_distance_of_key(metric, found.key));
    }
}
