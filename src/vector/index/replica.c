#include "vector/index/replica.h"

#include "core/shortage.h"
#include "gpu/runtime.h"

static uint64_t layer_bytes(const kinhop_index *index, uint64_t rows, uint32_t layer) {
    return kh_layer_places(rows, layer) * index->degree * sizeof(uint32_t);
}

uint64_t kh_net_bytes(const kinhop_index *index, uint64_t rows) {
    uint64_t bytes = rows * kh_code_bytes(&index->coding);
    for (uint32_t layer = 0; layer < kh_layer_count(rows); layer++)
        bytes += layer_bytes(index, rows, layer);
    return bytes;
}

/* With the buckets, if it has them. */
static uint64_t searched_bytes(const kinhop_index *index, uint64_t rows) {
    const kh_lsh_shape *shape = &index->hashing.shape;
    return kh_net_bytes(index, rows) + (shape->tables > 0 ? kh_lsh_bytes(shape, rows) : 0);
}

kh_net kh_net_of(const kinhop_index *index, const kh_replica *replica, uint32_t rows) {
    kh_net net = {.coding = index->coding,
                  .code_bytes = kh_code_bytes(&index->coding),
                  .degree = index->degree,
                  .layer_count = kh_layer_count(rows),
                  .codes = replica->codes};
    if (replica->device != KH_ON_HOST)
        net.coding.centre = replica->centre;
    memcpy(net.links, replica->links, sizeof net.links);
    return net;
}

/* ---- The GPU's memory ---- */

kinhop_status kh_gpu_budget(kinhop_context *context, uint64_t gpu_bytes, uint64_t *budget) {
    uint64_t free_bytes = 0;
    KH_TRY(kh_gpu_start(context));
    KH_TRY(KH_ON_GPU(kh_gpu_free_bytes(context, &free_bytes)));
    *budget = kh_min(free_bytes - free_bytes / 16, gpu_bytes ? gpu_bytes : UINT64_MAX);
    return KINHOP_OK;
}

kinhop_status kh_require_gpu_bytes(kinhop_context *context, uint64_t bytes, uint64_t budget) {
    if (bytes <= budget)
        return KINHOP_OK;
    return KH_FAIL(context, KINHOP_NO_MEMORY,
                   "The index needs at least %s of GPU memory, and may have %s.",
                   kh_spell_bytes((double)bytes).text, kh_spell_bytes((double)budget).text);
}

uint64_t kh_gpu_bytes_left(const kinhop_index *index, const kh_replica *replica,
                           uint64_t gpu_bytes) {
    uint64_t rows = kh_max(replica->capacity, replica->vectors.rows);
    uint64_t held = searched_bytes(index, rows);
    uint64_t least = 1;
    if (replica->vectors.location == KINHOP_GPU) {
        held += rows * kh_point_bytes(&replica->vectors);
        least = KH_SEARCH_BYTES; /* which was set aside when they were put there */
    }
    return gpu_bytes == 0 ? 0 : kh_max(gpu_bytes - kh_min(held, gpu_bytes), least);
}

/* ---- Making and copying ---- */

kinhop_status kh_allocate_net(kinhop_context *context, kh_pool *pool, const kinhop_index *index,
                              kinhop_location location, uint32_t capacity, kh_replica *replica) {
    replica->device = kh_device_at(context, location);
    replica->codes =
        kh_allocate_at(context, pool, location, kh_net_bytes(index, capacity), sizeof(uint8_t));
    if (!replica->codes)
        return context->status;
    uint8_t *links = replica->codes + (uint64_t)capacity * kh_code_bytes(&index->coding);
    uint64_t link_bytes = 0;
    for (uint32_t layer = 0; layer < kh_layer_count(capacity); layer++) {
        replica->links[layer] = (uint32_t *)(links + link_bytes);
        link_bytes += layer_bytes(index, capacity, layer);
    }
    KH_TRY(kh_fill(context, links, location, 0xff, link_bytes));
    if (location == KINHOP_HOST)
        return KINHOP_OK;
    return kh_duplicate(context, pool, index->coding.centre, KINHOP_HOST,
                        index->coding.dimensions * sizeof(double), location,
                        (const void **)&replica->centre);
}

