/* What chaining and cuckoo hashing share on the GPU: finding a batch of keys, and sifting one.
 *
 * An insert first sifts out the keys that the table holds and all but the first occurrence of the
 * others, in a scratch table of rows. That changes nothing and counts the new keys exactly, so the
 * store can grow, or fail, before it is touched; and it then places keys without comparing them.
 * A large batch is first ordered by the top bits of its hashes. Both steps then sweep their tables
 * from end to end, and their atomics stay in the L2 cache.
 *
 * A `View` is a table as kernels see it, with a `hasher` and an overload of kh_find_value. */
#ifndef KH_HASH_GPU_SIFT_CUH
#define KH_HASH_GPU_SIFT_CUH

#include "gpu/channels.cuh"
#include "gpu/sort.cuh"
#include "gpu/warp.cuh"
#include "hash/gpu/rows.cuh"
#include "hash/store.h"

enum {
    KH_BLOCK_WARPS = KH_BLOCK_THREADS / KH_WARP,
    KH_SWEEP_BITS = 8, /* one pass of the sort */
    KH_SPARE_COUNTERS = 2,
    KH_DEFAULT_CAPACITY = 64 /* smaller tables would save no memory, and cost allocations */
};

/* How many chains or buckets, of `width` slots, hold so many keys at the store's load. */
static inline uint32_t kh_places_for(const kh_store *store, uint64_t capacity, unsigned width) {
    double places = ceil((double)capacity / (store->options.max_load * width));
    return (uint32_t)kh_min(kh_max((uint64_t)places, 1), UINT32_MAX);
}

/* ---- A thread a row ---- */

/* The whole block adds its votes to `*total`, in one atomic. */
static __device__ inline void kh_add_votes(unsigned *total, bool vote) {
    __shared__ unsigned of_warps[KH_BLOCK_WARPS];
    unsigned votes = __popc(__ballot_sync(KH_ALL_LANES, vote));
    if (kh_lane() == 0)
        of_warps[kh_warp_in_block()] = votes;
    __syncthreads();
    if (threadIdx.x > 0)
        return;
    for (unsigned warp = 1; warp < KH_BLOCK_WARPS; warp++)
        votes += of_warps[warp];
    if (votes > 0)
        atomicAdd(total, votes);
}

/* What each thread's atomicAdd would return, for one atomic from the whole block. */
static __device__ inline unsigned kh_take_places(unsigned *taken, unsigned count) {
    __shared__ unsigned starts[KH_BLOCK_WARPS];
    unsigned total;
    unsigned before = kh_warp_scan(count, &total);
    if (kh_lane() == 0)
        starts[kh_warp_in_block()] = total;
    __syncthreads();
    if (kh_warp_in_block() == 0) {
        unsigned start = kh_warp_scan(kh_lane() < KH_BLOCK_WARPS ? starts[kh_lane()] : 0, &total);
        start += kh_uniform(kh_lane() == 0 && total > 0 ? atomicAdd(taken, total) : 0);
        if (kh_lane() < KH_BLOCK_WARPS)
            starts[kh_lane()] = start;
    }
    __syncthreads();
    unsigned place = starts[kh_warp_in_block()] + before;
    __syncwarp(); /* before another call overwrites the warp's start */
    return place;
}

/* ---- Finding ---- */

template <typename View>
static __global__ void kh_find_keys(View view, kh_lookup lookup) {
    KH_FOR_EACH (row, lookup.keys.count) {
        uint64_t value = lookup.fallback;
        bool found = kh_find_value(view, __ldcs((const uint64_t *)lookup.keys.data + row), &value);
        if (lookup.values)
            __stcs((uint64_t *)lookup.values + row, value);
        if (lookup.found)
            lookup.found[row] = found;
    }
}

template <typename View>
static kinhop_status kh_find_batch(kinhop_context *context, const View &view,
                                   const kh_lookup *lookup) {
    return kh_launch(context, kh_find_keys<View>, kh_grid_for(context, lookup->keys.count), view,
                     *lookup);
}

