/* Weak components by union-find with sampling, after Sutton, Ben-Nun and Barak's Afforest.
 *
 * Rows are sorted, so each vertex can start under its smallest neighbour, with no search and no
 * atomics. A few arcs from each tree of that forest then gather most of a giant component, if there
 * is one, and only the arcs with an end outside it are left to join. The labels are the sets. */
#include "graph/components/cpu/weak.h"

#include "graph/sets.h"
#include "graph/sweep.h"

enum {
    ROWS_AHEAD = 32,    /* about as many misses as a core can wait for at once */
    BATCH_PAIRS = 256,  /* whose parents stay in the first cache from being fetched to being used */
    CLIMBS = 2,         /* from a pair towards its roots, after which most in one set have met */
    SAMPLES_A_TREE = 2, /* gather nine tenths of a random graph */
    LONGEST_STRIDE = 32, /* between sampled vertices; fewer would save nothing that shows */
    DENSE_DEGREE = 4     /* with fewer arcs a vertex, sampling reads much of what it would save */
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
    uint32_t *parents = due->parents;
    uint64_t count = due->count;
    for (int climb = 0; climb < CLIMBS; climb++) {
        uint64_t apart = 0;
        for (uint64_t i = 0; i < count; i++) {
            uint32_t a = kh_set_parent(parents, due->pairs[i][0]);
            uint32_t b = kh_set_parent(parents, due->pairs[i][1]);
            __builtin_prefetch(parents + a);
            __builtin_prefetch(parents + b);
            due->pairs[apart][0] = a;
            due->pairs[apart][1] = b;
            apart += a != b;
        }
        count = apart;
    }
    for (uint64_t i = 0; i < count; i++)
        kh_join_sets(parents, due->pairs[i][0], due->pairs[i][1]);
    due->count = 0;
}

static inline void join_if(batch *due, bool wanted, uint32_t a, uint32_t b) {
    due->pairs[due->count][0] = a;
    due->pairs[due->count][1] = b;
    due->count += wanted;
    if (due->count == BATCH_PAIRS)
        join_batch(due);
}

static inline void join_row(batch *due, const kh_rows *rows, uint32_t vertex) {
    for (uint64_t arc = rows->offsets[vertex], end = rows->offsets[vertex + 1]; arc < end; arc++)
        join_if(due, true, vertex, rows->targets[arc]);
}

/* ---- Passes ---- */

/* An arc's target, or for one past the last arc the last's, so that it can be read before it is
 * known to be wanted. */
static inline uint32_t target_near(const kh_rows *rows, uint64_t arc) {
    return rows->targets[kh_min(arc, rows->arc_count - 1)];
}

/* A parent in the same chunk has been planted, and is passed over for its own. */
static uint64_t plant(void *job, kh_range vertices) {
    const joiner run = *(joiner *)job;
    const uint64_t *offsets = run.rows.offsets;
    for (uint64_t vertex = vertices.begin; vertex < vertices.end; vertex++) {
        __builtin_prefetch(run.rows.targets + offsets[kh_min(vertex + ROWS_AHEAD, vertices.end)]);
        uint32_t none = -(uint32_t)(offsets[vertex] == offsets[vertex + 1]);
        uint64_t parent = kh_min(target_near(&run.rows, offsets[vertex]) | none, vertex);
        run.parents[vertex] = (uint32_t)parent;
        uint64_t planted = -(uint64_t)(parent >= vertices.begin);
        run.parents[vertex] = run.parents[vertex + ((parent - vertex) & planted)];
    }
    return 0;
}

/* Planting leaves about a tree for as many vertices as a row has arcs, so a few vertices in each
 * are enough. They give their last arcs, since the first lead back to their own trees. */
