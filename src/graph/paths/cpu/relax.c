/* A wave's round. Nearly every read here would miss the cache, and nearly every branch on what it
 * read would be mispredicted. So a thread works in batches, in stages that each prefetch for the
 * next and sift without branching: entries become rows, rows become offers of a length to a vertex,
 * and the few offers that look better than what the vertex has are made by compare-and-swap. */
#include "core/cpu.h"
#include "graph/paths/cpu/wave.h"

enum {
    BATCH_ROWS = 128,    /* enough to hide the wait for memory, and few enough to stay in L1 */
    BATCH_OFFERS = 256,  /* likewise */
    HUB_ARCS = 2048,     /* a longer row is split among the threads */
    AHEAD_ENTRIES = 512, /* a thread that finds more near vertices stops, so as to share them */
    AHEAD_ARCS = 8192,   /* as does one that has done this much, since others may be waiting */
    SHORT_ROW = 4,       /* up to this, drafting spare offers costs less than a mispredicted loop */
    CLAIMED_WORDS = 32
};

typedef struct relaxer {
    kh_wave *wave;
    int part;
    kh_tray *near;
    kh_tray *far;
    kh_tally tally;

    uint32_t offer_count;
    uint32_t targets[2 * BATCH_OFFERS];
    int64_t offers[2 * BATCH_OFFERS];
} relaxer;

typedef struct row {
    kh_range arcs;
    int64_t length;
} row;

/* ---- Offers ---- */

/* Returns the length that the vertex had. */
KH_SPECIALISED int64_t lower_length(void *lengths, bool narrow, bool alone, uint32_t vertex,
                                    int64_t offer) {
    int64_t old = kh_load_length(lengths, narrow, vertex);
    if (alone) {
        kh_store_length(lengths, narrow, vertex, offer < old ? offer : old);
    } else if (narrow) {
        int32_t seen = (int32_t)old;
        while (offer < seen &&
               !__atomic_compare_exchange_n((int32_t *)lengths + vertex, &seen, (int32_t)offer,
                                            true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
        }
        old = seen;
    } else {
        while (offer < old &&
               !__atomic_compare_exchange_n((int64_t *)lengths + vertex, &old, offer, true,
                                            __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
        }
    }
    return old;
}

static inline void prefetch_to_write(const void *address) {
#if KH_X86
    __asm__("prefetchw %0" : : "m"(*(const char *)address)); /* the builtin needs a flag */
#else
    __builtin_prefetch(address, 1);
#endif
}

/* Keeps the offers that look better than what their vertices have. */
KH_SPECIALISED uint32_t sift_offers(relaxer *self, bool narrow) {
    const char *lengths = self->wave->search->lengths;
    int64_t limit = self->wave->limit;
    uint32_t count = self->offer_count;
    uint32_t kept = 0;
    for (uint64_t first = 0; first < count; first += 64) {
        uint64_t better = 0;
        for (uint64_t i = kh_min(first + 64, count); i-- > first;)
            better =
                2 * better + (self->offers[i] < kh_load_length(lengths, narrow, self->targets[i]));
        for (; better; better &= better - 1) {
            uint64_t i = first + __builtin_ctzll(better);
            if (self->offers[i] > limit)
                continue;
            prefetch_to_write(lengths + (uint64_t)self->targets[i] * (narrow ? 4 : 8));
            self->targets[kept] = self->targets[i];
            self->offers[kept++] = self->offers[i];
        }
    }
    self->offer_count = 0;
    return kept;
}

/* Counting hops, every offer is the same, and a vertex takes it once. */
static void make_hop_offers(relaxer *self) {
    kh_wave *wave = self->wave;
    uint32_t count = sift_offers(self, true);
    kh_pile_reserve(wave->near, self->near, count);
    void *lengths = wave->search->lengths;
    const uint64_t *offsets = wave->search->rows.offsets;
    bool alone = wave->team.parts == 1;
    kh_entry *near = self->near->entries + self->near->count;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t target = self->targets[i];
        int64_t offer = self->offers[i];
        __builtin_prefetch(offsets + target);
        *near = (kh_entry){target, kh_tag_of(offer)};
        near += offer < lower_length(lengths, true, alone, target, offer);
    }
    self->near->count = (uint32_t)(near - self->near->entries);
}

KH_SPECIALISED void make_offers_as(relaxer *self, bool narrow) {
    kh_wave *wave = self->wave;
    uint32_t count = sift_offers(self, narrow);
    kh_pile_reserve(wave->near, self->near, count);
    kh_pile_reserve(wave->far, self->far, count);

    void *lengths = wave->search->lengths;
    const uint64_t *offsets = wave->search->rows.offsets;
    bool alone = wave->team.parts == 1;
    int64_t ceiling = wave->ceiling;
    kh_entry *near = self->near->entries + self->near->count;
    kh_entry *far = self->far->entries + self->far->count;
    uint64_t least_near = self->tally.least_near;
    uint64_t least_far = self->tally.least_far;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t target = self->targets[i];
        int64_t offer = self->offers[i];
        int64_t old = lower_length(lengths, narrow, alone, target, offer);
        if (offer >= old)
            continue;
        uint64_t is_near = offer < ceiling;
        *near = *far = (kh_entry){target, kh_tag_of(offer) | (old < ceiling)};
        __builtin_prefetch(offsets + (target & -is_near));
        near += is_near;
        far += !is_near;
        least_near = kh_min(least_near, offer);
        least_far = kh_min(least_far, offer | -is_near);
    }
    self->tally.least_near = (int64_t)least_near;
    self->tally.least_far = (int64_t)least_far;
    self->near->count = (uint32_t)(near - self->near->entries);
    self->tally.far_count += far - self->far->entries - self->far->count;
    if (wave->lists_far)
        self->far->count = (uint32_t)(far - self->far->entries);
}

