/* Hashes, compares and copies strings of bytes that lie anywhere in the GPU's memory.
 *
 * A string is read as 8-byte words, put together from aligned loads that each hold some of its
 * bytes. Work on one word needs no other, so a string can be shared among any number of threads: a
 * short one gets a thread, a longer one a warp, and a very long one the whole grid. */
#ifndef KH_HASH_GPU_BYTES_CUH
#define KH_HASH_GPU_BYTES_CUH

#include "gpu/warp.cuh"
#include "hash/mix.h"

enum {
    KH_THREAD_STRING_BYTES = 256,    /* a longer string has a word for every lane of a warp */
    KH_WARP_STRING_BYTES = 64 << 10, /* a longer one would hold up the kernel's end */
    KH_MAX_LONG_STRINGS = 1024       /* so many keep the GPU busy with a warp each */
};

/* ---- One string ---- */

struct kh_gpu_string {
    const char *bytes;
    uint64_t length;
    const char *array_end; /* a word that lies before it is read whole, in one load */
};

/* Reads no byte from `end` on; they count as zeros. */
static __device__ inline uint64_t kh_aligned_word(const char *aligned, const char *end) {
    if (end - aligned >= 8)
        return *(const uint64_t *)aligned;
    unsigned count = (unsigned)(end - aligned);
    uint64_t word = count & 1 ? (uint8_t)end[-1] : 0;
    if (count & 2)
        word = word << 16 | *(const uint16_t *)(aligned + (count & 4));
    return count & 4 ? word << 32 | *(const uint32_t *)aligned : word;
}

/* The 8 bytes from `offset`, which is below the length, with zeros for those past the end. */
static __device__ inline uint64_t kh_word_at(kh_gpu_string string, uint64_t offset) {
    unsigned skipped = (uintptr_t)(string.bytes + offset) % 8;
    unsigned wanted = (unsigned)kh_min(string.length - offset, 8);
    const char *aligned = string.bytes + offset - skipped;
    uint64_t word = kh_aligned_word(aligned, string.array_end) >> 8 * skipped;
    if (skipped + wanted > 8)
        word |= kh_aligned_word(aligned + 8, string.array_end) << (64 - 8 * skipped);
    return word & UINT64_MAX >> (64 - 8 * wanted);
}

/* One thread's words of a string: every `step`th, from `first`. */
struct kh_word_share {
    uint32_t first, step;
};

#define KH_FOR_EACH_WORD(offset, share, length)                                                    \
    for (uint64_t offset = 8 * (uint64_t)(share).first; offset < (length);                         \
         offset += 8 * (uint64_t)(share).step)

/* Each word is mixed with a secret multiple of its place, so the shares can simply be added. */
static __device__ inline uint64_t kh_hash_share(kh_hasher hasher, kh_gpu_string string,
                                                kh_word_share share) {
    uint64_t secret = kh_mix(~hasher.seed) | 1, sum = 0;
    KH_FOR_EACH_WORD (offset, share, string.length)
        sum += kh_mix(kh_word_at(string, offset) ^ (offset + 1) * secret);
    return sum;
}

static __device__ inline uint64_t kh_finish_hash(kh_hasher hasher, uint64_t sum, uint64_t length) {
    return kh_hash_integer(hasher, sum + length);
}

static __device__ inline bool kh_same_bytes(kh_gpu_string one, kh_gpu_string other,
                                            kh_word_share share = {0, 1}) {
    if (one.length != other.length)
        return false;
    KH_FOR_EACH_WORD (offset, share, one.length)
        if (kh_word_at(one, offset) != kh_word_at(other, offset))
            return false;
    return true;
}

/* Writes no byte outside the string, so threads may copy to neighbouring places. */
static __device__ inline void kh_copy_bytes(char *to, kh_gpu_string from, kh_word_share share) {
    uint64_t head = kh_min(-(uintptr_t)to % 8, from.length), body = (from.length - head) / 8 * 8;
    KH_FOR_EACH_WORD (offset, share, body)
        *(uint64_t *)(to + head + offset) = kh_word_at(from, head + offset);
    for (uint64_t i = share.first; i < from.length - body; i += share.step) {
        uint64_t at = i < head ? i : i + body;
        to[at] = from.bytes[at];
    }
}

/* ---- Many strings, of any lengths ----
 *
 * A *job* is a struct with three device methods:
 *     uint64_t length(uint64_t string)                 the bytes to work through
 *     uint64_t work(uint64_t string, kh_word_share share)   does a share, and returns a number
 *     void finish(uint64_t string, uint64_t sum)       once, with the sum of those numbers */

/* GPU memory for one job at a time. It needs no initialising. */
struct kh_long_strings {
    unsigned long long count; /* may pass the limit */
    uint64_t strings[KH_MAX_LONG_STRINGS];
    unsigned long long sums[KH_MAX_LONG_STRINGS];
};

static __device__ inline bool kh_put_off(kh_long_strings *longs, uint64_t string) {
    uint64_t place = atomicAdd(&longs->count, 1ULL);
    if (place >= KH_MAX_LONG_STRINGS)
        return false;
    longs->strings[place] = string;
    longs->sums[place] = 0;
    return true;
}

