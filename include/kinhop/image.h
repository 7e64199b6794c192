/* Reading and writing images, as PNG. */
#ifndef KINHOP_IMAGE_H
#define KINHOP_IMAGE_H

#include <kinhop/texture.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Pixels on the host, and what their file says of their colour space. */
typedef struct kinhop_image kinhop_image;

/* Reads a PNG file of any kind, or standard input for "-". A palette becomes colour, a transparent
 * colour becomes alpha, and grey of under 8 bits is stretched to 8; no other value changes. An
 * image of over `max_pixels`, or past the limits in texture.h, fails with KINHOP_TOO_LARGE before
 * any room is made for it. */
KINHOP_API kinhop_status kinhop_image_read(kinhop_context *context, const char *path,
                                           uint64_t max_pixels, kinhop_image **image);

/* NULL is allowed. */
KINHOP_API void kinhop_image_free(kinhop_image *image);

/* Packed rows, which last as long as the image. */
KINHOP_API kinhop_pixels kinhop_image_pixels(const kinhop_image *image);

/* How the file stored the image. The strings last as long as the image. */
typedef struct kinhop_image_origin {
    size_t size;
    const char *name; /* what a message calls the file */
    uint32_t bits;    /* of a channel or of an index into the palette: 1, 2, 4, 8 or 16 */
    bool palette;
    bool interlaced;
    const char *colour_space; /* the chunks that describe it, such as "gAMA,cHRM"; or "" */
} kinhop_image_origin;

KINHOP_API void kinhop_image_get_origin(const kinhop_image *image, kinhop_image_origin *origin);

/* Writes pixels, which may be on the GPU, as a PNG file of the same channels and bits, in the way
 * that write.h describes. If `like` is not NULL, the file gets that image's colour space; both must
 * then be grey, or both colour. */
KINHOP_API kinhop_status kinhop_image_write(kinhop_context *context, const kinhop_pixels *pixels,
                                            const kinhop_image *like, const char *path);

#ifdef __cplusplus
}
#endif
#endif
