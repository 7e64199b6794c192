/* The first candidates, by what the ranking says of each vertex alone: its label, its loops, its
 * degree, and a summary of its neighbours' labels. */
#include "graph/match/space/candidates.h"

enum {
    PART_WORK = 1 << 14 /* ranks and links: their rows stay in the cache, and hubs are shared out */
};

typedef struct first_filter {
    const kh_candidates *candidates;
    uint32_t ends[KH_MAX_QUERY]; /* of the ranks that have a role's degree */
    uint64_t labels_around[KH_MAX_QUERY];
    uint64_t choosy; /* the roles that do not fit every rank of their class */
} first_filter;

/* ---- Classes ---- */

static uint32_t find_class(kh_candidates *candidates, kh_range ranks) {
    for (uint32_t index = 0; index < candidates->class_count; index++)
        if (candidates->classes[index].ranks.begin == ranks.begin)
            return index;
    candidates->classes[candidates->class_count] = (kh_cast){{ranks.begin, ranks.begin}, 0};
    return candidates->class_count++;
}

static void cast_role(kh_candidates *candidates, first_filter *filter, uint32_t role) {
    const kh_ranking *ranking = candidates->ranking;
    const kh_pattern *pattern = candidates->pattern;
    uint32_t label = pattern->labels[role];
    kh_range ranks = {0, ranking->links.vertex_count};
    if (ranking->label_starts)
        ranks = (kh_range){ranking->label_starts[label], ranking->label_starts[label + 1]};
    filter->ends[role] = kh_end_of_degree(ranking, ranks, kh_count_bits(pattern->neighbours[role]));
    KH_FOR_EACH_BIT (neighbour, pattern->neighbours[role])
        filter->labels_around[role] |= kh_label_bit(pattern->labels[neighbour]);
    if ((label != KH_ANY_LABEL && ranking->labels && !ranking->label_starts) ||
        pattern->bond_of[role][role] != KH_NO_BOND || (pattern->induced && ranking->loops))
        filter->choosy |= kh_bit(role);

    candidates->class_of[role] = (uint8_t)find_class(candidates, ranks);
    kh_cast *cast = &candidates->classes[candidates->class_of[role]];
    cast->roles |= kh_bit(role);
    cast->ranks.end = kh_max(cast->ranks.end, filter->ends[role]);
}

/* ---- Parts ---- */

static uint64_t work_in(const kh_ranking *ranking, uint64_t begin, uint64_t end) {
    return end - begin + ranking->links.offsets[end] - ranking->links.offsets[begin];
}

/* The least end that makes a part's worth of work, or else that of `ranks`. */
static uint64_t end_of_part(const kh_ranking *ranking, kh_range ranks) {
    uint64_t low = ranks.begin, high = kh_min(ranks.end, ranks.begin + PART_WORK);
    while (low < high) {
        uint64_t middle = (low + high) / 2;
        if (work_in(ranking, ranks.begin, middle) < PART_WORK)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static kinhop_status cut_into_parts(kinhop_context *context, kh_pool *pool,
                                    kh_candidates *candidates) {
    for (uint32_t index = 0; index < candidates->class_count; index++) {
        kh_range ranks = candidates->classes[index].ranks;
        candidates->work += work_in(candidates->ranking, ranks.begin, ranks.end);
    }
    kh_cast *parts =
        KH_NEW(context, pool, kh_cast, candidates->work / PART_WORK + candidates->class_count);
    if (!parts)
        return KINHOP_NO_MEMORY;
    for (uint32_t index = 0; index < candidates->class_count; index++)
        for (kh_cast rest = candidates->classes[index]; rest.ranks.begin < rest.ranks.end;) {
            uint64_t end = end_of_part(candidates->ranking, rest.ranks);
            parts[candidates->part_count++] = (kh_cast){{rest.ranks.begin, end}, rest.roles};
            rest.ranks.begin = end;
        }
    candidates->parts = parts;
    return KINHOP_OK;
}

/* ---- Filtering ---- */

static bool fits_role(const kh_ranking *ranking, const kh_pattern *pattern, uint32_t rank,
                      uint64_t role) {
    uint32_t label = pattern->labels[role];
    if (label != KH_ANY_LABEL && ranking->labels && ranking->labels[rank] != label)
        return false;
    if (pattern->bond_of[role][role] != KH_NO_BOND)
        return kh_loops_have_bond(ranking, rank, &pattern->bonds[pattern->bond_of[role][role]]);
    return !(pattern->induced && ranking->loops && ranking->loops[rank]);
}

uint64_t kh_roles_that_fit(const kh_candidates *candidates, uint32_t rank, uint64_t roles) {
    KH_FOR_EACH_BIT (role, roles)
        if (!fits_role(candidates->ranking, candidates->pattern, rank, role))
            roles ^= kh_bit(role);
    return roles;
}

static void filter_part(void *shared, uint64_t index) {
    const first_filter *filter = shared;
    const kh_candidates *candidates = filter->candidates;
    const uint64_t *around = candidates->ranking->labels_around;
    uint64_t *roles_of = candidates->roles_of;
    kh_cast part = candidates->parts[index];
    KH_FOR_EACH_BIT (role, part.roles) {
        uint64_t end = kh_min(part.ranks.end, filter->ends[role]);
        uint64_t wanted = filter->labels_around[role];
        for (uint64_t rank = part.ranks.begin; rank < end; rank++)
            roles_of[rank] |= (uint64_t)(!around || (around[rank] & wanted) == wanted) << role;
    }
    if (part.roles & filter->choosy)
        for (uint32_t rank = part.ranks.begin; rank < part.ranks.end; rank++)
            roles_of[rank] = kh_roles_that_fit(candidates, rank, roles_of[rank]);
}

kinhop_status kh_find_candidates(kinhop_context *context, kh_pool *pool, const kh_ranking *ranking,
                                 const kh_pattern *pattern, kh_candidates *candidates) {
    *candidates = (kh_candidates){
        .ranking = ranking,
        .pattern = pattern,
        .roles_of = KH_NEW_ZEROED(context, pool, uint64_t, ranking->links.vertex_count)};
    if (!candidates->roles_of)
        return KINHOP_NO_MEMORY;
    first_filter filter = {.candidates = candidates};
    for (uint32_t role = 0; role < pattern->size; role++)
        cast_role(candidates, &filter, role);
    KH_TRY(cut_into_parts(context, pool, candidates));
    KH_TRY(kh_share_candidates(context, candidates, filter_part, &filter));
    return kh_refine_candidates(context, pool, candidates);
}
