/* Searches over ranks, against one process's. */
#include "mpi/support/spread.h"
#include "support/real_sets.h"
#include "support/searches.h"

#include <glob.h>
#include <math.h>
#include <stdio.h>

/* A graph in one process and over the ranks, and what the ranks last found in it. */
typedef struct trial {
    backend alone;
    network net;
    kinhop_graph *whole;
    kinhop_mpi_graph *spread;
    kinhop_mpi_graph_summary part;
    kinhop_array distances, parents, cycle;
    kinhop_mpi_path_result result;
    char label[128];
} trial;

static void open_trial(party *on, trial *run) {
    *run = (trial){.alone = {.device = KINHOP_DEVICE_CPU, .context = on->alone}};
}

static void spread(party *on, trial *run) {
    run->whole = run->whole ? run->whole : build_network(&run->alone, &run->net);
    run->spread = spread_graph(on, run->whole);
    run->part = summary_of(run->spread);
}

static void open_network(party *on, trial *run, terrain shape_kind, weighting weight_kind,
                         uint32_t count, bool directed, uint64_t seed) {
    open_trial(on, run);
    run->net = make_network(&run->alone, shape_kind, count, seed);
    run->net.edges.directed = directed;
    weigh_network(&run->alone, &run->net, weight_kind, seed);
    (void)snprintf(run->label, sizeof run->label, "terrain %d, weighting %d, %u vertices",
                   shape_kind, weight_kind, count);
    spread(on, run);
}

static void close_trial(trial *run) {
    kinhop_graph_free(run->whole);
    kinhop_mpi_graph_free(run->spread);
    kh_pool_release(&run->alone.memory);
}

static kinhop_array column(trial *run, kinhop_type type, uint32_t count) {
    return kinhop_vector(allocate(&run->alone, count, kh_type_size(type)), type, count,
                         KINHOP_HOST);
}

static kinhop_type exact_type(const trial *run) {
    return run->part.weight_type == KINHOP_FLOAT64 ? KINHOP_FLOAT64 : KINHOP_INT64;
}

static kinhop_status ask_ranks(party *on, trial *run, question asked, kinhop_type type) {
    kinhop_array sources = place(&run->alone, asked.sources, KINHOP_UINT32, asked.source_count);
    run->distances = column(run, type, run->part.own_vertices);
    run->parents = column(run, KINHOP_UINT32, run->part.own_vertices);
    run->cycle = column(run, KINHOP_UINT32, run->part.vertices);
    run->result.size = sizeof run->result;
    asked.options.cycle = &run->cycle;
    return (asked.hops ? kinhop_mpi_bfs : kinhop_mpi_sssp)(
        on->context, on->communicator, run->spread, &sources, &asked.options, &run->distances,
        &run->parents, &run->result);
}

static void check_trace(party *on, trial *run, uint32_t target, const reply *right) {
    kinhop_array vertices = column(run, KINHOP_UINT32, run->part.own_vertices);
    kinhop_mpi_trace_result path = {.size = sizeof path};
    CHECK_OK(on->context, kinhop_mpi_trace_path(on->context, on->communicator, run->spread, target,
                                                &vertices, &run->distances, &run->parents, &path));
    size_t size = kh_type_size(run->distances.type);
    uint32_t left = path.rows;
    uint32_t own_rows = 0;
    for (uint32_t vertex = target; vertex != KINHOP_NONE; vertex = right->parents[vertex]) {
        uint32_t row = --left - run->part.first_own;
        if (row >= run->part.own_vertices)
            continue;
        CHECK(((uint32_t *)vertices.data)[row] == vertex);
        CHECK(((uint32_t *)run->parents.data)[row] == right->parents[vertex]);
        CHECK(!memcmp((char *)run->distances.data + row * size,
                      (char *)right->distances.data + vertex * size, size));
        own_rows++;
    }
    CHECK(left == 0 && own_rows == path.own_rows);
}

