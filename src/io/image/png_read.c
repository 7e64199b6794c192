/* Reads PNG files. The header is judged before any room is made for what it declares. */
#include "io/formats/formats.h"
#include "io/image/codec.h"
#include "io/image/image.h"

#include <inttypes.h>
#include <string.h>

enum {
    BEST_DEFLATE_RATIO = 1032 /* it spends at least 2 bits on 258 bytes */
};

typedef struct png_reading {
    kh_bytes file;
    uint64_t offset;
    uint64_t max_pixels;
    kinhop_image *image;
} png_reading;

static const char *foreign_image_format(const kh_source *source) {
    static const struct {
        size_t offset;
        const char *magic, *name;
    } formats[] = {{0, "\xFF\xD8\xFF", "JPEG"}, {0, "GIF8", "GIF"},
                   {8, "WEBPVP8", "WebP"},      {0, "II*", "TIFF"},
                   {4, "ftypavif", "AVIF"},     {4, "ftypheic", "HEIC"},
                   {0, "8BPS", "Photoshop"},    {0, "DDS |", "DDS"},
                   {0, "v/1\x01", "OpenEXR"},   {0, "BM", "BMP"}};
    for (size_t i = 0; i < KH_COUNT_OF(formats); i++)
        if (kh_has_magic(source, formats[i].offset, formats[i].magic))
            return formats[i].name;
    return NULL;
}

static kinhop_status check_signature(kinhop_context *context, const kh_source *source) {
    const char *name = source->name;
    if (source->head_size == 0)
        return KH_FAIL(context, KINHOP_BAD_INPUT, "%s is empty.", name);
    /* One that ends within its signature is found to be truncated later. */
    if (memcmp(source->head, KH_PNG_MAGIC, kh_min(source->head_size, strlen(KH_PNG_MAGIC))) == 0)
        return KINHOP_OK;
    if (kh_has_magic(source, 1, "PNG\n") || kh_has_magic(source, 1, "PNG\r"))
        return KH_FAIL(context, KINHOP_BAD_INPUT,
                       "%s is a damaged PNG file: it seems to have been copied as text.", name);
    const char *format = foreign_image_format(source);
    if (format)
        return KH_FAIL(context, KINHOP_BAD_INPUT,
                       "%s is in %s format, and only PNG is read; save it as PNG first.", name,
                       format);
    return KH_FAIL(context, KINHOP_BAD_INPUT, "%s is not a PNG image.", name);
}

static void supply_bytes(png_structp png, png_bytep bytes, size_t size) {
    png_reading *reading = png_get_io_ptr(png);
    const kh_png_codec *codec = png_get_error_ptr(png);
    if (size > reading->file.size - reading->offset) {
        kh_record_failure(codec->context, KINHOP_BAD_INPUT,
                          "%s is cut off before its end; the file is truncated.", codec->name);
        png_error(png, "");
    }
    memcpy(bytes, reading->file.data + reading->offset, size);
    reading->offset += size;
}

/* Of the optional chunks, libpng is to interpret tRNS alone, and to keep those of the colour space
 * as they are. So it inflates no text or profile, however large. */
static void read_png_header(const kh_png_codec *codec, png_reading *reading) {
    static const png_byte kept[KH_COLOUR_CHUNK_KINDS * KH_CHUNK_NAME_BYTES] =
        "gAMA\0cHRM\0sRGB\0iCCP\0cICP";
    png_structp png = codec->png;
    png_set_read_fn(png, reading, supply_bytes);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX); /* ours get a better sentence */
    png_set_crc_action(png, PNG_CRC_ERROR_QUIT, PNG_CRC_ERROR_QUIT);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_ALWAYS, kept, KH_COLOUR_CHUNK_KINDS);
    png_read_info(png, codec->info);
}

static kinhop_status check_declared_size(const kh_png_codec *codec, const png_reading *reading) {
    uint32_t width = png_get_image_width(codec->png, codec->info);
    uint32_t height = png_get_image_height(codec->png, codec->info);
    uint64_t most = kh_min(reading->max_pixels, KINHOP_MAX_IMAGE_PIXELS);
    if (kh_max(width, height) > KINHOP_MAX_IMAGE_SIDE || (uint64_t)width * height > most)
        return KH_FAIL(codec->context, KINHOP_TOO_LARGE,
                       "%s is %u x %u, and may have at most %" PRIu64 " pixels, and %d on a side.",
                       codec->name, width, height, most, KINHOP_MAX_IMAGE_SIDE);
    if (height * png_get_rowbytes(codec->png, codec->info) / BEST_DEFLATE_RATIO >
        reading->file.size - reading->offset)
        return KH_FAIL(codec->context, KINHOP_BAD_INPUT,
                       "%s is too short for the %u x %u pixels that it declares; the file is "
                       "truncated or damaged.",
                       codec->name, width, height);
    return KINHOP_OK;
}

