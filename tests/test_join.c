/* The parts of a join that whole searches seldom reach: orders that the planner would not choose,
 * rounds that stop after every step, each instruction set, and counts at the end of their range. */
#include "graph/match/join/plans.h"
#include "graph/match/query.h"
#include "graph/match/walk/agenda.h"
#include "graph/match/walk/cpu/crew.h"
#include "graph/match/walk/cpu/meet.h"
#include "graph/match/walk/rules.h"
#include "support/match_trial.h"
#include "support/saboteur.h"

#include <stdlib.h>

static const char *const INSTRUCTIONS[] = {"portable", "avx2"};

/* ---- Counts ---- */

static void binomials_are_exact_until_they_stick(void **state) {
    (void)state;
    uint64_t pascal[KH_MAX_QUERY + 1] = {1};
    for (uint32_t size = 0; size <= 3000; size++) {
        for (uint32_t chosen = 0; chosen <= KH_MAX_QUERY; chosen++)
            assert_int_equal(kh_binomial(size, chosen), pascal[chosen]);
        for (uint32_t chosen = KH_MAX_QUERY; chosen > 0; chosen--)
            if (__builtin_add_overflow(pascal[chosen], pascal[chosen - 1], &pascal[chosen]))
                pascal[chosen] = UINT64_MAX;
    }
    assert_int_equal(kh_binomial(UINT32_MAX, 2), 9223372030412324865U);
    assert_int_equal(kh_binomial(4801280, 3), 18446738006366306560U);
    assert_int_equal(kh_binomial(4801281, 3), UINT64_MAX);
}

static void two_groups_share_their_ids_in_every_way(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 200;) {
        uint64_t draws = seed++, ways = 0;
        uint32_t a = draw(&draws, 256), b = draw(&draws, 256);
        kh_factor factor = {.twins = {1 + draw(&draws, 3), 1 + draw(&draws, 3)}};
        for (uint32_t of_a = a; of_a; of_a = (of_a - 1) & a)
            for (uint32_t of_b = b & ~of_a; of_b; of_b = (of_b - 1) & b & ~of_a)
                ways += kh_count_bits(of_a) == factor.twins[0] &&
                        kh_count_bits(of_b) == factor.twins[1];
        assert_int_equal(
            kh_factor_ways(&factor, kh_count_bits(a), kh_count_bits(b), kh_count_bits(a & b)),
            ways);
    }
    assert_int_equal(kh_factor_ways(&(kh_factor){.twins = {2, 2}}, 1 << 20, 1 << 20, 9),
                     UINT64_MAX);
}

/* ---- Sets ---- */

enum {
    WORDS = 200
};

typedef struct drawn_set {
    uint64_t bitmap[WORDS];
    uint64_t cells[2 * WORDS];
    uint32_t words[WORDS];
    kh_set set;
} drawn_set;

static void draw_set(uint64_t *seed, drawn_set *drawn) {
    uint32_t spacing = 1 << draw(seed, 7), count = 0;
    uint32_t head = draw(seed, 3) == 0 ? draw(seed, WORDS) : WORDS * draw(seed, 2);
    for (uint32_t word = 0; word < WORDS; word++) {
        uint64_t bits = draw(seed, spacing) ? 0 : next_random(seed) << 32 | next_random(seed);
        drawn->bitmap[word] = bits;
        if (word < head)
            drawn->cells[word] = bits;
        if (bits) {
            drawn->cells[head + count] = bits;
            drawn->words[count++] = word;
        }
    }
    drawn->set = (kh_set){drawn->cells + head, drawn->words, count, head};
}

static void sets_of_any_shape_meet_as_their_bitmaps_do(void **state) {
    (void)state;
    for (uint64_t seed = 0, round = 0; round < 3000; round++) {
        drawn_set a, b, test;
        draw_set(&seed, &a);
        draw_set(&seed, &b);
        draw_set(&seed, &test);
        uint32_t bound = draw(&seed, 4) ? draw(&seed, WORDS * KH_PATCH) : UINT32_MAX;
        uint64_t bits[WORDS + 1] = {0}, outside = draw(&seed, 2) ? UINT64_MAX : 0;
        uint32_t words[WORDS + 1] = {0}, common = 0, patch = 0;
        kh_meeting meeting = {bits, words, 0, 0};
        kh_meet(a.set, b.set, bound, &meeting);
        kh_narrow_meeting(&meeting, &test.set, outside);
        for (uint32_t word = 0; word < WORDS; word++) {
            uint64_t both = a.bitmap[word] & b.bitmap[word] & kh_bits_under(word, bound);
            common += kh_count_bits(both);
            if (both & (test.bitmap[word] ^ outside)) {
                assert_int_equal(words[patch], word);
                assert_int_equal(bits[patch++], both & (test.bitmap[word] ^ outside));
            }
        }
        assert_int_equal(meeting.count, patch);
        assert_int_equal(kh_count_common(a.set, b.set, bound), common);
    }
}