static void make_offers(relaxer *self) {
    kh_team_tick(&self->wave->team, self->part, self->offer_count);
    if (self->wave->by_levels)
        make_hop_offers(self);
    else if (self->wave->search->scale == KH_NARROW)
        make_offers_as(self, true);
    else
        make_offers_as(self, false);
}

/* ---- Rows ---- */

KH_SPECIALISED int64_t add_weight(int64_t length, const void *weights, kinhop_type type,
                                  bool narrow, uint64_t arc) {
    if (kh_type_is_float(type))
        return kh_add_real(length, kh_double_at(weights, type, arc));
    int64_t weight = type == KINHOP_NO_TYPE ? 1 : kh_integer_at(weights, type, arc);
    return (int64_t)kh_min((uint64_t)length + weight, narrow ? KH_NARROW_TOO_FAR : KH_TOO_FAR);
}

KH_SPECIALISED void draft_offers(relaxer *self, uint64_t place, const kh_rows *graph,
                                 kinhop_type type, bool narrow, int64_t length, uint64_t arc,
                                 uint64_t count) {
    memcpy(self->targets + place, graph->targets + arc, count * sizeof *self->targets);
    for (uint64_t i = 0; i < count; i++)
        self->offers[place + i] = add_weight(length, graph->weights, type, narrow, arc + i);
}

KH_SPECIALISED void relax_rows_as(relaxer *self, const row *rows, uint32_t count, kinhop_type type,
                                  bool narrow) {
    kh_rows graph = self->wave->search->rows;
    uint64_t offered = self->offer_count;
    for (uint32_t i = 0; i < count; i++) {
        row from = rows[i];
        for (uint64_t arc = from.arcs.begin; arc < from.arcs.end; arc += SHORT_ROW) {
            uint64_t left = kh_min(from.arcs.end - arc, SHORT_ROW);
            if (arc + SHORT_ROW <= graph.arc_count)
                draft_offers(self, offered, &graph, type, narrow, from.length, arc, SHORT_ROW);
            else
                draft_offers(self, offered, &graph, type, narrow, from.length, arc, left);
            offered += left;
            if (offered >= BATCH_OFFERS) {
                self->offer_count = (uint32_t)offered;
                make_offers(self);
                offered = 0;
            }
        }
    }
    self->offer_count = (uint32_t)offered;
}

static void relax_rows(relaxer *self, const row *rows, uint32_t count) {
    const kh_search *search = self->wave->search;
    kinhop_type type = search->rows.weight_type;
    if (search->scale == KH_NARROW && type == KINHOP_NO_TYPE)
        relax_rows_as(self, rows, count, KINHOP_NO_TYPE, true);
    else if (search->scale == KH_NARROW)
        relax_rows_as(self, rows, count, KINHOP_INT32, true);
    else if (type == KINHOP_FLOAT32)
        relax_rows_as(self, rows, count, KINHOP_FLOAT32, false);
    else if (type == KINHOP_FLOAT64)
        relax_rows_as(self, rows, count, KINHOP_FLOAT64, false);
    else
        relax_rows_as(self, rows, count, type, false);
}

