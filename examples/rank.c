/* Ranks the graph in a file and prints its most important vertex.
 *
 *     cc examples/rank.c -Iinclude -Lbuild -lkinhop -Wl,-rpath,build -o rank && ./rank web.txt */
#include <kinhop/kinhop.h>

#include <stdio.h>
#include <stdlib.h>

static kinhop_status print_best(kinhop_context *context, const kinhop_graph *graph) {
    uint32_t count = kinhop_graph_vertex_count(graph);
    double *rank = malloc(count * sizeof *rank);
    kinhop_array ranks = kinhop_vector(rank, KINHOP_FLOAT64, count, KINHOP_HOST);

    kinhop_status status = kinhop_pagerank(context, graph, NULL, &ranks, NULL);
    if (status == KINHOP_OK && count > 0) {
        uint32_t best = 0;
        for (uint32_t vertex = 1; vertex < count; vertex++)
            if (rank[vertex] > rank[best])
                best = vertex;
        kinhop_name_buffer buffer;
        printf("%s\t%.6f\n", kinhop_graph_name(graph, best, &buffer, NULL), rank[best]);
    }
    free(rank);
    return status;
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: %s GRAPH\n", argv[0]);
        return 2;
    }
    kinhop_context *context = NULL;
    kinhop_graph *graph = NULL;
    bool failed = kinhop_context_create(NULL, &context) ||
                  kinhop_graph_read(context, argv[1], NULL, &graph) || print_best(context, graph);
    if (failed)
        fprintf(stderr, "%s\n", kinhop_error(context));
    kinhop_graph_free(graph);
    kinhop_context_free(context);
    return failed;
}
