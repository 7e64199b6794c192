/* Takes a batch of words to their slots: to find them, to erase them or to claim slots for them.
 * `same` compares a word with those in the table, as kh_same_integer does. */
#ifndef KH_HASH_GPU_OPEN_PROBES_CUH
#define KH_HASH_GPU_OPEN_PROBES_CUH

#include "hash/gpu/estimate.cuh"
#include "hash/gpu/open/open.cuh"

enum {
    KH_PATIENT_STEPS = 8192,  /* which no walk takes at a legal load */
    KH_SPARE_WORDS = 1 << 22, /* a batch that needs more takes far longer than an allocation */
};

/* The bounds leave registers for all of a bucket's reads at once, and for a proof. */
template <typename Word, typename Same>
static __global__ void KH_LAUNCH_BOUNDS(KH_PROBE_THREADS, Same::READS_ONLY_WORDS ? 12 : 10)
    find_keys(kh_buckets buckets, const Word *keys, uint32_t count, Same same, Word fallback,
              Word *values, uint8_t *found) {
    uint32_t i = kh_own_row();
    if (i >= count)
        return;
    kh_glance<Word> glance = kh_locate(buckets, __ldcs(&keys[i]), same);
    if (values)
        __stcs(&values[i], glance.slot != KINHOP_NONE ? glance.value : fallback);
    if (found)
        __stcs(&found[i], (uint8_t)(glance.slot != KINHOP_NONE));
}

/* All lanes of a warp call it. */
static __device__ inline void kh_record_win(const kh_claims &claims, uint32_t key, bool has_won) {
    unsigned won = __ballot_sync(KH_ALL_LANES, has_won);
    if (kh_lane() == 0 && key < claims.count)
        claims.won[key / KH_WARP] = won;
}

/* Of equal keys, the one whose exchange empties the slot wins. */
template <typename Word, typename Same>
static __global__ void erase_keys(kh_buckets buckets, const Word *keys, Same same,
                                  kh_claims claims) {
    uint32_t i = kh_own_row();
    uint32_t slot =
        i < claims.count ? kh_locate(buckets, __ldcs(&keys[i]), same).slot : KINHOP_NONE;
    bool has_won =
        slot != KINHOP_NONE && atomicExch(&kh_slot_at<Word>(buckets, slot)->key, (Word)0) != 0;
    if (has_won)
        kh_slot_at<Word>(buckets, slot)->value = 0;
    kh_record_win(claims, i, has_won);
}

/* `has_given_up` is pinned. */
template <typename Word, typename Same>
static __global__ void claim_slots(kh_buckets buckets, const Word *keys, Word usual_value,
                                   Same same, kh_claims claims, kh_patience patience,
                                   uint64_t *has_given_up) {
    uint32_t i = kh_own_row();
    kh_claim claim = {};
    if (i < claims.count) {
        Word value = claims.values ? __ldcs((const Word *)claims.values + i) : usual_value;
        claim = kh_claim_slot<Word>(buckets, {__ldcs(&keys[i]), value}, same, patience);
        if (claim.slot == KINHOP_NONE && !*patience.has_run_out)
            *has_given_up = *patience.has_run_out = 1;
        __stcs(&claims.slots[i], claim.slot);
    }
    kh_record_win(claims, i, claim.is_new);
}

/* ---- The host's side ---- */

struct kh_pinned_tally {
    uint64_t winners;
    uint64_t has_given_up;
};

/* Carves the context's scratch for a batch, and for `order` if sorting pays and fits. */
template <typename Word, typename Same, typename Carve>
static kinhop_status kh_carve_batch(kinhop_context *context, const kh_open *open, uint64_t count,
                                    kh_table_order *order, kh_pinned_tally **tally, Carve carve) {
    auto carve_all = [&](kh_carver *carver) {
        if (order->parts > 0) {
            kh_carve_cursors(carver, order);
            order->keys = kh_carve<Word>(carver, count);
        }
        carve(carver);
    };
    *order = {};
    order->parts = Same::READS_ONLY_WORDS ? kh_count_parts(context, open, count) : 0;
    kinhop_status status = kh_carve_channel(context, tally, carve_all);
    if (status != KINHOP_NO_MEMORY || order->parts == 0)
        return status;
    kh_recover(context);
    *order = {};
    return kh_carve_channel(context, tally, carve_all);
}

