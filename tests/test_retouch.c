/* Straightening and evening out a sample before a texture is grown from it. */
#include "support/pictures.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static grown grow_as_is(backend *on, const kinhop_pixels *sample, uint32_t width, uint32_t height) {
    kinhop_texture_options options = options_for(KINHOP_TEXTURE_AUTO, 0);
    options.as_is = true;
    grown out = grow_with(on, on->context, sample, options, width, height);
    assert_false(out.result.straightened || out.result.evened_out);
    return out;
}

/* Soft stripes, 10 pixels apart at the centre, that lean by `tilt` and spread by `fan`. */
static kinhop_pixels fence(backend *on, double tilt, double fan, bool runs_across) {
    kinhop_pixels image = noise(on, 64, 64, 1, 8);
    for (uint32_t y = 0; y < 64; y++)
        for (uint32_t x = 0; x < 64; x++) {
            double down = y - 31.5;
            double along = (x - 31.5 - tilt * down) / (1 + fan * down);
            uint8_t *pixel = runs_across ? pixel_at(&image, y, x) : pixel_at(&image, x, y);
            *pixel = (uint8_t)(120 + 100 * sin(along * M_PI / 5) + *pixel / 32.0);
        }
    return image;
}

/* The mean difference between pixels that are half the image apart, down or across. */
static double drift(const kinhop_pixels *image, bool across) {
    double sum = 0;
    for (uint32_t y = 0; y < image->height; y++)
        for (uint32_t x = 0; x < image->width; x++)
            sum += abs(*pixel_at(image, x, y) - *pixel_at(image, x + across * image->width / 2,
                                                          y + !across * image->height / 2));
    return sum / (image->width * image->height);
}

static void lines_in_perspective_come_out_straight(void **state) {
    backend *on = backend_of(state);
    if (on->is_slow) /* retouching is the host's work */
        skip();
    for (int across = 0; across < 2; across++) {
        kinhop_pixels sample = fence(on, 0.06, across ? -0.006 : 0.006, across);
        grown out = grow(on, &sample, 30, 30);
        assert_true(out.result.straightened && !out.result.evened_out);
        assert_copied(on, &sample, &out.image);
        assert_true(drift(&out.image, across) < 6);
        out = grow_as_is(on, &sample, 30, 30);
        assert_true(drift(&out.image, across) > 12);
    }
}

/* Noise of 32 levels, in light that rises by `rise` times from column `from` to column `to`. */
static kinhop_pixels lit_noise(backend *on, double rise, double from, double to) {
    kinhop_pixels image = noise(on, 40, 40, 1, 8);
    uint8_t *bytes = image.data;
    for (int i = 0; i < 40 * 40; i++)
        bytes[i] = (uint8_t)((64 + bytes[i] / 8.0) *
                             (1 + rise * fmin(fmax(i % 40 - from, 0) / (to - from), 1)));
    return image;
}

static void uneven_light_leaves_no_blotches(void **state) {
    backend *on = backend_of(state);
    kinhop_pixels sample = lit_noise(on, 1.5, 0, 39);
    grown out = grow(on, &sample, 48, 16);
    assert_true(out.result.evened_out && !out.result.straightened);
    assert_copied(on, &sample, &out.image);
    double of_noise = 1.75 * 32 / 3;
    assert_true(fabs(drift(&out.image, true) / of_noise - 1) < 0.25);
    out = grow_as_is(on, &sample, 48, 16);
    assert_true(drift(&out.image, true) > 1.5 * of_noise);
}

/* Black and white squares, two each way. */
static kinhop_pixels chequers(backend *on) {
    kinhop_pixels image = blank(on, 128, 128, 1, 8);
    for (uint32_t i = 0; i < 128 * 128; i++)
        *pixel_at(&image, i, i / 128) = (i / 64 + i / 128 / 64) % 2 * 255;
    return image;
}

/* A strip of 512 x 48 pixels, whose upright stripes lean and gain contrast towards its ends. */
static kinhop_pixels leaning_strip(backend *on, double tilt) {
    kinhop_pixels image = blank(on, 512, 48, 1, 8);
    for (uint32_t y = 0; y < 48; y++)
        for (uint32_t x = 0; x < 512; x++)
            *pixel_at(&image, x, y) =
                (uint8_t)(128 + (60 + fabs(x - 255.5) / 4) * sin((x - tilt * y) * M_PI / 3));
    return image;
}

static void a_straightened_strip_keeps_its_length(void **state) {
    backend *on = backend_of(state);
    if (on->is_slow) /* retouching is the host's work */
        skip();
    kinhop_pixels sample = leaning_strip(on, 0.06);
    grown out = grow(on, &sample, 128, 32);
    assert_true(out.result.straightened);
    uint64_t brightest = 0;
    for (size_t i = 0; i < image_bytes(&out.image); i++)
        brightest = kh_max(brightest, ((uint8_t *)out.image.data)[i]);
    assert_true(brightest > 128 + 60 + 64 / 4);
}

