/* Adds strings to the table and finds them.
 *
 * A thread claims an empty slot with one compare-and-swap, and only reads a slot whose string is
 * known, so frequent strings stay in every core's cache. Handles are issued to threads in lots, and
 * the table grows when those issued would crowd it; so it never fills in the middle of a batch. */
#include "hash/string_slots.h"

#include <sched.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "short keys are packed low byte first");

enum {
    BATCH = 256,         /* keys hashed together; their probes fit the first-level cache */
    PREFETCH_AHEAD = 24, /* about as many misses as a core keeps in flight */
    HANDLE_LOT = 256,    /* handles that a thread takes at once */
    LEAST_BITS = 10,
    QUICK_GROWTH_BITS = 19, /* up to 16 MiB the table grows fourfold, to be moved less often */
    TASK_SLOTS = 1 << 14,   /* slots that a helper moves at a time */
    SPARE_BYTES = 1 << 18   /* long strings are copied into blocks of this size */
};

/* Linear probing slows sharply once five eighths of the slots are full. */
static uint64_t room_in(int bits) {
    return (uint64_t)5 << (bits - 3);
}

/* ---- Hashing ---- */

typedef struct probe {
    uint64_t words[2]; /* as in a slot, but a long string's second word is unused */
    uint64_t hash;
} probe;

