/* Setting a wave up, and finding its vertices by their lengths. Rounds are in relax.c. */
#include "core/cpu.h"
#include "graph/paths/cpu/marks.h"

enum {
    ARCS_A_THREAD = 1 << 15,     /* fewer are relaxed before a thread has woken */
    VERTICES_A_THREAD = 1 << 11, /* keeps a thread's trays within 12 bytes a vertex */
    PILE_FRACTION = 4,           /* of the vertices; a scan finds more than that cheaply enough */
    FILLED_BYTES = 2 << 20,      /* a huge page, so that no thread waits on another's fault */
    MARKED_WORDS = 512           /* a thread's claim: some microseconds' worth */
};

static void mark_words(const kh_search *search, kh_band band, kh_range words, uint64_t *bitmap,
                       kh_tally *tally) {
    kh_mark_words(search, band, words, bitmap, tally);
}

static kh_mark_loop *pick_mark_loop(void) {
#if KH_X86
    if (kh_cpu_instructions() >= KH_AVX2)
        return kh_mark_words_avx2;
#endif
    return mark_words;
}

static int team_size(const kinhop_context *context, const kh_rows *rows) {
    uint64_t useful = kh_min((rows->arc_count + rows->vertex_count) / ARCS_A_THREAD,
                             rows->vertex_count / VERTICES_A_THREAD);
    return (int)kh_max(kh_min(useful, context->threads), 1);
}

kinhop_status kh_wave_create(kinhop_context *context, kh_pool *pool, kh_search *search,
                             kh_wave *wave) {
    uint32_t vertex_count = search->rows.vertex_count;
    bool narrow = search->scale == KH_NARROW;
    *wave = (kh_wave){
        .search = search,
        .unreached = narrow ? KH_NARROW_UNREACHED : KH_UNREACHED,
        .mean_degree = kh_divide_up(search->rows.arc_count + 1, vertex_count),
        .word_count = kh_divide_up(vertex_count, 64),
        .limit = narrow ? kh_narrow_bound(search->bound) : search->bound,
        .mark = pick_mark_loop(),
        .due = &wave->piles[0],
        .near = &wave->piles[1],
        .far = &wave->piles[2],
    };
    KH_TRY(kh_team_create(context, pool, team_size(context, &search->rows), &wave->team));
    wave->team.total = vertex_count;
    for (size_t i = 0; i < KH_COUNT_OF(wave->piles); i++)
        KH_TRY(kh_pile_create(&wave->team, pool, vertex_count / PILE_FRACTION, &wave->piles[i]));
    /* Whole words of lengths, so that a scan has no ragged end. */
    search->lengths =
        kh_allocate(context, pool, 64 * wave->word_count, kh_length_size(search->scale));
    wave->marks = KH_NEW(context, pool, uint64_t, wave->word_count);
    wave->parts = kh_allocate(context, pool, wave->team.size, sizeof *wave->parts);
    return search->lengths && wave->marks && wave->parts ? KINHOP_OK : KINHOP_NO_MEMORY;
}

kinhop_status kh_wave_lead(kh_wave *wave, kh_pool *pool, void (*lead)(void *job), void *job) {
    KH_TRY(kh_team_lead(&wave->team, lead, job));
    for (size_t i = 0; i < KH_COUNT_OF(wave->piles); i++) {
        kh_free(pool, wave->piles[i].heap);
        kh_free(pool, wave->piles[i].trays);
    }
    return KINHOP_OK;
}

static void fill_part(void *job, int part) {
    kh_wave *wave = job;
    void *lengths = wave->search->lengths;
    kh_scale scale = wave->search->scale;
    uint64_t chunk = FILLED_BYTES / kh_length_size(scale);
    for (kh_range range; kh_team_claim(&wave->team, 64 * wave->word_count, chunk, &range);) {
        if (scale == KH_NARROW)
            for (uint64_t vertex = range.begin; vertex < range.end; vertex++)
                kh_store_length(lengths, true, vertex, KH_NARROW_UNREACHED);
        else
            for (uint64_t vertex = range.begin; vertex < range.end; vertex++)
                kh_store_length(lengths, false, vertex, KH_UNREACHED);
        kh_team_tick(&wave->team, part, (range.end - range.begin) / 8);
    }
}

static void add_sources(void *job, int part) {
    kh_wave *wave = job;
    const kh_search *search = wave->search;
    bool narrow = search->scale == KH_NARROW;
    kh_tray *tray = kh_pile_open(wave->near, part);
    for (uint32_t i = 0; i < search->source_count && !kh_team_cancelled(&wave->team); i++) {
        uint32_t source = search->sources[i];
        if (kh_load_length(search->lengths, narrow, source) == 0)
            continue;
        kh_store_length(search->lengths, narrow, source, 0);
        kh_pile_reserve(wave->near, tray, 1);
        tray->entries[tray->count++] = (kh_entry){source, kh_tag_of(0)};
    }
}

void kh_wave_start(kh_wave *wave) {
    kh_team_run(&wave->team, fill_part, wave, wave->word_count);
    kh_team_run(&wave->team, add_sources, wave, 0);
    kh_pile_count(wave->near, &wave->team);
}

void kh_wave_update_limit(kh_wave *wave) {
    const kh_search *search = wave->search;
    if (search->target != KINHOP_NONE)
        wave->limit =
            (int64_t)kh_min(wave->limit, kh_load_length(search->lengths, search->scale == KH_NARROW,
                                                        search->target));
}

kh_tally kh_wave_run(kh_wave *wave, kh_task *task, void *job, uint64_t work) {
    kh_team_run(&wave->team, task, job, work);
    kh_tally sum = wave->parts[0].tally;
    for (int part = 1; part < wave->team.parts; part++)
        kh_add_tally(&sum, &wave->parts[part].tally);
    return sum;
}

/* ---- Marking ---- */

typedef struct marking {
    kh_wave *wave;
    kh_band band;
    uint64_t *bitmap;
} marking;

static void mark_part(void *job, int part) {
    const marking *run = job;
    kh_wave *wave = run->wave;
    kh_tally tally = KH_NO_TALLY;
    for (kh_range words; kh_team_claim(&wave->team, wave->word_count, MARKED_WORDS, &words);) {
        wave->mark(wave->search, run->band, words, run->bitmap, &tally);
        kh_team_tick(&wave->team, part, 8 * (words.end - words.begin));
    }
    wave->parts[part].tally = tally;
}

kh_tally kh_wave_mark(kh_wave *wave, kh_band band, uint64_t *bitmap) {
    return kh_wave_run(wave, mark_part, &(marking){wave, band, bitmap}, 4 * wave->word_count);
}