/* ---- Plans and rounds ---- */

typedef struct posed_join {
    backend *on;
    match_trial run;
    kh_space space;
    kh_join_problem problem;
} posed_join;

/* NULL if the filters leave nothing. */
static posed_join *pose(const sketch *graph, const sketch *query, bool induced) {
    backend *on = graph->on;
    posed_join *join = ALLOCATE(on, posed_join, 1);
    join->on = on;
    join->run = open_match_trial(graph, query, 0);
    const kh_pattern *pattern = NULL;
    ASSERT_OK(on->context, kh_bind_query(on->context, &on->memory, join->run.graph, join->run.query,
                                         induced, &pattern));
    if (pattern)
        ASSERT_OK(on->context,
                  kh_make_space(on->context, &on->memory, join->run.graph, pattern, &join->space));
    if (!pattern || join->space.empty) {
        close_match_trial(&join->run);
        return NULL;
    }
    kh_pose_join(pattern, &join->space, true, UINT64_MAX, &join->problem);
    return join;
}

static kh_plan plan_with_bias(posed_join *join, const kh_order_bias *bias, bool counts) {
    kh_join_order order;
    kh_plan plan;
    join->problem.counts = counts;
    kh_propose_order(&join->problem, bias, &order);
    kh_constrain_order(&join->problem, &order);
    ASSERT_OK(join->on->context, kh_write_join_plan(join->on->context, &join->on->memory,
                                                    &join->problem, &order, &plan));
    return plan;
}

static kh_plan draw_plan(posed_join *join, uint64_t *seed, bool counts) {
    kh_order_bias bias = {.roots = kh_bit(draw(seed, join->problem.pattern->size))};
    for (uint32_t vertex = 0; vertex < KH_MAX_QUERY; vertex++) {
        bias.delays[vertex] = (float)draw(seed, 100);
        bias.tailing[vertex] = (float)draw(seed, 100);
    }
    return plan_with_bias(join, &bias, counts);
}

/* One worker's paths must rise from round to round. */
static void check_rising(const kh_plan *plan, const kh_walk_round *round, int64_t *latest) {
    for (uint64_t path = 0; path < round->count; path++) {
        const uint32_t *ids = round->paths + path * plan->level_count;
        bool risen = false;
        for (uint32_t level = 0; level < plan->level_count; level++) {
            assert_true(risen || ids[level] >= latest[level]);
            risen |= ids[level] > latest[level];
            latest[level] = ids[level];
        }
        assert_true(risen);
    }
}

/* Walks a plan in rounds like `model`, each with its tasks split anew. Every other one is the back
 * end's, and the rest the CPU's. */
static uint64_t walk_in_rounds(const posed_join *join, const kh_plan *plan, kh_walk_round model) {
    kinhop_context *context = open_context(KINHOP_DEVICE_CPU, (int)model.workers);
    kh_pool pool = {0};
    kh_walk_crew *crews[2];
    kh_agenda agenda;
    kinhop_context *contexts[2] = {context, context};
    ASSERT_OK(context, kh_hire_cpu_crew(context, &pool, &join->space, plan, &crews[0]));
    crews[1] = crews[0];
    if (join->on->location == KINHOP_GPU) {
        contexts[1] = join->on->context;
        ASSERT_OK(contexts[1],
                  KH_ON_GPU(kh_hire_gpu_crew(contexts[1], &pool, &join->space, plan, &crews[1])));
    }
    ASSERT_OK(context, kh_open_agenda(context, &pool, plan, &agenda));
    int64_t latest[KH_MAX_QUERY] = {-1};
    uint64_t count = 0;
    for (uint32_t turn = 0; agenda.waiting.count > 0; turn++) {
        ASSERT_OK(context,
                  kh_deal_evenly(context, &agenda, (model.workers > 1 ? 16 : 1) + turn % 5));
        kh_walk_round round = model;
        round.tasks = agenda.dealt.stacks;
        round.task_count = agenda.dealt.count;
        kh_walk_crew *crew = crews[turn % 2];
        ASSERT_OK(contexts[turn % 2], crew->run(contexts[turn % 2], crew, &round));
        assert_in_range(round.begun, 1, round.task_count);
        count += round.count;
        if (model.room > 0) {
            assert_in_range(round.count, round.filled, model.room);
            assert_true(crew != crews[0] || round.filled == (round.count == model.room));
            check_rising(plan, &round, latest);
        }
        for (uint32_t index = round.task_count; index-- > 0;) {
            const kh_stack *task = kh_stack_at(plan, round.tasks, index);
            if (index >= round.begun || task->unfinished)
                ASSERT_OK(context, kh_put_back(context, &agenda, task, (kh_held_paths){0}));
        }
    }
    kh_pool_release(&pool);
    kinhop_context_free(context);
    return count;
}

