#include "support/samples.h"

#include <stdlib.h>

/* Each doubling of the range is as likely as the last. The hubs are scattered among the ids. */
static uint32_t skewed_vertex(uint64_t *seed, uint32_t count) {
    uint64_t halvings = next_random(seed) % (uint64_t)(kh_bits_below(count) + 1);
    uint64_t rank = next_random(seed) % ((count >> halvings) + 1);
    return (uint32_t)(rank * 7919 % count);
}

sample make_sample(backend *on, shape kind, uint32_t vertex_count, uint64_t edge_count,
                   uint64_t seed) {
    sample edges = {.vertex_count = vertex_count,
                    .edge_count = edge_count,
                    .directed = true,
                    .sources = ALLOCATE(on, uint32_t, edge_count),
                    .targets = ALLOCATE(on, uint32_t, edge_count)};
    for (uint64_t edge = 0; edge < edge_count; edge++) {
        uint32_t source = (uint32_t)(next_random(&seed) % vertex_count);
        uint32_t target = (uint32_t)(next_random(&seed) % vertex_count);
        if (kind == SKEWED) {
            source = skewed_vertex(&seed, vertex_count);
            target = skewed_vertex(&seed, vertex_count);
        }
        if (kind == LOCAL)
            target = (source + target % 9 + 4 * (vertex_count - 1)) % vertex_count;
        edges.sources[edge] = kind == OUT_STAR ? vertex_count / 2 : source;
        edges.targets[edge] = kind == IN_STAR ? vertex_count / 2 : target;
    }
    return edges;
}

void add_weights(backend *on, sample *edges, uint64_t seed) {
    edges->weights = ALLOCATE(on, double, edges->edge_count);
    for (uint64_t edge = 0; edge < edges->edge_count; edge++)
        if (next_random(&seed) % 4 != 0)
            edges->weights[edge] = (double)(1 + next_random(&seed) % 1000) / 7;
}

kinhop_graph *build_sample(backend *on, const sample *edges) {
    kinhop_array sources = place(on, edges->sources, KINHOP_UINT32, edges->edge_count);
    kinhop_array targets = place(on, edges->targets, KINHOP_UINT32, edges->edge_count);
    kinhop_array weights =
        place(on, edges->weights, KINHOP_FLOAT64, edges->weights ? edges->edge_count : 0);
    kinhop_graph_options options;
    kinhop_graph_options_init(&options, sizeof options);
    options.directed = edges->directed;
    options.vertex_count = edges->vertex_count;
    options.weights = edges->weights ? &weights : NULL;
    kinhop_graph *graph = NULL;
    ASSERT_OK(on->context,
              kinhop_graph_from_edges(on->context, &sources, &targets, &options, &graph));
    return graph;
}

static int compare_edges(const void *left, const void *right) {
    const listed_edge *a = left;
    const listed_edge *b = right;
    if (a->source != b->source)
        return a->source < b->source ? -1 : 1;
    if (a->target != b->target)
        return a->target < b->target ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

listed_edge *sort_sample(backend *on, const sample *edges) {
    listed_edge *list = ALLOCATE(on, listed_edge, edges->edge_count);
    for (uint64_t i = 0; i < edges->edge_count; i++) {
        list[i] = (listed_edge){edges->sources[i], edges->targets[i], i};
        if (!edges->directed && list[i].source > list[i].target)
            list[i] = (listed_edge){edges->targets[i], edges->sources[i], i};
    }
    qsort(list, edges->edge_count, sizeof *list, compare_edges);
    return list;
}
