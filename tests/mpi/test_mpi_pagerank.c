/* PageRank over ranks gives what one process does. */
#include "mpi/support/spread.h"
#include "support/random.h"
#include "support/real_sets.h"

#include <glob.h>
#include <math.h>
#include <stdio.h>

/* One graph, as one process and as the party holds it. */
typedef struct pair {
    kinhop_graph *whole;
    kinhop_mpi_graph *spread;
    kinhop_mpi_graph_summary part;
} pair;

typedef struct edge_list {
    uint32_t vertices, count;
    uint32_t *sources, *targets;
    double *weights;
    bool directed;
} edge_list;

/* With hubs, repeats, loops, vertices without links, and weights of zero. */
static edge_list draw_edges(party *on, uint64_t seed, uint32_t vertices, uint32_t count,
                            bool directed) {
    edge_list edges = {vertices,
                       count,
                       ROOM(on, uint32_t, count),
                       ROOM(on, uint32_t, count),
                       ROOM(on, double, count),
                       directed};
    for (uint32_t i = 0; i < count; i++) {
        uint32_t hub = draw(&seed, 1 + draw(&seed, 1 + draw(&seed, vertices))) * 7 % vertices;
        uint32_t other = draw(&seed, vertices);
        bool leaves_hub = draw(&seed, 2);
        edges.sources[i] = leaves_hub ? hub : other;
        edges.targets[i] = leaves_hub ? other : hub;
        edges.weights[i] = draw(&seed, 4) * 0.7;
    }
    return edges;
}

static pair build(party *on, edge_list edges) {
    kinhop_array sources = kinhop_vector(edges.sources, KINHOP_UINT32, edges.count, KINHOP_HOST);
    kinhop_array targets = kinhop_vector(edges.targets, KINHOP_UINT32, edges.count, KINHOP_HOST);
    kinhop_array weights = kinhop_vector(edges.weights, KINHOP_FLOAT64, edges.count, KINHOP_HOST);
    kinhop_graph_options options;
    kinhop_graph_options_init(&options, sizeof options);
    options.directed = edges.directed;
    options.vertex_count = edges.vertices;
    options.weights = &weights;
    pair graph = {.spread = spread_edges(on, &sources, &targets, &options)};
    CHECK_OK(on->alone,
             kinhop_graph_from_edges(on->alone, &sources, &targets, &options, &graph.whole));
    graph.part = summary_of(graph.spread);
    return graph;
}

static void free_pair(pair graph) {
    kinhop_graph_free(graph.whole);
    kinhop_mpi_graph_free(graph.spread);
}

static kinhop_pagerank_options defaults(void) {
    kinhop_pagerank_options options;
    kinhop_pagerank_options_init(&options, sizeof options);
    return options;
}

static kinhop_array new_values(party *on, uint32_t count) {
    return kinhop_vector(ROOM(on, double, count), KINHOP_FLOAT64, count, KINHOP_HOST);
}

/* A rank without vertices gives no address. */
static kinhop_array own_part(const pair *graph, const kinhop_array *whole) {
    uint32_t count = graph->part.own_vertices;
    double *own = whole && count ? (double *)whole->data + graph->part.first_own : NULL;
    return kinhop_vector(own, KINHOP_FLOAT64, count, KINHOP_HOST);
}

/* All arrays are those of the whole graph. */
static kinhop_status rank_spread(party *on, const pair *graph, kinhop_pagerank_options options,
                                 const kinhop_array *ranks, kinhop_mpi_pagerank_result *result) {
    kinhop_array jump = own_part(graph, options.personalize);
    kinhop_array start = own_part(graph, options.start);
    kinhop_array own = own_part(graph, ranks);
    options.personalize = options.personalize ? &jump : NULL;
    options.start = options.start ? &start : NULL;
    return kinhop_mpi_pagerank(on->context, on->communicator, graph->spread, &options, &own,
                               result);
}

