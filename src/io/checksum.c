/* Threads take the CRC of a block each, and zlib joins them into the CRC of the whole. */
#include "io/checksum.h"

#include <zlib.h>

enum {
    BLOCK_BYTES = 1 << 20, /* joining two takes under a hundredth of the time to read one */
    BLOCKS_PER_ROUND = 256 /* progress is reported between rounds */
};

static uint64_t block_size(uint64_t size, uint64_t block) {
    return kh_min(BLOCK_BYTES, size - block * BLOCK_BYTES);
}

static uint32_t extend(int threads, uint32_t checksum, const unsigned char *data, uint64_t size) {
    uint32_t parts[BLOCKS_PER_ROUND];
    uint64_t blocks = kh_divide_up(size, BLOCK_BYTES);
#pragma omp parallel for if (blocks > 1) num_threads(threads)
    for (uint64_t block = 0; block < blocks; block++)
        parts[block] = (uint32_t)crc32_z(0, data + block * BLOCK_BYTES, block_size(size, block));
    for (uint64_t block = 0; block < blocks; block++)
        checksum = (uint32_t)crc32_combine(checksum, parts[block], (long)block_size(size, block));
    return checksum;
}

kinhop_status kh_checksum(kinhop_context *context, const void *data, uint64_t size,
                          uint32_t *checksum) {
    const uint64_t round_bytes = (uint64_t)BLOCK_BYTES * BLOCKS_PER_ROUND;
    *checksum = 0;
    for (uint64_t done = 0; done < size; done += round_bytes) {
        KH_TRY(kh_progress(context, done, size));
        *checksum = extend(context->threads, *checksum, (const unsigned char *)data + done,
                           kh_min(round_bytes, size - done));
    }
    return KINHOP_OK;
}
