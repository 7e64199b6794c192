/* The memory of a search on the whole GPU. An allocation takes as long as a search, so it lies in
 * the context's channel, at the same place in every call about one graph. */
#ifndef KH_GRAPH_PATHS_GPU_ROOM_CUH
#define KH_GRAPH_PATHS_GPU_ROOM_CUH

#include "graph/paths/gpu/rules.cuh"

enum {
    KH_SOURCES_AT_ONCE = 1 << 14,
    KH_PINNED_ANSWER_BYTES = 1 << 15
};

/* What kernels read from the host, and tell it, without a copy. */
struct kh_mailbox {
    uint32_t sources[KH_SOURCES_AT_ONCE];
    alignas(256) kh_course courses[2]; /* a traversal each */
    alignas(256) char answer[KH_PINNED_ANSWER_BYTES];
};

struct kh_traversal {
    kh_frontier frontier;
    uint32_t *visited; /* a bitmap that follows the frontier's */
    void *lengths;
    kh_course *course;
};

struct kh_room {
    kh_mailbox *mailbox;
    kh_grid_team team;
    kh_traversal search;
    kh_traversal tight; /* counts hops over the arcs that the search's lengths make tight */
};

kinhop_status kh_open_mailbox(kinhop_context *context, kh_mailbox **mailbox);
kinhop_status kh_open_room(kinhop_context *context, const kh_search *search, kh_room *room);

/* Queues the start of a traversal: no vertex is reached, visited or waiting. */
kinhop_status kh_clear_traversal(kinhop_context *context, const kh_traversal *traversal,
                                 kh_scale scale, uint32_t vertex_count);

/* Queues a length of 0 for the search's sources, and makes them wait. In the tight traversal it is
 * only for those whose length in the search is 0. */
kinhop_status kh_seed_traversal(kinhop_context *context, const kh_search *search,
                                const kh_room *room, const kh_traversal *traversal);

/* Opens the room, sets the search's lengths, and queues their clearing and seeding. */
kinhop_status kh_start_search(kinhop_context *context, kh_search *search, kh_room *room);

template <typename Rule>
static kh_relaxation<Rule> kh_relaxation_of(const kh_search *search, const kh_traversal *traversal,
                                            Rule rule, uint32_t target) {
    return {rule,
            traversal->frontier,
            (typename Rule::Length *)traversal->lengths,
            traversal->visited,
            (float)search->rows.arc_count,
            target};
}

/* Whether some vertex has a length that no tight path from a root explains. Only a negative cycle
 * causes that, and one soon does. The search's own traversal is left as it is. */
kinhop_status kh_find_unexplained(kinhop_context *context, const kh_search *search,
                                  const kh_room *room, bool *found);

#endif
