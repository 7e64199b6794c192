/* See proof.h. */
#include "proof.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    VERTICES_A_TURN = 4096
};

/* Marks the ends of a vertex's tight arcs, and returns whether any of its arcs can be relaxed. */
static bool follow_arcs(const workload *graph, bool weighted, uint64_t vertex,
                        const int64_t *distances, bool *has_tight_arc) {
    bool relaxes = false;
    for (uint64_t arc = graph->offsets[vertex]; arc < graph->offsets[vertex + 1]; arc++) {
        uint32_t end = graph->targets[arc];
        int64_t offer = distances[vertex] + (weighted ? graph->weights[arc] : 1);
        relaxes |= offer < distances[end];
        if (offer == distances[end] && !__atomic_load_n(&has_tight_arc[end], __ATOMIC_RELAXED))
            __atomic_store_n(&has_tight_arc[end], true, __ATOMIC_RELAXED);
    }
    return relaxes;
}

static _Noreturn void refuse(uint64_t source, uint64_t vertex, int64_t distance, const char *why) {
#pragma omp critical(refuse) /* only one thread may exit */
    give_up("The distances from %" PRIu64 " are wrong: vertex %" PRIu64 " has %" PRId64 ", %s.",
            source, vertex, distance, why);
    abort();
}

totals prove_distances(const workload *graph, bool weighted, uint64_t source,
                       const int64_t *distances) {
    if (distances[source] != 0)
        refuse(source, source, distances[source], "not 0");
    bool *has_tight_arc = memset(allocate(graph->vertex_count), 0, graph->vertex_count);
#pragma omp parallel for schedule(dynamic, VERTICES_A_TURN)
    for (uint64_t vertex = 0; vertex < graph->vertex_count; vertex++) {
        if (distances[vertex] == NOT_REACHED)
            continue;
        if (distances[vertex] < 0 || distances[vertex] >= NOT_REACHED - INT32_MAX)
            refuse(source, vertex, distances[vertex], "which no path can have");
        if (follow_arcs(graph, weighted, vertex, distances, has_tight_arc))
            refuse(source, vertex, distances[vertex], "and an arc from it can be relaxed");
    }

    uint64_t reached = 0;
    uint64_t sum = 0;
    int64_t greatest = 0;
#pragma omp parallel for reduction(+ : reached, sum) reduction(max : greatest)
    for (uint64_t vertex = 0; vertex < graph->vertex_count; vertex++) {
        if (distances[vertex] == NOT_REACHED)
            continue;
        if (!has_tight_arc[vertex] && vertex != source)
            refuse(source, vertex, distances[vertex], "which no arc into it gives");
        reached++;
        sum += distances[vertex];
        greatest = distances[vertex] > greatest ? distances[vertex] : greatest;
    }
    free(has_tight_arc);
    return (totals){reached, sum, greatest};
}

totals prove_matrix(const workload *graph, bool weighted, const int64_t *matrix) {
    uint64_t reached = 0;
    uint64_t sum = 0;
    int64_t greatest = 0;
#pragma omp parallel for schedule(dynamic) reduction(+ : reached, sum) reduction(max : greatest)
    for (uint64_t source = 0; source < graph->vertex_count; source++) {
        totals row =
            prove_distances(graph, weighted, source, matrix + source * graph->vertex_count);
        reached += row.reached;
        sum += row.sum;
        greatest = row.greatest > greatest ? row.greatest : greatest;
    }
    return (totals){reached, sum, greatest};
}
