/* What only chaining and cuckoo hashing do on the GPU: runs of values that move as they grow, full
 * buckets, and rebuilding with another hasher. */
#include "hash/table.h"
#include "support/saboteur.h"

static kinhop_table *make_table(kinhop_context *context, kinhop_scheme scheme, uint64_t capacity,
                                kh_hasher hasher) {
    kinhop_table_options options;
    kinhop_table_options_init(&options, sizeof options);
    options.scheme = scheme;
    options.many_values = scheme == KINHOP_SCHEME_CHAINED;
    options.capacity = capacity;
    options.max_load = KINHOP_MAX_LOAD;
    kinhop_table *table = NULL;
    ASSERT_OK(context, kh_table_create(context, &options, hasher, NULL, &table));
    return table;
}

static kinhop_array numbers_below(backend *on, uint64_t count) {
    uint64_t *numbers = ALLOCATE(on, uint64_t, count);
    for (uint64_t i = 0; i < count; i++)
        numbers[i] = i;
    return place(on, numbers, KINHOP_UINT64, count);
}

/* Each key is its own value. */
static kinhop_status insert_below(backend *on, kinhop_context *context, kinhop_table *table,
                                  uint64_t count) {
    kinhop_keys keys = kinhop_integer_keys(numbers_below(on, count));
    return kinhop_table_insert(context, table, &keys, &keys.data);
}

static void assert_holds_below(backend *on, const kinhop_table *table, uint64_t count,
                               uint64_t asked) {
    kinhop_keys keys = kinhop_integer_keys(numbers_below(on, asked));
    kinhop_array values = numbers_below(on, asked + 1);
    values.data = (uint64_t *)values.data + 1;
    values.rows = asked;
    ASSERT_OK(on->context, kinhop_table_find(on->context, table, &keys, UINT64_MAX, &values, NULL));
    const uint64_t *found = fetch(on, &values);
    for (uint64_t key = 0; key < asked; key++)
        assert_int_equal(found[key], key < count ? key : UINT64_MAX);
    assert_int_equal(table->store->keys, count);
}

/* The hasher has 64 pairs of buckets to give, so the second batch moves keys about and then fails.
 */
static void test_a_cuckoo_rebuild_without_memory_loses_nothing(void **state) {
    enum {
        HELD = 24,
        WANTED = 400
    };
    backend *on = backend_of(state);
    for (saboteur fault = {.on = on, .is_brief = true}; next_fault(&fault);) {
        kinhop_context *context = fault.context;
        kh_hasher poor = {1, 0xE0000000E0000000U};
        kinhop_table *table = make_table(context, KINHOP_SCHEME_CUCKOO, WANTED, poor);
        ASSERT_OK(context, insert_below(on, context, table, HELD));
        while (FAILS(&fault, insert_below(on, context, table, WANTED)))
            assert_holds_below(on, table, HELD, WANTED);
        assert_holds_below(on, table, WANTED, 2 * (uint64_t)WANTED);
        assert_int_equal(table->store->hasher.mask, UINT64_MAX);
        kinhop_table_free(table);
    }
}

/* A small table may need another hasher, but a large one that does has given up too soon. */
static void test_cuckoo_tables_fill_to_the_brim(void **state) {
    backend *on = backend_of(state);
    uint64_t most = is_quick_gpu(on) ? 8000000 : 8000;
    for (uint64_t count = 1; count < most; count += 1 + count / 2) {
        kinhop_table *table =
            make_table(on->context, KINHOP_SCHEME_CUCKOO, count, (kh_hasher){count, UINT64_MAX});
        uint64_t slots = table->store->slots;
        ASSERT_OK(on->context, insert_below(on, on->context, table, count));
        assert_holds_below(on, table, count, count + 10);
        assert_int_equal(table->store->slots, slots);
        if (count > 4000)
            assert_int_equal(table->store->hasher.seed, count);
        kinhop_table_free(table);
    }
}

/* In each round key k gets 3^k values, so runs of every length are appended to and moved. */
static void test_runs_of_any_length_keep_their_order(void **state) {
    enum {
        KEYS = 7,
        ROWS = 1093,
        ROUNDS = 6,
        TOTAL = ROWS * ROUNDS,
        STEP = 400 /* shuffles the rows */
    };
    backend *on = backend_of(state);
    uint64_t *words = ALLOCATE(on, uint64_t, ROWS);
    for (uint64_t key = 0, row = 0; key < KEYS; key++)
        for (uint64_t end = 3 * row + 1; row < end; row++)
            words[row * STEP % ROWS] = key;
    kinhop_keys keys = kinhop_integer_keys(place(on, words, KINHOP_UINT64, ROWS));
    kinhop_array values = numbers_below(on, TOTAL);
    kinhop_table *table =
        make_table(on->context, KINHOP_SCHEME_CHAINED, 0, (kh_hasher){1, UINT64_MAX});
    for (uint64_t round = 0; round < ROUNDS; round++) {
        kinhop_array batch = values;
        batch.data = (uint64_t *)values.data + round * ROWS;
        batch.rows = ROWS;
        ASSERT_OK(on->context, kinhop_table_insert(on->context, table, &keys, &batch));
    }
    keys = kinhop_integer_keys(numbers_below(on, KEYS));
    ASSERT_OK(on->context, kinhop_table_retrieve(on->context, table, &keys, NULL, &values));
    const uint64_t *retrieved = fetch(on, &values);
    for (uint64_t key = 0; key < KEYS; key++)
        for (uint64_t value = 0; value < TOTAL; value++)
            if (words[value % ROWS] == key)
                assert_int_equal(*retrieved++, value);
    kinhop_table_free(table);
}

#define ON_THE_GPU(test)                                                                           \
    { #test " on the GPU", test, open_gpu, close_backend, NULL }

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_THE_GPU(test_a_cuckoo_rebuild_without_memory_loses_nothing),
        ON_THE_GPU(test_cuckoo_tables_fill_to_the_brim),
        ON_THE_GPU(test_runs_of_any_length_keep_their_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
