/* Finds a pattern's symmetries by refining partitions of its vertices (McKay, 1981).
 *
 * A symmetry that takes v to w must take the partition in which v stands alone to that in which w
 * does, cell by cell. Both are refined, and where that leaves a choice one more vertex is set apart
 * on each side. Cells that have no bearing on one another are mapped one group at a time (Junttila
 * and Kaski, 2011), so that a failure in one does not go through every mapping of the rest.
 *
 * Hashes only prune: each symmetry is checked against the bonds. */
#include "graph/match/symmetry.h"

#include "hash/mix.h"

#include <string.h>

/* ---- Partitions ---- */

/* Neither the order of the cells nor the trace depends on how the vertices are numbered. */
typedef struct vertex_cells {
    uint32_t count;
    uint64_t trace; /* a hash of how it was refined */
    uint64_t cells[KH_MAX_QUERY];
} vertex_cells;

static bool is_single(uint64_t set) {
    return (set & (set - 1)) == 0;
}

static uint64_t with_least_key(uint64_t vertices, const uint64_t *keys) {
    uint64_t least = UINT64_MAX, holders = 0;
    KH_FOR_EACH_BIT (vertex, vertices) {
        if (keys[vertex] < least)
            holders = 0;
        least = kh_min(least, keys[vertex]);
        holders |= keys[vertex] == least ? kh_bit(vertex) : 0;
    }
    return holders;
}

/* Its first part stays in place, and the others go to the end. Returns their places, if it split.
 */
static uint64_t split_cell(vertex_cells *partition, uint32_t place, const uint64_t *keys) {
    uint64_t changed = 0;
    for (uint64_t rest = partition->cells[place];; place = partition->count++) {
        uint64_t part = with_least_key(rest, keys);
        partition->cells[place] = part;
        partition->trace = kh_mix(partition->trace + keys[kh_lowest_bit(part)]) + place;
        rest &= ~part;
        if (!rest)
            return changed ? changed | kh_bit(place) : 0;
        changed |= kh_bit(place);
    }
}

/* Splits cells by their members' bonds to each pending cell, until none splits. */
static void refine_cells(const kh_pattern *pattern, vertex_cells *partition, uint64_t pending) {
    while (pending && partition->count < pattern->size) {
        uint64_t keys[KH_MAX_QUERY], touched = 0;
        memset(keys, 0, pattern->size * sizeof *keys);
        KH_FOR_EACH_BIT (member, partition->cells[kh_lowest_bit(pending)]) {
            touched |= pattern->neighbours[member];
            KH_FOR_EACH_BIT (neighbour, pattern->neighbours[member])
                keys[neighbour] += kh_mix(pattern->bond_of[member][neighbour]);
        }
        pending &= pending - 1;
        for (uint32_t place = 0, count = partition->count; place < count; place++)
            if (partition->cells[place] & touched)
                pending |= split_cell(partition, place, keys);
    }
}

static vertex_cells coarsest_cells(const kh_pattern *pattern) {
    vertex_cells partition = {.count = 1, .cells = {kh_bits_through(pattern->size - 1)}};
    uint64_t keys[KH_MAX_QUERY] = {0};
    for (uint32_t vertex = 0; vertex < pattern->size; vertex++)
        keys[vertex] = (uint64_t)pattern->labels[vertex] << 32 | pattern->bond_of[vertex][vertex];
    split_cell(&partition, 0, keys);
    refine_cells(pattern, &partition, kh_bits_through(partition.count - 1));
    return partition;
}

static uint32_t cell_holding(const vertex_cells *partition, uint32_t vertex) {
    uint32_t place = 0;
    while (!(partition->cells[place] & kh_bit(vertex)))
        place++;
    return place;
}

/* Gives the vertex, which shares a cell, one of its own. */
static vertex_cells set_apart(const kh_pattern *pattern, const vertex_cells *from,
                              uint32_t vertex) {
    vertex_cells partition = *from;
    partition.cells[cell_holding(from, vertex)] &= ~kh_bit(vertex);
    partition.cells[partition.count++] = kh_bit(vertex);
    refine_cells(pattern, &partition, kh_bit(from->count));
    return partition;
}

static bool are_alike(const vertex_cells *left, const vertex_cells *right) {
    bool alike = left->trace == right->trace && left->count == right->count;
    for (uint32_t place = 0; alike && place < left->count; place++)
        alike = kh_count_bits(left->cells[place]) == kh_count_bits(right->cells[place]);
    return alike;
}

