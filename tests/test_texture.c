/* Texture synthesis, on generated samples. */
#include "support/pictures.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const kinhop_texture_method methods[] = {KINHOP_TEXTURE_EXACT, KINHOP_TEXTURE_TSVQ,
                                                KINHOP_TEXTURE_LSH};

/* Smooth, and its opposite borders do not match. */
static kinhop_pixels hills(backend *on, uint32_t side, uint32_t channels) {
    kinhop_pixels image = blank(on, side, side, channels, 8);
    for (uint32_t y = 0; y < side; y++)
        for (uint32_t x = 0; x < side; x++)
            for (uint32_t channel = 0; channel < channels; channel++)
                pixel_at(&image, x, y)[channel] =
                    (uint8_t)(128 + 60 * sin(0.37 * x + sin(0.2 * y) + channel) +
                              60 * sin(0.41 * y + sin(0.23 * x)));
    return image;
}

static void devices_threads_and_instructions_agree(void **state) {
    backend *on = backend_of(state);
    kinhop_context *other = open_context(KINHOP_DEVICE_CPU, 3);
    for (size_t i = 0; i < 2 * KH_COUNT_OF(methods); i++) {
        kinhop_texture_options options = options_for(methods[i / 2], i);
        bool is_slow = options.method == KINHOP_TEXTURE_EXACT;
        kinhop_pixels sample = hills(on, is_quick_gpu(on) ? 90 : is_slow ? 10 : 28, i % 2 ? 3 : 1);
        uint32_t width = is_quick_gpu(on) ? 301 : is_slow ? 7 : 25;
        grown here = grow_with(on, on->context, &sample, options, width, width - 2);
        assert_int_equal(here.result.method, options.method);
        assert_int_equal(here.result.location, on->location);
        assert_true(isnan(here.result.error));

        setenv("KINHOP_CPU", "portable", 1);
        grown there = grow_with(on, other, &sample, options, width, width - 2);
        unsetenv("KINHOP_CPU");
        assert_true(are_equal(&here.image, &there.image));
        assert_true(here.result.coverage == there.result.coverage);
    }
    kinhop_context_free(other);
}

static void seeds_differ(void **state) {
    backend *on = backend_of(state);
    kinhop_pixels sample = hills(on, 24, 1);
    grown first = grow(on, &sample, 16, 16);
    grown second = grow_with(on, on->context, &sample, options_for(KINHOP_TEXTURE_AUTO, 1), 16, 16);
    assert_false(are_equal(&first.image, &second.image));
}

static void any_format_and_size_is_made_of_the_samples_pixels(void **state) {
    backend *on = backend_of(state);
    const uint32_t sizes[][4] = {{5, 5, 9, 7},    {5, 40, 6, 13},  {41, 6, 2, 2},  {21, 20, 1, 1},
                                 {20, 23, 1, 19}, {42, 41, 17, 3}, {7, 9, 12, 12}, {40, 40, 11, 9}};
    for (uint32_t i = 0; i < KH_COUNT_OF(sizes); i++) {
        kinhop_pixels sample = noise(on, sizes[i][0], sizes[i][1], i % 4 + 1, i < 4 ? 8 : 16);
        kinhop_texture_options options = options_for(methods[i == 0 ? 0 : 1 + i / 2 % 2], i);
        options.effort = i % 2 ? 1.0 / 16 : 2;
        grown out = grow_with(on, on->context, &sample, options, sizes[i][2], sizes[i][3]);
        double share = assert_copied(on, &sample, &out.image);
        if (pixel_bytes(&sample) >= 4) /* so no two pixels are equal */
            assert_true(out.result.coverage == share);
    }
}

