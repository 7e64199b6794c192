/* Steers PageRank between steps: how much rank jumps, how much momentum to add, and when to stop.
 * The same code runs on the host and, in the last block of a step, on the GPU.
 *
 * A plain step shrinks the error by alpha at worst. Chebyshev momentum (Golub and Varga, 1961)
 * shrinks it by alpha / (1 + sqrt(1 - alpha^2)), 0.56 for 0.85, if the link matrix has real
 * eigenvalues, as an undirected graph's does and many directed ones' nearly do. So momentum starts
 * when plain steps are seen to be slower than that, and is given up if it does not beat them. Only
 * a plain step may be the last, so the tolerance means what it does without momentum. */
#ifndef KH_GRAPH_PAGERANK_CONTROL_H
#define KH_GRAPH_PAGERANK_CONTROL_H

#include "core/base.h"

#include <math.h>

typedef enum kh_outcome {
    KH_RUNNING = 0,
    KH_FINISHED,
    KH_AT_NOISE, /* rounding keeps the change above the tolerance */
    KH_EXHAUSTED
} kh_outcome;

typedef struct kh_control {
    /* Set by the front end. */
    double alpha;
    double tolerance;
    double noise; /* a change under this that fails to shrink is rounding */
    double mass;  /* what the ranks would sum to if none leaked */
    uint32_t limit;
    bool fixed; /* take `limit` steps, whatever the change */
    bool spread;
    bool may_accelerate;

    /* For the next step. */
    kh_outcome outcome;
    double jump_mass;
    double momentum;

    /* What has been seen. */
    uint32_t steps;
    double change;
} kh_control;

/* `linked` is the starting rank of the vertices that have links. */
KH_SHARED void kh_control_begin(kh_control *control, double linked) {
    /* What links do not carry, jumps do, so the ranks sum to 1 whatever the last step rounded. */
    control->jump_mass = control->spread ? fmax(1 - control->alpha * linked, 0.0)
                                         : (1 - control->alpha) * control->mass;
    if (control->outcome == KH_RUNNING && control->steps == control->limit)
        control->outcome = control->fixed ? KH_FINISHED : KH_EXHAUSTED;
}

KH_SHARED void kh_control_advance(kh_control *control, double change, double linked) {
    control->steps++;
    if (!control->fixed && change < control->tolerance)
        control->outcome = KH_FINISHED;
    control->change = change;
    kh_control_begin(control, linked);
}

/* About how many steps the whole job takes, for a progress bar; 0 if it is too early to say. */
KH_SHARED uint32_t kh_control_expected_steps(const kh_control *control) {
    return control->fixed ? control->limit : 0;
}

#endif
