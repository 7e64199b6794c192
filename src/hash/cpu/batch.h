/* Ways to share a batch of integer keys among threads. */
#ifndef KH_HASH_CPU_BATCH_H
#define KH_HASH_CPU_BATCH_H

#include "core/memory.h"
#include "hash/mix.h"

/* For code that is compiled anew for each constant that its callers pass. */
#define KH_INLINED static inline __attribute__((always_inline))

enum {
    /* Fewer keys are done before other threads would have woken. */
    KH_MIN_SHARED_KEYS = 1 << 14,
    /* So many keys' working space lies on the stack. */
    KH_FEW_KEYS = 256,
    KH_MAX_PART_BITS = 8
};

KH_INLINED uint64_t kh_word_at(const void *words, bool narrow, uint64_t index) {
    return narrow ? ((const uint32_t *)words)[index] : ((const uint64_t *)words)[index];
}

KH_INLINED void kh_set_word(void *words, bool narrow, uint64_t index, uint64_t word) {
    if (narrow)
        ((uint32_t *)words)[index] = (uint32_t)word;
    else
        ((uint64_t *)words)[index] = word;
}

/* The words from `index` on, or NULL of NULL. */
static inline void *kh_words_from(const void *words, bool narrow, uint64_t index) {
    return words ? (char *)words + index * (narrow ? 4 : 8) : NULL;
}

/* Some of a batch's keys. Equal ones are in the batch's order. */
typedef struct kh_items {
    void *keys;
    void *values;   /* or NULL */
    uint32_t *rows; /* in the batch; NULL if they count up from `first_row` */
    uint32_t first_row, count;
} kh_items;

static inline kh_items kh_slice_items(kh_items items, bool narrow, uint64_t first, uint64_t end) {
    return (kh_items){kh_words_from(items.keys, narrow, first),
                      kh_words_from(items.values, narrow, first),
                      items.rows ? items.rows + first : NULL, items.first_row + (uint32_t)first,
                      (uint32_t)(end - first)};
}

static inline uint32_t kh_row_of(const kh_items *items, uint32_t index) {
    return items->rows ? items->rows[index] : items->first_row + index;
}

/* Covers the numbers below `count` with calls of `visit`. Up to `grain` of them are one call, on
 * the calling thread. */
typedef void kh_range_visitor(void *state, uint64_t first, uint64_t end);
void kh_share_range(int threads, uint64_t count, uint64_t grain, kh_range_visitor *visit,
                    void *state);

/* What becomes of an item whose key is that of the one before it in its part. Folding them keeps a
 * frequent key from loading one thread with most of the work. */
typedef enum kh_folding {
    KH_KEEP_ALL,
    KH_KEEP_FIRST,
    KH_KEEP_LAST,
    KH_KEEP_SUM /* where missing values are ones */
} kh_folding;

/* Sorts items stably into parts, by the top bits of their hashes. */
typedef struct kh_splitter {
    int threads;
    uint32_t most_items; /* in one split */
    uint32_t slices;     /* of the items, each sorted by one thread */
    uint16_t *labels;    /* an item's part, and whether it is folded */
    uint32_t *counts;    /* for each slice and part */
} kh_splitter;

/* Gets a part that is not empty, on some thread. It begins at `offset` among the sorted items. */
typedef void kh_part_visitor(void *state, uint32_t part, kh_items items, uint32_t offset);

typedef struct kh_split {
    kh_items from;
    kh_items to; /* room for as many; its values and rows are written unless NULL */
    bool narrow;
    kh_folding folding;
    kh_hasher hasher;
    int ignored_bits; /* keys that differ only in so many low bits share a part */
    int part_bits;
    kh_part_visitor *visit;
    void *state;
} kh_split;

/* For a batch of `count` keys. */
kinhop_status kh_splitter_init(kinhop_context *context, kh_pool *pool, uint64_t count,
                               kh_splitter *splitter);
void kh_split_items(const kh_splitter *splitter, const kh_split *split);

/* Two parts a thread even out threads of unequal speed. */
static inline int kh_part_bits(int threads) {
    return (int)kh_min(kh_bits_below(2 * threads), KH_MAX_PART_BITS);
}

/* How many of the keys are distinct: seldom too few, and a few per cent too many. It depends on the
 * keys alone. */
uint64_t kh_estimate_distinct(int threads, const void *keys, bool narrow, uint64_t count);

#endif
