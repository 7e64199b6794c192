#include "graph/paths/cpu/offers.h"

#include "core/cpu.h"

enum {
    LINE_ARCS = 16,   /* targets in a cache line */
    FETCHED_ARCS = 48 /* ahead in a row, from where kh_prefetch_row leaves off */
};

/* ---- Making offers ---- */

/* Returns the length that the vertex had. */
KH_SPECIALISED int64_t lower_length(void *lengths, bool narrow, bool alone, uint32_t vertex,
                                    int64_t offer) {
    int64_t old = kh_load_length(lengths, narrow, vertex);
    if (alone) {
        kh_store_length(lengths, narrow, vertex, offer < old ? offer : old);
    } else if (narrow) {
        int32_t seen = (int32_t)old;
        while (offer < seen &&
               !__atomic_compare_exchange_n((int32_t *)lengths + vertex, &seen, (int32_t)offer,
                                            true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
        }
        old = seen;
    } else {
        while (offer < old &&
               !__atomic_compare_exchange_n((int64_t *)lengths + vertex, &old, offer, true,
                                            __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
        }
    }
    return old;
}

static inline void prefetch_to_write(const void *address) {
#if KH_X86
    __asm__("prefetchw %0" : : "m"(*(const char *)address)); /* the builtin needs a flag */
#else
    __builtin_prefetch(address, 1);
#endif
}

/* Keeps the offers that look better than what their vertices have. */
KH_SPECIALISED uint32_t sift_offers(kh_relaxer *self, bool narrow) {
    const char *lengths = self->lengths;
    int64_t limit = self->wave->limit;
    uint32_t count = self->offer_count;
    uint32_t kept = 0;
    for (uint64_t first = 0; first < count; first += 64) {
        uint64_t better = 0;
        for (uint64_t i = kh_min(first + 64, count); i-- > first;)
            better =
                2 * better + (self->offers[i] < kh_load_length(lengths, narrow, self->targets[i]));
        for (; better; better &= better - 1) {
            uint64_t i = first + __builtin_ctzll(better);
            if (self->offers[i] > limit)
                continue;
            prefetch_to_write(lengths + (uint64_t)self->targets[i] * (narrow ? 4 : 8));
            self->targets[kept] = self->targets[i];
            self->offers[kept++] = self->offers[i];
        }
    }
    self->offer_count = 0;
    return kept;
}

/* Counting hops, every offer is the same, and a vertex takes it once. */
static void make_hop_offers(kh_relaxer *self) {
    kh_wave *wave = self->wave;
    uint32_t count = sift_offers(self, true);
    kh_pile_reserve(wave->near, self->near, count);
    void *lengths = self->lengths;
    const uint64_t *offsets = wave->search->rows.offsets;
    bool alone = wave->team.parts == 1;
    kh_entry *near = self->near->entries + self->near->count;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t target = self->targets[i];
        int64_t offer = self->offers[i];
        __builtin_prefetch(offsets + target);
        *near = (kh_entry){target, kh_tag_of(offer)};
        near += offer < lower_length(lengths, true, alone, target, offer);
    }
    self->near->count = (uint32_t)(near - self->near->entries);
}

KH_SPECIALISED void make_offers_as(kh_relaxer *self, bool narrow) {
    kh_wave *wave = self->wave;
    uint32_t count = sift_offers(self, narrow);
    kh_pile_reserve(wave->near, self->near, count);
    kh_pile_reserve(wave->far, self->far, count);

    void *lengths = self->lengths;
    const uint64_t *offsets = wave->search->rows.offsets;
    bool alone = wave->team.parts == 1;
    int64_t ceiling = self->ceiling;
    kh_entry *near = self->near->entries + self->near->count;
    kh_entry *far = self->far->entries + self->far->count;
    uint64_t least_near = self->tally.least_near;
    uint64_t least_far = self->tally.least_far;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t target = self->targets[i];
        int64_t offer = self->offers[i];
        int64_t old = lower_length(lengths, narrow, alone, target, offer);
        if (offer >= old)
            continue;
        /* Which pile it is cannot be predicted, so both get the entry and one keeps it. */
        uint64_t is_near = offer < ceiling;
        *near = *far = (kh_entry){target, kh_tag_of(offer) | (old < ceiling)};
        __builtin_prefetch(offsets + (target & -is_near));
        near += is_near;
        far += !is_near;
        least_near = kh_min(least_near, offer);
        least_far = kh_min(least_far, offer | -is_near);
    }
    self->tally.least_near = (int64_t)least_near;
    self->tally.least_far = (int64_t)least_far;
    self->near->count = (uint32_t)(near - self->near->entries);
    self->tally.far_count += far - self->far->entries - self->far->count;
    if (wave->lists_far)
        self->far->count = (uint32_t)(far - self->far->entries);
}

