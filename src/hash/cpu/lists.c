/* Inserting with many values a key. A batch's keys are numbered, what each list will get is
 * tallied, the arena is enlarged, and only then are values appended. A list that outgrows its range
 * moves to one at least twice as long, at the arena's end.
 *
 * After a failure the keys that were numbered have no values, and so count as absent. */
#include "hash/cpu/chains.h"

#include <string.h>

enum {
    /* Runs of equal keys are taken whole if they average this length. */
    MIN_MEAN_RUN = 8,
    RUN_SLICES = 64,
    /* Neighbouring lists share cache lines, so one thread gets eight, unless there are few. */
    NEIGHBOUR_BITS = 3,
    FEW_LISTS = 256
};

static void write_piece(uint64_t *to, const uint64_t *from, uint64_t filler, uint64_t count) {
    if (from && count > 1)
        memcpy(to, from, count * sizeof *to);
    else
        for (uint64_t i = 0; i < count; i++)
            to[i] = from ? from[i] : filler;
}

void kh_write_words(uint64_t *to, const uint64_t *from, uint64_t filler, uint64_t count) {
    if (count <= KH_PIECE_WORDS) {
        write_piece(to, from, filler, count);
        return;
    }
#pragma omp taskloop
    for (uint64_t first = 0; first < count; first += KH_PIECE_WORDS)
        write_piece(to + first, from ? from + first : NULL, filler,
                    kh_min(KH_PIECE_WORDS, count - first));
}

typedef struct insertion {
    kh_chained_store *owner;
    const uint64_t *values;
    /* An item is a row or, if there are `run_starts`, a run of rows. Its key is an id. */
    kh_items items;
    uint32_t *run_starts;
    kh_splitter splitter; /* zeros for a small batch */
    kh_items sorted;
    int part_bits;
    /* For each part: the words that it needs of the arena, and then where those begin. */
    uint64_t shares[1 << KH_MAX_PART_BITS];
    uint64_t new_keys;
    uint64_t few_ids[KH_FEW_KEYS];
} insertion;

static bool begins_run(const uint64_t *keys, uint64_t row) {
    return row == 0 || keys[row] != keys[row - 1];
}

/* Replaces the keys with one for each run, if that leaves few. */
static kinhop_status find_runs(kinhop_context *context, kh_pool *work, kh_keys *batch,
                               uint32_t **run_starts) {
    const uint64_t *keys = batch->data;
    uint64_t count = batch->count, before[RUN_SLICES + 1] = {0};
#pragma omp parallel for num_threads(context->threads)
    for (uint64_t slice = 0; slice < RUN_SLICES; slice++) {
        uint64_t runs = 0, end = count * (slice + 1) / RUN_SLICES;
        for (uint64_t row = count * slice / RUN_SLICES; row < end; row++)
            runs += begins_run(keys, row);
        before[slice + 1] = runs;
    }
    for (int slice = 0; slice < RUN_SLICES; slice++)
        before[slice + 1] += before[slice];
    uint64_t runs = before[RUN_SLICES];
    if (runs > count / MIN_MEAN_RUN)
        return KINHOP_OK;

    uint64_t *run_keys = KH_NEW(context, work, uint64_t, runs);
    uint32_t *starts = KH_NEW(context, work, uint32_t, runs + 1);
    if (!run_keys || !starts)
        return KINHOP_NO_MEMORY;
#pragma omp parallel for num_threads(context->threads)
    for (uint64_t slice = 0; slice < RUN_SLICES; slice++)
        for (uint64_t row = count * slice / RUN_SLICES, run = before[slice];
             run < before[slice + 1]; row++)
            if (begins_run(keys, row)) {
                run_keys[run] = keys[row];
                starts[run++] = (uint32_t)row;
            }
    starts[runs] = (uint32_t)count;
    *batch = (kh_keys){runs, run_keys, NULL};
    *run_starts = starts;
    return KINHOP_OK;
}

static uint32_t item_length(const insertion *job, const kh_items *items, uint32_t index) {
    if (!job->run_starts)
        return 1;
    uint32_t run = kh_row_of(items, index);
    return job->run_starts[run + 1] - job->run_starts[run];
}

