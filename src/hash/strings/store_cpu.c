/* The CPU's store for string keys: a set whose records hold the values.
 *
 * A record's mark is ABSENT or PRESENT between changes. A change first finds or makes every key's
 * record, and bids on the marks of absent ones, earlier keys bidding higher. Only that can fail,
 * and then the bids are withdrawn. The highest bidders are the first occurrences of the new keys.
 *
 * An erased key keeps its record, and has it back if it returns. When absent records outweigh the
 * rest, or would make the index grow, the present ones are copied to a new set. */
#include "hash/store.h"
#include "hash/strings/set.h"

#include <omp.h>
#include <string.h>

/* At this load, nine keys in ten still lie in their home bucket. */
#define DEFAULT_LOAD 0.75

#define ABSENT 0U
#define PRESENT 0x80000000U /* above every bid for an absent record */

enum {
    TASK_KEYS = 1 << 14, /* fewer are not worth waking a thread for */
    LEAST_CAPACITY = 16,
    PREFETCH_AHEAD = 16,
    ABSENT_SHARE = 8 /* of the room; winning back less would not pay for the copying */
};

typedef struct string_store {
    kh_store store;
    kh_string_set set;
    uint64_t dropped_bytes; /* of the records that have been left absent since the set was made */
} string_store;

static bool is_present(const kh_record *record) {
    return record && record->mark == PRESENT;
}

static size_t gather_keys(const kh_keys *keys, uint64_t first, uint64_t end, kh_string *strings) {
    size_t count = kh_min(KH_RECORD_BATCH, end - first);
    const uint64_t *offsets = keys->offsets + first;
    const char *bytes = keys->data ? keys->data : "";
    for (size_t i = 0; i < count; i++)
        strings[i] = (kh_string){bytes + offsets[i], offsets[i + 1] - offsets[i]};
    return count;
}

static size_t find_batch(const kh_store *store, const kh_keys *keys, uint64_t first,
                         kh_record **records) {
    kh_string strings[KH_RECORD_BATCH];
    size_t count = gather_keys(keys, first, keys->count, strings);
    kh_set_find(&((const string_store *)store)->set, strings, count, records);
    return count;
}

/* ---- The set, and its renewal ---- */

static kinhop_status copy_block(kinhop_context *context, kh_record_block *block,
                                kh_string_set *to) {
    for (kh_record *next = kh_next_record(block, NULL); next;) {
        kh_string keys[KH_RECORD_BATCH];
        uint64_t values[KH_RECORD_BATCH];
        kh_record *copies[KH_RECORD_BATCH];
        size_t count = 0;
        for (; next && count < KH_RECORD_BATCH; next = kh_next_record(block, next)) {
            keys[count] = kh_record_string(next);
            values[count] = next->value;
            count += is_present(next);
        }
        KH_TRY(kh_set_add(context, to, omp_get_thread_num(), keys, count, copies));
        for (size_t i = 0; i < count; i++) {
            kh_put_value(copies[i], values[i]);
            kh_put_mark(copies[i], PRESENT);
        }
    }
    return KINHOP_OK;
}

static kinhop_status copy_present(kinhop_context *context, kh_pool *work, const string_store *table,
                                  kh_string_set *to) {
    kh_block_list all;
    KH_TRY(kh_set_list(context, work, &table->set, &all));
    KH_TRY(kh_set_reserve(context, to, table->store.capacity));
    KH_TRY(kh_set_admit(context, to, context->threads));
    _Atomic int failure = KINHOP_OK;
#pragma omp parallel for num_threads(context->threads) if (table->store.keys > TASK_KEYS)          \
    schedule(dynamic)
    for (uint64_t b = 0; b < all.count; b++) {
        kinhop_status status = failure ? KINHOP_OK : copy_block(context, all.blocks[b], to);
        if (status != KINHOP_OK)
            failure = (int)status;
    }
    return (kinhop_status)failure;
}

static kinhop_status renew(kinhop_context *context, kh_pool *work, string_store *table) {
    kh_string_set fresh = {.pool = table->set.pool, .options = table->set.options};
    kinhop_status status = copy_present(context, work, table, &fresh);
    kh_set_free(status == KINHOP_OK ? &table->set : &fresh);
    if (status == KINHOP_OK) {
        table->set = fresh;
        table->dropped_bytes = 0;
    }
    return status;
}

