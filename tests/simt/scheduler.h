/* What the runner of resident grids needs of the fibres' scheduler. */
#ifndef KINHOP_SIMT_SCHEDULER_H
#define KINHOP_SIMT_SCHEDULER_H

#include "fibres.h"

#include <functional>
#include <random>

namespace simt {

[[noreturn]] void fail(const char *cause);

/* The calling thread's, seeded by KINHOP_FIBRE_SEED. */
std::minstd_rand &random_source();

/* Runs a block to its end on the calling thread. `meet` is called at each barrier over the grid. */
void run_block(const Launch &launch, unsigned block, const std::function<void()> &meet);

} // namespace simt

#endif
