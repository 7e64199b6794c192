/* One pass over a graph's rows, for jobs that have no frontier. Each warp has an equal stretch of
 * the rows laid end to end, where a row takes one place and one more for each arc. So neither hubs
 * nor runs of empty rows leave one warp with the work. */
#ifndef KH_GRAPH_GPU_SWEEP_CUH
#define KH_GRAPH_GPU_SWEEP_CUH

#include "graph/gpu/arcs.cuh"
#include "graph/rows.h"

static inline kh_grid kh_grid_for_sweep(const kinhop_context *context, const kh_rows *rows) {
    const uint64_t PLACES_A_THREAD = 8; /* enough to pay for finding where a stretch begins */
    return kh_grid_for(context,
                       kh_divide_up(rows->vertex_count + rows->arc_count, PLACES_A_THREAD));
}

/* The vertex whose row has the place. The lanes each try one, so that it takes few reads. */
static __device__ inline uint64_t kh_row_at_place(const kh_rows &rows, uint64_t place) {
    uint64_t low = 0;
    for (uint64_t count = rows.vertex_count; count > 1;) {
        count = kh_divide_up(count, KH_WARP);
        uint64_t tried = kh_min(low + kh_lane() * count, rows.vertex_count);
        low +=
            (__popc(__ballot_sync(KH_ALL_LANES, rows.offsets[tried] + tried <= place)) - 1) * count;
    }
    return low;
}

/* `leave(vertex, &note)` says whether a row is wanted. `visit` is as for kh_visit_arcs. */
template <int WIDTH, typename Note, typename Leave, typename Visit>
static __device__ void kh_sweep_rows(const kh_rows &rows, Leave leave, Visit visit) {
    kh_loose_team team;
    uint64_t places = rows.vertex_count + rows.arc_count;
    uint64_t stretch = kh_divide_up(places, team.warps());
    uint64_t from = team.warp() * stretch;
    uint64_t to = kh_min(from + stretch, places);
    if (from >= to)
        return;
    for (uint64_t vertex = kh_row_at_place(rows, from) + kh_lane();; vertex += KH_WARP) {
        uint64_t begin = __ldg(rows.offsets + kh_min(vertex, rows.vertex_count)) + vertex + 1;
        uint64_t end = __ldg(rows.offsets + kh_min(vertex + 1, rows.vertex_count)) + vertex + 1;
        Note note;
        bool wanted = leave((uint32_t)kh_min(vertex, rows.vertex_count - 1), &note);
        begin = kh_max(begin, from);
        unsigned count = wanted && begin < kh_min(end, to) ? kh_min(end, to) - begin : 0;
        if (__any_sync(KH_ALL_LANES, count > 0))
            kh_visit_arcs<kh_loose_team, WIDTH>(begin - vertex - 1, count, note, visit);
        if (__any_sync(KH_ALL_LANES, end >= to))
            return;
    }
}

#endif
