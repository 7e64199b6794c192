/* BITS on the GPU: breadth-first searches from a batch of sources at once, a bit for each.
 *
 * A level pushes the sets of the vertices that gained a source in the last one. The lanes of a warp
 * take neighbouring words of one set, so they follow the same arcs and their reads coalesce. Hops
 * are kept in binary, as planes of bits, and each row of lengths is written once, at the end. */
#include "graph/paths/pairs/gpu/engine.cuh"

enum {
    /* AUTO gives up past this depth. By then the levels have read as many words as 32 searches. */
    PATIENCE = 31,
    /* Vertices and arcs together, so that neither a hub nor a run of empty rows holds a thread up.
     */
    ITEMS_A_STRETCH = 64,
    LOADS_IN_FLIGHT = 4,
    WORD_BITS = 32
};

static uint32_t most_hops(const kh_pairs *pairs) {
    uint64_t longest = kh_min(pairs->search.rows.vertex_count - 1, pairs->search.bound);
    return (uint32_t)kh_min(longest, pairs->chosen ? PATIENCE : KH_NARROW_TOO_FAR);
}

static int planes_for(uint32_t hops) {
    return kh_bits_below((uint64_t)hops + 2);
}

void kh_carve_bits(kh_carver *carver, const kh_pairs *pairs, uint32_t rows, kh_bits *bits) {
    uint64_t size = kh_divide_up(rows, WORD_BITS) * pairs->search.rows.vertex_count;
    bits->seen = kh_carve<uint32_t>(carver, size);
    bits->frontier = kh_carve<uint32_t>(carver, size);
    bits->reached = kh_carve<uint32_t>(carver, size);
    bits->planes = kh_carve<uint32_t>(carver, size * planes_for(most_hops(pairs)));
    bits->depth = kh_carve<uint32_t>(carver, 1);
}

static __global__ void place_sources(kh_bits bits, uint32_t words, const uint32_t *sources,
                                     uint32_t rows) {
    KH_FOR_EACH (row, rows)
        atomicOr(&bits.reached[(uint64_t)sources[row] * words + row / WORD_BITS],
                 1U << row % WORD_BITS);
}

/* Vertex v is item offsets[v] + v, and its arcs follow it. */
static __device__ uint32_t owner_of_item(const kh_rows &rows, uint64_t item) {
    uint32_t low = 0;
    for (uint32_t count = rows.vertex_count; count > 1; count -= count / 2) {
        uint32_t middle = low + count / 2;
        low = rows.offsets[middle] + middle <= item ? middle : low;
    }
    return low;
}

/* `reached` points to the thread's word of the first set. A stale read costs an atomic, no more. */
static __device__ void push_word(const uint32_t *targets, uint32_t count, uint32_t sources,
                                 uint32_t *reached, uint32_t words) {
    for (uint32_t at = 0; at < count; at += LOADS_IN_FLIGHT) {
        uint32_t *word[LOADS_IN_FLIGHT];
        uint32_t fresh[LOADS_IN_FLIGHT];
#pragma unroll
        for (uint32_t i = 0; i < LOADS_IN_FLIGHT; i++) {
            word[i] = reached + (uint64_t)targets[min(at + i, count - 1)] * words;
            fresh[i] = at + i < count ? sources & ~*word[i] : 0;
        }
#pragma unroll
        for (uint32_t i = 0; i < LOADS_IN_FLIGHT; i++)
            if (fresh[i])
                atomicOr(word[i], fresh[i]);
    }
}

/* A thread takes one word of the sets through a stretch of items. */
static __global__ void push_level(kh_bits bits, uint32_t words, kh_rows rows, uint64_t stretches) {
    KH_FOR_EACH (index, stretches * words) {
        uint32_t word = index % words;
        uint64_t first = index / words * ITEMS_A_STRETCH;
        uint64_t end = first + ITEMS_A_STRETCH;
        for (uint64_t vertex = owner_of_item(rows, first);
             vertex < rows.vertex_count && rows.offsets[vertex] + vertex + 1 < end; vertex++) {
            uint32_t sources = bits.frontier[vertex * words + word];
            uint64_t from = kh_max(rows.offsets[vertex] + vertex + 1, first) - vertex - 1;
            uint64_t to = kh_min(rows.offsets[vertex + 1], end - vertex - 1);
            if (sources)
                push_word(rows.targets + from, (uint32_t)(to - from), sources, bits.reached + word,
                          words);
        }
    }
}