/* Returns the status that both gave. */
static kinhop_status compare(party *on, trial *run, question asked, kinhop_type type) {
    reply right = ask(&run->alone, on->alone, run->whole, &asked, type, true);
    kinhop_status status = ask_ranks(on, run, asked, type);
    const char *said = kinhop_error(on->context);
    bool is_same_sentence = status == KINHOP_OK || !strcmp(said, kinhop_error(on->alone));
    CHECK_THAT(status == right.status && (is_same_sentence || status == KINHOP_NEGATIVE_CYCLE),
               "%s: \"%s\", and not \"%s\"", run->label, said, kinhop_error(on->alone));
    if (status == KINHOP_NEGATIVE_CYCLE && run->net.edges.sources)
        assert_negative_cycle(&run->alone, &asked, run->cycle.data, run->result.cycle_length);
    if (status != KINHOP_OK)
        return status;

    size_t size = kh_type_size(type);
    uint32_t first = run->part.first_own;
    uint32_t count = run->part.own_vertices;
    CHECK_THAT(
        !memcmp(run->distances.data, (char *)right.distances.data + first * size, count * size),
        "%s: the distances differ", run->label);
    CHECK_THAT(!memcmp(run->parents.data, right.parents + first, count * sizeof *right.parents),
               "%s: the parents differ", run->label);
    CHECK(run->result.reached == right.result.reached &&
          run->result.farthest == right.result.farthest);
    if (asked.options.target != KINHOP_NONE)
        check_trace(on, run, asked.options.target, &right);
    return status;
}

/* ---- Seeded cases ---- */

static kinhop_status compare_at_random(party *on, uint32_t round) {
    uint64_t seed = round;
    weighting weight_kind = (weighting)(round % WEIGHTING_COUNT);
    uint32_t count = 1 + draw(&seed, draw(&seed, 5) == 0 ? 6 : on->is_slow ? 24 : 200);
    bool directed = draw(&seed, weight_kind < NEGATIVE ? 2 : 8) != 0;
    trial run;
    open_network(on, &run, (terrain)draw(&seed, TERRAIN_COUNT), weight_kind, count, directed, seed);
    uint32_t sources[6] = {run.net.start};
    question asked = question_about(&run.net);
    asked.hops = draw(&seed, weight_kind == NO_WEIGHTS ? 2 : 8) == 0;
    asked.sources = sources;
    asked.options.method = (kinhop_path_method)draw(&seed, PATH_METHOD_COUNT);
    for (; asked.source_count < 6 && draw(&seed, 3) == 0; asked.source_count++)
        sources[asked.source_count] = draw(&seed, count);
    draw_limits(&run.alone, &asked, &seed);
    static const kinhop_type types[] = {KINHOP_FLOAT64, KINHOP_INT32, KINHOP_INT64, KINHOP_INT64};
    kinhop_type type = types[run.net.edges.weights && !asked.hops ? 0 : draw(&seed, 4)];
    kinhop_status status = compare(on, &run, asked, type);
    close_trial(&run);
    return status;
}

static void random_questions_get_the_answers_of_one_process(party *on) {
    uint32_t outcomes[KINHOP_NEGATIVE_CYCLE + 1] = {0};
    uint32_t rounds = on->is_slow ? NEGATIVE : 3 * WEIGHTING_COUNT;
    for (uint32_t round = 0; round < rounds; round++)
        outcomes[compare_at_random(on, 1000 * WEIGHTING_COUNT * on->size + round)]++;
    CHECK(outcomes[KINHOP_OK] > rounds / 2);
    CHECK(on->is_slow || (outcomes[KINHOP_TOO_LARGE] > 0 && outcomes[KINHOP_NEGATIVE_CYCLE] > 0));
}

/* Large enough for bitmaps, for freight, for threads, and for legs that run out of budget. */
static void larger_graphs_get_the_answers_of_one_process(party *on) {
    static const struct {
        terrain shape_kind;
        weighting weight_kind;
        uint32_t vertex_count;
    } cases[] = {{HUBS, SMALL, 20000},     {RANDOM, NO_WEIGHTS, 10000},
                 {GRID, FRACTIONS, 4000},  {STAR, MOSTLY_ZERO, 10000},
                 {RANDOM, NEGATIVE, 5000}, {RANDOM, NEGATIVE_CYCLES, 3000}};
    for (size_t i = 0; i < (on->is_slow ? 2 : KH_COUNT_OF(cases)); i++) {
        trial run;
        open_network(on, &run, cases[i].shape_kind, cases[i].weight_kind,
                     cases[i].vertex_count / (on->is_slow ? 10 : 1), i > 0, i);
        CHECK((compare(on, &run, question_about(&run.net), exact_type(&run)) == KINHOP_OK) ==
              (cases[i].weight_kind != NEGATIVE_CYCLES));
        close_trial(&run);
    }
}