static kinhop_status place_vectors(kinhop_context *context, const kinhop_index *index,
                                   uint64_t rows, uint64_t gpu_bytes, uint64_t spare_bytes,
                                   kinhop_location *location) {
    uint64_t budget = 0;
    KH_TRY(kh_gpu_budget(context, gpu_bytes, &budget));
    uint64_t needed = searched_bytes(index, rows) + spare_bytes;
    if (index->roster.labels)
        needed += rows * sizeof(uint64_t);
    uint64_t wanted = needed + rows * kh_point_bytes(&index->home.vectors) + KH_SEARCH_BYTES;
    *location = wanted <= budget ? KINHOP_GPU : KINHOP_HOST;
    return kh_require_gpu_bytes(context, needed, budget);
}

kinhop_status kh_copy_replica(kinhop_context *context, kh_pool *pool, const kinhop_index *index,
                              kinhop_location location, uint32_t capacity, uint64_t gpu_bytes,
                              uint64_t spare_bytes, kh_replica *copy) {
    const kh_replica *home = &index->home;
    uint32_t rows = index->roster.rows;
    uint32_t room = capacity ? capacity : rows;
    kinhop_location vector_location = location;
    if (location == KINHOP_GPU)
        KH_TRY(place_vectors(context, index, room, gpu_bytes, spare_bytes, &vector_location));

    *copy = (kh_replica){.capacity = capacity, .vectors = home->vectors};
    if (capacity > 0 || vector_location == KINHOP_GPU || home->vectors.location == KINHOP_GPU) {
        void *block =
            kh_allocate_at(context, pool, vector_location, room, kh_point_bytes(&home->vectors));
        KH_TRY(block ? kh_pack_matrix(context, block, vector_location, &copy->vectors)
                     : context->status);
    }
    KH_TRY(kh_allocate_net(context, pool, index, location, room, copy));
    KH_TRY(kh_copy(context, copy->codes, location, home->codes, kh_replica_location(home),
                   (uint64_t)rows * kh_code_bytes(&index->coding)));
    for (uint32_t layer = 0; layer < kh_linked_layers(index, rows); layer++)
        KH_TRY(kh_copy(context, copy->links[layer], location, home->links[layer],
                       kh_replica_location(home), layer_bytes(index, rows, layer)));
    return kh_wait(context, location);
}

/* ---- The index's list of them ---- */

static void move_blocks(kh_pool *from, kh_pool *to, const kh_replica *replica) {
    kh_move(from, to, replica->vectors.data);
    kh_move(from, to, replica->codes);
    kh_move(from, to, replica->centre);
    kh_move(from, to, replica->buckets);
}

void kh_forget_roster_copies(kinhop_index *index) {
    for (kh_replica *replica = &index->home; replica; replica = replica->next) {
        kh_free(&index->memory, replica->labels);
        kh_free(&index->memory, replica->removed);
        replica->labels = replica->removed = NULL;
    }
}

void kh_settle_replica(kinhop_index *index, kh_pool *from, const kh_replica *replica) {
    kh_replica kept = *replica;
    kh_forget_roster_copies(index);
    for (kh_replica *old = &index->home, *next = NULL; old; old = next) {
        next = old->next;
        if (old->vectors.data != kept.vectors.data)
            kh_free(&index->memory, old->vectors.data);
        if (old->codes != kept.codes) {
            kh_free(&index->memory, old->codes);
            kh_free(&index->memory, old->centre);
        }
        if (old->buckets != kept.buckets)
            kh_free(&index->memory, old->buckets);
        if (old != &index->home)
            kh_free(&index->memory, old);
    }
    move_blocks(from, &index->memory, &kept);
    kept.next = NULL;
    kept.labels = kept.removed = NULL;
    index->home = kept;
}

