/* The order in which a table's buckets are probed. A query ranks its hashes by their margins, from
 * the least, and a template says which ranks to change. So one list serves every query. */
#ifndef KH_VECTOR_LSH_TEMPLATES_H
#define KH_VECTOR_LSH_TEMPLATES_H

#include "vector/distance.h"

KH_BEGIN_C

/* A bit a rank. */
typedef struct kh_probe_template {
    uint32_t near; /* these cross their nearest boundary */
    uint32_t far;  /* and these a slot's other one */
} kh_probe_template;

KH_SHARED uint32_t kh_lowest_rank(uint32_t ranks) {
#ifdef __CUDA_ARCH__
    return __ffs(ranks) - 1;
#else
    return (uint32_t)__builtin_ctz(ranks);
#endif
}

/* How many templates there are, up to `most`. */
uint32_t kh_count_templates(kinhop_metric metric, uint32_t hashes, uint32_t most);

/* Lists the likeliest `count`, of which there must be so many. The first changes nothing, and a
 * shorter list is a prefix of a longer. */
kinhop_status kh_list_templates(kinhop_context *context, kh_pool *pool, kinhop_metric metric,
                                uint32_t hashes, uint32_t count, kh_probe_template **templates);

/* The chance that a standard Gaussian exceeds `bound`. */
static inline double kh_gaussian_tail(double bound) {
    return erfc(bound * M_SQRT1_2) / 2;
}

KH_END_C
#endif
