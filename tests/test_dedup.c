/* kinhop_dedup against a quadratic model that shares no code with it, with windows so small that
 * lines straddle them and hash functions so poor that lines collide. */
#include "io/dedup/dedup.h"
#include "support/random.h"
#include "support/saboteur.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum {
    MAX_LINES = 4000,
    PATH_BYTES = 64
};

static char folder[] = "/tmp/kinhop-dedup-XXXXXX", input[PATH_BYTES], output[PATH_BYTES];

static int make_folder(void **state) {
    (void)state;
    bool made = mkdtemp(folder);
    snprintf(input, sizeof input, "%s/in", folder);
    snprintf(output, sizeof output, "%s/out", folder);
    return !made;
}

/* Fails if a temporary file was left. */
static int remove_folder(void **state) {
    (void)state;
    unlink(input);
    unlink(output);
    return rmdir(folder);
}

static void save(const char *path, kh_line_text text, bool gzip) {
    gzFile file = gzopen(path, gzip ? "wb1" : "wbT");
    assert_int_equal(gzwrite(file, text.bytes, (unsigned)text.size), text.size);
    assert_int_equal(gzclose(file), Z_OK);
}

static kh_line_text literal(const char *text) {
    return (kh_line_text){text, strlen(text)};
}

static void assert_output(backend *on, kh_line_text expected) {
    char *got = ALLOCATE(on, char, expected.size + 1);
    FILE *file = fopen(output, "rb");
    size_t size = fread(got, 1, expected.size + 1, file);
    fclose(file);
    assert_int_equal(size, expected.size);
    assert_memory_equal(got, expected.bytes, size);
}

/* ---- The model ---- */

typedef struct model_line {
    kh_line_text line, key;
    unsigned count;
} model_line;

static kh_line_text model_key(kh_line_text line, const kinhop_dedup_options *options) {
    if (options->field == 0)
        return line;
    if (!options->zero_terminated && line.size > 0 && line.bytes[line.size - 1] == '\r')
        line.size--;
    uint32_t field = 0;
    for (uint64_t start = 0, at = 0; at <= line.size; at++) {
        if (at < line.size && (options->separator ? line.bytes[at] != options->separator
                                                  : !memchr(" \t\n", line.bytes[at], 3)))
            continue;
        if ((options->separator || at > start) && ++field == options->field)
            return (kh_line_text){line.bytes + start, at - start};
        start = at + 1;
    }
    return literal("");
}

static kh_line_text model(backend *on, kh_line_text text, const kinhop_dedup_options *options,
                          kinhop_dedup_result *totals) {
    char terminator = options->zero_terminated ? '\0' : '\n';
    model_line *kept = ALLOCATE(on, model_line, MAX_LINES);
    for (uint64_t start = 0, end; start < text.size; start = end + 1, totals->lines++) {
        for (end = start; end < text.size && text.bytes[end] != terminator;)
            end++;
        kh_line_text line = {text.bytes + start, end - start}, key = model_key(line, options);
        uint64_t i = 0;
        while (i < totals->distinct && (kept[i].key.size != key.size ||
                                        memcmp(kept[i].key.bytes, key.bytes, key.size) != 0))
            i++;
        if (i == totals->distinct)
            kept[totals->distinct++] = (model_line){line, key, 0};
        kept[i].count++;
    }
    char *first = ALLOCATE(on, char, text.size + 8 * totals->distinct + 1), *out = first;
    for (uint64_t i = 0; i < totals->distinct; i++) {
        if (options->repeated && kept[i].count == 1)
            continue;
        if (options->count)
            out += sprintf(out, "%u\t", kept[i].count);
        out = mempcpy(out, kept[i].line.bytes, kept[i].line.size);
        *out++ = terminator;
        totals->written++;
    }
    return (kh_line_text){first, (uint64_t)(out - first)};
}

/* ---- Runs ---- */

static kh_dedup_tuning tuned(uint64_t mask, uint64_t window_bytes) {
    return (kh_dedup_tuning){{window_bytes, mask}, window_bytes, KINHOP_MAX_LINE_BYTES};
}

static kinhop_status run(kinhop_context *context, const kinhop_dedup_options *options,
                         kh_dedup_tuning tuning, kinhop_dedup_result *result) {
    const char *inputs[] = {input};
    kh_enter(context);
    return kh_leave(
        context, kh_dedup(context, (kh_dedup_files){inputs, 1, output}, options, tuning, result));
}

static void check(backend *on, kh_line_text text, bool gzip, const kinhop_dedup_options *options,
                  kh_dedup_tuning tuning) {
    kinhop_dedup_result expected = {0}, got = {0};
    save(input, text, gzip);
    ASSERT_OK(on->context, run(on->context, options, tuning, &got));
    assert_output(on, model(on, text, options, &expected));
    assert_int_equal(got.location, on->location);
    assert_int_equal(got.lines, expected.lines);
    assert_int_equal(got.distinct, expected.distinct);
    assert_int_equal(got.written, expected.written);
}

/* Short lines of the bytes that mean something, so that many repeat. */
static kh_line_text random_text(backend *on, uint64_t *seed, uint32_t size) {
    static const char alphabet[] = "\n\n\n\0\0\r\t ,,aa\x8A\xFF";
    char *bytes = ALLOCATE(on, char, size);
    for (uint32_t i = 0; i < size; i++)
        bytes[i] = alphabet[draw(seed, sizeof alphabet - 1)];
    return (kh_line_text){bytes, size};
}

