/* Reads `vertex weight` lines. One thread does it, so that repeats add up in the file's order. */
#include "gpu/array.h"
#include "io/edges/store.h"
#include "io/layout/lists.h"

typedef struct entry {
    uint32_t vertex;
    kh_value weight;
} entry;

typedef struct weight_reader {
    const kinhop_graph *graph;
    kh_text text;
    kh_table table;
    kh_forms forms;
    entry *entries;
    size_t count;
} weight_reader;

static kinhop_status parse_batch(void *user, const kh_batch *batch) {
    weight_reader *reader = user;
    kinhop_context *context = reader->text.context;
    for (size_t row = 0; row < batch->count; row++) {
        entry *entries = kh_make_room(context, reader->text.scratch, reader->entries, reader->count,
                                      sizeof *entries);
        if (!entries)
            return KINHOP_NO_MEMORY;
        reader->entries = entries;
        entry *next = &entries[reader->count++];
        kh_string name = kh_field(batch, KH_SOURCE, row);
        kh_string weight = kh_field(batch, KH_WEIGHT, row);
        KH_TRY(kh_graph_find(context, reader->graph, name.bytes, name.length, &next->vertex));
        if (next->vertex == KINHOP_NONE)
            KH_REMARK_ON_ROW(batch, row, KH_FAULT, "the graph has no vertex \"%s\".",
                             kh_show(name).text);
        kh_number_form form =
            kh_parse_weight(batch->chunk, batch->line + row, weight, "", &next->weight);
        if (form == KH_NOT_A_NUMBER)
            KH_REMARK_ON_ROW(batch, row, KH_FAULT, "the weight \"%s\" is not a number.",
                             kh_show(weight).text);
        if (form == KH_WHOLE)
            next->weight.real = (double)next->weight.whole;
        reader->forms |= 1U << form;
    }
    return KINHOP_OK;
}

static kinhop_status parse_chunk(void *user, const kh_chunk *chunk) {
    return kh_split_chunk(&((weight_reader *)user)->table, chunk, parse_batch, user);
}

/* Without usual headings, titles and a header are the first rows that have neither a vertex nor a
 * weight. */
static kinhop_status find_body(const weight_reader *reader, const kh_sample *sample,
                               const char **body) {
    for (uint32_t row = 0; row + 1 < sample->count && row <= KH_MAX_TITLE_ROWS; row++) {
        kh_string name = kh_sample_field(sample, row, 0);
        uint32_t vertex;
        KH_TRY(
            kh_graph_find(reader->text.context, reader->graph, name.bytes, name.length, &vertex));
        if (kh_is_number(kh_sample_field(sample, row, 1)) || vertex != KINHOP_NONE)
            break;
        *body = sample->rows[row].next;
    }
    return KINHOP_OK;
}

static kinhop_status read_entries(weight_reader *reader) {
    kh_text *text = &reader->text;
    kh_sample sample;
    kh_take_sample(text->head, text->head_end, 0, 1, &sample);
    kh_list_layout layout;
    if (!kh_find_weight_list(&sample, &layout))
        KH_TRY(find_body(reader, &sample, &layout.body));
    reader->table = layout.table;
    KH_TRY(kh_text_parse(text, layout.body, sample.dialect, 1, parse_chunk, reader));
    KH_TRY(kh_text_check(text));
    const char *fault = kh_weight_fault(text, reader->forms);
    if (fault)
        return KH_FAIL(text->context, KINHOP_BAD_INPUT, "%s", fault);
    if (reader->count == 0)
        return KH_FAIL(text->context, KINHOP_BAD_INPUT, "%s has no lines of a vertex and a weight.",
                       text->source->name);
    return KINHOP_OK;
}

static kinhop_status read_weights(kinhop_context *context, kh_pool *scratch,
                                  const kinhop_graph *graph, const char *path,
                                  const kinhop_array *weights) {
    if (!graph || !path)
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT, "The graph and the path must not be NULL.");
    uint32_t vertex_count = graph->rows.vertex_count;
    KH_TRY(kh_check_vector(context, weights, "weights", vertex_count));
    if (!kh_type_is_float(weights->type))
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT, "The weights must be float32 or float64.");

    kh_begin_phase(context, "read", KINHOP_HOST);
    kh_source source;
    weight_reader reader = {.graph = graph};
    KH_TRY(kh_source_open(context, scratch, path, &source));
    KH_TRY(kh_text_create(context, scratch, &reader.text));
    KH_TRY(kh_text_begin(&reader.text, &source));
    KH_TRY(read_entries(&reader));
    double *sums = KH_NEW_ZEROED(context, scratch, double, vertex_count);
    if (!sums)
        return KINHOP_NO_MEMORY;
    for (size_t i = 0; i < reader.count; i++)
        sums[reader.entries[i].vertex] += kh_settle_weight(reader.entries[i].weight, reader.forms);
    return kh_export_vector(context, sums, KINHOP_FLOAT64, KINHOP_HOST, weights, "weights");
}

kinhop_status kinhop_graph_read_vertex_weights(kinhop_context *context, const kinhop_graph *graph,
                                               const char *path, const kinhop_array *weights) {
    kh_enter(context);
    kh_pool scratch = {0};
    kinhop_status status = read_weights(context, &scratch, graph, path, weights);
    kh_pool_release(&scratch);
    return kh_leave(context, status);
}
