/* Single-linkage clusters: the trees that a spanning forest's first edges make. */
#include "graph/components/numbering.h"

#include "gpu/array.h"
#include "graph/sets.h"

#include <inttypes.h>

typedef struct linkage {
    const uint32_t *sources;
    const uint32_t *targets;
    uint64_t edge_count; /* that are kept */
    uint32_t vertex_count;
} linkage;

/* Returns how many trees there are. */
static uint32_t label_trees(const kinhop_context *context, const linkage *kept, uint32_t *labels) {
    uint32_t trees = 0;
#pragma omp parallel num_threads(kh_threads_for(context, kept->vertex_count))
    {
#pragma omp for
        for (uint32_t vertex = 0; vertex < kept->vertex_count; vertex++)
            labels[vertex] = vertex;
#pragma omp for
        for (uint64_t edge = 0; edge < kept->edge_count; edge++)
            kh_join_sets(labels, kept->sources[edge], kept->targets[edge]);
            /* Joins can leave a long chain, which a thread that starts in its middle must halve. */
#pragma omp for
        for (uint32_t vertex = 0; vertex < kept->vertex_count; vertex++)
            kh_find_set(labels, vertex);
#pragma omp for reduction(+ : trees)
        for (uint32_t vertex = 0; vertex < kept->vertex_count; vertex++)
            trees += kh_flatten_set(labels, vertex) == vertex;
    }
    return trees;
}

static kinhop_status check_call(kinhop_context *context, const kinhop_array *sources,
                                const kinhop_array *targets, uint32_t clusters,
                                const kinhop_array *labels) {
    KH_TRY(kh_check_integers(context, labels, "labels", KH_ANY_LENGTH));
    KH_TRY(kh_check_integers(context, sources, "sources", KH_ANY_LENGTH));
    KH_TRY(kh_check_integers(context, targets, "targets", sources->rows));
    if (labels->rows > KH_MAX_VERTICES)
        return KH_FAIL(context, KINHOP_TOO_LARGE,
                       "There are %" PRIu64 " labels, and the limit is %u.", labels->rows,
                       KH_MAX_VERTICES);
    if (clusters == 0 || clusters > labels->rows)
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT,
                       "The clusters must number from 1 to the vertices, %" PRIu64 ", not %u.",
                       labels->rows, clusters);
    return KINHOP_OK;
}

static kinhop_status cut_forest(kinhop_context *context, kh_pool *scratch,
                                const kinhop_array *sources, const kinhop_array *targets,
                                uint32_t clusters, const kinhop_array *labels, uint32_t *count) {
    KH_TRY(check_call(context, sources, targets, clusters, labels));
    kh_begin_phase(context, "cluster", KINHOP_HOST);
    uint32_t vertices = (uint32_t)labels->rows;
    linkage kept = {.edge_count = kh_min(sources->rows, vertices - clusters),
                    .vertex_count = vertices};
    KH_TRY(kh_import_vertices(context, scratch, sources, "sources", vertices, &kept.sources));
    KH_TRY(kh_import_vertices(context, scratch, targets, "targets", vertices, &kept.targets));
    KH_TRY(kh_progress(context, 0, 0));
    uint32_t *own = kh_vector_is_packed(labels, KINHOP_UINT32, KINHOP_HOST)
                        ? labels->data
                        : KH_NEW(context, scratch, uint32_t, vertices);
    if (!own)
        return KINHOP_NO_MEMORY;
    *count = label_trees(context, &kept, own);
    return kh_export_vector(context, own, KINHOP_UINT32, KINHOP_HOST, labels, "labels");
}

kinhop_status kinhop_single_linkage(kinhop_context *context, const kinhop_array *sources,
                                    const kinhop_array *targets, uint32_t clusters,
                                    const kinhop_array *labels, uint32_t *count) {
    kh_enter(context);
    kh_pool scratch = {0};
    uint32_t trees = 0;
    kinhop_status status =
        cut_forest(context, &scratch, sources, targets, clusters, labels, &trees);
    kh_pool_release(&scratch);
    if (count)
        *count = trees;
    return kh_leave(context, status);
}
