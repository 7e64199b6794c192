/* Runs a CUDA grid on the calling thread, each CUDA thread as a fibre.
 *
 * Blocks run one after another, and a fibre runs until it meets a barrier or a warp's exchange. The
 * order of blocks and of fibres is shuffled, by the seed in KINHOP_FIBRE_SEED, so code that lacks a
 * barrier gets wrong answers. A barrier that not all threads reach aborts with a message. */
#ifndef KINHOP_SIMT_FIBRES_H
#define KINHOP_SIMT_FIBRES_H

#include <stddef.h>
#include <stdint.h>

struct dim3 {
    unsigned x, y, z;
};

extern __thread dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace simt {

constexpr unsigned MAX_THREADS = 1024; /* in a block */

struct Launch {
    unsigned blocks;
    unsigned threads;
    size_t shared_bytes;
    void (*kernel)(void *);
    void *arguments;
};

void run_grid(const Launch &launch);
void run_resident_grid(const Launch &launch);

void *shared_memory();
void sync_block();
void sync_grid();

/* Now and then lets other fibres of the block run first. */
void give_way();

/* Waits for the whole warp, and returns the 32 words that its lanes offered. */
const uint64_t *exchange(unsigned lanes, uint64_t word);

} // namespace simt

#endif
