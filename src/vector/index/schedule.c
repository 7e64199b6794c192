/* The rows of a batch do not see one another, so batches start small and grow with what has been
 * linked. A new index is linked from the top layer down, each starting as a copy of the one above.
 *
 * NSW links its lowest layer as GANNS does (Yu et al., ICDE 2022). Each group of rows is linked
 * apart from the rest, in order. Each is then one batch, whose rows choose from their walks and
 * from what they chose in their group. That is what inserting all of them in order would give, if
 * walks missed nothing. */
#include "vector/index/schedule.h"

enum {
    /* A batch is at most 1 / GROWTH of the turns before it, and 1 / SHARE of all. */
    GROWTH = 4,
    SHARE = 24,
    MOST_TURNS = 1 << 17,
    UPPER_BEAM = 32, /* the layers above only lead the way, and their small batches wait on walks */
    NOTE_BYTES = 32, /* with the room to sort it */
    STEPS_A_LOOK = 1 << 22 /* on a GPU, between waits for a report of progress */
};

static bool is_by_groups(const kinhop_index *index, uint32_t old_rows) {
    return index->method == KINHOP_KNN_NSW && old_rows == 0;
}

/* Linking within groups and merging them then wait on as many walks, one after another. */
static uint32_t group_turns(uint32_t rows) {
    return (uint32_t)ceil(sqrt(rows));
}

static uint32_t most_turns(const kinhop_index *index, uint32_t old_rows, uint32_t rows) {
    uint64_t turns = kh_min(kh_min((rows - old_rows) / GROWTH, rows / SHARE), MOST_TURNS);
    return (uint32_t)kh_max(turns, is_by_groups(index, old_rows) ? group_turns(rows) : 1);
}

/* NSW leaves half of a row for links back. */
static uint32_t most_links(const kinhop_index *index, bool prunes) {
    return prunes ? index->degree - 1 : index->degree / 2;
}

static uint64_t known_count(const kinhop_index *index, uint32_t old_rows, uint32_t rows) {
    return is_by_groups(index, old_rows) ? (uint64_t)rows * most_links(index, false) : 0;
}

uint64_t kh_linking_bytes(const kinhop_index *index, uint32_t old_rows, uint32_t rows) {
    uint64_t notes = (uint64_t)most_turns(index, old_rows, rows) * index->degree;
    return notes * (NOTE_BYTES + 2) + known_count(index, old_rows, rows) * sizeof(uint32_t);
}

static const kh_linking *linking_at(kinhop_location location) {
#if KH_HAVE_GPU
    if (location == KINHOP_GPU)
        return kh_gpu_linking();
#endif
    (void)location;
    return kh_cpu_linking();
}

kinhop_status kh_make_schedule(kinhop_context *context, kh_pool *scratch, const kinhop_index *index,
                               const kh_replica *replica, uint32_t old_rows, uint32_t rows,
                               kh_schedule *schedule) {
    kinhop_location location = kh_replica_location(replica);
    *schedule = (kh_schedule){.index = index,
                              .device = linking_at(location),
                              .location = location,
                              .linker = {.net = kh_net_of(index, replica, rows),
                                         .rows = rows,
                                         .most_turns = most_turns(index, old_rows, rows),
                                         .most_beam = index->beam},
                              .old_rows = old_rows,
                              .reports = true};
    if (is_by_groups(index, old_rows)) {
        uint64_t count = known_count(index, old_rows, rows);
        schedule->known = KH_NEW_AT(context, scratch, location, uint32_t, count);
        if (!schedule->known)
            return context->status;
        KH_TRY(kh_fill(context, schedule->known, location, 0xff, count * sizeof(uint32_t)));
    }
    return schedule->device->reserve(context, scratch, &schedule->linker);
}

/* How many of a layer's places have their rows. */
static uint32_t places_filled(uint32_t rows, uint32_t layer) {
    uint64_t places = kh_layer_places(rows, layer);
    return (uint32_t)(places - (places > 0 && kh_row_at(places - 1, layer) >= rows));
}

static kh_batch first_batch(const kh_schedule *schedule, uint32_t layer) {
    const kinhop_index *index = schedule->index;
    uint32_t first = places_filled(schedule->old_rows, layer);
    uint32_t count = places_filled(schedule->linker.rows, layer) - first;
    bool prunes = index->method == KINHOP_KNN_GRAPH || layer > 0;
    bool is_by_nsw = layer == 0 && schedule->known; /* which does not start from the layers above */
    /* Unpruned, row 0 links to all of the top layer, and a walk needs one step there. */
    bool is_top = layer > 0 && layer == schedule->linker.net.layer_count - 1;
    /* A full row is pruned again for each link back, which only the GPU can afford. */
    uint32_t spare_links = schedule->location == KINHOP_HOST ? index->degree / 8 : 0;
    kh_width width =
        kh_fixed_width(layer > 0 ? (uint32_t)kh_min(index->beam, UPPER_BEAM) : index->beam);
    width.front = index->front;
    return (kh_batch){.order = {layer, first, count, count > 0 ? kh_golden_step(count) : 0,
                                schedule->old_rows == 0 && !is_by_nsw ? KH_NO_RISERS : KH_ALL_ROWS},
                      .width = width,
                      .most_links = most_links(index, prunes),
                      .filled_links = index->degree - 1 - spare_links,
                      .prunes = prunes && !is_top,
                      .descends = !is_by_nsw};
}

