/* The string table, the store that is made of it, and the conversion of text to numbers. */
#include "hash/store.h"
#include "hash/strings.h"
#include "io/text/number.h"
#include "io/text/scan.h"

#include <inttypes.h>
#include <math.h>
#include <omp.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

static uint64_t next_random(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state ^ *state >> 29;
}

enum {
    DISTINCT = 60000,
    USES = 3 * DISTINCT,
    KEY_BYTES = 48,
    STEP = 100
};

/* Keys of every length up to 40, many of which differ only in their trailing zero bytes. */
static kh_string make_key(uint32_t number, char *bytes) {
    memset(bytes, 0, KEY_BYTES);
    int digits = number < 36 ? 0 : snprintf(bytes, KEY_BYTES, "%u", number / 36);
    return (kh_string){bytes, (size_t)digits + number % 36};
}

/* The later uses come first, so that every place must be lowered. */
static void add_uses(kinhop_context *context, kh_strings *table, uint32_t *handles) {
    int failures = 0;
#pragma omp parallel for num_threads(context->threads) schedule(dynamic) reduction(+ : failures)
    for (int first = USES - STEP; first >= 0; first -= STEP) {
        char bytes[STEP][KEY_BYTES];
        kh_string keys[STEP];
        uint64_t places[STEP];
        for (int i = 0; i < STEP; i++) {
            keys[i] = make_key((uint32_t)(first + i) % DISTINCT, bytes[i]);
            places[i] = (uint64_t)(first + i) << 40;
        }
        failures += kh_strings_add(context, table, omp_get_thread_num(), keys, places, STEP,
                                   handles + first) != KINHOP_OK;
    }
    assert_int_equal(failures, 0);
}

static kinhop_context *make_context(int threads) {
    kinhop_context_options options;
    kinhop_context_options_init(&options, sizeof options);
    options.threads = threads;
    kinhop_context *context;
    assert_int_equal(kinhop_context_create(&options, &context), KINHOP_OK);
    return context;
}

static void check_table(int threads) {
    kinhop_context *context = make_context(threads);
    kh_pool pool = {0};
    kh_strings *table;
    assert_int_equal(kh_strings_create(context, &pool, 0, &table), KINHOP_OK);
    uint32_t *handles = KH_NEW(context, &pool, uint32_t, USES);
    add_uses(context, table, handles);

    kh_string_order order;
    const uint64_t *offsets;
    const char *joined;
    assert_int_equal(kh_strings_sort(context, &pool, table, &order), KINHOP_OK);
    assert_int_equal(kh_strings_join(context, &pool, &order, &offsets, &joined), KINHOP_OK);
    assert_int_equal(order.count, DISTINCT);
    for (uint32_t use = 0; use < USES; use++)
        assert_int_equal(order.numbers[handles[use]], use % DISTINCT);
    for (uint32_t number = 0; number < 2 * DISTINCT; number++) {
        char bytes[KEY_BYTES];
        kh_string key = make_key(number, bytes);
        uint64_t place;
        kh_strings_find(table, &key, 1, &place);
        assert_int_equal(place, number < DISTINCT ? (uint64_t)number << 40 : KH_NO_PLACE);
        if (number < DISTINCT) {
            assert_int_equal(offsets[number + 1] - offsets[number], key.length + 1);
            assert_memory_equal(joined + offsets[number], bytes, key.length + 1);
        }
    }
    kh_pool_release(&pool);
    kinhop_context_free(context);
}

static void strings_are_numbered_by_their_least_place(void **state) {
    (void)state;
    check_table(1);
    check_table(2);
    check_table(16);
}

/* ---- The store ---- */

static kh_store *make_store(kinhop_context *context, uint64_t capacity, uint64_t mask) {
    kinhop_table_options options = {.key_kind = KINHOP_KEYS_BYTES, .capacity = capacity};
    kh_store *store;
    assert_int_equal(kh_store_create(context, &kh_strings_cpu, &options,
                                     (kh_hasher){0x5EED5EED5EED5EEDU, mask}, &store),
                     KINHOP_OK);
    return store;
}

static kh_keys make_keys(kinhop_context *context, kh_pool *pool, const uint32_t *numbers,
                         uint32_t count) {
    char *bytes = KH_NEW(context, pool, char, (uint64_t)count *KEY_BYTES);
    uint64_t *offsets = KH_NEW_ZEROED(context, pool, uint64_t, count + 1);
    for (uint32_t i = 0; i < count; i++)
        offsets[i + 1] = offsets[i] + make_key(numbers[i], bytes + offsets[i]).length;
    return (kh_keys){count, bytes, offsets};
}

