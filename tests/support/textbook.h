/* Serial textbook versions of the jobs, which share no code with the library. */
#ifndef KINHOP_TESTS_TEXTBOOK_H
#define KINHOP_TESTS_TEXTBOOK_H

#include "support/samples.h"

/* Takes options->iterations plain steps, or steps until the change is under a 1000th of the
 * tolerance. The options' arrays are float64, on the host. */
double *textbook_pagerank(backend *on, const sample *edges, const kinhop_pagerank_options *options);

#endif
