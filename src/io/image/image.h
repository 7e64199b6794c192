/* An image as the library holds it, and its writer. */
#ifndef KH_IO_IMAGE_IMAGE_H
#define KH_IO_IMAGE_IMAGE_H

#include "io/output.h"

#include <kinhop/image.h>

#define KH_PNG_MAGIC "\x89PNG\r\n\x1A\n"

enum {
    KH_COLOUR_CHUNK_KINDS = 5,
    KH_CHUNK_NAME_BYTES = 5 /* four letters and what ends them */
};

/* A chunk of a PNG file that says what the values mean. It is passed on unread. */
typedef struct kh_colour_chunk {
    unsigned char name[KH_CHUNK_NAME_BYTES];
    const unsigned char *data;
    size_t size;
} kh_colour_chunk;

struct kinhop_image {
    kh_pool memory;
    kinhop_pixels pixels;
    kinhop_image_origin origin;
    kh_colour_chunk chunks[KH_COLOUR_CHUNK_KINDS];
    size_t chunk_count;
    char chunk_names[KH_COLOUR_CHUNK_KINDS * KH_CHUNK_NAME_BYTES];
};

static inline uint64_t kh_image_row_bytes(const kinhop_pixels *pixels) {
    return (uint64_t)pixels->width * pixels->channels * (pixels->bits / 8);
}

/* Checks the pixels too. `like` may be NULL. */
kinhop_status kh_write_png(kh_output *output, const kinhop_pixels *pixels,
                           const kinhop_image *like);

#endif
