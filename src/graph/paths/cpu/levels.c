/* Breadth-first search that pushes or pulls, as Beamer, Asanović and Patterson's does.
 *
 * Pushing is a round of the wave. Once the frontier has a good share of the arcs that are left, it
 * is cheaper for each unreached vertex to look for one arc from the frontier, and stop there. */
#include "graph/paths/cpu/wave.h"

enum {
    PULL_GAIN = 16, /* an arc pushed costs as much as this many that a pull might look at */
    WEIGHED_FRACTION = 1024, /* a steady frontier of fewer of the vertices is not worth weighing */
    PULLED_WORDS = 32,       /* a thread's claim */
    ROWS_AHEAD = 24          /* how far the prefetches lead */
};

typedef struct sweeper {
    kh_wave wave;
    const kh_rows *rows_in; /* NULL if it cannot pull */
    bool missed_pulling;
    int32_t level;      /* of the frontier */
    uint64_t arcs_left; /* about as many as lead to unreached vertices */
    uint64_t *reached;  /* while pulling, with those that no arc leads to */
    uint64_t *found;
} sweeper;

/* ---- Pulling ---- */

static inline bool has_bit(const uint64_t *bitmap, uint32_t vertex) {
    return bitmap[vertex / 64] >> vertex % 64 & 1;
}

/* A thread owns whole words of each bitmap that it writes, and their vertices' lengths. */
static void pull_words(const sweeper *run, kh_range words, kh_tally *tally) {
    const uint64_t *offsets = run->rows_in->offsets;
    const uint32_t *sources = run->rows_in->targets;
    const uint64_t *frontier = run->wave.marks;
    int32_t *lengths = run->wave.search->lengths;
    uint32_t vertex_count = run->rows_in->vertex_count;

    uint32_t seekers[64 * PULLED_WORDS];
    uint32_t count = 0;
    for (uint64_t word = words.begin; word < words.end; word++) {
        for (uint64_t bits = ~run->reached[word]; bits; bits &= bits - 1) {
            uint64_t vertex = 64 * word + __builtin_ctzll(bits);
            seekers[count] = (uint32_t)vertex;
            count += vertex < vertex_count && offsets[vertex] < offsets[vertex + 1];
        }
        run->reached[word] = UINT64_MAX;
        run->found[word] = 0;
    }
    for (uint32_t i = 0; i < count; i++) {
        __builtin_prefetch(sources + offsets[seekers[kh_min(i + ROWS_AHEAD, count - 1)]]);
        uint32_t vertex = seekers[i];
        uint64_t arc = offsets[vertex];
        uint64_t end = offsets[vertex + 1];
        while (arc < end && !has_bit(frontier, sources[arc]))
            arc++;
        if (arc < end) {
            lengths[vertex] = run->level + 1;
            run->found[vertex / 64] |= (uint64_t)1 << vertex % 64;
            tally->vertices++;
        } else {
            run->reached[vertex / 64] ^= (uint64_t)1 << vertex % 64;
            tally->arcs += end - offsets[vertex];
        }
    }
}

static void pull_part(void *job, int part) {
    sweeper *run = job;
    kh_wave *wave = &run->wave;
    kh_tally tally = KH_NO_TALLY;
    for (kh_range words; kh_team_claim(&wave->team, wave->word_count, PULLED_WORDS, &words);) {
        uint64_t before = tally.arcs;
        pull_words(run, words, &tally);
        kh_team_tick(&wave->team, part, 64 * PULLED_WORDS + tally.arcs - before);
    }
    wave->parts[part].tally = tally;
}

static bool goes_on(const sweeper *run) {
    return run->level < run->wave.limit && !kh_team_cancelled(&run->wave.team);
}

/* Pulls for as many levels as that pays, and leaves the frontier in the marks. */
static void pull_levels(sweeper *run) {
    kh_wave *wave = &run->wave;
    kh_wave_mark(wave, (kh_band){run->level, run->level + 1}, wave->marks);
    kh_wave_mark(wave, (kh_band){0, wave->unreached}, run->reached);
    kh_tally pulled;
    do {
        pulled = kh_wave_run(wave, pull_part, run, run->rows_in->vertex_count);
        uint64_t *spent = wave->marks;
        wave->marks = run->found;
        run->found = spent;
        run->level++;
        run->arcs_left = pulled.arcs;
        wave->team.done += pulled.vertices;
        kh_wave_update_limit(wave);
    } while (goes_on(run) &&
             pulled.vertices * wave->mean_degree * PULL_GAIN > pulled.arcs + wave->word_count);
}

