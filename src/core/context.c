#include "core/context.h"

#include "core/ledger.h"

#include <omp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *kinhop_version(void) {
    return KINHOP_VERSION;
}

void kh_export_struct(void *out, size_t size, const void *full, size_t full_size) {
    memcpy(out, full, kh_min(size, full_size));
    memcpy(out, &size, sizeof size);
}

kinhop_status kh_import_options(kinhop_context *context, void *options, const void *given) {
    if (!given)
        return KINHOP_OK;
    size_t size = *(const size_t *)options;
    size_t given_size = *(const size_t *)given;
    if (given_size < sizeof size)
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT,
                       "The options have no size: fill them with their _init call first.");
    if (given_size > size)
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT,
                       "The options were not filled by their _init call, or are for a later kinhop "
                       "than " KINHOP_VERSION ".");
    kh_export_struct(options, size, given, given_size);
    return KINHOP_OK;
}

kinhop_status kh_check_result(kinhop_context *context, const void *result) {
    if (result && *(const size_t *)result < sizeof(size_t))
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT, "Set the result's size before the call.");
    return KINHOP_OK;
}

void kh_export_result(void *result, const void *full, size_t full_size) {
    if (result)
        kh_export_struct(result, *(const size_t *)result, full, full_size);
}

void kinhop_context_options_init(kinhop_context_options *options, size_t size) {
    kinhop_context_options defaults = {0};
    kh_export_struct(options, size, &defaults, sizeof defaults);
}

static kinhop_status check_options(kinhop_context *context, const kinhop_context_options *options) {
    if ((unsigned)options->device > KINHOP_DEVICE_GPU)
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT, "There is no device %d.", options->device);
    if (options->gpu < 0)
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT, "GPUs are numbered from 0, so %d is none.",
                       options->gpu);
    if (options->threads < 0 || options->threads > KH_MAX_THREADS)
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT, "A job can have 1 to %d threads, not %d.",
                       KH_MAX_THREADS, options->threads);
    if (!options->allocator.allocate != !options->allocator.release)
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT, "An allocator needs both of its functions.");
    return KINHOP_OK;
}

/* Bad options leave the defaults in place, so the context is sound either way. */
static kinhop_status apply_options(kinhop_context *context, const kinhop_context_options *given) {
    kinhop_context_options options = context->options;
    KH_TRY(kh_import_options(context, &options, given));
    KH_TRY(check_options(context, &options));
    context->options = options;
    context->ledger->allocator = options.allocator;
    if (options.threads > 0)
        context->threads = options.threads;
    return KINHOP_OK;
}

kinhop_status kinhop_context_create(const kinhop_context_options *options, kinhop_context **out) {
    if (!out)
        return KINHOP_BAD_ARGUMENT;
    *out = NULL;
    kinhop_context *context = calloc(1, sizeof *context);
    if (!context)
        return KINHOP_NO_MEMORY;
    kinhop_context_options_init(&context->options, sizeof context->options);
    context->threads = (int)kh_min((uint64_t)omp_get_max_threads(), KH_MAX_THREADS);
    context->ledger = kh_ledger_create(&context->options.allocator);
    if (!context->ledger) {
        free(context);
        return KINHOP_NO_MEMORY;
    }
    pthread_mutex_init(&context->failure_lock, NULL);
    *out = context;
    return apply_options(context, options);
}

void kinhop_context_free(kinhop_context *context) {
    if (!context)
        return;
    if (context->gpu)
        context->free_gpu(context->gpu);
    kh_ledger_drop(context->ledger);
    pthread_mutex_destroy(&context->failure_lock);
    free(context);
}

const char *kinhop_error(const kinhop_context *context) {
    return context ? context->error : "There was no memory for a context.";
}

int kinhop_context_threads(const kinhop_context *context) {
    return context->threads;
}

void kinhop_release_threads(void) {
    omp_pause_resource_all(omp_pause_hard);
}

/* A control byte from the input could forge a line, or give orders to a terminal. */
static void compose(char sentence[KH_SENTENCE_BYTES], const char *format, va_list arguments) {
    vsnprintf(sentence, KH_SENTENCE_BYTES, format, arguments);
    for (char *at = sentence; *at; at++)
        if ((unsigned char)*at < ' ')
            *at = ' ';
}

void kh_record_failure(kinhop_context *context, kinhop_status status, const char *format, ...) {
    pthread_mutex_lock(&context->failure_lock);
    if (context->status == KINHOP_OK) {
        context->status = status;
        va_list arguments;
        va_start(arguments, format);
        compose(context->error, format, arguments);
        va_end(arguments);
    }
    pthread_mutex_unlock(&context->failure_lock);
}

void kh_recover(kinhop_context *context) {
    context->status = KINHOP_OK;
    context->error[0] = '\0';
}

void kh_warn(kinhop_context *context, const char *format, ...) {
    if (!context->options.warning)
        return;
    char sentence[KH_SENTENCE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    compose(sentence, format, arguments);
    va_end(arguments);
    context->options.warning(context->options.user, sentence);
}

static void end_phase(kinhop_context *context) {
    kinhop_phase *phase = &context->phase;
    phase->seconds = omp_get_wtime() - context->phase_start;
    phase->host_bytes = kh_ledger_take_peak(context->ledger, KINHOP_HOST);
    phase->gpu_bytes = kh_ledger_take_peak(context->ledger, KINHOP_GPU);
    if (phase->name && context->options.phase_done)
        context->options.phase_done(context->options.user, phase);
    phase->name = NULL;
}

void kh_begin_phase(kinhop_context *context, const char *name, kinhop_location location) {
    end_phase(context);
    context->phase = (kinhop_phase){.name = name, .location = location};
    context->phase_start = omp_get_wtime();
}

void kh_resume_phase(kinhop_context *context, const kinhop_phase *interrupted) {
    if (context->phase.name != interrupted->name)
        kh_begin_phase(context, interrupted->name, interrupted->location);
}

kinhop_status kh_progress(kinhop_context *context, uint64_t done, uint64_t total) {
    const kinhop_context_options *options = &context->options;
    const char *phase = context->phase.name ? context->phase.name : "";
    if (options->progress && !options->progress(options->user, phase, done, total))
        return KH_FAIL(context, KINHOP_CANCELLED, "The job was cancelled.");
    if (context->deadline > 0 && omp_get_wtime() >= context->deadline) {
        context->overdue = true;
        return KH_FAIL(context, KINHOP_CANCELLED, "The job timed out.");
    }
    return KINHOP_OK;
}

void kh_enter(kinhop_context *context) {
    context->expected_on_gpu = 0;
    context->expects_one_pass = false;
    kh_recover(context);
}

kinhop_status kh_leave(kinhop_context *context, kinhop_status status) {
    if (status == KINHOP_OK) {
        end_phase(context);
        kh_recover(context);
    }
    context->phase.name = NULL;
    /* The status that goes with the sentence, if threads failed in different ways. */
    return context->status != KINHOP_OK ? context->status : status;
}