static void a_flat_sample_gives_a_flat_image(void **state) {
    backend *on = backend_of(state);
    kinhop_pixels sample = blank(on, 20, 20, 3, 8);
    memset(sample.data, 77, image_bytes(&sample));
    for (size_t i = 0; i < KH_COUNT_OF(methods); i++) {
        kinhop_texture_options options = options_for(methods[i], 0);
        options.measure = true;
        grown out = grow_with(on, on->context, &sample, options, 9, 8);
        assert_memory_equal(out.image.data, sample.data, image_bytes(&out.image));
        assert_true(out.result.error == 0);
    }
}

/* The mean step in brightness across the line before column `at`, or before that row. */
static double roughness(const kinhop_pixels *image, uint32_t at, bool is_row) {
    uint32_t length = is_row ? image->width : image->height;
    uint32_t before = at + (is_row ? image->height : image->width) - 1;
    double sum = 0;
    for (uint32_t i = 0; i < length; i++)
        sum += is_row ? abs(*pixel_at(image, i, at) - *pixel_at(image, i, before))
                      : abs(*pixel_at(image, at, i) - *pixel_at(image, before, i));
    return sum / length;
}

static double worst_inner_roughness(const kinhop_pixels *image, bool is_row) {
    double worst = 0;
    for (uint32_t at = 1; at < (is_row ? image->height : image->width); at++)
        worst = fmax(worst, roughness(image, at, is_row));
    return worst;
}

static void tiles_have_no_seam(void **state) {
    backend *on = backend_of(state);
    kinhop_pixels sample = hills(on, 43, 1);
    const uint32_t sizes[][2] = {{33, 29}, {48, 32}};
    for (size_t i = 0; i < 2; i++) {
        kinhop_pixels image = grow(on, &sample, sizes[i][0], sizes[i][1]).image;
        for (int is_row = 0; is_row < 2; is_row++) {
            /* Slopes that line up make a line a little steeper than any of the sample's. */
            double smooth = 1.2 * worst_inner_roughness(&sample, is_row);
            assert_true(roughness(&sample, 0, is_row) > 2 * smooth);
            assert_true(roughness(&image, 0, is_row) < smooth);
            assert_true(worst_inner_roughness(&image, is_row) < smooth);
        }
    }
}

static void bricks_keep_their_courses(void **state) {
    backend *on = backend_of(state);
    const uint32_t course = 7;
    kinhop_pixels sample = noise(on, 45, 45, 1, 8);
    for (uint32_t y = 0; y < sample.height; y++)
        for (uint32_t x = 0; x < sample.width; x++) {
            bool is_mortar = y % course < 2 || (x + y / course * course) % (2 * course) < 2;
            *pixel_at(&sample, x, y) = *pixel_at(&sample, x, y) / 16 + (is_mortar ? 200 : 60);
        }
    kinhop_pixels image = grow(on, &sample, 6 * course, 4 * course).image;
    double kept = 0;
    double mortar = 0;
    for (uint32_t y = 0; y < image.height; y++)
        for (uint32_t x = 0; x < image.width; x++) {
            bool is_mortar = *pixel_at(&image, x, y) > 128;
            mortar += is_mortar;
            kept += is_mortar && *pixel_at(&image, x + course, y + course) > 128;
        }
    assert_true(fabs(mortar / (image.width * image.height) - 19.0 / 49) < 0.02);
    assert_true(kept > 0.97 * mortar);
}

/* Stripes that repeat every 6.4 pixels would number 21 if that were taken for 6. */
static void a_period_need_not_be_whole(void **state) {
    backend *on = backend_of(state);
    kinhop_pixels sample = blank(on, 48, 12, 1, 8);
    for (uint32_t i = 0; i < 48 * 12; i++)
        *pixel_at(&sample, i, i / 48) = (uint8_t)(128 + 100 * sin(i % 48 * 2 * M_PI / 6.4));
    kinhop_pixels image = grow(on, &sample, 128, 4).image;
    int stripes = 0;
    for (uint32_t x = 0; x < image.width; x++)
        stripes += *pixel_at(&image, x, 0) < 128 && *pixel_at(&image, x + 1, 0) >= 128;
    assert_int_equal(stripes, 20);
}

