/* Building on the CPU. A thread sorts a whole table, by digits from the lowest. */
#include "hash/store.h"
#include "vector/lsh/entries.h"

enum {
    DIGIT_BITS = 11, /* three passes, whose open cache lines fit L2 */
    DIGITS = 3,
    DIGIT_VALUES = 1 << DIGIT_BITS,
    PIECE_ENTRIES = 1 << 12,     /* listed at once, so that their second reading hits L1 */
    MIN_SHARED_ENTRIES = 1 << 14 /* fewer are done before threads would wake */
};

static float *lend_room(kinhop_context *context, kh_pool *scratch, uint64_t floats) {
    return KH_NEW(context, scratch, float, floats);
}

static kinhop_status write_entries(kinhop_context *context, const kh_lsh_functions *functions,
                                   const kh_projected *chunk, const kh_lsh_entries *entries) {
    kh_fold_loop *fold = kh_pick_fold_loop(kh_cpu_instructions());
    bool is_long = kh_is_long_chunk(&functions->planes, chunk);
#pragma omp parallel for num_threads(context->threads) if (is_long)
    for (uint32_t nth = 0; nth < chunk->count; nth++)
        for (uint32_t table = 0; table < functions->tables; table++)
            kh_write_entry(fold, functions, chunk, entries, nth, table);
    return KINHOP_OK;
}

static uint32_t digit_of(uint64_t word, int row_bits, int digit) {
    return (uint32_t)(word >> row_bits) >> digit * DIGIT_BITS & (DIGIT_VALUES - 1);
}

static void sort_by_digit(const uint64_t *from, uint32_t count, int row_bits, int digit,
                          uint64_t *to) {
    uint32_t places[DIGIT_VALUES] = {0};
    for (uint32_t i = 0; i < count; i++)
        places[digit_of(from[i], row_bits, digit)]++;
    for (uint32_t value = 0, start = 0; value < DIGIT_VALUES; value++) {
        uint32_t taken = places[value];
        places[value] = start;
        start += taken;
    }
    for (uint32_t i = 0; i < count; i++)
        to[places[digit_of(from[i], row_bits, digit)]++] = from[i];
}

static void sort_table(const kh_lsh_entries *entries, uint64_t table, uint64_t *spare) {
    uint64_t *words = entries->words + table * entries->rows;
    uint32_t *members = entries->members + table * entries->rows;
    uint64_t *sides[2] = {words, spare};
    for (int digit = 0; digit < DIGITS; digit++)
        sort_by_digit(sides[digit % 2], entries->rows, entries->row_bits, digit,
                      sides[(digit + 1) % 2]);
    for (uint32_t i = 0; i < entries->rows; i++) {
        words[i] = sides[DIGITS % 2][i];
        members[i] = kh_entry_row(entries, words[i]);
    }
}

static kinhop_status sort_tables(kinhop_context *context, kh_pool *scratch,
                                 const kh_lsh_entries *entries) {
    uint64_t tables = entries->tables;
    bool is_large = tables * entries->rows >= MIN_SHARED_ENTRIES;
    uint64_t at_once = is_large ? kh_min((uint64_t)context->threads, tables) : 1;
    uint64_t *spares = KH_NEW(context, scratch, uint64_t, at_once * entries->rows);
    if (!spares)
        return KINHOP_NO_MEMORY;
    for (uint64_t first = 0; first < tables; first += at_once) {
        KH_TRY(kh_progress(context, tables + first, 3 * tables));
#pragma omp parallel for num_threads(context->threads) if (is_large)
        for (uint64_t i = 0; i < kh_min(at_once, tables - first); i++)
            sort_table(entries, first + i, spares + i * entries->rows);
    }
    kh_free(scratch, spares);
    return KINHOP_OK;
}

/* At most a piece of one table. */
static void list_part(const kh_lsh_entries *entries, const kh_bucket_list *list, uint64_t table,
                      uint64_t first, uint64_t end) {
    uint16_t starts[PIECE_ENTRIES] = {0};
    uint64_t count = 0;
    for (uint64_t place = first; place < end; place++) {
        starts[count] = (uint16_t)(place - first);
        count += kh_begins_bucket(entries, table, place);
    }
    uint64_t before = __atomic_fetch_add(list->count, count, __ATOMIC_RELAXED);
    for (uint64_t i = 0; list->keys && i < count; i++)
        kh_list_bucket(entries, table, first + starts[i], list, before + i);
}

static kinhop_status list_buckets(kinhop_context *context, const kh_lsh_entries *entries,
                                  const kh_bucket_list *list) {
    uint64_t rows = entries->rows;
    bool is_large = list->end - list->first >= MIN_SHARED_ENTRIES;
#pragma omp parallel for num_threads(context->threads) if (is_large)
    for (uint64_t first = list->first; first < list->end; first += PIECE_ENTRIES) {
        uint64_t end = kh_min(first + PIECE_ENTRIES, list->end);
        for (uint64_t table = first / rows; table * rows < end; table++)
            list_part(entries, list, table, kh_max(first, table * rows),
                      kh_min(end, (table + 1) * rows));
    }
    return KINHOP_OK;
}

const kh_lsh_builder kh_lsh_builder_cpu = {lend_room, write_entries, sort_tables, list_buckets,
                                           &kh_cuckoo_cpu};
