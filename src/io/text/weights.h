/* Reads weights, and settles at the end of a file what its commas meant. */
#ifndef KH_IO_TEXT_WEIGHTS_H
#define KH_IO_TEXT_WEIGHTS_H

#include "io/text/number.h"
#include "io/text/splitter.h"

#include <math.h>

/* Which forms of number a thread, or a file, has seen: a bit for each kh_number_form. */
typedef unsigned kh_forms;

static inline bool kh_has_form(kh_forms forms, kh_number_form form) {
    return forms >> form & 1;
}

/* Weights are int64 until the first that is not whole. */
static inline bool kh_forms_are_real(kh_forms forms) {
    return forms >> KH_REAL != 0;
}

/* Converts a batch's weights, all to float64 if `forms` is then real. One that cannot be used gets
 * a KH_WEIGHT_FAULT that ends with `advice`. One such as 1,500 is left for kh_settle_weight. */
void kh_parse_weights(const kh_batch *batch, const char *advice, kh_forms *forms, kh_value *values);

/* The same for one field, on any line. */
kh_number_form kh_parse_weight(const kh_chunk *chunk, uint64_t line, kh_string field,
                               const char *advice, kh_value *value);

/* Why a file's weights cannot be used, or NULL. */
const char *kh_weight_fault(const kh_text *text, kh_forms forms);

/* A weight that waits for the rest of its file is a NaN, with 1500 for 1,500 in its low half. */
static inline double kh_settle_weight(kh_value value, kh_forms forms) {
    if (!isnan(value.real))
        return value.real;
    return (int32_t)value.whole / (kh_has_form(forms, KH_DECIMAL_COMMA) ? 1000.0 : 1.0);
}

#endif
