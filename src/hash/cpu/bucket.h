/* The buckets of open addressing and cuckoo hashing. One is a cache line: four 64-bit keys or eight
 * of 32 bits, and then their values. Slots fill in order, and a key of 0 is an empty one.
 *
 * A bucket is *passed* once a key has found it full and gone on; a search ends at any other. That
 * mark takes no space: it is the order of the last two keys, which rise only in a passed bucket.
 * Erasing from one leaves a dead slot, with 0 or, to keep the mark in the last slot, all ones.
 *
 * Those two keys therefore live apart, in one more bucket after the homes, where 1 in the place of
 * a key says that it is there. */
#ifndef KH_HASH_CPU_BUCKET_H
#define KH_HASH_CPU_BUCKET_H

#include "hash/cpu/map.h"

typedef union kh_bucket {
    uint64_t wide[8];
    uint32_t narrow[16];
} kh_bucket;

KH_INLINED uint32_t kh_bucket_slots(bool narrow) {
    return narrow ? 8 : 4;
}

KH_INLINED uint64_t kh_all_ones(bool narrow) {
    return narrow ? UINT32_MAX : UINT64_MAX;
}

KH_INLINED bool kh_lives_apart(bool narrow, uint64_t key) {
    return key - 1 >= kh_all_ones(narrow) - 1;
}

KH_INLINED uint64_t kh_key_in(const kh_bucket *bucket, bool narrow, uint32_t slot) {
    return kh_word_at(bucket, narrow, slot);
}

KH_INLINED uint64_t kh_value_in(const kh_bucket *bucket, bool narrow, uint32_t slot) {
    return kh_word_at(bucket, narrow, kh_bucket_slots(narrow) + slot);
}

KH_INLINED void kh_set_value(kh_bucket *bucket, bool narrow, uint32_t slot, uint64_t value) {
    kh_set_word(bucket, narrow, kh_bucket_slots(narrow) + slot, value);
}

KH_INLINED void kh_set_slot(kh_bucket *bucket, bool narrow, uint32_t slot, uint64_t key,
                            uint64_t value) {
    kh_set_word(bucket, narrow, slot, key);
    kh_set_value(bucket, narrow, slot, value);
}

KH_INLINED void kh_copy_slot(kh_bucket *bucket, bool narrow, uint32_t from, uint32_t to) {
    kh_set_slot(bucket, narrow, to, kh_key_in(bucket, narrow, from),
                kh_value_in(bucket, narrow, from));
}

/* A bit for each slot that holds the key. */
KH_INLINED uint32_t kh_match_slots(const kh_bucket *bucket, bool narrow, uint64_t key) {
    uint32_t slots = 0;
    for (uint32_t slot = 0; slot < kh_bucket_slots(narrow); slot++)
        slots |= (uint32_t)(kh_key_in(bucket, narrow, slot) == key) << slot;
    return slots;
}

KH_INLINED bool kh_is_passed(const kh_bucket *bucket, bool narrow) {
    uint32_t last = kh_bucket_slots(narrow) - 1;
    return kh_key_in(bucket, narrow, last - 1) < kh_key_in(bucket, narrow, last);
}

/* A passed bucket is full, dead slots or not. */
KH_INLINED bool kh_is_full(const kh_bucket *bucket, bool narrow) {
    return kh_key_in(bucket, narrow, kh_bucket_slots(narrow) - 1) != 0;
}

/* For a full bucket. */
KH_INLINED void kh_mark_passed(kh_bucket *bucket, bool narrow) {
    if (kh_is_passed(bucket, narrow))
        return;
    uint32_t last = kh_bucket_slots(narrow) - 1;
    uint64_t key = kh_key_in(bucket, narrow, last), value = kh_value_in(bucket, narrow, last);
    kh_copy_slot(bucket, narrow, last - 1, last);
    kh_set_slot(bucket, narrow, last - 1, key, value);
}

/* Fills `slot`, the first that is empty, and leaves the bucket not passed. */
KH_INLINED void kh_fill_slot(kh_bucket *bucket, bool narrow, uint32_t slot, uint64_t key,
                             uint64_t value) {
    uint32_t last = kh_bucket_slots(narrow) - 1;
    uint32_t place = slot - ((slot == last) & (key > kh_key_in(bucket, narrow, last - 1)));
    kh_copy_slot(bucket, narrow, place, slot);
    kh_set_slot(bucket, narrow, place, key, value);
}

/* Returns whether that leaves a dead slot. */
KH_INLINED bool kh_clear_slot(kh_bucket *bucket, bool narrow, uint32_t slot) {
    uint32_t last = kh_bucket_slots(narrow) - 1;
    if (kh_is_passed(bucket, narrow)) {
        kh_set_word(bucket, narrow, slot, slot == last ? UINT64_MAX : 0);
        return true;
    }
    while (kh_key_in(bucket, narrow, last) == 0)
        last--;
    kh_copy_slot(bucket, narrow, last, slot);
    kh_set_word(bucket, narrow, last, 0);
    return false;
}

/* In cuckoo hashing, the only bucket but its home where a key may be. It is in the same shard. */
static inline kh_bucket *kh_second_bucket(const kh_map *map, uint64_t hash) {
    return (kh_bucket *)map->memory + kh_shard_of(map, hash) * map->shard_homes +
           kh_scale((uint32_t)hash, (uint32_t)map->shard_homes);
}

/* Puts a new key in one of its two buckets, both full, by moving others. If it finds no way to, it
 * changes nothing and returns false. */
bool kh_cuckoo_squeeze(const kh_map *map, kh_bucket *home, kh_bucket *second, uint64_t key,
                       uint64_t value);

void kh_apply_to_buckets_avx2(const kh_map *map, kh_task *task);
void kh_find_in_buckets_avx2(const kh_map *map, const kh_lookup *lookup);

#endif
