/* Encoding rows on the GPU. */
#include "vector/index/gpu/probe.cuh"

enum {
    ENCODE_WARPS = 2,    /* the probes of more would not fit shared memory */
    STREAMED_SHARE = 16, /* of the codes' size, so that streaming takes less room than linking */
    MOST_STREAMED_BYTES = 256 << 20
};

/* A warp a row. `number` is the first vector's, as a sentence gives it. */
static __global__ void encode(kh_net net, kh_matrix vectors, uint32_t first_row, uint32_t number,
                              kh_encoded *encoded) {
    uint32_t *probe = (uint32_t *)((char *)kh_shared_memory() +
                                   threadIdx.x / KH_WARP * kh_probe_bytes(&net.coding));
    uint64_t nth = (uint64_t)blockIdx.x * ENCODE_WARPS + threadIdx.x / KH_WARP;
    if (nth >= vectors.rows)
        return;
    kh_outcome outcome = kh_probe_vector(net.coding, kh_point_at(&vectors, nth), false, probe);
    if (kh_lane() == 0 && outcome == KH_UNSURE)
        atomicAdd(&encoded->clipped, 1ULL);
    if (outcome > KH_UNSURE) {
        atomicMin(&encoded->flaw,
                  (unsigned long long)kh_flaw_of_outcome(outcome, false, number + nth));
        return;
    }
    uint32_t *code = (uint32_t *)kh_code_of(&net, first_row + (uint32_t)nth);
    for (uint32_t word = kh_lane(); word < net.code_bytes / 4; word += KH_WARP)
        code[word] = net.coding.bits == 4
                         ? kh_squeeze(probe[kh_first_of_pair(word)],
                                      probe[kh_first_of_pair(word) + KH_LINE_WORDS],
                                      net.coding.metric == KINHOP_METRIC_IP)
                         : probe[word];
}

kinhop_status kh_encode_gpu(kinhop_context *context, kh_pool *scratch, const kh_net *net,
                            const kh_matrix *vectors, uint32_t first, kh_encoded *encoded) {
    uint64_t at_once = vectors->rows;
    char *room = NULL;
    if (vectors->location == KINHOP_HOST) {
        uint64_t bytes =
            kh_min(((uint64_t)first + vectors->rows) * net->code_bytes / STREAMED_SHARE,
                   MOST_STREAMED_BYTES);
        at_once = kh_min(kh_divide_up(bytes, kh_point_bytes(vectors)), at_once);
        KH_TRY(kh_gpu_new(context, scratch, at_once * kh_point_bytes(vectors), &room));
    }
    kh_encoded *found = NULL;
    *encoded = {KH_NO_FLAW, 0};
    KH_TRY(kh_gpu_new(context, scratch, 1, &found));
    KH_TRY(kh_upload(context, found, encoded));
    for (uint64_t begin = 0; begin < vectors->rows; begin += at_once) {
        KH_TRY(kh_progress(context, begin, vectors->rows));
        kh_matrix part = kh_matrix_rows(vectors, begin, kh_min(at_once, vectors->rows - begin));
        if (room)
            KH_TRY(kh_pack_matrix(context, room, KINHOP_GPU, &part));
        kh_grid grid = {kh_divide_up(part.rows, ENCODE_WARPS), ENCODE_WARPS * KH_WARP,
                        ENCODE_WARPS * kh_probe_bytes(&net->coding)};
        KH_TRY(kh_launch(context, encode, grid, *net, part, first + (uint32_t)begin,
                         (uint32_t)begin, found));
    }
    return kh_download(context, encoded, found);
}
