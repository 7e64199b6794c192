/* Calls on arrays and handles when memory runs out or they are cancelled, and when the GPU is full.
 * The tests of each kind of job sweep its methods, against an oracle; these add other ways in. */
#include "support/clouds.h"
#include "support/saboteur.h"
#include "support/scene.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    VERTICES = 6,
    EDGES = 8,
    ROWS = 12,
    KEYS = 40
};

static const int64_t sources[EDGES] = {0, 0, 1, 2, 2, 3, 4, 4};
static const int64_t targets[EDGES] = {1, 2, 2, 0, 3, 4, 3, 5};
static const int64_t offsets[VERTICES + 1] = {0, 2, 3, 5, 6, 8, 8};
static const float weights[EDGES] = {2, 5, 1, 3, 4, 7, 2, 0.5F};
static const char *const names[VERTICES] = {"a", "bb", "c", "a name that is rather long", "e", "f"};

static kinhop_array spaced(const scene *stage, const void *values, kinhop_type type,
                           uint64_t count) {
    kinhop_array packed = kinhop_vector(values, type, count, KINHOP_HOST);
    packed.row_stride = (int64_t)kh_type_size(type);
    return place_with_gaps(stage->on, &packed);
}

/* ---- Graphs ---- */

enum {
    UNDIRECTED = 1,
    FROM_ROWS = 2,
    PERSONALLY = 4
};

static void with_edges(scene *stage) {
    stage->inputs[0] = stage->variant & FROM_ROWS
                           ? spaced(stage, offsets, KINHOP_INT64, VERTICES + 1)
                           : spaced(stage, sources, KINHOP_INT64, EDGES);
    stage->inputs[1] = spaced(stage, targets, KINHOP_INT64, EDGES);
    stage->inputs[2] = spaced(stage, weights, KINHOP_FLOAT32, EDGES);
}

static kinhop_status build_with(scene *stage, kinhop_context *context) {
    kinhop_graph_options options;
    kinhop_graph_options_init(&options, sizeof options);
    options.directed = !(stage->variant & UNDIRECTED);
    options.vertex_count = VERTICES;
    options.weights = &stage->inputs[2];
    options.names = names;
    return (stage->variant & FROM_ROWS ? kinhop_graph_from_csr : kinhop_graph_from_edges)(
        context, &stage->inputs[0], &stage->inputs[1], &options, &stage->graph);
}

static kinhop_status build(scene *stage) {
    return build_with(stage, stage->context);
}

/* The inputs are then some of its vertices, and a value for each vertex. */
static void with_graph_by(scene *stage, kinhop_context *context) {
    with_edges(stage);
    ASSERT_OK(context, build_with(stage, context));
    stage->inputs[0] = spaced(stage, (int64_t[]){2, 0}, KINHOP_INT64, 2);
    stage->inputs[1] = spaced(stage, weights, KINHOP_FLOAT32, VERTICES);
}

static void with_graph(scene *stage) {
    with_graph_by(stage, stage->on->context);
}

static void with_graph_on_host(scene *stage) {
    with_graph_by(stage, stage->cpu);
}

static kinhop_status list_edges(scene *stage) {
    return kinhop_graph_edges(stage->context, stage->graph, NULL,
                              OUTPUT(stage, 0, KINHOP_INT64, EDGES, 1),
                              OUTPUT(stage, 1, KINHOP_FLOAT64, EDGES, 1));
}

static kinhop_status summarize(scene *stage) {
    kinhop_graph_summary summary = {.size = sizeof summary};
    KH_TRY(kinhop_graph_summarize(stage->context, stage->graph, &summary));
    stage->answer = summary.arcs << 16 | summary.max_in_degree << 8 | summary.dangling;
    return KINHOP_OK;
}

static kinhop_status find_name(scene *stage) {
    uint32_t vertex = KINHOP_NONE;
    KH_TRY((stage->variant ? kinhop_graph_resolve : kinhop_graph_find)(
        stage->context, stage->graph, names[3], strlen(names[3]), &vertex));
    assert_int_equal(vertex, 3);
    return KINHOP_OK;
}

