/* The sieve on the GPU. A window goes up in slices, each while the one before is at work.
 *
 * Lines are numbered as they come, and a chained table maps a hash to the number of the first line
 * that had it: its *holder*. A line is then compared with its holder byte by byte. If they differ
 * it tries again under another hash function, and so on until it meets its own key or becomes a
 * holder. Holders never change, so all copies of a key take the same steps and stop at the first
 * copy.
 *
 * The holders are the lines that are kept. They lie end to end in an arena, in order, so a window's
 * fresh text is what it added there. */
#include "hash/lines/slice.cuh"

#include <string.h>

enum {
    SLICES_A_WINDOW = 4,  /* a usual window's then take as long to copy as to launch and wait for */
    TALLY_LINES = 1 << 18 /* a copy of some MiB */
};

/* Memory that is kept from window to window, and doubles when it is too small. */
struct growing_block {
    char *memory;
    uint64_t bytes;
};

struct gpu_sieve {
    kh_sieve base;
    kh_store *table;
    cudaStream_t uploads;
    kh_long_strings *longs;
    uint64_t *run_weights;
    growing_block window, slice_arrays, arena;
    slice_lines slice;
    kept_lines kept;
    uint64_t kept_capacity;
    growing_block tally; /* on the host */
    uint64_t tallied;    /* lines */
};

/* ---- Memory ---- */

static void *allocate_pinned(size_t bytes) {
    void *memory = NULL;
    if (cudaMallocHost(&memory, bytes) == cudaSuccess)
        return memory;
    cudaGetLastError();
    return NULL;
}

static void release_pinned(void *memory, size_t) {
    cudaFreeHost(memory);
}

const kh_heap kh_pinned_heap = {KINHOP_HOST, allocate_pinned, release_pinned, NULL};

static void release_table(void *table, size_t) {
    kh_store_free((kh_store *)table);
}

static void release_stream(void *stream, size_t) {
    cudaStreamDestroy((cudaStream_t)stream);
}

static uint64_t packing_warps(const kinhop_context *context) {
    return PACKING_WARPS_A_PROCESSOR * (uint64_t)context->gpu->multiprocessors;
}

static kinhop_status equip(kinhop_context *context, gpu_sieve *sieve) {
    kh_pool *pool = &sieve->base.pool;
    kinhop_table_options options = {};
    options.scheme = KINHOP_SCHEME_CHAINED;
    options.key_kind = KINHOP_KEYS_64;
    /* The keys are hashes already, and any collisions that are forced are among those. */
    kh_hasher hasher = {sieve->base.hasher.seed, UINT64_MAX};
    KH_TRY(kh_store_create(context, &kh_chained_gpu, &options, hasher, &sieve->table));
    KH_TRY(kh_adopt(context, pool, sieve->table, 0, release_table));
    KH_TRY(
        kh_check_cuda(context, cudaStreamCreateWithFlags(&sieve->uploads, cudaStreamNonBlocking)));
    KH_TRY(kh_adopt(context, pool, sieve->uploads, 0, release_stream));
    KH_TRY(kh_carve_block(context, pool, [&](kh_carver *carver) {
        sieve->longs = kh_carve<kh_long_strings>(carver, 1);
        sieve->run_weights = kh_carve<uint64_t>(carver, packing_warps(context));
        sieve->slice.report = kh_carve<slice_report>(carver, 1);
    }));
    return kh_gpu_zero(context, sieve->slice.report, 1);
}

/* Makes the block so large, with its first `used` bytes as they were. */
static kinhop_status reserve(kinhop_context *context, gpu_sieve *sieve, kinhop_location location,
                             growing_block *block, uint64_t bytes, uint64_t used) {
    if (bytes <= block->bytes)
        return KINHOP_OK;
    bytes = kh_round_up(kh_max(bytes + bytes / 8, 2 * block->bytes), sizeof(uint64_t));
    char *memory = KH_NEW_AT(context, &sieve->base.pool, location, char, bytes);
    if (!memory)
        return context->status;
    KH_TRY(kh_copy(context, memory, location, block->memory, location, used));
    kh_free(&sieve->base.pool, block->memory);
    *block = {memory, bytes};
    return KINHOP_OK;
}

