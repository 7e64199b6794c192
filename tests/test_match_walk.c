/* How a walk fares: under the order that symmetry puts on images, with paths that must wait, from
 * one device to the other, and when a GPU's scratch is too small. */
#include "graph/match/query.h"
#include "graph/match/walk/agenda.h"
#include "support/match_trial.h"

#include <string.h>

/* ---- Symmetry ---- */

/* Among the paths that leave too few low ids for the rest, each would run into the timeout. */
static void a_symmetric_query_soon_has_its_first_matches(void **state) {
    backend *on = backend_of(state);
    sketch graph = sketch_clique(on, 64), double_star = blank_sketch(on, 62, false);
    for (uint32_t vertex = 1; vertex < double_star.vertex_count; vertex++)
        add_line(&double_star, vertex > 1 && vertex % 2, vertex);
    sketch queries[] = {sketch_biclique(on, 1, 45), sketch_clique(on, 45), double_star,
                        sketch_path(on, 16), sketch_cycle(on, 24)};
    match_trial run = open_match_trial(&graph, &queries[0], 1);
    run.options.unique = true;
    run.options.limit = 3;
    for (size_t i = 0; i < 2 * KH_COUNT_OF(queries); i += on->is_slow ? 3 : 1) {
        change_query(&run, &queries[i / 2]);
        run.options.method = i % 2 ? KINHOP_MATCH_REGIONS : KINHOP_MATCH_JOIN;
        match_list found = blank_match_list(on, queries[i / 2].vertex_count, 0);
        assert_int_equal(list_matches(&run, &found).ending, KINHOP_MATCH_AT_LIMIT);
    }
    close_match_trial(&run);
}

static void check_unique_count(const sketch *graph, const sketch *query, uint64_t right) {
    match_trial run = open_match_trial(graph, query, 1);
    run.options.unique = true;
    for (int method = KINHOP_MATCH_JOIN; method <= KINHOP_MATCH_REGIONS; method++) {
        run.options.method = method;
        check_count(&run, right);
        match_list found = blank_match_list(graph->on, query->vertex_count, 0);
        assert_int_equal(list_matches(&run, &found).ending, KINHOP_MATCH_COMPLETE);
        assert_int_equal(found.count, right);
    }
    close_match_trial(&run);
}

static void a_star_that_barely_fits_is_listed_to_the_end(void **state) {
    backend *on = backend_of(state);
    uint32_t leaves = effort(on, 22, 45, 45);
    sketch graph = sketch_biclique(on, 1, leaves + 1), query = sketch_biclique(on, 1, leaves);
    check_unique_count(&graph, &query, leaves + 1);
}

/* A ring's vertices lie far apart, and so in different batches of regions. */
static void guards_keep_the_matches_that_span_regions(void **state) {
    backend *on = backend_of(state);
    uint32_t rings = effort(on, 3, 300, 300), length = 10;
    sketch graph = blank_sketch(on, rings * length, false);
    for (uint32_t vertex = 0; vertex < graph.vertex_count; vertex++)
        add_line(&graph, vertex, (vertex + rings) % graph.vertex_count);
    sketch path = sketch_path(on, length - 2), ring = sketch_cycle(on, length);
    check_unique_count(&graph, &path, graph.vertex_count);
    check_unique_count(&graph, &ring, rings);

    sketch pairs = blank_sketch(on, 8, false);
    for (uint32_t vertex = 0; vertex < pairs.vertex_count; vertex++)
        if (vertex % 4 < 3)
            add_line(&pairs, vertex, vertex + 1);
    sketch pieces = blank_sketch(on, 4 * rings, false);
    for (uint32_t vertex = rings; vertex < pieces.vertex_count; vertex++)
        add_line(&pieces, vertex - rings, vertex);
    check_unique_count(&pieces, &pairs, rings * (rings - 1) / 2);
}

/* ---- Paths that wait ---- */

