#include "support/backend.h"

#include "support/sanitizer.h"

#include <stdlib.h>
#include <string.h>

/* compute-sanitizer has nothing to see in them. */
__attribute__((constructor)) static void skip_cpu_cases_if_sanitized(void) {
    if (is_gpu_sanitized())
        cmocka_set_skip_filter("* on the CPU");
}

void skip_if_racechecked(void) {
    if (is_gpu_racechecked())
        skip();
}

static void count_warning(void *user, const char *sentence) {
    (void)sentence;
    ((backend *)user)->warnings++;
}

kinhop_context_options backend_options(const backend *on) {
    kinhop_context_options options;
    kinhop_context_options_init(&options, sizeof options);
    options.device = on->device;
    return options;
}

kinhop_context *open_context(kinhop_device device, int threads) {
    kinhop_context_options options;
    kinhop_context_options_init(&options, sizeof options);
    options.device = device;
    options.threads = threads;
    kinhop_context *context = NULL;
    assert_int_equal(kinhop_context_create(&options, &context), KINHOP_OK);
    return context;
}

static int open_backend(void **state, kinhop_device device, kinhop_location location) {
    backend *on = calloc(1, sizeof *on);
    *state = on;
    on->device = device;
    on->location = location;
    kinhop_context_options options = backend_options(on);
    options.user = on;
    options.warning = count_warning;
    return kinhop_context_create(&options, &on->context);
}

int open_cpu(void **state) {
    return open_backend(state, KINHOP_DEVICE_CPU, KINHOP_HOST);
}

int open_gpu(void **state) {
    return open_backend(state, KINHOP_DEVICE_GPU, KINHOP_GPU);
}

int close_backend(void **state) {
    backend *on = *state;
    kh_pool_release(&on->memory);
    kinhop_context_free(on->context);
    free(on);
    return 0;
}

backend *backend_of(void **state) {
    backend *on = *state;
    if (on->device == KINHOP_DEVICE_GPU) {
        kinhop_gpu_info info = {.size = sizeof info};
        if (kinhop_gpu_describe(on->context, 0, &info) != KINHOP_OK) {
            print_message("%s\n", kinhop_error(on->context));
            if (getenv("KINHOP_REQUIRE_GPU"))
                fail();
            skip();
        }
        on->is_pretended = strstr(info.name, "fibres") != NULL;
        on->is_slow = on->is_pretended || is_gpu_sanitized();
        ASSERT_OK(on->context, kh_gpu_start(on->context));
    }
    return on;
}

void *allocate(backend *on, uint64_t count, size_t size) {
    void *memory = kh_allocate_zeroed(on->context, &on->memory, count, size);
    assert_non_null(memory);
    return memory;
}

kinhop_array place(backend *on, const void *values, kinhop_type type, uint64_t count) {
    const void *copy = NULL;
    ASSERT_OK(on->context, kh_duplicate(on->context, &on->memory, values, KINHOP_HOST,
                                        count * kh_type_size(type), on->location, &copy));
    return kinhop_vector(copy, type, count, on->location);
}

const void *fetch(backend *on, const kinhop_array *array) {
    const void *copy = NULL;
    ASSERT_OK(on->context,
              kh_duplicate(on->context, &on->memory, array->data, array->location,
                           array->rows * kh_type_size(array->type), KINHOP_HOST, &copy));
    return copy;
}

void assert_sentence_has(const char *sentence, const char *words) {
    if (!strstr(sentence, words) || sentence[strlen(sentence) - 1] != '.')
        fail_msg("\"%s\" is not a sentence with \"%s\"", sentence, words);
}