static void carve_list(kh_carver *carver, line_list *lines, uint64_t count) {
    lines->starts = kh_carve<uint64_t>(carver, count + 1);
    lines->key_starts = kh_carve<uint64_t>(carver, count);
    lines->key_ends = kh_carve<uint64_t>(carver, count);
}

static void carve_slice(kh_carver *carver, slice_lines *slice, uint64_t count) {
    carve_list(carver, &slice->lines, count);
    slice->hashes = kh_carve<uint64_t>(carver, count);
    slice->numbers = kh_carve<uint64_t>(carver, count);
    slice->holders = kh_carve<uint64_t>(carver, count);
    slice->places = kh_carve<uint32_t>(carver, count);
    slice->fresh = kh_carve<uint32_t>(carver, count);
    slice->settled = kh_carve<bool>(carver, count);
}

static kinhop_status reserve_slice(kinhop_context *context, gpu_sieve *sieve, uint64_t count) {
    kh_carver carver = {};
    carve_slice(&carver, &sieve->slice, count);
    KH_TRY(reserve(context, sieve, KINHOP_GPU, &sieve->slice_arrays, carver.used, 0));
    carver = {sieve->slice_arrays.memory, 0};
    carve_slice(&carver, &sieve->slice, count);
    return kh_gpu_zero(context, sieve->slice.lines.starts, 1);
}

static kinhop_status reserve_kept(kinhop_context *context, gpu_sieve *sieve, uint64_t count) {
    if (count <= sieve->kept_capacity)
        return KINHOP_OK;
    KH_TRY(kh_check_table_size(context, count));
    kept_lines old = sieve->kept, &kept = sieve->kept;
    uint64_t capacity = sieve->kept_capacity = kh_max(count, 2 * sieve->kept_capacity);
    KH_TRY(kh_carve_block(context, &sieve->base.pool, [&](kh_carver *carver) {
        carve_list(carver, &kept.lines, capacity);
        kept.numbers = kh_carve<uint64_t>(carver, capacity);
        kept.counts = kh_carve<unsigned long long>(carver, capacity);
    }));
    if (old.count == 0)
        return kh_gpu_zero(context, kept.lines.starts, 1);
    uint64_t bytes = old.count * sizeof(uint64_t);
    const kh_transfer moves[] = {{kept.lines.starts, old.lines.starts, bytes + sizeof(uint64_t)},
                                 {kept.lines.key_starts, old.lines.key_starts, bytes},
                                 {kept.lines.key_ends, old.lines.key_ends, bytes},
                                 {kept.numbers, old.numbers, bytes},
                                 {kept.counts, old.counts, bytes}};
    for (kh_transfer move : moves)
        KH_TRY(kh_gpu_copy(context, move.to, KINHOP_GPU, move.from, KINHOP_GPU, move.bytes));
    kh_free(&sieve->base.pool, old.lines.starts);
    return KINHOP_OK;
}

/* ---- A slice ---- */

static kh_grid packing_grid(const kinhop_context *context, uint64_t count) {
    uint64_t threads = kh_min(count, packing_warps(context) * KH_WARP);
    return {kh_divide_up(threads, KH_BLOCK_THREADS), KH_BLOCK_THREADS, 0};
}

/* Ends by fetching the report, and clearing it for the next kernels. */
template <typename Items>
static kinhop_status weigh(kinhop_context *context, gpu_sieve *sieve, Items items, uint64_t count,
                           slice_report *report) {
    KH_TRY(kh_launch(context, weigh_runs<Items>, packing_grid(context, count), items, count,
                     sieve->run_weights, sieve->slice.report));
    KH_TRY(kh_download(context, report, sieve->slice.report));
    sieve->base.lacking += report->lacking;
    return kh_gpu_zero(context, sieve->slice.report, 1);
}

template <typename Items>
static kinhop_status place(kinhop_context *context, gpu_sieve *sieve, Items items, uint64_t count) {
    return kh_launch(context, place_runs<Items>, packing_grid(context, count), items, count,
                     sieve->run_weights);
}

