/* The chained store's methods: those of its map or, with many values a key, reading its lists. */
#include "hash/cpu/chains.h"

/* Longer chains cost more time than they save memory. */
#define CHAINED_LOAD 0.75

enum {
    /* Keys are read in blocks, whose lists stay in the L1 cache. */
    BLOCK = 512
};

/* ---- Reading ---- */

/* Whichever of its outputs are not NULL get written. */
typedef struct reading {
    const kh_chained_store *owner;
    const uint64_t *keys;
    kh_lookup firsts;
    uint64_t *counts;
    const uint64_t *offsets; /* in `values` */
    uint64_t *values;
} reading;

/* Copies out the lists that have these ids, which may be of no key. */
static void fetch_lists(const kh_chained_store *owner, const uint64_t *ids, uint32_t count,
                        kh_list *lists) {
    for (uint32_t i = 0; i < count; i++)
        lists[i] = ids[i] < owner->list_room ? owner->lists[ids[i]] : (kh_list){0};
}

static void read_block(const reading *job, uint64_t first, uint32_t count) {
    const kh_chained_store *owner = job->owner;
    uint64_t ids[BLOCK];
    kh_list lists[BLOCK];
    kh_lookup numbers = {{count, job->keys + first, NULL}, UINT64_MAX, ids, NULL};
    kh_chains.find(&owner->base.map, &numbers);
    fetch_lists(owner, ids, count, lists);
    for (uint32_t i = 0; i < count; i++) {
        uint64_t row = first + i;
        const uint64_t *values = lists[i].count > 0 ? owner->arena + lists[i].start : NULL;
        if (job->counts) {
            job->counts[row] = lists[i].count;
            continue;
        }
        if (i + KH_LISTS_AHEAD < count && lists[i + KH_LISTS_AHEAD].count > 0)
            __builtin_prefetch(owner->arena + lists[i + KH_LISTS_AHEAD].start);
        if (job->values)
            kh_write_words(job->values + job->offsets[row], values, 0, lists[i].count);
        else
            kh_answer(&job->firsts, false, (uint32_t)row, values != NULL, values ? *values : 0);
    }
}

static void read_range(void *state, uint64_t first, uint64_t end) {
    for (; first < end; first += BLOCK)
        read_block(state, first, (uint32_t)kh_min(BLOCK, end - first));
}

/* However few the keys or cells, many values are work for every thread. */
static uint64_t grain_for(uint64_t values) {
    return values > KH_PIECE_WORDS ? 0 : KH_MIN_SHARED_KEYS / 2;
}

static kinhop_status find(kinhop_context *context, kh_pool *work, const kh_store *store,
                          const kh_lookup *lookup) {
    if (!store->options.many_values)
        return kh_map_find(context, work, store, lookup);
    reading job = {(const kh_chained_store *)store, lookup->keys.data, .firsts = *lookup};
    kh_share_range(context->threads, lookup->keys.count, grain_for(0), read_range, &job);
    return KINHOP_OK;
}

static kinhop_status count_values(kinhop_context *context, kh_pool *work, const kh_store *store,
                                  const kh_keys *keys, uint64_t *counts) {
    (void)work;
    reading job = {(const kh_chained_store *)store, keys->data, .counts = counts};
    kh_share_range(context->threads, keys->count, grain_for(0), read_range, &job);
    return KINHOP_OK;
}

static kinhop_status retrieve(kinhop_context *context, kh_pool *work, const kh_store *store,
                              const kh_keys *keys, const uint64_t *offsets, uint64_t total,
                              uint64_t *values) {
    (void)work;
    reading job = {(const kh_chained_store *)store, keys->data, .offsets = offsets,
                   .values = values};
    kh_share_range(context->threads, keys->count, grain_for(total), read_range, &job);
    return KINHOP_OK;
}

typedef struct export_job {
    const kh_chained_store *owner;
    uint64_t *keys, *values;
    uint64_t written;
} export_job;

static void export_range(void *state, uint64_t first, uint64_t end) {
    export_job *job = state;
    uint64_t keys[BLOCK], ids[BLOCK];
    kh_list lists[BLOCK];
    for (; first < end; first += BLOCK) {
        uint32_t count =
            kh_chains.gather(&job->owner->base.map, first, kh_min(first + BLOCK, end), keys, ids);
        fetch_lists(job->owner, ids, count, lists);
        uint64_t total = 0;
        for (uint32_t i = 0; i < count; i++)
            total += lists[i].count;
        uint64_t place = __atomic_fetch_add(&job->written, total, __ATOMIC_RELAXED);
        for (uint32_t i = 0; i < count; place += lists[i++].count) {
            if (job->keys)
                kh_write_words(job->keys + place, NULL, keys[i], lists[i].count);
            if (job->values)
                kh_write_words(job->values + place, job->owner->arena + lists[i].start, 0,
                               lists[i].count);
        }
    }
}

static kinhop_status export_entries(kinhop_context *context, kh_pool *work, const kh_store *store,
                                    const kh_entries *entries) {
    if (!store->options.many_values)
        return kh_map_export(context, work, store, entries);
    export_job job = {(const kh_chained_store *)store, entries->keys, entries->values, 0};
    kh_share_range(context->threads, job.owner->base.map.cells, grain_for(store->values),
                   export_range, &job);
    return KINHOP_OK;
}

/* ---- Changes ---- */

static void publish(kh_chained_store *owner) {
    kh_store *store = &owner->base.store;
    store->keys = owner->keys;
    store->values = owner->values;
    store->bytes = owner->base.map.bytes + owner->list_room * sizeof(kh_list) +
                   owner->arena_room * sizeof(uint64_t);
}

static kinhop_status reserve(kinhop_context *context, kh_pool *work, kh_store *store,
                             uint64_t capacity) {
    if (store->slots == 0) {
        store->options.probing = KINHOP_PROBING_AUTO;
        kh_map_start(store, &kh_chains, CHAINED_LOAD);
    }
    kinhop_status status = kh_map_reserve(context, work, store, capacity);
    if (store->options.many_values)
        publish((kh_chained_store *)store);
    return status;
}

static kinhop_status insert(kinhop_context *context, kh_pool *work, kh_store *store,
                            const kh_change *change) {
    if (!store->options.many_values)
        return kh_map_change(context, work, store, change);
    kinhop_status status = kh_append_to_lists(context, work, (kh_chained_store *)store, change);
    publish((kh_chained_store *)store);
    return status;
}

const kh_store_methods kh_chained_cpu = {.reserve = reserve,
                                         .change = insert,
                                         .find = find,
                                         .export_entries = export_entries,
                                         .count = count_values,
                                         .retrieve = retrieve,
                                         .store_bytes = sizeof(kh_chained_store)};