/* Failures must be alike too. */
static kinhop_status compare(party *on, const pair *graph, kinhop_pagerank_options options) {
    kinhop_array expected = new_values(on, graph->part.vertices);
    kinhop_array found = new_values(on, graph->part.vertices);
    kinhop_pagerank_result alone = {.size = sizeof alone};
    kinhop_mpi_pagerank_result result = {.size = sizeof result};
    kinhop_status status = kinhop_pagerank(on->alone, graph->whole, &options, &expected, &alone);
    CHECK_THAT(rank_spread(on, graph, options, &found, &result) == status &&
                   strcmp(kinhop_error(on->context), kinhop_error(on->alone)) == 0,
               "it said \"%s\", not \"%s\"", kinhop_error(on->context), kinhop_error(on->alone));
    CHECK_THAT(result.iterations == alone.iterations, "%u steps, not %u", result.iterations,
               alone.iterations);
    double slack = options.precision == KINHOP_FLOAT32 ? 2e-5 : 1e-11;
    for (uint32_t i = 0; i < graph->part.own_vertices; i++) {
        uint32_t vertex = graph->part.first_own + i;
        double right = ((double *)expected.data)[vertex];
        double rank = ((double *)found.data)[vertex];
        CHECK_THAT(fabs(rank - right) <= slack * right, "vertex %u has %.17g, not %.17g", vertex,
                   rank, right);
    }
    return status;
}

static kinhop_array draw_amounts(party *on, uint64_t *seed, uint32_t count) {
    kinhop_array amounts = new_values(on, count);
    double *values = amounts.data;
    for (uint32_t i = 0; i < count / 2 + 1; i++) /* so that some ranks have only zeros */
        values[i] = (i == 0) + draw(seed, 3);
    return amounts;
}

static void any_options_give_the_ranks_of_one_process(party *on) {
    for (uint64_t trial = 0; trial < (on->is_slow ? 8 : 32); trial++) {
        uint64_t seed = trial;
        uint32_t vertices = trial < 3 ? trial + 1 : 2 + draw(&seed, 150);
        pair graph =
            build(on, draw_edges(on, seed, vertices, draw(&seed, 6 * vertices), trial % 3));
        kinhop_array jump = draw_amounts(on, &seed, vertices);
        kinhop_array start = draw_amounts(on, &seed, vertices);
        kinhop_pagerank_options options = defaults();
        options.weighted = trial % 2;
        options.precision = trial % 8 >= 6 ? KINHOP_FLOAT32 : KINHOP_FLOAT64;
        options.alpha = draw(&seed, 2) ? 0.85 : 0.5;
        options.tol = 1e-5;
        if (on->is_slow || options.precision == KINHOP_FLOAT32 || draw(&seed, 4) == 0)
            options.iterations = draw(&seed, 5) + (trial != 4);
        options.classic = draw(&seed, 5) == 0;
        options.dangling = (kinhop_dangling)draw(&seed, 2);
        options.method = (kinhop_pagerank_method)draw(&seed, 2);
        options.personalize = draw(&seed, 2) ? &jump : NULL;
        options.start = draw(&seed, 2) ? &start : NULL;
        CHECK_OK(on->context, compare(on, &graph, options));
        free_pair(graph);
    }
}

/* On the CPU, of several blocks and chunks a rank; on the GPU, of segments. */
static void large_graphs_give_the_same_bits_every_time(party *on) {
    uint32_t vertices = on->is_slow ? 600 : 70000;
    edge_list edges = draw_edges(on, 1, vertices, 3 * vertices, true);
    for (uint32_t i = 0; i < 2 * vertices; i++)
        edges.sources[i] = vertices / 2;
    pair graph = build(on, edges);
    kinhop_pagerank_options options = defaults();
    options.iterations = 3;
    for (int weighted = 0; weighted <= 1; weighted++) {
        options.weighted = weighted;
        CHECK_OK(on->context, compare(on, &graph, options));
    }
    kinhop_array runs[] = {new_values(on, vertices), new_values(on, vertices)};
    for (int run = 0; run < 2; run++)
        CHECK_OK(on->context, rank_spread(on, &graph, options, &runs[run], NULL));
    CHECK(memcmp(runs[0].data, runs[1].data, vertices * sizeof(double)) == 0);
    free_pair(graph);
}