/* ---- Batches ---- */

struct kh_key_batch {
    const uint64_t *words;  /* the keys, or if `mixed` their whole hashes under `seed` */
    const uint64_t *values; /* NULL for zeros */
    const uint8_t *dropped; /* NULL if no row is */
    uint32_t count;
    bool mixed;
    uint64_t seed;
};

/* The inverse of kh_mix, so that a sort by hashes need not carry the keys. */
static __device__ inline uint64_t kh_unmix(uint64_t word) {
    word = (word ^ word >> 32) * 0xF1DE83E19937733DU;
    word = (word ^ word >> 32) * 0xCFEE444D8B59A89BU;
    return word ^ word >> 32;
}

static __device__ inline uint64_t kh_key_at(const kh_key_batch &batch, uint64_t row) {
    return batch.mixed ? kh_unmix(batch.words[row]) ^ batch.seed : batch.words[row];
}

static __device__ inline uint64_t kh_value_at(const kh_key_batch &batch, uint64_t row) {
    return batch.values ? batch.values[row] : 0;
}

static __device__ inline bool kh_is_kept(const kh_key_batch &batch, uint64_t row) {
    return row < batch.count && !(batch.dropped && batch.dropped[row]);
}

static __device__ inline bool kh_starts_run(const kh_key_batch &batch, uint64_t row) {
    return row < batch.count && (row == 0 || batch.words[row - 1] != batch.words[row]);
}

static inline kh_key_batch kh_batch_of(const kh_store *store, const kh_change *change) {
    kh_key_batch batch = {};
    batch.words = (const uint64_t *)change->keys.data;
    batch.values = (const uint64_t *)change->values;
    batch.count = (uint32_t)change->keys.count;
    batch.seed = store->hasher.seed;
    return batch;
}

/* ---- Ordering by hash ---- */

static __global__ void kh_fill_sorter(kh_key_batch batch, kh_sorter sorter) {
    KH_FOR_EACH (row, batch.count) {
        sorter.keys[row] = kh_mix(batch.words[row] ^ batch.seed);
        sorter.values[row] = kh_value_at(batch, row);
    }
}

/* Sets the bits and `work_bytes`, for kh_carve_sorter. */
static inline kinhop_status kh_plan_sorter(kinhop_context *context, uint64_t count, int top_bits,
                                           kh_sorter *sorter) {
    *sorter = {NULL, NULL, NULL, NULL, 64 - top_bits, 64, NULL, 0};
    return kh_sorter_work_bytes(context, count, true, &sorter->work_bytes);
}

static inline void kh_carve_sorter(kh_carver *carver, uint64_t count, kh_sorter *sorter) {
    sorter->keys = kh_carve<uint64_t>(carver, count);
    sorter->values = kh_carve<uint64_t>(carver, count);
    sorter->spare_keys = kh_carve<uint64_t>(carver, count);
    sorter->spare_values = kh_carve<uint64_t>(carver, count);
    sorter->work = kh_carve<char>(carver, sorter->work_bytes);
}

/* The occurrences of a key keep their order. */
static inline kinhop_status kh_order_batch(kinhop_context *context, kh_sorter *sorter,
                                           kh_key_batch *batch) {
    KH_TRY(kh_launch(context, kh_fill_sorter, kh_grid_for(context, batch->count), *batch, *sorter));
    KH_TRY(kh_run_sorter(context, sorter, batch->count));
    batch->words = sorter->keys;
    batch->values = sorter->values;
    batch->mixed = true;
    return KINHOP_OK;
}

/* ---- Sifting ---- */

/* Linear probing over two slots a row. A slot holds 0, or some bits of a hash above the number of
 * rows from its own to the batch's end; so of a key's occurrences, the first has the greatest. */
struct kh_row_table {
    unsigned *slots;
    uint8_t *dropped;
    unsigned *new_keys;
    uint32_t row_mask;
};

