/* Makes one allocation or one progress call fail, so that a test can try each in turn. */
#ifndef KINHOP_TESTS_SABOTEUR_H
#define KINHOP_TESTS_SABOTEUR_H

#include "support/backend.h"

#include <stdatomic.h>

/* Lets `countdown` allocations or progress calls pass, and fails the next. */
typedef struct saboteur {
    backend *on;
    bool cancels;
    atomic_int countdown;
    atomic_int live_blocks;
} saboteur;

/* A context on the saboteur's back end, for the caller to free. */
kinhop_context *sabotaged_context(saboteur *fault);

/* The call that returned `status` failed in the way that the saboteur asked for. */
void assert_sabotaged(const saboteur *fault, const kinhop_context *context, kinhop_status status);

#endif
