/* Writes the lines that are kept. Plain text goes out at once, by an errand, from wherever it lies.
 * Text for gzip is gathered into batches of one size and compressed by all threads, so the file's
 * bytes do not depend on how the input was cut. */
#include "io/dedup/dedup.h"
#include "io/spell.h"

#include <string.h>

enum {
    GZIP_BATCH_BYTES = 32 << 20, /* a few of the output's pieces for each thread */
    COUNT_BYTES = KH_NUMBER_BYTES + 1
};

kinhop_status kh_printer_room(kh_printer *printer, uint64_t bytes, char **room) {
    kh_buffer *buffer = &printer->rooms[printer->turn];
    KH_TRY(kh_buffer_reserve(printer->flow, buffer, bytes));
    *room = buffer->bytes;
    return KINHOP_OK;
}

static char *spell_nothing(const void *table, uint64_t first, uint64_t end, char *out) {
    (void)table, (void)first, (void)end;
    return out;
}

/* Even an empty gzip file has a member. */
static kinhop_status compress_held(kh_printer *printer) {
    uint64_t size = printer->held.size;
    if (size == 0 && !printer->has_member)
        return kh_output_rows(&printer->output, spell_nothing, NULL, 1, 1);
    printer->held.size = 0;
    printer->has_member = true;
    return kh_output_bytes(&printer->output, printer->held.bytes, size);
}

static kinhop_status hold(kh_printer *printer, kh_text text) {
    kh_buffer *held = &printer->held;
    for (uint64_t done = 0, part; done < text.size; done += part) {
        part = kh_min(text.size - done, GZIP_BATCH_BYTES - held->size);
        KH_TRY(kh_buffer_reserve(printer->flow, held, part));
        memcpy(held->bytes + held->size, text.bytes + done, part);
        held->size += part;
        if (held->size == GZIP_BATCH_BYTES)
            KH_TRY(compress_held(printer));
    }
    return KINHOP_OK;
}

static kinhop_status write_text(void *self) {
    kh_printer *printer = self;
    return kh_output_raw(&printer->output, printer->text.bytes, printer->text.size);
}

kinhop_status kh_print(kh_printer *printer, kh_text text) {
    if (printer->output.gzip)
        return hold(printer, text);
    KH_TRY(kh_errand_finish(&printer->errand));
    if (text.size == 0)
        return KINHOP_OK;
    printer->text = text;
    printer->turn ^= 1;
    kh_errand_start(printer->flow, &printer->errand, write_text, printer);
    return printer->errand.has_thread ? KINHOP_OK : kh_errand_finish(&printer->errand);
}

/* Prints a roomful of a tally's lines, or one long one, and moves the tally past them. */
static kinhop_status print_some(kh_printer *printer, const kinhop_dedup_options *options,
                                kh_tally *tally, uint64_t *written) {
    const kh_flow *flow = printer->flow;
    char terminator = flow->sieve->rule.terminator;
    const char *line = tally->text.bytes, *end = line + tally->text.size;
    uint64_t first_length = (uint64_t)((char *)rawmemchr(line, terminator) + 1 - line);
    uint64_t capacity = kh_max(first_length, flow->tuning.window_bytes) + COUNT_BYTES;
    char *room;
    KH_TRY(kh_printer_room(printer, capacity, &room));
    char *out = room;
    for (size_t length; line < end; line += length, tally->counts++) {
        length = (size_t)((char *)rawmemchr(line, terminator) + 1 - line);
        if ((uint64_t)(out - room) + COUNT_BYTES + length > capacity)
            break;
        if (options->repeated && *tally->counts == 1)
            continue;
        if (options->count) {
            out = kh_spell_unsigned(out, *tally->counts);
            *out++ = '\t';
        }
        out = mempcpy(out, line, length);
        ++*written;
    }
    tally->text = (kh_text){line, (uint64_t)(end - line)};
    return kh_print(printer, (kh_text){room, (uint64_t)(out - room)});
}

kinhop_status kh_print_tally(kh_printer *printer, kh_sieve *sieve,
                             const kinhop_dedup_options *options, uint64_t *written) {
    kinhop_context *context = printer->flow->context;
    kh_tally tally = {0};
    for (uint64_t done = 0; done < sieve->distinct;) {
        KH_TRY(kh_progress(context, done, sieve->distinct));
        if (tally.text.size == 0)
            KH_TRY(sieve->methods->tally(context, sieve, &tally));
        const uint64_t *first = tally.counts;
        KH_TRY(print_some(printer, options, &tally, written));
        done += (uint64_t)(tally.counts - first);
    }
    return KINHOP_OK;
}

kinhop_status kh_printer_close(kh_printer *printer, kinhop_status status) {
    kinhop_status last_write = kh_errand_finish(&printer->errand);
    if (status == KINHOP_OK)
        status = printer->output.gzip ? compress_held(printer) : last_write;
    return kh_output_close(&printer->output, status);
}
