#include "support/sketches.h"

#include <stdio.h>
#include <string.h>

static const char *const LETTERS[] = {"", "A", "B", "C", "D", "E", "F", "G", "H"};

/* ---- By hand ---- */

sketch blank_sketch(backend *on, uint32_t vertex_count, bool directed) {
    return (sketch){.on = on,
                    .directed = directed,
                    .vertex_count = vertex_count,
                    .labels = ALLOCATE(on, uint8_t, vertex_count),
                    .edge_room = 16,
                    .edges = ALLOCATE(on, stroke, 16)};
}

void add_stroke(sketch *drawing, stroke edge) {
    if (drawing->edge_count == drawing->edge_room) {
        drawing->edge_room *= 2;
        drawing->edges = memcpy(ALLOCATE(drawing->on, stroke, drawing->edge_room), drawing->edges,
                                drawing->edge_count * sizeof edge);
    }
    drawing->edges[drawing->edge_count++] = edge;
}

void add_line(sketch *drawing, uint32_t source, uint32_t target) {
    add_stroke(drawing, (stroke){source, target, 0, drawing->directed});
}

void join_ranges(sketch *drawing, uint32_t first, uint32_t count, uint32_t first_other,
                 uint32_t others) {
    for (uint32_t u = first; u < first + count; u++)
        for (uint32_t v = first_other; v < first_other + others; v++)
            add_line(drawing, u, v);
}

sketch sketch_biclique(backend *on, uint32_t first_side, uint32_t second_side) {
    sketch drawing = blank_sketch(on, first_side + second_side, false);
    join_ranges(&drawing, 0, first_side, first_side, second_side);
    return drawing;
}

sketch sketch_clique(backend *on, uint32_t count) {
    sketch drawing = blank_sketch(on, count, false);
    for (uint32_t v = 1; v < count; v++)
        join_ranges(&drawing, 0, v, v, 1);
    return drawing;
}

sketch sketch_path(backend *on, uint32_t count) {
    sketch drawing = blank_sketch(on, count, false);
    for (uint32_t v = 1; v < count; v++)
        add_line(&drawing, v - 1, v);
    return drawing;
}

sketch sketch_cycle(backend *on, uint32_t count) {
    sketch drawing = sketch_path(on, count);
    add_line(&drawing, count - 1, 0);
    return drawing;
}

/* ---- From a seed ---- */

static bool one_in(uint64_t *seed, uint32_t odds) {
    return draw(seed, odds) == 0;
}

palette draw_palette(uint64_t *seed) {
    palette colours = {.directed = one_in(seed, 2)};
    colours.loops = one_in(seed, 3);
    colours.blanks = one_in(seed, 3);
    colours.vertex_labels = one_in(seed, 2) ? 1 + draw(seed, 3) : 0;
    colours.edge_labels = one_in(seed, 3) ? 1 + draw(seed, 3) : 0;
    return colours;
}

palette draw_query_palette(uint64_t *seed, palette of_graph) {
    palette colours = of_graph;
    colours.directed ^= one_in(seed, 4);
    colours.mixed = one_in(seed, 3);
    colours.loops &= one_in(seed, 2);
    colours.blanks = one_in(seed, 3);
    colours.vertex_labels *= !one_in(seed, 6);
    colours.edge_labels *= !one_in(seed, 6);
    return colours;
}

static uint8_t draw_label(uint64_t *seed, palette colours, uint8_t count) {
    return count == 0 || (colours.blanks && one_in(seed, 3)) ? 0 : 1 + draw(seed, count);
}

static stroke draw_stroke(uint64_t *seed, palette colours, uint32_t source, uint32_t target) {
    uint8_t label = draw_label(seed, colours, colours.edge_labels);
    return (stroke){source, target, label, colours.directed && !(colours.mixed && one_in(seed, 3))};
}

