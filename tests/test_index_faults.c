/* Each call on an index, with each of its allocations and progress calls failing in turn. */
#include "support/saboteur.h"
#include "support/trial.h"

enum {
    QUERIES = 2,
    K = 3
};

typedef kinhop_status call(trial *run, uint32_t rows);

/* An index has `rows` of its trial's vectors, and the trial has twice as many. */
static kinhop_status build(trial *run, uint32_t rows) {
    kinhop_status status = build_rows(run, rows);
    assert_true((status == KINHOP_OK) == (run->index != NULL));
    return status;
}

static kinhop_status build_nsw(trial *run, uint32_t rows) {
    run->options.method = KINHOP_KNN_NSW;
    return build(run, rows);
}

static kinhop_status build_lsh(trial *run, uint32_t rows) {
    use_lsh(run);
    return build(run, rows);
}

/* Its tail is too long, so its tables wait to be filled again. */
static kinhop_status build_unfilled(trial *run, uint32_t rows) {
    use_lsh(run);
    build_on_cpu(run, rows - 2);
    return add_rows(run, rows - 2, 2);
}

static kinhop_status build_elsewhere(trial *run, uint32_t rows) {
    build_on_cpu(run, rows);
    return KINHOP_OK;
}

/* An index that has been added to has spare room, in which a few more rows are linked in place. */
static kinhop_status build_with_room(trial *run, uint32_t rows) {
    build_on_cpu(run, rows - 1);
    return add_rows(run, rows - 1, 1);
}

/* This is linked in, and the next makes the index build itself again. */
static kinhop_status add_few(trial *run, uint32_t rows) {
    return add_rows(run, rows, 1);
}

static kinhop_status add_many(trial *run, uint32_t rows) {
    return add_rows(run, rows, rows);
}

static kinhop_status remove_few(trial *run, uint32_t rows) {
    return remove_rows(run, 0, rows / 8, 8);
}

static kinhop_status remove_many(trial *run, uint32_t rows) {
    return remove_rows(run, 0, rows / 2, 2);
}

static kinhop_status calibrate(trial *run, uint32_t rows) {
    kinhop_array queries = rows_of(run->vectors, rows, rows / 2);
    return kinhop_index_calibrate(run->context, run->index, &queries);
}

static kinhop_status search_with(trial *run, uint32_t rows, const kinhop_search_options *options) {
    uint64_t room[QUERIES * K];
    kinhop_array queries = rows_of(run->vectors, rows, QUERIES);
    kinhop_array labels = kinhop_matrix(room, KINHOP_UINT64, QUERIES, K, KINHOP_HOST);
    return kinhop_index_search(run->context, run->index, &queries, options, &labels, NULL, NULL);
}

static kinhop_status walk(trial *run, uint32_t rows) {
    return search_with(run, rows, &run->search);
}

static kinhop_status search_few(trial *run, uint32_t rows) {
    uint64_t labels[] = {label_of(run, 5), label_of(run, 1)};
    kinhop_array only = kinhop_vector(labels, KINHOP_UINT64, 2, KINHOP_HOST);
    kinhop_search_options options = run->search;
    options.method = KINHOP_KNN_AUTO;
    options.only = &only;
    return search_with(run, rows, &options);
}

typedef struct scenario {
    call *prepare; /* makes the index, unless the attempt does */
    call *attempt;
    uint32_t rows;
    int thinning;
} scenario;

/* If the attempt fails, the index must be as it was, and the attempt is made again. Returns the
 * fingerprint in the end. */
static uint64_t act_out(saboteur *fault, scenario play) {
    backend *on = fault->on;
    trial run = open_trial(on, (cloud){SMOOTH, KINHOP_FLOAT32, 6}, KINHOP_METRIC_L2, 2 * play.rows);
    run.label_step = 2;
    if (play.prepare)
        ASSERT_OK(on->context, play.prepare(&run, play.rows));
    uint64_t before = run.index ? fingerprint(&run) : 0;
    run.context = fault->context;
    while (FAILS(fault, play.attempt(&run, play.rows)))
        assert_int_equal(run.index ? fingerprint(&run) : 0, before);
    run.context = on->context;
    search_fresh(&run, 1, K);
    uint64_t print = fingerprint(&run);
    close_trial(&run);
    return print;
}

/* Every round must end as the first did, and so as the last, which meets no fault. */
static void fail_in_turn(backend *on, scenario play, bool is_long) {
    uint64_t first = 0;
    saboteur fault = {.on = on, .is_brief = !is_long, .thinning = play.thinning};
    while (next_fault(&fault)) {
        uint64_t print = act_out(&fault, play);
        first = first ? first : print;
        assert_int_equal(print, first);
    }
}

static void check_call(backend *on, call *prepare, call *attempt, bool is_long) {
    fail_in_turn(on, (scenario){prepare, attempt, sized(on, 8, 48, 2000), 0}, is_long);
}

static void a_failed_build_leaves_nothing(void **state) {
    backend *on = backend_of(state);
    check_call(on, NULL, build, true);
    check_call(on, NULL, build_nsw, true);
}

static void a_failed_add_changes_nothing(void **state) {
    backend *on = backend_of(state);
    check_call(on, build, add_few, false);
    check_call(on, build, add_many, true);
    fail_in_turn(on, (scenario){build_with_room, add_few, 70, 0}, false);
}

static void a_failed_removal_changes_nothing(void **state) {
    backend *on = backend_of(state);
    check_call(on, build, remove_few, false);
    check_call(on, build, remove_many, true);
}

static void a_failed_calibration_changes_nothing(void **state) {
    check_call(backend_of(state), build, calibrate, true);
}

static void a_failed_search_changes_nothing(void **state) {
    backend *on = backend_of(state);
    check_call(on, build, walk, true);
    check_call(on, build, search_few, true);
}

static void a_failed_move_to_the_gpu_changes_nothing(void **state) {
    backend *on = backend_of(state);
    check_call(on, build_elsewhere, walk, true);
    check_call(on, build_elsewhere, add_few, false);
}

/* It has rows enough for curves, without which no search would probe. */
static void lsh_survives_any_failure(void **state) {
    backend *on = backend_of(state);
    const scenario plays[] = {{build_unfilled, walk, 150, 0},
                              {NULL, build_lsh, 150, 4},
                              {build_unfilled, calibrate, 150, 4}};
    for (size_t i = 0; i < (on->is_slow ? 1 : KH_COUNT_OF(plays)); i++)
        fail_in_turn(on, plays[i], true);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_BACKEND(a_failed_build_leaves_nothing),
        ON_EVERY_BACKEND(a_failed_add_changes_nothing),
        ON_EVERY_BACKEND(a_failed_removal_changes_nothing),
        ON_EVERY_BACKEND(a_failed_calibration_changes_nothing),
        ON_EVERY_BACKEND(a_failed_search_changes_nothing),
        ON_EVERY_BACKEND(lsh_survives_any_failure),
        cmocka_unit_test_setup_teardown(a_failed_move_to_the_gpu_changes_nothing, open_gpu,
                                        close_backend),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
