#include "vector/index/roster_labels.h"

#include "gpu/array.h"

#include <kinhop/index.h>

#include <inttypes.h>

/* ---- The caller's labels ---- */

static void survey(kinhop_context *context, kh_label_list *list) {
    const uint64_t *labels = list->labels;
    uint64_t least = UINT64_MAX;
    uint64_t greatest = 0;
    bool rises = true;
#pragma omp parallel for num_threads(context->threads) if (list->count >= KH_MIN_PARALLEL_LABELS) \
    reduction(min : least) reduction(max : greatest) reduction(& : rises)
    for (uint32_t i = 0; i < list->count; i++) {
        least = kh_min(least, labels[i]);
        greatest = kh_max(greatest, labels[i]);
        rises &= i == 0 || labels[i] > labels[i - 1];
    }
    list->least = least;
    list->greatest = greatest;
    list->rises = rises;
}

static kinhop_status check_range(kinhop_context *context, const kh_label_list *list,
                                 bool is_signed) {
    uint64_t most = is_signed ? INT64_MAX : KINHOP_NO_LABEL - 1;
    if (list->greatest <= most)
        return KINHOP_OK;
    uint32_t row = 0;
    while (list->labels[row] <= most)
        row++;
    if (is_signed)
        return KH_FAIL(context, KINHOP_BAD_INPUT,
                       "Row %u of the labels is %" PRId64 ", and a label cannot be negative.", row,
                       (int64_t)list->labels[row]);
    return KH_FAIL(context, KINHOP_BAD_INPUT,
                   "Row %u of the labels is %" PRIu64 ", which stands for no label.", row,
                   list->labels[row]);
}

kinhop_status kh_import_labels(kinhop_context *context, kh_pool *scratch, const kinhop_array *array,
                               uint64_t length, kh_label_list *list) {
    KH_TRY(kh_check_array(context, array, "labels", KINHOP_UINT8));
    if (array->type > KINHOP_UINT64)
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT,
                       "The labels must be int32, uint32, int64 or uint64.");
    KH_TRY(kh_check_vector(context, array, "labels", length));
    if (array->rows >= KINHOP_NONE)
        return KH_FAIL(context, KINHOP_TOO_LARGE,
                       "There are %" PRIu64 " labels, and the limit is %u.", array->rows,
                       KINHOP_NONE - 1);
    bool is_signed = array->type == KINHOP_INT32 || array->type == KINHOP_INT64;
    const void *values = NULL;
    KH_TRY(kh_import_vector(context, scratch, array, "labels",
                            is_signed ? KINHOP_INT64 : KINHOP_UINT64, KINHOP_HOST, &values));
    *list = (kh_label_list){.labels = values, .count = (uint32_t)array->rows};
    survey(context, list);
    return check_range(context, list, is_signed);
}

/* ---- The finder ---- */

static uint64_t slot_count(uint32_t capacity) {
    return 2 * (uint64_t)capacity + 1;
}

/* Labels often step evenly, or differ in their high bits alone, so all bits are mixed. */
static uint64_t first_slot(const kh_row_finder *finder, uint64_t label) {
    uint64_t hash = (label ^ label >> 32) * 0x9e3779b97f4a7c15U;
    hash = (hash ^ hash >> 29) * 0xbf58476d1ce4e5b9U;
    return (uint64_t)((unsigned __int128)hash * slot_count(finder->capacity) >> 64);
}

static uint64_t next_slot(const kh_row_finder *finder, uint64_t slot) {
    return slot + 1 < slot_count(finder->capacity) ? slot + 1 : 0;
}

kh_row_finder *kh_new_finder(kinhop_context *context, kh_pool *pool, uint32_t capacity) {
    uint64_t bytes = sizeof(kh_row_finder) + slot_count(capacity) * sizeof(uint32_t);
    kh_row_finder *finder = kh_allocate_zeroed(context, pool, bytes, 1);
    if (finder)
        finder->capacity = capacity;
    return finder;
}

/* Threads do this together. A slot keeps its label for good, and its place only rises, so what is
 * found later does not depend on their order. Returns whether the label was there. */
static bool take_in(kh_row_finder *finder, const uint64_t *labels, uint32_t place) {
    uint64_t slot = first_slot(finder, labels[place]);
    while (true) {
        uint32_t held = __atomic_load_n(&finder->slots[slot], __ATOMIC_RELAXED);
        if (held > 0 && labels[held - 1] != labels[place])
            slot = next_slot(finder, slot);
        else if (held > place ||
                 __sync_bool_compare_and_swap(&finder->slots[slot], held, place + 1))
            return held > 0;
    }
}

bool kh_fill_finder(kinhop_context *context, kh_row_finder *finder, const uint64_t *labels,
                    uint32_t count) {
    enum {
        AHEAD = 16
    }; /* slots in flight from memory, which an atomic write would not overlap */
    bool is_large = count - finder->count >= KH_MIN_PARALLEL_LABELS;
    bool repeats = false;
#pragma omp parallel for num_threads(context->threads) if (is_large) reduction(| : repeats)
    for (uint32_t place = finder->count; place < count; place++) {
        if (count - place > AHEAD)
            __builtin_prefetch(&finder->slots[first_slot(finder, labels[place + AHEAD])], 1);
        repeats |= take_in(finder, labels, place);
    }
    finder->count = count;
    return repeats;
}

uint32_t kh_find_label(const kh_row_finder *finder, const uint64_t *labels, uint64_t label) {
    uint64_t slot = first_slot(finder, label);
    while (finder->slots[slot] > 0 && labels[finder->slots[slot] - 1] != label)
        slot = next_slot(finder, slot);
    return finder->slots[slot] - 1;
}
