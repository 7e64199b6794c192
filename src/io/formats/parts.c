/* Goes through the parts of an input. All threads parse one plain part together. A gzip stream can
 * only be inflated from its start, so of those each thread takes one for itself. */
#include "io/formats/formats.h"

#include <omp.h>

enum {
    PART_LINE_BITS = 38 /* a part's lines are not known in advance, so each has room for 2^38 */
};

typedef struct part {
    size_t index;
    kh_pool memory;
    kh_source source;
    kh_text text;
} part;

typedef struct part_queue {
    kh_reading *reading;
    size_t first;
    kh_part_parser *parse;
    void *user;
    bool is_shared;

    pthread_mutex_t lock;
    size_t next;
    uint64_t bytes_taken;
    kinhop_status status; /* of a failure that is already on the context */
    part spoilt;          /* the first with a fault; its index is SIZE_MAX if none has */
} part_queue;

static kinhop_status open_part(const kh_reading *reading, size_t index, kh_pool *memory,
                               kh_source *source, kh_text *text) {
    KH_TRY(kh_source_open(reading->context, memory, reading->parts.paths[index], source));
    KH_TRY(kh_refuse_containers(reading->context, source));
    text->lines_before = (uint64_t)index << PART_LINE_BITS;
    return kh_text_begin(text, source);
}

kinhop_status kh_skip_to_part(kh_reading *reading, size_t index) {
    kh_pool_release(&reading->part_memory);
    return open_part(reading, index, &reading->part_memory, &reading->source, &reading->text);
}

/* Parts are opened in their order, so any that cannot be is after all that are being parsed. */
static bool take_part(part_queue *queue, part *taken) {
    const kh_reading *reading = queue->reading;
    pthread_mutex_lock(&queue->lock);
    bool has_more = queue->next < reading->parts.count && queue->status == KINHOP_OK &&
                    queue->spoilt.index == SIZE_MAX;
    if (has_more) {
        taken->index = queue->next++;
        taken->source = reading->source;
        taken->text = reading->text;
        taken->text.source = &taken->source;
        taken->text.bytes_before = queue->bytes_taken;
        if (taken->index != queue->first)
            queue->status =
                open_part(reading, taken->index, &taken->memory, &taken->source, &taken->text);
        queue->bytes_taken += taken->source.file_bytes;
        has_more = queue->status == KINHOP_OK;
    }
    pthread_mutex_unlock(&queue->lock);
    return has_more;
}

/* Only the lanes that parsed the part are looked at, since others may be in use. */
static bool has_fault(const kh_text *text) {
    return text->is_shared ? text->lanes[text->lane].remark_lines[KH_FAULT] != 0
                           : kh_first_remark(text, KH_FAULT) != NULL;
}

static void parse_parts(part_queue *queue, int lane) {
    part taken = {0};
    while (take_part(queue, &taken)) {
        kh_text *text = &taken.text;
        text->is_shared = queue->is_shared;
        text->lane = lane;
        kinhop_status status = queue->parse(queue->user, text);
        kh_pool_release(&taken.memory);
        pthread_mutex_lock(&queue->lock);
        if (status != KINHOP_OK)
            queue->status = status;
        else if ((has_fault(text) || text->read_failure < 0) && taken.index < queue->spoilt.index)
            queue->spoilt = taken;
        pthread_mutex_unlock(&queue->lock);
    }
    kh_pool_release(&taken.memory);
}

kinhop_status kh_parse_parts(kh_reading *reading, size_t first, kh_part_parser *parse, void *user) {
    kinhop_context *context = reading->context;
    part_queue queue = {reading,
                        first,
                        parse,
                        user,
                        .is_shared = reading->source.compressed && reading->parts.count > first + 1,
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .next = first,
                        .spoilt.index = SIZE_MAX};
    if (queue.is_shared) {
#pragma omp parallel num_threads(context->threads)
        parse_parts(&queue, omp_get_thread_num());
    } else {
        parse_parts(&queue, 0);
    }
    const part *spoilt = &queue.spoilt;
    if (spoilt->index == SIZE_MAX)
        return queue.status == KINHOP_OK ? KINHOP_OK : context->status;
    kh_recover(context);
    return has_fault(&spoilt->text)
               ? kh_text_check(&spoilt->text)
               : kh_source_fail(context, &spoilt->source, spoilt->text.read_failure);
}
