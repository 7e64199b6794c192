/* Given that a row is in the query's own bucket, the hashes' margins are still independent. The
 * rank of each is taken to have its own equal share of their distribution, and the odds of a
 * crossing are averaged over that share. So the first probe's chance is exact, and the others' are
 * close. */
#include "vector/lsh/chances.h"

#include <string.h>

/* A sign's margin is the size of a standard Gaussian, and next to never larger than this. */
#define MOST_SIGN_MARGIN 4.0

/* Cells are narrow near the boundary, which is all that a very near row can cross. */
static double cell_edge(int cell) {
    double share = (double)cell / KH_MARGIN_CELLS;
    return share * share;
}

typedef struct move_chances {
    double stay, near, far;
} move_chances;

/* The row's product is the query's plus a Gaussian of `ratio` slots. */
static move_chances slot_moves(double ratio, double margin) {
    double near = kh_gaussian_tail(margin / ratio);
    double far = kh_gaussian_tail((1 - margin) / ratio);
    return (move_chances){1 - near - far, near - kh_gaussian_tail((1 + margin) / ratio),
                          far - kh_gaussian_tail((2 - margin) / ratio)};
}

/* The ratio is a chord of the unit sphere. The row's product is the query's times the cosine of the
 * angle, plus a Gaussian times its sine. */
static move_chances sign_moves(double ratio, double margin) {
    double cosine = fmax(1 - ratio * ratio / 2, -0.9);
    double near = kh_gaussian_tail(margin * cosine / sqrt(1 - cosine * cosine));
    return (move_chances){1 - near, near, 0};
}

void kh_find_hash_chances(kinhop_metric metric, kh_hash_chances *chances) {
    bool is_sign = metric == KINHOP_METRIC_COSINE;
    double ratios[KH_RATIOS];
    for (int step = 0; step < KH_RATIOS; step++) {
        ratios[step] = exp2((double)(step - KH_UNIT_RATIO) / KH_STEPS_AN_OCTAVE);
        chances->stay[step][0] = chances->near[step][0] = chances->far[step][0] = 0;
    }
    for (int cell = 0; cell < KH_MARGIN_CELLS; cell++) {
        double low = cell_edge(cell) * (is_sign ? MOST_SIGN_MARGIN : 0.5);
        double high = cell_edge(cell + 1) * (is_sign ? MOST_SIGN_MARGIN : 0.5);
        double share = 2 * (is_sign ? kh_gaussian_tail(low) - kh_gaussian_tail(high) : high - low);
        for (int step = 0; step < KH_RATIOS; step++) {
            move_chances moves =
                (is_sign ? sign_moves : slot_moves)(ratios[step], (low + high) / 2);
            chances->stay[step][cell + 1] = chances->stay[step][cell] + share * moves.stay;
            chances->near[step][cell + 1] = chances->near[step][cell] + share * moves.near;
            chances->far[step][cell + 1] = chances->far[step][cell] + share * moves.far;
        }
    }
}

static double within_cell(const double *sums, int cell, double part) {
    return sums[cell] + part * (sums[cell + 1] - sums[cell]);
}

static void find_odds(const kh_hash_chances *each, uint32_t hashes, int step,
                      kh_table_chances *table) {
    const double *stay = each->stay[step];
    double share = stay[KH_MARGIN_CELLS] / hashes;
    double near_before = 0;
    double far_before = 0;
    int cell = 0;
    for (uint32_t rank = 0; rank < hashes; rank++) {
        double end = fmin((rank + 1) * share, stay[KH_MARGIN_CELLS]);
        while (stay[cell + 1] < end)
            cell++;
        double part = (end - stay[cell]) / (stay[cell + 1] - stay[cell]);
        double near = within_cell(each->near[step], cell, part);
        double far = within_cell(each->far[step], cell, part);
        table->near[rank][step] = (near - near_before) / share;
        table->far[rank][step] = (far - far_before) / share;
        near_before = near;
        far_before = far;
    }
}

void kh_start_table_chances(const kh_hash_chances *each, uint32_t hashes, kh_table_chances *table) {
    for (int step = 0; step < KH_RATIOS; step++) {
        table->own[step] = pow(each->stay[step][KH_MARGIN_CELLS], hashes);
        table->found[step] = 0;
        find_odds(each, hashes, step, table);
    }
}

static void apply_odds(const double (*odds)[KH_RATIOS], uint32_t ranks, double *chances) {
    for (; ranks != 0; ranks &= ranks - 1)
        for (int step = 0; step < KH_RATIOS; step++)
            chances[step] *= odds[kh_lowest_rank(ranks)][step];
}

void kh_add_probe_chance(kh_table_chances *table, kh_probe_template probe) {
    double chances[KH_RATIOS];
    memcpy(chances, table->own, sizeof chances);
    apply_odds(table->near, probe.near, chances);
    apply_odds(table->far, probe.far, chances);
    for (int step = 0; step < KH_RATIOS; step++)
        table->found[step] += chances[step];
}
