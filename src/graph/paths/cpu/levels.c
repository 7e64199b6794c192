/* Breadth-first search that pushes or pulls, as Beamer, Asanović and Patterson's does.
 *
 * Pushing is a round of the wave. Once the frontier has a good share of the arcs that are left, it
 * is cheaper for each unreached vertex to look for one arc from the frontier, and stop there. */
#include "graph/paths/cpu/inward.h"
#include "graph/paths/cpu/wave.h"

enum {
    PULL_GAIN = 16, /* an arc pushed costs as much as this many that a pull might look at */
    WEIGHED_FRACTION = 1024, /* a steady frontier of fewer of the vertices is not worth weighing */
    PULLED_WORDS = 32,       /* a thread's claim: enough rows to prefetch for */
    ROWS_AHEAD = 24          /* about as many misses as a core can wait for at once */
};

typedef struct sweeper {
    kh_wave wave;
    kh_inward inward;
    bool wished_to_pull;
    int32_t level;      /* of the frontier */
    uint64_t arcs_left; /* about as many as lead to unreached vertices */

    /* While pulling; the frontier is then the wave's marks. */
    uint64_t *closed; /* reached, or with no arc that leads there */
    uint64_t *found;
} sweeper;

/* ---- Pulling ---- */

static inline uint64_t bit_of(const uint64_t *bitmap, uint32_t vertex) {
    return bitmap[vertex / 64] >> vertex % 64 & 1;
}

/* Those of a word's open vertices that have a lead on the frontier. */
static uint64_t follow_leads(const sweeper *run, uint64_t word) {
    uint64_t found = 0;
    for (uint64_t open = ~run->closed[word]; open; open &= open - 1) {
        const uint32_t *leads = run->inward.leads + (64 * word + __builtin_ctzll(open)) * KH_LEADS;
        uint64_t any = 0;
        for (int lead = 0; lead < KH_LEADS; lead++)
            any |= bit_of(run->wave.marks, leads[lead]);
        found |= open & -open & -any;
    }
    return found;
}

/* Finds what the leads can, and lists the open vertices that have more arcs to try. */
static uint32_t list_seekers(const sweeper *run, kh_range words, uint64_t tried, uint32_t *seekers,
                             kh_tally *tally) {
    const uint64_t *offsets = run->inward.rows->offsets;
    uint32_t count = 0;
    uint64_t arcs = 0;
    for (uint64_t word = words.begin; word < words.end; word++) {
        run->found[word] = tried > 0 ? follow_leads(run, word) : 0;
        uint64_t closed = run->closed[word] | run->found[word];
        for (uint64_t open = ~closed; open; open &= open - 1) {
            uint64_t vertex = 64 * word + __builtin_ctzll(open);
            uint64_t degree = offsets[vertex + 1] - offsets[vertex];
            closed |= open & -open & -(uint64_t)(degree == 0);
            seekers[count] = (uint32_t)vertex;
            count += degree > tried;
            arcs += degree;
        }
        run->closed[word] = closed;
    }
    tally->arcs += arcs;
    return count;
}

/* The first few arcs are tried together, since where a loop would stop cannot be predicted. */
static inline uint64_t any_on(const uint64_t *frontier, const uint32_t *sources, kh_range arcs) {
    uint64_t any = 0;
    for (uint64_t i = 0; i < KH_LEADS; i++)
        any |= bit_of(frontier, sources[kh_min(arcs.begin + i, arcs.end - 1)]);
    for (uint64_t arc = arcs.begin + KH_LEADS; arc < arcs.end && !any; arc++)
        any = bit_of(frontier, sources[arc]);
    return any;
}

/* A thread owns these words of the bitmaps that it writes, and their vertices' lengths. It tallies
 * the vertices that it finds, and the arcs of those that it does not. */
static void pull_words(const sweeper *run, kh_range words, kh_tally *tally) {
    const uint64_t *offsets = run->inward.rows->offsets;
    const uint32_t *sources = run->inward.rows->targets;
    uint64_t tried = run->inward.leads ? KH_LEADS : 0;
    uint32_t seekers[64 * PULLED_WORDS];
    uint32_t count = list_seekers(run, words, tried, seekers, tally);
    for (uint32_t i = 0; i < count + ROWS_AHEAD; i++) {
        if (i < count)
            __builtin_prefetch(sources + offsets[seekers[i]] + tried);
        if (i < ROWS_AHEAD)
            continue;
        uint32_t vertex = seekers[i - ROWS_AHEAD];
        uint64_t begin = offsets[vertex];
        uint64_t end = offsets[vertex + 1];
        uint64_t found = any_on(run->wave.marks, sources, (kh_range){begin + tried, end});
        run->found[vertex / 64] |= found << vertex % 64;
        tally->arcs -= found * (end - begin);
    }
    for (uint64_t word = words.begin; word < words.end; word++) {
        run->closed[word] |= run->found[word];
        for (uint64_t found = run->found[word]; found; found &= found - 1, tally->vertices++)
            kh_store_length(run->wave.search->lengths, true, 64 * word + __builtin_ctzll(found),
                            run->level + 1);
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
    uint32_t vertex_count = wave->search->rows.vertex_count;
    kh_wave_mark(wave, (kh_band){run->level, run->level + 1}, wave->marks);
    kh_wave_mark(wave, (kh_band){0, wave->unreached}, run->closed);
    if (vertex_count % 64 > 0)
        run->closed[wave->word_count - 1] |= UINT64_MAX << vertex_count % 64;
    kh_tally pulled;
    do {
        pulled = kh_wave_run(wave, pull_part, run, vertex_count);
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
        bool pays =
            (run->inward.rows || !run->wished_to_pull) && pulling_pays(run, pushed.vertices);
        run->wished_to_pull |= pays;
        if (pays && run->inward.rows) {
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

kinhop_status kh_search_levels_cpu(kinhop_context *context, kh_pool *scratch, kh_search *search) {
    sweeper run = {.arcs_left = search->rows.arc_count};
    run.inward.rows = search->rows_in;
    if (search->graph)
        KH_TRY(kh_get_inward(context, search->graph, &run.inward));
    KH_TRY(kh_wave_create(context, scratch, search, &run.wave));
    run.wave.by_levels = true;
    run.closed = KH_NEW(context, scratch, uint64_t, run.wave.word_count);
    run.found = KH_NEW(context, scratch, uint64_t, run.wave.word_count);
    if (!run.closed || !run.found)
        return KINHOP_NO_MEMORY;
    KH_TRY(kh_wave_lead(&run.wave, scratch, lead, &run));
    return search->graph && run.wished_to_pull ? kh_wish_to_pull(context, search->graph)
                                               : KINHOP_OK;
}
