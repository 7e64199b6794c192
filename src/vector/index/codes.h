/* Codes: the short forms of vectors that a walk compares. Every device computes the same bits.
 *
 * A vector first becomes a *probe*. Its coordinates, at unit length under cosine, are centred and
 * scaled. With 32 bits those floats are the probe. Otherwise they are dealt, four at a time, into
 * spans of 128, whose signs are scrambled and which a Hadamard transform then mixes. That keeps
 * distances, and shares out a column that dwarfs the rest, so one scale suits all. Each result is
 * rounded to a byte: signed for the inner product, and else unsigned, around 128.
 *
 * With 8 or 32 bits a row's code is its probe. With 4, two words of the probe are squeezed into
 * one, w, so that the bytes of w << 4 are close to the first and those of w to the second. Each
 * nibble is the top of one byte and the bottom of the next, and is chosen knowing the one under it.
 * That loses no more than plain rounding does, and unpacking costs one shift. */
#ifndef KH_VECTOR_INDEX_CODES_H
#define KH_VECTOR_INDEX_CODES_H

#include "vector/distance.h"

enum {
    KH_LINE_BYTES = 64, /* codes are whole lines */
    KH_LINE_WORDS = KH_LINE_BYTES / 4,
    KH_SPAN = 128,
    KH_SPAN_QUADS = KH_SPAN / 4
};

/* The root mean square of a probe's coordinates. Bytes end at 2.7 times that, which is best for 16
 * levels. */
#define KH_TYPICAL_LEVEL 48.0
/* A row that is twice as long as is typical has a fifth of its coordinates cut off, and many such
 * call for new codes. A query is given up on only when half are, since exact search is dear. */
#define KH_CLIPPED_ROW 2.0
#define KH_CLIPPED_QUERY 4.0
/* Sums of the squares of 4,096 such floats are still finite. */
#define KH_GREATEST_LEVEL 0x1p56

typedef struct kh_coding {
    kinhop_metric metric;
    uint32_t dimensions;
    uint32_t bits;        /* a coordinate: 4, 8 or 32 */
    double scale;         /* finite and above 0 */
    const double *centre; /* finite; zero for the inner product */
} kh_coding;

KH_SHARED uint32_t kh_span_count(const kh_coding *coding) {
    return (coding->dimensions + KH_SPAN - 1) / KH_SPAN;
}

KH_SHARED uint32_t kh_probe_bytes(const kh_coding *coding) {
    if (coding->bits == 32)
        return (uint32_t)kh_round_up(coding->dimensions * sizeof(float), KH_LINE_BYTES);
    return kh_span_count(coding) * KH_SPAN;
}

KH_SHARED uint32_t kh_code_bytes(const kh_coding *coding) {
    return kh_probe_bytes(coding) / (coding->bits == 4 ? 2 : 1);
}

/* ---- From a vector to a probe ---- */

/* `squares` is the sum over the vector. A query's length does not change the order of inner
 * products, so it gets the one that suits a probe. */
KH_SHARED double kh_probe_gain(const kh_coding *coding, double squares, bool is_query) {
    if (coding->metric == KINHOP_METRIC_COSINE)
        return 1 / sqrt(squares);
    if (coding->metric == KINHOP_METRIC_IP && is_query && squares > 0)
        return KH_TYPICAL_LEVEL * sqrt(kh_span_count(coding) / squares) / coding->scale;
    return 1;
}

KH_SHARED float kh_level(const kh_coding *coding, double gain, float value, uint32_t index) {
    double level = fma((double)value, gain, -coding->centre[index]) * coding->scale;
    level = level < KH_GREATEST_LEVEL ? level : KH_GREATEST_LEVEL;
    return (float)(level > -KH_GREATEST_LEVEL ? level : -KH_GREATEST_LEVEL);
}

/* The first of the four coordinates that make up a quad of a span. */
KH_SHARED uint32_t kh_quad_start(uint32_t span_count, uint32_t span, uint32_t quad) {
    return 4 * (quad * span_count + span);
}