static void what_is_meant_is_not_retouched(void **state) {
    backend *on = backend_of(state);
    if (on->is_slow) /* retouching is the host's work */
        skip();
    kinhop_pixels lit = lit_noise(on, 1.5, 0, 39);
    kinhop_pixels heights = blank(on, 40, 40, 1, 16);
    for (int i = 0; i < 40 * 40; i++)
        ((uint16_t *)heights.data)[i] = (uint16_t)(200 * ((uint8_t *)lit.data)[i]);
    const kinhop_pixels samples[] = {fence(on, 0, 0, false),
                                     fence(on, 0.2, 0, false),
                                     noise(on, 64, 64, 3, 8),
                                     lit_noise(on, 1.5, 19, 20), /* two materials */
                                     lit_noise(on, 1.5, 35, 39), /* a feature at one side */
                                     chequers(on),
                                     leaning_strip(on, 0.14), /* too little would be left */
                                     heights};
    for (size_t i = 0; i < KH_COUNT_OF(samples); i++) {
        kinhop_texture_result result = grow(on, &samples[i], 1, 1).result;
        assert_false(result.straightened || result.evened_out);
    }
}

/* Leaning stripes of noisy colour, in light that rises to the right. */
static kinhop_pixels photograph(backend *on, uint32_t width, uint32_t height, uint32_t channels,
                                double tilt) {
    kinhop_pixels image = noise(on, width, height, channels, 8);
    for (uint32_t y = 0; y < height; y++)
        for (uint32_t x = 0; x < width; x++) {
            double lit = (80 + 30 * sin((x - tilt * y) * M_PI / 3)) * (1 + 0.7 * x / width);
            for (uint32_t channel = 0; channel < channels; channel++)
                pixel_at(&image, x, y)[channel] =
                    (uint8_t)(lit + pixel_at(&image, x, y)[channel] / 32.0);
        }
    return image;
}

static void any_shape_is_retouched_alike_on_any_threads(void **state) {
    backend *on = backend_of(state);
    if (on->is_slow) /* retouching is the host's work */
        skip();
    kinhop_context *other = open_context(KINHOP_DEVICE_CPU, 3);
    const uint32_t sizes[][2] = {{48, 48}, {200, 49}, {49, 200}, {97, 81}};
    for (uint32_t i = 0; i < KH_COUNT_OF(sizes); i++) {
        kinhop_pixels sample =
            photograph(on, sizes[i][0], sizes[i][1], i + 1, i % 2 ? 0.07 : -0.07);
        kinhop_texture_options options = options_for(KINHOP_TEXTURE_AUTO, i);
        grown here = grow_with(on, on->context, &sample, options, 12, 12);
        grown there = grow_with(on, other, &sample, options, 12, 12);
        assert_true(here.result.straightened && here.result.evened_out);
        assert_true(are_equal(&here.image, &there.image));
        assert_copied(on, &sample, &here.image);
    }
    kinhop_context_free(other);
}

static bool stop_within_phase(void *user, const char *phase, uint64_t done, uint64_t total) {
    return strcmp(phase, user) != 0 || done == 0 || done == total;
}

static void retouching_can_be_cancelled_midway(void **state) {
    backend *on = backend_of(state);
    if (on->location != KINHOP_HOST)
        skip();
    kinhop_pixels sample = photograph(on, 300, 300, 1, 0.05);
    kinhop_pixels output = blank(on, 1, 1, 1, 8);
    const char *phases[] = {"straighten", "even out"};
    for (size_t i = 0; i < KH_COUNT_OF(phases); i++) {
        kinhop_context_options options = backend_options(on);
        options.user = (void *)phases[i];
        options.progress = stop_within_phase;
        kinhop_context *context = NULL;
        assert_int_equal(kinhop_context_create(&options, &context), KINHOP_OK);
        ASSERT_FAILS(context, kinhop_texture(context, &sample, NULL, &output, NULL),
                     KINHOP_CANCELLED, "cancelled");
        kinhop_context_free(context);
    }
}

static void faults_in_retouching_are_survived(void **state) {
    backend *on = backend_of(state);
    if (on->location != KINHOP_HOST)
        skip();
    kinhop_pixels sample = fence(on, 0.06, 0.006, false);
    for (uint32_t i = 0; i < 64 * 64; i++)
        *pixel_at(&sample, i, i / 64) = *pixel_at(&sample, i, i / 64) / 2 + i / 64;
    kinhop_texture_options options = options_for(KINHOP_TEXTURE_AUTO, 0);
    grown expected = grow(on, &sample, 1, 1);
    assert_true(expected.result.straightened && expected.result.evened_out);
    for (saboteur fault = {.on = on}; next_fault(&fault);)
        if (fault.passes < 12) /* retouching is over by then */
            grow_despite(&fault, &sample, &options, &expected.image);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_BACKEND(lines_in_perspective_come_out_straight),
        ON_EVERY_BACKEND(uneven_light_leaves_no_blotches),
        ON_EVERY_BACKEND(a_straightened_strip_keeps_its_length),
        ON_EVERY_BACKEND(what_is_meant_is_not_retouched),
        ON_EVERY_BACKEND(any_shape_is_retouched_alike_on_any_threads),
        ON_EVERY_BACKEND(retouching_can_be_cancelled_midway),
        ON_EVERY_BACKEND(faults_in_retouching_are_survived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
