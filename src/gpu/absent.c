/* The GPU layer of a build without CUDA. */
#include "gpu/runtime.h"

#if !KH_HAVE_GPU

kinhop_status kh_gpu_start(kinhop_context *context) {
    return KH_FAIL(context, KINHOP_NO_GPU,
                   "This kinhop was built without CUDA; to use a GPU, install the CUDA toolkit and "
                   "build it again.");
}

kinhop_status kinhop_gpu_count(kinhop_context *context, int *count) {
    kh_enter(context);
    if (count)
        *count = 0;
    return kh_leave(context, kh_gpu_start(context));
}

kinhop_status kinhop_gpu_describe(kinhop_context *context, int gpu, kinhop_gpu_info *info) {
    (void)gpu;
    (void)info;
    kh_enter(context);
    return kh_leave(context, kh_gpu_start(context));
}

void kinhop_context_trim(kinhop_context *context) {
    (void)context;
}

void kh_gpu_start_early(kinhop_context *context) {
    (void)context;
}

bool kh_gpu_is_started(const kinhop_context *context) {
    (void)context;
    return false;
}

bool kh_gpu_has_old_driver(void) {
    return false;
}

#endif
