/* Labelled graphs and queries, drawn edge by edge or from a seed. */
#ifndef KINHOP_TESTS_SKETCHES_H
#define KINHOP_TESTS_SKETCHES_H

#include "support/backend.h"
#include "support/random.h"

/* Labels 1, 2, ... are the letters A, B, ... Label 0 is none in a graph, and any in a query. */
typedef struct stroke {
    uint32_t source;
    uint32_t target;
    uint8_t label;
    bool directed; /* a graph's are all alike, but a query's may differ */
} stroke;

typedef struct sketch {
    backend *on;
    bool directed;
    uint32_t vertex_count;
    uint8_t *labels;
    uint32_t edge_count;
    uint32_t edge_room;
    stroke *edges;
} sketch;

/* ---- By hand ---- */

sketch blank_sketch(backend *on, uint32_t vertex_count, bool directed);
void add_stroke(sketch *drawing, stroke edge);

/* With no label, and the sketch's own direction. */
void add_line(sketch *drawing, uint32_t source, uint32_t target);

/* Every edge from the `count` vertices that start at `first` to the `others` at `first_other`. */
void join_ranges(sketch *drawing, uint32_t first, uint32_t count, uint32_t first_other,
                 uint32_t others);

/* These are undirected. A star is a biclique whose first side is vertex 0. */
sketch sketch_biclique(backend *on, uint32_t first_side, uint32_t second_side);
sketch sketch_clique(backend *on, uint32_t count);
sketch sketch_path(backend *on, uint32_t count);
sketch sketch_cycle(backend *on, uint32_t count);

/* ---- From a seed ---- */

/* What random vertices and edges may be like. */
typedef struct palette {
    bool directed;
    bool mixed; /* some edges of a directed query are not */
    bool loops;
    bool blanks; /* some have label 0, though there are others */
    uint8_t vertex_labels;
    uint8_t edge_labels;
} palette;

palette draw_palette(uint64_t *seed);

/* For a query of such a graph: mostly like it, but it may ignore labels or differ in direction. */
palette draw_query_palette(uint64_t *seed, palette of_graph);

/* Ends are uniform, or with `skew` ever more often among a few hubs. Edges may repeat. */
sketch draw_graph(backend *on, uint64_t *seed, palette colours, uint32_t vertex_count,
                  uint32_t edge_count, int skew);

/* A random tree with `chords` more edges. */
sketch draw_connected(backend *on, uint64_t *seed, palette colours, uint32_t vertex_count,
                      uint32_t chords);

/* Of 2 to `most` vertices, which is at least 4: a star, clique, cycle, path, biclique, double star,
 * wheel or book, equal pieces, twins, or the edges that a random permutation keeps. */
sketch draw_symmetric(backend *on, uint64_t *seed, palette colours, uint32_t most);

/* Gives the graph a match, on random vertices. It may spoil an earlier one. */
void plant(sketch *graph, const sketch *query, uint64_t *seed);

/* ---- For the library, and the reader ---- */

kinhop_graph *build_sketch(const sketch *drawing);

/* As kinhop_query_parse reads it. */
const char *spell_sketch(const sketch *drawing);

/* From its spelling or, if `by_graph` and its edges are alike, from its graph. */
kinhop_query *build_query(const sketch *drawing, bool by_graph);

#endif
