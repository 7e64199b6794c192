/* The walk on the CPU. Its cost is cache misses, so each step asks for all of its codes at once. */
#include "vector/index/cpu/walker.h"

enum {
    VISITED_A_CANDIDATE = 64, /* a walk sees about 25 rows for each place in its beam */
    MIN_VISITED = 512,
    MAX_VISITED = 1 << 16
};

static uint32_t visited_size(uint32_t width) {
    uint64_t wanted = kh_max((uint64_t)width * VISITED_A_CANDIDATE, MIN_VISITED);
    return 1U << kh_bits_below(kh_min(wanted, MAX_VISITED));
}

kinhop_status kh_make_walkers(kinhop_context *context, kh_pool *pool, const kh_net *net,
                              int threads, uint32_t candidates, kh_walker **walkers) {
    size_t vector_bytes = kh_round_up(net->coding.dimensions, KH_SPAN) * sizeof(float);
    size_t visited_bytes = visited_size(candidates) * sizeof(uint32_t);
    size_t beam_bytes = kh_round_up((candidates + 1) * sizeof(kh_candidate), KH_LINE_BYTES);
    size_t own_bytes = 2 * vector_bytes + visited_bytes + beam_bytes;
    *walkers = kh_allocate(context, pool, threads, sizeof(kh_walker) + own_bytes);
    if (!*walkers)
        return KINHOP_NO_MEMORY;
    kh_instructions instructions = kh_cpu_instructions();
    char *room = (char *)(*walkers + threads);
    for (int thread = 0; thread < threads; thread++, room += own_bytes)
        (*walkers)[thread] = (kh_walker){.net = net,
                                         .measure = kh_pick_gap_loop(instructions),
                                         .exact = kh_pick_distance_loops(instructions),
                                         .probe = room,
                                         .widened = (float *)(room + vector_bytes),
                                         .visited = (uint32_t *)(room + 2 * vector_bytes),
                                         .beam = (kh_candidate *)(room + own_bytes - beam_bytes)};
    return KINHOP_OK;
}

uint32_t kh_admit(kh_walker *walker, kh_candidate newcomer, uint32_t width, uint32_t twin_room) {
    kh_candidate *beam = walker->beam;
    uint32_t place = kh_place_in_beam(beam, walker->count, kh_gap_of(newcomer));
    if (place == width || kh_is_redundant(walker->net, beam, place, newcomer, twin_room))
        return width;
    memmove(beam + place + 1, beam + place, (walker->count - place) * sizeof *beam);
    beam[place] = newcomer;
    walker->count += walker->count < width;
    return place;
}

/* Lists the links that are not known to have been seen, and starts to load their codes. */
static uint32_t list_fresh(kh_walker *walker, const uint32_t *links, uint32_t count, uint32_t mask,
                           uint32_t *fresh) {
    uint32_t *visited = walker->visited;
    uint32_t listed = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t row = links[i];
        fresh[listed] = row;
        listed += (visited[row & mask] != row) & (row != KINHOP_NONE);
        visited[row & mask] = row;
    }
    for (uint32_t i = 0; i < listed; i++)
        kh_prefetch(kh_code_of(walker->net, fresh[i]), walker->net->code_bytes);
    return listed;
}

/* Explores one row, and returns the first place that a newcomer took, or `width`. */
static uint32_t explore(kh_walker *walker, uint32_t layer, const uint32_t *links, uint32_t count,
                        uint32_t width, uint32_t twin_room, uint32_t mask) {
    const kh_net *net = walker->net;
    uint32_t fresh[KINHOP_MAX_DEGREE];
    uint32_t gaps[KINHOP_MAX_DEGREE];
    count = list_fresh(walker, links, count, mask, fresh);
    walker->measure(net, walker->probe, fresh, count, gaps);

    uint32_t bound = walker->count < width ? KH_NO_GAP : kh_gap_of(walker->beam[width - 1]);
    kh_candidate near[KINHOP_MAX_DEGREE];
    uint32_t near_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        near[near_count] = kh_make_candidate(gaps[i], fresh[i]);
        near_count += gaps[i] < bound;
    }
    uint32_t first = width;
    for (uint32_t i = 0; i < near_count; i++) {
        uint32_t place = kh_admit(walker, near[i], width, twin_room);
        if (place < width)
            kh_prefetch(kh_links_of(net, layer, kh_row_of(near[i])), net->degree * sizeof *links);
        first = place < first ? place : first;
    }
    return first;
}

void kh_walk(kh_walker *walker, uint32_t layer, uint32_t start, uint32_t width, uint32_t twin_room,
             uint32_t shunned) {
    const kh_net *net = walker->net;
    uint32_t mask = visited_size(width) - 1;
    memset(walker->visited, 0xff, (mask + 1) * sizeof *walker->visited);
    walker->count = 0;
    explore(walker, layer, &start, 1, width, twin_room, mask);
    for (uint32_t next = 0; next < walker->count;) {
        if (walker->beam[next] & KH_EXPLORED) {
            next++;
            continue;
        }
        uint32_t row = kh_row_of(walker->beam[next]);
        walker->beam[next] |= KH_EXPLORED;
        const uint32_t *links = kh_links_of(net, layer, row);
        uint32_t spared[KINHOP_MAX_DEGREE];
        if (row == shunned) {
            for (uint32_t slot = 0; slot < net->degree; slot++)
                spared[slot] = kh_spared_link(net, row, slot, links[slot]);
            links = spared;
        }
        next = (uint32_t)kh_min(next,
                                explore(walker, layer, links, net->degree, width, twin_room, mask));
    }
}

uint32_t kh_descend(kh_walker *walker, uint32_t layer) {
    uint32_t start = 0;
    for (uint32_t above = walker->net->layer_count - 1; above > layer; above--) {
        kh_walk(walker, above, start, 1, 0, KINHOP_NONE);
        start = kh_row_of(walker->beam[0]);
    }
    return start;
}
