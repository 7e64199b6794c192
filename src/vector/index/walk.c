/* Turns an inquiry into a job for the device that holds the replica. */
#include "vector/index/walk.h"

#include "vector/index/hashed/hashing.h"

/* For choosing the device and the method: one Xeon thread's and an H100's times for a step of a
 * walk, which also takes about that again for every so many bytes of a code. */
#define CPU_SECONDS_A_STEP 0.4e-6
#define GPU_SECONDS_A_STEP 0.5e-9
#define CODE_BYTES_A_STEP 128.0
#define GPU_SECONDS_A_LONE_STEP 1.5e-6
enum {
    STEPS_TO_ARRIVE = 16
};

/* An elastic beam may be so many times narrower or wider than a typical one. A batch on the GPU
 * waits for its longest walk, so only one that is known to be hard stretches far. */
#define SHRINKING 3.0
#define STRETCHING 1.5
#define WARY_STRETCHING 8.0
/* Links are chosen for queries among the rows. A batch that is all far from them, as SIFT
 * descriptors of other photographs are, needs this much more slack, of a beam not too narrow to
 * have any. */
#define WARY_SLACK 1.0
#define WARY_LEAST_RATIO 2.0
/* Nearer rows than the 10th are too often near copies, whose gaps say nothing of the rest. */
#define LEAST_RANK 10.0
/* Bytes misplace fewer rows than 4-bit codes do. */
#define DEPTH_SHARE_OF_NIBBLES 1.2F
#define DEPTH_SHARE_OF_BYTES 0.3F
/* LSH ranks all of its beam, which has so many places for each of k and so many more neighbours. */
#define PLACES_OF_NIBBLES 4.0
#define PLACES_OF_BYTES 2.0
#define SPARE_NEIGHBOURS 10.0

kh_job_cost kh_walk_cost(uint32_t code_bytes, uint64_t queries, uint64_t beam) {
    double steps = (double)(beam + STEPS_TO_ARRIVE) * (1 + code_bytes / CODE_BYTES_A_STEP);
    return (kh_job_cost){
        .cpu_seconds = (double)queries * steps * CPU_SECONDS_A_STEP,
        .gpu_seconds = steps * ((double)queries * GPU_SECONDS_A_STEP + GPU_SECONDS_A_LONE_STEP)};
}

/* The places of a beam that holds about so many rows that pass. */
static double widen(const kinhop_index *index, const kh_inquiry *inquiry, double passing) {
    double rows = index->roster.rows;
    return fmin(ceil((passing + inquiry->skip_self) * rows / inquiry->selection.count), rows);
}

/* Three standard deviations more than are found, so that hardly a query is short by chance. */
static double fewest_places(const kinhop_index *index, const kh_inquiry *inquiry) {
    double blocked = 1 - (double)inquiry->selection.count / index->roster.rows;
    return widen(index, inquiry, inquiry->found + 3 * sqrt(inquiry->found * blocked) + 9 * blocked);
}

uint32_t kh_unfiltered_k(const kinhop_index *index, const kh_inquiry *inquiry) {
    return (uint32_t)lround((double)inquiry->found * index->roster.rows / inquiry->selection.count);
}

uint64_t kh_widened_beam(const kinhop_index *index, const kh_inquiry *inquiry) {
    double passing = inquiry->beam;
    if (kh_is_hashed(index))
        passing = (inquiry->found + SPARE_NEIGHBOURS) *
                  (index->coding.bits == 4 ? PLACES_OF_NIBBLES : PLACES_OF_BYTES);
    return (uint64_t)fmax(widen(index, inquiry, passing), fewest_places(index, inquiry));
}

static uint32_t within_limit(const kinhop_index *index, double places) {
    return (uint32_t)fmin(places, fmin(index->roster.rows, KINHOP_MAX_BEAM));
}

/* The slack is that within which a typical query has as many rows as the inquiry's beam. */
static kh_width width_for(const kinhop_index *index, const kh_inquiry *inquiry) {
    double typical = (double)kh_widened_beam(index, inquiry);
    double fewest = fewest_places(index, inquiry);
    kh_width width = kh_fixed_width(within_limit(index, typical));
    const kh_density *density = &index->density;
    if (kh_is_hashed(index)) {
        width.rank = within_limit(index, widen(index, inquiry, fmax(inquiry->found, LEAST_RANK)));
    } else if (density->spread > 0 && typical < index->roster.rows) {
        double k = fmin(fmax(inquiry->found, LEAST_RANK), inquiry->beam);
        double rank = widen(index, inquiry, k);
        width.rank = within_limit(index, rank);
        width.least = within_limit(index, fmax(fmax(rank, fewest), typical / SHRINKING));
        width.most =
            within_limit(index, typical * (inquiry->is_wary ? WARY_STRETCHING : STRETCHING));
        width.slack = (float)(pow(inquiry->beam / k, density->spread) - 1);
    }
    if (typical < index->roster.rows)
        width.front = index->front;
    /* Twins that do not pass may hide one that does. */
    bool cuts_twins =
        typical < index->roster.rows && inquiry->selection.count == index->roster.rows;
    width.twin_room = cuts_twins ? within_limit(index, fmax(fewest, typical / 2)) : width.most;
    return width;
}

