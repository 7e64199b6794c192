/* Linking on the GPU, by the rules of linking.h: a warp a row. */
#include "gpu/sort.cuh"
#include "vector/index/gpu/walk.cuh"
#include "vector/index/linking.h"

/* Notes are pairs of words: the key, and the row that left it. They start out in order of turn, and
 * the sort keeps that. */
struct linking_job {
    kh_net net;
    kh_batch batch;
    kh_walk_layout layout;
    uint64_t *keys;
    uint64_t *senders;
    uint32_t note_count;
};

/* ---- Choosing links ---- */

/* Leaves at the front of the beam at most `most` candidates, none occluded by a nearer one. */
template <typename Kind>
static __device__ inline void prune(const kh_net &net, kh_walker &walker, uint32_t most) {
    for (uint32_t chosen = 1; chosen < min(walker.count, most); chosen++) {
        kh_probe_code<Kind>(net, kh_row_of(walker.beam[chosen - 1]), walker.probe);
        uint32_t kept = chosen;
        for (uint32_t base = chosen; base < walker.count; base += KH_WARP) {
            bool is_real = base + kh_lane() < walker.count;
            kh_candidate candidate = is_real ? walker.beam[base + kh_lane()] : 0;
            uint32_t gap =
                kh_gap_to<Kind>(net, walker, is_real ? kh_row_of(candidate) : KINHOP_NONE);
            bool stays = is_real && !kh_is_occluded(&net.coding, gap, kh_gap_of(candidate));
            unsigned staying = __ballot_sync(KH_ALL_LANES, stays);
            if (stays)
                walker.beam[kept + kh_lanes_before(staying)] = candidate;
            kept += __popc(staying);
        }
        walker.count = kept;
        __syncwarp();
    }
}

/* Chooses at most `most` links from the beam, and writes all of a row's but the thread. */
template <typename Kind>
static __device__ inline void choose(const linking_job &job, kh_walker &walker, uint32_t most,
                                     uint32_t *links) {
    uint32_t filled = job.batch.filled_links;
    if (job.batch.prunes && filled < walker.count) {
        kh_candidate *links_to_be = (kh_candidate *)walker.visited;
        for (uint32_t slot = kh_lane(); slot < filled; slot += KH_WARP)
            links_to_be[slot] = walker.beam[slot];
        prune<Kind>(job.net, walker, most);
        if (walker.count < filled) {
            for (uint32_t slot = kh_lane(); slot < filled; slot += KH_WARP)
                links_to_be[slot] =
                    kh_filled_link(links_to_be, walker.beam, filled - walker.count, slot);
            __syncwarp();
            for (uint32_t slot = kh_lane(); slot < filled; slot += KH_WARP)
                walker.beam[slot] = links_to_be[slot];
            walker.count = filled;
            __syncwarp();
        }
    }
    walker.count = min(walker.count, most);
    for (uint32_t slot = kh_lane(); slot < job.net.degree - 1; slot += KH_WARP)
        links[slot] = slot < walker.count ? kh_row_of(walker.beam[slot]) : KINHOP_NONE;
    __syncwarp();
}

/* Puts the listed rows, and one `more` from each lane, in a beam that has room for them all. */
template <typename Kind>
static __device__ inline void admit_rows(const kh_net &net, kh_walker &walker,
                                         const uint32_t *listed, uint32_t count, uint32_t more) {
#pragma unroll 1
    for (uint32_t base = 0; base < count + KH_WARP; base += KH_WARP) {
        uint32_t row = base < count ? kh_row_from(listed, base + kh_lane(), count) : more;
        uint32_t gap = kh_gap_to<Kind>(net, walker, row);
        uint32_t real = kh_append(walker.tray, 0, row != KINHOP_NONE, kh_make_candidate(gap, row));
        __syncwarp();
        if (real > 0)
            kh_merge(net, walker, walker.tray, real, KH_NO_GAP, kh_fixed_width(UINT32_MAX));
    }
}

/* Offers a row another link from each lane. It takes them all while it has room, and else chooses
 * anew. */
template <typename Kind>
static __device__ inline void offer(const linking_job &job, kh_walker &walker, uint32_t row,
                                    uint32_t offered) {
    const kh_net &net = job.net;
    uint32_t room = net.degree - 1;
    uint32_t *links = kh_links_of(&net, job.batch.order.layer, row);
    uint32_t used = 0; /* up to the last link, since threading a twin may leave holes */
    for (uint32_t base = 0; base < room; base += KH_WARP) {
        unsigned real =
            __ballot_sync(KH_ALL_LANES, kh_row_from(links, base + kh_lane(), room) != KINHOP_NONE);
        used = real ? base + KH_WARP - __clz(real) : used;
    }
    unsigned offering = __ballot_sync(KH_ALL_LANES, offered != KINHOP_NONE);
    __syncwarp();
    if (used + __popc(offering) <= room) {
        if (offered != KINHOP_NONE)
            links[used + kh_lanes_before(offering)] = offered;
        return;
    }
    kh_probe_code<Kind>(net, row, walker.probe);
    kh_empty_beam(walker);
    admit_rows<Kind>(net, walker, links, room, offered);
    choose<Kind>(job, walker, room, links);
}