static kh_replica *find_replica(kinhop_index *index, int device) {
    kh_replica *replica = &index->home;
    while (replica && replica->device != device)
        replica = replica->next;
    return replica;
}

static kinhop_status add_replica(kinhop_context *context, kh_pool *scratch, kinhop_index *index,
                                 kinhop_location location, uint64_t gpu_bytes, kh_replica **added) {
    kh_replica copy;
    KH_TRY(kh_copy_replica(context, scratch, index, location, 0, gpu_bytes, 0, &copy));
    *added = KH_NEW(context, &index->memory, kh_replica, 1);
    if (!*added)
        return KINHOP_NO_MEMORY;
    move_blocks(scratch, &index->memory, &copy);
    copy.next = index->home.next;
    **added = copy;
    index->home.next = *added;
    return KINHOP_OK;
}

static kinhop_status mirror(kinhop_context *context, kh_pool *scratch, kinhop_index *index,
                            const uint64_t *words, uint64_t count, const uint64_t **copy) {
    if (!words || *copy)
        return KINHOP_OK;
    const void *made = NULL;
    KH_TRY(kh_duplicate(context, scratch, words, KINHOP_HOST, count * sizeof *words, KINHOP_GPU,
                        &made));
    kh_move(scratch, &index->memory, made);
    *copy = made;
    return KINHOP_OK;
}

static kinhop_status provide(kinhop_context *context, kh_pool *scratch, kinhop_index *index,
                             kinhop_location location, uint64_t gpu_bytes,
                             const kh_replica **found) {
    kh_replica *replica = find_replica(index, kh_device_at(context, location));
    if (!replica)
        KH_TRY(add_replica(context, scratch, index, location, gpu_bytes, &replica));
    *found = replica;
    if (location == KINHOP_HOST)
        return KINHOP_OK;
    const kh_roster *roster = &index->roster;
    KH_TRY(mirror(context, scratch, index, roster->labels, roster->rows, &replica->labels));
    return mirror(context, scratch, index, roster->removed, kh_words_for(roster->rows),
                  &replica->removed);
}

kinhop_status kh_index_replica(kinhop_context *context, const kinhop_index *index,
                               kinhop_location location, uint64_t gpu_bytes,
                               const kh_replica **replica) {
    kinhop_index *shared = (kinhop_index *)index; /* copies are no part of its value */
    kh_pool scratch = {0};
    pthread_mutex_lock(&shared->lock);
    kinhop_status status = provide(context, &scratch, shared, location, gpu_bytes, replica);
    pthread_mutex_unlock(&shared->lock);
    kh_pool_release(&scratch);
    return status;
}

bool kh_index_is_at(const kinhop_context *context, const kinhop_index *index,
                    kinhop_location location) {
    kinhop_index *shared = (kinhop_index *)index;
    pthread_mutex_lock(&shared->lock);
    bool found = find_replica(shared, kh_device_at(context, location)) != NULL;
    pthread_mutex_unlock(&shared->lock);
    return found;
}

kinhop_status kh_make_way(kinhop_context *context, kinhop_index *index, uint64_t rows) {
    const kh_replica *held = find_replica(index, kh_device_at(context, KINHOP_GPU));
    if (!held)
        return KINHOP_OK;
    uint64_t budget = 0;
    KH_TRY(kh_gpu_budget(context, kh_gpu_bytes_left(index, held, index->gpu_bytes), &budget));
    /* Half as much again covers spare rows, linking, and the first exact search. */
    uint64_t bytes = searched_bytes(index, rows) + rows * kh_point_bytes(&held->vectors);
    if (bytes + bytes / 2 + 2 * (uint64_t)KH_SEARCH_BYTES <= budget)
        return KINHOP_OK;
    const kh_replica *on_host = NULL;
    KH_TRY(kh_index_replica(context, index, KINHOP_HOST, 0, &on_host));
    kh_pool none = {0};
    kh_settle_replica(index, &none, on_host);
    return KINHOP_OK;
}
