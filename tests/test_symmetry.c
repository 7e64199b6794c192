/* A pattern's symmetries: against every permutation for small ones, and against the known orders of
 * groups for graphs that are hard to refine. */
#include "support/backend.h"
#include "support/random.h"

#include "graph/match/symmetry.h"

/* Only their numbers matter to a symmetry. */
enum {
    FORTH_BOND = 2,
    BACK_BOND,
    OTHER_BOND
};

static void bond(kh_pattern *pattern, uint32_t a, uint32_t b, uint16_t kind) {
    pattern->bond_of[b][a] = kind == FORTH_BOND ? BACK_BOND : kind == BACK_BOND ? FORTH_BOND : kind;
    pattern->bond_of[a][b] = kind;
    if (a != b && kind != KH_NO_BOND) {
        pattern->neighbours[a] |= kh_bit(b);
        pattern->neighbours[b] |= kh_bit(a);
    }
}

static void shuffle_order(uint64_t *seed, uint8_t *order, uint32_t size) {
    for (uint32_t place = 0; place < size; place++) {
        uint32_t other = draw(seed, place + 1);
        order[place] = (uint8_t)place;
        order[place] = order[other];
        order[other] = (uint8_t)place;
    }
}

/* Whether the move suits the vertex, and its bonds to those before it. */
static bool suits(const kh_pattern *pattern, const uint8_t *move, uint32_t vertex) {
    bool fits = pattern->labels[vertex] == pattern->labels[move[vertex]];
    for (uint32_t other = 0; other <= vertex; other++)
        fits = fits && (other == vertex || move[other] != move[vertex]) &&
               pattern->bond_of[vertex][other] == pattern->bond_of[move[vertex]][move[other]];
    return fits;
}

/* Finds the chain, and checks that every move is a symmetry that does what it says. */
static kh_symmetries checked_chain(const kh_pattern *pattern, const uint8_t *order) {
    static kh_moves moves;
    kh_symmetries found;
    kh_find_symmetries(pattern, order, &found, &moves);
    for (uint32_t place = 0; place < pattern->size; place++) {
        uint32_t vertex = order[place];
        KH_FOR_EACH_BIT (image, found.orbits[vertex] & ~kh_bit(vertex)) {
            const uint8_t *move = moves[vertex][image];
            bool sound = move[vertex] == image;
            for (uint32_t each = 0; each < pattern->size; each++)
                sound = sound && suits(pattern, move, each) &&
                        (each >= place || move[order[each]] == order[each]);
            assert_true(sound);
        }
    }
    return found;
}

static void try_every_move(const kh_pattern *pattern, const uint8_t *order, uint8_t *move,
                           uint32_t vertex, kh_symmetries *all) {
    if (vertex < pattern->size) {
        for (move[vertex] = 0; move[vertex] < pattern->size; move[vertex]++)
            if (suits(pattern, move, vertex))
                try_every_move(pattern, order, move, vertex + 1, all);
        return;
    }
    all->count++;
    for (uint32_t place = 0; place < pattern->size; place++) {
        all->orbits[order[place]] |= kh_bit(move[order[place]]);
        if (move[order[place]] != order[place])
            break;
    }
}

/* Half are made invariant under a random permutation, since few random graphs have a symmetry. */
static kh_pattern random_pattern(uint64_t *seed) {
    kh_pattern pattern = {.size = 1 + draw(seed, 9)};
    uint8_t turn[KH_MAX_QUERY];
    shuffle_order(seed, turn, pattern.size);
    bool turns = draw(seed, 2);
    uint32_t kinds = 1 + draw(seed, OTHER_BOND), labels = 1 + draw(seed, 3) / 2;
    for (uint32_t vertex = 0; vertex < pattern.size; vertex++)
        pattern.labels[vertex] = KH_ANY_LABEL + draw(seed, labels);
    for (uint32_t edges = 1 + draw(seed, 2 * pattern.size); edges > 0; edges--) {
        uint32_t a = draw(seed, pattern.size), b = draw(seed, pattern.size);
        uint16_t kind = a == b ? KH_ANY_BOND : 1 + draw(seed, kinds);
        for (uint32_t step = 0; step < (turns ? 20 : 1); step++, a = turn[a], b = turn[b])
            bond(&pattern, a, b, kind);
    }
    return pattern;
}

static void small_patterns_agree_with_every_permutation(void **state) {
    (void)state;
    uint32_t symmetric = 0;
    for (uint64_t round = 0; round < 2000; round++) {
        uint64_t seed = round;
        kh_pattern pattern = random_pattern(&seed);
        uint8_t order[KH_MAX_QUERY], move[KH_MAX_QUERY];
        shuffle_order(&seed, order, pattern.size);
        kh_symmetries found = checked_chain(&pattern, order), all = {0};
        try_every_move(&pattern, order, move, 0, &all);
        assert_int_equal(found.count, all.count);
        assert_memory_equal(found.orbits, all.orbits, pattern.size * sizeof *all.orbits);
        symmetric += all.count > 1;
    }
    assert_in_range(symmetric, 500, 1500);
}

