/* Changing a map, all or nothing.
 *
 * A map grows only once it is full and a new key remains, and then at one go to what the batch's
 * distinct keys need. So a change can fail halfway. Where it might, a journal lists the keys that
 * were added, to be erased again. Sums are undone by subtracting, and an assignment first inserts
 * its keys, after which it cannot fail. */
#include "hash/cpu/crew.h"

#include <string.h>

enum {
    /* A small cuckoo table at its highest load may well fail a few times by chance. */
    TRIES_BEFORE_SPREADING = 16,
    /* Each further try then has one more home for so many. */
    SPREADING_DIVISOR = 32,
    /* A rebuild is due when one slot in so many is dead; look-ups are a tenth slower by then. */
    DEAD_SLOT_DIVISOR = 16,
    /* A rebuild reads so many distant ranges at a time, so that every part gets some keys. */
    STRIPES = 1 << KH_MAX_PART_BITS
};

static void publish(kh_map_store *owner) {
    kh_store *store = &owner->store;
    store->hasher = owner->map.hasher;
    store->keys = store->values = owner->map.keys;
    store->capacity = owner->map.capacity;
    store->slots = kh_map_slots(&owner->map);
    store->bytes = owner->map.bytes;
}

/* ---- Rebuilding ---- */

typedef struct harvest {
    const kh_map *map;
    uint64_t stripe_cells;
    uint64_t first, end; /* within each stripe */
    kh_items items;
} harvest;

static void gather_stripes(void *state, uint64_t first, uint64_t end) {
    harvest *job = state;
    for (uint64_t stripe = first; stripe < end; stripe++) {
        uint64_t start = stripe * job->stripe_cells;
        kh_map_gather(job->map, start + job->first, kh_min(start + job->end, job->map->cells),
                      &job->items);
    }
}

/* Returns whether every key found a place. */
static bool copy_entries(kh_crew *crew, const kh_map *from, kh_map *to) {
    uint64_t chunk_cells = crew->chunk / from->scheme->cell_slots;
    uint64_t stripes = crew->threads > 1 ? STRIPES : 1;
    harvest job = {.map = from, .stripe_cells = kh_divide_up(from->cells, stripes)};
    for (; to->keys < from->keys; job.first = job.end) {
        job.end = kh_min(job.first + chunk_cells / stripes, job.stripe_cells);
        job.items = crew->buffers[0];
        job.items.rows = NULL;
        kh_share_range(crew->threads, stripes, 4, gather_stripes, &job);
        if (kh_crew_apply(crew, to, KH_INSERT, job.items).count > 0)
            return false;
    }
    return true;
}

/* Moves the entries to a new map. `failures` counts the hashers that have failed to place a key,
 * and after any the map gets a new one. */
static kinhop_status rebuild_with(kinhop_context *context, kh_crew *crew, kh_map_store *owner,
                                  uint64_t capacity, uint32_t failures) {
    for (;; failures++) {
        uint64_t spreads = kh_max(failures, TRIES_BEFORE_SPREADING) - TRIES_BEFORE_SPREADING;
        uint64_t spare_homes = spreads * kh_divide_up(owner->map.homes, SPREADING_DIVISOR);
        kh_map map;
        KH_TRY(kh_map_allocate(context, &owner->store, capacity, spare_homes, &map));
        if (failures > 0)
            map.hasher = kh_new_hasher();
        else if (owner->map.erased > 0)
            map.hasher = kh_reseed(map.hasher);
        if (copy_entries(crew, &owner->map, &map)) {
            kh_free(&owner->store.pool, owner->map.memory);
            owner->map = map;
            return KINHOP_OK;
        }
        kh_free(&owner->store.pool, map.memory);
    }
}

static kinhop_status rebuild(kinhop_context *context, kh_map_store *owner, uint64_t capacity,
                             uint32_t failures) {
    const kh_map *map = &owner->map;
    kh_pool work = {0};
    kh_crew crew;
    uint64_t slots = map->keys > 0 ? map->cells * map->scheme->cell_slots : 0;
    kinhop_status status = kh_crew_init(context, &work, slots, &crew);
    if (status == KINHOP_OK)
        status = rebuild_with(context, &crew, owner, capacity, failures);
    kh_pool_release(&work);
    publish(owner);
    return status;
}

kinhop_status kh_map_reserve(kinhop_context *context, kh_pool *work, kh_store *store,
                             uint64_t capacity) {
    (void)work;
    kh_map_store *owner = (kh_map_store *)store;
    if (owner->map.memory && capacity <= owner->map.capacity)
        return KINHOP_OK;
    KH_TRY(kh_check_table_size(context, capacity));
    return rebuild(context, owner, capacity, 0);
}

