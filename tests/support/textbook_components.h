/* Components by a serial union-find and by Tarjan's method, which share no code with the library,
 * and the comparison of its labels with theirs. */
#ifndef KINHOP_TESTS_TEXTBOOK_COMPONENTS_H
#define KINHOP_TESTS_TEXTBOOK_COMPONENTS_H

#include "support/samples.h"

/* A job, with its method. */
typedef enum grouping {
    WEAK,
    STRONG,
    STRONG_BY_FB,
    GROUPING_COUNT
} grouping;

typedef struct partition {
    uint32_t vertex_count;
    uint32_t components;
    const uint32_t *labels; /* on the host */
} partition;

partition textbook_components(backend *on, const sample *edges, grouping job);

kinhop_status find_components(kinhop_context *context, const kinhop_graph *graph, grouping job,
                              const kinhop_array *labels, kinhop_component_result *result);

/* A uint32 vector at the back end's location, full of what no label can be. */
kinhop_array poisoned_labels(backend *on, uint32_t vertex_count);

/* `name` names the case, if it fails. */
void assert_partition(backend *on, const partition *right, const kinhop_array *labels,
                      const kinhop_component_result *result, const char *name);

/* Runs the job in the back end's context, and compares. */
void check_components(backend *on, const kinhop_graph *graph, grouping job, const partition *right,
                      const char *name);

#endif
