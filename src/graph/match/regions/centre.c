#include "graph/match/regions/centre.h"

static kh_pattern_centre centre_on(const kh_pattern *pattern, uint32_t vertex) {
    kh_pattern_centre centre = {vertex, 0, {kh_bits_through(pattern->size - 1)}};
    for (uint64_t ring = kh_bit(vertex);; centre.radius++) {
        uint64_t farther = centre.roles_at[centre.radius] & ~ring;
        centre.roles_at[centre.radius + 1] = farther;
        ring = kh_neighbours_of_roles(pattern, ring) & farther;
        if (!ring)
            return centre;
    }
}

static double candidates_an_edge(const kh_pattern *pattern, const kh_space *space,
                                 uint32_t vertex) {
    return space->roles[vertex].candidate_count /
           (1.0 + kh_count_bits(pattern->neighbours[vertex]));
}

static bool is_better_centre(const kh_pattern *pattern, const kh_space *space,
                             const kh_pattern_centre *a, const kh_pattern_centre *b) {
    uint32_t outside_a = kh_count_bits(a->roles_at[a->radius + 1]);
    uint32_t outside_b = kh_count_bits(b->roles_at[b->radius + 1]);
    if (outside_a != outside_b)
        return outside_a < outside_b;
    if (a->radius != b->radius)
        return a->radius < b->radius;
    return candidates_an_edge(pattern, space, a->vertex) <
           candidates_an_edge(pattern, space, b->vertex);
}

kh_pattern_centre kh_find_centre(const kh_pattern *pattern, const kh_space *space) {
    kh_pattern_centre best = centre_on(pattern, 0);
    for (uint32_t vertex = 1; vertex < pattern->size; vertex++) {
        kh_pattern_centre other = centre_on(pattern, vertex);
        if (is_better_centre(pattern, space, &other, &best))
            best = other;
    }
    return best;
}
