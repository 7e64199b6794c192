/* Weak components by union-find with sampling, after Sutton, Ben-Nun and Barak's Afforest.
 *
 * Rows are sorted, so each vertex can start under its smallest neighbour, with no search and no
 * atomics. A few arcs from each root of that forest then gather most of a giant component, if there
 * is one, and only the arcs with an end outside it are left to join. The labels are the sets. */
#include "graph/components/cpu/weak.h"

#include "graph/components/cpu/sweep.h"
#include "graph/sets.h"

enum {
    ROWS_AHEAD = 32,   /* about as many misses as a core can wait for at once */
    BATCH_PAIRS = 256, /* whose parents stay in the first cache from being fetched to being used */
    ROOT_ARCS = 2,     /* one leaves many trees in pairs */
    DENSE_DEGREE = 4   /* with fewer arcs a vertex, sampling reads much of what it would save */
};

typedef struct joiner {
    kh_rows rows;
    const kh_rows *rows_in;
    bool symmetric;
    uint32_t *parents;
    uint32_t giant;    /* its root when it was sampled */
    uint64_t *members; /* of the giant then */
} joiner;

/* ---- Joining in batches, so that cache misses overlap and choosing takes no branch ---- */

typedef struct batch {
    uint32_t *parents;
    uint64_t count;
    uint32_t pairs[BATCH_PAIRS][2];
} batch;

static void join_batch(batch *due) {
    for (uint64_t i = 0; i < due->count; i++)
        for (int end = 0; end < 2; end++)
            due->pairs[i][end] = kh_set_parent(due->parents, due->pairs[i][end]);
    for (uint64_t i = 0; i < due->count; i++)
        for (int end = 0; end < 2; end++)
            __builtin_prefetch(due->parents + due->pairs[i][end]);
    for (uint64_t i = 0; i < due->count; i++)
        kh_join_sets(due->parents, due->pairs[i][0], due->pairs[i][1]);
    due->count = 0;
}

static inline void join_if(batch *due, bool wanted, uint32_t a, uint32_t b) {
    due->pairs[due->count][0] = a;
    due->pairs[due->count][1] = b;
    due->count += wanted;
    if (due->count == BATCH_PAIRS)
        join_batch(due);
}

static inline void join_row(batch *due, const kh_rows *rows, uint32_t vertex, uint64_t most) {
    uint64_t begin = rows->offsets[vertex];
    uint64_t end = begin + kh_min(rows->offsets[vertex + 1] - begin, most);
    for (uint64_t arc = begin; arc < end; arc++)
        join_if(due, true, vertex, rows->targets[arc]);
}

/* ---- Passes ---- */

/* An arc's target, or for one past the last arc the last's, so that it can be read before it is
 * known to be wanted. */
static inline uint32_t target_near(const kh_rows *rows, uint64_t arc) {
    return rows->targets[kh_min(arc, rows->arc_count - 1)];
}

static uint64_t plant(void *job, kh_range vertices) {
    const joiner run = *(joiner *)job;
    const uint64_t *offsets = run.rows.offsets;
    for (uint64_t vertex = vertices.begin; vertex < vertices.end; vertex++) {
        __builtin_prefetch(run.rows.targets + offsets[kh_min(vertex + ROWS_AHEAD, vertices.end)]);
        uint32_t none = -(uint32_t)(offsets[vertex] == offsets[vertex + 1]);
        run.parents[vertex] =
            (uint32_t)kh_min(target_near(&run.rows, offsets[vertex]) | none, vertex);
    }
    return 0;
}

static uint64_t join_roots(void *job, kh_range vertices) {
    const joiner run = *(joiner *)job;
    const uint64_t *offsets = run.rows.offsets;
    batch due = {.parents = run.parents};
    for (uint64_t vertex = vertices.begin; vertex < vertices.end;) {
        uint32_t roots[BATCH_PAIRS];
        uint32_t count = 0;
        for (; vertex < vertices.end && count < BATCH_PAIRS; vertex++) {
            roots[count] = (uint32_t)vertex;
            count += (kh_set_parent(run.parents, vertex) == vertex) &
                     (offsets[vertex] < offsets[vertex + 1]);
        }
        for (uint32_t i = 0; i < count; i++)
            __builtin_prefetch(run.rows.targets + offsets[roots[i]]);
        for (uint32_t i = 0; i < count; i++)
            join_row(&due, &run.rows, roots[i], ROOT_ARCS);
    }
    join_batch(&due);
    return 0;
}

/* Each edge is joined from its larger end, where planting took the first. Few rows of a sparse
 * graph have more than a second. */
static uint64_t join_downwards(void *job, kh_range vertices) {
    const joiner run = *(joiner *)job;
    batch due = {.parents = run.parents};
    for (uint32_t vertex = vertices.begin; vertex < vertices.end; vertex++) {
        uint64_t arc = run.rows.offsets[vertex] + 1;
        uint64_t end = run.rows.offsets[vertex + 1];
        uint32_t target = target_near(&run.rows, arc);
        join_if(&due, (arc < end) & (target < vertex), vertex, target);
        while (target = target_near(&run.rows, ++arc), (target | -(uint32_t)(arc >= end)) < vertex)
            join_if(&due, true, vertex, target);
    }
    join_batch(&due);
    return 0;
}