/* ---- Choosing ---- */

typedef struct scales {
    const uint64_t *offsets;
    uint64_t arcs;
} scales;

static void weigh_entries(void *visitor, const kh_entry *entries, uint32_t count) {
    scales *sum = visitor;
    for (uint32_t i = 0; i < count; i++)
        sum->arcs += sum->offsets[entries[i].vertex + 1] - sum->offsets[entries[i].vertex];
}

static void weigh_part(void *job, int part) {
    kh_wave *wave = job;
    scales sum = {wave->search->rows.offsets, 0};
    kh_pile_visit(wave->near, &wave->team, part, weigh_entries, &sum);
    wave->parts[part].tally = (kh_tally){.arcs = sum.arcs};
}

/* Whether pulling would beat pushing the near pile, which `before` vertices led to. */
static bool pulling_pays(sweeper *run, uint64_t before) {
    kh_wave *wave = &run->wave;
    uint32_t vertex_count = wave->search->rows.vertex_count;
    uint64_t count = wave->near->count;
    if (count <= 2 * before && count < vertex_count / WEIGHED_FRACTION)
        return false;
    uint64_t arcs = kh_pile_overflowed(wave->near)
                        ? count * wave->mean_degree
                        : kh_wave_run(wave, weigh_part, wave, count).arcs;
    return arcs * PULL_GAIN > run->arcs_left + 2 * (uint64_t)vertex_count;
}

static void lead(void *job) {
    sweeper *run = job;
    kh_wave *wave = &run->wave;
    kh_wave_start(wave);
    kh_wave_update_limit(wave);
    for (kh_tally pushed = {0}; wave->near->count > 0 && goes_on(run); run->level++) {
        bool pays = !run->missed_pulling && pulling_pays(run, pushed.vertices);
        run->missed_pulling |= pays && !run->rows_in;
        if (pays && run->rows_in) {
            pull_levels(run);
            pushed = kh_wave_relax_marks(wave);
        } else if (kh_pile_overflowed(wave->near)) {
            kh_wave_mark(wave, (kh_band){run->level, run->level + 1}, wave->marks);
            pushed = kh_wave_relax_marks(wave);
        } else {
            pushed = kh_wave_relax_pile(wave, &wave->near);
        }
        run->arcs_left -= kh_min(pushed.arcs, run->arcs_left);
    }
}

/* An empty form, which records that a search of the graph would have liked to pull. Turning a
 * directed graph around costs several pushed searches, so it waits for the second. */
static kinhop_status build_nothing(kinhop_context *context, const kinhop_graph *graph,
                                   kh_pool *scratch, kh_pool *home, void *form) {
    (void)context, (void)graph, (void)scratch, (void)home, (void)form;
    return KINHOP_OK;
}

static const kh_form_kind WISH_TO_PULL = {1, KINHOP_HOST, build_nothing};

kinhop_status kh_search_levels_cpu(kinhop_context *context, kh_pool *scratch, kh_search *search) {
    const kinhop_graph *graph = search->graph;
    sweeper run = {.arcs_left = search->rows.arc_count};
    if (kh_graph_has_rows_in(context, graph, KINHOP_HOST) ||
        kh_graph_has_form(context, graph, &WISH_TO_PULL)) {
        const char *phase = context->phase.name;
        KH_TRY(kh_graph_rows_in(context, graph, KINHOP_HOST, &run.rows_in));
        if (context->phase.name != phase)
            kh_begin_phase(context, phase, KINHOP_HOST);
    }
    KH_TRY(kh_wave_create(context, scratch, search, &run.wave));
    run.wave.by_levels = true;
    run.reached = KH_NEW(context, scratch, uint64_t, run.wave.word_count);
    run.found = KH_NEW(context, scratch, uint64_t, run.wave.word_count);
    if (!run.reached || !run.found)
        return KINHOP_NO_MEMORY;
    KH_TRY(kh_team_lead(&run.wave.team, lead, &run));
    const void *wish = NULL;
    return run.missed_pulling ? kh_graph_form(context, graph, &WISH_TO_PULL, &wish) : KINHOP_OK;
}
