/* The store of byte strings, by open addressing. A string's word is 32 bits of its hash above its
 * number: in an arena of the table's strings, or while it is being added, in the batch. Words with
 * the same hash are told apart by their bytes. */
#include "hash/gpu/open/probes.cuh"

#include "gpu/sort.cuh"
#include "hash/gpu/bytes.cuh"

#define IN_BATCH 0x80000000u

/* Strings end to end, erased ones among them. */
struct arena {
    char *bytes;
    uint64_t *offsets;
    uint64_t count, byte_count;
    uint64_t offset_room, byte_room;
};

struct string_store {
    kh_open open;
    arena held;
};

static kh_spans spans_of(const void *bytes, const uint64_t *offsets, uint64_t count) {
    if (!offsets)
        return {};
    return {(const char *)bytes, offsets, offsets + 1, NULL, offsets + count};
}

static kh_spans spans_of(const arena &held) {
    return spans_of(held.bytes, held.offsets, held.count);
}

struct same_string {
    static constexpr bool READS_ONLY_WORDS = false;
    kh_spans held, batch;

    __device__ bool resembles(uint64_t word, uint64_t key) const {
        return ((word ^ key) & KH_STRING_HASH_BITS) == 0;
    }
    __device__ bool proves(uint64_t word, uint64_t key) const {
        kh_spans strings = word & IN_BATCH ? batch : held;
        return kh_same_bytes(strings.at(word % IN_BATCH), batch.at(key % IN_BATCH));
    }
};

/* ---- From strings to words ---- */

struct make_words : kh_hash_job {
    __device__ void finish(uint64_t string, uint64_t sum) const {
        uint64_t hash = kh_finish_hash(hasher, sum, length(string));
        hashes[string] = kh_max(hash >> 32, 1) << 32 | IN_BATCH | string; /* so none looks empty */
    }
};

struct string_batch {
    kh_wide *words;
    same_string same;
    kh_long_strings *longs;
    kh_wide *total;
};

static kinhop_status begin_batch(kinhop_context *context, kh_pool *work, const string_store *table,
                                 const kh_keys *keys, string_batch *batch) {
    KH_TRY(kh_carve_block(context, work, [&](kh_carver *carver) {
        batch->words = kh_carve<kh_wide>(carver, keys->count);
        batch->longs = kh_carve<kh_long_strings>(carver, 1);
        batch->total = kh_carve<kh_wide>(carver, 1);
    }));
    batch->same = {spans_of(table->held), spans_of(keys->data, keys->offsets, keys->count)};
    make_words job = {{batch->same.batch, table->open.store.hasher, (uint64_t *)batch->words}};
    return kh_work_on_strings(context, batch->longs, job, keys->count);
}

/* ---- Copying the strings of some slots ---- */

struct selection {
    uint32_t count;
    uint32_t *slots;
    uint32_t *numbers;
    uint64_t *offsets; /* of the strings, were they end to end */
    unsigned *cursor;
    kh_long_strings *longs;
    kh_spans strings;
};

/* Lists the slots that were claimed, or without claims all that are full. */
static __global__ void list_slots(kh_buckets buckets, kh_claims claims, selection chosen) {
    uint32_t i = kh_own_row();
    bool is_chosen = i < claims.count &&
                     (claims.slots ? kh_has_won(claims, i) : kh_slot_at<kh_wide>(buckets, i)->key);
    unsigned lanes = __ballot_sync(KH_ALL_LANES, is_chosen);
    unsigned first =
        kh_uniform(lanes && kh_lane() == 0 ? atomicAdd(chosen.cursor, (unsigned)__popc(lanes)) : 0);
    if (!is_chosen)
        return;
    uint32_t place = first + kh_lanes_before(lanes), slot = claims.slots ? claims.slots[i] : i;
    chosen.slots[place] = slot;
    chosen.numbers[place] = kh_slot_at<kh_wide>(buckets, slot)->key % IN_BATCH;
    chosen.offsets[place] = chosen.strings.length(place);
}

