/* What is done with each batch of names as it is read. */
#include "io/edges/naming.h"

#include <inttypes.h>

enum {
    BYTES_PER_VERTEX = 48 /* what a graph and a job on it take */
};

kinhop_status kh_naming_start(kinhop_context *context, kh_graph_share *share, kh_naming *naming) {
    *naming = (kh_naming){.context = context, .share = share};
    KH_TRY(kh_strings_create(context, &naming->tables, 0, &naming->numbers));
    return kh_strings_create(context, &naming->tables, 0, &naming->strings);
}

kinhop_status kh_check_vertex_count(kinhop_context *context, const char *who, uint64_t count) {
    return kh_check_shared_vertex_count(context, NULL, who, count);
}

kinhop_status kh_check_shared_vertex_count(kinhop_context *context, const kh_share *share,
                                           const char *who, uint64_t count) {
    if (count > KH_MAX_VERTICES)
        return KH_FAIL(context, KINHOP_TOO_LARGE,
                       "%s declares %" PRIu64 " vertices, but the limit is %u.", who, count,
                       KH_MAX_VERTICES);
    int neighbours = 1;
    if (kh_is_divided(share))
        KH_TRY(share->count_neighbours(share->user, &neighbours));
    uint64_t bytes = count * neighbours / kh_reader_count(share) * BYTES_PER_VERTEX;
    double gibibyte = 1 << 30;
    if (bytes > kh_host_memory_bytes())
        return KH_FAIL(context, KINHOP_TOO_LARGE,
                       "%s declares %" PRIu64 " vertices, which need about %.0f GiB of memory, "
                       "and this machine has %.0f GiB.",
                       who, count, (double)bytes / gibibyte,
                       (double)kh_host_memory_bytes() / gibibyte);
    return KINHOP_OK;
}

void kh_spell_numbers(const uint64_t *numbers, size_t count, kh_spellings *spellings) {
    for (size_t i = 0; i < count; i++) {
        char *end = spellings->digits[i] + KH_MAX_DIGITS;
        const char *start = kh_spell_whole(numbers[i], end);
        spellings->keys[i] = (kh_string){start, (size_t)(end - start)};
    }
}

static size_t parse_wholes(const kh_batch *batch, kh_role role, uint64_t *numbers) {
    const kh_chunk *chunk = batch->chunk;
    return chunk->text->scanner->parse_wholes(chunk->bytes, batch->columns[role], batch->count,
                                              numbers);
}

void kh_remark_on_stranger(const kh_naming *naming, const kh_text *text, int thread,
                           kh_stranger stranger) {
    if (naming->is_listing)
        kh_remark(text, thread, KH_FAULT, stranger.line, "the vertex is empty.");
    else if (stranger.name.text[0] == '\0')
        kh_remark(text, thread, KH_FAULT, stranger.line,
                  "the %s is empty; check the row, or give --columns or --separator.",
                  stranger.role == KH_SOURCE ? "source" : "target");
    else
        kh_remark(text, thread, KH_FAULT, stranger.line,
                  "\"%s\" is not among the %u vertices that --vertices declares.",
                  stranger.name.text, naming->vertex_count);
}

static void refuse_name(const kh_naming *naming, const kh_batch *batch, kh_role role, size_t row) {
    const kh_chunk *chunk = batch->chunk;
    if (kh_would_be_first(chunk->text, chunk->thread, KH_FAULT, batch->line + row))
        kh_remark_on_stranger(
            naming, chunk->text, chunk->thread,
            (kh_stranger){batch->line + row, role, kh_show(kh_field(batch, role, row))});
}

/* ---- Declared vertices ---- */

static size_t find_keys(const kh_naming *naming, const kh_string *keys, size_t count,
                        uint32_t *vertices) {
    uint64_t places[KH_BATCH_ROWS];
    kh_strings_find(naming->index, keys, count, places);
    size_t found = 0;
    for (; found < count && places[found] != KH_NO_PLACE; found++)
        vertices[found] = (uint32_t)places[found];
    return found;
}

size_t kh_find_numbers(const kh_naming *naming, const uint64_t *numbers, size_t count,
                       uint32_t *vertices) {
    if (naming->names.kind == KH_NAMES_RANGE) {
        uint64_t first = naming->names.first;
        uint64_t limit = naming->vertex_count;
        size_t found = 0;
        for (; found < count && numbers[found] - first < limit; found++)
            vertices[found] = (uint32_t)(numbers[found] - first);
        return found;
    }
    kh_spellings spellings;
    spellings.keys[0] = (kh_string){0}; /* or GCC warns of a count of 0 */
    if (naming->names.kind == KH_NAMES_TEXT)
        kh_spell_numbers(numbers, count, &spellings);
    else
        for (size_t i = 0; i < count; i++)
            spellings.keys[i] = kh_integer_key(&numbers[i]);
    return find_keys(naming, spellings.keys, count, vertices);
}

static void find_column(const kh_naming *naming, const kh_batch *batch, kh_role role,
                        uint32_t *vertices) {
    size_t found;
    if (naming->names.kind == KH_NAMES_TEXT) {
        kh_string keys[KH_BATCH_ROWS] = {{0}};
        for (size_t row = 0; row < batch->count; row++)
            keys[row] = kh_field(batch, role, row);
        found = find_keys(naming, keys, batch->count, vertices);
    } else {
        uint64_t numbers[KH_BATCH_ROWS];
        found = kh_find_numbers(naming, numbers, parse_wholes(batch, role, numbers), vertices);
    }
    if (found < batch->count)
        refuse_name(naming, batch, role, found);
}

/* ---- Vertices as they occur ---- */

