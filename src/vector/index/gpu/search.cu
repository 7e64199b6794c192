/* Searching an index on the GPU. Where queries or answers are on the host, they go in parts
 * through several channels, so that the copies of some overlap the walks of others. Kernels read
 * and write pinned memory themselves, so a walk starts as soon as its own query has come. If the
 * vectors are on the host too, each channel's thread ranks its shortlists there. */
#include "gpu/channels.cuh"
#include "vector/index/cpu/rerank.h"
#include "vector/index/gpu/answer.cuh"

#include <omp.h>

enum {
    PART_BYTES = 2 << 20,
    CHANNEL_BYTES = 384 << 10, /* less is copied before another thread would have woken */
    STEPS_A_LOOK = 1 << 25     /* between reports of progress */
};

/* A part's arrays in a channel's pinned memory. */
struct parcel {
    char *queries;
    char *outputs[2];
    uint32_t *shortlists;
    uint8_t *outcomes;
};

struct searcher {
    const kh_search_job *job;
    const kinhop_array *outputs[2];
    kh_reranker *reranker; /* NULL if the vectors are on the GPU */
    uint64_t part_queries;
    int channel_count;
    kh_channel channels[KH_MAX_CHANNELS];
};

static bool is_staged(const searcher *run, const kinhop_array *output) {
    return output->data && output->location == KINHOP_HOST &&
           run->job->vectors.location == KINHOP_GPU;
}

static uint64_t posted_stride(const kh_matrix *queries) {
    return kh_round_up(kh_point_bytes(queries), sizeof(uint4));
}

static parcel carve_parcel(const searcher *run, uint64_t queries, kh_carver *carver) {
    const kh_search_job *job = run->job;
    parcel carved = {};
    if (job->queries.location == KINHOP_HOST)
        carved.queries = kh_carve<char>(carver, queries * posted_stride(&job->queries));
    for (int i = 0; i < 2; i++)
        if (is_staged(run, run->outputs[i]))
            carved.outputs[i] = kh_carve<char>(carver, queries * kh_row_bytes(run->outputs[i]));
    if (job->vectors.location == KINHOP_HOST)
        carved.shortlists = kh_carve<uint32_t>(carver, queries * (job->plan.depth + 1));
    carved.outcomes = kh_carve<uint8_t>(carver, queries);
    return carved;
}

static uint64_t parcel_bytes(const searcher *run, uint64_t queries) {
    kh_carver counter = {};
    carve_parcel(run, queries, &counter);
    return counter.used;
}

static kinhop_status plan_parts(kinhop_context *context, searcher *run) {
    const kh_search_job *job = run->job;
    uint64_t queries = job->queries.rows;
    uint64_t bytes = parcel_bytes(run, queries);
    bool ranks_on_host = job->vectors.location == KINHOP_HOST;
    uint64_t host_bytes =
        bytes + (ranks_on_host ? queries * job->plan.depth * kh_point_bytes(&job->vectors) : 0);
    uint64_t channels =
        kh_min(kh_divide_up(host_bytes, CHANNEL_BYTES), kh_min(context->threads, KH_MAX_CHANNELS));
    uint64_t parts = kh_round_up(kh_divide_up(bytes, PART_BYTES), channels);
    run->channel_count = (int)channels;
    run->part_queries = kh_min(kh_divide_up(queries, parts), STEPS_A_LOOK / job->plan.width.least);
    /* A walk reads its query once, but ranking on the GPU reads it again and again. */
    uint64_t gpu_bytes = job->queries.location == KINHOP_HOST && !ranks_on_host
                             ? kh_round_up(run->part_queries * posted_stride(&job->queries), 256)
                             : 0;
    return kh_open_channels(context, run->channel_count, parcel_bytes(run, run->part_queries),
                            gpu_bytes, run->channels);
}

static void copy_rows(char *to, uint64_t to_stride, const char *from, uint64_t from_stride,
                      uint64_t row_bytes, uint64_t rows) {
    if (to_stride == row_bytes && from_stride == row_bytes)
        memcpy(to, from, rows * row_bytes);
    else
        for (uint64_t row = 0; row < rows; row++)
            memcpy(to + row * to_stride, from + row * from_stride, row_bytes);
}

static void post_queries(const kh_channel &channel, const parcel &pinned, kh_search_part *part) {
    kh_matrix *queries = &part->queries;
    uint64_t stride = posted_stride(queries);
    copy_rows(pinned.queries, stride, queries->data, queries->stride, kh_point_bytes(queries),
              queries->rows);
    queries->stride = stride;
    queries->data = pinned.shortlists ? pinned.queries : channel.on_gpu;
    part->posted = pinned.shortlists ? NULL : (const uint4 *)pinned.queries;
}

