/* NSW's divide and conquer, against the graph that inserting the rows one after another gives. */
#include "support/trial.h"

#include "vector/index/index.h"
#include "vector/index/linking.h"

#include <math.h>
#include <string.h>

/* Replaces the lowest layer of an index on the host, by batches of one row in the same order. */
static void link_serially(backend *on, kinhop_index *index) {
    uint32_t rows = index->roster.rows;
    kh_linker linker = {.net = kh_net_of(index, &index->home, rows),
                        .rows = rows,
                        .most_turns = 1,
                        .most_beam = index->beam};
    memset(linker.net.links[0], 0xff, (size_t)rows * index->degree * sizeof(uint32_t));
    const kh_linking *cpu = kh_cpu_linking();
    ASSERT_OK(on->context, cpu->reserve(on->context, &on->memory, &linker));
    kh_batch batch = {.order = {.count = rows, .step = kh_golden_step(rows)},
                      .width = kh_fixed_width(index->beam),
                      .most_links = index->degree / 2};
    for (; batch.end < rows; batch.begin++) {
        batch.end++;
        ASSERT_OK(on->context, cpu->link(on->context, &linker, &batch));
    }
}

static void groups_give_the_recall_of_serial_insertion(void **state) {
    backend *on = backend_of(state);
    if (on->is_slow)
        skip(); /* too few rows for any walk to miss */
    uint32_t rows = sized(on, 0, 4000, 50000);
    trial run = open_trial(on, (cloud){NOISE, KINHOP_FLOAT32, 20}, KINHOP_METRIC_L2, rows);
    run.options.method = KINHOP_KNN_NSW;
    run.options.degree = 16;
    run.options.beam = 64;
    kinhop_array queries = draw_vectors(on, run.from, 1500, 1);
    const uint32_t beams[] = {20, 60};
    double by_groups[KH_COUNT_OF(beams)];
    ASSERT_OK(on->context, build_rows(&run, rows));
    for (size_t i = 0; i < KH_COUNT_OF(beams); i++) {
        run.search.beam = beams[i];
        by_groups[i] = search_for(&run, &queries, 10).recall;
    }
    assert_true(by_groups[0] < 0.95);

    build_on_cpu(&run, rows);
    link_serially(on, run.index);
    for (size_t i = 0; i < KH_COUNT_OF(beams); i++) {
        run.search.beam = beams[i];
        double serial = search_for(&run, &queries, 10).recall;
        print_message("Beam %u: %.4f by groups, %.4f serially\n", beams[i], by_groups[i], serial);
        assert_true(fabs(by_groups[i] - serial) <= 0.01);
    }
    close_trial(&run);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_BACKEND(groups_give_the_recall_of_serial_insertion)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