template <typename Word, typename Same>
static kinhop_status kh_find_words(kinhop_context *context, const kh_open *open, const Word *keys,
                                   Same same, const kh_lookup *lookup) {
    uint32_t count = (uint32_t)lookup->keys.count;
    kh_table_order order;
    kh_pinned_tally *unused;
    kh_lookup taken = *lookup;
    KH_TRY(
        (kh_carve_batch<Word, Same>(context, open, count, &order, &unused, [&](kh_carver *carver) {
            taken = *lookup;
            if (order.parts == 0)
                return;
            order.places = kh_carve<uint32_t>(carver, count);
            taken.values = lookup->values ? order.keys : NULL;
            taken.found = lookup->found ? kh_carve<uint8_t>(carver, count) : NULL;
        })));
    if (order.parts > 0)
        KH_TRY(kh_put_in_order(context, open, keys, NULL, count, order));
    KH_TRY(kh_launch(context, find_keys<Word, Same>, kh_row_grid(count, KH_PROBE_THREADS),
                     open->buckets, order.parts > 0 ? (const Word *)order.keys : keys, count, same,
                     (Word)lookup->fallback, (Word *)taken.values, taken.found));
    return order.parts > 0 ? kh_restore_order(context, open, order.places, &taken, lookup)
                           : KINHOP_OK;
}

/* Sets the `won` and `winners` of `claims`. */
template <typename Word, typename Same>
static kinhop_status kh_erase_words(kinhop_context *context, kh_open *open, const Word *keys,
                                    uint32_t count, Same same, kh_claims *claims) {
    kh_table_order order;
    kh_pinned_tally *tally;
    *claims = {};
    claims->count = count;
    KH_TRY(
        (kh_carve_batch<Word, Same>(context, open, count, &order, &tally, [&](kh_carver *carver) {
            claims->won = kh_carve<uint32_t>(carver, kh_divide_up(count, KH_WARP));
        })));
    if (order.parts > 0)
        KH_TRY(kh_put_in_order(context, open, keys, NULL, count, order));
    kh_buckets buckets = open->buckets;
    buckets.has_holes = true;
    KH_TRY(kh_launch(context, erase_keys<Word, Same>, kh_row_grid(count, KH_PROBE_THREADS), buckets,
                     order.parts > 0 ? (const Word *)order.keys : keys, same, *claims));
    KH_TRY(kh_count_winners(context, open, &tally->winners, claims));
    open->buckets.has_holes |= claims->winners > 0;
    open->erased += claims->winners;
    open->store.values = open->store.keys -= claims->winners;
    return KINHOP_OK;
}

/* Whether claims are quick even if every key is new. */
static inline bool kh_has_room(const kh_store *store, uint64_t count) {
    return store->keys + count <= (store->capacity + store->slots) / 2;
}

