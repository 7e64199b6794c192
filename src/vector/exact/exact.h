/* What the front end of exact search hands to a device. */
#ifndef KH_VECTOR_EXACT_EXACT_H
#define KH_VECTOR_EXACT_EXACT_H

#include "gpu/matrix.h"
#include "vector/exact/screen.h"

KH_BEGIN_C

/* Where neighbours go: k columns for each query. */
typedef struct kh_answers {
    char *neighbours;
    uint64_t neighbour_stride;
    char *distances; /* or NULL */
    uint64_t distance_stride;
    kinhop_type distance_type;
    uint32_t k;
} kh_answers;

static inline kh_answers kh_answers_in(const kinhop_array *neighbours,
                                       const kinhop_array *distances) {
    kh_answers answers = {(char *)neighbours->data, kh_row_stride(neighbours),
                          (char *)distances->data,  kh_row_stride(distances),
                          distances->type,          (uint32_t)neighbours->columns};
    return answers;
}

KH_SHARED void kh_set_answer(const kh_answers *answers, uint64_t query, uint32_t column,
                             uint32_t row, double distance) {
    ((uint32_t *)(answers->neighbours + query * answers->neighbour_stride))[column] = row;
    if (!answers->distances)
        return;
    char *distances = answers->distances + query * answers->distance_stride;
    if (answers->distance_type == KINHOP_FLOAT32)
        ((float *)distances)[column] = (float)distance;
    else
        ((double *)distances)[column] = distance;
}

/* There is a row and a query. The CPU gets its matrices and `answers` on the host. The GPU gets the
 * caller's arrays wherever they are, and moves them a part at a time. */
typedef struct kh_exact_job {
    kh_matrix rows;
    kh_matrix queries;
    bool skip_self; /* the queries are the rows, and none is its own neighbour */
    uint32_t found; /* the columns that get neighbours, which may be none; the rest get filler */
    kh_screen screen;
    uint64_t gpu_bytes;
    kinhop_array neighbours;
    kinhop_array distances; /* zeroed if they are not wanted */
    kh_answers answers;
} kh_exact_job;

/* A vector is unusable if the sum of its squares is not finite or, under cosine, zero. A device
 * looks at every row, and then every query, and reports the first by the least of these. */
#define KH_NO_FLAW UINT64_MAX
KH_SHARED uint64_t kh_flaw(kinhop_metric metric, double squares, bool is_query, uint64_t row) {
    bool is_zero = squares == 0 && metric == KINHOP_METRIC_COSINE;
    return is_zero || !(squares < INFINITY) ? (uint64_t)is_query << 33 | row << 1 | is_zero
                                            : KH_NO_FLAW;
}

/* Fails with the flaw's sentence, unless it is KH_NO_FLAW. */
kinhop_status kh_refuse_flaw(kinhop_context *context, uint64_t flaw);

/* Each reports progress within the phase "search". */
kinhop_status kh_exact_cpu(kinhop_context *context, kh_pool *scratch, const kh_exact_job *job);
kinhop_status kh_exact_gpu(kinhop_context *context, kh_pool *scratch, const kh_exact_job *job);

KH_END_C
#endif