static void real_graphs_get_the_answers_of_one_process(party *on) {
    char pattern[4096];
    (void)snprintf(pattern, sizeof pattern, "%s/graphs/*.gz", real_data_folder());
    glob_t files;
    if (glob(pattern, 0, NULL, &files) != 0) {
        printf("SKIPPED: nothing matches %s; set KINHOP_DATA.\n", pattern);
        return;
    }
    size_t searched = 0;
    for (size_t file = on->size - 1; file < files.gl_pathc; file += 4) {
        trial run;
        open_trial(on, &run);
        if (kinhop_graph_read(on->alone, files.gl_pathv[file], NULL, &run.whole) != KINHOP_OK)
            continue; /* it needs its columns named */
        (void)snprintf(run.label, sizeof run.label, "%s", files.gl_pathv[file]);
        spread(on, &run);
        question asked = question_about(&run.net);
        asked.hops = run.part.weight_type == KINHOP_NO_TYPE;
        run.net.edges.vertex_count = run.part.vertices;
        searched += compare(on, &run, asked, exact_type(&run)) == KINHOP_OK;
        close_trial(&run);
    }
    CHECK(searched > 0);
    globfree(&files);
}

/* ---- Rounds ---- */

static void a_chain_takes_rounds_for_its_crossings(party *on) {
    enum {
        LENGTH = 30000,
        SHUFFLED_LENGTH = 300
    };
    trial run;
    open_network(on, &run, CHAIN, SMALL, LENGTH, false, 1);
    CHECK(compare(on, &run, question_about(&run.net), KINHOP_INT64) == KINHOP_OK);
    CHECK_THAT(run.result.rounds < 200, "%lu rounds", run.result.rounds);
    close_trial(&run);
    open_network(on, &run, SHUFFLED_CHAIN, NO_WEIGHTS, SHUFFLED_LENGTH, false, 1);
    CHECK(compare(on, &run, question_about(&run.net), KINHOP_INT64) == KINHOP_OK);
    CHECK_THAT(run.result.rounds < 2 * SHUFFLED_LENGTH, "%lu rounds", run.result.rounds);
    close_trial(&run);
}

/* ---- Weights at the limits ---- */

/* Edges from 0 to 1, 1 to 2 and so on, of which the last leads back to 1. */
static kinhop_status compare_lasso(party *on, const double *weights, uint32_t count,
                                   bool directed) {
    trial run;
    open_trial(on, &run);
    sample *edges = &run.net.edges;
    *edges = (sample){count,
                      count,
                      directed,
                      ROOM(on, uint32_t, count),
                      ROOM(on, uint32_t, count),
                      memcpy(ROOM(on, double, count), weights, count * sizeof *weights)};
    for (uint32_t i = 0; i < count; i++) {
        edges->sources[i] = i;
        edges->targets[i] = i + 1 < count ? i + 1 : 1;
    }
    spread(on, &run);
    kinhop_status status = compare(on, &run, question_about(&run.net), KINHOP_FLOAT64);
    CHECK(status == KINHOP_OK || !strcmp(kinhop_error(on->context), kinhop_error(on->alone)));
    close_trial(&run);
    return status;
}
#define LASSO(on, directed, ...)                                                                   \
    compare_lasso(on, (double[]){__VA_ARGS__}, KH_COUNT_OF(((double[]){__VA_ARGS__})), directed)

