/* What the headers let threads share. Rivals, each with a context of its own, race through calls on
 * handles that have cached nothing yet, and must get what they get alone. `make check-threads` runs
 * this under ThreadSanitizer. */
#include "io/dedup/dedup.h"
#include "support/clouds.h"
#include "support/pictures.h"
#include "support/samples.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

enum {
    RIVALS = 3,
    VERTICES = 40,
    ROWS = 150,
    K = 5,
    KEYS = 50,
    PART_WORDS = 256,
    PATH_BYTES = 64
};

static char folder[] = "/tmp/kinhop-threads-XXXXXX";
static char paths[RIVALS + 1][PATH_BYTES]; /* each rival's output, and the input of all */
static const char *const input = paths[RIVALS];

typedef struct handles {
    kinhop_graph *graph;
    kinhop_query *query;
    kinhop_index *index;
    kinhop_table *table;
    kinhop_array vectors;
    kinhop_keys keys;
    kinhop_pixels sample;
} handles;

typedef struct rival rival;

/* A call leaves what it finds in the rival's answer. cmocka knows of one thread, so none asserts.
 */
typedef struct job {
    kinhop_status (*call)(rival *own, int variant);
    int variant;
} job;

struct rival {
    kinhop_context *context;
    const handles *shared;
    const char *path;
    job task;
    kinhop_status status;
    uint64_t answer[2][PART_WORDS];
};

static kinhop_array part(rival *own, int nth, kinhop_type type, uint64_t rows, uint64_t columns) {
    return kinhop_matrix(own->answer[nth], type, rows, columns, KINHOP_HOST);
}

/* The answer is the checksum of what the rival has written. */
static kinhop_status sum_output(rival *own) {
    unsigned char bytes[4096];
    gzFile file = gzopen(own->path, "rb");
    for (int size = 0; (size = gzread(file, bytes, sizeof bytes)) > 0;)
        own->answer[0][0] = crc32(own->answer[0][0], bytes, (unsigned)size);
    return gzclose(file) == Z_OK ? KINHOP_OK : KINHOP_IO_ERROR;
}

static void *run(void *argument) {
    rival *own = argument;
    memset(own->answer, 0, sizeof own->answer);
    own->status = own->task.call(own, own->task.variant);
    return NULL;
}

static void assert_same_alone(const rival *finished, rival alone) {
    run(&alone);
    ASSERT_OK(alone.context, alone.status);
    assert_memory_equal(finished->answer, alone.answer, sizeof alone.answer);
}

static void forget_caches(backend *on, handles *shared) {
    kinhop_graph_trim(shared->graph);
    if (shared->index) {
        kinhop_index_free(shared->index);
        ASSERT_OK(on->context, kinhop_index_read(on->context, input, NULL, &shared->index));
    }
}

/* In each round two rivals do one job. The third does the next, on the CPU if the handle allows. */
static void race(backend *on, handles *shared, const job *jobs, size_t count) {
    rival rivals[RIVALS];
    for (int i = 0; i < RIVALS; i++) {
        kinhop_device device = i < 2 || shared->table ? on->device : KINHOP_DEVICE_CPU;
        rivals[i] = (rival){open_context(device, 1), shared, paths[i], jobs[0], 0, {{0}}};
    }
    for (size_t round = 0; round < count; round++) {
        pthread_t racers[RIVALS];
        forget_caches(on, shared);
        for (int i = 0; i < RIVALS; i++) {
            rivals[i].task = jobs[(round + i / 2) % count];
            assert_int_equal(pthread_create(&racers[i], NULL, run, &rivals[i]), 0);
        }
        for (int i = 0; i < RIVALS; i++)
            pthread_join(racers[i], NULL);
        for (int i = 0; i < RIVALS; i++)
            ASSERT_OK(rivals[i].context, rivals[i].status);
        assert_memory_equal(rivals[0].answer, rivals[1].answer, sizeof rivals->answer);
        forget_caches(on, shared);
        for (int i = 1; i < RIVALS; i++)
            assert_same_alone(&rivals[i], rivals[i]);
    }
    for (int i = 0; i < RIVALS; i++)
        kinhop_context_free(rivals[i].context);
}

