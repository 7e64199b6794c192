/* The formats of vectors, and how they are told from each other and from graphs. */
#include "io/npy.h"
#include "io/vectors/layout.h"
#include "io/vectors/readers.h"

#include <math.h>

static const kh_vector_format formats[] = {
    {"csv", ".csv", KH_LINES, KINHOP_NO_TYPE},
    {"word2vec", ".vec", KH_LINES, KINHOP_NO_TYPE},
    {"glove", NULL, KH_LINES, KINHOP_NO_TYPE},
    {"npy", ".npy", KH_NPY_HEADER, KINHOP_NO_TYPE},
    {"fvecs", ".fvecs", KH_ROW_LENGTHS, KINHOP_FLOAT32},
    {"bvecs", ".bvecs", KH_ROW_LENGTHS, KINHOP_UINT8},
    {"ivecs", ".ivecs", KH_ROW_LENGTHS, KINHOP_INT32},
    {"fbin", ".fbin", KH_SHAPE_FIRST, KINHOP_FLOAT32},
    {"u8bin", ".u8bin", KH_SHAPE_FIRST, KINHOP_UINT8},
    {"i8bin", ".i8bin", KH_SHAPE_FIRST, KINHOP_INT8},
    {"ibin", ".ibin", KH_SHAPE_FIRST, KINHOP_INT32},
};

const kh_vector_format *const kh_table_format = &formats[0];
const kh_vector_format *const kh_word2vec_format = &formats[1];
const kh_vector_format *const kh_glove_format = &formats[2];

const kh_vector_format *kh_vector_format_named(const char *name) {
    for (size_t i = 0; i < KH_COUNT_OF(formats); i++)
        if (kh_is_word((kh_string){name, strlen(name)}, formats[i].name))
            return &formats[i];
    return NULL;
}

const kh_vector_format *kh_vector_format_of(const char *path) {
    for (size_t i = 0; i < KH_COUNT_OF(formats); i++)
        if (formats[i].ending && kh_has_ending(path, formats[i].ending))
            return &formats[i];
    return NULL;
}

const kh_vector_format *kh_detect_vector_format(const kh_reading *reading) {
    if (reading->format != KH_ANY_FORMAT)
        return kh_vector_format_named(kh_format_name(reading->format));
    const kh_vector_format *format = kh_vector_format_of(reading->source.name);
    return format && format->type != KINHOP_NO_TYPE ? format : NULL;
}

static bool is_binary_word2vec(const kh_source *source) {
    const char *line_end = kh_line_end(source->head, source->head + source->head_size);
    uint64_t rows, dimensions;
    return memchr(source->head, 0, source->head_size) &&
           kh_parse_counts((kh_string){source->head, (size_t)(line_end - source->head)}, &rows,
                           &dimensions);
}

/* Dimensions, as 32 bits at the start of a file, have two zero bytes; UTF-16 has them singly. */
kinhop_status kh_refuse_unknown_vectors(const kh_reading *reading) {
    const kh_source *source = &reading->source;
    const char *fault = NULL;
    if (reading->format == KH_KHG)
        fault = "holds a graph, not vectors";
    else if (kh_has_magic(source, 0, "\x89HDF"))
        fault = "is HDF5, which is not read; save its array with h5py and numpy.save";
    else if (is_binary_word2vec(source))
        fault = "seems to be word2vec's binary form, which is not read; save it as text, with "
                "gensim's save_word2vec_format";
    else if (memmem(source->head, kh_min(source->head_size, 2 * sizeof(uint32_t)), "\0", 2))
        fault =
            "is binary data, and its name does not say which; give --format, such as fvecs or fbin";
    return fault ? KH_FAIL(reading->context, KINHOP_BAD_INPUT, "%s %s.", source->name, fault)
                 : KINHOP_OK;
}

kinhop_status kh_refuse_binary_vectors(const kh_reading *reading) {
    const kh_source *source = &reading->source;
    if (reading->format == KH_ANY_FORMAT && kh_detect_vector_format(reading) &&
        memchr(source->head, 0, source->head_size))
        return KH_FAIL(reading->context, KINHOP_BAD_INPUT,
                       "%s holds vectors, not a graph; kinhop knn makes a graph of them.",
                       source->name);
    return KINHOP_OK;
}

/* Wide integers may well be edges with further columns, and two or three long rows their transpose.
 */
static const char *evidence_in_npy(const kh_reading *reading) {
    kh_bytes head = kh_source_head(&reading->source);
    kh_npy_array array;
    if (kh_peek_npy_header(reading->context, &head, &array) != KINHOP_OK) {
        kh_recover(reading->context); /* the reader of graphs will say why */
        return NULL;
    }
    if (reading->parts.count > 1)
        return "a folder of arrays";
    if (array.axes != 2 || array.count == 0)
        return NULL;
    bool is_wide = array.columns > KH_EDGE_COLUMNS;
    if (is_wide && array.rows > KH_EDGE_COLUMNS && (array.kind == 'f' || array.value_bytes == 1))
        return "rows that are longer than an edge's";
    if (array.kind != 'f')
        return NULL;

    /* The first values that would be ids. */
    uint64_t present = (head.size - (uint64_t)(array.values - head.data)) / array.value_bytes;
    uint64_t step = array.by_columns ? 1 : array.columns, seen = 0, fractions = 0;
    for (; seen < kh_min(array.rows, KH_SAMPLE_ROWS) && seen * step < present; seen++) {
        double value = kh_npy_real(&array, kh_npy_bits(&array, seen, 0));
        fractions += isfinite(value) && value != floor(value);
    }
    return 2 * fractions > seen && (is_wide || fractions > 1) ? "fractions where an edge has ids"
                                                              : NULL;
}

const char *kh_evidence_of_vectors(const kh_reading *reading, const kh_vector_format *format) {
    if (reading->format == KH_KHG)
        return NULL;
    if (!format || format->frame == KH_LINES)
        return kh_evidence_in_text(&reading->text, reading->options);
    return format->frame == KH_NPY_HEADER ? evidence_in_npy(reading) : "the file's ending";
}
