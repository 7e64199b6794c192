/* Writes vectors, as lines of text or as binary rows. */
#include "io/npy.h"
#include "io/spell.h"
#include "io/vectors/vectors.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    MIN_PARALLEL_VALUES = 1 << 16 /* fewer are checked before other threads have woken */
};

typedef struct row_writer {
    const kinhop_array *array;
    const kh_names *names; /* NULL if none are written */
    kh_field_style style;
    kinhop_type type; /* in a binary file */
    bool with_lengths;
} row_writer;

/* ---- Text ---- */

static char *spell_coordinate(char *out, const void *row, kinhop_type type, uint64_t column) {
    if (type < KINHOP_FLOAT16)
        return kh_spell_value(out, row, type, column);
    float value = (float)kh_row_value(row, type, column);
    return type == KINHOP_FLOAT16 ? kh_spell_value(out, &value, KINHOP_FLOAT32, 0)
                                  : kh_spell_integer(out, (int64_t)value);
}

static char *spell_lines(const void *data, uint64_t first, uint64_t end, char *out) {
    const row_writer *writer = data;
    const kh_names *names = writer->names;
    for (uint64_t row = first; row < end; row++) {
        if (names) {
            bool is_word = writer->style.separator == ' ' && names->kind == KH_NAMES_TEXT;
            out = is_word ? stpcpy(out, names->bytes + names->offsets[row])
                          : kh_spell_name(out, names, (uint32_t)row, writer->style);
            *out++ = writer->style.separator;
        }
        for (uint64_t column = 0; column < writer->array->columns; column++) {
            out = spell_coordinate(out, kh_vector_row(writer->array, row), writer->array->type,
                                   column);
            *out++ = writer->style.separator;
        }
        out[-1] = '\n';
    }
    return out;
}

static kinhop_status write_counts(kh_output *output, const kinhop_vectors *vectors) {
    const char *name;
    for (uint32_t row = 0; (name = kinhop_vectors_name(vectors, row)); row++)
        if (strpbrk(name, " \t\r\n"))
            return KH_FAIL(output->context, KINHOP_BAD_INPUT,
                           "%s, row %u (from 0): its name has a blank or a line end, which "
                           "word2vec cannot hold; use .tsv or .csv.",
                           vectors->origin.name, row);
    char line[2 * KH_NUMBER_BYTES];
    (void)snprintf(line, sizeof line, "%" PRIu64 " %" PRIu64 "\n", vectors->array.rows,
                   vectors->array.columns);
    return kh_output_text(output, line);
}

/* With this, names that are numbers read back as names. */
static kinhop_status write_header(kh_output *output, const row_writer *writer) {
    char *line =
        kh_allocate(output->context, output->scratch, writer->array->columns + 1, KH_NUMBER_BYTES);
    if (!line)
        return KINHOP_NO_MEMORY;
    char *out = stpcpy(line, "name");
    for (uint64_t column = 0; column < writer->array->columns; column++) {
        *out++ = writer->style.separator;
        *out++ = 'x';
        out = kh_spell_unsigned(out, column);
    }
    *out++ = '\n';
    return kh_output_bytes(output, line, (uint64_t)(out - line));
}

static kinhop_status write_text(kh_output *output, const kinhop_vectors *vectors, char separator) {
    const kinhop_array *array = &vectors->array;
    bool has_names = separator == ' ' || vectors->names.kind == KH_NAMES_TEXT;
    row_writer writer = {array, has_names ? &vectors->names : NULL, .style.separator = separator};
    kh_name_survey survey;
    KH_TRY(kh_survey_names(output->context, &vectors->names, (uint32_t)array->rows, &survey));
    if (separator == ',' && survey.formulas > 0)
        kh_warn(output->context,
                "%s has names that a spreadsheet would run as formulas; they are kept as they are.",
                output->name);
    if (has_names)
        KH_TRY(separator == ' ' ? write_counts(output, vectors) : write_header(output, &writer));
    return kh_output_rows(output, spell_lines, &writer, array->rows,
                          survey.room + 1 + array->columns * (KH_NUMBER_BYTES + 1));
}

/* ---- Binary ---- */