/* Sets `*fits`; if that is false, the claims have been undone. */
template <typename Word, typename Same>
static kinhop_status kh_try_claims(kinhop_context *context, kh_open *open, const Word *keys,
                                   Same same, const kh_change *change, kh_claims *claims,
                                   bool *fits) {
    uint32_t count = (uint32_t)change->keys.count;
    kh_table_order order;
    kh_pinned_tally *tally;
    unsigned *has_run_out;
    *claims = {};
    claims->count = count;
    claims->spare_count = kh_min(2 * (uint64_t)count + 1, KH_SPARE_WORDS);
    KH_TRY(
        (kh_carve_batch<Word, Same>(context, open, count, &order, &tally, [&](kh_carver *carver) {
            has_run_out = kh_carve<unsigned>(carver, 1);
            claims->slots = kh_carve<uint32_t>(carver, count);
            claims->won = kh_carve<uint32_t>(carver, kh_divide_up(count, KH_WARP));
            claims->spare = kh_carve<kh_wide>(carver, claims->spare_count);
            if (order.parts > 0 && change->values)
                order.values = kh_carve<Word>(carver, count);
            if (order.parts > 0 && change->kind != KH_ADD) {
                order.places = kh_carve<uint32_t>(carver, count);
                claims->origins = kh_carve<uint32_t>(carver, count);
            }
        })));
    claims->places = order.places;
    claims->keys = order.keys;
    claims->values = order.parts > 0 ? order.values : change->values;
    if (order.parts > 0)
        KH_TRY(kh_put_in_order(context, open, keys, change->values, count, order));

    kh_patience patience = {KH_PATIENT_STEPS,
                            kh_has_room(&open->store, count) ? NULL : has_run_out};
    if (patience.has_run_out)
        KH_TRY(kh_gpu_zero(context, has_run_out, 1));
    tally->has_given_up = false;
    KH_TRY(kh_launch(context, claim_slots<Word, Same>, kh_row_grid(count, KH_PROBE_THREADS),
                     open->buckets, order.parts > 0 ? (const Word *)order.keys : keys,
                     (Word)(change->kind == KH_ADD), same, *claims, patience,
                     &tally->has_given_up));
    KH_TRY(kh_count_winners(context, open, &tally->winners, claims));
    *fits = !tally->has_given_up && open->store.keys + claims->winners <= open->store.capacity;
    return *fits ? KINHOP_OK : kh_undo_claims(context, open, *claims);
}

template <typename Word, typename Same>
struct kh_batch_to_sketch {
    kh_buckets buckets;
    const Word *keys;
    Same same;
    bool is_empty;

    __device__ uint64_t hash(uint64_t i) const {
        return kh_hash_key(buckets, keys[i]);
    }
    __device__ bool is_held(uint64_t i) const {
        return !is_empty && kh_locate(buckets, keys[i], same).slot != KINHOP_NONE;
    }
};

/* Grows a table that the batch would surely overfill, or else rebuilds one from which many keys
 * were erased, which also clears their marks. */
template <typename Word, typename Same>
static kinhop_status kh_prepare_for(kinhop_context *context, kh_open *open, const Word *keys,
                                    uint64_t count, Same same) {
    const kh_store *store = &open->store;
    double estimate = 0;
    if (!kh_has_room(store, count))
        KH_TRY(kh_estimate_new_keys(
            context, kh_batch_to_sketch<Word, Same>{open->buckets, keys, same, store->keys == 0},
            count, &estimate));
    uint64_t least = store->keys + kh_min((uint64_t)(estimate * (1 - KH_ESTIMATE_ERROR)), count);
    uint64_t most = store->keys + kh_min((uint64_t)(estimate * (1 + KH_ESTIMATE_ERROR)) + 1, count);
    KH_TRY(kh_check_table_size(context, least));
    if (least > store->capacity)
        return kh_rebuild_open(context, open, kh_grown_capacity(store, most));
    if (!kh_may_be_lopsided(open->erased, store->slots, store->capacity))
        return KINHOP_OK;
    kinhop_status status = kh_rebuild_open(context, open, store->capacity);
    if (status != KINHOP_NO_MEMORY)
        return status;
    kh_recover(context); /* going without costs only time */
    return KINHOP_OK;
}

/* Gives every key a slot, growing the table as needed. kh_settle or kh_undo_claims must follow. */
template <typename Word, typename Same>
static kinhop_status kh_claim_words(kinhop_context *context, kh_open *open, const Word *keys,
                                    Same same, const kh_change *change, kh_claims *claims) {
    const kh_store *store = &open->store;
    KH_TRY(kh_prepare_for(context, open, keys, change->keys.count, same));
    for (;;) {
        bool fits = false;
        KH_TRY(kh_try_claims(context, open, keys, same, change, claims, &fits));
        if (fits)
            return KINHOP_OK;
        uint64_t needed = kh_max(store->keys + claims->winners, store->capacity + 1);
        KH_TRY(kh_check_table_size(context, needed));
        KH_TRY(kh_rebuild_open(context, open, kh_grown_capacity(store, needed)));
    }
}

#endif
