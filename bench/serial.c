/* See serial.h. */
#include "serial.h"

#include <stdlib.h>
#include <string.h>

/* ---- Union-find ---- */

static void set_apart(uint32_t *parents, uint64_t count) {
    for (uint64_t vertex = 0; vertex < count; vertex++)
        parents[vertex] = vertex;
}

static uint32_t root_of(uint32_t *parents, uint32_t vertex) {
    while (parents[vertex] != vertex)
        vertex = parents[vertex] = parents[parents[vertex]];
    return vertex;
}

/* Returns whether they were apart. A root is the smallest of its set. */
static bool unite(uint32_t *parents, uint32_t one, uint32_t other) {
    if (parents[one] == parents[other])
        return false;
    one = root_of(parents, one);
    other = root_of(parents, other);
    parents[one > other ? one : other] = one > other ? other : one;
    return one != other;
}

void label_weakly(const workload *graph, uint32_t *labels) {
    set_apart(labels, graph->vertex_count);
    for (uint64_t vertex = 0; vertex < graph->vertex_count; vertex++)
        for (uint64_t arc = graph->offsets[vertex]; arc < graph->offsets[vertex + 1]; arc++)
            if (!graph->symmetric || graph->targets[arc] > vertex)
                unite(labels, vertex, graph->targets[arc]);
    for (uint64_t vertex = 0; vertex < graph->vertex_count; vertex++)
        labels[vertex] = labels[labels[vertex]];
}

/* ---- Tarjan's method ---- */

#define CLOSED UINT32_MAX

typedef struct frame {
    uint64_t arc; /* the next to follow */
    uint32_t vertex;
    uint32_t place; /* on the stack, from 1 */
} frame;

typedef struct walk {
    const workload *graph;
    uint32_t
        *lows; /* 0 until a vertex is found; then the lowest place that it reaches, or CLOSED */
    uint32_t *stack;
    uint32_t height;
    frame *path;
    uint32_t depth;
    uint32_t *labels;
} walk;

static void enter(walk *at, uint32_t vertex) {
    at->stack[at->height++] = vertex;
    at->lows[vertex] = at->height;
    at->path[at->depth++] = (frame){at->graph->offsets[vertex], vertex, at->height};
}

static void close_component(walk *at, uint32_t bottom) {
    uint32_t smallest = UINT32_MAX;
    for (uint32_t i = bottom; i < at->height; i++)
        smallest = at->stack[i] < smallest ? at->stack[i] : smallest;
    while (at->height > bottom) {
        uint32_t vertex = at->stack[--at->height];
        at->labels[vertex] = smallest;
        at->lows[vertex] = CLOSED;
    }
}

/* An arc that finds a vertex is read again on the way back, which brings that one's low. */
static void advance(walk *at) {
    frame *top = &at->path[at->depth - 1];
    uint32_t *low = &at->lows[top->vertex];
    for (; top->arc < at->graph->offsets[top->vertex + 1]; top->arc++) {
        uint32_t target = at->graph->targets[top->arc];
        if (at->lows[target] == 0) {
            enter(at, target);
            return;
        }
        if (at->lows[target] < *low)
            *low = at->lows[target];
    }
    if (*low == top->place)
        close_component(at, top->place - 1);
    at->depth--;
}

void label_strongly(const workload *graph, uint32_t *labels) {
    uint64_t count = graph->vertex_count;
    walk at = {.graph = graph,
               .lows = allocate(count * sizeof *at.lows),
               .stack = allocate(count * sizeof *at.stack),
               .path = allocate(count * sizeof *at.path),
               .labels = labels};
    memset(at.lows, 0, count * sizeof *at.lows);
    for (uint64_t vertex = 0; vertex < count; vertex++) {
        if (at.lows[vertex] == 0)
            enter(&at, vertex);
        while (at.depth > 0)
            advance(&at);
    }
    free(at.lows);
    free(at.stack);
    free(at.path);
}

/* ---- Kruskal's method ---- */

enum {
    MAX_WEIGHT = 255
};

typedef struct edge {
    uint32_t source;
    uint32_t target;
} edge;

/* Rows are in order, so a counting sort by weight leaves equal weights in order of their ends.
 * Those of weight w end at `ends[w]`. */
static edge *sort_edges(const workload *graph, uint64_t ends[MAX_WEIGHT + 1]) {
    uint64_t counts[MAX_WEIGHT + 1] = {0};
    for (uint64_t vertex = 0; vertex < graph->vertex_count; vertex++) {
        for (uint64_t arc = graph->offsets[vertex]; arc < graph->offsets[vertex + 1]; arc++) {
            if (graph->weights[arc] < 1 || graph->weights[arc] > MAX_WEIGHT)
                give_up("The weights must be from 1 to %d.", MAX_WEIGHT);
            counts[graph->weights[arc]] += graph->targets[arc] > vertex;
        }
    }
    uint64_t total = 0;
    for (int weight = 0; weight <= MAX_WEIGHT; total += counts[weight++])
        ends[weight] = total;
    edge *edges = allocate(total * sizeof *edges);
    for (uint64_t vertex = 0; vertex < graph->vertex_count; vertex++)
        for (uint64_t arc = graph->offsets[vertex]; arc < graph->offsets[vertex + 1]; arc++)
            if (graph->targets[arc] > vertex)
                edges[ends[graph->weights[arc]]++] = (edge){vertex, graph->targets[arc]};
    return edges;
}

uint64_t span_lightly(const workload *graph, uint32_t *sources, uint32_t *targets,
                      int64_t *weights) {
    if (!graph->symmetric)
        give_up("A forest is checked only on a symmetric graph.");
    uint64_t ends[MAX_WEIGHT + 1];
    edge *edges = sort_edges(graph, ends);
    uint32_t *parents = allocate(graph->vertex_count * sizeof *parents);
    set_apart(parents, graph->vertex_count);
    uint64_t count = 0;
    for (int weight = 1; weight <= MAX_WEIGHT; weight++) {
        for (uint64_t i = ends[weight - 1]; i < ends[weight]; i++) {
            if (!unite(parents, edges[i].source, edges[i].target))
                continue;
            sources[count] = edges[i].source;
            targets[count] = edges[i].target;
            weights[count++] = weight;
        }
    }
    free(parents);
    free(edges);
    return count;
}
