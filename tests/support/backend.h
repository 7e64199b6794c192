/* Runs one test on each back end: the CPU, and the GPU or the fibres where the build has one. */
#ifndef KINHOP_TESTS_BACKEND_H
#define KINHOP_TESTS_BACKEND_H

#include "gpu/device.h"

#include <kinhop/kinhop.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

typedef struct backend {
    kinhop_device device;
    kinhop_location location;
    bool is_pretended; /* the GPU, by fibres */
    bool is_slow;      /* the GPU, being pretended or sanitized, so it gets small cases */
    kinhop_context *context;
    kh_pool memory; /* released when the test ends */
    int warnings;
} backend;

int open_cpu(void **state);
int open_gpu(void **state);
int close_backend(void **state);

#define ON_EVERY_BACKEND(test)                                                                     \
    {#test " on the CPU", test, open_cpu, close_backend, NULL}, {                                  \
#test " on the GPU", test, open_gpu, close_backend, NULL                                   \
    }

/* The test's back end. If that is a GPU and there is none, the test is skipped, or fails under
 * KINHOP_REQUIRE_GPU. */
backend *backend_of(void **state);

/* For a test whose threads launch kernels at the same time, on which racecheck can stall. */
void skip_if_racechecked(void);

static inline bool is_quick_gpu(const backend *on) {
    return on->location == KINHOP_GPU && !on->is_slow;
}

/* The default options, for the back end's device. */
kinhop_context_options backend_options(const backend *on);

/* Another context, for the caller to free. */
kinhop_context *open_context(kinhop_device device, int threads);

void *allocate(backend *on, uint64_t count, size_t size);
#define ALLOCATE(on, type, count) ((type *)allocate(on, count, sizeof(type)))

/* A copy of the host's values, at the back end's location. */
kinhop_array place(backend *on, const void *values, kinhop_type type, uint64_t count);

/* A copy on the host of a packed vector. */
const void *fetch(backend *on, const kinhop_array *array);

#define ASSERT_OK(context, call)                                                                   \
    do {                                                                                           \
        if ((call) != KINHOP_OK)                                                                   \
            fail_msg("%s", kinhop_error(context));                                                 \
    } while (0)

/* The call fails with that status, and its sentence has those words. */
#define ASSERT_FAILS(context, call, status, words)                                                 \
    do {                                                                                           \
        assert_int_equal(call, status);                                                            \
        assert_sentence_has(kinhop_error(context), words);                                         \
    } while (0)
void assert_sentence_has(const char *sentence, const char *words);

#endif