kinhop_status kh_add_numbers(const kh_naming *naming, int thread, const uint64_t *numbers,
                             size_t count, uint32_t *ids) {
    kh_string keys[KH_BATCH_ROWS];
    for (size_t i = 0; i < count; i++)
        keys[i] = kh_integer_key(&numbers[i]);
    return kh_strings_add(naming->context, naming->numbers, thread, keys, numbers, count, ids);
}

/* For fields of a chunk, which may be read past their end. */
static inline bool same_field(kh_string a, kh_string b) {
    uint64_t left[2];
    uint64_t right[2];
    if (a.length - 1 >= sizeof left || a.length != b.length)
        return kh_same_string(a, b);
    memcpy(left, a.bytes, sizeof left);
    memcpy(right, b.bytes, sizeof right);
    if (a.length <= 8)
        return (left[0] ^ right[0]) << (64 - 8 * a.length) == 0;
    return ((left[0] ^ right[0]) | (left[1] ^ right[1]) << (128 - 8 * a.length)) == 0;
}

static void check_names(const kh_naming *naming, const kh_batch *batch, kh_role role) {
    const kh_span *spans = batch->columns[role];
    uint32_t empties = 0;
    for (size_t row = 0; row < batch->count; row++)
        empties += spans[row].start == spans[row].end;
    for (size_t row = 0; empties > 0 && row < batch->count; row++)
        if (spans[row].start == spans[row].end)
            refuse_name(naming, batch, role, row);
}

/* The batch and the piece are passed by value, so that the loops keep them in registers. */
static kinhop_status add_targets(const kh_naming *naming, kh_batch batch, kh_piece piece) {
    kh_string keys[KH_BATCH_ROWS];
    uint64_t places[KH_BATCH_ROWS];
    size_t row = 0;
    do {
        keys[row] = kh_field(&batch, KH_TARGET, row);
        places[row] = kh_place_in_file(&piece, row, KH_TARGET);
    } while (++row < batch.count);
    return kh_strings_add(naming->context, naming->strings, batch.chunk->thread, keys, places,
                          batch.count, piece.ends[KH_TARGET]);
}

/* Files are often sorted, so a source that repeats the one above it is not looked up again. */
static kinhop_status add_sources(const kh_naming *naming, kh_batch batch, kh_piece piece) {
    kh_string keys[KH_BATCH_ROWS];
    uint64_t places[KH_BATCH_ROWS];
    size_t run_ends[KH_BATCH_ROWS];
    size_t count = 0;
    size_t row = 0;
    do {
        kh_string name = kh_field(&batch, KH_SOURCE, row);
        keys[count] = name;
        places[count] = kh_place_in_file(&piece, row, KH_SOURCE);
        while (++row < batch.count && same_field(name, kh_field(&batch, KH_SOURCE, row))) {
        }
        run_ends[count++] = row;
    } while (row < batch.count);

    uint32_t handles[KH_BATCH_ROWS];
    KH_TRY(kh_strings_add(naming->context, naming->strings, batch.chunk->thread, keys, places,
                          count, handles));
    row = 0;
    for (size_t run = 0; run < count; run++)
        while (row < run_ends[run])
            piece.ends[KH_SOURCE][row++] = handles[run];
    return KINHOP_OK;
}

/* Returns all the bits that are set in any number. */
static uint64_t narrow(const uint64_t *restrict numbers, size_t count, uint32_t *restrict ids) {
    uint64_t bits = 0;
    for (size_t i = 0; i < count; i++) {
        bits |= numbers[i];
        ids[i] = (uint32_t)numbers[i];
    }
    return bits;
}

kinhop_status kh_name_batch(const kh_naming *naming, const kh_batch *batch, kh_piece *piece) {
    size_t count = batch->count;
    piece->count = count;
    if (naming->is_declared && !naming->is_deferred) {
        find_column(naming, batch, KH_SOURCE, piece->ends[0]);
        find_column(naming, batch, KH_TARGET, piece->ends[1]);
        return KINHOP_OK;
    }
    uint64_t sources[KH_BATCH_ROWS];
    uint64_t targets[KH_BATCH_ROWS];
    size_t wholes[] = {parse_wholes(batch, KH_SOURCE, sources),
                       parse_wholes(batch, KH_TARGET, targets)};
    kh_role role = wholes[KH_TARGET] < wholes[KH_SOURCE] ? KH_TARGET : KH_SOURCE;
    if (wholes[role] < count && naming->is_deferred && naming->names.kind != KH_NAMES_TEXT) {
        refuse_name(naming, batch, role, wholes[role]);
        /* The rows before may hold an earlier stranger, and so may this one's source. */
        targets[wholes[role]] = role == KH_TARGET ? sources[wholes[role]] : 0;
        piece->count = count = wholes[role] + (role == KH_TARGET);
    } else if (wholes[role] < count) {
        if (!naming->is_declared)
            KH_REMARK_ON_ROW(batch, wholes[role], KH_TEXT_NAME,
                             "\"%s\" is not a plain whole number, as other names are, and is "
                             "read as a vertex of its own.",
                             kh_show(kh_field(batch, role, wholes[role])).text);
        piece->kind = KH_TEXT_IDS;
        check_names(naming, batch, KH_SOURCE);
        check_names(naming, batch, KH_TARGET);
        KH_TRY(add_sources(naming, *batch, *piece));
        return add_targets(naming, *batch, *piece);
    }
    uint64_t bits = narrow(sources, count, piece->ends[0]) | narrow(targets, count, piece->ends[1]);
    piece->id_bits = (uint32_t)bits;
    if (bits <= UINT32_MAX)
        return KINHOP_OK;
    piece->kind = KH_WIDE_IDS;
    KH_TRY(kh_add_numbers(naming, batch->chunk->thread, sources, count, piece->ends[0]));
    return kh_add_numbers(naming, batch->chunk->thread, targets, count, piece->ends[1]);
}