/* Four of their periods do not fill the height, so the slack must go in whole rows. */
static void stripes_stay_straight_at_any_size(void **state) {
    backend *on = backend_of(state);
    kinhop_pixels sample = noise(on, 40, 40, 1, 8);
    for (uint32_t y = 0; y < sample.height; y++)
        for (uint32_t x = 0; x < sample.width; x++)
            *pixel_at(&sample, x, y) = *pixel_at(&sample, x, y) / 16 + (y % 9 < 4 ? 200 : 60);
    kinhop_pixels image = grow(on, &sample, 31, 39).image;
    int edges = 0;
    for (uint32_t y = 0; y < image.height; y++) {
        bool is_light = *pixel_at(&image, 0, y) > 128;
        edges += is_light != (*pixel_at(&image, 0, y + 1) > 128);
        for (uint32_t x = 1; x < image.width; x++)
            assert_int_equal(*pixel_at(&image, x, y) > 128, is_light);
    }
    assert_int_equal(edges, 2 * 4);
}

/* Half of the sample is all but flat, and so is the easiest to continue. */
static void smooth_parts_do_not_take_over(void **state) {
    backend *on = backend_of(state);
    kinhop_pixels sample = noise(on, 40, 40, 1, 8);
    for (uint32_t y = 0; y < sample.height; y++)
        for (uint32_t x = 0; x < sample.width / 2; x++)
            *pixel_at(&sample, x, y) = 126 + *pixel_at(&sample, x, y) / 64;
    grown out = grow(on, &sample, 64, 64);
    double rough = 0;
    for (size_t i = 0; i < image_bytes(&out.image); i++)
        rough += abs(((uint8_t *)out.image.data)[i] - 128) > 2;
    /* The sample's share is 0.49. Seeds give 0.31 to 0.40. */
    assert_true(rough > 0.3 * (double)image_bytes(&out.image));
    assert_true(out.result.coverage > 0.5);
}

static void hidden_colours_change_nothing_that_shows(void **state) {
    backend *on = backend_of(state);
    kinhop_pixels images[2];
    for (int variant = 0; variant < 2; variant++) {
        kinhop_pixels sample = noise(on, 20, 20, 2, 8);
        for (uint8_t *pixel = sample.data; pixel <= pixel_at(&sample, 19, 19); pixel += 2) {
            pixel[1] = pixel[1] < 128 ? 0 : pixel[1];
            pixel[0] = pixel[1] ? pixel[0] : pixel[0] * variant;
        }
        images[variant] = grow(on, &sample, 16, 16).image;
    }
    assert_false(are_equal(&images[0], &images[1]));
    for (uint32_t i = 0; i < 16 * 16; i++) {
        const uint8_t *a = pixel_at(&images[0], i, i / 16);
        const uint8_t *b = pixel_at(&images[1], i, i / 16);
        assert_true(a[1] == b[1] && (a[1] == 0 || a[0] == b[0]));
    }
}

/* The public definition, for an opaque sample of 8 bits. */
static double textbook_error(const kinhop_pixels *sample, const kinhop_pixels *image) {
    double sum = 0;
    for (uint32_t at = 0; at < image->width * image->height; at++) {
        double least = INFINITY;
        for (uint32_t top = 0; top + 5 <= sample->height; top++)
            for (uint32_t left = 0; left + 5 <= sample->width; left++) {
                double squares = 0;
                for (uint32_t i = 0; i < 25; i++) {
                    const uint8_t *a = pixel_at(sample, left + i % 5, top + i / 5);
                    const uint8_t *b = pixel_at(image, at + i % 5, at / image->width + i / 5);
                    for (uint32_t channel = 0; channel < sample->channels; channel++)
                        squares += (a[channel] - b[channel]) * (a[channel] - b[channel]);
                }
                least = fmin(least, squares);
            }
        sum += sqrt(least / (25 * sample->channels)) / 255;
    }
    return sum / (image->width * image->height);
}

