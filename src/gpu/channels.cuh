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

#endif