/* ---- Graphs and queries ---- */

static kinhop_status rank(rival *own, int weighted) {
    kinhop_pagerank_options options;
    kinhop_pagerank_options_init(&options, sizeof options);
    options.weighted = weighted;
    options.iterations = 2;
    kinhop_array ranks = part(own, 0, KINHOP_FLOAT64, VERTICES, 1);
    return kinhop_pagerank(own->context, own->shared->graph, &options, &ranks, NULL);
}

/* It is a graph's second search by hops that builds its transpose. */
static kinhop_status find_paths(rival *own, int method) {
    kinhop_path_options options;
    kinhop_path_options_init(&options, sizeof options);
    options.method = method;
    const kinhop_graph *graph = own->shared->graph;
    kinhop_array source = kinhop_vector(&(uint32_t){0}, KINHOP_UINT32, 1, KINHOP_HOST);
    kinhop_array lengths = part(own, 0, KINHOP_FLOAT64, VERTICES, 1);
    kinhop_array parents = part(own, 1, KINHOP_UINT32, VERTICES, 1);
    KH_TRY(kinhop_bfs(own->context, graph, &source, &options, &lengths, NULL, NULL));
    return kinhop_sssp(own->context, graph, &source, &options, &lengths, &parents, NULL);
}

static kinhop_status find_all_pairs(rival *own, int method) {
    kinhop_apsp_options options;
    kinhop_apsp_options_init(&options, sizeof options);
    options.method = method;
    options.unweighted = method == KINHOP_APSP_BITS;
    kinhop_array matrix = part(own, 0, KINHOP_FLOAT64, 2, VERTICES);
    kinhop_array sources = kinhop_vector((uint32_t[]){0, 1}, KINHOP_UINT32, 2, KINHOP_HOST);
    options.sources = &sources;
    kinhop_apsp_output output = {.size = sizeof output, .matrix = &matrix};
    return kinhop_apsp(own->context, own->shared->graph, &options, &output, NULL);
}

static kinhop_status find_components(rival *own, int method) {
    kinhop_component_options options = {sizeof options, method};
    kinhop_array weak = part(own, 0, KINHOP_UINT32, VERTICES, 1);
    kinhop_array strong = part(own, 1, KINHOP_UINT32, VERTICES, 1);
    KH_TRY(kinhop_wcc(own->context, own->shared->graph, NULL, &weak, NULL));
    KH_TRY(kinhop_scc(own->context, own->shared->graph, &options, &strong, NULL));
    return kinhop_condense(own->context, own->shared->graph, &strong, &strong, NULL, NULL);
}

static kinhop_status span(rival *own, int maximum) {
    kinhop_mst_options options = {sizeof options, maximum, false};
    kinhop_array sources = part(own, 0, KINHOP_UINT32, VERTICES - 1, 1);
    kinhop_array weights = part(own, 1, KINHOP_INT64, VERTICES - 1, 1);
    return kinhop_mst(own->context, own->shared->graph, &options, &sources, NULL, &weights, NULL);
}

static kinhop_status match(rival *own, int method) {
    kinhop_match_options options;
    kinhop_match_options_init(&options, sizeof options);
    options.method = method;
    KH_TRY(kinhop_write_matches(own->context, own->shared->graph, own->shared->query, &options,
                                own->path, NULL, NULL));
    return sum_output(own);
}

static kinhop_status inspect_graph(rival *own, int stored) {
    const kinhop_graph *graph = own->shared->graph;
    kinhop_graph_summary summary = {.size = sizeof summary};
    kinhop_write_options options = {sizeof options, stored ? "khg" : "tsv", false};
    KH_TRY(kinhop_graph_resolve(own->context, graph, "v07", 3, (uint32_t *)own->answer[1]));
    KH_TRY(kinhop_graph_summarize(own->context, graph, &summary));
    own->answer[1][1] = summary.max_in_degree;
    KH_TRY(kinhop_graph_write(own->context, graph, own->path, &options));
    return sum_output(own);
}