static sketch draw_vertices(backend *on, uint64_t *seed, palette colours, uint32_t count) {
    sketch drawing = blank_sketch(on, count, colours.directed);
    for (uint32_t v = 0; v < count; v++)
        drawing.labels[v] = draw_label(seed, colours, colours.vertex_labels);
    return drawing;
}

static uint32_t *draw_permutation(backend *on, uint64_t *seed, uint32_t count) {
    uint32_t *places = ALLOCATE(on, uint32_t, count);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t other = draw(seed, i + 1);
        places[i] = places[other];
        places[other] = i;
    }
    return places;
}

static void shuffle_vertices(sketch *drawing, uint64_t *seed) {
    const uint32_t *places = draw_permutation(drawing->on, seed, drawing->vertex_count);
    uint8_t *labels = ALLOCATE(drawing->on, uint8_t, drawing->vertex_count);
    for (uint32_t v = 0; v < drawing->vertex_count; v++)
        labels[places[v]] = drawing->labels[v];
    drawing->labels = labels;
    for (stroke *edge = drawing->edges; edge < drawing->edges + drawing->edge_count; edge++)
        *edge = (stroke){places[edge->source], places[edge->target], edge->label, edge->directed};
}

static uint32_t draw_end(uint64_t *seed, uint32_t count, int skew) {
    uint32_t end = draw(seed, count);
    for (int i = draw(seed, skew + 1); i > 0; i--)
        end = draw(seed, end + 1);
    return end;
}

static void scatter_edges(sketch *drawing, uint64_t *seed, palette colours, uint32_t count,
                          int skew) {
    for (uint32_t i = 0; i < count; i++) {
        uint32_t source = draw_end(seed, drawing->vertex_count, skew);
        uint32_t target = draw_end(seed, drawing->vertex_count, skew);
        if (source != target || colours.loops)
            add_stroke(drawing, draw_stroke(seed, colours, source, target));
    }
}

sketch draw_graph(backend *on, uint64_t *seed, palette colours, uint32_t vertex_count,
                  uint32_t edge_count, int skew) {
    sketch drawing = draw_vertices(on, seed, colours, vertex_count);
    scatter_edges(&drawing, seed, colours, edge_count, skew);
    shuffle_vertices(&drawing, seed);
    return drawing;
}

sketch draw_connected(backend *on, uint64_t *seed, palette colours, uint32_t vertex_count,
                      uint32_t chords) {
    sketch drawing = draw_vertices(on, seed, colours, vertex_count);
    for (uint32_t v = 1; v < vertex_count; v++) {
        uint32_t ends[2] = {v, draw(seed, v)}, side = draw(seed, 2);
        add_stroke(&drawing, draw_stroke(seed, colours, ends[side], ends[!side]));
    }
    scatter_edges(&drawing, seed, colours, chords, 0);
    shuffle_vertices(&drawing, seed);
    return drawing;
}

static sketch draw_named_shape(backend *on, uint64_t *seed, uint32_t count) {
    sketch drawing = blank_sketch(on, count, false);
    uint32_t half = count / 2;
    switch (draw(seed, count < 4 ? 3 : 8)) {
    case 0:
        return sketch_biclique(on, 1, count - 1);
    case 1:
        return sketch_clique(on, count);
    case 2:
        return sketch_path(on, count);
    case 3:
        return sketch_cycle(on, count);
    case 4:
        half = one_in(seed, 4) ? half : 2;
        return sketch_biclique(on, half, count - half);
    case 5: /* a double star */
        join_ranges(&drawing, 0, 1, 1, half);
        join_ranges(&drawing, half, 1, half + 1, count - half - 1);
        return drawing;
    case 6: /* a wheel */
        join_ranges(&drawing, 0, 1, 1, count - 1);
        for (uint32_t v = 1; v < count; v++)
            add_line(&drawing, v, v % (count - 1) + 1);
        return drawing;
    default: /* a book */
        add_line(&drawing, 0, 1);
        join_ranges(&drawing, 0, 2, 2, count - 2);
        return drawing;
    }
}