void kh_make_offers(kh_relaxer *self) {
    kh_team_tick(&self->wave->team, self->part, self->offer_count);
    if (self->wave->by_levels)
        make_hop_offers(self);
    else if (self->wave->search->scale == KH_NARROW)
        make_offers_as(self, true);
    else
        make_offers_as(self, false);
}

/* ---- Drafting offers ---- */

/* As kh_add_arc, but shorter, since nothing here is negative. */
KH_SPECIALISED int64_t add_weight(int64_t length, const void *weights, kinhop_type type,
                                  bool narrow, uint64_t arc) {
    if (kh_type_is_float(type))
        return kh_add_real(length, kh_double_at(weights, type, arc));
    int64_t weight = type == KINHOP_NO_TYPE ? 1 : kh_integer_at(weights, type, arc);
    return (int64_t)kh_min((uint64_t)length + weight, narrow ? KH_NARROW_TOO_FAR : KH_TOO_FAR);
}

KH_SPECIALISED void prefetch_arc(const kh_rows *graph, kinhop_type type, uint64_t arc) {
    __builtin_prefetch(graph->targets + arc);
    if (type != KINHOP_NO_TYPE)
        __builtin_prefetch((const char *)graph->weights + arc * kh_type_size(type));
}

KH_SPECIALISED void draft_group(kh_relaxer *self, uint64_t place, const kh_rows *graph,
                                kinhop_type type, bool narrow, int64_t length, uint64_t arc,
                                uint64_t count) {
    const char *lengths = self->lengths;
    memcpy(self->targets + place, graph->targets + arc, count * sizeof *self->targets);
    for (uint64_t i = 0; i < count; i++) {
        __builtin_prefetch(lengths + (uint64_t)graph->targets[arc + i] * (narrow ? 4 : 8));
        self->offers[place + i] = add_weight(length, graph->weights, type, narrow, arc + i);
    }
}

KH_SPECIALISED void draft_offers_as(kh_relaxer *self, const kh_fan *fans, uint32_t count,
                                    kinhop_type type, bool narrow) {
    kh_rows graph = self->wave->search->rows;
    uint64_t offered = self->offer_count;
    for (uint32_t i = 0; i < count; i++) {
        kh_fan from = fans[i];
        for (uint64_t arc = from.arcs.begin; arc < from.arcs.end; arc += KH_GROUP_ARCS) {
            if (from.arcs.end - arc > FETCHED_ARCS && arc % LINE_ARCS < KH_GROUP_ARCS)
                prefetch_arc(&graph, type, arc + FETCHED_ARCS);
            uint64_t left = kh_min(from.arcs.end - arc, KH_GROUP_ARCS);
            if (arc + KH_GROUP_ARCS <= graph.arc_count)
                draft_group(self, offered, &graph, type, narrow, from.length, arc, KH_GROUP_ARCS);
            else
                draft_group(self, offered, &graph, type, narrow, from.length, arc, left);
            offered += left;
            if (offered >= KH_BATCH_OFFERS) {
                self->offer_count = (uint32_t)offered;
                kh_make_offers(self);
                offered = 0;
            }
        }
    }
    self->offer_count = (uint32_t)offered;
}

void kh_draft_offers(kh_relaxer *self, const kh_fan *fans, uint32_t count) {
    const kh_search *search = self->wave->search;
    kinhop_type type = search->rows.weight_type;
    if (search->scale == KH_NARROW && type == KINHOP_NO_TYPE)
        draft_offers_as(self, fans, count, KINHOP_NO_TYPE, true);
    else if (search->scale == KH_NARROW)
        draft_offers_as(self, fans, count, KINHOP_INT32, true);
    else if (type == KINHOP_FLOAT32)
        draft_offers_as(self, fans, count, KINHOP_FLOAT32, false);
    else if (type == KINHOP_FLOAT64)
        draft_offers_as(self, fans, count, KINHOP_FLOAT64, false);
    else
        draft_offers_as(self, fans, count, type, false);
}