/* ---- One symmetry ---- */

static bool are_evenly_bonded(const kh_pattern *pattern, uint64_t cell, uint64_t other) {
    uint16_t bond = pattern->bond_of[kh_lowest_bit(cell)][kh_lowest_bit(other)];
    KH_FOR_EACH_BIT (a, cell)
        KH_FOR_EACH_BIT (b, other)
            if (pattern->bond_of[a][b] != bond)
                return false;
    return true;
}

static uint32_t smallest_cell(const vertex_cells *partition, uint64_t scope) {
    uint32_t best = cell_holding(partition, kh_lowest_bit(scope));
    for (uint32_t place = 0; place < partition->count; place++)
        if (partition->cells[place] & scope &&
            kh_count_bits(partition->cells[place]) < kh_count_bits(partition->cells[best]))
            best = place;
    return best;
}

/* The vertices of those cells within `scope` that uneven bonds tie to its smallest. They are near
 * what was set apart, so a wrong image fails there before all the rest has been searched. */
static uint64_t first_group(const kh_pattern *pattern, const vertex_cells *partition,
                            uint64_t scope) {
    uint64_t pending = kh_bit(smallest_cell(partition, scope));
    uint64_t group = partition->cells[kh_lowest_bit(pending)];
    while (pending) {
        uint64_t cell = partition->cells[kh_lowest_bit(pending)];
        pending &= pending - 1;
        for (uint32_t place = 0; place < partition->count; place++) {
            uint64_t other = partition->cells[place];
            if ((other & scope & ~group) && !are_evenly_bonded(pattern, cell, other)) {
                group |= other;
                pending |= kh_bit(place);
            }
        }
    }
    return group;
}

static bool keeps_bonds(const kh_pattern *pattern, uint64_t scope, const uint8_t *move) {
    KH_FOR_EACH_BIT (a, scope)
        if (move[a] != a)
            KH_FOR_EACH_BIT (b, scope)
                if (pattern->bond_of[a][b] != pattern->bond_of[move[a]][move[b]])
                    return false;
    return true;
}

/* Moves as few vertices as the cells allow, which is right for twins and for untouched parts. */
static void guess_move(const vertex_cells *left, const vertex_cells *right, uint64_t scope,
                       uint8_t *move) {
    for (uint32_t place = 0; place < left->count; place++) {
        uint64_t vacant = right->cells[place] & ~left->cells[place];
        KH_FOR_EACH_BIT (vertex, left->cells[place] & scope) {
            bool stays = right->cells[place] & kh_bit(vertex);
            move[vertex] = (uint8_t)(stays ? vertex : kh_lowest_bit(vacant));
            vacant &= ~kh_bit(move[vertex]);
        }
    }
}

/* Setting a vertex of the largest apart tells the most: in a projective plane, points of the
 * smallest lie on one line, and wrong images for them show only several steps later. */
static uint32_t largest_cell(const vertex_cells *partition, uint64_t scope) {
    uint32_t best = 0;
    for (uint32_t place = 1; place < partition->count; place++)
        if (kh_count_bits(partition->cells[place] & scope) >
            kh_count_bits(partition->cells[best] & scope))
            best = place;
    return best;
}

/* Of those that the other set lacks, if there are any. */
static uint32_t first_stranger(uint64_t set, uint64_t other) {
    return kh_lowest_bit(set & ~other ? set & ~other : set);
}

static bool map_cells(const kh_pattern *pattern, const vertex_cells *left,
                      const vertex_cells *right, uint64_t scope, uint8_t *move);

static bool map_group(const kh_pattern *pattern, const vertex_cells *left,
                      const vertex_cells *right, uint64_t group, uint8_t *move) {
    guess_move(left, right, group, move);
    if (keeps_bonds(pattern, group, move))
        return true;
    uint32_t place = largest_cell(left, group);
    uint64_t cell = left->cells[place];
    if (is_single(cell))
        return false;
    vertex_cells finer = set_apart(pattern, left, first_stranger(cell, right->cells[place]));
    for (uint64_t untried = right->cells[place]; untried;) {
        uint32_t image = first_stranger(untried, cell);
        untried &= ~kh_bit(image);
        vertex_cells trial = set_apart(pattern, right, image);
        if (map_cells(pattern, &finer, &trial, group, move))
            return true;
    }
    return false;
}

/* Maps `scope`, which is whole cells on the left, to theirs on the right, if that can keep its
 * bonds. */