/* Undoing leaves dead slots too, which must not use up those that a full map has free. */
static bool is_worn(const kh_map *map) {
    uint64_t slots = kh_map_slots(map);
    return map->dead_slots > slots / DEAD_SLOT_DIVISOR ||
           kh_may_be_lopsided(kh_max(map->erased, map->dead_slots), slots, map->capacity);
}

/* ---- Changes ---- */

typedef struct job {
    kinhop_context *context;
    kh_map_store *owner;
    const kh_change *change;
    kh_items batch;
    uint64_t old_keys;
    uint64_t begun_rows;
    bool may_estimate; /* once, and not for so few keys that doubling is quicker */
    kh_crew crew;

    /* For numbering a chunk: a bit for each row whose key is new, and their count before a word. */
    uint64_t *marks;
    uint32_t *ranks;
    uint32_t first_row;
    uint64_t next_id;

    uint32_t few_rows[KH_FEW_KEYS];
    uint64_t few_marks[KH_FEW_KEYS / 64];
    uint32_t few_ranks[KH_FEW_KEYS / 64];
} job;

static kinhop_status grow(job *run) {
    const kh_map *map = &run->owner->map;
    uint64_t needed = map->keys + 1;
    KH_TRY(kh_check_table_size(run->context, needed));
    if (run->may_estimate && run->old_keys + run->batch.count > 2 * map->capacity) {
        uint64_t distinct =
            kh_estimate_distinct(run->crew.threads, run->batch.keys, map->narrow, run->batch.count);
        needed = kh_max(needed, run->old_keys + distinct);
        run->may_estimate = false;
    }
    publish(run->owner);
    return rebuild(run->context, run->owner, kh_grown_capacity(&run->owner->store, needed), 0);
}

static kinhop_status apply_chunk(job *run, kh_change_kind kind, kh_items items) {
    kh_map *map = &run->owner->map;
    uint32_t failures = 0;
    while ((items = kh_crew_apply(&run->crew, map, kind, items)).count > 0)
        KH_TRY(map->keys == map->capacity
                   ? grow(run)
                   : rebuild(run->context, run->owner, map->capacity, ++failures));
    return KINHOP_OK;
}

static void mark_rows(job *run, const uint32_t *rows, uint32_t count, uint32_t words) {
    uint64_t *marks = run->marks;
    uint32_t first = run->first_row;
    memset(marks, 0, words * sizeof *marks);
    if (count < KH_MIN_SHARED_KEYS) {
        for (uint32_t i = 0; i < count; i++)
            marks[(rows[i] - first) / 64] |= (uint64_t)1 << (rows[i] - first) % 64;
        return;
    }
#pragma omp parallel for num_threads(run->crew.threads) reduction(| : marks[:words])
    for (uint32_t i = 0; i < count; i++)
        marks[(rows[i] - first) / 64] |= (uint64_t)1 << (rows[i] - first) % 64;
}

/* The keys are distinct and there, so threads need not own the places where they write. */
static void number_marked_rows(void *state, uint64_t first, uint64_t end) {
    const job *run = state;
    const kh_map *map = &run->owner->map;
    kh_items list = run->crew.buffers[0];
    uint32_t rank = run->ranks[first];
    for (uint64_t word = first; word < end; word++)
        for (uint64_t bits = run->marks[word]; bits != 0; bits &= bits - 1, rank++) {
            uint64_t row = run->first_row + 64 * word + __builtin_ctzll(bits);
            kh_set_word(list.keys, map->narrow, rank,
                        kh_word_at(run->batch.keys, map->narrow, row));
            kh_set_word(list.values, map->narrow, rank, run->next_id + rank);
        }
    kh_task task = {.kind = KH_ASSIGN,
                    .items = kh_slice_items(list, map->narrow, run->ranks[first], rank),
                    .end_home = map->homes};
    map->scheme->apply(map, &task);
}

/* Gives ids, in order of their rows, to the last `added` keys of the journal. */
static void number_new_keys(job *run, kh_items chunk, uint32_t added) {
    kh_crew *crew = &run->crew;
    uint32_t words = (uint32_t)kh_divide_up(chunk.count, 64);
    run->first_row = chunk.first_row;
    mark_rows(run, crew->journal + crew->journal_count - added, added, words);
    for (uint32_t word = 0, rank = 0; word < words; word++) {
        run->ranks[word] = rank;
        rank += __builtin_popcountll(run->marks[word]);
    }
    kh_share_range(crew->threads, words, KH_MIN_SHARED_KEYS / 64, number_marked_rows, run);
    run->next_id += added;
}

