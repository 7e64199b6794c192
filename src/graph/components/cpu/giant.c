/* The giant strong component of a small world, which needs no transpose.
 *
 * A breadth-first search finds what a hub reaches. Of those, the *core* are known to reach it back:
 * in each sweep, a vertex with an arc to the core joins it. When sweeps stop paying, Tarjan's
 * method decides the few that are left. Vertices whose arcs all lead to closed ones are trimmed. */
#include "graph/components/cpu/strong.h"
#include "graph/paths/setup.h"

enum {
    SMALL_WORLD_HOPS = 32, /* a search that goes further is in a deep graph, or in a thin tail */
    GIANT_FRACTION = 32,   /* of the vertices; a walk through fewer costs less than the sweeps */
    CORE_GROWTH = 4,       /* a core that grows so many times in a sweep is about to take off */
    SWEEP_GAIN = 8,        /* a vertex that is walked costs as much as this many that are swept */
    LISTED_WORDS = 16,     /* enough rows to prefetch for */
    ROWS_AHEAD = 16        /* about as many misses as a core can wait for at once */
};

typedef struct hunter {
    kh_strong *strong;
    const int32_t *hops; /* from the hub */
    uint64_t *reached;
    uint64_t *inner; /* reached, with every arc followed, so that they may join the core */
    uint64_t *core;
    uint32_t label;
} hunter;

/* Arcs tend to lead to the giant, and to its hubs most of all. */
static uint32_t pick_hub(const kh_rows *rows) {
    uint32_t hub = 0;
    uint64_t most = 0;
    for (int i = 0; i < KH_SAMPLED_ARCS; i++) {
        uint32_t vertex = rows->targets[kh_sampled_arc(rows, i)];
        uint64_t degree = rows->offsets[vertex + 1] - rows->offsets[vertex];
        hub = degree > most ? vertex : hub;
        most = kh_max(most, degree);
    }
    return hub;
}

static uint64_t mark_reached(void *job, kh_range vertices) {
    const hunter *run = job;
    uint64_t count = 0;
    for (uint64_t word = vertices.begin / 64; word < kh_words_for(vertices.end); word++) {
        uint64_t reached = 0;
        uint64_t inner = 0;
        for (uint64_t bit = 0; bit < kh_min(vertices.end - 64 * word, 64); bit++) {
            reached |= (uint64_t)(run->hops[64 * word + bit] <= SMALL_WORLD_HOPS) << bit;
            inner |= (uint64_t)(run->hops[64 * word + bit] < SMALL_WORLD_HOPS) << bit;
        }
        run->reached[word] = reached;
        run->inner[word] = inner;
        run->core[word] = 0;
        count += __builtin_popcountll(inner);
    }
    return count;
}

/* Sets in `found` those of `among`, outside the core, that have an arc into `bitmap`. */
static void find_leading(const hunter *run, kh_range words, const uint64_t *among,
                         const uint64_t *bitmap, uint64_t *found) {
    const kh_rows rows = run->strong->rows;
    uint32_t listed[64 * LISTED_WORDS] = {0};
    uint32_t count = 0;
    for (uint64_t word = words.begin; word < words.end; word++)
        for (uint64_t rest = among[word] & ~run->core[word]; rest; rest &= rest - 1) {
            uint32_t vertex = kh_first_vertex(word, rest);
            listed[count] = vertex;
            count += rows.offsets[vertex] < rows.offsets[vertex + 1];
        }
    for (uint32_t i = 0; i < count + ROWS_AHEAD; i++) {
        if (i < count)
            __builtin_prefetch(rows.targets + rows.offsets[listed[i]]);
        if (i < ROWS_AHEAD)
            continue;
        uint32_t vertex = listed[i - ROWS_AHEAD];
        found[vertex / 64 - words.begin] |= (uint64_t)kh_leads_to(&rows, vertex, bitmap)
                                            << vertex % 64;
    }
}

static kh_range words_from(uint64_t first, kh_range vertices) {
    return (kh_range){first / 64, kh_min(first / 64 + LISTED_WORDS, kh_words_for(vertices.end))};
}

/* It sees what other threads add in the same sweep, or else will in the next. */
static uint64_t grow_core(void *job, kh_range vertices) {
    const hunter *run = job;
    uint64_t count = 0;
    for (uint64_t first = vertices.begin; first < vertices.end; first += 64 * LISTED_WORDS) {
        kh_range words = words_from(first, vertices);
        uint64_t found[LISTED_WORDS] = {0};
        find_leading(run, words, run->inner, run->core, found);
        for (uint64_t word = words.begin; word < words.end; word++) {
            kh_publish_word(run->core, word, run->core[word] | found[word - words.begin]);
            count += __builtin_popcountll(found[word - words.begin]);
        }
    }
    return count;
}