/* A thread owns a string. Its warp helps it with a longer one, and the longest are put off. */
template <typename Job>
static __global__ void kh_work_on_most(Job job, uint64_t count, kh_long_strings *longs) {
    KH_FOR_EACH_IN_WARPS (string, count) {
        uint64_t length = string < count ? job.length(string) : 0;
        bool mine = string < count && !(length > KH_WARP_STRING_BYTES && kh_put_off(longs, string));
        bool alone = length <= KH_THREAD_STRING_BYTES;
        uint64_t sum = mine && alone ? job.work(string, kh_word_share{0, 1}) : 0;
        for (unsigned rest = __ballot_sync(KH_ALL_LANES, mine && !alone); rest; rest &= rest - 1) {
            unsigned owner = __ffs(rest) - 1;
            uint64_t total = kh_warp_sum(
                job.work(string - kh_lane() + owner, kh_word_share{kh_lane(), KH_WARP}));
            sum = kh_lane() == owner ? total : sum;
        }
        if (mine)
            job.finish(string, sum);
    }
}

/* Each string starts at another block, since it may not have a word for every thread. */
template <typename Job>
static __global__ void kh_work_on_long(Job job, kh_long_strings *longs) {
    const unsigned stagger = KH_WARP_STRING_BYTES / 8 / KH_BLOCK_THREADS;
    unsigned count = (unsigned)kh_min(longs->count, KH_MAX_LONG_STRINGS);
    for (unsigned i = 0; i < count; i++) {
        unsigned block = (blockIdx.x + i * stagger) % gridDim.x;
        kh_word_share share = {block * blockDim.x + threadIdx.x, gridDim.x * blockDim.x};
        unsigned long long sum = kh_warp_sum(job.work(longs->strings[i], share));
        if (kh_lane() == 0 && sum != 0)
            atomicAdd(&longs->sums[i], sum);
    }
}

template <typename Job>
static __global__ void kh_finish_long(Job job, const kh_long_strings *longs) {
    KH_FOR_EACH (i, kh_min(longs->count, KH_MAX_LONG_STRINGS))
        job.finish(longs->strings[i], longs->sums[i]);
}

/* Queues the job for strings 0 to `count` - 1. It allocates nothing, and does not wait. */
template <typename Job>
static kinhop_status kh_work_on_strings(kinhop_context *context, kh_long_strings *longs, Job job,
                                        uint64_t count) {
    kh_grid whole = {4 * (uint64_t)context->gpu->multiprocessors, KH_BLOCK_THREADS, 0};
    KH_TRY(kh_gpu_zero(context, &longs->count, 1));
    KH_TRY(
        kh_launch(context, kh_work_on_most<Job>, kh_grid_for(context, count), job, count, longs));
    KH_TRY(kh_launch(context, kh_work_on_long<Job>, whole, job, longs));
    return kh_launch(context, kh_finish_long<Job>, {1, KH_BLOCK_THREADS, 0}, job, longs);
}

/* ---- The usual jobs ---- */

/* String i is `bytes` from starts[j] to ends[j], where j is picks[i], or i if `picks` is NULL. A
 * pick of KINHOP_NONE is an empty string. Strings that lie end to end have `ends` = `starts` + 1.
 */
struct kh_spans {
    const char *bytes;
    const uint64_t *starts, *ends;
    const uint32_t *picks;
    const uint64_t *last_end; /* if NULL, no word is read past its own string, which is slower */

    __device__ uint64_t length(uint64_t string) const {
        uint64_t j = picks ? picks[string] : string;
        return j == KINHOP_NONE ? 0 : ends[j] - starts[j];
    }
    __device__ kh_gpu_string at(uint64_t string) const {
        uint64_t j = picks ? picks[string] : string;
        if (j == KINHOP_NONE)
            return {};
        return {bytes + starts[j], ends[j] - starts[j], bytes + (last_end ? *last_end : ends[j])};
    }
};

/* hashes[i] becomes the hash of string i. */
struct kh_hash_job {
    kh_spans strings;
    kh_hasher hasher;
    uint64_t *hashes;

    __device__ uint64_t length(uint64_t string) const {
        return strings.length(string);
    }
    __device__ uint64_t work(uint64_t string, kh_word_share share) const {
        return kh_hash_share(hasher, strings.at(string), share);
    }
    __device__ void finish(uint64_t string, uint64_t sum) const {
        hashes[string] = kh_finish_hash(hasher, sum, length(string));
    }
};

/* String i is copied to `to` + offsets[i]. */
struct kh_gather_job {
    kh_spans strings;
    char *to;
    const uint64_t *offsets;

    __device__ uint64_t length(uint64_t string) const {
        return strings.length(string);
    }
    __device__ uint64_t work(uint64_t string, kh_word_share share) const {
        kh_copy_bytes(to + offsets[string], strings.at(string), share);
        return 0;
    }
    __device__ void finish(uint64_t, uint64_t) const {}
};

#endif
