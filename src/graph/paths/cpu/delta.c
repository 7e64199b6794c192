/* Delta-stepping (Meyer and Sanders) with one near and one far pile, and a step that steers itself.
 *
 * A step puts the ceiling some way above the nearest vertex that is waiting, and runs rounds until
 * none waits below it. A long step wastes work, on vertices that are relaxed before their lengths
 * are final. A short one has overhead, in rounds and in going through the far vertices again. Both
 * are counted, and the step is halved or doubled to keep them level. Where the near vertices
 * suddenly multiply, as behind a hub, the ceiling comes down at once. */
#include "graph/paths/cpu/wave.h"

#include <float.h>

/* Costs are in arcs relaxed. */
enum {
    ROUND_COST = 256,     /* for each thread, which mostly waits for the slowest */
    SCANNED_PER_ARC = 8,  /* lengths that a scan reads in the time of one arc */
    LISTED_FRACTION = 32, /* with more of the vertices far, a scan beats a list */
    CROWD = 256           /* fewer near vertices cannot waste much, however they multiply */
};

typedef struct stepper {
    kh_wave wave;
    double step;
    int64_t least_far;  /* no far vertex is nearer */
    uint64_t far_count; /* at least as many as there are */

    /* Since the step was last changed. */
    uint64_t waste;
    uint64_t overhead;
} stepper;

static double distance_of(const stepper *run, int64_t length) {
    return run->wave.search->scale == KH_REAL ? kh_real_of_length(length) : (double)length;
}

static void set_step(stepper *run, double step) {
    run->step = fmin(fmax(step, run->wave.search->scale == KH_REAL ? DBL_MIN : 1), DBL_MAX);
    run->waste = 0;
    run->overhead = 0;
}

/* A step above `length`, and always above it. */
static int64_t ceiling_over(const stepper *run, int64_t length) {
    uint64_t ceiling = run->wave.search->scale == KH_REAL
                           ? (uint64_t)kh_length_of_real(kh_real_of_length(length) + run->step)
                           : length + (uint64_t)fmin(run->step, 0x1p63);
    return (int64_t)kh_min(kh_max(ceiling, length + 1), run->wave.unreached);
}

static void count_round(stepper *run, const kh_tally *round) {
    run->least_far = (int64_t)kh_min(run->least_far, round->least_far);
    run->far_count += round->far_count;
    run->waste += round->wasted_arcs;
    run->overhead += ROUND_COST * run->wave.team.parts + round->far_count;
}

/* The first round of a step, which sorts the far vertices into those that are due and the rest. */
static kh_tally open_step(stepper *run) {
    kh_wave *wave = &run->wave;
    uint32_t vertex_count = wave->search->rows.vertex_count;
    int64_t least = run->least_far;
    bool listed = wave->lists_far && !kh_pile_overflowed(wave->far);
    wave->ceiling = ceiling_over(run, least);
    wave->lists_far = run->far_count <= vertex_count / LISTED_FRACTION;
    run->least_far = INT64_MAX;
    run->far_count = 0;
    if (listed && wave->lists_far)
        return kh_wave_relax_pile(wave, &wave->far);

    kh_pile_clear(wave->far);
    kh_tally scan =
        kh_wave_mark(wave, least, wave->lists_far ? wave->unreached : wave->ceiling, wave->marks);
    run->least_far = scan.least_far;
    run->far_count = scan.far_count;
    run->overhead += vertex_count / SCANNED_PER_ARC;
    return kh_wave_relax_marks(wave);
}

/* Shortens the step to a fraction of the span of the near vertices. */
static void lower_ceiling(stepper *run, const kh_tally *round, double divisor) {
    double span = distance_of(run, round->greatest_near) - distance_of(run, round->least_near);
    set_step(run, fmin(run->step, span > 0 ? span : run->step) / divisor);
    run->wave.ceiling = (int64_t)kh_min(run->wave.ceiling, ceiling_over(run, round->least_near));
}

/* Runs rounds until nothing is near, given the tally of the one before. */
static void finish_step(stepper *run, kh_tally round) {
    kh_wave *wave = &run->wave;
    for (count_round(run, &round); wave->near->count > 0; count_round(run, &round)) {
        if (kh_team_cancelled(&wave->team))
            return;
        double growth = (double)wave->near->count / (double)(round.vertices + 1);
        if (wave->near->count > CROWD && growth > 1)
            lower_ceiling(run, &round, fmin(2 * growth, 64));
        else if (run->waste > 8 * run->overhead)
            lower_ceiling(run, &round, 2);
        if (kh_pile_overflowed(wave->near)) {
            run->least_far = (int64_t)kh_min(run->least_far, round.least_near);
            run->far_count += wave->near->count;
            wave->lists_far = false;
            kh_pile_clear(wave->near);
            return;
        }
        round = kh_wave_relax_pile(wave, &wave->near);
    }
    if (run->waste > run->overhead)
        set_step(run, run->step / 1.5);
    else
        set_step(run, run->waste < run->overhead / 4 ? run->step * 1.5 : run->step);
}

static void lead(void *job) {
    stepper *run = job;
    kh_wave *wave = &run->wave;
    kh_wave_start(wave);
    wave->ceiling = ceiling_over(run, 0);
    finish_step(run, (kh_tally){.vertices = wave->near->count, .least_far = INT64_MAX});
    while (run->least_far <= wave->limit && !kh_team_cancelled(&wave->team))
        finish_step(run, open_step(run));
}

kinhop_status kh_search_delta_cpu(kinhop_context *context, kh_pool *scratch, kh_search *search) {
    stepper run = {.least_far = INT64_MAX};
    KH_TRY(kh_wave_create(context, scratch, search, &run.wave));
    run.wave.runs_ahead = true;
    run.wave.lists_far = true;
    set_step(&run, search->mean_weight / (double)run.wave.mean_degree);
    return kh_team_lead(&run.wave.team, lead, &run);
}
