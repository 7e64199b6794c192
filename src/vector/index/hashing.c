/* The tables of an LSH index: their shape, their buckets on each device, and what those cost. */
#include "vector/index/hashing.h"

#include "vector/index/replica.h"

enum {
    USUAL_K = 10,
    DISTANCES_A_QUERY = 2, /* of its k nearest, that the shape is chosen by */
    TABLES_SHARE = 3       /* they take 1 / so much of the memory, since filling them takes more */
};

#define GREATEST_RECALL 0.999 /* that a shape is chosen for; no number of tables gives 1 */

/* For choosing the device and the method, rough times of one Xeon thread and of an H100: to add one
 * term of a projection, to file or to find one key, and to screen one line of a code. */
#define CPU_SECONDS_A_TERM 60e-12
#define GPU_SECONDS_A_TERM 0.1e-12
#define CPU_SECONDS_A_KEY 50e-9
#define GPU_SECONDS_A_KEY 0.3e-9
#define CPU_SECONDS_A_LINE 5e-9
#define GPU_SECONDS_A_LINE 40e-12

/* ---- The shape ---- */

static uint32_t most_tables(const kinhop_index *draft, uint64_t budget) {
    uint32_t rows = draft->roster.rows;
    uint64_t room = (budget - kh_min(kh_net_bytes(draft, rows), budget)) / TABLES_SHARE;
    kh_lsh_shape shape = {.metric = draft->coding.metric,
                          .dimensions = draft->coding.dimensions,
                          .tables = KH_MAX_LSH_TABLES,
                          .hashes = KH_MAX_LSH_HASHES,
                          .width = 1};
    while (shape.tables > 1 && kh_lsh_bytes(&shape, rows) > room)
        shape.tables--;
    return shape.tables;
}

kinhop_status kh_shape_tables(kinhop_context *context, kh_pool *pool, const kh_query_sample *sample,
                              uint64_t budget, kinhop_index *draft) {
    const kh_workload *workload = &draft->workload;
    kh_hashing *hashing = &draft->hashing;
    uint32_t k = (uint32_t)kh_min(workload->k ? workload->k : USUAL_K, sample->found);
    uint32_t count = sample->queries.rows * DISTANCES_A_QUERY;
    double *distances = KH_NEW(context, pool, double, count);
    if (!distances)
        return KINHOP_NO_MEMORY;
    for (size_t nth = 0; nth < count; nth++)
        distances[nth] =
            sample->distances[nth / DISTANCES_A_QUERY * sample->columns + k - 1 - nth % k];
    hashing->rows = draft->roster.rows;
    kh_lsh_demand demand = {.metric = draft->coding.metric,
                            .rows = draft->home.vectors,
                            .near_distances = distances,
                            .near_count = count,
                            .recall = fmin(hashing->recall, GREATEST_RECALL),
                            .queries = workload->queries ? workload->queries : hashing->rows,
                            .most_tables = most_tables(draft, budget)};
    return kh_choose_lsh(context, pool, &demand, &hashing->shape, &hashing->probes);
}

/* ---- The buckets ---- */

/* A pool of their own lets buckets move and be freed as one block. */
typedef struct pooled_buckets {
    kh_lsh lsh;
    kh_pool memory;
} pooled_buckets;

static void release_buckets(void *buckets, size_t bytes) {
    (void)bytes;
    kh_pool_release(&((pooled_buckets *)buckets)->memory);
}

kinhop_status kh_fill_buckets(kinhop_context *context, kh_pool *pool, const kinhop_index *index,
                              kh_replica *replica) {
    kinhop_location location = kh_replica_location(replica);
    kh_begin_phase(context, "hash", location);
    pooled_buckets *made =
        kh_allocate_owner(context, sizeof *made, offsetof(pooled_buckets, memory));
    if (!made)
        return KINHOP_NO_MEMORY;
    KH_TRY(kh_adopt(context, pool, made, sizeof *made, release_buckets));
    kh_matrix rows = kh_matrix_rows(&replica->vectors, 0, index->hashing.rows);
    kinhop_status status =
        kh_build_lsh(context, &made->memory, &index->hashing.shape, &rows, location, &made->lsh);
    if (status == KINHOP_OK)
        status = kh_wait(context, location); /* other contexts may probe them */
    if (status == KINHOP_OK)
        replica->buckets = &made->lsh;
    else
        kh_free(pool, made);
    return status;
}

kinhop_status kh_provide_buckets(kinhop_context *context, const kinhop_index *index,
                                 const kh_replica *replica) {
    if (!kh_is_hashed(index))
        return KINHOP_OK;
    kinhop_index *shared = (kinhop_index *)index; /* buckets are no part of its value */
    pthread_mutex_lock(&shared->lock);
    kinhop_status status =
        replica->buckets ? KINHOP_OK
                         : kh_fill_buckets(context, &shared->memory, index, (kh_replica *)replica);
    pthread_mutex_unlock(&shared->lock);
    return status;
}

/* ---- Costs ---- */

static bool has_buckets(const kinhop_index *index, int device) {
    kinhop_index *shared = (kinhop_index *)index;
    bool found = false;
    pthread_mutex_lock(&shared->lock);
    for (const kh_replica *replica = &index->home; replica; replica = replica->next)
        found |= replica->device == device && replica->buckets;
    pthread_mutex_unlock(&shared->lock);
    return found;
}

/* Of so many vectors, each with so many keys and lines. */
static kh_job_cost cost_of_hashing(const kh_lsh_shape *shape, double vectors, double keys,
                                   double lines) {
    double terms = (double)shape->tables * shape->hashes * shape->dimensions;
    return (kh_job_cost){
        .cpu_seconds = vectors * (terms * CPU_SECONDS_A_TERM + keys * CPU_SECONDS_A_KEY +
                                  lines * CPU_SECONDS_A_LINE),
        .gpu_seconds = vectors * (terms * GPU_SECONDS_A_TERM + keys * GPU_SECONDS_A_KEY +
                                  lines * GPU_SECONDS_A_LINE)};
}

void kh_add_filling_cost(const kinhop_context *context, const kinhop_index *index,
                         kh_job_cost *cost) {
    if (!kh_is_hashed(index))
        return;
    const kh_hashing *hashing = &index->hashing;
    kh_job_cost filling = cost_of_hashing(&hashing->shape, hashing->rows, hashing->shape.tables, 0);
    if (!has_buckets(index, KH_ON_HOST))
        cost->cpu_seconds += filling.cpu_seconds;
    if (!has_buckets(index, kh_device_at(context, KINHOP_GPU))) {
        cost->gpu_seconds += filling.gpu_seconds;
        cost->gpu_bytes += kh_lsh_bytes(&hashing->shape, hashing->rows);
    }
}

kh_job_cost kh_probing_cost(const kinhop_index *index, uint64_t queries, uint32_t probes) {
    const kh_hashing *hashing = &index->hashing;
    double screened = (double)probes * hashing->mean_members + index->roster.rows - hashing->rows;
    return cost_of_hashing(&hashing->shape, (double)queries, probes,
                           screened * kh_code_bytes(&index->coding) / KH_LINE_BYTES);
}
