/* The kernel that answers a query: a warp encodes it, walks or screens its buckets, and ranks the
 * best that it found by their exact distances. In one kernel, some warps stream vectors while
 * others wait on links. */
#ifndef KH_VECTOR_INDEX_GPU_ANSWER_CUH
#define KH_VECTOR_INDEX_GPU_ANSWER_CUH

#include "vector/distance.cuh"
#include "vector/index/gpu/buckets.cuh"

/* Some of a job's queries, with everything where a kernel can reach it. */
struct kh_search_part {
    kh_net net;
    kh_search_plan plan;
    kh_walk_layout layout;
    kh_matrix vectors;
    kh_matrix queries;
    const uint4
        *posted; /* if not NULL, each query is first fetched from here, at the same stride */
    uint32_t first_query;
    kh_answers answers;
    uint32_t *shortlists; /* if not NULL, written in place of answers: a count, and `depth` rows */
    uint8_t *outcomes;    /* which start as KH_ANSWERED */
    kh_bucket_lookup lookup; /* for all of the job's queries */
};

static __device__ inline void kh_fetch_query(const kh_search_part &part, uint32_t query) {
    uint32_t pieces = (uint32_t)(part.queries.stride / sizeof(uint4));
    uint64_t first = (uint64_t)query * pieces;
    for (uint32_t piece = kh_lane(); piece < pieces; piece += KH_WARP)
        ((uint4 *)part.queries.data)[first + piece] = part.posted[first + piece];
    __syncwarp();
}

/* Lists the first rows of the beam that pass, and returns how many do in all. */
static __device__ inline uint32_t kh_shortlist(const kh_search_plan &plan, const kh_walker &walker,
                                               uint32_t query, uint32_t *rows) {
    uint32_t passed = 0;
    for (uint32_t base = 0; base < walker.count; base += KH_WARP) {
        uint32_t place = base + kh_lane();
        uint32_t row = place < walker.count ? kh_row_of(walker.beam[place]) : KINHOP_NONE;
        bool passes = row != KINHOP_NONE && kh_passes(&plan, query, row);
        unsigned passing = __ballot_sync(KH_ALL_LANES, passes);
        uint32_t nth = passed + kh_lanes_before(passing);
        if (passes && nth < plan.depth)
            rows[nth] = row;
        passed += __popc(passing);
    }
    __syncwarp();
    return passed;
}

/* A team of lanes a row, which also fetches the one that it will take after the next. */
template <kinhop_metric metric>
static __device__ inline void kh_find_keys(const kh_matrix &vectors, kh_point query,
                                           const uint32_t *rows, uint32_t count, double *keys) {
    const int teams = KH_WARP / KH_TEAM;
    const uint32_t row_bytes = (uint32_t)kh_point_bytes(&vectors);
    for (int first = -2 * teams; first < (int)count; first += teams) {
        uint32_t nth = first + kh_lane() / KH_TEAM;
        if (nth + 2 * teams < count)
            for (uint32_t offset = kh_lane() % KH_TEAM * KH_LINE_BYTES; offset < row_bytes;
                 offset += KH_TEAM * KH_LINE_BYTES)
                kh_prefetch_line((const char *)kh_point_at(&vectors, rows[nth + 2 * teams]).values +
                                 offset);
        if (first < 0)
            continue;
        double key = kh_team_key<metric>(query, kh_point_at(&vectors, rows[min(nth, count - 1)]),
                                         vectors.dimensions);
        if (nth < count && kh_lane() % KH_TEAM == 0)
            keys[nth] = key;
    }
    __syncwarp();
}

/* A row's column is the number of rows that are nearer. */
static __device__ inline void kh_write_answers(const kh_search_part &part, uint32_t query,
                                               const uint32_t *rows, const double *keys,
                                               uint32_t count) {
    for (uint32_t nth = kh_lane(); nth < count; nth += KH_WARP) {
        uint32_t column = 0;
        for (uint32_t other = 0; other < count; other++)
            column += kh_is_nearer(keys[other], rows[other], keys[nth], rows[nth]);
        if (column < part.plan.found)
            kh_set_answer(&part.answers, query, column, rows[nth],
                          kh_distance_of_key(part.net.coding.metric, keys[nth]));
    }
    for (uint32_t column = part.plan.found + kh_lane(); column < part.answers.k; column += KH_WARP)
        kh_set_answer(&part.answers, query, column, KINHOP_NONE, INFINITY);
}

template <typename Kind, bool IsHashed>
static __device__ inline kh_outcome kh_answer(const kh_search_part &part, uint32_t query) {
    const kh_net &net = part.net;
    const kh_search_plan &plan = part.plan;
    kh_walker walker = kh_make_walker(part.layout);
    if (part.posted)
        kh_fetch_query(part, query);
    kh_outcome outcome =
        kh_probe_vector(net.coding, kh_point_at(&part.queries, query), true, walker.probe);
    if (outcome != KH_ANSWERED)
        return outcome;
    uint32_t self = part.first_query + query;
    if constexpr (IsHashed) {
        kh_screen_buckets<Kind>(net, walker, part.lookup, self, plan.width);
        self = part.lookup.selves ? part.lookup.selves[self] : self;
    } else {
        kh_walk_layer<Kind>(net, walker, 0,
                            kh_descend<Kind>(net, walker, 0, net.layer_count - 1, 0), plan.width);
    }

    uint32_t *rows = walker.probe;
    uint32_t passed = kh_shortlist(plan, walker, self, rows);
    uint32_t count = kh_depth(&plan, walker.count, passed);
    if (count == 0)
        return KH_UNSURE;
    outcome = kh_outcome_of_beam(&plan, walker.beam, walker.count);
    __syncwarp();
    if (part.shortlists) {
        uint32_t *list = part.shortlists + (uint64_t)query * (plan.depth + 1);
        for (uint32_t nth = kh_lane(); nth <= count; nth += KH_WARP)
            list[nth] = nth == 0 ? count : rows[nth - 1];
        return outcome;
    }
    double *keys = (double *)walker.beam;
    kh_point point = kh_point_at(&part.queries, query);
    if (Kind::is_product)
        kh_find_keys<KINHOP_METRIC_IP>(part.vectors, point, rows, count, keys);
    else if (net.coding.metric == KINHOP_METRIC_L2)
        kh_find_keys<KINHOP_METRIC_L2>(part.vectors, point, rows, count, keys);
    else
        kh_find_keys<KINHOP_METRIC_COSINE>(part.vectors, point, rows, count, keys);
    kh_write_answers(part, query, rows, keys, count);
    return outcome;
}

template <typename Kind, bool IsHashed>
static __device__ inline void kh_answer_own_query(const kh_search_part &part) {
    uint32_t query = blockIdx.x;
    kh_outcome outcome = kh_answer<Kind, IsHashed>(part, query);
    if (outcome != KH_ANSWERED && kh_lane() == 0)
        part.outcomes[query] = (uint8_t)outcome;
}

template <typename Kind>
static __global__ void KH_WALK_BOUNDS kh_answer_queries(kh_search_part part) {
    kh_answer_own_query<Kind, false>(part);
}

template <typename Kind>
static __global__ void KH_WALK_BOUNDS kh_answer_from_buckets(kh_search_part part) {
    kh_answer_own_query<Kind, true>(part);
}

#endif