static void a_lone_cycle_is_judged_and_shown_as_by_one_process(party *on) {
    CHECK(LASSO(on, true, 1, 2, 3, 4, -9.5) == KINHOP_NEGATIVE_CYCLE);
    CHECK(LASSO(on, true, 1, -0.5) == KINHOP_NEGATIVE_CYCLE);
    CHECK(LASSO(on, false, 1, 2, -0.5, 4, 5) == KINHOP_NEGATIVE_CYCLE);
    CHECK(LASSO(on, true, 1, 2, 3, 4, -9) == KINHOP_OK);
    CHECK(LASSO(on, true, 0x1p53, 1, 1, 1, 1, -4) == KINHOP_OK); /* it falls by rounding */
    CHECK(LASSO(on, true, -1e308, -1e308, 1e308, 1) == KINHOP_TOO_LARGE);
    CHECK(LASSO(on, true, 1, -1e308, -1e308, 1) == KINHOP_NEGATIVE_CYCLE);
    CHECK(LASSO(on, true, 1, 2, -INFINITY, 4, -INFINITY) == KINHOP_BAD_INPUT);
    CHECK(LASSO(on, true, 1, 2, INFINITY, 4, -100) == KINHOP_OK);
}

/* ---- Failure ---- */

static void bad_arguments_are_refused(party *on) {
    trial run;
    open_network(on, &run, CHAIN, FRACTIONS, 9, true, 1);
    question asked = question_about(&run.net);
    CHECK(compare(on, &run, asked, KINHOP_INT64) == KINHOP_BAD_ARGUMENT);
    asked.options.target = 9;
    CHECK(compare(on, &run, asked, KINHOP_FLOAT64) == KINHOP_BAD_ARGUMENT);
    asked.options.target = KINHOP_NONE;
    asked.sources = &(uint32_t){9};
    CHECK(compare(on, &run, asked, KINHOP_FLOAT64) == KINHOP_BAD_ARGUMENT);

    kinhop_array vertices = column(&run, KINHOP_UINT32, run.part.own_vertices);
    for (uint32_t step = 1; step <= 100; step += 99) { /* a ring, and no vertices */
        for (uint32_t own = 0; own < run.part.own_vertices; own++)
            ((uint32_t *)run.parents.data)[own] =
                (run.part.first_own + own + 1) % 9 * step + step / 2;
        CHECK_FAILS(on->context,
                    kinhop_mpi_trace_path(on->context, on->communicator, run.spread, 3, &vertices,
                                          &run.distances, &run.parents, NULL),
                    KINHOP_BAD_ARGUMENT, "do not lead back");
    }
    close_trial(&run);
}

/* A negative cycle that is found counts as success. */
static kinhop_status try_searching(party *on, void *user) {
    trial *run = user;
    question asked = question_about(&run->net);
    asked.hops = !run->net.whole_weights;
    kinhop_status status = ask_ranks(on, run, asked, KINHOP_INT64);
    if (status)
        return status == KINHOP_NEGATIVE_CYCLE ? KINHOP_OK : status;
    kinhop_array vertices = column(run, KINHOP_UINT32, run->part.own_vertices);
    return kinhop_mpi_trace_path(on->context, on->communicator, run->spread, run->result.farthest,
                                 &vertices, &run->distances, &run->parents, NULL);
}

static void a_failure_anywhere_ends_all_ranks(party *on) {
    static const weighting kinds[] = {MOSTLY_ZERO, NEGATIVE_CYCLES, NO_WEIGHTS};
    for (size_t i = 0; i < (on->is_slow ? on->size == 2 : KH_COUNT_OF(kinds)); i++) {
        trial run;
        open_network(on, &run, DENSE, kinds[i], on->is_slow ? 4 : 60, true, 3);
        sabotage_in_turn(on, try_searching, &run);
        close_trial(&run);
    }
}

PARTY_MAIN(ON_MIXED_DEVICES_TOO(random_questions_get_the_answers_of_one_process),
           ON_EACH_DEVICE(larger_graphs_get_the_answers_of_one_process),
           ON_THE_CPU(real_graphs_get_the_answers_of_one_process),
           ON_THE_CPU(a_chain_takes_rounds_for_its_crossings),
           ON_THE_CPU(a_lone_cycle_is_judged_and_shown_as_by_one_process),
           ON_THE_CPU(bad_arguments_are_refused), ON_EACH_DEVICE(a_failure_anywhere_ends_all_ranks))
