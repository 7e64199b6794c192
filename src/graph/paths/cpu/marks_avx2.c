/* The scan in marks.h, with vectors that compare 64-bit integers. */
#include "graph/paths/cpu/marks.h"

void kh_mark_words_avx2(const kh_search *search, kh_band band, kh_range words, uint64_t *bitmap,
                        kh_tally *tally) {
    kh_mark_words(search, band, words, bitmap, tally);
}
