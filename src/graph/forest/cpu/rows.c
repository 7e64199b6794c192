/* The passes that read the graph's rows: Boruvka's first round, which in an undirected graph needs
 * no list and no atomics, and the drawing of a stage's links. */
#include "graph/forest/cpu/grove.h"

#include <endian.h>

enum {
    PART_ITEMS = 1 << 16,    /* rows and arcs together */
    PART_ARCS = 1 << 13,     /* their sources stay in the cache */
    SHORT_ROW = 8,           /* arcs, whose sources two stores write */
    PART_VERTICES = 1 << 14, /* a multiple of the 64 marks in a word */
    BATCH_LINKS = 512,       /* the trees of so many are looked up together, so misses overlap */
    LOOK_AHEAD = 16          /* vertices, to hide a miss */
};

/* Runs body(..., type, wide) with both as constants. */
#define FOR_WEIGHTS_OF(grove, body, ...)                                                           \
    switch ((grove)->order.type) {                                                                 \
    case KINHOP_NO_TYPE:                                                                           \
        body(__VA_ARGS__, KINHOP_NO_TYPE, false);                                                  \
        break;                                                                                     \
    case KINHOP_INT32:                                                                             \
        body(__VA_ARGS__, KINHOP_INT32, (grove)->wide);                                            \
        break;                                                                                     \
    case KINHOP_INT64:                                                                             \
        body(__VA_ARGS__, KINHOP_INT64, (grove)->wide);                                            \
        break;                                                                                     \
    case KINHOP_FLOAT32:                                                                           \
        body(__VA_ARGS__, KINHOP_FLOAT32, (grove)->wide);                                          \
        break;                                                                                     \
    default:                                                                                       \
        body(__VA_ARGS__, KINHOP_FLOAT64, (grove)->wide);                                          \
    }

