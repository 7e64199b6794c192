/* Building on the GPU. Its passing scratch is the context's channel, which costs no allocation. */
#include "gpu/channels.cuh"
#include "gpu/sort.cuh"
#include "gpu/warp.cuh"
#include "hash/store.h"
#include "vector/lsh/entries.h"

/* Tables are sorted together up to about 2 to this many entries, which keep an H100 busy. */
#define SORTED_BITS 23

static float *lend_room(kinhop_context *context, kh_pool *, uint64_t floats) {
    kh_channel channel;
    size_t bytes = kh_round_up(floats * sizeof(float), 256);
    return kh_open_channels(context, 1, 0, bytes, &channel) ? NULL : (float *)channel.on_gpu;
}

/* A thread a row and table. */
static __global__ void write_each_entry(kh_lsh_functions functions, kh_projected chunk,
                                        kh_lsh_entries entries) {
    KH_FOR_EACH (i, chunk.count * functions.tables)
        kh_write_entry(kh_fold_hashes, &functions, &chunk, &entries, (uint32_t)i / functions.tables,
                       (uint32_t)i % functions.tables);
}

static kinhop_status write_entries(kinhop_context *context, const kh_lsh_functions *functions,
                                   const kh_projected *chunk, const kh_lsh_entries *entries) {
    return kh_launch(context, write_each_entry,
                     kh_grid_for(context, chunk->count * functions->tables), *functions, *chunk,
                     *entries);
}

/* `sorted` may be the entries themselves. */
static __global__ void keep_sorted(kh_lsh_entries entries, const uint64_t *sorted, uint64_t first,
                                   uint64_t count) {
    KH_FOR_EACH (i, count) {
        uint64_t word = sorted[i];
        entries.words[first + i] = word;
        entries.members[first + i] = kh_entry_row(&entries, word);
    }
}

/* The tables of a group differ only in the low bits of their numbers, which an entry has room for.
 */
static kinhop_status sort_tables(kinhop_context *context, kh_pool *,
                                 const kh_lsh_entries *entries) {
    int row_bits = entries->row_bits;
    int group_bits = (int)kh_min(kh_bits_below(entries->tables),
                                 row_bits < SORTED_BITS ? SORTED_BITS - row_bits : 0);
    uint64_t total = (uint64_t)entries->tables * entries->rows;
    uint64_t at_once = kh_min((uint64_t)entries->rows << group_bits, total);
    kh_sorter room = {NULL, NULL, NULL, NULL, row_bits, row_bits + KH_FOLD_BITS + group_bits,
                      NULL, 0};
    KH_TRY(kh_sorter_work_bytes(context, at_once, false, &room.work_bytes));
    char *unused;
    KH_TRY(kh_carve_channel(context, &unused, [&](kh_carver *carver) {
        room.spare_keys = kh_carve<uint64_t>(carver, at_once);
        room.work = kh_carve<char>(carver, room.work_bytes);
    }));
    for (uint64_t first = 0; first < total; first += at_once) {
        KH_TRY(kh_progress(context, total + first, 3 * total));
        uint64_t count = kh_min(at_once, total - first);
        kh_sorter sorter = room;
        sorter.keys = entries->words + first;
        KH_TRY(kh_run_sorter(context, &sorter, count));
        KH_TRY(kh_launch(context, keep_sorted, kh_grid_for(context, count), *entries,
                         (const uint64_t *)sorter.keys, first, count));
    }
    return KINHOP_OK;
}

/* A thread an entry. Warps take their places in the list in any order, which the store forgets. */
static __global__ void list_each_bucket(kh_lsh_entries entries, kh_bucket_list list) {
    KH_FOR_EACH_IN_WARPS (i, list.end - list.first) {
        uint64_t place = list.first + i;
        uint64_t table = place / entries.rows;
        bool begins = place < list.end && kh_begins_bucket(&entries, table, place);
        unsigned votes = __ballot_sync(KH_ALL_LANES, begins);
        unsigned before = 0; /* a list with arrays is short */
        if (kh_lane() == 0 && votes != 0)
            before = (unsigned)atomicAdd((unsigned long long *)list.count,
                                         (unsigned long long)__popc(votes));
        if (!list.keys)
            continue;
        before = kh_uniform(before);
        if (begins)
            kh_list_bucket(&entries, table, place, &list, before + kh_lanes_before(votes));
    }
}

static kinhop_status list_buckets(kinhop_context *context, const kh_lsh_entries *entries,
                                  const kh_bucket_list *list) {
    return kh_launch(context, list_each_bucket, kh_grid_for(context, list->end - list->first),
                     *entries, *list);
}

const kh_lsh_builder kh_lsh_builder_gpu = {lend_room, write_entries, sort_tables, list_buckets,
                                           &kh_cuckoo_gpu};
