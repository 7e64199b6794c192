#include "support/saboteur.h"

#include "support/fault_log.h"

#include <fcntl.h>

enum {
    WATCHED_DESCRIPTORS = 32 /* the lowest free one is given out first */
};

atomic_int unjoined_threads;
_Thread_local bool is_spared;

static saboteur *_Atomic armed;

static bool strikes(bool cancels) {
    saboteur *fault = armed;
    if (!fault || fault->cancels != cancels)
        return false;
    if (fault->countdown-- != 0)
        return fault->lasts && fault->struck;
    fault->struck = true;
    log_fault(cancels);
    return true;
}

bool is_allocation_refused(void) {
    return !is_spared && strikes(false);
}

static void *allocate_or_fail(void *user, size_t bytes, kinhop_location location) {
    saboteur *fault = user;
    if (is_allocation_refused())
        return NULL;
    is_spared = true;
    void *memory = kh_allocate_at(fault->on->context, &fault->memory, location, bytes, 1);
    is_spared = false;
    return memory;
}

static void release(void *user, void *memory, size_t bytes, kinhop_location location) {
    (void)bytes;
    (void)location;
    saboteur *fault = user;
    kh_free(&fault->memory, memory);
}

static bool continue_or_cancel(void *user, const char *phase, uint64_t done, uint64_t total) {
    (void)user;
    assert_true(phase[0] != '\0' && (total == 0 || done <= total));
    return !strikes(true);
}

void arm_saboteur(saboteur *fault) {
    fault->struck = false;
    armed = fault;
}

/* A call may do without the memory that it was refused, but none may ignore being cancelled. */
bool disarm_saboteur(saboteur *fault, kinhop_status status) {
    armed = NULL;
    if (status == KINHOP_OK && !(fault->struck && fault->cancels))
        return false;
    const char *sentence = kinhop_error(fault->context);
    if (!fault->struck || status != (fault->cancels ? KINHOP_CANCELLED : KINHOP_NO_MEMORY))
        fail_msg("%s %s %d, the status is %d: %s", fault->struck ? "At" : "Apart from",
                 fault->cancels ? "progress call" : "allocation", fault->passes, status, sentence);
    assert_sentence_has(sentence, fault->cancels ? "cancelled" : "memory");
    fault->failures++;
    return true;
}

/* CUDA's driver opens files whenever it likes. */
static int count_descriptors(const backend *on) {
    int count = 0;
    bool has_driver = on->location == KINHOP_GPU && !on->is_pretended;
    for (int descriptor = 0; descriptor < WATCHED_DESCRIPTORS && !has_driver; descriptor++)
        count += fcntl(descriptor, F_GETFD) >= 0;
    return count;
}

void open_saboteur(saboteur *fault) {
    armed = NULL; /* as a test that failed may have left it */
    fault->descriptors = count_descriptors(fault->on);
    fault->threads = unjoined_threads;
    kinhop_context_options options = backend_options(fault->on);
    options.allocator = (kinhop_allocator){allocate_or_fail, release, fault};
    options.progress = continue_or_cancel;
    assert_int_equal(kinhop_context_create(&options, &fault->context), KINHOP_OK);
}

void close_saboteur(saboteur *fault) {
    kinhop_context_free(fault->context);
    fault->context = NULL;
    assert_int_equal(fault->memory.count, 0);
    kh_pool_release(&fault->memory);
    assert_int_equal(count_descriptors(fault->on), fault->descriptors);
    assert_int_equal(unjoined_threads, fault->threads);
}

bool next_fault(saboteur *fault) {
    if (fault->context) {
        close_saboteur(fault);
        fault->passes += 1 + (fault->thinning ? fault->passes / fault->thinning : 0);
        if (fault->countdown >= 0) {
            assert_true(fault->failures > 0 || (fault->cancels && fault->is_brief));
            if (fault->cancels)
                return false;
            fault->cancels = true;
            fault->passes = fault->failures = 0;
        }
    }
    fault->countdown = fault->passes;
    open_saboteur(fault);
    return true;
}
