/* Spaces and regions, in what no count of matches would show: that the filters reach their fixed
 * point and no further, how rows are laid out, and that regions are small and several. */
#include "graph/match/query.h"
#include "graph/match/regions/cutter.h"
#include "support/match_trial.h"

#include <stdlib.h>

/* A pattern in a graph, on the CPU. */
typedef struct setting {
    kinhop_context *context;
    kh_pool *pool;
    kinhop_graph *graph;
    const kh_pattern *pattern; /* NULL if the graph lacks a label */
    kh_space space;
} setting;

static setting open_setting(const sketch *graph, const sketch *query, bool induced, int threads) {
    setting set = {.context = open_context(KINHOP_DEVICE_CPU, threads),
                   .pool = &graph->on->memory,
                   .graph = build_sketch(graph)};
    kinhop_query *built = build_query(query, false);
    ASSERT_OK(set.context,
              kh_bind_query(set.context, set.pool, set.graph, built, induced, &set.pattern));
    kinhop_query_free(built);
    if (set.pattern)
        ASSERT_OK(set.context,
                  kh_make_space(set.context, set.pool, set.graph, set.pattern, &set.space));
    return set;
}

static void close_setting(setting *set) {
    kinhop_graph_free(set->graph);
    kinhop_context_free(set->context);
}

/* ---- The definition, by plain loops over the graph's own rows ---- */

static bool has_arc(const kinhop_graph *graph, uint32_t from, uint32_t to, uint32_t label) {
    for (uint64_t arc = graph->rows.offsets[from]; arc < graph->rows.offsets[from + 1]; arc++)
        if (graph->rows.targets[arc] == to &&
            (label == KH_ANY_LABEL || graph->arc_labels.of[arc] == label))
            return true;
    return false;
}

static bool has_way(const kinhop_graph *graph, uint32_t a, uint32_t b, kh_demand demand) {
    return (demand.ways & KH_FORTH && has_arc(graph, a, b, demand.label)) ||
           (demand.ways & KH_BACK && has_arc(graph, b, a, demand.label));
}

static bool has_bond(const setting *set, uint32_t a, uint32_t b, uint32_t index) {
    const kh_bond *bond = &set->pattern->bonds[index];
    bool met = !has_way(set->graph, a, b, (kh_demand){KH_ANY_LABEL, bond->banned});
    for (uint32_t i = 0; i < bond->demand_count; i++)
        met &= has_way(set->graph, a, b, bond->demands[i]);
    return met;
}

static bool fits(const setting *set, uint32_t vertex, uint32_t role) {
    uint32_t label = set->pattern->labels[role];
    return (label == KH_ANY_LABEL || set->graph->vertex_labels.of[vertex] == label) &&
           has_bond(set, vertex, vertex, set->pattern->bond_of[role][role]);
}

/* Whether it has as many neighbours that could play some of `group`, these ways. */
static bool has_enough(const setting *set, const uint64_t *roles_of, uint32_t vertex,
                       uint64_t group, kh_ways ways) {
    uint32_t found = 0;
    for (uint32_t other = 0; other < set->graph->rows.vertex_count; other++)
        found += other != vertex && roles_of[other] & group &&
                 has_way(set->graph, vertex, other, (kh_demand){KH_ANY_LABEL, ways});
    return found >= kh_count_bits(group);
}

static bool is_supported(const setting *set, const uint64_t *roles_of, uint32_t vertex,
                         uint32_t role) {
    const kh_pattern *pattern = set->pattern;
    uint64_t by_ways[KH_EITHER + 1] = {[KH_EITHER] = pattern->neighbours[role]};
    KH_FOR_EACH_BIT (next, pattern->neighbours[role]) {
        bool found = false;
        for (uint32_t other = 0; other < set->graph->rows.vertex_count; other++)
            found |= other != vertex && roles_of[other] & kh_bit(next) &&
                     has_bond(set, vertex, other, pattern->bond_of[role][next]);
        uint64_t alike = kh_bit(next);
        KH_FOR_EACH_BIT (other, pattern->labels[next] == KH_ANY_LABEL ? 0 : by_ways[KH_EITHER])
            alike |= pattern->labels[other] == pattern->labels[next] ? kh_bit(other) : 0;
        if (!found || !has_enough(set, roles_of, vertex, alike, KH_EITHER))
            return false;
        const kh_bond *bond = &pattern->bonds[pattern->bond_of[role][next]];
        for (uint32_t i = 0; i < bond->demand_count; i++)
            by_ways[bond->demands[i].ways] |= kh_bit(next);
    }
    return has_enough(set, roles_of, vertex, by_ways[KH_FORTH], KH_FORTH) &&
           has_enough(set, roles_of, vertex, by_ways[KH_BACK], KH_BACK) &&
           has_enough(set, roles_of, vertex, by_ways[KH_EITHER], KH_EITHER);
}