/* The length of the range that the list must move to, or 0 if what is coming fits. */
static uint64_t room_needed(const kh_list *target) {
    uint64_t count = target->count + target->coming;
    return count <= target->room ? 0 : kh_max(count, 2 * (uint64_t)target->room);
}

static void tally_part(void *state, uint32_t part, kh_items items, uint32_t offset) {
    (void)offset;
    insertion *job = state;
    kh_list *lists = job->owner->lists;
    const uint64_t *ids = items.keys;
    uint64_t needed = 0;
    for (uint32_t i = 0; i < items.count; i++) {
        __builtin_prefetch(&lists[ids[kh_min(i + KH_LISTS_AHEAD, items.count - 1)]]);
        kh_list *target = &lists[ids[i]];
        needed -= room_needed(target);
        target->coming += item_length(job, &items, i);
        needed += room_needed(target);
    }
    job->shares[part] += needed;
}

/* Gives a list room for what is coming, from `*place` on if it must move. */
static void make_room(uint64_t *arena, kh_list *target, uint64_t *place) {
    uint64_t room = room_needed(target);
    target->coming = 0;
    if (room == 0)
        return;
    kh_write_words(arena + *place, arena + target->start, 0, target->count);
    target->start = *place;
    target->room = (uint32_t)room;
    *place += room;
}

static void append_part(void *state, uint32_t part, kh_items items, uint32_t offset) {
    (void)offset;
    insertion *job = state;
    kh_list *lists = job->owner->lists;
    uint64_t *arena = job->owner->arena;
    const uint64_t *ids = items.keys;
    uint64_t place = job->shares[part], new_keys = 0;
    for (uint32_t i = 0; i < items.count; i++) {
        __builtin_prefetch(&lists[ids[kh_min(i + 2 * KH_LISTS_AHEAD, items.count - 1)]]);
        const kh_list *soon = &lists[ids[kh_min(i + KH_LISTS_AHEAD, items.count - 1)]];
        __builtin_prefetch(arena + soon->start + soon->count);
        kh_list *target = &lists[ids[i]];
        if (target->coming > 0)
            make_room(arena, target, &place);
        new_keys += target->count == 0;
        uint64_t *end = arena + target->start + target->count;
        uint32_t length = item_length(job, &items, i);
        target->count += length;
        if (job->run_starts)
            kh_write_words(end,
                           kh_words_from(job->values, false, job->run_starts[kh_row_of(&items, i)]),
                           0, length);
        else
            *end = items.values ? kh_word_at(items.values, false, i) : 0;
    }
    job->shares[part] = place;
    __atomic_fetch_add(&job->new_keys, new_keys, __ATOMIC_RELAXED);
}

/* Shows each part its items, in order. A list is in the same part every time. */
static void visit_parts(insertion *job, kh_part_visitor *visit, bool with_values) {
    if (job->part_bits == 0) {
        visit(job, 0, job->items, 0);
        return;
    }
    kh_split split = {.to = job->sorted,
                      .folding = KH_KEEP_ALL,
                      .hasher = {job->owner->base.map.hasher.seed, UINT64_MAX},
                      .ignored_bits = job->owner->base.map.keys > FEW_LISTS ? NEIGHBOUR_BITS : 0,
                      .part_bits = job->part_bits,
                      .visit = visit,
                      .state = job};
    if (!with_values)
        split.to.values = NULL;
    for (uint64_t first = 0; first < job->items.count; first += split.from.count) {
        uint64_t end = kh_min(first + job->splitter.most_items, job->items.count);
        split.from = kh_slice_items(job->items, false, first, end);
        kh_split_items(&job->splitter, &split);
    }
}

