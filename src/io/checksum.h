/* The checksum of stored files. */
#ifndef KH_IO_CHECKSUM_H
#define KH_IO_CHECKSUM_H

#include "core/context.h"

/* The CRC-32 of gzip and PNG, computed in parallel. It fails only if it is cancelled. */
kinhop_status kh_checksum(kinhop_context *context, const void *data, uint64_t size,
                          uint32_t *checksum);

#endif
