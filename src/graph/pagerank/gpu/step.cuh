/* The end of a step, which both layouts share: each thread updates the vertices whose sums it
 * holds, and the last block to finish decides, on the GPU, whether another step is needed. */
#ifndef KH_GRAPH_PAGERANK_GPU_STEP_CUH
#define KH_GRAPH_PAGERANK_GPU_STEP_CUH

#include "gpu/warp.cuh"
#include "graph/pagerank/control.h"

struct kh_totals {
    double change;
    double linked;
};

/* The vectors are in the layout's order, and hold ranks divided by degrees. */
template <typename Real>
struct kh_step {
    uint32_t vertex_count;
    const Real *current;
    Real *next;       /* holds the step before `current` until it is overwritten */
    const Real *jump; /* NULL for 1/N each */
    Real *partials;   /* working space of the segments */
    kh_control *control;
    kh_totals *block_totals;
    unsigned *arrivals;
};

/* One thread's copy of the step's constants, and what it has added up. */
template <typename Real>
struct kh_updater {
    Real alpha;
    Real momentum;
    Real jump_mass;
    Real change;
    double linked; /* its rounding would show in every rank */
};

/* What an update reads from memory, apart so that several vertices' loads can be in flight. */
template <typename Real>
struct kh_vertex_state {
    Real current;
    Real previous;
    Real jump;
};

/* The host queues steps ahead, so those after the last find that there is nothing to do. */
template <typename Real>
static __device__ bool kh_is_running(const kh_step<Real> &step) {
    return step.control->outcome == KH_RUNNING;
}

template <typename Real>
static __device__ kh_updater<Real> kh_begin_updates(const kh_step<Real> &step) {
    const kh_control *control = step.control;
    double jump_mass = step.jump ? control->jump_mass : control->jump_mass / step.vertex_count;
    return {(Real)control->alpha, (Real)control->momentum, (Real)jump_mass, 0, 0};
}

template <typename Real>
static __device__ kh_vertex_state<Real>
kh_load_vertex(const kh_step<Real> &step, const kh_updater<Real> &updater, uint32_t vertex) {
    return {step.current[vertex], updater.momentum > 0 ? step.next[vertex] : 0,
            step.jump ? step.jump[vertex] : 1};
}

template <typename Real>
static __device__ void kh_update_vertex(const kh_step<Real> &step, kh_updater<Real> &updater,
                                        uint32_t vertex, kh_vertex_state<Real> state,
                                        uint32_t degree, Real pulled) {
    Real divisor = (Real)(degree > 0 ? degree : 1);
    Real plain = (updater.jump_mass * state.jump + updater.alpha * pulled) / divisor;
    Real next = plain + updater.momentum * (plain - state.previous);
    step.next[vertex] = next;
    updater.change += fabs(plain - state.current) * divisor;
    updater.linked += next * (Real)degree;
}

/* All threads of the grid call it. It is true in just one, which gets the whole grid's totals,
 * added in the order of the blocks. */
template <typename Real>
static __device__ bool kh_sum_over_grid(const kh_step<Real> &step, kh_totals &totals) {
    totals = {kh_block_sum(totals.change), kh_block_sum(totals.linked)};
    if (threadIdx.x == 0)
        step.block_totals[blockIdx.x] = totals;
    if (!kh_is_last_block(step.arrivals))
        return false;
    const volatile kh_totals *block_totals = step.block_totals;
    totals = {0, 0};
    for (unsigned block = threadIdx.x; block < gridDim.x; block += blockDim.x) {
        totals.change += block_totals[block].change;
        totals.linked += block_totals[block].linked;
    }
    totals = {kh_block_sum(totals.change), kh_block_sum(totals.linked)};
    return threadIdx.x == 0;
}

/* Every block has read the control before the last one changes it. */
template <typename Real>
static __device__ void kh_end_updates(const kh_step<Real> &step, const kh_updater<Real> &updater) {
    kh_totals totals = {updater.change, updater.linked};
    if (kh_sum_over_grid(step, totals))
        kh_control_advance(step.control, totals.change, totals.linked);
}

#endif
