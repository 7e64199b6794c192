/* Times LSH beside the other methods on one device, for ten neighbours at recall 0.9. Each task
 * prints a line of JSON. Recall is measured, and a wrong distance, order or row gives up. */
#include "buffers.h"
#include "index_calls.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char USAGE[] =
    "Usage: bench_lsh cpu|gpu FOLDER l2|cosine TASK...\n"
    "  knn:lsh, knn:graph, knn:exact   the neighbours of every row, from and to host memory\n"
    "  index:lsh, index:graph          an index's build, its bytes, and a batch of queries\n"
    "  serial                          what knn:exact would take on one CPU thread, from a sample\n"
    "  profile                         only one knn:lsh, unchecked, for a profiler";

enum {
    K = 10,
    GRADED_ROWS = 2000, /* which gives the recall to about 0.003 */
    SERIAL_ROWS = 512,
    SAMPLING_MS = 500
};

static const double RECALL = 0.9;

static void begin_row(const bench *run, const char *task) {
    printf("{\"task\": \"%s\", \"rows\": %" PRIu64 ", \"dimensions\": %" PRIu64, task,
           run->input.rows.rows, run->input.rows.columns);
}

static void end_row(void) {
    printf("}\n");
    fflush(stdout);
}

static void require_method(const kinhop_knn_result *result, kinhop_knn_method method) {
    if (result->method != method)
        give_up("The search did not use the method that was asked for.");
}

/* ---- The neighbours of every row ---- */

static double find_neighbours(const bench *run, kinhop_context *context, kinhop_knn_method method,
                              const kinhop_array *queries, const answers *out) {
    kinhop_knn_options options;
    kinhop_knn_options_init(&options, sizeof options);
    options.metric = run->input.metric;
    options.method = method;
    options.recall = RECALL;
    kinhop_knn_result result = {.size = sizeof result};
    double start = now_ms();
    if (kinhop_knn(context, &run->input.rows, queries, &options, &out->neighbours, &out->distances,
                   &result))
        give_up("%s", kinhop_error(context));
    double ms = now_ms() - start;
    require_method(&result, method);
    return ms;
}

/* Up to `most` evenly spaced rows, packed, to be freed. */
static kinhop_array sample_of(kinhop_array array, uint64_t most) {
    uint64_t count = array.rows < most ? array.rows : most;
    uint64_t step = array.rows / count;
    size_t bytes = array.columns * sizeof(uint32_t);
    char *rows = allocate(count * bytes);
    for (uint64_t i = 0; i < count; i++)
        memcpy(rows + i * bytes, (const char *)array.data + (i * step + step / 2) * bytes, bytes);
    return kinhop_matrix(rows, array.type, count, array.columns, KINHOP_HOST);
}

/* The rows are distinct, so each is its own nearest, and the truth is the rest of its list. */
static double grade_sample(const bench *run, const answers *out) {
    vector_workload sample = run->input;
    sample.queries = sample_of(run->input.rows, GRADED_ROWS);
    answers exact = new_answers(sample.queries, K + 1);
    find_neighbours(run, run->plain, KINHOP_KNN_EXACT, &sample.queries, &exact);
    sample.truth = exact.neighbours;
    sample.truth.data = (uint32_t *)exact.neighbours.data + 1;
    answers found = {sample_of(out->neighbours, GRADED_ROWS),
                     sample_of(out->distances, GRADED_ROWS)};
    double recall = checked_recall(&sample, &found.neighbours, &found.distances);
    free_answers(&found);
    free_answers(&exact);
    free(sample.queries.data);
    return recall;
}

/* The phases are those of the last call. */
static void time_every_row(bench *run, const char *task, kinhop_knn_method method) {
    answers out = new_answers(run->input.rows, K);
    if (run->plan.location == KINHOP_GPU)
        find_neighbours(run, run->watched, method, NULL, &out); /* to warm up */
    samples timings = {0};
    while (wants_more_within(&timings, SAMPLING_MS)) {
        run->phases = (phase_log){0};
        add_sample(&timings, find_neighbours(run, run->watched, method, NULL, &out));
    }
    double recall = grade_sample(run, &out);
    free_answers(&out);
    begin_row(run, task);
    printf(", \"ms\": %.5g, \"recall\": %.5g", median(&timings), recall);
    print_phases(&run->phases);
    end_row();
}

