/* Writes PNG files. */
#include "gpu/matrix.h"
#include "io/image/codec.h"
#include "io/image/image.h"

#include <zlib.h>

enum {
    IDAT_BYTES = 1 << 16 /* dwarfs the cost of the system calls for a chunk */
};

typedef struct png_writing {
    kh_output *output;
    const kinhop_pixels *pixels;
    const kinhop_image *like;
    kinhop_array rows; /* as bytes, on the host */
} png_writing;

static bool is_colour(const kinhop_pixels *pixels) {
    return pixels->channels >= 3;
}

static kinhop_status check_writable(kinhop_context *context, const kinhop_pixels *pixels,
                                    const kinhop_image *like) {
    if (pixels->channels < 1 || pixels->channels > 4 || (pixels->bits != 8 && pixels->bits != 16))
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT,
                       "An image must have 1 to 4 channels, of 8 or 16 bits.");
    if (pixels->width == 0 || pixels->height == 0)
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT, "An image must have at least one pixel.");
    if (kh_max(pixels->width, pixels->height) > KINHOP_MAX_IMAGE_SIDE ||
        (uint64_t)pixels->width * pixels->height > KINHOP_MAX_IMAGE_PIXELS)
        return KH_FAIL(context, KINHOP_TOO_LARGE,
                       "The image is %u x %u, and may have at most %u pixels, and %d on a side.",
                       pixels->width, pixels->height, KINHOP_MAX_IMAGE_PIXELS,
                       KINHOP_MAX_IMAGE_SIDE);
    if (like && is_colour(&like->pixels) != is_colour(pixels))
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT,
                       "A grey image and one in colour cannot share a colour space.");
    return KINHOP_OK;
}

static kinhop_status fetch_image_rows(const kh_output *output, const kinhop_pixels *pixels,
                                      kinhop_array *rows) {
    kinhop_array given = {pixels->data,
                          KINHOP_UINT8,
                          pixels->location,
                          pixels->height,
                          kh_image_row_bytes(pixels),
                          (int64_t)pixels->row_stride};
    KH_TRY(kh_check_matrix(output->context, &given, "pixels"));
    *rows = given;
    if (given.location == KINHOP_HOST)
        return KINHOP_OK;
    KH_TRY(kh_gpu_start(output->context));
    KH_TRY(kh_stage_output(output->context, output->scratch, KINHOP_HOST, rows));
    return kh_copy_matrix(output->context, rows, &given);
}

static void emit_bytes(png_structp png, png_bytep bytes, size_t size) {
    if (kh_output_raw(png_get_io_ptr(png), bytes, size) != KINHOP_OK)
        png_error(png, "");
}

/* libpng's own would take the output for a FILE. */
static void flush_nothing(png_structp png) {
    (void)png;
}

/* A texture repeats its sample's pixels, which deflate finds best unfiltered. On patchworks of five
 * photographs, level 1 took 20 to 45 ms a megapixel; level 6 with Paeth's filter took about four
 * times as long, for files a seventh smaller. */
static void choose_compression(png_structp png) {
    png_set_filter(png, PNG_FILTER_TYPE_BASE, PNG_FILTER_NONE);
    png_set_compression_level(png, Z_BEST_SPEED);
    png_set_compression_buffer_size(png, IDAT_BYTES);
}

static kinhop_status encode_png(kh_png_codec *codec, void *user) {
    static const int colour_types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                       PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
    const png_writing *writing = user;
    const kinhop_pixels *pixels = writing->pixels;
    png_structp png = codec->png;
    png_set_write_fn(png, writing->output, emit_bytes, flush_nothing);
    choose_compression(png);
    png_set_IHDR(png, codec->info, pixels->width, pixels->height, (int)pixels->bits,
                 colour_types[pixels->channels - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_BASE,
                 PNG_FILTER_TYPE_BASE);
    png_write_info(png, codec->info);
    for (size_t i = 0; writing->like && i < writing->like->chunk_count; i++) {
        const kh_colour_chunk *chunk = &writing->like->chunks[i];
        png_write_chunk(png, chunk->name, chunk->data, chunk->size);
    }
    kh_png_use_native_order(png);
    for (uint32_t row = 0; row < pixels->height; row++) {
        KH_TRY(kh_progress(codec->context, row, pixels->height));
        png_write_row(png, (png_bytep)writing->rows.data + row * kh_row_stride(&writing->rows));
    }
    png_write_end(png, NULL);
    return KINHOP_OK;
}

kinhop_status kh_write_png(kh_output *output, const kinhop_pixels *pixels,
                           const kinhop_image *like) {
    png_writing writing = {output, pixels, .like = like};
    KH_TRY(check_writable(output->context, pixels, like));
    KH_TRY(fetch_image_rows(output, pixels, &writing.rows));
    kh_png_codec codec = {output->context, output->scratch, output->name, .writes = true};
    return kh_run_png(&codec, encode_png, &writing);
}
