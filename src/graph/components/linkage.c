/* Single-linkage clusters: the trees that a spanning forest's first edges make. */
#include "graph/components/numbering.h"

#include "gpu/array.h"
#include "graph/sets.h"

#include <inttypes.h>

typedef struct linkage {
    const uint32_t *sources;
    const uint32_t *targets;
    uint64_t edge_count; /* that are kept */
    uint32_t *labels;
} linkage;

/* There are fewer edges than vertices, so a sweep of those covers them. */
static uint64_t join_ends(void *job, kh_range edges) {
    const linkage kept = *(const linkage *)job;
    for (uint64_t edge = edges.begin; edge < kh_min(edges.end, kept.edge_count); edge++)
        kh_join_sets(kept.labels, kept.sources[edge], kept.targets[edge]);
    return 0;
}

/* Joins can leave a long chain, which a thread that starts in its middle must halve. */
static uint64_t halve_paths(void *labels, kh_range vertices) {
    for (uint32_t vertex = vertices.begin; vertex < vertices.end; vertex++)
        kh_find_set(labels, vertex);
    return 0;
}

static kinhop_status label_trees(kinhop_context *context, linkage *kept, uint32_t vertex_count,
                                 uint32_t *trees) {
    kh_sweeper sweeper = kh_sweeper_of(context, vertex_count, vertex_count);
    kh_sweep(&sweeper, kh_label_alone, kept->labels);
    kh_sweep(&sweeper, join_ends, kept);
    kh_sweep(&sweeper, halve_paths, kept->labels);
    *trees = (uint32_t)kh_sweep(&sweeper, kh_flatten_labels, kept->labels);
    return sweeper.status;
}

static kinhop_status check_call(kinhop_context *context, const kinhop_array *sources,
                                const kinhop_array *targets, uint32_t clusters,
                                const kinhop_array *labels) {
    KH_TRY(kh_check_labels(context, labels));
    KH_TRY(kh_check_integers(context, sources, "sources", KH_ANY_LENGTH));
    KH_TRY(kh_check_integers(context, targets, "targets", sources->rows));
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
    linkage kept = {.edge_count = kh_min(sources->rows, vertices - clusters)};
    KH_TRY(kh_import_vertices(context, scratch, sources, "sources", vertices, &kept.sources));
    KH_TRY(kh_import_vertices(context, scratch, targets, "targets", vertices, &kept.targets));
    kept.labels = kh_room_for_vector(context, scratch, labels, KINHOP_UINT32, KINHOP_HOST);
    if (!kept.labels)
        return KINHOP_NO_MEMORY;
    KH_TRY(label_trees(context, &kept, vertices, count));
    return kh_export_vector(context, kept.labels, KINHOP_UINT32, KINHOP_HOST, labels, "labels");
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