/* ---- Entries ---- */

static bool set_hub_aside(kh_wave *wave, uint32_t vertex) {
    uint32_t place = atomic_fetch_add_explicit(&wave->hub_count, 1, memory_order_relaxed);
    if (place < KH_MAX_HUBS)
        wave->hubs[place] = vertex;
    return place < KH_MAX_HUBS;
}

/* Drops the entries that have been overtaken, and sends those that are not yet due to the far pile.
 * The rest go to `due`, with their lengths in `rows`. */
KH_SPECIALISED uint32_t sift_entries(relaxer *self, bool narrow, const kh_entry *entries,
                                     uint32_t count, kh_entry *due, row *rows) {
    kh_wave *wave = self->wave;
    const void *lengths = wave->search->lengths;
    int64_t ceiling = wave->ceiling;
    kh_pile_reserve(wave->far, self->far, count);
    kh_entry *far = self->far->entries + self->far->count;
    uint64_t least_far = self->tally.least_far;
    uint32_t far_count = 0;
    uint32_t due_count = 0;
    int64_t found[BATCH_ROWS];
    if (wave->by_levels) {
        for (uint32_t i = 0; i < count; i++) {
            due[i] = entries[i];
            rows[i].length = entries[i].tag >> 1;
        }
        return count;
    }
    for (uint32_t i = 0; i < count; i++)
        found[i] = kh_load_length(lengths, narrow, entries[i].vertex);
    for (uint32_t i = 0; i < count; i++) {
        kh_entry entry = entries[i];
        int64_t length = found[i];
        bool current = kh_tag_of(length) == (entry.tag & ~1U);
        bool is_far = current & (length >= ceiling);
        due[due_count] = far[far_count] = entry;
        rows[due_count].length = length;
        due_count += current & !is_far;
        far_count += is_far;
        least_far = kh_min(least_far, length | ((uint64_t)is_far - 1));
    }
    self->tally.least_far = (int64_t)least_far;
    self->tally.far_count += far_count;
    self->far->count += wave->lists_far ? far_count : 0;
    return due_count;
}

static void relax_batch(relaxer *self, const kh_entry *entries, uint32_t count) {
    kh_wave *wave = self->wave;
    const kh_rows graph = wave->search->rows;
    kh_entry due[BATCH_ROWS];
    row rows[BATCH_ROWS];
    count = wave->search->scale == KH_NARROW ? sift_entries(self, true, entries, count, due, rows)
                                             : sift_entries(self, false, entries, count, due, rows);
    size_t weight_size = kh_type_size(graph.weight_type);
    uint64_t arcs = 0;
    uint64_t wasted_arcs = 0;
    for (uint32_t i = 0; i < count; i++) {
        kh_range range = {graph.offsets[due[i].vertex], graph.offsets[due[i].vertex + 1]};
        uint64_t degree = range.end - range.begin;
        arcs += degree;
        wasted_arcs += degree * (due[i].tag & 1);
        __builtin_prefetch(graph.targets + range.begin);
        if (graph.weights)
            __builtin_prefetch((const char *)graph.weights + range.begin * weight_size);
        if (degree > HUB_ARCS && set_hub_aside(wave, due[i].vertex))
            range.end = range.begin;
        rows[i].arcs = range;
    }
    self->tally.vertices += count;
    self->tally.arcs += arcs;
    self->tally.wasted_arcs += wasted_arcs;
    relax_rows(self, rows, count);
}

static void relax_entries(void *visitor, const kh_entry *entries, uint32_t count) {
    relaxer *self = visitor;
    for (uint32_t first = 0; first < count; first += BATCH_ROWS)
        relax_batch(self, entries + first, (uint32_t)kh_min(count - first, BATCH_ROWS));
    kh_team_tick(&self->wave->team, self->part, count);
}

/* ---- Parts ---- */

static void begin_part(relaxer *self, kh_wave *wave, int part) {
    self->wave = wave;
    self->part = part;
    self->near = kh_pile_open(wave->near, part);
    self->far = kh_pile_open(wave->far, part);
    self->tally = KH_NO_TALLY;
    self->offer_count = 0;
}

