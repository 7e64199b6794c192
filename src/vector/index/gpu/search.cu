#include "vector/index/linking.h"

static kinhop_status refuse(kinhop_context *context) {
    return KH_FAIL(context, KINHOP_NO_GPU, "The index does not run on the GPU yet.");
}
kinhop_status kh_search_gpu(kinhop_context *context, kh_pool *, const kh_search_job *) {
    return refuse(context);
}
kinhop_status kh_encode_gpu(kinhop_context *context, kh_pool *, const kh_net *, const kh_matrix *,
                            uint32_t, kh_encoded *) {
    return refuse(context);
}
const kh_linking *kh_gpu_linking(void) {
    return NULL;
}
