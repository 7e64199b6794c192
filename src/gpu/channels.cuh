/* Channels, for a job that is too short to allocate anything and whose copies should overlap its
 * kernels. Each is for one host thread: a stream, pinned memory that kernels can also reach, and
 * GPU memory. The context keeps them from call to call. */
#ifndef KH_GPU_CHANNELS_CUH
#define KH_GPU_CHANNELS_CUH

#include "gpu/gpu.cuh"

enum {
    KH_MAX_CHANNELS = 16
};

struct kh_channel {
    cudaStream_t stream;
    char *pinned;
    char *on_gpu;
};

/* Sizes are multiples of 256. A lone channel has the context's stream; before it gives out others,
 * this waits for that one. They are valid until the next call. */
kinhop_status kh_open_channels(kinhop_context *context, int count, size_t pinned_bytes,
                               size_t gpu_bytes, kh_channel *channels);

/* The same as kh_carve_block on a lone channel's memory, and a struct in its pinned memory. */
template <typename Pinned, typename Carve>
static kinhop_status kh_carve_channel(kinhop_context *context, Pinned **pinned, Carve carve) {
    kh_carver carver = {};
    kh_channel channel;
    carve(&carver);
    KH_TRY(kh_open_channels(context, 1, kh_round_up(sizeof(Pinned), 256), carver.used, &channel));
    carver = {channel.on_gpu, 0};
    carve(&carver);
    *pinned = (Pinned *)channel.pinned;
    return KINHOP_OK;
}

#endif
