/* Every kind of table against a plain model, on every back end. An argument such as "*CPU" picks
 * tests by name, and KINHOP_TEST_STORE one store. */
#include "support/table_model.h"

#include <omp.h>

static const double loads[] = {0.5, 0.95};

static key_batch run_of(uint32_t first, uint32_t count) {
    return (key_batch){count, first, count, false};
}

static void wander(table_model *model, int steps, uint32_t most) {
    open_model(model);
    take_step(model, FIND_STEP, run_of(0, model->pool_size));
    for (int step = 0; step < steps; step++)
        take_random_step(model, most);
    take_step(model, FIND_STEP, run_of(0, model->pool_size));
    close_model(model);
}

static void test_random_steps_agree_with_the_model(void **state) {
    backend *on = backend_of(state);
    kinhop_table_options options;
    uint64_t seed = 0;
    for (int kind = 0; next_table_kind(&kind, &options);) {
        for (uint32_t i = 0; i < KH_COUNT_OF(loads) * (KEY_SHAPES + 1); i++) {
            bool is_tiny = i / 2 == KEY_SHAPES;
            options.max_load = loads[i % 2];
            table_model model = {.on = on,
                                 .options = options,
                                 .shape = is_tiny ? EDGE_KEYS : i / 2,
                                 .pool_size = is_tiny ? 4 : 600,
                                 .seed = 100 * (uint64_t)kind + seed++ % 100,
                                 .mixes_arrays = true};
            wander(&model, on->is_slow ? 12 : 60, 300);
        }
    }
}

static void test_forced_collisions_lose_nothing(void **state) {
    static const uint64_t masks[] = {0, 7, 0xE000000000000000U, 0x0000010180000000U};
    backend *on = backend_of(state);
    kinhop_table_options options;
    for (int kind = 0; next_table_kind(&kind, &options);) {
        for (uint32_t i = 0; i < KH_COUNT_OF(masks); i++) {
            options.max_load = loads[(i + kind) % 2];
            table_model model = {.on = on,
                                 .options = options,
                                 .shape = (i + kind) % KEY_SHAPES,
                                 .pool_size = 200,
                                 .seed = 10 * (uint64_t)kind + i,
                                 .hash_bits_lost = ~masks[i]};
            wander(&model, on->is_slow ? 12 : 40, 150);
        }
    }
}

/* Filled to the brim, a table neither grows nor loses a key. */
static void test_a_table_holds_its_capacity(void **state) {
    backend *on = backend_of(state);
    kinhop_table_options options;
    for (int kind = 0; next_table_kind(&kind, &options);) {
        options.capacity = 1000;
        options.max_load = KINHOP_MAX_LOAD;
        table_model model = {.on = on, .options = options, .pool_size = 20000};
        open_model(&model);
        kinhop_table_summary before = table_summary(model.table);
        assert_in_range(before.capacity, 1000, model.pool_size - 100);
        uint32_t room = (uint32_t)before.capacity;
        take_step(&model, INSERT_STEP, run_of(0, room / 2));
        take_step(&model, INSERT_STEP, run_of(0, room));
        assert_int_equal(table_summary(model.table).slots, before.slots);
        take_step(&model, FIND_STEP, run_of(0, room + 100));
        take_step(&model, INSERT_STEP, run_of(room, 1));
        close_model(&model);
    }
}

/* Past the sizes at which the CPU uses its threads, and the GPU's open addressing partitions the
 * keys. On a real GPU that takes the model seconds, so only one table of each key kind goes so far.
 */
static uint32_t large_batch(const backend *on, const kinhop_table_options *options) {
    if (!is_quick_gpu(on))
        return on->is_slow ? 5500 : 70000;
    kinhop_probing chosen[] = {KINHOP_PROBING_LINEAR, KINHOP_PROBING_DOUBLE, KINHOP_PROBING_AUTO};
    bool goes_far =
        options->scheme == KINHOP_SCHEME_OPEN && options->probing == chosen[options->key_kind];
    return goes_far ? 5500000 : 500000;
}

static void test_large_batches_agree_with_the_model(void **state) {
    backend *on = backend_of(state);
    kinhop_table_options options;
    for (int kind = 0; next_table_kind(&kind, &options);) {
        uint32_t n = large_batch(on, &options);
        options.max_load = loads[kind % 2];
        table_model model = {.on = on,
                             .options = options,
                             .shape = options.key_kind == KINHOP_KEYS_BYTES ? SCATTERED_KEYS
                                                                            : kind % KEY_SHAPES,
                             .pool_size = 2 * n,
                             .seed = (uint64_t)kind};
        open_model(&model);
        take_step(&model, INSERT_STEP, (key_batch){n + n / 4, 0, n, false});
        if (options.scheme == KINHOP_SCHEME_OPEN) {
            /* Each probing order takes another change first, and then one more. */
            take_step(&model, ASSIGN_STEP + kind % 3, (key_batch){n, n / 2, n, true});
            take_step(&model, ERASE_STEP, (key_batch){n, n / 4, n / 2, false});
            take_step(&model, ASSIGN_STEP + (kind + 1) % 3, (key_batch){n, 0, n - n / 8, false});
        } else {
            take_step(&model, INSERT_STEP, (key_batch){n, n / 2, n, true});
            take_step(&model, RETRIEVE_STEP, run_of(n / 2, n));
        }
        take_step(&model, FIND_STEP, run_of(0, 2 * n));
        close_model(&model);
    }
}

