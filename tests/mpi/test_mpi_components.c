/* Components, their numbers and their subgraphs over ranks, against one process. */
#include "mpi/support/spread.h"
#include "support/random.h"
#include "support/real_sets.h"

#include <glob.h>
#include <stdio.h>

typedef struct pair {
    kinhop_graph *whole;
    kinhop_mpi_graph *spread;
} pair;

static void free_pair(pair graph) {
    kinhop_graph_free(graph.whole);
    kinhop_mpi_graph_free(graph.spread);
}

static kinhop_array column(party *on, uint64_t rows) {
    return kinhop_vector(ROOM(on, uint32_t, rows), KINHOP_UINT32, rows, KINHOP_HOST);
}

static pair pair_of(party *on, kinhop_array sources, kinhop_array targets, uint32_t vertex_count,
                    bool directed) {
    kinhop_graph_options options;
    kinhop_graph_options_init(&options, sizeof options);
    options.vertex_count = vertex_count;
    options.directed = directed;
    pair graph = {.spread = spread_edges(on, &sources, &targets, &options)};
    CHECK_OK(on->alone,
             kinhop_graph_from_edges(on->alone, &sources, &targets, &options, &graph.whole));
    return graph;
}

static pair random_pair(party *on, uint64_t seed, uint32_t vertices, uint32_t edges) {
    kinhop_array ends[] = {column(on, edges), column(on, edges)};
    for (uint32_t i = 0; i < 2 * edges; i++)
        ((uint32_t *)ends[i % 2].data)[i / 2] = draw(&seed, vertices);
    return pair_of(on, ends[0], ends[1], vertices, draw(&seed, 2));
}

/* Returns false if the single process does not read it as a graph. */
static bool read_pair(party *on, const char *path, kinhop_choice directed, pair *graph) {
    kinhop_read_options options;
    kinhop_read_options_init(&options, sizeof options);
    options.directed = directed;
    options.weights = true;
    if (kinhop_graph_read(on->alone, path, &options, &graph->whole) != KINHOP_OK)
        return false;
    CHECK_OK(on->context,
             kinhop_mpi_graph_read(on->context, on->communicator, path, &options, &graph->spread));
    return true;
}

static bool is_part_of(kinhop_array own, kinhop_array all, uint32_t first) {
    return own.rows == 0 || memcmp(own.data, (uint32_t *)all.data + first, 4 * own.rows) == 0;
}

static kinhop_mpi_component_result check_components(party *on, pair graph) {
    kinhop_mpi_graph_summary part = summary_of(graph.spread);
    kinhop_array all = column(on, part.vertices), own = column(on, part.own_vertices);
    kinhop_mpi_component_result result = {.size = sizeof result};
    CHECK_OK(on->alone, kinhop_wcc(on->alone, graph.whole, NULL, &all, NULL));
    CHECK_OK(on->context,
             kinhop_mpi_wcc(on->context, on->communicator, graph.spread, NULL, &own, &result));
    CHECK(is_part_of(own, all, part.first_own));

    kinhop_array all_sizes = column(on, all.rows), own_sizes = column(on, own.rows);
    uint32_t counts[2];
    CHECK_OK(on->alone, kinhop_number_components(on->alone, &all, &all, &all_sizes, &counts[0]));
    CHECK_OK(on->context, kinhop_mpi_number_components(on->context, on->communicator, graph.spread,
                                                       &own, &own, &own_sizes, &counts[1]));
    CHECK(is_part_of(own, all, part.first_own) && is_part_of(own_sizes, all_sizes, part.first_own));
    CHECK(counts[1] == counts[0] && result.count == counts[0]);
    return result;
}

static void random_graphs_give_what_one_process_does(party *on) {
    static const uint32_t shapes[][2] = {{2, 1},   {300, 200}, {0, 0},       {1, 0},      {9, 0},
                                         {40, 20}, {60, 400},  {3000, 1400}, {3000, 2000}};
    for (size_t i = 0; i < (on->is_slow ? 2 : KH_COUNT_OF(shapes)); i++) {
        pair graph = random_pair(on, i, shapes[i][0], shapes[i][1]);
        check_components(on, graph);
        free_pair(graph);
    }
}

