/* Writes columns of results, as lines of text or as NumPy records. */
#include "gpu/array.h"
#include "graph/paths/lengths.h"
#include "io/npy.h"
#include "io/spell.h"
#include "io/writers.h"

#include <stdio.h>
#include <string.h>

enum {
    MAX_COLUMNS = 256, /* with MAX_TITLE_BYTES, keeps an NPY header within version 1 */
    MAX_TITLE_BYTES = 128,
    FIELD_BYTES = MAX_TITLE_BYTES + 32, /* a title, a type and their punctuation */
    MAX_RECORD_NAME = 4096,     /* every name is padded to the longest, so one must not be vast */
    MIN_PARALLEL_ROWS = 1 << 16 /* fewer are checked before other threads have woken */
};

/* A column, packed on the host. */
typedef struct packed_column {
    const void *values;
    kinhop_type type;
    const kh_names *names; /* NULL for plain numbers */
    size_t text_bytes;     /* at most */
    size_t record_bytes;
    bool has_infinity;
} packed_column;

typedef struct result_table {
    packed_column *columns;
    size_t count;
    uint64_t rows;
    kh_field_style style;
} result_table;

static kinhop_status check_title(kinhop_context *context, const kh_column *columns, size_t index) {
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    const char *title = columns[index].title;
    if (!title || !*title || title[strspn(title, allowed)] || strlen(title) > MAX_TITLE_BYTES)
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT,
                       "A column's title must be 1 to %d letters, digits and underscores.",
                       MAX_TITLE_BYTES);
    for (size_t other = 0; other < index; other++)
        if (strcmp(title, columns[other].title) == 0)
            return KH_FAIL(context, KINHOP_BAD_ARGUMENT, "Two columns have the title %s.", title);
    return KINHOP_OK;
}

static kinhop_status attach_names(kinhop_context *context, const kh_column *column,
                                  packed_column *packed) {
    const uint32_t *vertices = packed->values;
    uint64_t rows = column->values.rows;
    uint32_t needed = 0; /* KINHOP_NONE + 1 wraps to 0 */
#pragma omp parallel for if (rows >= MIN_PARALLEL_ROWS) num_threads(context->threads)              \
    reduction(max                                                                                  \
              : needed)
    for (uint64_t row = 0; row < rows; row++)
        needed = vertices[row] + 1 > needed ? vertices[row] + 1 : needed;
    if (needed > column->name_count)
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT,
                       "The column %s holds vertex %u, which its graph lacks.", column->title,
                       needed - 1);

    kh_name_survey survey;
    KH_TRY(kh_survey_names(context, column->names, column->name_count, &survey));
    packed->names = column->names;
    packed->text_bytes = survey.room;
    packed->record_bytes = kh_record_bytes_of_name(column->names, &survey);
    return KINHOP_OK;
}

static kinhop_status pack_columns(kh_output *output, const kh_column *columns, size_t count,
                                  result_table *table) {
    kinhop_context *context = output->context;
    if (count > MAX_COLUMNS)
        return KH_FAIL(context, KINHOP_TOO_LARGE, "At most %d columns can be written.",
                       MAX_COLUMNS);
    *table = (result_table){.count = count, .rows = columns[0].values.rows};
    table->columns = KH_NEW(context, output->scratch, packed_column, count);
    if (!table->columns)
        return KINHOP_NO_MEMORY;
    for (size_t i = 0; i < count; i++) {
        const kh_column *column = &columns[i];
        KH_TRY(check_title(context, columns, i));
        KH_TRY(kh_check_vector(context, &column->values, column->title, table->rows));
        kinhop_type type = column->names ? KINHOP_UINT32 : column->values.type;
        packed_column *packed = &table->columns[i];
        *packed = (packed_column){.type = type,
                                  .text_bytes = KH_NUMBER_BYTES,
                                  .record_bytes = kh_type_size(type),
                                  .has_infinity = column->has_infinity};
        KH_TRY(kh_import_vector(context, output->scratch, &column->values, column->title, type,
                                KINHOP_HOST, &packed->values));
        if (column->names)
            KH_TRY(attach_names(context, column, packed));
    }
    return KINHOP_OK;
}

static uint32_t vertex_at(const packed_column *column, uint64_t row) {
    return ((const uint32_t *)column->values)[row];
}

/* ---- Text ---- */

static char *spell_lines(const void *data, uint64_t first, uint64_t end, char *out) {
    const result_table *table = data;
    for (uint64_t row = first; row < end; row++) {
        for (size_t i = 0; i < table->count; i++) {
            const packed_column *column = &table->columns[i];
            if (column->has_infinity)
                out = kh_spell_distance(out, column->values, column->type, row);
            else if (!column->names)
                out = kh_spell_value(out, column->values, column->type, row);
            else if (vertex_at(column, row) != KINHOP_NONE)
                out = kh_spell_name(out, column->names, vertex_at(column, row), table->style);
            *out++ = table->style.separator;
        }
        out[-1] = '\n';
    }
    return out;
}

