/* Steers PageRank between steps: how much rank jumps, how much momentum to add, and when to stop.
 * The same code runs on the host and, in the last block of a step, on the GPU.
 *
 * A plain step shrinks the error by alpha at worst. Chebyshev momentum (Golub and Varga, 1961)
 * shrinks it by alpha / (1 + sqrt(1 - alpha^2)), 0.56 for 0.85, if the link matrix has real
 * eigenvalues, as an undirected graph's does and many directed ones' nearly do. So momentum starts
 * when plain steps are seen to be slower than that, and is given up if it does not beat them. Where
 * they settle at about that rate, as among hubs, a *gentle* momentum that suits it is tried once.
 * Only a plain step may be the last, so the tolerance means what it does without momentum.
 *
 * Momentum can carry a rank below zero. Only the result is cut off there, and then scaled back to a
 * sum of 1, which adds no more error than the cut took away. A cut between steps would move rank
 * between closed sets of vertices, which then takes the slowest steps to undo. */
#ifndef KH_GRAPH_PAGERANK_CONTROL_H
#define KH_GRAPH_PAGERANK_CONTROL_H

#include "core/base.h"

#include <math.h>

typedef enum kh_rank_outcome {
    KH_RUNNING = 0,
    KH_FINISHED,
    KH_AT_NOISE, /* rounding keeps the change above the tolerance */
    KH_EXHAUSTED
} kh_rank_outcome;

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
    kh_rank_outcome outcome;
    double jump_mass;
    double momentum;

    /* What has been seen. */
    uint32_t steps;
    uint32_t run;      /* steps since momentum was last switched on or off */
    uint32_t setbacks; /* times that momentum lost to plain steps */
    uint32_t stalls;   /* plain steps since the change was last at its least */
    double least;
    double change;
    double shrink;        /* the last change over the one before */
    double trend;         /* the same over two steps, a step; the ratios of single ones alternate */
    double pace;          /* the change that plain steps would be sure to have reached by now */
    double trend_to_beat; /* while the momentum is gentle; else 0 */
    bool has_pushed;
    unsigned long long cut; /* units below zero in the result; only the GPU counts them here */
} kh_control;

enum {
    KH_STEPS_TO_JUDGE = 3, /* the first ratios of a run say little about the rate */
    KH_MAX_SETBACKS = 2    /* each costs a few steps; a third try gained nothing on real graphs */
};

/* With momentum the change wavers. This much over its best course is not yet a setback. */
#define KH_PACE_SLACK 1.5
/* A trend has settled if it rises by less than this in a step, at a change under that. */
#define KH_SETTLED_RISE 1.15
#define KH_SETTLED_CHANGE 0.01
/* Gentle momentum is this share of the full one. It is for a settled trend between these multiples
 * of the full one's rate, and ends if the trend then rises so much. */
#define KH_GENTLE_SHARE 0.45
#define KH_GENTLE_FROM 0.8
#define KH_GENTLE_TO 1.1
#define KH_GENTLE_RISE 1.05

/* `linked` is the starting rank of the vertices that have links. */
KH_SHARED void kh_control_begin(kh_control *control, double linked) {
    /* What links do not carry, jumps do, so the ranks sum to 1 whatever the last step rounded. */
    control->jump_mass = control->spread ? fmax(1 - control->alpha * linked, 0.0)
                                         : (1 - control->alpha) * control->mass;
    if (control->outcome == KH_RUNNING && control->steps == control->limit)
        control->outcome = control->fixed ? KH_FINISHED : KH_EXHAUSTED;
}

KH_SHARED void kh_set_momentum(kh_control *control, double momentum) {
    control->momentum = momentum;
    control->run = 0;
    control->pace = control->change;
    control->trend_to_beat = 0;
    control->has_pushed = true;
}

KH_SHARED void kh_judge_momentum_step(kh_control *control) {
    control->pace = fmin(control->pace * control->alpha, control->change * KH_PACE_SLACK);
    if (control->change * fmin(control->shrink, 1.0) <= control->tolerance) {
        kh_set_momentum(control, 0); /* the next step should be the last */
    } else if (control->trend_to_beat > 0) {
        if (control->run > 1 && control->trend > control->trend_to_beat)
            kh_set_momentum(control, 0);
    } else if (control->run > 1 && control->change > control->pace) {
        control->setbacks++;
        kh_set_momentum(control, 0);
    }
}