static kinhop_status rank(scene *stage) {
    kinhop_pagerank_options options;
    kinhop_pagerank_options_init(&options, sizeof options);
    options.tol = 0.3;
    if (stage->variant & PERSONALLY) {
        options.weighted = true;
        options.precision = KINHOP_FLOAT32;
        options.iterations = 1;
        options.personalize = options.start = &stage->inputs[1];
    }
    return kinhop_pagerank(stage->context, stage->graph, &options,
                           OUTPUT(stage, 0, KINHOP_FLOAT64, VERTICES, 1), NULL);
}

static kinhop_status sort_scores(scene *stage) {
    return kinhop_sort_scores(stage->context, &stage->inputs[1],
                              OUTPUT(stage, 0, KINHOP_INT64, 3, 1),
                              OUTPUT(stage, 1, KINHOP_FLOAT32, 3, 1));
}

static kinhop_status count_hops(scene *stage) {
    return kinhop_bfs(stage->context, stage->graph, &stage->inputs[0], NULL,
                      OUTPUT(stage, 0, KINHOP_INT32, VERTICES, 1),
                      OUTPUT(stage, 1, KINHOP_UINT32, VERTICES, 1), NULL);
}

static bool count_rows(void *user, uint64_t first_row, const kinhop_array *batch) {
    ((scene *)user)->answer = first_row + batch->rows;
    return true;
}

static kinhop_status measure_some_pairs(scene *stage) {
    kinhop_apsp_options options;
    kinhop_apsp_options_init(&options, sizeof options);
    options.sources = &stage->inputs[0];
    options.cutoff = 9;
    kinhop_apsp_output output = {.size = sizeof output,
                                 .matrix = OUTPUT(stage, 0, KINHOP_FLOAT64, 2, VERTICES),
                                 .rows = count_rows,
                                 .user = stage};
    return kinhop_apsp(stage->context, stage->graph, &options, &output, NULL);
}

static kinhop_status label_components(scene *stage) {
    return (stage->variant ? kinhop_wcc : kinhop_scc)(
        stage->context, stage->graph, NULL, OUTPUT(stage, 0, KINHOP_INT64, VERTICES, 1), NULL);
}

static kinhop_status span(scene *stage) {
    return kinhop_mst(stage->context, stage->graph, NULL,
                      OUTPUT(stage, 0, KINHOP_INT64, VERTICES - 1, 1), NULL,
                      OUTPUT(stage, 1, KINHOP_FLOAT64, VERTICES - 1, 1), NULL);
}

/* ---- Vectors. The variant is a method, or a kind of projection. ---- */

static void with_vectors(scene *stage) {
    static const kinhop_type types[] = {KINHOP_FLOAT32, KINHOP_INT8, KINHOP_FLOAT16, KINHOP_UINT8,
                                        KINHOP_FLOAT32};
    kinhop_array rows = draw_vectors(stage->on, (cloud){SMOOTH, types[stage->variant], 5}, ROWS, 1);
    stage->inputs[0] = place_with_gaps(stage->on, &rows);
    stage->inputs[1] = rows_of(stage->inputs[0], 3, 2);
    stage->inputs[2] = spaced(stage, (uint8_t[]){0xB7, 0x0D}, KINHOP_UINT8, 2);
}

static kinhop_status find_neighbours(scene *stage) {
    kinhop_knn_options options;
    kinhop_knn_options_init(&options, sizeof options);
    options.method = stage->variant;
    options.metric = stage->variant == KINHOP_KNN_GRAPH ? KINHOP_METRIC_IP : KINHOP_METRIC_COSINE;
    const kinhop_array *queries = stage->variant == KINHOP_KNN_NSW ? NULL : &stage->inputs[1];
    uint64_t count = queries ? queries->rows : ROWS;
    return kinhop_knn(stage->context, &stage->inputs[0], queries, &options,
                      OUTPUT(stage, 0, KINHOP_UINT32, count, 3),
                      OUTPUT(stage, 1, KINHOP_FLOAT32, count, 3), NULL);
}

