/* Makes a table's buckets, and moves or exports all that they hold. */
#include "hash/gpu/open/open.cuh"

#include "gpu/channels.cuh"

/* Fuller tables miss at home too often; emptier ones only spread the keys over more memory. */
#define DEFAULT_LOAD 0.75

enum {
    LEAST_CAPACITY = 16,
    EXPORT_ROUNDS = 16 /* of 32 slots, for each of a warp's atomics on the one cursor */
};

struct never_same {
    __device__ bool resembles(uint64_t, uint64_t) const {
        return false;
    }
    __device__ bool proves(uint64_t, uint64_t) const {
        return false;
    }
};

/* With the bucket of key 0. */
template <typename Word>
static uint32_t count_slots(const kh_buckets &buckets) {
    return (buckets.count + 1) * kh_bucket_slots<Word>;
}

template <typename Word>
static __device__ Word real_key(const kh_buckets &buckets, uint32_t slot, Word held) {
    return slot / kh_bucket_slots<Word> < buckets.count ? held : 0;
}

/* A thread a slot. Under one seed both tables are in the same order, so this nearly streams. */
template <typename Word>
static __global__ void move_slots(kh_buckets from, uint32_t slot_count, kh_buckets to) {
    uint32_t slot = kh_own_row();
    if (slot >= slot_count)
        return;
    kh_slot<Word> held = *kh_slot_at<Word>(from, slot);
    if (held.key != 0)
        kh_claim_slot<Word>(to, {real_key(from, slot, held.key), held.value}, never_same{}, {});
}

static kh_buckets plan_buckets(const kh_open *open, uint64_t capacity, unsigned bucket_slots) {
    const kinhop_table_options *options = &open->store.options;
    uint64_t slots = (uint64_t)ceil((double)capacity / options->max_load);
    uint64_t most_slots = UINT32_MAX - 4096; /* so that no thread's number wraps around */
    kh_buckets buckets = {};
    buckets.count = (uint32_t)kh_divide_up(kh_min(slots, most_slots), bucket_slots);
    buckets.hasher = open->buckets.memory ? open->buckets.hasher : open->store.hasher;
    if (open->erased > 0)
        buckets.hasher = kh_reseed(buckets.hasher);
    buckets.hashed_bits = options->key_kind == KINHOP_KEYS_BYTES ? KH_STRING_HASH_BITS : UINT64_MAX;
    buckets.stride_bits = options->probing == KINHOP_PROBING_DOUBLE ? KH_MOST_STRIDE - 1 : 0;
    buckets.stride_growth = options->probing == KINHOP_PROBING_QUADRATIC;
    return buckets;
}

static uint64_t bytes_of(const kh_buckets &buckets) {
    return buckets.memory ? (buckets.count + 1ull) * (KH_BUCKET_BYTES + 1) : 0;
}

template <typename Word>
static kinhop_status rebuild(kinhop_context *context, kh_open *open, uint64_t capacity) {
    kh_store *store = &open->store;
    kh_buckets buckets = plan_buckets(open, capacity, kh_bucket_slots<Word>);
    kh_running_count *running = NULL;
    size_t bytes = 0;
    KH_TRY(kh_carve_block(context, &store->pool, [&](kh_carver *carver) {
        buckets.memory = kh_carve<char>(carver, (buckets.count + 1ull) * KH_BUCKET_BYTES);
        buckets.marks = kh_carve<uint8_t>(carver, buckets.count + 1);
        running = kh_carve<kh_running_count>(carver, 1);
        bytes = carver->used;
    }));
    KH_TRY(kh_gpu_fill(context, buckets.memory, 0, bytes));
    uint32_t old_slots = store->keys > 0 ? count_slots<Word>(open->buckets) : 0;
    KH_TRY(kh_launch(context, move_slots<Word>, kh_row_grid(old_slots), open->buckets, old_slots,
                     buckets));
    kh_free(&store->pool, open->buckets.memory);
    store->bytes += bytes_of(buckets) - bytes_of(open->buckets);
    store->capacity = capacity;
    store->slots = (uint64_t)buckets.count * kh_bucket_slots<Word>;
    open->buckets = buckets;
    open->running = running;
    open->erased = 0;
    return KINHOP_OK;
}

kinhop_status kh_rebuild_open(kinhop_context *context, kh_open *open, uint64_t capacity) {
    return kh_with_word(
        open, [&](auto word) { return rebuild<decltype(word)>(context, open, capacity); });
}

kinhop_status kh_reserve_open(kinhop_context *context, kh_pool *, kh_store *store,
                              uint64_t capacity) {
    if (store->options.max_load == 0)
        store->options.max_load = DEFAULT_LOAD;
    if (store->options.probing == KINHOP_PROBING_AUTO)
        store->options.probing = KINHOP_PROBING_DOUBLE;
    capacity = kh_max(capacity, LEAST_CAPACITY);
    return capacity > store->capacity ? kh_rebuild_open(context, (kh_open *)store, capacity)
                                      : KINHOP_OK;
}

/* A warp takes a run of slots, and then room for the full ones among them. */
template <typename Word>
static __global__ void export_slots(kh_buckets buckets, uint32_t slot_count, unsigned *cursor,
                                    Word *keys, Word *values) {
    uint64_t first = (uint64_t)(kh_own_row() - kh_lane()) * EXPORT_ROUNDS + kh_lane();
    Word held[EXPORT_ROUNDS];
    unsigned own = 0;
#pragma unroll
    for (unsigned round = 0; round < EXPORT_ROUNDS; round++) {
        uint64_t slot = first + round * KH_WARP;
        held[round] = slot < slot_count ? kh_slot_at<Word>(buckets, (uint32_t)slot)->key : 0;
        own += held[round] != 0;
    }
    unsigned total = kh_warp_sum(own);
    unsigned next = kh_uniform(kh_lane() == 0 && total > 0 ? atomicAdd(cursor, total) : 0);
#pragma unroll
    for (unsigned round = 0; round < EXPORT_ROUNDS; round++) {
        uint32_t slot = (uint32_t)first + round * KH_WARP;
        unsigned full = __ballot_sync(KH_ALL_LANES, held[round] != 0);
        if (held[round] != 0 && keys)
            keys[next + kh_lanes_before(full)] = real_key(buckets, slot, held[round]);
        if (held[round] != 0 && values)
            values[next + kh_lanes_before(full)] = kh_slot_at<Word>(buckets, slot)->value;
        next += __popc(full);
    }
}

kinhop_status kh_export_words(kinhop_context *context, const kh_open *open, void *keys,
                              void *values) {
    char *unused;
    unsigned *cursor;
    KH_TRY(kh_carve_channel(context, &unused,
                            [&](kh_carver *carver) { cursor = kh_carve<unsigned>(carver, 1); }));
    KH_TRY(kh_gpu_zero(context, cursor, 1));
    return kh_with_word(open, [&](auto word) {
        using Word = decltype(word);
        uint32_t slots = count_slots<Word>(open->buckets);
        uint64_t warps = kh_divide_up(slots, EXPORT_ROUNDS * KH_WARP);
        return kh_launch(context, export_slots<Word>, kh_row_grid(warps * KH_WARP), open->buckets,
                         slots, cursor, (Word *)keys, (Word *)values);
    });
}