typedef struct model {
    uint64_t values[DISTINCT];
    bool present[DISTINCT];
    uint64_t keys, next_id;
} model;

static void change_model(model *truth, kh_change_kind kind, uint32_t number, uint64_t value) {
    bool is_new = !truth->present[number];
    truth->present[number] = kind != KH_ERASE;
    truth->keys += (uint64_t)truth->present[number] - !is_new;
    if (kind == KH_ADD)
        truth->values[number] = (is_new ? 0 : truth->values[number]) + value;
    else if (is_new || kind == KH_ASSIGN)
        truth->values[number] = kind == KH_NUMBER ? truth->next_id++ : value;
}

static void check_change(kinhop_context *context, kh_store *store, model *truth,
                         kh_change_kind kind, uint32_t range, uint64_t *seed) {
    kh_pool pool = {0};
    uint32_t count = range * (kind == KH_ERASE ? 3 : 1);
    uint32_t *numbers = KH_NEW(context, &pool, uint32_t, count);
    uint64_t *values = KH_NEW(context, &pool, uint64_t, count);
    uint64_t *ids = KH_NEW(context, &pool, uint64_t, count);
    for (uint32_t i = 0; i < count; i++) {
        numbers[i] = next_random(seed) % (i % 4 ? range : 3);
        values[i] = next_random(seed);
    }
    kh_change change = {kind, make_keys(context, &pool, numbers, count), values, truth->next_id,
                        ids};
    assert_int_equal(kh_strings_cpu.change(context, &pool, store, &change), KINHOP_OK);
    for (uint32_t i = 0; i < count; i++) {
        change_model(truth, kind, numbers[i], values[i]);
        if (kind == KH_NUMBER)
            assert_int_equal(ids[i], truth->values[numbers[i]]);
    }
    assert_int_equal(store->keys, truth->keys);

    for (uint32_t number = 0; number < range; number++)
        numbers[number] = number;
    kh_lookup lookup = {make_keys(context, &pool, numbers, range), 7, values, NULL};
    assert_int_equal(kh_strings_cpu.find(context, &pool, store, &lookup), KINHOP_OK);
    for (uint32_t number = 0; number < range; number++)
        assert_int_equal(values[number], truth->present[number] ? truth->values[number] : 7);
    kh_pool_release(&pool);
}

static void check_store(int threads, uint32_t range, uint64_t mask) {
    static const kh_change_kind kinds[] = {KH_NUMBER, KH_ASSIGN, KH_ERASE, KH_ADD,
                                           KH_INSERT, KH_ERASE,  KH_NUMBER};
    kinhop_context *context = make_context(threads);
    kh_store *store = make_store(context, 0, mask);
    model *truth = KH_NEW_ZEROED(context, &store->pool, model, 1);
    uint64_t seed = 3;
    for (size_t i = 0; i < KH_COUNT_OF(kinds); i++)
        check_change(context, store, truth, kinds[i], range, &seed);
    kh_store_free(store);
    kinhop_context_free(context);
}

static void racing_threads_change_a_store_as_one_would(void **state) {
    (void)state;
    check_store(5, DISTINCT, UINT64_MAX);
}

static void equal_hashes_lose_nothing(void **state) {
    (void)state;
    check_store(1, 500, 0);
}

/* Each round fills the store to its capacity, with every key twice, and then empties it. */
static void churn_does_not_swell_a_store(void **state) {
    (void)state;
    enum {
        CAPACITY = 10000
    };
    kinhop_context *context = make_context(3);
    kh_store *store = make_store(context, CAPACITY, UINT64_MAX);
    uint64_t slots = store->slots;
    for (uint32_t round = 0; round < 12; round++) {
        kh_pool pool = {0};
        uint32_t *numbers = KH_NEW(context, &pool, uint32_t, 2 * CAPACITY);
        for (uint32_t i = 0; i < 2 * CAPACITY; i++)
            numbers[i] = round * CAPACITY + i % CAPACITY;
        kh_change change = {KH_INSERT, .keys = make_keys(context, &pool, numbers, 2 * CAPACITY)};
        assert_int_equal(kh_strings_cpu.change(context, &pool, store, &change), KINHOP_OK);
        assert_int_equal(store->keys, CAPACITY);
        assert_int_equal(store->slots, slots);
        assert_in_range(store->bytes, store->key_bytes, 2 * (store->key_bytes + 40 * CAPACITY));
        change.kind = KH_ERASE;
        assert_int_equal(kh_strings_cpu.change(context, &pool, store, &change), KINHOP_OK);
        assert_int_equal(store->keys + store->key_bytes, 0);
        kh_pool_release(&pool);
    }
    kh_store_free(store);
    kinhop_context_free(context);
}