static kinhop_status build_index(scene *stage) {
    return kinhop_index_build(stage->context, &stage->inputs[0], NULL, NULL, &stage->index);
}

static void with_index(scene *stage) {
    with_vectors(stage);
    ASSERT_OK(stage->cpu,
              kinhop_index_build(stage->cpu, &stage->inputs[0], NULL, NULL, &stage->index));
}

static kinhop_status search_by_bitmap(scene *stage) {
    kinhop_search_options options;
    kinhop_search_options_init(&options, sizeof options);
    options.method = stage->variant;
    options.bitmap = &stage->inputs[2];
    return kinhop_index_search(stage->context, stage->index, &stage->inputs[1], &options,
                               OUTPUT(stage, 0, KINHOP_UINT32, 2, 3),
                               OUTPUT(stage, 1, KINHOP_FLOAT64, 2, 3), NULL);
}

static kinhop_status project(scene *stage) {
    kinhop_projection_options options;
    kinhop_projection_options_init(&options, sizeof options);
    options.kind = stage->variant;
    options.centre = (const double[5]){1, 2};
    kinhop_type type = options.kind == KINHOP_PROJECT_SIGNS ? KINHOP_UINT8 : KINHOP_INT32;
    return kinhop_project(stage->context, &stage->inputs[0], &options,
                          OUTPUT(stage, 0, type, ROWS, 2));
}

/* ---- Tables. The variant is a scheme. ---- */

static void with_table_by(scene *stage, kinhop_context *context) {
    uint64_t numbers[KEYS];
    for (uint64_t i = 0; i < KEYS; i++)
        numbers[i] = i * i % 101;
    stage->inputs[0] = spaced(stage, numbers, KINHOP_UINT64, KEYS);
    kinhop_table_options options = {.size = sizeof options, .scheme = stage->variant};
    kinhop_keys first = {.data = rows_of(stage->inputs[0], 5, 1)};
    ASSERT_OK(context, kinhop_table_create(context, &options, &stage->table));
    ASSERT_OK(context, kinhop_table_insert(context, stage->table, &first, &first.data));
}

static void with_table(scene *stage) {
    with_table_by(stage, stage->on->context);
}

static void with_table_on_host(scene *stage) {
    with_table_by(stage, stage->cpu);
}

static kinhop_status insert(scene *stage) {
    kinhop_keys keys = {.data = stage->inputs[0]};
    return kinhop_table_insert(stage->context, stage->table, &keys, &keys.data);
}

/* With keys on the GPU, that moves the table there. */
static kinhop_status insert_by_auto(scene *stage) {
    stage->context->options.device = KINHOP_DEVICE_AUTO;
    return insert(stage);
}

static kinhop_status create_table(scene *stage) {
    kinhop_table_options options = {
        .size = sizeof options, .scheme = stage->variant, .capacity = KEYS};
    return kinhop_table_create(stage->context, &options, &stage->table);
}

static kinhop_status reserve(scene *stage) {
    return kinhop_table_reserve(stage->context, stage->table, 20 * (uint64_t)KEYS);
}

static kinhop_status export_entries(scene *stage) {
    kinhop_keys keys = {.data = *OUTPUT(stage, 0, KINHOP_UINT64, 1, 1)};
    return kinhop_table_export(stage->context, stage->table, &keys,
                               OUTPUT(stage, 1, KINHOP_UINT64, 1, 1));
}

/* ---- Tests ---- */

static void graphs_survive_any_fault(void **state) {
    backend *on = backend_of(state);
    fail_play_in_turn(on, PLAY(with_edges, build, 0));
    fail_play_in_turn(on, PLAY(with_edges, build, FROM_ROWS | UNDIRECTED));
    for (int variant = 0; variant < 2; variant++) {
        fail_play_in_turn(on, PLAY(with_graph, list_edges, variant));
        fail_play_in_turn(on, PLAY(with_graph, summarize, variant));
        fail_play_in_turn(on, PLAY(with_graph_on_host, find_name, variant));
    }
}

