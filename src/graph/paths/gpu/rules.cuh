/* What arcs offer in a search for shortest paths, as rules for graph/gpu/relax.cuh. */
#ifndef KH_GRAPH_PATHS_GPU_RULES_CUH
#define KH_GRAPH_PATHS_GPU_RULES_CUH

#include "graph/gpu/relax.cuh"
#include "graph/paths/search.h"

struct kh_narrow_rule : kh_narrow_lengths {
    const int32_t *weights; /* or NULL */

    __device__ Length leave(uint32_t, Length length) const {
        return length;
    }
    template <typename Team = kh_grid_team>
    __device__ int32_t fetch(uint64_t arc) const {
        return weights ? kh_read_arc<Team>(weights + arc) : 1;
    }
    __device__ Length offer(Length length, int32_t weight, uint32_t) const {
        return kh_add_narrow(length, weight);
    }
};

/* One kernel serves every type of weight: beside 64-bit atomics, the branches cost little. */
struct kh_wide_rule {
    using Length = int64_t;
    static constexpr Length UNREACHED = KH_UNREACHED;

    const void *weights; /* or NULL */
    kinhop_type type;

    __device__ Length leave(uint32_t, Length length) const {
        return length;
    }
    /* The weight's bits, so that nothing waits for the load. */
    template <typename Team = kh_grid_team>
    __device__ int64_t fetch(uint64_t arc) const {
        if (type == KINHOP_INT64 || type == KINHOP_FLOAT64)
            return kh_read_arc<Team>((const int64_t *)weights + arc);
        return weights ? kh_read_arc<Team>((const uint32_t *)weights + arc) : 1;
    }
    __device__ Length offer(Length length, int64_t bits, uint32_t) const {
        if (kh_type_is_float(type))
            return kh_add_real(length, type == KINHOP_FLOAT32 ? __uint_as_float((uint32_t)bits)
                                                              : __longlong_as_double(bits));
        return kh_add_whole(length, type == KINHOP_INT64 ? bits : (int32_t)bits);
    }
    __device__ int64_t raise(int64_t length, double step) const {
        if (isinf(step))
            return KH_TOO_FAR;
        return kh_type_is_float(type) ? kh_add_real(length, step)
                                      : kh_add_whole(length, (int64_t)fmin(step, 0x1p62));
    }
};

static inline kh_narrow_rule kh_narrow_rule_for(const kh_search *search) {
    return {{}, (const int32_t *)search->rows.weights};
}

static inline kh_wide_rule kh_wide_rule_for(const kh_search *search) {
    return {search->rows.weights, search->rows.weight_type};
}

/* The course from the sources. Its first step would bring in about one more vertex for each. */
static inline kh_course kh_first_course(const kh_search *search) {
    const kh_rows *rows = &search->rows;
    kh_course course = {};
    course.bound = search->scale == KH_NARROW ? kh_narrow_bound(search->bound) : search->bound;
    course.least_step = search->scale == KH_REAL ? 1e-300 : 0.5;
    course.step =
        search->mean_weight / fmax((double)rows->arc_count / (double)rows->vertex_count, 1);
    return course;
}

#endif
