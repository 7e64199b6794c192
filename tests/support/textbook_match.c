#include "support/textbook_match.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST = KINHOP_MAX_QUERY_VERTICES,
    MOST_SYMMETRIES = 5040
};

static uint8_t *cell_of(const arc_matrix *graph, uint32_t source, uint32_t target) {
    return &graph->cells[(size_t)source * graph->drawing->vertex_count + target];
}

arc_matrix make_arc_matrix(const sketch *graph) {
    backend *on = graph->on;
    uint64_t count = graph->vertex_count, links = 2 * graph->edge_count + 1;
    arc_matrix matrix = {graph, ALLOCATE(on, uint8_t, (count * count)),
                         ALLOCATE(on, uint32_t, count), ALLOCATE(on, uint32_t, links),
                         ALLOCATE(on, uint32_t, links)};
    uint32_t link = 0;
    for (const stroke *edge = graph->edges; edge < graph->edges + graph->edge_count; edge++) {
        uint32_t ends[2] = {edge->source, edge->target};
        uint8_t *forth = cell_of(&matrix, ends[0], ends[1]);
        uint8_t *back = cell_of(&matrix, ends[1], ends[0]);
        for (int side = 0; side < 2 && ends[0] != ends[1] && !*forth && !*back; side++) {
            matrix.neighbours[++link] = ends[!side];
            matrix.next[link] = matrix.first[ends[side]];
            matrix.first[ends[side]] = link;
        }
        *forth |= 1 | 1 << edge->label;
        if (!graph->directed)
            *back = *forth;
    }
    return matrix;
}

/* ---- Lists ---- */

match_list blank_match_list(backend *on, uint32_t width, uint64_t room) {
    return (match_list){width, 0, room, ALLOCATE(on, uint32_t, (room * width))};
}

bool append_matches(void *list, const uint32_t *matches, uint64_t count) {
    match_list *own = list;
    if (own->count + count <= own->room)
        memcpy(own->rows + own->count * own->width, matches, count * own->width * sizeof *matches);
    own->count += count;
    return true;
}

static int compare_rows(const void *left, const void *right, void *width) {
    return memcmp(left, right, *(uint32_t *)width * sizeof(uint32_t));
}

void sort_matches(match_list *list) {
    if (list->count <= list->room)
        qsort_r(list->rows, list->count, list->width * sizeof(uint32_t), compare_rows,
                &list->width);
}

/* ---- The search ---- */

/* What a query asks of two vertices, with all that follows from it, in a matrix's bits. */
typedef struct wants {
    uint8_t forth;
    uint8_t either;
    uint8_t banned; /* forth */
} wants;

typedef struct backtracker {
    const arc_matrix *graph;
    const sketch *query;
    wants pairs[MOST][MOST];
    uint32_t order[MOST];
    uint32_t parents[MOST]; /* an earlier neighbour of each vertex, or KINHOP_NONE */
    uint32_t images[MOST];
    bool onto_itself; /* the search is for symmetries */
    match_list symmetries;
    match_list *found;
    int64_t steps_left;
} backtracker;

static void list_wants(backtracker *run, bool induced) {
    const sketch *query = run->query;
    for (uint32_t u = 0; u < query->vertex_count; u++)
        for (uint32_t v = 0; v < query->vertex_count; v++)
            run->pairs[u][v] = (wants){.banned = induced};
    for (const stroke *edge = query->edges; edge < query->edges + query->edge_count; edge++) {
        wants *forth = &run->pairs[edge->source][edge->target];
        wants *back = &run->pairs[edge->target][edge->source];
        uint8_t bits = 1 | 1 << edge->label;
        back->either = forth->either |= bits;
        forth->banned = 0;
        if (edge->directed && run->graph->drawing->directed && forth != back)
            forth->forth |= bits;
        else
            back->banned = 0;
    }
}