static void jobs_on_graphs_survive_any_fault(void **state) {
    backend *on = backend_of(state);
    fail_play_in_turn(on, PLAY(with_graph_on_host, rank, UNDIRECTED));
    fail_play_in_turn(on, PLAY(with_graph_on_host, rank, PERSONALLY));
    fail_play_in_turn(on, PLAY(with_graph_on_host, sort_scores, 0));
    fail_play_in_turn(on, PLAY(with_graph_on_host, count_hops, UNDIRECTED));
    fail_play_in_turn(on, PLAY(with_graph_on_host, measure_some_pairs, 0));
}

/* The sweeps of test_index_faults.c reach most of what these pass over. */
static void jobs_on_vectors_survive_any_fault(void **state) {
    backend *on = backend_of(state);
    fail_play_in_turn(on, PLAY(with_vectors, find_neighbours, KINHOP_KNN_EXACT));
    for (int method = KINHOP_KNN_GRAPH; method <= KINHOP_KNN_LSH; method++)
        fail_play_in_turn(
            on, PLAY(with_vectors, find_neighbours, method, .thinning = on->is_slow ? 1 : 8));
    for (int method = KINHOP_KNN_EXACT; method <= KINHOP_KNN_GRAPH; method++)
        fail_play_in_turn(on, PLAY(with_index, search_by_bitmap, method));
    for (int kind = KINHOP_PROJECT_SIGNS; kind <= KINHOP_PROJECT_SLOTS; kind++)
        fail_play_in_turn(on, PLAY(with_vectors, project, kind));
}

static void tables_survive_any_fault(void **state) {
    backend *on = backend_of(state);
    for (int scheme = KINHOP_SCHEME_OPEN; scheme <= KINHOP_SCHEME_CUCKOO; scheme++) {
        fail_play_in_turn(on, PLAY(with_table_on_host, insert_by_auto, scheme));
        fail_play_in_turn(on, PLAY(NULL, create_table, scheme));
        fail_play_in_turn(on, PLAY(with_table, reserve, scheme));
        /* On a GPU an export may ask the allocator for nothing. */
        if (SYSTEM_CAN_REFUSE || on->location == KINHOP_HOST)
            fail_play_in_turn(on, PLAY(with_table, export_entries, scheme));
    }
}

static kinhop_status make_context(kinhop_context *sabotaged, kinhop_context **made) {
    kinhop_status status = kinhop_context_create(NULL, made);
    if (status != KINHOP_OK)
        kh_record_failure(sabotaged, status, "%s", kinhop_error(*made));
    return status;
}

static kinhop_status start_and_upload(kinhop_context *context, void *to, const void *from,
                                      size_t bytes) {
    kh_anticipate_job(context, &(kh_job_cost){0});
    return kh_copy(context, to, KINHOP_GPU, from, KINHOP_HOST, bytes);
}

/* Large copies pass through pinned buffers, or do without. */
static void a_context_survives_any_fault(void **state) {
    backend *on = backend_of(state);
    if (!SYSTEM_CAN_REFUSE)
        skip();
    const size_t bytes = 32 << 20;
    char *from = allocate(on, bytes, 1);
    char *to = KH_NEW_AT(on->context, &on->memory, KINHOP_GPU, char, bytes);
    for (saboteur fault = {.on = on, .is_brief = true}; next_fault(&fault);) {
        kinhop_context *context = fault.context, *other;
        while (FAILS(&fault, make_context(context, &other)))
            kh_recover(context);
        kinhop_context_free(other);
        from[bytes - 1]++;
        while (FAILS(&fault, start_and_upload(context, to, from, bytes)))
            kh_recover(context);
        assert_int_equal(to[bytes - 1], from[bytes - 1]);
    }
}

static char warning[KH_SENTENCE_BYTES];

static void keep_warning(void *user, const char *sentence) {
    (void)user;
    snprintf(warning, sizeof warning, "%s", sentence);
}

