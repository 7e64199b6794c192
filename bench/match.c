/* Times kinhop_match on one graph, which is on the host, for several queries in several ways. Each
 * pair prints a line of JSON. It gives up if two calls disagree; run.py knows the right counts. */
#include "buffers.h"
#include "harness.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char USAGE[] =
    "Usage: bench_match GRAPH [--labels N] WAY[,WAY]... QUERY...\n"
    "  GRAPH       any file that kinhop reads, or a .csr, which --labels labels by id modulo N\n"
    "  QUERY       a file, or a pattern such as a-b,b-c,c-a\n"
    "  WAY         DEVICE[:OPTION]...\n"
    "  DEVICE      auto (with CUDA started), gpu, cpu, or cpu1 for one thread\n"
    "  OPTION      join, regions, induced, unique, list, limit=N, timeout=SECONDS, or once";

enum {
    SAMPLING_MS = 200,
    SLOW_MS = 700,           /* a first call that takes as long is the only one */
    PREPARING_PATIENCE = 10, /* in timeouts */
    MAX_PHASES = 16
};

static const char *const DEVICES[] = {"auto", "cpu", "gpu", "cpu1"};
static const char *const METHODS[] = {"auto", "join", "regions"};
static const char *const ENDINGS[] = {"complete", "limit", "timeout", "stopped"};

/* What the phases of one call cost; those of one name add up. */
typedef struct costs {
    const char *names[MAX_PHASES];
    double ms[MAX_PHASES];
    uint64_t host_bytes;
    uint64_t gpu_bytes;
} costs;

typedef struct way {
    const char *name;
    kinhop_context *context;
    kinhop_match_options options;
    bool once;

    /* Of the last call. */
    costs spent;
    kinhop_match_result result;
    uint64_t listed;
} way;

static double *phase_ms(costs *spent, const char *name) {
    int place = 0;
    while (spent->names[place] && strcmp(spent->names[place], name) != 0)
        if (++place == MAX_PHASES)
            give_up("A call has more than %d phases.", MAX_PHASES);
    spent->names[place] = name;
    return &spent->ms[place];
}

static void add_phase(void *user, const kinhop_phase *phase) {
    costs *spent = user;
    *phase_ms(spent, phase->name) += 1000 * phase->seconds;
    if (phase->host_bytes > spent->host_bytes)
        spent->host_bytes = phase->host_bytes;
    if (phase->gpu_bytes > spent->gpu_bytes)
        spent->gpu_bytes = phase->gpu_bytes;
}

static bool count_rows(void *listed, const uint32_t *matches, uint64_t count) {
    (void)matches;
    *(uint64_t *)listed += count;
    return true;
}

/* ---- Ways ---- */

/* Data on the GPU makes even `auto` start it, as any earlier job there would have. */
static void start_cuda(kinhop_context *context) {
    int gpus = 0;
    if (kinhop_gpu_count(context, &gpus) != KINHOP_OK)
        return;
    kinhop_array ends =
        kinhop_vector(copy_to_gpu(&(uint32_t){0}, sizeof(uint32_t)), KINHOP_UINT32, 1, KINHOP_GPU);
    kinhop_graph *loop = NULL;
    check(context, kinhop_graph_from_edges(context, &ends, &ends, NULL, &loop));
    kinhop_graph_free(loop);
    free_buffer(ends.data, KINHOP_GPU);
}

static void set_option(way *asked, const char *text) {
    static const char *const names[] = {"once",   "join", "regions", "induced",
                                        "unique", "list", "limit",   "timeout"};
    kinhop_match_options *options = &asked->options;
    size_t length = strcspn(text, ":=");
    double value = text[length] == '=' ? strtod(text + length + 1, NULL) : 0;
    const char *name = names[find_word(text, length, names, sizeof names / sizeof *names, USAGE)];
    for (kinhop_match_method method = KINHOP_MATCH_JOIN; method <= KINHOP_MATCH_REGIONS; method++)
        if (strcmp(name, METHODS[method]) == 0)
            options->method = method;
    asked->once |= strcmp(name, "once") == 0;
    options->induced |= strcmp(name, "induced") == 0;
    options->unique |= strcmp(name, "unique") == 0;
    if (strcmp(name, "list") == 0)
        options->take = count_rows;
    if (strcmp(name, "limit") == 0)
        options->limit = (uint64_t)value;
    if (strcmp(name, "timeout") == 0)
        options->timeout = value;
}

static void open_way(way *asked, const char *name) {
    *asked = (way){.name = name};
    kinhop_match_options_init(&asked->options, sizeof asked->options);
    asked->options.user = &asked->listed;
    for (const char *colon = strchr(name, ':'); colon; colon = strchr(colon + 1, ':'))
        set_option(asked, colon + 1);

    kinhop_context_options options;
    kinhop_context_options_init(&options, sizeof options);
    int device = find_word(name, strcspn(name, ":"), DEVICES, 4, USAGE);
    options.threads = device > KINHOP_DEVICE_GPU;
    options.device = options.threads ? KINHOP_DEVICE_CPU : device;
    options.user = &asked->spent;
    options.phase_done = add_phase;
    kinhop_status status = kinhop_context_create(&options, &asked->context);
    check(asked->context, status);
    if (options.device != KINHOP_DEVICE_CPU)
        start_cuda(asked->context);
}

/* ---- Inputs ---- */

