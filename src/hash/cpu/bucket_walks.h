/* Keys' walks through buckets, compiled once for each instruction set. The file that includes this
 * defines `match`, which is kh_match_slots in its own instructions. */
#ifndef KH_HASH_CPU_BUCKET_WALKS_H
#define KH_HASH_CPU_BUCKET_WALKS_H

#include "hash/cpu/bucket.h"
#include "hash/cpu/pipeline.h"

enum {
    /* Double hashing has so many strides: enough to part the keys of a bucket, and so short that a
     * walk seldom leaves its thread's shards. */
    STRIDES = 64,
    /* After so many steps any walk goes on linearly, and so reaches every bucket however many there
     * are. */
    MAX_LEAPS = 64
};

KH_INLINED uint32_t match(const kh_bucket *bucket, bool narrow, uint64_t key);

/* Copies, so that the compiler can see that no store changes them. */
typedef struct bucket_walk {
    kh_map map;
    const kh_map *shared_map;
    bool narrow;
    const void *keys;
    kh_lookup lookup;
    kh_task task;
    const kh_bucket *first_owned, *end_owned;
} bucket_walk;

KH_INLINED bool is_cuckoo(const bucket_walk *walk) {
    return walk->map.probing == KINHOP_PROBING_AUTO;
}

KH_INLINED kh_bucket *bucket_at(const bucket_walk *walk, uint64_t index) {
    return (kh_bucket *)walk->map.memory + index;
}

KH_INLINED void *home_bucket(void *state, uint32_t index) {
    const bucket_walk *walk = state;
    uint64_t key = kh_word_at(walk->keys, walk->narrow, index);
    return bucket_at(walk, kh_home_of(&walk->map, kh_hash_integer(walk->map.hasher, key)));
}

/* The bucket after that of the probe, or NULL if a cuckoo's key has been to both. */
KH_INLINED kh_bucket *next_bucket(const kh_map *map, kh_probe probe, uint64_t key) {
    if (map->probing == KINHOP_PROBING_AUTO)
        return probe.step == 0 ? kh_second_bucket(map, kh_hash_integer(map->hasher, key)) : NULL;
    uint64_t stride = 1;
    if (map->probing != KINHOP_PROBING_LINEAR && probe.step < MAX_LEAPS)
        stride += map->probing == KINHOP_PROBING_QUADRATIC
                      ? probe.step
                      : kh_hash_integer(map->hasher, key) % STRIDES;
    kh_bucket *buckets = map->memory;
    uint64_t index = (uint64_t)((kh_bucket *)probe.place - buckets) + stride;
    return buckets + (index < map->homes ? index : index % map->homes);
}

/* ---- Look-ups ---- */

KH_INLINED void *find_step(void *state, kh_probe probe) {
    const bucket_walk *walk = state;
    bool narrow = walk->narrow;
    uint64_t key = kh_word_at(walk->keys, narrow, probe.index);
    if (__builtin_expect(kh_lives_apart(narrow, key), 0)) {
        const kh_bucket *apart = bucket_at(walk, walk->map.homes);
        kh_answer(&walk->lookup, narrow, probe.index, kh_key_in(apart, narrow, key & 1),
                  kh_value_in(apart, narrow, key & 1));
        return NULL;
    }
    const kh_bucket *bucket = probe.place;
    uint32_t slots = match(bucket, narrow, key);
    uint32_t slot = __builtin_ctz(slots | 1U << (kh_bucket_slots(narrow) - 1));
    kh_answer(&walk->lookup, narrow, probe.index, slots != 0, kh_value_in(bucket, narrow, slot));
    /* One branch, which is seldom taken however hits and misses are mixed. */
    bool goes_on = slots < (uint32_t)kh_is_passed(bucket, narrow);
    return __builtin_expect(goes_on, 0) ? next_bucket(walk->shared_map, probe, key) : NULL;
}

KH_INLINED void find_words(const kh_map *map, bool narrow, const kh_lookup *lookup) {
    bucket_walk walk = {.map = *map,
                        .shared_map = map,
                        .narrow = narrow,
                        .keys = lookup->keys.data,
                        .lookup = *lookup};
    kh_walk_keys(&walk, (uint32_t)lookup->keys.count, sizeof(kh_bucket), home_bucket, find_step);
}

KH_INLINED void find_in_buckets(const kh_map *map, const kh_lookup *lookup) {
    if (map->narrow)
        find_words(map, true, lookup);
    else
        find_words(map, false, lookup);
}

/* ---- Changes ---- */

/* For a key that is there, unless it is to be erased. */
KH_INLINED void *update_slot(const kh_task *task, bool narrow, kh_bucket *bucket, uint32_t slot,
                             uint32_t index) {
    if (task->kind != KH_INSERT) {
        uint64_t base = task->kind == KH_ADD ? kh_value_in(bucket, narrow, slot) : 0;
        kh_set_value(bucket, narrow, slot, base + kh_value_of(task, narrow, index));
    }
    return NULL;
}

