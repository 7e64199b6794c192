/* The calls that read a table. One with a single value a key counts and retrieves by finding. */
#include "hash/table_call.h"
#include "hash/table_passes.h"

#include <inttypes.h>

static kinhop_status begin(kh_table_call *call, const char *phase, uint64_t count) {
    kh_begin_phase(call->context, phase, call->table->location);
    return kh_progress(call->context, 0, count);
}

static kinhop_status look_up(kh_table_call *call, const kh_lookup *lookup) {
    const kh_store *store = call->table->store;
    return store->methods->find(call->context, &call->work, store, lookup);
}

static kinhop_status find(kh_table_call *call, const kinhop_keys *keys, uint64_t fallback,
                          const kinhop_array *values, const kinhop_array *found) {
    uint64_t count = 0;
    KH_TRY(kh_reach_table(call));
    KH_TRY(kh_check_keys(call, keys, &count));
    KH_TRY(kh_check_words(call, values, "values", count));
    KH_TRY(kh_check_bytes(call, found, "found flags", count));
    if (count == 0)
        return KINHOP_OK;
    KH_TRY(begin(call, "find", count));

    kh_keys packed;
    kh_result value_result;
    kh_result found_result;
    KH_TRY(kh_take_keys(call, keys, count, &packed));
    KH_TRY(kh_prepare_bits(call, values, &value_result));
    KH_TRY(kh_prepare_bits(call, found, &found_result));
    KH_TRY(look_up(call, &(kh_lookup){packed, fallback, value_result.packed, found_result.packed}));
    KH_TRY(kh_deliver_bits(call, &value_result));
    return kh_deliver_bits(call, &found_result);
}

kinhop_status kinhop_table_find(kinhop_context *context, const kinhop_table *table,
                                const kinhop_keys *keys, uint64_t fallback,
                                const kinhop_array *values, const kinhop_array *found) {
    kh_table_call call = kh_begin_table_call(context, table);
    return kh_end_table_call(&call, find(&call, keys, fallback, values, found));
}

/* A table with one value a key also writes those to `values`, unless that is NULL. */
static kinhop_status count_packed(kh_table_call *call, const kh_keys *keys, uint64_t *counts,
                                  void *values) {
    const kinhop_table *table = call->table;
    if (table->options.many_values)
        return table->store->methods->count(call->context, &call->work, table->store, keys, counts);
    uint8_t *found = kh_call_room(call, table->location, keys->count);
    if (!found)
        return call->context->status;
    KH_TRY(look_up(call, &(kh_lookup){.keys = *keys, .values = values, .found = found}));
    return KH_PASS(kh_count_found, table->location, call->context, found, keys->count, counts);
}

static kinhop_status count_values(kh_table_call *call, const kinhop_keys *keys,
                                  const kinhop_array *counts, uint64_t *total) {
    uint64_t count = 0;
    if (total)
        *total = 0;
    KH_TRY(kh_reach_table(call));
    KH_TRY(kh_check_keys(call, keys, &count));
    KH_TRY(kh_check_counters(call, counts, "counts", count));
    if (count == 0)
        return KINHOP_OK;
    KH_TRY(begin(call, "count", count));

    kh_keys packed;
    kh_result result;
    KH_TRY(kh_take_keys(call, keys, count, &packed));
    KH_TRY(kh_prepare_numbers(call, counts, count, &result));
    KH_TRY(count_packed(call, &packed, result.packed, NULL));
    if (total)
        KH_TRY(KH_PASS(kh_sum_counts, call->table->location, call->context, result.packed, count,
                       total));
    return kh_deliver_numbers(call, &result, "counts");
}

kinhop_status kinhop_table_count(kinhop_context *context, const kinhop_table *table,
                                 const kinhop_keys *keys, const kinhop_array *counts,
                                 uint64_t *total) {
    kh_table_call call = kh_begin_table_call(context, table);
    return kh_end_table_call(&call, count_values(&call, keys, counts, total));
}

/* Where each key's values go, and their number. `firsts` is as count_packed's `values`. */
static kinhop_status place_values(kh_table_call *call, const kh_keys *keys, uint64_t *offsets,
                                  void *firsts, uint64_t *total) {
    kinhop_context *context = call->context;
    kinhop_location location = call->table->location;
    if (keys->count > 0)
        KH_TRY(count_packed(call, keys, offsets, firsts));
    KH_TRY(kh_fill(context, offsets + keys->count, location, 0, sizeof *offsets));
    KH_TRY(KH_PASS(kh_scan_counts, location, context, &call->work, offsets, keys->count + 1));
    return kh_copy(context, total, KINHOP_HOST, offsets + keys->count, location, sizeof *total);
}