static uint64_t act_on(backend *on, kinhop_device device, const play *chosen, bool is_full) {
    kinhop_context *context = open_context(device, 0);
    context->options.warning = keep_warning;
    scene stage = open_scene(on, context, chosen);
    warning[0] = '\0';
    if (is_full)
        setenv("KINHOP_FIBRE_MEMORY", "0", true);
    kinhop_status status = chosen->act(&stage);
    unsetenv("KINHOP_FIBRE_MEMORY");
    if (device == KINHOP_DEVICE_GPU) {
        ASSERT_FAILS(context, status, KINHOP_NO_MEMORY, " needs ");
        assert_sentence_has(kinhop_error(context), "GPU memory");
        status = chosen->act(&stage);
    } else if (is_full) {
        assert_sentence_has(warning, "he job needs ");
        assert_sentence_has(warning, "CPU is used");
    }
    ASSERT_OK(context, status);
    kinhop_context_free(context);
    return close_scene(&stage);
}

/* Some of the job's data is on the GPU, so `auto` would take that. */
static void check_full_gpu(backend *on, play chosen) {
    assert_int_equal(act_on(on, KINHOP_DEVICE_AUTO, &chosen, true),
                     act_on(on, KINHOP_DEVICE_CPU, &chosen, false));
    act_on(on, KINHOP_DEVICE_GPU, &chosen, true);
}

static void a_full_gpu_is_explained_or_left_alone(void **state) {
    backend *on = backend_of(state);
    if (!on->is_pretended)
        skip();
    backend host_arrays = *on; /* a vector on the GPU would need room there to be converted */
    host_arrays.location = KINHOP_HOST;
    check_full_gpu(&host_arrays, PLAY(with_graph, rank, 0));
    check_full_gpu(&host_arrays, PLAY(with_graph, count_hops, 0));
    check_full_gpu(&host_arrays, PLAY(with_graph, measure_some_pairs, 0));
    check_full_gpu(&host_arrays, PLAY(with_graph, label_components, 0));
    check_full_gpu(&host_arrays, PLAY(with_graph, label_components, 1));
    check_full_gpu(&host_arrays, PLAY(with_graph, span, 0));
    check_full_gpu(on, PLAY(with_vectors, find_neighbours, KINHOP_KNN_EXACT));
    check_full_gpu(on, PLAY(with_vectors, build_index, 0));
    check_full_gpu(on, PLAY(with_index, search_by_bitmap, KINHOP_KNN_GRAPH));
    check_full_gpu(on, PLAY(with_vectors, project, KINHOP_PROJECT_SIGNS));
    act_on(on, KINHOP_DEVICE_GPU, &PLAY(with_edges, build, 0), true);
    act_on(on, KINHOP_DEVICE_GPU, &PLAY(with_table, insert, 0), true);
}

static void a_crashed_gpu_is_not_called_full(void **state) {
    backend *on = backend_of(state);
    if (!on->is_pretended)
        skip();
    play chosen = PLAY(with_edges, build, 0);
    scene stage = open_scene(on, on->context, &chosen);
    setenv("KINHOP_FIBRE_FAULT", "1", true);
    kinhop_status status = chosen.act(&stage);
    unsetenv("KINHOP_FIBRE_FAULT");
    ASSERT_FAILS(on->context, status, KINHOP_GPU_FAULT, "The GPU failed");
    close_scene(&stage);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_BACKEND(graphs_survive_any_fault),
        ON_EVERY_BACKEND(jobs_on_graphs_survive_any_fault),
        ON_EVERY_BACKEND(jobs_on_vectors_survive_any_fault),
        ON_EVERY_BACKEND(tables_survive_any_fault),
        cmocka_unit_test_setup_teardown(a_context_survives_any_fault, open_gpu, close_backend),
        cmocka_unit_test_setup_teardown(a_full_gpu_is_explained_or_left_alone, open_gpu,
                                        close_backend),
        cmocka_unit_test_setup_teardown(a_crashed_gpu_is_not_called_full, open_gpu, close_backend),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
