/* Streams matches to a table or to NumPy records, a batch at a time, while they are being found. */
#include "io/npy.h"
#include "io/writers.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    MAX_FIELDS_BYTES = 9800, /* by default NumPy refuses a header of over 10,000 */
    FIELD_END_BYTES = 32,    /* a type, and the punctuation up to the next title */
    ESCAPE_BYTES = sizeof "\\U0010ffff",
    COUNT_DIGITS = 20
};

typedef struct match_writer {
    kh_output output;
    const kh_match_table *table;
    uint32_t width;
    size_t name_bytes;  /* in text at most, and in a record exactly */
    const char *header; /* of text, until it has been written */
    size_t header_bytes;
    const uint32_t *batch;
    kinhop_status status;
} match_writer;

/* ---- Text ---- */

static kinhop_status spell_header(match_writer *writer) {
    kinhop_context *context = writer->output.context;
    kh_field_style style = writer->table->style;
    kh_names titles;
    kh_name_survey survey;
    KH_TRY(kh_names_from_strings(context, writer->output.scratch, writer->table->call.query->names,
                                 NULL, writer->width, &titles));
    KH_TRY(kh_survey_names(context, &titles, writer->width, &survey));
    char *header = kh_allocate(context, writer->output.scratch, writer->width, survey.room + 1);
    if (!header)
        return KINHOP_NO_MEMORY;
    char *end = header;
    for (uint32_t column = 0; column < writer->width; column++) {
        end = kh_spell_name(end, &titles, column, style);
        *end++ = style.separator;
    }
    end[-1] = '\n';
    writer->header = header;
    writer->header_bytes = (size_t)(end - header);
    return KINHOP_OK;
}

static char *copy_header(const void *data, uint64_t first, uint64_t end, char *out) {
    return mempcpy(out, (const char *)data + first, end - first);
}

/* It waits for the first match, so that a job which is refused prints nothing. */
static kinhop_status write_header_once(match_writer *writer) {
    size_t bytes = writer->header_bytes;
    writer->header_bytes = 0;
    return kh_output_rows(&writer->output, copy_header, writer->header, bytes, 1);
}

static char *spell_lines(const void *data, uint64_t first, uint64_t end, char *out) {
    const match_writer *writer = data;
    const kh_names *names = &writer->table->call.graph->names;
    kh_field_style style = writer->table->style;
    const uint32_t *vertex = writer->batch + first * writer->width;
    for (uint64_t row = first; row < end; row++) {
        for (uint32_t column = 0; column < writer->width; column++) {
            out = kh_spell_name(out, names, *vertex++, style);
            *out++ = style.separator;
        }
        out[-1] = '\n';
    }
    return out;
}

/* ---- Records ---- */

/* As Python decodes file names: a byte that begins no UTF-8 character stands for a surrogate. */
static uint32_t next_character(const unsigned char **text) {
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    const unsigned char *at = (*text)++;
    if (*at < 0x80)
        return *at;
    uint32_t more = (*at >= 0xC0) + (*at >= 0xE0) + (*at >= 0xF0), taken = 0;
    uint32_t character = *at & 0x7F >> more;
    while (taken < more && (at[taken + 1] & 0xC0) == 0x80)
        character = character << 6 | (at[++taken] & 0x3F);
    if (more == 0 || taken < more || character < least[more] || character > 0x10FFFF)
        return 0xDC00 + *at;
    *text += more;
    return character;
}

/* The inside of a Python string, in ASCII. It stops soon after `end`. */
static char *spell_literal(char *out, const char *end, const char *text) {
    for (const unsigned char *at = (const unsigned char *)text; *at && out < end;) {
        uint32_t character = next_character(&at);
        if (character >= ' ' && character <= '~' && character != '\'' && character != '\\')
            *out++ = (char)character;
        else
            out += snprintf(out, ESCAPE_BYTES, "\\U%08" PRIx32, character);
    }
    return out;
}