/* Bit c says whether coordinate c of the quad changes sign. */
KH_SHARED uint32_t kh_quad_signs(uint32_t quad) {
    return (quad < 16 ? 0xb7e151628aed2a6bU : 0x243f6a8885a308d3U) >> 4 * (quad % 16) & 15;
}

/* The transform's first two stages. The rest pair quads 1, 2, 4, 8 and 16 apart. */
KH_SHARED void kh_mix_quad(float *quad) {
    float pairs[4] = {quad[0] + quad[1], quad[0] - quad[1], quad[2] + quad[3], quad[2] - quad[3]};
    quad[0] = pairs[0] + pairs[2];
    quad[1] = pairs[1] + pairs[3];
    quad[2] = pairs[0] - pairs[2];
    quad[3] = pairs[1] - pairs[3];
}

KH_SHARED uint32_t kh_byte_of_level(float level, bool is_signed) {
    level += 128.5F;
    level = level < 255 ? level : 255;
    return (uint32_t)(int)(level > 0 ? level : 0) ^ (is_signed ? 0x80 : 0);
}

/* Whether the vector lies so far out that bytes misplace it; `squares` is over its levels, which
 * the transform multiplies by the length of a span. */
KH_SHARED bool kh_is_clipped(const kh_coding *coding, double squares, bool is_query) {
    double level = KH_TYPICAL_LEVEL * (is_query ? KH_CLIPPED_QUERY : KH_CLIPPED_ROW);
    return coding->bits < 32 && squares > level * level * kh_span_count(coding);
}

/* ---- From a probe to a code ---- */

/* A word of a 4-bit code comes from this word of the probe, and the one a line later. */
KH_SHARED uint32_t kh_first_of_pair(uint32_t word) {
    return 2 * word - word % KH_LINE_WORDS;
}

KH_SHARED uint32_t kh_squeeze(uint32_t first, uint32_t second, bool is_signed) {
    uint32_t flip = is_signed ? 8 : 0;
    uint32_t word = 0;
    uint32_t under = 0;
    for (uint32_t nth = 0; nth < 8; nth++) {
        uint32_t byte = ((nth % 2 ? second : first) >> 8 * (nth / 2) & 255) ^ flip << 4;
        uint32_t above = (byte + 24 - under) / 16; /* one more than the nearest nibble */
        under = (above < 1 ? 0 : above > 16 ? 15 : above - 1) ^ flip;
        word |= under << 4 * nth;
    }
    return word;
}

/* ---- Gaps ---- */

/* A *gap* between a probe and a code is 32 bits that order as distances do: the sum of squared
 * differences or minus the sum of products. No gap is all ones. */
#define KH_NO_GAP UINT32_MAX

KH_SHARED uint32_t kh_gap_of_whole(int32_t sum, bool is_product) {
    return (uint32_t)(is_product ? (1 << 30) - sum : sum);
}

KH_SHARED uint32_t kh_gap_of_float(float sum, bool is_product) {
    uint32_t bits;
    memcpy(&bits, &sum, sizeof bits);
    if (is_product)
        bits = bits >> 31 ? bits : 0x7fffffff - bits;
    return bits < KH_NO_GAP ? bits : KH_NO_GAP - 1;
}

/* To and from the sum of squares that a gap stands for. */
KH_SHARED float kh_size_of_gap(uint32_t gap, bool is_float) {
    float size = (float)gap;
    if (is_float)
        memcpy(&size, &gap, sizeof size);
    return size;
}

/* About that of two vectors so far apart. The transform multiplies it by the length of a span. */
KH_SHARED double kh_size_at_distance(const kh_coding *coding, double distance) {
    double squares = coding->metric == KINHOP_METRIC_L2 ? distance * distance : 2 * distance;
    return squares * coding->scale * coding->scale * (coding->bits == 32 ? 1 : KH_SPAN);
}

KH_SHARED uint32_t kh_gap_of_size(float size, bool is_float) {
    return is_float ? kh_gap_of_float(size, false) : (uint32_t)(size < 0x1p31F ? size : 0x1p31F);
}

#endif