static void check_any_rounds(posed_join *join, uint64_t *seed, uint64_t right) {
    kh_plan counting = draw_plan(join, seed, true);
    kh_wedge_plan wedges;
    if (kh_plan_wedges(&join->problem, &wedges))
        assert_int_equal(walk_in_rounds(join, &wedges.plan, (kh_walk_round){.workers = 1}), right);
    kh_plan listing = draw_plan(join, seed, false);
    const kh_walk_round rounds[] = {{.workers = 1, .seconds = 0},
                                    {.workers = 1, .seconds = 1},
                                    {.workers = 2, .seconds = 1},
                                    {.workers = 1, .seconds = 0, .room = KH_LEAST_PATHS},
                                    {.workers = 1, .seconds = 1, .room = KH_LEAST_PATHS}};
    for (size_t i = 0; i < KH_COUNT_OF(rounds); i++)
        assert_int_equal(walk_in_rounds(join, rounds[i].room ? &listing : &counting, rounds[i]),
                         right);
}

static void any_order_finds_the_same_however_its_rounds_end(void **state) {
    backend *on = backend_of(state);
    uint32_t cases = effort(on, 12, 120, 600), fruitful = 0;
    for (uint64_t round = 0; round < cases; round++) {
        uint64_t seed = round;
        palette colours = round % 3 ? draw_palette(&seed) : (palette){0};
        palette asked = draw_query_palette(&seed, colours);
        uint32_t size = 20 << draw(&seed, on->is_slow ? 3 : 6);
        sketch graph = draw_graph(on, &seed, colours, size, size + 60, (int)draw(&seed, 3));
        sketch query = round % 2 ? draw_symmetric(on, &seed, asked, 5)
                                 : draw_connected(on, &seed, asked, 3 + draw(&seed, 4), round % 3);
        plant(&graph, &query, &seed);
        bool induced = draw(&seed, 4) == 0;
        arc_matrix matrix = make_arc_matrix(&graph);
        match_list right = blank_match_list(on, query.vertex_count, 0);
        bool known = textbook_matches(&matrix, &query, induced, true, 200000, &right);
        posed_join *join = known ? pose(&graph, &query, induced) : NULL;
        if (join) {
            setenv("KINHOP_CPU", INSTRUCTIONS[draw(&seed, 2)], 1);
            check_any_rounds(join, &seed, right.count);
            close_match_trial(&join->run);
            fruitful += right.count > 0;
        }
        kh_pool_release(&on->memory);
    }
    unsetenv("KINHOP_CPU");
    assert_true(3 * fruitful > cases);
}

/* Rows of many full words, which vectors count. A diamond is two triangles on one edge. */
static void each_instruction_set_counts_dense_rows_alike(void **state) {
    backend *on = backend_of(state);
    enum {
        ROW_WORDS = 30,
        SIZE = ROW_WORDS * KH_PATCH - 7
    };
    uint64_t seed = 1, triangles = 0, diamonds = 0;
    uint64_t(*rows)[ROW_WORDS] = KH_NEW_ZEROED(on->context, &on->memory, typeof(*rows), SIZE);
    sketch graph = draw_graph(on, &seed, (palette){0}, SIZE, 20 * SIZE, 0);
    for (const stroke *edge = graph.edges; edge < graph.edges + graph.edge_count; edge++) {
        rows[edge->source][edge->target / KH_PATCH] |= kh_bit(edge->target % KH_PATCH);
        rows[edge->target][edge->source / KH_PATCH] |= kh_bit(edge->source % KH_PATCH);
    }
    for (uint32_t a = 0; a < SIZE; a++)
        for (uint32_t b = 0; b < a; b++) {
            uint64_t common = 0, adjacent = rows[a][b / KH_PATCH] >> b % KH_PATCH & 1;
            for (uint32_t word = 0; adjacent && word < ROW_WORDS; word++)
                common += kh_count_bits(rows[a][word] & rows[b][word]);
            triangles += common;
            diamonds += common * (common - 1) / 2;
        }
    sketch triangle = sketch_clique(on, 3), diamond = sketch_cycle(on, 4);
    add_line(&diamond, 0, 2);
    match_trial run = open_match_trial(&graph, &triangle, 0);
    for (size_t i = 0; i < KH_COUNT_OF(INSTRUCTIONS); i++) {
        setenv("KINHOP_CPU", INSTRUCTIONS[i], 1);
        change_query(&run, &triangle);
        check_count(&run, 2 * triangles);
        change_query(&run, &diamond);
        check_count(&run, 4 * diamonds);
    }
    unsetenv("KINHOP_CPU");
    close_match_trial(&run);
}

