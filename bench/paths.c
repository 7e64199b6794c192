/* Times shortest paths on one device, with the graph, the source and the int64 distances on that
 * device. Each task prints a line of JSON, and gives up if any call's distances are wrong. */
#include "buffers.h"
#include "harness.h"
#include "proof.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char USAGE[] =
    "Usage: bench_paths GRAPH.csr cpu|gpu [--profile] JOB[:METHOD]...\n"
    "  bfs, sssp        from each of the graph's sources; by auto, delta, blocks or bellman-ford\n"
    "  apsp, apsp-hops  the whole matrix, by weights or hops; by auto, search, bits or floyd\n"
    "  --profile        only two calls from the first source, unchecked, for a profiler";

enum {
    MAX_REPEATS = 5,
    SAMPLING_MS = 300, /* for each source */
    METHOD_COUNT = 4
};

static const char *const JOBS[] = {"bfs", "sssp", "apsp-hops", "apsp"};
static const char *const SEARCH_METHODS[METHOD_COUNT] = {
    [KINHOP_PATHS_AUTO] = "auto",
    [KINHOP_PATHS_DELTA] = "delta",
    [KINHOP_PATHS_BLOCKS] = "blocks",
    [KINHOP_PATHS_BELLMAN_FORD] = "bellman-ford",
};
static const char *const APSP_METHODS[METHOD_COUNT] = {
    [KINHOP_APSP_AUTO] = "auto",
    [KINHOP_APSP_SEARCH] = "search",
    [KINHOP_APSP_BITS] = "bits",
    [KINHOP_APSP_FLOYD] = "floyd",
};

typedef struct task {
    const char *name;
    bool all_pairs;
    bool weighted;
    int method;
} task;

typedef struct bench {
    workload input;
    kinhop_location location;
    kinhop_context *context;
    kinhop_graph *graph;
    uint32_t *sources; /* at `location` */
    int source_count;

    task job;
    uint64_t value_count; /* in a result */
    int64_t *distances;   /* at `location` */
    int64_t *proved;      /* on the host */
    int64_t *fetched;     /* the host's copy of `distances`, which on the CPU is that itself */
    double prepare_ms;    /* spent by the last call on the forms that the graph caches */
    kinhop_apsp_method chosen;
} bench;

/* ---- Input ---- */

static task parse_task(const char *name) {
    size_t length = strcspn(name, ":");
    int job = find_word(name, length, JOBS, sizeof JOBS / sizeof *JOBS, USAGE);
    task parsed = {.name = name, .all_pairs = job >= 2, .weighted = job % 2 == 1};
    const char *method = name[length] ? name + length + 1 : "auto";
    parsed.method =
        find_word(method, strlen(method), parsed.all_pairs ? APSP_METHODS : SEARCH_METHODS,
                  METHOD_COUNT, USAGE);
    return parsed;
}

static void place_sources(bench *run) {
    uint32_t *sources = allocate(SOURCE_COUNT * sizeof *sources);
    for (int i = 0; i < SOURCE_COUNT; i++) {
        sources[i] = run->input.sources[i];
        run->source_count += run->input.sources[i] >= 0;
    }
    if (run->source_count == 0)
        give_up("The graph has no sources.");
    run->sources = move_to(run->location, sources, SOURCE_COUNT * sizeof *sources);
}

/* ---- Timed calls ---- */

static kinhop_status search_from(const bench *run, int turn) {
    kinhop_path_options options;
    kinhop_path_options_init(&options, sizeof options);
    options.method = run->job.method;
    kinhop_array source = kinhop_vector(run->sources + turn, KINHOP_UINT32, 1, run->location);
    kinhop_array distances =
        kinhop_vector(run->distances, KINHOP_INT64, run->value_count, run->location);
    return (run->job.weighted ? kinhop_sssp : kinhop_bfs)(run->context, run->graph, &source,
                                                          &options, &distances, NULL, NULL);
}

static kinhop_status search_all_pairs(bench *run) {
    kinhop_apsp_options options;
    kinhop_apsp_options_init(&options, sizeof options);
    options.method = run->job.method;
    options.unweighted = !run->job.weighted;
    uint64_t side = run->input.vertex_count;
    kinhop_array matrix = kinhop_matrix(run->distances, KINHOP_INT64, side, side, run->location);
    kinhop_apsp_output output = {.size = sizeof output, .matrix = &matrix};
    kinhop_apsp_result result = {.size = sizeof result};
    kinhop_status status = kinhop_apsp(run->context, run->graph, &options, &output, &result);
    run->chosen = result.method;
    return status;
}

/* A turn is the place of a source among the workload's. All pairs take one turn. */
static double time_call(bench *run, int turn) {
    spoil_buffer(run->distances, run->value_count * sizeof(int64_t), run->location);
    run->prepare_ms = 0;
    double start = now_ms();
    check(run->context, run->job.all_pairs ? search_all_pairs(run) : search_from(run, turn));
    return now_ms() - start;
}