/* Without rounding, 1 / (1 - alpha) plain steps cut the change to a third. If they do not cut it at
 * all, what is left is rounding, which long sums and an alpha near 1 lift above `noise`. */
KH_SHARED bool kh_has_stalled(kh_control *control) {
    bool gains = control->run == 1 || control->change < control->least;
    control->least = gains ? control->change : control->least;
    control->stalls = gains ? 0 : control->stalls + 1;
    return control->stalls * (1 - control->alpha) > 1;
}

KH_SHARED void kh_judge_plain_step(kh_control *control) {
    if (control->change < control->tolerance) {
        control->outcome = KH_FINISHED;
    } else if (control->change == 0 || kh_has_stalled(control) ||
               (control->change <= control->noise && control->run > 1 && control->shrink >= 1)) {
        control->outcome = KH_AT_NOISE;
    }
}

/* Whether more than three steps are left at that rate. */
KH_SHARED bool kh_is_far(const kh_control *control, double rate) {
    return control->change * rate * rate * rate > control->tolerance;
}

KH_SHARED void kh_consider_momentum(kh_control *control, double last_trend) {
    if (control->setbacks == KH_MAX_SETBACKS || control->run < KH_STEPS_TO_JUDGE)
        return;
    double rate = control->alpha / (1 + sqrt(1 - control->alpha * control->alpha));
    double trend = control->trend;
    bool has_settled =
        trend < KH_SETTLED_RISE * last_trend && control->change < KH_SETTLED_CHANGE * control->mass;
    if (control->shrink > (rate + control->alpha) / 2 && kh_is_far(control, control->shrink)) {
        /* Less momentum tolerates eigenvalues that lie further off the real line. */
        kh_set_momentum(control, rate * rate / (1 + control->setbacks));
    } else if (!control->has_pushed && has_settled && trend > KH_GENTLE_FROM * rate &&
               trend < KH_GENTLE_TO * rate && kh_is_far(control, trend)) {
        kh_set_momentum(control, KH_GENTLE_SHARE * rate * rate);
        control->trend_to_beat = KH_GENTLE_RISE * trend;
    }
}

KH_SHARED void kh_control_advance(kh_control *control, double change, double linked) {
    double shrink = control->change > 0 ? change / control->change : 0;
    double last_trend = control->trend;
    control->trend = sqrt(shrink * control->shrink);
    control->shrink = shrink;
    control->change = change;
    control->steps++;
    control->run++;
    if (control->momentum > 0) {
        kh_judge_momentum_step(control);
    } else if (!control->fixed) {
        kh_judge_plain_step(control);
        if (control->may_accelerate && control->outcome == KH_RUNNING)
            kh_consider_momentum(control, last_trend);
    }
    kh_control_begin(control, linked);
}

/* About how many steps the whole job takes, at the latest rate; 0 if there is no saying. */
KH_SHARED uint32_t kh_control_expected_steps(const kh_control *control) {
    if (control->fixed)
        return control->limit;
    if (!(control->shrink > 0 && control->shrink < 1))
        return 0;
    double goal = fmax(control->tolerance, control->noise / 100);
    double left = fmax(ceil(log(goal / control->change) / log(control->shrink)), 1.0);
    return (uint32_t)fmin(control->steps + left, (double)control->limit);
}

/* What is cut off is counted in whole units, so that its sum has the same bits in any order. */
#define KH_CUT_UNIT 0x1p-56

KH_SHARED uint64_t kh_units_below_zero(double rank) {
    return rank < 0 ? (uint64_t)(fmin(-rank, 1.0) / KH_CUT_UNIT + 0.5) : 0;
}

KH_SHARED bool kh_may_need_scaling(const kh_control *control) {
    return control->spread && control->has_pushed;
}

KH_SHARED double kh_scale_after_cut(double units) {
    return 1 / (1 + units * KH_CUT_UNIT);
}

#endif
