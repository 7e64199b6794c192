/* Prints a shortest path between two named vertices, from its end back to its start.
 *
 *     cc examples/route.c -Iinclude -Lbuild -lkinhop -Wl,-rpath,build -o route
 *     ./route roads.gr 1 500 */
#include <kinhop/kinhop.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static kinhop_status print_route(kinhop_context *context, const kinhop_graph *graph, uint32_t from,
                                 uint32_t to) {
    uint32_t count = kinhop_graph_vertex_count(graph);
    double *distance = malloc(count * sizeof *distance);
    uint32_t *parent = malloc(count * sizeof *parent);
    kinhop_array sources = kinhop_vector(&from, KINHOP_UINT32, 1, KINHOP_HOST);
    kinhop_array distances = kinhop_vector(distance, KINHOP_FLOAT64, count, KINHOP_HOST);
    kinhop_array parents = kinhop_vector(parent, KINHOP_UINT32, count, KINHOP_HOST);
    kinhop_path_options options;
    kinhop_path_options_init(&options, sizeof options);
    options.target = to;

    kinhop_status status =
        kinhop_sssp(context, graph, &sources, &options, &distances, &parents, NULL);
    for (uint32_t vertex = to; status == KINHOP_OK && vertex != KINHOP_NONE;
         vertex = parent[vertex]) {
        kinhop_name_buffer buffer;
        printf("%s\t%.17g\n", kinhop_graph_name(graph, vertex, &buffer, NULL), distance[vertex]);
    }
    free(distance);
    free(parent);
    return status;
}

int main(int argc, char **argv) {
    if (argc != 4) {
        fprintf(stderr, "usage: %s GRAPH FROM TO\n", argv[0]);
        return 2;
    }
    kinhop_context *context = NULL;
    kinhop_graph *graph = NULL;
    uint32_t from, to;
    bool failed = kinhop_context_create(NULL, &context) ||
                  kinhop_graph_read(context, argv[1], NULL, &graph) ||
                  kinhop_graph_resolve(context, graph, argv[2], strlen(argv[2]), &from) ||
                  kinhop_graph_resolve(context, graph, argv[3], strlen(argv[3]), &to) ||
                  print_route(context, graph, from, to);
    if (failed)
        fprintf(stderr, "%s\n", kinhop_error(context));
    kinhop_graph_free(graph);
    kinhop_context_free(context);
    return failed;
}