/* ---- Numbers ---- */

static void check_number(const char *text) {
    kh_value value;
    kh_number_form form = kh_parse_number((kh_string){text, strlen(text)}, &value);
    double found = form == KH_WHOLE ? (double)value.whole : value.real;
    if (form == KH_NOT_A_NUMBER || found != strtod(text, NULL))
        fail_msg("%s was read as %.17g", text, found);
}

static void numbers_round_as_strtod_does(void **state) {
    (void)state;
    uint64_t seed = 1;
    char text[64];
    for (int i = 0; i < 200000; i++) {
        uint64_t digits = next_random(&seed) >> next_random(&seed) % 64;
        int exponent = (int)(next_random(&seed) % 70) - 40;
        (void)snprintf(text, sizeof text, "%" PRIu64 "e%d", digits, exponent);
        check_number(text);
        (void)snprintf(text, sizeof text, "-%.*f", i % 24, ldexp((double)digits, exponent - 30));
        check_number(text);
        /* Halfway between two float64 values, or a little past. */
        (void)snprintf(text, sizeof text, "%" PRIu64 ".5%d", digits >> 12 | (uint64_t)1 << 52,
                       i % 2);
        check_number(text);
    }
    const char *const refused[] = {"-", ".", "1e", "e5", "0x10", "nan", "1 2", "1,23,456", "1.2.3"};
    for (size_t i = 0; i < KH_COUNT_OF(refused); i++)
        assert_false(kh_is_number((kh_string){refused[i], strlen(refused[i])}));
}

static void scanners_agree_with_the_definitions(void **state) {
    (void)state;
    enum {
        BYTES = 700,
        FIELDS = 9
    };
    static const char alphabet[] =
        "01234567890123456789012345678901234567890123456789,\"\r\n/:\xB5";
    const kh_scanner *scanner = kh_pick_scanner();
    uint64_t seed = 2;
    for (int round = 0; round < 20000; round++) {
        char text[BYTES + KH_TEXT_PADDING] = {0};
        uint32_t size = 100 + next_random(&seed) % (BYTES - 100);
        for (uint32_t i = 0; i < size; i++)
            text[i] = alphabet[next_random(&seed) % (round % 2 ? 10 : sizeof alphabet)];
        assert_int_equal(scanner->count_lines(text, size), kh_count_lines(text, size));

        uint32_t marks[2][BYTES + KH_SPARE_MARKS];
        size_t count = kh_scanner_portable.find_marks(text, 3, size, ',', marks[0]);
        assert_int_equal(scanner->find_marks(text, 3, size, ',', marks[1]), count);
        assert_memory_equal(marks[0], marks[1], count * sizeof(uint32_t));

        kh_span spans[FIELDS];
        for (uint32_t i = 0; i < FIELDS; i++)
            spans[i] = (kh_span){9 * i, 9 * i + next_random(&seed) % (round % 3 ? 10 : 23)};
        uint64_t values[FIELDS];
        size_t parsed = scanner->parse_wholes(text, spans, FIELDS, values);
        for (size_t i = 0; i <= parsed && i < FIELDS; i++) {
            uint64_t value = 0;
            size_t length = spans[i].end - spans[i].start;
            assert_int_equal(kh_parse_whole(text + spans[i].start, length, &value), i < parsed);
            if (i < parsed)
                assert_int_equal(values[i], value);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(strings_are_numbered_by_their_least_place),
        cmocka_unit_test(racing_threads_change_a_store_as_one_would),
        cmocka_unit_test(equal_hashes_lose_nothing),
        cmocka_unit_test(churn_does_not_swell_a_store),
        cmocka_unit_test(numbers_round_as_strtod_does),
        cmocka_unit_test(scanners_agree_with_the_definitions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
