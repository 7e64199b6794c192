/* Searches that may return only some of an index's rows. */
#include "support/random.h"
#include "support/trial.h"

/* Searches with the filter as a bitmap and as a list, by AUTO and by a walk. The list is in falling
 * order, and has a label twice and one that the index lacks. */
static void check_filter(trial *run, const bool *passes) {
    backend *on = run->on;
    uint32_t rows = (uint32_t)run->vectors.rows;
    uint8_t *bits = ALLOCATE(on, uint8_t, label_of(run, rows) / 8 + 1);
    uint64_t *labels = ALLOCATE(on, uint64_t, rows + 2);
    kinhop_array bitmap = kinhop_vector(bits, KINHOP_UINT8, 0, KINHOP_HOST);
    kinhop_array only = kinhop_vector(labels, KINHOP_UINT64, 0, KINHOP_HOST);
    for (uint32_t vector = rows; vector-- > 0;) {
        uint64_t label = label_of(run, vector);
        if (!passes[vector])
            continue;
        bits[label / 8] |= 1 << label % 8;
        bitmap.rows = kh_max(bitmap.rows, label / 8 + 1);
        labels[only.rows++] = label;
    }
    labels[only.rows++] = label_of(run, rows);
    labels[only.rows++] = labels[0];
    if (run->placed) {
        bitmap = place_with_gaps(on, &bitmap);
        only = place_with_gaps(on, &only);
    }
    run->passes = passes;
    for (int walks = 0; walks < 2; walks++) {
        uint32_t queries = sized(on, 4, 50, 300);
        run->search.method = walks ? summary_of(run).method : KINHOP_KNN_AUTO;
        run->search.bitmap = &bitmap;
        run->search.only = NULL;
        on->warnings = 0;
        findings by_bitmap = search_fresh(run, queries, 10);
        if (!walks || on->warnings == 0)
            assert_recall(&by_bitmap, 0.95);
        run->search.bitmap = NULL;
        run->search.only = &only;
        findings by_list = search_fresh(run, queries, 10);
        assert_same_findings(&by_bitmap, &by_list);
    }
    run->search.only = NULL;
    run->passes = NULL;
}

/* With `labelled`, the labels are not the row numbers, the arrays are placed and some rows go. */
static trial open_built(backend *on, cloud_kind kind, bool labelled, bool is_hashed) {
    uint32_t rows = sized(on, is_hashed ? 150 : 90, 3000, 100000);
    trial run = open_trial(on, (cloud){kind, KINHOP_FLOAT32, 16}, KINHOP_METRIC_L2, rows);
    run.first_label = labelled ? 1001 : 0;
    run.label_step = labelled ? 3 : 0;
    run.placed = labelled;
    if (is_hashed)
        use_lsh(&run);
    if (is_hashed && on->is_slow)
        build_on_cpu(&run, rows);
    else
        ASSERT_OK(on->context, build_rows(&run, rows));
    if (labelled)
        ASSERT_OK(on->context, remove_rows(&run, 0, rows / 7, 7));
    return run;
}

static void any_share_of_the_rows_may_pass(void **state) {
    backend *on = backend_of(state);
    const uint32_t thousandths[] = {1000, 500, 100, 10, 1, 0};
    for (int round = 0; round < 3; round++) {
        trial run = open_built(on, SMOOTH, round > 0, round == 2);
        bool *passes = ALLOCATE(on, bool, run.vectors.rows);
        for (size_t i = 0; i < KH_COUNT_OF(thousandths); i++) {
            uint64_t seed = i;
            for (uint64_t vector = 0; vector < run.vectors.rows; vector++)
                passes[vector] = draw(&seed, 1000) < thousandths[i];
            passes[run.vectors.rows - 1] |= thousandths[i] > 0;
            check_filter(&run, passes);
        }
        close_trial(&run);
    }
}

/* The rows lie along a line and only those at one end pass, so most queries have none near. */
static void check_ends(backend *on, bool is_hashed) {
    trial run = open_built(on, SORTED, false, is_hashed);
    uint64_t rows = run.vectors.rows;
    bool *passes = ALLOCATE(on, bool, rows);
    const uint64_t firsts[] = {rows / 5, rows / 2, rows - rows / 20};
    for (size_t i = 0; i < KH_COUNT_OF(firsts); i++) {
        for (uint64_t vector = 0; vector < rows; vector++)
            passes[vector] = vector >= firsts[i];
        check_filter(&run, passes);
    }
    close_trial(&run);
}

static void a_filter_may_follow_position(void **state) {
    check_ends(backend_of(state), false);
    check_ends(backend_of(state), true);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_BACKEND(any_share_of_the_rows_may_pass),
        ON_EVERY_BACKEND(a_filter_may_follow_position),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
