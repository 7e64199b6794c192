/* Boruvka's rounds over a list of edges. In each, every tree takes its best edge, and hooks itself
 * under the tree at the other end; edges within a tree are dropped. */
#ifndef KH_GRAPH_FOREST_GPU_BORUVKA_CUH
#define KH_GRAPH_FOREST_GPU_BORUVKA_CUH

#include "graph/forest/gpu/edges.cuh"
#include "graph/gpu/edge_list.cuh"

/* Uses the list up. The trees are flat, `growing` has every root and `still_growing` none. */
template <typename Edge>
kinhop_status kh_grow_trees(kinhop_context *context, kh_edge_list<Edge> *list, kh_trees trees);

#endif