/* Whether absent records are worth removing, before so many keys are added. */
static bool is_littered(const string_store *table, uint64_t coming) {
    const kh_store *store = &table->store;
    uint64_t records = kh_set_count(&table->set);
    uint64_t needed_bytes =
        store->key_bytes + store->keys * kh_record_bytes(0) + store->capacity * sizeof(kh_record *);
    return table->dropped_bytes > needed_bytes ||
           (records + coming > table->set.room &&
            records - store->keys > table->set.room / ABSENT_SHARE);
}

static void take_stock(string_store *table) {
    kh_store *store = &table->store;
    if (store->keys > store->capacity)
        store->capacity = kh_min(table->set.room, KINHOP_MAX_TABLE_KEYS);
    store->values = store->keys;
    store->slots = kh_set_slots(&table->set);
    store->bytes = sizeof *table + kh_set_bytes(&table->set);
}

static kinhop_status reserve(kinhop_context *context, kh_pool *work, kh_store *store,
                             uint64_t capacity) {
    (void)work;
    string_store *table = (string_store *)store;
    if (store->options.max_load == 0)
        store->options.max_load = DEFAULT_LOAD;
    store->options.probing = KINHOP_PROBING_LINEAR;
    table->set.pool = &store->pool;
    table->set.options =
        (kh_set_options){.hasher = store->hasher, .max_load = store->options.max_load};
    capacity = kh_max(kh_max(capacity, store->capacity), LEAST_CAPACITY);
    KH_TRY(kh_set_reserve(context, &table->set, capacity));
    store->capacity = capacity;
    take_stock(table);
    return KINHOP_OK;
}

/* ---- Changes ---- */

/* A run of keys. Its bidders are those whose bid was once the highest. */
typedef struct task {
    uint64_t first, end;
    uint32_t *bidders;
    uint32_t bidder_count;
    uint64_t key_bytes; /* of the bidders, once only the winners are left */
    uint64_t next_id;
} task;

typedef struct batch {
    kinhop_context *context;
    string_store *table;
    const kh_change *change;
    kh_record **records; /* a key each */
    task *tasks;
    uint64_t task_count;
    _Atomic int failure;
} batch;

static void run_tasks(batch *job, void (*step)(batch *job, task *part)) {
#pragma omp parallel for num_threads(job->context->threads) if (job->task_count > 1)               \
    schedule(dynamic)
    for (uint64_t t = 0; t < job->task_count; t++) {
        task part = job->tasks[t]; /* its neighbours share its cache line */
        step(job, &part);
        job->tasks[t] = part;
    }
}

static uint32_t bid_as_first(uint64_t key) {
    return PRESENT - 1 - (uint32_t)key;
}

static uint32_t bid_as_last(uint64_t key) {
    return PRESENT + 1 + (uint32_t)key;
}

static void bid_for_absent(batch *job, task *part) {
    kh_string keys[KH_RECORD_BATCH];
    for (uint64_t i = part->first; i < part->end && !job->failure;) {
        size_t count = gather_keys(&job->change->keys, i, part->end, keys);
        kinhop_status status = kh_set_add(job->context, &job->table->set, omp_get_thread_num(),
                                          keys, count, job->records + i);
        if (status != KINHOP_OK) {
            job->failure = (int)status;
            return;
        }
        for (uint64_t end = i + count; i < end; i++)
            if (kh_raise_mark(job->records[i], bid_as_first(i)))
                part->bidders[part->bidder_count++] = (uint32_t)i;
    }
}

static void keep_winners(batch *job, task *part) {
    uint32_t kept = 0;
    for (uint32_t b = 0; b < part->bidder_count; b++) {
        uint32_t i = part->bidders[b];
        if (job->records[i]->mark == bid_as_first(i)) {
            part->bidders[kept++] = i;
            part->key_bytes += job->records[i]->length;
        }
    }
    part->bidder_count = kept;
}

static void withdraw_bids(batch *job, task *part) {
    for (uint32_t b = 0; b < part->bidder_count; b++)
        kh_put_mark(job->records[part->bidders[b]], ABSENT);
}

static void install_winners(batch *job, task *part) {
    kh_change_kind kind = job->change->kind;
    const uint64_t *values = kind == KH_INSERT || kind == KH_ASSIGN ? job->change->values : NULL;
    for (uint32_t b = 0; b < part->bidder_count; b++) {
        uint32_t i = part->bidders[b];
        kh_put_value(job->records[i], kind == KH_NUMBER ? part->next_id + b
                                      : values          ? values[i]
                                                        : 0);
        kh_put_mark(job->records[i], PRESENT);
    }
}