/* Returns whether no other row had entered this key. Of two that meet, the later is dropped. A slot
 * never changes its key and only rises, so a stale read costs no more than a needless atomic. */
static __device__ inline bool kh_enter_row(const kh_row_table &seen, const kh_key_batch &batch,
                                           uint32_t row, uint64_t hash) {
    uint32_t slots = 2 * batch.count;
    unsigned own = ((uint32_t)hash & ~seen.row_mask) | (batch.count - row);
    for (uint32_t slot = kh_scale(hash >> 32, slots);; slot = slot + 1 < slots ? slot + 1 : 0) {
        unsigned held = seen.slots[slot];
        if (held == 0 && (held = atomicCAS(&seen.slots[slot], 0u, own)) == 0)
            return true;
        if ((held ^ own) > seen.row_mask ||
            batch.words[batch.count - (held & seen.row_mask)] != batch.words[row])
            continue;
        if (held < own)
            held = atomicMax(&seen.slots[slot], own);
        seen.dropped[batch.count - (min(held, own) & seen.row_mask)] = 1;
        return false;
    }
}

template <typename View>
static __global__ void kh_sift_rows(View view, bool is_empty, kh_key_batch batch,
                                    kh_row_table seen) {
    uint64_t row = kh_own_row();
    bool entered = false;
    if (row < batch.count) {
        uint64_t key = kh_key_at(batch, row);
        uint64_t value;
        if (!kh_starts_run(batch, row) || (!is_empty && kh_find_value(view, key, &value)))
            seen.dropped[row] = 1;
        else
            entered = kh_enter_row(seen, batch, (uint32_t)row, kh_hash_integer(view.hasher, key));
    }
    kh_add_votes(seen.new_keys, entered);
}

/* It lies in the context's scratch. */
struct kh_sifted {
    kh_key_batch batch;
    uint32_t new_keys;
    unsigned *counters; /* KH_SPARE_COUNTERS zeros, for the store */
    uint32_t *spare;    /* a number a row, for the store */
};

/* Fails if the new keys are more than a table can hold. */
template <typename View>
static kinhop_status kh_sift_batch(kinhop_context *context, const kh_store *store, const View &view,
                                   const kh_change *change, kh_sifted *sifted) {
    kh_key_batch batch = kh_batch_of(store, change);
    uint64_t count = batch.count;
    /* The rows' table and the store's share the cache. */
    bool sweeps = 2 * count * sizeof(unsigned) >= context->gpu->cache_bytes / 2;
    kh_sorter sorter = {};
    if (sweeps)
        KH_TRY(kh_plan_sorter(context, count, KH_SWEEP_BITS, &sorter));
    kh_row_table seen = {NULL, NULL, NULL, (1u << kh_bits_below(count + 1)) - 1};
    size_t zeroed_bytes = 0;
    unsigned *new_keys = NULL;
    KH_TRY(kh_carve_channel(context, &new_keys, [&](kh_carver *carver) {
        seen.slots = kh_carve<unsigned>(carver, 2 * count);
        seen.dropped = kh_carve<uint8_t>(carver, count);
        seen.new_keys = kh_carve<unsigned>(carver, 1 + KH_SPARE_COUNTERS);
        zeroed_bytes = carver->used;
        if (sweeps)
            kh_carve_sorter(carver, count, &sorter);
    }));
    if (sweeps)
        KH_TRY(kh_order_batch(context, &sorter, &batch));
    KH_TRY(kh_gpu_fill(context, seen.slots, 0, zeroed_bytes));
    KH_TRY(kh_launch(context, kh_sift_rows<View>, kh_row_grid(count), view, store->keys == 0, batch,
                     seen));
    KH_TRY(kh_download(context, new_keys, seen.new_keys));
    batch.dropped = *new_keys < count ? seen.dropped : NULL;
    *sifted = {batch, *new_keys, seen.new_keys + 1, seen.slots};
    return kh_check_table_size(context, store->keys + *new_keys);
}

#endif