/* Text names, weights and repeats. It can be read as a graph, or as lines. */
static void save_edges(backend *on, uint32_t vertex_count, uint64_t edge_count, int digits,
                       bool gzip) {
    sample edges = make_sample(on, UNIFORM, vertex_count, edge_count, 1);
    gzFile file = gzopen(input, gzip ? "wb1" : "wbT");
    for (uint32_t i = 0; i < edge_count; i++)
        gzprintf(file, "v%0*u\tv%0*u\t%u\n", digits, i % vertex_count, digits, edges.targets[i],
                 1 + i % 3);
    assert_int_equal(gzclose(file), Z_OK);
}

static void threads_share_a_graph_and_a_query(void **state) {
    skip_if_racechecked();
    const job jobs[] = {{rank, false},
                        {find_paths, KINHOP_PATHS_AUTO},
                        {find_components, KINHOP_COMPONENTS_AUTO},
                        {find_all_pairs, KINHOP_APSP_BITS},
                        {match, KINHOP_MATCH_JOIN},
                        {inspect_graph, false},
                        {span, false},
                        {rank, true},
                        {find_paths, KINHOP_PATHS_BLOCKS},
                        {match, KINHOP_MATCH_REGIONS},
                        {find_components, KINHOP_COMPONENTS_FB},
                        {find_all_pairs, KINHOP_APSP_SEARCH},
                        {inspect_graph, true}};
    backend *on = backend_of(state);
    handles shared = {0};
    save_edges(on, VERTICES, 4 * (uint64_t)VERTICES, 2, false);
    ASSERT_OK(on->context, kinhop_graph_read(on->context, input, NULL, &shared.graph));
    ASSERT_OK(on->context, kinhop_query_parse(on->context, "a->b->c->a", &shared.query));
    race(on, &shared, jobs, KH_COUNT_OF(jobs));
    kinhop_query_free(shared.query);
    kinhop_graph_free(shared.graph);
}

/* ---- Indexes ---- */

enum {
    APPROXIMATELY,
    EXACTLY,
    FILTERED
};

static kinhop_status search(rival *own, int manner) {
    kinhop_search_options options;
    kinhop_search_options_init(&options, sizeof options);
    kinhop_array only = kinhop_vector((uint32_t[]){3, 9, 27, 81}, KINHOP_UINT32, 4, KINHOP_HOST);
    options.method = manner == EXACTLY ? KINHOP_KNN_EXACT : KINHOP_KNN_AUTO;
    options.beam = manner == APPROXIMATELY ? 2 * K : 0;
    options.only = manner == FILTERED ? &only : NULL;
    kinhop_array queries = rows_of(own->shared->vectors, 0, 2);
    kinhop_array labels = part(own, 0, KINHOP_UINT64, queries.rows, K);
    kinhop_array distances = part(own, 1, KINHOP_FLOAT64, queries.rows, K);
    return kinhop_index_search(own->context, own->shared->index, &queries, &options, &labels,
                               &distances, NULL);
}

static kinhop_status inspect_index(rival *own, int k) {
    kinhop_index_summary summary = {.size = sizeof summary};
    kinhop_index_summarize(own->shared->index, &summary);
    own->answer[1][0] = summary.rows;
    own->answer[1][1] = kinhop_index_beam(own->shared->index, k, 0.9);
    KH_TRY(kinhop_index_write(own->context, own->shared->index, own->path, NULL));
    return sum_output(own);
}

static void threads_share_an_index(void **state) {
    skip_if_racechecked();
    const job jobs[] = {
        {search, APPROXIMATELY}, {inspect_index, K}, {search, EXACTLY}, {search, FILTERED}};
    backend *on = backend_of(state);
    kinhop_context *cpu = open_context(KINHOP_DEVICE_CPU, 1);
    handles shared = {.vectors = draw_vectors(on, (cloud){SMOOTH, KINHOP_FLOAT32, 8}, ROWS, 1)};
    kinhop_array first = kinhop_vector(&(uint32_t){0}, KINHOP_UINT32, 1, KINHOP_HOST);
    for (int hashed = 0; hashed < 2; hashed++) {
        kinhop_index_options options;
        kinhop_index_options_init(&options, sizeof options);
        options.method = hashed ? KINHOP_KNN_LSH : KINHOP_KNN_GRAPH;
        ASSERT_OK(cpu, kinhop_index_build(cpu, &shared.vectors, NULL, &options, &shared.index));
        ASSERT_OK(cpu, kinhop_index_remove(cpu, shared.index, &first));
        ASSERT_OK(cpu, kinhop_index_write(cpu, shared.index, input, NULL));
        race(on, &shared, jobs, KH_COUNT_OF(jobs));
        kinhop_index_free(shared.index);
    }
    kinhop_context_free(cpu);
}