static void end_part(relaxer *self) {
    make_offers(self);
    self->wave->parts[self->part].tally = self->tally;
}

/* It stops where the near vertices multiply, so that the leader can lower the ceiling in time. */
static void run_ahead(relaxer *self) {
    const kh_wave *wave = self->wave;
    kh_entry entries[AHEAD_ENTRIES];
    for (uint64_t before = self->tally.vertices; !wave->by_levels;) {
        make_offers(self);
        uint32_t count = self->near->count;
        if (count == 0 || count > kh_min(2 * before + 8, AHEAD_ENTRIES) ||
            self->tally.arcs > AHEAD_ARCS || wave->near->heaped > 0)
            return;
        memcpy(entries, self->near->entries, count * sizeof *entries);
        self->near->count = 0;
        self->tally.least_near = INT64_MAX;
        relax_entries(self, entries, count);
        before = count;
    }
}

static void relax_pile_part(void *job, int part) {
    kh_wave *wave = job;
    relaxer self;
    begin_part(&self, wave, part);
    kh_pile_visit(wave->due, &wave->team, part, relax_entries, &self);
    run_ahead(&self);
    end_part(&self);
    if (wave->team.size > 1 && self.near->count == 0)
        kh_tidy_tray(self.far);
}

static void relax_marks_part(void *job, int part) {
    kh_wave *wave = job;
    const kh_search *search = wave->search;
    relaxer self;
    begin_part(&self, wave, part);
    for (kh_range range; kh_team_claim(&wave->team, wave->word_count, CLAIMED_WORDS, &range);) {
        kh_entry entries[64 * CLAIMED_WORDS];
        uint32_t count = 0;
        for (uint64_t word = range.begin; word < range.end; word++)
            for (uint64_t bits = wave->marks[word]; bits; bits &= bits - 1) {
                uint32_t vertex = (uint32_t)(64 * word + __builtin_ctzll(bits));
                int64_t length =
                    kh_load_length(search->lengths, search->scale == KH_NARROW, vertex);
                entries[count++] = (kh_entry){vertex, kh_tag_of(length)};
            }
        relax_entries(&self, entries, count);
    }
    end_part(&self);
}

static void relax_hubs_part(void *job, int part) {
    kh_wave *wave = job;
    const kh_search *search = wave->search;
    relaxer self;
    begin_part(&self, wave, part);
    uint64_t count = kh_min(wave->hub_count, KH_MAX_HUBS);
    for (uint64_t i = 0; i < count && !kh_team_cancelled(&wave->team); i++) {
        const uint64_t *offsets = search->rows.offsets + wave->hubs[i];
        kh_range share = kh_team_share(&wave->team, part, offsets[1] - offsets[0]);
        row piece = {{offsets[0] + share.begin, offsets[0] + share.end},
                     kh_load_length(search->lengths, search->scale == KH_NARROW, wave->hubs[i])};
        relax_rows(&self, &piece, 1);
    }
    end_part(&self);
}

/* ---- Rounds ---- */

static kh_tally run_task(kh_wave *wave, kh_task *task, uint64_t work) {
    kh_tally tally = kh_wave_run(wave, task, wave, work);
    kh_pile_count(wave->near, &wave->team);
    kh_pile_count(wave->far, &wave->team);
    return tally;
}

static kh_tally run_round(kh_wave *wave, kh_task *task, uint64_t work) {
    kh_tally tally = run_task(wave, task, work);
    if (wave->hub_count > 0) {
        kh_tally of_hubs = run_task(wave, relax_hubs_part, HUB_ARCS);
        kh_add_tally(&tally, &of_hubs);
        wave->hub_count = 0;
    }
    wave->team.done += tally.vertices;
    kh_wave_update_limit(wave);
    return tally;
}

kh_tally kh_wave_relax_pile(kh_wave *wave, kh_pile **pile) {
    kh_pile *spent = wave->due;
    kh_pile_clear(spent);
    wave->due = *pile;
    *pile = spent;
    return run_round(wave, relax_pile_part, wave->due->count * (wave->mean_degree + 1));
}

kh_tally kh_wave_relax_marks(kh_wave *wave) {
    kh_pile_clear(wave->near);
    return run_round(wave, relax_marks_part, wave->search->rows.vertex_count);
}
