/* A bit for each item of an array, and the number of marked items before any one: what it takes to
 * compact the array, or to number its runs, in 3 bits an item.
 *
 * Make the marks, set them in one kernel with kh_mark, count them, and then ask. */
#ifndef KH_GPU_MARKS_CUH
#define KH_GPU_MARKS_CUH

#include "gpu/sort.cuh"
#include "gpu/warp.cuh"

struct kh_marks {
    uint32_t *bits;
    uint64_t *before; /* a word of bits */
    uint64_t word_count;
    uint64_t total; /* of marked items, once they are counted */
};

/* A spare word lets the item just past the end be asked about. */
static inline kinhop_status kh_make_marks(kinhop_context *context, kh_pool *pool, uint64_t count,
                                          kh_marks *marks) {
    marks->word_count = kh_divide_up(count, KH_WARP) + 1;
    KH_TRY(kh_gpu_new_zeroed(context, pool, marks->word_count, &marks->bits));
    return kh_gpu_new_zeroed(context, pool, marks->word_count, &marks->before);
}

/* Call it from all lanes of a KH_FOR_EACH_IN_WARPS, with false past the end. */
static __device__ inline void kh_mark(const kh_marks &marks, uint64_t item, bool marked) {
    unsigned bits = __ballot_sync(KH_ALL_LANES, marked);
    if (kh_lane() == 0) {
        marks.bits[item / KH_WARP] = bits;
        marks.before[item / KH_WARP] = __popc(bits);
    }
}

static inline kinhop_status kh_count_marks(kinhop_context *context, kh_pool *pool,
                                           kh_marks *marks) {
    KH_TRY(kh_gpu_scan(context, pool, marks->before, marks->word_count));
    return kh_download(context, &marks->total, marks->before + marks->word_count - 1);
}

static __device__ inline bool kh_is_marked(const kh_marks &marks, uint64_t item) {
    return marks.bits[item / KH_WARP] >> item % KH_WARP & 1;
}

static __device__ inline uint64_t kh_marks_before(const kh_marks &marks, uint64_t item) {
    uint32_t earlier = (1u << item % KH_WARP) - 1;
    return marks.before[item / KH_WARP] + __popc(marks.bits[item / KH_WARP] & earlier);
}

static inline void kh_free_marks(kh_pool *pool, const kh_marks *marks) {
    kh_free(pool, marks->bits);
    kh_free(pool, marks->before);
}

#endif