static kh_record *fetch_record(const batch *job, const task *part, uint64_t key) {
    __builtin_prefetch(job->records[kh_min(key + PREFETCH_AHEAD, part->end - 1)]);
    return job->records[key];
}

/* Goes backwards, so that a task raises no mark twice. */
static void bid_to_assign(batch *job, task *part) {
    part->bidder_count = 0;
    for (uint64_t i = part->end; i-- > part->first;) {
        __builtin_prefetch(job->records[kh_max(i, part->first + PREFETCH_AHEAD) - PREFETCH_AHEAD]);
        if (kh_raise_mark(job->records[i], bid_as_last(i)))
            part->bidders[part->bidder_count++] = (uint32_t)i;
    }
}

static void assign_values(batch *job, task *part) {
    const uint64_t *values = job->change->values;
    for (uint32_t b = 0; b < part->bidder_count; b++) {
        uint32_t i = part->bidders[b];
        __builtin_prefetch(
            job->records[part->bidders[kh_min(b + PREFETCH_AHEAD, part->bidder_count - 1)]]);
        if (job->records[i]->mark == bid_as_last(i)) {
            kh_put_value(job->records[i], values ? values[i] : 0);
            kh_put_mark(job->records[i], PRESENT);
        }
    }
}

static void add_amounts(batch *job, task *part) {
    const uint64_t *amounts = job->change->values;
    kh_combiner combiner = {0};
    for (uint64_t i = part->first; i < part->end; i++)
        kh_combine(&combiner, fetch_record(job, part, i), amounts ? amounts[i] : 1);
    kh_settle_sums(&combiner);
}

static void write_ids(batch *job, task *part) {
    uint64_t *ids = job->change->ids;
    for (uint64_t i = part->first; i < part->end; i++)
        ids[i] = fetch_record(job, part, i)->value;
}

static kinhop_status cut_into_tasks(batch *job, kh_pool *work) {
    uint64_t count = job->change->keys.count;
    job->task_count = kh_divide_up(count, TASK_KEYS);
    job->tasks = KH_NEW(job->context, work, task, job->task_count);
    job->records = KH_NEW(job->context, work, kh_record *, count);
    uint32_t *bidders = KH_NEW(job->context, work, uint32_t, count);
    if (!job->tasks || !job->records || !bidders)
        return KINHOP_NO_MEMORY;
    for (uint64_t first = 0; first < count; first += TASK_KEYS)
        job->tasks[first / TASK_KEYS] = (task){
            .first = first, .end = kh_min(first + TASK_KEYS, count), .bidders = bidders + first};
    return KINHOP_OK;
}

/* Makes all of the batch's keys present, or none that was not. */
static kinhop_status admit_keys(batch *job) {
    kh_store *store = &job->table->store;
    run_tasks(job, bid_for_absent);
    run_tasks(job, keep_winners);
    uint64_t keys = 0;
    uint64_t key_bytes = 0;
    for (task *part = job->tasks; part < job->tasks + job->task_count; part++) {
        part->next_id = job->change->next_id + keys;
        keys += part->bidder_count;
        key_bytes += part->key_bytes;
    }
    kinhop_status status = job->failure ? (kinhop_status)job->failure
                                        : kh_check_table_size(job->context, store->keys + keys);
    run_tasks(job, status == KINHOP_OK ? install_winners : withdraw_bids);
    if (status != KINHOP_OK) {
        job->table->dropped_bytes += key_bytes + keys * kh_record_bytes(0);
        return status;
    }
    store->keys += keys;
    store->key_bytes += key_bytes;
    return KINHOP_OK;
}

static kinhop_status put_keys(kinhop_context *context, kh_pool *work, string_store *table,
                              const kh_change *change) {
    batch job = {.context = context, .table = table, .change = change};
    if (is_littered(table, change->keys.count))
        KH_TRY(renew(context, work, table));
    KH_TRY(kh_set_admit(context, &table->set, context->threads));
    KH_TRY(cut_into_tasks(&job, work));
    uint64_t expected = table->store.keys + change->keys.count;
    KH_TRY(admit_keys(&job));
    if (change->kind == KH_ASSIGN && table->store.keys < expected) {
        run_tasks(&job, bid_to_assign);
        run_tasks(&job, assign_values);
    } else if (change->kind == KH_ADD) {
        run_tasks(&job, add_amounts);
    } else if (change->kind == KH_NUMBER && change->ids) {
        run_tasks(&job, write_ids);
    }
    return KINHOP_OK;
}