static const uint64_t *fixed_point(backend *on, const setting *set) {
    uint32_t count = set->graph->rows.vertex_count;
    uint64_t *roles_of = ALLOCATE(on, uint64_t, count);
    for (uint32_t vertex = 0; vertex < count; vertex++) {
        roles_of[vertex] = 0;
        for (uint32_t role = 0; role < set->pattern->size; role++)
            roles_of[vertex] |= fits(set, vertex, role) ? kh_bit(role) : 0;
    }
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t vertex = 0; vertex < count; vertex++)
            KH_FOR_EACH_BIT (role, roles_of[vertex])
                if (!is_supported(set, roles_of, vertex, role)) {
                    roles_of[vertex] ^= kh_bit(role);
                    changed = true;
                }
    }
    return roles_of;
}

/* ---- A space against that ---- */

/* Returns its size. */
static uint32_t check_layout(const kh_ground *ground, uint32_t index) {
    kh_set set = kh_set_of_row(ground, index), patches = set;
    patches.head = 0;
    uint32_t size = 0;
    for (uint32_t patch = 0; patch < set.count; patch++) {
        assert_true(set.bits[patch] && (patch == 0 || set.words[patch - 1] < set.words[patch]));
        size += kh_count_bits(set.bits[patch]);
    }
    for (uint32_t word = 0; word < set.head; word++)
        assert_int_equal(kh_word_of_set(&set, word), kh_word_of_set(&patches, word));
    assert_int_equal(size, ground->rows[index].size);
    return size;
}

static void check_role(const setting *set, const uint64_t *roles_of, uint32_t index) {
    kh_match_role role = set->space.roles[index];
    kh_class class = set->space.classes[role.class_index];
    kh_set row = kh_set_of_row(&set->space.ground, role.row);
    uint32_t count = 0, limit = 0;
    bool needs_row = false;
    for (uint32_t id = 0; id < class.size; id++) {
        assert_int_equal(kh_set_holds(&row, id), roles_of[class.members[id]] >> index & 1);
        limit = kh_set_holds(&row, id) ? id + 1 : limit;
        needs_row |= !fits(set, class.members[id], index);
    }
    for (uint32_t vertex = 0; vertex < set->graph->rows.vertex_count; vertex++)
        count += roles_of[vertex] >> index & 1;
    assert_int_equal(check_layout(&set->space.ground, role.row), count);
    assert_int_equal(role.candidate_count, count);
    assert_int_equal(role.limit, limit);
    assert_int_equal(role.needs_row, needs_row);
    assert_int_equal(row.head, kh_divide_up(class.size, KH_PATCH));
}

static void check_relation(const setting *set, uint32_t from, uint32_t to) {
    const kh_space *space = &set->space;
    kh_class near = space->classes[space->roles[from].class_index];
    kh_class far = space->classes[space->roles[to].class_index];
    uint32_t bond = (uint32_t)kh_max(set->pattern->bond_of[from][to], KH_ANY_BOND);
    kh_relation relation = space->relations[space->relation_of[from][to]];
    uint64_t arc_count = 0, squares = 0;
    for (uint32_t id = 0; id < near.size; id++) {
        kh_set row = kh_set_of_row(&space->ground, relation.first_row + id);
        for (uint32_t other = 0; other < far.size; other++)
            assert_int_equal(kh_set_holds(&row, other),
                             near.members[id] != far.members[other] &&
                                 has_bond(set, near.members[id], far.members[other], bond));
        uint64_t size = check_layout(&space->ground, relation.first_row + id);
        arc_count += size;
        squares += size * size;
    }
    assert_int_equal(relation.arc_count, arc_count);
    assert_int_equal(relation.squares, squares);
}

static void check_space(backend *on, const setting *set) {
    const uint64_t *roles_of = fixed_point(on, set);
    for (uint32_t role = 0; role < set->pattern->size; role++) {
        check_role(set, roles_of, role);
        for (uint32_t other = 0; other < set->pattern->size; other++)
            if (other != role && (set->pattern->induced || set->pattern->bond_of[role][other]))
                check_relation(set, role, other);
    }
}

