/* Components, as the front end hands them to a device. */
#ifndef KH_GRAPH_COMPONENTS_COMPONENTS_H
#define KH_GRAPH_COMPONENTS_COMPONENTS_H

#include "graph/graph.h"

#include <kinhop/components.h>

KH_BEGIN_C

typedef struct kh_components {
    const kinhop_graph *graph; /* with at least one vertex */
    kh_rows rows;              /* on the device, without weights */
    kinhop_component_method method;

    uint32_t *labels; /* on the device, and free to work in; at the end, each's smallest fellow */
    uint32_t count;   /* found */
} kh_components;

/* Each runs within the caller's phase, and reports progress there. */
kinhop_status kh_weak_components_cpu(kinhop_context *context, kh_pool *scratch, kh_components *job);
kinhop_status kh_weak_components_gpu(kinhop_context *context, kh_components *job);

/* For directed graphs only. */
kinhop_status kh_strong_components_cpu(kinhop_context *context, kh_pool *scratch,
                                       kh_components *job);
kinhop_status kh_strong_components_gpu(kinhop_context *context, kh_pool *scratch,
                                       kh_components *job);

KH_END_C
#endif