/* Each vertex in turn is the one with the most neighbours before it. */
static void order_vertices(backtracker *run) {
    uint32_t count = run->query->vertex_count;
    int links[MOST] = {0};
    memset(run->parents, 0xFF, sizeof run->parents);
    for (uint32_t depth = 0; depth < count; depth++) {
        uint32_t best = 0;
        for (uint32_t v = 0; v < count; v++)
            best = links[v] > links[best] ? v : best;
        run->order[depth] = best;
        links[best] = -1;
        for (uint32_t v = 0; v < count; v++)
            if (links[v] >= 0 && run->pairs[best][v].either && links[v]++ == 0)
                run->parents[v] = best;
    }
}

static bool pair_fits(const backtracker *run, uint32_t u, uint32_t v) {
    const wants *asked = &run->pairs[u][v];
    uint32_t x = run->images[u], y = run->images[v];
    if (run->onto_itself)
        return memcmp(asked, &run->pairs[x][y], sizeof *asked) == 0;
    uint8_t forth = *cell_of(run->graph, x, y), either = forth | *cell_of(run->graph, y, x);
    return !(asked->forth & ~forth) && !(asked->either & ~either) && !(asked->banned & forth);
}

static bool vertex_fits(const backtracker *run, uint32_t depth) {
    uint32_t v = run->order[depth], image = run->images[v], label = run->query->labels[v];
    if (run->onto_itself ? label != run->query->labels[image]
                         : label && label != run->graph->drawing->labels[image])
        return false;
    for (const uint32_t *u = run->order; u < run->order + depth; u++)
        if (run->images[*u] == image || !pair_fits(run, *u, v) || !pair_fits(run, v, *u))
            return false;
    return pair_fits(run, v, v);
}

static bool is_least(backtracker *run) {
    uint32_t width = run->query->vertex_count;
    for (uint64_t i = 0; i < run->symmetries.count; i++, run->steps_left--) {
        const uint32_t *moved = run->symmetries.rows + i * width;
        uint32_t v = 0;
        while (v < width && moved[v] == v)
            v++;
        if (v < width && run->images[moved[v]] < run->images[v])
            return false;
    }
    return true;
}

static void extend(backtracker *run, uint32_t depth);

static void try_image(backtracker *run, uint32_t depth, uint32_t image) {
    run->images[run->order[depth]] = image;
    if (run->steps_left-- > 0 && vertex_fits(run, depth))
        extend(run, depth + 1);
}

static void extend(backtracker *run, uint32_t depth) {
    const arc_matrix *graph = run->graph;
    if (depth == run->query->vertex_count) {
        if (run->onto_itself || is_least(run))
            append_matches(run->onto_itself ? &run->symmetries : run->found, run->images, 1);
        return;
    }
    uint32_t parent = run->parents[run->order[depth]];
    if (run->onto_itself || parent == KINHOP_NONE) {
        uint32_t count = (run->onto_itself ? run->query : graph->drawing)->vertex_count;
        for (uint32_t image = 0; image < count; image++)
            try_image(run, depth, image);
        return;
    }
    for (uint32_t link = graph->first[run->images[parent]]; link; link = graph->next[link])
        try_image(run, depth, graph->neighbours[link]);
}

bool textbook_matches(const arc_matrix *graph, const sketch *query, bool induced, bool unique,
                      uint64_t steps, match_list *found) {
    backtracker run = {.graph = graph, .query = query, .found = found, .steps_left = steps};
    list_wants(&run, induced);
    order_vertices(&run);
    if (unique) {
        run.symmetries = blank_match_list(query->on, query->vertex_count, MOST_SYMMETRIES);
        run.onto_itself = true;
        extend(&run, 0);
        run.onto_itself = false;
        if (run.symmetries.count > MOST_SYMMETRIES)
            return false;
    }
    extend(&run, 0);
    if (run.steps_left <= 0)
        return false;
    sort_matches(found);
    return true;
}