static void momentum_saves_as_many_steps(party *on) {
    edge_list path = draw_edges(on, 0, 200, 199, false);
    for (uint32_t i = 0; i < path.count; i++)
        path.targets[i] = (path.sources[i] = i) + 1;
    pair graph = build(on, path);
    kinhop_array ranks = new_values(on, path.vertices);
    kinhop_pagerank_options options = defaults();
    kinhop_mpi_pagerank_result pushed = {.size = sizeof pushed}, plain = pushed;
    CHECK_OK(on->context, compare(on, &graph, options));
    CHECK_OK(on->context, rank_spread(on, &graph, options, &ranks, &pushed));
    options.method = KINHOP_PAGERANK_POWER;
    CHECK_OK(on->context, rank_spread(on, &graph, options, &ranks, &plain));
    CHECK(pushed.iterations < plain.iterations);
    free_pair(graph);
}

/* A chain drains into a pair, and momentum carries its ranks below zero. */
static void all_ranks_make_up_for_what_any_cuts_off(party *on) {
    edge_list chain = draw_edges(on, 0, 50, 50, true);
    for (uint32_t i = 0; i < chain.count; i++)
        chain.targets[i] = (chain.sources[i] = i) > 0 ? i - 1 : 1;
    pair graph = build(on, chain);
    kinhop_array jump = kinhop_vector((double[50]){1}, KINHOP_FLOAT64, 50, KINHOP_HOST);
    kinhop_pagerank_options options = defaults();
    options.personalize = &jump;
    options.tol = 1e-3;
    CHECK_OK(on->context, compare(on, &graph, options));
    free_pair(graph);
}

static void a_row_s_weights_may_add_up_past_any_double(party *on) {
    edge_list edges = draw_edges(on, 2, 40, 400, true);
    for (uint32_t i = 0; i < edges.count; i++)
        edges.weights[i] *= edges.sources[i] % 2 ? 8e307 : 1e-310;
    pair graph = build(on, edges);
    kinhop_pagerank_options options = defaults();
    options.weighted = true;
    options.iterations = 3;
    CHECK_OK(on->context, compare(on, &graph, options));
    free_pair(graph);
}

/* All leaves link to the hub, so each of its mirrors sends a sum and none needs a share. */
static void values_go_only_where_links_need_them(party *on) {
    edge_list star = draw_edges(on, 0, 101, 100, true);
    for (uint32_t i = 0; i < star.count; i++) {
        star.sources[i] = i + 1;
        star.targets[i] = 0;
    }
    pair graph = build(on, star);
    kinhop_array ranks = new_values(on, star.vertices);
    kinhop_pagerank_options options = defaults();
    for (uint64_t bytes = 4; bytes <= 8; bytes += 4) {
        kinhop_mpi_pagerank_result one = {.size = sizeof one}, two = one;
        options.precision = bytes == 4 ? KINHOP_FLOAT32 : KINHOP_FLOAT64;
        options.iterations = 1;
        CHECK_OK(on->context, rank_spread(on, &graph, options, &ranks, &one));
        options.iterations = 2;
        CHECK_OK(on->context, rank_spread(on, &graph, options, &ranks, &two));
        CHECK(one.bytes_an_iteration == bytes * graph.part.mirrors);
        CHECK(two.bytes_sent - one.bytes_sent == one.bytes_an_iteration);
    }
    free_pair(graph);
}

