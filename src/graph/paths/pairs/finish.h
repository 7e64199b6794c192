/* The pass that turns rows of lengths into the caller's distances, as both devices define it. It
 * undoes Johnson's reweighting, applies the cutoff, writes each output and sums up each row.
 *
 * A row is cut into pieces. Column c of a piece is added into lane c % KH_PIECE_LANES, the upper
 * half of the lanes is folded onto the lower until one is left, and the pieces are added in order.
 * So a sum of floats has the same bits everywhere. Whole numbers are summed exactly. */
#ifndef KH_GRAPH_PATHS_PAIRS_FINISH_H
#define KH_GRAPH_PATHS_PAIRS_FINISH_H

#include "graph/paths/lengths.h"

KH_BEGIN_C

enum {
    KH_PIECE_COLUMNS = 8192,
    KH_PIECE_LANES = 256,
    KH_BATCH_OUTPUTS = 2 /* the matrix and the callback's batch */
};

/* What is known of a piece, or of a row. It counts the vertices reached, other than the source. */
typedef struct kh_row_tally {
    int64_t greatest;
    uint64_t low; /* whole numbers add up to high * 2^32 + low */
    int64_t high;
    double real;
    int64_t misfit_length;
    uint32_t misfit; /* the first vertex whose distance cannot be given, or KINHOP_NONE */
    uint32_t reach;
    bool outgrown; /* a length reached the ceiling, so the rest is not to be trusted */
} kh_row_tally;

/* Some rows to be made. The pointers are to the job's location. */
typedef struct kh_row_batch {
    uint32_t first;
    uint32_t rows;
    uint32_t columns;
    const uint32_t *sources; /* one a row */

    kh_scale scale;
    int64_t ceiling;           /* the least widened length that the method cannot vouch for */
    const int64_t *potentials; /* Johnson's, or NULL */
    int64_t bound;             /* on distances */

    kinhop_array
        outputs[KH_BATCH_OUTPUTS]; /* with their strides set; those without data are idle */
    kh_row_tally *tallies;         /* one a piece, row by row */
} kh_row_batch;

KH_SHARED uint32_t kh_piece_count(uint32_t columns) {
    return (uint32_t)kh_divide_up(columns, KH_PIECE_COLUMNS);
}

KH_SHARED void *kh_output_row(const kinhop_array *output, uint64_t row) {
    return (char *)output->data + row * output->row_stride;
}

KH_SHARED kh_row_tally kh_empty_tally(void) {
    kh_row_tally empty = {KH_TOO_LOW, 0, 0, 0, 0, KINHOP_NONE, 0, false};
    return empty;
}

KH_SHARED void kh_merge_tally(kh_row_tally *tally, const kh_row_tally *other) {
    tally->greatest = other->greatest > tally->greatest ? other->greatest : tally->greatest;
    tally->low += other->low;
    tally->high += other->high;
    tally->real += other->real;
    tally->reach += other->reach;
    tally->outgrown |= other->outgrown;
    if (other->misfit < tally->misfit) {
        tally->misfit = other->misfit;
        tally->misfit_length = other->misfit_length;
    }
}

/* A source's potential is at most 0, so neither sum passes the range and then comes back. */
KH_SHARED int64_t kh_undo_potentials(int64_t length, kh_scale scale, int64_t from, int64_t to) {
    if (scale != KH_REAL)
        return kh_add_whole(kh_add_whole(length, to), -from);
    double shift = kh_real_of_length(to) - kh_real_of_length(from);
    return kh_length_of_real(kh_real_of_length(length) + shift);
}

/* Hands over one widened length, and counts it in `tally`, which sees its vertices in order.
 * Returns what the caller is to add to its lane. */
KH_SHARED double kh_finish_length(const kh_row_batch *batch, uint32_t row, uint32_t source,
                                  uint32_t vertex, int64_t length, kh_row_tally *tally) {
    if (length != KH_UNREACHED) {
        tally->outgrown |= length >= batch->ceiling;
        if (batch->potentials)
            length = kh_undo_potentials(length, batch->scale, batch->potentials[source],
                                        batch->potentials[vertex]);
    }
    if (length > batch->bound)
        length = KH_UNREACHED;

    bool exact = length != KH_TOO_FAR && length != KH_TOO_LOW;
    for (int i = 0; i < KH_BATCH_OUTPUTS; i++) {
        const kinhop_array *output = &batch->outputs[i];
        if (output->data)
            exact &= kh_write_distance(length, batch->scale, kh_output_row(output, row),
                                       output->type, vertex);
    }
    if (!exact && tally->misfit == KINHOP_NONE) {
        tally->misfit = vertex;
        tally->misfit_length = length;
    }

    if (length == KH_UNREACHED || vertex == source)
        return 0;
    tally->reach++;
    tally->greatest = length > tally->greatest ? length : tally->greatest;
    if (batch->scale == KH_REAL)
        return kh_real_of_length(length);
    tally->low += (uint32_t)length;
    tally->high += length >> 32;
    return 0;
}

KH_END_C
#endif
