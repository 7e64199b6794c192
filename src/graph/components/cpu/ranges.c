/* Strong components where arcs mostly join nearby ids, as on a map or a mesh, however deep.
 *
 * Each thread runs Tarjan's method within its own range of ids. A component with no path out of the
 * range is final. The others are contracted to nodes, and one more walk finds the cycles among
 * those. Room is fixed, so a graph that hardly contracts is given up. */
#include "graph/components/cpu/strong.h"

enum {
    CROSSING_FRACTION = 16, /* if more of the arcs leave their range, few components are final */
    NODE_FRACTION = 4,      /* of the vertices; more would leave too much to the last walk */
    EXIT_FRACTION = 4,      /* of the arcs, likewise */
    STACK_WORDS = 4         /* a vertex: a path through all of them, and an exit from each */
};

typedef struct divider {
    kh_strong *strong;
    uint64_t span; /* of a range */
    kh_plot *plots;
    kh_remainder remainder;
    kh_strong nodes;   /* each range has a run of their numbers, with a gap after it */
    uint64_t *entered; /* a bit for each node with an arc from a later range, as any cycle has */
} divider;

static bool has_locality(const kh_rows *rows, uint64_t span) {
    int crossing = 0;
    for (int i = 0; i < KH_SAMPLED_ARCS; i++) {
        uint64_t arc = kh_sampled_arc(rows, i);
        uint64_t source = kh_last_at_most(rows->offsets, rows->vertex_count, arc);
        crossing += source / span != rows->targets[arc] / span;
    }
    return crossing * CROSSING_FRACTION <= KH_SAMPLED_ARCS;
}

/* Whole words of nodes, with one to spare for the end of the last row. */
static uint64_t nodes_a_range(const divider *run) {
    return kh_round_up(run->span / NODE_FRACTION + 1, 64);
}

static uint64_t first_node(const divider *run, kh_range vertices) {
    return vertices.begin / run->span * nodes_a_range(run);
}

/* Of the range that begins at `vertex`. Even one without arcs has some room. */
static uint64_t first_exit(const divider *run, uint64_t vertex) {
    return run->strong->rows.offsets[vertex] / EXIT_FRACTION + kh_words_for(vertex);
}

/* No more than the nodes and their exits leave of the graph's own size. */
static uint64_t stack_words_a_range(const divider *run, uint64_t ranges) {
    uint64_t arcs = run->strong->rows.arc_count / ranges;
    uint64_t spare = run->span + arcs - arcs / EXIT_FRACTION;
    return kh_min(kh_min(spare, STACK_WORDS * run->span), KH_MAX_VERTICES);
}

/* Returns 1 if it gives up. */
static uint64_t walk_range(void *job, kh_range vertices) {
    divider *run = job;
    kh_plot *plot = &run->plots[vertices.begin / run->span];
    plot->vertices = vertices;
    plot->nodes.begin = first_node(run, vertices);
    plot->nodes.end = plot->nodes.begin + nodes_a_range(run) - 1;
    plot->exits = (kh_range){first_exit(run, vertices.begin), first_exit(run, vertices.end)};
    run->remainder.offsets[plot->nodes.begin] = plot->exits.begin;
    kh_open_all(run->strong, vertices);
    return !kh_walk_within(run->strong, &run->remainder, plot);
}

/* Turns a range's exits into arcs between nodes. One to a final component leads to the spare
 * node, which is never open. */
static uint64_t link_nodes(void *job, kh_range vertices) {
    divider *run = job;
    const kh_remainder remainder = run->remainder;
    kh_range nodes = {first_node(run, vertices),
                      run->plots[vertices.begin / run->span].nodes.begin};
    kh_open_all(&run->nodes, nodes);
    uint32_t spare = (uint32_t)nodes.end;
    for (uint64_t arc = remainder.offsets[nodes.begin]; arc < remainder.offsets[nodes.end]; arc++) {
        uint32_t target = remainder.exits[arc];
        uint32_t node =
            kh_has_bit(remainder.deferred, target) ? run->strong->labels[target] : spare;
        remainder.exits[arc] = node;
        if (target < vertices.begin)
            __atomic_fetch_or(&run->entered[node / 64], (uint64_t)1 << node % 64, __ATOMIC_RELAXED);
    }
    return 0;
}