static void finished_tasks_leave_the_workers_to_an_unfinished_one(void **state) {
    backend *on = backend_of(state);
    enum {
        WANTED = 8,
        FINISHED = 3 * WANTED
    };
    kh_match_level levels[2] = {{.choice = {.limit = 1000}}};
    kh_plan plan = {.level_count = 1, .levels = levels};
    kh_agenda agenda;
    ASSERT_OK(on->context, kh_open_agenda(on->context, &on->memory, &plan, &agenda));
    ASSERT_OK(on->context, kh_deal_evenly(on->context, &agenda, 1));
    for (uint32_t task = FINISHED; task-- > 0;) {
        kh_path_bundle *bundle = ALLOCATE(on, kh_path_bundle, 1);
        bundle->count = task;
        ASSERT_OK(on->context,
                  kh_put_back(on->context, &agenda, NULL, (kh_held_paths){bundle, bundle}));
    }
    ASSERT_OK(on->context,
              kh_put_back(on->context, &agenda, kh_stack_at(&plan, agenda.dealt.stacks, 0),
                          (kh_held_paths){0}));
    ASSERT_OK(on->context, kh_deal_evenly(on->context, &agenda, WANTED));

    uint32_t busy = 0, bundles = 0;
    for (uint32_t index = 0; index < agenda.dealt.count; index++) {
        const kh_frame *frame = kh_stack_at(&plan, agenda.dealt.stacks, index)->frames;
        busy += frame->next < frame->end;
        for (kh_path_bundle *bundle = agenda.dealt.held[index].first; bundle;
             bundle = bundle->next) {
            assert_int_equal(index + 1, agenda.dealt.count);
            assert_int_equal(bundle->count, bundles++);
        }
    }
    assert_in_range(busy, WANTED / 2, WANTED);
    assert_int_equal(bundles, FINISHED);
}

static match_list list_holding(const match_trial *run, int threads, uint64_t bytes,
                               uint64_t count) {
    backend *on = run->on;
    kinhop_context *context = open_context(threads > 1 ? on->device : KINHOP_DEVICE_CPU, threads);
    match_list found = blank_match_list(on, run->query_sketch->vertex_count, count);
    kinhop_match_options options = run->options;
    options.take = append_matches;
    options.user = &found;
    kh_pool pool = {0};
    kh_match_job job = {.graph = run->graph, .holding_bytes = bytes};
    ASSERT_OK(context, kh_bind_query(context, &pool, run->graph, run->query, false, &job.pattern));
    ASSERT_OK(context, kh_open_sink(context, &pool, job.pattern, &options, false, &job.sink));
    ASSERT_OK(context, kh_match_by_join(context, &pool, &job));
    ASSERT_OK(context, kh_close_sink(context, job.sink, false, &(kinhop_match_result){0}));
    assert_int_equal(found.count, count);
    kh_pool_release(&pool);
    kinhop_context_free(context);
    return found;
}

/* With little room, workers fill theirs early, and a task gathers paths over several rounds. */
static void the_order_does_not_depend_on_the_room_to_hold_paths(void **state) {
    backend *on = backend_of(state);
    sketch graph = sketch_biclique(on, 4, effort(on, 30, 100, 200)),
           query = sketch_biclique(on, 1, 2);
    uint32_t leaves = graph.vertex_count - 4, count = 4 * leaves * (leaves - 1) / 2 + 6 * leaves;
    match_trial run = open_match_trial(&graph, &query, 1);
    run.options.unique = true;
    match_list right = list_holding(&run, 1, 0, count);
    for (uint64_t bytes = 4 << 10; bytes < count * 16; bytes *= 2)
        assert_memory_equal(list_holding(&run, 4, bytes, count).rows, right.rows,
                            count * right.width * sizeof(uint32_t));
    close_match_trial(&run);
}

/* While the first star is listed, the small ones after it fill the room, and so the work that was
 * done on the other large ones is thrown away. */
