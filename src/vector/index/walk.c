/* Turns an inquiry into a job for the device that holds the replica. */
#include "vector/index/search.h"

/* For choosing the device and the method: one Xeon thread's and an H100's times for a step of a
 * walk, which also takes about that again for every so many bytes of a code. */
#define CPU_SECONDS_A_STEP 0.4e-6
#define GPU_SECONDS_A_STEP 0.5e-9
#define CODE_BYTES_A_STEP 128.0
#define GPU_SECONDS_A_LONE_STEP 1.5e-6
enum {
    STEPS_TO_ARRIVE = 16
};

kh_job_cost kh_walk_cost(uint32_t code_bytes, uint64_t queries, uint64_t beam) {
    double steps = (double)(beam + STEPS_TO_ARRIVE) * (1 + code_bytes / CODE_BYTES_A_STEP);
    return (kh_job_cost){
        .cpu_seconds = (double)queries * steps * CPU_SECONDS_A_STEP,
        .gpu_seconds = steps * ((double)queries * GPU_SECONDS_A_STEP + GPU_SECONDS_A_LONE_STEP)};
}

uint64_t kh_widened_beam(const kinhop_index *index, const kh_inquiry *inquiry) {
    uint64_t rows = index->roster.rows;
    uint64_t beam = (uint64_t)inquiry->beam + inquiry->skip_self;
    /* Three standard deviations more, so that hardly a query is short of rows by chance. */
    double blocked = 1 - (double)inquiry->selection.count / (double)rows;
    beam = kh_max(beam, inquiry->found +
                            (uint64_t)ceil(3 * sqrt(inquiry->found * blocked) + 9 * blocked));
    return kh_min(kh_divide_up(beam * rows, inquiry->selection.count), rows);
}

/* Codes misplace a few rows, and 4-bit ones many more. The depth grows with the beam, so that a
 * wide one is not held back by it. */
static uint32_t depth_for(const kinhop_index *index, const kh_inquiry *inquiry) {
    uint32_t beam = inquiry->beam;
    uint32_t found = inquiry->found;
    if (beam + inquiry->skip_self >= inquiry->selection.count)
        return beam;
    double depth = found + 2 + (beam - found) / 8.0;
    if (index->coding.bits == 4)
        depth = sqrt(found * (double)beam) + 2;
    return (uint32_t)fmin(depth, beam);
}

static kh_search_job make_job(const kinhop_index *index, const kh_replica *replica,
                              const kh_inquiry *inquiry, uint8_t *outcomes) {
    kh_search_job job = {.net = kh_net_of(index, replica, index->roster.rows),
                         .vectors = replica->vectors,
                         .queries = inquiry->queries,
                         .neighbours = inquiry->neighbours,
                         .distances = inquiry->distances,
                         .outcomes = outcomes};
    kh_search_plan *plan = &job.plan;
    plan->beam = (uint32_t)kh_min(kh_widened_beam(index, inquiry), KINHOP_MAX_BEAM);
    plan->depth = (uint32_t)kh_min(depth_for(index, inquiry), plan->beam);
    plan->found = inquiry->found;
    /* Where a filter passes few rows near a query, its beam is no guide to the nearest of them. */
    plan->enough =
        (uint32_t)kh_max(inquiry->found, inquiry->selection.bits ? inquiry->beam / 3 : 0);
    plan->twin_room = plan->beam - (inquiry->beam - inquiry->found) / 2;
    plan->skip_self = inquiry->skip_self;
    plan->shunned = inquiry->shunned;
    plan->allowed = inquiry->selection.bits;
    plan->removed = replica->device == KH_ON_HOST ? index->roster.removed : replica->removed;
    if (inquiry->gives_labels)
        plan->labels = job.vectors.location == KINHOP_HOST ? index->roster.labels : replica->labels;
    return job;
}

static kinhop_status upload(kinhop_context *context, kh_pool *scratch, const void **array,
                            size_t bytes) {
    return *array ? kh_duplicate(context, scratch, *array, KINHOP_HOST, bytes, KINHOP_GPU, array)
                  : KINHOP_OK;
}

static kinhop_status run(kinhop_context *context, kh_pool *scratch, const kh_replica *replica,
                         kh_search_job *job) {
    kinhop_array wanted[] = {job->neighbours, job->distances};
    if (job->vectors.location == KINHOP_HOST) {
        KH_TRY(kh_bring_matrix(context, scratch, KINHOP_HOST, &job->queries));
        KH_TRY(kh_stage_output(context, scratch, KINHOP_HOST, &job->neighbours));
        KH_TRY(kh_stage_output(context, scratch, KINHOP_HOST, &job->distances));
    }
    if (replica->device == KH_ON_HOST) {
        KH_TRY(kh_search_cpu(context, scratch, job));
    } else {
        KH_TRY(upload(context, scratch, (const void **)&job->plan.allowed,
                      kh_bitmap_words(job->vectors.rows) * sizeof(uint64_t)));
        KH_TRY(KH_ON_GPU(kh_search_gpu(context, scratch, job)));
    }
    KH_TRY(kh_deliver_output(context, &wanted[0], &job->neighbours));
    return kh_deliver_output(context, &wanted[1], &job->distances);
}

kinhop_status kh_walk_index(kinhop_context *context, const kinhop_index *index,
                            const kh_replica *replica, const kh_inquiry *inquiry,
                            uint8_t *outcomes) {
    kh_pool scratch = {0};
    kh_search_job job = make_job(index, replica, inquiry, outcomes);
    kinhop_status status = run(context, &scratch, replica, &job);
    kh_pool_release(&scratch);
    return status;
}