static kinhop_status split(kinhop_context *context, gpu_sieve *sieve, char *bytes, uint64_t size,
                           uint64_t *count) {
    line_ends ends = {bytes, size, sieve->base.rule.terminator, NULL};
    uint64_t words = kh_divide_up(size, sizeof(uint64_t));
    slice_report report;
    KH_TRY(weigh(context, sieve, ends, words, &report));
    *count = report.total;
    KH_TRY(reserve_slice(context, sieve, *count));
    sieve->slice.lines.bytes = bytes;
    sieve->slice.first_number = sieve->base.lines;
    ends.starts = sieve->slice.lines.starts;
    KH_TRY(place(context, sieve, ends, words));
    return kh_launch(context, find_keys, kh_grid_for(context, *count), sieve->slice, *count,
                     sieve->base.rule);
}

/* One round: every line gets a holder, and is settled if their keys are the same. */
static kinhop_status group(kinhop_context *context, kh_pool *work, gpu_sieve *sieve, uint64_t count,
                           uint64_t round) {
    const slice_lines &slice = sieve->slice;
    kh_hasher hasher = {kh_mix(sieve->base.hasher.seed + round), sieve->base.hasher.mask};
    hash_unsettled hash = {{slice.lines.keys(), hasher, slice.hashes}, slice.settled, round};
    KH_TRY(kh_work_on_strings(context, sieve->longs, hash, count));

    kh_keys hashes = {count, slice.hashes, NULL};
    kh_change claim = {KH_INSERT, hashes, slice.numbers, 0, NULL};
    kh_lookup lookup = {hashes, 0, slice.holders, NULL};
    KH_TRY(sieve->table->methods->change(context, work, sieve->table, &claim));
    KH_TRY(sieve->table->methods->find(context, work, sieve->table, &lookup));

    KH_TRY(kh_launch(context, find_earlier_holders, kh_grid_for(context, count), slice, count,
                     sieve->kept));
    compare_with_holders compare = {slice, sieve->kept.lines};
    return kh_work_on_strings(context, sieve->longs, compare, count);
}

/* `weight` is that of the slice's holders. */
static kinhop_status keep(kinhop_context *context, gpu_sieve *sieve, uint64_t count,
                          uint64_t weight) {
    const slice_lines &slice = sieve->slice;
    kept_lines &kept = sieve->kept;
    uint64_t fresh = weight >> 32, fresh_bytes = (uint32_t)weight;
    KH_TRY(reserve_kept(context, sieve, kept.count + fresh));
    KH_TRY(reserve(context, sieve, KINHOP_GPU, &sieve->arena, kept.size + fresh_bytes, kept.size));
    kept.lines.bytes = sieve->arena.memory;
    KH_TRY(place(context, sieve, new_holders{slice, kept}, count));
    kh_spans lines = {slice.lines.bytes, slice.lines.starts, slice.lines.starts + 1, slice.fresh,
                      NULL};
    kh_gather_job gather = {lines, kept.lines.bytes, kept.lines.starts + kept.count};
    KH_TRY(kh_work_on_strings(context, sieve->longs, gather, fresh));
    kept.size += fresh_bytes;
    sieve->base.distinct = kept.count += fresh;
    sieve->base.lines += count;
    if (!sieve->base.counting)
        return KINHOP_OK;
    return kh_launch(context, count_copies, kh_grid_for(context, count), slice, count, kept.counts);
}

/* The list of holders has been used, and lends its room. */
static kinhop_status fetch_originals(kinhop_context *context, const slice_lines &slice,
                                     uint64_t count, uint32_t *originals) {
    KH_TRY(
        kh_launch(context, list_originals, kh_grid_for(context, count), slice, count, slice.fresh));
    return kh_download(context, originals, slice.fresh, count);
}

