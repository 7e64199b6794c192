#include "graph/pagerank/gpu/links.cuh"

static __global__ void mark_links(kh_links links, bool keep_repeats) {
    const uint32_t *targets = links.rows.targets;
    KH_FOR_EACH_IN_WARPS (arc, links.rows.arc_count) {
        kh_mark(links.kept, arc,
                arc < links.rows.arc_count &&
                    (keep_repeats || arc == 0 || targets[arc] != targets[arc - 1] ||
                     links.sources[arc] != links.sources[arc - 1]));
    }
}

static __global__ void count_links(kh_links links) {
    KH_FOR_EACH (vertex, links.rows.vertex_count) {
        links.degrees[vertex] = (uint32_t)kh_links_out_of(links, vertex);
    }
}

/* A warp a row. Dividing by the heaviest weight first keeps the row's total finite. */
static __global__ void share_weights(kh_links links) {
    const kh_rows &rows = links.rows;
    KH_FOR_EACH (thread, (uint64_t)rows.vertex_count * KH_WARP) {
        uint64_t vertex = thread / KH_WARP;
        uint64_t begin = rows.offsets[vertex] + kh_lane();
        uint64_t end = rows.offsets[vertex + 1];
        double heaviest = 0;
        for (uint64_t arc = begin; arc < end; arc += KH_WARP)
            heaviest = fmax(heaviest, kh_double_at(rows.weights, rows.weight_type, arc));
        heaviest = kh_warp_max(heaviest);

        double total = 0;
        for (uint64_t arc = begin; arc < end; arc += KH_WARP) {
            double weight = kh_double_at(rows.weights, rows.weight_type, arc);
            total += links.shares[arc] = heaviest > 0 ? weight / heaviest : 0;
        }
        total = kh_warp_sum(total);
        for (uint64_t arc = begin; arc < end && total > 0; arc += KH_WARP)
            links.shares[arc] /= total;
        if (kh_lane() == 0)
            links.degrees[vertex] = total > 0;
    }
}

kinhop_status kh_find_links(kinhop_context *context, kh_pool *scratch, const kh_rows *rows,
                            bool weighted, kh_links *links) {
    uint64_t vertex_count = rows->vertex_count;
    *links = {};
    links->rows = *rows;
    KH_TRY(kh_gpu_new(context, scratch, rows->arc_count, &links->sources));
    KH_TRY(kh_gpu_new(context, scratch, vertex_count, &links->degrees));
    KH_TRY(kh_make_marks(context, scratch, rows->arc_count, &links->kept));
    KH_TRY(kh_expand_offsets_gpu(context, rows->offsets, rows->vertex_count, rows->arc_count,
                                 links->sources));
    KH_TRY(kh_launch(context, mark_links, kh_grid_for(context, rows->arc_count), *links, weighted));
    KH_TRY(kh_count_marks(context, scratch, &links->kept));
    if (!weighted)
        return kh_launch(context, count_links, kh_grid_for(context, vertex_count), *links);
    KH_TRY(kh_gpu_new(context, scratch, rows->arc_count, &links->shares));
    return kh_launch(context, share_weights, kh_grid_for(context, vertex_count * KH_WARP), *links);
}

kinhop_status kh_sort_links(kinhop_context *context, kh_pool *scratch, kh_links *links,
                            uint64_t **keys, int begin_bit, int end_bit) {
    kh_free(scratch, links->sources);
    kh_free_marks(scratch, &links->kept);
    /* With weights every arc is a link, so the shares are in the keys' order. */
    uint64_t *shares = (uint64_t *)links->shares;
    KH_TRY(kh_gpu_sort(context, scratch, keys, &shares, links->kept.total, begin_bit, end_bit));
    links->shares = (double *)shares;
    return KINHOP_OK;
}