static void work_that_cannot_be_held_is_done_again(void **state) {
    backend *on = backend_of(state);
    enum {
        STARS = 60,
        LARGE = 40,
        SMALL = 3
    };
    sketch graph = blank_sketch(on, STARS * (LARGE + 1), false), query = sketch_biclique(on, 1, 2);
    uint32_t count = 0;
    for (uint32_t star = 0; star < STARS; star++) {
        uint32_t leaves = star % 10 == 0 ? LARGE : SMALL;
        join_ranges(&graph, star, 1, STARS + star * LARGE, leaves);
        count += leaves * (leaves - 1);
    }
    match_trial run = open_match_trial(&graph, &query, 1);
    match_list right = list_holding(&run, 1, 0, count);
    for (uint64_t bytes = 4 << 10; bytes <= 32 << 10; bytes *= 2)
        assert_memory_equal(list_holding(&run, 4, bytes, count).rows, right.rows,
                            count * right.width * sizeof(uint32_t));
    close_match_trial(&run);
}

/* ---- The GPU ---- */

static void check_same_rows(match_trial *run, kinhop_context *other, uint64_t count) {
    match_list here = blank_match_list(run->on, run->query_sketch->vertex_count, count);
    match_list there = blank_match_list(run->on, here.width, count);
    match_trial alone = *run;
    alone.context = open_context(KINHOP_DEVICE_CPU, 1);
    list_matches(&alone, &here);
    kinhop_context_free(alone.context);
    run->context = other;
    assert_int_equal(list_matches(run, &there).location, KINHOP_GPU);
    assert_int_equal(here.count, count);
    assert_int_equal(there.count, count);
    assert_memory_equal(here.rows, there.rows, count * here.width * sizeof(uint32_t));
}

/* A listing starts on the CPU. It searches a biclique for an odd cycle, which takes many rounds,
 * and then finds the few rings beside it. */
static void auto_moves_a_listing_to_the_gpu_midway(void **state) {
    backend *on = backend_of(state);
    uint32_t side = effort(on, 24, 60, 60), rings = 5;
    sketch graph = blank_sketch(on, 2 * side + 5 * rings, false), query = sketch_cycle(on, 5);
    join_ranges(&graph, 0, side, side, side);
    for (uint32_t vertex = 0; vertex < 5 * rings; vertex++)
        add_line(&graph, 2 * side + vertex, 2 * side + vertex / 5 * 5 + (vertex + 1) % 5);
    match_trial run = open_match_trial(&graph, &query, 1);
    run.options.unique = true;
    kinhop_context *context = open_context(KINHOP_DEVICE_AUTO, 8);
    ASSERT_OK(context, kh_gpu_start(context));
    check_same_rows(&run, context, rings);
    kinhop_context_free(context);
    close_match_trial(&run);
}

/* The two hubs' cut has a patch for every 64 leaves. */
static void a_cut_may_outgrow_a_warps_scratch(void **state) {
    backend *on = backend_of(state);
    sketch graph = sketch_biclique(on, 2, effort(on, 50000, 400000, 400000));
    sketch query = sketch_clique(on, 3);
    add_line(&graph, 0, 1);
    for (uint32_t vertex = 0; vertex < graph.vertex_count; vertex++)
        graph.labels[vertex] = 1 + kh_min(vertex, 2);
    memcpy(query.labels, graph.labels, query.vertex_count);
    match_trial run = open_match_trial(&graph, &query, 1);
    run.options.limit = 100;
    check_same_rows(&run, on->context, run.options.limit);
    close_match_trial(&run);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_BACKEND(a_symmetric_query_soon_has_its_first_matches),
        ON_EVERY_BACKEND(a_star_that_barely_fits_is_listed_to_the_end),
        ON_EVERY_BACKEND(guards_keep_the_matches_that_span_regions),
        cmocka_unit_test_setup_teardown(finished_tasks_leave_the_workers_to_an_unfinished_one,
                                        open_cpu, close_backend),
        ON_EVERY_BACKEND(the_order_does_not_depend_on_the_room_to_hold_paths),
        ON_EVERY_BACKEND(work_that_cannot_be_held_is_done_again),
        cmocka_unit_test_setup_teardown(auto_moves_a_listing_to_the_gpu_midway, open_gpu,
                                        close_backend),
        cmocka_unit_test_setup_teardown(a_cut_may_outgrow_a_warps_scratch, open_gpu, close_backend),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
