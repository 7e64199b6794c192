/* Checks a texture by code that shares nothing with the library. All rows are packed. */
#ifndef BENCH_TEXTURE_CHECK_H
#define BENCH_TEXTURE_CHECK_H

#include <kinhop/texture.h>

static inline size_t pixel_bytes(const kinhop_pixels *image) {
    return image->channels * image->bits / 8;
}

/* Gives up unless each pixel is one of the sample's, and the mean neighbourhood error is near the
 * `claimed` one and less than that of the same pixels in no order. */
void check_texture(const kinhop_pixels *sample, const kinhop_pixels *output, double claimed);

#endif