static uint64_t load64(const char *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static uint64_t load32(const char *bytes) {
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static uint64_t fold_product(uint64_t a, uint64_t b) {
    unsigned __int128 product = (unsigned __int128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static uint64_t hash_words(uint64_t seed, uint64_t first, uint64_t second) {
    return fold_product(first ^ seed, second ^ (seed * 0xD6E8FEB86659FD93U)) * 0x9E3779B97F4A7C15U;
}

static uint64_t hash_long(uint64_t seed, kh_string key) {
    const char *last = key.bytes + key.length - KH_INLINE_BYTES;
    uint64_t hash = key.length;
    for (const char *at = key.bytes; at < last; at += KH_INLINE_BYTES)
        hash = hash_words(seed, load64(at) ^ hash, load64(at + 8));
    return hash_words(seed, load64(last) ^ hash, load64(last + 8));
}

/* Overlapping loads pack a short key without reading past its end. */
static inline probe make_probe(uint64_t seed, kh_string key) {
    const char *bytes = key.bytes;
    size_t length = key.length;
    uint64_t first = 0;
    uint64_t second = 0;
    if (length > KH_INLINE_BYTES) {
        uint64_t hash = hash_long(seed, key);
        return (probe){{hash, 0}, hash};
    }
    if (length > 8) {
        first = load64(bytes);
        second = load64(bytes + length - 8) >> (8 * (16 - length));
    } else if (length >= 4) {
        first = load32(bytes) | load32(bytes + length - 4) << (8 * (length - 4));
    } else {
        for (size_t i = 0; i < length; i++)
            first |= (uint64_t)(unsigned char)bytes[i] << (8 * i);
    }
    return (probe){{first, second}, hash_words(seed, first, second)};
}

static uint64_t slot_hash(uint64_t seed, const kh_string_slot *slot) {
    return slot->length > KH_INLINE_BYTES ? slot->far.hash
                                          : hash_words(seed, slot->words[0], slot->words[1]);
}

static inline bool slot_holds(const kh_string_slot *slot, kh_string key, const probe *probed) {
    if (slot->words[0] != probed->words[0] || slot->length != key.length)
        return false;
    return key.length <= KH_INLINE_BYTES ? slot->words[1] == probed->words[1]
                                         : memcmp(slot->far.bytes, key.bytes, key.length) == 0;
}

/* The probes are followed by harmless ones, for the prefetches that run past the batch. */
static void make_probes(const kh_strings *table, const kh_string *keys, size_t count,
                        probe *probes) {
    for (size_t i = 0; i < count; i++)
        probes[i] = make_probe(table->seed, keys[i]);
    memset(probes + count, 0, PREFETCH_AHEAD * sizeof *probes);
}

static inline uint64_t home_of(const kh_strings *table, const probe *probed) {
    return probed->hash >> (64 - table->bits);
}

static inline void prefetch(const kh_strings *table, const probe *probed) {
    __builtin_prefetch(&table->slots[home_of(table, probed)]);
}

/* ---- Growing ---- */

static bool claim(kh_string_slot *slot, uint32_t state) {
    uint32_t empty = KH_SLOT_EMPTY;
    return atomic_compare_exchange_strong(&slot->state, &empty, state);
}

/* Slots are in the order of their hashes, so this reads and writes nearly in sequence. */
static void move_slots(kh_strings *table, uint64_t begin, uint64_t end) {
    const kh_string_growth *growth = &table->growth;
    uint64_t mask = ((uint64_t)1 << growth->bits) - 1;
    for (const kh_string_slot *old = table->slots + begin; old < table->slots + end; old++) {
        uint32_t state = old->state;
        if (state == KH_SLOT_EMPTY)
            continue;
        uint64_t index = slot_hash(table->seed, old) >> (64 - growth->bits);
        while (!claim(&growth->slots[index], state))
            index = (index + 1) & mask;
        kh_string_slot *slot = &growth->slots[index];
        slot->length = old->length;
        atomic_store_explicit(&slot->place, old->place, memory_order_relaxed);
        memcpy(slot->words, old->words, sizeof slot->words);
    }
}

static void help_growth(kh_strings *table) {
    kh_string_growth *growth = &table->growth;
    uint64_t task = growth->tasks_taken;
    if (task >= growth->tasks_offered) {
        sched_yield();
    } else if (atomic_compare_exchange_strong(&growth->tasks_taken, &task, task + 1)) {
        uint64_t begin = (task - growth->first_task) * TASK_SLOTS;
        move_slots(table, begin, kh_min(begin + TASK_SLOTS, (uint64_t)1 << table->bits));
        growth->tasks_done++;
    }
}

/* For the thread that set `under_way`. */
static kinhop_status lead_growth(kinhop_context *context, kh_strings *table) {
    kh_string_growth *growth = &table->growth;
    if (table->handles_issued <= room_in(table->bits))
        return KINHOP_OK;
    growth->bits = table->bits + (table->bits + 2 <= QUICK_GROWTH_BITS ? 2 : 1);
    growth->slots = KH_NEW_ZEROED(context, table->pool, kh_string_slot, 1ULL << growth->bits);
    if (!growth->slots)
        return KINHOP_NO_MEMORY;
    for (int i = 0; i < table->adder_count; i++)
        while (table->adders[i].probing)
            sched_yield();
    growth->first_task = growth->tasks_offered;
    growth->tasks_offered += kh_divide_up(1ULL << table->bits, TASK_SLOTS);
    while (growth->tasks_done < growth->tasks_offered)
        help_growth(table);
    kh_free(table->pool, table->slots);
    table->slots = growth->slots;
    table->bits = growth->bits;
    return KINHOP_OK;
}

/* On success the slots stay where they are, and have room, until `probing` is cleared. */
static kinhop_status begin_probing(kinhop_context *context, kh_strings *table,
                                   kh_string_adder *adder) {
    kh_string_growth *growth = &table->growth;
    for (;;) {
        adder->probing = true;
        bool growing = growth->under_way;
        if (!growing && adder->end_handle <= room_in(table->bits))
            return KINHOP_OK;
        adder->probing = false;
        if (!growing && !atomic_exchange(&growth->under_way, true)) {
            kinhop_status status = lead_growth(context, table);
            growth->under_way = false;
            KH_TRY(status);
        }
        while (growth->under_way)
            help_growth(table);
    }
}

/* ---- Adding ---- */

static kinhop_status take_handles(kinhop_context *context, kh_strings *table,
                                  kh_string_adder *adder) {
    uint64_t first = atomic_fetch_add(&table->handles_issued, HANDLE_LOT);
    if (first + HANDLE_LOT > UINT32_MAX - KH_SLOT_FIRST_HANDLE)
        return KH_FAIL(context, KINHOP_TOO_LARGE,
                       "There are more than the 4.29 billion different names that can be held.");
    adder->next_handle = (uint32_t)first;
    adder->end_handle = (uint32_t)first + HANDLE_LOT;
    return KINHOP_OK;
}

/* Gets what a new key needs. This may move the slots. */
static kinhop_status restock(kinhop_context *context, kh_strings *table, kh_string_adder *adder,
                             size_t length) {
    if (length > UINT32_MAX)
        return KH_FAIL(context, KINHOP_TOO_LARGE, "A name is longer than 4 GiB.");
    if (length > KH_INLINE_BYTES && length > adder->spare_bytes) {
        size_t bytes = kh_max(length, SPARE_BYTES);
        char *spare = KH_NEW(context, table->pool, char, bytes);
        if (!spare)
            return KINHOP_NO_MEMORY;
        adder->spare = spare;
        adder->spare_bytes = bytes;
    }
    return adder->next_handle < adder->end_handle ? KINHOP_OK : take_handles(context, table, adder);
}

static bool is_stocked(const kh_string_adder *adder, size_t length) {
    return adder->next_handle < adder->end_handle &&
           (length <= KH_INLINE_BYTES || length <= adder->spare_bytes);
}

static uint32_t fill_slot(kh_string_slot *slot, kh_string_adder *adder, kh_string key,
                          const probe *probed, uint64_t place) {
    slot->length = (uint32_t)key.length;
    memcpy(slot->words, probed->words, sizeof slot->words);
    if (key.length > KH_INLINE_BYTES) {
        slot->far.bytes = memcpy(adder->spare, key.bytes, key.length);
        adder->spare += key.length;
        adder->spare_bytes -= key.length;
    }
    uint32_t handle = adder->next_handle++;
    atomic_store_explicit(&slot->place, place, memory_order_relaxed);
    atomic_store_explicit(&slot->state, KH_SLOT_FIRST_HANDLE + handle, memory_order_release);
    return handle;
}

static inline void lower_place(kh_string_slot *slot, uint64_t place) {
    uint64_t least = atomic_load_explicit(&slot->place, memory_order_relaxed);
    while (place < least && !atomic_compare_exchange_weak(&slot->place, &least, place)) {
    }
}

/* Returns the key's handle, or KINHOP_NONE if it is new and the adder must restock first. */
static inline uint32_t add_key(const kh_strings *table, kh_string_adder *adder, kh_string key,
                               const probe *probed, uint64_t place) {
    uint64_t index = home_of(table, probed);
    for (;;) {
        kh_string_slot *slot = &table->slots[index];
        uint32_t state = atomic_load_explicit(&slot->state, memory_order_acquire);
        if (__builtin_expect(state >= KH_SLOT_FIRST_HANDLE, 1)) {
            if (slot_holds(slot, key, probed)) {
                lower_place(slot, place);
                return state - KH_SLOT_FIRST_HANDLE;
            }
            index = (index + 1) & (((uint64_t)1 << table->bits) - 1);
        } else if (state == KH_SLOT_CLAIMED) {
            sched_yield();
        } else if (!is_stocked(adder, key.length)) {
            return KINHOP_NONE;
        } else if (claim(slot, KH_SLOT_CLAIMED)) {
            return fill_slot(slot, adder, key, probed, place);
        }
    }
}

static kinhop_status add_batch(kinhop_context *context, kh_strings *table, kh_string_adder *adder,
                               const kh_string *keys, const uint64_t *places, size_t count,
                               uint32_t *handles) {
    probe probes[BATCH + PREFETCH_AHEAD];
    make_probes(table, keys, count, probes);
    for (size_t i = 0; i < count;) {
        KH_TRY(begin_probing(context, table, adder));
        for (size_t ahead = 0; ahead < PREFETCH_AHEAD; ahead++)
            prefetch(table, &probes[i + ahead]);
        for (; i < count; i++) {
            prefetch(table, &probes[i + PREFETCH_AHEAD]);
            handles[i] = add_key(table, adder, keys[i], &probes[i], places[i]);
            if (handles[i] == KINHOP_NONE)
                break;
        }
        atomic_store_explicit(&adder->probing, false, memory_order_release);
        if (i < count)
            KH_TRY(restock(context, table, adder, keys[i].length));
    }
    return KINHOP_OK;
}

kinhop_status kh_strings_add(kinhop_context *context, kh_strings *table, int thread,
                             const kh_string *keys, const uint64_t *places, size_t count,
                             uint32_t *handles) {
    for (size_t done = 0; done < count; done += BATCH)
        KH_TRY(add_batch(context, table, &table->adders[thread], keys + done, places + done,
                         kh_min(BATCH, count - done), handles + done));
    return KINHOP_OK;
}

kinhop_status kh_strings_create(kinhop_context *context, kh_pool *pool, uint64_t expected,
                                kh_strings **table) {
    int bits = LEAST_BITS;
    while (room_in(bits) < expected + HANDLE_LOT)
        bits++;
    kh_strings *made = KH_NEW_ZEROED(context, pool, kh_strings, 1);
    if (!made)
        return KINHOP_NO_MEMORY;
    made->pool = pool;
    made->bits = bits;
    /* No result depends on the seed. An address differs from run to run, so no file can be made to
     * collide. */
    made->seed = fold_product((uintptr_t)made, 0xA0761D6478BD642FU) | 1;
    made->adder_count = context->threads;
    made->adders = KH_NEW_ZEROED(context, pool, kh_string_adder, made->adder_count);
    made->slots = KH_NEW_ZEROED(context, pool, kh_string_slot, 1ULL << bits);
    *table = made;
    return made->adders && made->slots ? KINHOP_OK : KINHOP_NO_MEMORY;
}

/* ---- Finding ---- */

static uint64_t find_key(const kh_strings *table, kh_string key, const probe *probed) {
    uint64_t mask = ((uint64_t)1 << table->bits) - 1;
    for (uint64_t index = home_of(table, probed);; index = (index + 1) & mask) {
        const kh_string_slot *slot = &table->slots[index];
        if (slot->state == KH_SLOT_EMPTY)
            return KH_NO_PLACE;
        if (slot_holds(slot, key, probed))
            return slot->place;
    }
}

void kh_strings_find(const kh_strings *table, const kh_string *keys, size_t count,
                     uint64_t *places) {
    probe probes[BATCH + PREFETCH_AHEAD];
    for (size_t done = 0; done < count; done += BATCH) {
        size_t batch = kh_min(BATCH, count - done);
        make_probes(table, keys + done, batch, probes);
        for (size_t ahead = 0; ahead < PREFETCH_AHEAD; ahead++)
            prefetch(table, &probes[ahead]);
        for (size_t i = 0; i < batch; i++) {
            prefetch(table, &probes[i + PREFETCH_AHEAD]);
            places[done + i] = find_key(table, keys[done + i], &probes[i]);
        }
    }
}
