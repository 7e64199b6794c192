/* The top of a file of t, v and e lines, which each program that writes one has its own way. */
#ifndef KH_IO_FORMATS_TVE_H
#define KH_IO_FORMATS_TVE_H

#include "io/text/text.h"

#define KH_UNDECLARED UINT64_MAX

typedef struct kh_tve_sizes {
    uint64_t vertices, edges; /* or KH_UNDECLARED */
} kh_tve_sizes;

typedef struct kh_tve_head {
    kh_dialect dialect;
    const char *title; /* the first row, if that is above the t line; else NULL */
    const char *body;
    bool has_opening;   /* a t line */
    kh_tve_sizes sizes; /* as the t line seems to give them */
} kh_tve_head;

kh_tve_head kh_read_tve_head(const kh_text *text);

/* What the head declares. `t A B` is the vertices and the edges, or else a graph's number and its
 * vertices, and only the counts of the body tell which. */
kh_tve_sizes kh_tve_declared(const kh_tve_head *head, uint64_t vertices, uint64_t edges);

/* Whether the text is in this format, and not a list of edges from vertices called t, v or e. */
bool kh_looks_like_tve(const kh_text *text);

#endif