static void the_error_is_as_defined(void **state) {
    backend *on = backend_of(state);
    for (int variant = 0; variant < 3; variant++) { /* grey, colour, and grey stored as colour */
        kinhop_pixels sample = noise(on, 12, 11, variant ? 3 : 1, 8);
        uint8_t *bytes = sample.data;
        for (size_t i = 0; i < image_bytes(&sample); i++)
            bytes[i] = variant == 2 && i % 3 ? bytes[i - 1] : 50 + bytes[i] / 2;
        kinhop_texture_options options = options_for(KINHOP_TEXTURE_AUTO, 0);
        options.measure = true;
        grown out = grow_with(on, on->context, &sample, options, 14, 13);
        assert_true(fabs(out.result.error / textbook_error(&sample, &out.image) - 1) < 0.01);
    }
}

static void searches_come_close_to_exact(void **state) {
    backend *on = backend_of(state);
    if (on->is_slow)
        skip();
    kinhop_pixels sample = noise(on, 16, 16, 1, 8);
    double errors[KH_COUNT_OF(methods)];
    for (size_t i = 0; i < KH_COUNT_OF(methods); i++) {
        kinhop_texture_options options = options_for(methods[i], 0);
        options.measure = true;
        errors[i] = grow_with(on, on->context, &sample, options, 40, 40).result.error;
        assert_true(errors[i] < 1.15 * errors[0]);
    }
}

/* A copy at the back end's location, with an odd gap after each row. */
static kinhop_pixels with_gaps(backend *on, const kinhop_pixels *image) {
    kinhop_pixels copy = *image;
    size_t row_bytes = image->width * pixel_bytes(image);
    copy.row_stride = row_bytes + 3;
    size_t bytes = copy.row_stride * image->height;
    uint8_t *rows = memset(allocate(on, bytes, 1), 0xab, bytes);
    for (uint32_t y = 0; y < image->height; y++)
        memcpy(rows + y * copy.row_stride, pixel_at(image, 0, y), row_bytes);
    copy.data = place(on, rows, KINHOP_UINT8, bytes).data;
    copy.location = on->location;
    return copy;
}

static const void *fetch_rows(backend *on, const kinhop_pixels *image) {
    kinhop_array bytes = kinhop_vector(image->data, KINHOP_UINT8, image->row_stride * image->height,
                                       image->location);
    return fetch(on, &bytes);
}

static void images_may_have_gaps_and_lie_anywhere(void **state) {
    backend *on = backend_of(state);
    kinhop_pixels packed = noise(on, 13, 12, 3, 16);
    kinhop_pixels expected = grow(on, &packed, 10, 9).image;
    expected = with_gaps(on, &expected);
    kinhop_pixels sample = with_gaps(on, &packed);
    kinhop_context *contexts[] = {on->context, open_context(KINHOP_DEVICE_CPU, 1)};
    for (size_t i = 0; i < 2; i++) {
        kinhop_pixels output = blank(on, 10, 9, 3, 16);
        output = with_gaps(on, &output);
        ASSERT_OK(contexts[i], kinhop_texture(contexts[i], &sample, NULL, &output, NULL));
        assert_memory_equal(fetch_rows(on, &output), fetch_rows(on, &expected),
                            output.row_stride * output.height);
    }
    kinhop_context_free(contexts[1]);
}

#define ASSERT_REFUSED(change, status, words)                                                      \
    do {                                                                                           \
        kinhop_pixels sample = good;                                                               \
        kinhop_pixels output = good;                                                               \
        kinhop_texture_options options = options_for(KINHOP_TEXTURE_AUTO, 0);                      \
        change;                                                                                    \
        ASSERT_FAILS(context, kinhop_texture(context, &sample, &options, &output, NULL), status,   \
                     words);                                                                       \
    } while (0)