static char *output_row(const kinhop_array *output, uint64_t query) {
    return output->data ? (char *)output->data + query * kh_row_stride(output) : NULL;
}

static kh_search_part describe_part(const searcher *run, const parcel &pinned, uint32_t first,
                                    uint32_t count) {
    const kh_search_job *job = run->job;
    kinhop_array outputs[2];
    for (int i = 0; i < 2; i++) {
        outputs[i] = *run->outputs[i];
        outputs[i].data =
            pinned.outputs[i] ? pinned.outputs[i] : output_row(run->outputs[i], first);
        outputs[i].row_stride = pinned.outputs[i] ? 0 : outputs[i].row_stride;
    }
    return {job->net,
            job->plan,
            kh_lay_out_walk(job->net, job->plan.width.most, job->plan.depth),
            job->vectors,
            kh_matrix_rows(&job->queries, first, count),
            NULL,
            first,
            kh_answers_in(&outputs[0], &outputs[1], job->plan.labels),
            pinned.shortlists,
            pinned.outcomes,
            job->lookup};
}

static auto kernel_for(const kh_search_job *job) -> void (*)(kh_search_part) {
    const kh_coding &coding = job->net.coding;
    if (!job->lookup.spans)
        return KH_KERNEL_FOR(kh_answer_queries, coding);
    if (coding.bits == 32)
        return kh_answer_from_buckets<kh_kind<32, false>>;
    if (coding.bits == 8)
        return kh_answer_from_buckets<kh_kind<8, false>>;
    if (coding.dimensions > KH_SPAN)
        return kh_answer_from_buckets<kh_kind<4, false>>;
    return kh_answer_from_buckets<kh_kind<4, false, true>>;
}

static kinhop_status search_part(kinhop_context *context, const searcher *run, int thread,
                                 uint32_t first, uint32_t count) {
    const kh_search_job *job = run->job;
    const kh_channel &channel = run->channels[thread];
    kh_carver carver = {channel.pinned, 0};
    parcel pinned = carve_parcel(run, count, &carver);
    kh_search_part part = describe_part(run, pinned, first, count);
    if (pinned.queries)
        post_queries(channel, pinned, &part);
    memset(pinned.outcomes, KH_ANSWERED, count);
    KH_TRY(kh_launch_on(context, channel.stream, kernel_for(job),
                        kh_grid_of_walks(part.layout, count), part));
    KH_TRY(kh_check_cuda(context, cudaStreamSynchronize(channel.stream)));

    memcpy(job->outcomes + first, pinned.outcomes, count);
    for (int i = 0; i < 2; i++) {
        const kinhop_array *output = run->outputs[i];
        if (pinned.outputs[i])
            copy_rows(output_row(output, first), kh_row_stride(output), pinned.outputs[i],
                      kh_row_bytes(output), kh_row_bytes(output), count);
    }
    const uint32_t *list = pinned.shortlists;
    for (uint32_t nth = 0; list && nth < count; nth++, list += job->plan.depth + 1)
        if (pinned.outcomes[nth] < KH_UNSURE)
            kh_rerank(run->reranker, thread, first + nth, list + 1, list[0]);
    return KINHOP_OK;
}

/* The parts from `begin` to `end` are dealt to the threads in turn. */
static kinhop_status search_share(kinhop_context *context, const searcher *run, uint64_t begin,
                                  uint64_t end) {
    int thread = omp_get_thread_num();
    KH_TRY(kh_check_cuda(context, cudaSetDevice(context->gpu->index)));
    for (uint64_t first = begin + thread * run->part_queries; first < end;
         first += omp_get_num_threads() * run->part_queries)
        KH_TRY(search_part(context, run, thread, (uint32_t)first,
                           (uint32_t)kh_min(run->part_queries, end - first)));
    return KINHOP_OK;
}

kinhop_status kh_search_gpu(kinhop_context *context, kh_pool *scratch, const kh_search_job *job) {
    searcher run = {job, {&job->neighbours, &job->distances}, NULL, 0, 0, {}};
    KH_TRY(plan_parts(context, &run));
    if (job->vectors.location == KINHOP_HOST)
        KH_TRY(kh_make_reranker(context, scratch, job, run.channel_count, &run.reranker));
    uint64_t queries = job->queries.rows;
    uint64_t at_once =
        kh_round_up(STEPS_A_LOOK / job->plan.width.least, run.part_queries * run.channel_count);
    for (uint64_t begin = 0; begin < queries; begin += at_once) {
        if (!job->lookup.spans)
            KH_TRY(kh_progress(context, begin, queries));
        bool failed = false;
#pragma omp parallel num_threads(run.channel_count) reduction(|| : failed)
        failed = search_share(context, &run, begin, kh_min(begin + at_once, queries)) != KINHOP_OK;
        if (failed)
            return context->status;
    }
    return KINHOP_OK;
}