static uint64_t join_sample(void *job, kh_range vertices) {
    const joiner run = *(joiner *)job;
    const uint64_t *offsets = run.rows.offsets;
    uint64_t stride =
        kh_min(run.rows.arc_count / run.rows.vertex_count / SAMPLES_A_TREE, LONGEST_STRIDE);
    batch due = {.parents = run.parents};
    for (uint64_t vertex = vertices.begin; vertex < vertices.end; vertex += stride) {
        uint64_t end = offsets[vertex + 1];
        join_if(&due, offsets[vertex] < end, vertex, target_near(&run.rows, end - 1));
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

/* Of a word's vertices outside the giant, those with arcs in `rows`. */
static inline uint64_t outsiders_in(const joiner *run, const kh_rows *rows, uint64_t word) {
    uint64_t found = 0;
    for (uint64_t rest = ~run->members[word] & kh_bits_before(rows->vertex_count, word); rest;
         rest &= rest - 1) {
        const uint64_t *offset = rows->offsets + kh_first_vertex(word, rest);
        found |= rest & -rest & -(uint64_t)(offset[0] < offset[1]);
    }
    return found;
}

/* Makes members of those that the sample just missed, for a look at an arc or two each. */
static uint64_t admit_neighbours(void *job, kh_range vertices) {
    const joiner run = *(joiner *)job;
    batch due = {.parents = run.parents};
    for (uint64_t word = vertices.begin / 64; word < kh_words_for(vertices.end); word++) {
        uint64_t outsiders = outsiders_in(&run, &run.rows, word);
        for (uint64_t rest = outsiders; rest; rest &= rest - 1)
            __builtin_prefetch(run.rows.targets + run.rows.offsets[kh_first_vertex(word, rest)]);
        uint64_t members = run.members[word];
        for (uint64_t rest = outsiders; rest; rest &= rest - 1) {
            bool admitted = kh_leads_to(&run.rows, kh_first_vertex(word, rest), run.members);
            join_if(&due, admitted, run.giant, kh_first_vertex(word, rest));
            members |= rest & -rest & -(uint64_t)admitted;
        }
        kh_publish_word(run.members, word, members);
    }
    join_batch(&due);
    return 0;
}

/* Without rows in, the arcs that leave the giant can only be found among its own. */
static void join_leavers(const joiner *run, batch *due, uint64_t first, uint64_t end) {
    const uint32_t *targets = run->rows.targets;
    const uint64_t *members = run->members;
    for (uint64_t arc = run->rows.offsets[first], stop = run->rows.offsets[end]; arc < stop; arc++)
        if (!kh_has_bit(members, targets[arc]))
            join_if(due, true, run->giant, targets[arc]);
}

static void join_rows_of_outsiders(const joiner *run, const kh_rows *rows, kh_range vertices) {
    batch due = {.parents = run->parents};
    uint64_t next = vertices.begin;
    for (uint64_t word = vertices.begin / 64; word < kh_words_for(vertices.end); word++)
        for (uint64_t rest = outsiders_in(run, rows, word); rest; rest &= rest - 1) {
            uint32_t vertex = kh_first_vertex(word, rest);
            join_row(&due, rows, vertex);
            if (!run->rows_in)
                join_leavers(run, &due, next, vertex);
            next = vertex + 1;
        }
    if (!run->rows_in)
        join_leavers(run, &due, next, vertices.end);
    join_batch(&due);
}

static uint64_t join_outsiders(void *job, kh_range vertices) {
    const joiner *run = job;
    join_rows_of_outsiders(run, &run->rows, vertices);
    if (run->rows_in && !run->symmetric)
        join_rows_of_outsiders(run, run->rows_in, vertices);
    return 0;
}

static uint64_t join_all(void *job, kh_range vertices) {
    const joiner run = *(joiner *)job;
    batch due = {.parents = run.parents};
    for (uint32_t vertex = vertices.begin; vertex < vertices.end; vertex++)
        join_row(&due, &run.rows, vertex);
    join_batch(&due);
    return 0;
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
        kh_sweep(&sweeper, join_sample, &run);
    KH_TRY(sweeper.status);
    if (dense && find_giant(&run)) {
        run.members = KH_NEW(context, scratch, uint64_t, kh_words_for(count));
        if (!run.members)
            return KINHOP_NO_MEMORY;
        kh_sweep(&sweeper, mark_members, &run);
        kh_sweep(&sweeper, admit_neighbours, &run);
        kh_sweep(&sweeper, join_outsiders, &run);
    } else {
        kh_sweep(&sweeper, run.symmetric ? join_downwards : join_all, &run);
    }
    job->count = (uint32_t)kh_sweep(&sweeper, kh_flatten_labels, run.parents);
    return sweeper.status;
}

kinhop_status kh_weak_components_cpu(kinhop_context *context, kh_pool *scratch,
                                     kh_components *job) {
    const kh_rows *rows_in = job->graph->directed ? NULL : &job->rows;
    if (!rows_in && kh_graph_has_rows_in(context, job->graph, KINHOP_HOST))
        KH_TRY(kh_graph_rows_in(context, job->graph, KINHOP_HOST, &rows_in));
    return kh_join_rows(context, scratch, job, rows_in);
}