static void test_one_key_repeated_takes_the_room_of_one(void **state) {
    backend *on = backend_of(state);
    uint32_t n = on->is_slow ? 6000 : is_quick_gpu(on) ? 6000000 : 120000;
    kinhop_table_options options;
    for (int kind = 0; next_table_kind(&kind, &options);) {
        if (options.probing > KINHOP_PROBING_LINEAR)
            continue;
        options.probing = KINHOP_PROBING_AUTO;
        table_model model = {.on = on, .options = options, .shape = EDGE_KEYS, .pool_size = 4};
        open_model(&model);
        take_step(&model, INSERT_STEP, run_of(0, 1));
        uint64_t slots = table_summary(model.table).slots;
        take_step(&model, INSERT_STEP, (key_batch){n, 1, 1, false});
        take_step(&model, ADD_STEP, (key_batch){n, 2, 1, false});
        take_step(&model, RETRIEVE_STEP, run_of(0, 4));
        assert_in_range(table_summary(model.table).slots, 4, kh_max(4 * slots, 1024));
        close_model(&model);
    }
}

static void test_churn_does_not_grow_a_table(void **state) {
    enum {
        BATCH = 100,
        KEPT = 3,   /* batches */
        WARM_UP = 8 /* rounds */
    };
    backend *on = backend_of(state);
    uint32_t rounds = on->is_slow ? 40 : 120;
    kinhop_table_options options;
    for (int kind = 0; next_table_kind(&kind, &options);) {
        if (options.scheme != KINHOP_SCHEME_OPEN)
            continue;
        options.max_load = loads[kind % 2];
        table_model model = {
            .on = on, .options = options, .shape = HIGH_KEYS, .pool_size = rounds * BATCH};
        open_model(&model);
        kinhop_table_summary early = {0};
        for (uint32_t round = 0; round < rounds; round++) {
            take_step(&model, round % 2 ? INSERT_STEP : NUMBER_STEP, run_of(round * BATCH, BATCH));
            if (round >= KEPT)
                take_step(&model, ERASE_STEP, run_of((round - KEPT) * BATCH, BATCH));
            kinhop_table_summary now = table_summary(model.table);
            if (round <= WARM_UP)
                early = now;
            assert_in_range(now.slots, 1, 3 * early.slots);
            assert_in_range(now.memory_bytes, 1, 3 * early.memory_bytes);
        }
        close_model(&model);
    }
}

static void test_a_failed_call_leaves_the_contents(void **state) {
    backend *on = backend_of(state);
    kinhop_table_options options;
    for (int kind = 0; next_table_kind(&kind, &options);) {
        for (int cancels = 0; cancels < 2 && options.probing <= KINHOP_PROBING_LINEAR; cancels++) {
            saboteur fault = {.on = on, .cancels = cancels};
            table_model model = {.on = on,
                                 .options = options,
                                 .shape = SCATTERED_KEYS,
                                 .pool_size = 1500,
                                 .seed = (uint64_t)kind,
                                 .mixes_arrays = true,
                                 .fault = &fault};
            open_model(&model);
            uint32_t span = 40;
            for (table_step step = 0; step < TABLE_STEPS; step++, span += span / 3) {
                take_step(&model, step, (key_batch){span, 0, span, true});
                if (step == EXPORT_STEP)
                    take_step(&model, INSERT_STEP, run_of(1100, 400));
            }
            assert_true(fault.failures > 3);
            close_model(&model);
        }
    }
}

static void test_threads_find_together(void **state) {
    enum {
        THREADS = 3,
        KEYS = 500
    };
    skip_if_racechecked();
    backend *on = backend_of(state);
    kinhop_table_options options;
    for (int kind = 0; next_table_kind(&kind, &options);) {
        table_model model = {.on = on, .options = options, .pool_size = KEYS};
        open_model(&model);
        take_step(&model, INSERT_STEP, (key_batch){KEYS, 0, KEYS, true});
#pragma omp parallel num_threads(THREADS)
        {
            table_model own = model;
            own.context = own.scratch.context = open_context(on->device, 1);
            own.seed = (uint64_t)omp_get_thread_num();
            own.mixes_arrays = true;
            for (int i = 0; i < 4; i++)
                take_step(&own, FIND_STEP + i, (key_batch){KEYS, 0, KEYS, true});
            kinhop_context_free(own.context);
        }
        close_model(&model);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_BACKEND(test_random_steps_agree_with_the_model),
        ON_EVERY_BACKEND(test_forced_collisions_lose_nothing),
        ON_EVERY_BACKEND(test_a_table_holds_its_capacity),
        ON_EVERY_BACKEND(test_large_batches_agree_with_the_model),
        ON_EVERY_BACKEND(test_one_key_repeated_takes_the_room_of_one),
        ON_EVERY_BACKEND(test_churn_does_not_grow_a_table),
        ON_EVERY_BACKEND(test_a_failed_call_leaves_the_contents),
        ON_EVERY_BACKEND(test_threads_find_together),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
