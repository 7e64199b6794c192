#include "graph/match/space/members.h"

#include <string.h>

typedef struct member_census {
    const kh_candidates *candidates;
    kh_members *members;
    uint32_t *vertices; /* beside the members' ranks */
    uint64_t *bitmaps[KH_MAX_QUERY];
    _Atomic uint64_t needing_rows;
} member_census;

static void count_members(void *shared, uint64_t index) {
    const member_census *census = shared;
    kh_range ranks = census->candidates->parts[index].ranks;
    uint32_t count = 0;
    for (uint64_t rank = ranks.begin; rank < ranks.end; rank++)
        count += census->candidates->roles_of[rank] != 0;
    census->members->part_starts[index + 1] = count;
}

/* A class with fewer members than roles leaves the space empty. */
static void size_classes(const kh_candidates *candidates, kh_members *members, kh_space *space) {
    members->part_starts[0] = 0;
    for (uint32_t index = 0; index < candidates->part_count; index++) {
        uint32_t count = members->part_starts[index + 1];
        space->classes[kh_class_of_roles(candidates, candidates->parts[index].roles)].size += count;
        members->part_starts[index + 1] += members->part_starts[index];
    }
    space->class_count = candidates->class_count;
    for (uint32_t index = 0, start = 0; index < space->class_count; index++) {
        members->class_starts[index] = start;
        start += space->classes[index].size;
        space->empty |=
            space->classes[index].size < kh_count_bits(candidates->classes[index].roles);
    }
}

/* Two parts may meet in a word of a bitmap. */
static void enrol_members(void *shared, uint64_t index) {
    member_census *census = shared;
    const kh_candidates *candidates = census->candidates;
    const kh_members *members = census->members;
    kh_cast part = candidates->parts[index];
    uint32_t first = members->class_starts[kh_class_of_roles(candidates, part.roles)];
    uint32_t id = members->part_starts[index] - first;
    uint64_t fitting = part.roles;
    for (uint32_t rank = part.ranks.begin; rank < part.ranks.end; rank++) {
        uint64_t roles = candidates->roles_of[rank];
        members->ids[rank] = roles ? id : KINHOP_NONE;
        if (!roles)
            continue;
        members->ranks[first + id] = rank;
        census->vertices[first + id] = candidates->ranking->vertices[rank];
        KH_FOR_EACH_BIT (role, roles)
            __atomic_fetch_or(&census->bitmaps[role][id / KH_PATCH], kh_bit(id % KH_PATCH),
                              __ATOMIC_RELAXED);
        fitting &= roles | kh_roles_that_fit(candidates, rank, fitting & ~roles);
        id++;
    }
    census->needing_rows |= part.roles & ~fitting;
}

static uint32_t words_of_role(const kh_candidates *candidates, const kh_space *space,
                              uint32_t role) {
    return (uint32_t)kh_words_for(space->classes[candidates->class_of[role]].size);
}

static kinhop_status allocate_bitmaps(kinhop_context *context, kh_pool *scratch,
                                      const kh_space *space, member_census *census) {
    const kh_candidates *candidates = census->candidates;
    uint64_t total = 0;
    for (uint32_t role = 0; role < candidates->pattern->size; role++)
        total += words_of_role(candidates, space, role);
    uint64_t *words = KH_NEW_ZEROED(context, scratch, uint64_t, total);
    if (!words)
        return KINHOP_NO_MEMORY;
    for (uint32_t role = 0; role < candidates->pattern->size; role++) {
        census->bitmaps[role] = words;
        words += words_of_role(candidates, space, role);
    }
    return KINHOP_OK;
}

/* Shares the row of an earlier role of the class, if one has the same candidates. */
static uint32_t row_of_role(const member_census *census, const kh_space *space, uint32_t role) {
    const kh_candidates *candidates = census->candidates;
    uint32_t words = words_of_role(candidates, space, role);
    uint64_t rivals = candidates->classes[candidates->class_of[role]].roles;
    KH_FOR_EACH_BIT (rival, rivals & (kh_bit(role) - 1))
        if (memcmp(census->bitmaps[rival], census->bitmaps[role], words * sizeof(uint64_t)) == 0)
            return space->roles[rival].row;
    kh_members *members = census->members;
    members->bitmaps[members->bitmap_count] = census->bitmaps[role];
    members->bitmap_words[members->bitmap_count] = words;
    return members->bitmap_count++;
}

static kh_match_role describe_role(const member_census *census, const kh_space *space,
                                   uint32_t role) {
    kh_match_role described = {.class_index = census->candidates->class_of[role],
                               .row = row_of_role(census, space, role),
                               .needs_row = census->needing_rows >> role & 1};
    for (uint32_t word = 0; word < words_of_role(census->candidates, space, role); word++) {
        uint64_t bits = census->bitmaps[role][word];
        described.candidate_count += kh_count_bits(bits);
        if (bits)
            described.limit = word * KH_PATCH + (KH_PATCH - __builtin_clzll(bits));
    }
    return described;
}

kinhop_status kh_number_members(kinhop_context *context, kh_pool *scratch, kh_pool *pool,
                                const kh_candidates *candidates, kh_members *members,
                                kh_space *space) {
    *members = (kh_members){
        .ids = KH_NEW(context, scratch, uint32_t, candidates->ranking->links.vertex_count),
        .part_starts = KH_NEW(context, scratch, uint32_t, candidates->part_count + 1)};
    if (!members->ids || !members->part_starts)
        return KINHOP_NO_MEMORY;
    member_census census = {.candidates = candidates, .members = members};
    KH_TRY(kh_share_candidates(context, candidates, count_members, &census));
    size_classes(candidates, members, space);
    if (space->empty)
        return KINHOP_OK;

    uint32_t count = members->part_starts[candidates->part_count];
    members->ranks = KH_NEW(context, scratch, uint32_t, count);
    census.vertices = KH_NEW(context, pool, uint32_t, count);
    if (!members->ranks || !census.vertices)
        return KINHOP_NO_MEMORY;
    KH_TRY(allocate_bitmaps(context, scratch, space, &census));
    KH_TRY(kh_share_candidates(context, candidates, enrol_members, &census));
    for (uint32_t index = 0; index < space->class_count; index++)
        space->classes[index].members = census.vertices + members->class_starts[index];
    for (uint32_t role = 0; role < candidates->pattern->size; role++) {
        space->roles[role] = describe_role(&census, space, role);
        space->empty |= space->roles[role].candidate_count == 0;
    }
    return KINHOP_OK;
}