static uint64_t trim(void *job, kh_range vertices) {
    const hunter *run = job;
    uint64_t *open = run->strong->open;
    for (uint64_t first = vertices.begin; first < vertices.end; first += 64 * LISTED_WORDS) {
        kh_range words = words_from(first, vertices);
        uint64_t found[LISTED_WORDS] = {0};
        find_leading(run, words, open, open, found);
        for (uint64_t word = words.begin; word < words.end; word++) {
            uint64_t trimmed = open[word] & ~run->core[word] & ~found[word - words.begin];
            kh_publish_word(open, word, open[word] & ~trimmed);
            for (; trimmed; trimmed &= trimmed - 1)
                run->strong->labels[kh_first_vertex(word, trimmed)] =
                    kh_first_vertex(word, trimmed);
        }
    }
    return 0;
}

static uint64_t label_core(void *job, kh_range vertices) {
    const hunter run = *(hunter *)job;
    uint32_t *labels = run.strong->labels;
    for (uint64_t word = vertices.begin / 64; word < kh_words_for(vertices.end); word++)
        for (uint64_t rest = run.core[word]; rest; rest &= rest - 1)
            labels[kh_first_vertex(word, rest)] = run.label;
    return 0;
}

/* Sets `*count` to how many vertices may join the core. */
static kinhop_status search_from(hunter *run, const kinhop_graph *graph, uint32_t hub,
                                 uint64_t *count) {
    kh_sweeper *sweeper = run->strong->sweeper;
    kh_search search;
    KH_TRY(kh_set_up_search(sweeper->context, graph, false, KINHOP_HOST, &search));
    search.sources = &hub;
    search.source_count = 1;
    search.bound = SMALL_WORLD_HOPS;
    kh_pool pool = {0};
    kinhop_status status = kh_search_levels_cpu(sweeper->context, &pool, &search);
    run->hops = search.lengths;
    if (status == KINHOP_OK)
        *count = kh_sweep(sweeper, mark_reached, run);
    kh_pool_release(&pool);
    return status == KINHOP_OK ? sweeper->status : status;
}

static kinhop_status close_core(hunter *run, kh_pool *scratch) {
    kh_strong *strong = run->strong;
    kh_sweep(strong->sweeper, label_core, run);
    kh_sweep(strong->sweeper, trim, run);
    KH_TRY(kh_walk(strong, scratch, run->reached, run->core));
    uint64_t smallest = KINHOP_NONE;
    for (uint64_t word = kh_words_for(strong->rows.vertex_count); word-- > 0;) {
        strong->open[word] &= ~run->core[word];
        smallest = run->core[word] ? kh_first_vertex(word, run->core[word]) : smallest;
    }
    run->label = (uint32_t)smallest;
    if (run->label > 0)
        kh_sweep(strong->sweeper, label_core, run);
    kh_sweep(strong->sweeper, trim, run);
    return strong->sweeper->status;
}

kinhop_status kh_close_giant(kh_strong *strong, kh_pool *scratch, const kinhop_graph *graph) {
    kh_sweeper *sweeper = strong->sweeper;
    uint64_t words = kh_words_for(strong->rows.vertex_count);
    uint64_t *bitmaps = KH_NEW(sweeper->context, scratch, uint64_t, 3 * words);
    if (!bitmaps)
        return KINHOP_NO_MEMORY;
    hunter run = {.strong = strong,
                  .reached = bitmaps,
                  .inner = bitmaps + words,
                  .core = bitmaps + 2 * words};
    uint32_t hub = pick_hub(&strong->rows);
    uint64_t candidates = 0;
    KH_TRY(search_from(&run, graph, hub, &candidates));
    if (candidates >= strong->rows.vertex_count / GIANT_FRACTION) {
        run.core[hub / 64] = (uint64_t)1 << hub % 64;
        uint64_t size = 1;
        uint64_t gain = 0;
        do {
            gain = kh_sweep(sweeper, grow_core, &run);
            size += gain;
        } while (size >= CORE_GROWTH * (size - gain) || gain * SWEEP_GAIN > candidates - size);
        KH_TRY(close_core(&run, scratch));
    }
    kh_free(scratch, bitmaps);
    return KINHOP_OK;
}
