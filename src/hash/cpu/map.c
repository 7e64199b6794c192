/* Making a map, and reading one with many threads. */
#include "hash/cpu/map.h"

#include <math.h>
#include <string.h>

enum {
    /* Fewer would save little memory, and cost a small table more rebuilds. */
    MIN_HOMES = 8,
    PAGE_BYTES = 4096,
    /* Threads then take at least a huge page each. */
    MIN_SHARED_PAGES = 2048,
    /* Entries are gathered through a buffer that stays in the L1 cache. */
    GATHERED_SLOTS = 1024
};

void kh_map_start(kh_store *store, const kh_scheme *scheme, double default_load) {
    if (store->options.max_load == 0)
        store->options.max_load = default_load;
    ((kh_map_store *)store)->map = (kh_map){.scheme = scheme,
                                            .hasher = store->hasher,
                                            .instructions = kh_cpu_instructions(),
                                            .probing = store->options.probing,
                                            .narrow = store->options.key_kind == KINHOP_KEYS_32};
}

static void touch_pages(void *memory, uint64_t first, uint64_t end) {
    for (uint64_t page = first; page < end; page++)
        ((volatile char *)memory)[page * PAGE_BYTES] = 0;
}

static void set_homes(kh_map *map, uint64_t homes) {
    uint64_t most_shards = kh_max(homes / map->scheme->min_shard_homes, 1);
    map->shard_bits = (int)kh_min(kh_bits_below(most_shards + 1) - 1, KH_MAX_PART_BITS);
    map->shard_homes = kh_divide_up(homes, (uint64_t)1 << map->shard_bits);
    map->homes = map->shard_homes << map->shard_bits;
}

kinhop_status kh_map_allocate(kinhop_context *context, kh_store *store, uint64_t capacity,
                              uint64_t spare_homes, kh_map *map) {
    *map = ((kh_map_store *)store)->map;
    map->keys = map->dead_slots = map->erased = 0;
    double home_keys = store->options.max_load * map->scheme->cell_slots;
    if (capacity > map->capacity || !map->memory) {
        set_homes(map, kh_max((uint64_t)ceil((double)capacity / home_keys), MIN_HOMES));
        uint64_t fitting = (uint64_t)((double)map->homes * home_keys);
        map->capacity = kh_min(kh_max(capacity, fitting), KINHOP_MAX_TABLE_KEYS);
    }
    set_homes(map, map->homes + spare_homes);
    map->scheme->measure(map);
    map->memory = kh_allocate_zeroed(context, &store->pool, map->bytes, 1);
    if (!map->memory)
        return KINHOP_NO_MEMORY;
    /* A prefetch of a page that was never touched does nothing. */
    kh_share_range(context->threads, map->bytes / PAGE_BYTES, MIN_SHARED_PAGES, touch_pages,
                   map->memory);
    return KINHOP_OK;
}

/* ---- Look-ups ---- */

typedef struct search {
    const kh_map *map;
    const kh_lookup *lookup;
} search;

static void find_range(void *state, uint64_t first, uint64_t end) {
    const search *job = state;
    kh_lookup part = *job->lookup;
    part.keys.count = end - first;
    part.keys.data = kh_words_from(part.keys.data, job->map->narrow, first);
    part.values = kh_words_from(part.values, job->map->narrow, first);
    part.found = part.found ? part.found + first : NULL;
    job->map->scheme->find(job->map, &part);
}

kinhop_status kh_map_find(kinhop_context *context, kh_pool *work, const kh_store *store,
                          const kh_lookup *lookup) {
    (void)work;
    search job = {&((const kh_map_store *)store)->map, lookup};
    kh_share_range(context->threads, lookup->keys.count, KH_MIN_SHARED_KEYS / 2, find_range, &job);
    return KINHOP_OK;
}

/* ---- Export ---- */

void kh_map_gather(const kh_map *map, uint64_t first, uint64_t end, kh_items *to) {
    uint64_t keys[GATHERED_SLOTS], values[GATHERED_SLOTS];
    uint64_t step = GATHERED_SLOTS / map->scheme->cell_slots;
    size_t word_bytes = map->narrow ? 4 : 8;
    for (; first < end; first += step) {
        uint32_t count = map->scheme->gather(map, first, kh_min(first + step, end), keys, values);
        uint32_t place = __atomic_fetch_add(&to->count, count, __ATOMIC_RELAXED);
        if (to->keys)
            memcpy((char *)to->keys + place * word_bytes, keys, count * word_bytes);
        if (to->values)
            memcpy((char *)to->values + place * word_bytes, values, count * word_bytes);
    }
}

typedef struct export_job {
    const kh_map *map;
    kh_items entries;
} export_job;

static void export_range(void *state, uint64_t first, uint64_t end) {
    export_job *job = state;
    kh_map_gather(job->map, first, end, &job->entries);
}

kinhop_status kh_map_export(kinhop_context *context, kh_pool *work, const kh_store *store,
                            const kh_entries *entries) {
    (void)work;
    export_job job = {&((const kh_map_store *)store)->map,
                      {.keys = entries->keys, .values = entries->values}};
    kh_share_range(context->threads, job.map->cells, KH_MIN_SHARED_KEYS, export_range, &job);
    return KINHOP_OK;
}
