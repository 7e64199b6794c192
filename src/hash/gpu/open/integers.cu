/* The store of integer keys by open addressing, where a key is its own word. */
#include "hash/gpu/open/probes.cuh"

static kinhop_status find(kinhop_context *context, kh_pool *, const kh_store *store,
                          const kh_lookup *lookup) {
    const kh_open *open = (const kh_open *)store;
    return kh_with_word(open, [&](auto word) {
        const auto *keys = (const decltype(word) *)lookup->keys.data;
        return kh_find_words(context, open, keys, kh_same_integer{}, lookup);
    });
}

static kinhop_status change(kinhop_context *context, kh_pool *work, kh_store *store,
                            const kh_change *change) {
    kh_open *open = (kh_open *)store;
    kh_claims claims;
    return kh_with_word(open, [&](auto word) {
        const auto *keys = (const decltype(word) *)change->keys.data;
        if (change->kind == KH_ERASE)
            return kh_erase_words(context, open, keys, (uint32_t)change->keys.count,
                                  kh_same_integer{}, &claims);
        KH_TRY(kh_claim_words(context, open, keys, kh_same_integer{}, change, &claims));
        return kh_settle(context, work, open, change, claims);
    });
}

static kinhop_status export_entries(kinhop_context *context, kh_pool *, const kh_store *store,
                                    const kh_entries *entries) {
    return kh_export_words(context, (const kh_open *)store, entries->keys, entries->values);
}

const kh_store_methods kh_open_gpu = {kh_reserve_open, change, find, export_entries, NULL, NULL,
                                      sizeof(kh_open)};
