/* Writing graphs and results. A file is written under a temporary name and then renamed, so a
 * failure leaves an existing one as it was. */
#ifndef KINHOP_WRITE_H
#define KINHOP_WRITE_H

#include <kinhop/graph.h>

#endif
