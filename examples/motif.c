/* Prints the first few copies of a pattern in a graph, and then how many there are in all.
 *
 *     cc examples/motif.c -Iinclude -Lbuild -lkinhop -Wl,-rpath,build -o motif
 *     ./motif follows.csv 'a->b->c->a' */
#include <kinhop/kinhop.h>

#include <inttypes.h>
#include <stdio.h>

typedef struct search {
    kinhop_graph *graph;
    kinhop_query *query;
} search;

static bool print_matches(void *user, const uint32_t *matches, uint64_t count) {
    const search *job = user;
    uint32_t width = kinhop_query_vertex_count(job->query);
    for (uint64_t row = 0; row < count; row++)
        for (uint32_t vertex = 0; vertex < width; vertex++) {
            kinhop_name_buffer buffer;
            printf("%s=%s%c", kinhop_query_name(job->query, vertex),
                   kinhop_graph_name(job->graph, matches[row * width + vertex], &buffer, NULL),
                   vertex + 1 < width ? ' ' : '\n');
        }
    return true;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: %s GRAPH PATTERN\n", argv[0]);
        return 2;
    }
    search job = {0};
    kinhop_match_options counting;
    kinhop_match_options_init(&counting, sizeof counting);
    counting.unique = true;
    kinhop_match_options listing = counting;
    listing.limit = 5;
    listing.take = print_matches;
    listing.user = &job;

    kinhop_context *context = NULL;
    kinhop_match_result result = {.size = sizeof result};
    bool failed = kinhop_context_create(NULL, &context) ||
                  kinhop_query_parse(context, argv[2], &job.query) ||
                  kinhop_graph_read(context, argv[1], NULL, &job.graph) ||
                  kinhop_match(context, job.graph, job.query, &listing, NULL) ||
                  kinhop_match(context, job.graph, job.query, &counting, &result);
    if (failed)
        fprintf(stderr, "%s\n", kinhop_error(context));
    else
        printf("%" PRIu64 " in all\n", result.count);
    kinhop_query_free(job.query);
    kinhop_graph_free(job.graph);
    kinhop_context_free(context);
    return failed;
}