static void a_clique_needs_one_cut_a_level(void **state) {
    backend *on = backend_of(state);
    sketch graph = sketch_clique(on, 12), query = sketch_clique(on, 9);
    posed_join *join = pose(&graph, &query, false);
    kh_plan plan = plan_with_bias(join, &(kh_order_bias){0}, true);
    assert_int_equal(plan.level_count, 8);
    assert_int_equal(plan.levels[8].first_cut, 6);
    for (uint32_t level = 1; level <= 6; level++) {
        assert_int_equal(plan.cuts[level - 1].below, kh_bits_through(level));
        assert_int_equal(plan.cuts[level - 1].least, 8 - level);
    }
    close_match_trial(&join->run);
}

/* The fibres' clock counts steps, and allows some thousands. A real GPU only has to end. */
static bool ends_in_one_round(const posed_join *join, const kh_plan *plan) {
    backend *on = join->on;
    kh_walk_crew *crew = NULL;
    kh_agenda agenda;
    ASSERT_OK(on->context,
              KH_ON_GPU(kh_hire_gpu_crew(on->context, &on->memory, &join->space, plan, &crew)));
    ASSERT_OK(on->context, kh_open_agenda(on->context, &on->memory, plan, &agenda));
    kh_walk_round round = {.tasks = agenda.waiting.stacks,
                           .task_count = 1,
                           .workers = 1,
                           .seconds = on->is_pretended ? 0.01 : 60};
    ASSERT_OK(on->context, crew->run(on->context, crew, &round));
    return round.count == 0 && !kh_stack_at(plan, round.tasks, 0)->unfinished;
}

/* Each of two hubs has five kinds of 20 leaves, and two arms that end in the same vertex, where the
 * query's must end in different ones. With those last, a walk that did not jump back would fail
 * 20^5 times. */
static void a_walk_jumps_back_over_levels_that_are_not_to_blame(void **state) {
    backend *on = backend_of(state);
    sketch graph = blank_sketch(on, 208, false), query = blank_sketch(on, 10, false);
    for (uint32_t hub = 0; hub < graph.vertex_count; hub += 104) {
        for (uint32_t leaf = 1; leaf <= 100; leaf++)
            graph.labels[hub + leaf] = 1 + leaf % 5;
        graph.labels[hub] = 8;
        memcpy(graph.labels + hub + 101, (uint8_t[]){6, 7, 1}, 3);
        join_ranges(&graph, hub, 1, hub + 1, 102);
        join_ranges(&graph, hub + 101, 2, hub + 103, 1);
    }
    memcpy(query.labels, (uint8_t[]){8, 1, 2, 3, 4, 5, 6, 7, 1, 1}, query.vertex_count);
    join_ranges(&query, 0, 1, 1, 7);
    add_line(&query, 6, 8);
    add_line(&query, 7, 9);
    posed_join *join = pose(&graph, &query, false);
    assert_non_null(join);
    kh_order_bias bias = {.roots = 1, .delays = {[8] = 100, [9] = 100}};
    kh_plan plan = plan_with_bias(join, &bias, false);
    bool ends = false;
    if (on->location == KINHOP_GPU)
        ends = ends_in_one_round(join, &plan);
    else
        ASSERT_OK(on->context,
                  kh_rehearse_plan(on->context, &on->memory, &join->space, &plan, 10e-6, 1, &ends));
    assert_true(ends);
    close_match_trial(&join->run);
}

/* A limit makes the planner rehearse. */
static void a_rehearsal_survives_any_fault(void **state) {
    backend *on = backend_of(state);
    sketch graph = sketch_clique(on, 70), query = sketch_path(on, 7);
    match_trial run = open_match_trial(&graph, &query, 0);
    run.options.limit = 10;
    for (saboteur fault = {.on = on}; next_fault(&fault);) {
        kinhop_match_result result = {.size = sizeof result};
        SURVIVE(&fault, kinhop_match(fault.context, run.graph, run.query, &run.options, &result));
        assert_int_equal(result.count, 10);
        kinhop_graph_trim(run.graph);
    }
    close_match_trial(&run);
}

#define ON_THE_CPU(test) cmocka_unit_test_setup_teardown(test, open_cpu, close_backend)

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(binomials_are_exact_until_they_stick),
        cmocka_unit_test(two_groups_share_their_ids_in_every_way),
        cmocka_unit_test(sets_of_any_shape_meet_as_their_bitmaps_do),
        ON_EVERY_BACKEND(any_order_finds_the_same_however_its_rounds_end),
        ON_THE_CPU(each_instruction_set_counts_dense_rows_alike),
        ON_THE_CPU(a_clique_needs_one_cut_a_level),
        ON_EVERY_BACKEND(a_walk_jumps_back_over_levels_that_are_not_to_blame),
        ON_THE_CPU(a_rehearsal_survives_any_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