static kinhop_status select_slots(kinhop_context *context, kh_pool *work, const kh_open *open,
                                  const kh_claims &claims, kh_spans strings, selection *chosen) {
    chosen->count = (uint32_t)claims.winners;
    KH_TRY(kh_carve_block(context, work, [&](kh_carver *carver) {
        chosen->slots = kh_carve<uint32_t>(carver, chosen->count);
        chosen->numbers = kh_carve<uint32_t>(carver, chosen->count);
        chosen->offsets = kh_carve<uint64_t>(carver, chosen->count + 1);
        chosen->cursor = kh_carve<unsigned>(carver, 1);
        chosen->longs = kh_carve<kh_long_strings>(carver, 1);
    }));
    chosen->strings = strings;
    chosen->strings.picks = chosen->numbers;
    KH_TRY(kh_gpu_zero(context, chosen->cursor, 1));
    KH_TRY(kh_gpu_zero(context, chosen->offsets + chosen->count, 1));
    KH_TRY(
        kh_launch(context, list_slots, kh_row_grid(claims.count), open->buckets, claims, *chosen));
    return kh_gpu_scan(context, work, chosen->offsets, chosen->count + 1);
}

static kinhop_status select_all(kinhop_context *context, kh_pool *work, const string_store *table,
                                selection *chosen) {
    kh_claims all = {};
    all.count = (uint32_t)table->open.store.slots;
    all.winners = table->open.store.keys;
    return select_slots(context, work, &table->open, all, spans_of(table->held), chosen);
}

static kinhop_status copy_strings(kinhop_context *context, const selection &chosen, char *to) {
    return kh_work_on_strings(context, chosen.longs,
                              kh_gather_job{chosen.strings, to, chosen.offsets}, chosen.count);
}

/* ---- The arena ---- */

template <typename Value>
static kinhop_status make_room(kinhop_context *context, kh_store *store, Value **values,
                               uint64_t *room, uint64_t needed) {
    if (*values && needed <= *room)
        return KINHOP_OK;
    uint64_t new_room = kh_round_up(kh_max(needed, *room + *room / 2) + 1, 8);
    Value *moved;
    KH_TRY(kh_gpu_new(context, &store->pool, new_room, &moved));
    KH_TRY(kh_copy(context, moved, KINHOP_GPU, *values, KINHOP_GPU, *room * sizeof(Value)));
    kh_free(&store->pool, *values);
    store->bytes += (new_room - *room) * sizeof(Value);
    *values = moved;
    *room = new_room;
    return KINHOP_OK;
}

static void free_arena(kh_store *store, const arena *old) {
    kh_free(&store->pool, old->bytes);
    kh_free(&store->pool, old->offsets);
    store->bytes -= old->byte_room + old->offset_room * sizeof(uint64_t);
}

static __global__ void point_to_copies(kh_buckets buckets, selection chosen, arena to) {
    uint32_t i = kh_own_row();
    if (i <= chosen.count)
        to.offsets[to.count + i] = to.byte_count + chosen.offsets[i];
    if (i < chosen.count) {
        kh_wide *word = &kh_slot_at<kh_wide>(buckets, chosen.slots[i])->key;
        *word = (*word & KH_STRING_HASH_BITS) | (to.count + i);
    }
}

/* Copies the strings to the arena's end, and has their slots point there. */
static kinhop_status append(kinhop_context *context, kh_open *open, const selection &chosen,
                            arena *to) {
    uint64_t bytes = 0;
    KH_TRY(kh_download(context, &bytes, chosen.offsets + chosen.count));
    KH_TRY(make_room(context, &open->store, &to->bytes, &to->byte_room, to->byte_count + bytes));
    KH_TRY(make_room(context, &open->store, &to->offsets, &to->offset_room,
                     to->count + chosen.count + 1));
    KH_TRY(copy_strings(context, chosen, to->bytes + to->byte_count));
    KH_TRY(kh_launch(context, point_to_copies, kh_row_grid(chosen.count + 1), open->buckets, chosen,
                     *to));
    to->count += chosen.count;
    to->byte_count += bytes;
    return KINHOP_OK;
}

/* Drops the erased strings once that costs no more than they did, or their numbers are needed. */
static kinhop_status compact(kinhop_context *context, kh_pool *work, string_store *table,
                             uint64_t coming) {
    kh_store *store = &table->open.store;
    uint64_t erased = table->held.count - store->keys;
    uint64_t waste = table->held.byte_count - store->key_bytes + erased * sizeof(uint64_t);
    if (waste <= store->key_bytes + store->slots * sizeof(uint64_t) &&
        (erased == 0 || table->held.count + coming <= KINHOP_MAX_TABLE_KEYS))
        return KINHOP_OK;
    selection chosen;
    arena other = {};
    KH_TRY(select_all(context, work, table, &chosen));
    kinhop_status status = append(context, &table->open, chosen, &other);
    free_arena(store, status == KINHOP_OK ? &table->held : &other);
    if (status == KINHOP_OK)
        table->held = other;
    kh_free(work, chosen.slots);
    return status;
}

