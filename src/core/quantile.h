#ifndef KH_CORE_QUANTILE_H
#define KH_CORE_QUANTILE_H

#include <stdlib.h>

static inline int kh_compare_doubles(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

/* The value with that share of the others below it, or 0 of none. It sorts them. */
static inline double kh_quantile(double *values, size_t count, double share) {
    qsort(values, count, sizeof *values, kh_compare_doubles);
    return count > 0 ? values[(size_t)(share * (double)count)] : 0;
}

#endif