static uint32_t first_row_of(const kh_rows *rows, uint64_t part) {
    uint32_t low = 0;
    for (uint32_t high = rows->vertex_count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (rows->offsets[middle] + middle < part * PART_ITEMS)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static kinhop_status share_rows(const kh_grove *grove, kh_part_work *work, void *shared) {
    uint64_t items = grove->rows.arc_count + grove->rows.vertex_count;
    return kh_share_parts(grove->context, kh_divide_up(items, PART_ITEMS), items, work, shared);
}

static kinhop_status share_vertices(const kh_grove *grove, kh_part_work *work, void *shared) {
    uint64_t count = grove->rows.vertex_count;
    return kh_share_parts(grove->context, kh_divide_up(count, PART_VERTICES), count, work, shared);
}

static uint64_t end_of_vertices(const kh_grove *grove, uint64_t part) {
    return kh_min((part + 1) * PART_VERTICES, grove->rows.vertex_count);
}

KH_SPECIALISED uint64_t rank_at(const kh_grove *grove, uint64_t arc, kinhop_type type) {
    return kh_rank_of(&grove->order, kh_ordinal_at(grove->rows.weights, type, arc));
}

/* A *choice* is an arc's rank above its target, which orders a row as its edges are ordered. */
KH_SPECIALISED kh_key choice_at(const kh_grove *grove, uint64_t arc, kinhop_type type) {
    uint64_t rank = rank_at(grove, arc, type);
    uint32_t target = grove->rows.targets[arc];
    return kh_type_size(type) == 8 ? (kh_key)rank << 32 | target : rank << 32 | target;
}

/* With no target, and after every arc. */
KH_SPECIALISED kh_key no_choice(kinhop_type type) {
    return kh_type_size(type) == 8 ? KH_NO_LIMIT : UINT64_MAX;
}

KH_SPECIALISED kh_key better_of(kh_key one, kh_key other, kinhop_type type) {
    if (kh_type_size(type) < 8)
        return kh_min((uint64_t)one, (uint64_t)other);
    return one < other ? one : other;
}

KH_SPECIALISED kh_key key_of_choice(const kh_edge_order *order, uint32_t source, kh_key choice,
                                    bool wide) {
    return kh_make_key(order, (uint64_t)(choice >> 32),
                       kh_pack_ends(order, source, (uint32_t)choice), wide);
}

/* ---- The first round ---- */

static void stand_alone(void *shared, uint64_t part) {
    const kh_grove grove = *(const kh_grove *)shared;
    for (uint64_t v = part * PART_VERTICES; v < end_of_vertices(&grove, part); v++) {
        grove.parents[v] = (uint32_t)v;
        kh_set_key(grove.best, v, KH_NO_LIMIT, grove.wide);
    }
}

KH_SPECIALISED void choose_neighbour(const kh_grove *grove, uint32_t vertex, kinhop_type type,
                                     bool wide) {
    const kh_rows *rows = &grove->rows;
    kh_key choice = no_choice(type);
    for (uint64_t arc = rows->offsets[vertex]; arc < rows->offsets[vertex + 1]; arc++)
        if (rows->targets[arc] != vertex)
            choice = better_of(choice, choice_at(grove, arc, type), type);
    bool alone = (uint32_t)choice == KINHOP_NONE;
    kh_key key = key_of_choice(&grove->order, vertex, choice, wide);
    grove->parents[vertex] = alone ? vertex : (uint32_t)choice;
    kh_set_key(grove->best, vertex, alone ? KH_NO_LIMIT : key, wide);
}

KH_SPECIALISED void choose_in_rows(const kh_grove *grove, uint32_t first, uint32_t end,
                                   kinhop_type type, bool wide) {
    for (uint32_t v = first; v < end; v++)
        choose_neighbour(grove, v, type, wide);
}

static void choose_neighbours(void *shared, uint64_t part) {
    const kh_grove grove = *(const kh_grove *)shared;
    uint32_t first = first_row_of(&grove.rows, part);
    uint32_t end = first_row_of(&grove.rows, part + 1);
    FOR_WEIGHTS_OF(&grove, choose_in_rows, &grove, first, end)
}

/* Of two vertices that chose each other the smaller is the root. The greater stays as it is,
 * whether it sees that or not. */
static void settle_pairs(void *shared, uint64_t part) {
    const kh_grove grove = *(const kh_grove *)shared;
    uint64_t end = end_of_vertices(&grove, part);
    for (uint64_t v = part * PART_VERTICES; v < end; v++) {
        __builtin_prefetch(&grove.parents[grove.parents[kh_min(v + LOOK_AHEAD, end - 1)]]);
        uint32_t chosen = grove.parents[v];
        bool root = (kh_set_parent(grove.parents, chosen) == v) & (v < chosen);
        uint64_t mask = -(uint64_t)root;
        __atomic_store_n(&grove.parents[v], chosen ^ ((chosen ^ v) & mask), __ATOMIC_RELAXED);
        for (uint64_t word = 0; word < kh_key_words(grove.wide); word++)
            grove.best[v * kh_key_words(grove.wide) + word] |= mask;
    }
}

kinhop_status kh_plant_trees(kh_grove *grove) {
    if (grove->directed)
        return share_vertices(grove, stand_alone, grove);
    KH_TRY(share_rows(grove, choose_neighbours, grove));
    return share_vertices(grove, settle_pairs, grove);
}

/* ---- Drawing links ---- */

typedef struct drawing {
    kh_grove grove;
    kh_stage stage;
    uint64_t *in_giant; /* a bit a vertex, which the cache holds where it would not the parents */
    kh_links *links;    /* its count goes on past the room */
    uint64_t room;
} drawing;

typedef struct batch {
    uint32_t trees[BATCH_LINKS][2]; /* at first the arcs' own ends */
    uint64_t keys[2 * BATCH_LINKS];
} batch;

/* Points vertices at their roots, or after a race near them, and marks the giant's. */
static void flatten(void *shared, uint64_t part) {
    const drawing *draw = shared;
    uint32_t *parents = draw->grove.parents;
    uint32_t giant = draw->stage.giant;
    uint64_t end = end_of_vertices(&draw->grove, part);
    for (uint64_t first = part * PART_VERTICES; first < end; first += 64) {
        uint64_t marks = 0;
        for (uint64_t v = first; v < kh_min(first + 64, end); v++) {
            uint32_t near = kh_set_parent(parents, kh_min(v + LOOK_AHEAD / 2, end - 1));
            __builtin_prefetch(&parents[kh_set_parent(parents, kh_min(v + LOOK_AHEAD, end - 1))]);
            __builtin_prefetch(&parents[kh_set_parent(parents, near)]);
            /* Two steps with no branch leave most with none to mispredict. */
            uint32_t root = kh_find_set(parents, kh_set_parent(parents, kh_set_parent(parents, v)));
            kh_point_at(parents, v, root);
            marks |= (uint64_t)(root == giant) << v % 64;
        }
        draw->in_giant[first / 64] = marks;
    }
}

/* Lists those of the batch that run between trees. */
static void list_batch(const drawing *draw, batch *arcs, uint32_t count) {
    const uint32_t *parents = draw->grove.parents;
    bool wide = draw->grove.wide;
    uint64_t kept = 0;
    for (uint32_t i = 0; i < count; i++)
        __builtin_prefetch(&parents[arcs->trees[i][1]]);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t one = parents[arcs->trees[i][0]];
        uint32_t other = parents[arcs->trees[i][1]];
        arcs->trees[kept][0] = one;
        arcs->trees[kept][1] = other;
        kh_set_key(arcs->keys, kept, kh_key_at(arcs->keys, i, wide), wide);
        kept += one != other;
    }

    uint64_t words = kh_key_words(wide);
    uint64_t place = __atomic_fetch_add(&draw->links->count, kept, __ATOMIC_RELAXED);
    if (place + kept > draw->room)
        return;
    memcpy(draw->links->trees + place, arcs->trees, kept * sizeof *arcs->trees);
    memcpy(draw->links->keys + place * words, arcs->keys, kept * words * sizeof *arcs->keys);
}

/* Adds an arc if it is wanted and within the limit, which is hard to predict and so takes no
 * branch. Returns the batch's new count. */
KH_SPECIALISED uint32_t add_arc(const drawing *draw, batch *arcs, uint32_t count, uint32_t source,
                                kh_key choice, bool wanted, bool wide) {
    kh_key key = key_of_choice(&draw->grove.order, source, choice, wide);
    arcs->trees[count][0] = source;
    arcs->trees[count][1] = (uint32_t)choice;
    kh_set_key(arcs->keys, count, key, wide);
    count += wanted & (key <= draw->stage.limit);
    if (count < BATCH_LINKS)
        return count;
    list_batch(draw, arcs, count);
    return 0;
}

/* Writes the source of each arc in [first, end). Only a row with many arcs takes a loop. */
static void list_sources(const kh_rows *rows, uint64_t first, uint64_t end, uint32_t *sources) {
    uint32_t row = (uint32_t)kh_last_at_most(rows->offsets, rows->vertex_count, first);
    for (uint64_t arc = first; arc < end; row++) {
        uint64_t stop = kh_min(rows->offsets[row + 1], end);
        do {
            for (int i = 0; i < SHORT_ROW; i++)
                sources[arc - first + i] = row;
            arc += SHORT_ROW;
        } while (arc < stop);
        arc = stop;
    }
}

/* A bit for each of up to 64 arcs whose rank is at least as good as `worst`; an undirected edge is
 * drawn at its smaller end. The compiler makes vectors of the first loop, given ranks no wider than
 * they need be. A product then gathers the low bits of eight bytes. */
KH_SPECIALISED uint64_t sift(const kh_grove *grove, uint64_t first, uint64_t count,
                             const uint32_t *sources, uint64_t worst, kinhop_type type) {
    uint32_t undirected = grove->directed ? 0 : UINT32_MAX;
    uint32_t short_worst = (uint32_t)kh_min(worst, UINT32_MAX);
    union {
        uint8_t bytes[64];
        uint64_t words[8];
    } flags = {0};
    for (uint64_t i = 0; i < count; i++) {
        uint64_t rank = rank_at(grove, first + i, type);
        bool good = kh_type_size(type) == 8 ? rank <= worst : (uint32_t)rank <= short_worst;
        flags.bytes[i] = good & (grove->rows.targets[first + i] >= (sources[i] & undirected));
    }
    uint64_t picks = 0;
    for (int i = 0; i < 8; i++)
        picks |= le64toh(flags.words[i]) * 0x0102040810204080U >> 56 << 8 * i;
    return picks;
}

/* With no giant every arc is read, so the loop runs on through the ends of rows. */
KH_SPECIALISED void draw_arcs(const drawing *draw, uint64_t part, kinhop_type type, bool wide) {
    const kh_grove grove = draw->grove;
    uint64_t worst = kh_rank_of_key(&grove.order, draw->stage.limit, wide);
    uint64_t first = part * PART_ARCS;
    uint64_t end = kh_min(first + PART_ARCS, grove.rows.arc_count);
    uint32_t sources[PART_ARCS + SHORT_ROW];
    list_sources(&grove.rows, first, end, sources);
    batch arcs;
    uint32_t count = 0;
    for (uint64_t word = first; word < end; word += 64) {
        uint64_t picks =
            sift(&grove, word, kh_min(64, end - word), &sources[word - first], worst, type);
        for (; picks != 0; picks &= picks - 1) {
            uint64_t arc = word + __builtin_ctzll(picks);
            count = add_arc(draw, &arcs, count, sources[arc - first], choice_at(&grove, arc, type),
                            true, wide);
        }
    }
    list_batch(draw, &arcs, count);
}

/* An undirected edge of the giant is drawn at its other end. Of a row's arcs into the giant all but
 * the best would close a cycle. */
KH_SPECIALISED void draw_rows(const drawing *draw, uint64_t part, kinhop_type type, bool wide) {
    const kh_grove grove = draw->grove;
    const kh_rows *rows = &grove.rows;
    const uint64_t *in_giant = draw->in_giant;
    batch arcs;
    uint32_t count = 0;
    uint32_t end = first_row_of(rows, part + 1);
    for (uint32_t v = first_row_of(rows, part); v < end; v++) {
        bool inside = kh_is_set(in_giant, v);
        if (inside && !grove.directed)
            continue;
        kh_key choice = no_choice(type);
        for (uint64_t arc = rows->offsets[v]; arc < rows->offsets[v + 1]; arc++) {
            uint32_t target = rows->targets[arc];
            if (!kh_is_set(in_giant, target))
                count = add_arc(draw, &arcs, count, v, choice_at(&grove, arc, type),
                                grove.directed | (v < target), wide);
            else if (!inside)
                choice = better_of(choice, choice_at(&grove, arc, type), type);
        }
        if ((uint32_t)choice != KINHOP_NONE)
            count = add_arc(draw, &arcs, count, v, choice, true, wide);
    }
    list_batch(draw, &arcs, count);
}

static void draw_without_giant(void *shared, uint64_t part) {
    const drawing *draw = shared;
    FOR_WEIGHTS_OF(&draw->grove, draw_arcs, draw, part)
}

static void draw_around_giant(void *shared, uint64_t part) {
    const drawing *draw = shared;
    FOR_WEIGHTS_OF(&draw->grove, draw_rows, draw, part)
}

static kinhop_status draw_into(drawing *draw, uint64_t room) {
    const kh_grove *grove = &draw->grove;
    kh_links *links = draw->links;
    kh_free(grove->scratch, links->trees);
    kh_free(grove->scratch, links->keys);
    *links = (kh_links){
        .trees = kh_allocate_touched(grove->context, grove->scratch, room, sizeof *links->trees),
        .keys = kh_allocate_touched(grove->context, grove->scratch, room,
                                    kh_key_words(grove->wide) * sizeof *links->keys)};
    if (!links->trees || !links->keys)
        return grove->context->status;
    draw->room = room;
    if (draw->stage.giant != KINHOP_NONE)
        return share_rows(grove, draw_around_giant, draw);
    uint64_t arcs = grove->rows.arc_count;
    return kh_share_parts(grove->context, kh_divide_up(arcs, PART_ARCS), arcs, draw_without_giant,
                          draw);
}

kinhop_status kh_draw_links(const kh_grove *grove, const kh_stage *stage, kh_links *links) {
    drawing draw = {.grove = *grove, .stage = *stage, .links = links};
    draw.in_giant =
        KH_NEW(grove->context, grove->scratch, uint64_t, kh_words_for(grove->rows.vertex_count));
    if (!draw.in_giant)
        return grove->context->status;
    KH_TRY(share_vertices(grove, flatten, &draw));
    KH_TRY(draw_into(&draw, stage->enough));
    if (links->count > draw.room)
        KH_TRY(draw_into(&draw, links->count));
    kh_free(grove->scratch, draw.in_giant);
    return KINHOP_OK;
}
