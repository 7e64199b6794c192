/* kinhop: graphs and nearest neighbours on an NVIDIA GPU or the CPU. This is the whole API. */
#ifndef KINHOP_KINHOP_H
#define KINHOP_KINHOP_H

#include <kinhop/components.h>
#include <kinhop/core.h>
#include <kinhop/dedup.h>
#include <kinhop/graph.h>
#include <kinhop/hash.h>
#include <kinhop/image.h>
#include <kinhop/index.h>
#include <kinhop/match.h>
#include <kinhop/paths.h>
#include <kinhop/projection.h>
#include <kinhop/read.h>
#include <kinhop/texture.h>
#include <kinhop/vector.h>
#include <kinhop/write.h>

#endif
