/* A store holds the contents of a table, in one scheme on one device. The public calls check the
 * arguments and bring them, packed, to the store's location; its GPU has been made current.
 *
 * A *word* is a uint32_t in a table of KINHOP_KEYS_32, and a uint64_t in any other. A batch has
 * from 1 to KINHOP_MAX_TABLE_KEYS keys. No output overlaps an input. A store begins no phases, and
 * may leave kernels running when it returns. */
#ifndef KH_HASH_STORE_H
#define KH_HASH_STORE_H

#include "gpu/device.h"
#include "hash/mix.h"

#include <kinhop/hash.h>

KH_BEGIN_C

typedef struct kh_keys {
    uint64_t count;
    const void *data;        /* words, or the bytes of strings */
    const uint64_t *offsets; /* of strings: count + 1, checked, and the first need not be 0 */
} kh_keys;

typedef enum kh_change_kind {
    KH_INSERT, /* all that chaining and cuckoo are asked for */
    KH_ASSIGN,
    KH_ADD,
    KH_NUMBER,
    KH_ERASE
} kh_change_kind;

typedef struct kh_change {
    kh_change_kind kind;
    kh_keys keys;
    const void *values; /* words; NULL for zeros, or for ones in KH_ADD */
    uint64_t next_id;   /* for KH_NUMBER, which cuts ids to a word */
    void *ids;          /* words, or NULL */
} kh_change;

typedef struct kh_lookup {
    kh_keys keys;
    uint64_t fallback;
    void *values;   /* words, or NULL */
    uint8_t *found; /* or NULL */
} kh_lookup;

/* Room for all that a store holds. Any of it may be NULL. */
typedef struct kh_entries {
    void *keys;
    uint64_t *offsets; /* of strings, from 0; NULL exactly if `keys` is */
    void *values;
} kh_entries;

typedef struct kh_store kh_store;

/* `work` is the call's pool. */
typedef struct kh_store_methods {
    /* Makes the capacity at least so large. A new store is zeros but for its methods, options and
     * hasher; this is called on it first, and puts in the defaults for `max_load` and `probing`. */
    kinhop_status (*reserve)(kinhop_context *context, kh_pool *work, kh_store *store,
                             uint64_t capacity);
    /* All or nothing. It grows the store by what the new keys need, not by the batch's length, and
     * fails through kh_check_table_size if they are too many. */
    kinhop_status (*change)(kinhop_context *context, kh_pool *work, kh_store *store,
                            const kh_change *change);
    kinhop_status (*find)(kinhop_context *context, kh_pool *work, const kh_store *store,
                          const kh_lookup *lookup);
    /* For a store that is not empty. */
    kinhop_status (*export_entries)(kinhop_context *context, kh_pool *work, const kh_store *store,
                                    const kh_entries *entries);

    /* Only with `many_values`. `offsets` are the sums of the counts before each key, and the total.
     */
    kinhop_status (*count)(kinhop_context *context, kh_pool *work, const kh_store *store,
                           const kh_keys *keys, uint64_t *counts);
    kinhop_status (*retrieve)(kinhop_context *context, kh_pool *work, const kh_store *store,
                              const kh_keys *keys, const uint64_t *offsets, uint64_t total,
                              uint64_t *values);

    size_t store_bytes; /* of the scheme's own struct, which begins with a kh_store */
} kh_store_methods;

struct kh_store {
    kh_pool pool; /* holds the store itself, and all of its arrays */
    const kh_store_methods *methods;
    kinhop_table_options options; /* `capacity` is not used */
    kh_hasher hasher;

    /* The methods keep these as kinhop_table_summary describes them. */
    uint64_t keys, values, key_bytes, capacity, slots, bytes;
};

extern const kh_store_methods kh_open_cpu, kh_strings_cpu, kh_chained_cpu, kh_cuckoo_cpu;
extern const kh_store_methods kh_open_gpu, kh_strings_gpu, kh_chained_gpu, kh_cuckoo_gpu;

/* A hasher that differs from run to run, so that no input can be made to collide. No result may
 * depend on it. */
kh_hasher kh_new_hasher(void);

/* Makes an empty store with room for `options->capacity` keys. */
kinhop_status kh_store_create(kinhop_context *context, const kh_store_methods *methods,
                              const kinhop_table_options *options, kh_hasher hasher,
                              kh_store **store);

/* NULL is allowed. */
void kh_store_free(kh_store *store);

/* Fails with KINHOP_TOO_LARGE if a table cannot hold so many keys or values. */
kinhop_status kh_check_table_size(kinhop_context *context, uint64_t count);

/* The capacity to grow to, when `needed` keys do not fit. */
static inline uint64_t kh_grown_capacity(const kh_store *store, uint64_t needed) {
    return kh_min(kh_max(needed, 2 * store->capacity), KINHOP_MAX_TABLE_KEYS);
}

/* The same mask with a new seed. */
static inline kh_hasher kh_reseed(kh_hasher hasher) {
    hasher.seed = kh_new_hasher().seed;
    return hasher;
}

/* Keys are exported in the order of their hashes, so erasing the first of them empties one end of a
 * table, and new keys then overfill the other. Before that can happen, it must be reseeded. */
static inline bool kh_may_be_lopsided(uint64_t erased, uint64_t slots, uint64_t capacity) {
    return erased > (slots - capacity) / 2;
}

KH_END_C
#endif