/* Progress is that of the lowest layer, which has nearly all of the work. */
static kinhop_status report(kinhop_context *context, const kh_schedule *schedule,
                            const kh_batch *batch, uint64_t done, uint64_t total) {
    if (!schedule->reports)
        return KINHOP_OK;
    uint64_t turns_a_look = STEPS_A_LOOK / batch->width.most;
    if (context->options.progress && batch->begin / turns_a_look != batch->end / turns_a_look)
        KH_TRY(kh_wait(context, schedule->location));
    return kh_progress(context, batch->order.layer == 0 ? done : 0, total);
}

/* Links from the batch's end up to `last`, in a layer that began with `seeded` rows. */
static kinhop_status link_turns(kinhop_context *context, const kh_schedule *schedule,
                                kh_batch batch, uint32_t seeded, uint32_t last) {
    const kh_linker *linker = &schedule->linker;
    while (batch.end < last) {
        uint64_t turns = kh_min(kh_max((seeded + batch.end) / GROWTH, 1), linker->most_turns);
        batch.begin = batch.end;
        batch.end = (uint32_t)kh_min(batch.begin + turns, last);
        KH_TRY(schedule->device->link(context, linker, &batch));
        KH_TRY(report(context, schedule, &batch, batch.end, linker->rows - schedule->old_rows));
    }
    return KINHOP_OK;
}

static kinhop_status link_in_batches(kinhop_context *context, const kh_schedule *schedule,
                                     uint32_t layer) {
    const kh_linker *linker = &schedule->linker;
    kh_batch batch = first_batch(schedule, layer);
    uint32_t seeded = 0;
    if (batch.order.players == KH_NO_RISERS && layer + 1 < linker->net.layer_count) {
        seeded = places_filled(linker->rows, layer + 1);
        KH_TRY(schedule->device->seed(context, linker, layer, seeded));
    }
    return link_turns(context, schedule, batch, seeded,
                      batch.order.count - (layer == 0 ? schedule->held_turns : 0));
}

static kinhop_status link_by_groups(kinhop_context *context, const kh_schedule *schedule) {
    const kh_linker *linker = &schedule->linker;
    uint64_t rows = linker->rows - schedule->held_turns;
    uint32_t group = group_turns(linker->rows);
    kh_batch batch = first_batch(schedule, 0);
    batch.known = schedule->known;
    /* As many groups at once as a GPU runs, or a few for each thread. */
    uint64_t at_once = schedule->location == KINHOP_GPU ? 4096 : 4 * (uint64_t)context->threads;
    for (; batch.end < rows; batch.begin = batch.end) {
        batch.end = (uint32_t)kh_min(batch.begin + at_once * group, rows);
        KH_TRY(schedule->device->link_groups(context, linker, &batch, group));
        KH_TRY(report(context, schedule, &batch, batch.end / 2, rows));
    }
    KH_TRY(kh_fill(context, linker->net.links[0], schedule->location, 0xff,
                   linker->net.degree * sizeof(uint32_t)));
    for (batch.begin = batch.end = 0; batch.end < rows; batch.begin = batch.end) {
        batch.end = (uint32_t)kh_min(batch.begin + group, rows);
        KH_TRY(schedule->device->link(context, linker, &batch));
        KH_TRY(report(context, schedule, &batch, (rows + batch.end) / 2, rows));
    }
    batch.order.players = KH_RISERS; /* walks start at them, so they cannot be held back */
    return link_turns(context, schedule, batch, 0, batch.order.count);
}

kinhop_status kh_link_rows(kinhop_context *context, const kh_schedule *schedule) {
    uint32_t layers = schedule->linker.net.layer_count;
    for (uint32_t nth = 0; nth < layers; nth++) {
        /* Added rows go from the bottom up, so that no walk starts at a row that has no links. */
        uint32_t layer = schedule->old_rows == 0 ? layers - 1 - nth : nth;
        if (layer == 0 && schedule->known)
            KH_TRY(link_by_groups(context, schedule));
        else
            KH_TRY(link_in_batches(context, schedule, layer));
    }
    return kh_wait(context, schedule->location);
}

kinhop_status kh_link_held_rows(kinhop_context *context, const kh_schedule *schedule) {
    kh_batch batch = first_batch(schedule, 0);
    batch.order.players = KH_NO_RISERS;
    batch.end = batch.order.count - schedule->held_turns;
    KH_TRY(link_turns(context, schedule, batch, 0, batch.order.count));
    return kh_wait(context, schedule->location);
}