/* Blanks make up for the digits that the count lacks, so that it can be filled in later. */
static kinhop_status write_record_header(match_writer *writer, uint64_t count) {
    char fields[MAX_FIELDS_BYTES + ESCAPE_BYTES + FIELD_END_BYTES + COUNT_DIGITS];
    const kh_match_call *call = &writer->table->call;
    char *out = stpcpy(fields, "[('");
    for (uint32_t column = 0; column < writer->width; column++) {
        out = spell_literal(out, fields + MAX_FIELDS_BYTES, call->query->names[column]);
        out += snprintf(out, FIELD_END_BYTES, "', '%s%zu')%s",
                        call->graph->names.kind == KH_NAMES_TEXT ? "|S" : "<u", writer->name_bytes,
                        column + 1 < writer->width ? ", ('" : "]");
        if (out >= fields + MAX_FIELDS_BYTES)
            return KH_FAIL(writer->output.context, KINHOP_TOO_LARGE,
                           "%s: the query's names are too long for the header of .npy; use .tsv "
                           "or .csv.",
                           writer->output.name);
    }
    snprintf(out, COUNT_DIGITS, "%*s", COUNT_DIGITS - snprintf(NULL, 0, "%" PRIu64, count), "");
    KH_TRY(kh_output_seek_start(&writer->output));
    return kh_write_npy_header(&writer->output, fields, count, 0);
}

static char *spell_records(const void *data, uint64_t first, uint64_t end, char *out) {
    const match_writer *writer = data;
    for (uint64_t i = first * writer->width; i < end * writer->width; i++) {
        kh_store_name(out, &writer->table->call.graph->names, writer->batch[i], writer->name_bytes);
        out += writer->name_bytes;
    }
    return out;
}

static kinhop_status begin_records(match_writer *writer, const kh_name_survey *survey) {
    const kh_output *output = &writer->output;
    if (!output->temporary || output->gzip)
        return KH_FAIL(output->context, KINHOP_BAD_ARGUMENT,
                       "%s cannot take matches as .npy, whose header is filled in last: use a "
                       "plain file, or .tsv or .csv.",
                       output->name);
    writer->name_bytes = kh_record_bytes_of_name(&writer->table->call.graph->names, survey);
    KH_TRY(kh_check_record_bytes(output, writer->name_bytes));
    return write_record_header(writer, 0);
}

/* ---- The stream ---- */

static kinhop_status write_batch(match_writer *writer, uint64_t count) {
    if (count == 0)
        return kh_output_check_reader(&writer->output);
    if (writer->table->as_records)
        return kh_output_rows(&writer->output, spell_records, writer, count,
                              writer->width * writer->name_bytes);
    KH_TRY(write_header_once(writer));
    return kh_output_rows(&writer->output, spell_lines, writer, count,
                          writer->width * (writer->name_bytes + 1));
}

static bool take_batch(void *user, const uint32_t *matches, uint64_t count) {
    match_writer *writer = user;
    writer->batch = matches;
    writer->status = write_batch(writer, count);
    return writer->status == KINHOP_OK;
}

static kinhop_status search_and_write(match_writer *writer, kh_match_call *call) {
    kinhop_context *context = writer->output.context;
    bool as_records = writer->table->as_records;
    kh_begin_phase(context, "header", KINHOP_HOST);
    kh_name_survey survey;
    KH_TRY(kh_survey_names(context, &call->graph->names, call->graph->rows.vertex_count, &survey));
    writer->name_bytes = survey.room;
    writer->output.in_parts = true;
    KH_TRY(as_records ? begin_records(writer, &survey) : spell_header(writer));

    call->options.take = take_batch;
    call->options.user = writer;
    call->beats = true;
    KH_TRY(kh_run_match_call(context, writer->output.scratch, call));
    KH_TRY(writer->status);

    kh_begin_phase(context, "write", KINHOP_HOST);
    KH_TRY(as_records ? write_record_header(writer, call->result.count)
                      : write_header_once(writer));
    return kh_progress(context, 1, 1); /* the last chance to keep the old file */
}

kinhop_status kh_write_matches(kinhop_context *context, kh_pool *scratch, const char *path,
                               kh_match_table *table) {
    match_writer writer = {.table = table, .width = table->call.query->size};
    kinhop_status status =
        kh_output_open(context, scratch, path, kh_names_gzip(path), &writer.output);
    if (status == KINHOP_OK)
        status = search_and_write(&writer, &table->call);
    return kh_output_close(&writer.output, status);
}
