/* The scan that marks vertices by their lengths, written so that the compiler vectorises it, and
 * compiled for each instruction set. */
#ifndef KH_GRAPH_PATHS_CPU_MARKS_H
#define KH_GRAPH_PATHS_CPU_MARKS_H

#include "graph/paths/cpu/wave.h"

/* Turns 64 bytes of 0 or 1 into bits. */
static inline uint64_t kh_pack_flags(const uint8_t *flags) {
    uint64_t word = 0;
    for (int byte = 0; byte < 8; byte++) {
        uint64_t eight = 0;
        memcpy(&eight, flags + 8 * byte, sizeof eight);
        word |= eight * 0x0102040810204080U >> 56 << 8 * byte;
    }
    return word;
}

/* No length is negative, so setting the bits of `unreached` hides one without a branch. */
#define KH_DEFINE_MARK_LOOP(name, type, unreached)                                                 \
    static inline void name(const void *lengths, kh_band band, kh_range words, uint64_t *bitmap,   \
                            kh_tally *tally) {                                                     \
        type least_far = (unreached);                                                              \
        type far_count = 0;                                                                        \
        for (uint64_t word = words.begin; word < words.end; word++) {                              \
            uint8_t flags[64];                                                                     \
            for (int i = 0; i < 64; i++) {                                                         \
                type length = ((const type *)lengths)[64 * word + i];                              \
                bool below = length < (type)band.ceiling;                                          \
                type far = length | (-(type)below & (unreached));                                  \
                flags[i] = below & (length >= (type)band.least);                                   \
                far_count += far != (unreached);                                                   \
                least_far = far < least_far ? far : least_far;                                     \
            }                                                                                      \
            bitmap[word] = kh_pack_flags(flags);                                                   \
        }                                                                                          \
        tally->far_count += far_count;                                                             \
        tally->least_far = (int64_t)kh_min(tally->least_far, least_far);                           \
    }
KH_DEFINE_MARK_LOOP(kh_mark_narrow_words, int32_t, KH_NARROW_UNREACHED)
KH_DEFINE_MARK_LOOP(kh_mark_wide_words, int64_t, KH_UNREACHED)

static inline void kh_mark_words(const kh_search *search, kh_band band, kh_range words,
                                 uint64_t *bitmap, kh_tally *tally) {
    if (search->scale == KH_NARROW)
        kh_mark_narrow_words(search->lengths, band, words, bitmap, tally);
    else
        kh_mark_wide_words(search->lengths, band, words, bitmap, tally);
}

kh_mark_loop kh_mark_words_avx2;

#endif
