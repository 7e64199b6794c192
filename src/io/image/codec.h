/* Makes libpng keep the library's rules: memory from a pool, and a status for each failure. */
#ifndef KH_IO_IMAGE_CODEC_H
#define KH_IO_IMAGE_CODEC_H

#include "core/memory.h"

#include <png.h>

typedef struct kh_png_codec {
    kinhop_context *context;
    kh_pool *scratch; /* holds all that libpng allocates, so nothing needs to be destroyed */
    const char *name; /* of the file */
    bool writes;

    png_structp png;
    png_infop info;
    bool warned;
} kh_png_codec;

typedef kinhop_status kh_png_work(kh_png_codec *codec, void *user);

/* Starts libpng and does the work. An error of libpng's ends that at once, as does png_error after
 * a failure has been recorded. */
kinhop_status kh_run_png(kh_png_codec *codec, kh_png_work *work, void *user);

/* PNG stores a channel's high byte first. */
static inline void kh_png_use_native_order(png_structp png) {
    if (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)
        png_set_swap(png);
}

#endif
