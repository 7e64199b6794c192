/* A spanning forest, as the front end hands it to a device, and the order of edges on both.
 *
 * An edge's *rank* is its weight as an unsigned number that counts from the best in the graph.
 * Edges are ordered by rank, then by their smaller end and then by their greater. Where all three
 * fit one word, that word is the whole edge, and one comparison or atomic minimum orders it. */
#ifndef KH_GRAPH_FOREST_FOREST_H
#define KH_GRAPH_FOREST_FOREST_H

#include "graph/graph.h"

#include <string.h>

KH_BEGIN_C

typedef struct kh_edge_order {
    kinhop_type type; /* of the rows' weights, or none */
    uint64_t flip;    /* all ones if heavier is better */
    uint64_t base;    /* so that ranks start near 0 */
    int rank_bits;    /* 0 to 64 */
    int end_bits;     /* of one vertex; 1 to 32 */
} kh_edge_order;

KH_SHARED bool kh_edges_fit_a_word(const kh_edge_order *order) {
    return order->rank_bits + 2 * order->end_bits <= 64;
}

/* A weight as a signed number in the same order. Both zeros are 0. */
KH_SHARED int64_t kh_ordinal_at(const void *weights, kinhop_type type, uint64_t arc) {
    if (type == KINHOP_NO_TYPE)
        return 1;
    if (!kh_type_is_float(type))
        return kh_integer_at(weights, type, arc);
    int32_t narrow = 0;
    int64_t wide = 0;
    if (type == KINHOP_FLOAT32) {
        float weight = ((const float *)weights)[arc];
        memcpy(&narrow, &weight, sizeof narrow);
        return narrow < 0 ? -(narrow & INT32_MAX) : narrow;
    }
    double weight = ((const double *)weights)[arc];
    memcpy(&wide, &weight, sizeof wide);
    return wide < 0 ? -(wide & INT64_MAX) : wide;
}

KH_SHARED uint64_t kh_rank_of(const kh_edge_order *order, int64_t ordinal) {
    return ((uint64_t)ordinal ^ order->flip) - order->base;
}

/* Writes the weight of a rank as value `index` of an int64 or, for floats, a float64 vector. */
KH_SHARED void kh_write_weight(const kh_edge_order *order, uint64_t rank, void *weights,
                               uint64_t index) {
    int64_t ordinal = (int64_t)((rank + order->base) ^ order->flip);
    if (!kh_type_is_float(order->type)) {
        ((int64_t *)weights)[index] = ordinal;
        return;
    }
    uint64_t wide = (uint64_t)(ordinal < 0 ? -ordinal : ordinal);
    uint32_t narrow = (uint32_t)wide;
    float single = 0;
    double size = 0;
    memcpy(&single, &narrow, sizeof single);
    memcpy(&size, &wide, sizeof size);
    size = order->type == KINHOP_FLOAT32 ? single : size;
    ((double *)weights)[index] = ordinal < 0 ? -size : size;
}

/* Two different vertices, in either order. No such word is all ones, even with a rank above it. */
KH_SHARED uint64_t kh_pack_ends(const kh_edge_order *order, uint32_t one, uint32_t other) {
    return kh_min(one, other) << order->end_bits | kh_max(one, other);
}

/* These pass over a rank above the ends. */
KH_SHARED uint32_t kh_greater_end(const kh_edge_order *order, uint64_t ends) {
    return (uint32_t)(ends & (((uint64_t)1 << order->end_bits) - 1));
}

KH_SHARED uint32_t kh_smaller_end(const kh_edge_order *order, uint64_t ends) {
    return kh_greater_end(order, ends >> order->end_bits);
}

/* For edges that fit a word. The shifts are in two, since there may be 64 bits of ends. */
KH_SHARED uint64_t kh_pack_edge(const kh_edge_order *order, uint64_t rank, uint64_t ends) {
    return rank << order->end_bits << order->end_bits | ends;
}

KH_SHARED uint64_t kh_rank_of_edge(const kh_edge_order *order, uint64_t edge) {
    return edge >> order->end_bits >> order->end_bits;
}

typedef struct kh_forest {
    const kinhop_graph *graph; /* with at least two vertices */
    kh_rows rows;              /* on the device; without weights if they are not to be used */
    kh_edge_order order;

    /* On the device, with room for one fewer than the vertices. Any may be NULL. */
    uint32_t *sources;
    uint32_t *targets;
    void *weights;
    uint32_t edge_count; /* found */
} kh_forest;

/* Each runs within the caller's phase, and reports progress there. */
kinhop_status kh_span_forest_cpu(kinhop_context *context, kh_pool *scratch, kh_forest *job);
kinhop_status kh_span_forest_gpu(kinhop_context *context, kh_pool *scratch, kh_forest *job);

KH_END_C
#endif
