#include "support/match_trial.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    PATIENCE_SECONDS = 60,
    MOST_PRINTED = 300 /* vertices and edges */
};

uint32_t effort(const backend *on, uint32_t fibres, uint32_t sanitized, uint32_t fast) {
#ifdef __SANITIZE_ADDRESS__
    fast = sanitized;
#endif
    (void)sanitized;
    return on->is_slow ? fibres : fast;
}

match_trial open_match_trial(const sketch *graph, const sketch *query, uint64_t seed) {
    match_trial run = {.on = graph->on,
                       .seed = seed,
                       .graph_sketch = graph,
                       .graph = build_sketch(graph),
                       .context = graph->on->context};
    kinhop_match_options_init(&run.options, sizeof run.options);
    run.options.timeout = PATIENCE_SECONDS;
    change_query(&run, query);
    return run;
}

void change_query(match_trial *run, const sketch *query) {
    kinhop_query_free(run->query);
    run->query_sketch = query;
    run->query = build_query(query, run->seed % 3 == 0);
}

void close_match_trial(match_trial *run) {
    kinhop_query_free(run->query);
    kinhop_graph_free(run->graph);
}

static void print_sketch(const char *title, const sketch *drawing) {
    bool small = drawing->vertex_count + drawing->edge_count <= MOST_PRINTED;
    fprintf(stderr, "%s of %u vertices and %u edges: %s\n", title, drawing->vertex_count,
            drawing->edge_count, small ? spell_sketch(drawing) : "too large to print");
}

void fail_trial(const match_trial *run, const char *format, ...) {
    static const char *const methods[] = {"auto", "join", "regions"};
    const kinhop_match_options *options = &run->options;
    fprintf(stderr, "KINHOP_TEST_SEED=%" PRIu64 ", %s by %s%s%s", run->seed,
            options->take ? "listing" : "counting", methods[options->method],
            options->induced ? ", induced" : "", options->unique ? ", unique" : "");
    if (options->limit != UINT64_MAX)
        fprintf(stderr, ", limit %" PRIu64, options->limit);
    fprintf(stderr, ", %d threads\n", kinhop_context_threads(run->context));
    print_sketch("Graph", run->graph_sketch);
    print_sketch("Query", run->query_sketch);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    fail();
}

kinhop_match_result run_match(const match_trial *run) {
    kinhop_match_result result = {.size = sizeof result, .count = 99};
    if (kinhop_match(run->context, run->graph, run->query, &run->options, &result) != KINHOP_OK)
        fail_trial(run, "%s", kinhop_error(run->context));
    if (result.method == KINHOP_MATCH_AUTO ||
        (run->options.method != KINHOP_MATCH_AUTO && result.method != run->options.method))
        fail_trial(run, "The result names method %d.", result.method);
    return result;
}

static match_trial listing_into(const match_trial *run, match_list *found) {
    match_trial listing = *run;
    listing.options.take = append_matches;
    listing.options.user = found;
    return listing;
}

kinhop_match_result list_matches(const match_trial *run, match_list *found) {
    match_trial listing = listing_into(run, found);
    found->count = 0;
    kinhop_match_result result = run_match(&listing);
    if (result.count != found->count)
        fail_trial(&listing, "It counted %" PRIu64 " and handed on %" PRIu64 ".", result.count,
                   found->count);
    return result;
}

/* A limit that is just reached allows either ending. */
static void check_result(const match_trial *run, kinhop_match_result result, uint64_t total) {
    uint64_t limit = run->options.limit, right = kh_min(total, limit);
    bool ends_well = result.ending == KINHOP_MATCH_COMPLETE
                         ? total <= limit
                         : result.ending == KINHOP_MATCH_AT_LIMIT && total >= limit;
    if (result.count != right || !ends_well)
        fail_trial(run, "It found %" PRIu64 " of %" PRIu64 ", with ending %d.", result.count, total,
                   result.ending);
}

void check_count(const match_trial *run, uint64_t right) {
    check_result(run, run_match(run), right);
}

void check_among(const match_trial *run, match_list *found, const match_list *right) {
    uint32_t width = right->width;
    size_t bytes = width * sizeof(uint32_t);
    sort_matches(found);
    for (uint64_t i = 0, place = 0; i < found->count; i++, place++) {
        const uint32_t *row = found->rows + i * width;
        while (place < right->count && memcmp(right->rows + place * width, row, bytes) < 0)
            place++;
        if (place < right->count && memcmp(right->rows + place * width, row, bytes) == 0)
            continue;
        for (uint32_t v = 0; v < width; v++)
            fprintf(stderr, "%u%c", row[v], v + 1 < width ? ' ' : '\n');
        fail_trial(run, "The match above is wrong, or came twice.");
    }
}

static void check_order(const match_trial *run, const match_list *found) {
    match_list again = blank_match_list(run->on, found->width, found->count);
    match_trial alone = listing_into(run, &again);
    alone.context = open_context(KINHOP_DEVICE_CPU, 1);
    check_result(&alone, list_matches(&alone, &again), found->count);
    if (memcmp(again.rows, found->rows, found->count * found->width * sizeof(uint32_t)) != 0)
        fail_trial(&alone, "The order differs from the back end's.");
    kinhop_context_free(alone.context);
    kh_free(&run->on->memory, again.rows);
}

static void check_listing(const match_trial *run, const match_list *right) {
    match_list found = blank_match_list(run->on, right->width, right->count);
    match_trial listing = listing_into(run, &found);
    check_result(&listing, list_matches(run, &found), right->count);
    if (run->options.limit == UINT64_MAX)
        check_order(run, &found);
    check_among(&listing, &found, right);
    kh_free(&run->on->memory, found.rows);
}

void check_matches(match_trial *run, const match_list *right) {
    uint64_t seed = run->seed + right->count;
    uint64_t limits[] = {UINT64_MAX, draw(&seed, right->count + 2)};
    for (int limited = 0; limited <= (draw(&seed, 3) == 0); limited++) {
        run->options.limit = limits[limited];
        for (int method = KINHOP_MATCH_JOIN; method <= KINHOP_MATCH_REGIONS; method++) {
            run->options.method = method;
            check_count(run, right->count);
            if (right->count <= right->room)
                check_listing(run, right);
        }
    }
    run->options.limit = UINT64_MAX;
    run->options.method = KINHOP_MATCH_AUTO;
}