static uint32_t far_gap_at(const kinhop_index *index, double rank) {
    const kh_density *density = &index->density;
    if (density->spread == 0)
        return KH_NO_GAP;
    return kh_gap_of_size((float)(density->far_gap * pow(rank / 10.0, density->spread)),
                          index->coding.bits == 32);
}

uint32_t kh_wary_beam(const kinhop_index *index, const kh_inquiry *inquiry, double strangeness) {
    double spread = index->density.spread;
    double k = fmax(inquiry->found, LEAST_RANK);
    double slack = pow(fmax(inquiry->beam / k, WARY_LEAST_RATIO), spread) - 1;
    double beam =
        fmin(k * pow(1 + (1 + WARY_SLACK * strangeness) * slack, 1 / spread), KINHOP_MAX_BEAM);
    return (uint32_t)fmin(beam, inquiry->selection.count);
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
    plan->width = width_for(index, inquiry);
    plan->far_gap = far_gap_at(index, plan->width.rank);
    plan->found = inquiry->found;
    plan->depth_share = index->coding.bits == 4 ? DEPTH_SHARE_OF_NIBBLES : DEPTH_SHARE_OF_BYTES;
    if (kh_is_hashed(index)) {
        /* The n-th row that probes find is about the (n / recall)-th that there is. */
        plan->far_gap =
            inquiry->recall > 0 ? far_gap_at(index, plan->width.rank / inquiry->recall) : KH_NO_GAP;
        plan->depth_share = KINHOP_MAX_BEAM;
    } else if (plan->width.least == index->roster.rows) {
        job.net.layer_count = 1; /* a walk of all the rows starts where the thread does */
        plan->far_gap = KH_NO_GAP;
        plan->depth_share = KINHOP_MAX_BEAM;
    }
    plan->depth = kh_depth(plan, 0, plan->width.most);
    /* Where a filter passes few rows near a query, its beam is no guide to the nearest of them. */
    if (inquiry->selection.bits)
        plan->least_share = (float)inquiry->selection.count / (float)index->roster.rows / 3;
    plan->skip_self = inquiry->skip_self;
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

static kinhop_status run(kinhop_context *context, kh_pool *scratch, const kinhop_index *index,
                         const kh_replica *replica, const kh_inquiry *inquiry, kh_search_job *job) {
    kinhop_array wanted[] = {job->neighbours, job->distances};
    if (job->vectors.location == KINHOP_HOST) {
        KH_TRY(kh_bring_matrix(context, scratch, KINHOP_HOST, &job->queries));
        KH_TRY(kh_stage_output(context, scratch, KINHOP_HOST, &job->neighbours));
        KH_TRY(kh_stage_output(context, scratch, KINHOP_HOST, &job->distances));
    }
    if (replica->device != KH_ON_HOST)
        KH_TRY(upload(context, scratch, (const void **)&job->plan.allowed,
                      kh_words_for(job->vectors.rows) * sizeof(uint64_t)));
    if (kh_is_hashed(index))
        KH_TRY(kh_search_buckets(context, scratch, index, replica, inquiry->beam,
                                 inquiry->gpu_bytes, job));
    else
        KH_TRY(kh_search_at(context, scratch, kh_replica_location(replica), job));
    KH_TRY(kh_deliver_output(context, &wanted[0], &job->neighbours));
    return kh_deliver_output(context, &wanted[1], &job->distances);
}

kinhop_status kh_walk_index(kinhop_context *context, const kinhop_index *index,
                            const kh_replica *replica, const kh_inquiry *inquiry,
                            uint8_t *outcomes) {
    kh_pool scratch = {0};
    kh_search_job job = make_job(index, replica, inquiry, outcomes);
    kinhop_status status = run(context, &scratch, index, replica, inquiry, &job);
    kh_pool_release(&scratch);
    return status;
}

uint32_t kh_count_outcomes(const kh_inquiry *inquiry, const uint8_t *outcomes, kh_outcome least) {
    uint32_t count = 0;
    const size_t run_length = 128; /* counted in a byte, so that vectors need no widening */
    for (size_t first = 0; first < inquiry->queries.rows; first += run_length) {
        uint8_t in_run = 0;
        size_t end = kh_min(first + run_length, inquiry->queries.rows);
        for (size_t query = first; query < end; query++)
            in_run += outcomes[query] >= (uint8_t)least;
        count += in_run;
    }
    return count;
}

kinhop_status kh_check_walk_k(kinhop_context *context, kinhop_knn_method method, uint32_t k) {
    if (k <= KINHOP_MAX_GRAPH_K)
        return KINHOP_OK;
    return KH_FAIL(context, KINHOP_TOO_LARGE,
                   "%s gives at most %d neighbours; exact search gives any number.",
                   method == KINHOP_KNN_LSH ? "LSH" : "A graph", KINHOP_MAX_GRAPH_K);
}
