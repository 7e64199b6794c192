/* A cuckoo table on the GPU as kernels see it, and a look-up that any kernel may call.
 *
 * A key lies in one of two buckets, each of them one read of memory. It goes to its second only
 * when its first is full, so a look-up that finds room in the first is over. An empty slot has the
 * key 0. That key itself has the first slot of one more bucket, where it is written as 1. */
#ifndef KH_HASH_GPU_CUCKOO_CUH
#define KH_HASH_GPU_CUCKOO_CUH

#include "gpu/warp.cuh"
#include "hash/store.h"

enum {
    KH_CUCKOO_SLOTS = 4
};

struct alignas(32) kh_cuckoo_keys {
    uint64_t at[KH_CUCKOO_SLOTS];
};

struct kh_cuckoo_bucket {
    kh_cuckoo_keys keys;
    uint64_t values[KH_CUCKOO_SLOTS];
};

/* Passed by value, and valid until the store next changes. */
struct kh_cuckoo_view {
    kh_cuckoo_bucket *buckets;
    uint32_t count; /* without the bucket of the key 0 */
    bool has_gaps;  /* a failed insert took keys out, so a bucket with room may have been full */
    kh_hasher hasher;
};

static __device__ inline uint32_t kh_first_bucket(const kh_cuckoo_view &view, uint64_t hash) {
    return kh_scale(hash >> 32, view.count);
}

/* Not the first, unless there is no other. */
static __device__ inline uint32_t kh_second_bucket(const kh_cuckoo_view &view, uint64_t hash) {
    uint32_t first = kh_first_bucket(view, hash);
    uint32_t other = kh_scale((uint32_t)hash, view.count - 1);
    return min(other + (other >= first), view.count - 1);
}

/* The first slot with the key, or KH_CUCKOO_SLOTS. */
static __device__ inline unsigned kh_slot_with(const kh_cuckoo_keys &keys, uint64_t key) {
    unsigned found = KH_CUCKOO_SLOTS;
#pragma unroll
    for (unsigned slot = KH_CUCKOO_SLOTS; slot-- > 0;)
        found = keys.at[slot] == key ? slot : found;
    return found;
}

/* Sets `*bucket` and returns the key's slot there, or KH_CUCKOO_SLOTS if it is absent. */
static __device__ inline unsigned kh_find_slot(const kh_cuckoo_view &view, uint64_t key,
                                               kh_cuckoo_bucket **bucket) {
    uint64_t hash = kh_hash_integer(view.hasher, key);
    *bucket = &view.buckets[key != 0 ? kh_first_bucket(view, hash) : view.count];
    kh_cuckoo_keys keys = (*bucket)->keys;
    unsigned slot = kh_slot_with(keys, key != 0 ? key : 1);
    bool may_have_spilled = keys.at[KH_CUCKOO_SLOTS - 1] != 0 || view.has_gaps;
    if (slot < KH_CUCKOO_SLOTS || key == 0 || !may_have_spilled)
        return slot;
    *bucket = &view.buckets[kh_second_bucket(view, hash)];
    keys = (*bucket)->keys;
    return kh_slot_with(keys, key);
}

/* Leaves `*value` alone if the key is absent. Lanes need not call it together. */
static __device__ inline bool kh_find_value(const kh_cuckoo_view &view, uint64_t key,
                                            uint64_t *value) {
    kh_cuckoo_bucket *bucket;
    unsigned slot = kh_find_slot(view, key, &bucket);
    if (slot < KH_CUCKOO_SLOTS)
        *value = bucket->values[slot];
    return slot < KH_CUCKOO_SLOTS;
}

#endif
