/* Reads a pipe or gzip without waiting for more than a moment, so that a slow writer's lines come
 * out as they arrive and an idle one does not keep the job from being cancelled. zlib's gzread
 * waits until it has all that it was asked for, so this calls inflate itself. */
#include "io/dedup/dedup.h"

#include <errno.h>
#include <omp.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

enum {
    RAW_BYTES = 1 << 18,        /* dwarfs the cost of a system call, and stays in the cache */
    GZIP_WINDOW_BITS = 15 + 16, /* the 16 asks for gzip's header */
    MOMENT_MILLISECONDS = 50,   /* too short for a person to notice */
    PAUSE_MILLISECONDS = 2      /* a writer that is this quiet has nothing more for now */
};

static void *allocate_for_zlib(void *opaque, unsigned count, unsigned size) {
    kh_stream *stream = opaque;
    return kh_allocate(stream->context, &stream->pool, count, size);
}

static void free_for_zlib(void *opaque, void *memory) {
    kh_free(&((kh_stream *)opaque)->pool, memory);
}

static kinhop_status fail(const kh_stream *stream, int cause) {
    return kh_source_fail(stream->context, stream->source, -cause);
}

kinhop_status kh_stream_open(kinhop_context *context, const kh_source *source, kh_stream *stream) {
    *stream = (kh_stream){.context = context, .source = source};
    stream->raw = KH_NEW(context, &stream->pool, unsigned char, RAW_BYTES);
    stream->zlib = (z_stream){.next_in = stream->raw,
                              .zalloc = allocate_for_zlib,
                              .zfree = free_for_zlib,
                              .opaque = stream};
    return stream->raw ? KINHOP_OK : KINHOP_NO_MEMORY;
}

/* One read of up to `most` bytes, if the input is ready in time. */
static kinhop_status receive(kh_stream *stream, void *to, uint64_t most, int milliseconds,
                             uint64_t *got) {
    struct pollfd input = {.fd = stream->source->descriptor, .events = POLLIN};
    *got = 0;
    if (stream->drained || poll(&input, 1, milliseconds) <= 0)
        return KINHOP_OK;
    ssize_t result = read(input.fd, to, most);
    if (result < 0)
        return errno == EINTR || errno == EAGAIN ? KINHOP_OK : fail(stream, errno);
    *got = (uint64_t)result;
    stream->consumed += *got;
    stream->drained = result == 0;
    return KINHOP_OK;
}

/* Adds to zlib's input, of which at most a first byte is left. */
static kinhop_status receive_raw(kh_stream *stream, int milliseconds, uint64_t *got) {
    z_stream *zlib = &stream->zlib;
    zlib->next_in = stream->raw;
    KH_TRY(receive(stream, stream->raw + zlib->avail_in, RAW_BYTES - zlib->avail_in, milliseconds,
                   got));
    zlib->avail_in += (unsigned)*got;
    return KINHOP_OK;
}

/* Each of these three takes a step, and sets `*moved` to 0 only if it is short of input. */

static kinhop_status detect(kh_stream *stream, int milliseconds, uint64_t *moved) {
    static const unsigned char magic[] = {0x1F, 0x8B};
    KH_TRY(receive_raw(stream, milliseconds, moved));
    size_t known = kh_min(stream->zlib.avail_in, sizeof magic);
    if (stream->drained || memcmp(stream->raw, magic, known) != 0) {
        stream->state = KH_STREAM_PLAIN;
        *moved = 1;
    } else if (known == sizeof magic) {
        stream->state = KH_STREAM_IN_MEMBER;
        if (inflateInit2(&stream->zlib, GZIP_WINDOW_BITS) != Z_OK)
            return fail(stream, ENOMEM);
    }
    return KINHOP_OK;
}

static kinhop_status pass_on(kh_stream *stream, int milliseconds, uint64_t *moved) {
    z_stream *zlib = &stream->zlib;
    if (zlib->avail_in == 0) {
        KH_TRY(receive(stream, zlib->next_out, zlib->avail_out, milliseconds, moved));
        stream->ended = stream->drained;
    } else {
        *moved = kh_min(zlib->avail_in, zlib->avail_out);
        memcpy(zlib->next_out, zlib->next_in, *moved);
        zlib->next_in += *moved;
        zlib->avail_in -= (unsigned)*moved;
    }
    zlib->next_out += *moved;
    zlib->avail_out -= (unsigned)*moved;
    return KINHOP_OK;
}

/* After a member may come zeros, as on a tape, or another member. Anything else would be lost. */
static kinhop_status unpack(kh_stream *stream, int milliseconds, uint64_t *moved) {
    z_stream *zlib = &stream->zlib;
    if (stream->state == KH_STREAM_BETWEEN_MEMBERS) {
        for (; zlib->avail_in > 0 && *zlib->next_in == 0; zlib->avail_in--)
            zlib->next_in++;
        stream->ended = stream->drained;
        if (zlib->avail_in == 0)
            return receive_raw(stream, milliseconds, moved);
        stream->state = KH_STREAM_IN_MEMBER;
        inflateReset(zlib);
    }
    *moved = 1;
    switch (inflate(zlib, Z_NO_FLUSH)) {
    case Z_OK:
        return KINHOP_OK;
    case Z_STREAM_END:
        stream->state = KH_STREAM_BETWEEN_MEMBERS;
        return KINHOP_OK;
    case Z_BUF_ERROR:
        return stream->drained ? fail(stream, KH_GZIP_CUT_OFF)
                               : receive_raw(stream, milliseconds, moved);
    case Z_MEM_ERROR:
        return fail(stream, ENOMEM);
    default:
        return fail(stream, KH_GZIP_DAMAGED);
    }
}

kinhop_status kh_stream_read(kh_stream *stream, kh_buffer *buffer, uint64_t most) {
    z_stream *zlib = &stream->zlib;
    zlib->next_out = (unsigned char *)buffer->bytes + buffer->size;
    zlib->avail_out = (unsigned)most;
    double deadline = omp_get_wtime() + MOMENT_MILLISECONDS * 1e-3;
    uint64_t moved;
    do {
        int milliseconds = zlib->avail_out == most ? MOMENT_MILLISECONDS : PAUSE_MILLISECONDS;
        if (stream->state == KH_STREAM_UNKNOWN)
            KH_TRY(detect(stream, milliseconds, &moved));
        else if (stream->state == KH_STREAM_PLAIN)
            KH_TRY(pass_on(stream, milliseconds, &moved));
        else
            KH_TRY(unpack(stream, milliseconds, &moved));
    } while (moved > 0 && zlib->avail_out > 0 && omp_get_wtime() < deadline);
    buffer->size += most - zlib->avail_out;
    return KINHOP_OK;
}