static void a_long_path_takes_few_rounds(party *on) {
    enum {
        BITS = 13,
        LENGTH = 1 << BITS
    };
    kinhop_array path = column(on, LENGTH);
    uint32_t *order = path.data;
    uint64_t seed = 1;
    for (uint32_t i = 0; i < LENGTH; i++) {
        uint32_t other = draw(&seed, i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    path.rows--;
    pair graph = pair_of(on, path, kinhop_vector(order + 1, KINHOP_UINT32, path.rows, KINHOP_HOST),
                         LENGTH, true);
    kinhop_mpi_component_result result = check_components(on, graph);
    CHECK(result.rounds <= BITS && (result.rounds > 1) == (on->size > 1));
    CHECK(result.bytes_sent < 40ULL * LENGTH);
    free_pair(graph);
}

static void published_graphs(party *on) {
    if (on->size != 3)
        return;
    char pattern[KH_SENTENCE_BYTES];
    (void)snprintf(pattern, sizeof pattern, "%s/graphs/*.gz", real_data_folder());
    glob_t files = {0};
    if (glob(pattern, 0, NULL, &files) != 0)
        printf("SKIPPED: nothing matches %s; set KINHOP_DATA.\n", pattern);
    size_t compared = 0;
    for (size_t i = 0; i < files.gl_pathc; i++) {
        pair graph = {0};
        if (kinhop_graph_read(on->alone, files.gl_pathv[i], NULL, &graph.whole) != KINHOP_OK)
            continue; /* it needs its columns named */
        graph.spread = spread_graph(on, graph.whole);
        check_components(on, graph);
        free_pair(graph);
        compared++;
    }
    CHECK(2 * compared >= files.gl_pathc);
    globfree(&files);
}

/* ---- Subgraphs, and writing them ---- */

static void check_same_file(const char *one, const char *other) {
    FILE *files[] = {fopen(one, "rb"), fopen(other, "rb")};
    CHECK(files[0] && files[1]);
    for (int byte = 0; byte != EOF;) {
        byte = getc_unlocked(files[0]);
        CHECK_THAT(byte == getc_unlocked(files[1]), "%s differs at %ld", one, ftell(files[0]));
    }
    CHECK(fclose(files[0]) == 0 && fclose(files[1]) == 0);
}

static void check_writing(party *on, pair graph, const char *format) {
    kinhop_write_options options = {.size = sizeof options, .format = format};
    const char *got = shared_file(on, format, NULL, 0), *expected = shared_file(on, "one", NULL, 0);
    on->warnings = 0;
    on->warning[0] = '\0';
    CHECK_OK(on->context,
             kinhop_mpi_graph_write(on->context, on->communicator, graph.spread, got, &options));
    if (on->rank > 0)
        return;
    int warnings = on->warnings;
    char warning[KH_SENTENCE_BYTES];
    memcpy(warning, on->warning, sizeof warning);
    CHECK_OK(on->context, kinhop_graph_write(on->context, graph.whole, expected, &options));
    CHECK(on->warnings == 2 * warnings && strcmp(warning, on->warning) == 0);
    check_same_file(got, expected);
}

static kinhop_array multiples(party *on, uint32_t first, uint32_t count, uint32_t step) {
    kinhop_array kept = column(on, count);
    kept.rows = 0;
    for (uint32_t vertex = first; vertex < first + count; vertex++)
        if (vertex % step == 0)
            ((uint32_t *)kept.data)[kept.rows++] = vertex;
    return kept;
}

static void check_names(party *on, pair graph) {
    kinhop_mpi_graph_summary part = summary_of(graph.spread);
    for (uint32_t vertex = 0; vertex < part.vertices; vertex++) {
        kinhop_name_buffer buffer, own_buffer;
        size_t length, own_length;
        const char *name = kinhop_graph_name(graph.whole, vertex, &buffer, &length);
        const char *own = kinhop_mpi_graph_name(graph.spread, vertex, &own_buffer, &own_length);
        if (vertex - part.first_own < part.own_vertices)
            CHECK(own && own_length == length && memcmp(own, name, length) == 0);
        uint32_t found;
        CHECK_OK(on->context, kinhop_mpi_graph_resolve(on->context, on->communicator, graph.spread,
                                                       name, length, &found));
        CHECK(found == vertex);
    }
}

static pair subgraphs_of(party *on, pair graph, uint32_t step) {
    kinhop_mpi_graph_summary part = summary_of(graph.spread);
    kinhop_array all = multiples(on, 0, part.vertices, step);
    kinhop_array own = multiples(on, part.first_own, part.own_vertices, step);
    pair kept;
    CHECK_OK(on->alone, kinhop_subgraph(on->alone, graph.whole, &all, &kept.whole));
    CHECK_OK(on->context,
             kinhop_mpi_subgraph(on->context, on->communicator, graph.spread, &own, &kept.spread));
    check_names(on, kept);
    return kept;
}

/* Names are numbers from 1, sparse numbers or text, and weights are of each stored type or none. */
static const char *random_list(party *on, uint64_t seed, int kind) {
    static const char *const prefixes[] = {"", "9", "=a"};
    static const char *const weights[] = {NULL, "7", "0.1", "5000000000", "0.5", "nan"};
    char *text = ROOM(on, char, 1 << 12);
    char *out = text;
    for (uint32_t edge = 0; edge < 60; edge++) {
        const char *prefix = prefixes[kind % 3];
        out += sprintf(out, "%s%u %s%u", prefix, edge % 12 + 1, prefix, draw(&seed, 12) + 1);
        if (weights[kind])
            out += edge == 24 ? sprintf(out, " %s", weights[kind]) : sprintf(out, " %u", 60 - edge);
        *out++ = '\n';
    }
    return shared_file(on, "list.txt", text, (size_t)(out - text));
}

static const char *const formats[] = {"khg", "tsv", "csv", "edgelist", "mtx", "tve"};

/* Each number of ranks takes some of the kinds, and each graph half of the formats. */
static void graphs_and_subgraphs_are_written_as_by_one_process(party *on) {
    static const int first_kinds[] = {0, 1, 2, 5, 6};
    for (int kind = first_kinds[on->size - 1]; kind < first_kinds[on->size]; kind++) {
        pair graphs[3];
        CHECK(read_pair(on, random_list(on, kind, kind), kind % 2 ? KINHOP_YES : KINHOP_NO,
                        &graphs[0]));
        graphs[1] = subgraphs_of(on, graphs[0], 2);
        graphs[2] = subgraphs_of(on, graphs[1], kind < 3 ? 100 : 3);
        check_components(on, graphs[1]);
        for (int i = 0; i < 3; i++) {
            for (int format = (i + kind) % 2; format < 6; format += on->is_slow ? 6 : 2)
                check_writing(on, graphs[i], formats[format]);
            free_pair(graphs[i]);
        }
    }
}

static void graphs_without_edges_are_written_too(party *on) {
    if (on->size != 2)
        return;
    for (uint32_t vertices = 0; vertices <= 2; vertices++) {
        pair graph = random_pair(on, vertices, vertices, 0);
        for (size_t format = 0; format < KH_COUNT_OF(formats); format++)
            check_writing(on, graph, formats[format]);
        free_pair(graph);
    }
}

static void arcs_are_merged_across_batches(party *on) {
    if (on->size != 2)
        return;
    pair graph = random_pair(on, 1, 100, 600000);
    check_writing(on, graph, "khg");
    check_writing(on, graph, "tsv");
    free_pair(graph);
}

static void batches_shrink_for_long_names(party *on) {
    enum {
        NAME_BYTES = 1 << 20,
        EDGES = 20
    };
    if (on->size != 1)
        return;
    char *name = memset(ROOM(on, char, NAME_BYTES + 1), 'a', NAME_BYTES);
    kinhop_array ends = column(on, EDGES);
    kinhop_graph_options options;
    kinhop_graph_options_init(&options, sizeof options);
    options.vertex_count = 1;
    options.names = (const char *const *)&name;
    kinhop_graph *loops = NULL;
    const char *path = shared_file(on, "loops.khg", NULL, 0);
    CHECK_OK(on->alone, kinhop_graph_from_edges(on->alone, &ends, &ends, &options, &loops));
    CHECK_OK(on->alone, kinhop_graph_write(on->alone, loops, path, NULL));
    kinhop_graph_free(loops);
    pair graph;
    CHECK(read_pair(on, path, KINHOP_YES, &graph));
    check_writing(on, graph, "tsv");
    free_pair(graph);
}

static void labels_that_are_left_out_get_a_warning(party *on) {
    static const char text[] = "t 2 1\nv 0 a\nv 1 b\ne 0 1\n";
    const char *paths[] = {shared_file(on, "in.tve", text, strlen(text)),
                           shared_file(on, "in.khg", NULL, 0)};
    for (int i = 0; i < 2; i++) {
        pair graph;
        CHECK(read_pair(on, paths[i], KINHOP_DETECT, &graph));
        if (on->rank == 0 && i == 0)
            CHECK_OK(on->alone, kinhop_graph_write(on->alone, graph.whole, paths[1], NULL));
        pair kept = subgraphs_of(on, graph, 1);
        CHECK_OK(on->context, kinhop_mpi_graph_write(on->context, on->communicator, kept.spread,
                                                     shared_file(on, "out.tve", NULL, 0), NULL));
        CHECK(on->warnings == i + 1 && strstr(on->warning, "has no labels"));
        free_pair(kept);
        free_pair(graph);
    }
}

/* ---- Failure ---- */

static void wrong_labels_and_vertices_are_refused(party *on) {
    pair graph = random_pair(on, 1, 12, 0);
    kinhop_mpi_graph_summary part = summary_of(graph.spread);
    kinhop_array labels = multiples(on, part.first_own, part.own_vertices, 1);
    uint32_t *values = labels.data;
    for (uint32_t own = 0; own < labels.rows; own++)
        values[own] = values[own] == 1 ? 0 : values[own] == 11 ? 1 : values[own];
    CHECK_FAILS(on->context,
                kinhop_mpi_number_components(on->context, on->communicator, graph.spread, &labels,
                                             NULL, NULL, NULL),
                KINHOP_BAD_INPUT, "Vertex 11 has the label 1,");
    kinhop_mpi_graph *subgraph = NULL;
    if (on->size > 1)
        CHECK_FAILS(
            on->context,
            kinhop_mpi_subgraph(on->context, on->communicator, graph.spread, &labels, &subgraph),
            KINHOP_BAD_INPUT, "which another rank owns");
    free_pair(graph);
}

typedef struct errand {
    pair graph;
    kinhop_array labels, vertices;
    const char *paths[2];
} errand;

static kinhop_status label_and_number(party *on, void *user) {
    errand *it = user;
    KH_TRY(
        kinhop_mpi_wcc(on->context, on->communicator, it->graph.spread, NULL, &it->labels, NULL));
    return kinhop_mpi_number_components(on->context, on->communicator, it->graph.spread,
                                        &it->labels, &it->labels, NULL, NULL);
}

static kinhop_status extract_and_write(party *on, void *user) {
    errand *it = user;
    kinhop_mpi_graph *kept = NULL;
    kinhop_status status =
        kinhop_mpi_subgraph(on->context, on->communicator, it->graph.spread, &it->vertices, &kept);
    for (int i = 0; i < 2 && status == KINHOP_OK; i++)
        status = kinhop_mpi_graph_write(on->context, on->communicator, kept, it->paths[i], NULL);
    kinhop_mpi_graph_free(kept);
    return status;
}

static void any_rank_may_fail_anywhere(party *on) {
    if (on->size != 2)
        return;
    errand it = {.paths = {shared_file(on, "a.tsv", NULL, 0), shared_file(on, "a.khg", NULL, 0)}};
    CHECK(read_pair(on, random_list(on, 1, 2), KINHOP_YES, &it.graph));
    kinhop_mpi_graph_summary part = summary_of(it.graph.spread);
    it.labels = column(on, part.own_vertices);
    it.vertices = multiples(on, part.first_own, part.own_vertices, 2);
    sabotage_in_turn(on, label_and_number, &it);
    sabotage_in_turn(on, extract_and_write, &it);
    free_pair(it.graph);
}

PARTY_MAIN(ON_MIXED_DEVICES_TOO(random_graphs_give_what_one_process_does),
           ON_THE_CPU(a_long_path_takes_few_rounds), ON_THE_CPU(published_graphs),
           ON_MIXED_DEVICES_TOO(graphs_and_subgraphs_are_written_as_by_one_process),
           ON_THE_CPU(graphs_without_edges_are_written_too),
           ON_THE_CPU(arcs_are_merged_across_batches), ON_THE_CPU(batches_shrink_for_long_names),
           ON_THE_CPU(labels_that_are_left_out_get_a_warning),
           ON_THE_CPU(wrong_labels_and_vertices_are_refused),
           ON_THE_CPU(any_rank_may_fail_anywhere))
