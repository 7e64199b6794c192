/* What the steps of synthesis read and write. All of it is on the device that runs them. */
#ifndef KH_TEXTURE_GROWTH_H
#define KH_TEXTURE_GROWTH_H

#include "texture/window.h"
#include "vector/lsh/lsh.h"

/* A node of the tree-structured vector quantiser. The root is node 0. */
typedef struct kh_tsvq_node {
    uint32_t children; /* the first of two, or 0 in a leaf */
    uint32_t first;    /* its windows */
    uint32_t count;
} kh_tsvq_node;

/* The windows of the sample that a level's searches choose among. */
typedef struct kh_palette {
    uint32_t count;
    const uint32_t *windows;
    const uint32_t *spots;
    uint32_t budget; /* how many windows a search may compare */

    const kh_tsvq_node *nodes;
    const uint32_t *centroids; /* a window for each node */

    const uint32_t *members;
    const kh_bucket_span *spans; /* of the batch */
    uint32_t probes;
} kh_palette;

/* Cells whose windows are searched for together. Their order varies, and nothing depends on it. */
typedef struct kh_questions {
    uint32_t *count;
    uint32_t *cells;
    uint32_t *windows;
    uint32_t *answers; /* windows of the palette */
} kh_questions;

/* Every second cell from `first` on, in one direction. */
typedef struct kh_comb {
    uint32_t first;
    uint32_t count;
} kh_comb;

typedef struct kh_growth {
    kh_octave octave;
    kh_axis coarser_x, coarser_y;
    uint64_t salt;          /* of this pass's random numbers */
    uint32_t coherence;     /* rises from pass to pass of a level */
    kh_comb comb_x, comb_y; /* the cells of this subpass */

    /* A word for each cell of the output, which wraps around. */
    uint32_t *spots;
    uint32_t *canvas; /* shades */
    uint32_t *offers; /* what the search found; between levels, the coarser spots */

    /* The usable sample is cut into plots, whose prices rise while they are over-used. */
    int plot_shift;
    int plots_across;
    uint32_t *uses;
    uint32_t *prices;

    kh_palette palette;
    kh_questions questions;

    uint32_t pixel_bytes;
    const uint8_t *sample; /* packed */
    uint8_t *output;
    uint64_t output_stride;
    uint8_t *copied; /* a flag for each pixel of the sample */
} kh_growth;

#endif