static bool map_cells(const kh_pattern *pattern, const vertex_cells *left,
                      const vertex_cells *right, uint64_t scope, uint8_t *move) {
    if (!are_alike(left, right))
        return false;
    for (uint64_t rest = scope; rest;) {
        uint64_t group = first_group(pattern, left, rest);
        if (!map_group(pattern, left, right, group, move))
            return false;
        rest &= ~group;
    }
    return keeps_bonds(pattern, scope, move);
}

/* ---- The chain ---- */

typedef struct symmetry_search {
    const kh_pattern *pattern;
    kh_symmetries *symmetries;
    kh_moves *moves;
    /* Each generator joins orbits, so there are fewer than vertices. One more is on trial. */
    uint8_t generators[KH_MAX_QUERY][KH_MAX_QUERY];
    uint32_t generator_count;
    uint64_t joined[KH_MAX_QUERY]; /* each vertex's orbit under them */
} symmetry_search;

static bool add_generator(symmetry_search *search, const vertex_cells *left,
                          const vertex_cells *right) {
    const kh_pattern *pattern = search->pattern;
    uint8_t *move = search->generators[search->generator_count];
    if (!map_cells(pattern, left, right, kh_bits_through(pattern->size - 1), move))
        return false;
    search->generator_count++;
    for (uint32_t vertex = 0; vertex < pattern->size; vertex++) {
        uint64_t orbit = search->joined[vertex] | search->joined[move[vertex]];
        if (orbit != search->joined[vertex])
            KH_FOR_EACH_BIT (member, orbit)
                search->joined[member] = orbit;
    }
    return true;
}

/* Follows the generators from the vertex through its orbit. */
static void record_moves(const symmetry_search *search, uint32_t vertex) {
    uint8_t(*moves)[KH_MAX_QUERY] = (*search->moves)[vertex];
    uint32_t size = search->pattern->size;
    for (uint32_t each = 0; each < size; each++)
        moves[vertex][each] = (uint8_t)each;
    for (uint64_t reached = kh_bit(vertex), done = 0; reached != done;) {
        uint32_t from = kh_lowest_bit(reached & ~done);
        done |= kh_bit(from);
        for (uint32_t i = 0; i < search->generator_count; i++) {
            const uint8_t *generator = search->generators[i];
            if (reached & kh_bit(generator[from]))
                continue;
            reached |= kh_bit(generator[from]);
            for (uint32_t each = 0; each < size; each++)
                moves[generator[from]][each] = generator[moves[from][each]];
        }
    }
}

/* In `fixed`, the vertices before `order` stand alone. The later orbits come first: their
 * generators fix all that this one's must, and so spare it most searches. */
static void find_orbits(symmetry_search *search, const vertex_cells *fixed, const uint8_t *order) {
    const kh_pattern *pattern = search->pattern;
    if (fixed->count >= pattern->size)
        return;
    while (is_single(fixed->cells[cell_holding(fixed, *order)]))
        order++;
    uint32_t vertex = *order;
    vertex_cells left = set_apart(pattern, fixed, vertex);
    find_orbits(search, &left, order + 1);

    uint64_t settled = kh_bit(vertex);
    KH_FOR_EACH_BIT (image, fixed->cells[cell_holding(fixed, vertex)]) {
        if (search->joined[image] & settled)
            continue;
        vertex_cells right = set_apart(pattern, fixed, image);
        if (!add_generator(search, &left, &right))
            settled |= kh_bit(image);
    }
    kh_symmetries *symmetries = search->symmetries;
    symmetries->orbits[vertex] = search->joined[vertex];
    if (__builtin_mul_overflow(symmetries->count, kh_count_bits(search->joined[vertex]),
                               &symmetries->count))
        symmetries->count = UINT64_MAX;
    if (search->moves)
        record_moves(search, vertex);
}

void kh_find_symmetries(const kh_pattern *pattern, const uint8_t *order, kh_symmetries *symmetries,
                        kh_moves *moves) {
    symmetry_search search = {.pattern = pattern, .symmetries = symmetries, .moves = moves};
    symmetries->count = 1;
    for (uint32_t vertex = 0; vertex < KH_MAX_QUERY; vertex++)
        symmetries->orbits[vertex] = search.joined[vertex] = kh_bit(vertex);
    vertex_cells coarsest = coarsest_cells(pattern);
    find_orbits(&search, &coarsest, order);
}
