/* What the calls on a table share: checking the caller's arrays, and bringing them, packed, to and
 * from the table's location. An array that is already so passes straight through. */
#ifndef KH_HASH_TABLE_CALL_H
#define KH_HASH_TABLE_CALL_H

#include "gpu/array.h"
#include "hash/table.h"

typedef struct kh_table_call {
    kinhop_context *context;
    const kinhop_table *table;
    kh_pool work;
    bool has_reached; /* the table's device */
    bool has_tray;
    size_t tray_used;
    /* The caller's memory that the store works on, which a further output must keep clear of. */
    struct {
        uintptr_t begin, end;
    } lent[4];
    int lent_count;
} kh_table_call;

/* These stand for kh_enter and kh_leave. Ending waits for the work, and frees its room. */
kh_table_call kh_begin_table_call(kinhop_context *context, const kinhop_table *table);
kinhop_status kh_end_table_call(kh_table_call *call, kinhop_status status);

/* ---- Checks. An array that may be left out passes if it is NULL. ---- */

/* Fails unless there is a table, and the context may work on it. It comes first. */
kinhop_status kh_reach_table(kh_table_call *call);

/* Gives the number of keys. */
kinhop_status kh_check_keys(kh_table_call *call, const kinhop_keys *keys, uint64_t *count);

/* Any type of the table's width. */
kinhop_status kh_check_words(kh_table_call *call, const kinhop_array *array, const char *name,
                             uint64_t rows);
kinhop_status kh_check_counters(kh_table_call *call, const kinhop_array *array, const char *name,
                                uint64_t rows);
kinhop_status kh_check_bytes(kh_table_call *call, const kinhop_array *array, const char *name,
                             uint64_t rows);

/* ---- Checked arrays, in and out. All inputs are taken before any output is prepared. ---- */

/* Memory that lasts for the call; NULL on failure, with context->status set. */
void *kh_call_room(kh_table_call *call, kinhop_location location, uint64_t bytes);

/* A NULL array gives NULL. */
kinhop_status kh_take_bits(kh_table_call *call, const kinhop_array *array, const void **packed);

/* For at least one key. This is where the offsets of strings are checked. */
kinhop_status kh_take_keys(kh_table_call *call, const kinhop_keys *keys, uint64_t count,
                           kh_keys *packed);

typedef struct kh_result {
    const kinhop_array *array;
    void *packed; /* for the store to write; NULL if `array` is */
    void *relay;  /* at the array's location, if it is strided and elsewhere */
} kh_result;

/* Reserves all that delivering will need. */
kinhop_status kh_prepare_bits(kh_table_call *call, const kinhop_array *array, kh_result *result);
kinhop_status kh_deliver_bits(kh_table_call *call, const kh_result *result);

/* The same for uint64 numbers, which are converted and may not fit. There is room for them even if
 * the array is NULL. */
kinhop_status kh_prepare_numbers(kh_table_call *call, const kinhop_array *array, uint64_t rows,
                                 kh_result *result);
kinhop_status kh_deliver_numbers(kh_table_call *call, const kh_result *result, const char *name);

#endif