static char *spell_rows(const void *data, uint64_t first, uint64_t end, char *out) {
    const row_writer *writer = data;
    const kinhop_array *array = writer->array;
    size_t size = kh_type_size(writer->type);
    int32_t length = (int32_t)array->columns;
    for (uint64_t row = first; row < end; row++) {
        const char *values = kh_vector_row(array, row);
        if (writer->with_lengths)
            out = mempcpy(out, &length, sizeof length);
        if (writer->type == array->type) {
            out = mempcpy(out, values, array->columns * size);
            continue;
        }
        for (uint64_t column = 0; column < array->columns; column++) {
            double value = kh_row_value(values, array->type, column);
            if (writer->type == KINHOP_FLOAT32)
                out = mempcpy(out, &(float){(float)value}, sizeof(float));
            else
                out = mempcpy(out, &(int32_t){(int32_t)value}, size);
        }
    }
    return out;
}

static bool holds(kinhop_type type, double value) {
    if (type == KINHOP_FLOAT32)
        return !isfinite(value) || isfinite((float)value);
    double range = type == KINHOP_INT32 ? 0x1p32 : 0x1p8,
           lowest = type == KINHOP_UINT8 ? 0 : -range / 2;
    return value >= lowest && value < lowest + range && value == floor(value);
}

static kinhop_status check_values(kinhop_context *context, const kinhop_vectors *vectors,
                                  const kh_vector_format *format, bool *rounded) {
    const kinhop_array *array = &vectors->array;
    uint64_t bad = UINT64_MAX;
    bool differs = false;
#pragma omp parallel for if (array->rows * array->columns >= MIN_PARALLEL_VALUES)                  \
    num_threads(context->threads) reduction(min                                                    \
                                            : bad) reduction(||                                    \
                                                             : differs)
    for (uint64_t row = 0; row < array->rows; row++)
        for (uint64_t column = 0; column < array->columns; column++) {
            double value = kh_row_value(kh_vector_row(array, row), array->type, column);
            differs = differs || islessgreater((float)value, value);
            if (!holds(format->type, value))
                bad = kh_min(bad, row * array->columns + column);
        }
    *rounded |= differs && format->type == KINHOP_FLOAT32;
    if (bad == UINT64_MAX)
        return KINHOP_OK;
    uint64_t row = bad / array->columns;
    return KH_FAIL(context, KINHOP_BAD_INPUT,
                   "%s, row %" PRIu64 " (from 0): %s cannot hold the value %.9g; .npy can.",
                   vectors->origin.name, row, format->ending,
                   kh_row_value(kh_vector_row(array, row), array->type, bad % array->columns));
}

static kinhop_status write_binary(kh_output *output, const kinhop_vectors *vectors,
                                  const kh_vector_format *format) {
    const kinhop_array *array = &vectors->array;
    row_writer writer = {array, .type = format->type ? format->type : array->type,
                         .with_lengths = format->frame == KH_ROW_LENGTHS};
    size_t size = kh_type_size(writer.type);
    if (vectors->names.kind == KH_NAMES_TEXT)
        kh_warn(output->context,
                "%s leaves out the names of the rows; .tsv, .csv and .vec keep them.",
                output->name);
    if (format->frame == KH_NPY_HEADER) {
        char type[] = {
            '\'', size == 1 ? '|' : '<', kh_npy_kind(writer.type), (char)('0' + size), '\'', '\0'};
        KH_TRY(kh_write_npy_header(output, type, array->rows, array->columns));
    } else if (format->frame == KH_SHAPE_FIRST) {
        uint32_t shape[] = {(uint32_t)array->rows, (uint32_t)array->columns};
        KH_TRY(kh_output_bytes(output, shape, sizeof shape));
    }
    return kh_output_rows(output, spell_rows, &writer, array->rows,
                          sizeof(int32_t) + array->columns * size);
}

kinhop_status kh_write_vectors(kh_output *output, const kinhop_vectors *vectors,
                               const kh_vector_format *format) {
    bool rounded = vectors->rounded;
    if (format && format->type && format->type != vectors->array.type)
        KH_TRY(check_values(output->context, vectors, format, &rounded));
    if (rounded)
        kh_warn(output->context,
                "%s has values with more digits than float32 holds, and they are rounded.",
                vectors->origin.name);
    if (format && format->frame != KH_LINES)
        return write_binary(output, vectors, format);
    return write_text(output, vectors, !format ? '\t' : format == kh_table_format ? ',' : ' ');
}
