/* Open addressing as one thread sees it.
 *
 * A bucket is 64 bytes, what one miss fetches: 32 of keys, then their values. An empty slot has the
 * key 0, so the real key 0 is kept as a 1, in a bucket of its own past the rest. A key that passes
 * a full bucket sets one of that bucket's eight marks, chosen by its hash. A search goes on only
 * past its own mark, which ends most misses at once and lets an erase leave no tombstone. */
#ifndef KH_HASH_GPU_OPEN_BUCKETS_CUH
#define KH_HASH_GPU_OPEN_BUCKETS_CUH

#include "gpu/warp.cuh"
#include "hash/mix.h"

typedef uint32_t kh_narrow;
typedef unsigned long long kh_wide; /* as the atomics spell it */

enum {
    KH_BUCKET_BYTES = 64,
    KH_STRIDED_PROBES = 64, /* then a walk goes bucket by bucket, and so reaches them all */
    KH_MOST_STRIDE = 256    /* of double hashing: it stays in the part that is in the cache */
};

template <typename Word>
constexpr unsigned kh_bucket_slots = KH_BUCKET_BYTES / 2 / sizeof(Word);

struct kh_buckets {
    void *memory;
    uint8_t *marks;
    uint32_t count; /* without the bucket of key 0 */
    kh_hasher hasher;
    uint64_t hashed_bits; /* of a key */
    uint32_t stride_bits; /* of a hash, that are added to the first stride */
    uint32_t stride_growth;
    bool has_holes; /* from erasing, so that a bucket with room may have been passed */
};

template <typename Word>
static __device__ Word *kh_key_in(const kh_buckets &buckets, uint32_t slot) {
    const unsigned slots = kh_bucket_slots<Word>;
    return (Word *)buckets.memory + (uint64_t)(slot / slots) * (2 * slots) + slot % slots;
}

template <typename Word>
static __device__ Word *kh_value_in(const kh_buckets &buckets, uint32_t slot) {
    return kh_key_in<Word>(buckets, slot) + kh_bucket_slots<Word>;
}

static __device__ inline uint64_t kh_hash_key(const kh_buckets &buckets, uint64_t key) {
    return kh_hash_integer(buckets.hasher, key & buckets.hashed_bits);
}

/* How integers are compared. Other keys are words that stand for them: a cheap test of resemblance,
 * which an empty slot fails, and then a proof. */
struct kh_same_integer {
    static constexpr bool READS_ONLY_WORDS = true;

    __device__ bool resembles(uint64_t held, uint64_t key) const {
        return held == key;
    }
    __device__ bool proves(uint64_t, uint64_t) const {
        return true;
    }
};

/* ---- A key's walk over the buckets ---- */

template <typename Word>
struct kh_walk {
    Word key; /* as a slot holds it */
    uint32_t bucket;
    uint32_t stride;
    uint32_t steps;
    uint32_t spice; /* bits of the hash that did not choose the first bucket */
};

template <typename Word>
static __device__ kh_walk<Word> kh_begin_walk(const kh_buckets &buckets, Word key) {
    uint64_t hash = kh_hash_key(buckets, key);
    uint32_t spice = (uint32_t)hash;
    return {key ? key : 1, key ? kh_scale((uint32_t)(hash >> 32), buckets.count) : buckets.count,
            1 + (spice >> 8 & buckets.stride_bits), 0, spice};
}

/* Returns false once every bucket has been tried. */
template <typename Word>
static __device__ bool kh_step(const kh_buckets &buckets, kh_walk<Word> *walk) {
    walk->bucket += walk->steps < KH_STRIDED_PROBES ? walk->stride : 1;
    walk->stride += buckets.stride_growth;
    while (walk->bucket >= buckets.count)
        walk->bucket -= buckets.count;
    return ++walk->steps < KH_STRIDED_PROBES + buckets.count;
}

template <typename Word>
static __device__ unsigned kh_mark_of(const kh_walk<Word> &walk) {
    return 1u << walk.spice % 8;
}

/* What a look at one bucket shows. */
struct kh_glance {
    unsigned holder; /* a bit for the key's slot, if it is there */
    unsigned empty;  /* a bit for each empty slot */
};

