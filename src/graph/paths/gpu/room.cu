#include "graph/paths/gpu/room.cuh"

#include "gpu/channels.cuh"

static kh_traversal carve_traversal(kh_carver *carver, kh_frontier frontier, uint32_t vertex_count,
                                    size_t length_size) {
    uint64_t words = kh_bitmap_words(vertex_count);
    frontier.waiting = kh_carve<uint32_t>(carver, 2 * words);
    return {frontier, carver->block ? frontier.waiting + words : NULL,
            kh_carve<char>(carver, kh_round_up(vertex_count, 4) * length_size), NULL};
}

static void carve_room(const kinhop_context *context, kh_carver *carver, const kh_rows *rows,
                       kh_room *room) {
    kh_frontier frontier = kh_frontier_for(rows);
    frontier.cut = kh_carve<unsigned long long>(carver, 1);
    frontier.pieces = kh_carve<kh_piece>(carver, kh_most_pieces(rows));
    room->team = kh_carve_team(context, carver);
    room->search = carve_traversal(carver, frontier, rows->vertex_count, sizeof(int64_t));
    room->tight = carve_traversal(carver, frontier, rows->vertex_count, sizeof(int32_t));
}

kinhop_status kh_open_mailbox(kinhop_context *context, kh_mailbox **mailbox) {
    return kh_carve_channel(context, mailbox, [](kh_carver *) {});
}

kinhop_status kh_open_room(kinhop_context *context, const kh_search *search, kh_room *room) {
    KH_TRY(kh_carve_channel(context, &room->mailbox, [&](kh_carver *carver) {
        carve_room(context, carver, &search->rows, room);
    }));
    room->search.course = &room->mailbox->courses[0];
    room->tight.course = &room->mailbox->courses[1];
    return KINHOP_OK;
}

static __global__ void clear(kh_traversal traversal, uint64_t quads, uint4 unreached) {
    KH_FOR_EACH (quad, quads) {
        ((uint4 *)traversal.lengths)[quad] = unreached;
    }
    KH_FOR_EACH (word, 2 * KH_WARP * (uint64_t)traversal.frontier.chunks) {
        traversal.frontier.waiting[word] = 0;
    }
    if (blockIdx.x == 0 && threadIdx.x == 0)
        *traversal.frontier.cut = 0;
}

kinhop_status kh_clear_traversal(kinhop_context *context, const kh_traversal *traversal,
                                 kh_scale scale, uint32_t vertex_count) {
    uint64_t quads = kh_divide_up(vertex_count * kh_length_size(scale), sizeof(uint4));
    unsigned high = KH_NARROW_UNREACHED;
    unsigned low = scale == KH_NARROW ? high : UINT32_MAX;
    return kh_launch(context, clear, kh_grid_for(context, quads), *traversal, quads,
                     uint4{low, high, low, high});
}

static __global__ void seed(kh_traversal traversal, kh_scale scale, const uint32_t *sources,
                            uint32_t count, const void *searched, kh_scale searched_scale) {
    KH_FOR_EACH (i, count) {
        uint32_t source = sources[i];
        if (searched && kh_length_at(searched, searched_scale, source) != 0)
            continue;
        if (scale == KH_NARROW)
            ((int32_t *)traversal.lengths)[source] = 0;
        else
            ((int64_t *)traversal.lengths)[source] = 0;
        kh_set_bit(traversal.frontier.waiting, source);
    }
}

kinhop_status kh_seed_traversal(kinhop_context *context, const kh_search *search,
                                const kh_room *room, const kh_traversal *traversal) {
    bool tight = traversal == &room->tight;
    uint32_t *sources = room->mailbox->sources;
    for (uint64_t first = 0; first < search->source_count; first += KH_SOURCES_AT_ONCE) {
        uint32_t count = (uint32_t)kh_min(search->source_count - first, KH_SOURCES_AT_ONCE);
        if (first > 0)
            KH_TRY(kh_gpu_wait(context));
        memcpy(sources, search->sources + first, count * sizeof *sources);
        KH_TRY(kh_launch(context, seed, kh_grid_for(context, count), *traversal,
                         tight ? KH_NARROW : search->scale, sources, count,
                         tight ? search->lengths : NULL, search->scale));
    }
    return KINHOP_OK;
}

kinhop_status kh_start_search(kinhop_context *context, kh_search *search, kh_room *room) {
    KH_TRY(kh_open_room(context, search, room));
    search->lengths = room->search.lengths;
    *room->search.course = kh_first_course(search);
    KH_TRY(kh_clear_traversal(context, &room->search, search->scale, search->rows.vertex_count));
    return kh_seed_traversal(context, search, room, &room->search);
}