static void agrees_with_the_model(void **state) {
    backend *on = backend_of(state);
    static const uint64_t masks[] = {UINT64_MAX, 0xF00000000000000F, 3, 0};
    uint64_t seed = 1;
    for (uint32_t trial = 0; trial < (on->is_slow ? 16 : 200); trial++) {
        kinhop_dedup_options options = {.field = trial % 3,
                                        .separator = draw(&seed, 2) ? ',' : 0,
                                        .zero_terminated = draw(&seed, 4) == 0,
                                        .count = draw(&seed, 3) == 0,
                                        .repeated = draw(&seed, 4) == 0};
        uint32_t size = draw(&seed, on->is_slow ? 100 : trial % 10 ? 200 : MAX_LINES);
        uint64_t window_bytes = 1 + size / 40 + draw(&seed, size + 1);
        check(on, random_text(on, &seed, size), draw(&seed, 3) == 0, &options,
              tuned(masks[trial % 4], window_bytes));
    }
}

static void many_lines_in_few_windows(void **state) {
    backend *on = backend_of(state);
    uint64_t seed = 2;
    kh_line_text text = random_text(on, &seed, 2 * MAX_LINES);
    check(on, text, false, &(kinhop_dedup_options){0}, tuned(UINT64_MAX, 0));
    check(on, text, true, &(kinhop_dedup_options){.count = true}, tuned(0xFFF, text.size / 2));
}

/* Lengths for a thread, a warp and the grid; each copy lies at another alignment. */
static void long_lines_that_differ_in_one_byte(void **state) {
    backend *on = backend_of(state);
    static const uint32_t lengths[] = {8, 256, 258, 66000};
    for (size_t i = 0; i < KH_COUNT_OF(lengths); i++) {
        size_t length = lengths[i], stride = length + 1;
        const size_t changed[] = {0, length - 1, 0, length / 2, length - 1};
        kh_line_text text = {NULL, KH_COUNT_OF(changed) * stride};
        char *bytes = ALLOCATE(on, char, text.size);
        text.bytes = memset(bytes, 'x', text.size);
        for (size_t line = 0; line < KH_COUNT_OF(changed); line++) {
            bytes[line * stride + changed[line]] = 'y';
            bytes[line * stride + length] = '\n';
        }
        check(on, text, false, &(kinhop_dedup_options){.count = true}, tuned(0, length / 3));
        check(on, text, false, &(kinhop_dedup_options){0}, tuned(UINT64_MAX, 0));
    }
}

static void a_line_past_the_limit_is_refused(void **state) {
    backend *on = backend_of(state);
    kinhop_dedup_options options = {0};
    kinhop_dedup_result result;
    for (uint64_t window_bytes = 1; window_bytes <= 6; window_bytes += on->is_slow ? 5 : 1) {
        kh_dedup_tuning tuning = tuned(UINT64_MAX, window_bytes);
        tuning.line_bytes = 6;
        check(on, literal("a\n123456\n654321"), false, &options, tuning);
        for (int ended = 0; ended < 2; ended++) {
            save(input, literal(ended ? "a\n1234567\nb\n" : "a\n1234567"), ended);
            ASSERT_FAILS(on->context, run(on->context, &options, tuning, &result), KINHOP_TOO_LARGE,
                         "a line of over 6 bytes");
        }
    }
}

static void a_failure_leaves_the_old_output(void **state) {
    backend *on = backend_of(state);
    for (int counts = 0; counts < 2; counts++) {
        kinhop_dedup_options options = {.count = counts};
        kinhop_dedup_result result;
        save(input, literal("a\na\na longer line\n"), counts);
        for (saboteur fault = {.on = on}; next_fault(&fault);) {
            save(output, literal("old"), false);
            while (FAILS(&fault, run(fault.context, &options, tuned(UINT64_MAX, 8), &result)))
                assert_output(on, literal("old"));
            assert_output(on, literal(counts ? "2\ta\n1\ta longer line\n" : "a\na longer line\n"));
        }
    }
}

static void the_public_call_checks_its_arguments(void **state) {
    backend *on = backend_of(state);
    kinhop_context *context = on->context;
    const char *inputs[] = {input, input, NULL};
    kinhop_dedup_options options;
    kinhop_dedup_options_init(&options, sizeof options);
    options.separator = '\n';
    save(input, literal("a\nb"), false);
    ASSERT_FAILS(context, kinhop_dedup(context, inputs, 3, output, NULL, NULL), KINHOP_BAD_ARGUMENT,
                 "Input 2");
    ASSERT_FAILS(context, kinhop_dedup(context, inputs, 1, NULL, NULL, NULL), KINHOP_BAD_ARGUMENT,
                 "output");
    ASSERT_FAILS(context, kinhop_dedup(context, inputs, 1, output, &options, NULL),
                 KINHOP_BAD_ARGUMENT, "ends a line");
    kinhop_dedup_result result = {.size = sizeof result};
    ASSERT_OK(context, kinhop_dedup(context, inputs, 2, output, NULL, &result));
    assert_output(on, literal("a\nb\n"));
    assert_int_equal(result.lines, 4);
    ASSERT_OK(context, kinhop_dedup(context, NULL, 0, output, NULL, NULL));
    assert_output(on, literal(""));
}

int main(void) {
    const struct CMUnitTest tests[] = {ON_EVERY_BACKEND(agrees_with_the_model),
                                       ON_EVERY_BACKEND(many_lines_in_few_windows),
                                       ON_EVERY_BACKEND(long_lines_that_differ_in_one_byte),
                                       ON_EVERY_BACKEND(a_line_past_the_limit_is_refused),
                                       ON_EVERY_BACKEND(a_failure_leaves_the_old_output),
                                       ON_EVERY_BACKEND(the_public_call_checks_its_arguments)};
    return cmocka_run_group_tests(tests, make_folder, remove_folder);
}