/* What a call costs however few its queries is paid once, and so is not scaled up. */
static void time_serial(bench *run, const char *task, kinhop_knn_method method) {
    kinhop_context_options options;
    kinhop_context_options_init(&options, sizeof options);
    options.device = KINHOP_DEVICE_CPU;
    options.threads = 1;
    kinhop_context *context = NULL;
    if (kinhop_context_create(&options, &context))
        give_up("%s", kinhop_error(context));
    const uint64_t counts[] = {1, SERIAL_ROWS};
    double ms[2];
    uint64_t timed = 0;
    for (int i = 0; i < 2; i++) {
        kinhop_array queries = sample_of(run->input.rows, counts[i]);
        answers out = new_answers(queries, K);
        ms[i] = find_neighbours(run, context, method, &queries, &out);
        timed = queries.rows;
        free_answers(&out);
        free(queries.data);
    }
    kinhop_context_free(context);
    double scale = (double)run->input.rows.rows / (double)timed;
    begin_row(run, task);
    printf(", \"queries\": %" PRIu64 ", \"ms\": %.5g", timed, ms[0] + scale * (ms[1] - ms[0]));
    end_row();
}

static void profile(bench *run, const char *task, kinhop_knn_method method) {
    answers out = new_answers(run->input.rows, K);
    run->phases = (phase_log){0};
    double ms = find_neighbours(run, run->watched, method, NULL, &out);
    free_answers(&out);
    begin_row(run, task);
    printf(", \"ms\": %.5g", ms);
    print_phases(&run->phases);
    end_row();
}

/* ---- An index ---- */

/* The first build counts bytes and warms up. Only a long one on the CPU stands as the time. */
static void time_index(bench *run, const char *task, kinhop_knn_method method) {
    kinhop_location location = run->plan.location;
    kinhop_array rows = run->input.rows;
    run->plan.build.method = method;
    tally counts = {0};
    kinhop_context *counting = open_context(run, NULL, counting_allocator(&counts));
    double first_ms = build(run, counting, rows, 0);
    uint64_t bytes = counts.held[location] - rows.rows * rows.columns * sizeof(float);
    samples timings = {0};
    if (location == KINHOP_HOST && first_ms > SAMPLING_MS)
        add_sample(&timings, first_ms);
    while (wants_more_within(&timings, SAMPLING_MS))
        add_sample(&timings, build(run, run->plain, rows, 0));

    kinhop_search_options options = default_search();
    options.method = method;
    options.recall = RECALL;
    search_figures found = time_search(run, run->queries, K, options);
    require_method(&found.result, method);
    drop_index(run);
    kinhop_context_free(counting);
    begin_row(run, task);
    printf(", \"build_ms\": %.5g, \"bytes\": %" PRIu64 ", \"queries\": %" PRIu64
           ", \"beam\": %" PRIu32 ", \"ms\": %.5g, \"recall\": %.5g",
           median(&timings), bytes, run->queries.rows, found.result.beam, found.ms, found.recall);
    end_row();
}

/* ---- Tasks ---- */

typedef struct task {
    const char *name;
    void (*perform)(bench *run, const char *name, kinhop_knn_method method);
    kinhop_knn_method method;
} task;

static const task *task_named(const char *name) {
    static const task TASKS[] = {{"knn:lsh", time_every_row, KINHOP_KNN_LSH},
                                 {"knn:graph", time_every_row, KINHOP_KNN_GRAPH},
                                 {"knn:exact", time_every_row, KINHOP_KNN_EXACT},
                                 {"index:lsh", time_index, KINHOP_KNN_LSH},
                                 {"index:graph", time_index, KINHOP_KNN_GRAPH},
                                 {"serial", time_serial, KINHOP_KNN_EXACT},
                                 {"profile", profile, KINHOP_KNN_LSH}};
    for (size_t i = 0; i < sizeof TASKS / sizeof *TASKS; i++)
        if (strcmp(name, TASKS[i].name) == 0)
            return &TASKS[i];
    give_up("%s", USAGE);
}

int main(int argc, char **argv) {
    if (argc < 5)
        give_up("%s", USAGE);
    for (char **name = argv + 4; *name; name++)
        task_named(*name); /* so that a slip is found before the long work */
    bench run = {0};
    run.plan.location = is_second(argv[1], "cpu", "gpu", USAGE) ? KINHOP_GPU : KINHOP_HOST;
    kinhop_index_options_init(&run.plan.build, sizeof run.plan.build);
    run.plan.build.metric =
        is_second(argv[3], "l2", "cosine", USAGE) ? KINHOP_METRIC_COSINE : KINHOP_METRIC_L2;
    run.plan.build.recall = RECALL;
    run.input = read_vector_workload(argv[2], run.plan.build.metric, UINT64_MAX);
    run.queries = place(run.input.queries, run.plan.location);
    run.watched = open_context(&run, &run.phases, (kinhop_allocator){0});
    run.plain = open_context(&run, NULL, (kinhop_allocator){0});
    for (char **name = argv + 4; *name; name++) {
        const task *asked = task_named(*name);
        asked->perform(&run, asked->name, asked->method);
    }
    kinhop_context_free(run.watched);
    kinhop_context_free(run.plain);
    free_placed(run.queries);
    free_vector_workload(&run.input);
    return 0;
}
