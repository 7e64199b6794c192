#include "support/saboteur.h"

static void *allocate_or_fail(void *user, size_t bytes, kinhop_location location) {
    saboteur *fault = user;
    if (!fault->cancels && fault->countdown-- == 0)
        return NULL;
    fault->live_blocks++;
    return kh_allocate_at(fault->on->context, &fault->on->memory, location, bytes, 1);
}

static void release(void *user, void *memory, size_t bytes, kinhop_location location) {
    (void)bytes;
    (void)location;
    saboteur *fault = user;
    fault->live_blocks--;
    kh_free(&fault->on->memory, memory);
}

static bool continue_or_cancel(void *user, const char *phase, uint64_t done, uint64_t total) {
    saboteur *fault = user;
    assert_true(phase[0] != '\0' && (total == 0 || done <= total));
    return !fault->cancels || fault->countdown-- != 0;
}

kinhop_context *sabotaged_context(saboteur *fault) {
    kinhop_context_options options = backend_options(fault->on);
    options.allocator = (kinhop_allocator){allocate_or_fail, release, fault};
    options.user = fault;
    options.progress = continue_or_cancel;
    kinhop_context *context = NULL;
    assert_int_equal(kinhop_context_create(&options, &context), KINHOP_OK);
    return context;
}

void assert_sabotaged(const saboteur *fault, const kinhop_context *context, kinhop_status status) {
    assert_int_equal(status, fault->cancels ? KINHOP_CANCELLED : KINHOP_NO_MEMORY);
    assert_sentence_has(kinhop_error(context), fault->cancels ? "cancelled" : "memory");
}