static void refusals_are_those_of_one_process(party *on) {
    edge_list edges = draw_edges(on, 3, 50, 300, true);
    edges.weights[10] = -1;
    edges.weights[20] = edges.weights[150] = edges.weights[290] = -2.5;
    pair graph = build(on, edges);
    kinhop_pagerank_options options = defaults();
    options.weighted = true;
    CHECK_FAILS(on->context, compare(on, &graph, options), KINHOP_BAD_INPUT, "is -2.5");

    kinhop_array amounts = new_values(on, edges.vertices);
    options = defaults();
    options.personalize = &amounts;
    CHECK_FAILS(on->context, compare(on, &graph, options), KINHOP_BAD_INPUT, "all zero");
    ((double *)amounts.data)[0] = -1;
    ((double *)amounts.data)[49] = -3;
    CHECK_FAILS(on->context, compare(on, &graph, options), KINHOP_BAD_INPUT, "one is -3");

    options = defaults();
    options.max_iter = 2;
    CHECK_FAILS(on->context, compare(on, &graph, options), KINHOP_NOT_CONVERGED, "in 2 iter");
    options.alpha = 2;
    CHECK_FAILS(on->context, compare(on, &graph, options), KINHOP_BAD_ARGUMENT, "Alpha");
    free_pair(graph);
}

static void all_ranks_warn_of_the_rounding_noise(party *on) {
    pair graph = build(on, draw_edges(on, 4, 50, 300, true));
    kinhop_array ranks = new_values(on, 50);
    kinhop_pagerank_options options = defaults();
    options.tol = 0;
    options.precision = KINHOP_FLOAT32;
    CHECK_OK(on->context, rank_spread(on, &graph, options, &ranks, NULL));
    CHECK(on->warnings == 1 && strstr(on->warning, "noise of float32"));
    free_pair(graph);
}

static void real_graphs_get_the_ranks_of_one_process(party *on) {
    char pattern[4096];
    (void)snprintf(pattern, sizeof pattern, "%s/graphs/*.gz", real_data_folder());
    glob_t files;
    if (glob(pattern, 0, NULL, &files) != 0) {
        printf("SKIPPED: nothing matches %s; set KINHOP_DATA.\n", pattern);
        return;
    }
    size_t compared = 0;
    for (size_t file = 0; file < files.gl_pathc; file++) {
        pair graph = {0};
        if (kinhop_graph_read(on->alone, files.gl_pathv[file], NULL, &graph.whole) != KINHOP_OK)
            continue; /* it needs its columns named */
        graph.spread = spread_graph(on, graph.whole);
        graph.part = summary_of(graph.spread);
        kinhop_pagerank_options options = defaults();
        options.tol = 1e-4;
        CHECK_OK(on->context, compare(on, &graph, options));
        free_pair(graph);
        compared++;
    }
    CHECK(compared > files.gl_pathc / 2);
    globfree(&files);
}

typedef struct attempt {
    pair graph;
    kinhop_pagerank_options options;
    kinhop_array ranks;
} attempt;

static kinhop_status try_ranking(party *on, void *user) {
    attempt *job = user;
    return rank_spread(on, &job->graph, job->options, &job->ranks, NULL);
}

static void a_failure_anywhere_ends_all_ranks(party *on) {
    uint64_t seed = 5;
    kinhop_array amounts = draw_amounts(on, &seed, 20);
    attempt job = {build(on, draw_edges(on, seed, 20, 60, true)), defaults(), new_values(on, 20)};
    job.options.iterations = on->is_slow ? 1 : 3;
    job.options.personalize = &amounts;
    for (int weighted = on->is_slow; weighted <= 1; weighted++) {
        job.options.weighted = weighted;
        sabotage_in_turn(on, try_ranking, &job);
    }
    free_pair(job.graph);
}

PARTY_MAIN(ON_MIXED_DEVICES_TOO(any_options_give_the_ranks_of_one_process),
           ON_EACH_DEVICE(large_graphs_give_the_same_bits_every_time),
           ON_THE_CPU(momentum_saves_as_many_steps),
           ON_THE_CPU(all_ranks_make_up_for_what_any_cuts_off),
           ON_EACH_DEVICE(a_row_s_weights_may_add_up_past_any_double),
           ON_EACH_DEVICE(values_go_only_where_links_need_them),
           ON_EACH_DEVICE(refusals_are_those_of_one_process),
           ON_THE_CPU(all_ranks_warn_of_the_rounding_noise),
           ON_THE_CPU(real_graphs_get_the_ranks_of_one_process),
           ON_EACH_DEVICE(a_failure_anywhere_ends_all_ranks))