static void erase_keys(kinhop_context *context, kh_pool *work, string_store *table,
                       const kh_keys *keys) {
    uint64_t erased = 0;
    uint64_t key_bytes = 0;
#pragma omp parallel for num_threads(context->threads) if (keys->count > TASK_KEYS) reduction(+ : erased, key_bytes)
    for (uint64_t first = 0; first < keys->count; first += KH_RECORD_BATCH) {
        kh_record *records[KH_RECORD_BATCH];
        size_t count = find_batch(&table->store, keys, first, records);
        for (size_t i = 0; i < count; i++)
            if (is_present(records[i]) && atomic_exchange(&records[i]->mark, ABSENT) == PRESENT) {
                erased++;
                key_bytes += records[i]->length;
            }
    }
    table->store.keys -= erased;
    table->store.key_bytes -= key_bytes;
    table->dropped_bytes += key_bytes + erased * kh_record_bytes(0);
    if (is_littered(table, 0) && renew(context, work, table) != KINHOP_OK)
        kh_recover(context); /* the keys are gone all the same */
}

static kinhop_status apply(kinhop_context *context, kh_pool *work, kh_store *store,
                           const kh_change *change) {
    string_store *table = (string_store *)store;
    kinhop_status status = KINHOP_OK;
    if (change->kind == KH_ERASE)
        erase_keys(context, work, table, &change->keys);
    else
        status = put_keys(context, work, table, change);
    take_stock(table);
    return status;
}

/* ---- Reading ---- */

static kinhop_status find(kinhop_context *context, kh_pool *work, const kh_store *store,
                          const kh_lookup *lookup) {
    (void)work;
    uint64_t *values = lookup->values;
#pragma omp parallel for num_threads(context->threads) if (lookup->keys.count > TASK_KEYS)         \
    schedule(dynamic, TASK_KEYS / KH_RECORD_BATCH)
    for (uint64_t first = 0; first < lookup->keys.count; first += KH_RECORD_BATCH) {
        kh_record *records[KH_RECORD_BATCH];
        size_t count = find_batch(store, &lookup->keys, first, records);
        for (size_t i = 0; values && i < count; i++)
            values[first + i] = is_present(records[i]) ? records[i]->value : lookup->fallback;
        for (size_t i = 0; lookup->found && i < count; i++)
            lookup->found[first + i] = is_present(records[i]);
    }
    return KINHOP_OK;
}

/* Writes a block's entries from `*row` and `*offset` on, and moves those past them. */
static void export_block(kh_record_block *block, const kh_entries *entries, uint64_t *row,
                         uint64_t *offset) {
    uint64_t next = *row;
    uint64_t at = *offset;
    for (kh_record *record = NULL; (record = kh_next_record(block, record));) {
        if (!is_present(record))
            continue;
        if (entries->offsets) {
            entries->offsets[next] = at;
            memcpy((char *)entries->keys + at, record->words, record->length);
        }
        if (entries->values)
            ((uint64_t *)entries->values)[next] = record->value;
        next++;
        at += record->length;
    }
    *row = next;
    *offset = at;
}

static kinhop_status export_entries(kinhop_context *context, kh_pool *work, const kh_store *store,
                                    const kh_entries *entries) {
    kh_block_list all;
    KH_TRY(kh_set_list(context, work, &((const string_store *)store)->set, &all));
    uint64_t *rows = KH_NEW_ZEROED(context, work, uint64_t, 2 * all.count);
    if (!rows)
        return KINHOP_NO_MEMORY;
    uint64_t *offsets = rows + all.count;
#pragma omp parallel for num_threads(context->threads) if (store->keys > TASK_KEYS)                \
    schedule(dynamic)
    for (uint64_t b = 0; b < all.count; b++)
        export_block(all.blocks[b], &(kh_entries){0}, &rows[b], &offsets[b]);
    kh_accumulate(rows, all.count);
    kh_accumulate(offsets, all.count);
#pragma omp parallel for num_threads(context->threads) if (store->keys > TASK_KEYS)                \
    schedule(dynamic)
    for (uint64_t b = 0; b < all.count; b++)
        export_block(all.blocks[b], entries, &rows[b], &offsets[b]);
    if (entries->offsets)
        entries->offsets[store->keys] = store->key_bytes;
    return KINHOP_OK;
}

const kh_store_methods kh_strings_cpu = {.reserve = reserve,
                                         .change = apply,
                                         .find = find,
                                         .export_entries = export_entries,
                                         .store_bytes = sizeof(string_store)};
