/* The passes that read the graph's rows: Boruvka's first round, which in an undirected graph needs
 * no list and no atomics, and the drawing of a stage's links. */
#include "graph/forest/cpu/grove.h"

enum {
    PART_ITEMS = 1 << 16,    /* rows and arcs together */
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

KH_SPECIALIZED uint64_t rank_at(const kh_grove *grove, uint64_t arc, kinhop_type type) {
    return kh_rank_of(&grove->order, kh_ordinal_at(grove->rows.weights, type, arc));
}

/* ---- The first round ---- */

static void stand_alone(void *shared, uint64_t part) {
    const kh_grove grove = *(const kh_grove *)shared;
    for (uint64_t v = part * PART_VERTICES; v < end_of_vertices(&grove, part); v++) {
        grove.parents[v] = (uint32_t)v;
        kh_set_key(grove.best, v, KH_NO_LIMIT, grove.wide);
    }
}

/* Targets rise, so the first of a row's arcs with the best rank has the smallest ends. */
KH_SPECIALIZED void choose_neighbour(const kh_grove *grove, uint32_t vertex, kinhop_type type,
                                     bool wide) {
    const kh_rows *rows = &grove->rows;
    uint64_t least = UINT64_MAX;
    uint32_t chosen = vertex;
    for (uint64_t arc = rows->offsets[vertex + 1]; arc-- > rows->offsets[vertex];) {
        uint32_t target = rows->targets[arc];
        if (target == vertex)
            continue;
        uint64_t rank = rank_at(grove, arc, type);
        chosen = rank <= least ? target : chosen;
        least = kh_min(rank, least);
    }
    kh_key key =
        kh_make_key(&grove->order, least, kh_pack_ends(&grove->order, vertex, chosen), wide);
    grove->parents[vertex] = chosen;
    kh_set_key(grove->best, vertex, chosen == vertex ? KH_NO_LIMIT : key, wide);
}

KH_SPECIALIZED void choose_in_rows(const kh_grove *grove, uint32_t first, uint32_t end,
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
    uint32_t count;
    uint32_t ends[BATCH_LINKS][2];
    uint64_t ranks[BATCH_LINKS];
} batch;

static void mark_giant(void *shared, uint64_t part) {
    const drawing *draw = shared;
    uint32_t *parents = draw->grove.parents;
    uint64_t end = end_of_vertices(&draw->grove, part);
    for (uint64_t first = part * PART_VERTICES; first < end; first += 64) {
        uint64_t marks = 0;
        for (uint64_t v = first; v < kh_min(first + 64, end); v++) {
            uint64_t ahead = kh_min(v + LOOK_AHEAD, end - 1);
            __builtin_prefetch(&parents[kh_set_parent(parents, ahead)]);
            marks |= (uint64_t)(kh_find_set(parents, (uint32_t)v) == draw->stage.giant) << v % 64;
        }
        draw->in_giant[first / 64] = marks;
    }
}

static bool is_marked(const uint64_t *marks, uint32_t vertex) {
    return marks[vertex / 64] >> vertex % 64 & 1;
}

/* Lists those of the batch that are within the limit and run between trees, and empties it. */
static void list_batch(const drawing *draw, batch *arcs) {
    const kh_grove grove = draw->grove;
    uint32_t trees[BATCH_LINKS][2];
    uint64_t keys[2 * BATCH_LINKS];
    uint64_t kept = 0;
    for (uint32_t i = 0; i < arcs->count; i++)
        __builtin_prefetch(&grove.parents[arcs->ends[i][1]]);
    for (uint32_t i = 0; i < arcs->count; i++)
        __builtin_prefetch(&grove.parents[kh_set_parent(grove.parents, arcs->ends[i][1])]);
    for (uint32_t i = 0; i < arcs->count; i++) {
        uint64_t ends = kh_pack_ends(&grove.order, arcs->ends[i][0], arcs->ends[i][1]);
        kh_key key = kh_make_key(&grove.order, arcs->ranks[i], ends, grove.wide);
        trees[kept][0] = kh_find_set(grove.parents, arcs->ends[i][0]);
        trees[kept][1] = kh_find_set(grove.parents, arcs->ends[i][1]);
        kh_set_key(keys, kept, key, grove.wide);
        kept += (trees[kept][0] != trees[kept][1]) & (key <= draw->stage.limit);
    }
    arcs->count = 0;

    uint64_t words = kh_key_words(grove.wide);
    uint64_t place = __atomic_fetch_add(&draw->links->count, kept, __ATOMIC_RELAXED);
    if (place + kept > draw->room)
        return;
    memcpy(draw->links->trees + place, trees, kept * sizeof *trees);
    memcpy(draw->links->keys + place * words, keys, kept * words * sizeof *keys);
}

KH_SPECIALIZED void add_arc(const drawing *draw, batch *arcs, uint32_t source, uint32_t target,
                            uint64_t rank) {
    arcs->ends[arcs->count][0] = source;
    arcs->ends[arcs->count][1] = target;
    arcs->ranks[arcs->count] = rank;
    if (++arcs->count == BATCH_LINKS)
        list_batch(draw, arcs);
}

/* An undirected edge is drawn at its smaller end. */
KH_SPECIALIZED void draw_row(const drawing *draw, const kh_grove *grove, batch *arcs,
                             uint32_t vertex, uint64_t worst, kinhop_type type) {
    const kh_rows *rows = &grove->rows;
    uint32_t least_target = grove->directed ? 0 : vertex + 1;
    uint64_t first = rows->offsets[vertex];
    for (uint64_t arc = rows->offsets[vertex + 1];
         arc-- > first && rows->targets[arc] >= least_target;)
        if (rank_at(grove, arc, type) <= worst)
            add_arc(draw, arcs, vertex, rows->targets[arc], rank_at(grove, arc, type));
}

/* An undirected edge of the giant is drawn at its other end. Of a row's arcs into the giant all but
 * the best would close a cycle. */
KH_SPECIALIZED void draw_row_by_giant(const drawing *draw, const kh_grove *grove, batch *arcs,
                                      uint32_t vertex, uint64_t worst, kinhop_type type) {
    const kh_rows *rows = &grove->rows;
    const uint64_t *in_giant = draw->in_giant;
    bool inside = is_marked(in_giant, vertex);
    if (inside && !grove->directed)
        return;
    uint64_t least = worst;
    uint32_t chosen = KINHOP_NONE;
    uint64_t first = rows->offsets[vertex];
    for (uint64_t arc = rows->offsets[vertex + 1]; arc-- > first;) {
        uint32_t target = rows->targets[arc];
        if (!is_marked(in_giant, target)) {
            if ((grove->directed || target > vertex) && rank_at(grove, arc, type) <= worst)
                add_arc(draw, arcs, vertex, target, rank_at(grove, arc, type));
        } else if (!inside) {
            uint64_t rank = rank_at(grove, arc, type);
            chosen = rank <= least ? target : chosen;
            least = kh_min(rank, least);
        }
    }
    if (chosen != KINHOP_NONE)
        add_arc(draw, arcs, vertex, chosen, least);
}

KH_SPECIALIZED void draw_rows(const drawing *draw, batch *arcs, uint64_t part, kinhop_type type,
                              bool wide) {
    const kh_grove grove = draw->grove;
    uint64_t worst = kh_rank_of_key(&grove.order, draw->stage.limit, wide);
    uint32_t end = first_row_of(&grove.rows, part + 1);
    for (uint32_t v = first_row_of(&grove.rows, part); v < end; v++)
        if (draw->in_giant)
            draw_row_by_giant(draw, &grove, arcs, v, worst, type);
        else
            draw_row(draw, &grove, arcs, v, worst, type);
}

static void draw_part(void *shared, uint64_t part) {
    const drawing *draw = shared;
    batch arcs;
    arcs.count = 0;
    FOR_WEIGHTS_OF(&draw->grove, draw_rows, draw, &arcs, part)
    list_batch(draw, &arcs);
}

static kinhop_status draw_into(drawing *draw, uint64_t room) {
    const kh_grove *grove = &draw->grove;
    kh_links *links = draw->links;
    kh_free(grove->scratch, links->trees);
    kh_free(grove->scratch, links->keys);
    *links = (kh_links){
        .trees = kh_allocate(grove->context, grove->scratch, room, sizeof *links->trees),
        .keys = KH_NEW(grove->context, grove->scratch, uint64_t, room * kh_key_words(grove->wide))};
    if (!links->trees || !links->keys)
        return grove->context->status;
    draw->room = room;
    return share_rows(grove, draw_part, draw);
}

kinhop_status kh_draw_links(const kh_grove *grove, const kh_stage *stage, kh_links *links) {
    drawing draw = {.grove = *grove, .stage = *stage, .links = links};
    if (stage->giant != KINHOP_NONE) {
        draw.in_giant = KH_NEW(grove->context, grove->scratch, uint64_t,
                               kh_divide_up(grove->rows.vertex_count, 64));
        if (!draw.in_giant)
            return grove->context->status;
        KH_TRY(share_vertices(grove, mark_giant, &draw));
    }
    KH_TRY(draw_into(&draw, stage->enough));
    if (links->count > draw.room)
        KH_TRY(draw_into(&draw, links->count));
    kh_free(grove->scratch, draw.in_giant);
    return KINHOP_OK;
}