static kinhop_status number_chunk(job *run, kh_items chunk) {
    const kh_map *map = &run->owner->map;
    uint64_t keys_before = map->keys;
    KH_TRY(apply_chunk(run, KH_INSERT, chunk));
    if (map->keys > keys_before)
        number_new_keys(run, chunk, (uint32_t)(map->keys - keys_before));
    kh_lookup ids = {.keys = {chunk.count, chunk.keys, NULL},
                     .values = kh_words_from(run->change->ids, map->narrow, chunk.first_row)};
    return ids.values ? kh_map_find(run->context, NULL, &run->owner->store, &ids) : KINHOP_OK;
}

static kinhop_status apply_batch(job *run, kh_change_kind kind) {
    for (uint64_t first = 0; first < run->batch.count; first = run->begun_rows) {
        run->begun_rows = kh_min(first + run->crew.chunk, run->batch.count);
        kh_items chunk = kh_slice_items(run->batch, run->owner->map.narrow, first, run->begun_rows);
        KH_TRY(kind == KH_NUMBER ? number_chunk(run, chunk) : apply_chunk(run, kind, chunk));
    }
    return KINHOP_OK;
}

/* Subtracts a row's amount from its key if that is there, or erases the key. */
static void undo_row(job *run, kh_change_kind kind, uint32_t row) {
    kh_map *map = &run->owner->map;
    kh_items item = kh_slice_items(run->batch, map->narrow, row, row + 1);
    uint64_t amount = item.values ? kh_word_at(item.values, map->narrow, 0) : 1;
    item.values = run->crew.buffers[0].values;
    kh_set_word(item.values, map->narrow, 0, -amount);
    kh_task task = {.kind = kind, .items = item, .end_home = map->homes, .left = run->crew.left};
    map->scheme->apply(map, &task);
    map->keys -= task.erased_count;
    map->dead_slots += task.dead_slots;
}

static void undo(job *run) {
    for (uint32_t i = 0; i < run->crew.journal_count; i++)
        undo_row(run, KH_ERASE, run->crew.journal[i]);
    if (run->change->kind == KH_ADD && run->old_keys > 0)
        for (uint32_t row = 0; row < run->begun_rows; row++)
            undo_row(run, KH_ADD, row);
}

static kinhop_status start_journal(job *run, kh_pool *work) {
    run->crew.journal = run->few_rows;
    run->marks = run->few_marks;
    run->ranks = run->few_ranks;
    if (run->batch.count <= KH_FEW_KEYS)
        return KINHOP_OK;
    uint64_t words = kh_divide_up(run->crew.chunk, 64);
    run->crew.journal = KH_NEW(run->context, work, uint32_t, run->batch.count);
    run->marks = KH_NEW(run->context, work, uint64_t, words);
    run->ranks = KH_NEW(run->context, work, uint32_t, words);
    return run->crew.journal && run->marks && run->ranks ? KINHOP_OK : KINHOP_NO_MEMORY;
}

static kinhop_status run_change(job *run, kh_pool *work) {
    const kh_map *map = &run->owner->map;
    kh_change_kind kind = run->change->kind;
    KH_TRY(kh_crew_init(run->context, work, run->batch.count, &run->crew));
    if (kind == KH_ERASE)
        return apply_batch(run, kind);
    if (is_worn(map))
        KH_TRY(rebuild(run->context, run->owner, map->capacity, 0));
    bool is_sure = map->scheme->fills_up && map->keys + run->batch.count <= map->capacity;
    if (is_sure && kind != KH_NUMBER)
        return apply_batch(run, kind);

    KH_TRY(start_journal(run, work));
    kinhop_status status = apply_batch(run, kind == KH_ASSIGN ? KH_INSERT : kind);
    if (status != KINHOP_OK)
        undo(run);
    else if (kind == KH_ASSIGN && map->keys - run->old_keys < run->batch.count)
        status = apply_batch(run, KH_ASSIGN);
    return status;
}

kinhop_status kh_map_change(kinhop_context *context, kh_pool *work, kh_store *store,
                            const kh_change *change) {
    job run; /* its buffers are too large to clear for a few keys */
    run.context = context;
    run.owner = (kh_map_store *)store;
    run.change = change;
    run.batch = (kh_items){(void *)change->keys.data, (void *)change->values, NULL, 0,
                           (uint32_t)change->keys.count};
    run.old_keys = run.owner->map.keys;
    run.may_estimate = run.batch.count > KH_FEW_KEYS;
    run.next_id = change->next_id;
    kinhop_status status = run_change(&run, work);
    publish(run.owner);
    return status;
}