KH_INLINED void *change_apart(bucket_walk *walk, uint32_t slot, uint32_t index) {
    kh_task *task = &walk->task;
    bool narrow = walk->narrow;
    kh_bucket *apart = bucket_at(walk, walk->map.homes);
    bool is_there = kh_key_in(apart, narrow, slot);
    if (task->kind == KH_ERASE) {
        task->erased_count += is_there;
        kh_set_word(apart, narrow, slot, 0);
        return NULL;
    }
    if (is_there)
        return update_slot(task, narrow, apart, slot, index);
    if (!kh_has_room(task))
        return kh_leave_over(task, index);
    kh_set_slot(apart, narrow, slot, 1, kh_value_of(task, narrow, index));
    return kh_note_added(task, index);
}

KH_INLINED void *erase_step(bucket_walk *walk, kh_probe probe, uint64_t key) {
    uint32_t slots = match(probe.place, walk->narrow, key);
    if (slots == 0)
        return kh_is_passed(probe.place, walk->narrow) ? next_bucket(walk->shared_map, probe, key)
                                                       : NULL;
    walk->task.dead_slots += kh_clear_slot(probe.place, walk->narrow, __builtin_ctz(slots));
    walk->task.erased_count++;
    return NULL;
}

/* For a key that its second bucket lacks. It may have been moved home since it looked there. */
KH_INLINED bool is_back_home(bucket_walk *walk, kh_probe probe, uint64_t key) {
    return probe.step > 0 && is_cuckoo(walk) &&
           match(home_bucket(walk, probe.index), walk->narrow, key) != 0;
}

KH_INLINED void *squeeze_in(bucket_walk *walk, kh_probe probe, uint64_t key) {
    kh_task *task = &walk->task;
    if (kh_has_room(task) &&
        kh_cuckoo_squeeze(walk->shared_map, home_bucket(walk, probe.index), probe.place, key,
                          kh_value_of(task, walk->narrow, probe.index)))
        return kh_note_added(task, probe.index);
    task->room = 0; /* or a later item with this key might succeed */
    return kh_leave_over(task, probe.index);
}

KH_INLINED void *put_step(bucket_walk *walk, kh_probe probe, uint64_t key) {
    kh_task *task = &walk->task;
    bool narrow = walk->narrow;
    kh_bucket *bucket = probe.place;
    uint32_t slots = match(bucket, narrow, key);
    if (slots != 0)
        return update_slot(task, narrow, bucket, __builtin_ctz(slots), probe.index);
    if (is_back_home(walk, probe, key))
        return NULL;
    if (__builtin_expect(kh_is_full(bucket, narrow), 0)) {
        if (probe.step > 0 && is_cuckoo(walk))
            return squeeze_in(walk, probe, key);
        if (!kh_has_room(task) && !kh_is_passed(bucket, narrow))
            return kh_leave_over(task, probe.index);
        kh_mark_passed(bucket, narrow);
        return next_bucket(walk->shared_map, probe, key);
    }
    if (!kh_has_room(task))
        return kh_leave_over(task, probe.index);
    kh_fill_slot(bucket, narrow, __builtin_ctz(match(bucket, narrow, 0)), key,
                 kh_value_of(task, narrow, probe.index));
    return kh_note_added(task, probe.index);
}

KH_INLINED void *change_step(void *state, kh_probe probe) {
    bucket_walk *walk = state;
    uint64_t key = kh_word_at(walk->keys, walk->narrow, probe.index);
    if (__builtin_expect(kh_lives_apart(walk->narrow, key), 0))
        return change_apart(walk, key & 1, probe.index);
    const kh_bucket *bucket = probe.place;
    if (probe.step > 0 && (bucket < walk->first_owned || bucket >= walk->end_owned))
        return kh_leave_over(&walk->task, probe.index);
    return walk->task.kind == KH_ERASE ? erase_step(walk, probe, key) : put_step(walk, probe, key);
}

KH_INLINED void apply_words(const kh_map *map, bool narrow, kh_task *task) {
    bucket_walk walk = {
        .map = *map, .shared_map = map, .narrow = narrow, .keys = task->items.keys, .task = *task};
    walk.first_owned = bucket_at(&walk, task->first_home);
    walk.end_owned = bucket_at(&walk, task->end_home);
    kh_walk_keys(&walk, task->items.count, sizeof(kh_bucket), home_bucket, change_step);
    *task = walk.task;
}

KH_INLINED void apply_to_buckets(const kh_map *map, kh_task *task) {
    if (map->narrow)
        apply_words(map, true, task);
    else
        apply_words(map, false, task);
}

#endif
