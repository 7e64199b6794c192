/* kinhop: graph algorithms on an NVIDIA GPU or the CPU. This header brings in the whole API. */
#ifndef KINHOP_KINHOP_H
#define KINHOP_KINHOP_H

#include <kinhop/core.h>
#include <kinhop/graph.h>
#include <kinhop/read.h>
#include <kinhop/write.h>

#endif
