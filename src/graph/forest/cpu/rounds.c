/* Boruvka's rounds over a list of links. Each link is offered to the roots of both its trees, which
 * keep the best, and then each root is hung on the tree across that link. The list is in pages,
 * which shrink where they lie as links fall within a tree. */
#include "graph/forest/cpu/grove.h"

enum {
    PAGE_LINKS = 4096, /* a page stays in the cache between the loops over it */
    LOOK_AHEAD = 16    /* links, to hide a miss */
};

typedef struct joining {
    kh_grove grove;
    kh_links links;
    uint32_t *counts; /* by page */
} joining;

KH_SPECIALISED kh_links page_of(const joining *join, uint64_t page, bool wide) {
    return (kh_links){join->counts[page], join->links.trees + page * PAGE_LINKS,
                      join->links.keys + page * PAGE_LINKS * kh_key_words(wide)};
}

static const uint32_t *trees_ahead(const kh_links *page, uint64_t index, uint64_t distance) {
    return page->trees[kh_min(index + distance, page->count - 1)];
}

KH_SPECIALISED void prefetch_best(const uint64_t *best, const kh_links *page, uint64_t index,
                                  bool wide) {
    for (int side = 0; side < 2; side++)
        __builtin_prefetch(&best[trees_ahead(page, index, LOOK_AHEAD)[side] * kh_key_words(wide)]);
}

static void lower(uint64_t *word, uint64_t value) {
    uint64_t old = __atomic_load_n(word, __ATOMIC_RELAXED);
    while (value < old && !__atomic_compare_exchange_n(word, &old, value, true, __ATOMIC_RELAXED,
                                                       __ATOMIC_RELAXED)) {
    }
}

/* Moves the links to their roots, and keeps those that have two. The first step takes no branch. */
KH_SPECIALISED uint32_t climb(uint32_t *parents, kh_links page, bool wide) {
    uint32_t kept = 0;
    for (uint64_t i = 0; i < page.count; i++) {
        for (int side = 0; side < 2; side++) {
            uint32_t near = trees_ahead(&page, i, LOOK_AHEAD / 2)[side];
            __builtin_prefetch(&parents[trees_ahead(&page, i, LOOK_AHEAD)[side]]);
            __builtin_prefetch(&parents[kh_set_parent(parents, near)]);
        }
        uint32_t one = kh_find_set(parents, kh_set_parent(parents, page.trees[i][0]));
        uint32_t other = kh_find_set(parents, kh_set_parent(parents, page.trees[i][1]));
        page.trees[kept][0] = one;
        page.trees[kept][1] = other;
        kh_set_key(page.keys, kept, kh_key_at(page.keys, i, wide), wide);
        kept += one != other;
    }
    return kept;
}

/* Offers the key's last word: all of it, or a wide key's rank. */
KH_SPECIALISED void offer(uint64_t *best, kh_links page, bool wide) {
    uint64_t words = kh_key_words(wide);
    for (uint64_t i = 0; i < page.count; i++) {
        prefetch_best(best, &page, i, wide);
        for (int side = 0; side < 2; side++)
            lower(&best[page.trees[i][side] * words + words - 1], page.keys[i * words + words - 1]);
    }
}

/* Wide links with a root's best rank offer their ends. */
static void break_ties(void *shared, uint64_t part) {
    const joining *join = shared;
    uint64_t *best = join->grove.best;
    kh_links page = page_of(join, part, true);
    for (uint64_t i = 0; i < page.count; i++) {
        prefetch_best(best, &page, i, true);
        for (int side = 0; side < 2; side++) {
            uint64_t *slot = &best[2 * (uint64_t)page.trees[i][side]];
            if (slot[1] == page.keys[2 * i + 1])
                lower(slot, page.keys[2 * i]);
        }
    }
}

/* Hangs roots by the links that they chose, which are told by their ends, and keeps the others.
 * Where both chose one, the smaller stays a root and its slot is cleared. A repeat of the link does
 * the same whether it sees that or not. */
KH_SPECIALISED uint32_t hang(const kh_grove *grove, kh_links page, bool wide) {
    uint64_t words = kh_key_words(wide);
    uint64_t *best = grove->best;
    uint32_t kept = 0;
    for (uint64_t i = 0; i < page.count; i++) {
        prefetch_best(best, &page, i, wide);
        uint32_t low = (uint32_t)kh_min(page.trees[i][0], page.trees[i][1]);
        uint32_t high = (uint32_t)kh_max(page.trees[i][0], page.trees[i][1]);
        bool low_chose =
            __atomic_load_n(&best[low * words], __ATOMIC_RELAXED) == page.keys[i * words];
        bool high_chose =
            __atomic_load_n(&best[high * words], __ATOMIC_RELAXED) == page.keys[i * words];
        if (low_chose || high_chose) {
            __atomic_store_n(&grove->parents[high_chose ? high : low], high_chose ? low : high,
                             __ATOMIC_RELAXED);
            for (uint64_t word = 0; low_chose && high_chose && word < words; word++)
                __atomic_store_n(&best[low * words + word], KH_NO_EDGE, __ATOMIC_RELAXED);
            continue;
        }
        page.trees[kept][0] = low;
        page.trees[kept][1] = high;
        kh_set_key(page.keys, kept++, kh_key_at(page.keys, i, wide), wide);
    }
    return kept;
}

KH_SPECIALISED void climb_and_offer(const joining *join, uint64_t page, bool wide) {
    join->counts[page] = climb(join->grove.parents, page_of(join, page, wide), wide);
    offer(join->grove.best, page_of(join, page, wide), wide);
}

static void offer_page(void *shared, uint64_t page) {
    const joining *join = shared;
    if (join->grove.wide)
        climb_and_offer(join, page, true);
    else
        climb_and_offer(join, page, false);
}

static void hang_page(void *shared, uint64_t page) {
    const joining *join = shared;
    join->counts[page] = join->grove.wide ? hang(&join->grove, page_of(join, page, true), true)
                                          : hang(&join->grove, page_of(join, page, false), false);
}

kinhop_status kh_join_trees(const kh_grove *grove, const kh_links *links) {
    kinhop_context *context = grove->context;
    uint64_t pages = kh_divide_up(links->count, PAGE_LINKS);
    joining join = {*grove, *links, KH_NEW(context, grove->scratch, uint32_t, pages)};
    if (!join.counts)
        return context->status;
    for (uint64_t page = 0; page < pages; page++)
        join.counts[page] = (uint32_t)kh_min(links->count - page * PAGE_LINKS, PAGE_LINKS);
    for (uint64_t left = links->count; left > 0;) {
        KH_TRY(kh_share_parts(context, pages, left, offer_page, &join));
        if (grove->wide)
            KH_TRY(kh_share_parts(context, pages, left, break_ties, &join));
        KH_TRY(kh_share_parts(context, pages, left, hang_page, &join));
        left = 0;
        for (uint64_t page = 0; page < pages; page++)
            left += join.counts[page];
    }
    kh_free(grove->scratch, join.counts);
    return KINHOP_OK;
}
