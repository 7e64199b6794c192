/* See residual.h. */
#include "residual.h"

#include <math.h>
#include <stdlib.h>

/* A symmetric graph's arcs out are also its arcs in, which spares it the atomics. */
static void follow_links(const workload *graph, const double *shares, double *sums) {
#pragma omp parallel for schedule(dynamic, 4096)
    for (uint64_t vertex = 0; vertex < graph->vertex_count; vertex++) {
        const uint32_t *row = graph->targets + graph->offsets[vertex];
        uint64_t degree = degree_of(graph, vertex);
        if (graph->symmetric) {
            double sum = 0;
            for (uint64_t i = 0; i < degree; i++)
                sum += shares[row[i]];
            sums[vertex] = sum;
        } else {
            for (uint64_t i = 0; i < degree; i++) {
#pragma omp atomic
                sums[row[i]] += shares[vertex];
            }
        }
    }
}

double pagerank_residual(const workload *graph, const double *ranks, double alpha) {
    uint64_t count = graph->vertex_count;
    double *shares = allocate(count * sizeof *shares);
    double *sums = allocate(count * sizeof *sums);
    double dangling = 0;
#pragma omp parallel for reduction(+ : dangling)
    for (uint64_t vertex = 0; vertex < count; vertex++) {
        uint64_t degree = degree_of(graph, vertex);
        shares[vertex] = degree ? ranks[vertex] / (double)degree : 0;
        dangling += degree ? 0 : ranks[vertex];
        sums[vertex] = 0;
    }
    follow_links(graph, shares, sums);

    double jump = (1 - alpha + alpha * dangling) / (double)count;
    double residual = 0;
#pragma omp parallel for reduction(+ : residual)
    for (uint64_t vertex = 0; vertex < count; vertex++)
        residual += fabs(jump + alpha * sums[vertex] - ranks[vertex]);
    free(shares);
    free(sums);
    return residual;
}