static void bad_arguments_are_refused(void **state) {
    backend *on = backend_of(state);
    kinhop_context *context = on->context;
    const kinhop_pixels good = blank(on, 8, 8, 1, 8);
    ASSERT_REFUSED(sample.height = 4, KINHOP_BAD_INPUT, "smaller than the window");
    ASSERT_REFUSED(sample.width = sample.height = 2049, KINHOP_TOO_LARGE, "sample is 2049 x 2049");
    ASSERT_REFUSED(output.width = 32769, KINHOP_TOO_LARGE, "output is 32769 x 8");
    ASSERT_REFUSED(output.width = output.height = 16385, KINHOP_TOO_LARGE, "in all");
    ASSERT_REFUSED(output.width = 0, KINHOP_BAD_ARGUMENT, "no pixels");
    ASSERT_REFUSED(sample.channels = 5, KINHOP_BAD_ARGUMENT, "1 to 4 channels");
    ASSERT_REFUSED(sample.bits = 4, KINHOP_BAD_ARGUMENT, "8 or 16 bits");
    ASSERT_REFUSED(output.bits = 16, KINHOP_BAD_ARGUMENT, "must have the sample's");
    ASSERT_REFUSED(output.row_stride = 7, KINHOP_BAD_ARGUMENT, "row stride");
    ASSERT_REFUSED(sample.data = NULL, KINHOP_BAD_ARGUMENT, "NULL");
    ASSERT_REFUSED(options.method = 9, KINHOP_BAD_ARGUMENT, "no method");
    ASSERT_REFUSED(options.effort = NAN, KINHOP_BAD_ARGUMENT, "effort");
    ASSERT_REFUSED(options.effort = 65, KINHOP_BAD_ARGUMENT, "effort");
    ASSERT_FAILS(context, kinhop_texture(context, &good, NULL, NULL, NULL), KINHOP_BAD_ARGUMENT,
                 "NULL");
}

/* Passes repeat the same calls, so after the first faults it tries only some. */
static void faults_are_survived(void **state) {
    backend *on = backend_of(state);
    for (size_t i = 0; i < KH_COUNT_OF(methods); i++) {
        kinhop_texture_options options = options_for(methods[i], 0);
        uint32_t side = options.method == KINHOP_TEXTURE_TSVQ ? 18 : 8; /* two levels, or one */
        kinhop_pixels sample = noise(on, side, side, 1, 8);
        options.measure = side == 8;
        kinhop_pixels expected = grow_with(on, on->context, &sample, options, 4, 2).image;
        for (saboteur fault = {.on = on}; next_fault(&fault);) {
            bool tries_all = !fault.cancels && options.method == KINHOP_TEXTURE_TSVQ;
            fault.thinning = tries_all ? 0 : on->is_slow ? 1 : 16;
            grow_despite(&fault, &sample, &options, &expected);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_BACKEND(devices_threads_and_instructions_agree),
        ON_EVERY_BACKEND(seeds_differ),
        ON_EVERY_BACKEND(any_format_and_size_is_made_of_the_samples_pixels),
        ON_EVERY_BACKEND(a_flat_sample_gives_a_flat_image),
        ON_EVERY_BACKEND(tiles_have_no_seam),
        ON_EVERY_BACKEND(bricks_keep_their_courses),
        ON_EVERY_BACKEND(a_period_need_not_be_whole),
        ON_EVERY_BACKEND(stripes_stay_straight_at_any_size),
        ON_EVERY_BACKEND(smooth_parts_do_not_take_over),
        ON_EVERY_BACKEND(hidden_colours_change_nothing_that_shows),
        ON_EVERY_BACKEND(the_error_is_as_defined),
        ON_EVERY_BACKEND(searches_come_close_to_exact),
        ON_EVERY_BACKEND(images_may_have_gaps_and_lie_anywhere),
        ON_EVERY_BACKEND(bad_arguments_are_refused),
        ON_EVERY_BACKEND(faults_are_survived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