template <typename Word, typename Same>
static __device__ kh_glance kh_look(const kh_buckets &buckets, const kh_walk<Word> &walk,
                                    const Same &same) {
    const uint4 *halves = (const uint4 *)buckets.memory + (uint64_t)walk.bucket * 4;
    const uint4 read[2] = {halves[0], halves[1]};
    Word keys[kh_bucket_slots<Word>];
    memcpy(keys, read, sizeof keys);
    kh_glance glance = {};
#pragma unroll
    for (unsigned i = 0; i < kh_bucket_slots<Word>; i++) {
        if (same.resembles(keys[i], walk.key) && same.proves(keys[i], walk.key))
            glance.holder = 1u << i;
        glance.empty |= (unsigned)(keys[i] == 0) << i;
    }
    return glance;
}

/* The key's slot, or KINHOP_NONE. */
template <typename Word, typename Same>
static __device__ uint32_t kh_locate(const kh_buckets &buckets, Word key, const Same &same) {
    kh_walk<Word> walk = kh_begin_walk(buckets, key);
    uint32_t slot = KINHOP_NONE;
    bool was_passed;
    do {
        kh_glance glance = kh_look(buckets, walk, same);
        if (glance.holder)
            slot = walk.bucket * kh_bucket_slots<Word> + __ffs(glance.holder) - 1;
        was_passed = !glance.holder && (!glance.empty || buckets.has_holes) &&
                     buckets.marks[walk.bucket] & kh_mark_of(walk);
    } while (was_passed && kh_step(buckets, &walk));
    return slot;
}

/* ---- Claiming a slot ---- */

struct kh_claim {
    uint32_t slot; /* KINHOP_NONE if the walk gave up */
    bool is_new;
};

/* Lets walks give up on a table that may be overfull: one that grows long tells all the others. */
struct kh_patience {
    uint32_t steps;
    volatile unsigned *has_run_out; /* NULL if there is surely room */
};

static __device__ inline bool kh_gives_up(const kh_patience &patience, uint32_t steps) {
    if (steps % 16 != 0 || !patience.has_run_out)
        return false;
    return steps >= patience.steps || *patience.has_run_out;
}

template <typename Word>
static __device__ void kh_mark_passed(const kh_buckets &buckets, kh_walk<Word> walk,
                                      uint32_t steps) {
    for (; walk.steps < steps; kh_step(buckets, &walk))
        atomicOr((unsigned *)buckets.marks + walk.bucket / 4, kh_mark_of(walk)
                                                                  << walk.bucket % 4 * 8);
}

/* Finds the key's slot or takes an empty one, by a compare-and-swap of the key alone. Slots only
 * fill while this runs, and equal keys try them in the same order, so they end in the same one. */
template <typename Word, typename Same>
static __device__ kh_claim kh_claim_slot(const kh_buckets &buckets, Word key, const Same &same,
                                         const kh_patience &patience) {
    const unsigned slots = kh_bucket_slots<Word>;
    kh_claim claim = {buckets.has_holes ? kh_locate(buckets, key, same) : KINHOP_NONE, false};
    const kh_walk<Word> start = kh_begin_walk(buckets, key);
    kh_walk<Word> walk = start;
    unsigned turn = walk.spice / 8 % slots; /* so that rivals for a bucket seldom pick one slot */
    unsigned untried = 0;
    bool has_looked = false;
    while (claim.slot == KINHOP_NONE) {
        if (!untried) {
            if (has_looked && (!kh_step(buckets, &walk) || kh_gives_up(patience, walk.steps)))
                break;
            has_looked = true;
            kh_glance glance = kh_look(buckets, walk, same);
            if (glance.holder)
                claim.slot = walk.bucket * slots + __ffs(glance.holder) - 1;
            else
                untried = (glance.empty | glance.empty << slots) >> turn & ((1u << slots) - 1);
        }
        if (untried) {
            uint32_t slot = walk.bucket * slots + (__ffs(untried) - 1 + turn) % slots;
            untried &= untried - 1;
            Word held = atomicCAS(kh_key_in<Word>(buckets, slot), (Word)0, walk.key);
            if (held == 0 || (same.resembles(held, walk.key) && same.proves(held, walk.key)))
                claim = {slot, held == 0};
        }
    }
    if (claim.is_new)
        kh_mark_passed(buckets, start, walk.steps);
    return claim;
}

#endif
