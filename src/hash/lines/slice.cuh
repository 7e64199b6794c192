/* The kernels that take one slice of a window through the sieve, for lines_gpu.cu alone. Unless it
 * says otherwise, each has a thread a line, which writes only what is that line's. */
#ifndef KH_HASH_LINES_SLICE_CUH
#define KH_HASH_LINES_SLICE_CUH

#include "hash/gpu/bytes.cuh"
#include "hash/lines/lines.h"

/* Lines that lie end to end, and their keys. Places count from `bytes`. */
struct line_list {
    char *bytes;
    uint64_t *starts; /* one more than the lines */
    uint64_t *key_starts, *key_ends;

    __host__ __device__ kh_spans keys(const uint32_t *picks = NULL) const {
        return {bytes, key_starts, key_ends, picks, NULL};
    }
};

struct kept_lines {
    line_list lines;
    uint64_t *numbers; /* rising */
    unsigned long long *counts;
    uint64_t count, size;
};

/* What a slice's kernels tell the host. */
struct slice_report {
    unsigned long long total; /* of the weights */
    unsigned long long lacking;
    uint32_t collided;
};

struct slice_lines {
    line_list lines;
    uint64_t first_number;
    uint64_t *hashes;
    uint64_t *numbers;
    uint64_t *holders; /* by number */
    /* Each line's place among the kept, once known: its holder's if that is from an earlier slice,
     * or else its own if it is one. */
    uint32_t *places;
    uint32_t *fresh; /* the lines that are holders */
    bool *settled;
    slice_report *report;
};

/* ---- Packing ----
 *
 * Tells each item that has a weight the sum of the weights before it. A warp owns one run of the
 * items, and reads it twice: between the passes the host learns the total, and makes room. */

enum {
    PACKING_WARPS_A_PROCESSOR = 32 /* enough to hide the latency of memory */
};

/* The warp's run, in whole steps of its lanes. */
struct item_run {
    uint64_t warp, first, end;
};

static __device__ inline item_run run_of_warp(uint64_t count) {
    uint64_t warp = ((uint64_t)blockIdx.x * blockDim.x + threadIdx.x) / KH_WARP;
    uint64_t length = kh_divide_up(count, (uint64_t)gridDim.x * blockDim.x) * KH_WARP;
    return {warp, warp * length, kh_min((warp + 1) * length, count)};
}

template <typename Items>
static __global__ void weigh_runs(Items items, uint64_t count, uint64_t *run_weights,
                                  slice_report *report) {
    item_run run = run_of_warp(count);
    unsigned long long sum = 0;
    for (uint64_t item = run.first + kh_lane(); item < run.end; item += KH_WARP)
        sum += items.weight(item);
    sum = kh_warp_sum(sum);
    if (kh_lane() == 0) {
        run_weights[run.warp] = sum;
        atomicAdd(&report->total, sum);
    }
}

/* The halves of a weight are summed apart, and neither may overflow. */
template <typename Items>
static __global__ void place_runs(Items items, uint64_t count, const uint64_t *run_weights) {
    item_run run = run_of_warp(count);
    uint64_t before = 0;
    for (uint64_t earlier = kh_lane(); earlier < run.warp; earlier += KH_WARP)
        before += run_weights[earlier];
    before = kh_warp_sum(before);
    for (uint64_t step = run.first; step < run.end; step += KH_WARP) {
        uint64_t item = step + kh_lane(), weight = item < run.end ? items.weight(item) : 0;
        unsigned all_upper, upper = kh_warp_scan((unsigned)(weight >> 32), &all_upper);
        unsigned all_lower, lower = kh_warp_scan((unsigned)weight, &all_lower);
        if (weight > 0)
            items.place(item, before + ((uint64_t)upper << 32 | lower));
        before += (uint64_t)all_upper << 32 | all_lower;
    }
}

/* ---- Splitting ---- */

/* An item is a word of the text, and weighs its terminators. */
struct line_ends {
    const char *bytes;
    uint64_t size;
    char terminator;
    uint64_t *starts;

    /* Bit i says whether byte i is a terminator. */
    __device__ unsigned marks(uint64_t word) const {
        const uint64_t ones = UINT64_MAX / 0xFF, low = 0x7F * ones;
        uint64_t rest =
            kh_word_at({bytes, size, bytes + size}, 8 * word) ^ (unsigned char)terminator * ones;
        uint64_t zeros = ~(((rest & low) + low) | rest | low);
        unsigned gathered = (unsigned)((zeros >> 7) * 0x0102040810204080U >> 56);
        return gathered & ((1U << kh_min(size - 8 * word, 8)) - 1);
    }
    __device__ uint64_t weight(uint64_t word) const {
        return __popc(marks(word));
    }
    __device__ void place(uint64_t word, uint64_t before) const {
        for (unsigned rest = marks(word); rest; rest &= rest - 1)
            starts[++before] = 8 * word + __ffs(rest);
    }
};