static kinhop_status write_text(kh_output *output, const kh_column *columns, size_t count,
                                kh_field_style style) {
    result_table table;
    KH_TRY(pack_columns(output, columns, count, &table));
    table.style = style;
    char *header = kh_allocate(output->context, output->scratch, count, FIELD_BYTES), *end = header;
    if (!header)
        return KINHOP_NO_MEMORY;
    size_t row_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        end += snprintf(end, FIELD_BYTES, "%s%c", columns[i].title,
                        i + 1 < count ? style.separator : '\n');
        row_bytes += table.columns[i].text_bytes + 1;
    }
    KH_TRY(kh_output_text(output, header));
    return kh_output_rows(output, spell_lines, &table, table.rows, row_bytes);
}

kinhop_status kh_write_columns_tsv(kh_output *output, const kh_column *columns, size_t count) {
    return write_text(output, columns, count, KH_TSV_RESULTS);
}

kinhop_status kh_write_columns_csv(kh_output *output, const kh_column *columns, size_t count) {
    return write_text(output, columns, count, KH_CSV_RESULTS);
}

/* ---- Records ---- */

/* Only floats have an infinity, so distances become float64 if that rounds none. */
static kinhop_status widen_distances(const kh_output *output, uint64_t rows,
                                     packed_column *column) {
    kinhop_context *context = output->context;
    double *reals = KH_NEW(context, output->scratch, double, rows);
    if (!reals)
        return KINHOP_NO_MEMORY;
    bool exact = true;
#pragma omp parallel for if (rows >= MIN_PARALLEL_ROWS) num_threads(context->threads) reduction(&& : exact)
    for (uint64_t row = 0; row < rows; row++) {
        int64_t length = kh_is_unreached(column->values, column->type, row)
                             ? KH_UNREACHED
                             : kh_integer_at(column->values, column->type, row);
        exact = kh_write_distance(length, KH_WHOLE, reals, KINHOP_FLOAT64, row) && exact;
    }
    if (exact)
        *column =
            (packed_column){.values = reals, .type = KINHOP_FLOAT64, .record_bytes = sizeof *reals};
    else
        kh_warn(context, "%s" KH_KEPT_WHOLE, output->name);
    return KINHOP_OK;
}

size_t kh_record_bytes_of_name(const kh_names *names, const kh_name_survey *survey) {
    return names->kind == KH_NAMES_TEXT ? kh_max(1, survey->longest) : sizeof(uint64_t);
}

kinhop_status kh_check_record_bytes(const kh_output *output, size_t bytes) {
    if (bytes > MAX_RECORD_NAME)
        return KH_FAIL(output->context, KINHOP_TOO_LARGE,
                       "%s: a name has %zu bytes, and .npy is written with at most %d; use "
                       ".tsv or .csv.",
                       output->name, bytes, MAX_RECORD_NAME);
    return KINHOP_OK;
}

void kh_store_name(char *out, const kh_names *names, uint32_t vertex, size_t bytes) {
    if (names->kind == KH_NAMES_TEXT) {
        strncpy(out, vertex == KINHOP_NONE ? "" : names->bytes + names->offsets[vertex], bytes);
    } else {
        uint64_t number = vertex == KINHOP_NONE ? UINT64_MAX : kh_name_number(names, vertex);
        memcpy(out, &number, sizeof number);
    }
}

static void store_field(char *out, const packed_column *column, uint64_t row) {
    size_t size = column->record_bytes;
    if (column->names)
        kh_store_name(out, column->names, vertex_at(column, row), size);
    else
        memcpy(out, (const char *)column->values + row * size, size);
}

static char *spell_records(const void *data, uint64_t first, uint64_t end, char *out) {
    const result_table *table = data;
    for (uint64_t row = first; row < end; row++)
        for (size_t i = 0; i < table->count; i++) {
            store_field(out, &table->columns[i], row);
            out += table->columns[i].record_bytes;
        }
    return out;
}

/* NumPy's code for a column's type, less the size. */
static const char *type_code(const packed_column *column) {
    if (column->names && column->names->kind == KH_NAMES_TEXT)
        return "|S";
    if (kh_type_is_float(column->type))
        return "<f";
    return column->type == KINHOP_INT32 || column->type == KINHOP_INT64 ? "<i" : "<u";
}

kinhop_status kh_write_columns_npy(kh_output *output, const kh_column *columns, size_t count) {
    result_table table;
    KH_TRY(pack_columns(output, columns, count, &table));
    char *fields = kh_allocate(output->context, output->scratch, count, FIELD_BYTES), *end = fields;
    if (!fields)
        return KINHOP_NO_MEMORY;
    size_t row_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        packed_column *column = &table.columns[i];
        if (column->has_infinity)
            KH_TRY(widen_distances(output, table.rows, column));
        KH_TRY(kh_check_record_bytes(output, column->record_bytes));
        end +=
            snprintf(end, FIELD_BYTES, "%s('%s', '%s%zu')%s", i == 0 ? "[" : ", ", columns[i].title,
                     type_code(column), column->record_bytes, i + 1 == count ? "]" : "");
        row_bytes += column->record_bytes;
    }
    KH_TRY(kh_write_npy_header(output, fields, table.rows, 0));
    return kh_output_rows(output, spell_records, &table, table.rows, row_bytes);
}