static kinhop_graph *load_graph(kinhop_context *context, const char *path, uint32_t label_count) {
    kinhop_graph *graph = NULL;
    const char *ending = strrchr(path, '.');
    if (!ending || strcmp(ending, ".csr") != 0) {
        check(context, kinhop_graph_read(context, path, NULL, &graph));
        return graph;
    }
    workload input = open_workload(path);
    uint32_t *values = allocate(input.vertex_count * sizeof *values);
    for (uint32_t vertex = 0; label_count && vertex < input.vertex_count; vertex++)
        values[vertex] = vertex % label_count;
    kinhop_labelling labels = {
        .values = kinhop_vector(values, KINHOP_UINT32, input.vertex_count, KINHOP_HOST)};
    graph = build_labelled_graph(context, &input, KINHOP_HOST, false, label_count ? &labels : NULL);
    free(values);
    return graph;
}

static kinhop_query *load_query(kinhop_context *context, const char *given) {
    kinhop_query *query = NULL;
    if (access(given, F_OK) != 0) {
        check(context, kinhop_query_parse(context, given, &query));
        return query;
    }
    kinhop_graph *graph = load_graph(context, given, 0);
    check(context, kinhop_query_from_graph(context, graph, &query));
    kinhop_graph_free(graph);
    return query;
}

/* ---- Timed calls ---- */

static double time_call(way *asked, const kinhop_graph *graph, const kinhop_query *query) {
    asked->spent = (costs){0};
    asked->result = (kinhop_match_result){.size = sizeof asked->result};
    asked->listed = 0;
    double start = now_ms();
    check(asked->context,
          kinhop_match(asked->context, graph, query, &asked->options, &asked->result));
    double ms = now_ms() - start;
    if (asked->options.take && asked->listed != asked->result.count)
        give_up("%s listed %" PRIu64 " matches and counted %" PRIu64 ".", asked->name,
                asked->listed, asked->result.count);
    return ms;
}

static void print_last_call(const way *asked) {
    const costs *spent = &asked->spent;
    printf("\"count\": %" PRIu64 ", \"ending\": \"%s\", \"method\": \"%s\", \"location\": \"%s\", "
           "\"host_bytes\": %" PRIu64 ", \"gpu_bytes\": %" PRIu64 ", \"phases\": {",
           asked->result.count, ENDINGS[asked->result.ending], METHODS[asked->result.method],
           asked->result.location == KINHOP_GPU ? "gpu" : "cpu", spent->host_bytes,
           spent->gpu_bytes);
    for (int i = 0; i < MAX_PHASES && spent->names[i]; i++)
        printf("%s\"%s\": %.3g", i ? ", " : "", spent->names[i], spent->ms[i]);
    printf("}");
}

static bool timed_out(const way *asked) {
    return asked->result.ending == KINHOP_MATCH_TIMED_OUT;
}

/* A call for one match finishes the preparation, so that the next has all its time to search. */
static double time_afresh(way *asked, const kinhop_graph *graph, const kinhop_query *query) {
    kinhop_match_options options = asked->options;
    options.limit = 1;
    options.timeout *= PREPARING_PATIENCE;
    check(asked->context, kinhop_match(asked->context, graph, query, &options, NULL));
    return time_call(asked, graph, query);
}

static void time_query(way *asked, kinhop_graph *graph, const kinhop_query *query,
                       const char *name) {
    kinhop_graph_trim(graph);
    double first_ms = time_call(asked, graph, query);
    double prepare_ms = *phase_ms(&asked->spent, "prepare");
    samples timings = {0};
    if (timed_out(asked) && prepare_ms > first_ms / 10)
        add_sample(&timings, time_afresh(asked, graph, query));
    uint64_t count = asked->result.count;
    while (!asked->once && first_ms - prepare_ms < SLOW_MS && !timed_out(asked) &&
           wants_more_within(&timings, SAMPLING_MS)) {
        add_sample(&timings, time_call(asked, graph, query));
        if (asked->result.count != count && !timed_out(asked))
            give_up("%s counted %" PRIu64 " matches of %s, and then %" PRIu64 ".", asked->name,
                    count, name, asked->result.count);
    }
    printf("{\"task\": \"%s %s\", \"ms\": %.5g, \"first_ms\": %.5g, \"prepare_ms\": %.5g, ",
           asked->name, name, timings.count ? median(&timings) : first_ms - prepare_ms, first_ms,
           prepare_ms);
    print_last_call(asked);
    printf("}\n");
    fflush(stdout);
}

int main(int argc, char **argv) {
    int ways = argc > 2 && strcmp(argv[2], "--labels") == 0 ? 4 : 2;
    if (argc <= ways + 1)
        give_up("%s", USAGE);
    double unused_ms = 0;
    kinhop_context *loader = open_context(KINHOP_HOST, (kinhop_allocator){0}, &unused_ms);
    kinhop_graph *graph = load_graph(loader, argv[1], ways > 2 ? strtoul(argv[3], NULL, 10) : 0);
    for (const char *name = strtok(argv[ways], ","); name; name = strtok(NULL, ",")) {
        way asked;
        open_way(&asked, name);
        for (int i = ways + 1; i < argc; i++) {
            kinhop_query *query = load_query(loader, argv[i]);
            const char *slash = strrchr(argv[i], '/');
            time_query(&asked, graph, query, slash ? slash + 1 : argv[i]);
            kinhop_query_free(query);
        }
        kinhop_context_free(asked.context);
    }
    kinhop_graph_free(graph);
    kinhop_context_free(loader);
    return 0;
}