static void a_space_is_the_fixed_point_of_its_filters(void **state) {
    backend *on = backend_of(state);
    uint32_t rounds = effort(on, 0, 60, 400), checked = 0;
    for (uint64_t round = 0; round < rounds; round++) {
        uint64_t seed = round;
        palette colours = draw_palette(&seed);
        uint32_t count = 10 + draw(&seed, 80);
        sketch graph = draw_graph(on, &seed, colours, count, count * (1 + draw(&seed, 4)),
                                  (int)draw(&seed, 3));
        sketch query = draw_connected(on, &seed, draw_query_palette(&seed, colours),
                                      2 + draw(&seed, 4), draw(&seed, 3));
        plant(&graph, &query, &seed);
        setting set = open_setting(&graph, &query, draw(&seed, 3) == 0, 1);
        if (set.pattern && !set.space.empty && !set.space.cached_on) {
            check_space(on, &set);
            checked++;
        }
        close_setting(&set);
        kh_pool_release(&on->memory);
    }
    assert_true(checked > rounds / 3);
}

/* ---- Large spaces ---- */

/* A directed ring of A, B, C, A, ..., then paths of the same, all pointing to one D. A path's
 * vertices have every label that a triangle's need around them, and fall only one by one. */
static sketch ring_and_paths(backend *on, uint32_t ring, uint32_t paths, uint32_t length) {
    uint32_t hub = ring + paths * length;
    sketch graph = blank_sketch(on, hub + 1, true);
    graph.labels[hub] = 4;
    for (uint32_t vertex = 0; vertex < hub; vertex++) {
        graph.labels[vertex] = 1 + vertex % 3;
        add_line(&graph, vertex, hub);
        if (vertex < ring)
            add_line(&graph, vertex, (vertex + 1) % ring);
        else if ((vertex - ring + 1) % length != 0)
            add_line(&graph, vertex, vertex + 1);
    }
    return graph;
}

static void long_chains_of_losses_are_followed_to_their_end(void **state) {
    backend *on = backend_of(state);
    sketch query = ring_and_paths(on, 3, 0, 0);
    uint32_t shapes[][2] = {{1, 30000}, {300, 100}, {3000, 10}};
    for (size_t i = 0; i < KH_COUNT_OF(shapes); i++) {
        sketch graph = ring_and_paths(on, 300, shapes[i][0], shapes[i][1]);
        for (int threads = 1; threads <= 3; threads += 2) {
            setting set = open_setting(&graph, &query, false, threads);
            assert_false(set.space.empty);
            for (uint32_t role = 0; role < 4; role++)
                assert_int_equal(set.space.roles[role].candidate_count, role < 3 ? 100 : 1);
            close_setting(&set);
        }
    }
}

static void a_large_space_is_compact_and_the_same_on_any_threads(void **state) {
    backend *on = backend_of(state);
    uint64_t seed = 1;
    sketch graph = draw_graph(on, &seed, (palette){.vertex_labels = 2}, 20000, 80000, 1);
    sketch query = sketch_cycle(on, 4);
    memcpy(query.labels, (uint8_t[]){1, 1, 2, 2}, 4);
    setting one = open_setting(&graph, &query, false, 1);
    setting many = open_setting(&graph, &query, false, 3);
    kh_ground ground = one.space.ground;
    assert_int_equal(ground.row_count, many.space.ground.row_count);
    assert_int_equal(ground.cell_count, many.space.ground.cell_count);
    assert_memory_equal(ground.rows, many.space.ground.rows, ground.row_count * sizeof(kh_row));
    assert_memory_equal(ground.cells, many.space.ground.cells, ground.cell_count * 8);

    uint64_t members = 0, with_heads = 0;
    for (uint32_t row = 0; row < ground.row_count; row++) {
        members += check_layout(&ground, row);
        with_heads += ground.rows[row].head > 0;
    }
    assert_in_range(ground.cell_count, 1, 10 * members);
    assert_in_range(with_heads, 1000, ground.row_count - 1000);
    assert_int_equal(one.space.roles[0].row, one.space.roles[1].row);
    assert_int_equal(one.space.relation_of[0][1], one.space.relation_of[1][0]);
    assert_int_equal(one.space.relation_of[1][2], one.space.relation_of[0][3]);
    close_setting(&one);
    close_setting(&many);
}

