/* Hands a search's lengths to the caller, and sums them up on the way. */
#include "graph/paths/search.h"

enum {
    BLOCK_VERTICES = 2048,    /* stays in L1 for a second look */
    SHARED_VERTICES = 1 << 16 /* fewer are written before the threads have woken */
};

typedef struct findings {
    uint32_t reached;
    uint32_t farthest;
    uint32_t misfit;
    int64_t greatest;
} findings;

#define NO_FINDINGS ((findings){0, KINHOP_NONE, KINHOP_NONE, INT64_MIN})

static inline void add_findings(findings *sum, findings more) {
    sum->reached += more.reached;
    sum->misfit = (uint32_t)kh_min(sum->misfit, more.misfit);
    if (more.greatest > sum->greatest ||
        (more.greatest == sum->greatest && more.farthest < sum->farthest)) {
        sum->greatest = more.greatest;
        sum->farthest = more.farthest;
    }
}

#pragma omp declare reduction(add:findings                                                         \
                              : add_findings(&omp_out, omp_in))                                    \
    initializer(omp_priv = NO_FINDINGS)

static void report_block(const kh_search *search, const kh_report *report, int64_t limit,
                         uint32_t first, uint32_t end, findings *sum) {
    findings found = *sum;
    for (uint32_t vertex = first; vertex < end; vertex++) {
        int64_t length = kh_length_at(search->lengths, search->scale, vertex);
        bool reached = length <= limit;
        bool fits = kh_write_distance(reached ? length : KH_UNREACHED, search->scale,
                                      report->distances, report->type, vertex);
        if (reached)
            add_findings(&found, (findings){1, vertex, fits ? KINHOP_NONE : vertex, length});
    }
    *sum = found;
}

/* The usual case, in a loop that the compiler vectorises. Returns false if a length may not fit. */
static bool report_narrow_block(const int32_t *lengths, int64_t *distances, int32_t limit,
                                uint32_t first, uint32_t end, findings *sum) {
    uint32_t reached = 0;
    int32_t greatest = -1;
    for (uint64_t vertex = first; vertex < end; vertex++) {
        int32_t length = lengths[vertex] | -(lengths[vertex] > limit); /* or -1 */
        distances[vertex] = length & KH_UNREACHED;
        reached += length >= 0;
        greatest = length > greatest ? length : greatest;
    }
    if (greatest == KH_NARROW_TOO_FAR)
        return false;
    sum->reached += reached;
    if (reached > 0 && greatest > sum->greatest) {
        sum->greatest = greatest;
        for (sum->farthest = first; lengths[sum->farthest] != greatest;)
            sum->farthest++;
    }
    return true;
}

void kh_report_cpu(kinhop_context *context, const kh_search *search, kh_report *report) {
    uint32_t vertex_count = search->rows.vertex_count;
    int64_t limit = kh_search_limit(search->lengths, search->scale, search->target, report->bound);
    bool usual = search->scale == KH_NARROW && report->type == KINHOP_INT64;
    findings sum = NO_FINDINGS;
#pragma omp parallel for num_threads(context->threads) if (vertex_count >= SHARED_VERTICES)        \
    schedule(static) reduction(add                                                                 \
                               : sum)
    for (uint64_t first = 0; first < vertex_count; first += BLOCK_VERTICES) {
        uint32_t end = (uint32_t)kh_min(first + BLOCK_VERTICES, vertex_count);
        if (!usual || !report_narrow_block(search->lengths, report->distances,
                                           kh_narrow_bound(limit), (uint32_t)first, end, &sum))
            report_block(search, report, limit, (uint32_t)first, end, &sum);
    }
    report->reached = sum.reached;
    report->farthest = sum.farthest;
    report->misfit = sum.misfit;
    report->greatest = sum.greatest;
}