/* A thread records what a word has gained. All that write the depth write the same. A plane is
 * cleared by the first level that needs it. */
static __global__ void settle_level(kh_bits bits, uint64_t size, uint32_t hops) {
    uint32_t code = hops + 1;
    bool gained = false;
    KH_FOR_EACH (index, size) {
        uint32_t reached = bits.reached[index];
        uint32_t fresh = hops == 0 ? reached : reached & ~bits.seen[index];
        bits.frontier[index] = fresh;
        bits.seen[index] = reached;
        gained |= fresh != 0;
        if (__popc(code) == 1)
            bits.planes[(__ffs(code) - 1) * size + index] = fresh;
        else if (fresh)
            for (uint32_t left = code; left; left &= left - 1)
                bits.planes[(__ffs(left) - 1) * size + index] |= fresh;
    }
    if (gained)
        *bits.depth = hops;
}

/* A thread writes one vertex's lengths in the rows of one word, so a warp's writes coalesce. */
static __global__ void unpack_hops(kh_bits bits, uint32_t words, int plane_count, uint32_t rows,
                                   uint32_t columns, int32_t *lengths) {
    uint64_t size = (uint64_t)words * columns;
    KH_FOR_EACH (index, size) {
        uint64_t word = index / columns;
        uint64_t vertex = index % columns;
        uint32_t codes[WORD_BITS] = {};
        for (int plane = 0; plane < plane_count; plane++) {
            uint32_t set = bits.planes[plane * size + vertex * words + word];
#pragma unroll
            for (int bit = 0; bit < WORD_BITS; bit++)
                codes[bit] |= (set >> bit & 1) << plane;
        }
#pragma unroll
        for (int bit = 0; bit < WORD_BITS; bit++)
            if (word * WORD_BITS + bit < rows)
                lengths[(word * WORD_BITS + bit) * columns + vertex] =
                    codes[bit] ? (int32_t)(codes[bit] - 1) : KH_NARROW_UNREACHED;
    }
}

kinhop_status kh_fill_bits_gpu(kinhop_context *context, kh_engine *engine, const kh_bits *bits,
                               const kh_row_batch *batch, int32_t *lengths) {
    const kh_search *search = &engine->pairs->search;
    uint32_t words = (uint32_t)kh_divide_up(batch->rows, WORD_BITS);
    uint64_t size = (uint64_t)words * batch->columns;
    uint64_t stretches = kh_divide_up(search->rows.arc_count + batch->columns, ITEMS_A_STRETCH);
    kh_grid grid = kh_grid_for(context, size);
    KH_TRY(kh_gpu_zero(context, bits->reached, size));
    KH_TRY(kh_launch(context, place_sources, kh_grid_for(context, batch->rows), *bits, words,
                     batch->sources, batch->rows));
    KH_TRY(kh_launch(context, settle_level, grid, *bits, size, 0U));
    uint32_t depth = 0;
    for (uint32_t hops = 1; hops <= most_hops(engine->pairs) && hops == depth + 1; hops++) {
        KH_TRY(kh_launch(context, push_level, kh_grid_for(context, stretches * words), *bits, words,
                         search->rows, stretches));
        KH_TRY(kh_launch(context, settle_level, grid, *bits, size, hops));
        KH_TRY(kh_download(context, &depth, bits->depth));
        KH_TRY(kh_progress(context, batch->first, search->source_count));
    }
    engine->gave_up = engine->pairs->chosen && depth == PATIENCE && depth < search->bound;
    if (engine->gave_up)
        return KINHOP_OK;
    return kh_launch(context, unpack_hops, grid, *bits, words, planes_for(depth), batch->rows,
                     batch->columns, lengths);
}
