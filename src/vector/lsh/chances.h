/* The chance that a table's first probes find a row, by its distance from the query.
 *
 * Distance counts as a *ratio*: to the slots' width or, for signs, to the length of the centred
 * vectors. Ratios are sampled at even steps of their logarithm. */
#ifndef KH_VECTOR_LSH_CHANCES_H
#define KH_VECTOR_LSH_CHANCES_H

#include "vector/lsh/lsh.h"
#include "vector/lsh/templates.h"

enum {
    KH_STEPS_AN_OCTAVE = 8,
    KH_UNIT_RATIO = 8 * KH_STEPS_AN_OCTAVE, /* the step of the ratio 1 */
    KH_RATIOS = 12 * KH_STEPS_AN_OCTAVE,
    KH_MARGIN_CELLS = 32
};

/* For one hash at each ratio, the chance that the query's margin is within so many cells and the
 * row has the same value, or the one across the nearer boundary, or the farther. */
typedef struct kh_hash_chances {
    double stay[KH_RATIOS][KH_MARGIN_CELLS + 1];
    double near[KH_RATIOS][KH_MARGIN_CELLS + 1];
    double far[KH_RATIOS][KH_MARGIN_CELLS + 1];
} kh_hash_chances;

void kh_find_hash_chances(kinhop_metric metric, kh_hash_chances *chances);

/* For a table at each ratio. */
typedef struct kh_table_chances {
    double own[KH_RATIOS]; /* of the query's own bucket */
    /* What changing a rank multiplies a bucket's chance by. */
    double near[KH_MAX_LSH_HASHES][KH_RATIOS];
    double far[KH_MAX_LSH_HASHES][KH_RATIOS];
    double found[KH_RATIOS]; /* by the probes so far */
} kh_table_chances;

/* Starts with no probes. */
void kh_start_table_chances(const kh_hash_chances *each, uint32_t hashes, kh_table_chances *table);

void kh_add_probe_chance(kh_table_chances *table, kh_probe_template probe);

#endif
