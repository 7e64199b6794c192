/* The inside of a set: how a string is hashed, and compared with what a bucket holds.
 *
 * A bucket is a cache line: seven records, and a word with a byte of each one's hash, its *tag*.
 * A search tries buckets in a row, and ends at the first that is not full. */
#ifndef KH_HASH_STRINGS_PROBE_H
#define KH_HASH_STRINGS_PROBE_H

#include "hash/strings/set.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "short keys are packed low byte first");

enum {
    KH_BUCKET_RECORDS = 7,
    KH_SHORT_BYTES = 16 /* so many are hashed and compared as two words */
};

typedef struct kh_string_bucket {
    _Atomic uint64_t tags;                         /* filled from the low byte; 0 is empty */
    kh_record *_Atomic records[KH_BUCKET_RECORDS]; /* each is stored just after its tag */
} kh_string_bucket;

typedef struct kh_probe {
    uint64_t hash;
    uint64_t first, last; /* words of a short key, as in its record; they may be the same word */
} kh_probe;

static inline uint64_t load64(const char *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static inline uint64_t load32(const char *bytes) {
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static inline uint64_t hash_words(uint64_t seed, uint64_t first, uint64_t second) {
    unsigned __int128 product =
        (unsigned __int128)(first ^ seed) * (second ^ (seed * 0xD6E8FEB86659FD93U));
    return ((uint64_t)product ^ (uint64_t)(product >> 64)) * 0x9E3779B97F4A7C15U;
}

static inline uint64_t hash_long(uint64_t seed, kh_string key) {
    const char *last = key.bytes + key.length - KH_SHORT_BYTES;
    uint64_t hash = key.length * seed;
    for (const char *at = key.bytes; at < last; at += KH_SHORT_BYTES)
        hash = hash_words(seed, load64(at) ^ hash, load64(at + 8));
    return hash_words(seed, load64(last) ^ hash, load64(last + 8));
}

/* Overlapping loads pack a short key without reading past its end. */
static inline kh_probe make_probe(kh_hasher hasher, kh_string key) {
    const char *bytes = key.bytes;
    size_t length = key.length;
    uint64_t first = 0;
    uint64_t last;
    if (length > KH_SHORT_BYTES)
        return (kh_probe){hash_long(hasher.seed, key) & hasher.mask, 0, 0};
    if (length > 8) {
        first = load64(bytes);
        last = load64(bytes + length - 8) >> (8 * (16 - length));
    } else if (length >= 4) {
        last = first = load32(bytes) | load32(bytes + length - 4) << (8 * (length - 4));
    } else {
        for (size_t i = 0; i < length; i++)
            first |= (uint64_t)(unsigned char)bytes[i] << (8 * i);
        last = first;
    }
    return (kh_probe){hash_words(hasher.seed, first, last) & hasher.mask, first, last};
}

static inline bool record_holds(const kh_record *record, kh_string key, const kh_probe *probe) {
    if (record->length != key.length)
        return false;
    if (key.length > KH_SHORT_BYTES)
        return memcmp(record->words, key.bytes, key.length) == 0;
    return record->words[0] == probe->first && record->words[key.length > 8] == probe->last;
}

static inline kh_string_bucket *home_of(const kh_string_set *set, uint64_t hash) {
    return set->buckets + (uint64_t)((unsigned __int128)hash * set->bucket_count >> 64);
}

static inline kh_string_bucket *bucket_after(const kh_string_set *set, kh_string_bucket *bucket) {
    return bucket + 1 < set->buckets + set->bucket_count ? bucket + 1 : set->buckets;
}

static inline uint64_t tag_of(uint64_t hash) {
    return kh_max(hash & 0xFF, 1);
}

/* Sets the top bit of each of the seven tags that equals `tag`. */
static inline uint64_t match_tags(uint64_t tags, uint64_t tag) {
    const uint64_t ones = 0x0001010101010101U;
    uint64_t differences = tags ^ tag * ones;
    return ~(((differences & 0x7F * ones) + 0x7F * ones) | differences) & 0x80 * ones;
}

static inline int first_match(uint64_t matches) {
    return __builtin_ctzll(matches) / 8;
}

static inline bool is_full(uint64_t tags) {
    return tags >> 8 * (KH_BUCKET_RECORDS - 1) != 0;
}

/* Takes the next place in a bucket that is not full; returns NULL if its tags have changed. */
static inline kh_record *_Atomic *claim(kh_string_bucket *bucket, uint64_t tags, uint64_t hash) {
    int place = first_match(match_tags(tags, 0));
    return atomic_compare_exchange_strong(&bucket->tags, &tags, tags | tag_of(hash) << 8 * place)
               ? &bucket->records[place]
               : NULL;
}

#endif