static kinhop_status prepare_parts(kinhop_context *context, kh_pool *work, insertion *job) {
    KH_TRY(kh_splitter_init(context, work, job->items.count, &job->splitter));
    uint64_t most = job->splitter.most_items;
    uint64_t *words = KH_NEW(context, work, uint64_t, 2 * most);
    if (!words)
        return KINHOP_NO_MEMORY;
    job->sorted = (kh_items){.keys = words,
                             .values = job->items.values ? words + most : NULL,
                             .rows = job->run_starts ? (uint32_t *)(words + most) : NULL};
    job->part_bits = kh_part_bits(context->threads);
    return KINHOP_OK;
}

typedef struct copy {
    char *to;
    const char *from;
} copy;

static void copy_range(void *state, uint64_t first, uint64_t end) {
    const copy *job = state;
    memcpy(job->to + first, job->from + first, end - first);
}

/* Returns an array with room for `needed` elements that begins with the `used` of `array`, and goes
 * on with zeros. If that fails it returns NULL, and `array` stays. */
static void *enlarge(kinhop_context *context, kh_pool *pool, void *array, size_t size,
                     uint64_t used, uint64_t needed, uint64_t *room) {
    if (needed <= *room)
        return array;
    needed = kh_max(needed, 2 * *room);
    copy job = {kh_allocate_zeroed(context, pool, needed, size), array};
    if (!job.to)
        return NULL;
    if (array)
        kh_share_range(context->threads, used * size, KH_PIECE_WORDS * size, copy_range, &job);
    kh_free(pool, array);
    *room = needed;
    return job.to;
}

static kinhop_status number_keys(kinhop_context *context, kh_pool *work, insertion *job,
                                 kh_keys keys) {
    kh_chained_store *owner = job->owner;
    uint64_t *ids = job->few_ids;
    if (keys.count > KH_FEW_KEYS && !(ids = KH_NEW(context, work, uint64_t, keys.count)))
        return KINHOP_NO_MEMORY;
    job->items = (kh_items){.keys = ids,
                            .values = job->run_starts ? NULL : (void *)job->values,
                            .count = (uint32_t)keys.count};
    kh_change numbering = {KH_NUMBER, keys, NULL, owner->base.map.keys, ids};
    KH_TRY(kh_map_change(context, work, &owner->base.store, &numbering));
    kh_list *lists = enlarge(context, &owner->base.store.pool, owner->lists, sizeof(kh_list),
                             owner->list_room, owner->base.map.keys, &owner->list_room);
    if (!lists)
        return KINHOP_NO_MEMORY;
    owner->lists = lists;
    return KINHOP_OK;
}

/* Turns the parts' needs into their places in the arena. */
static kinhop_status share_arena(kinhop_context *context, insertion *job) {
    kh_chained_store *owner = job->owner;
    uint64_t end = owner->arena_used;
    for (int part = 0; part < 1 << job->part_bits; part++) {
        end += job->shares[part];
        job->shares[part] = end - job->shares[part];
    }
    uint64_t *arena = enlarge(context, &owner->base.store.pool, owner->arena, sizeof *arena,
                              owner->arena_used, end, &owner->arena_room);
    if (!arena) {
        for (uint32_t i = 0; i < job->items.count; i++)
            owner->lists[kh_word_at(job->items.keys, false, i)].coming = 0;
        return KINHOP_NO_MEMORY;
    }
    owner->arena = arena;
    owner->arena_used = end;
    return KINHOP_OK;
}

kinhop_status kh_append_to_lists(kinhop_context *context, kh_pool *work, kh_chained_store *owner,
                                 const kh_change *change) {
    kh_keys keys = change->keys;
    KH_TRY(kh_check_table_size(context, owner->values + keys.count));
    insertion job = {.owner = owner, .values = change->values};
    bool is_large = keys.count >= KH_MIN_SHARED_KEYS;
    if (is_large)
        KH_TRY(find_runs(context, work, &keys, &job.run_starts));
    KH_TRY(number_keys(context, work, &job, keys));
    if (is_large && context->threads > 1)
        KH_TRY(prepare_parts(context, work, &job));
    visit_parts(&job, tally_part, false);
    KH_TRY(share_arena(context, &job));
    visit_parts(&job, append_part, true);
    owner->keys += job.new_keys;
    owner->values += change->keys.count;
    return KINHOP_OK;
}