/* ---- Batches ---- */

/* Writes only its own row's links, which no walk can reach yet. */
template <typename Kind>
static __global__ void KH_WALK_BOUNDS propose(linking_job job) {
    const kh_net &net = job.net;
    const kh_batch &batch = job.batch;
    uint32_t layer = batch.order.layer;
    uint32_t turn = batch.begin + blockIdx.x;
    uint32_t row = kh_row_of_turn(&batch.order, turn);
    uint64_t host_key = KH_NO_NOTE;
    kh_walker walker = kh_make_walker(job.layout);
    if (!kh_sits_out(&batch.order, row)) {
        kh_probe_code<Kind>(net, row, walker.probe);
        kh_candidate start =
            kh_descend<Kind>(net, walker, 0, batch.descends ? net.layer_count - 1 : layer, layer);
        kh_walk_layer<Kind>(net, walker, layer, start, batch.width);
        uint32_t host = kh_host_of(&net, layer, row, kh_row_of(walker.beam[0]));
        host_key = kh_note_key(host, true, kh_gap_of(walker.beam[0]));
        uint32_t *links = kh_links_of(&net, layer, row);
        if (kh_lane() == 0)
            links[net.degree - 1] = kh_links_of(&net, layer, host)[net.degree - 1];
        if (batch.known)
            admit_rows<Kind>(net, walker, batch.known + (uint64_t)turn * batch.most_links,
                             batch.most_links, KINHOP_NONE);
        choose<Kind>(job, walker, batch.most_links, links);
        if (kh_are_twins(&net, row, kh_row_of(walker.beam[0])))
            walker.count = 0;
    }
    uint64_t first_note = (uint64_t)blockIdx.x * (batch.most_links + 1);
    for (uint32_t slot = kh_lane(); slot <= batch.most_links; slot += KH_WARP) {
        uint64_t key = slot == batch.most_links ? host_key : KH_NO_NOTE;
        if (slot < walker.count)
            key = kh_note_key(kh_row_of(walker.beam[slot]), false, kh_gap_of(walker.beam[slot]));
        job.keys[first_note + slot] = key;
        job.senders[first_note + slot] = row;
    }
}

static __device__ inline bool starts_run(const linking_job &job, uint32_t note) {
    return note == 0 || !kh_are_of_one_run(job.keys[note - 1], job.keys[note]);
}

/* A warp takes the runs that start among a few notes. */
template <typename Kind>
static __global__ void KH_WALK_BOUNDS link_back(linking_job job, uint32_t notes_a_warp) {
    static_assert(KH_NOTES_A_ROW == KH_WARP, "A lane reads a note.");
    kh_walker walker = kh_make_walker(job.layout);
    uint32_t first = blockIdx.x * notes_a_warp;
    uint32_t own = first + kh_lane();
    bool is_start = kh_lane() < notes_a_warp && own < job.note_count &&
                    !kh_is_for_host(job.keys[own]) && starts_run(job, own);
    for (unsigned starts = __ballot_sync(KH_ALL_LANES, is_start); starts != 0;
         starts &= starts - 1) {
        uint32_t run = first + __ffs(starts) - 1;
        uint32_t note = run + kh_lane();
        uint32_t offered = KINHOP_NONE;
        if (note < job.note_count && kh_are_of_one_run(job.keys[note], job.keys[run]))
            offered = (uint32_t)job.senders[note];
        if (offered != KINHOP_NONE && note > run && job.keys[note] == job.keys[note - 1] &&
            kh_are_twins(&job.net, offered, (uint32_t)job.senders[note - 1]))
            offered = KINHOP_NONE;
        offer<Kind>(job, walker, kh_addressee(job.keys[run]), offered);
    }
}

static __global__ void thread_rows(linking_job job) {
    KH_FOR_EACH (note, job.note_count) {
        uint64_t key = job.keys[note];
        if (key != KH_NO_NOTE && kh_is_for_host(key))
            kh_thread_after(&job.net, job.batch.order.layer,
                            starts_run(job, (uint32_t)note) ? kh_addressee(key)
                                                            : (uint32_t)job.senders[note - 1],
                            (uint32_t)job.senders[note]);
    }
}

static linking_job job_for(const kh_linker *linker, const kh_batch *batch) {
    return {linker->net, *batch, kh_lay_out_walk(linker->net, kh_candidate_room(linker), 0),
            NULL,        NULL,   0};
}

