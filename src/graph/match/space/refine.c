/* Refines candidates to their fixed point. A vertex keeps a role while it has a neighbour for each
 * of the role's, over the right bond, and enough different ones for each label and direction.
 *
 * Roles are only ever taken away, so the fixed point is the same in any order, and a thread that
 * reads a neighbour's roles too early only puts a loss off. Threads make passes over the vertices
 * whose neighbours have changed, while those are many. One then finishes from a list of work, least
 * degree first, so that a hub is not read again at every step of a long chain of losses. */
#include "graph/match/space/candidates.h"

enum {
    SHORT_ROW = 24,          /* reading so many links costs no more than finding their slices */
    LOSSES_A_PASS = 256,     /* after fewer, one thread is done before the others have woken */
    MOST_PASSES = 32,        /* bounds what passes can waste on hubs */
    WORK_A_REPORT = 1 << 18, /* in links: some milliseconds */
    DEGREE_CLASSES = 33,
    LISTED = UINT8_MAX
};

/* So many neighbours that could play one of some roles, over links that have a bond. */
typedef struct quota {
    uint64_t roles;
    kh_range ranks;      /* where they lie */
    const kh_bond *bond; /* NULL for any */
    uint32_t count;
} quota;

typedef struct refiner {
    const kh_candidates *candidates;
    quota *quotas;
    uint32_t quota_count;
    uint32_t first_quota[KH_MAX_QUERY + 1];

    uint8_t *due; /* by rank: the last pass that is to check it, or LISTED */
    uint8_t pass;
    _Atomic uint64_t losses;

    /* The list of work: a stack for each length of a degree in bits. */
    uint32_t *below; /* by rank; NULL during the passes */
    uint32_t tops[DEGREE_CLASSES];
    uint64_t filled; /* a bit a stack */
} refiner;

/* ---- Quotas ---- */

static const kh_demand one_way[] = {{KH_ANY_LABEL, KH_FORTH}, {KH_ANY_LABEL, KH_BACK}};
static const kh_bond one_way_bonds[] = {{&one_way[0], 1, KH_NEITHER}, {&one_way[1], 1, KH_NEITHER}};

static void add_quota(refiner *job, uint64_t roles, const kh_bond *bond) {
    quota added = {roles, {UINT64_MAX, 0}, bond, kh_count_bits(roles)};
    KH_FOR_EACH_BIT (role, roles) {
        kh_range ranks = job->candidates->classes[job->candidates->class_of[role]].ranks;
        added.ranks =
            (kh_range){kh_min(added.ranks.begin, ranks.begin), kh_max(added.ranks.end, ranks.end)};
    }
    job->quotas[job->quota_count++] = added;
}

/* What a single role needs is asked elsewhere. */
static void add_group(refiner *job, uint64_t roles, const kh_bond *bond) {
    if (roles & (roles - 1))
        add_quota(job, roles, bond);
}

static uint64_t neighbours_one_way(const kh_pattern *pattern, uint32_t role, kh_ways way) {
    uint64_t found = 0;
    KH_FOR_EACH_BIT (neighbour, pattern->neighbours[role]) {
        const kh_bond *bond = &pattern->bonds[pattern->bond_of[role][neighbour]];
        for (uint32_t i = 0; i < bond->demand_count; i++)
            found |= bond->demands[i].ways == way ? kh_bit(neighbour) : 0;
    }
    return found;
}

/* A role has at most these, one for each neighbour's bond, and one for each two's label. */
#define GROUP_QUOTAS 3

