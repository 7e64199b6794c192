/* Breadth-first search that pushes or pulls, as Beamer, Asanović and Patterson's does.
 *
 * A narrow level is pushed by a round of the wave, and a broad one is swept (broad.h): by a pull
 * once the frontier has a good share of the arcs that are left, and until then by a flood. */
#include "graph/paths/cpu/broad.h"

enum {
    BROAD_FRACTION = 16, /* of the vertices: pushing so many arcs costs about what a sweep does */
    PULL_GAIN = 16,      /* an arc pushed costs as much as this many that a pull might look at */
    WEIGHED_FRACTION = 1024 /* a steady frontier of fewer of the vertices is not worth weighing */
};

typedef struct chooser {
    kh_broad broad;
    bool wished_to_pull;
    uint64_t arcs_left; /* about as many as lead to unreached vertices */
} chooser;

static bool goes_on(const kh_broad *broad) {
    return broad->level < broad->wave.limit && !kh_team_cancelled(&broad->wave.team);
}

static bool is_broad(const kh_wave *wave, uint64_t arcs) {
    return arcs > wave->search->rows.vertex_count / BROAD_FRACTION;
}

/* ---- Broad levels ---- */

/* A first pull visits every unreached vertex, and the next only those that arcs lead to. */
static bool pulling_pays(const chooser *run, uint64_t arcs, bool has_pulled) {
    const kh_wave *wave = &run->broad.wave;
    uint64_t visits = has_pulled ? wave->word_count : 2 * (uint64_t)wave->search->rows.vertex_count;
    return arcs * PULL_GAIN > run->arcs_left + visits;
}

/* Sweeps from a frontier of so many arcs for as long as that pays, and leaves one in the marks. */
static void sweep_levels(chooser *run, uint64_t arcs) {
    kh_broad *broad = &run->broad;
    kh_broad_begin(broad);
    for (bool has_pulled = false; goes_on(broad);) {
        bool pays = pulling_pays(run, arcs, has_pulled);
        run->wished_to_pull |= pays;
        kh_tally found;
        if (pays && broad->inward.rows) {
            found = kh_broad_pull(broad);
            run->arcs_left = found.arcs;
            has_pulled = true;
        } else if (is_broad(&broad->wave, arcs)) {
            found = kh_broad_flood(broad);
            run->arcs_left -= kh_min(arcs, run->arcs_left);
        } else {
            return;
        }
        /* A guess will do where it favours a pull, whose cost does not grow with the frontier. */
        arcs = found.vertices * broad->wave.mean_degree;
        if (!pulling_pays(run, arcs, has_pulled))
            arcs = kh_broad_weigh(broad);
    }
}

/* ---- Narrow levels ---- */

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

/* The arcs out of the near pile, which `before` vertices led to, or 0 if it is not worth weighing.
 */
static uint64_t weigh_pile(kh_wave *wave, uint64_t before) {
    uint64_t count = wave->near->count;
    if (kh_pile_overflowed(wave->near))
        return count * wave->mean_degree;
    if (count <= 2 * before && count < wave->search->rows.vertex_count / WEIGHED_FRACTION)
        return 0;
    return kh_wave_run(wave, weigh_part, wave, count).arcs;
}

static void lead(void *job) {
    chooser *run = job;
    kh_broad *broad = &run->broad;
    kh_wave *wave = &broad->wave;
    kh_wave_start(wave);
    kh_wave_update_limit(wave);
    for (kh_tally pushed = {0}; wave->near->count > 0 && goes_on(broad); broad->level++) {
        uint64_t arcs = weigh_pile(wave, pushed.vertices);
        if (kh_pile_overflowed(wave->near) || is_broad(wave, arcs)) {
            sweep_levels(run, arcs);
            pushed = kh_wave_relax_marks(wave);
        } else {
            pushed = kh_wave_relax_pile(wave, &wave->near);
        }
        run->arcs_left -= kh_min(pushed.arcs, run->arcs_left);
    }
}

kinhop_status kh_search_levels_cpu(kinhop_context *context, kh_pool *scratch, kh_search *search) {
    chooser run = {.broad.inward.rows = search->rows_in, .arcs_left = search->rows.arc_count};
    if (search->graph)
        KH_TRY(kh_get_inward(context, search->graph, &run.broad.inward));
    KH_TRY(kh_broad_create(context, scratch, search, &run.broad));
    KH_TRY(kh_wave_lead(&run.broad.wave, scratch, lead, &run));
    return search->graph && run.wished_to_pull ? kh_wish_to_pull(context, search->graph)
                                               : KINHOP_OK;
}
