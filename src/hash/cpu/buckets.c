/* The two schemes that keep keys in buckets. They differ only in where a key goes from a full one:
 * open addressing walks on until there is room, and cuckoo hashing has one other bucket, where it
 * makes room by moving keys along the shortest path to a free slot (Li and others, 2014). */
#include "hash/cpu/bucket_walks.h"

/* Past these, inserts slow down faster than memory is saved. */
#define OPEN_LOAD 0.5
#define CUCKOO_LOAD 0.8

enum {
    /* Making the shards equal then adds less than 1% to the buckets. */
    OPEN_SHARD_BUCKETS = 128,
    /* A shard's load then strays by 0.5%, and cuckoo hashing holds up to 0.98. */
    CUCKOO_SHARD_BUCKETS = 8192,
    /* Paths of up to five moves, of which a load of 0.95 almost never needs more. */
    MAX_SEARCHED_BUCKETS = 2048
};

KH_INLINED uint32_t match(const kh_bucket *bucket, bool narrow, uint64_t key) {
    return kh_match_slots(bucket, narrow, key);
}

static void apply(const kh_map *map, kh_task *task) {
#if KH_X86
    if (map->instructions >= KH_AVX2) {
        kh_apply_to_buckets_avx2(map, task);
        return;
    }
#endif
    apply_to_buckets(map, task);
}

static void find(const kh_map *map, const kh_lookup *lookup) {
#if KH_X86
    if (map->instructions >= KH_AVX2) {
        kh_find_in_buckets_avx2(map, lookup);
        return;
    }
#endif
    find_in_buckets(map, lookup);
}

static void measure(kh_map *map) {
    map->cells = map->homes + 1;
    map->bytes = map->cells * sizeof(kh_bucket);
}

KH_INLINED uint32_t gather_words(const kh_map *map, bool narrow, uint64_t first, uint64_t end,
                                 void *keys, void *values) {
    const kh_bucket *buckets = map->memory, *apart = buckets + map->homes;
    uint32_t count = 0;
    for (const kh_bucket *bucket = buckets + first; bucket < buckets + end; bucket++)
        for (uint32_t slot = 0; slot < kh_bucket_slots(narrow); slot++) {
            uint64_t key = kh_key_in(bucket, narrow, slot);
            kh_set_word(keys, narrow, count, bucket == apart ? -(uint64_t)slot : key);
            kh_set_word(values, narrow, count, kh_value_in(bucket, narrow, slot));
            count += !kh_lives_apart(narrow, key);
        }
    return count;
}

static uint32_t gather(const kh_map *map, uint64_t first, uint64_t end, void *keys, void *values) {
    return map->narrow ? gather_words(map, true, first, end, keys, values)
                       : gather_words(map, false, first, end, keys, values);
}

/* ---- Open addressing ---- */

static kinhop_status reserve_open(kinhop_context *context, kh_pool *work, kh_store *store,
                                  uint64_t capacity) {
    static const kh_scheme wide = {4, OPEN_SHARD_BUCKETS, true, measure, apply, find, gather};
    static const kh_scheme narrow = {8, OPEN_SHARD_BUCKETS, true, measure, apply, find, gather};
    if (store->slots == 0) {
        if (store->options.probing == KINHOP_PROBING_AUTO)
            store->options.probing = KINHOP_PROBING_QUADRATIC;
        kh_map_start(store, store->options.key_kind == KINHOP_KEYS_32 ? &narrow : &wide, OPEN_LOAD);
    }
    return kh_map_reserve(context, work, store, capacity);
}

const kh_store_methods kh_open_cpu = {.reserve = reserve_open,
                                      .change = kh_map_change,
                                      .find = kh_map_find,
                                      .export_entries = kh_map_export,
                                      .store_bytes = sizeof(kh_map_store)};

/* ---- Cuckoo hashing, whose words are wide ---- */

/* A bucket that the search has reached, by moving the key in a slot of an earlier one. */
typedef struct reached {
    kh_bucket *bucket;
    uint32_t parent, slot;
} reached;

enum {
    ROOTS = 2
};

static kh_bucket *other_bucket(const kh_map *map, const kh_bucket *bucket, uint64_t key) {
    uint64_t hash = kh_hash_integer(map->hasher, key);
    kh_bucket *home = (kh_bucket *)map->memory + kh_home_of(map, hash);
    return bucket == home ? kh_second_bucket(map, hash) : home;
}

/* Moves each key on the path one bucket on, last first, and puts the new one in the slot that this
 * frees. A shortest path has no bucket twice, so marking one moves no key that is yet to go. */
static void shift_path(const reached *tree, uint32_t end, uint64_t key, uint64_t value) {
    const reached *from = NULL;
    for (const reached *to = &tree[end];; from = to, to = &tree[to->parent]) {
        bool is_root = to < tree + ROOTS;
        const kh_bucket *source = tree[to->parent].bucket;
        uint64_t moved_key = is_root ? key : kh_key_in(source, false, to->slot);
        uint64_t moved_value = is_root ? value : kh_value_in(source, false, to->slot);
        if (from) {
            kh_set_slot(to->bucket, false, from->slot, moved_key, moved_value);
            kh_mark_passed(to->bucket, false);
        } else {
            uint32_t empty = __builtin_ctz(match(to->bucket, false, 0));
            kh_fill_slot(to->bucket, false, empty, moved_key, moved_value);
        }
        if (is_root)
            return;
    }
}

bool kh_cuckoo_squeeze(const kh_map *map, kh_bucket *home, kh_bucket *second, uint64_t key,
                       uint64_t value) {
    reached tree[MAX_SEARCHED_BUCKETS];
    tree[0] = (reached){home, 0, 0};
    tree[1] = (reached){second, 0, 0};
    uint32_t count = ROOTS;
    for (uint32_t next = 0; next < count; next++) {
        const kh_bucket *bucket = tree[next].bucket;
        if (!kh_is_full(bucket, false)) {
            shift_path(tree, next, key, value);
            return true;
        }
        for (uint32_t slot = 0; slot < 4 && count < MAX_SEARCHED_BUCKETS; slot++) {
            uint64_t resident = kh_key_in(bucket, false, slot);
            if (kh_lives_apart(false, resident))
                continue;
            tree[count] = (reached){other_bucket(map, bucket, resident), next, slot};
            __builtin_prefetch(tree[count++].bucket);
        }
    }
    return false;
}

static kinhop_status reserve_cuckoo(kinhop_context *context, kh_pool *work, kh_store *store,
                                    uint64_t capacity) {
    static const kh_scheme cuckoo = {4, CUCKOO_SHARD_BUCKETS, false, measure, apply, find, gather};
    if (store->slots == 0) {
        store->options.probing = KINHOP_PROBING_AUTO;
        kh_map_start(store, &cuckoo, CUCKOO_LOAD);
    }
    return kh_map_reserve(context, work, store, capacity);
}

const kh_store_methods kh_cuckoo_cpu = {.reserve = reserve_cuckoo,
                                        .change = kh_map_change,
                                        .find = kh_map_find,
                                        .export_entries = kh_map_export,
                                        .store_bytes = sizeof(kh_map_store)};