/* ---- Checking ---- */

static totals prove(const bench *run, int turn) {
    copy_to_host(run->proved, run->distances, run->value_count * sizeof(int64_t), run->location);
    if (run->job.all_pairs)
        return prove_matrix(&run->input, run->job.weighted, run->proved);
    return prove_distances(&run->input, run->job.weighted, run->input.sources[turn], run->proved);
}

static void compare_with_proved(const bench *run) {
    if (run->location == KINHOP_GPU)
        copy_to_host(run->fetched, run->distances, run->value_count * sizeof(int64_t), KINHOP_GPU);
    uint64_t wrong = 0;
#pragma omp parallel for reduction(+ : wrong)
    for (uint64_t i = 0; i < run->value_count; i++)
        wrong += run->fetched[i] != run->proved[i];
    if (wrong > 0)
        give_up("A repeat of %s got %" PRIu64 " distances wrong.", run->job.name, wrong);
}

/* ---- Tasks ---- */

static double median_call(bench *run, int turn, bool is_proved) {
    samples timings = {0};
    while (timings.count < MAX_REPEATS && wants_more_within(&timings, SAMPLING_MS)) {
        add_sample(&timings, time_call(run, turn));
        if (is_proved || timings.count > 1)
            compare_with_proved(run);
        else
            prove(run, turn);
    }
    return median(&timings);
}

/* This has a context of its own, since the allocator would change the times. The graph's forms are
 * cached by now, so they are not counted. */
static size_t count_working_bytes(const bench *timed) {
    tally counts = {0};
    bench run = *timed;
    run.context = open_context(run.location, counting_allocator(&counts), &run.prepare_ms);
    time_call(&run, 0);
    compare_with_proved(&run);
    kinhop_context_free(run.context);
    return counts.peak[run.location];
}

static void time_task(bench *run) {
    double first_ms = time_call(run, 0);
    printf("\"first_ms\": %.5g, \"prepare_ms\": %.5g", first_ms, run->prepare_ms);
    totals found = prove(run, 0);
    printf(", \"reached\": %" PRIu64 ", \"distance_sum\": %" PRIu64 ", \"max_distance\": %" PRId64,
           found.reached, found.sum, found.greatest);
    printf(", \"bytes_a_vertex\": %.4g",
           (double)count_working_bytes(run) / (double)run->input.vertex_count);
    if (run->job.all_pairs) {
        printf(", \"method\": \"%s\"", APSP_METHODS[run->chosen]);
        printf(", \"ms\": %.5g", median_call(run, 0, true));
        return;
    }
    samples turns = {0};
    for (int turn = 0; turn < run->source_count; turn++) {
        double ms = median_call(run, turn, turn == 0);
        add_sample(&turns, ms);
        printf("%s%.5g", turn == 0 ? ", \"source_ms\": [" : ", ", ms);
    }
    printf("], \"slowest_ms\": %.5g, \"ms\": %.5g", turns.ms[turns.count - 1], median(&turns));
}

static void profile_task(bench *run) {
    time_call(run, 0);
    printf("\"ms\": %.5g", time_call(run, 0));
}

static void run_task(bench *run, task job, bool profile) {
    uint64_t side = run->input.vertex_count;
    run->job = job;
    run->value_count = job.all_pairs ? side * side : side;
    size_t bytes = run->value_count * sizeof(int64_t);
    run->distances = new_buffer(bytes, run->location);
    run->proved = allocate(bytes);
    run->fetched = run->location == KINHOP_GPU ? allocate(bytes) : run->distances;
    kinhop_graph_trim(run->graph);

    printf("{\"task\": \"%s\", \"vertices\": %" PRIu64 ", \"arcs\": %" PRIu64 ", ", job.name, side,
           run->input.arc_count);
    (profile ? profile_task : time_task)(run);
    printf("}\n");
    fflush(stdout);

    if (run->location == KINHOP_GPU)
        free(run->fetched);
    free(run->proved);
    free_buffer(run->distances, run->location);
}

int main(int argc, char **argv) {
    bool profile = argc > 3 && strcmp(argv[3], "--profile") == 0;
    int first_task = profile ? 4 : 3;
    if (argc <= first_task)
        give_up("%s", USAGE);
    bool weighted = false;
    for (int i = first_task; i < argc; i++)
        weighted |= parse_task(argv[i]).weighted;

    bench run = {.location = is_second(argv[2], "cpu", "gpu", USAGE) ? KINHOP_GPU : KINHOP_HOST,
                 .input = open_workload(argv[1])};
    run.context = open_context(run.location, (kinhop_allocator){0}, &run.prepare_ms);
    place_sources(&run);
    run.graph = build_graph(run.context, &run.input, run.location, weighted);
    for (int i = first_task; i < argc; i++)
        run_task(&run, parse_task(argv[i]), profile);
    free_buffer(run.sources, run.location);
    kinhop_graph_free(run.graph);
    kinhop_context_free(run.context);
    return 0;
}
