/* Orders scores, highest first, with a parallel radix sort.
 *
 * Floats that are not negative order as their bits do, so the complement of the bits is the key.
 * One count of the keys' leading bits finds a bound below which the wanted rows lie, and only those
 * are sorted. Every step keeps equal keys in order, so ties go to the smaller vertex. */
#include "cli.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    DIGIT_BITS = 11, /* six passes, whose write positions stay in a core's cache */
    DIGITS = 1 << DIGIT_BITS,
    LEADING_SHIFT = 49, /* leaves the exponent and three more bits of a double, but not its sign */
    LEADS = 1 << 14,
    ROWS_PER_PART = 1 << 16, /* fewer are not worth a thread's counters */
    HUGE_PAGE = 1 << 21
};

typedef struct keyed_rows {
    uint64_t *keys;
    uint32_t *vertices;
} keyed_rows;

/* Rows cut into a part a thread, each with LEADS counters. */
typedef struct split {
    uint32_t rows;
    int parts;
    uint32_t *counters;
} split;

void *allocate_array(size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes))
        return NULL;
    if (bytes < HUGE_PAGE)
        return malloc(bytes + 1); /* never 0 */
    void *block;
    if (posix_memalign(&block, HUGE_PAGE, bytes) != 0)
        return NULL;
    madvise(block, bytes, MADV_HUGEPAGE);
    return block;
}

static split split_rows(uint32_t rows, int threads, uint32_t *counters) {
    int useful = (int)(rows / ROWS_PER_PART) + 1;
    return (split){rows, useful < threads ? useful : threads, counters};
}

static uint32_t part_start(const split *work, int part) {
    return (uint32_t)((uint64_t)work->rows * (uint64_t)part / (uint64_t)work->parts);
}

static uint32_t *counters_of(const split *work, int part) {
    return work->counters + (size_t)part * LEADS;
}

static uint64_t key_of(const kinhop_array *scores, uint32_t vertex) {
    double score = scores->type == KINHOP_FLOAT32 ? ((const float *)scores->data)[vertex]
                                                  : ((const double *)scores->data)[vertex];
    uint64_t bits;
    memcpy(&bits, &score, sizeof bits);
    return ~bits & INT64_MAX;
}

/* Turns counts into the places where each part puts each value, for as many of the first `values`
 * as it takes to cover `wanted` rows. Returns how many values that is. */
static uint32_t assign_places(const split *work, uint32_t values, uint32_t wanted, uint32_t *rows) {
    uint32_t value = 0;
    for (*rows = 0; value < values && *rows < wanted; value++)
        for (int part = 0; part < work->parts; part++) {
            uint32_t count = counters_of(work, part)[value];
            counters_of(work, part)[value] = *rows;
            *rows += count;
        }
    return value;
}

static void count_leads(const split *work, const kinhop_array *scores) {
#pragma omp parallel for num_threads(work->parts)
    for (int part = 0; part < work->parts; part++) {
        uint32_t *counts = memset(counters_of(work, part), 0, LEADS * sizeof *counts);
        for (uint32_t row = part_start(work, part), end = part_start(work, part + 1); row < end;
             row++)
            counts[key_of(scores, row) >> LEADING_SHIFT]++;
    }
}

static void gather_leaders(const split *work, const kinhop_array *scores, uint32_t leads,
                           keyed_rows to) {
#pragma omp parallel for num_threads(work->parts)
    for (int part = 0; part < work->parts; part++) {
        uint32_t *places = counters_of(work, part);
        for (uint32_t row = part_start(work, part), end = part_start(work, part + 1); row < end;
             row++) {
            uint64_t key = key_of(scores, row);
            if (key >> LEADING_SHIFT < leads) {
                uint32_t place = places[key >> LEADING_SHIFT]++;
                to.keys[place] = key;
                to.vertices[place] = row;
            }
        }
    }
}

static void sort_by_digit(const split *work, int shift, keyed_rows from, keyed_rows to) {
#pragma omp parallel for num_threads(work->parts)
    for (int part = 0; part < work->parts; part++) {
        uint32_t *counts = memset(counters_of(work, part), 0, DIGITS * sizeof *counts);
        for (uint32_t row = part_start(work, part), end = part_start(work, part + 1); row < end;
             row++)
            counts[(from.keys[row] >> shift) % DIGITS]++;
    }
    uint32_t placed;
    assign_places(work, DIGITS, work->rows, &placed);
#pragma omp parallel for num_threads(work->parts)
    for (int part = 0; part < work->parts; part++) {
        uint32_t *places = counters_of(work, part);
        for (uint32_t row = part_start(work, part), end = part_start(work, part + 1); row < end;
             row++) {
            uint32_t place = places[(from.keys[row] >> shift) % DIGITS]++;
            to.keys[place] = from.keys[row];
            to.vertices[place] = from.vertices[row];
        }
    }
}

static void restore_scores(const uint64_t *keys, kinhop_type type, int threads, ranking *result) {
#pragma omp parallel for num_threads(threads)
    for (uint32_t row = 0; row < result->count; row++) {
        uint64_t bits = ~keys[row] & INT64_MAX;
        double score;
        memcpy(&score, &bits, sizeof score);
        if (type == KINHOP_FLOAT32)
            ((float *)result->scores)[row] = (float)score;
        else
            ((double *)result->scores)[row] = score;
    }
}

/* Sorts `rows`, with `spare` as the other side of each pass. */
static void sort_rows(const split *work, kinhop_type type, keyed_rows *rows, keyed_rows *spare) {
    /* A float, widened, has no bits in its first two digits. */
    for (int shift = type == KINHOP_FLOAT32 ? 2 * DIGIT_BITS : 0; shift < 64; shift += DIGIT_BITS) {
        sort_by_digit(work, shift, *rows, *spare);
        keyed_rows sorted = *spare;
        *spare = *rows;
        *rows = sorted;
    }
}

static keyed_rows allocate_rows(uint32_t count) {
    return (keyed_rows){allocate_array(count, sizeof(uint64_t)),
                        allocate_array(count, sizeof(uint32_t))};
}

bool rank_scores(const kinhop_array *scores, uint32_t top, int threads, ranking *result) {
    *result = (ranking){.count = top < scores->rows ? top : (uint32_t)scores->rows};
    split all = split_rows((uint32_t)scores->rows, threads, NULL);
    all.counters = allocate_array((size_t)all.parts * LEADS, sizeof *all.counters);
    if (!all.counters)
        return false;
    count_leads(&all, scores);
    uint32_t kept, leads = assign_places(&all, LEADS, result->count, &kept);

    keyed_rows rows = allocate_rows(kept), spare = allocate_rows(kept);
    result->peak_bytes = 2ULL * kept * (sizeof *rows.keys + sizeof *rows.vertices) +
                         (uint64_t)all.parts * LEADS * sizeof *all.counters;
    bool allocated = rows.keys && rows.vertices && spare.keys && spare.vertices;
    if (allocated) {
        gather_leaders(&all, scores, leads, rows);
        split leaders = split_rows(kept, threads, all.counters);
        sort_rows(&leaders, scores->type, &rows, &spare);
        result->scores = spare.keys;
        restore_scores(rows.keys, scores->type, leaders.parts, result);
    }
    result->vertices = rows.vertices;
    result->scores = spare.keys;
    free(rows.keys);
    free(spare.vertices);
    free(all.counters);
    return allocated;
}

void free_ranking(ranking *result) {
    free(result->vertices);
    free(result->scores);
}