/* All edges are alike, and all vertices but perhaps the first one or two. */
static sketch draw_even_shape(backend *on, uint64_t *seed, palette colours, uint32_t count) {
    sketch drawing = draw_named_shape(on, seed, count);
    drawing.directed = colours.directed;
    stroke model = draw_stroke(seed, colours, 0, 0);
    for (stroke *edge = drawing.edges; edge < drawing.edges + drawing.edge_count; edge++)
        *edge = (stroke){edge->source, edge->target, model.label, model.directed};
    memset(drawing.labels, draw_label(seed, colours, colours.vertex_labels), count);
    for (uint32_t v = draw(seed, 3); v > 0; v--)
        memset(drawing.labels, draw_label(seed, colours, colours.vertex_labels), v);
    return drawing;
}

static sketch draw_equal_pieces(backend *on, uint64_t *seed, palette colours, uint32_t count) {
    uint32_t size = 1 + draw(seed, count / 2);
    sketch piece = draw_connected(on, seed, colours, size, draw(seed, 3));
    sketch drawing = blank_sketch(on, count / size * size, colours.directed);
    for (uint32_t first = 0; first < drawing.vertex_count; first += size) {
        memcpy(drawing.labels + first, piece.labels, size);
        for (const stroke *edge = piece.edges; edge < piece.edges + piece.edge_count; edge++)
            add_stroke(&drawing, (stroke){first + edge->source, first + edge->target, edge->label,
                                          edge->directed});
    }
    return drawing;
}

/* Each vertex past a connected core copies an earlier one. */
static sketch draw_twins(backend *on, uint64_t *seed, palette colours, uint32_t count) {
    uint32_t core = kh_max(2, 1 + draw(seed, count));
    sketch drawing = draw_connected(on, seed, colours, core, draw(seed, 3));
    drawing.labels = memcpy(ALLOCATE(on, uint8_t, count), drawing.labels, core);
    drawing.vertex_count = count;
    for (uint32_t twin = core; twin < count; twin++) {
        uint32_t model = draw(seed, twin);
        drawing.labels[twin] = drawing.labels[model];
        for (uint32_t i = 0, known = drawing.edge_count; i < known; i++) {
            stroke edge = drawing.edges[i];
            edge.source = edge.source == model ? twin : edge.source;
            edge.target = edge.target == model ? twin : edge.target;
            if (edge.source == twin || edge.target == twin)
                add_stroke(&drawing, edge);
        }
    }
    return drawing;
}

static sketch draw_orbits(backend *on, uint64_t *seed, palette colours, uint32_t count) {
    const uint32_t *next = draw_permutation(on, seed, count);
    sketch drawing = draw_graph(on, seed, colours, count, 2 + draw(seed, 3), 0);
    for (uint32_t v = 0; v < count; v++)
        for (uint32_t w = next[v]; w != v; w = next[w])
            drawing.labels[w] = drawing.labels[v];
    for (uint32_t i = 0, known = drawing.edge_count; i < known; i++) {
        stroke first = drawing.edges[i];
        for (uint32_t u = next[first.source], v = next[first.target];
             u != first.source || v != first.target; u = next[u], v = next[v])
            add_stroke(&drawing, (stroke){u, v, first.label, first.directed});
    }
    return drawing;
}

sketch draw_symmetric(backend *on, uint64_t *seed, palette colours, uint32_t most) {
    static sketch (*const makers[])(backend *, uint64_t *, palette, uint32_t) = {
        draw_even_shape, draw_even_shape, draw_even_shape, draw_equal_pieces,
        draw_twins,      draw_twins,      draw_orbits};
    uint32_t count = one_in(seed, 5) ? 2 + draw(seed, 2) : 4 + draw(seed, most - 3);
    uint32_t maker = draw(seed, sizeof makers / sizeof *makers);
    sketch drawing = makers[maker](on, seed, colours, count);
    shuffle_vertices(&drawing, seed);
    return drawing;
}