static kinhop_status retrieve_packed(kh_table_call *call, const kh_keys *keys, uint64_t *offsets,
                                     const kinhop_array *values) {
    kinhop_context *context = call->context;
    const kinhop_table *table = call->table;
    size_t width = kh_type_size(values->type);
    bool many = table->options.many_values;
    void *firsts = many ? NULL : kh_call_room(call, table->location, keys->count * width);
    KH_TRY(context->status);
    uint64_t total = 0;
    KH_TRY(place_values(call, keys, offsets, firsts, &total));
    if (values->rows != total)
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT,
                       "The keys have %" PRIu64 " values, and the array for them has %" PRIu64
                       " rows.",
                       total, values->rows);
    if (total == 0)
        return KINHOP_OK;

    kh_result result;
    KH_TRY(kh_prepare_bits(call, values, &result));
    kh_packing packing = {result.packed, firsts, offsets, width, keys->count};
    KH_TRY(many ? table->store->methods->retrieve(context, &call->work, table->store, keys, offsets,
                                                  total, result.packed)
                : KH_PASS(kh_pack_found, table->location, context, &packing));
    return kh_deliver_bits(call, &result);
}

static kinhop_status retrieve(kh_table_call *call, const kinhop_keys *keys,
                              const kinhop_array *offsets, const kinhop_array *values) {
    uint64_t count = 0;
    KH_TRY(kh_reach_table(call));
    KH_TRY(kh_check_keys(call, keys, &count));
    KH_TRY(kh_check_counters(call, offsets, "offsets", count + 1));
    KH_TRY(kh_check_words(call, values, "values", KH_ANY_LENGTH));
    if (!values)
        return KH_FAIL(call->context, KINHOP_BAD_ARGUMENT, "The array of values is NULL.");
    KH_TRY(begin(call, "retrieve", count));

    kh_keys packed = {0};
    kh_result result;
    if (count > 0)
        KH_TRY(kh_take_keys(call, keys, count, &packed));
    KH_TRY(kh_prepare_numbers(call, offsets, count + 1, &result));
    KH_TRY(retrieve_packed(call, &packed, result.packed, values));
    return kh_deliver_numbers(call, &result, "offsets");
}

kinhop_status kinhop_table_retrieve(kinhop_context *context, const kinhop_table *table,
                                    const kinhop_keys *keys, const kinhop_array *offsets,
                                    const kinhop_array *values) {
    kh_table_call call = kh_begin_table_call(context, table);
    return kh_end_table_call(&call, retrieve(&call, keys, offsets, values));
}

static kinhop_status check_export(kh_table_call *call, const kinhop_keys *keys,
                                  const kinhop_array *values) {
    KH_TRY(kh_reach_table(call));
    const kh_store *store = call->table->store;
    KH_TRY(kh_check_words(call, values, "values", store->values));
    if (!keys)
        return KINHOP_OK;
    uint64_t count = 0;
    KH_TRY(kh_check_keys(call, keys, &count));
    if (count != store->values)
        return KH_FAIL(call->context, KINHOP_BAD_ARGUMENT,
                       "The table has %" PRIu64 " keys to write, and there is room for %" PRIu64
                       ".",
                       store->values, count);
    if (kh_has_strings(&call->table->options))
        return kh_check_bytes(call, &keys->data, "keys' bytes", store->key_bytes);
    return KINHOP_OK;
}

static kinhop_status export_table(kh_table_call *call, const kinhop_keys *keys,
                                  const kinhop_array *values) {
    KH_TRY(check_export(call, keys, values));
    const kinhop_table *table = call->table;
    const kh_store *store = table->store;
    KH_TRY(begin(call, "export", store->values));

    kh_result key_result;
    kh_result value_result;
    kh_result offsets = {0};
    KH_TRY(kh_prepare_bits(call, keys ? &keys->data : NULL, &key_result));
    KH_TRY(kh_prepare_bits(call, values, &value_result));
    if (keys && kh_has_strings(&table->options))
        KH_TRY(kh_prepare_numbers(call, &keys->offsets, store->values + 1, &offsets));
    kh_entries entries = {key_result.packed, offsets.packed, value_result.packed};
    if (store->values > 0)
        KH_TRY(store->methods->export_entries(call->context, &call->work, store, &entries));
    else if (offsets.packed)
        KH_TRY(kh_fill(call->context, offsets.packed, table->location, 0, sizeof(uint64_t)));
    KH_TRY(kh_deliver_numbers(call, &offsets, "keys' offsets"));
    KH_TRY(kh_deliver_bits(call, &key_result));
    return kh_deliver_bits(call, &value_result);
}

kinhop_status kinhop_table_export(kinhop_context *context, const kinhop_table *table,
                                  const kinhop_keys *keys, const kinhop_array *values) {
    kh_table_call call = kh_begin_table_call(context, table);
    return kh_end_table_call(&call, export_table(&call, keys, values));
}