static kinhop_status link_batch(kinhop_context *context, const kh_linker *linker,
                                const kh_batch *batch) {
    kh_sorter *notes = (kh_sorter *)linker->room;
    const kh_coding &coding = linker->net.coding;
    uint32_t turns = batch->end - batch->begin;
    linking_job job = job_for(linker, batch);
    job.keys = notes->keys;
    job.senders = notes->values;
    job.note_count = turns * (batch->most_links + 1);
    KH_TRY(kh_launch(context, KH_KERNEL_FOR(propose, coding), kh_grid_of_walks(job.layout, turns),
                     job));
    KH_TRY(kh_run_sorter(context, notes, job.note_count));
    job.keys = notes->keys;
    job.senders = notes->values;

    /* A warp's runs wait on one another, so it gets no more than it takes to fill the GPU. */
    uint64_t resident = (uint64_t)context->gpu->multiprocessors * KH_WALKS_A_PROCESSOR;
    uint32_t notes_a_warp = (uint32_t)kh_min(kh_divide_up(job.note_count, 2 * resident), KH_WARP);
    uint64_t warps = kh_divide_up(job.note_count, notes_a_warp);
    /* Without a filter, more of the cache is left for codes. */
    job.layout.end = job.layout.visited + linker->net.degree * sizeof(kh_candidate);
    KH_TRY(kh_launch(context, KH_KERNEL_FOR(link_back, coding), kh_grid_of_walks(job.layout, warps),
                     job, notes_a_warp));
    return kh_launch(context, thread_rows, kh_grid_for(context, job.note_count), job);
}

/* ---- Groups ---- */

/* A block, of one warp, owns a group, whose rows link only to one another. */
template <typename Kind>
static __global__ void __launch_bounds__(KH_WARP)
    link_group(linking_job job, uint32_t group_turns) {
    const kh_net &net = job.net;
    const kh_batch &batch = job.batch;
    kh_walker walker = kh_make_walker(job.layout);
    uint32_t begin = batch.begin + blockIdx.x * group_turns;
    uint32_t start = kh_row_of_turn(&batch.order, begin);
    for (uint32_t turn = begin + 1; turn < min(begin + group_turns, batch.end); turn++) {
        uint32_t row = kh_row_of_turn(&batch.order, turn);
        uint32_t *links = kh_links_of(&net, 0, row);
        kh_probe_code<Kind>(net, row, walker.probe);
        kh_walk_layer<Kind>(net, walker, 0, kh_descend<Kind>(net, walker, start, 0, 0),
                            batch.width);
        choose<Kind>(job, walker, batch.most_links, links);
        uint32_t count = walker.count;
        for (uint32_t slot = kh_lane(); slot < count; slot += KH_WARP)
            batch.known[(uint64_t)turn * batch.most_links + slot] = links[slot];
        if (!kh_are_twins(&net, row, links[0]))
            for (uint32_t slot = 0; slot < count; slot++)
                offer<Kind>(job, walker, links[slot], kh_lane() == 0 ? row : KINHOP_NONE);
    }
}

static kinhop_status link_groups(kinhop_context *context, const kh_linker *linker,
                                 const kh_batch *batch, uint32_t group_turns) {
    linking_job job = job_for(linker, batch);
    kh_grid grid = {kh_divide_up(batch->end - batch->begin, group_turns), KH_WARP, job.layout.end};
    return kh_launch(context, KH_KERNEL_FOR(link_group, linker->net.coding), grid, job,
                     group_turns);
}

/* ---- Setting up ---- */

static kinhop_status reserve(kinhop_context *context, kh_pool *scratch, kh_linker *linker) {
    kh_sorter *notes = KH_NEW_ZEROED(context, scratch, kh_sorter, 1);
    if (!notes)
        return KINHOP_NO_MEMORY;
    linker->room = notes;
    uint64_t count = (uint64_t)linker->most_turns * linker->net.degree;
    notes->end_bit = KH_NOTE_ROW_SHIFT + kh_bits_below((uint64_t)linker->rows + 1);
    KH_TRY(kh_gpu_new(context, scratch, count, &notes->keys));
    KH_TRY(kh_gpu_new(context, scratch, count, &notes->values));
    return kh_equip_sorter(context, scratch, notes, count);
}

static __global__ void copy_down(kh_net net, uint32_t layer, uint32_t places_above) {
    KH_FOR_EACH (index, (uint64_t)places_above * net.degree) {
        uint32_t row = (uint32_t)kh_row_at(index / net.degree, layer + 1);
        kh_links_of(&net, layer, row)[index % net.degree] = net.links[layer + 1][index];
    }
}

static kinhop_status seed(kinhop_context *context, const kh_linker *linker, uint32_t layer,
                          uint32_t places_above) {
    return kh_launch(context, copy_down,
                     kh_grid_for(context, (uint64_t)places_above * linker->net.degree), linker->net,
                     layer, places_above);
}

const kh_linking *kh_gpu_linking(void) {
    static const kh_linking linking = {reserve, seed, link_batch, link_groups};
    return &linking;
}