static __global__ void find_keys(slice_lines slice, uint64_t count, kh_line_rule rule) {
    line_list lines = slice.lines;
    unsigned long long lacking = 0;
    KH_FOR_EACH (line, count) {
        uint64_t start = lines.starts[line];
        uint32_t length = (uint32_t)(lines.starts[line + 1] - start - 1);
        kh_line_key key = kh_key_of_line(rule, lines.bytes + start, length);
        lines.key_starts[line] = start + key.start;
        lines.key_ends[line] = start + key.end;
        slice.numbers[line] = slice.first_number + line;
        slice.settled[line] = false;
        lacking += key.lacking;
    }
    lacking = kh_warp_sum(lacking);
    if (kh_lane() == 0 && lacking > 0)
        atomicAdd(&slice.report->lacking, lacking);
}

/* ---- Grouping ---- */

/* A settled line keeps its hash, under which it finds the same holder again. The round is added so
 * that even a function with one value has a place for every key. */
struct hash_unsettled {
    kh_hash_job keys;
    const bool *settled;
    uint64_t round;

    __device__ uint64_t length(uint64_t line) const {
        return settled[line] ? 0 : keys.length(line);
    }
    __device__ uint64_t work(uint64_t line, kh_word_share share) const {
        return settled[line] ? 0 : keys.work(line, share);
    }
    __device__ void finish(uint64_t line, uint64_t sum) const {
        if (!settled[line])
            keys.hashes[line] = kh_finish_hash(keys.hasher, sum, length(line)) + kh_mix(round);
    }
};

static __global__ void find_earlier_holders(slice_lines slice, uint64_t count, kept_lines kept) {
    KH_FOR_EACH (line, count)
        if (slice.holders[line] < slice.first_number)
            slice.places[line] =
                (uint32_t)kh_last_at_most(kept.numbers, kept.count, slice.holders[line]);
}

struct compare_with_holders {
    slice_lines slice;
    line_list kept;

    __device__ bool is_due(uint64_t line) const {
        return !slice.settled[line] && slice.holders[line] != slice.first_number + line;
    }
    __device__ uint64_t length(uint64_t line) const {
        return is_due(line) ? slice.lines.keys().length(line) : 0;
    }
    __device__ uint64_t work(uint64_t line, kh_word_share share) const {
        if (!is_due(line))
            return 0;
        bool is_earlier = slice.holders[line] < slice.first_number;
        kh_spans own = slice.lines.keys(), others = is_earlier ? kept.keys() : own;
        uint64_t other = is_earlier ? slice.places[line] : slice.holders[line] - slice.first_number;
        return !kh_same_bytes(own.at(line), others.at(other), share);
    }
    __device__ void finish(uint64_t line, uint64_t differences) const {
        slice.settled[line] = differences == 0;
        if (differences > 0)
            slice.report->collided = true;
    }
};

/* ---- Keeping ---- */

/* An item is a line. A holder weighs 1 in the upper half of a word, and its bytes in the lower. */
struct new_holders {
    slice_lines slice;
    kept_lines kept;

    __device__ uint64_t weight(uint64_t line) const {
        uint64_t bytes = slice.lines.starts[line + 1] - slice.lines.starts[line];
        return slice.holders[line] == slice.first_number + line ? (uint64_t)1 << 32 | bytes : 0;
    }
    __device__ void place(uint64_t line, uint64_t before) const {
        uint64_t rank = before >> 32, at = kept.count + rank;
        uint64_t shift = kept.size + (uint32_t)before - slice.lines.starts[line];
        slice.fresh[rank] = (uint32_t)line;
        slice.places[line] = (uint32_t)at;
        kept.lines.starts[at + 1] = slice.lines.starts[line + 1] + shift;
        kept.lines.key_starts[at] = slice.lines.key_starts[line] + shift;
        kept.lines.key_ends[at] = slice.lines.key_ends[line] + shift;
        kept.numbers[at] = slice.first_number + line;
        kept.counts[at] = 0;
    }
};

/* The place of a line's holder among the kept. */
static __device__ inline uint32_t original_of(const slice_lines &slice, uint64_t line) {
    uint64_t holder = slice.holders[line];
    return slice.places[holder < slice.first_number ? line : holder - slice.first_number];
}

static __global__ void count_copies(slice_lines slice, uint64_t count, unsigned long long *counts) {
    KH_FOR_EACH (line, count)
        atomicAdd(&counts[original_of(slice, line)], 1ULL);
}

static __global__ void list_originals(slice_lines slice, uint64_t count, uint32_t *originals) {
    KH_FOR_EACH (line, count)
        originals[line] = original_of(slice, line);
}

#endif
