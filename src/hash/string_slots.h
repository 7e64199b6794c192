/* The inside of a string table: open addressing with linear probing, from the hash's top bits. */
#ifndef KH_HASH_STRING_SLOTS_H
#define KH_HASH_STRING_SLOTS_H

#include "hash/strings.h"

#include <stdalign.h>
#include <stdatomic.h>

enum {
    KH_SLOT_EMPTY,
    KH_SLOT_CLAIMED,      /* another thread is filling it */
    KH_SLOT_FIRST_HANDLE, /* a full slot's state is this plus its handle */
    KH_INLINE_BYTES = 16
};

/* Half a cache line, so that finding a short string takes one miss. */
typedef struct kh_string_slot {
    _Atomic uint32_t state;
    uint32_t length;
    _Atomic uint64_t place;
    union {
        uint64_t words[2]; /* a short string, padded with zeros */
        struct {
            uint64_t hash;
            const char *bytes;
        } far;
    };
} kh_string_slot;

/* What one thread has to itself, so that a batch writes to no shared line but its new slots. */
typedef struct kh_string_adder {
    alignas(64) atomic_bool probing;
    uint32_t next_handle, end_handle;
    char *spare; /* room for long strings */
    size_t spare_bytes;
} kh_string_adder;

/* While the table grows, threads that want to add move its slots instead, a task at a time. The
 * counters run on from one growth to the next, so a late helper cannot take a stale task. */
typedef struct kh_string_growth {
    atomic_bool under_way;
    kh_string_slot *slots;
    int bits;
    uint64_t first_task;
    _Atomic uint64_t tasks_offered, tasks_taken, tasks_done;
} kh_string_growth;

struct kh_strings {
    kh_pool *pool;
    kh_string_slot *slots;
    int bits; /* there are 1 << bits slots */
    uint64_t seed;
    kh_string_adder *adders;
    int adder_count;
    kh_string_growth growth;
    alignas(64) _Atomic uint64_t handles_issued;
};

static inline kh_string kh_slot_string(const kh_string_slot *slot) {
    bool is_short = slot->length <= KH_INLINE_BYTES;
    return (kh_string){is_short ? (const char *)slot->words : slot->far.bytes, slot->length};
}

#endif
