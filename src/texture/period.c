/* A period is a shift under which the sample differs from itself far less than under the shorter
 * ones. */
#include "texture/period.h"

#include "hash/mix.h"
#include "texture/window.h"

#include <math.h>

enum {
    PAIRS = 2048, /* of pixels, for each shift: the mismatch is then good to a few percent */
    LONGEST_PERIOD = 1024
};

/* Mismatches, over the mean of those before. Gravel, grass and wood stay well above the first. */
#define MOST_MISMATCH 0.6
#define LEAST_MISMATCH 0.02
#define AS_GOOD 0.08 /* a multiple of the period must be better by more than this */

static double mismatch_at(const kh_shade_lines *lines, int shift) {
    uint64_t sum = 0;
    for (uint64_t i = 1; i <= PAIRS; i++) {
        uint64_t bits = kh_mix(i);
        const uint32_t *shade =
            lines->first + kh_scale((uint32_t)bits, lines->count) * lines->line_step +
            kh_scale((uint32_t)(bits >> 32), lines->length - shift) * lines->step;
        sum += kh_byte_distance(shade, shade + shift * lines->step, 1);
    }
    return (double)sum;
}

kinhop_status kh_find_period(kinhop_context *context, kh_pool *pool, const kh_shade_lines *lines,
                             kh_period *period) {
    int longest = (int)kh_min(lines->length / 2, LONGEST_PERIOD);
    double *mismatches = KH_NEW(context, pool, double, longest + 2);
    if (!mismatches)
        return KINHOP_NO_MEMORY;
    double sum = 0;
    for (int shift = 1; shift <= longest + 1; shift++) {
        double mismatch = mismatch_at(lines, shift);
        sum += mismatch;
        mismatches[shift] = sum > 0 ? mismatch * shift / sum : 1;
    }
    *period = (kh_period){0};
    double to_beat = MOST_MISMATCH;
    for (int shift = 2; shift <= longest; shift++)
        if (mismatches[shift] < to_beat && mismatches[shift] <= mismatches[shift + 1]) {
            *period = (kh_period){
                shift, (uint32_t)(MOST_MISMATCH / fmax(mismatches[shift], LEAST_MISMATCH))};
            to_beat = mismatches[shift] - AS_GOOD;
        }
    return KINHOP_OK;
}