void plant(sketch *graph, const sketch *query, uint64_t *seed) {
    const uint32_t *images = draw_permutation(graph->on, seed, graph->vertex_count);
    for (uint32_t v = 0; v < query->vertex_count; v++)
        if (query->labels[v])
            graph->labels[images[v]] = query->labels[v];
    for (const stroke *edge = query->edges; edge < query->edges + query->edge_count; edge++) {
        uint32_t ends[2] = {images[edge->source], images[edge->target]};
        bool turned = !edge->directed && one_in(seed, 2);
        add_stroke(graph, (stroke){ends[turned], ends[!turned], edge->label, graph->directed});
    }
}

/* ---- For the library, and the reader ---- */

kinhop_graph *build_sketch(const sketch *drawing) {
    backend *on = drawing->on;
    uint32_t count = drawing->edge_count, *columns = ALLOCATE(on, uint32_t, 3 * count);
    uint32_t *labels = ALLOCATE(on, uint32_t, drawing->vertex_count);
    for (uint32_t i = 0; i < count; i++) {
        columns[i] = drawing->edges[i].source;
        columns[count + i] = drawing->edges[i].target;
        columns[2 * count + i] = drawing->edges[i].label;
    }
    for (uint32_t v = 0; v < drawing->vertex_count; v++)
        labels[v] = drawing->labels[v];

    uint32_t letters = sizeof LETTERS / sizeof *LETTERS;
    kinhop_graph_options options;
    kinhop_graph_options_init(&options, sizeof options);
    options.directed = drawing->directed;
    options.vertex_count = drawing->vertex_count;
    options.vertex_labels = &(kinhop_labelling){
        place(on, labels, KINHOP_UINT32, drawing->vertex_count), LETTERS, letters};
    options.edge_labels =
        &(kinhop_labelling){place(on, columns + 2 * count, KINHOP_UINT32, count), LETTERS, letters};
    kinhop_array sources = place(on, columns, KINHOP_UINT32, count);
    kinhop_array targets = place(on, columns + count, KINHOP_UINT32, count);
    kinhop_graph *graph = NULL;
    ASSERT_OK(on->context,
              kinhop_graph_from_edges(on->context, &sources, &targets, &options, &graph));
    return graph;
}

const char *spell_sketch(const sketch *drawing) {
    char *text = ALLOCATE(drawing->on, char, 32 * (drawing->vertex_count + drawing->edge_count));
    char *end = text;
    for (uint32_t v = 0; v < drawing->vertex_count; v++) {
        const char *label = drawing->labels[v] ? LETTERS[drawing->labels[v]] : v % 2 ? "*" : "";
        end += sprintf(end, "%sv%u%s%s", v ? ", " : "", v, *label ? ":" : "", label);
    }
    for (const stroke *edge = drawing->edges; edge < drawing->edges + drawing->edge_count; edge++) {
        end += sprintf(end, ", v%u-", edge->source);
        if (edge->label)
            end += sprintf(end, "[%s]-", LETTERS[edge->label]);
        end += sprintf(end, "%sv%u", edge->directed ? ">" : "", edge->target);
    }
    return text;
}

kinhop_query *build_query(const sketch *drawing, bool by_graph) {
    kinhop_context *context = drawing->on->context;
    for (uint32_t i = 0; i < drawing->edge_count; i++)
        by_graph &= drawing->edges[i].directed == drawing->directed;
    kinhop_query *query = NULL;
    if (!by_graph) {
        ASSERT_OK(context, kinhop_query_parse(context, spell_sketch(drawing), &query));
        return query;
    }
    kinhop_graph *graph = build_sketch(drawing);
    ASSERT_OK(context, kinhop_query_from_graph(context, graph, &query));
    kinhop_graph_free(graph);
    return query;
}
