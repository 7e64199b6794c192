/* The CPU's table of byte strings, which many threads fill at once.
 *
 * Each string is copied once, into a *record* that never moves, and has two words there for the
 * set's user. An index of buckets leads to the records. Calls take batches, so that the cache
 * misses of a batch overlap. Strings are never removed: a user marks them, and fills a new set. */
#ifndef KH_HASH_STRINGS_SET_H
#define KH_HASH_STRINGS_SET_H

#include "hash/mix.h"
#include "hash/strings.h"

#include <stdalign.h>
#include <stdatomic.h>

enum {
    KH_RECORD_BATCH = 128,  /* the most keys in a call; their records fit the first-level cache */
    KH_COMBINED_SUMS = 1024 /* a frequent record then gathers tens of amounts between additions */
};

typedef struct kh_record {
    _Atomic uint64_t value; /* these two start at 0 */
    _Atomic uint32_t mark;
    uint32_t length;
    uint64_t words[]; /* the string, in at least one word; a short one is padded with zeros */
} kh_record;

/* Records end to end, right after this header. */
typedef struct kh_record_block {
    alignas(64) struct kh_record_block *older;
    uint64_t number; /* from 1, for the oldest */
    uint64_t count;
    char *end, *limit; /* of the records, and of the room for them */
} kh_record_block;

typedef struct kh_set_options {
    kh_hasher hasher;
    double max_load;
    uint64_t quick_room; /* up to so many strings it grows fourfold, to be indexed less often */
    bool frugal;         /* it frees the old index before it grows, and is lost if that fails */
} kh_set_options;

/* A zeroed set needs its pool and options, kh_set_reserve, and for adding kh_set_admit. */
typedef struct kh_string_set {
    kh_pool *pool;
    kh_set_options options;
    struct kh_string_bucket *buckets;
    uint64_t bucket_count;
    uint64_t room; /* records that fit before it grows */
    struct kh_string_adder *adders;
    int adder_count;
    atomic_bool paused; /* while one thread has the set to itself, and perhaps grows it */

    alignas(64) _Atomic uint64_t unissued; /* room that no adder holds */
    kh_record_block *_Atomic newest;
    _Atomic uint64_t block_bytes;
    kh_record_block *_Atomic to_index; /* the next that a helper takes, during growth */
    _Atomic uint64_t unindexed;        /* blocks */
} kh_string_set;

/* Writes each key's record, making those that are missing. Threads may call it together, each with
 * its own number. */
kinhop_status kh_set_add(kinhop_context *context, kh_string_set *set, int thread,
                         const kh_string *keys, size_t count, kh_record **records);

/* For the rest, no thread may be adding. */

/* Writes each key's record, or NULL. */
void kh_set_find(const kh_string_set *set, const kh_string *keys, size_t count,
                 kh_record **records);

/* Makes room for so many records in all. */
kinhop_status kh_set_reserve(kinhop_context *context, kh_string_set *set, uint64_t room);

/* Lets threads with numbers below `threads` add. */
kinhop_status kh_set_admit(kinhop_context *context, kh_string_set *set, int threads);

/* Frees the index early. The records stay, but can only be listed. */
void kh_set_drop_index(kh_string_set *set);

/* Frees all that it holds, ahead of its pool. */
void kh_set_free(kh_string_set *set);

uint64_t kh_set_count(const kh_string_set *set);
uint64_t kh_set_slots(const kh_string_set *set);
uint64_t kh_set_bytes(const kh_string_set *set);

typedef struct kh_block_list {
    kh_record_block **blocks;
    uint64_t count;
} kh_block_list;

/* Lists the blocks in `pool`, so that threads can share them out. */
kinhop_status kh_set_list(kinhop_context *context, kh_pool *pool, const kh_string_set *set,
                          kh_block_list *list);

/* ---- Records ---- */

static inline kh_string kh_record_string(const kh_record *record) {
    return (kh_string){(const char *)record->words, record->length};
}

static inline size_t kh_record_bytes(size_t length) {
    return sizeof(kh_record) + kh_round_up(kh_max(length, 1), sizeof(uint64_t));
}

/* The record after `record`, or after NULL the first; NULL if there is none. */
static inline kh_record *kh_next_record(kh_record_block *block, kh_record *record) {
    char *next = record ? (char *)record + kh_record_bytes(record->length) : (char *)(block + 1);
    return next < block->end ? (kh_record *)next : NULL;
}

static inline void kh_put_value(kh_record *record, uint64_t value) {
    atomic_store_explicit(&record->value, value, memory_order_relaxed);
}

static inline void kh_put_mark(kh_record *record, uint32_t mark) {
    atomic_store_explicit(&record->mark, mark, memory_order_relaxed);
}

/* Returns whether the bid is the highest so far. A lower one only reads, so the record of a
 * frequent string stays in every core's cache. */
static inline bool kh_raise_mark(kh_record *record, uint32_t bid) {
    for (uint32_t mark = record->mark; mark < bid;)
        if (atomic_compare_exchange_weak(&record->mark, &mark, bid))
            return true;
    return false;
}

/* Turns counts into starts, and returns their total. */
static inline uint64_t kh_accumulate(uint64_t *counts, uint64_t count) {
    uint64_t total = 0;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t here = counts[i];
        counts[i] = total;
        total += here;
    }
    return total;
}

/* One thread's additions to values, held back so that threads do not fight over frequent records.
 * It starts as zeros. */
typedef struct kh_combiner {
    struct kh_pending_sum {
        kh_record *record;
        uint64_t amount;
    } sums[KH_COMBINED_SUMS];
} kh_combiner;

static inline void kh_settle_sum(const struct kh_pending_sum *sum) {
    if (sum->record)
        sum->record->value += sum->amount;
}

static inline void kh_combine(kh_combiner *combiner, kh_record *record, uint64_t amount) {
    struct kh_pending_sum *sum = &combiner->sums[kh_mix((uintptr_t)record) % KH_COMBINED_SUMS];
    if (sum->record != record) {
        kh_settle_sum(sum);
        *sum = (struct kh_pending_sum){record, 0};
    }
    sum->amount += amount;
}

static inline void kh_settle_sums(const kh_combiner *combiner) {
    for (int i = 0; i < KH_COMBINED_SUMS; i++)
        kh_settle_sum(&combiner->sums[i]);
}

#endif