static void a_plain_space_is_cached_and_limits_the_degree(void **state) {
    backend *on = backend_of(state);
    sketch graph = blank_sketch(on, 10, false), path = sketch_path(on, 3);
    join_ranges(&graph, 6, 2, 1, 3);
    add_line(&graph, 7, 5);
    add_line(&graph, 7, 5);
    add_line(&graph, 5, 5);
    setting set = open_setting(&graph, &path, false, 1);
    assert_int_equal(set.space.classes[0].size, 6);
    assert_memory_equal(set.space.classes[0].members, ((uint32_t[]){7, 6, 1, 2, 3, 5}), 24);
    assert_int_equal(set.space.roles[0].limit, 6);
    assert_int_equal(set.space.roles[1].limit, 5);

    kh_space again;
    ASSERT_OK(on->context, kh_make_space(on->context, set.pool, set.graph, set.pattern, &again));
    assert_ptr_equal(again.ground.cells, set.space.ground.cells);
    assert_true(kh_ground_bytes_to_copy(on->context, &again) > 0);
    if (on->location == KINHOP_GPU) {
        kh_ground copy;
        ASSERT_OK(on->context, kh_ground_on_gpu(on->context, set.pool, &again, &copy));
        assert_int_equal(kh_ground_bytes_to_copy(on->context, &again), 0);
    }
    close_setting(&set);
}

/* ---- Regions ---- */

/* The ring is cut into arcs, each of which grows by the radius at both ends. */
static void regions_reach_the_radius_and_no_farther(void **state) {
    backend *on = backend_of(state);
    uint32_t count = 3 * 1024;
    sketch graph = sketch_cycle(on, count), query = sketch_path(on, 7);
    setting set = open_setting(&graph, &query, false, 1);
    kh_region_cutter cutter = {0};
    ASSERT_OK(on->context, kh_open_cutter(on->context, set.pool, set.graph, set.pattern, &cutter));
    assert_int_equal(cutter.search.location, on->location);
    assert_int_equal(cutter.centre.vertex, 3);
    assert_int_equal(cutter.centre.radius, 3);
    assert_int_equal(cutter.batch_count, 3);
    for (uint32_t batch = 0; batch < cutter.batch_count; batch++) {
        kh_space region;
        ASSERT_OK(on->context, kh_cut_region(on->context, set.pool, &cutter, batch, &region));
        assert_int_equal(region.classes[0].size, 1024 + 6);
        for (int role = 0; role < 7; role++)
            assert_int_equal(region.roles[role].candidate_count, 1024 + 2 * abs(role - 3));
    }
    kinhop_graph_free(cutter.graph);
    close_setting(&set);
}

/* Symmetric queries, in one piece and in two, whose copies straddle the batches. */
static void each_match_is_found_in_one_batch(void **state) {
    backend *on = backend_of(state);
    uint64_t count = effort(on, 2100, 3100, 9000);
    sketch graph = blank_sketch(on, count + 3, false);
    for (uint32_t place = 0; place < count; place++)
        for (uint32_t ahead = 1; ahead <= 2; ahead++)
            add_line(&graph, place * 11 % count, (place + ahead) * 11 % count);
    join_ranges(&graph, count, 1, count + 1, 2);
    memset(graph.labels + count, 1, 3);
    sketch triangle = sketch_cycle(on, 3), square = sketch_cycle(on, 4);
    sketch pieces = blank_sketch(on, 5, false);
    join_ranges(&pieces, 2, 1, 3, 2);
    add_line(&pieces, 3, 4);
    add_line(&pieces, 0, 1);
    memset(pieces.labels, 1, 2);

    const sketch *queries[] = {&triangle, &square, &pieces};
    uint64_t matches[] = {6 * count, 8 * count, 4 * (6 * count)};
    for (size_t i = 0; i < (on->is_slow ? 1 : KH_COUNT_OF(queries)); i++) {
        match_trial run = open_match_trial(&graph, queries[i], i);
        run.options.method = KINHOP_MATCH_REGIONS;
        check_count(&run, matches[i]);
        close_match_trial(&run);
    }
}

#define ON_THE_CPU(test) cmocka_unit_test_setup_teardown(test, open_cpu, close_backend)

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_THE_CPU(a_space_is_the_fixed_point_of_its_filters),
        ON_THE_CPU(long_chains_of_losses_are_followed_to_their_end),
        ON_THE_CPU(a_large_space_is_compact_and_the_same_on_any_threads),
        ON_EVERY_BACKEND(a_plain_space_is_cached_and_limits_the_degree),
        ON_EVERY_BACKEND(regions_reach_the_radius_and_no_farther),
        ON_EVERY_BACKEND(each_match_is_found_in_one_batch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
