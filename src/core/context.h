/* The context as the library sees it: errors, warnings, phases and progress. */
#ifndef KH_CORE_CONTEXT_H
#define KH_CORE_CONTEXT_H

#include "core/base.h"

#include <pthread.h>

KH_BEGIN_C

enum {
    KH_MAX_THREADS = 1024,
    KH_SENTENCE_BYTES = 1024
};

struct kinhop_context {
    kinhop_context_options options;
    int threads; /* give it to every parallel region, as num_threads(context->threads) */
    struct kh_ledger *ledger;
    uint64_t expected_on_gpu; /* bytes at the peak of the call under way; 0 if that is not known */
    bool expects_one_pass;    /* over the graph that the call under way reads */

    pthread_mutex_t failure_lock;
    kinhop_status status;
    char error[KH_SENTENCE_BYTES];

    kinhop_phase phase; /* under way if it has a name */
    double phase_start;

    double deadline; /* by omp_get_wtime, for a call with a timeout; else 0 */
    bool overdue;    /* that is why kh_progress failed */

    /* The GPU layer's state, made on first use. */
    struct kh_gpu *gpu;
    void (*free_gpu)(struct kh_gpu *gpu);

    /* For processes that take a machine's GPUs in turn; else 0. */
    int gpu_turn;   /* has been added to options.gpu, which may then lie past the last GPU */
    int gpu_rivals; /* the others that have the same GPU */
};

/* CUDA's number for the context's GPU, of `count`. Turns go round; a number that was asked for and
 * is too high stays so. */
static inline int kh_gpu_among(const kinhop_context *context, int count) {
    int asked = context->options.gpu - context->gpu_turn;
    return asked < count ? context->options.gpu % count : asked;
}

/* Every public call that takes a context starts with kh_enter and returns through kh_leave, which
 * ends the phase under way. So the library does not call those functions itself. */
void kh_enter(kinhop_context *context);
kinhop_status kh_leave(kinhop_context *context, kinhop_status status);

/* Records why the call fails, as a whole sentence. Any thread may; the first failure is kept. */
void kh_record_failure(kinhop_context *context, kinhop_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Records a failure and evaluates to its status: `return KH_FAIL(...)`. */
#define KH_FAIL(context, status, ...) (kh_record_failure(context, status, __VA_ARGS__), (status))

/* Forgets a failure that the call has found a way around. */
void kh_recover(kinhop_context *context);

/* The rest is for the calling thread only: thread 0 of a parallel region. */

void kh_warn(kinhop_context *context, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Ends the phase under way, if any, and begins another. `name` is a literal, such as "read". */
void kh_begin_phase(kinhop_context *context, const char *name, kinhop_location location);

/* Begins again a phase that was the context's, if another has begun since. */
void kh_resume_phase(kinhop_context *context, const kinhop_phase *interrupted);

/* Reports progress within the phase; fails with KINHOP_CANCELLED if the user says so, or past the
 * deadline. */
kinhop_status kh_progress(kinhop_context *context, uint64_t done, uint64_t total);

/* Structs that begin with their size. kh_import_options lays the caller's `given`, which may be
 * NULL or older and shorter, over the defaults in `options`. kh_export_struct copies as much of
 * `full` as fits in the `size` bytes at `out`. */
kinhop_status kh_import_options(kinhop_context *context, void *options, const void *given);
void kh_export_struct(void *out, size_t size, const void *full, size_t full_size);

/* The caller's result struct may be NULL. kh_check_result fails unless it is, or has its size set.
 */
kinhop_status kh_check_result(kinhop_context *context, const void *result);
void kh_export_result(void *result, const void *full, size_t full_size);

KH_END_C
#endif