/* As in a viewer, only the first chunk of a kind counts, and none that follows the palette. */
static void keep_colour_space(const kh_png_codec *codec, kinhop_image *image) {
    png_unknown_chunkp chunks = NULL;
    int count = png_get_unknown_chunks(codec->png, codec->info, &chunks);
    char *end = image->chunk_names;
    for (int i = 0; i < count; i++) {
        const char *name = (const char *)chunks[i].name;
        if (chunks[i].location != PNG_HAVE_IHDR || strstr(image->chunk_names, name))
            continue;
        end = stpcpy(stpcpy(end, image->chunk_count ? "," : ""), name);
        kh_colour_chunk *kept = &image->chunks[image->chunk_count++];
        *kept = (kh_colour_chunk){.data = chunks[i].data, .size = chunks[i].size};
        memcpy(kept->name, name, sizeof kept->name);
        kh_move(codec->scratch, &image->memory, kept->data);
    }
}

static kinhop_status note_origin(const kh_png_codec *codec, kinhop_image *image) {
    image->origin = (kinhop_image_origin){
        .size = sizeof image->origin,
        .name = kh_copy_string(codec->context, &image->memory, codec->name),
        .bits = png_get_bit_depth(codec->png, codec->info),
        .palette = png_get_color_type(codec->png, codec->info) == PNG_COLOR_TYPE_PALETTE,
        .interlaced = png_get_interlace_type(codec->png, codec->info) != PNG_INTERLACE_NONE,
        .colour_space = image->chunk_names};
    return image->origin.name ? KINHOP_OK : KINHOP_NO_MEMORY;
}

static kinhop_status read_png_rows(const kh_png_codec *codec, png_reading *reading) {
    png_structp png = codec->png;
    png_set_expand(png);
    kh_png_use_native_order(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, codec->info);
    kinhop_pixels *pixels = &reading->image->pixels;
    *pixels = (kinhop_pixels){.width = png_get_image_width(png, codec->info),
                              .height = png_get_image_height(png, codec->info),
                              .channels = png_get_channels(png, codec->info),
                              .bits = png_get_bit_depth(png, codec->info)};
    uint64_t row_bytes = kh_image_row_bytes(pixels), rows = (uint64_t)passes * pixels->height;
    pixels->data = kh_allocate(codec->context, &reading->image->memory, pixels->height, row_bytes);
    if (!pixels->data)
        return KINHOP_NO_MEMORY;
    for (uint64_t row = 0; row < rows; row++) {
        KH_TRY(kh_progress(codec->context, row, rows));
        png_read_row(png, (png_bytep)pixels->data + row % pixels->height * row_bytes, NULL);
    }
    png_read_end(png, NULL);
    return KINHOP_OK;
}

static kinhop_status decode_png(kh_png_codec *codec, void *user) {
    png_reading *reading = user;
    read_png_header(codec, reading);
    KH_TRY(check_declared_size(codec, reading));
    reading->image =
        kh_allocate_owner(codec->context, sizeof *reading->image, offsetof(kinhop_image, memory));
    if (!reading->image)
        return KINHOP_NO_MEMORY;
    KH_TRY(note_origin(codec, reading->image));
    keep_colour_space(codec, reading->image);
    return read_png_rows(codec, reading);
}

static kinhop_status read_png(kinhop_context *context, kh_pool *scratch, const char *path,
                              png_reading *reading) {
    kh_begin_phase(context, "read", KINHOP_HOST);
    kh_source source;
    KH_TRY(kh_source_open(context, scratch, path, &source));
    KH_TRY(check_signature(context, &source));
    KH_TRY(kh_source_load(context, &source, &reading->file));
    kh_png_codec codec = {context, scratch, .name = source.name};
    return kh_run_png(&codec, decode_png, reading);
}

kinhop_status kinhop_image_read(kinhop_context *context, const char *path, uint64_t max_pixels,
                                kinhop_image **image) {
    kh_enter(context);
    kh_pool scratch = {0};
    png_reading reading = {.max_pixels = max_pixels};
    kinhop_status status = path && image
                               ? read_png(context, &scratch, path, &reading)
                               : KH_FAIL(context, KINHOP_BAD_ARGUMENT,
                                         "The path and the place for the image must not be NULL.");
    kh_pool_release(&scratch);
    if (status != KINHOP_OK)
        kinhop_image_free(reading.image);
    if (image)
        *image = status == KINHOP_OK ? reading.image : NULL;
    return kh_leave(context, status);
}

void kinhop_image_free(kinhop_image *image) {
    if (image)
        kh_pool_release(&image->memory);
}

kinhop_pixels kinhop_image_pixels(const kinhop_image *image) {
    return image->pixels;
}

void kinhop_image_get_origin(const kinhop_image *image, kinhop_image_origin *origin) {
    kh_export_struct(origin, origin->size, &image->origin, sizeof image->origin);
}
