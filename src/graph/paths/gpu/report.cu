/* Writes a search's lengths as the caller's distances, and sums them up. */
#include "graph/paths/gpu/room.cuh"

struct findings {
    int64_t greatest;
    uint32_t farthest;
    uint32_t misfit;
    uint32_t reached;
};

enum {
    THREADS = 512,
    AT_ONCE = 4, /* loads in flight for each thread */
    BLOCKS_A_PROCESSOR = 3
};

KH_SHARED findings no_findings() {
    return {INT64_MIN, KINHOP_NONE, KINHOP_NONE, 0};
}

KH_SHARED void add_findings(findings *total, const findings &part) {
    if (part.greatest > total->greatest ||
        (part.greatest == total->greatest && part.farthest < total->farthest)) {
        total->greatest = part.greatest;
        total->farthest = part.farthest;
    }
    total->misfit = part.misfit < total->misfit ? part.misfit : total->misfit;
    total->reached += part.reached;
}

static __device__ findings warp_findings(findings own) {
    for (int distance = KH_WARP / 2; distance > 0; distance /= 2)
        add_findings(&own, {__shfl_xor_sync(KH_ALL_LANES, own.greatest, distance),
                            __shfl_xor_sync(KH_ALL_LANES, own.farthest, distance),
                            __shfl_xor_sync(KH_ALL_LANES, own.misfit, distance),
                            __shfl_xor_sync(KH_ALL_LANES, own.reached, distance)});
    return own;
}

template <typename Length>
static __global__ void __launch_bounds__(THREADS)
    write_distances(const Length *lengths, kh_scale scale, uint32_t count, uint32_t target,
                    kh_report report, findings *of_blocks) {
    __shared__ findings of_warps[KH_WARP];
    const kh_scale stored = sizeof(Length) == sizeof(int32_t) ? KH_NARROW : KH_WHOLE;
    int64_t limit = kh_search_limit(lengths, stored, target, report.bound);
    findings own = no_findings();
    for (uint64_t first = blockIdx.x * AT_ONCE * blockDim.x + threadIdx.x; first < count;
         first += gridDim.x * AT_ONCE * blockDim.x) {
        int64_t read[AT_ONCE];
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++)
            read[i] = kh_length_at(lengths, stored, kh_min(first + i * blockDim.x, count - 1));
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) {
            uint64_t vertex = first + i * blockDim.x;
            if (vertex >= count)
                break;
            bool fits = kh_write_distance(read[i] <= limit ? read[i] : KH_UNREACHED, scale,
                                          report.distances, report.type, vertex);
            if (read[i] <= limit)
                add_findings(&own,
                             {read[i], (uint32_t)vertex, fits ? KINHOP_NONE : (uint32_t)vertex, 1});
        }
    }
    own = warp_findings(own);
    if (kh_lane() == 0)
        of_warps[kh_warp_in_block()] = own;
    __syncthreads();
    if (kh_warp_in_block() != 0)
        return;
    own = warp_findings(kh_lane() < blockDim.x / KH_WARP ? of_warps[kh_lane()] : no_findings());
    if (kh_lane() == 0)
        of_blocks[blockIdx.x] = own;
}

kinhop_status kh_report_gpu(kinhop_context *context, const kh_search *search, kh_report *report) {
    kh_mailbox *mailbox = NULL;
    KH_TRY(kh_open_mailbox(context, &mailbox));
    findings *of_blocks = (findings *)mailbox->answer;
    uint32_t count = search->rows.vertex_count;
    unsigned threads = (unsigned)kh_min(THREADS, context->gpu->processor_threads);
    uint64_t most = kh_min(BLOCKS_A_PROCESSOR * context->gpu->multiprocessors,
                           sizeof mailbox->answer / sizeof(findings));
    kh_grid grid = {kh_min(kh_divide_up(count, AT_ONCE * threads), most), threads, 0};
    if (search->scale == KH_NARROW)
        KH_TRY(kh_launch(context, write_distances<int32_t>, grid, (const int32_t *)search->lengths,
                         search->scale, count, search->target, *report, of_blocks));
    else
        KH_TRY(kh_launch(context, write_distances<int64_t>, grid, (const int64_t *)search->lengths,
                         search->scale, count, search->target, *report, of_blocks));
    KH_TRY(kh_gpu_wait(context));

    findings total = no_findings();
    for (uint64_t block = 0; block < grid.blocks; block++)
        add_findings(&total, of_blocks[block]);
    report->reached = total.reached;
    report->farthest = total.farthest;
    report->misfit = total.misfit;
    report->greatest = total.greatest;
    return KINHOP_OK;
}