/* ---- Tables ---- */

static kinhop_status look_up(rival *own, int fallback) {
    const handles *shared = own->shared;
    kinhop_array values = part(own, 0, KINHOP_UINT64, KEYS, 1);
    KH_TRY(kinhop_table_find(own->context, shared->table, &shared->keys, fallback, &values, NULL));
    KH_TRY(kinhop_table_count(own->context, shared->table, &shared->keys, NULL, &values.rows));
    values.data = own->answer[1];
    return kinhop_table_retrieve(own->context, shared->table, &shared->keys, NULL, &values);
}

/* Entries come out in any order, so it is a copy that answers. */
static kinhop_status look_up_in_copy(rival *own, int through_file) {
    handles copied = *own->shared;
    if (through_file) {
        KH_TRY(kinhop_table_write(own->context, copied.table, own->path, NULL));
        KH_TRY(kinhop_table_read(own->context, own->path, NULL, &copied.table));
    } else {
        KH_TRY(kinhop_table_copy(own->context, copied.table, &copied.table));
    }
    kinhop_array values = part(own, 0, KINHOP_UINT64, KEYS, 1);
    kinhop_status status =
        kinhop_table_find(own->context, copied.table, &copied.keys, 0, &values, NULL);
    kinhop_table_free(copied.table);
    return status;
}

static void threads_share_a_table(void **state) {
    skip_if_racechecked();
    const job jobs[] = {{look_up, 7}, {look_up_in_copy, false}, {look_up_in_copy, true}};
    const kinhop_table_options kinds[] = {
        {.size = sizeof *kinds, .scheme = KINHOP_SCHEME_OPEN},
        {.size = sizeof *kinds, .scheme = KINHOP_SCHEME_CUCKOO},
        {.size = sizeof *kinds, .scheme = KINHOP_SCHEME_CHAINED, .many_values = true},
        {.size = sizeof *kinds, .key_kind = KINHOP_KEYS_BYTES}};
    backend *on = backend_of(state);
    uint64_t rising[KEYS + 1];
    for (uint64_t i = 0; i <= KEYS; i++)
        rising[i] = 3 * i;
    kinhop_array numbers = kinhop_vector(rising, KINHOP_UINT64, KEYS, KINHOP_HOST);
    kinhop_keys strings =
        kinhop_string_keys(kinhop_vector(rising, KINHOP_UINT8, rising[KEYS], KINHOP_HOST),
                           kinhop_vector(rising, KINHOP_UINT64, KEYS + 1, KINHOP_HOST));
    for (const kinhop_table_options *kind = kinds; kind < kinds + KH_COUNT_OF(kinds); kind++) {
        handles shared = {
            .keys = kind->key_kind == KINHOP_KEYS_BYTES ? strings : kinhop_integer_keys(numbers)};
        ASSERT_OK(on->context, kinhop_table_create(on->context, kind, &shared.table));
        ASSERT_OK(on->context,
                  kinhop_table_insert(on->context, shared.table, &shared.keys, &numbers));
        race(on, &shared, jobs, KH_COUNT_OF(jobs));
        kinhop_table_free(shared.table);
    }
}

/* ---- Arrays and files ---- */

static kinhop_status find_neighbours(rival *own, int method) {
    kinhop_knn_options options;
    kinhop_knn_options_init(&options, sizeof options);
    options.method = method;
    kinhop_array queries = rows_of(own->shared->vectors, 0, 2);
    kinhop_array rows = part(own, 0, KINHOP_UINT32, queries.rows, K);
    return kinhop_knn(own->context, &own->shared->vectors, &queries, &options, &rows, NULL, NULL);
}

