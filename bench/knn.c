/* Times exact search on one device. Each task prints a line of JSON, and gives up if its neighbours
 * are wrong. */
#include "answers.h"
#include "support.h"
#include "truth.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char USAGE[] =
    "Usage: bench_knn cpu|gpu FOLDER l2|cosine QUERIES TASK...\n"
    "  k1, k10, ...         the time for that k, with input and output on the device; on the GPU,\n"
    "                       also with both on the host\n"
    "  profile1, profile10  only one call, unchecked, for a profiler";

typedef struct placed_input {
    kinhop_array rows;
    kinhop_array queries;
} placed_input;

typedef struct bench {
    vector_workload input;
    placed_input on_device;
    kinhop_context *context;
} bench;

static void check(const bench *run, kinhop_status status) {
    if (status != KINHOP_OK)
        give_up("%s", kinhop_error(run->context));
}

static double search(const bench *run, const placed_input *input, const answers *out) {
    kinhop_knn_options options;
    kinhop_knn_options_init(&options, sizeof options);
    options.metric = run->input.metric;
    options.method = KINHOP_KNN_EXACT;
    double start = now_ms();
    check(run, kinhop_knn(run->context, &input->rows, &input->queries, &options, &out->neighbours,
                          &out->distances, NULL));
    return now_ms() - start;
}

static double time_search(const bench *run, const placed_input *input, uint32_t k) {
    answers out = new_answers(input->queries, k);
    search(run, input, &out); /* to warm up */
    samples timings = {0};
    while (wants_more(&timings))
        add_sample(&timings, search(run, input, &out));
    fetch_answers(&out);
    check_neighbours(&run->input, k, out.neighbours.data, out.distances.data);
    free_answers(&out);
    return median(&timings);
}

static double profile(const bench *run, uint32_t k) {
    answers out = new_answers(run->on_device.queries, k);
    double ms = search(run, &run->on_device, &out);
    free_answers(&out);
    return ms;
}

/* The positive number that is all of `text` after `prefix`, or 0. */
static uint64_t number_after(const char *prefix, const char *text) {
    size_t length = strlen(prefix);
    if (strncmp(text, prefix, length) != 0)
        return 0;
    char *end;
    long long number = strtoll(text + length, &end, 10);
    return *end == '\0' && number > 0 ? number : 0;
}

static void run_task(const bench *run, const char *task) {
    const vector_workload *input = &run->input;
    uint64_t profiled = number_after("profile", task);
    uint64_t k = profiled ? profiled : number_after("k", task);
    if (k == 0)
        give_up("%s", USAGE);
    if (k > input->truth.columns)
        give_up("The workload lists only %" PRIu64 " neighbours a query.", input->truth.columns);
    printf("{\"task\": \"%s\", \"rows\": %" PRIu64 ", \"dimensions\": %" PRIu64
           ", \"queries\": %" PRIu64 ", \"k\": %" PRIu64 ", \"ms\": %.5g",
           task, input->rows.rows, input->rows.columns, input->queries.rows, k,
           profiled ? profile(run, k) : time_search(run, &run->on_device, k));
    if (!profiled && run->on_device.rows.location == KINHOP_GPU) {
        placed_input on_host = {input->rows, input->queries};
        printf(", \"host_ms\": %.5g", time_search(run, &on_host, k));
    }
    printf("}\n");
    fflush(stdout);
}

int main(int argc, char **argv) {
    if (argc < 6 || number_after("", argv[4]) == 0)
        give_up("%s", USAGE);
    kinhop_location location = is_second(argv[1], "cpu", "gpu", USAGE) ? KINHOP_GPU : KINHOP_HOST;
    kinhop_metric metric =
        is_second(argv[3], "l2", "cosine", USAGE) ? KINHOP_METRIC_COSINE : KINHOP_METRIC_L2;
    bench run = {.input = read_vector_workload(argv[2], metric, number_after("", argv[4]))};
    run.on_device =
        (placed_input){place(run.input.rows, location), place(run.input.queries, location)};

    kinhop_context_options options;
    kinhop_context_options_init(&options, sizeof options);
    options.device = location == KINHOP_GPU ? KINHOP_DEVICE_GPU : KINHOP_DEVICE_CPU;
    check(&run, kinhop_context_create(&options, &run.context));
    for (int task = 5; task < argc; task++)
        run_task(&run, argv[task]);
    kinhop_context_free(run.context);
    free_placed(run.on_device.rows);
    free_placed(run.on_device.queries);
    free_vector_workload(&run.input);
    return 0;
}
