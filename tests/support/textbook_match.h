/* Matching by plain backtracking over a matrix. It shares no code with the library. */
#ifndef KINHOP_TESTS_TEXTBOOK_MATCH_H
#define KINHOP_TESTS_TEXTBOOK_MATCH_H

#include "support/sketches.h"

/* A graph with up to 7 edge labels. */
typedef struct arc_matrix {
    const sketch *drawing;
    uint8_t *cells;  /* for two vertices: bit 0 if there is an arc, and a bit for each label */
    uint32_t *first; /* each vertex's neighbours, either way, as a list through the next two */
    uint32_t *next;
    uint32_t *neighbours;
} arc_matrix;

arc_matrix make_arc_matrix(const sketch *graph);

typedef struct match_list {
    uint32_t width;
    uint64_t count;
    uint64_t room; /* the rows are whole only if the count is no larger */
    uint32_t *rows;
} match_list;

match_list blank_match_list(backend *on, uint32_t width, uint64_t room);

/* This suits the option `take`. */
bool append_matches(void *list, const uint32_t *matches, uint64_t count);

/* Sorts whole rows. */
void sort_matches(match_list *list);

/* Appends the matches, and sorts them. Returns false if it gave up, after `steps`. */
bool textbook_matches(const arc_matrix *graph, const sketch *query, bool induced, bool unique,
                      uint64_t steps, match_list *found);

#endif