static uint64_t mark_members(void *job, kh_range vertices) {
    const joiner run = *(joiner *)job;
    for (uint64_t first = vertices.begin; first < vertices.end; first += 64) {
        uint64_t members = 0;
        for (uint64_t bit = 0; bit < kh_min(vertices.end - first, 64); bit++)
            members |= (uint64_t)(kh_flatten_set(run.parents, first + bit) == run.giant) << bit;
        run.members[first / 64] = members;
    }
    return 0;
}

/* Without rows in, an arc that leaves the giant can only be found from within. */
static void join_leavers(const joiner *run, batch *due, kh_range vertices) {
    const uint64_t *offsets = run->rows.offsets;
    const uint32_t *targets = run->rows.targets;
    const uint64_t *members = run->members;
    uint32_t vertex = vertices.begin;
    for (uint64_t arc = offsets[vertex], end = offsets[vertices.end]; arc < end; arc++) {
        if (kh_has_bit(members, targets[arc]))
            continue;
        while (offsets[vertex + 1] <= arc)
            vertex++;
        join_if(due, kh_has_bit(members, vertex), run->giant, targets[arc]);
    }
}

static uint64_t join_outsiders(void *job, kh_range vertices) {
    const joiner *run = job;
    batch due = {.parents = run->parents};
    for (uint64_t word = vertices.begin / 64; word < kh_words_for(vertices.end); word++)
        for (uint64_t rest = ~run->members[word] & kh_bits_before(vertices.end, word); rest;
             rest &= rest - 1) {
            join_row(&due, &run->rows, kh_first_vertex(word, rest), UINT64_MAX);
            if (run->rows_in && !run->symmetric)
                join_row(&due, run->rows_in, kh_first_vertex(word, rest), UINT64_MAX);
        }
    if (!run->rows_in)
        join_leavers(run, &due, vertices);
    join_batch(&due);
    return 0;
}

static uint64_t join_all(void *job, kh_range vertices) {
    const joiner run = *(joiner *)job;
    batch due = {.parents = run.parents};
    for (uint32_t vertex = vertices.begin; vertex < vertices.end; vertex++)
        join_row(&due, &run.rows, vertex, UINT64_MAX);
    join_batch(&due);
    return 0;
}

static uint64_t flatten(void *job, kh_range vertices) {
    uint32_t *parents = ((joiner *)job)->parents;
    uint64_t roots = 0;
    for (uint32_t vertex = vertices.begin; vertex < vertices.end; vertex++)
        roots += kh_flatten_set(parents, vertex) == vertex;
    return roots;
}

/* ---- The method ---- */

/* Finds the set that most arcs lead to, if there is one, by Boyer and Moore's vote. */
static bool find_giant(joiner *run) {
    uint32_t roots[KH_SAMPLED_ARCS];
    int lead = 0;
    for (int i = 0; i < KH_SAMPLED_ARCS; i++) {
        roots[i] = kh_find_set(run->parents, run->rows.targets[kh_sampled_arc(&run->rows, i)]);
        if (lead == 0)
            run->giant = roots[i];
        lead += roots[i] == run->giant ? 1 : -1;
    }
    int votes = 0;
    for (int i = 0; i < KH_SAMPLED_ARCS; i++)
        votes += roots[i] == run->giant;
    return 2 * votes > KH_SAMPLED_ARCS;
}

kinhop_status kh_join_rows(kinhop_context *context, kh_pool *scratch, kh_components *job,
                           const kh_rows *rows_in) {
    uint32_t count = job->rows.vertex_count;
    joiner run = {.rows = job->rows,
                  .rows_in = rows_in,
                  .symmetric = rows_in == &job->rows,
                  .parents = job->labels};
    kh_sweeper sweeper = kh_sweeper_for(context, &job->rows);
    if (job->rows.arc_count == 0) {
        kh_sweep(&sweeper, kh_label_alone, job->labels);
        job->count = count;
        return sweeper.status;
    }
    kh_sweep(&sweeper, plant, &run);
    bool dense = job->rows.arc_count / DENSE_DEGREE >= count;
    if (dense)
        kh_sweep(&sweeper, join_roots, &run);
    KH_TRY(sweeper.status);
    if (dense && find_giant(&run)) {
        run.members = KH_NEW(context, scratch, uint64_t, kh_words_for(count));
        if (!run.members)
            return KINHOP_NO_MEMORY;
        kh_sweep(&sweeper, mark_members, &run);
        kh_sweep(&sweeper, join_outsiders, &run);
    } else {
        kh_sweep(&sweeper, run.symmetric ? join_downwards : join_all, &run);
    }
    job->count = (uint32_t)kh_sweep(&sweeper, flatten, &run);
    return sweeper.status;
}

kinhop_status kh_weak_components_cpu(kinhop_context *context, kh_pool *scratch,
                                     kh_components *job) {
    const kh_rows *rows_in = job->graph->directed ? NULL : &job->rows;
    if (!rows_in && kh_graph_has_rows_in(context, job->graph, KINHOP_HOST))
        KH_TRY(kh_graph_rows_in(context, job->graph, KINHOP_HOST, &rows_in));
    return kh_join_rows(context, scratch, job, rows_in);
}