static void set_quotas(refiner *job, uint32_t role) {
    const kh_pattern *pattern = job->candidates->pattern;
    uint64_t neighbours = pattern->neighbours[role], grouped = 0;
    bool takes_any = false;
    KH_FOR_EACH_BIT (neighbour, neighbours) {
        if (pattern->bond_of[role][neighbour] != KH_ANY_BOND)
            add_quota(job, kh_bit(neighbour), &pattern->bonds[pattern->bond_of[role][neighbour]]);
        takes_any |= pattern->labels[neighbour] == KH_ANY_LABEL;
        if (pattern->labels[neighbour] == KH_ANY_LABEL || grouped & kh_bit(neighbour))
            continue;
        uint64_t alike = 0;
        KH_FOR_EACH_BIT (other, neighbours)
            alike |= pattern->labels[other] == pattern->labels[neighbour] ? kh_bit(other) : 0;
        add_group(job, alike, NULL);
        grouped |= alike;
    }
    if (takes_any)
        add_group(job, neighbours, NULL);
    for (size_t i = 0; i < KH_COUNT_OF(one_way); i++)
        add_group(job, neighbours_one_way(pattern, role, one_way[i].ways), &one_way_bonds[i]);
    job->first_quota[role + 1] = job->quota_count;
}

/* ---- One vertex ---- */

static inline uint64_t roles_at(const kh_candidates *candidates, uint64_t rank) {
    return __atomic_load_n(&candidates->roles_of[rank], __ATOMIC_RELAXED);
}

/* Roles that a rank's neighbours could play, with all such that are `wanted`. */
static uint64_t roles_around(const kh_candidates *candidates, uint32_t rank, uint64_t wanted) {
    const kh_rows *links = &candidates->ranking->links;
    uint64_t end = links->offsets[rank + 1], found = 0;
    if (end - links->offsets[rank] <= SHORT_ROW) {
        for (uint64_t link = links->offsets[rank]; link < end; link++)
            found |= roles_at(candidates, links->targets[link]);
        return found;
    }
    while (wanted) {
        kh_cast cast = candidates->classes[kh_class_of_roles(candidates, wanted)];
        for (uint64_t link = kh_first_arc_to(links, rank, cast.ranks.begin);
             link < end && links->targets[link] < cast.ranks.end && wanted & cast.roles & ~found;
             link++)
            found |= roles_at(candidates, links->targets[link]);
        wanted &= ~cast.roles;
    }
    return found;
}

static bool meets_quota(const kh_candidates *candidates, uint32_t rank, const quota *asked) {
    const kh_rows *links = &candidates->ranking->links;
    uint32_t lacking = asked->count;
    for (uint64_t link = kh_first_arc_to(links, rank, asked->ranks.begin);
         lacking > 0 && link < links->offsets[rank + 1] && links->targets[link] < asked->ranks.end;
         link++)
        lacking -= roles_at(candidates, links->targets[link]) & asked->roles &&
                   (!asked->bond || kh_link_has_bond(candidates->ranking, rank, link, asked->bond));
    return lacking == 0;
}

static uint64_t roles_to_lose(const refiner *job, uint32_t rank, uint64_t roles) {
    const kh_pattern *pattern = job->candidates->pattern;
    uint64_t around = roles_around(job->candidates, rank, kh_neighbours_of_roles(pattern, roles));
    uint64_t lost = 0;
    KH_FOR_EACH_BIT (role, roles) {
        bool keeps = !(pattern->neighbours[role] & ~around);
        for (uint32_t i = job->first_quota[role]; keeps && i < job->first_quota[role + 1]; i++)
            keeps = meets_quota(job->candidates, rank, &job->quotas[i]);
        lost |= keeps ? 0 : kh_bit(role);
    }
    return lost;
}

static void list_rank(refiner *job, uint32_t rank) {
    int stack = kh_bits_below(kh_degree_of_rank(job->candidates->ranking, rank));
    job->due[rank] = LISTED;
    job->below[rank] = job->filled & kh_bit(stack) ? job->tops[stack] : KINHOP_NONE;
    job->tops[stack] = rank;
    job->filled |= kh_bit(stack);
}