/* ---- Families: each says whether a and b, with a < b, are joined ---- */

static bool clique(uint32_t a, uint32_t b) {
    return a != b;
}

static bool edgeless(uint32_t a, uint32_t b) {
    return a == b;
}

static bool star(uint32_t a, uint32_t b) {
    return a == 0 && b > 0;
}

static bool cycle(uint32_t a, uint32_t b) {
    return b - a == 1 || b - a == 63;
}

static bool pairs(uint32_t a, uint32_t b) {
    return a / 2 == b / 2;
}

static bool triangles_and_hexagons(uint32_t a, uint32_t b) {
    return b < 18 ? a / 3 == b / 3 : a / 6 == b / 6 && (b - a == 1 || b - a == 5);
}

static bool grid(uint32_t a, uint32_t b) {
    return b - a == 8 || (b - a == 1 && b % 8 != 0);
}

static bool hypercube(uint32_t a, uint32_t b) {
    return kh_count_bits(a ^ b) == 1;
}

static bool paley(uint32_t a, uint32_t b) {
    for (uint32_t root = 1; root < 61; root++)
        if (root * root % 61 == b - a)
            return true;
    return false;
}

static bool latin_square(uint32_t a, uint32_t b) {
    return a / 8 == b / 8 || a % 8 == b % 8 || (a / 8 + a) % 8 == (b / 8 + b) % 8;
}

/* The points and lines of the plane of order 5, from a difference set. */
static bool projective_plane(uint32_t a, uint32_t b) {
    return a < 31 && b >= 31 && kh_bit((b - a) % 31) & 0x4110B;
}

/* Strongly regular with the same parameters, so that no refinement tells them apart. */
static bool rooks_and_shrikhandes(uint32_t a, uint32_t b) {
    uint32_t down = (b / 4 - a / 4) % 4, across = (b - a) % 4;
    if (a / 16 != b / 16)
        return false;
    if (a / 16 % 2 == 0)
        return down == 0 || across == 0;
    return (down == 0 || across == 0 || down == across) && (down | across) % 2 == 1;
}

/* One of each under a hub, which also holds seven equal arms. To see that the hubs differ, a search
 * must not try every order of the arms. */
static bool hubs_with_arms(uint32_t a, uint32_t b) {
    if (b < 32)
        return rooks_and_shrikhandes(a, b);
    if (b < 34)
        return a / 16 == b - 32;
    return (b % 2 == 0 && a == 32 + (b >= 48)) || (b % 2 == 1 && a == b - 1);
}

static const struct {
    bool (*joins)(uint32_t a, uint32_t b);
    uint32_t size;
    uint64_t count;
} families[] = {{clique, 20, 2432902008176640000},
                {clique, 64, UINT64_MAX},
                {edgeless, 64, UINT64_MAX},
                {star, 21, 2432902008176640000},
                {star, 64, UINT64_MAX},
                {cycle, 64, 128},
                {pairs, 32, 20922789888000 << 16},
                {pairs, 64, UINT64_MAX},
                {triangles_and_hexagons, 42, 46656ULL * 720 * 20736 * 24},
                {grid, 64, 8},
                {hypercube, 64, 64 * 720},
                {paley, 61, 61 * 30},
                {latin_square, 64, 64 * 6 * 4},
                {projective_plane, 62, 2 * 372000},
                {rooks_and_shrikhandes, 64, 4ULL * 1152 * 1152 * 192 * 192},
                {hubs_with_arms, 62, 1152ULL * 192 * 5040 * 5040}};

static void large_families_have_their_known_groups(void **state) {
    (void)state;
    for (uint64_t round = 0; round < 4 * KH_COUNT_OF(families); round++) {
        uint64_t seed = round, family = round / 4;
        bool complemented = round % 2;
        kh_pattern pattern = {.size = families[family].size};
        uint8_t names[KH_MAX_QUERY], order[KH_MAX_QUERY];
        shuffle_order(&seed, names, pattern.size);
        shuffle_order(&seed, order, pattern.size);
        for (uint32_t b = 0; b < pattern.size; b++)
            for (uint32_t a = 0; a < b; a++)
                if (families[family].joins(a, b) != complemented)
                    bond(&pattern, names[a], names[b], KH_ANY_BOND);
        assert_int_equal(checked_chain(&pattern, order).count, families[family].count);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_patterns_agree_with_every_permutation),
        cmocka_unit_test(large_families_have_their_known_groups)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
