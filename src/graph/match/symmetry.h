/* A pattern's symmetries, as a chain of stabilisers along some order of its vertices.
 *
 * If each vertex must have a larger image than the rest of its orbit, exactly one is left of all
 * the matches that differ by a symmetry (Grochow and Kellis, RECOMB 2007). Every search keeps to
 * that, and the sink restores the others. */
#ifndef KH_GRAPH_MATCH_SYMMETRY_H
#define KH_GRAPH_MATCH_SYMMETRY_H

#include "graph/match/pattern.h"

KH_BEGIN_C

typedef struct kh_symmetries {
    uint64_t count; /* UINT64_MAX for as many or more */
    /* By vertex: where it is taken by the symmetries that fix all before it. It is in its own. */
    uint64_t orbits[KH_MAX_QUERY];
} kh_symmetries;

/* For v and each other w of its orbit, one such symmetry: it takes u to moves[v][w][u]. */
typedef uint8_t kh_moves[KH_MAX_QUERY][KH_MAX_QUERY][KH_MAX_QUERY];

/* `order` lists every vertex. `moves` may be NULL. Most patterns have no symmetry, which takes a
 * few microseconds to see. */
void kh_find_symmetries(const kh_pattern *pattern, const uint8_t *order, kh_symmetries *symmetries,
                        kh_moves *moves);

KH_END_C
#endif
