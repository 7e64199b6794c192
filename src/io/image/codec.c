#include "io/image/codec.h"

static void *allocate_for_libpng(png_structp png, png_alloc_size_t size) {
    const kh_png_codec *codec = png_get_mem_ptr(png);
    return kh_allocate(codec->context, codec->scratch, size, 1);
}

static void free_for_libpng(png_structp png, void *memory) {
    const kh_png_codec *codec = png_get_mem_ptr(png);
    kh_free(codec->scratch, memory);
}

/* If a callback has failed, its sentence came first and is kept. */
static void on_libpng_error(png_structp png, const char *message) {
    const kh_png_codec *codec = png_get_error_ptr(png);
    kh_record_failure(codec->context, codec->writes ? KINHOP_IO_ERROR : KINHOP_BAD_INPUT,
                      "%s %s (libpng: %s).", codec->name,
                      codec->writes ? "cannot be written" : "is a damaged PNG file", message);
    png_longjmp(png, 1);
}

/* One flaw may be met again in every chunk. */
static void on_libpng_warning(png_structp png, const char *message) {
    kh_png_codec *codec = png_get_error_ptr(png);
    if (!codec->warned && codec->context->status == KINHOP_OK)
        kh_warn(codec->context, "%s has a flaw (libpng: %s).", codec->name, message);
    codec->warned = true;
}

kinhop_status kh_run_png(kh_png_codec *codec, kh_png_work *work, void *user) {
    codec->png = (codec->writes ? png_create_write_struct_2 : png_create_read_struct_2)(
        PNG_LIBPNG_VER_STRING, codec, on_libpng_error, on_libpng_warning, codec,
        allocate_for_libpng, free_for_libpng);
    codec->info = png_create_info_struct(codec->png);
    if (!codec->info) {
        kh_record_failure(codec->context, KINHOP_IO_ERROR,
                          "libpng %s is installed, but kinhop was built for %s.",
                          png_get_libpng_ver(NULL), PNG_LIBPNG_VER_STRING);
        return codec->context->status;
    }
    if (setjmp(png_jmpbuf(codec->png)) == 0)
        KH_TRY(work(codec, user));
    /* Where memory is short, libpng may also drop a chunk and go on. */
    return codec->context->status;
}