/* Gives the first node of each component the smallest vertex of all its nodes. */
static uint64_t pool_smallest(void *job, kh_range vertices) {
    const divider *run = job;
    uint32_t *smallest = run->remainder.smallest;
    uint64_t end = run->plots[vertices.begin / run->span].nodes.begin;
    for (uint64_t node = first_node(run, vertices); node < end; node++) {
        uint32_t *first = &run->nodes.labels[node];
        *first = (uint32_t)kh_min(*first, node);
        if (*first != node)
            kh_lower_to(&smallest[*first], smallest[node]);
    }
    return 0;
}

static uint64_t label_deferred(void *job, kh_range vertices) {
    const divider *run = job;
    uint32_t *labels = run->strong->labels;
    for (uint64_t word = vertices.begin / 64; word < kh_words_for(vertices.end); word++)
        for (uint64_t rest = run->remainder.deferred[word]; rest; rest &= rest - 1) {
            uint32_t *label = &labels[kh_first_vertex(word, rest)];
            *label = run->remainder.smallest[run->nodes.labels[*label]];
        }
    return 0;
}

static kinhop_status close_nodes(divider *run, kh_pool *pool) {
    kh_sweeper *sweeper = run->strong->sweeper;
    uint32_t count = run->nodes.rows.vertex_count;
    run->nodes.labels = KH_NEW(sweeper->context, pool, uint32_t, count);
    run->nodes.open = KH_NEW_ZEROED(sweeper->context, pool, uint64_t, count / 64);
    run->entered = KH_NEW_ZEROED(sweeper->context, pool, uint64_t, count / 64);
    if (!run->nodes.labels || !run->nodes.open || !run->entered)
        return KINHOP_NO_MEMORY;
    kh_sweep_by(sweeper, run->span, link_nodes, run);
    KH_TRY(kh_walk(&run->nodes, pool, run->entered, NULL));
    kh_sweep_by(sweeper, run->span, pool_smallest, run);
    kh_sweep(sweeper, label_deferred, run);
    return sweeper->status;
}

static kinhop_status divide(divider *run, kh_pool *pool, bool *closed) {
    kh_sweeper *sweeper = run->strong->sweeper;
    kinhop_context *context = sweeper->context;
    uint64_t ranges = kh_divide_up(sweeper->count, run->span);
    uint64_t node_count = ranges * nodes_a_range(run);
    uint64_t exit_count = first_exit(run, sweeper->count);
    uint64_t stack_words = stack_words_a_range(run, ranges);
    kh_remainder *remainder = &run->remainder;
    remainder->deferred = KH_NEW_ZEROED(context, pool, uint64_t, ranges * run->span / 64);
    remainder->smallest = KH_NEW(context, pool, uint32_t, node_count);
    remainder->offsets = KH_NEW(context, pool, uint64_t, node_count);
    remainder->exits = KH_NEW(context, pool, uint32_t, exit_count);
    run->plots = KH_NEW(context, pool, kh_plot, ranges);
    uint32_t *stacks = KH_NEW(context, pool, uint32_t, ranges * stack_words);
    if (!remainder->deferred || !remainder->smallest || !remainder->offsets || !remainder->exits ||
        !run->plots || !stacks)
        return KINHOP_NO_MEMORY;
    for (uint64_t range = 0; range < ranges; range++)
        run->plots[range] =
            (kh_plot){.stack = stacks + range * stack_words, .stack_words = stack_words};

    *closed = kh_sweep_by(sweeper, run->span, walk_range, run) == 0;
    if (!*closed || sweeper->status != KINHOP_OK)
        return sweeper->status;
    kh_free(pool, stacks);
    run->nodes.sweeper = sweeper;
    run->nodes.rows = (kh_rows){.vertex_count = (uint32_t)node_count,
                                .arc_count = exit_count,
                                .offsets = remainder->offsets,
                                .targets = remainder->exits};
    return close_nodes(run, pool);
}

kinhop_status kh_close_by_ranges(kh_strong *strong, bool *closed) {
    uint64_t share = kh_divide_up(strong->rows.vertex_count, strong->sweeper->threads);
    divider run = {.strong = strong, .span = kh_round_up(share, 64)};
    *closed = false;
    if (run.span >= strong->rows.vertex_count || !has_locality(&strong->rows, run.span))
        return KINHOP_OK;
    kh_pool pool = {0};
    kinhop_status status = divide(&run, &pool, closed);
    kh_pool_release(&pool);
    return status;
}
