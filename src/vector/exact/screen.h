/* Screening: a matrix product in low precision that rules out most rows, and never a neighbour.
 *
 * Each vector becomes a code, (vector * gain - centre) * scale. The gain gives unit length where
 * the metric ignores length, and the centre and scale come from a sample, so that codes are short
 * and of a size that float16 holds. For l2 and cosine, keys are then in proportion to
 *
 *     |q|^2 / 2 + |x|^2 / 2 - q.x      and for the inner product to      -q.x
 *
 * of the codes q and x. Rounding moves the computed q.x by at most error * (|q|^2 + |x|^2) / 2,
 * which splits into a part for each vector. So a row can be as near as some key only if
 *
 *     computed q.x - bias(x) >= floor(q, key)
 *
 * and the few rows that pass are compared exactly. A code too long to be held becomes zero, with a
 * bias that always passes: an outlier costs time for itself alone. */
#ifndef KH_VECTOR_EXACT_SCREEN_H
#define KH_VECTOR_EXACT_SCREEN_H

#include "gpu/device.h"
#include "vector/distance.h"

KH_BEGIN_C

#define KH_TYPICAL_CODE 64.0    /* in length: far from both ends of float16's range */
#define KH_LONGEST_CODE 60000.0 /* float16 ends at 65504 */

typedef struct kh_screen {
    kinhop_metric metric;
    const double *centre; /* zero for the inner product */
    double scale;
    double error; /* set by the device, for its arithmetic */
} kh_screen;

enum {
    KH_SCREEN_SAMPLE_ROWS = 31 /* the centre then lengthens codes by under 3% */
};

/* Fits the centre, on the host, and the scale to a sample of the rows, wherever they are. */
kinhop_status kh_fit_screen(kinhop_context *context, kh_pool *pool, const kh_matrix *rows,
                            kinhop_metric metric, kh_screen *screen);

/* `squares` is the sum over the vector's own coordinates. A query's length does not change the
 * order of inner products, so it is given the rows' typical one. */
KH_SHARED double kh_gain(const kh_screen *screen, double squares, bool is_query) {
    if (screen->metric == KINHOP_METRIC_COSINE)
        return 1 / sqrt(squares);
    if (screen->metric == KINHOP_METRIC_IP && is_query && squares > 0)
        return KH_TYPICAL_CODE / screen->scale / sqrt(squares);
    return 1;
}

KH_SHARED double kh_code_at(const kh_screen *screen, double gain, double value, uint32_t index) {
    return (value * gain - screen->centre[index]) * screen->scale;
}

/* `squares` is the sum over the code. Minus infinity says that the code must be zeroed. */
KH_SHARED double kh_bias(const kh_screen *screen, double squares) {
    if (!(squares < KH_LONGEST_CODE * KH_LONGEST_CODE))
        return -INFINITY;
    return ((screen->metric == KINHOP_METRIC_IP ? 0 : 1) - screen->error) * squares / 2;
}

/* The floor for a query of that gain and bias. It makes room for underflow in the codes, and for
 * the rounding of the key and of the floor itself. */
KH_SHARED float kh_floor(const kh_screen *screen, double gain, double bias, double key) {
    if (screen->metric == KINHOP_METRIC_COSINE)
        key += 0x1p-40;
    else
        key *= screen->metric == KINHOP_METRIC_L2 ? 0.5 : gain;
    double reach = key * screen->scale * screen->scale;
    if (!(reach < 0x1p100))
        return -INFINITY;
    return (float)(bias - fmax(reach, -0x1p100) -
                   (fabs(bias) + fmin(fabs(reach), 0x1p100)) * 0x1p-22 - 0x1p-20);
}

KH_END_C
#endif
