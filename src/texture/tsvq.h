/* A tree-structured vector quantiser (Wei and Levoy, 2000), which lookup.h descends. */
#ifndef KH_TEXTURE_TSVQ_H
#define KH_TEXTURE_TSVQ_H

#include "texture/exemplar.h"
#include "texture/growth.h"

typedef struct kh_tsvq {
    uint32_t node_count;
    kh_tsvq_node *nodes;
    uint32_t *centroids;
} kh_tsvq;

/* Builds it on the host, and reorders the swatches so that each node's lie together. */
kinhop_status kh_build_tsvq(kinhop_context *context, kh_pool *pool, const kh_swatches *swatches,
                            kh_tsvq *tree);

#endif