/* ---- The store's methods ---- */

static __global__ void add_up_lengths(kh_claims claims, kh_spans strings, kh_wide *total) {
    kh_wide own = 0;
    KH_FOR_EACH (i, claims.count)
        own += kh_has_won(claims, (uint32_t)i) ? strings.length(i) : 0;
    own = kh_warp_sum(own);
    if (kh_lane() == 0)
        atomicAdd(total, own);
}

static kinhop_status erase(kinhop_context *context, kh_pool *work, string_store *table,
                           const kh_keys *keys) {
    string_batch batch;
    kh_claims claims;
    kh_wide bytes = 0;
    KH_TRY(begin_batch(context, work, table, keys, &batch));
    KH_TRY(kh_erase_words(context, &table->open, batch.words, (uint32_t)keys->count, batch.same,
                          &claims));
    KH_TRY(kh_gpu_zero(context, batch.total, 1));
    KH_TRY(kh_launch(context, add_up_lengths, kh_grid_for(context, keys->count), claims,
                     batch.same.batch, batch.total));
    KH_TRY(kh_download(context, &bytes, batch.total));
    table->open.store.key_bytes -= bytes;
    return KINHOP_OK;
}

static kinhop_status keep_new(kinhop_context *context, kh_pool *work, string_store *table,
                              const string_batch &batch, const kh_claims &claims) {
    selection chosen;
    KH_TRY(select_slots(context, work, &table->open, claims, batch.same.batch, &chosen));
    return append(context, &table->open, chosen, &table->held);
}

/* If settling fails, the strings that were appended count as erased. */
static kinhop_status change(kinhop_context *context, kh_pool *work, kh_store *store,
                            const kh_change *change) {
    string_store *table = (string_store *)store;
    if (change->kind == KH_ERASE)
        return erase(context, work, table, &change->keys);
    string_batch batch;
    kh_claims claims;
    KH_TRY(compact(context, work, table, change->keys.count));
    KH_TRY(begin_batch(context, work, table, &change->keys, &batch));
    KH_TRY(kh_claim_words(context, &table->open, batch.words, batch.same, change, &claims));
    uint64_t old_bytes = table->held.byte_count;
    if (claims.winners > 0 && keep_new(context, work, table, batch, claims) != KINHOP_OK) {
        kh_undo_claims(context, &table->open, claims);
        return context->status;
    }
    KH_TRY(kh_settle(context, work, &table->open, change, claims));
    store->key_bytes += table->held.byte_count - old_bytes;
    return KINHOP_OK;
}

static kinhop_status find(kinhop_context *context, kh_pool *work, const kh_store *store,
                          const kh_lookup *lookup) {
    const string_store *table = (const string_store *)store;
    string_batch batch;
    KH_TRY(begin_batch(context, work, table, &lookup->keys, &batch));
    return kh_find_words(context, &table->open, batch.words, batch.same, lookup);
}

static __global__ void read_values(kh_buckets buckets, selection chosen, kh_wide *values) {
    KH_FOR_EACH (i, chosen.count)
        values[i] = kh_slot_at<kh_wide>(buckets, chosen.slots[i])->value;
}

static kinhop_status export_entries(kinhop_context *context, kh_pool *work, const kh_store *store,
                                    const kh_entries *entries) {
    const string_store *table = (const string_store *)store;
    selection chosen;
    KH_TRY(select_all(context, work, table, &chosen));
    if (entries->values)
        KH_TRY(kh_launch(context, read_values, kh_grid_for(context, chosen.count),
                         table->open.buckets, chosen, (kh_wide *)entries->values));
    if (!entries->offsets)
        return KINHOP_OK;
    KH_TRY(copy_strings(context, chosen, (char *)entries->keys));
    return kh_copy(context, entries->offsets, KINHOP_GPU, chosen.offsets, KINHOP_GPU,
                   (chosen.count + 1) * sizeof(uint64_t));
}

const kh_store_methods kh_strings_gpu = {
    kh_reserve_open, change, find, export_entries, NULL, NULL, sizeof(string_store)};
