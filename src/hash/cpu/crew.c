/* Threads take the parts of a split, each with its own shards and an equal share of the map's room.
 * What they leave over, the calling thread then tries with the whole map and all of the room. */
#include "hash/cpu/crew.h"

enum {
    /* The lines that one thread's chunk visits are still in its cache for a second pass. */
    SERIAL_CHUNK = 4096
};

kinhop_status kh_crew_init(kinhop_context *context, kh_pool *pool, uint64_t count, kh_crew *crew) {
    crew->threads = count >= KH_MIN_SHARED_KEYS ? context->threads : 1;
    crew->chunk = (uint32_t)kh_min(count, SERIAL_CHUNK);
    crew->journal = NULL;
    crew->journal_count = 0;
    if (crew->threads > 1) {
        KH_TRY(kh_splitter_init(context, pool, count, &crew->splitter));
        crew->chunk = crew->splitter.most_items;
    }
    size_t chunk = crew->chunk;
    uint64_t *words = crew->few;
    if (chunk > KH_FEW_KEYS && !(words = KH_NEW(context, pool, uint64_t, KH_CREW_WORDS * chunk)))
        return KINHOP_NO_MEMORY;
    uint32_t *indices = (uint32_t *)(words + 4 * chunk);
    crew->buffers[0] = (kh_items){words, words + chunk, indices, 0, 0};
    crew->buffers[1] = (kh_items){words + 2 * chunk, words + 3 * chunk, indices + chunk, 0, 0};
    crew->added = indices + 2 * chunk;
    crew->left = indices + 3 * chunk;
    return KINHOP_OK;
}

/* One attempt at some items. Threads add to its counts atomically. */
typedef struct pass {
    kh_crew *crew;
    const kh_map *map;
    kh_change_kind kind;
    int part_bits;
    kh_items left;
    uint32_t added, erased, dead_slots;
} pass;

/* The buffer that the items are not in, with just the columns that they need. */
static kh_items other_buffer(const kh_crew *crew, kh_change_kind kind, kh_items items) {
    kh_items buffer = crew->buffers[items.keys == crew->buffers[0].keys];
    if (!items.values && kind != KH_ADD)
        buffer.values = NULL;
    if (!crew->journal)
        buffer.rows = NULL;
    return buffer;
}

/* Adds to one of a pass's counts, and returns what it was. */
static uint32_t claim(const pass *attempt, uint32_t *count, uint32_t more) {
    if (attempt->part_bits > 0)
        return __atomic_fetch_add(count, more, __ATOMIC_RELAXED);
    *count += more;
    return *count - more;
}

static void keep_left(pass *attempt, const kh_task *task) {
    bool narrow = attempt->map->narrow;
    kh_items *left = &attempt->left;
    uint32_t place = claim(attempt, &left->count, task->left_count);
    for (uint32_t i = 0; i < task->left_count; i++, place++) {
        uint32_t index = task->left[i];
        kh_set_word(left->keys, narrow, place, kh_word_at(task->items.keys, narrow, index));
        if (left->values)
            kh_set_word(left->values, narrow, place, kh_value_of(task, narrow, index));
        if (left->rows)
            left->rows[place] = kh_row_of(&task->items, index);
    }
}

static void apply_part(void *state, uint32_t part, kh_items items, uint32_t offset) {
    pass *attempt = state;
    const kh_crew *crew = attempt->crew;
    const kh_map *map = attempt->map;
    uint64_t homes = map->homes >> attempt->part_bits;
    kh_task task = {.kind = attempt->kind,
                    .items = items,
                    .first_home = part * homes,
                    .end_home = (part + 1) * homes,
                    .room = (map->capacity - map->keys) >> attempt->part_bits,
                    .added = crew->added + offset,
                    .left = crew->left + offset};
    map->scheme->apply(map, &task);

    uint32_t place = crew->journal_count + claim(attempt, &attempt->added, task.added_count);
    if (crew->journal)
        for (uint32_t i = 0; i < task.added_count; i++)
            crew->journal[place + i] = kh_row_of(&items, task.added[i]);
    claim(attempt, &attempt->erased, task.erased_count);
    claim(attempt, &attempt->dead_slots, task.dead_slots);
    keep_left(attempt, &task);
}

static kh_items finish_pass(const pass *attempt, kh_map *map) {
    map->keys = map->keys + attempt->added - attempt->erased;
    map->dead_slots += attempt->dead_slots;
    map->erased += attempt->erased;
    if (attempt->crew->journal)
        attempt->crew->journal_count += attempt->added;
    return attempt->left;
}

static kh_items apply_together(kh_crew *crew, kh_map *map, kh_change_kind kind, kh_items items) {
    pass attempt = {.crew = crew,
                    .map = map,
                    .kind = kind,
                    .part_bits = (int)kh_min(kh_part_bits(crew->threads), map->shard_bits)};
    kh_split split = {.from = items,
                      .to = other_buffer(crew, kind, items),
                      .narrow = map->narrow,
                      .folding = kind == KH_ADD      ? KH_KEEP_SUM
                                 : kind == KH_ASSIGN ? KH_KEEP_LAST
                                                     : KH_KEEP_FIRST,
                      .hasher = map->hasher,
                      .part_bits = attempt.part_bits,
                      .visit = apply_part,
                      .state = &attempt};
    attempt.left = other_buffer(crew, kind, split.to);
    kh_split_items(&crew->splitter, &split);
    return finish_pass(&attempt, map);
}

kh_items kh_crew_apply(kh_crew *crew, kh_map *map, kh_change_kind kind, kh_items items) {
    if (crew->threads > 1 && items.count >= KH_MIN_SHARED_KEYS)
        items = apply_together(crew, map, kind, items);
    pass attempt = {
        .crew = crew, .map = map, .kind = kind, .left = other_buffer(crew, kind, items)};
    apply_part(&attempt, 0, items, 0);
    return finish_pass(&attempt, map);
}