static kinhop_status project(rival *own, int planes) {
    kinhop_array codes = part(own, 0, KINHOP_FLOAT32, ROWS, planes);
    return kinhop_project(own->context, &own->shared->vectors, NULL, &codes);
}

static kinhop_status grow_texture(rival *own, int side) {
    kinhop_pixels output = {own->answer[0], KINHOP_HOST, side, side, 1, 8, 0};
    return kinhop_texture(own->context, &own->shared->sample, NULL, &output, NULL);
}

/* Nothing is shared but input, and whatever the library might wrongly keep for the process. */
static void contexts_are_independent(void **state) {
    const job jobs[] = {{find_neighbours, KINHOP_KNN_EXACT},
                        {find_neighbours, KINHOP_KNN_NSW},
                        {project, 2},
                        {grow_texture, 8}};
    backend *on = backend_of(state);
    handles shared = {.vectors = draw_vectors(on, (cloud){SMOOTH, KINHOP_UINT8, 8}, ROWS, 1),
                      .sample = noise(on, 6, 6, 1, 8)};
    race(on, &shared, jobs, KH_COUNT_OF(jobs));
}

static kinhop_status convert(rival *own, int weights) {
    kinhop_read_options options;
    kinhop_read_options_init(&options, sizeof options);
    options.weights = weights;
    kinhop_graph *graph = NULL;
    KH_TRY(kinhop_graph_read(own->context, input, &options, &graph));
    kinhop_status status = kinhop_graph_write(own->context, graph, own->path, NULL);
    kinhop_graph_free(graph);
    return status == KINHOP_OK ? sum_output(own) : status;
}

static kinhop_status dedup(rival *own, int window_bytes) {
    kinhop_dedup_options options = {.size = sizeof options};
    kh_dedup_tuning tuning = {kh_new_hasher(), window_bytes, KINHOP_MAX_LINE_BYTES};
    KH_TRY(kh_dedup(own->context, (kh_dedup_files){&input, 1, own->path}, &options, tuning,
                    &(kinhop_dedup_result){0}));
    return sum_output(own);
}

/* Readers pass blocks from thread to thread, and dedup reads and writes on threads of its own. */
static void several_threads_read_what_one_does(void **state) {
    const job jobs[] = {{convert, true}, {dedup, 1 << 16}};
    backend *on = backend_of(state);
    rival one = {.context = open_context(on->device, 1), .path = paths[0]};
    rival several = {.context = open_context(on->device, 3), .path = paths[1]};
    for (int gzip = 0; gzip < 2; gzip++) {
        save_edges(on, 3000, 25000, 30, gzip); /* a few of a reader's blocks */
        for (size_t i = 0; i < KH_COUNT_OF(jobs); i++) {
            several.task = jobs[i];
            run(&several);
            ASSERT_OK(several.context, several.status);
            one.task = jobs[i];
            assert_same_alone(&several, one);
        }
    }
    kinhop_context_free(one.context);
    kinhop_context_free(several.context);
}

static int make_folder(void **state) {
    (void)state;
    bool made = mkdtemp(folder);
    for (int i = 0; i <= RIVALS; i++)
        snprintf(paths[i], PATH_BYTES, "%s/%d", folder, i);
    return !made;
}

static int remove_folder(void **state) {
    (void)state;
    for (int i = 0; i <= RIVALS; i++)
        unlink(paths[i]);
    return rmdir(folder);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_BACKEND(threads_share_a_graph_and_a_query),
        ON_EVERY_BACKEND(threads_share_an_index), ON_EVERY_BACKEND(threads_share_a_table),
        cmocka_unit_test_setup_teardown(contexts_are_independent, open_cpu, close_backend),
        cmocka_unit_test_setup_teardown(several_threads_read_what_one_does, open_cpu,
                                        close_backend)};
    return cmocka_run_group_tests(tests, make_folder, remove_folder);
}