/* Has the neighbours that could play any of some roles checked again. */
static void alert_neighbours(refiner *job, uint32_t rank, uint64_t roles) {
    const kh_rows *links = &job->candidates->ranking->links;
    for (uint64_t link = links->offsets[rank], end = links->offsets[rank + 1]; link < end; link++) {
        uint32_t neighbour = links->targets[link];
        if (!(roles_at(job->candidates, neighbour) & roles))
            continue;
        if (!job->below)
            __atomic_store_n(&job->due[neighbour], job->pass + 1, __ATOMIC_RELAXED);
        else if (job->due[neighbour] != LISTED)
            list_rank(job, neighbour);
    }
}

/* Returns whether it lost a role. */
static bool check_rank(refiner *job, uint32_t rank) {
    uint64_t roles = roles_at(job->candidates, rank);
    uint64_t lost = roles ? roles_to_lose(job, rank, roles) : 0;
    if (!lost)
        return false;
    __atomic_store_n(&job->candidates->roles_of[rank], roles & ~lost, __ATOMIC_RELAXED);
    alert_neighbours(job, rank, kh_neighbours_of_roles(job->candidates->pattern, lost));
    return true;
}

/* ---- All of them ---- */

static void check_part(void *shared, uint64_t index) {
    refiner *job = shared;
    kh_range ranks = job->candidates->parts[index].ranks;
    uint64_t losses = 0;
    for (uint32_t rank = ranks.begin; rank < ranks.end; rank++)
        if (__atomic_load_n(&job->due[rank], __ATOMIC_RELAXED) >= job->pass)
            losses += check_rank(job, rank);
    job->losses += losses;
}

static kinhop_status make_passes(kinhop_context *context, refiner *job) {
    do {
        job->losses = 0;
        KH_TRY(kh_share_candidates(context, job->candidates, check_part, job));
    } while (++job->pass < MOST_PASSES && job->losses >= LOSSES_A_PASS);
    return KINHOP_OK;
}

static kinhop_status work_through_list(kinhop_context *context, refiner *job) {
    const kh_candidates *candidates = job->candidates;
    for (uint32_t index = 0; index < candidates->class_count; index++) {
        kh_range ranks = candidates->classes[index].ranks;
        for (uint32_t rank = ranks.begin; rank < ranks.end; rank++)
            if (job->due[rank] >= job->pass && candidates->roles_of[rank])
                list_rank(job, rank);
    }
    for (uint64_t work = 0; job->filled;) {
        uint32_t stack = kh_lowest_bit(job->filled), rank = job->tops[stack];
        job->tops[stack] = job->below[rank];
        job->filled ^= job->below[rank] == KINHOP_NONE ? kh_bit(stack) : 0;
        job->due[rank] = 0;
        check_rank(job, rank);
        work += kh_bit(stack);
        if (work >= WORK_A_REPORT) {
            work = 0;
            KH_TRY(kh_progress(context, 0, 0));
        }
    }
    return KINHOP_OK;
}

kinhop_status kh_refine_candidates(kinhop_context *context, kh_pool *pool,
                                   kh_candidates *candidates) {
    const kh_pattern *pattern = candidates->pattern;
    uint32_t count = candidates->ranking->links.vertex_count, ends = 0;
    for (uint32_t role = 0; role < pattern->size; role++)
        ends += kh_count_bits(pattern->neighbours[role]);
    if (ends == 0)
        return KINHOP_OK;
    refiner job = {.candidates = candidates,
                   .quotas =
                       KH_NEW(context, pool, quota, GROUP_QUOTAS * pattern->size + ends + ends / 2),
                   .due = KH_NEW_ZEROED(context, pool, uint8_t, count)};
    uint32_t *below = KH_NEW(context, pool, uint32_t, count);
    if (!job.quotas || !job.due || !below)
        return KINHOP_NO_MEMORY;
    for (uint32_t role = 0; role < pattern->size; role++)
        set_quotas(&job, role);

    if (kh_sharing_threads(context, candidates->work) > 1)
        KH_TRY(make_passes(context, &job));
    job.below = below;
    KH_TRY(work_through_list(context, &job));
    kh_free(pool, job.due);
    kh_free(pool, below);
    return KINHOP_OK;
}
