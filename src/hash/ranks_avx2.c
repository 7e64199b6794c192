/* The same loop, with an instruction that counts bits. */
#include "hash/ranks.h"

void kh_rank_run_avx2(const kh_rank_word *words, kh_id_run run) {
    kh_rank_run(words, run);
}