/* `first_line` is the number of the window's first. */
static kinhop_status sift_slice(kinhop_context *context, gpu_sieve *sieve, char *bytes,
                                uint64_t size, uint64_t first_line) {
    uint64_t count = 0, round = 0;
    slice_report report;
    KH_TRY(split(context, sieve, bytes, size, &count));
    do {
        kh_pool work = {};
        kinhop_status status = group(context, &work, sieve, count, round++);
        kh_pool_release(&work);
        KH_TRY(status);
        KH_TRY(weigh(context, sieve, new_holders{sieve->slice, sieve->kept}, count, &report));
    } while (report.collided);
    KH_TRY(keep(context, sieve, count, report.total));
    if (!sieve->base.originals)
        return KINHOP_OK;
    return fetch_originals(context, sieve->slice, count,
                           sieve->base.originals + (sieve->slice.first_number - first_line));
}

/* ---- The methods ---- */

/* Starts to copy the slice that begins at `start`, if there is one, and says where it ends. */
static kinhop_status send_slice(kinhop_context *context, gpu_sieve *sieve, kh_line_text window,
                                uint64_t start, uint64_t *end) {
    if (start == window.size)
        return KINHOP_OK;
    uint64_t near = kh_min(start + window.size / SLICES_A_WINDOW, window.size - 1);
    const void *last = memchr(window.bytes + near, sieve->base.rule.terminator, window.size - near);
    *end = (uint64_t)((const char *)last + 1 - window.bytes);
    return kh_check_cuda(context,
                         cudaMemcpyAsync(sieve->window.memory + start, window.bytes + start,
                                         *end - start, cudaMemcpyDefault, sieve->uploads));
}

/* It leaves no kernel running, so the next window can go where this one was. */
static kinhop_status sift(kinhop_context *context, kh_sieve *base, kh_line_text window, char *room,
                          kh_line_text *fresh) {
    gpu_sieve *sieve = (gpu_sieve *)base;
    if (!sieve->table)
        KH_TRY(equip(context, sieve));
    KH_TRY(reserve(context, sieve, KINHOP_GPU, &sieve->window, window.size, 0));
    KH_TRY(kh_gpu_wait(context)); /* a caller's allocator orders new memory on that stream alone */
    uint64_t kept_before = sieve->kept.size, first_line = base->lines, sent = 0;
    KH_TRY(send_slice(context, sieve, window, 0, &sent));
    for (uint64_t start = 0, end; start < window.size; start = end) {
        KH_TRY(kh_check_cuda(context, cudaStreamSynchronize(sieve->uploads)));
        end = sent;
        KH_TRY(send_slice(context, sieve, window, end, &sent));
        KH_TRY(sift_slice(context, sieve, sieve->window.memory + start, end - start, first_line));
    }
    if (base->counting)
        return kh_gpu_wait(context);
    *fresh = {room, sieve->kept.size - kept_before};
    return kh_download(context, room, sieve->arena.memory + kept_before, fresh->size);
}

static kinhop_status tally(kinhop_context *context, kh_sieve *base, kh_tally *next) {
    gpu_sieve *sieve = (gpu_sieve *)base;
    const kept_lines &kept = sieve->kept;
    uint64_t first = sieve->tallied, count = kh_min(kept.count - first, TALLY_LINES);
    uint64_t start = 0, end = 0, count_bytes = count * sizeof(uint64_t);
    KH_TRY(kh_download(context, &start, kept.lines.starts + first));
    KH_TRY(kh_download(context, &end, kept.lines.starts + first + count));
    uint64_t word_bytes = 2 * count_bytes + sizeof(uint64_t);
    KH_TRY(reserve(context, sieve, KINHOP_HOST, &sieve->tally, word_bytes + end - start, 0));
    uint64_t *counts = (uint64_t *)sieve->tally.memory, *starts = counts + count;
    char *text = sieve->tally.memory + word_bytes;
    const kh_transfer parts[] = {{counts, kept.counts + first, count_bytes},
                                 {starts, kept.lines.starts + first, count_bytes},
                                 {text, kept.lines.bytes + start, end - start}};
    starts[count] = end;
    sieve->tallied += count;
    *next = {count, text, starts, counts};
    return kh_gpu_transfer(context, parts, KH_COUNT_OF(parts), KINHOP_HOST);
}

const kh_sieve_methods kh_sieve_gpu = {sift, tally, sizeof(gpu_sieve)};
