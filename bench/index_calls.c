/* See index_calls.h. */
#include "index_calls.h"

#include <stdio.h>
#include <string.h>

/* Short, since a sweep has dozens of points. */
static const double SEARCH_SAMPLING_MS = 150;

static void check(const kinhop_context *context, kinhop_status status) {
    if (status != KINHOP_OK)
        give_up("%s", kinhop_error(context));
}

static void log_phase(void *user, const kinhop_phase *phase) {
    phase_log *log = user;
    int slot = 0;
    while (slot < log->count && strcmp(log->names[slot], phase->name) != 0)
        slot++;
    if (slot == MAX_PHASES)
        give_up("A call has more than %d phases.", MAX_PHASES);
    log->count += slot == log->count;
    snprintf(log->names[slot], sizeof log->names[slot], "%s", phase->name);
    log->ms[slot] += 1000 * phase->seconds;
    if (phase->gpu_bytes > log->peak_gpu_bytes)
        log->peak_gpu_bytes = phase->gpu_bytes;
}

void print_phases(const phase_log *log) {
    printf(", \"phase_ms\": {");
    for (int i = 0; i < log->count; i++)
        printf("%s\"%s\": %.4g", i ? ", " : "", log->names[i], log->ms[i]);
    printf("}");
}

static void show_warning(void *user, const char *sentence) {
    (void)user;
    fprintf(stderr, "warning: %s\n", sentence);
}

kinhop_context *open_context(const bench *run, phase_log *log, kinhop_allocator allocator) {
    kinhop_context_options options;
    kinhop_context_options_init(&options, sizeof options);
    options.device = run->plan.location == KINHOP_GPU ? KINHOP_DEVICE_GPU : KINHOP_DEVICE_CPU;
    options.allocator = allocator;
    options.user = log;
    options.phase_done = log ? log_phase : NULL;
    options.warning = show_warning;
    kinhop_context *context;
    kinhop_status status = kinhop_context_create(&options, &context);
    check(context, status);
    return context;
}

bool wants_another(const bench *run, const samples *timings, double sampling_ms) {
    return run->plan.repeats ? timings->count < run->plan.repeats
                             : wants_more_within(timings, sampling_ms);
}

void drop_index(bench *run) {
    kinhop_index_free(run->index);
    run->index = NULL;
}

double build(bench *run, kinhop_context *context, kinhop_array rows, uint64_t gpu_bytes) {
    drop_index(run);
    run->phases = (phase_log){0};
    kinhop_index_options options = run->plan.build;
    options.gpu_bytes = gpu_bytes;
    double start = now_ms();
    check(context, kinhop_index_build(context, &rows, NULL, &options, &run->index));
    return now_ms() - start;
}

kinhop_index_summary summarize(const bench *run) {
    kinhop_index_summary summary = {.size = sizeof summary};
    kinhop_index_summarize(run->index, &summary);
    return summary;
}

kinhop_search_options default_search(void) {
    kinhop_search_options options;
    kinhop_search_options_init(&options, sizeof options);
    return options;
}

double search(const bench *run, kinhop_context *context, kinhop_array queries,
              kinhop_search_options options, answers out, kinhop_knn_result *result) {
    *result = (kinhop_knn_result){.size = sizeof *result};
    double start = now_ms();
    check(context, kinhop_index_search(context, run->index, &queries, &options, &out.neighbours,
                                       &out.distances, result));
    return now_ms() - start;
}

double grade(const bench *run, answers *out) {
    fetch_answers(out);
    double recall = checked_recall(&run->input, &out->neighbours, &out->distances);
    free_answers(out);
    return recall;
}

search_figures search_once(const bench *run, kinhop_context *context, uint32_t k,
                           kinhop_search_options options) {
    search_figures found;
    answers out = new_answers(run->queries, k);
    found.ms = search(run, context, run->queries, options, out, &found.result);
    found.recall = grade(run, &out);
    return found;
}

search_figures time_search(const bench *run, kinhop_array queries, uint32_t k,
                           kinhop_search_options options) {
    search_figures found;
    answers out = new_answers(queries, k);
    if (run->plan.location == KINHOP_GPU)
        search(run, run->plain, queries, options, out, &found.result); /* to warm up */
    samples timings = {0};
    do
        add_sample(&timings, search(run, run->plain, queries, options, out, &found.result));
    while (wants_another(run, &timings, SEARCH_SAMPLING_MS));
    found.ms = median(&timings);
    found.recall = grade(run, &out);
    return found;
}
